"""What a result says, before it is text, a terminal table or HTML."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from probkb.deferred import is_sympy
from probkb.display.numbers import plain


class Chance(NamedTuple):
    """A cell that is a probability, so it gets a bar: a float, an mpmath float, or sympy."""

    value: Any

    @property
    def is_number(self) -> bool:
        """False for an expression in params, which has no bar."""
        return not getattr(self.value, "free_symbols", None)


@dataclass(frozen=True)
class Report:
    """A title, perhaps a table, and notes beneath. Cells are text, numbers, Chances or None.

    All text is taken literally. A title or a note may span lines.
    """

    title: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    notes: Sequence[str] = ()

    def records(self) -> list[list[object]]:
        """The rows as data: plain numbers, and a variable's name on each of its rows."""
        rows = [list(map(_datum, row)) for row in self.rows]
        if list(self.columns[:1]) == ["Variable"]:
            for above, row in zip(rows, rows[1:]):
                row[0] = row[0] or above[0]
        return rows


def _datum(cell: object) -> object:
    value = cell.value if isinstance(cell, Chance) else cell
    return plain(value) if hasattr(value, "_mpf_") and not is_sympy(value) else value
