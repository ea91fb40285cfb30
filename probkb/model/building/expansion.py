"""Writing out a model's statements, member by member, up to some step."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from typing import NamedTuple

from probkb.errors import ModelError, Place, ProbKBError, TooLarge, located
from probkb.logic import statements as line
from probkb.logic.claims import QuestionResolver
from probkb.logic.functions import MAX_POWER
from probkb.logic.indices import (
    MAX_MEMBERS,
    STAR,
    Bindings,
    Loops,
    Set,
    Value,
    bindings,
    cost,
    index_names,
    index_value,
    listed_names,
    member_name,
    set_value,
)
from probkb.logic.members import inner_loops, one_at_a_time
from probkb.logic.mentions import names_used
from probkb.logic.resolver import Resolver, Where
from probkb.logic.scope import Scope
from probkb.logic.statements import Statement, Written, heads, trees_in
from probkb.logic.tree import (
    FALSE,
    Atom,
    Call,
    Clause,
    Clauses,
    Each,
    Expr,
    Name,
    Number,
    Pair,
    Row,
)
from probkb.model.budget import listener, require_memory
from probkb.model.building.statements import is_whole_row
from probkb.model.cpds import kind_of
from probkb.model.variables.families import (
    Families,
    Members,
    Timeline,
    member_of,
    refuse_every_step,
)
from probkb.model.variables.names import Names
from probkb.model.variables.scope import ParamScope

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


class Probe(QuestionResolver):
    """A resolver that only finds which members are `mentioned`, before their steps exist."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(copy(scope))
        self.mentioned = []
        self.scope.matching = self._matching  # type: ignore[method-assign]

    def _matching(self, family: str, pattern: Sequence[Value]) -> list[str]:
        return [member_name(family, ["_" if value == STAR else value for value in pattern])]


def sets_of(
    written: Iterable[tuple[line.SetLine, Place | None]], grown: Mapping[str, Set] | None = None
) -> dict[str, Set]:
    """Each set's values, followed by any that it has `grown` by. A set may use those above it."""
    sets: dict[str, Set] = {}
    loops = Loops(sets)
    for (name, values), place in written:
        with located(place):
            if name in sets:
                raise ModelError(f"the set {name} is declared twice: keep one")
            loops.names |= listed_names(values)
            sets[name] = set_value(values, Bindings(loops))
            if grown and name in grown:
                _require_few(len(sets[name]))
                sets[name] = dict.fromkeys([*sets[name], *grown[name]])
    return sets


def timeline_of(statements: Iterable[Written], sets: Mapping[str, Set]) -> Timeline | None:
    endless, firsts = [], []
    axes: dict[str, int] = {}
    for written in statements:
        opened = [clause for clause in written.clauses if clause.is_endless]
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
            start = index_value(opened[0].of.args[0], Bindings(Loops(sets)))
            if not isinstance(start, int):
                raise ModelError("a range without an end starts at a whole number, as in 1..")
        endless.append((written, offset))
        firsts.append(start + offset)
    return Timeline(tuple(endless), axes, min(firsts)) if endless else None


def step_clause(written: Written) -> Clause:
    """The clause of a statement whose range has no end."""
    return next(clause for clause in written.clauses if clause.is_endless)


def _axis(head: Atom, index: str) -> tuple[str, int, int]:
    """The family, the position of its step, and what is added to the index there."""
    moving = [i for i, each in enumerate(head.indices) if index in index_names(each)]
    if len(moving) == 1 and len(index_names(step := head.indices[moving[0]])) == 1:
        values = {t: index_value(step, Bindings(Loops({}), {index: t})) for t in (0, 1, 2, 1 << 40)}
        if len(offsets := {value - t for t, value in values.items() if type(value) is int}) == 1:
            return head.family, moving[0], offsets.pop()
    raise ModelError(
        f"{index} has no end, so just one index of {head.variable} must be the step, "
        f"as in Rain[{index}] or Rain[{index}+1]"
    )


@contextmanager
def passing(place: Place, at: Bindings) -> Iterator[None]:
    """Give an error the line, and the values of its indices."""
    try:
        yield
    except ProbKBError:
        with located(place._replace(indices=str(at))):
            raise


