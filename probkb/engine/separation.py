"""A probability that observations cut off from every param without a value (d-separation).

It is the same whatever those tables hold, so any with the same zeros may stand in for them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from probkb.engine.weights import Weights
from probkb.logic.formula import Formula, atoms, conjuncts
from probkb.model.graph import linked
from probkb.model.network import Network
from probkb.model.unvalued import Unvalued

if TYPE_CHECKING:
    from probkb.engine.inference import Inference


def split_if_separated(inference: Inference, formula: Formula, given: Sequence[Formula]) -> Weights:
    """`Inference.split`, up to a constant. Impossible evidence is reported before a param is."""
    network = inference.network
    other = inference.under(inference.evidence, network.derived(_with_stand_ins))
    other.given = inference.given
    for condition in given:
        other = other.where(condition)
    if not other.is_possible():
        raise other.impossible()
    parts = [part for condition in given for part in conjuncts(condition)]
    for fact, weights, _ in inference.evidence:
        told = other.bind(fact.cases()[0])
        parts += conjuncts(told) if weights is None else [told]
    asked, *scopes = [{atom.variable for atom in atoms(each)} for each in (formula, *parts)]
    families = {v: {v, *network.parents[v]} for v in network.ancestors(asked.union(*scopes))}
    reached = set(linked(asked, [*scopes, *families.values()], other.observed)[0])
    for v, numbers in network.derived(unvalued).items():
        if not reached.isdisjoint(families.get(v, ())):
            raise numbers.error() from None
    return other.split(formula)


def unvalued(network: Network) -> dict[int, Unvalued]:
    tables = {v: cpd.numbers for v, cpd in enumerate(network.cpds) if cpd.has_numbers}
    return {v: numbers for v, numbers in tables.items() if isinstance(numbers, Unvalued)}


def _with_stand_ins(network: Network) -> Network:
    tables = network.derived(unvalued).items()
    return network.replacing({v: network.cpds[v].with_numbers(x.stand_in()) for v, x in tables})
