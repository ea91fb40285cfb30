"""The number or the date that a cell's text spells, as spreadsheets and data frames write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from unicodedata import normalize

from probkb.logic.words import NUMERAL, numeral
from probkb.model.variables.names import folded

USUAL = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "null", "nan", "*"})  # marks of a gap
_SPACERS = "' \u00a0\u202f"  # These only ever group thousands.
# A number with each decimal mark. The other mark may group its thousands.
_WITH_MARK = {
    mark: re.compile(
        rf"([-+]?(?:[0-9]+|[1-9][0-9]{{0,2}}([{other}{_SPACERS}])[0-9]{{3}}(?:\2[0-9]{{3}})*))"
        rf"(?:[{mark}]([0-9]+))?(\s?%)?"
    )
    for mark, other in (".,", ",.")
}
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(\.\d+)?(Z|[-+]\d\d:\d\d)?")


def cell_number(text: str) -> Fraction | None:
    """The number that a cell spells by itself, such as `0.5`, `0,5`, `50%` or `1,817.63`."""
    word = plain_number(text)
    return None if word is None else numeral(word)


def plain_number(text: str, marks: str = "") -> str | None:
    """The cell as a plain decimal. The `marks` that its column uses settle `1,234` and `1.234`."""
    readings = _readings(word := text.strip())
    if len(set(readings.values())) > 1:
        return readings.get(marks or ("." if "." in word else ""))
    return next(iter(readings.values()), word if NUMERAL.fullmatch(word) else None)


def decimal_marks(texts: Iterable[str]) -> str:
    """Those that some cell of a column leaves no doubt about."""
    each = {text: _readings(text.strip()) for text in texts}
    marks = {mark for readings in each.values() if len(readings) == 1 for mark in readings}
    # Beside `2,5` alone, `1.817` may have been typed with the other mark. Not so beside `1.817,63`.
    with_points = [len(readings) for text, readings in each.items() if "." in text and readings]
    return ".," if "," in marks and set(with_points) == {2} else "".join(marks)


def loosely(text: str) -> str:
    """What is equal for cells that may be one name typed in two ways, such as `Web` and `web.`."""
    return folded(normalize("NFKC", text)).rstrip(".")


def may_be_number(text: str) -> bool:
    """Whether it is a number, at least in a column that shows its decimal mark."""
    return plain_number(text, ".") is not None


def _readings(word: str) -> dict[str, str]:
    readings = {}
    for mark, pattern in _WITH_MARK.items():
        if found := pattern.fullmatch(word):
            whole, spacer, decimals, percent = found.groups("")
            readings[mark] = f"{whole.replace(spacer, '')}.{decimals or 0}{percent and 'e-2'}"
    return readings


@lru_cache(maxsize=1 << 12)
def with_plain_date(text: str) -> str:
    """One spelling for a moment in ISO form. Midnight without a zone is just its date."""
    if not (found := _MOMENT.fullmatch(text)):
        return text
    date, minute, second, fraction, zone = found.groups("")
    time = minute + (second or ":00") + fraction.rstrip("0").rstrip(".")
    return (
        date if time == "00:00:00" and not zone else f"{date} {time}{zone.replace('Z', '+00:00')}"
    )
