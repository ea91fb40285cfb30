"""The first steps, which facts and interventions may single out, in the unrolled network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import mpmath
import numpy as np

from probkb.engine import Beliefs, Inference
from probkb.logic.connectives import And, Sentence, joined
from probkb.logic.sentences import SentenceLike, as_condition
from probkb.model.budget import within
from probkb.model.numbers import Floats
from probkb.model.resolution import resolved
from probkb.model.unrolling import unrolled
from probkb.temporal.chain import joint_logs
from probkb.temporal.recursion import packed
from probkb.temporal.steps import timeline_of


class Opening:
    """Beliefs with a condition and an intervention. `last` is the last step that they mention."""

    def __init__(
        self, beliefs: Beliefs, given: SentenceLike | None, do: SentenceLike | None
    ) -> None:
        self.timeline = timeline_of(beliefs.network)
        parts = as_condition(given), as_condition(do)
        network, (self.given, self.do) = resolved(beliefs.network, parts, lasting=True)
        self.beliefs, self.last = replace(beliefs, network=network), network.families.last

    def prepare(
        self,
        last: int,
        seen: Sequence[Sentence] = (),
        *asked: Sentence,
        forced: Sequence[Sentence] = (),
        exact: bool = False,
    ) -> Inference:
        """For the network up to at least this step."""
        if last > self.beliefs.network.families.last:
            with within(self.beliefs.limits.memory):
                self.beliefs = replace(self.beliefs, network=unrolled(self.beliefs.network, last))
        given, do = all_of([self.given, *seen]), all_of([self.do, *forced])
        return self.beliefs.prepare(*asked, given=given, do=do, exact=exact)


def all_of(sentences: Sequence[Sentence | None]) -> Sentence | None:
    parts = [sentence for sentence in sentences if sentence is not None]
    return joined(And, parts) if parts else None


def log_scale(inference: Inference) -> float:
    """Of the densities of its readings."""
    return float(mpmath.log(inference.scale))


def log_weight(inference: Inference) -> float:
    return float(inference.joint().logs[0]) + log_scale(inference)


def belief_in(inference: Inference, state: Sequence[str]) -> Floats:
    """The packed posterior of these variables."""
    logs = joint_logs(inference, state)
    return packed(logs - np.logaddexp.reduce(logs))
