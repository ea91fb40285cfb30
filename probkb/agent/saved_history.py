"""The folder in which `undo` finds earlier states, also after a restart."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from probkb.agent.saving import confined, included
from probkb.engine import Limits
from probkb.errors import ParseError, ProbKBError, TooLarge
from probkb.formats.atomic import replacing, sweep
from probkb.formats.files import read_file, read_text, rewrite, text_in, write_file
from probkb.formats.script import Line
from probkb.knowledge_base import KnowledgeBase
from probkb.model.memory.report import IsGone, SourceReport, read_report
from probkb.workspace.history import History, HistoryStep

_STEP = re.compile(r"([1-9][0-9]*)-([a-z]+)\.kb")


def reopened(path: Path, root: Path, limits: Limits, copy: Path | None = None) -> KnowledgeBase:
    """The knowledge base in a saved file or its copy, even if its facts are too costly to check."""
    document = read_file(path, root, copy)
    try:
        return KnowledgeBase(document, limits)
    except TooLarge:  # Checking facts can cost more once some are retracted.
        kb = KnowledgeBase(replace(document, facts=()), limits)
        kb.beliefs = kb.beliefs.with_facts(document.facts)
        return kb


class SavedHistory(History):
    """Each step is also a whole `.kb` file, such as `FILE.history/7-load.kb`.

    That has the lines of any included files. So that `undo` can bring the `include` lines back, a
    plain copy of such a state lies beside it, as `7-load.copy.kb`. The step of a report, such as
    `8-remember.kb`, has only that report's line.
    """

    def __init__(self, state: Path, root: Path, limits: Limits, most: int) -> None:
        super().__init__(most)
        self._state, self._root, self._limits = state, root, limits
        self.folder = Path(f"{state}.history")
        self._confine(self.folder)
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        found = filter(None, map(_STEP.fullmatch, names))
        steps = sorted(HistoryStep(int(each[1]), each[2]) for each in found)
        # Without their state, the steps wait: the file may only have been moved for a while.
        self._orphans, steps = ([], steps) if state.exists() else (steps, [])
        self.steps = [step for step in steps if step.call != "undone"]
        self._undone = [step for step in steps if step.call == "undone"]
        for step in (step for step in self.steps if step.call == "remember"):
            with suppress(ProbKBError):  # A kill may have torn it, or `forget` emptied it.
                text = text_in(self._file(step), root)
                self._reports[step] = read_report(Line(text).parsed(), text, 0)
        with suppress(ProbKBError):
            # A kill between writing a step and writing the state leaves the two the same.
            last = [step for step in self.steps[-1:] if step.call != "remember"]
            if last and text_in(self._truest(last[0]), root) == text_in(state, root):
                self.pop()

    def start_anew(self) -> None:
        """Before a change, put aside the steps of a state that is gone."""
        while self._orphans:
            self._archive(self._orphans.pop())

    def keep_undone(self, kb: KnowledgeBase) -> Path:
        """What `undo` is about to replace, which may hold edits made by hand."""
        step = HistoryStep(self._undone[-1].number + 1 if self._undone else 1, "undone")
        self._write(step, kb)
        self._undone.append(step)
        while len(self._undone) > self.most:
            self._forget(self._undone.pop(0))
        return self._file(step)

    def keep_torn(self, line: str) -> Path:
        """A line that was cut short, which is about to be taken out of the state."""
        name = sha256(data := line.encode()).hexdigest()[:12]
        with replacing(file := self._ready(self.folder / f"torn-{name}.txt")) as temporary:
            temporary.write_bytes(data)
        return file

    def erase(self, is_gone: IsGone) -> bool:
        """Each file loses the lines of those reports. Nobody can tell whose a torn line was."""
        from probkb.memory.forgetting import Eraser

        super().erase(is_gone)
        sweep(self.folder)
        for file in self.folder.glob("torn-*.txt"):
            file.unlink()
        eraser = Eraser(is_gone, lambda text: read_text(text, "kb", self._state, self._root))
        files = sorted(filter(Path.is_file, self.folder.glob("*.kb")))
        return sum(rewrite(self._ready(file), eraser.erased) for file in files) > 0

    def _keep_report(self, step: HistoryStep, report: SourceReport, before: KnowledgeBase) -> None:
        if step.number == 1 and len(before.network):  # The first state is kept for good.
            self._write(step, before)
            self._archive(step)
        with suppress(OSError):  # It serves only `undo` after a restart, so it is not flushed.
            self._ready(self._file(step)).write_text(report.text, "utf-8")
        super()._keep_report(step, report, before)

    def _keep(self, step: HistoryStep, kb: KnowledgeBase) -> None:
        self._write(step, kb)
        if included(kb.document) and self._state.is_file():
            self._confine(self._copy(step))
            with replacing(self._copy(step)) as temporary:
                shutil.copyfile(self._state, temporary)
        super()._keep(step, kb)

    def _recall(self, step: HistoryStep) -> KnowledgeBase:
        """A copy is read afresh, since its included files may have changed."""
        with suppress(ParseError):  # There may be no copy, or those files may be gone.
            return reopened(self._state, self._root, self._limits, self._copy(step))
        if step in self._replaced:
            return super()._recall(step)
        return reopened(self._file(step), self._root, self._limits)

    def _expire(self, step: HistoryStep) -> None:
        """The first state and any model that was replaced whole may exist nowhere else."""
        if step.call in ("load", "define") or (step.number == 1 and step.call != "remember"):
            self._archive(step)
        else:
            self._forget(step)

    def _archive(self, step: HistoryStep) -> None:
        """Keep a step's file for good. It is named by its content, so equal ones are one."""
        with suppress(OSError, ProbKBError):
            self._confine(file := self._file(step))
            file.replace(self.folder / f"kept-{sha256(file.read_bytes()).hexdigest()[:12]}.kb")
            self._forget(step)

    def _forget(self, step: HistoryStep) -> None:
        super()._forget(step)
        for file in self._file(step), self._copy(step):
            with suppress(OSError, ProbKBError):
                self._confine(file)
                file.unlink()

    def _write(self, step: HistoryStep, kb: KnowledgeBase) -> None:
        write_file(kb.document, self._ready(self._file(step)))

    def _ready(self, file: Path) -> Path:
        self._confine(file)
        with suppress(OSError):  # writing says what is wrong
            self.folder.mkdir(0o700)  # the state itself may be private
        return file

    def _file(self, step: HistoryStep) -> Path:
        return self.folder / f"{step.number}-{step.call}.kb"

    def _copy(self, step: HistoryStep) -> Path:
        return self._file(step).with_suffix(".copy.kb")

    def _truest(self, step: HistoryStep) -> Path:
        return self._copy(step) if self._copy(step).exists() else self._file(step)

    def _confine(self, path: Path) -> None:
        confined(path, self._root, "keep the history in")
