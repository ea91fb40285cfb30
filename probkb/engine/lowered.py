"""Inference in a network with formulas, which is lowered to tables for each question."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from probkb.deferred import mpmath
from probkb.engine.encoding.evidence import Evidence
from probkb.engine.inference import Inference
from probkb.engine.limits import Limits
from probkb.errors import NoExactMethod, ProbKBError
from probkb.logic.tree import FALSE, TRUE, Sentence
from probkb.logic.words import listed
from probkb.model.facts import sentences_of
from probkb.model.lowering.lowering import Lowering
from probkb.model.lowering.needs import ONLY_ASKED, Needs
from probkb.model.network import Network

# In natural logarithms: how much rarer than the answer a count's dropped values must be; the least
# probability that a float can hold; and how far a count is ever listed.
_MARGIN, _UNDERFLOW, _DEEPEST = 40, 750, 100_000


class Lowered(Inference):
    """Its tables hold only under its own evidence, since what that fixes is put into them."""

    is_lowered = True

    def __init__(
        self, lowering: Lowering, evidence: Sequence[Evidence], limits: Limits, exact: bool
    ) -> None:
        super().__init__(lowering.lowered, evidence, limits, exact)
        self.lowering = lowering
        if lowering.rows == 1 and (log_scale := lowering.log_scale[0]):
            self.scale = mpmath.exp(log_scale)

    def at_depth(self, depth: float) -> Lowered:
        """The same inference, with longer or shorter lists of its counts' values."""
        return Lowered(self.lowering.at_depth(depth), self.all_evidence(), self.limits, self.exact)

    def allows(self, evidence: Sequence[Evidence]) -> bool:
        told = sentences_of([each.fact for each in evidence], (), None)
        lowering = Lowering(self.lowering.written, *told, ONLY_ASKED, self.lowering.depth)
        return Lowered(lowering, evidence, self.limits, self.exact).is_possible()

    def indispensable(self, evidence: Sequence[Evidence]) -> set[int]:
        return set()

    def require_whole(self, what: str) -> None:
        if truncated := self.lowering.truncated:
            names = listed(map(self.network.quoted, truncated))
            raise ProbKBError(
                f"{what} cannot be told, since the rarest values of {names} are left out"
            )


def lowered(
    written: Network,
    sentences: Sequence[Sentence],
    certain: Sequence[Sentence],
    needs: Needs,
    evidence: Sequence[Evidence],
    given: Sentence | None,
    limits: Limits,
    exact: bool,
) -> Lowered:
    """The inference, with counts listed so far that the values left out change no digit.

    What they weigh is at most about exp(-depth). So the depth grows until that is negligible beside
    the evidence, and beside each side of each sentence. A side of no weight may only need larger
    values, so it counts as 0 once it is below any float, and the lists pass every number named.
    """
    first = Lowering(written, sentences, certain, needs, _MARGIN + 15)
    inference = Lowered(first, evidence, limits, exact)
    while (lowering := inference.lowering).truncated and lowering.rows == 1 and not exact:
        within = inference.assuming(given) if given else inference
        asked = [[within.bind(x)] for x in sentences if x is not TRUE and x is not FALSE]
        logs = [within.joint(axes, allow_zero=True).logs for axes in [[], *asked]]
        every, total = np.concatenate(logs), logs[0][0]
        needed = _MARGIN - every[every > -np.inf].min(initial=0) - min(lowering.log_scale[0], 0)
        if every.min() == -np.inf:
            counts = (v for v in lowering.points if lowering.network.variables[v].is_count)
            largest = max((x.value for v in counts for x in lowering.points[v]), default=0)
            is_short = max(lowering.truncated.values()) < largest
            needed = max(needed, _UNDERFLOW - (total if total > -np.inf else 0))
            needed = max(needed, 2 * lowering.depth * is_short)
        if needed <= lowering.depth:
            break
        depth = min(max(needed + 10, 2 * lowering.depth), 4 * lowering.depth)
        deeper = inference.at_depth(depth)
        if depth > _DEEPEST or len(deeper.lowering.errors) > len(lowering.errors):
            # A sentence that all but surely holds has the float 1, whatever its negation has.
            rarest = min(own[0] for own in logs) + min(lowering.log_scale[0], 0)
            if rarest > _MARGIN - lowering.depth:
                break
            names = listed(map(inference.network.quoted, lowering.truncated))
            raise NoExactMethod(
                f"the question or its evidence is impossible, or so rare that {names} would need "
                "too many values"
            )
        inference = deeper
    return inference
