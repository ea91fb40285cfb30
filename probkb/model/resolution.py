"""The way in for questions and facts: indices, `*` and clauses are resolved against a network.

Afterwards they name ordinary variables, and the network has every step that they mention.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy

from probkb.errors import ParseError
from probkb.logic.atoms import variable_of
from probkb.logic.claims import with_sentences
from probkb.logic.connectives import Sentence, atoms, conjuncts
from probkb.logic.expansion import Expander
from probkb.logic.indices import Bindings, Loops, Value
from probkb.logic.patterns import has_patterns
from probkb.logic.questions import Claim
from probkb.logic.sentences import as_sentence, is_name
from probkb.model.expansion import Probe, passes
from probkb.model.families import refuse_every_step
from probkb.model.network import Network
from probkb.model.unrolling import unrolled


class Listed(tuple[Any, ...]):
    """An argument that lists variables: names, patterns, text with commas, or lists of those."""

    __slots__ = ()


class _Directory:
    def __init__(self, network: Network, lasting: bool) -> None:
        self._network, self._lasting = network, lasting

    def declares(self, name: str) -> bool:
        return self._network.names.find(name) is not None

    def matching(self, family: str, pattern: Sequence[Value]) -> list[str]:
        if self._lasting:
            refuse_every_step(self._network.families.timeline, family, pattern)
        return self._network.members.matching(family, pattern)


def resolved(
    network: Network, parts: Sequence[object], *, lasting: bool = False, clauses: str = ""
) -> tuple[Network, list[Any]]:
    """The network, unrolled as far as needed, and the parts written out.

    A part is None, a sentence, a question, a claim, a row of weights or `Listed`. With `clauses`,
    the parts follow one another for each pass. A fact is `lasting`.
    """
    sets, names = network.families.sets, network.derived(index_names)

    def expanded(expander: Expander) -> list[object]:
        return [_part(expander, part, at) for at in passes(expander, clauses) for part in parts]

    if timeline := network.families.timeline:
        probe = Expander(Loops(sets, names), Probe(_Directory(network, lasting).declares))
        probe.mentioned = []
        expanded(probe)
        network = unrolled(network, timeline.last_of(probe.mentioned, network.families.last))
    return network, expanded(Expander(Loops(sets, names), _Directory(network, lasting)))


def in_model(claim: Claim, network: Network) -> Claim:
    """The claim, where `X > 3` is a sentence if X is a variable and no param has that name."""
    params = {*network.params, *network.params.fixed}
    return with_sentences(claim, lambda x: x not in params and network.names.find(x) is not None)


def covering(network: Network, sentences: Iterable[Sentence]) -> Network:
    """The network with just the steps that these sentences, such as the facts, need."""
    families = network.families
    if families.timeline is None:
        return network
    names = (variable_of(atom) for sentence in sentences for atom in atoms(sentence))
    return unrolled(network, families.timeline.last_of(names, families.least.step))


def index_names(network: Network) -> frozenset[str]:
    return frozenset(network.families.names() | network.members.index_names())


def _part(expander: Expander, part: object, at: Bindings) -> object:
    if isinstance(part, sympy.Basic):
        return expander.sentence(part, at)
    if isinstance(part, Listed):
        return Listed(found for each in part for found in _listed(expander, each, at))
    return expander.expression(part, at)


def _listed(expander: Expander, given: object, at: Bindings) -> list[object]:
    """The variables one by one. What has no indices is left for the call to read."""
    if given is None or (isinstance(given, str) and expander.directory.declares(given)):
        return [given]
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        each = sorted(given, key=str) if isinstance(given, set | frozenset) else given
        return [found for one in each for found in _listed(expander, one, at)]
    try:
        sentence = as_sentence(given)
    except ParseError:
        return [given]
    if not has_patterns(sentence) and not any(
        variable_of(x).endswith("]") for x in atoms(sentence)
    ):
        return [given]
    return [x.name if is_name(x) else x for x in conjuncts(expander.sentence(sentence, at))]
