"""Which columns of a raw table are worth a variable, when nobody has named them."""

from __future__ import annotations

from collections import Counter

import numpy as np

from probkb.data.datasets.rows import Dataset
from probkb.data.surveying.states import MOST_STATES
from probkb.data.surveying.survey import Survey
from probkb.formats.tabular.cells import USUAL, cell_number, may_be_number
from probkb.model.variables.names import folded

MOST_CODES = 12  # more different whole numbers than this are a measurement
_FEWEST_LABELS, _MOST_SLIPS = 6, 3


def is_numeric(texts: Counter[str]) -> bool:
    """Whether these are many numbers. A few words among them are slips, to be refused later."""
    if len(texts) <= MOST_CODES:
        return False
    slips = sum(not may_be_number(text) for text in _filled(texts))
    return slips <= _MOST_SLIPS and len(_filled(texts)) - slips > MOST_CODES


def unusable(data: Dataset, survey: Survey, v: int) -> str | None:
    """Why a column can tell nothing about a new row, if so."""
    texts = _filled(survey.counts[v])
    if len(texts) < 2:
        is_doubtful = any(folded(text) == "na" for text in survey.counts[v])  # it may be a state
        return None if texts and is_doubtful else "constant" if texts else "empty"
    is_unweighted = not data.header.weights  # else a value in one row may be in many cases
    is_unique = is_unweighted and len(texts) == texts.total() >= _FEWEST_LABELS
    if is_numeric(texts):
        is_serial = is_unique and all(map(str.isdecimal, texts)) and _is_dense(data, v)
        return "an identifier" if is_serial else None
    is_varied = is_unweighted and len(texts) > max(MOST_CODES, texts.total() / 2)
    if is_unique and all(cell_number(text) is not None for text in texts):
        return None
    return (
        "an identifier or free text" if is_unique or is_varied or len(texts) > MOST_STATES else None
    )


def _filled(texts: Counter[str]) -> Counter[str]:
    return Counter({text: n for text, n in texts.items() if folded(text) not in USUAL})


def _is_dense(data: Dataset, v: int) -> bool:
    """Whether the numbers all differ, and fill a third of their range, as serial numbers do."""
    ((values, counts),) = data.histograms([v])
    return bool(counts.max() == 1 and len(values) > np.ptp(values) / 3)
