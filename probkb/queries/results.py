"""What the basic questions return: a value, a distribution, posteriors, a world."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from heapq import nlargest
from itertools import islice, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from probkb.deferred import SympyBasic, SympyExpr, mpmath
from probkb.display.numbers import json_number, number, plain, rank
from probkb.display.report import Chance, Report, Result, as_json, left_out, numbers_repr
from probkb.engine import Inference, Marginals
from probkb.errors import ModelError, ProbKBError, UnknownName
from probkb.logic.words import listed, quote, spelled
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats
from probkb.model.variables.variable import Counted, CountedTerm, Variable
from probkb.queries.spread import Spread, has_density, of_density, of_states
from probkb.queries.tails import with_tails_joined

Name: TypeAlias = str | SympyBasic  # of a variable
Value: TypeAlias = float | SympyExpr  # sympy if exact; an mpmath float past the range of floats


def with_rare(cells: list[float], logs: Floats) -> list[Value]:
    """The probabilities. One that is too small for a float is made from its logarithm by mpmath."""
    return [p if p > 1e-300 else plain(mpmath.exp(log)) for p, log in zip(cells, logs.tolist())]


@dataclass(frozen=True)
class Answer(Result):
    """A question, as it was read, and its value: sympy if exact, else a float, or mpmath's."""

    question: str
    value: Value

    def __repr__(self) -> str:
        return f"<Answer {self.question} = {number(self.value)}>"

    def reports(self, most: int | None = None) -> list[Report]:
        return [Report(f"{self.question} = {number(self.value)}")]


class Normaliser:
    """A distribution's normalising constant, and its condition in words.

    Both cost more than a small answer does, so they are worked out only when read or pickled.
    """

    def __init__(self, work_out: Callable[[], tuple[Value, str]]) -> None:
        self._work_out = work_out

    @cached_property
    def alpha_and_condition(self) -> tuple[Value, str]:
        return self._work_out()

    def __getstate__(self) -> dict[str, object]:
        return {"alpha_and_condition": self.alpha_and_condition}


