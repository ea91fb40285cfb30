"""Preparing a question: `do`, params, continuous variables and open decisions, in one step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from probkb.deferred import mpmath
from probkb.engine.conflict import minimal_conflict
from probkb.engine.encoding.evidence import Evidence
from probkb.engine.inference import Inference
from probkb.engine.limits import Limits
from probkb.engine.told import Told
from probkb.engine.weights import Weights
from probkb.errors import ImpossibleEvidence
from probkb.logic.arithmetic import tidy
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Sentence
from probkb.logic.words import listed
from probkb.model.facts import Fact
from probkb.model.intervention import intervene
from probkb.model.network import Network
from probkb.model.numeric.exact import to_exact, to_sympy
from probkb.model.numeric.numbers import Exact, Logarithms, Number, logarithm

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
    ) -> Inference:
        """The network and evidence for a question. Continuous variables are cut to fit `asked`.

        Evidence may depend on an open decision only when `deciding`; each option then weighs 1.
        """
        if do is not None:
            return self.after(do).prepare(*asked, given=given, exact=exact, deciding=deciding)
        if self.network.continuous:
            inference = self._inference(self.evidence(exact), exact, asked, given)
        else:
            if exact not in self._prepared:
                self._prepared[exact] = self._inference(self.evidence(exact), exact)
            inference = self._prepared[exact]
        if given is not None:
            inference = inference.assuming(given)
        if self.network.decisions and not deciding:
            for each in inference.all_evidence():
                inference.bind(each.fact.cases()[0])
        return inference

    def support(self, *asked: Sentence, given: Sentence | None = None) -> Inference:
        """`prepare`, only for what is possible, so that a param needs no value.

        Fractions cannot hold a density's areas, so any that are 0 in the same places stand in. A
        density that has a param is taken to allow every value.
        """
        beliefs, network = self, self.network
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
        if self.facts:
            last = self.facts[-1]
            inference = self.support()
            unchecked = self.facts[max(self._possible, default=0) :]
            rule_out = self.network.continuous or not all(
                fact.weights and all(fact.weights) for fact in unchecked
            )
            if rule_out and not inference.is_possible():
                if last.kind == "hard":
                    earlier = self.with_facts(self.facts[:-1])
                    inference = earlier.support(given=last.sentence)
                raise inference.impossible()
            self._possible.append(len(self.facts))
        return self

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
    ) -> Inference:
        """The inference for `evidence`, which is that of the first so many facts."""
        network = self.network if exact else self.network.numeric
        if network.continuous:
            facts = [each.fact for each in evidence]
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

    certain = [part for fact in facts if fact.kind == "hard" for part in conjuncts(fact.sentence)]
    others = [*asked, *(fact.sentence for fact in facts if fact.kind != "hard")]
    return discretise(network, others, [*certain, *conjuncts(given)])


def _cases(inference: Inference, fact: Fact) -> tuple[Weights, list[Sentence]]:
    """The weights of a soft fact's cases so far, and those impossible that it gives weight to."""
    axis = inference.cases_of(fact)
    weights = inference.shares(axis) if isinstance(inference, Told) else inference.joint([axis])
    cases, possible = fact.cases(), weights.possible
    return weights, [c for c, told, ok in zip(cases, fact.weights, possible) if told and not ok]


def _scaled(fact: Fact, weights: Sequence[Number]) -> Evidence:
    scale = max(weights) if all(isinstance(w, Fraction) for w in weights) else Fraction(1)
    return Evidence(fact, Exact([w / scale for w in weights]), scale)
