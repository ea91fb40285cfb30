"""The knowledge base that the tools share: one change at a time, and each call on a budget."""

from __future__ import annotations

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from pathlib import Path

from probkb.agent.saving import confined
from probkb.api import examples
from probkb.engine import Limits, listener
from probkb.errors import ProbKBError, TooLarge
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.words import listed
from probkb.model.memory.report import SourceReport
from probkb.workspace.changes import Change
from probkb.workspace.history import History
from probkb.workspace.workspace import Workspace

_OPERATIONS_PER_SECOND = 1e9
_CALLS_AT_ONCE = 4  # each may take the whole memory limit
_UNDOS = 20
_ADVICE = "Ask about fewer variables at a time, tell more of what is known, or leave out exact"

# Called during work, and just before a change takes effect. A server sets one that raises if the
# call is cancelled.
confirm: ContextVar[Callable[[], None]] = ContextVar("confirm", default=lambda: None)


class Memory(Workspace):
    """A workspace that threads may share, confined to a folder. It ends with the process."""

    root: Path

    def __init__(self, root: Path, seconds: float) -> None:
        if not (folder := Path(os.path.realpath(root))).is_dir():
            raise ProbKBError(f"the root must be a folder, and {root} is not one")
        super().__init__(Limits(operations=seconds * _OPERATIONS_PER_SECOND), folder)
        self.seconds, self.history = seconds, History(_UNDOS)
        self.changing = threading.RLock()
        self._running = threading.Semaphore(_CALLS_AT_ONCE)
        self.notice = ""  # how it started, where that could surprise
        self.saving_notices: list[str] = []  # from the last time that the state was written

    def start(self, model: str | None) -> None:
        """Load the first model, which `undo` cannot take away."""
        if model is not None:
            with self.budget():
                change, notices = self.load_with_notices(model)
                self.loaded, self.notice = change.kb, " ".join([*notices, *change.unmet()][:3])

    def load_with_notices(self, model: str, keep_facts: bool = False) -> tuple[Change, list[str]]:
        """A reader's notices are warnings, which the caller of a tool would never see."""
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            change = self.load(model, keep_facts)
        return change, [str(each.message) for each in caught if each.category is UserWarning]

    def how_to_load(self) -> str:
        return (
            "call remember, or define with .kb text, or load with a file in "
            f"{self.root} or one of the examples {listed(examples(), 20)}"
        )

    def current(self, runs: int = 1) -> KnowledgeBase:
        """A copy for one call, which shares the budget among that many runs of the engine."""
        kb = copy(self.kb)
        if runs > 1:
            kb.limits = Limits(operations=self.limits.operations / runs)
        return kb

    def _become(self, kb: KnowledgeBase, added: SourceReport | None = None) -> None:
        confirm.get()()
        self.loaded = kb

    def path_to_write(self, file: str) -> Path:
        """Where a file really lies, if the tools may write there."""
        return confined(self.root / os.path.expanduser(file), self.root, "write")

    @contextmanager
    def budget(self) -> Iterator[None]:
        """Estimates leave out planning, and cannot count every run. So the clock has a say too."""

        def heed_clock(done: float, whole: float) -> None:
            confirm.get()()
            if time.monotonic() > end:
                raise TooLarge(f"this was stopped after the {self.seconds:g} s allowed. {_ADVICE}")

        with self._running:
            end, token = time.monotonic() + self.seconds, listener.set(heed_clock)
            try:
                confirm.get()()  # It may have been cancelled while it waited for its turn.
                yield
            except TooLarge as error:
                # Its own advice names settings out of a caller's reach.
                if error.operations is not None:
                    error.message = (
                        f"this would take more than the {self.seconds:g} s or "
                        f"{self.limits.memory / 2**30:g} GiB allowed. {_ADVICE}"
                    )
                raise
            finally:
                listener.reset(token)

    # ---- What only a `SavedMemory` has to do

    def catch_up(self) -> None:
        """Before each call, take in any change that was made from outside."""

    def keep_for_redo(self) -> Path | None:
        """A file that holds the model and facts as they are now, if one can be kept."""
        return None

    def close(self) -> None:
        """Let go of any file."""
