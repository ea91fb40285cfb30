"""The keyword options of the calls that take a table.

They are declared apart from `probkb.data`, so that naming them does not import pyarrow. A call
passes its options down whole, as one dictionary, and each is looked up where it is used.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, TypeAlias, TypedDict

from probkb.logic.convert import SentenceLike

# What a cell that is no state becomes. With None, it is a gap if it and the states are numbers.
Unknown: TypeAlias = Literal["error", "gap"] | None


class TableOptions(TypedDict, total=False):
    """How any table is read: the workbook's sheet, the columns to skip, and the marks of a gap.

    `notify` is called with each notice, which is otherwise a warning.
    """

    sheet: str | None
    ignore: Iterable[str]
    missing: Iterable[str | float]
    notify: Callable[[str], None] | None


class ScoreOptions(TableOptions, total=False):
    log: bool
    impossible: Literal["error", "blank"]


class PredictOptions(TableOptions, total=False):
    unknown: Unknown
    impossible: Literal["error", "blank"]


class EvaluateOptions(TableOptions, total=False):
    unknown: Unknown
    weights: str | None


class SeriesOptions(TableOptions, total=False):
    by: str | None
    given: SentenceLike | None
    do: SentenceLike | None
    exact: bool


def check_options(call: str, options: Mapping[str, object], known: type) -> None:
    """Refuse a keyword that the TypedDict `known` lacks, as Python would for a signature."""
    if unknown := sorted(options.keys() - known.__annotations__):
        raise TypeError(f"{call}() got an unexpected keyword argument {unknown[0]!r}")
