"""A place among the tokens of a text, and the errors that point at it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from probkb.errors import ParseError, TooLarge
from probkb.logic.hints import IN_PYTHON, hint
from probkb.logic.nesting import MAX_LENGTH
from probkb.logic.tokens import tokenize
from probkb.logic.words import LETTERS

T = TypeVar("T")

is_word = re.compile(rf"\.?{LETTERS}|[\"'“‘].").match


class Cursor:
    """`tokens[i]` is the next token to read, and `starts[i]` its offset in the text."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise TooLarge(f"the text has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
        self.text = text
        self.tokens, self.starts = tokenize(text)
        self.i = 0

    def accept(self, *words: str) -> bool:
        """Move past the next token if it is one of these, in any case."""
        is_there = self.tokens[self.i].lower() in words
        self.i += is_there
        return is_there

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.unexpected(f'"{word}"')

    def unexpected(self, wanted: str) -> ParseError:
        token, at = self.tokens[self.i], self.starts[self.i]
        shown = f'"{token[:30]}"' if token.isprintable() else "character"
        message = f"unexpected {shown}" if token else "the text ends too soon"
        advice = hint(self.text[:at], self.text[at:]) or f"expected {wanted}"
        advice, tip, _ = advice.partition(IN_PYTHON)
        return ParseError(f"{message}: {advice}", at=at, tip=tip)

    def word(self) -> tuple[str, int]:
        """A name or a number as it is written, with any sign just before it, and its place."""
        tokens, i, at = self.tokens, self.i, self.starts[self.i]
        is_signed = self._has_sign(i)
        if not is_word(tokens[i + is_signed]):
            raise self.unexpected("a name or a number")
        self.i += 1 + is_signed
        return tokens[i] + tokens[i + 1] * is_signed, at

    def _has_sign(self, i: int) -> bool:
        """Whether this token is the first character of a word, as in the states `-1` and `+ve`."""
        tokens, word = self.tokens, self.tokens[i + 1]
        return (
            tokens[i] in ("-", "+")
            and bool(word and is_word(word))
            and self.starts[i] + 1 == self.starts[i + 1]
            and word[-1] not in "]\"'”’"
            and tokens[i + 2] not in ("(", "^", "**", "%")
        )

    def several(self, read: Callable[[], T]) -> tuple[T, ...]:
        """One or more, with commas between them, and perhaps one before a closing bracket."""
        found = [read()]
        while self.accept(",") and self.tokens[self.i] not in (")", "}"):
            found.append(read())
        return tuple(found)
