"""Saving for an agent: inside the root, and never at the cost of a file."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

from probkb.errors import ProbKBError
from probkb.formats.atomic import replacing
from probkb.formats.document import Document
from probkb.formats.files import format_of, write_file
from probkb.formats.script import Include


def confined(path: Path, root: Path, doing: str) -> Path:
    """Where the path really leads, which must be inside the root."""
    if "\0" in str(path) or not (real := Path(os.path.realpath(path))).is_relative_to(root):
        raise ProbKBError(
            f"cannot {doing} {path}: only files inside {root} may be touched. "
            "Choose one there, or another root"
        )
    return real


def included(document: Document) -> list[Include]:
    """The files that a model includes, directly or not."""
    return document.script.includes() if document.script else []


def save(
    document: Document, path: Path, replace: bool, drop: Iterable[str], confirm: Callable[[], None]
) -> list[str]:
    """Returns notices. A file that is replaced stays, as a numbered backup that loads."""
    format_of(path)
    if os.path.isfile(path):
        if any(each.real == path for each in included(document)):
            raise ProbKBError(f"the model includes {path.name}: choose another name")
        if not replace:
            raise ProbKBError(f"{path.name} exists: choose another name, or pass replace")
    kept = []

    def back_up() -> None:
        confirm()
        if path.exists():
            stem, _, extensions = path.name.partition(".")
            names = (path.with_name(f"{stem}.~{n}~.{extensions}") for n in count(1))
            backup = next(name for name in names if not os.path.lexists(name))
            with replacing(backup) as temporary:
                shutil.copy(path, temporary)
            kept.append(f"The file that was there is now {backup.name}.")

    return write_file(document, path, drop=drop, confirm=back_up) + kept
