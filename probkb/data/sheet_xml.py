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


def uncalculated(path: Path, sheet: str) -> Iterator[Cell]:
    """The formulas of an `.xlsx` file that have no value, or only 0 in the place of one.

    Libraries that cannot calculate, such as XlsxWriter and openpyxl, set `fullCalcOnLoad`.
    """
    if (book := _part(path, "xl/workbook.xml", b"fullCalcOnLoad")) is None:
        return
    if not book.xpath("//*[@fullCalcOnLoad='1' or @fullCalcOnLoad='true']"):
        return
    relation = next(x.get(_RELATION) for x in book.iter("{*}sheet") if x.get("name") == sheet)
    relations = _part(path, "xl/_rels/workbook.xml.rels", b"")
    for target in (
        () if relations is None else relations.xpath("*[@Id=$id]/@Target", id=str(relation))
    ):
        cells = _part(path, str(PurePosixPath("/xl", target)).lstrip("/"), b"f>")
        for formula in () if cells is None else cells.iter("{*}f"):
            cell = formula.getparent()
            if cell.findtext("{*}v", "") in ("", "0") and (name := cell.get("r")):
                letters = name.rstrip("0123456789")
                column = sum((ord(x) - 64) * 26**i for i, x in enumerate(reversed(letters)))
                yield int(name[len(letters) :]) - 1, column - 1


def merged_down(path: Path, sheet: str) -> Iterator[tuple[Cell, Cell]]:
    """The top and the bottom of each cell of an `.ods` file that spans rows."""
    content = _part(path, "content.xml", b"number-rows-spanned")
    for table in () if content is None else content.iter(f"{_TABLE}table"):
        at = 0
        for row in table.iter(f"{_TABLE}table-row") if table.get(f"{_TABLE}name") == sheet else ():
            column = 0
            for cell in row:
                if (span := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    yield (at, column), (at + span - 1, column)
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
