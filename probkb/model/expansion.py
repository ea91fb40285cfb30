"""Writing out a model's statements, member by member, up to some step."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import sympy

from probkb.errors import ModelError, Place, ProbKBError, TooLarge, located
from probkb.logic import statements as line
from probkb.logic.atoms import variable_of
from probkb.logic.builder import MAX_POWER
from probkb.logic.connectives import Sentence, atoms
from probkb.logic.expansion import Expander, inner_loops
from probkb.logic.indices import (
    EVERY,
    MAX_MEMBERS,
    Bindings,
    Loops,
    Set,
    Value,
    bindings,
    compiled_clauses,
    compiled_set,
    cost,
    member_name,
    reference,
)
from probkb.logic.questions import Probability
from probkb.logic.sentences import is_name
from probkb.logic.statements import Statement
from probkb.logic.words import Indexed
from probkb.model.budget import listener, require_memory
from probkb.model.families import Families, Members, Timeline, Written, member_of, refuse_every_step

_BYTES_A_LINE, _BYTES_A_NUMBER = 2000, 32  # Measured on families of 100,000 members.
_FEWER = "shorten a range, or use fewer steps"


class Instance(NamedTuple):
    """One pass through a statement's clauses. `rows` says which written row each of its own is."""

    statement: Statement
    place: Place
    number: int
    rows: Sequence[object]


class Pass(NamedTuple):
    written: Written
    at: Bindings
    step: int | None = None


class Probe:
    """A directory for finding which steps are mentioned, before their members exist."""

    def __init__(self, declares: Callable[[str], bool]) -> None:
        self.declares = declares

    def matching(self, family: str, pattern: Sequence[Value]) -> list[str]:
        return [member_name(family, ["_" if value == EVERY else value for value in pattern])]


def sets_of(written: Iterable[tuple[line.SetLine, Place | None]]) -> dict[str, Set]:
    """Each set's values. A set may use those above it."""
    sets: dict[str, Set] = {}
    loops = Loops(sets)
    for (name, values), place in written:
        with located(place):
            if name in sets:
                raise ModelError(f"the set {name} is declared twice: keep one")
            loops.names |= (compiled := compiled_set(values)).listed
            sets[name] = compiled.value(Bindings(loops))
    return sets


def timeline_of(statements: Iterable[Written], sets: Mapping[str, Set]) -> Timeline | None:
    endless, firsts = [], []
    axes: dict[str, int] = {}
    for written in statements:
        opened = [x for x in compiled_clauses(written.clauses) if x.targets and x.of.start]
        if not opened:
            continue
        with located(written.place):
            if len(opened) > 1 or len(opened[0].targets) > 1:
                raise ModelError("only one index can be the step: give the other range an end")
            found = {_axis(name, opened[0].targets[0]) for name in heads(written.statement)}
            for family, axis, _ in found:
                if axes.setdefault(family, axis) != axis:
                    raise ModelError(f"keep the step of {family} in one place among its indices")
            offset = max((each[2] for each in found), default=0)
            assert opened[0].of.start
            start = opened[0].of.start.value(Bindings(Loops(sets)))
            if not isinstance(start, int):
                raise ModelError("a range without an end starts at a whole number, as in 1..")
        endless.append((written, offset))
        firsts.append(start + offset)
    return Timeline(tuple(endless), axes, min(firsts)) if endless else None


def _axis(name: str, index: str) -> tuple[str, int, int]:
    """The family, the position of its step, and what is added to the index there."""
    indices = reference(name).indices if type(name) is Indexed else ()
    moving = [i for i, each in enumerate(indices) if index in each.names]
    if len(moving) == 1 and len(indices[moving[0]].names) == 1:
        step = indices[moving[0]].value
        offsets = {step(Bindings(Loops({}), {index: t})) - t for t in (0, 1, 2, 1 << 40)}
        if len(offsets) == 1:
            return reference(name).family, moving[0], offsets.pop()
    raise ModelError(
        f"{index} has no end, so just one index of {name} must be the step, "
        f"as in Rain[{index}] or Rain[{index}+1]"
    )


