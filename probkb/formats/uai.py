"""The format of the UAI inference competitions. Variables and states are known by position."""

from __future__ import annotations

import re

from probkb.formats.document import Document
from probkb.formats.export import Holds
from probkb.formats.nodes import FileNode, FileNodes
from probkb.formats.source import Source
from probkb.formats.tabulation import tabulated
from probkb.model.numeric.rows import BadRow

HOLDS = Holds("a UAI file", name=None, state=None)
_COMMENT = re.compile("#.*")
_WHOLE = re.compile(r"\s*+([0-9]{1,15})(?!\S)")
# aGrUM has the first parent fastest. Its files name each scope, or head the tables in its own word.
_HEADING = re.compile(r"\s*#\s*potentials?\s*$", re.MULTILINE)
_REMARK = re.compile(r"[ \t]*+#.*+")
_NAME = re.compile(r"\s*+#\s*+[^\s(|]++\s*+")
# Any other name could be a person's remark, so it counts only with aGrUM's own spacing.
_AFTER_SCOPES = re.compile(r"   # .*+\n\n\n[0-9]++\n  ")
_CONDITIONAL = re.compile(r"\s\|\s|\([^(|]*+\|")


class _Cursor:
    def __init__(self, source: Source, at: int) -> None:
        self.source, self.at = source, at

    def whole(self, what: str) -> int:
        if not (found := _WHOLE.match(self.source.text, self.at)):
            raise self.source.expected(what, self.at)
        self.at = found.end()
        return int(found[1])

    def words(self, count: int) -> str:
        """At most this many: a table that is cut short is reported by its count."""
        found = re.compile(rf"(?:\s++\S++){{0,{count}}}+").match(self.source.text, self.at)
        assert found
        self.at = found.end()
        return found[0]


def read(written: Source) -> Document:
    # Blanks keep the offsets, by which the comments after the scopes are found again.
    source = Source(
        _COMMENT.sub(lambda found: " " * len(found[0]), written.text),
        written.name,
        written.numbered,
    )
    if not (header := re.match(r"(?i)\s*(BAYES|MARKOV)\b", source.text)):
        raise source.expected("BAYES", 0)
    if header[1].upper() == "MARKOV":
        raise source.error("a MARKOV network has no arrows: only BAYES is read", header.start(1))
    cursor, nodes = _Cursor(source, header.end()), FileNodes()
    for v in range(cursor.whole("the number of variables")):
        size, place = cursor.whole(f"the number of states of variable {v}"), source.line(cursor.at)
        nodes.add(FileNode(str(v), place, "chance", nodes.numbered(size, place)))
    tables, remarks = [], []
    for _ in range(cursor.whole("the number of tables")):
        size = cursor.whole("the size of a scope")
        *parents, child = [str(cursor.whole("a variable")) for _ in range(size)] or [""]
        tables.append(node := nodes.define(child, parents, source.line(cursor.at)))
        node.table = []
        if remark := _REMARK.match(written.text, cursor.at):
            remarks.append(remark[0])
    by_agrum = _HEADING.match(written.text, cursor.at) or (
        len(remarks) == len(tables)
        and (_AFTER_SCOPES.match(written.text, cursor.at) or _are_names(remarks, tables))
    )
    for node in tables:
        count = cursor.whole(f"the size of the table of {node.name}")
        node.place = source.line(cursor.at)
        nodes.counted(node, count, len(node.states))
        node.table = [cursor.words(min(count, len(source.text)))]
        if by_agrum:
            node.parents = node.parents[::-1]
    try:
        return nodes.document()
    except BadRow as error:
        raise BadRow(
            f"{error.message}. If pgmpy wrote this file, that is the likely cause: it puts the "
            "numbers in another order. Save the model from pgmpy as BIF. Tables with evidence "
            "multiplied in, as in the pedigree benchmarks, are not supported",
            error.place,
        ) from None


def _are_names(remarks: list[str], tables: list[FileNode]) -> bool:
    """Whether the comments after the scopes are aGrUM's. One like `# P(C | A, B)` is a person's."""
    if all(map(_NAME.fullmatch, remarks)):
        return True
    node = next((node for node in tables if len(node.parents) > 1), None)
    if node and not any(map(_CONDITIONAL.search, remarks)):
        raise node.error(
            f"the order of the table of {node.name} is uncertain: the comments after the scopes "
            "may be pyAgrum's, which has the first parent fastest. If pyAgrum wrote this file, "
            "make each of them one word, and otherwise remove them"
        )
    return False


def write(document: Document) -> str:
    nodes = tabulated(document.network, HOLDS)
    count = str(len(nodes))
    lines = ["BAYES", count, " ".join(str(len(node.states)) for node in nodes), count]
    for node in nodes:
        scope = [*(parent.name for parent in node.parents), node.name]
        lines.append(" ".join([str(len(scope)), *scope]))
    for node in nodes:
        lines += ["", str(len(node.rows) * len(node.states)), *map(" ".join, node.rows)]
    return "\n".join([*lines, ""])
