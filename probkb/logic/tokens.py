"""Cutting text into tokens.

Released text lets a name hold signs, as in `x-ray`, `D1+D2` or the state `30-40`. So such a word is
one token, and `pieces_of` cuts it up later if it turns out to be arithmetic.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import accumulate

from probkb.logic.tree import Expr, Name, Number
from probkb.logic.words import LETTERS, NUMERAL, QUOTED, UNSIGNED, WORD, WORD_PATTERN, numeral

# These end a word, so that `1-f(x)`, `2P(A)`, `1+Die[2]` and `1-5%` are arithmetic.
_OPENING = rf"{WORD}(?:\s*\(|\[)"
_APART = rf"(?>{UNSIGNED})\s*%|(?>{UNSIGNED})?{_OPENING}"
_TOKENS = [
    r"[A-Za-z_]\w*+(?![-+/.\[\u0300-\u0e7f])|[(),]",  # Most tokens are these, so they come first.
    r"<[-=]>|==?>|->|[<>=!~:]=|&&|\|\||\*\*|\.\.+|⊥⊥",
    rf"{WORD}\[(?:{QUOTED}|[^\[\]\x22'])*+\]",
    rf"(?>{UNSIGNED})(?:%|(?={_OPENING}))",
    r"(?i:noisy-or)(?=\s*\()",
    rf"\.?{LETTERS}(?:[-+/.](?!{_APART}){LETTERS})*(?:(?<=[0-9])\.(?![.\w]))?",
    QUOTED,
    r"\S",
]
_CUT = re.compile(f"(?! )({'|'.join(_TOKENS)})").split
_PIECES = re.compile(rf"{UNSIGNED}|{WORD}|.", re.DOTALL).findall
_LONGEST_NAME = 16  # in pieces, which keeps the search for declared names linear


def tokenize(text: str) -> tuple[list[str], list[int]]:
    """The tokens, and where each starts. Empty ones follow, so that a parser can look ahead."""
    parts = _CUT(text)  # spaces and tokens in turn
    starts = list(accumulate(map(len, parts)))[::2]
    starts[-1] -= len(parts[-1])
    return [*parts[1::2], "", "", "", ""], starts


def pieces_of(
    word: str, declares: Callable[[str], bool] | None = None, at: int | None = None
) -> list[Expr | str]:
    """The numbers, names and signs in a word such as `A+B-1` or `2f`.

    The longest declared name wins, so with a variable `x-ray`, `x-ray+1` has three pieces. A word
    that is no arithmetic, such as `a.b`, is its own one piece.
    """
    pieces, i = _PIECES(word), 0
    found: list[Expr | str] = []
    while i < len(pieces):
        end = min(len(pieces), i + _LONGEST_NAME) if declares else i + 1
        while end > i + 1 and not (declares and declares("".join(pieces[i:end]))):
            end -= 1
        piece = "".join(pieces[i:end])
        if piece in ("+", "-", "/"):
            found.append(piece)
        elif NUMERAL.fullmatch(piece) and end == i + 1:
            if found and not isinstance(found[-1], str):  # `1.000.000` is not 1.000 times .000.
                return [Name(word, at)]
            found.append(Number(numeral(piece), at, piece))
        elif end > i + 1 or WORD_PATTERN.fullmatch(piece):
            found.append(Name(piece, at))
        else:
            return [Name(word, at)]
        i, at = end, None if at is None else at + len(piece)
    return found if found and not isinstance(found[-1], str) else [Name(word, at)]
