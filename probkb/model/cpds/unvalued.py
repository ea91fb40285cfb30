"""Tables without numbers, as for want of a param's value. Only what reads them fails."""

from __future__ import annotations

from copy import copy
from functools import cached_property

from probkb.deferred import sympy
from probkb.errors import ModelError, ProbKBError
from probkb.logic.words import listed
from probkb.model.cpds import CPD
from probkb.model.numeric.numbers import Exact, Numbers, Objects, evenly


class NoValue(ModelError):
    """An answer read a table whose param has no value."""


class Unvalued(Numbers):
    """In the place of `written`, which mentions such params."""

    symbolic = True

    def __init__(self, written: Objects) -> None:
        self._written = written

    @cached_property
    def exact(self) -> Objects:
        raise self.error()

    def error(self) -> ProbKBError:
        names = sorted({s.name for x in self._written.flat for s in sympy.S(x).free_symbols})
        return NoValue(
            f"the answer may depend on the param {listed(names)}, which has no value: write param "
            f"{names[0]} = 0.1",
            tip=f", or call with_params({names[0]}=0.1), or ask for an exact P",
        )

    def stand_in(self) -> Exact:
        """Rows that are 0 in the same places, and otherwise even."""
        return evenly(self._written)


class Unsolved(Unvalued):
    """In the place of a formula's table that could not be worked out."""

    def __init__(self, error: ProbKBError) -> None:
        self._error = error

    def error(self) -> ProbKBError:
        return copy(self._error)

    def stand_in(self) -> Exact:
        raise self.error()


def guarded(cpd: CPD) -> CPD:
    """The CPD, with `Unvalued` numbers if a param is left in them."""
    return cpd.with_numbers(Unvalued(cpd.numbers.exact)) if cpd.is_symbolic() else cpd
