"""Tables of every kind behind one face: named columns, a part at a time."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard, TypeVar

import numpy as np
import pyarrow as pa

from probkb.engine import listener
from probkb.errors import ModelError, ParseError, Place, ProbKBError, extra
from probkb.formats.tabular.columns import Column, is_categorical, whole
from probkb.logic.words import quote, spelled
from probkb.tuning import TUNING

if TYPE_CHECKING:
    from dask.dataframe import DataFrame

E = TypeVar("E", bound=ProbKBError)

_FEWEST_ROWS = 1024  # in a part


class Part(NamedTuple):
    """`size` rows from row `start` on."""

    start: int
    size: int
    columns: list[Column]


class DataTable:
    """`notices` tell what the reader took for something other than a row."""

    names: list[str]
    notices: Sequence[str] = ()
    title = ""  # stands before a row's name, where there are several tables
    has_nulls = True  # unlike a file of text, where a word has to stand for a gap
    unread: Collection[int] = ()  # columns that are passed on or searched, but not taken for values

    def parts(self, wanted: Sequence[int]) -> Iterator[Part]:
        """The columns at these positions. There is at least one part, which may be empty."""
        raise NotImplementedError

    def at_row(self, row: int, error: E) -> E:
        """The error, placed at a row, which is counted from 0 here and from 1 in the message."""
        error.message = f"{self.title}{self.row_name(row)}: {error.message}"
        error.args, error.place = (error.message,), self.place(row)
        return error

    def place(self, row: int) -> Place:
        return Place()

    def row_name(self, row: int) -> str:
        return f"row {row + 1:,}"


class MemoryTable(DataTable):
    """A table in memory. The named levels of a pandas index count as columns."""

    def __init__(self, table: Any) -> None:
        if isinstance(table, Sequence) and isinstance(getattr(table, "columns", None), Mapping):
            table = table.columns  # type: ignore[attr-defined]  # samples
        if isinstance(table, Sequence | Iterator):
            table = _by_column(list(table))
        self._table: Any
        self._index: dict[object, int] = {}
        if isinstance(table, Mapping):
            self._table, self.keys, self._size = table, list(table), _common_length(table)
        else:
            frame = _frame(table)
            self._table, self.keys, self._size = frame.to_native(), frame.columns, len(frame)
            levels = self._table.index.names if frame.implementation.is_pandas_like() else ()
            self._index = {key: i for i, key in enumerate(levels) if key not in (None, *self.keys)}
            self.keys = [*self.keys, *self._index]
        self.names = list(map(spelled, self.keys))

    def _column(self, key: object) -> Any:
        if key in self._index:
            return self._table.index.get_level_values(self._index[key])
        return self._table[key]

    def parts(self, wanted: Sequence[int]) -> Iterator[Part]:
        columns = [_cells(self._column(self.keys[i])) for i in wanted]
        step = part_size(len(columns))
        for start in range(0, self._size or 1, step):
            some = columns if self._size <= step else [c[start : start + step] for c in columns]
            yield Part(start, min(step, self._size - start), list(map(whole, some)))


class FileTable(DataTable):
    """A table in a file, read a part at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def batches(self, wanted: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        """Columns, with the fraction of the file that has been read by then."""
        raise NotImplementedError

    def parts(self, wanted: Sequence[int]) -> Iterator[Part]:
        start, shown, listen = 0, 0.0, listener.get()
        with reading(self.path):
            for columns, done in self.batches(wanted):
                yield Part(start, len(columns[0]), columns)
                start += len(columns[0])
                if listen and done > shown:
                    listen(done - shown, 1)
                    shown = done

    def place(self, row: int) -> Place:
        return Place(str(self.path))

    def open(self) -> pa.OSFile:
        """Arrow would take a plain path for a URL, if it looked like one."""
        return pa.OSFile(os.fsencode(self.path))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error)[:200]
        raise ParseError(f"cannot read {path}: {reason}") from None


def _cells(column: Any) -> Column:
    """Any library's column as a `Column`, without a copy where that can be."""
    kind = type(column)
    if issubclass(kind, pa.Array | pa.ChunkedArray):
        return column
    if not hasattr(kind, "dtype"):
        return np.fromiter(column, object, len(column))
    if isinstance(column, np.ma.MaskedArray) and column.dtype.kind not in "biuf":
        return np.where(np.ma.getmaskarray(column), np.array(None), column.data)
    if hasattr(column.dtype, "closed"):  # pandas intervals, which Arrow would take apart
        return np.asarray(column, object)
    with suppress(pa.ArrowException, TypeError):
        if hasattr(kind, "array"):  # pandas
            column = column.array if getattr(column.dtype, "tz", None) else column.values
            if is_categorical(column):
                return column
        elif hasattr(kind, "__arrow_c_stream__") and str(column.dtype) != "Object":
            # polars. Arrow has no 128-bit integers, and only an Enum has levels of its own.
            as_text = str(column.dtype).startswith(("Categorical", "Int128", "UInt128"))
            return pa.chunked_array(column.cast(str) if as_text else column)
        if column.dtype.__class__ is not np.dtypes.ObjectDType:
            return pa.array(column)
    return np.asarray(column, object)


def part_size(columns: int) -> int:
    return max(_FEWEST_ROWS, TUNING.cells_a_part // max(columns, 16))


def is_dask(table: object) -> TypeGuard[DataFrame]:
    return "dask.dataframe" in sys.modules and hasattr(table, "map_partitions")


def header_of(frame: DataFrame) -> MemoryTable:
    """A Dask DataFrame's columns, without its rows."""
    return MemoryTable(frame._meta)


@contextmanager
def unheard() -> Iterator[None]:
    """Around the engine's many short runs, whose progress would drown that of the whole job."""
    token = listener.set(None)
    try:
        yield
    finally:
        listener.reset(token)


def _frame(table: object) -> Any:
    narwhals = extra("narwhals", "tables")
    if isinstance(table, pa.RecordBatch):
        table = pa.table(table)
    try:
        frame = narwhals.from_native(table)
    except TypeError:
        raise _no_table(f"a {type(table).__name__}") from None
    except narwhals.exceptions.DuplicateError as error:
        raise ModelError(f"two columns have the same name: rename one. {error}") from None
    return frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame


def _by_column(rows: list[Any]) -> dict[object, list[object]]:
    keys: dict[object, object] = {}
    for row in rows:
        if not isinstance(row, Mapping):
            raise _no_table(f"a list with a {type(row).__name__} in it")
        keys.update(row)
    return {key: [row.get(key) for row in rows] for key in keys}


def _common_length(columns: Mapping[object, Any]) -> int:
    lengths = {}
    for key, column in columns.items():
        is_list = hasattr(column, "__len__") and not isinstance(column, str | bytes | Mapping | set)
        if not is_list or getattr(column, "ndim", 1) != 1:
            raise ModelError(
                f"the column {quote(spelled(key))} is not a list of cells. "
                "To give one row, put its mapping in a list"
            )
        lengths[len(column)] = quote(spelled(key))
    if len(lengths) > 1:
        shown = " and ".join(f"{name} has {n:,}" for n, name in list(lengths.items())[:2])
        raise ModelError(f"the columns must have the same number of cells, but {shown}")
    return max(lengths, default=0)


def _no_table(what: str) -> ModelError:
    return ModelError(
        "a table is a data frame, an Arrow table, a dict of columns, a list of mappings, "
        f"or the path of a CSV, Parquet or Excel file, not {what}"
    )
