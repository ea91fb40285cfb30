"""Finding a table's header, and matching the titles of its columns with variables."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

from probkb.errors import ModelError, UnknownName
from probkb.formats.tabular.columns import spellings
from probkb.logic.words import listed, quote, quote_state
from probkb.model.variables.names import Names, folded

_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[\s_.-]+(?=[^\W_])")
TITLE_ROWS = 50  # where the header is looked for
_IGNORE = "(ignore=…, or --ignore)"


def squeezed(name: str) -> str:
    """`marycalls` for `Mary Calls` or `mary_calls`. Digits stay apart: `G1_11` is not `G11_1`."""
    return _BETWEEN_WORDS.sub(
        lambda gap: "_" * (gap.string[gap.start() - 1] + gap.string[gap.end()]).isdigit(),
        folded(name),
    )


def header_among(rows: Sequence[Sequence[str]], variables: Names) -> tuple[int, int]:
    """How many variables the first row to name one names, and its position; -1 if all are empty.

    A title may be a variable's name too, so a lone cell gives way to a row that names several.
    With no variables to look for, it is the first row to fill over half as many cells as any does,
    and the count is of the rows that are as wide.
    """
    wanted, lone = set(map(squeezed, variables.names)), None
    filled = {i: cells for i, row in enumerate(rows) if (cells := list(filter(str.strip, row)))}
    if filled and not wanted:
        most = max(map(len, filled.values()))
        i = next(i for i, cells in filled.items() if 2 * len(cells) > most)
        return sum(len(row) == len(rows[i]) > 1 for row in rows[i:]), i
    for i, cells in filled.items():
        named = len(wanted.intersection(map(squeezed, cells)))
        if named > 1 or (named and len(cells) > 1 and lone is None):
            return named, i
        if named and lone is None:
            lone = i
    return (0, min(filled, default=-1)) if lone is None else (1, lone)


class Header:
    """Which column holds what. Titles match variables even if their case or spacing differs.

    - `columns` has the position of each variable's column, in the order of the variables.
    - `spare` has the positions of the columns that name no variable, and were not to be ignored.
    - `margin` has the first column that is not used, if any. A row of totals has its label there.
    - `weights` has the column of the rows' weights, if any.
    """

    def __init__(
        self, names: Sequence[str], variables: Names, ignore: object = (), weights: object = None
    ) -> None:
        self.names = names
        ignored = {i for name in spellings(ignore, "ignore") for i in positions(names, name)}
        if not isinstance(weights, str | int | None):
            raise ModelError(f"weights is the name of a column, not {weights!r:.40}")
        self.weights = [] if weights is None else positions(names, str(weights))
        if len(self.weights) > 1:
            raise ModelError(f"several columns are named {quote(str(weights))}: rename the weights")
        if any(variables.find(names[i]) is not None for i in self.weights):
            raise ModelError(
                f"column {quote(str(weights))} cannot hold both weights and a variable"
            )
        left = {i: name for i, name in enumerate(names) if i not in {*ignored, *self.weights}}
        found: dict[int, int] = {}
        for key in str, folded, squeezed:  # the closest spelling wins
            wanted: dict[str, list[int]] = {}
            for v, name in enumerate(variables.names if left else ()):
                if v not in found:
                    wanted.setdefault(key(name), []).append(v)
            for i, name in list(left.items()):
                if not (same := wanted.get(key(name))):
                    continue
                own = [quote(variables.names[v]) for v in same]
                if len(same) > 1:
                    raise ModelError(
                        f"column {quote(name)} could be {own[0]} or {own[1]}: "
                        f"rename it, or ignore it {_IGNORE}"
                    )
                if (first := found.setdefault(same[0], i)) != i:
                    raise ModelError(
                        f"columns {first + 1} and {i + 1} are both named as {own[0]}: rename one"
                    )
                del left[i]
        if not found:
            raise UnknownName(
                f"no column{' that is not ignored' * bool(ignored)} is named as a variable: "
                f"the columns are {listed(map(shown, names))}; "
                f"the variables are {listed(map(quote, variables.names))}"
                if names
                else "the table has no columns: it needs one for some variable"
            )
        self.columns, self.spare = dict(sorted(found.items())), list(left)
        used = {*found.values(), *self.weights}
        self.margin = [i for i in range(len(names)) if i not in used][:1]
        self.use_only(used)

    def use_only(self, used: Container[int]) -> None:
        """Sort the titles into `used` and `unused`, given the positions of the used columns."""
        self.used = [name for i, name in enumerate(self.names) if i in used]
        self.unused = [name for i, name in enumerate(self.names) if i not in used]

    @property
    def notices(self) -> list[str]:
        """The warning about spare columns. The commands list those in their summary instead."""
        spare = listed((shown(self.names[i]) for i in self.spare if self.names[i].strip()), 40)
        advice = f"Name each as a variable, or ignore it {_IGNORE}"
        return [f"columns not used: {spare}. {advice}"] if spare else []


def shown(text: str) -> str:
    """A cell or a title as a message shows it: quoted if need be, and cut short if it is long."""
    return quote_state(text if len(text) <= 60 else text[:60] + "…")


def positions(names: Sequence[str], name: str) -> list[int]:
    """The positions of the columns with this title. The closest spelling that matches wins."""
    for key in str, folded, squeezed:
        if found := [i for i, own in enumerate(names) if key(own) == key(name)]:
            return found
    raise UnknownName(f"there is no column {quote(name)}: {Names(names).advice(name, 'columns')}")
