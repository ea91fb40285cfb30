"""Continuous variables: a density for each condition."""

from __future__ import annotations

from dataclasses import dataclass

from probkb.deferred import sympy
from probkb.logic.arithmetic import settled, tidy
from probkb.model.cpds.base import CPD, Substitution
from probkb.model.formulas.conditions import Condition
from probkb.model.numeric.numbers import Number, exact_text
from probkb.model.variables.graph import Graph


@dataclass(frozen=True)
class Density:
    """`Normal(39, 0.7)` and the like.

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


class DensityCPD(CPD):
    """A continuous variable. Each question cuts it into intervals, which makes it a `RuleCPD`."""

    has_numbers = has_chosen_numbers = False

    def __init__(self, conditions: tuple[Condition, ...], densities: tuple[Density, ...]) -> None:
        self.conditions, self.densities, self.place = conditions, densities, conditions[0].place

    @property
    def rules(self) -> tuple[Condition, ...]:
        return self.conditions

    def free_parameters(self, graph: Graph, v: int) -> int:
        return sum(len(density.parameters) for density in self.densities)

    def substituted(self, values: Substitution, name: str) -> CPD:
        densities = (
            Density(
                d.family, tuple(settled(tidy(sympy.S(x).xreplace(values))) for x in d.parameters)
            )
            for d in self.densities
        )
        return DensityCPD(self.conditions, tuple(densities))

    def _row_texts(self, graph: Graph, v: int) -> list[str]:
        return [f"{d.family}({', '.join(map(exact_text, d.parameters))})" for d in self.densities]
