"""The sufficient statistics of each row of a density, and the likeliest density for them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import TypeAlias

from probkb.errors import ModelError
from probkb.logic.words import numeral
from probkb.model.cpds import Density
from probkb.model.densities import family_named, family_of
from probkb.model.moments import SampleMoments

MomentsByRow: TypeAlias = Mapping[tuple[int, int], SampleMoments]  # by variable and row of its CPD


def summed(*every: MomentsByRow) -> MomentsByRow:
    total: dict[tuple[int, int], SampleMoments] = {}
    for each in every:
        for key, moments in each.items():
            total[key] = total.get(key, SampleMoments()) + moments
    return total


def likeliest(name: str, sample: SampleMoments) -> Density | None:
    """The named family's best fit. None if the readings are too few or too much alike for one."""
    family = family_named(name)
    # One value, however often it is read, can settle only one parameter.
    if sample.weight and (sample.low < sample.high or len(family.parameters) == 1):
        with suppress(ModelError, ArithmeticError, ValueError, TypeError):  # A number is unsound.
            numbers = (numeral(format(x, family.fitted_format)) for x in family.estimate(sample))
            family_of(density := Density(name, tuple(numbers)))
            return density
    return None
