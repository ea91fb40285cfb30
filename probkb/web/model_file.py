"""The file that the served page was opened on, and how the page differs from it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from probkb.display.text import harmless
from probkb.errors import ModelError
from probkb.formats.atomic import version_of
from probkb.formats.files import is_kb
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.words import listed
from probkb.page.board import Json
from probkb.workspace.workspace import Workspace

_MOST_LINES = 100


class ModelFile:
    """`saved` is what the file states. A bundled model has no `path`."""

    def __init__(self, workspace: Workspace, model: str, also: Sequence[str]) -> None:
        path = Path(os.path.expanduser(model))
        self.path = path if path.suffix else None
        # Other formats hold what probkb does not read, such as a layout, which saving would lose.
        self.can_save = bool(self.path and is_kb(self.path))
        self.copy_name = f"{Path(path.name.removesuffix('.gz')).stem}.kb"
        self._bytes = self._read()  # It is read first, so that a change while it loads is seen.
        self.loaded = workspace.load(model, also=also)
        self.saved = self.loaded.kb
        script = self.saved.document.script if self.path else None
        parts = [*script.tables(), *(each.real for each in script.includes())] if script else []
        self._parts = {part: version_of(part) for part in [*parts, *map(Path, also)]}

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes() if self.path and self.path.is_file() else None
        except OSError:
            return None

    def has_changed(self) -> bool:
        """Whether something else has written to it. A file that is gone has nothing to lose."""
        return self._read() not in (self._bytes, None)

    def unsaved(self, kb: KnowledgeBase) -> str:
        """What the file lacks: "edits", or only "facts", or nothing."""
        is_gone = self.path and not self.path.exists()
        if is_gone or _stated(kb) != _stated(self.saved):
            return "edits"
        return "facts" if self.can_save and kb.facts != self.saved.facts else ""

    def json(self, kb: KnowledgeBase) -> Json:
        changed = [self.path] * self.has_changed()
        changed += [part for part, known in self._parts.items() if version_of(part) != known]
        return {
            "name": self.path.name if self.path else "",
            "canSave": self.can_save,
            "changed": harmless(listed(dict.fromkeys(path.name for path in changed if path))),
            "unsaved": self.unsaved(kb),
        }

    def differences(self, kb: KnowledgeBase) -> list[str]:
        """The lines that saving would take out and put in."""
        old, new = (Counter(each.source().splitlines()) for each in (self.saved, kb))
        lines = [*(f"− {x}" for x in old - new), *(f"+ {x}" for x in new - old)]
        return lines[:_MOST_LINES] + ["…"] * (len(lines) > _MOST_LINES)

    def require_savable(self) -> Path:
        """The path to save to. Another program's changes are never written over."""
        if not (self.path and self.can_save):
            raise ModelError("only a .kb file of your own can be saved: press Download instead")
        if self.has_changed():
            raise ModelError(
                f"{self.path.name} has changed on disk, so it was left alone. Download keeps "
                "your version, and Reload shows the file's"
            )
        return self.path

    def save(self, kb: KnowledgeBase) -> list[str]:
        """Write the model and facts, and say what was written."""
        notices = kb.save(path := self.require_savable())
        self.saved, self._bytes = kb, self._read()
        facts = f", with the facts {listed(map(str, kb.facts))}" * bool(kb.facts)
        return [f"Saved to {path.name}{facts}", *notices]

    def rescue(self, kb: KnowledgeBase) -> Path | None:
        """If there are unsaved edits, write them to a folder that only this user can read."""
        if self.unsaved(kb) != "edits":
            return None
        kb.save(path := Path(mkdtemp(prefix="probkb-"), self.copy_name))
        return path


def _stated(kb: KnowledgeBase) -> object:
    """What only an edit changes. The network will not do, since a fact can make it grow."""
    script = kb.document.script
    return script.lines if script else kb.network
