"""Opening a table of any kind, and writing one to a file a part at a time."""

from __future__ import annotations

import csv
import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from probkb.errors import ModelError, ParseError, ProbKBError, extra
from probkb.formats.atomic import replacing
from probkb.formats.tabular.tables import (
    DataTable,
    FileTable,
    MemoryTable,
    header_of,
    is_dask,
    part_size,
    reading,
)
from probkb.model.variables.names import Names

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PARQUET = (".parquet", ".pq")


class ParquetFile(FileTable):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        super().__init__(path)
        with self.open() as file:
            self.schema = pyarrow.parquet.read_schema(file)
        self.names = self.schema.names

    def batches(self, wanted: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        import pyarrow.parquet

        names = None if len(wanted) == len(self.names) else [self.names[i] for i in wanted]
        with self.open() as file:
            reader = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
            rows, done = reader.metadata.num_rows, 0
            if not rows:
                yield [pa.nulls(0, self.schema.field(i).type) for i in wanted], 1
                return
            for batch in reader.iter_batches(part_size(len(wanted)), columns=names):
                done += len(batch)
                yield [batch.column(key) for key in names or wanted], done / rows


def open_table(table: object, variables: Names, sheet: str | None = None) -> DataTable:
    """A table, or the file at a path, whose header is the line that names some `variables`."""
    if isinstance(table, DataTable):
        return table
    if isinstance(table, str | os.PathLike):
        return open_file(Path(os.path.expanduser(table)), variables, sheet)
    if sheet is not None:
        raise ModelError("a sheet is named, but the table is not the path of a workbook")
    return MemoryTable(table)


def table_or_header(table: object, variables: Names, sheet: str | None) -> DataTable:
    """As `open_table`, but a Dask DataFrame gives only its header: its rows stay where they are."""
    if is_dask(table) and sheet is None:
        return header_of(table)
    return open_table(table, variables, sheet)


def open_file(path: Path, variables: Names, sheet: str | None = None) -> FileTable:
    from probkb.formats.tabular.csv_file import CsvFile

    with reading(path):
        if not stat.S_ISREG(mode := path.stat().st_mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a device or a pipe"
            raise ParseError(f"cannot read {path}: it is {kind}, not a CSV, Parquet or Excel file")
        with path.open("rb") as file:
            mark = file.read(4)
        if mark in _WORKBOOKS:
            extra("python_calamine", "tables")
            from probkb.formats.tabular.workbook import Workbook

            return Workbook(path, variables, None if sheet is None else str(sheet))
        if sheet is not None:
            raise ModelError(f"a sheet is named, but {path} is not a workbook")
        if mark == b"PAR1":
            return ParquetFile(path)
        return CsvFile(path, variables, "gzip" if mark[:2] == b"\x1f\x8b" else None)


def write_file(path: Path, batches: Iterable[pa.RecordBatch]) -> None:
    """Write record batches, at least one, in the format of the extension: all or nothing."""
    suffix = path.suffix.lower()
    if suffix not in (*_SEPARATORS, *_PARQUET):
        raise ModelError(f"the format of {path} is unknown: end it in .csv, .tsv or .parquet")
    with replacing(path) as temporary, temporary.open("wb") as file:
        if suffix in _PARQUET:
            _write_parquet(file, iter(batches))
        else:
            write_csv(file.write, batches, _SEPARATORS[suffix])


def write_csv(
    write: Callable[[bytes], object], batches: Iterable[pa.RecordBatch], separator: str = ","
) -> None:
    for i, batch in enumerate(batches):
        # A spreadsheet would run -inf as a formula. This is a number, and reads as the same float.
        columns = [
            pc.replace_substring(column.cast("str"), "inf", "1e999")
            if pa.types.is_floating(column.type) and pc.any(pc.is_inf(column)).as_py()
            else column
            for column in batch.columns
        ]
        rows = _csv_rows(pa.record_batch(columns, batch.schema.names), separator)
        if i == 0:
            header = io.StringIO()
            csv.writer(header, delimiter=separator).writerow(batch.schema.names)
            write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        write(rows)


def _csv_rows(batch: pa.RecordBatch, separator: str) -> pa.Buffer:
    for quoting in ("none", "needed"):  # Arrow's "needed" quotes all text, and "none" may fail
        rows = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style=quoting
        )
        try:
            pyarrow.csv.write_csv(batch, rows, options)
            return rows.getvalue()
        except pa.ArrowException as error:
            reason = error
    raise ProbKBError(f"a CSV file cannot hold this table, so write a .parquet file: {reason}")


def _write_parquet(file: BinaryIO, batches: Iterator[pa.RecordBatch]) -> None:
    import pyarrow.parquet

    first = next(batches)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)
