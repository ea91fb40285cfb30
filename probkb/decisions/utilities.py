"""The utility as one more product of factors, whatever the number of U lines.

Each term of the utility gets a switch, and exactly one switch is on. Summing over the switches
then adds the terms up, and the engine lays that count along the network as it does any other.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from math import prod
from typing import Any, NamedTuple

import numpy as np

from probkb.engine import HOLDS, FactorGraph, Inference, indicator, require
from probkb.errors import ModelError
from probkb.logic.formula import Atom, Formula, between, sizes, truth_table
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.numeric.exact import to_exact, to_sympy
from probkb.model.numeric.numbers import (
    ONE,
    ZERO,
    Exact,
    Floats,
    Indicator,
    Logarithms,
    Numbers,
    Objects,
    mapped,
)

# Factors are not negative, so gains and losses are summed apart, beside the plain weight.
WEIGHT, GAIN, LOSS = range(3)
_NO_TERM = Indicator(lambda: [[1, 1], [0, 1], [0, 1]])
_SMALL_TABLE = 256


class UtilityFactor(NamedTuple):
    """The U lines over the same few variables as one table; or one wide line, by its `formula`."""

    variables: tuple[int, ...]
    formula: Formula | None
    numbers: Numbers  # by the variables or the formula's truth, then the kind, then the switch


def terms_of(network: Network) -> tuple[list[UtilityFactor], Fraction]:
    """The terms, and the power of 2 that they were divided by. Use through `network.derived`."""
    groups: dict[tuple[int, ...], list[tuple[Formula, Fraction]]] = defaultdict(list)
    for utility in network.utilities:
        formula = bind(utility.sentence, network)
        variables = sorted(v for v, size in sizes(formula).items() if size > 1)
        groups[tuple(variables)].append((formula, utility.value))
    tables: list[tuple[tuple[int, ...], Formula | None, Any]] = []
    for scope, lines in groups.items():
        grid = {v: network.sizes[v] for v in scope}
        if prod(grid.values()) > _SMALL_TABLE * len(lines):
            tables += [(scope, formula, [value, Fraction(0)]) for formula, value in lines]
            continue
        values = np.full(prod(grid.values()), Fraction(0))
        for formula, value in lines:
            values[np.flatnonzero(truth_table(formula, grid))] += value
        tables.append((scope, None, values))
    top = max((abs(value) for _, _, values in tables for value in values), default=Fraction(1))
    scale = Fraction(2) ** (top.numerator.bit_length() - top.denominator.bit_length() + 1)
    return [UtilityFactor(scope, f, _switched(values, scale)) for scope, f, values in tables], scale


def _switched(values: Sequence[Fraction], scale: Fraction) -> Numbers:
    positions = np.full((len(values), 3, 2), [ZERO, ONE])
    kinds = [GAIN if value > 0 else LOSS for value in values]
    positions[range(len(values)), kinds, 0] = range(len(values))
    return Exact([abs(value) / scale for value in values]).take(positions)


def term_of(
    inference: Inference, variables: tuple[int, ...], gain: Floats | Objects, loss: Floats | Objects
) -> UtilityFactor:
    """A term from the engine's numbers, for each combination of the variables' states."""
    entries = np.zeros((len(gain), 3, 2), gain.dtype)
    entries[:, GAIN, 0], entries[:, LOSS, 0] = gain, loss
    entries[:, GAIN:, 0] /= unit(inference)
    entries[..., 1] = 1
    if inference.exact:
        return UtilityFactor(variables, None, Exact(mapped(lambda x: to_sympy(x, ()), entries)))
    with np.errstate(divide="ignore"):
        return UtilityFactor(variables, None, Logarithms(np.log(entries)))


def add_terms(graph: FactorGraph, terms: Sequence[UtilityFactor], kind: int) -> None:
    """Multiply by the sum of the terms. The states of `kind` are WEIGHT, GAIN and LOSS."""
    switches = [graph.variable(2)]
    graph.multiply((kind, switches[0]), _NO_TERM)
    for term in terms:
        scope = term.variables if term.formula is None else (indicator(graph, term.formula),)
        switches.append(graph.variable(2))
        graph.multiply((*scope, kind, switches[-1]), term.numbers)
    require(graph, between(1, 1, [Atom(switch, HOLDS, 2) for switch in switches]))


def unit(inference: Inference) -> Any:
    """What the terms were divided by."""
    scale = inference.network.derived(terms_of)[1]
    if inference.exact:
        return to_exact(scale, ())
    if abs(scale.numerator.bit_length() - scale.denominator.bit_length()) > 996:
        raise ModelError(
            "these utilities are beyond floats: rescale them, or ask for exact numbers"
        )
    return float(scale)
