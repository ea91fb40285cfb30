"""Counting the numbers that a network needs, and those that a full joint table would."""

from __future__ import annotations

from math import prod

from probkb.errors import ModelError
from probkb.model.network import Network


def free_parameters(network: Network) -> int:
    """The numbers in the rows as written, less the one in each row that the others fix."""
    return sum(cpd.free_parameters(network, v) for v, cpd in enumerate(network.cpds))


def joint_parameters(network: Network) -> int:
    """One less than the number of worlds, for each way of setting the decisions."""
    if network.continuous:
        name = network.quoted(network.continuous[0])
        raise ModelError(f"{name} is continuous, so no joint table lists this model's worlds")
    return prod(network.sizes) - prod(network.sizes[v] for v in network.decisions)
