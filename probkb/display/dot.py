"""A diagram in Graphviz's DOT language. Each node is a card, written as an HTML-like label.

Text lies only on filled cards, and arrows are mid-grey, so it reads on a page of any colour.
"""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from itertools import chain, groupby

from probkb.display.content import Report
from probkb.display.diagram import Diagram, Edge, Group, Node, Row
from probkb.display.numbers import filled, number, percent
from probkb.display.text import cell_text, harmless
from probkb.model.variables.graph import strong_components

_INK, _FAINT, _ARROW, _PATH, _WHITE = "#1b2430", "#55606e", "#838d9b", "#d6409f", "#ffffff"
# Border, fill, bar and the bar's track.
_COLOURS = {
    "chance": ("#8fa3bd", "#fbfcfe", "#3b82d6", "#e3e9f1"),
    "evidence": ("#d98a0b", "#fff4dc", "#e39417", "#f3e1bb"),
    "decision": ("#3f9463", "#e8f6ed", "#3f9463", "#cfe7d8"),
    "utility": ("#8a6bc9", "#f1ebfc", "", ""),
}
_BAR = 72  # points
_MOST_STATES = 8


def as_dot(diagram: Diagram) -> str:
    font = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": 11, "fontcolor": _INK}
    graph = spacing(diagram) | {"bgcolor": "transparent", "pad": 0.15}
    lines = [
        f"graph {_attributes(graph | font, _caption(diagram))}",
        f"node {_attributes(font | {'shape': 'box', 'height': 0.3, 'margin': '0.11,0.07'})}",
        f"edge {_attributes({'color': _ARROW, 'penwidth': 1.3, 'arrowsize': 0.8})}",
        *(f"n{i} {_node(node)}" for i, node in enumerate(diagram.nodes)),
        *(f"subgraph cluster{i} {{{_group(group)}}}" for i, group in enumerate(diagram.groups)),
        *(f"n{edge.tail} -> n{edge.head} {_edge(edge)}".rstrip() for edge in diagram.edges),
    ]
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def spacing(diagram: Diagram) -> dict[str, object]:
    """Graphviz's settings for a graph of this shape."""
    layers = _layers(diagram)
    widest = max(layers, default=0)
    # A card is about twice as wide as it is high, so long layers fit better as columns.
    across = widest > max(5, 1.2 * len(layers)) if diagram.across is None else diagram.across
    graph: dict[str, object] = {"rankdir": "LR" if across else "TB", "nodesep": 0.25}
    graph["ranksep"] = round(min(max(0.09 * widest, 0.5), 2.5), 2)
    if len(diagram.edges) > 300:  # the last refinements of a layout take nearly all of its time
        graph |= {"nslimit": 2, "mclimit": 0.3}
    return graph


def _layers(diagram: Diagram) -> list[int]:
    """How many nodes lie at each depth. An arrow that closes a cycle does not count."""
    parents: list[list[int]] = [[] for _ in diagram.nodes]
    for edge in diagram.edges:
        parents[edge.head] += [edge.tail] * (edge.kind != "fact")
    depth: dict[int, int] = {}
    for i in chain(*strong_components(parents)):
        depth[i] = 1 + max((depth.get(parent, 0) for parent in parents[i]), default=0)
    return list(Counter(depth.values()).values())


def _attributes(values: dict[str, object], label: str = "") -> str:
    parts = [f'{name}="{value}"' for name, value in values.items()]
    parts += [f"label=<{label}>"] * bool(label)
    return f"[{' '.join(parts)}]" if parts else ""


def _group(group: Group) -> str:
    frame: dict[str, object] = {"style": "rounded,dashed", "color": _ARROW, "labeljust": "l"}
    title = _table([[_cell(_text(group.title, 10, _FAINT, columns=40))]], 2, f'bgcolor="{_WHITE}"')
    return f"graph {_attributes(frame, title)} {' '.join(f'n{i}' for i in group.nodes)}"


def _edge(edge: Edge) -> str:
    values: dict[str, object] = {}
    if edge.kind != "cause":
        values["style"] = "dashed"
    if edge.kind == "fact":
        values |= {"dir": "none", "constraint": "false", "minlen": 2}
    if edge.on_path:
        values |= {"color": _PATH, "penwidth": 3}
    return _attributes(values)


def _node(node: Node) -> str:
    look = "evidence" if node.evidence else node.kind
    border, fill, *bar = _COLOURS.get(look, _COLOURS["chance"])
    style = ["filled"] + ["rounded"] * (node.kind in ("chance", "defined"))
    style += ["dashed"] * (node.evidence == "partly known")
    values: dict[str, object] = {
        "style": ",".join(style),
        "fillcolor": fill,
        "color": _PATH if node.on_path else border,
        "penwidth": 2.2 if node.on_path or node.evidence else 1.2,
    }
    if node.kind == "utility":
        values |= {"shape": "hexagon" if node.table else "diamond", "margin": 0.02}
    elif node.kind == "defined":
        values["peripheries"] = 2
    name = _text(node.name, 13, bold=True, columns=30)
    tag = [_gap(6), _cell(_text(node.evidence, 9, _FAINT), "right")] if node.evidence else []
    parts = [_table([[_cell(name, "center" if node.kind == "utility" else "left"), *tag]], 1)]
    if node.rows:
        parts.append(_table((_row(row, *bar) for row in _fewer(node.rows)), 1))
    if node.table:
        parts += _report(node.table, border)
    notes = [[_note(note)] for note in node.notes]
    return _attributes(values, _table([*([_cell(part, "center")] for part in parts), *notes], 1))


