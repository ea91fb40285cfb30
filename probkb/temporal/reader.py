"""A tracker's sentences, whose names are relative to the current step.

They are read in two stages. First the one resolver runs with `t` bound, in a scope that has the
members of every step, and in which `Rain` is a variable too. Then each name gets its step.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf

from probkb.errors import ModelError, ParseError, ProbKBError
from probkb.logic.claims import QuestionResolver
from probkb.logic.convert import SentenceLike, as_condition, as_question
from probkb.logic.indices import Bindings, Value, member_name
from probkb.logic.mentions import is_linear
from probkb.logic.questions import conditioned
from probkb.logic.sentences import both
from probkb.logic.tree import Atom, Expr, Probability, Sentence
from probkb.logic.words import QUOTED, WORD, listed, quote
from probkb.model.building.resolution import NetworkScope, within_text
from probkb.model.variables.families import member_of
from probkb.temporal.chain import Chain

_LATER = 10**9
_MEMBER = rf"{WORD}\[(?:{QUOTED}|[^\]])*\]"


class _StepScope(NetworkScope):
    """The names at the step `now`. The chain's last step stands in for all that come after it."""

    def __init__(self, chain: Chain, now: int) -> None:
        super().__init__(chain.network, at_values=True)
        self._chain, self._timeline, self._now = chain, chain.timeline, now

    def dated(self, name: str) -> str:
        """The name with its step: `Up[east, 7]` for `Up[east]`, if that is the step now."""
        family, indices = member_of(name) or (name, ())
        if self._timeline.axis_of(family) is None or (not indices and super().spelling(name)):
            return name
        return member_name(family, self._with_step(family, indices))

    def _with_step(self, family: str, indices: Sequence[Value]) -> list[Value]:
        members, found = self._chain.network.members, list(indices)
        if len(found) < max(map(len, members.families[members.family(family) or ""].values())):
            found.insert(self._timeline.axis_of(family) or 0, self._now)
        return found

    def _stand_in(self, name: str) -> str:
        step = self._timeline.step_of(dated := self.dated(name))
        return dated if step is None else self._timeline.moved(dated, self._nearest(step))

    def _nearest(self, step: int) -> int:
        return min(step, self._chain.start + 1)

    def spelling(self, name: str) -> str | None:
        found = super().spelling(stand_in := self._stand_in(name))
        if found is None or stand_in == name:
            return found
        step = self._timeline.step_of(name) if self.dated(name) == name else None
        return self._timeline.moved(found, step)

    def has_state(self, name: str, state: str) -> bool:
        return super().has_state(self._stand_in(name), state)

    def matching(self, family: str, pattern: Sequence[Value]) -> list[str]:
        if (axis := self._timeline.axis_of(family)) is None:
            return super().matching(family, pattern)
        indices = self._with_step(family, pattern)
        if axis >= len(indices) or not isinstance(step := indices[axis], int):
            raise ModelError(
                f"{member_name(family, pattern)} needs one step, such as t or t+1, or none for now"
            )
        indices[axis] = self._nearest(step)
        return [self._timeline.moved(name, step) for name in super().matching(family, indices)]


