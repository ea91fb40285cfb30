"""The sufficient statistics of each row of a density, and the maximum-likelihood fit to them."""

from __future__ import annotations

from contextlib import suppress

from probkb.errors import ModelError
from probkb.logic.words import numeral
from probkb.model.cpds import Density
from probkb.model.distributions.families import family_named, family_of
from probkb.model.distributions.moments import SampleMoments


class MomentsByRow(dict[tuple[int, int], SampleMoments]):
    """The moments of the readings in each row of each density, keyed by (variable, row)."""

    def __add__(self, other: MomentsByRow) -> MomentsByRow:
        total = MomentsByRow(self)
        for key, moments in other.items():
            total[key] = total.get(key, SampleMoments()) + moments
        return total


def likeliest(name: str, sample: SampleMoments) -> Density | None:
    """The maximum-likelihood density of a family, or None if the readings cannot settle one.

    They cannot if they are too few, or too much alike.
    """
    family = family_named(name)
    # One value, however often it is read, can settle only one parameter.
    if sample.weight and (sample.low < sample.high or len(family.parameters) == 1):
        with suppress(ModelError, ArithmeticError, ValueError, TypeError):  # A number is unsound.
            numbers = (numeral(format(x, family.fitted_format)) for x in family.estimate(sample))
            family_of(density := Density(name, tuple(numbers)))
            return density
    return None
