"""The knowledge base that the tools share: one change at a time, and each call on a budget."""

from __future__ import annotations

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from pathlib import Path

from probkb.agent import saving
from probkb.agent.saved_history import SavedHistory
from probkb.agent.state import StateFile
from probkb.api import examples
from probkb.engine import Limits, listener
from probkb.errors import ProbKBError, TooLarge
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.words import listed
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
    """A workspace that threads may share, confined to a folder, and perhaps kept in a file."""

    def __init__(self, model: str | None, root: Path, state: Path | None, seconds: float) -> None:
        folder, self.seconds = Path(os.path.realpath(root)), seconds
        if not folder.is_dir():
            raise ProbKBError(f"the root must be a folder, and {root} is not one")
        super().__init__(Limits(operations=seconds * _OPERATIONS_PER_SECOND), folder)
        self.folder, self.history = folder, History(_UNDOS)
        self.changing = threading.RLock()
        self._running = threading.Semaphore(_CALLS_AT_ONCE)
        self.notice = ""  # how it started, where that could surprise
        self.saving_notices: list[str] = []  # from the last time that the state was written
        self._state = None if state is None else StateFile(state, folder)
        try:
            if self._state:
                self.history = SavedHistory(self._state.path, folder, self.limits, _UNDOS)
            with self.budget():
                self._start(model, folder)
        except BaseException:
            self.close()
            raise

    def _start(self, model: str | None, folder: Path) -> None:
        if (state := self._state) and (kb := state.read(self.limits)):
            self.loaded = kb
            self.notice = f"The model and facts were resumed from {state.path.name}."
            if model is not None and Path(os.path.realpath(folder / model)) != state.path:
                self.notice += f" {model} was not read: load it to start again from it."
        elif model is not None:
            change, notices = self.load_with_notices(model)
            self.loaded, self.notice = change.kb, " ".join([*notices, *change.unmet()][:3])

    def load_with_notices(self, model: str, keep_facts: bool = False) -> tuple[Change, list[str]]:
        """A reader's notices are warnings, which the caller of a tool would never see."""
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            change = self.load(model, keep_facts)
        return change, [str(each.message) for each in caught if each.category is UserWarning]

    def _how_to_load(self) -> str:
        return (
            "call define with .kb text, or load with a file in "
            f"{self.root} or one of the examples {listed(examples(), 20)}"
        )

    def current(self, runs: int = 1) -> KnowledgeBase:
        """A copy for one call, which shares the budget among that many runs of the engine."""
        kb = copy(self.kb)
        if runs > 1:
            kb.limits = Limits(operations=self.limits.operations / runs)
        return kb

    def catch_up(self) -> None:
        """Read the state again if it was edited, so that no call overlooks or overwrites that."""
        if self._state and self._state.was_edited():
            with self.changing, self.budget():
                if self._state.was_edited():  # It may have been a change that was under way.
                    self.loaded = self._state.read(self.limits) or self.loaded

    def commit(self, change: Change) -> None:
        """To be called holding `changing`. A change that cannot be saved does not happen."""
        if self._state:
            self._state.require_open()
        if isinstance(self.history, SavedHistory):
            self.history.start_anew()
        super().commit(change)

    def keep_for_redo(self) -> Path | None:
        """With a state, a file that holds the model and facts as they are now."""
        if not (self._state and isinstance(self.history, SavedHistory)):
            return None
        self._state.require_open()
        return self.history.keep_undone(self.kb).relative_to(self.folder)

    def _become(self, kb: KnowledgeBase) -> None:
        if self._state:
            self.saving_notices = self._state.write(kb, confirm.get())
        else:
            confirm.get()()
        self.loaded = kb

    def save_as(self, file: str, replace: bool, drop: Iterable[str]) -> list[str]:
        path = saving.confined(self.folder / os.path.expanduser(file), self.folder, "write")
        if self._state and (
            path == self._state.path or f"{self._state.path}.history" == str(path.parent)
        ):
            raise ProbKBError(
                f"{file} holds the state, which is saved already: choose another name"
            )
        return saving.save(self.kb.document, path, replace, drop, confirm.get())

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

    def close(self) -> None:
        if self._state:
            with self.changing:
                self._state.close()
