"""Finding what a name refers to, and saying what is near when it refers to nothing."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache

from probkb.errors import UnknownName
from probkb.logic.words import listed, number_text, quote, quote_state

_SPACES = re.compile(r'("[^"]*")|^\s+|(?<=,)\s+|(?<!\s)\s++(?=[,\]])')


@lru_cache(maxsize=1 << 10)  # Reading one report folds each of its words several times.
def folded(name: str) -> str:
    """The name without what people vary: case, padding, and how an accent is encoded."""
    name = unicodedata.normalize("NFC", name).strip().casefold()
    return unspaced(name) if name.endswith("]") else name


def primed(name: str, taken: set[str]) -> str:
    """The name, with primes after it until it is not among the `taken`, which it then joins."""
    while name in taken:
        name += "'"
    taken.add(name)
    return name


def unspaced(name: str) -> str:
    """`Up[east,1]` for `Up[east, 1]`. An index in quotes stays as it is."""
    family, bracket, indices = name.partition("[")
    return family + bracket + "".join(filter(None, _SPACES.split(indices)))


class Names:
    """Positions by name. An exact match wins, then a unique match ignoring case."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.exact = {name: i for i, name in enumerate(names)}
        self._folded: dict[str, int | None] | None = None

    def find(self, name: str) -> int | None:
        if name in self.exact:
            return self.exact[name]
        if self._folded is None:
            loose: dict[str, int | None] = {}
            for i, key in enumerate(map(folded, self.names)):
                loose[key] = None if key in loose else i
            self._folded = loose
        return self._folded.get(folded(name))

    def nearest(self, name: str) -> list[str]:
        from difflib import get_close_matches

        keys = set(get_close_matches(folded(name)[:100], set(map(folded, self.names)), n=3))
        return [known for known in self.names if folded(known) in keys]

    def missing(self, name: str, params: Container[str] = (), advice: str = "") -> UnknownName:
        """The error for a variable that is not here."""
        if name in params and not advice:
            advice = (
                "it is a param, which stands for a number and not for a sentence. Only a "
                "question with a float answer can compare with it: write its number here"
            )
        message = f"there is no variable {quote(name)}: {advice or self.advice(name, 'variables')}"
        return UnknownName(message, name=name)

    def advice(self, name: str, plural: str) -> str:
        """The end of a message about a name that is not here."""
        near = " or ".join(map(quote_state, self.nearest(name)[:4]))
        every = f"the {plural} are {listed(map(quote_state, self.names))}"
        if not self.names:
            return f"there are no {plural}"
        return f"did you mean {near}?" if near else every


class Params(dict[str, Fraction | None]):
    """Each param's value, if it has one. `fixed` are those that numbers have since replaced."""

    def __init__(self, values: Mapping[str, Fraction | None]) -> None:
        super().__init__(values)
        self.fixed: dict[str, Fraction] = values.fixed if isinstance(values, Params) else {}

    @property
    def valued(self) -> dict[str, Fraction]:
        """The params that have a value."""
        return {name: Fraction(value) for name, value in self.items() if value is not None}

    def fixing(self, values: Mapping[str, Fraction]) -> Params:
        for name in values:
            if name not in self:
                raise self.missing(name)
        rest = Params({name: value for name, value in self.items() if name not in values})
        rest.fixed = {**self.fixed, **values}
        return rest

    def advice(self, name: str) -> str:
        return Names(list(self)).advice(name, "params")

    def missing(self, name: str) -> UnknownName:
        if name not in self.fixed:
            return UnknownName(f"there is no param {name}: {self.advice(name)}", name=name)
        return UnknownName(
            f"with_params has fixed {name} at {number_text(self.fixed[name])}, so it is no longer "
            "a param: write the number, or use the knowledge base that this one was made from",
            name=name,
        )


def repeated(names: Sequence[str]) -> str | None:
    """The first name that stands twice."""
    seen: set[str] = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None
