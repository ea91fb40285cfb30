"""The only list of the families, and a `Density`: one of them by name, with its parameters."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from probkb.errors import ModelError
from probkb.logic.words import listed
from probkb.model.distributions.counts import (
    Bernoulli,
    Binomial,
    Geometric,
    Hypergeometric,
    Poisson,
)
from probkb.model.distributions.densities import (
    Beta,
    Exponential,
    Gamma,
    LogNormal,
    Normal,
    Uniform,
    Weibull,
)
from probkb.model.distributions.distribution import Univariate
from probkb.model.distributions.family import Family
from probkb.model.numeric.numbers import Number, exact_text

_OPEN = Normal, LogNormal, Uniform, Exponential, Gamma, Beta, Weibull, Poisson, Geometric
_FINITE = Bernoulli, Binomial, Hypergeometric

# By their names in lower case. The variables of `FAMILIES` have no list of states.
FAMILIES: dict[str, type[Univariate]] = {family.__name__.lower(): family for family in _OPEN}
EVERY_FAMILY: dict[str, type[Family]] = FAMILIES | {x.__name__.lower(): x for x in _FINITE}
FAMILY_NAMES = [family.__name__ for family in FAMILIES.values()]


@dataclass(frozen=True)
class Density:
    """`Normal(39, 0.7)`, `Poisson(3)` and the like. A parameter may be text: `"0.8*Height"`.

    Between two neighbouring thresholds, every sentence in use is true throughout or false
    throughout. So for each question, probkb cuts the variable at the thresholds of the model, the
    facts and the question. Each interval becomes a state, whose probability is the area under the
    density, and the discrete network that results has the same answers. A reading becomes one more
    state, weighed by its density.

    Areas are worked out with mpmath, with as many digits as subtracting two tails needs, and kept
    as logarithms. `sample` first draws the interval, then a value inside it by rejection, which is
    exact however far out the interval lies.

    Two different readings of one variable are impossible evidence, and so is a reading where every
    density is 0. With a reading, the normalising constant `alpha` is one over a density. These are
    refused:

    - a reading where the density is infinite, such as 0 for `Gamma(0.5, 1)`;
    - evidence whose log probability is below -10,000,000;
    - a shape above 1,000,000, or a parameter other than 0 outside 1e-300 to 1e300 in size;
    - an interval that holds under about 1e-360 of the tail beside it, or a probability whose log is
      below -1e300.
    """

    family: str
    parameters: tuple[Number, ...]


def family_named(name: str) -> type[Univariate]:
    if family := FAMILIES.get(str(name).lower()):
        return family
    raise ModelError(f"there is no density {name}: the densities are {listed(FAMILY_NAMES, 20)}")


@lru_cache(4096)
def family_of(density: Density) -> Univariate | None:
    """The distribution, once its parameters are checked. None while one is still a symbol."""
    family, values = family_named(density.family), density.parameters
    family.check(values, _text(density))
    if not all(isinstance(value, Fraction) for value in values):
        return None
    if family.is_count and not family.is_sound(*np.array(values, float)):
        raise ModelError(f"{_text(density)} needs {family.needs}")
    distribution = family(*values)
    if distribution.low >= distribution.high:
        message = f"in {_text(density)}, low must be less than high: it is {family.usage()}"
        raise ModelError(message)
    return distribution


def _text(density: Density) -> str:
    return f"{density.family}({', '.join(f'{exact_text(x):.30}' for x in density.parameters)})"
