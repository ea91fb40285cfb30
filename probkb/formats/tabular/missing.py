"""The marks that stand for a missing value, wherever they are not a state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from probkb.formats.tabular.cells import USUAL, cell_number
from probkb.formats.tabular.columns import spellings
from probkb.logic.words import listed, quote, quote_state
from probkb.model.variables.names import folded
from probkb.model.variables.variable import Variable


class Missing:
    """The usual marks and the user's own, in any case. The mark -9 is also `-9.0`."""

    def __init__(self, marks: object = ()) -> None:
        self.marks = spellings(marks, "missing")
        self._words = set(map(folded, self.marks))
        self.words = USUAL | self._words
        self.numbers = {x for x in map(cell_number, self.marks) if x is not None}

    def __contains__(self, text: str) -> bool:
        return folded(text) in USUAL or self.is_named(text)

    def is_named(self, text: str) -> bool:
        """Whether the user gave this mark."""
        return folded(text) in self._words or bool(
            self.numbers and cell_number(text) in self.numbers
        )

    def notices(self, variables: Sequence[Variable], read: Iterable[int]) -> Iterator[str]:
        """Say which of the user's marks are states of a variable that is `read`, and so no gaps."""
        own = [variables[v] for v in read]
        for mark in self.marks:
            if names := [quote(v.name) for v in own if v.named(mark) is not None]:
                yield f"{quote_state(mark)} is a state of {listed(names)}, so it is no gap there"
