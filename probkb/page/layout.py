"""Where the cards and arrows of a page go. Graphviz places boxes, and the browser fills them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from probkb.display.diagram import Diagram, Edge, Node
from probkb.display.dot import spacing
from probkb.display.picture import painted

_INCH, _MARGIN = 96, 24  # pixels


class Layout(NamedTuple):
    """In pixels from the top left. A box is x, y, width and height; a path is in SVG's language."""

    size: tuple[int, int]
    boxes: list[tuple[int, int, int, int]]
    paths: dict[tuple[int, int], str]


@lru_cache(maxsize=2)  # An edit of numbers, or its undoing, moves nothing.
def lay_out(sizes: Sequence[tuple[int, int]], arrows: Collection[tuple[int, int]]) -> Layout:
    """Boxes come in the order of their causes, but arrows between folded families may run back."""
    forwards = [Edge(tail, head) for tail, head in arrows if tail < head]
    settings = spacing(Diagram([Node("")] * len(sizes), forwards))
    settings["ranksep"] = 0.7 if len(sizes) > 20 else 0.5  # a screen shows only so much
    lines = [
        *(f"{name}={value}" for name, value in settings.items()),
        'node [shape=box fixedsize=true label=""] edge [arrowhead=none]',
        *(f"{i} [width={w / _INCH} height={h / _INCH}]" for i, (w, h) in enumerate(sizes)),
        *(f"{tail} -> {head}" for tail, head in arrows),
    ]
    plain = painted("digraph {\n" + "\n".join(lines) + "\n}", "plain").decode()
    (_, _, width, height), *rest = map(str.split, plain.splitlines())

    def point(x: str, y: str) -> tuple[int, int]:
        down = float(height) - float(y)  # Graphviz measures from the bottom.
        return round(float(x) * _INCH) + _MARGIN, round(down * _INCH) + _MARGIN

    boxes, paths = {}, {}
    for kind, *words in rest:
        if kind == "node":
            (x, y), (w, h) = point(*words[1:3]), sizes[int(words[0])]
            boxes[int(words[0])] = x - w // 2, y - h // 2, w, h
        elif kind == "edge":
            tail, head, count = map(int, words[:3])
            spline = words[3 : 3 + 2 * count]
            first, *others = (f"{x},{y}" for x, y in map(point, spline[::2], spline[1::2]))
            paths[tail, head] = f"M{first}C{' '.join(others)}"
    right, bottom = point(width, "0")
    return Layout((right + _MARGIN, bottom + _MARGIN), [boxes[i] for i in sorted(boxes)], paths)
