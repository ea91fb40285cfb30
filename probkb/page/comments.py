"""What the author of a `.kb` file wrote about the model, and about each variable."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from probkb.display.text import harmless
from probkb.formats.script import Script, walk

OPENING = ""  # the key of the comment that starts the file
_LONGEST = 2_000  # characters in a paragraph


def comments_in(script: Script | None) -> dict[str, str]:
    """The comments on and just above the statements of each variable or family, by its name."""
    found: dict[str, list[str]] = defaultdict(list)
    above: list[str] = []
    for line in walk(script.lines) if script else ():
        if line.says is None and line.comments():
            above += line.comments()
            continue
        if OPENING not in found and (above or line.says is not None):
            found[OPENING], above = above, []
        for subject in line.subjects:
            if subject.kind in ("variable", "family"):
                found[subject.name] += [*above, *line.comments(), "#"]
        above = []
    return {name: _paragraphs(lines) for name, lines in found.items()}


def _paragraphs(comments: Iterable[str]) -> str:
    """A line for each paragraph. An empty comment ends one."""
    lines = (comment.lstrip("#").strip() for comment in comments)
    paragraphs = (" ".join(own) for has_words, own in groupby(lines, bool) if has_words)
    return "\n".join(harmless(textwrap.shorten(x, _LONGEST)) for x in dict.fromkeys(paragraphs))
