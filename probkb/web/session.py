"""What the served page can ask for. Each request is a call or two on a workspace.

Every tab shares one session. A change names the version that its tab shows, and is refused if
there is a later one. A question holds no lock, so the page goes on working beside a slow one.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

from probkb.display.report import MOST_ROWS, Result, left_out
from probkb.display.text import harmless
from probkb.editing.retyping import editable_text, in_text, path_of
from probkb.engine import Limits
from probkb.errors import ModelError
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.tree import Sentence
from probkb.model.budget import heed
from probkb.model.facts import Fact
from probkb.model.memory.declaring import ReportFact
from probkb.page.board import STEPS, Button, Json, report_json
from probkb.web.forms import utility_form, variable_form
from probkb.web.model_file import ModelFile
from probkb.web.view import View, Viewer
from probkb.workspace.changes import Change, ModelChange
from probkb.workspace.history import HistoryStep
from probkb.workspace.lines import answer_line
from probkb.workspace.operations import offered
from probkb.workspace.workspace import Workspace

_OPERATIONS = offered("page")
_QUESTIONS = ["look", "observe", "table", "text", "download"]
_EDITS = ["edit", "retype", "remove"]
_CHANGES = ["press", "tell", "retract", "reset", *_EDITS, "undo", "more", "reload", "save"]
ACTIONS = (*_QUESTIONS, *_CHANGES, *_OPERATIONS)
_MOST_UNMET = 5
_STARTED_WITH = "This also makes permanent any edits and facts that the page was started with."
_UNRELOADED = "A reload was undone, so this may write over changes that were made to the file."


class Session:
    """Each action takes one text. It is a method, or an operation whose row is enough.

    A request that fails or is stopped changes nothing.
    """

    def __init__(
        self,
        model: str,
        limits: Limits,
        do: Sentence | None = None,
        ask: Sequence[str] = (),
        also: Sequence[str] = (),
        prepare: Callable[[KnowledgeBase], object] | None = None,
    ) -> None:
        """`prepare` changes the model once it is loaded, for this run alone unless it is saved."""
        self.workspace, self._model, self._also = Workspace(limits), model, also
        self._file = ModelFile(self.workspace, model, also)
        kb = copy(self._file.saved)
        if prepare:
            prepare(kb)
        self.workspace.commit(replace(self._file.loaded, kb=kb))
        self._warning = _STARTED_WITH * bool(prepare)  # what Save must have confirmed
        self._viewer = Viewer(do, ask)
        self._view = self._viewer.view(kb, None)
        self._done: dict[HistoryStep, str] = {}  # what each change did, for Undo to say
        self._changing = threading.Lock()

    def act(self, action: str, text: str, edition: int, version: int | None = None) -> Json:
        """The reply to a page that has this edition of the board and this version of the numbers.

        It has the `state` if that is new to the page. Without a version, no change is refused.
        """
        reply: Json
        if action in _CHANGES:
            with self._changing:
                is_stale = version not in (None, self._view.version)
                reply = {"isStale": True} if is_stale else getattr(self, action)(text) or {}
                view = self._view
        else:
            view = self._view
            reply = self._answer(view, action, text)
        if version != view.version:
            reply["state"] = view.json(edition)
        steps = self.workspace.history.steps[-1:]
        undoes = harmless(self._done.get(steps[0], "")) if steps else ""
        return reply | {"file": self._file.json(self.workspace.kb), "undoes": undoes}

    def state(self) -> Json:
        return self._view.json(0)

    def rescue(self) -> Path | None:
        """As the server ends: a file that has any unsaved edits."""
        return self._file.rescue(self.workspace.kb)

    # ---- Questions

    def _answer(self, view: View, action: str, text: str) -> Json:
        found: Result | Json
        if action in _QUESTIONS:
            found = getattr(self, action)(view, text)
        else:
            exact = view.kb.beliefs.needs_symbols
            found = answer_line(_OPERATIONS[action], text, view.kb, self._viewer.do, exact)
        if isinstance(found, Result):
            found = {"reports": list(map(report_json, found.reports(MOST_ROWS)))}
        return found

    def look(self, *_: object) -> Json:
        """It has no answer of its own, but every reply has the news."""
        return {}

    def observe(self, view: View, about: str) -> Result:
        if not (about or view.kb.network.decisions):
            raise ModelError("first type what you want to know about: a variable or a sentence")
        return view.kb.what_to_observe(about=about or None, do=self._viewer.do)

    def table(self, view: View, name: str) -> Json:
        """A variable's table, or without a name, that of the utilities."""
        if not name:
            return {"form": utility_form(view.kb.network)}
        query = view.kb.query(lists=[name])
        return {"form": variable_form(query.network, query.variables[0])}

    def text(self, *_: object) -> Json:
        """The model's text, and the `source` that an error in it will name."""
        document = self.workspace.kb.document
        text = editable_text(document, in_text(document, self._file.saved.facts))
        return {"text": text, "source": str(path_of(document) or "")}

    def download(self, *_: object) -> Json:
        return {"text": self.workspace.kb.source(), "name": self._file.copy_name}

    # ---- Changes

    def _commit(self, change: Change, done: str) -> None:
        """Make it so, once the page's numbers are ready. `done` tells Undo and other tabs of it."""
        view = self._viewer.view(change.kb, self._view, done)
        heed()
        self.workspace.commit(change)
        self._view, self._done[self.workspace.history.steps[-1]] = view, done

    def _commit_model(self, change: Change, done: str) -> Json:
        """The reply says what was done, and which `expect` lines now fail."""
        unmet = change.unmet()
        self._commit(change, done)
        return _said(done, *unmet[:_MOST_UNMET], *left_out(_MOST_UNMET, len(unmet), "expect lines"))

    def _commit_edit(self, change: ModelChange) -> Json:
        """The reply has the first variable that was added or changed, for the page to show."""
        (edit,) = change.edits
        done = str(edit) if edit.to_json() else "Edited, with no change to any variable"
        about = [harmless(name) for name in (*edit.added, *edit.changed)[:1]]
        return self._commit_model(change, done) | {"about": about}

    def tell(self, fact: str) -> None:
        change = self.workspace.tell(fact)
        self._commit(change, f"Told {change.fact}")

    def press(self, said: str) -> None:
        """Tell what a button says, or take that back.

        A variable's new state takes the very place of its old one, in a single step, since the
        facts that follow a decision have no meaning without one.
        """
        kb, board = copy(self.workspace.kb), self._view.board
        if (button := board.buttons.get(said)) is None:
            raise ModelError(f"the model no longer has {said}")
        facts: list[Fact] = []
        old: Button | None = None
        for fact in kb.beliefs.facts:
            parts = [] if isinstance(fact, ReportFact) else board.parts(fact)
            own = [each for _, each in parts if each and each[0] == button[0]]
            if own and not old:
                old, new = own[0], replace(fact, sentence=board.sentence(*button))
                facts.append(new)
            others = (replace(fact, sentence=x.sentence) for x, each in parts if each not in own)
            facts += others if own else [fact]
        if old:
            kb.beliefs = kb.beliefs.with_facts(facts).checked()
        else:
            kb.tell(board.fact(*button))
        if old == button:
            kb.retract(kb.facts.index(new))
        self._commit(Change(kb, call="tell"), f"{'Took back' if old == button else 'Told'} {said}")

    def retract(self, fact: str) -> None:
        told = [harmless(str(each)) for each in self.workspace.kb.facts]
        if fact not in told:
            raise ModelError(f"{fact} is not a fact that was told")
        self._commit(self.workspace.retract(told.index(fact)), f"Took back {fact}")

    def reset(self, _: str) -> None:
        kb = copy(self.workspace.kb)
        for position in reversed(range(len(kb.facts))):
            kb.retract(position)
        self._commit(Change(kb, call="retract"), "Took back every fact")

    def edit(self, statements: str) -> Json:
        return self._commit_edit(self.workspace.edit(statements))

    def retype(self, text: str) -> Json:
        facts = in_text(self.workspace.kb.document, self._file.saved.facts)
        return self._commit_edit(self.workspace.retype(text, facts))

    def remove(self, name: str) -> Json:
        return self._commit_edit(self.workspace.edit(remove=[name]))

    def undo(self, _: str) -> Json:
        step, earlier = self.workspace.history.last(self.workspace.kb)
        view = self._viewer.view(earlier, self._view, f"Undone: {self._done[step]}")
        heed()
        self.workspace.undo(earlier)
        self._view = view
        if step.call == "load":
            self._warning = _UNRELOADED
        return _said(view.done)

    def more(self, _: str) -> None:
        """Show further steps of a model without end."""
        viewer = replace(self._viewer, last=self._view.board.network.families.last + STEPS)
        view = viewer.view(self.workspace.kb, self._view, "Showed more steps")
        heed()
        self._viewer, self._view = viewer, view

    # ---- The file

    def reload(self, _: str) -> Json:
        file = ModelFile(self.workspace, self._model, self._also)
        reply, self._file = self._commit_model(file.loaded, "Reloaded the file"), file
        return reply

    def save(self, confirmed: str) -> Json:
        kb = self.workspace.kb
        self._file.require_savable()
        if self._warning and not confirmed and (lines := self._file.differences(kb)):
            return {"confirm": [self._warning, *map(harmless, lines)]}
        said, self._warning = self._file.save(kb), ""
        # The text now has the facts, so every tab must fetch it again.
        self._view = replace(self._view, version=self._view.version + 1, done=said[0])
        return _said(*said)


def _said(*lines: str) -> Json:
    return {"said": list(map(harmless, lines))}
