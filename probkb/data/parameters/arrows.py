"""A graph written as arrows: `Shift -> Defect <- Line; Line -> Speed`."""

from __future__ import annotations

import re

from probkb.errors import ParseError, Place
from probkb.logic.words import QUOTED, unquote

_RIGHT, _LEFT = ("->", "-->", "→"), ("<-", "<--", "←")
_SIGN = r"<?--?>|<--?|→|←|[,;\n]"
_TOKEN = re.compile(
    rf"[^\S\n]*(?:#[^\n]*|({_SIGN}|\Z)|({QUOTED}|(?:(?!{_SIGN})[^#\"“<>])+)|(.))", re.DOTALL
)


def is_arrows(text: str) -> bool:
    return any(sign in text for sign in (*_RIGHT, *_LEFT, ";"))


def read_arrows(text: str) -> dict[str, list[str]]:
    """Each variable's parents, in written order."""
    parents: dict[str, list[str]] = {}
    chain: list[str] = []
    arrow = before = ""
    for token in _TOKEN.finditer(text):
        sign, word, stray = token.groups()
        if sign is None and word is None and stray is None:
            continue
        fault = ""
        if word is not None and (arrow or not chain):
            word = word.strip()
            name = unquote(word) if re.fullmatch(QUOTED, word) else word
            parents.setdefault(name, [])
            if chain:
                parent, child = (chain[-1], name) if arrow in _RIGHT else (name, chain[-1])
                parents[child] += [parent] * (parent not in parents[child])
            chain.append(name)
            arrow = ""
        elif sign in (*_RIGHT, *_LEFT) and chain and not arrow:
            arrow = sign
        elif sign in (",", ";", "\n", "") and not arrow:
            if len(chain) == 1 and "," in (before, sign):
                fault = 'a comma cannot list parents or children: write "A -> C <- B", or use ";"'
            chain, before = [], sign
        else:
            wanted = '"->", "<-" or ";"' if chain and not arrow else "a variable's name"
            fault = f'expected {wanted}, as in "Shift -> Defect <- Line"'
        if fault:
            raise ParseError(fault, Place(text=text).at(token.start(token.lastindex or 0)))
    if not parents:
        raise ParseError('the structure has no variables: write it as in "A -> B <- C"')
    return parents
