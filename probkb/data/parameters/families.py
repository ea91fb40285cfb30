"""Rows that come from one written row of a family: fitted together, and written as one again."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from probkb.data.counting.counts import ParameterLayout
from probkb.errors import ModelError, Place
from probkb.logic.indices import STAR, index_nodes
from probkb.logic.mentions import words_in
from probkb.logic.sentences import atoms
from probkb.logic.statements import ProbabilityLine, Written, parse_statement
from probkb.logic.tree import EVERY, Call, Clauses, Each, Expr, Name, Pair, walk
from probkb.model.cpds import kind_of
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Ints
from probkb.model.variables.families import member_of


def members_named(network: Network, names: Iterable[str]) -> set[int]:
    """Each name is a variable's, a family's, or a pattern such as `Up[east, *]`."""
    found: set[int] = set()
    for name in names:
        members: Iterable[str] = [name]
        if network.names.find(name) is None:
            if family := network.members.family(name):
                members = network.members.families[family]
            elif member := member_of(name.replace("*", "_")):
                pattern = [STAR if index == "_" else index for index in member.indices]
                members = network.members.matching(member.family, pattern)
        found.update(map(network.index, members))
    return found


class SharedRows:
    """The table entries that come from one written entry, whose counts are pooled.

    `firsts[at]` is the place in the layout of the first entry like the one `at`, and `variables`
    own such entries. Those that are `tied` by params are left to `TiedParameters`.
    """

    def __init__(self, network: Network, fixed: Collection[int], tied: Ints) -> None:
        layout = network.derived(ParameterLayout)
        self.firsts, self.variables = np.arange(layout.size), set[int]()
        for group in network.tied_rows():
            if len(own := {v in fixed: network.quoted(v) for v, _ in group}) > 1:
                raise ModelError(
                    f"{own[False]} shares a written row with {own[True]}, which is fixed: "
                    "fix both or neither"
                )
            firsts: dict[str, int] = {}
            for v, row in (each for each in group if each[0] in layout.places):
                self.variables.add(v)
                start = layout.places[v].start + row * network.sizes[v]
                for at, state in enumerate(network.variables[v].states, start):
                    self.firsts[at] = firsts.setdefault(state, at)
        self.firsts[tied] = tied
        self.is_first = self.firsts == np.arange(layout.size)

    def pooled(self, counts: Floats) -> Floats:
        """Each entry's count, with those of all that are like it."""
        return np.bincount(self.firsts, counts).astype(float)[self.firsts]


def rewritten(network: Network, learned: Collection[int]) -> Network:
    """The fitted network, with its numbers in the statements of its families and later steps."""
    families = network.families
    if not families.written:
        return network
    rows: dict[str, list[tuple[int, int]]] = {}  # by the text of their statement
    for v in learned:
        for i, condition in enumerate(network.cpds[v].conditions):
            rows.setdefault(condition.place.text if condition.place else "", []).append((v, i))
    new = dict[int, Written | None]()
    for old in families.written:
        own = rows.get(old.place.text, [])
        if isinstance(line := old.statement, ProbabilityLine) and (own or line.given is None):
            is_named = isinstance(line.head, Name)  # If not, it is a line of a joint table.
            if own and is_named and (row := _fitted_row(network, line.row, old.clauses, own)):
                now = old._replace(statement=line._replace(row=row))
                new[old.number] = now._replace(place=old.place._replace(text=str(now)))
            elif own or not is_named:
                new[old.number] = None
    timeline = families.timeline
    if timeline:
        endless = [
            (new.get(old.number, old) or _refuse(old.place), by) for old, by in timeline.statements
        ]
        timeline = replace(timeline, statements=tuple(endless))
    written = [new.get(old.number, old) for old in families.written]
    places = {old.place.text: now.place for old, now in zip(families.written, written) if now}
    cpds = list(network.cpds)
    for v in learned:
        own_places = (
            places.get(c.place.text, c.place) if c.place else None for c in cpds[v].conditions
        )
        conditions = (replace(c, place=place) for c, place in zip(cpds[v].conditions, own_places))
        cpds[v] = cpds[v].with_conditions(conditions)
    families = replace(families, written=tuple(filter(None, written)), timeline=timeline)
    return network.changed(cpds=cpds, families=families)


def _fitted_row(
    network: Network,
    row: Expr,
    clauses: Clauses,
    members: Sequence[tuple[int, int]],
) -> Expr | None:
    """A written row with the fitted numbers, or None if its numbers depend on an index.

    `members` are the (variable, row) pairs that it made.
    """
    if not (isinstance(row, Call) and kind_of(row.word)):
        if _has_index(row, clauses):
            return None
        v, i = members[0]
        return _with_indices(_parsed(list(network.cpds[v].row_texts(network, v))[i]), row)
    examples = {  # a row for each cause, by its position as it was written
        origin[1]: (v, i)
        for v, i in reversed(members)
        if isinstance(origin := network.cpds[v].conditions[i].origin, tuple)
    }
    strengths = {
        at: _parsed(list(network.cpds[v].row_texts(network, v))[i])
        for at, (v, i) in examples.items()
    }
    causes: list[Expr] = []
    for i, argument in enumerate(row.args):
        if i not in strengths:
            causes.append(argument)
            continue
        pair, own = (
            (argument.args[0], argument.clauses) if type(argument) is Each else (argument, ())
        )
        cause, strength = pair.args
        if _has_index(strength, clauses + own):
            return None
        pair = Pair((cause, strengths[i]))
        causes.append(Each((pair,), own) if own else pair)
    return replace(row, args=tuple(causes)) if strengths else None


def _parsed(row: str) -> Expr:
    line = parse_statement(Place(text=f"P(X) = {row}")).statement
    assert isinstance(line, ProbabilityLine)
    return line.row


def _with_indices(fitted: Expr, written: Expr) -> Expr | None:
    """One member's formula, with the members in it spelled as the family's statement has them."""
    members, spelled = (
        [x for x in atoms(own) if x.variable.endswith("]")] for own in (fitted, written)
    )
    if len(members) != len(spelled) or any(
        isinstance(x, Each) or EVERY in getattr(x, "indices", ()) for x in walk(written)
    ):
        return None
    waiting = iter(spelled)

    def restored(part: Expr) -> Expr:
        return next(waiting) if part in members else part.map(restored)

    return restored(fitted)


def _has_index(numbers: Expr, clauses: Clauses) -> bool:
    words = words_in(index_nodes(numbers))
    return any(name in words for clause in clauses for name in clause.targets)


def _refuse(place: Place) -> NoReturn:
    raise ModelError(
        "fit cannot carry this line on to later steps: it needs the form P(X[t] | …) = numbers, "
        "with no index among the numbers. Rewrite it, or name its family in fixed",
        place,
    )