def heads(statement: Statement) -> list[str]:
    """The variables that a statement defines, as it spells them."""
    if isinstance(statement, line.ProbabilityLine):
        return list(map(variable_of, atoms(statement.term.sentence)))
    return (
        [statement.name] if isinstance(statement, line.DefinitionLine | line.DecisionLine) else []
    )


def sentences_in(statement: Statement) -> list[Sentence]:
    match statement:
        case line.ProbabilityLine(_, line.NoisyOrCall(causes)):
            return [cause for cause, _ in causes]
        case line.ProbabilityLine(term, _):
            return [] if term.given is None else [term.given]
        case line.DefinitionLine(_, sentence) | line.UtilityLine(sentence, _):
            return [sentence]
    return []


@contextmanager
def passing(place: Place, at: Bindings) -> Iterator[None]:
    """Give an error the line, and the values of its indices."""
    try:
        yield
    except ProbKBError:
        with located(place._replace(indices=str(at))):
            raise


def passes(expander: Expander, clauses: str) -> list[Bindings]:
    """Each way through a statement's clauses, unless there are too many."""
    compiled, start = expander.clauses(clauses), Bindings(expander.loops)
    _, most = cost(compiled, start)
    if compiled and compiled[-1].targets:  # no `if` is left to thin them
        _require_few(most)
    found: list[Bindings] = []
    for at in bindings(compiled, start):
        found.append(at)
        _require_few(len(found))
    return found


def _require_few(members: int, numbers: int = 0) -> None:
    if members > MAX_MEMBERS:
        raise TooLarge(f"this makes more than {MAX_MEMBERS:,} members: {_FEWER}")
    require_memory(members * _BYTES_A_LINE + numbers * _BYTES_A_NUMBER, "writing this out", _FEWER)


def _numbers_in(statement: Statement) -> int:
    match statement:
        case line.ProbabilityLine(_, dict(row)):
            return len(row)
        case line.ProbabilityLine(_, line.DensityCall("Binomial", [Fraction() as trials, _])):
            return min(int(trials), MAX_POWER)
    return 0


class Expansion:
    """Statements are written out in two passes: all their heads first, so that `*` finds them."""

    def __init__(self, families: Families, declared: Collection[str]) -> None:
        self._timeline, self._names = families.timeline, dict.fromkeys(declared)
        known = families.names() | Members(declared).index_names()
        self._expander = Expander(Loops(families.sets, known), self)
        self._passes: list[Pass] = []
        self._promised = 0  # steps of inner loops that are yet to run
        self._numbers = 0  # in the rows of all the passes

    def declares(self, name: str) -> bool:
        return name in self._names

    def matching(self, family: str, pattern: Sequence[Value]) -> list[str]:
        refuse_every_step(self._timeline, family, pattern)
        return self._members.matching(family, pattern)

    @cached_property
    def _members(self) -> Members:
        return Members(self._names)

    def add(self, statements: Sequence[Written]) -> int:
        """Take in a whole model. Returns the last step that it mentions or begins a range at."""
        loops, timeline = self._expander.loops, self._timeline
        endless = {each.number for each, _ in timeline.statements} if timeline else ()
        for written in statements:
            with located(written.place):
                self._expander.clauses(written.clauses)
            for name in heads(written.statement):
                if type(name) is Indexed and name.endswith("]"):
                    loops.names.update(x for index in reference(name).indices for x in index.listed)
                elif member := member_of(name):
                    loops.names.update(x for x in member.indices if isinstance(x, str))
        for written in statements:
            if written.number not in endless:
                self._passes += [Pass(written, at) for at in self._heads(written)]
        if timeline is None:
            return 0
        probe = Expander(Loops(loops.sets, loops.known), Probe(self.declares))
        probe.loops.names = loops.names
        probe.mentioned = list(self._names)
        for written, at, _ in self._passes:
            with passing(written.place, at):
                _instance(probe, written, at)
        starts = (
            clause.of.start.value(Bindings(loops)) + offset
            for written, offset in timeline.statements
            for clause in compiled_clauses(written.clauses)
            if clause.targets and clause.of.start
        )
        last = timeline.last_of(probe.mentioned, max(starts))
        self.add_steps(range(timeline.first, last + 1))
        return last

    def add_steps(self, steps: range) -> None:
        assert self._timeline
        loops, added = self._expander.loops, []
        for written, _ in self._timeline.statements:
            self._expander.clauses(written.clauses)
        for written, offset in self._timeline.statements:
            clauses = compiled_clauses(written.clauses)
            index = next(x.targets[0] for x in clauses if x.targets and x.of.start)
            loops.window = range(steps.start - offset, steps.stop - offset)
            added += [
                Pass(written, at, int(str(at[index])) + offset) for at in self._heads(written)
            ]
        loops.window = None
        self._passes += sorted(added, key=lambda each: each.step or 0)

    def _heads(self, written: Written) -> list[Bindings]:
        expander, names = self._expander, heads(written.statement)
        with located(written.place):
            outer, start = expander.clauses(written.clauses), Bindings(expander.loops)
            for nest in inner_loops(sentences_in(written.statement)):
                inner = [clause for clauses in nest for clause in expander.clauses(clauses)]
                self._promised += cost([*outer, *inner], start)[1]
                expander.loops.require(self._promised)
            found = passes(expander, written.clauses)
            self._numbers += len(found) * _numbers_in(written.statement)
            _require_few(len(found), self._numbers)
        try:
            for at in found:
                for name in names:
                    self._names[expander.head(name, at)] = None
                _require_few(len(self._names), self._numbers)
        except ProbKBError:
            with passing(written.place, at):
                raise
        return found

    def instances(self) -> Iterator[Instance]:
        expander, timeline = self._expander, self._timeline
        listen = listener.get()
        for written, at, step in self._passes:
            if listen:
                listen(1, len(self._passes))
            expander.mentioned = None if step is None else []
            try:
                statement, rows = _instance(expander, written, at)
                if timeline and step is not None:
                    _refuse_look_forward(timeline, expander.mentioned or (), step)
            except ProbKBError:
                with passing(written.place, at):
                    raise
            place = Place(*written.place[:4], str(at)) if at else written.place
            yield Instance(statement, place, written.number, rows)