def passes(resolver: Resolver, clauses: Clauses) -> list[Bindings]:
    """Each way through a statement's clauses, unless there are too many."""
    compiled, start = resolver.register(clauses), resolver.start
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
        case line.ProbabilityLine(_, _, Row(entries)):
            return len(entries)
        case line.ProbabilityLine(_, _, Call((Number(trials), _), "Binomial")):
            return min(int(trials), MAX_POWER)
    return 0


class Expansion(ParamScope):
    """Statements are written out in two passes: all their heads first, so that `*` finds them."""

    has_formulas = True

    def __init__(
        self,
        families: Families,
        declared: Collection[str],
        params: Collection[str],
        index_names: Iterable[str] = (),
    ) -> None:
        super().__init__(params)
        self._timeline, self._names = families.timeline, dict.fromkeys(declared)
        self.sets = families.sets
        self.index_names = families.names().union(Members(declared).index_names(), index_names)
        self._resolver = Resolver(self)
        self.passes: list[Pass] = []
        self._promised = 0  # steps of inner loops that are yet to run
        self._numbers = 0  # in the rows of all the passes
        # For each line, its row as written out, or None if that differs from pass to pass.
        self._constant_rows: dict[int, tuple[Expr, list[object]] | None] = {}
        self._rows: dict[Expr, Expr] = {}  # Equal rows are one object, so they are checked once.

    def spelling(self, name: str) -> str | None:
        if name in self._names:
            return name
        found = None if name.endswith("]") else self._plain.find(name)
        return None if found is None else self._plain.names[found]

    @cached_property
    def _plain(self) -> Names:
        return Names([name for name in self._names if not name.endswith("]")])

    def matching(self, family: str, pattern: Sequence[Value]) -> list[str]:
        refuse_every_step(self._timeline, family, pattern)
        return self._members.matching(family, pattern)

    @cached_property
    def _members(self) -> Members:
        return Members(self._names)

    def add(self, statements: Sequence[Written]) -> int:
        """Take in a whole model. Returns the last step that it mentions or begins a range at."""
        loops, timeline = self._resolver.loops, self._timeline
        endless = {each.number for each, _ in timeline.statements} if timeline else ()
        for written in statements:
            self._resolver.register(written.clauses)
            for head in heads(written.statement):
                loops.names |= listed_names(*head.indices)
                if not head.indices and (member := member_of(head.variable)):
                    loops.names.update(x for x in member.indices if isinstance(x, str))
        for written in statements:
            if written.number not in endless:
                self.passes += [Pass(written, at) for at in self._heads(written)]
        if timeline is None:
            return 0
        probe = Probe(self)
        probe.loops.names = loops.names
        for written, at, _ in self.passes:
            with passing(written.place, at):
                self._instance(probe, written, at)
        starts = (
            int(str(index_value(step_clause(written).of.args[0], probe.start))) + offset
            for written, offset in timeline.statements
        )
        last = timeline.last_of([*self._names, *(probe.mentioned or ())], max(starts))
        self.add_steps(range(timeline.first, last + 1))
        return last

    def add_steps(self, steps: range) -> None:
        assert self._timeline
        loops, added = self._resolver.loops, []
        for written, _ in self._timeline.statements:
            self._resolver.register(written.clauses)
        for written, offset in self._timeline.statements:
            index = step_clause(written).targets[0]
            loops.window = range(steps.start - offset, steps.stop - offset)
            added += [
                Pass(written, at, int(str(at[index])) + offset) for at in self._heads(written)
            ]
        loops.window = None
        self.passes += sorted(added, key=lambda each: each.step or 0)

    def _heads(self, written: Written) -> list[Bindings]:
        resolver, names = self._resolver, heads(written.statement)
        with located(written.place):
            head = getattr(written.statement, "head", FALSE)
            if isinstance(head, Each):
                raise one_at_a_time(head.text)
            for nest in inner_loops(trees_in(written.statement)):
                self._promised += cost(written.clauses + resolver.register(nest), resolver.start)[1]
                resolver.loops.require(self._promised)
            found = passes(resolver, written.clauses)
            self._numbers += len(found) * _numbers_in(written.statement)
            _require_few(len(found), self._numbers)
        try:
            for at in found:
                for name in names:
                    self._names[resolver.head(name, at)] = None
                _require_few(len(self._names), self._numbers)
        except ProbKBError:
            with passing(written.place, at):
                raise
        return found

    def instances(self) -> Iterator[Instance]:
        resolver, timeline = self._resolver, self._timeline
        listen = listener.get()
        for written, at, step in self.passes:
            if listen:
                listen(1, len(self.passes))
            resolver.mentioned = None if step is None else []
            try:
                statement, rows = self._instance(resolver, written, at)
                if timeline and step is not None:
                    _refuse_look_forward(timeline, resolver.mentioned or (), step)
            except ProbKBError:
                with passing(written.place, at):
                    raise
            place = Place(*written.place[:4], str(at)) if at else written.place
            yield Instance(statement, place, written.number, rows)

    def _instance(
        self, resolver: Resolver, written: Written, at: Bindings
    ) -> tuple[Statement, list[object]]:
        """The ordinary statement, and for each row a key that equal rows from this line share."""

        def named(head: Atom) -> Name:
            return Name(resolver.head(head, at))

        match written.statement:
            case line.ProbabilityLine(head, given, row):
                head = named(head) if isinstance(head, Name) else resolver.sentence(head, at)
                given = resolver.condition(given, at)
                if (found := self._constant_rows.get(written.number)) is None:
                    found = self._row(resolver, written.number, row, at)
                    if at and written.number not in self._constant_rows:
                        is_constant = not self._timeline and names_used(row).isdisjoint(at)
                        self._constant_rows[written.number] = found if is_constant else None
                return line.ProbabilityLine(head, given, found[0]), found[1]
            case line.DefinitionLine(head, meaning):
                return line.DefinitionLine(named(head), resolver.definition(meaning, at)), []
            case line.DecisionLine(head, options, after):
                options = tuple(resolver.state(option, at) for option in options)
                seen = (
                    Name(resolver.variable(x, own))
                    for x, own in resolver.spread(after, at)
                    if isinstance(x, Atom)
                )
                return line.DecisionLine(named(head), options, tuple(seen)), []
            case line.UtilityLine(sentence, value):
                return line.UtilityLine(
                    resolver.sentence(sentence, at), resolver.term(value, at, Where.TERM)
                ), []
        raise AssertionError(written)

    def _row(
        self, resolver: Resolver, number: int, row: Expr, at: Bindings
    ) -> tuple[Expr, list[object]]:
        def shared(entry: Expr) -> Expr:
            return entry if entry is row else self._rows.setdefault(entry, entry)

        if not is_whole_row(row):
            made = shared(resolver.row(row, at))
            return made, [(number, made is row or made)]
        kind = kind_of(row.word)
        if not (kind and any(isinstance(x, Pair | Each) for x in row.args)):
            made = shared(row.map(lambda x: resolver.row(x, at)))
            return made, [(number, made)]
        parts, keys = [], list[object]()
        for i, argument in enumerate(row.args):
            for part, inner in _pairs(resolver, argument, at):
                is_pair = isinstance(part, Pair)
                entry = shared(resolver.row(part.args[1] if is_pair else part, inner))
                parts.append(Pair((resolver.one(part.args[0], inner), entry)) if is_pair else entry)
                keys += [(number, i, entry)] * is_pair
        return Call((*parts, *(() if keys else kind.when_empty)), row.word), keys


def _pairs(resolver: Resolver, argument: Expr, at: Bindings) -> Iterator[tuple[Expr, Bindings]]:
    """The passes of `cause: strength`. From Python, the clauses come inside the cause."""
    if isinstance(argument, Pair) and isinstance(cause := argument.args[0], Each):
        argument = Each((Pair((*cause.args, argument.args[1])),), cause.clauses)
    return resolver.instances(argument, at)


def _refuse_look_forward(timeline: Timeline, names: Iterable[str], step: int) -> None:
    for name in names:
        if timeline.last_of([name], step) > step:
            raise ModelError(
                f"step {step} looks forward in time, to {name}: a step may depend only on itself "
                "and on earlier steps. Give the later variable in terms of the earlier"
            )
