"""The current knowledge base, the ways to change it, and its history."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from copy import copy
from pathlib import Path

from probkb import api
from probkb.engine import Limits
from probkb.errors import ModelError, ProbKBError
from probkb.formats.kb import read_fact
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.words import listed
from probkb.model.facts import make_fact
from probkb.queries import revision
from probkb.queries.guards import pointing
from probkb.workspace.changes import Change, FactChange, ModelChange
from probkb.workspace.history import History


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
            raise ModelError(f"no model is loaded: {self._how_to_load()}")
        return self.loaded

    def _how_to_load(self) -> str:
        return f"type load and a file, or {listed(api.examples())}"

    # ---- Preparing a change

    def load(self, model: str, keep_facts: bool = False) -> Change:
        kb = api.load(model, limits=self.limits, root=self.root)
        return self._new_model(kb, keep_facts, Path(self.root or "", os.path.expanduser(model)))

    def define(self, text: str, keep_facts: bool = False) -> Change:
        return self._new_model(api.loads(text, limits=self.limits, root=self.root), keep_facts)

    def _new_model(self, kb: KnowledgeBase, keep_facts: bool, file: Path | None = None) -> Change:
        facts = self.facts_not_in(kb)
        if keep_facts:
            _tell_again(kb, facts)
        return Change(kb, file, () if keep_facts else facts, "load" if file else "define")

    def facts_not_in(self, kb: KnowledgeBase) -> list[str]:
        own = set(kb.facts)
        return [str(fact) for fact in (self.loaded.facts if self.loaded else ()) if fact not in own]

    def edit(self, text: str = "", remove: Sequence[str] = ()) -> ModelChange:
        """Add statements, and then remove variables, as one change."""
        kb = copy(self.kb)
        edits = [kb.edit(text)] if text.strip() or not remove else []
        if remove:
            edits.append(kb.remove(*remove))
        return ModelChange(kb, edits=edits)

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
        kb = copy(self.kb)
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

    # ---- Taking effect

    def commit(self, change: Change) -> None:
        old = self.loaded
        with nullcontext() if old is None else self.history.recording(change.call, old):
            self._become(change.kb)
        if change.file is not None:
            self._own_files.add(os.path.realpath(change.file))

    def undo(self) -> None:
        self._become(self.history.last()[1])
        self.history.pop()

    def _become(self, kb: KnowledgeBase) -> None:
        self.loaded = kb

    def would_overwrite(self, path: Path) -> bool:
        """Whether saving there would replace a file that was neither loaded nor saved here."""
        return os.path.exists(path) and os.path.realpath(path) not in self._own_files

    def save(self, path: Path) -> list[str]:
        """Write the model and facts, and return the format's notices."""
        notices = self.kb.save(path)
        self._own_files.add(os.path.realpath(path))
        return notices


def _tell_again(kb: KnowledgeBase, facts: list[str]) -> None:
    """From their text, since states may have changed their order. One check does, if all fit."""
    with suppress(ProbKBError):
        kb.beliefs = revision.tell_all(kb.beliefs, [read_fact(kb.network, f) for f in facts])
        return
    for fact in facts:
        try:
            kb.tell(read_fact(kb.network, fact))
        except ProbKBError as error:
            error.place = None
            error.message = (
                f'the fact "{fact[:200]}" cannot be kept, so retract it first or leave out '
                f"keep_facts. In the new model, {error.message}"
            )
            raise
