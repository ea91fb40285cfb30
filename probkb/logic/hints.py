"""Advice for the slips that people make most, from the text around the place of an error."""

from __future__ import annotations

import re

from probkb.logic.words import QUOTED

IN_PYTHON = "; in Python, pass it as likelihood= or probability="
_CLAUSES = "clauses read as in: for s in Site for i in 1..8"


# What stands just before the error, what stands at it, and the advice. The first to fit is given.
_SLIPS = (
    (r"\sfor\s+\w+\s*", r"", _CLAUSES),
    (r"\s", r"for\b", _CLAUSES),
    (r"\sin\s+", r"\w*\.\.\.", _CLAUSES),
    (r"\w", r"['’]\w", "put a name with an apostrophe in double quotes"),
    (r"[\w)\]]", r"['’′]", "for a complement, write not A"),
    (r"[\w)\]]", r"!", "for a factorial, write factorial(4)"),
    (r"", rf"(?!{QUOTED})['\"“‘]", "this quote is never closed"),
    (r"^\s*", r"p\s*\(", "write P( … ) with a capital"),
    (r"[0-9]", r",[0-9]", "write decimals with a point, as in 0.5"),
    (r"\)\s*=\s*", r"[\[<]", "a row names its states, as in {sun: 0.7, rain: 0.3}"),
    (
        r"[{,]\s*\w+\s*",
        r"=\s*[0-9.]+\s*[,}]",
        "a row names its states, as in {sun: 0.7, rain: 0.3}",
    ),
    (r"=\s*", r"[{\[]", "write a set of states as Weather in {rain, snow}"),
    (r"", r"[!=]?=\s*[{\[]", "write a set of states as Weather in {rain, snow}"),
    (r"\bin\s*", r"[\[(]", "write a set of states as Weather in {rain, snow}"),
    (r"\w\s*[!=]?=\s*not\s+|\w\s*<", r"\w|>", 'for "is not", write Weather != rain'),
    (r"noisy_or.*leak\s*=[^=]*", r"", "a leak is the cause that always holds, as in true: 0.01"),
    (r"\w\s+", r"(?i:is)\b", "write Weather = rain, or Weather != rain"),
    (r"(?i:\bif)\s+", r"", 'write "A implies B", or "B given A"'),
    (r"", r"(?i:if|when)\b", 'write "A implies B", or "B given A", or "a if condition else b"'),
    (r"/|^\s*", r"/|%|;|--", "a comment starts with #"),
    (r"\w\s+", r"(?i:likelihood|probability)\b", "only a fact that is told has one" + IN_PYTHON),
    (r"\bPr?\s*|[-+*/]\s*", r"\[", "use round brackets"),
    (r"\S", r"\[", "name a family with one plain word, and close its bracket, as in Up[east, 1]"),
    (r"", r"\?\s*$", "leave the question mark out"),
    (
        r"[^\s)]\s*",
        r"==?|!=",
        'write a variable, "=" and a state, in quotes if it has spaces or signs',
    ),
    (
        r"^(?!\s*(?:expect|P\s*\([^()]*\)\s*=)).*\)\s*",
        r"[=<>≤≥≈]",
        "to compare two values, use prove or expect",
    ),
    (r"[^\W\d]\s+", r"[^\W\d]", 'a name with a space goes in quotes, as in "Body mass"'),
)


def hint(before: str, after: str) -> str:
    """Advice for an error between these two texts, or nothing."""
    if not after[:1].isprintable():
        return f"delete the invisible character U+{ord(after[0]):04X}"
    near = before if len(before) <= 200 else "…" + before[-200:]
    for left, right, advice in _SLIPS:
        if re.match(right, after) and re.search(rf"(?:{left})\Z", near):
            return advice
    return ""
