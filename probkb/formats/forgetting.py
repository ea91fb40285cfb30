"""Limited-memory influence diagrams (LIMIDs), in which a decision knows only its parents.

probkb's decisions remember. A LIMID is solved only if no evidence could make that memory of use.
"""

from __future__ import annotations

from probkb.model.cpds import Decision
from probkb.model.histories import as_bits, histories, members
from probkb.model.network import Network


def with_limited_memory(network: Network) -> Network:
    """Mark each decision that could gain by what an earlier one saw, and its parents leave out.

    D-separation would not do: a fact told later, such as `A or B`, can join any two variables.
    """
    if len(network.decisions) < 2:
        return network
    marked = {}
    chance = ~as_bits(network.decisions)
    seen = {d: history & chance for d, history in histories(network).items()}
    inputs = _inputs_of_the_future(network)
    for d in seen:
        parents = as_bits(network.sources[d])
        forgotten = seen[d] & ~parents
        # Another decision's option can be worked out from all that it saw.
        if forgotten and any(
            v not in seen or seen[v] & ~parents for v in members(inputs[d] & ~parents)
        ):
            names = network.names_of(members(forgotten))
            marked[d] = Decision(network.cpds[d].after, network.cpds[d].place, names)
    return network.replacing(marked) if marked else network


def _inputs_of_the_future(network: Network) -> list[int]:
    """For each variable, the outside parents of the paths that lead from it to a utility."""
    below = [1 << v for v in range(len(network))]
    inputs = [0] * len(network)
    for utility in network.utilities:
        scope = as_bits(network.mentioned(utility.sentence))
        for v in members(scope):
            inputs[v] |= scope
    for v in reversed(network.order):
        if inputs[v]:
            bits = as_bits(parents := network.sources[v])
            for parent in parents:
                inputs[parent] |= inputs[v] | bits
                below[parent] |= below[v]
    return [bits & ~own for bits, own in zip(inputs, below)]
