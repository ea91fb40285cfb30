"""A sheet of an Excel or OpenDocument workbook. Its cells are read as text, like a CSV file's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from probkb.errors import ParseError, UnknownName
from probkb.formats.tabular.columns import spelling
from probkb.formats.tabular.header import TITLE_ROWS, header_among
from probkb.formats.tabular.sheet_xml import Cell, merged_cells, uncalculated
from probkb.formats.tabular.tables import FileTable
from probkb.logic.words import listed, quote
from probkb.model.variables.names import Names


class Workbook(FileTable):
    """The sheet that is named, or else the one visible sheet whose header names a variable."""

    has_nulls = False

    def __init__(self, path: Path, variables: Names, sheet: str | None) -> None:
        super().__init__(path)
        try:
            with path.open("rb") as file:  # by its content, whatever its extension
                book = CalamineWorkbook.from_filelike(file)
            chosen = _sheet(book, path, variables, sheet)
            rows = _rows(chosen)
        except CalamineError as error:
            raise ParseError(f"cannot read {path} as a workbook: {error!s:.200}") from None
        if not rows or chosen.start is None:
            raise ParseError(f"the sheet {quote(chosen.name)} of {path} is empty")
        top, left = chosen.start
        # Each merged cell: its first row, its last, and its column.
        spans = [(a - top, b - top, column - left) for (a, column), (b, _) in _merged(chosen, path)]
        spans = [x for x in spans if 0 <= x[0] < len(rows) and 0 <= x[2] < len(rows[0])]
        first = header_among(rows[:TITLE_ROWS], variables)[1]
        for a, b, column in spans:
            rows += [[""] * len(rows[0]) for _ in range(len(rows), b + 1)]
            for row in rows[a + 1 : b + 1]:
                row[column] = rows[a][column]
        # A header takes several rows if each of its titles is merged, down or across.
        ends = {column: b for a, b, column in spans if a == first}
        is_tall = all(column in ends for column, title in enumerate(rows[first]) if title)
        header = min((b for b in ends.values() if is_tall and b > first), default=first)
        self.names = [low or high for high, low in zip(rows[first], rows[header])]
        self._rows = rows[header + 1 :]
        self._header_row = top + header + 1  # as the sheet numbers it
        self._uncalculated: dict[int, int] = {}  # each column's first such row
        for column, at in uncalculated(path, chosen.name).items():
            if at >= self._header_row:
                self._uncalculated[column - left] = at - self._header_row
        self.notices = [f"the sheet {quote(chosen.name)} is read"] * (
            sheet is None and len(book.sheet_names) > 1
        )
        if first:
            self.notices += [
                f"the header is row {top + first + 1}, and what is above it is skipped"
            ]

    def batches(self, wanted: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        for i in wanted:
            if i in self._uncalculated and i not in self.unread:
                message = (
                    f"the formula in column {quote(self.names[i])} has never been calculated: "
                    "open the file in a spreadsheet, recalculate and save it"
                )
                raise self.at_row(self._uncalculated[i], ParseError(message))
        yield [pa.array([row[i] for row in self._rows], pa.string()) for i in wanted], 1

    def row_name(self, row: int) -> str:
        return f"row {self._header_row + row + 1:,} of the sheet"


def _sheet(book: CalamineWorkbook, path: Path, variables: Names, name: str | None) -> CalamineSheet:
    if name is not None:
        names = Names(book.sheet_names)
        if (found := names.find(name)) is None:
            raise UnknownName(f"{path} has no sheet {quote(name)}: {names.advice(name, 'sheets')}")
        return _loaded(book, book.sheet_names[found])
    sheets = [
        _loaded(book, each.name)
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    sheets = [each for each in sheets if each.start is not None]
    fitting = [each for each in sheets if header_among(_rows(each, TITLE_ROWS), variables)[0]]
    if len(sheets := fitting or sheets) > 1:
        raise ParseError(
            f"the table may be in any of the sheets {listed(quote(each.name) for each in sheets)} "
            f"of {path}: name one (sheet=…, or --sheet)"
        )
    if not sheets:
        raise ParseError(f"{path} is empty: it needs a visible sheet that names the variables")
    return sheets[0]


def _loaded(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged(sheet: CalamineSheet, path: Path) -> Iterable[tuple[Cell, Cell]]:
    try:
        return sheet.merged_cell_ranges or ()
    except MergedCellsNotSupported:  # OpenDocument
        return merged_cells(path, sheet.name)


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[str]]:
    """An error such as #DIV/0! keeps its text."""
    cells = sheet.to_python(nrows=most, preserve_errors=True)
    return [[_shown(getattr(cell, "value", cell)) for cell in row] for row in cells]


def _shown(value: object) -> str:
    """A sheet shows 15 digits, which hide the rounding of its formulas: `=0.07*100` is 7."""
    is_rounded = isinstance(value, float) and not value.is_integer()
    return spelling(float(f"{value:.15g}") if is_rounded else value)
