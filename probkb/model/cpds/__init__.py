"""Conditional probability distributions (CPDs). Each kind is a class that owns its behaviour.

`base.CPD` says what a kind must give, and `called.CalledCPD` adds a kind to the language.
"""

from fractions import Fraction

from probkb.logic.tree import TRUE
from probkb.model.cpds.base import CPD
from probkb.model.cpds.called import CalledCPD
from probkb.model.cpds.decision import Decision
from probkb.model.cpds.definitions import Definition
from probkb.model.cpds.density import DensityCPD
from probkb.model.cpds.noisy_max import NoisyMaxCPD
from probkb.model.cpds.noisy_or import NoisyOrCPD
from probkb.model.cpds.tables import RuleCPD, TabularCPD, uniform
from probkb.model.distributions.families import Density
from probkb.model.formulas.conditions import Condition
from probkb.model.variables.variable import Variable

__all__ = [
    "CPD",
    "Decision",
    "Definition",
    "Density",
    "DensityCPD",
    "RuleCPD",
    "TabularCPD",
    "uniform",
]

# The kinds that are written as a call, by their word.
KINDS: dict[str, type[CalledCPD]] = {kind.word: kind for kind in (NoisyOrCPD, NoisyMaxCPD)}


def any_root(variable: Variable) -> CPD:
    """Some CPD without parents that suits the variable, to stand in where its own is not needed."""
    if variable.states:
        return uniform(len(variable.states))
    count, real = Density("Poisson", (Fraction(1),)), Density("Normal", (Fraction(0), Fraction(1)))
    return DensityCPD((Condition(TRUE),), (count if variable.is_whole else real,))


def kind_of(word: str) -> type[CalledCPD] | None:
    """The kind that a row's call names. Case, hyphens and underscores make no difference."""
    plain = word.lower().replace("_", "").replace("-", "")
    return next((KINDS[own] for own in KINDS if own.replace("_", "") == plain), None)
