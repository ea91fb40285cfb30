"""Telling the steps of a model without end, one after another, in linear time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from probkb.engine import Beliefs
from probkb.errors import ProbKBError
from probkb.logic.sentences import names_in
from probkb.model.building.resolution import covering
from probkb.model.building.unrolling import unrolled
from probkb.model.facts import Fact
from probkb.model.network import Network
from probkb.queries import revision


@dataclass(frozen=True)
class Horizon:
    """Beliefs whose network may run `ahead` of the `last` step that the facts mention.

    The engine starts afresh on each longer network. So the network doubles, as a dynamic array
    does. The spare steps change no probability, but must not show where variables are listed.
    """

    ahead: Beliefs
    last: int | None = None  # None if there are no spare steps
    can_double: bool = True  # Later steps may pass a limit, or have no meaning.

    @cached_property
    def beliefs(self) -> Beliefs:
        if self.last is None:
            return self.ahead
        return on(self.ahead, unrolled(self.ahead.network, self.last))

    def told(self, fact: Fact) -> Horizon:
        """The horizon after one more fact. A network that must grow gets a spare step a fact."""
        network, can_double = self.ahead.network, self.can_double
        if (timeline := network.families.timeline) is None:
            return Horizon(revision.tell(self.ahead, fact))
        last = network.families.last if self.last is None else self.last
        last = timeline.last_of(names_in(fact.sentence), last)
        if last > network.families.last:
            network = unrolled(network, last)
            try:
                spare = min(abs(last), len(self.ahead.facts)) if can_double else 0
                network = unrolled(network, last + spare)
            except ProbKBError:
                can_double = False
        return Horizon(revision.tell(on(self.ahead, network), fact), last, can_double)


def for_facts(beliefs: Beliefs) -> Beliefs:
    """The beliefs with just the steps that their facts mention."""
    return on(beliefs, covering(beliefs.network, (fact.sentence for fact in beliefs.facts)))


def on(beliefs: Beliefs, network: Network) -> Beliefs:
    return beliefs if network is beliefs.network else replace(beliefs, network=network)
