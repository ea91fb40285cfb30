"""Results that show themselves, and the reports from which they do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from probkb.display.content import Chance, Report, left_out
from probkb.display.numbers import json_number, number
from probkb.display.text import as_text
from probkb.errors import ProbKBError, TooLarge, extra

__all__ = ["MOST_ROWS", "ByName", "Chance", "Report", "Result", "as_json", "left_out"]

T = TypeVar("T")

MOST_ROWS = 60  # when a result is printed, or shown in a notebook
_MOST_CELLS = 1_000_000  # in the data frame of a lazy result


class Result:
    """A result that shows itself: as text, in a notebook, on the command line, and as JSON."""

    def reports(self, most: int | None = None) -> list[Report]:
        """With `most`, a long table stops at about that many rows and says so."""
        raise NotImplementedError

    def to_json(self) -> Any:
        """The result in plain lists, dicts, strings and numbers."""
        return as_json(vars(self))  # This suits a dataclass whose fields are all public.

    def to_pandas(self) -> Any:
        """Every row of the table, as a `pandas.DataFrame`. Several tables get a `Table` column."""
        pandas, tables = extra("pandas", "pandas"), self._tables()
        if not tables:
            raise ProbKBError(f"this {type(self).__name__} has no table: see its to_json()")
        frames = [pandas.DataFrame(x.records(), columns=list(x.columns)) for x in tables]
        if len(frames) == 1:
            return frames[0]
        titles = [table.title or table.columns[0] for table in tables]
        return (
            pandas.concat(frames, keys=titles, names=["Table"])
            .reset_index(0)
            .reset_index(drop=True)
        )

    def _tables(self) -> list[Report]:
        if not isinstance(self, Iterator):
            return [report for report in self.reports() if any(report.columns)]
        most = _MOST_CELLS // len(self.reports(0)[0].columns)  # a lazy table may have no end
        if len((reports := self.reports(most + 1))[0].rows) > most:
            raise TooLarge(f"this has more than {most:,} rows: narrow it, or loop over it")
        return reports

    def __str__(self) -> str:
        return as_text(self.reports(MOST_ROWS))

    def _repr_html_(self) -> str:
        from probkb.display.html import as_html

        return as_html(self.reports(MOST_ROWS))


class ByName(Result, Mapping[str, T]):
    """A result that is also a read-only mapping from names, in a meaningful order."""

    _values: dict[str, T]

    def __getitem__(self, name: str) -> T:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def numbers_repr(values: Mapping[Any, Any]) -> str:
    """A mapping to numbers, written like a dict and cut after twelve items."""
    cells = [f"{key!r}: {number(value)}" for key, value in islice(values.items(), 12)]
    return "{" + ", ".join(cells + ["…"] * (len(values) > 12)) + "}"


def as_json(data: Any) -> Any:
    """Nested mappings, lists and named tuples, with each number as `json_number` gives it."""
    if hasattr(data, "_asdict"):
        data = data._asdict()
    if isinstance(data, Mapping):
        return {key: as_json(each) for key, each in data.items()}
    if isinstance(data, list | tuple):
        return list(map(as_json, data))
    return data if isinstance(data, str | int | None) else json_number(data)
