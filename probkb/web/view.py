"""One moment of the served page: a knowledge base, with its board and its numbers."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import cast

from probkb.display.text import harmless
from probkb.errors import ModelError, ProbKBError, UnknownName
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.convert import as_question
from probkb.logic.tree import Probability, Sentence
from probkb.logic.words import quote, quote_state
from probkb.model.memory.declaring import ReportFact
from probkb.page.board import Board, Json, with_steps
from probkb.page.numbers import numbers


@dataclass(frozen=True)
class View:
    """`kb` has every step that the board shows, so that a question is about just those.

    Each change has a new `version`. The board has a new `edition` only if the model has changed.
    """

    kb: KnowledgeBase
    board: Board
    drawing: Json  # the board as the page takes it, and the words that the box completes
    numbers: Json
    version: int
    edition: int
    done: str  # the change that led to it

    def json(self, edition: int) -> Json:
        """For a page that has this edition of the board, which it need not be sent twice."""
        found = self.numbers | {"version": self.version, "edition": self.edition}
        found["done"] = harmless(self.done)
        return found if edition == self.edition else found | self.drawing


@dataclass(frozen=True)
class Viewer:
    """What the page shows of any knowledge base. `last` is the least step in time to reach."""

    do: Sentence | None
    asked: Sequence[str]
    last: int | None = None

    def view(self, kb: KnowledgeBase, before: View | None, done: str = "") -> View:
        kb = copy(kb)
        kb.beliefs = with_steps(kb.beliefs, self.last)
        # A question about a variable that was removed is left out, until Undo brings that back.
        asked = [each for each in self.asked if not before or _can_ask(kb, each)]
        try:
            query = kb.query(do=self.do, others=asked)
            beliefs = query.after
        except UnknownName as error:
            if before:
                raise ModelError(f"this page needs do({self.do}), and {error.message}") from None
            raise
        if before and before.board.shows(query.network):
            board, drawing, edition = before.board, before.drawing, before.edition
        else:
            board = Board(query, kb.document.script)
            words = [[quote(x.name), *map(quote_state, x.states)] for x in board.network.variables]
            drawing = {"board": board.json, "words": words}
            edition = before.edition + 1 if before else 1
        facts = [
            board.fact_json(fact) | {"fixed": "a report" * isinstance(fact, ReportFact)}
            for fact in beliefs.facts
        ]
        found = numbers(board, beliefs, cast(list[Probability], query.others))
        found |= {"facts": facts, "questions": [harmless(str(as_question(x))) for x in asked]}
        return View(kb, board, drawing, found, before.version + 1 if before else 1, edition, done)


def _can_ask(kb: KnowledgeBase, question: str) -> bool:
    try:
        query = kb.query(others=[question], whole=False)
        query.network.mentioned(*query.others)
    except ProbKBError:
        return False
    return True
