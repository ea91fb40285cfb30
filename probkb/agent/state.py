"""The file in which the tools' knowledge base outlives the process."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from probkb.agent.saving import confined, included
from probkb.engine import Limits
from probkb.errors import ProbKBError, TooLarge, extra
from probkb.formats.atomic import sweep
from probkb.formats.document import Document
from probkb.formats.files import is_kb, read_file, text_now, write_file
from probkb.knowledge_base import KnowledgeBase

Version: TypeAlias = tuple[int, ...] | None  # of a file, which has none if it is not there


class StateFile:
    """A `.kb` file inside the root, which this process alone may use until it closes or dies."""

    def __init__(self, path: Path, root: Path) -> None:
        self.path, self._root = Path(os.path.realpath(root / path)), root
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
        self._known: dict[Path, Version] = {self.path: _version(self.path)}

    def read(self, limits: Limits) -> KnowledgeBase | None:
        """What was last written, if anything was."""
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            return None
        version, kb = _version(self.path), opened(read_file(self.path, self._root), limits)
        self._watch(kb, version)
        return kb

    def was_edited(self) -> bool:
        """Whether something else has written the file, or one that it includes."""
        return any(_version(path) not in (None, known) for path, known in self._known.items())

    def require_open(self) -> None:
        if not self._lock.is_locked:
            raise ProbKBError(f"these tools are closed, so {self.path} can no longer be changed")
        self._confine()

    def write(self, kb: KnowledgeBase, confirm: Callable[[], None]) -> list[str]:
        """Returns a notice of each line that changed unasked."""
        self.require_open()
        notices = write_file(kb.document, self.path, confirm=confirm)
        self._watch(kb, _version(self.path))
        said, self._said = self._said, set(notices)  # Each write works them out again.
        return [notice for notice in notices if notice not in said]

    def _watch(self, kb: KnowledgeBase, version: Version) -> None:
        """An included file that is no longer what the model was made from counts as edited."""
        known = {self.path: version}
        for each in included(kb.document):
            own = _version(each.real)
            known.setdefault(each.real, own if text_now(each) == each.text else None)
        self._known = known

    def close(self) -> None:
        self._lock.release()

    def _confine(self) -> None:
        confined(self.path, self._root, "keep the state in")


def _version(path: Path) -> Version:
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def opened(document: Document, limits: Limits) -> KnowledgeBase:
    """The knowledge base, even if its facts have become too costly to check."""
    try:
        return KnowledgeBase(document, limits)
    except TooLarge:  # checking facts can cost more once some are retracted
        kb = KnowledgeBase(replace(document, facts=()), limits)
        kb.beliefs = kb.beliefs.with_facts(document.facts)
        return kb
