"""Bringing reports into a network: a root for each variable that they declare, and a fact each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache

from probkb.errors import ModelError, Place, located
from probkb.logic.sentences import names_in
from probkb.logic.tree import TRUE, Name
from probkb.logic.words import listed, quote, quote_state
from probkb.model.building.builder import Node
from probkb.model.building.resolution import NetworkScope
from probkb.model.building.unrolling import unrolled
from probkb.model.collector import uncollected
from probkb.model.cpds import RuleCPD
from probkb.model.facts import Fact, make_fact
from probkb.model.formulas.conditions import Condition
from probkb.model.memory.report import SourceReport, values_in
from probkb.model.memory.store import Reports, in_order
from probkb.model.network import Network
from probkb.model.numeric.numbers import Exact
from probkb.model.variables.graph import reachable
from probkb.model.variables.names import folded
from probkb.model.variables.variable import BOOLEAN, Variable

OTHER = "other"


class ReportedPrior(RuleCPD):
    """The prior of a variable that only its reports declare. A file has no statement for it."""


@dataclass(frozen=True, repr=False)
class ReportFact(Fact):
    """A current report, as the engine weighs it. It prints with its source."""

    report: SourceReport = field(kw_only=True)

    @property
    def place(self) -> Place:
        return _place(self.report)

    def __str__(self) -> str:
        return str(self.report.line()).removeprefix("remember ")


def declared_in(network: Network) -> list[str]:
    """The variables of a network that only reports declare. Use through `network.derived`."""
    return [x for x, cpd in zip(network.names.names, network.cpds) if type(cpd) is ReportedPrior]


def is_declared(network: Network, name: str) -> bool:
    """Whether the network has this variable from its reports alone."""
    v = network.names.find(name)
    return v is not None and type(network.cpds[v]) is ReportedPrior


def has_unreported_values(network: Network) -> bool:
    """Whether a declared variable has a state only because a statement or a fact names it."""
    priors = (network.cpds[network.index(name)] for name in network.derived(declared_in))
    return any(len(set(prior.numbers.exact.flat)) > 1 for prior in priors)


def is_inside(network: Network, name: str) -> bool:
    """Whether the network has this variable, or will have it at a later step."""
    timeline = network.families.timeline
    is_step = timeline is not None and timeline.step_of(name) is not None
    return is_step or folded(name) in network.derived(_keys)


def _keys(network: Network) -> dict[str, list[str]]:
    """The variables by key. A model may have two that differ only in case."""
    found: dict[str, list[str]] = {}
    for name in network.names.names:
        found.setdefault(folded(name), []).append(name)
    return found


def reported_in(network: Network, reports: Reports) -> list[str]:
    """The keys of the network's variables that have reports, also at later steps."""
    timeline = network.families.timeline
    steps = [
        key for family in (timeline.axes if timeline else ()) for key in reports.keys_with(family)
    ]
    keys = [*network.derived(_keys), *steps] if reports else []
    return [key for key in keys if key in reports.topics and is_inside(network, key)]


def declaration(name: str, current: Iterable[SourceReport], named: Iterable[str] = ()) -> Node:
    """A variable that is true or false at even odds, or has the reported values and `other`.

    Those are equally likely. The values that statements or facts have `named`, and no report has,
    share the part of `other`. So a rule changes no belief in a reported value.
    """
    values: dict[str, str] = {}
    key, is_bare = folded(name), False
    for report in current:
        is_bare |= isinstance(report.literal, Name)
        for value in values_in(report.sentence, key):
            values.setdefault(folded(value), value)
    rest = {folded(x): x for x in named if folded(x) not in (*values, OTHER)}
    if set(BOOLEAN).issuperset(values if values or is_bare else rest):
        return Variable(name), _prior(1, 1)
    if OTHER in values:
        raise ModelError(
            f"{OTHER} stands for the values of {quote(name)} that nobody has reported: "
            "report which values it does not have, or choose another word"
        )
    if is_bare or values.keys() & BOOLEAN:
        word = next(values[x] for x in values if x not in BOOLEAN)
        raise ModelError(
            f"{quote(name)} cannot both be true or false, and have a value such as "
            f"{quote_state(word)}: keep to the form of its other reports, or forget those"
        )
    states = [own[key] for own in (values, rest) for key in sorted(own)]
    return Variable(name, (*states, OTHER)), _prior(len(values), len(rest) + 1)


