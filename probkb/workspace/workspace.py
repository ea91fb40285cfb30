"""The current knowledge base, the ways to change it, and its history."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from copy import copy
from pathlib import Path
from typing import Any

from probkb import api
from probkb.engine import Limits
from probkb.errors import ModelError, ProbKBError
from probkb.formats.kb import parse_fact, read_fact
from probkb.formats.script import split
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.convert import SentenceLike
from probkb.logic.words import listed
from probkb.model.budget import within
from probkb.model.facts import make_fact
from probkb.model.memory.declaring import declared_in, is_declared
from probkb.model.memory.report import SourceReport
from probkb.queries import revision
from probkb.queries.guards import pointing
from probkb.workspace.changes import Change, FactChange, ModelChange, ReportChange
from probkb.workspace.history import History, without_reports


class Workspace:
    """`load`, `edit`, `tell` and the like only return a Change, and `commit` makes it so.

    A caller prepares its reply between the two, so a call that fails or is stopped changes nothing.
    `loaded` is replaced, never changed, so a question sees one set of facts from start to end.
    No file outside `root` is read.
    """

    def __init__(self, limits: Limits | None = None, root: Path | None = None) -> None:
        self.limits, self.root = limits or Limits(), root
        self.loaded: KnowledgeBase | None = None
        self.history = History()
        self._own_files: set[str] = set()  # loaded or saved here

    @property
    def kb(self) -> KnowledgeBase:
        if self.loaded is None:
            raise ModelError(f"no model is loaded: {self.how_to_load()}")
        return self.loaded

    @property
    def kb_or_empty(self) -> KnowledgeBase:
        """No model is needed to remember, recall or edit: an empty memory stands in."""
        return api.loads("", limits=self.limits) if self.loaded is None else self.loaded

    def how_to_load(self) -> str:
        return f"remember something, or type load and a file, or {listed(api.examples())}"

    # ---- Preparing a change

    def load(self, model: str, keep_facts: bool = False, also: Sequence[str] = ()) -> Change:
        kb = api.load([model, *also], limits=self.limits, root=self.root)
        return self._new_model(kb, keep_facts, Path(self.root or "", os.path.expanduser(model)))

    def define(self, text: str, keep_facts: bool = False) -> Change:
        """Reports that are kept are read with the text, so that its rules can mention them."""
        if not any(place for _, place in split(text, "")):
            raise ModelError("the model is empty: give a statement, such as P(Rain) = 0.3")
        if keep_facts:
            text += "".join(f"\n{x.text.rstrip()}" for x in self.kb_or_empty.horizon.reports)
        return self._new_model(api.loads(text, limits=self.limits, root=self.root), keep_facts)

    def _new_model(self, kb: KnowledgeBase, keep_facts: bool, file: Path | None = None) -> Change:
        if keep_facts:
            _remember_again(kb, self._reports_not_in(kb))
            _tell_again(kb, self._facts_not_in(kb), "retract it first or leave out keep_facts")
        return Change(
            kb, file, () if keep_facts else self.lost_in(kb), "load" if file else "define"
        )

    def lost_in(self, kb: KnowledgeBase) -> list[str]:
        """The facts that another knowledge base lacks, and then the lines of such reports."""
        return self._facts_not_in(kb) + [x.text.strip() for x in self._reports_not_in(kb)]

    def _facts_not_in(self, kb: KnowledgeBase) -> list[str]:
        own = set(kb.facts)
        return [str(fact) for fact in self.kb_or_empty.facts if fact not in own]

    def _reports_not_in(self, kb: KnowledgeBase) -> list[SourceReport]:
        own = {report.text.strip() for report in kb.horizon.reports.log}
        return [x for x in self.kb_or_empty.horizon.reports if x.text.strip() not in own]

    def edit(self, text: str = "", remove: Sequence[str] = ()) -> ModelChange:
        """Add statements, and then remove variables, as one change."""
        kb = copy(self.kb_or_empty)
        edits = [kb.edit(text)] if text.strip() or not remove else []
        if remove:
            edits.append(kb.remove(*remove))
        return ModelChange(kb, edits=edits)

    def retype(self, text: str, facts: int) -> ModelChange:
        """An edit of the model's whole text, which had the first so many facts. The rest stay."""
        from probkb.editing.retyping import retyped

        old = self.kb.document
        with within(self.limits.memory):
            document, edit = retyped(old, text)
            kb = KnowledgeBase(document, self.limits)
        _tell_again(kb, list(map(str, old.facts[facts:])), "take it back first")
        return ModelChange(kb, edits=[edit])

    def tell(
        self,
        fact: str,
        likelihood: Sequence[float] | None = None,
        probability: float | None = None,
        replace: bool = False,
    ) -> FactChange:
        """Without numbers, `fact` is whatever may follow `tell` in a .kb file.

        With `replace`, the facts that are only about its variables go.
        """
        _reach(kb := copy(self.kb), fact)
        before = kb.beliefs
        if likelihood is None and probability is None:
            told = read_fact(kb.network, fact)
        else:
            told = pointing(make_fact)(kb.network, fact, likelihood, probability)
        old = revision.only_about(before, told.sentence) if replace else []
        if old:
            kb.beliefs = before.with_facts([x for i, x in enumerate(before.facts) if i not in old])
        told = kb.tell(told)
        dropped, position = [str(before.facts[at]) for at in old], len(kb.facts) - 1
        return FactChange(kb, None, dropped, "tell", before=before, fact=told, position=position)

    def retract(self, fact: str | int) -> FactChange:
        """Digits are a position, unless a variable has that name."""
        kb = copy(self.kb)
        before = kb.beliefs
        if isinstance(fact, str) and re.fullmatch(r"\s*-?[0-9]{1,9}\s*", fact):
            fact = int(fact) if kb.network.names.find(fact) is None else fact
        position = pointing(revision.position)(before, fact)
        gone = kb.retract(position)
        return FactChange(kb, call="retract", before=before, fact=gone, position=position)

    def remember(
        self, sentence: SentenceLike, confidence: Any, source: str | None, at: str | None
    ) -> ReportChange:
        kb = copy(self.kb_or_empty)
        reply = kb.remember(sentence, confidence, source, at)
        return ReportChange(kb, call="remember", reply=reply)

    # ---- Taking effect

    def commit(self, change: Change) -> None:
        report = change.reply.report if isinstance(change, ReportChange) else None
        old = self.loaded if change.call in ("load", "define") else self.kb_or_empty
        with nullcontext() if old is None else self.history.recording(change.call, old, report):
            self._become(change.kb, report)
        if change.file is not None:
            self._own_files.add(os.path.realpath(change.file))

    def undo(self, earlier: KnowledgeBase | None = None) -> None:
        """A caller that already has the `earlier` state from the history may pass it."""
        self._become(earlier or self.history.last(self.kb_or_empty)[1])
        self.history.pop()

    def forget(self, name: str | None, source: str | None) -> tuple[int, list[str]]:
        """Remove reports at once, also from the history, so that `undo` cannot bring them back.

        Returns how many the knowledge base had, and the variables that have gained a prior instead.
        """
        from probkb.memory.forgetting import Selection

        selection, old = Selection(name, source), self.kb_or_empty
        kb = without_reports(old, selection)
        if count := len(old.horizon.reports) - len(kb.horizon.reports):
            self._become(kb)
        stated = [x for x in old.network.derived(declared_in) if _is_stated_in(kb, x)]
        if not self.history.erase(selection) and not count:
            raise selection.nothing_in(old.horizon.reports)
        return count, stated

    def _become(self, kb: KnowledgeBase, added: SourceReport | None = None) -> None:
        """`added` is the one report by which it differs, if that is all."""
        self.loaded = kb

    def would_overwrite(self, path: Path) -> bool:
        """Whether saving there would replace a file that was neither loaded nor saved here."""
        return os.path.exists(path) and os.path.realpath(path) not in self._own_files

    def save(self, path: Path) -> list[str]:
        """Write the model and facts, and return the format's notices."""
        notices = self.kb.save(path)
        self._own_files.add(os.path.realpath(path))
        return notices


