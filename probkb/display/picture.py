"""A diagram as a file, or in a notebook. Graphviz lays it out and paints it."""

from __future__ import annotations

import os
import re
from base64 import b64encode
from dataclasses import replace
from functools import cached_property
from html import escape
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from subprocess import PIPE

from probkb.display.diagram import Diagram, Row
from probkb.display.dot import as_dot
from probkb.display.numbers import json_number
from probkb.display.report import Chance, Report, Result
from probkb.display.text import harmless
from probkb.errors import ModelError, ProbKBError, extra
from probkb.logic.words import how_many
from probkb.processes import has_python, start_python

_FORMATS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot"}
# Graphviz's options. A PNG stops at 12,000 pixels a side, and a PDF at its format's 200 inches.
_OPTIONS = {
    "svg": "",
    "plain": "",
    "png": "-Gbgcolor=white -Gdpi=144 -Gsize=83,83",
    "pdf": "-Gbgcolor=white -Gsize=199,199",
}
# In a process of its own, since Graphviz holds the interpreter's lock and does not hear Ctrl-C.
_PAINTER = """
_, form, options = sys.argv
import pygraphviz
def paint(dot, form, options=""):
    return pygraphviz.AGraph(string=dot).draw(format=form, prog="dot", args=options)
# With no font at all, every letter is silently painted as the same empty box.
if form in ("png", "pdf") and paint("graph {a}", "png") == paint("graph {b}", "png"):
    sys.exit("this system has no fonts. Install one, such as fonts-liberation, or draw to .svg")
sys.stdout.buffer.write(paint(sys.stdin.buffer.read().decode(), form, options))
"""


def can_paint() -> bool:
    return has_python() and find_spec("pygraphviz") is not None


def format_of(path: Path) -> str:
    if path.suffix.lower() not in _FORMATS:
        raise ModelError(f"cannot draw to {path}: end its name in .svg, .png, .pdf or .dot")
    return _FORMATS[path.suffix.lower()]


def painted(dot: str, form: str) -> bytes:
    extra("pygraphviz", "draw")
    with start_python("Graphviz", _PAINTER, form, _OPTIONS[form], errors=PIPE) as done:
        try:
            picture, errors = done.communicate(dot.encode())
        finally:
            done.kill()  # if Ctrl-C has ended the wait
    if done.returncode or not picture:
        reason = errors.decode(errors="replace").strip().rpartition("\n")[2]
        stopped = "it stopped early. Draw fewer variables, or save a .dot file"
        raise ProbKBError(
            f"Graphviz could not draw this: {reason if done.returncode == 1 else stopped}"
        )
    return picture


class Picture(Result):
    """Shows itself in a notebook; without the drawing extra, as a table of what it would show.

    It has `svg` and `dot` as text, its `diagram`, and `save(path)`, which goes by the extension:

    - `.svg`: a transparent background; reads on light and dark pages.
    - `.png`: a white background, at 144 dpi and at most 12,000 pixels a side.
    - `.pdf`: one page, the size of the picture.
    - `.dot`, `.gv`: Graphviz source to edit. It needs no extra.

    Text is set in Helvetica or Arial, or else the system's sans-serif font. PNG and PDF need some
    font installed; in a bare container, add one such as Debian's `fonts-liberation`.

    Beside the bars, cards and arrows:

    - An option in bold: the best one.
    - Ranges such as `37 to 38`: a continuous variable. The ranges are round numbers over the bulk
      of its densities.
    - `(12 others)`: the least probable states together, where there are more than 8.
    - A dashed frame: the members of a family, with a count if some are not drawn.
    - The caption: the facts, first those that span several variables.

    A variable with no number to show lists its states and says why: it depends on an open decision
    or on a param without a value, or its posterior is past the limits. A short expression in the
    params is shown as it is. No bar is an estimate.

    Of a network of over 80 variables, the 20 drawn are around the latest evidence or, if there is
    none, around the variable with the most parents. Each card counts its parents and children that
    are not shown, and its bars still take the whole network into account. Unless `most` is given, a
    family has at most 8 members drawn, first those with evidence.
    """

    def __init__(self, diagram: Diagram) -> None:
        self.diagram = diagram

    @property
    def extent(self) -> str:
        count = sum(node.kind != "utility" for node in self.diagram.nodes)
        return how_many(count, "variable")

    @cached_property
    def dot(self) -> str:
        return as_dot(self.diagram)

    @cached_property
    def svg(self) -> str:
        # Graphviz titles each shape with its identifier, which would pop up under the pointer.
        return re.sub(r"<title>.*?</title>\n", "", painted(self.dot, "svg").decode())

    def save(self, path: str | PathLike[str]) -> None:
        """Write SVG, PNG, PDF or DOT, by the extension."""
        from probkb.formats.atomic import replacing

        target = Path(os.path.expanduser(path))
        form = format_of(target)
        with replacing(target) as temporary:
            if form in ("dot", "svg"):
                temporary.write_bytes((self.dot if form == "dot" else self.svg).encode())
            else:
                temporary.write_bytes(painted(self.dot, form))

    def reports(self, most: int | None = None) -> list[Report]:
        nodes = self.diagram.nodes
        rows = [
            (node.name * (not i), row.state, row.utility if row.p is None else Chance(row.p))
            for node in nodes
            if node.kind != "utility"
            for i, row in enumerate(node.rows or [Row("")])
        ]
        has_utilities = any(isinstance(value, float) for *_, value in rows)
        columns = ["Variable", "State", "P or expected utility" if has_utilities else "P"]
        notes = ["… and more"] * (len(rows[:most]) < len(rows)) + [*self.diagram.caption]
        tables = [replace(node.table, title=node.name) for node in nodes if node.table]
        return [Report("", columns, rows[:most], notes), *tables[:most]]

    def to_json(self) -> dict[str, object]:
        nodes = self.diagram.nodes
        return {
            "nodes": [
                {
                    "name": node.name,
                    "kind": node.kind,
                    "p": {row.state: json_number(row.p) for row in node.rows if row.p is not None},
                }
                for node in nodes
            ],
            "edges": [[edge.tail, edge.head] for edge in self.diagram.edges],
            "caption": list(self.diagram.caption),
        }

    def __repr__(self) -> str:
        return f"<Picture of {self.extent}>"

    def _repr_html_(self) -> str:
        if not can_paint():
            return super()._repr_html_()
        points = re.findall(r'<svg width="([0-9]+)', self.svg)[0]
        names = escape(harmless(", ".join(node.name for node in self.diagram.nodes)[:200]))
        # It shrinks to fit the page only while it stays legible, and scrolls after that.
        return (
            f'<div style="overflow-x:auto"><img alt="A network of {names}" '
            f'style="max-width:100%;min-width:{int(points) * 3 // 4}px" '
            f'src="data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"></div>'
        )
