"""What the served page can ask for. Each request is a call or two on a workspace."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import cast

from probkb.display.report import MOST_ROWS, Report, Result
from probkb.display.text import harmless
from probkb.engine import Limits
from probkb.errors import ModelError
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.convert import as_question
from probkb.logic.tree import Probability, Sentence
from probkb.logic.words import quote, quote_state
from probkb.page.board import Board, Json, report_json
from probkb.page.numbers import numbers
from probkb.queries.query import Query
from probkb.workspace.changes import Change
from probkb.workspace.lines import answer_line
from probkb.workspace.operations import offered
from probkb.workspace.workspace import Workspace

_OPERATIONS = offered("page")
_METHODS = ("look", "press", "retract", "reset", "undo", "save", "observe", "tell", "edit")
ACTIONS = (*_METHODS, *_OPERATIONS)


class Session:
    """Each action takes one text. It is a method, or an operation whose row is enough.

    A request that fails changes nothing.
    """

    def __init__(
        self,
        model: str,
        limits: Limits,
        do: Sentence | None = None,
        ask: Sequence[str] = (),
        also: Sequence[str] = (),
    ) -> None:
        self.workspace = Workspace(limits)
        change = self.workspace.load(model, also=also)
        self.workspace.commit(change)
        # Other formats hold what probkb does not read, such as a layout, which saving would lose.
        self._file = change.file if model.lower().endswith(".kb") else None
        self._saved = self._file and self._file.read_bytes()
        self._do, self._asked = do, ask
        self._board: Board | None = None
        self._edition = 0  # of the board, which the page need not be sent twice

    def act(self, action: str, text: str, edition: int) -> Json:
        """The reply to a request, from a page that has this edition of the board."""
        outcome: Change | Result | list[Report] | None
        if action in _METHODS:
            outcome = getattr(self, action)(text)
        else:
            kb = self.workspace.kb
            outcome = answer_line(_OPERATIONS[action], text, kb, self._do, kb.beliefs.needs_symbols)
        if isinstance(outcome, Result):
            outcome = outcome.reports(MOST_ROWS)
        if isinstance(outcome, list):
            return {"reports": list(map(report_json, outcome))}
        state = self.state(outcome.kb if outcome else None, edition)
        if outcome:
            self.workspace.commit(outcome)
        return {"state": state}

    def state(self, kb: KnowledgeBase | None = None, edition: int = 0) -> Json:
        query, board = self._shown(kb or self.workspace.kb)
        facts = [
            {"text": harmless(str(fact)), "buttons": [b for _, b in board.parts(fact) if b]}
            for fact in query.beliefs.facts
        ]
        state = numbers(board, query.after, cast(list[Probability], query.others)) | {
            "facts": facts,
            "questions": [harmless(str(as_question(each))) for each in self._asked],
            "edition": self._edition,
            "canSave": self._file is not None,
        }
        if edition != self._edition:
            words = [[quote(x.name), *map(quote_state, x.states)] for x in board.network.variables]
            state |= {"board": board.json, "words": words}
        return state

    def _shown(self, kb: KnowledgeBase) -> tuple[Query, Board]:
        """What the page keeps up to date, and the board for it, which is new if the model is."""
        query = kb.query(do=self._do, others=self._asked)
        if self._board is None or not self._board.shows(query.network):
            self._board, self._edition = Board(query.beliefs, query.do), self._edition + 1
        return query, self._board

    # ---- Questions

    def look(self, _: str) -> None:
        pass

    def observe(self, about: str) -> Result:
        kb = self.workspace.kb
        if not (about or kb.network.decisions):
            raise ModelError("first type what you want to know about: a variable or a sentence")
        return kb.what_to_observe(about=about or None, do=self._do)

    # ---- Changes

    def tell(self, fact: str) -> Change:
        return self.workspace.tell(fact)

    def edit(self, statements: str) -> Change:
        return self.workspace.edit(statements)

    def press(self, fact: str) -> Change:
        """Tell what a button says, in the place of its variable's last; or take that back."""
        kb = copy(self.workspace.kb)
        _, board = self._shown(kb)
        if (button := board.buttons.get(fact)) is None:
            raise ModelError(f"the model no longer has {fact}: reload the page")
        was_pressed = False
        for position, told in reversed([*enumerate(kb.facts)]):
            parts = board.parts(told)
            others = [part for part, own in parts if not own or own[0] != button[0]]
            if len(others) < len(parts):
                was_pressed |= any(own == button for _, own in parts)
                kb.retract(position)
                for part in others:
                    kb.tell(part)
        if not was_pressed:
            kb.tell(board.fact(*button))
        return Change(kb)

    def retract(self, fact: str) -> Change:
        told = [harmless(str(each)) for each in self.workspace.kb.facts]
        if fact not in told:
            if fact in (harmless(str(each)) for each in self.workspace.kb.query().beliefs.facts):
                raise ModelError(f"{fact} is a report, which only forget removes")
            raise ModelError(f"{fact} is no longer a fact: reload the page")
        return self.workspace.retract(told.index(fact))

    def reset(self, _: str) -> Change:
        kb = copy(self.workspace.kb)
        for position in reversed(range(len(kb.facts))):
            kb.retract(position)
        return Change(kb)

    def undo(self, _: str) -> None:
        self.workspace.undo()

    def save(self, _: str) -> list[Report]:
        """Only ever to the file that the model came from, and not over another's changes."""
        if self._file is None:
            raise ModelError("only a .kb file can be saved from the page: use probkb convert first")
        if self._file.exists() and self._file.read_bytes() != self._saved:
            raise ModelError(f"{self._file} has changed since it was read, so it was left alone")
        notices = self.workspace.save(self._file)
        self._saved = self._file.read_bytes()
        return [Report(f"Saved the model and the facts to {self._file}", notes=notices)]
