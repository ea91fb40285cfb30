"""Keeping the tools' knowledge base in a file, so that it outlives the process."""

from __future__ import annotations

import os
from pathlib import Path

from probkb.agent.memory import Memory, confirm
from probkb.agent.saved_history import SavedHistory, reopened
from probkb.agent.saving import confined, included
from probkb.errors import ProbKBError, extra
from probkb.formats.atomic import Version, sweep, version_of
from probkb.formats.files import append_report, is_kb, rewrite, text_now, write_file
from probkb.knowledge_base import KnowledgeBase
from probkb.model.memory.report import SourceReport
from probkb.workspace.changes import Change


class SavedMemory(Memory):
    """A memory that writes each change to a `.kb` file inside the root, before it takes effect.

    This process alone may use the file, until it closes the memory or dies.
    """

    history: SavedHistory

    def __init__(self, root: Path, seconds: float, path: Path) -> None:
        super().__init__(root, seconds)
        self.path = Path(os.path.realpath(self.root / path))
        self._confine()
        if not is_kb(self.path):
            raise ProbKBError(f"the state is a .kb file, so its name ends in .kb, unlike {path}")
        filelock = extra("filelock", "agent")
        # Saving replaces the file, so a lock on the file itself would not last.
        self._lock = filelock.FileLock(f"{self.path}.lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise ProbKBError(
                f"another probkb is using {self.path}: stop it, or choose another state file"
            ) from None
        except OSError as error:
            raise ProbKBError(f"cannot write beside {self.path}: {error.strerror}") from None
        sweep(self.path.parent)
        self._said: set[str] = set()
        self._known: dict[Path, Version] = {self.path: version_of(self.path)}

    def start(self, model: str | None) -> None:
        """Resume the saved state if there is one, and otherwise load the model."""
        self.history = SavedHistory(self.path, self.root, self.limits, self.history.most)
        self._read()
        if self.loaded is None:
            super().start(model)
            return
        self.notice = (
            f"The model and facts were resumed from {self.path.name}. {self.notice}".strip()
        )
        if model is not None and Path(os.path.realpath(self.root / model)) != self.path:
            self.notice += f" {model} was not read: load it to start again from it."

    def catch_up(self) -> None:
        """Read the file again if it was edited, so that no call overlooks or overwrites that."""
        if self._was_edited():
            with self.changing:
                if self._was_edited():  # It may have been a change that was under way.
                    self._read()

    def commit(self, change: Change) -> None:
        """The caller holds `changing`. A change that cannot be saved does not happen."""
        self._require_open()
        self.history.start_anew()
        super().commit(change)

    def forget(self, name: str | None, source: str | None) -> tuple[int, list[str]]:
        self._require_open()
        self.notice, self.saving_notices = "", []  # They may quote a torn line.
        return super().forget(name, source)

    def keep_for_redo(self) -> Path:
        self._require_open()
        return self.history.keep_undone(self.kb).relative_to(self.root)

    def path_to_write(self, file: str) -> Path:
        path = super().path_to_write(file)
        if path == self.path or path.parent == self.history.folder:
            raise ProbKBError(
                f"{file} holds the state, which is saved already: choose another name"
            )
        return path

    def close(self) -> None:
        with self.changing:
            self._lock.release()

    def _read(self) -> None:
        """Take on what was last written, unless the file is missing or empty."""
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            return
        with self.budget():
            version, kb = version_of(self.path), reopened(self.path, self.root, self.limits)
        if (script := kb.document.script) and script.torn:
            file = self.history.keep_torn(script.torn).relative_to(self.root)
            self.notice = f"{script.notice} It is kept in {file.as_posix()}."
            self.saving_notices = [self.notice]
            rewrite(self.path, str)
            version = version_of(self.path)
        self._watch(kb, version)
        self.loaded = kb

    def _become(self, kb: KnowledgeBase, added: SourceReport | None = None) -> None:
        self._require_open()
        if added and self._appended(kb, added):
            self._known[self.path], self.loaded = version_of(self.path), kb
            return
        notices = write_file(kb.document, self.path, confirm=confirm.get())
        self._watch(kb, version_of(self.path))
        said, self._said = self._said, set(notices)  # Each write works them out again.
        self.saving_notices += [notice for notice in notices if notice not in said]
        self.loaded = kb

    def _appended(self, kb: KnowledgeBase, report: SourceReport) -> bool:
        """Append the report's line, if the file lacks nothing else."""
        old, new = (each.document.script for each in (self.kb_or_empty, kb))
        if old is not new and (old and old.lines) != (new and new.lines):
            return False
        confirm.get()()
        return append_report(self.path, new, report)

    def _was_edited(self) -> bool:
        """Whether something else has written the file, one that it includes, or a set's."""
        return any(version_of(path) not in (None, known) for path, known in self._known.items())

    def _watch(self, kb: KnowledgeBase, version: Version) -> None:
        """An included file that is no longer what the model was made from counts as edited."""
        known = {self.path: version}
        for each in included(kb.document):
            own = version_of(each.real)
            known.setdefault(each.real, own if text_now(each) == each.text else None)
        for table in kb.document.script.tables() if kb.document.script else ():
            known.setdefault(table, version_of(table))
        self._known = known

    def _require_open(self) -> None:
        if not self._lock.is_locked:
            raise ProbKBError(f"these tools are closed, so {self.path} can no longer be changed")
        self._confine()

    def _confine(self) -> None:
        confined(self.path, self.root, "keep the state in")
