"""What a question reads besides its sentences. That matters only to formulas and counts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from probkb.model.numeric.numbers import Floats


class Needs(NamedTuple):
    about: Collection[int] | None = None  # the other variables that it reads, or None for all
    listed: Collection[int] = ()  # Counts among these get a state for each value, if those are few.
    moments: bool = False  # It reads means or covariances, so even densities alone are lowered.
    columns: Mapping[int, Floats] = {}  # the values or states in a table's rows, all asked at once


EVERYTHING, ONLY_ASKED = Needs(), Needs(())
