"""Editing a model as one text, in which a line may also be deleted, moved or commented out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from probkb.editing.summary import Edit, summarised
from probkb.errors import ModelError
from probkb.formats import kb
from probkb.formats.document import Document
from probkb.formats.files import read_text, write_text
from probkb.formats.kb_writer import stated
from probkb.formats.script import LINE_END, line_end, real_path, walk
from probkb.model.building.unrolling import unrolled
from probkb.model.facts import Fact

T = TypeVar("T")


def path_of(document: Document) -> Path | None:
    """The file whose text this is, in the folder where its includes were looked for."""
    script = document.script
    return script.folder / script.path.name if script and script.path else None


def in_text(document: Document, saved: Iterable[Fact]) -> int:
    """How many facts the text has: all up to the last that was read from a line, or `saved`.

    The others are no part of the model, and are told again after an edit. As they come last, that
    keeps the order, on which Jeffrey's rule depends.
    """
    lines = walk(document.script.lines) if document.script else ()
    written = {id(fact) for line in lines if isinstance(line.says, list) for fact in line.says}
    written.update(map(id, saved))
    return max((i for i, fact in enumerate(document.facts, 1) if id(fact) in written), default=0)


def editable_text(document: Document, facts: int) -> str:
    """What saving in place would write, with only the first so many facts."""
    own = document.facts[:facts]
    return LINE_END.sub("\n", write_text(replace(document, facts=own), path=path_of(document)))


def retyped(old: Document, text: str) -> tuple[Document, Edit]:
    """The document that this text states, and how its model differs from the old one.

    As in any edit, no file is opened: includes and sets come from what was read at first.
    """
    lines = old.script.lines if old.script else ()
    included = {each.real: each.text for each in old.script.includes()} if old.script else {}
    tables = {real_path(x.file): x.values for line in walk(lines) for x in line.tables if x.file}
    text = LINE_END.sub(line_end(lines), text)
    new = kb.read(text, path_of(old), Path(), _reader(included), _reader(tables), {})
    new.network.name = old.network.name  # Nothing else has seen this network yet.
    if old.script and new.script:
        new = replace(new, script=replace(new.script, encoding=old.script.encoding))
    # Another format is first read as text too, or its 0.50 would seem to have changed to 0.5.
    stood = (old if old.script else read_text(editable_text(old, 0))).network
    last = max(stood.families.last, new.network.families.last)
    before, after = unrolled(stood, last), unrolled(new.network, last)
    shared = [name for name in after.names.names if name in before.names.exact]
    restated = [name for name in shared if stated(before, name) != stated(after, name)]
    return new, summarised(
        replace(old, network=before), replace(new, network=after), before, restated
    )


def _reader(known: Mapping[Path, T]) -> Callable[[Path], T]:
    def read(path: Path) -> T:
        if real_path(path) not in known:
            raise ModelError(
                f"an edit opens no file, and {path.name} was not read with the model: "
                "add this line to the model's own file, and load that again"
            )
        return known[real_path(path)]

    return read