def _is_stated_in(kb: KnowledgeBase, name: str) -> bool:
    return name in kb.network.names.exact and not is_declared(kb.network, name)


def _reach(kb: KnowledgeBase, fact: str) -> None:
    """Bring the reported variables that a fact's text mentions into the network."""
    if kb.horizon.reports:
        kb.horizon.require_known(trees := [parse_fact(fact).sentence])
        kb.beliefs = kb.horizon.reaching(trees).beliefs


def _remember_again(kb: KnowledgeBase, reports: list[SourceReport]) -> None:
    if reports:
        from probkb.editing.draft import Draft

        every = kb.horizon.reports
        for report in reports:
            every = every.plus(dataclasses.replace(report, number=every.end))
        kb.restore(Draft(dataclasses.replace(kb.document, reports=every), whole=True).finished())


def _tell_again(kb: KnowledgeBase, facts: list[str], advice: str) -> None:
    """From their text, since states may have changed their order. One check does, if all fit."""
    with suppress(ProbKBError):
        if not kb.horizon.reports:
            kb.beliefs = revision.tell_all(kb.beliefs, [read_fact(kb.network, f) for f in facts])
            return
    for fact in facts:
        try:
            _reach(kb, fact)
            kb.tell(read_fact(kb.network, fact))
        except ProbKBError as error:
            error.place = None
            error.message = (
                f'the fact "{fact[:200]}" cannot be kept, so {advice}. '
                f"In the new model, {error.message}"
            )
            raise
