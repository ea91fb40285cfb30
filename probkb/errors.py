"""The exceptions. Each names the culprit, its place, and what would work."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from types import ModuleType, UnionType
from typing import Any, NamedTuple

_EXCERPT = 100


class Place(NamedTuple):
    """Where something was written. Lines and columns count from 1; 0 is unknown."""

    source: str = ""
    line: int = 0
    column: int = 0
    text: str = ""
    indices: str = ""  # `s = east, i = 2`, in a statement that ends in clauses

    def at(self, offset: int) -> Place:
        """The place of one character of this place's text, which may span lines."""
        start = self.text.rfind("\n", 0, offset) + 1
        above = self.text.count("\n", 0, start)
        line = self.line + above if self.line else above and above + 1
        text = self.text[start:].partition("\n")[0]
        return Place(self.source, line, offset - start + 1, text, self.indices)

    def excerpt(self) -> str:
        """The line, cut short around the column, with a caret beneath."""
        start = max(0, self.column - _EXCERPT + 20)
        shown = self.text.partition("\n")[0][start : start + _EXCERPT]
        shown = "".join(c if c.isprintable() else " " for c in shown).rstrip()
        caret = "\n    " + " " * (self.column - 1 - start) + "^" if self.column else ""
        return f"\n    {shown}{caret}" if shown else ""

    def __str__(self) -> str:
        line = self.line and f"line {self.line}"
        column = self.column and f"column {self.column}"
        indices = self.indices and f"where {self.indices}"
        return ", ".join(part for part in (self.source, line, column, indices) if part)


class ProbKBError(Exception):
    """The base of every error that probkb raises on purpose.

    Code that has only a tree gives `at`, the culprit's offset in the text. `located` makes that a
    `place`, where the text is known.

    A `tip` is advice that takes Python or a flag to follow. It ends the `message`, and a front end
    that has neither shows the `plain` message.
    """

    def __init__(
        self, message: str, place: Place | None = None, *, at: int | None = None, tip: str = ""
    ) -> None:
        super().__init__(message + tip)
        self.message, self.place, self.at, self._tip = message + tip, place, at, tip

    @property
    def plain(self) -> str:
        return self.message.replace(self._tip, "")

    def __str__(self) -> str:
        if self.place is None:
            return self.message
        where = str(self.place)
        return f"{where}{where and ': '}{self.message}{self.place.excerpt()}"


class ParseError(ProbKBError):
    """Text or a file that cannot be read, or could be read in two ways."""


class UnknownName(ProbKBError, KeyError):
    """A variable, state or param that the model does not have. `name` is as it was written."""

    def __init__(
        self, message: str, place: Place | None = None, *, name: str = "", at: int | None = None
    ) -> None:
        super().__init__(message, place, at=at)
        self.name = name


class ModelError(ProbKBError):
    """A model that is not a Bayesian network, or a request that has no meaning in it."""


class ImpossibleEvidence(ProbKBError):
    """Evidence of probability 0. `conflict` is a minimal set of facts and conjuncts that clash."""

    def __init__(
        self, message: str, place: Place | None = None, *, conflict: Sequence[Any] = ()
    ) -> None:
        super().__init__(message, place)
        self.conflict = list(conflict)


class TooLarge(ProbKBError):
    """Work past a limit. `operations` and `memory` (bytes) are the estimate, where there is one."""

    def __init__(
        self,
        message: str,
        place: Place | None = None,
        *,
        operations: float | None = None,
        memory: float | None = None,
        tip: str = "",
    ) -> None:
        super().__init__(message, place, tip=tip)
        self.operations = operations
        self.memory = memory


class NoExactMethod(TooLarge):
    """A question that can be written, and estimated, but not answered exactly."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        verdict = ". No exact method is at hand"
        tip = (
            ", but a probability can be sampled (kb.estimate, or --estimate), "
            "and so can values (kb.sample)"
        )
        super().__init__(message.removesuffix(verdict + tip) + verdict, place, tip=tip)


@contextmanager
def located(place: Place | None) -> Iterator[None]:
    """Give `place` to any error raised inside that does not know its line."""
    try:
        yield
    except ProbKBError as error:
        if place is not None and (error.place is None or (place.line and not error.place.line)):
            error.place = point_at(error, place)
        raise


def point_at(error: ProbKBError, place: Place) -> Place:
    """The place, narrowed to the culprit. An unknown state lies past its atom's start."""
    at = error.at
    if isinstance(error, UnknownName) and error.name:
        whole_word = re.compile(rf"(?<![^\W\d]){re.escape(error.name)}(?!\w)")
        at = found.start() if (found := whole_word.search(place.text, at or 0)) else at
    return place if at is None or not place.text else place.at(at)


def require_type(value: object, kinds: type | UnionType, wanted: str) -> None:
    """Refuse an argument of the wrong type. `wanted` reads like "a path is text or a Path"."""
    if not isinstance(value, kinds):
        raise ProbKBError(f"{wanted}, not {type(value).__name__}")


def whole_number(value: object, what: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{what} is a whole number of {least} or more, not {value!r:.60}")
    return int(value)


def extra(module: str, name: str) -> ModuleType:
    """Import a module that an optional extra brings, or say which extra is missing."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ProbKBError(
            f'this needs {module}: install probkb with its "{name}" extra, '
            f'as in pip install ".[{name}]"'
        ) from error
