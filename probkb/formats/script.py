"""A `.kb` file as its author wrote it: a sequence of statements, with the trivia around them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from probkb.errors import ParseError, Place
from probkb.formats.source import Encoding
from probkb.logic.indices import joined_sets, set_parts
from probkb.logic.sentences import atoms
from probkb.logic.statements import SetLine, Written, parse_statement, trees_in
from probkb.logic.tree import Rows, Text
from probkb.logic.words import QUOTED
from probkb.model.facts import Fact
from probkb.model.network import Network
from probkb.model.variables.names import folded

LINE_END = re.compile(r"\r\n?|\n")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_QUOTED_OR_COMMENT = re.compile(rf"({QUOTED})|(#.*)")
_HAS_EITHER = re.compile("[\"'“‘#]").search


class Subject(NamedTuple):
    """What a statement of the model is about. The utility lines are one subject, with no name."""

    kind: Literal["param", "variable", "utility", "set", "family"]
    name: str = ""


class Include(NamedTuple):
    """`path` is absolute, and `real` is where it led. A file read earlier has no `lines` here."""

    path: Path
    real: Path
    text: str
    lines: tuple[Line, ...]
    is_edited: bool = False  # here, so that the `lines` are no longer the file's


_NOT_OF_THE_MODEL = list, range, Place, Include, type(None)


class Line(NamedTuple):
    """One statement with its comments and line ends, or else one blank or comment line.

    `says` is the subjects of a model's statement, the facts of a `tell`, the place of an
    `expect`, an included file, or None for trivia. A run of `remember` lines is one Line, which
    says the numbers of its reports, so that a large memory makes no edit slow. A `set` line keeps
    the `tables` that were read for it, so that no edit opens a file.
    """

    text: str
    says: tuple[Subject, ...] | list[Fact] | range | Place | Include | None = None
    tables: tuple[Rows, ...] = ()

    def comments(self) -> list[str]:
        rows = LINE_END.split(self.text)
        return [found[2] for row in rows for found in _QUOTED_OR_COMMENT.finditer(row) if found[2]]

    @property
    def subjects(self) -> tuple[Subject, ...]:
        """What the line is about, if it is a statement of the model."""
        return () if isinstance(self.says, _NOT_OF_THE_MODEL) else self.says

    def parsed(self, number: int = 0) -> Written:
        """The line's statement, whose place has its text without the comments."""
        code = _QUOTED_OR_COMMENT.sub(r"\1", LINE_END.sub("\n", self.text))
        written = parse_statement(Place(text=code.removeprefix("\ufeff").strip()), number)
        return with_tables(written, self.tables) if self.tables else written


def with_tables(written: Written, tables: Iterable[Rows]) -> Written:
    """A `set` statement, with these tables in the place of their files' names."""
    assert isinstance(written.statement, SetLine)
    (name, values), known = written.statement, {Text(table.word): table for table in tables}
    parts = [known.get(x, x) if isinstance(x, Text) else x for x in set_parts(values)]
    return written._replace(statement=SetLine(name, joined_sets(parts)))


@dataclass(frozen=True)
class Script:
    """The texts of the `lines`, joined, are the file. They state `network`, and no other."""

    lines: tuple[Line, ...]
    network: Network
    folder: Path  # the real folder in which its includes were looked for
    path: Path | None = None  # the real file, unless it was given as text
    encoding: Encoding = Encoding()  # noqa: RUF009 (a tuple)
    torn: str = ""  # the last line of the file, if it was set aside as a report that was cut short

    @property
    def notice(self) -> str:
        """What to say of a `torn` line."""
        return (
            f"The last line of {self.path and self.path.name} is a report that was cut short, so "
            f"it is set aside: {self.torn!r:.200}."
        )

    @cached_property
    def open_families(self) -> set[str]:
        """The families that a `*` or a clause runs through, so that a new member may matter."""
        lines = (x for x in walk(self.lines) if x.subjects or isinstance(x.says, list))
        return families_in(x.parsed() for x in lines if "*" in x.text or "for" in x.text)

    def tables(self) -> list[Path]:
        """The files that its sets were read from."""
        return [table.file for line in walk(self.lines) for table in line.tables if table.file]

    def includes(self) -> list[Include]:
        return [line.says for line in walk(self.lines) if isinstance(line.says, Include)]


def families_in(statements: Iterable[Written]) -> set[str]:
    """The folded names of the families that these statements mention."""
    trees = (tree for each in statements for tree in trees_in(each.statement))
    return {folded(atom.family) for tree in trees for atom in atoms(tree) if atom.indices}


def real_path(path: Path) -> Path:
    """The path with its links followed. Unlike `Path.resolve`, it never raises on a loop."""
    return Path(os.path.realpath(path))


def text_of(written: Written) -> str:
    """A statement as its author wrote it, or as its tree prints if it has no text."""
    return written.place.text or str(written)


def line_end(lines: tuple[Line, ...]) -> str:
    """The line end that the file already uses, which new lines get too."""
    return next((found[0] for line in lines if (found := LINE_END.search(line.text))), "\n")


def walk(lines: tuple[Line, ...]) -> Iterator[Line]:
    """Each line in the order of reading: an `include` is followed by its file's lines."""
    for line in lines:
        yield line
        if isinstance(line.says, Include):
            yield from walk(line.says.lines)


def split(text: str, source: str) -> Iterator[tuple[str, Place | None]]:
    """Each line's text, and its statement without comments. A break in brackets ends nothing."""
    pieces: list[str] = []
    start = first = depth = 0
    for number, found in enumerate(_LINE.finditer(text, text.startswith("\ufeff")), 1):
        code = bare = found[1]
        if _HAS_EITHER(code):
            bare = _QUOTED_OR_COMMENT.sub("", code)
            code = _QUOTED_OR_COMMENT.sub(r"\1", code) if "#" in code else code
        first = first if pieces else number
        pieces.append(code)
        depth += bare.count("(") + bare.count("{") - bare.count(")") - bare.count("}")
        if depth <= 0 and found[0]:
            statement = "\n".join(pieces).rstrip()
            yield (
                text[start : found.end()],
                Place(source, first, 0, statement) if statement else None,
            )
            pieces, depth, start = [], 0, found.end()
    if depth:
        place = Place(source, first, 0, pieces[0])
        raise ParseError("a bracket opened here is never closed: add its ) or }", place)