class Distribution(Result, Mapping[Any, Value]):
    """Probabilities by state, or by a tuple of states if there are several variables.

    `alpha` is the normalising constant: 1 over the probability of the evidence.
    `logs` are those of the weights, where floats may not hold them.

    `array` has an axis for each of the `variables`. `to_json(most)` keeps only the likeliest rows.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        cells: list[Value],
        header: Normaliser,
        logs: Floats | None = None,
        density: Callable[[], Spread | None] | None = None,
    ) -> None:
        if any(type(variable) in (Counted, CountedTerm) for variable in variables):
            (variables, cells), logs = with_tails_joined(variables, cells), None
        self._variables, self._plain, self._density = variables, cells, density
        self._cells = cells if logs is None else with_rare(cells, logs - np.logaddexp.reduce(logs))
        self._header = header

    @property
    def alpha(self) -> Value:
        return self._header.alpha_and_condition[0]

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self._variables)

    @property
    def array(self) -> NDArray[Any]:
        """The probabilities, with an axis for each variable. Unless exact, plain floats."""
        return np.reshape(self._plain, [len(variable.states) for variable in self._variables])

    @cached_property
    def spread(self) -> Spread | None:
        """`mean` and `sd`, as floats, of one continuous or numeric variable."""
        if self._density:
            return self._density()
        values = None if self._variables[1:] else self._variables[0].values
        if not values or any(getattr(p, "free_symbols", None) for p in self._plain):
            return None
        return of_states(values, self._plain)

    def _spread_note(self, label: str) -> list[str]:
        is_event = self._variables[0].true_state is not None
        return [] if is_event or self.spread is None else [f"{label}: {self.spread}"]

    def __getstate__(self) -> dict[str, object]:
        spread = {"spread": self.spread} if self._density else {}
        return self.__dict__ | spread | {"_density": None}

    @property
    def question(self) -> str:
        return f"P({', '.join(map(quote, self.variables))}{self._header.alpha_and_condition[1]})"

    def __getitem__(self, key: object) -> Value:
        if type(key) is str and len(self._variables) == 1:
            return self._cells[self._variables[0].index(key)]
        states = key if isinstance(key, tuple) else (key,)
        if len(states) != len(self._variables):
            raise UnknownName(f"give one state for each of {listed(map(quote, self.variables))}")
        position = 0
        for variable, state in zip(self._variables, states):
            position = position * len(variable.states) + variable.index(spelled(state))
        return self._cells[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._variables[0].states) if len(self._variables) == 1 else self._keys()

    def __len__(self) -> int:
        return len(self._cells)

    def _keys(self) -> Iterator[tuple[str, ...]]:
        return product(*(variable.states for variable in self._variables))

    __repr__ = numbers_repr

    def reports(self, most: int | None = None) -> list[Report]:
        rows = [(*key, Chance(p)) for key, p in islice(zip(self._keys(), self._cells), most)]
        notes = left_out(len(rows), len(self), "rows") + self._spread_note(self.variables[0])
        return [Report(self.question, [*self.variables, "P"], rows, notes)]

    def to_json(self, most: int | None = None) -> dict[str, Any]:
        """With `most`, a longer table keeps that many rows, the likeliest first."""
        kept: Iterable[tuple[tuple[str, ...], Value]] = zip(self._keys(), self._cells)
        if most is not None and len(self) > most:
            kept = nlargest(most, kept, key=lambda row: rank(row[1]))
        rows = [{"states": dict(zip(self.variables, key)), "p": json_number(p)} for key, p in kept]
        summary: dict[str, Any] = as_json(self.spread) if self._spread_note("") else {}
        return {"question": self.question, "distribution": rows} | summary


class Posteriors(Result, Mapping[str, Distribution]):
    """Each variable's distribution. Those that wait on an open decision are left out.

    As printed, members of a family of over 8 share rows where their numbers read the same, and the
    first 8 that differ are shown. `to_json`, and the command's `--all` and `--json`, give every
    member.
    """

    def __init__(self, inference: Inference, marginals: Marginals, header: Normaliser) -> None:
        self._network, self._header = inference.network, header
        self._density: Callable[[int], Spread | None] = partial(of_density, inference)
        self._undecided = inference.undecided if inference.network.decisions else {}
        self._blocked = inference.blocked
        self._unsolved: list[int] = []
        # `array` has every state of every variable, end to end.
        self._variables, self._starts, self.array, self._logs, _, _ = marginals

    def _condition(self) -> str:
        return self._header.alpha_and_condition[1]

    def __getitem__(self, name: Name) -> Distribution:
        network = self._network
        v = network.index(name)
        if v in self._blocked:
            raise self._blocked[v]
        if v in self._undecided:
            decision = network.variables[self._undecided[v]]
            raise ModelError(
                f"{network.quoted(v)} waits on the open decision "
                f'{quote(decision.name)}: choose an option, as in "{decision.literal(0)}"'
            )
        i = bisect_left(self._variables, v)
        its_own = slice(self._starts[i], self._starts[i + 1])
        cells = self.array[its_own].tolist()
        logs = None if self._logs is None else self._logs[its_own]
        variable = network.variables[v]
        density = partial(self._density, v) if has_density(variable) else None
        return Distribution([variable], cells, self._header, logs, density)

    def __contains__(self, name: object) -> bool:
        v = self._network.names.find(spelled(name))
        return v is not None and v not in self._undecided and v not in self._blocked

    def __iter__(self) -> Iterator[str]:
        return (self._network.variables[v].name for v in self._variables)

    def __len__(self) -> int:
        return len(self._variables)

    def __getstate__(self) -> dict[str, object]:
        variables = self._network.variables
        spreads = {v: self._density(v) for v in self._variables if has_density(variables[v])}
        return self.__dict__ | {"_density": spreads.get}

    def __repr__(self) -> str:
        shown = [f"{name!r}: {self[name]!r}" for name in islice(self, 6)]
        return "{" + ",\n ".join(shown + left_out(len(shown), len(self), "variables")) + "}"

    def reports(self, most: int | None = None) -> list[Report]:
        rows: list[tuple[str, str, Chance]] = []
        shown, notes = 0, []
        for name in self:
            if most is not None and len(rows) >= most:
                break
            shown += 1
            own = self[name]
            rows += [(name * (not i), s, Chance(p)) for i, (s, p) in enumerate(own.items())]
            notes += own._spread_note(name)
        notes += left_out(shown, len(self), "variables")
        if self._undecided:
            names = map(self._network.quoted, sorted(self._undecided))
            notes.append(f"Waiting on a decision: {listed(names)}")
        if self._unsolved:
            notes.append(f"Not worked out: {listed(map(self._network.quoted, self._unsolved))}")
        title = "Posteriors" + self._condition()
        return [Report(title, ["Variable", "State", "P"], rows, notes)]

    def to_json(self) -> Any:
        return as_json(self)


class SeparatePosteriors(Posteriors):
    """Each was worked out by itself. Looking up one that has no exact method raises the reason."""

    def __init__(
        self, network: Network, found: Mapping[int, Distribution | ProbKBError], condition: str
    ) -> None:
        self._network, self._found, self._text, self._undecided = network, found, condition, {}
        own = {v: x for v, x in found.items() if isinstance(x, Distribution)}
        self._variables, self._unsolved = list(own), [v for v in found if v not in own]
        self.array = np.array([p for each in own.values() for p in each.array])

    def _condition(self) -> str:
        return self._text

    def __getitem__(self, name: Name) -> Distribution:
        if isinstance(found := self._found[self._network.index(name)], ProbKBError):
            raise found
        return found

    def __contains__(self, name: object) -> bool:
        return self._network.names.find(spelled(name)) in self._variables

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__


class World(Result, Mapping[str, str]):
    """A state for each variable, or for each of those asked about. `p` is given the evidence."""

    def __init__(self, network: Network, states: Mapping[int, int], p: Value) -> None:
        self._network, self._states, self.p = network, states, p

    def __getitem__(self, name: Name) -> str:
        v = self._network.index(name)
        if v not in self._states:
            raise UnknownName(f"{quote(spelled(name))} is not among {listed(map(quote, self))}")
        return self._network.variables[v].states[self._states[v]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._network.names_of(self._states))

    def __len__(self) -> int:
        return len(self._states)

    def __repr__(self) -> str:
        literals = (self._network.variables[v].literal(s) for v, s in self._states.items())
        return f"<World {listed(literals)}: {number(self.p)}>"

    def reports(self, most: int | None = None) -> list[Report]:
        title, columns = f"A world of probability {number(self.p)}", ["Variable", "State"]
        return [Report.cut(title, columns, self.items(), most, len(self), "variables")]

    def to_json(self) -> dict[str, Any]:
        return {"states": dict(self), "p": json_number(self.p)}
