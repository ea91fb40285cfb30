"""Changing one part of a written statement, and leaving the rest as its author spelled it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

import sympy

from probkb.editing.pieces import parsed, sentence_of
from probkb.errors import Place
from probkb.formats import kb_writer
from probkb.logic import statements as line
from probkb.logic.connectives import And, Sentence, conjuncts, joined, negation
from probkb.logic.indices import Bindings, compiled_clauses, value_text
from probkb.logic.parser import parse_sentence
from probkb.logic.printing import text
from probkb.logic.questions import Arithmetic, Param
from probkb.logic.sentences import is_name
from probkb.logic.words import QUOTED, in_quotes, quote_state
from probkb.model.expansion import heads
from probkb.model.families import Written
from probkb.model.joint import world_of
from probkb.model.variable import Variable

_BRACKET = re.compile(rf"{QUOTED}|([(\[])|([)\]])")
_WORD = re.compile(rf"{QUOTED}|\w+")
_CLAUSE = re.compile(rf"\b(?:for|if)\b((?:{QUOTED}|\{{[^}}]*\}}|(?!\b(?:for|if)\b).)*)", re.DOTALL)


def _sides(statement: str) -> tuple[str, str]:
    """`P(…)` or `U(…)`, and all that follows it."""
    depth = 0
    for found in _BRACKET.finditer(statement):
        depth += bool(found[1]) - bool(found[2])
        if found[2] and not depth:
            return statement[: found.end()], statement[found.end() :]
    raise AssertionError(statement)


def _left(head: Sentence, condition: str) -> str:
    return f"P({kb_writer._text(head)}{condition and ' | '}{condition})"


def narrowed(row: Written, taken: Sequence[Sentence]) -> str:
    """The row, for the cases in which none of these conditions holds."""
    assert isinstance(row.statement, line.ProbabilityLine)
    own = conjuncts(sentence_of(row.statement.term.given))
    parts = list(own)
    for condition in taken:
        rest = joined(And, [part for part in conjuncts(condition) if part not in own])
        parts.append(_denied(rest))
    condition = text(joined(And, list(dict.fromkeys(parts))))
    return _left(row.statement.term.sentence, condition) + _sides(row.place.text)[1]


def _denied(sentence: Sentence) -> Sentence:
    if is_open(sentence):  # `not Up[*]` would be ambiguous
        return parse_sentence(f"not all({', '.join(map(text, conjuncts(sentence)))})")
    return negation(sentence)


def is_open(sentence: Sentence) -> bool:
    """Whether it has a `*` or clauses, so that a new member could change its meaning."""
    return "*" in (words := text(sentence)) or " for " in words


def words_in(statement: str) -> set[str]:
    return set(_WORD.findall(statement))


def renamed(statement: str, names: Mapping[str, str]) -> str:
    """The text with other words in the place of these, outside quotes."""
    return _WORD.sub(lambda found: names.get(found[0], found[0]), statement)


def targets_of(written: Written) -> list[str]:
    return [name for clause in compiled_clauses(written.clauses) for name in clause.targets]


def with_clauses(written: Written, clauses: str) -> Written:
    body = written.place.text.removesuffix(written.clauses).rstrip()
    return parsed(Place(text=f"{body} {clauses}".rstrip()))


def aligned(new: Written, old: Written) -> Written | None:
    """The new rule with the old one's index names, if both are then about the same thing.

    A fixed index becomes a clause: beside `G[i, n]`, `G[j, 1]` is `G[i, n] for n in {1}`.
    """
    own, wanted = targets_of(new), targets_of(old)
    if not own or words_in(new.place.text) & set(wanted) - set(own):
        return None
    pairs = list(zip(_subject(new), _subject(old)))
    names = {word: other for word, other in pairs if word in own and other in wanted}
    fixed = {other: word for word, other in pairs if word not in own and other in wanted}
    clauses = "".join(f" for {name} in {{{value}}}" for name, value in fixed.items())
    new = parsed(Place(text=renamed(new.place.text, names) + clauses))
    is_alike = _subject(new) == [fixed.get(word, word) for word in _subject(old)]
    return new if is_alike and sorted(targets_of(new)) == sorted(wanted) else None


def _subject(written: Written) -> list[str]:
    """The words and signs of what a statement defines, or of what a utility is paid for."""
    about = heads(statement := written.statement)
    if isinstance(statement, line.UtilityLine):
        about = sorted(map(text, conjuncts(statement.sentence)))
    return re.findall(rf"{_WORD.pattern}|\S", " ".join(about))


def reach(new: Written, old: Written) -> str:
    """The test that a pass through the old statement meets if the aligned new one has it too.

    It is empty if the new one has every pass. Over `for i in S`, `for i in Big` gives `(i in Big)`.
    """

    def tests(written: Written) -> list[str]:
        found = (" ".join(each.split()) for each in _CLAUSE.findall(written.clauses))
        return [re.sub(r"^(\w+(?: ?, ?\w+)+) in\b", r"(\1) in", each) for each in found]

    more = [f"({each})" for each in tests(new) if each not in tests(old)]
    return f"({' and '.join(more)})" if more[1:] else "".join(more)


def excluding(written: Written, passes: Sequence[Bindings]) -> str:
    """The statement, with a clause that skips these passes."""
    targets, values = _tuple(list(passes[0])), list(map(_values, passes))
    test = f"!= {values[0]}" if len(values) == 1 else f"not in {{{', '.join(values)}}}"
    return f"{written.place.text} if {targets} {test}"


def one_pass(written: Written, at: Bindings | None, beside: str = "") -> Written:
    """The statement for just one member of its family. Any `*` in it stays.

    An index gets another name if it would capture a word of the text that will stand `beside` it.
    """
    if not at:
        return written
    names = {name: name + "_" * (name in words_in(beside)) for name in at}
    written = parsed(Place(text=renamed(written.place.text, names)))
    return with_clauses(written, f"for {_tuple(list(names.values()))} in {{{_values(at)}}}")


def _values(at: Bindings) -> str:
    return _tuple(
        [in_quotes(x) if isinstance(x, str) and x in at else value_text(x) for x in at.values()]
    )


def _tuple(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"({', '.join(words)})"


def definition_as_rows(written: Written) -> list[str]:
    assert isinstance(written.statement, line.DefinitionLine)
    head = sympy.Symbol.__xnew__(sympy.Symbol, written.statement.name)
    rows = {text(written.statement.sentence): 1, "otherwise": 0}
    return [f"{_left(head, case)} = {p} {written.clauses}".rstrip() for case, p in rows.items()]


def in_states(written: Written, variable: Variable) -> str:
    """The row with the variable's own states, in their order, if it names them in another way."""
    if not isinstance(statement := written.statement, line.ProbabilityLine):
        return written.place.text
    head, given, row = statement.term.sentence, statement.term.given, statement.row
    if isinstance(row, dict):
        entries = {variable.named(state): entry for state, entry in row.items()}
        size = len(row)
    elif isinstance(row, Fraction | Param | Arithmetic) and len(heads(statement)) == 1:
        state = variable.named("true" if is_name(head) else next(iter(world_of(head).values())))
        entries = {state: row, None if state is None else 1 - state: Param("rest")}
        head, size = sympy.Symbol.__xnew__(sympy.Symbol, heads(statement)[0]), 2
    else:
        return written.place.text
    if size != len(variable.states) or set(entries) != set(range(size)):
        return written.place.text
    right = ", ".join(
        f"{quote_state(state)}: {kb_writer._row(entries[i], {})}"
        for i, state in enumerate(variable.written_states)
    )
    left = _left(head, "" if given is None else text(given))
    return f"{left} = {{{right}}} {written.clauses}".rstrip()