def _fewer(rows: Sequence[Row]) -> Sequence[Row]:
    """The states that matter most, now or before, in their order; then the others as one."""
    if len(rows) <= _MOST_STATES:
        return rows

    def weight(i: int) -> tuple[bool, float]:
        row = rows[i]
        return row.is_best, (row.p if isinstance(row.p, float) else 0) + (row.prior or 0) / 2

    ranked = sorted(range(len(rows)), key=weight, reverse=True)
    others = [rows[i] for i in ranked[_MOST_STATES - 1 :]]

    def total(values: Sequence[object]) -> float | None:
        floats = [value for value in values if isinstance(value, float)]
        return sum(floats) if len(floats) == len(values) else None

    p, prior = total([row.p for row in others]), total([row.prior for row in others])
    rest = Row(f"({len(others):,} others)", p, prior)
    return [*(rows[i] for i in sorted(ranked[: _MOST_STATES - 1])), rest]


def _row(row: Row, colour: str, track: str) -> list[str]:
    ink = _FAINT if row.p == 0 else _INK
    cells = [_cell(_text(row.state, colour=ink, bold=row.is_best))]
    if isinstance(row.p, float):
        shown = _text(percent(row.p), colour=ink)
        bar = _bar(row.p, row.prior, colour, track)
        return [*cells, _gap(4), _cell(shown, "right", 'width="42"'), _gap(2), bar]
    value = row.utility if row.p is None else row.p
    if value is not None:
        shown = _text(number(value), bold=row.is_best, columns=36)
        cells += [_gap(8), _cell(shown, "right" if row.p is None else "left")]
    return cells


def _bar(p: float, prior: float | None, colour: str, track: str, length: int = _BAR) -> str:
    """A row of blocks: the bar, its track, and over them a taller one at the prior."""
    full = filled(p, length)
    points = [(10, colour)] * full + [(10, track)] * (length - full)
    if prior is not None:
        points[min(int(prior * length), length - 1)] = 14, _INK
    runs = ((len(list(run)), *look) for look, run in groupby(points))
    blocks = [
        _cell(_box(w, h, ["<td></td>"], f'bgcolor="{fill}"'), more='height="14"')
        for w, h, fill in runs
    ]
    return _cell(_box(length, 14, blocks), "right")


def _box(width: int, height: int, cells: Sequence[str], more: str = "") -> str:
    """A table that does not stretch to fill its cell."""
    return _table([cells], 0, f'fixedsize="true" width="{width}" height="{height}" {more}')


def _gap(width: int) -> str:
    return f'<td width="{width}"></td>'


def _report(report: Report, border: str) -> list[str]:
    """A table of the model's own numbers, as the parts of a card."""
    head = [_cell(_text(name, 10, _FAINT), more='border="1" sides="b"') for name in report.columns]
    body = [[_cell(_text(cell_text(c), 10, columns=36)) for c in row] for row in report.rows]
    notes = [[_note(note)] for note in report.notes]
    grid = _table([head, *body], 3, f'color="{border}"')
    return [grid, _table(notes, 1)] if notes else [grid]


def _caption(diagram: Diagram) -> str:
    lines = [[_cell(_text(line, columns=72))] for line in diagram.caption]
    if any(row.prior is not None for node in diagram.nodes for row in node.rows):
        sample = _bar(0.7, 0.3, *_COLOURS["chance"][2:], 24)
        legend = _note("The bar is the belief now; the line marks the prior.", 72)
        lines.append([_cell(_table([[sample, legend]], 2))])
    if not lines:
        return ""
    card = _table([[_cell(_table(lines, 1))]], 6, f'style="rounded" bgcolor="{_WHITE}"')
    return _table([['<td height="8"></td>'], [_cell(card)]])


def _table(rows: Iterable[Sequence[str]], padding: int = 0, more: str = "") -> str:
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows if cells)
    return f'<table border="0" cellspacing="0" cellpadding="{padding}" {more}>{body}</table>'


def _cell(content: str, side: str = "left", more: str = "") -> str:
    return f'<td align="{side}" balign="left" {more}>{content}</td>'


def _note(text: str, columns: int = 36) -> str:
    """A cell in small, faint letters."""
    return _cell(_text(text, 9, _FAINT, columns=columns))


def _text(
    text: str, size: int = 11, colour: str = _INK, *, bold: bool = False, columns: int = 24
) -> str:
    lines = textwrap.wrap(harmless(text[:1000]), columns, max_lines=4, placeholder="…") or [" "]
    # Graphviz reads \N and its like even in HTML labels.
    shown = "<br/>".join(escape(line).replace("\\", "\\\\") for line in lines)
    return (
        f'<font point-size="{size}" color="{colour}">{f"<b>{shown}</b>" if bold else shown}</font>'
    )
