"""Filtering one step at a time, by the forward algorithm."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from probkb.engine import Beliefs, Inference
from probkb.errors import ImpossibleEvidence, ModelError
from probkb.logic.convert import SentenceLike, as_condition, as_sentence
from probkb.logic.sentences import both
from probkb.logic.tree import Sentence
from probkb.model.numeric.numbers import Floats
from probkb.temporal.chain import Chain, weighed
from probkb.temporal.opening import Opening, belief_in, log_scale, log_weight
from probkb.temporal.reader import StepReader
from probkb.temporal.recursion import Transition, logs_of
from probkb.temporal.steps import Irregular

_REMEMBERED_CELLS, _REMEMBERED_STEPS = 1 << 22, 256
_ONLY = np.zeros(1, np.int64)


class _Move(NamedTuple):
    """What a step observes and forces, as named in the chain's window, and its term."""

    seen: Sentence | None
    forced: Sentence | None
    transition: Transition
    log_scale: float


class Tracker:
    """`t` is the current step, and `log_likelihood` that of all that was observed.

    In its sentences `Rain` is `Rain[t]`, and `Up[east]` is `Up[east, t]`.

    It works in floats. Of earlier steps it keeps only what the current one depends on. It pickles,
    a failed step changes nothing, and facts told later do not reach it. `step()` without a sentence
    says that nothing was seen. Its limits are those of a `Trajectory`.
    """

    def __init__(
        self, beliefs: Beliefs, given: SentenceLike | None = None, do: SentenceLike | None = None
    ) -> None:
        self._opening = opening = Opening(beliefs, given, do)
        try:
            self._chain = Chain(beliefs.network, beliefs.limits)
        except Irregular as error:
            message = f"{error.message}, so it cannot be tracked: use filter, or P with given"
            raise ModelError(message, error.place) from None
        self._last = max(self._chain.start, opening.last)  # of the opening
        self._base = log_weight(opening.prepare(self._last))
        self.t, self.log_likelihood = opening.timeline.first - 1, 0.0
        self._seen: list[Sentence | None] = []  # in the opening
        self._forced: list[Sentence | None] = []
        self._belief: Floats = np.empty(0)
        self._latest: tuple[Floats, Sentence | None, Sentence | None] | None = None
        self._moves: dict[object, _Move] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_moves": {}}

    def __repr__(self) -> str:
        return f"<Tracker at step {self.t}>"

    def step(self, sentence: SentenceLike | None = None, *, do: SentenceLike | None = None) -> None:
        """Move one step on, with some of its variables set by force, and observe the sentence."""
        try:
            if self.t < self._last:
                self._open(sentence, do)
            else:
                self._advance(self._move(sentence, do))
        except ImpossibleEvidence:
            seen = "true" if sentence is None else as_sentence(sentence)
            raise ImpossibleEvidence(
                f'step {self.t + 1:,} is impossible: "{seen}" has '
                "probability 0, given the steps before it and the facts. Correct it, or the model"
            ) from None

    def P(
        self,
        sentence: SentenceLike,
        given: SentenceLike | None = None,
        *,
        do: SentenceLike | None = None,
    ) -> float:
        """The probability of a sentence about now or later. `do` sets variables of later steps."""
        names = self._names(self.t, self._latest is not None)
        asked = names.asked(sentence, given, do)
        with names.real_steps():
            if self._latest is None:
                inference = self._opened(names.last, asked.given, asked.do, asked.sentence)
            else:
                before, seen, done = self._latest
                inference = self._chain.window(names.last).prepare(
                    asked.sentence, given=both(seen, asked.given), do=both(done, asked.do)
                )
                inference = weighed(
                    inference, self._chain.state(self._chain.start), logs_of(before)
                )
            weights = inference.joint([inference.bind(asked.sentence)], allow_zero=True)
        if not weights.possible.any():
            raise ImpossibleEvidence(
                f"at step {self.t:,} the condition has probability 0: drop it, or correct the model"
            )
        return float(weights.probability)

    def _names(self, now: int, late: bool) -> StepReader:
        return StepReader(self._chain, now, now - self._chain.start - 1 if late else None)

    def _opened(
        self, last: int, seen: Sentence | None, forced: Sentence | None, *asked: Sentence
    ) -> Inference:
        return self._opening.prepare(
            last, [*self._seen, seen], *asked, forced=[*self._forced, forced]
        )

    def _open(self, sentence: SentenceLike | None, do: SentenceLike | None) -> None:
        seen, forced = self._names(now := self.t + 1, False).of_step(sentence, do)
        inference = self._opened(now, seen, forced)
        base = self._base  # an intervention may change the weight of the facts
        if forced is not None:
            base = log_weight(self._opening.prepare(now, forced=[*self._forced, forced]))
        total = log_weight(inference) - base
        state = map(inference.network.names.find, self._chain.state(now))
        inference.require_decided(v for v in state if v is not None)
        if now == self._last:
            self._belief = belief_in(inference, self._chain.state(now))
        self._seen, self._forced = [*self._seen, seen], [*self._forced, forced]
        self.t, self.log_likelihood, self._base = now, total, base

    def _move(self, sentence: SentenceLike | None, do: SentenceLike | None) -> _Move:
        key = tuple(x if x is None or type(x) is str else as_condition(x) for x in (sentence, do))
        if (move := self._moves.get(key)) is None:
            chain, names = self._chain, self._names(self.t + 1, True)
            seen, forced = names.of_step(sentence, do)
            with names.real_steps():
                inference = chain.window(chain.start + 1).prepare(given=seen, do=forced)
                transition, scale = chain.moves(inference)
            move = _Move(seen, forced, transition, scale + log_scale(inference))
            if len(self._moves) >= min(_REMEMBERED_STEPS, _REMEMBERED_CELLS / transition.logs.size):
                self._moves.clear()
            if names.means_the_same_later(sentence, do, (seen, forced)):
                self._moves[key] = move
        return move

    def _advance(self, move: _Move) -> None:
        belief, ones = self._belief.copy(), np.ones((2, len(self._belief)))
        done, weight = move.transition.run(belief, ones[:1], _ONLY, ones[1:])
        if not done:
            raise ImpossibleEvidence("")
        self._latest, self._belief = (self._belief, move.seen, move.forced), belief
        self.t, self.log_likelihood = self.t + 1, self.log_likelihood + weight + move.log_scale
