"""CSV as people save it. Knowing the variables' names, we can tell the header and the separator.

Arrow reads the cells, all as text. It counts no lines and forgives an unclosed quote, so the csv
module goes through the file where there is an error to place or a cell that spans lines. It
also takes over where Arrow cannot go on: at a space before a quote, or a cell longer than a block.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import EncodingDetector, UnicodeDammit

from probkb.errors import ParseError, Place
from probkb.formats.source import ENCODINGS
from probkb.formats.tabular.columns import as_arrow
from probkb.formats.tabular.header import TITLE_ROWS, header_among
from probkb.formats.tabular.tables import FileTable, Part, part_size
from probkb.logic.words import how_many, quote
from probkb.model.variables.names import Names
from probkb.tuning import TUNING

_SEPARATORS = ",;\t|"
_BYTES_A_COLUMN = 16 << 10
_LONGEST_CELL = 1 << 25  # characters. An unclosed quote is given up there
_THOUSANDS = r"^\s*[-+]?[1-9][0-9]{0,2}\.[0-9]{3}\s*$"
_GROUPED = r"^\s*[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]+|\.[0-9]{3})\s*$"


class Record(NamedTuple):
    first: int  # line
    last: int
    cells: list[str] | None  # None if its quotes are amiss


class CsvFile(FileTable):
    has_nulls = False

    def __init__(self, path: Path, variables: Names, compression: str | None) -> None:
        super().__init__(path)
        self._compression = compression
        with self._stream(self.open()) as stream:
            head = stream.read(TUNING.csv_head)
        self._encoding = _encoding(head)
        text = head.decode(self._encoding, "replace").removeprefix("\ufeff")
        found = [(*_header(text, separator, variables), separator) for separator in _SEPARATORS]
        _, header, self._separator = max(found, key=lambda each: (each[0], len(each[1][2] or ())))
        if not header.cells:
            raise ParseError(f"{path} is empty: it needs a header that names the variables")
        self.names, self._skipped = header.cells, header.last
        self._width = len(self.names)
        # The header alone, or else every row, may end in a separator. A row here and there may not,
        # since that is also how a stray separator within a row shows.
        cells = next(self._rows(), header).cells or self.names
        if not "".join(self.names[len(cells) :] + cells[self._width :]).strip():
            self.names, self._width = self.names[: len(cells)], len(cells)
        if header.first > 1:
            self.notices = [f"the header is line {header.first}, and what is above it is skipped"]
        if self._separator == ",":  # Only a cell such as "1.817,63" shows a decimal comma.
            number = r'"[-+]?[0-9]+\.[0-9.]+,[0-9]+"'
        else:
            edge = re.escape(self._separator) + '"\r\n'
            number = rf"[{edge}] *[-+]?[0-9][0-9.]*,[0-9]+ *(?:[{edge}]|$)"
        self._has_decimal_commas = bool(re.search(number, text))

    def parts(self, wanted: Sequence[int]) -> Iterator[Part]:
        """Beside decimal commas, `5.800` may be 5800. It is, in a column that has `1.817,63`."""
        for part in super().parts(wanted):
            for i, column in zip(wanted, part.columns) if self._has_decimal_commas else ():
                row = pc.index(pc.match_substring_regex(column, _THOUSANDS), True).as_py()
                is_settled = row >= 0 and pc.any(pc.match_substring_regex(column, _GROUPED)).as_py()
                if row >= 0 and not is_settled and i not in self.unread:
                    cell = as_arrow(column)[row].as_py().strip()
                    raise ParseError(
                        f"this file has decimal commas, so {cell} in column {quote(self.names[i])} "
                        f"may be {cell.replace('.', '')} or {float(cell):g}: save the file without "
                        "thousands separators, and with one kind of decimal mark",
                        self.place(part.start + row),
                    )
            yield part

    def batches(self, wanted: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        if next(self._rows(), None) is None:
            yield [pa.array([], pa.string()) for _ in wanted], 1
            return
        keys, quotes_checked = list(map(str, range(self._width))), False
        block = min(max(TUNING.csv_block, _BYTES_A_COLUMN * len(keys)), 4 * TUNING.csv_block)
        options = (
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=block,
                skip_rows=self._skipped,
                column_names=keys,
                encoding=self._encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=True,
                ignore_empty_lines=len(keys) > 1,
                invalid_row_handler=lambda row: "skip" if self._is_blank(row.text) else "error",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
        file = self.open()
        size, done = file.size(), 0
        with suppress(pa.ArrowInvalid, UnicodeError):
            for n, batch in enumerate(pyarrow.csv.open_csv(self._stream(file), *options), 1):
                columns = batch.columns
                spare = (pc.utf8_trim_whitespace(each) for each in columns[len(self.names) :])
                if any(map(_has_padded_quote, columns)) or any(
                    pc.any(pc.not_equal(x, "")).as_py() for x in spare
                ):
                    break
                if not quotes_checked and any(map(_spans_lines, columns)):
                    self._check()
                    quotes_checked = True
                read = size if file.closed else file.tell()  # which runs ahead of the batches
                yield [columns[i] for i in wanted], min(read, n * block) / size
                done += len(batch)
            else:
                return
        self._check()
        yield from self._slow_batches(wanted, done)

    def _slow_batches(
        self, wanted: Sequence[int], start: int
    ) -> Iterator[tuple[list[pa.Array], float]]:
        """The rows from `start` on, by the csv module. As in Arrow, text may follow a quote."""
        file = self.open()
        size, rows = file.size(), map(self._cells, islice(self._rows(file, False), start, None))
        while some := list(islice(rows, part_size(len(self.names)) // 16)):
            columns = [pa.array([row[i] for row in some], pa.string()) for i in wanted]
            yield columns, 1 if file.closed else file.tell() / size

    def place(self, row: int) -> Place:
        record = next(islice(self._rows(), row, None), None)
        return Place(str(self.path), record.first if record else 0)

    def _stream(self, file: pa.OSFile) -> pa.NativeFile:
        return pa.input_stream(file, self._compression)

    def _is_blank(self, line: str) -> bool:
        return not line.replace(self._separator, "").strip(" \t\r\n\x1a")

    def _rows(self, file: pa.OSFile | None = None, strict: bool = True) -> Iterator[Record]:
        """The records that Arrow takes for rows, or stops at."""
        width = self._width
        stream = self._stream(self.open() if file is None else file)
        with io.TextIOWrapper(stream, self._encoding, "surrogateescape", newline="") as lines:
            for record in _records(islice(lines, self._skipped, None), self._separator, strict):
                first, last, cells = record
                cells = [""] if cells == [] and width == 1 else cells
                if cells is None or len(cells) == width or not self._is_blank("".join(cells)):
                    yield Record(first + self._skipped, last + self._skipped, cells)

    def _check(self) -> None:
        """Raise for the first record that is not a row."""
        for record in self._rows():
            if record.cells is not None or record.last > record.first:
                self._cells(record)

    def _cells(self, record: Record) -> list[str]:
        first, last, cells = record
        place = Place(str(self.path), first)
        if cells is None:
            raise ParseError(
                f"a quote opens here and is not closed properly by line {last}: "
                "close it, and write a quote inside a cell twice"
                if last > first
                else f"a cell here has more than {_LONGEST_CELL:,} characters: shorten it",
                place,
            )
        if len(cells) != self._width or "".join(cells[len(self.names) :]).strip():
            model = "first row" if len(cells) == len(self.names) else "header"
            raise ParseError(
                f"this row has {how_many(len(cells), 'cell')}, but the {model} has "
                f"{len(self.names) if model == 'header' else self._width}: "
                "give each column a cell, even an empty one, and put "
                f"quotes round a cell that holds {self._separator!r}",
                place._replace(text=self._separator.join(cells)),
            )
        try:
            "".join(cells).encode()
        except UnicodeError:
            raise ParseError(
                f"this line is not in {self._encoding}, as the start of the file is: "
                "save the whole file as UTF-8",
                place,
            ) from None
        return cells


def _encoding(head: bytes) -> str:
    marked = EncodingDetector.strip_byte_order_mark(head)[1] if head else "utf-8"
    # Whole lines, so that no character is cut.
    lines = head if len(head) < TUNING.csv_head else head[: head.rfind(b"\n")]
    return marked or UnicodeDammit(lines, user_encodings=ENCODINGS).original_encoding or "utf-8"


def _records(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=True)
    while True:
        first, cells = reader.line_num + 1, None
        limit = csv.field_size_limit(_LONGEST_CELL)  # the whole process's, so it is put back
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            pass
        finally:
            csv.field_size_limit(limit)
        yield Record(first, reader.line_num, cells)


def _header(text: str, separator: str, variables: Names) -> tuple[int, Record]:
    """How many variables the header names, and its record."""
    lines = io.StringIO(text, newline="")
    records = list(islice(_records(lines, separator, strict=False), TITLE_ROWS))
    named, header = header_among([record.cells or () for record in records], variables)
    return named, records[header] if header >= 0 else Record(0, 0, None)


def _has_padded_quote(column: pa.Array) -> bool:
    has_quote = (np.frombuffer(column.buffers()[2] or b"", np.uint8) == ord('"')).any()
    return bool(has_quote and pc.any(pc.match_substring_regex(column, '^ +"')).as_py())


def _spans_lines(column: pa.Array) -> bool:
    data = np.frombuffer(column.buffers()[2] or b"", np.uint8)
    return bool(data.min(initial=255) <= 13 and ((data == 10) | (data == 13)).any())
