"""What earlier changes replaced, for `undo`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import is_
from typing import NamedTuple

from probkb.errors import ModelError
from probkb.knowledge_base import KnowledgeBase
from probkb.model.memory.report import IsGone, SourceReport

OF_FACTS = ("tell", "retract", "remember")


class HistoryStep(NamedTuple):
    """A change, by its number and the call that made it."""

    number: int
    call: str


class History:
    """The last `most` changes of facts, and the last `most` of the model.

    They are counted apart, so that no run of facts pushes out a model that was replaced. For a
    report, only the report is kept, so that recording it costs the same in a memory of any size.
    """

    def __init__(self, most: int = 100) -> None:
        self.most = most
        self.steps: list[HistoryStep] = []
        self._replaced: dict[HistoryStep, KnowledgeBase] = {}
        self._reports: dict[HistoryStep, SourceReport] = {}
        self._erased: dict[HistoryStep, list[IsGone]] = {}  # what was forgotten since each step

    @contextmanager
    def recording(
        self, call: str, replaced: KnowledgeBase, report: SourceReport | None
    ) -> Iterator[None]:
        """Around a change, which is kept only if the block succeeds."""
        step = HistoryStep(self.steps[-1].number + 1 if self.steps else 1, call)
        try:
            if report:
                self._keep_report(step, report, replaced)
            else:
                self._keep(step, replaced)
            yield
        except BaseException:
            self._forget(step)
            raise
        self.steps.append(step)
        alike = [x for x in self.steps if (x.call in OF_FACTS) == (call in OF_FACTS)]
        for old in alike[: -self.most]:
            self.steps.remove(old)
            self._expire(old)

    def last(self, now: KnowledgeBase) -> tuple[HistoryStep, KnowledgeBase]:
        """The last change, and the state before it. A report that is gone by `now` is no change."""
        while self.steps and self.steps[-1].call == "remember":
            report = self._reports.get(self.steps[-1])
            if own := report and now.horizon.reports.find(report):
                return self.steps[-1], without_reports(now, partial(is_, own))
            self.pop()
        if not self.steps:
            raise ModelError("there is nothing to undo")
        return self.steps[-1], self._recall(self.steps[-1])

    def erase(self, is_gone: IsGone) -> bool:
        """Take some reports out of each earlier state. True if a file had any."""
        for step in self._replaced:
            self._erased.setdefault(step, []).append(is_gone)
        return False

    def pop(self) -> None:
        self._forget(self.steps.pop())

    def _keep(self, step: HistoryStep, kb: KnowledgeBase) -> None:
        self._replaced[step] = kb

    def _recall(self, step: HistoryStep) -> KnowledgeBase:
        erased = self._erased.get(step, ())
        return without_reports(self._replaced[step], lambda x: any(test(x) for test in erased))

    def _keep_report(self, step: HistoryStep, report: SourceReport, before: KnowledgeBase) -> None:
        self._reports[step] = report

    def _expire(self, step: HistoryStep) -> None:
        self._forget(step)

    def _forget(self, step: HistoryStep) -> None:
        for kept in self._replaced, self._reports, self._erased:
            kept.pop(step, None)


def without_reports(kb: KnowledgeBase, is_gone: IsGone) -> KnowledgeBase:
    if gone := list(filter(is_gone, kb.horizon.reports)):
        from probkb.memory.forgetting import forgotten

        return KnowledgeBase(forgotten(kb.document, gone), kb.limits)
    return kb
