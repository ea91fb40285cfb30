"""Columns of numbers, read by Arrow. Python visits only those that have a format."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from probkb.formats.tabular.cells import decimal_marks, plain_number
from probkb.formats.tabular.columns import Column, as_arrow, dictionary_encoded
from probkb.formats.tabular.missing import Missing
from probkb.logic.words import NUMERAL
from probkb.model.numeric.numbers import Floats, Ints, rounded
from probkb.model.variables.intervals import Interval

# The decimal commas that leave no doubt, unlike 1,234. Arrow reads them over ten times as fast as
# `plain_number`, which takes the column if any other format is left.
_DECIMAL_COMMA = r"^([-+]?0),([0-9]+)$|^([-+]?[0-9]+),([0-9]{1,2}|[0-9]{4,})$"
_AS_POINT = r"\1\3.\2\4"
_FORMATTED = r"^[-+]?[0-9][0-9.,'\pZ]*%?$"  # such as 1,817.63 or 12.2%


def numbers_in(column: Column, missing: Missing) -> Floats:
    """The numbers in a column, with NaN for a gap and an infinity for anything else."""
    cells = numbers = as_arrow(column)
    if pa.types.is_nested(cells.type):  # lists and the like, which Arrow cannot spell
        cells = as_arrow(dictionary_encoded(cells))
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary.cast(pa.large_string()).take(cells.indices)
    if not (pa.types.is_float64(cells.type) or pa.types.is_integer(cells.type)):
        cells = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
        gaps = pc.is_in(pc.utf8_lower(cells), pa.array(list(missing.words), cells.type))
        words = pc.if_else(gaps, None, cells)
        if pc.any(pc.match_substring(words, ",")).as_py():
            words = pc.replace_substring_regex(words, _DECIMAL_COMMA, _AS_POINT)
        is_number = pc.match_substring_regex(words, f"^(?:{NUMERAL.pattern})$")
        numbers = pc.if_else(is_number, words, pa.scalar("inf", words.type))
        if pc.any(pc.match_substring_regex(words.filter(pc.invert(is_number)), _FORMATTED)).as_py():
            texts, indices = dictionary_encoded(pc.if_else(gaps, None, cells))
            marks = decimal_marks(texts)
            plain = [(plain_number(text, marks) or "inf") if text else None for text in texts]
            numbers = pa.array(plain, pa.string()).take(indices)
    values: Floats = numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if missing.numbers:
        values = np.where(np.isin(values, list(map(float, missing.numbers))), np.nan, values)
    return values


def interval_of(intervals: Sequence[Interval], values: Floats) -> Ints:
    """The position of the interval that holds each value, or -1."""
    ends = np.array([(rounded(each.low), rounded(each.high)) for each in intervals])
    is_closed = [(each.has_low, each.has_high) for each in intervals]
    lows, highs = np.where(is_closed, ends, np.nextafter(ends, [np.inf, -np.inf])).T
    order = lows.argsort()
    found = order[lows[order].searchsorted(values, "right") - 1]
    return np.where(
        np.isfinite(values) & (lows[found] <= values) & (values <= highs[found]), found, -1
    )
