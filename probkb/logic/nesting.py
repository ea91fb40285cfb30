"""The limits on a text's length and depth, which keep every walk of a tree within the stack."""

from __future__ import annotations

from probkb.errors import TooLarge
from probkb.logic.tree import (
    TIGHTNESS,
    Conditional,
    Expr,
    Not,
    Run,
)

MAX_LENGTH, MAX_NESTING = 1 << 20, 100


def check_nesting(tree: Expr) -> None:
    """Refuse what is too deep to walk by recursion. A `not` is no level of its own."""
    waiting = [(tree, 0)]
    while waiting:
        part, depth = waiting.pop()
        if isinstance(part, Run):  # It will become a level for each tightness.
            depth += len({TIGHTNESS[sign] for signs in part.signs for sign in signs}) or 1
        elif part.args and not isinstance(part, Not | Conditional):
            depth += 1
        if depth > MAX_NESTING:
            raise too_deep()
        waiting += [(operand, depth) for operand in part.args]


def too_deep() -> TooLarge:
    return TooLarge(
        f"this nests more than {MAX_NESTING} levels deep: flatten it, or name its parts with :="
    )
