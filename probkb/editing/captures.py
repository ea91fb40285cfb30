"""Refusing an edit that would change the meaning of a line that it leaves alone.

A declared name always wins. So `A = B` compares two variables only until A gets a state called B,
and `D1+D2` is a sum only until a variable is so named. The new name would *capture* the old word.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from probkb.errors import ModelError, Place, ProbKBError
from probkb.formats.script import Line
from probkb.logic import statements as line
from probkb.logic.claims import QuestionResolver
from probkb.logic.indices import Bindings
from probkb.logic.resolver import Where
from probkb.logic.sentences import names_in
from probkb.logic.tree import TRUE, Compare, Expr, Pair, walk
from probkb.logic.words import quote
from probkb.model.building.expansion import passes
from probkb.model.building.resolution import NetworkScope
from probkb.model.building.statements import is_whole_row
from probkb.model.cpds import CPD
from probkb.model.network import Network
from probkb.model.variables.families import member_of
from probkb.model.variables.names import folded


def redeclared(old: Network, new: Network) -> dict[str, str]:
    """Each word that could capture another, with what a message calls its declaration.

    A new member of a family is left out, since a `*` is meant to reach it.
    """
    found = {folded(name): f"the param {name}" for name in new.params if name not in old.params}
    for variable in new.variables:
        name = variable.name
        if (v := old.names.exact.get(name)) is None:
            if not member_of(name):
                found[folded(name)] = f"the variable {quote(name)}"
        elif variable.states != old.variables[v].states:
            found[folded(name).partition("[")[0]] = f"the new states of {quote(name)}"
    return found


def has_terms(cpd: CPD) -> bool:
    """Whether its conditions compare terms. No other condition is printed in ambiguous words."""
    parts = (part for own in cpd.conditions for part in walk(own.sentence or TRUE))
    return Compare in map(type, parts)


def refuse_captures(
    texts: Iterable[str], words: dict[str, str], old: Network, new: Network
) -> None:
    """Raise if a line that has one of the words resolves to other trees after the edit.

    Sets and `*` keep their old members for this, so that only the names make a difference.
    """
    words_in = re.compile(rf"(?<![^\W\d])(?:{'|'.join(map(re.escape, words))})(?!\w)").findall
    before, after = NetworkScope(old), NetworkScope(new)
    before.has_formulas = after.has_formulas = True
    after.sets, after.index_names = before.sets, before.index_names
    after.matching = before.matching  # type: ignore[method-assign]
    known = {*old.params, *old.params.fixed, "rest"}
    for text in texts:
        if not (found := words_in(folded(text))):
            continue
        written = Line(text).parsed()
        was, now = (_resolved(written, scope, old) for scope in (before, after))
        for i, tree in enumerate(was):
            had_meaning = all(x in known or before.spelling(x) for x in names_in(tree))
            if had_meaning and now[i : i + 1] != [tree]:
                culprits = " or ".join(dict.fromkeys(words[word] for word in found))
                raise ModelError(
                    f"{culprits} would change the meaning of this line, since a declared "
                    "name always wins: choose another name, or first change or retract the line",
                    Place(text=written.place.text),
                )


def _resolved(written: line.Written, scope: NetworkScope, network: Network) -> list[Expr]:
    """The trees of each pass through the statement, up to the first that has no meaning."""
    by, trees = QuestionResolver(scope), list[Expr]()
    if timeline := network.families.timeline:
        by.loops.window = range(timeline.first - 1, network.families.last + 1)
    with suppress(ProbKBError):
        for at in passes(by, written.clauses):
            trees += _trees(by, written.statement, at)
    return trees


def _trees(by: QuestionResolver, part: object, at: Bindings) -> Iterator[Expr]:
    """The sentences, terms and numbers in a statement, or in a part of a row."""
    match part:
        case line.TellLine(sentence):
            yield by.sentence(sentence, at)
        case line.ExpectLine(claim):
            yield by.claim(claim, at)
        case line.DefinitionLine(_, meaning):
            yield by.definition(meaning, at)
        case line.UtilityLine(sentence, value):
            yield from (by.sentence(sentence, at), by.term(value, at, Where.TERM))
        case line.ProbabilityLine(_, given, row) | Pair((given, row)):
            yield by.condition(given, at) or TRUE
            yield from _trees(by, row, at)
        case Expr() if is_whole_row(part):
            for argument, inner in by.spread(part.args, at):
                yield from _trees(by, argument, inner)
        case Expr():
            yield by.row(part, at)
