"""The first steps, which facts and interventions may single out, in the unrolled network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probkb.deferred import mpmath
from probkb.engine import Beliefs, Inference
from probkb.logic.convert import SentenceLike, as_condition
from probkb.logic.resolver import Resolver
from probkb.logic.sentences import both
from probkb.logic.tree import Sentence
from probkb.model.budget import within
from probkb.model.building.resolution import resolved, within_text
from probkb.model.building.unrolling import unrolled
from probkb.model.numeric.numbers import Floats
from probkb.temporal.chain import joint_logs
from probkb.temporal.recursion import packed
from probkb.temporal.steps import timeline_of


class Opening:
    """Beliefs with a condition and an intervention. `last` is the last step that they mention."""

    def __init__(
        self,
        beliefs: Beliefs,
        given: SentenceLike | None,
        do: SentenceLike | None,
        exact: bool = False,
    ) -> None:
        self.timeline = timeline_of(beliefs.network)
        arguments = [(typed, as_condition(typed)) for typed in (given, do)]

        def conditions(by: Resolver) -> list[Sentence | None]:
            found = []
            for typed, tree in arguments:
                with within_text(typed):
                    found.append(tree and by.sentence(tree, by.start))
            return found

        # Like facts, they hold however many steps follow, so a `*` cannot stand for the step.
        network, (self.given, self.do) = resolved(
            beliefs.network, conditions, lasting=True, at_values=not exact
        )
        self._exact = exact
        self.beliefs, self.last = replace(beliefs, network=network), network.families.last

    def prepare(
        self,
        last: int,
        seen: Sequence[Sentence | None] = (),
        *asked: Sentence,
        forced: Sequence[Sentence | None] = (),
    ) -> Inference:
        """The engine for the network up to at least this step, with more evidence entered."""
        if last > self.beliefs.network.families.last:
            with within(self.beliefs.limits.memory):
                self.beliefs = replace(self.beliefs, network=unrolled(self.beliefs.network, last))
        given, do = both(self.given, *seen), both(self.do, *forced)
        return self.beliefs.prepare(*asked, given=given, do=do, exact=self._exact)


def log_scale(inference: Inference) -> float:
    """The logarithm of the product of its readings' densities."""
    return 0.0 if inference.scale == 1 else float(mpmath.log(inference.scale))


def log_weight(inference: Inference) -> float:
    """The logarithm of the probability, or the density, of all its evidence."""
    return float(inference.joint().logs[0]) + log_scale(inference)


def belief_in(inference: Inference, state: Sequence[str]) -> Floats:
    """The packed posterior of these variables."""
    logs = joint_logs(inference, state)
    return packed(logs - np.logaddexp.reduce(logs))
