"""What is known at each decision. A set of variables is the bits of an int, since they nest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

from probkb.errors import ModelError
from probkb.logic.words import listed, quote
from probkb.model.network import Network


def as_bits(variables: Iterable[int]) -> int:
    return reduce(or_, (1 << v for v in variables), 0)


def members(bits: int) -> Iterator[int]:
    while bits:
        yield (lowest := bits & -bits).bit_length() - 1
        bits ^= lowest


def require_recall(network: Network, refused: str) -> None:
    """Raise if a decision has limited memory. `refused` says what cannot be done with it."""
    for d in network.decisions:
        if forgets := network.cpds[d].forgets:
            name, names = network.quoted(d), listed(map(quote, forgets))
            raise ModelError(
                f"the decision {name} forgets {names}, which an earlier decision knew. In its "
                f"file a decision knows only its parents, and {refused}: "
                f"if {name} should remember, add {names} to its parents",
                network.place(d),
            )


def histories(network: Network) -> dict[int, int]:
    """The decisions in the order they are made, each with all that is known by then.

    A decision knows its `after`, the decisions that lead to those, and whatever they knew.
    """
    require_recall(network, "deciding with limited memory is not supported")
    carried: dict[int, int] = {}  # the decisions behind a variable, and what they knew
    known: dict[int, int] = {}
    decisions = set(network.decisions)
    for v in network.order:
        parents = network.sources[v] if v in decisions else network.causes(v)
        carried[v] = reduce(or_, map(carried.__getitem__, parents), 0)
        if v in decisions:
            known[v] = carried[v] | as_bits(parents)
            carried[v] = known[v] | 1 << v
    return known
