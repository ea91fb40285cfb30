"""What `filter` and `smooth` return."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from probkb.display.numbers import json_number, number
from probkb.display.report import Chance, Report, Result, left_out
from probkb.errors import UnknownName, extra
from probkb.logic.words import quote, quote_state, spelled
from probkb.model.numeric.numbers import Ints, Objects
from probkb.model.variables.names import Names
from probkb.model.variables.variable import Variable
from probkb.queries.results import Name, Value
from probkb.temporal.blocks import Stretch

_MOST_COLUMNS = 8  # when printed


def titles(variable: Variable) -> dict[int, str]:
    """A column's name for each state worth one. Its first letter keeps it from being a formula."""
    name = quote(variable.name)
    if variable.states == ("true", "false"):
        return {0: f"P({name})"}
    return {k: f"P({name} = {quote_state(state)})" for k, state in enumerate(variable.states)}


class Course(Mapping[str, Objects]):
    """One variable over time: for each state, an array with its probability at each step."""

    def __init__(self, variable: Variable, array: Objects) -> None:
        self._variable = variable
        self.array = array  # (steps, states)

    def __getitem__(self, state: object) -> Objects:
        return self.array[:, self._variable.index(spelled(state))].copy()

    def __iter__(self) -> Iterator[str]:
        return iter(self._variable.states)

    def __len__(self) -> int:
        return len(self._variable.states)

    def __repr__(self) -> str:
        return repr(dict(self))


class Trajectory(Result, Mapping[str, Course]):
    """`result[variable][state]` is an array, with an entry for each row, in the table's order.

    `steps` has each row's step. Where there are several runs, `runs` has each row's label, or its
    table's number from 1. `log_likelihood` is that of all the rows. The facts hold in each run.

    The result has each discrete family, with 0 for all states at a step where it has no member, and
    the variables outside time. An impossible row is an error that names it. A state too rare for a
    float shows as 0, but later rows can still bring it back.

    The first few steps, up to the last that a fact, `given` or `do` mentions, are questions to the
    unrolled network. The rest run as a hidden Markov model. Its belief state is the joint table of
    the variables that later steps depend on, with their ancestors in the step.

    - n states in the belief: a step costs n² operations, and a row of a result 8n bytes. Past
      `kb.limits`, by default at about 5,800 states, it raises `TooLarge`.
    - Variables outside time: each multiplies the cost by its number of states. Those that no late
      step depends on are left out if they are continuous, or together have more than 256 states.
    - Steps that differ (`1/t`, `if t != 5`), a memory that grows, a term whose states still change
      after 128 steps or lose one, or a continuous variable that a later step depends on: `filter`
      and `smooth` unroll the whole network, for at most 2,000 rows, and `filter` takes quadratic
      time. `track` refuses.
    - `exact=True`, or a decision in each step: the table is unrolled likewise.
    - A reading with a log density below -10⁷: refused in the later rows of a table, since answers
      would lose their digits.
    """

    def __init__(
        self,
        title: str,
        variables: Mapping[int, Variable],
        stretches: Sequence[Stretch],
        order: Ints | None,
        log_likelihood: Value,
    ) -> None:
        self._title, self._variables = title, list(variables.items())
        self._blocks = [each.block for each in stretches]
        self._order = slice(None) if order is None else order
        self.steps: Sequence[int] = range(stretches[0].steps.start, stretches[-1].steps.stop)
        self.runs: list[str] = []
        if stretches[0].run:
            rows = [(each.run, step) for each in stretches for step in each.steps]
            self.runs, self.steps = np.array(rows, object).reshape(-1, 2)[self._order].T.tolist()
        self._names = Names([variable.name for variable in variables.values()])
        self._found: dict[int, Course] = {}
        self.log_likelihood = log_likelihood

    def __getitem__(self, name: Name) -> Course:
        if (at := self._names.find(word := spelled(name))) is None:
            advice = self._names.advice(word, "discrete variables")
            raise UnknownName(f"there is no {quote(word)} here: {advice}", name=word)
        if at not in self._found:
            v, variable = self._variables[at]
            array = np.concatenate([block.posterior(v) for block in self._blocks])
            self._found[at] = Course(variable, array[self._order])
        return self._found[at]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names.names)

    def __len__(self) -> int:
        return len(self._variables)

    def __repr__(self) -> str:
        return f"<Trajectory of {len(self.steps):,} steps>"

    def reports(self, most: int | None = None) -> list[Report]:
        every = self._columns()
        shown = every[: None if most is None else _MOST_COLUMNS]
        columns = [map(Chance, self[name][state][:most].tolist()) for name, state, _ in shown]
        labels = self._labels()
        rows = list(islice(zip(*(map(str, each) for each in labels.values()), *columns), most))
        notes = left_out(len(rows), len(self.steps), "steps")
        notes += left_out(len(shown), len(every), "columns")
        title = f"{self._title}; log likelihood {number(self.log_likelihood)}"
        return [Report(title, [*labels, *(title for _, _, title in shown)], rows, notes)]

    def to_pandas(self) -> Any:
        columns = {title: self[name][state] for name, state, title in self._columns()}
        return extra("pandas", "pandas").DataFrame({**self._labels(), **columns})

    def _columns(self) -> list[tuple[str, str, str]]:
        """The variable, the state and the title of each column of probabilities."""
        return [
            (variable.name, variable.states[k], title)
            for _, variable in self._variables
            for k, title in titles(variable).items()
        ]

    def _labels(self) -> dict[str, Sequence[object]]:
        return {"Run": self.runs, "Step": self.steps} if self.runs else {"Step": self.steps}

    def to_json(self) -> dict[str, Any]:
        posteriors = {
            name: {state: list(map(json_number, p.tolist())) for state, p in course.items()}
            for name, course in self.items()
        }
        total = json_number(self.log_likelihood)
        labels = {f"{name.lower()}s": list(each) for name, each in self._labels().items()}
        return {**labels, "posteriors": posteriors, "log_likelihood": total}
