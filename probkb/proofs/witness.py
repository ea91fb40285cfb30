"""A distribution over a few worlds, as a knowledge base."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import prod
from random import Random

from probkb.display.report import Report
from probkb.engine import Beliefs
from probkb.formats.document import Document
from probkb.model.cpds import TabularCPD
from probkb.model.network import Network
from probkb.model.numeric.numbers import Exact
from probkb.model.variables.variable import Variable
from probkb.proofs.best_world import States
from probkb.proofs.claims import Measure
from probkb.proofs.families import ParametricFamily, Point, joint_document, listing
from probkb.proofs.measures import ExactMeasure

_MOST_LISTED = 1 << 10  # worlds of a joint table


class Witness(ParametricFamily):
    """A solution of a linear programme: the probabilities of its few possible worlds.

    It is a family with one member, so that a search confirms it as it does any other example.
    """

    covers = False

    def __init__(self, network: Network, weights: Mapping[States, Fraction]) -> None:
        self.network, self.weights = network, weights

    def points(self, random: Random) -> Iterator[Point]:
        yield ()

    def measures(self, point: Point) -> Sequence[Measure]:
        return [ExactMeasure(Beliefs(self.document().network))]

    def document(self, point: Point = ()) -> Document:
        """The distribution as the contents of a knowledge base.

        Where a joint table would be large, one more variable says which world it is, and is the
        parent of all the others.
        """
        variables, sizes = self.network.variables, self.network.sizes
        if prod(sizes) <= _MOST_LISTED:
            return joint_document(self.network, self.weights, {})
        name = "World"
        while self.network.names.find(name) is not None:
            name += "_"
        which = Variable(name, tuple(f"w{i + 1}" for i in range(len(self.weights))))
        cpds = [TabularCPD((), Exact([list(self.weights.values())]))]
        for v, size in enumerate(sizes):
            rows = [[Fraction(world[v] == s) for s in range(size)] for world in self.weights]
            cpds.append(TabularCPD((name,), Exact(rows)))
        return Document(Network([which, *variables], cpds))

    def shown(self, point: Point) -> Report:
        return listing(self.network, self.weights)