class StepReader(QuestionResolver):
    """Reads sentences at the step `now`, and renames their variables for the network that is used.

    Without a `shift`, that is the unrolled network. With one, it is the chain's window, whose steps
    are numbered that much lower. `last` is the last step there that has been mentioned.
    """

    def __init__(self, chain: Chain, now: int, shift: int | None) -> None:
        self._chain, self._now, self._shift = chain, now, shift
        self._names = _StepScope(chain, now)
        super().__init__(self._names)
        self.start["t"], self.last = now, now - (shift or 0)

    def state(self, state: str, at: Bindings) -> str:
        """`Side = t` names a state, unless a clause has bound t anew."""
        return state if state == "t" and at.get("t") == self._now else super().state(state, at)

    def of_step(
        self, sentence: SentenceLike | None, do: SentenceLike | None
    ) -> tuple[Sentence | None, Sentence | None]:
        """What a step observes, and what it sets by force."""
        seen, forced, now = self._condition(sentence), self._condition(do), self._now
        return seen and self._renamed(seen, -inf, now), forced and self._renamed(forced, now, now)

    def asked(
        self, sentence: SentenceLike, given: SentenceLike | None, do: SentenceLike | None
    ) -> Probability:
        """The one P term that these arguments make. Its `do` may set only later steps."""
        with within_text(sentence):
            term = self.question(as_question(sentence), self.start)
        term = conditioned(term, self._condition(given))
        if not isinstance(term, Probability):
            raise ParseError(f"{term} is arithmetic, and a tracker gives one probability at a time")
        forced = both(self._condition(do), term.do)
        return Probability(
            self._renamed(term.sentence),
            term.given and self._renamed(term.given),
            forced and self._renamed(forced, self._now + 1),
        )

    def means_the_same_later(
        self,
        sentence: SentenceLike | None,
        do: SentenceLike | None,
        read: tuple[Sentence | None, Sentence | None],
    ) -> bool:
        """Whether what was `read` of this step holds for any. Not so `Rain[7]`, or a test of t."""
        try:
            later = _LaterReader(self._chain, self._now + _LATER, (self._shift or 0) + _LATER)
            return later.of_step(sentence, do) == read
        except ProbKBError:
            return False

    @contextmanager
    def real_steps(self) -> Iterator[None]:
        """Around work in the window, so that its errors name steps as the user counts them."""
        timeline = self._chain.timeline

        def real(found: re.Match[str]) -> str:
            if (step := timeline.step_of(found[0])) is None or found[0] in self._chain.fixed:
                return found[0]
            return timeline.moved(found[0], step + (self._shift or 0))

        try:
            yield
        except ProbKBError as error:
            error.message = re.sub(_MEMBER, real, error.message)
            error.args = (error.message,)
            raise

    def _condition(self, given: SentenceLike | None) -> Sentence | None:
        with within_text(given):
            return (tree := as_condition(given)) and self.sentence(tree, self.start)

    def _renamed(self, part: Expr, first: float = -inf, last: float = inf) -> Expr:
        """The tree with each variable renamed. They must be of the steps from `first` to `last`."""
        if not isinstance(part, Atom):
            return part.map(lambda inner: self._renamed(inner, first, last))
        chain = self._chain
        name = found = self._names.dated(part.variable)
        step: float = -inf  # for a variable outside time
        if (own := chain.timeline.step_of(name)) is not None:
            step = own
            if name not in chain.fixed:
                found = chain.timeline.moved(name, own := own - (self._shift or 0))
                self.last = max(self.last, own)
        if not first <= step <= last:
            raise ModelError(
                f"{quote(name)} is not of step {self._now:,}: a step observes nothing later, and "
                "do sets only the variables of steps not yet taken"
            )
        if self._shift is not None and step < self._now:
            if step == -inf:
                chain.network.index(found)  # An unknown name has an error of its own.
            self._require_kept(name, found)
        return part.renamed(found)

    def _require_kept(self, name: str, in_window: str) -> None:
        chain, names = self._chain, self._chain.network.names
        if (v := names.find(in_window)) is None or names.names[v] not in chain.state(chain.start):
            kept = listed(map(quote, chain.state(self._now - 1))) or "nothing"
            raise ModelError(
                f"the tracker no longer holds {quote(name)}; besides step {self._now:,} it "
                f"has {kept}. For the past, use smooth"
            )


class _LaterReader(StepReader):
    """Knows t only where an index adds to it. Any other use may single out some step.

    A linear index that names the same member of the window at two steps does so at every step.
    """

    def __init__(self, chain: Chain, now: int, shift: int) -> None:
        super().__init__(chain, now, shift)
        self.start.clear()

    def values(self, atom: Atom, indices: tuple[Expr, ...], at: Bindings) -> list[Value]:
        if is_linear(indices, {"t"}):
            at = Bindings(self.loops, {"t": self._now, **at})
        return super().values(atom, indices, at)
