"""What python-calamine does not tell of a sheet, read from the XML inside the workbook."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TypeAlias
from zipfile import ZipFile, is_zipfile

from lxml import etree

Cell: TypeAlias = tuple[int, int]  # its row and column, from 0
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


def uncalculated(path: Path, sheet: str) -> dict[int, int]:
    """The columns of an `.xlsx` file whose formulas have no values, each with its first such row.

    Libraries that cannot calculate ask for that to be done on loading. openpyxl stores no value,
    and XlsxWriter stores 0, unless it was given the results.
    """
    book = _part(path, "xl/workbook.xml", b"calcPr")
    if book is None or not book.xpath("//*[@fullCalcOnLoad[.='1' or .='true'] or @calcOnSave='0']"):
        return {}
    relation = next(x.get(_RELATION) for x in book.iter("{*}sheet") if x.get("name") == sheet)
    relations = _part(path, "xl/_rels/workbook.xml.rels", b"")
    found, supplied = dict[int, int](), set[int]()
    for target in (
        () if relations is None else relations.xpath("*[@Id=$x]/@Target", x=str(relation))
    ):
        cells = _part(path, str(PurePosixPath("/xl", target)).lstrip("/"), b"f>")
        for formula in () if cells is None else cells.iter("{*}f"):
            cell = formula.getparent()
            corners = list(map(_cell, (formula.get("ref") or cell.get("r", "A1")).split(":")))
            for column in range(corners[0][1], corners[-1][1] + 1):  # An array fills several.
                found.setdefault(column, corners[0][0])
                if cell.findtext("{*}v", "") not in ("", "0") or cell.get("t") == "b":
                    supplied.add(column)
    return {column: row for column, row in found.items() if column not in supplied}


def _cell(name: str) -> Cell:
    letters = name.rstrip("0123456789")
    column = sum((ord(x) - ord("A") + 1) * 26**i for i, x in enumerate(reversed(letters)))
    return int(name[len(letters) :]) - 1, column - 1


def merged_cells(path: Path, sheet: str) -> Iterator[tuple[Cell, Cell]]:
    """The top and the bottom of each merged cell of an `.ods` file."""
    content = _part(path, "content.xml", b"-spanned")
    for table in () if content is None else content.iter(f"{_TABLE}table"):
        at = 0
        for row in table.iter(f"{_TABLE}table-row") if table.get(f"{_TABLE}name") == sheet else ():
            column = 0
            for cell in row:
                if span := cell.get(f"{_TABLE}number-rows-spanned"):
                    yield (at, column), (at + int(span) - 1, column)
                column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            at += int(row.get(f"{_TABLE}number-rows-repeated", 1))


def _part(path: Path, name: str, sign: bytes) -> etree._Element | None:
    """A file in the archive, if it is there and has the sign that makes it worth parsing."""
    if not is_zipfile(path):
        return None
    with ZipFile(path) as archive:
        data = archive.read(name) if name in archive.namelist() else b""
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    return etree.fromstring(data, parser) if data and sign in data else None
