"""How a param may vary in an analysis, as in `param rate = 1e-4 varying LogNormal(-9.3, 0.5)`."""

from __future__ import annotations

from fractions import Fraction
from typing import cast

from probkb.errors import ModelError, UnknownName
from probkb.logic.arithmetic import settled
from probkb.logic.tree import Call
from probkb.logic.words import listed
from probkb.model.distributions.continuous import ContinuousDistribution
from probkb.model.distributions.families import FAMILIES, Density, family_of
from probkb.model.numeric.entries import as_tree, number_of, value_of
from probkb.model.numeric.numbers import exact_number, exact_text

_DENSITIES = {word: x.__name__ for word, x in FAMILIES.items() if not x.is_count}


class Varying(Fraction):
    """A param's value, which carries the `density` that an analysis draws other values from.

    To everything else it is a plain fraction, so it goes wherever the params are copied.
    """

    density: Density

    def __new__(cls, value: Fraction, density: Density) -> Varying:
        self = super().__new__(cls, value)
        self.density = density
        return self

    def __reduce__(self) -> tuple[type[Varying], tuple[Fraction, Density]]:
        return Varying, (Fraction(self), self.density)

    def __deepcopy__(self, memo: object) -> Varying:
        return self

    @property
    def distribution(self) -> ContinuousDistribution:
        return _distribution(self.density)


def varying_value(value: object, written: object) -> Varying:
    """The value of a param that varies as written: by a density, or between a pair of numbers.

    Without a value, it is the mean.
    """
    if isinstance(written, tuple | list):
        written = Density("Uniform", tuple(written))
    elif not isinstance(written, Density) and isinstance(call := as_tree(written), Call):
        written = Density(call.word, call.args)
    if not isinstance(written, Density):
        raise ModelError("a param varies over a range or by a density: 1 to 3, or Normal(2, 0.5)")
    if (family := _DENSITIES.get(str(written.family).lower())) is None:
        raise ModelError(
            f"a param cannot vary by {written.family}: use {listed(_DENSITIES.values())}"
        )
    density = Density(family, tuple(map(_decimal, written.parameters)))
    own = _distribution(density)
    if value is not None:
        return Varying(number_of(value), density)
    moments = own.truncated_moments(own.low, own.high)
    mean = moments.first if moments.is_exact else exact_number(float(moments.first))
    return Varying(mean, density)


def _decimal(written: object) -> Fraction:
    """A number such as `log(1e-4)` is rounded to a float's digits."""
    try:
        exact = value_of(written)
    except UnknownName as error:
        raise ModelError(f"a param varies by plain numbers, and not by {error.name}") from None
    return exact if isinstance(exact, Fraction) else exact_number(float(settled(exact)))


def _distribution(density: Density) -> ContinuousDistribution:
    return cast(ContinuousDistribution, family_of(density))


def value_text(value: Fraction) -> str:
    """What follows the `=` in a param's statement."""
    if not isinstance(value, Varying):
        return exact_text(value)
    family, numbers = value.density.family, list(map(exact_text, value.density.parameters))
    how = " to ".join(numbers) if family == "Uniform" else f"{family}({', '.join(numbers)})"
    return f"{exact_text(value)} varying {how}"
