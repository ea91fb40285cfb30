"""What a model's statements take from the reports: newcomers to its sets, and variables.

Neither is written in the file. Both follow from the reports each time that the model is built, so
the order of reports and edits makes no difference, and `forget` leaves no trace.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from probkb.errors import ModelError, ProbKBError
from probkb.logic.indices import (
    STAR,
    Bindings,
    Loops,
    Set,
    Value,
    flattened,
    index_names,
    index_value,
    passes_test,
)
from probkb.logic.scope import Scope
from probkb.logic.statements import SetLine, Written, heads
from probkb.logic.tree import Atom, Clauses, Expr, In, Name, Tuple
from probkb.logic.words import listed, quote
from probkb.model.building.builder import Model
from probkb.model.building.expansion import sets_of, timeline_of
from probkb.model.memory.declaring import declaration
from probkb.model.memory.mentions import Mentions
from probkb.model.memory.report import values_in
from probkb.model.memory.store import Reports
from probkb.model.network import Network
from probkb.model.variables.families import Members, member_of
from probkb.model.variables.names import folded

Growth = frozenset[tuple[str, Value]]  # each set's name, with a value that it gains


class Needs:
    """`statements` are those of the model and its `tell` lines, and `told` any further facts."""

    def __init__(
        self, statements: Sequence[Written], reports: Reports, told: Iterable[Expr] = ()
    ) -> None:
        self._reports = reports
        stated = [(x.statement, x.place) for x in statements if type(x.statement) is SetLine]
        sets = sets_of(stated)
        mentions = Mentions(reports, sets).add_statements(statements)
        self.grown = _newcomers(statements, sets, reports, mentions.defined)
        if self.grown:
            sets = sets_of(stated, self.grown)
            mentions = Mentions(reports, sets).add_statements(statements)
        self.mentions = mentions.add(told)
        self._timeline = timeline_of([x for x in statements if heads(x.statement)], sets)

    def is_defined(self, key: str) -> bool:
        """Whether a statement gives the variable's probability."""
        is_step = self._timeline is not None and self._timeline.step_of(key) is not None
        return is_step or key in self.mentions.defined

    def _values(self, key: str) -> list[str]:
        """The states that statements or facts name.

        In `A = B`, B is a variable if one so named has values, and no report gave it as A's value.
        """
        named = self.mentions.values.get(key, ())
        return [x for x in named if not self._has_values(folded(x)) or self._was_said(key, x)]

    def _has_values(self, key: str) -> bool:
        if self.is_defined(key):
            return key in self.mentions.valued or key.endswith("]")
        return any(values_in(report.sentence, key) for report in self._reports.current(key))

    def _was_said(self, key: str, value: str) -> bool:
        every = self._reports.topics[key].every
        return any(
            folded(x) == folded(value) for own in every for x in values_in(own.sentence, key)
        )

    def network(self, model: Model) -> Network:
        """The network of the model that has these statements."""
        reports = self._reports
        for key in self.mentions.reported:
            if not self.is_defined(key):
                name = reports.topics[key].name
                variable, cpd = declaration(name, reports.current(key), self._values(key))
                model._node(variable, lambda cpd=cpd: cpd)  # type: ignore[misc]
        indices = Members(self.mentions.names.values()).index_names()
        return model._network(self.grown, {x for x in indices if reports.keys_with(x)})


def _newcomers(
    statements: Sequence[Written], sets: Mapping[str, Set], reports: Reports, defined: set[str]
) -> dict[str, list[Value]]:
    """For each named set, the values that it needs for the statements to reach reported members."""
    loops = Loops(sets, Scope.index_names)
    # Case makes no second member, so a value is spelled as a set or the first report has it.
    listings = (own for own in sets.values() if type(own) is not range)
    spellings: dict[str, Value] = {folded(str(x)): x for own in listings for x in flattened(own)}
    ways: dict[str, set[Growth]] = {}
    for statement, clauses, _, _ in statements:
        for head in heads(statement) if any(str(x.of) in sets for x in clauses) else ():
            for key in reports.matching(head.family, _pattern(head, clauses, loops)):
                member = member_of(reports.topics[key].name)
                if member and key not in defined:
                    values = [spellings.setdefault(folded(str(x)), x) for x in member.indices]
                    if (growth := _growth(head, clauses, values, loops)) is not None:
                        ways.setdefault(key, set()).add(growth)
    grown: dict[str, dict[Value, None]] = {}
    for key in sorted(key for key in ways if frozenset() not in ways[key]):
        if len(ways[key]) > 1:
            names = sorted({name for growth in ways[key] for name, _ in growth})
            raise ModelError(
                f"{quote(reports.topics[key].name)} is reported, and could join any of the sets "
                f"{listed(names)}: say which with an edit of that set"
            )
        for name, value in sorted(*ways[key], key=str):
            grown.setdefault(name, {})[value] = None
    return {name: list(values) for name, values in grown.items()}


def _pattern(head: Atom, clauses: Clauses, loops: Loops) -> list[Value]:
    """A head's indices, with a `*` for each that the clauses move."""
    bound = {name for clause in clauses for name in clause.targets}
    with suppress(ProbKBError):
        return [
            STAR if index_names(x) & bound else index_value(x, Bindings(loops))
            for x in head.indices
        ]
    return []


def _growth(head: Atom, clauses: Clauses, values: Sequence[Value], loops: Loops) -> Growth | None:
    """What the sets must gain for the head to have these indices. None if no gain would do."""
    at, growth = Bindings(loops), set()
    for index, value in zip(head.indices, values):
        if type(index) is Name and at.setdefault(index.variable, value) != value:
            return None
    with suppress(ProbKBError):
        for targets, of in clauses:
            names = tuple(map(Name, targets))
            item = Tuple(names) if names[1:] else names and names[0]
            if not at.keys() >= set(targets):  # The head does not show it, as with `Rain[t+1]`.
                if str(of) in loops.sets:
                    return None
            elif not passes_test(In((item, of)) if item else of, at):
                if not (item and str(of) in loops.sets):
                    return None
                growth.add((str(of), index_value(item, at)))
        return frozenset(growth)
    return None
