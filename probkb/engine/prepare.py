"""Preparing a question: `do`, params, continuous variables and open decisions, in one step."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from probkb.deferred import mpmath
from probkb.engine.conflict import minimal_conflict
from probkb.engine.encoding.evidence import Evidence
from probkb.engine.inference import Inference
from probkb.engine.limits import Limits
from probkb.engine.told import Told
from probkb.engine.weights import Weights
from probkb.errors import ImpossibleEvidence, NoExactMethod
from probkb.logic.arithmetic import tidy
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Is, Sentence
from probkb.logic.words import listed
from probkb.model.facts import Fact, sentences_of
from probkb.model.intervention import intervene
from probkb.model.lowering.helpers import compares_unlisted, has_many_states, implicit, is_too_wide
from probkb.model.lowering.needs import EVERYTHING, ONLY_ASKED, Needs
from probkb.model.network import Network
from probkb.model.numeric.exact import to_exact, to_sympy
from probkb.model.numeric.numbers import Exact, Logarithms, Number, logarithm

if TYPE_CHECKING:
    from probkb.model.lowering.normals import Normals

_REMEMBERED_INTERVENTIONS = 16


@dataclass(frozen=True, eq=False)
class Beliefs:
    """A network and an ordered list of facts. Immutable, so safe to share."""

    network: Network
    facts: tuple[Fact, ...] = ()
    limits: Limits = field(default_factory=Limits)
    _evidence: dict[bool, list[Evidence]] = field(default_factory=dict, init=False, repr=False)
    _prepared: dict[bool, Inference] = field(default_factory=dict, init=False, repr=False)
    _told: dict[bool, Told] = field(default_factory=dict, init=False, repr=False)  # of a prefix
    _possible: list[int] = field(default_factory=list, init=False, repr=False)  # prefixes' lengths
    _after: dict[str, Beliefs] = field(default_factory=dict, init=False, repr=False)

    def __reduce__(self) -> tuple[object, ...]:
        return Beliefs, (self.network, self.facts, self.limits)

    @property
    def needs_symbols(self) -> bool:
        """Whether some param has no value, so that some answers can only be exact."""
        return None in self.network.params.values()

    def prepare(
        self,
        *asked: Sentence,
        given: Sentence | None = None,
        do: Sentence | None = None,
        exact: bool = False,
        deciding: bool = False,
        needs: Needs = EVERYTHING,
    ) -> Inference:
        """The network and evidence for a question. Continuous variables are cut to fit `asked`.

        Evidence may depend on an open decision only when `deciding`; each option then weighs 1.
        """
        if do is not None:
            after = self.after(do)
            return after.prepare(*asked, given=given, exact=exact, deciding=deciding, needs=needs)
        network = self.network
        may_vary = network.derived(_may_vary)
        if network.continuous or (may_vary and self.is_implicit(*asked, given)):
            inference = self._inference(self.evidence(exact), exact, asked, given, needs)
        else:
            if exact not in self._prepared:
                self._prepared[exact] = self._inference(self.evidence(exact), exact)
            inference = self._prepared[exact]
        if given is not None:
            inference = inference.assuming(given)
        if network.decisions and not deciding:
            for each in inference.all_evidence():
                inference.bind(each.fact.cases()[0])
        return inference

    def is_implicit(self, *sentences: Sentence | None) -> bool:
        """Whether a question with these sentences needs its formulas or comparisons lowered."""
        network = self.network
        if network.derived(implicit):
            return True
        every = [*filter(None, sentences), *(fact.sentence for fact in self.facts)]
        every += [utility.sentence for utility in network.utilities]
        if network.continuous and compares_unlisted(network, *every):
            return True
        return network.derived(has_many_states) and self._is_too_wide(every)

    def _is_too_wide(self, sentences: Sequence[Sentence]) -> bool:
        seen = (x for each in sentences for x in conjuncts(each) if isinstance(x, Is))
        return is_too_wide(self.network, sentences, self.network.mentioned(*seen))

    def support(self, *asked: Sentence, given: Sentence | None = None) -> Inference:
        """`prepare`, only for what is possible, so that a param needs no value.

        Fractions cannot hold a density's areas, so any that are 0 in the same places stand in. A
        density that has a param is taken to allow every value.
        """
        beliefs, network = self, self.network
        if self.is_implicit(*asked, given):
            return self.prepare(*asked, given=given, needs=ONLY_ASKED)
        if network.continuous and self.needs_symbols:
            from probkb.model.continuous.discretise import outline

            discrete, _ = _discretised(network, self.facts, asked, given)
            beliefs = replace(self, network=outline(discrete, network.continuous))
        return beliefs.prepare(*asked, given=given, exact=self.needs_symbols)

    def at_values(self) -> Beliefs:
        """The beliefs with each param at its value, for ranking: expressions have no order."""
        return replace(self, network=self.network.numeric) if self.network.params else self

    def after(self, do: Sentence | None) -> Beliefs:
        """The beliefs once some variables are set by force. The facts hold after that."""
        if do is None:
            return self
        key = str(do)
        beliefs = self._after.get(key)
        if beliefs is None:
            if len(self._after) >= _REMEMBERED_INTERVENTIONS:
                self._after.clear()
            beliefs = self._after[key] = replace(self, network=intervene(self.network, do))
        return beliefs

    def with_facts(self, facts: Sequence[Fact]) -> Beliefs:
        """Other facts, unchecked. Jeffrey's rule is worked out again from the first change on."""
        beliefs = Beliefs(self.network, tuple(facts), self.limits)
        same = min(len(self.facts), len(facts))
        if self.facts[:same] != beliefs.facts[:same]:
            same = next(i for i, fact in enumerate(facts) if fact is not self.facts[i])
        for exact, evidence in list(self._evidence.items()):
            beliefs._evidence[exact] = evidence[:same]
        for exact, told in list(self._told.items()):
            if len(told.evidence) <= same:
                beliefs._told[exact] = told
        beliefs._possible.extend(min(count, same) for count in self._possible[-1:])
        return beliefs

    def checked(self) -> Beliefs:
        """These beliefs, if the facts can all hold. The last one's conjuncts clash one by one."""
        if self.facts and self.readings() is None:
            if self.facts[-1].kind == "probability" and self.is_implicit():
                self.evidence(False)  # Even an estimate needs its weights exactly.
            with suppress(NoExactMethod):  # Then only `estimate` can use them.
                self._require_possible()
            self._possible.append(len(self.facts))
        return self

    def _require_possible(self) -> None:
        last, inference = self.facts[-1], self.support()
        unchecked = self.facts[max(self._possible, default=0) :]
        rule_out = self.network.continuous or not all(
            fact.weights and all(fact.weights) for fact in unchecked
        )
        if rule_out and not inference.is_possible():
            if last.kind == "hard":
                inference = self.with_facts(self.facts[:-1]).support(given=last.sentence)
            raise inference.impossible()

    def readings(self, given: Sentence | None = None) -> tuple[Normals, dict[int, float]] | None:
        """If the network is all Normals, and the evidence all readings of different ones: both."""
        network = self.network
        if len(network.continuous) < len(network) or any(fact.weights for fact in self.facts):
            return None
        from probkb.model.lowering.normals import normals_of

        normals = None if self.needs_symbols else network.numeric.derived(normals_of)
        found = normals.readings(sentences_of(self.facts, (), given)[1]) if normals else None
        return (normals, found) if normals and found is not None else None

    def evidence(self, exact: bool) -> list[Evidence]:
        """The facts, each soft one with its weights."""
        evidence = self._evidence.get(exact, [])
        if len(evidence) < len(self.facts):
            evidence = evidence[:]
            for fact in self.facts[len(evidence) :]:
                if fact.kind == "probability":
                    evidence.append(self._jeffrey(evidence, fact, exact))
                else:
                    evidence.append(_scaled(fact, fact.weights) if fact.weights else Evidence(fact))
            self._evidence[exact] = evidence
        return evidence

    def _inference(
        self,
        evidence: list[Evidence],
        exact: bool,
        asked: Sequence[Sentence] = (),
        given: Sentence | None = None,
        needs: Needs = ONLY_ASKED,
    ) -> Inference:
        """The inference for `evidence`, which is that of the first so many facts."""
        network = self.network if exact else self.network.numeric
        may_vary = network.derived(_may_vary)
        facts = [each.fact for each in evidence] if may_vary else []
        is_listed = not exact and any(network.variables[v].is_count for v in needs.listed)
        if may_vary and (needs.moments or is_listed or self.is_implicit(*asked, given)):
            from probkb.engine.lowered import lowered

            sentences, certain = sentences_of(facts, asked, given)
            if self._is_too_wide([*sentences, *certain]):
                raise NoExactMethod("this compares too many large variables with one another")
            return lowered(network, sentences, certain, needs, evidence, given, self.limits, exact)
        if network.continuous:
            network, log_scale = _discretised(network, facts, asked, given)
            inference = Inference(network, evidence, self.limits, exact)
            inference.scale = mpmath.exp(log_scale) if log_scale else 1
            return inference
        if not evidence:
            inference = Inference(network, evidence, self.limits, exact)
            if not (exact or network.decisions):
                inference.asked_often()
            return inference
        told = self._told.get(exact)
        if told is None or len(told.evidence) > len(evidence):
            told = Told(network, self.limits, exact)
        told = self._told[exact] = told.plus(evidence[len(told.evidence) :])
        return told

    def _jeffrey(self, earlier: list[Evidence], fact: Fact, exact: bool) -> Evidence:
        """Each case is weighed by the probability told, over the probability that it has so far."""
        inference = self._inference(earlier, exact, [fact.sentence])
        inference.bind(fact.cases()[0])  # it may not depend on an open decision
        weights, ruled_out = _cases(inference, fact)
        if ruled_out:
            clash = earlier if earlier and not _cases(inference.under([]), fact)[1] else []
            clash = minimal_conflict(
                clash, lambda some: bool(_cases(inference.under(some), fact)[1])
            )
            case = _cases(inference.under(clash), fact)[1][0]
            reason = " given " + listed(f'"{each.fact}"' for each in clash) if clash else ""
            conflict = [*(each.fact for each in clash), fact]
            after = inference.after_text(conflict)
            raise ImpossibleEvidence(
                f'"{fact}" cannot be told{after}: "{case}" has probability 0{reason}',
                conflict=conflict,
            )
        if exact:
            params, total = tuple(self.network.params), weights.cells.sum()
            ratios = [
                tidy(to_sympy(to_exact(told, params) * total / w, params)) if told else Fraction(0)
                for told, w in zip(fact.weights, weights.cells)
            ]
            return _scaled(fact, ratios)
        so_far = np.nan_to_num(weights.logs - np.logaddexp.reduce(weights.logs), neginf=0)
        logs = np.array(list(map(logarithm, fact.weights))) - so_far
        return Evidence(fact, Logarithms(logs - logs.max()), mpmath.exp(logs.max()))


def _discretised(
    network: Network, facts: Sequence[Fact], asked: Sequence[Sentence], given: Sentence | None
) -> tuple[Network, float]:
    """The discrete network for a question, and the log of what its densities were divided by."""
    from probkb.model.continuous.discretise import discretise

    return discretise(network, *sentences_of(facts, asked, given))


def _may_vary(network: Network) -> bool:
    """Whether some questions may need tables of their own."""
    return bool(network.continuous or network.derived(implicit) or network.derived(has_many_states))


def _cases(inference: Inference, fact: Fact) -> tuple[Weights, list[Sentence]]:
    """The weights of a soft fact's cases so far, and those impossible that it gives weight to."""
    axis = inference.cases_of(fact)
    weights = inference.shares(axis) if isinstance(inference, Told) else inference.joint([axis])
    cases, possible = fact.cases(), weights.possible
    return weights, [c for c, told, ok in zip(cases, fact.weights, possible) if told and not ok]


def _scaled(fact: Fact, weights: Sequence[Number]) -> Evidence:
    scale = max(weights) if all(isinstance(w, Fraction) for w in weights) else Fraction(1)
    return Evidence(fact, Exact([w / scale for w in weights]), scale)
