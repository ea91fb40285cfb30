"""What earlier changes replaced, for `undo`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from probkb.errors import ModelError
from probkb.knowledge_base import KnowledgeBase

_OF_FACTS = ("tell", "retract")


class HistoryStep(NamedTuple):
    """A change, by its number and the call that made it."""

    number: int
    call: str


class History:
    """The last `most` changes of facts, and the last `most` of the model.

    They are counted apart, so that no run of facts pushes out a model that was replaced.
    """

    def __init__(self, most: int = 100) -> None:
        self.most = most
        self.steps: list[HistoryStep] = []
        self._replaced: dict[HistoryStep, KnowledgeBase] = {}

    @contextmanager
    def recording(self, call: str, replaced: KnowledgeBase) -> Iterator[None]:
        """Around a change, which is kept only if the block succeeds."""
        step = HistoryStep(self.steps[-1].number + 1 if self.steps else 1, call)
        try:
            self._keep(step, replaced)
            yield
        except BaseException:
            self._forget(step)
            raise
        self.steps.append(step)
        alike = [x for x in self.steps if (x.call in _OF_FACTS) == (call in _OF_FACTS)]
        for old in alike[: -self.most]:
            self.steps.remove(old)
            self._expire(old)

    def last(self) -> tuple[HistoryStep, KnowledgeBase]:
        if not self.steps:
            raise ModelError("there is nothing to undo")
        return self.steps[-1], self._recall(self.steps[-1])

    def pop(self) -> None:
        self._forget(self.steps.pop())

    def _keep(self, step: HistoryStep, kb: KnowledgeBase) -> None:
        self._replaced[step] = kb

    def _recall(self, step: HistoryStep) -> KnowledgeBase:
        return self._replaced[step]

    def _expire(self, step: HistoryStep) -> None:
        self._forget(step)

    def _forget(self, step: HistoryStep) -> None:
        self._replaced.pop(step, None)
