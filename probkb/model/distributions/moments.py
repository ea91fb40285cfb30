"""The moments of a distribution, and those of a sample of readings."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from probkb.model.numeric.numbers import Floats


class Moments(NamedTuple):
    """The mean and the mean square."""

    first: Fraction
    second: Fraction
    is_exact: bool = True

    def about(self, centre: Fraction) -> Moments:
        """The moments of the distance from the centre."""
        second = self.second - 2 * centre * self.first + centre**2
        return Moments(self.first - centre, second, self.is_exact)


@dataclass(frozen=True)
class SampleMoments:
    """The sufficient statistics of weighted readings. Adding two gives those of all the readings.

    A family chooses two `statistics` of a reading. `mean` and `other_mean` are their means.
    `squares` is the sum of the first one's squared deviations, and `low` and `high` are its range.
    For a family that `keeps_readings`, `readings` has arrays of shape (2, n): values and weights.
    """

    weight: float = 0.0
    mean: float = 0.0
    other_mean: float = 0.0
    squares: float = 0.0
    low: float = -math.inf
    high: float = math.inf
    readings: tuple[Floats, ...] = ()

    def __add__(self, other: SampleMoments) -> SampleMoments:
        """By Chan's pairwise update, which keeps a small spread round a large mean."""
        if not (self.weight and other.weight):
            return self if self.weight else other
        share, step = other.weight / (self.weight + other.weight), other.mean - self.mean
        return SampleMoments(
            self.weight + other.weight,
            self.mean + share * step,
            self.other_mean + share * (other.other_mean - self.other_mean),
            self.squares + other.squares + self.weight * share * step * step,
            min(self.low, other.low),
            max(self.high, other.high),
            self.readings + other.readings,
        )
