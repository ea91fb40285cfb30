"""How names and numbers are spelled, read and written."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

from probkb.deferred import is_sympy, sympy
from probkb.errors import TooLarge

# Combining accents and Indic and Thai vowel signs belong to words, though \w leaves them out.
LETTERS = r"[\w\u0300-\u036f\u0900-\u0e7f]+"
QUOTED = r"""\x22(?:[^\x22\\\n]|\\.)*\x22|'(?:[^'\\\n]|\\.)*'|“[^”\n]*”|‘[^’\n]*’"""
WORD = r"[^\W\d][\w\u0300-\u036f\u0900-\u0e7f]*"
WORD_PATTERN = re.compile(WORD)
INDEX = rf"-?[0-9]{{1,18}}|{WORD}|{QUOTED}"
_PLAIN_INDEX = rf'(?:0|-?[1-9][0-9]{{0,17}}|{WORD}|"(?!{WORD}")[^"\\\n]+")'
PLAIN_MEMBER = rf"{WORD}\[{_PLAIN_INDEX}(?:, {_PLAIN_INDEX})*\]"
_PLAIN_MEMBER = re.compile(PLAIN_MEMBER)
UNSIGNED = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
NUMERAL = re.compile(rf"[-+]?{UNSIGNED}")
_BARE_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")

OPERATOR_WORDS = frozenset({"not", "and", "xor", "or", "implies", "iff", "given"})
KEYWORDS = OPERATOR_WORDS | {"true", "false", "otherwise"}
_QUOTED_WORDS = KEYWORDS | {"independent", "conditionally"}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
MAX_EXPONENT = 100_000


class Numeral(Fraction):
    """An exact number that remembers how many decimal places it was written to."""

    places = 0

    def __reduce__(self) -> tuple[object, ...]:
        return Numeral, (self.numerator, self.denominator), self.__dict__

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def number_in(word: str) -> Fraction | None:
    """The number that `38.2` or `1/3` spells, if the word spells one."""
    top, slash, bottom = word.strip().partition("/")
    if not NUMERAL.fullmatch(top) or (
        slash and not (NUMERAL.fullmatch(bottom) and numeral(bottom))
    ):
        return None
    return numeral(top) / numeral(bottom) if slash else numeral(top)


def numeral(text: str) -> Numeral:
    """The exact value of `0.25`, `2.5e-1` or `25%`."""
    return _remembered_numeral(text) if len(text) < 30 and "e" not in text else _numeral(text)


def _numeral(text: str) -> Numeral:
    digits = text.removesuffix("%").strip()
    # Checked on the text: 1e999999999 would take minutes to become a fraction.
    exponent = digits.lower().partition("e")[2].lstrip("+-0")
    if len(digits) > MAX_EXPONENT or len(exponent) > 6 or int(exponent or 0) > MAX_EXPONENT:
        raise TooLarge(f"the number {text[:40]} has more than {MAX_EXPONENT:,} digits")
    decimal, percent = Decimal(digits), text.endswith("%")
    top, bottom = decimal.as_integer_ratio()
    number = Numeral(top, bottom * 100 if percent else bottom)
    number.places = 2 * percent - int(decimal.as_tuple().exponent)
    return number


_remembered_numeral = lru_cache(maxsize=1 << 14)(_numeral)


def number_text(value: Fraction) -> str:
    """The number exactly: as a decimal if it has one, otherwise as a fraction."""
    top, bottom = Decimal(value.numerator), value.denominator  # str(int) stops at 4,300 digits
    bits = bottom.bit_length()
    if pow(10, bits, bottom):
        return f"{top}/{Decimal(bottom)}"
    sign, digits, _ = Decimal(value.numerator * 10**bits // bottom).as_tuple()
    zeros = min(bits, len(digits) - len(bytes(digits).rstrip(b"\0")))
    decimal = Decimal((sign, digits[: len(digits) - zeros], zeros - bits)) if value else top
    return f"{decimal:f}" if decimal.adjusted() > -10 else f"{decimal:e}"


def spelled(name: Any) -> str:
    """The name that a Python or sympy value spells."""
    if type(name) is str or not is_sympy(name):
        return str(name)
    return repr(float(name)) if isinstance(name, sympy.Float) else getattr(name, "name", str(name))


def unquote(word: str) -> str:
    """The name that a word, bare or quoted, stands for."""
    if word[0] in "“‘":
        return word[1:-1]
    if word[0] not in "\"'":
        return word
    return re.sub(r"""\\(u[0-9a-fA-F]{4}|[nrt\\"'])""", _unescape, word[1:-1])


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if code[0] == "u" else _ESCAPES.get(code, code)


def quote(name: str) -> str:
    """A variable's name as a sentence spells it: bare where that is safe."""
    plain = name.isidentifier() and name.replace("_", "a").isalnum()
    if plain and name.lower() not in _QUOTED_WORDS:
        return name
    return name if _PLAIN_MEMBER.fullmatch(name) and name.isprintable() else in_quotes(name)


def in_quotes(name: str) -> str:
    return '"' + "".join(map(_escape, name)) + '"'


def quote_index(name: str) -> str:
    """A name as it stands between a member's brackets."""
    return name if WORD_PATTERN.fullmatch(name) else in_quotes(name)


def quote_state(state: str) -> str:
    """A state as a sentence spells it. Numbers and truth values need no quotes there."""
    bare = _BARE_NUMBER.fullmatch(state) or state.lower() in ("true", "false")
    return state if bare else in_quotes(state) if state.endswith("]") else quote(state)


def _escape(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if character.isprintable() or ord(character) > 0xFFFF:
        return character
    return "\\n" if character == "\n" else f"\\u{ord(character):04x}"


def how_many(count: int, noun: str) -> str:
    """`1 row` or `1,200 rows`, for messages."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(words: Iterable[str], most: int = 12) -> str:
    """`a, b, c and 5 more`, for messages."""
    every = list(words)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more