@lru_cache(maxsize=64)
def _prior(reported: int, others: int) -> ReportedPrior:
    share = Fraction(1, reported + 1)
    return ReportedPrior(
        (Condition(TRUE),), Exact([[share] * reported + [share / others] * others])
    )


@uncollected()
def attached(
    network: Network, reports: Reports, keys: Iterable[str]
) -> tuple[Network, list[ReportFact]]:
    """The network with these variables, and the facts of their current reports.

    A report about several variables ties them together, so the others come too.
    """

    def tied(key: str) -> list[str]:
        """If A is stated, `A = B` may compare it with a variable B that only reports declare."""
        current = reports.current(key)
        states = [x for each in current for x in values_in(each.sentence)] * is_inside(network, key)
        names = [*(own for each in current for own in each.keys), *map(folded, states)]
        return [x for x in names if x in reports.topics and not is_inside(network, x)]

    every = {x.number: x for key in reachable(keys, tied) for x in reports.current(key)}
    found = sorted(every.values(), key=in_order)
    nodes = [
        declaration(reports.topics[key].name, reports.current(key))
        for key in dict.fromkeys(key for report in found for key in report.keys)
        if not is_inside(network, key)
    ]
    network = _with_roots(network, nodes) if nodes else network
    if timeline := network.families.timeline:
        names = names_in(*(report.sentence for report in found))
        network = unrolled(network, timeline.last_of(names, network.families.last))
    return network, [fact_of(network, report) for report in found]


def _with_roots(network: Network, nodes: list[Node]) -> Network:
    """The new variables come last, or else before the steps that can be cut off again."""
    families, least = network.families, network.families.least
    at = least.variables if families.timeline else len(network)
    variables, cpds = zip(*nodes)
    return network.changed(
        variables=[*network.variables[:at], *variables, *network.variables[at:]],
        cpds=[*network.cpds[:at], *cpds, *network.cpds[at:]],
        families=replace(families, least=least._replace(variables=at + len(nodes))),
        parents=[*network.parents[:at], *[()] * len(nodes)],
    )


def fact_of(network: Network, report: SourceReport) -> ReportFact:
    """The report as a likelihood, or at a confidence of 1 as a certain fact."""
    sentence, confidence = report.sentence, report.confidence
    for twins in filter(None, map(network.derived(_keys).get, report.keys)):
        if twins[1:]:
            raise ModelError(
                f"{listed(map(quote, twins))} differ only in case, which a report does not tell "
                "apart: use tell, or rename one"
            )
    if not network.derived(NetworkScope).is_plain(sentence):
        with located(_place(report)):
            sentence = make_fact(network, sentence).sentence
    if confidence == 1:
        return ReportFact(sentence, after=report.number, report=report)
    weights = confidence, 1 - confidence
    return ReportFact(sentence, "likelihood", weights, after=report.number, report=report)


def _place(report: SourceReport) -> Place:
    return Place("a report does not fit the model", text=report.text.strip())


def told_only(facts: Iterable[Fact]) -> tuple[Fact, ...]:
    return tuple([fact for fact in facts if type(fact) is not ReportFact])


def merged(facts: Iterable[Fact], reported: Iterable[ReportFact]) -> list[Fact]:
    """Facts and reports in the order in which they came, which matters to Jeffrey's rule."""
    return sorted([*facts, *reported], key=lambda fact: (fact.after, type(fact) is ReportFact))