def _refuse_look_forward(timeline: Timeline, names: Iterable[str], step: int) -> None:
    for name in names:
        if timeline.last_of([name], step) > step:
            raise ModelError(
                f"step {step} looks forward in time, to {name}: a step may depend only on itself "
                "and on earlier steps. Give the later variable in terms of the earlier"
            )


def _instance(expander: Expander, written: Written, at: Bindings) -> tuple[Statement, list[object]]:
    """The ordinary statement, and a key for each row that is the same as others' from this line."""
    match written.statement:
        case line.ProbabilityLine(term, row):
            if is_name(term.sentence):
                head = sympy.Symbol.__xnew__(sympy.Symbol, expander.head(term.sentence.name, at))
            else:
                head = expander.sentence(term.sentence, at)
            given = None if term.given is None else expander.sentence(term.given, at)
            if not isinstance(row, line.NoisyOrCall):
                made = expander.expression(row, at)
                keys: list[object] = [(written.number, made is row or str(made))]
                return line.ProbabilityLine(Probability(head, given), made), keys
            causes, keys = [], []
            for i, (cause, strength) in enumerate(row.causes):
                for sentence, inner in expander.instances(cause, at):
                    causes.append((sentence, made := expander.expression(strength, inner)))
                    keys.append((written.number, i, made is strength or str(made)))
            if not causes:
                causes, keys = [(sympy.false, Fraction(0))], [None]
            return line.ProbabilityLine(Probability(head, given), line.NoisyOrCall(causes)), keys
        case line.DefinitionLine(name, sentence):
            return line.DefinitionLine(expander.head(name, at), expander.sentence(sentence, at)), []
        case line.DecisionLine(name, options, after):
            options = tuple(expander.state(option, at) for option in options)
            name, after = expander.head(name, at), expander.listed(after, at)
            return line.DecisionLine(name, options, after), []
        case line.UtilityLine(sentence, value):
            sentence, value = expander.sentence(sentence, at), expander.expression(value, at)
            return line.UtilityLine(sentence, value), []
    raise AssertionError(written)
