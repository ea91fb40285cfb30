"""The mean and the standard deviation that a posterior shows."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple, SupportsFloat

from probkb.deferred import mpmath
from probkb.display.numbers import number, plain
from probkb.engine import Beliefs, Inference
from probkb.errors import ModelError, NoExactMethod
from probkb.logic.tree import Name, Sentence
from probkb.model.continuous.discretised import Discretised
from probkb.model.distributions.moments import Moments
from probkb.model.variables.variable import Variable


class Spread(NamedTuple):
    mean: float
    sd: float

    def __str__(self) -> str:
        return f"mean {number(self.mean)}, standard deviation {number(self.sd)}"


def of_states(values: Iterable[Fraction], chances: Iterable[SupportsFloat]) -> Spread:
    return _mixed([(p, Moments(x, x * x)) for x, p in zip(values, chances)])


def has_density(variable: Variable) -> bool:
    """Whether its states hide some of its values, so that `of_density` must find its spread."""
    return variable.is_count or isinstance(variable, Discretised)


def of_density(inference: Inference, v: int) -> Spread | None:
    """A mixture, over the variable's rows and pieces, of densities cut to the piece."""
    network = inference.network
    if inference.is_lowered:
        from probkb.queries.mixtures import spread

        try:
            return None if inference.exact else Spread(*spread(inference, v))
        except (ModelError, NoExactMethod):  # Its distribution can be shown all the same.
            return None
    variable, cases = network.variables[v], []
    assert isinstance(variable, Discretised)
    for formula, family in zip(network.cpds[v].formulas(network), variable.families):
        if family is None:  # it has a param
            return None
        weights = inference.joint([formula, v]).cells
        for p, ends in zip(weights / weights.sum(), variable.bounds):
            if p and (own := family.moments(*ends)):
                cases.append((p, own))
    return _mixed(cases)


def of_normal(beliefs: Beliefs, name: str, given: Sentence | None) -> Spread:
    from probkb.queries.mixtures import statistic

    mean, variance = (statistic(beliefs, word, [Name(name)], given) for word in ("E", "Var"))
    return Spread(mean, variance**0.5)


def _mixed(cases: list[tuple[SupportsFloat, Moments]]) -> Spread:
    weighed = [(Fraction(float(p)), own) for p, own in cases]
    total = sum(p for p, _ in weighed)
    mean = Fraction(sum(p * own.first for p, own in weighed) / total)
    variance = sum(p * own.second for p, own in weighed) / total - mean**2
    size = sum(p * abs(own.first) for p, own in weighed)
    mean *= abs(mean) * 10**12 > size  # less is the floats' noise, as when -1 and 1 cancel
    return Spread(plain(mpmath.mpmathify(mean)), plain(mpmath.sqrt(max(variance, Fraction(0)))))
