"""A network that grows on demand: by later steps in time, and by variables that reports declare."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from probkb.engine import Beliefs, Limits
from probkb.errors import Place, ProbKBError, UnknownName
from probkb.formats.document import Document
from probkb.logic.sentences import names_in
from probkb.logic.tree import Each, Expr, If, In, walk
from probkb.logic.words import quote
from probkb.model.building.resolution import covering
from probkb.model.building.unrolling import unrolled
from probkb.model.facts import Fact
from probkb.model.memory.declaring import attached, is_inside, merged, reported_in
from probkb.model.memory.mentions import Mentions
from probkb.model.memory.spelling import close_names
from probkb.model.memory.store import NO_REPORTS, Reports
from probkb.model.network import Network
from probkb.model.variables.families import Families
from probkb.model.variables.names import folded
from probkb.queries import revision


@dataclass(frozen=True)
class Horizon:
    """Beliefs whose network may run `ahead` of the `last` step that the facts mention.

    The engine starts afresh on each longer network. So the network doubles, as a dynamic array
    does. The spare steps change no probability, but must not show where variables are listed.

    A variable that only `reports` declare stays out of the network until something mentions it. It
    is independent of all that is inside, so leaving it out changes no probability either.
    """

    ahead: Beliefs
    last: int | None = None  # None if there are no spare steps
    can_double: bool = True  # Later steps may pass a limit, or have no meaning.
    reports: Reports = NO_REPORTS

    @cached_property
    def beliefs(self) -> Beliefs:
        if self.last is None:
            return self.ahead
        return on(self.ahead, unrolled(self.ahead.network, self.last))

    def told(self, fact: Fact) -> Horizon:
        """The horizon after one more fact. A network that must grow gets a spare step a fact."""
        network, can_double = self.ahead.network, self.can_double
        if (timeline := network.families.timeline) is None:
            return Horizon(revision.tell(self.ahead, fact), reports=self.reports)
        last = network.families.last if self.last is None else self.last
        last = timeline.last_of(names_in(fact.sentence), last)
        if last > network.families.last:
            network = unrolled(network, last)
            try:
                spare = min(abs(last), len(self.ahead.facts)) if can_double else 0
                network = unrolled(network, last + spare)
            except ProbKBError:
                can_double = False
        return Horizon(revision.tell(on(self.ahead, network), fact), last, can_double, self.reports)

    def reaching(self, trees: Iterable[Expr | None], *, alone: bool = False) -> Horizon:
        """The horizon with the reported variables that these trees mention.

        With `alone`, trees that mention nothing else get a network of only those variables.
        """
        if not self.reports:
            return self
        network = self.ahead.network
        mentions = Mentions(self.reports, network.families.sets).add(trees)
        if not (outside := [key for key in mentions.reported if not is_inside(network, key)]):
            return self
        words = [*mentions.values, *mentions.words]
        is_tied = network.params or mentions.starred or any(is_inside(network, x) for x in words)
        if alone and not is_tied:
            empty = Network((), (), families=Families(network.families.sets))
            return Horizon(Beliefs(empty, (), self.ahead.limits), reports=self.reports)._with(
                outside
            )
        return self._with(outside)

    def require_known(self, trees: Iterable[Expr | None]) -> None:
        """Raise for a name that is no variable, since the network alone could give no advice.

        Only in clauses, sets and choices may a name be something else.
        """
        network = self.ahead.network
        plain = [x for x in trees if x and not any(isinstance(y, Each | In | If) for y in walk(x))]
        mentions = Mentions(self.reports, {}).add(plain)
        for key, name in mentions.names.items():
            family, words = name.partition("[")[0], [key, *map(folded, mentions.values[key])]
            is_known = any(x in self.reports.topics or is_inside(network, x) for x in words)
            is_param = name in network.params or name in network.params.fixed
            is_known = is_known or (name == "U" and bool(network.utilities))
            has_advice = network.members.family(family) and not self.reports.keys_with(family)
            if family.isidentifier() and not (is_known or is_param or has_advice):
                near = " or ".join(map(quote, close_names(name, self.reports, network)))
                raise UnknownName(
                    f"there is no variable {quote(name)}, and no report about it: "
                    + (f"did you mean {near}?" if near else "recall shows what is remembered"),
                    name=name,
                )

    @cached_property
    def whole(self) -> Horizon:
        """The horizon with every reported variable."""
        outside = [key for key in self.reports.topics if not is_inside(self.ahead.network, key)]
        return self._with(outside) if outside else self

    @property
    def size(self) -> int:
        """How many variables `whole` would have."""
        network = self.beliefs.network
        return len(network) + len(self.reports.topics) - len(reported_in(network, self.reports))

    def _with(self, keys: list[str]) -> Horizon:
        network, facts = attached(self.ahead.network, self.reports, keys)
        beliefs = Beliefs(network, tuple(merged(self.ahead.facts, facts)), self.ahead.limits)
        return replace(self, ahead=beliefs)


def horizon_of(document: Document, limits: Limits) -> Horizon:
    """The beliefs of a document, if its facts and reports can all hold."""
    network, facts, places = document.network, list(document.facts), document.fact_places
    if reports := document.reports:
        network, reported = attached(network, reports, reported_in(network, reports))
        place_of = dict(zip(map(id, facts), places)) | {id(x): x.place for x in reported}
        facts = merged(facts, reported)
        places = tuple(place_of.get(id(fact), Place()) for fact in facts)
    return Horizon(revision.tell_all(Beliefs(network, (), limits), facts, places), reports=reports)


def for_facts(beliefs: Beliefs) -> Beliefs:
    """The beliefs with just the steps that their facts mention."""
    return on(beliefs, covering(beliefs.network, (fact.sentence for fact in beliefs.facts)))


def on(beliefs: Beliefs, network: Network) -> Beliefs:
    return beliefs if network is beliefs.network else replace(beliefs, network=network)
