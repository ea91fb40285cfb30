"""Resolving trees against a network, which then has every step in time that they mention."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

from probkb.errors import Place, ProbKBError, located
from probkb.logic.claims import QuestionResolver
from probkb.logic.indices import Value
from probkb.logic.sentences import names_in
from probkb.logic.tree import Sentence
from probkb.model.building.expansion import Probe
from probkb.model.building.unrolling import unrolled
from probkb.model.network import Network
from probkb.model.variables.families import refuse_every_step
from probkb.model.variables.scope import VariableScope

T = TypeVar("T")


class NetworkScope(VariableScope):
    """A finished network's names. A `lasting` sentence, such as a fact, outlives the question."""

    has_formulas = False

    def __init__(self, network: Network, *, lasting: bool = False, at_values: bool = False) -> None:
        super().__init__(network.variables, network.params, network.names)
        self._network, self._lasting, self.sets = network, lasting, network.families.sets
        self.index_names = network.derived(_IndexNames)
        if at_values:
            self.param_values = network.params.valued

    def matching(self, family: str, pattern: Sequence[Value]) -> list[str]:
        if self._lasting:
            refuse_every_step(self._network.families.timeline, family, pattern)
        return self._network.members.matching(family, pattern)


class _IndexNames:
    """The names that a network's sets and members have. They are found only if one is asked for."""

    def __init__(self, network: Network) -> None:
        self._network = network

    @cached_property
    def _names(self) -> set[str]:
        return self._network.families.names() | self._network.members.index_names()

    def __contains__(self, name: object) -> bool:
        return name in self._names


def resolved(
    network: Network,
    resolve: Callable[[QuestionResolver], T],
    *,
    lasting: bool = False,
    at_values: bool = False,
) -> tuple[Network, T]:
    """The network, unrolled as far as needed, and what `resolve` makes with a resolver for it.

    In a model without end, `resolve` first runs with a probe, to find the last step. With
    `at_values`, a param in a term stands for its value.
    """
    if timeline := network.families.timeline:
        resolve(probe := Probe(NetworkScope(network, at_values=at_values)))
        network = unrolled(network, timeline.last_of(probe.mentioned or (), network.families.last))
    scope = NetworkScope(network, lasting=lasting, at_values=at_values)
    return network, resolve(QuestionResolver(scope))


def covering(network: Network, sentences: Iterable[Sentence]) -> Network:
    """The network with just the steps that these sentences, such as the facts, need."""
    families = network.families
    if families.timeline is None:
        return network
    return unrolled(network, families.timeline.last_of(names_in(*sentences), families.least.step))


@contextmanager
def within_text(argument: object) -> Iterator[None]:
    """If an argument was text, show where in it the culprit of an error stands."""
    try:
        yield
    except ProbKBError as error:
        is_known = isinstance(argument, str) and error.at is not None
        with located(Place(text=str(argument)) if is_known else None):
            raise
