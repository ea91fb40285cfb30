"""What a result says, before it is text, a terminal table or HTML."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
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

    @staticmethod
    def cut(
        title: str,
        columns: Sequence[str],
        rows: Iterable[Sequence[object]],
        most: int | None,
        total: int,
        what: str,
    ) -> Report:
        """A table of the first `most` rows out of `total`, with a note of how many are left out.

        Rows past those are never read, so they may come from a generator of any length.
        """
        shown = list(islice(rows, most))
        return Report(title, columns, shown, left_out(len(shown), total, what))

    def records(self) -> list[list[object]]:
        """The rows as data: plain numbers, and a variable's name on each of its rows."""
        rows = [list(map(_datum, row)) for row in self.rows]
        if list(self.columns[:1]) == ["Variable"]:
            for above, row in zip(rows, rows[1:]):
                row[0] = row[0] or above[0]
        return rows


def left_out(shown: int, total: int, what: str) -> list[str]:
    """A note such as "… and 40 more rows", or none if everything is shown."""
    return [f"… and {total - shown:,} more {what}"] if total > shown else []


def _datum(cell: object) -> object:
    value = cell.value if isinstance(cell, Chance) else cell
    return plain(value) if hasattr(value, "_mpf_") and not is_sympy(value) else value
