"""A set's values, from a table or from Python. A row is a tuple, unless it has just one cell."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import islice
from pathlib import Path

from probkb.errors import ModelError, ParseError, Place, ProbKBError, TooLarge, extra, require_type
from probkb.formats.tabular.cells import USUAL, decimal_marks, loosely, may_be_number, plain_number
from probkb.logic.indices import MAX_MEMBERS, Set, Value, as_value, value_text
from probkb.logic.words import how_many, listed, numeral, quote, quote_index, unquote
from probkb.model.notices import announce
from probkb.model.variables.names import Names, folded

_ALSO_NAMES = {"NA", "Na", "Nan", "Null", "*"}  # These mark a gap only among numbers.
AtRow = Callable[[int, ProbKBError], ProbKBError]
# These name things, though they could be read as numbers: 007, 10.100.200.250, 12e456, a serial.
_LABEL = re.compile(r"0[0-9]+|[0-9]+(?:\.[0-9]+){2,}|[0-9]+[eE][0-9]+|[0-9]{19,}").fullmatch


def given_set(name: str, rows: object) -> Set:
    """The set that Python gives. An edge's dict of attributes stands for its values."""
    if not (isinstance(name, str) and name.isidentifier()):
        raise ModelError(f"{name!r:.60} cannot be the name of a set: use one word, such as Link")
    if isinstance(rows, str | os.PathLike | dict) or hasattr(rows, "columns"):
        return set_of(rows)
    require_type(rows, Iterable, f"the set {name} is a list of values or tuples, or a table")
    assert isinstance(rows, Iterable)

    def at_row(row: int, error: ProbKBError) -> ProbKBError:
        return type(error)(f"row {row + 1:,} of the set {name}: {error.message}")

    found: list[list[object]] = []
    keys: Sequence[object] = ()
    for row in islice(sorted(rows, key=str) if isinstance(rows, set) else rows, MAX_MEMBERS + 1):
        is_one = isinstance(row, str | Mapping) or not isinstance(row, Iterable)
        cells = [row] if is_one else list(row)
        if cells and isinstance(attributes := cells[-1], Mapping):
            keys = keys or list(attributes)
            cells[-1:] = map(attributes.get, keys)
        found.append(cells)
        if len(cells) != len(found[0]) or not cells:
            fault = f"it has {how_many(len(cells), 'value')}, but the first has {len(found[0])}"
            raise at_row(len(found) - 1, ModelError(fault))
    titles = [str(i + 1) for i in range(len(found[0]))] if found else []
    return _rows(list(zip(*found)), titles, at_row, is_typed=True)


def set_of(source: object) -> Set:
    """The rows of a table. A column without a title, such as a data frame's index, is left out."""
    extra("pyarrow", "tables")
    from probkb.formats.tabular.columns import as_arrow
    from probkb.formats.tabular.files import open_table

    table = open_table(source, Names([]))
    wanted = [i for i, title in enumerate(table.names) if title.strip()]
    titles, columns = [table.names[i].strip() for i in wanted], [list[object]() for _ in wanted]
    for part in table.parts(wanted):
        for column, cells in zip(columns, map(as_arrow, part.columns)):
            # A float32 prints as it was typed only while it is one.
            is_float = str(cells.type) == "float"
            column += list(cells.to_numpy(zero_copy_only=False)) if is_float else cells.to_pylist()
        if part.start > MAX_MEMBERS:
            break
    found = _rows(columns, titles, table.at_row, is_typed=table.has_nulls)
    if not table.has_nulls:  # It is text or a workbook, whose first row may be anything.
        _require_header(titles, found, Path(str(source)))
    announce(f"{source}: {notice}" for notice in table.notices)
    return found


def _require_header(titles: Sequence[str], rows: Set, path: Path) -> None:
    """Refuse a first row that looks like the others, since taking it for titles would lose it."""
    columns = list(zip(*(row if isinstance(row, tuple) else [row] for row in rows)))
    has_numbers = any(str not in map(type, column) for column in columns)
    is_repeated = not has_numbers and set(map(quote_index, titles)) & set().union(*columns)
    if is_repeated or any(may_be_number(x) or _LABEL(x) for x in titles):
        raise ParseError(
            f"the first row ({listed(titles)}) looks like a row of the set: put a row of titles "
            "above it, such as from,to,up, whose words are not among the values",
            Place(str(path), 1),
        )


def _rows(
    columns: Sequence[Sequence[object]], titles: Sequence[str], at_row: AtRow, *, is_typed: bool
) -> Set:
    if columns and len(columns[0]) > MAX_MEMBERS:
        raise TooLarge(f"a set may have {MAX_MEMBERS:,} rows, and this table has more")
    found: dict[Value, int] = {}
    spellings: dict[str, str] = {}
    values = [_values(*each, at_row, is_typed) for each in zip(columns, titles)]
    for i, cells in enumerate(zip(*values)):
        if None in cells:
            if not (is_typed or any(str(column[i] or "").strip() for column in columns)):
                continue  # The row is blank.
            fault = f"column {quote(titles[cells.index(None)])} has no value: fill it in"
            raise at_row(i, ModelError(fault))
        for name in () if is_typed else (unquote(x) for x in cells if isinstance(x, str)):
            if (first := spellings.setdefault(loosely(name), name)) != name:
                fault = f"{quote(name)} and {quote(first)} may be one name or two"
                raise at_row(i, ModelError(f"{fault}: spell them alike, or further apart"))
        if found.setdefault(row := cells if cells[1:] else cells[0], i) != i:
            fault = f"{value_text(row)} is in row {found[row] + 1:,} too: keep one of them"
            raise at_row(i, ModelError(fault))
    return found


def _values(
    cells: Sequence[object], title: str, at_row: AtRow, is_typed: bool
) -> list[Value | None]:
    """A column's numbers and names. A gap, such as an empty cell or `N/A`, is None.

    Where cells have types, text stays a name, unless it is a whole number.
    """
    texts = ["" if x is None else str(x).strip() for x in cells]
    names = {x.strip() for x in cells if is_typed and isinstance(x, str) and not x.isdecimal()}
    numbers = dict.fromkeys(x for x in set(texts) - names if may_be_number(x) and not _LABEL(x))
    words = set(texts) - numbers.keys()
    gaps = {word for word in words if folded(word) in USUAL}
    gaps -= set() if numbers and gaps == words else _ALSO_NAMES
    known: dict[str, Value | None] = {x: None if x in gaps else quote_index(x) for x in words}
    marks = decimal_marks(numbers)
    for i, text in enumerate(texts):
        if isinstance(cell := cells[i], Fraction):
            known[text] = as_value(cell)
        elif text not in known:
            if (plain := plain_number(text, marks)) is None:
                fault = (
                    f"the comma of {text} in column {quote(title)} could mark decimals or thousands"
                )
                raise at_row(i, ParseError(f"{fault}: write the number with a decimal point"))
            known[text] = as_value(numeral(plain))
    return [known[text] for text in texts]
