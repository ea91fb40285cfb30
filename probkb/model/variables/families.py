"""What a network keeps of the way it was written: sets, families, and steps without end."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from probkb.errors import ModelError, UnknownName
from probkb.logic.indices import STAR, Set, Value, flattened, member_name
from probkb.logic.statements import Written
from probkb.logic.words import INDEX, WORD, listed
from probkb.model.variables.names import Names, folded

_MEMBER = re.compile(rf"({WORD})\[\s*((?:{INDEX})(?:\s*,\s*(?:{INDEX}))*)\s*\]").fullmatch
_INDICES = re.compile(INDEX).findall


class Member(NamedTuple):
    family: str
    indices: tuple[Value, ...]


def member_of(name: str) -> Member | None:
    """The family and indices that a variable's name spells, if it does."""
    if not (found := _MEMBER(name)):
        return None
    indices = [int(x) if x[0] in "-0123456789" else x for x in _INDICES(found[2])]
    return Member(found[1], tuple(indices))


@dataclass(frozen=True)
class Timeline:
    """The statements with an open range. `axes` has the position of the step in each family.

    Each statement comes with its offset: 1 if it defines `Rain[t+1]` for each t.
    """

    statements: tuple[tuple[Written, int], ...]
    axes: Mapping[str, int]
    first: int  # the earliest step that they define

    def axis_of(self, family: str) -> int | None:
        """The position of the step among a family's indices."""
        if family in self.axes:
            return self.axes[family]
        return next((i for name, i in self.axes.items() if folded(name) == folded(family)), None)

    def step_of(self, name: str) -> int | None:
        """The step of a variable, or None if it is outside time."""
        if member := member_of(name):
            axis = self.axis_of(member.family)
            if axis is not None and axis < len(member.indices):
                step = member.indices[axis]
                return step if isinstance(step, int) else None
        return None

    def moved(self, name: str, step: int | None) -> str:
        """The same member at another step, or with None as a column is named: `Up[east]`."""
        member = member_of(name)
        assert member
        axis, indices = self.axis_of(member.family) or 0, list(member.indices)
        indices[axis : axis + 1] = [] if step is None else [step]
        return member_name(member.family, indices) if indices else member.family

    def last_of(self, names: Iterable[str], least: int) -> int:
        return max([least, *(s for s in map(self.step_of, names) if s is not None)])


class Extent(NamedTuple):
    """How much of a network is there before any question or fact mentions a step."""

    step: int = 0
    variables: int = 0
    utilities: int = 0


@dataclass(frozen=True)
class Families:
    """`written` has the statements that end in clauses, for as long as they state the network.

    With a `timeline`, the network runs to the step `last`. Later steps follow `least` in order.
    """

    sets: Mapping[str, Set] = field(default_factory=dict)
    written: tuple[Written, ...] = ()
    timeline: Timeline | None = None
    least: Extent = Extent()  # noqa: RUF009 (a tuple)
    last: int = 0
    grown: Mapping[str, Set] = field(default_factory=dict)  # the sets' values that reports added

    def names(self) -> set[str]:
        """The names that the sets list."""
        listed = (values for values in self.sets.values() if type(values) is not range)
        return {x for values in listed for x in flattened(values) if isinstance(x, str)}


class Members:
    """The variables of each family, for finding those that a pattern with `*` matches."""

    def __init__(self, names: Iterable[str]) -> None:
        self.families: dict[str, dict[str, tuple[Value, ...]]] = {}
        for name in names:
            if name.endswith("]") and (member := member_of(name)):
                self.families.setdefault(member.family, {})[name] = member.indices
        self._names = Names(list(self.families))
        self._groups: dict[object, dict[tuple[Value, ...], list[str]]] = {}

    def family(self, name: str) -> str | None:
        return None if (found := self._names.find(name)) is None else self._names.names[found]

    def indices(self) -> set[Value]:
        return {x for own in self.families.values() for indices in own.values() for x in indices}

    def index_names(self) -> set[str]:
        return {index for index in self.indices() if isinstance(index, str)}

    def matching(self, name: str, pattern: Sequence[Value]) -> list[str]:
        family = self.family(name)
        fixed = tuple(i for i, value in enumerate(pattern) if value != STAR)
        if (key := (family, len(pattern), fixed)) not in self._groups:
            groups: dict[tuple[Value, ...], list[str]] = {}
            for member, indices in self.families.get(family or "", {}).items():
                if len(indices) == len(pattern):
                    groups.setdefault(tuple([indices[i] for i in fixed]), []).append(member)
            self._groups[key] = groups
        if found := self._groups[key].get(tuple([pattern[i] for i in fixed])):
            return found
        advice = self.advice(name) or self._names.advice(name, "families")
        raise UnknownName(f"{member_name(name, pattern)} matches no variable: {advice}", name=name)

    def advice(self, name: str) -> str:
        """What the family of this name holds, if there is one."""
        family = self.family(name)
        return f"the members of {family} are {listed(self.families[family], 6)}" if family else ""


def refuse_every_step(timeline: Timeline | None, family: str, pattern: Sequence[Value]) -> None:
    """A statement or a fact lasts, so its meaning may not hang on the steps mentioned so far."""
    if timeline is None or (axis := timeline.axis_of(family)) is None:
        return
    if STAR in pattern[axis : axis + 1]:
        named = member_name(family, ["t" if i == axis else x for i, x in enumerate(pattern)])
        raise ModelError(
            f"the steps of {family} have no end, so a statement or a fact cannot be about "
            f"all of them: say which, as in {named} for t in {timeline.first}..10"
        )
