"""A CPD's numbers from a data frame, as `kb.table(x).to_pandas()` gives them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from probkb.errors import ModelError
from probkb.logic.words import quote, spelled
from probkb.model.numeric.numbers import Objects
from probkb.model.variables.variable import Variable


class Frame:
    """A row for each entry, in any order: the parents' states, the variable's, and the number."""

    def __init__(self, name: str, frame: Any) -> None:
        labels = list(map(spelled, frame.columns))[:-1]
        *columns, self._numbers = (np.array(frame.iloc[:, i]) for i in range(len(labels) + 1))
        self._columns = {x: list(map(spelled, own.tolist())) for x, own in zip(labels, columns)}
        self.variable = Variable(name, tuple(dict.fromkeys(self._columns[name])))
        self.parents = tuple(label for label in labels if label != name)

    @staticmethod
    def holds(name: str, rows: Any) -> bool:
        """A frame without a column for the variable is an array like any other."""
        return hasattr(rows, "iloc") and name in list(getattr(rows, "columns", ()))[:-1]

    def array(self, states: Mapping[str, Sequence[str]]) -> Objects:
        """The numbers in a table's order, which follows the parents' own states."""
        for name in self.parents:
            if not states.get(name):
                raise ModelError(
                    f"the frame for {quote(self.variable.name)} has the column {quote(name)}, "
                    "which is not a discrete variable of the model"
                )
        axes = [*(Variable(name, tuple(states[name])) for name in self.parents), self.variable]
        columns = (map(axis.index, self._columns[axis.name]) for axis in axes)
        rows: dict[tuple[int, ...], int] = {}

        def fault(what: str, case: tuple[int, ...]) -> ModelError:
            shown = ", ".join(axis.literal(state) for axis, state in zip(axes, case))
            return ModelError(f"the frame for {quote(self.variable.name)} has {what} for {shown}")

        for row, case in enumerate(zip(*columns)):
            if rows.setdefault(case, row) != row:
                raise fault("two rows", case)
        order = []
        for case in product(*(range(len(axis.states)) for axis in axes)):
            if case not in rows:
                raise fault("no row", case)
            order.append(rows[case])
        return self._numbers[order].reshape([len(axis.states) for axis in axes])
