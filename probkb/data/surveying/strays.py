"""Rows that are not cases: a spreadsheet's totals and units, and the header of a second file.

Only a row that says what it is gets refused. Nothing is added up, since any number may be a state.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from probkb.data.surveying.states import are_values
from probkb.data.surveying.survey import Survey, SurveyedRow
from probkb.errors import ModelError
from probkb.formats.tabular.cells import USUAL, cell_number, may_be_number
from probkb.logic.words import listed, quote, quote_state
from probkb.model.variables.names import folded

_ENOUGH = 10  # rows, before it is odd for one to be like no other
_OR_LIST = "or, if it is a case, list the states (states=…, or --states)"
_BARE = re.compile(r"(grand |sub-? ?)?totals?\W*")
_UNIT = re.compile(r"\([^,]*\)|\[[^,]*\]|(yes|y|true|t|1|0) ?/ ?(no|n|false|f|0|1)|%")


def strays(survey: Survey, names: Sequence[str]) -> Iterator[str]:
    """Refuses such a row, and gives a notice for a row that only may be one."""
    plain = {v: {t for t in own if folded(t) not in USUAL} for v, own in survey.plain.items()}
    by_label: dict[tuple[str, int | None], list[SurveyedRow]] = {}
    for row in survey.labelled:
        by_label.setdefault((row.label, row.at), []).append(row)
    last = [row.name for row in survey.edges if row.cells][-1:]
    for (label, _), rows in by_label.items():
        if not label:
            titles = set(rows[0].cells.values())
            if not are_values(titles) and not any(titles & own for own in plain.values()):
                raise ModelError(f"the header comes again in {rows[0].name}: remove it {_OR_LIST}")
        elif all(map(_holds_only_numbers, rows)):
            is_bare = bool(_BARE.fullmatch(folded(label)))  # unlike Total loss, or Total Ltd
            if (is_bare and [row.name for row in rows] == last) or all(
                _is_no_case(r, plain, is_bare) for r in rows
            ):
                raise ModelError(
                    f"{rows[0].name} looks like totals, not a case: it is labelled "
                    f"{quote_state(label)}. Remove all such rows {_OR_LIST}"
                )
            if rows[0].cells:
                yield f"{rows[0].name} is labelled {quote_state(label)}: remove any rows of totals"
    for row in survey.edges:
        lone = {v: text for v, text in row.cells.items() if survey.counts[v][text] == 1}
        counts = [survey.counts[v] for v in lone]
        is_odd = all(own.total() >= max(_ENOUGH, 3 * len(own)) for own in counts)
        if 2 * len(lone) <= len(row.cells) or not is_odd:
            continue
        shown = listed(f"{quote(names[v])} = {quote_state(text)}" for v, text in lone.items())
        units = sum(_is_unit(text, plain[v]) for v, text in lone.items())
        if (
            row is survey.edges[0]
            and 2 * units >= len(lone)
            and (len(lone) > 1 or len(row.cells) < len(plain))
        ):
            raise ModelError(
                f"{row.name} looks like units, not a case: no other row has {shown}. "
                f"Remove it {_OR_LIST}"
            )
        yield f"only {row.name} has {shown}: if it holds totals or units, remove it"


def _holds_only_numbers(row: SurveyedRow) -> bool:
    """Beside its label. Totals may be written with separators for thousands."""
    others = (text for v, text in row.cells.items() if v != row.at)
    return all(map(may_be_number, others))


def _is_no_case(row: SurveyedRow, plain: dict[int, set[str]], is_bare: bool) -> bool:
    """A variable may have the state `total`, so in its column the word alone proves nothing."""
    new = [v for v, text in row.cells.items() if text not in plain[v]]
    if row.at is None and is_bare:
        return bool(new)
    groups = {f"{folded(text)} total" for own in (*plain.values(), ["grand"]) for text in own}
    # A word among numbers, or a number among words.
    numeric = {v: {cell_number(text) is not None for text in plain[v]} for v in new}
    misfit = any(numeric[v] == {v == row.at} for v in new)
    return misfit or folded(row.label) in groups


def _is_unit(text: str, column: set[str]) -> bool:
    is_word = not re.search(r"\d", text) and not are_values([text])
    return bool(_UNIT.fullmatch(folded(text))) or (is_word and are_values(column - {text}))
