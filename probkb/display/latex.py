"""Mathematics written twice at once: as plain text and as LaTeX.

The LaTeX needs only amsmath, and keeps to what MathJax and KaTeX read too.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from probkb.deferred import is_sympy, sympy
from probkb.display.numbers import number
from probkb.logic.tree import Connective, Count, Is, Not, Sentence
from probkb.logic.words import number_text

WIDTH = 92
_LONGEST = 70  # characters of a sentence

# The three readers disagree about escapes inside \text, so these stand outside it.
_SPECIAL = {c: "\\" + c for c in "#$%&_{}"} | {c: f"{{{c}}}" for c in "<>|"}
_SPECIAL |= {"\\": r"\backslash ", "^": r"\hat{\ }", "~": r"{\sim}", "…": r"\ldots "}
_SPECIAL |= {"-": r"\text{-}", "`": r"\grave{\ }"}  # alone, so that they form no ligature
_SPLIT = re.compile(f"([{re.escape(''.join(_SPECIAL))}])")
_SIGNS = {
    "and": r" \land ",
    "xor": r" \oplus ",
    "or": r" \lor ",
    "implies": r" \Rightarrow ",
    "iff": r" \Leftrightarrow ",
}


@dataclass(frozen=True)
class Math:
    """`latex` is for math mode. A string added to it is read alike in both."""

    text: str
    latex: str

    def __add__(self, other: Math | str) -> Math:
        other = Math(other, other) if isinstance(other, str) else other
        return Math(self.text + other.text, self.latex + other.latex)

    def __radd__(self, other: str) -> Math:
        return Math(other, other) + self

    def join(self, parts: Iterable[Math]) -> Math:
        every = list(parts)
        return Math(self.text.join(m.text for m in every), self.latex.join(m.latex for m in every))


NOTHING, SPACE, COMMA = Math("", ""), Math(" ", r"\,"), Math(", ", ", ")
GIVEN, TIMES, DOTS = Math(" | ", r" \mid "), Math(" × ", r" \times "), Math("…", r"\ldots ")
INDENT = Math("   ", r"\qquad ")


def words(plain: str) -> Math:
    """Any text, taken literally."""
    pieces = filter(None, _SPLIT.split(plain))
    return Math(plain, "".join(_SPECIAL.get(piece) or rf"\text{{{piece}}}" for piece in pieces))


def symbol(name: str) -> Math:
    """Letters, perhaps with digits after them."""
    letters = name.rstrip("0123456789")
    digits = name[len(letters) :]
    italic = rf"\mathit{{{letters}}}" if letters[1:] else letters
    return Math(name, italic + f"_{{{digits}}}" * bool(digits))


def clipped(plain: str) -> str:
    return plain if len(plain) <= _LONGEST else plain[: _LONGEST - 2] + " …"


def sentence(given: Sentence) -> Math:
    written = str(given)
    return Math(written, _logic(given)) if len(written) <= _LONGEST else words(clipped(written))


def _logic(given: Sentence, inside: bool = False) -> str:
    """The sentence in LaTeX. If it stands `inside` a connective, it may need brackets."""
    if isinstance(given, Count):
        return rf"\text{{{given.word}}}({given.k}, {', '.join(map(_logic, given.args))})"
    if isinstance(given, Not) and not isinstance(given.args[0], Is):
        return r"\lnot " + _logic(given.args[0], True)
    if isinstance(given, Connective) and given.word in _SIGNS:
        shown = _SIGNS[given.word].join(_logic(part, True) for part in given.args)
    else:
        shown = words(str(given)).latex
    return f"({shown})" if inside and " " in str(given) else shown


def value(x: Any, operand: bool = False) -> Math:
    """A float to six digits, a Fraction as it would be written, or a sympy expression."""
    if is_sympy(x) and not x.is_Rational:
        names = {s: words(s.name).latex for s in x.free_symbols}
        shown = Math(str(x), sympy.latex(x, symbol_names=names))
    else:
        written = number_text(x) if isinstance(x, Fraction) else number(x)
        latex = re.sub(r"e\+?(-?)0*([0-9]+)$", r" \\cdot 10^{\1\2}", written)
        shown = Math(written, re.sub(r"([0-9]+)/([0-9]+)", r"\\tfrac{\1}{\2}", latex))
    if not operand:
        return shown
    return Math(_bracketed(shown.text, "[ /]|^-"), _bracketed(shown.latex, " |^-"))


def _bracketed(written: str, if_found: str) -> str:
    return f"({written})" if re.search(if_found, written) else written


def chained(parts: Sequence[Math], sign: Math | str, lead: Math | str = "") -> list[Math]:
    """Pieces for `lead a sign b sign c`, so that a line may break before each sign."""
    return [lead + parts[0], *(sign + part for part in parts[1:])]


def over(top: Math, bottom: Sequence[Math]) -> list[Math]:
    """Pieces for `= top / (the sum of bottom)`: one, with a bar, where that fits a line."""
    opening, closing = ("(", ")") if bottom[1:] else ("", "")
    pieces = [" = " + top, *chained(bottom, " + ", " / " + opening)]
    pieces[-1] += closing
    whole, below = NOTHING.join(pieces).text, " + ".join(part.latex for part in bottom)
    return pieces if len(whole) > WIDTH else [Math(whole, rf" = \frac{{{top.latex}}}{{{below}}}")]


def wrapped(pieces: Sequence[Math], indent: Math = INDENT) -> list[Math]:
    """The pieces end to end, in lines of about WIDTH characters."""
    lines = [pieces[0]]
    for piece in pieces[1:]:
        if len(lines[-1].text) + len(piece.text) <= WIDTH:
            lines[-1] += piece
        else:
            lines.append(indent + Math(piece.text.lstrip(), piece.latex))
    return lines


def aligned(lines: Iterable[Math], environment: str = "align*") -> str:
    """Lines flush left, with a gap for each empty one."""
    rows = " \\\\\n".join(f"& {line.latex}".rstrip() for line in lines)
    return f"\\begin{{{environment}}}\n{rows}\n\\end{{{environment}}}"
