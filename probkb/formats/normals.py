"""Hugin's continuous nodes: `normal(1 + 0.5 * X, variance)` for each discrete case."""

from __future__ import annotations

import re
from fractions import Fraction

from probkb.errors import ParseError, located
from probkb.formats.nodes import FileNode, FileNodes
from probkb.logic.functions import rational_value
from probkb.logic.tree import ONE, Call, Expr, If, Name, Number
from probkb.logic.words import UNSIGNED, numeral, quote
from probkb.model.cpds.formula import FormulaCPD, TermCPD
from probkb.model.formulas.conditions import every_case
from probkb.model.formulas.linear import weighted_sum

_NORMAL = re.compile(r"normal\s*\(([^(),]*),([^(),]*)\)", re.IGNORECASE)
_ADDEND = re.compile(rf"\s*((?:[-+]\s*)*)(?:({UNSIGNED})\s*(?:\*\s*(\w+))?|([A-Za-z_]\w*))\s*")


def normals(nodes: FileNodes, node: FileNode, data: str) -> FormulaCPD:
    """A node whose variances are all 0 is a definition."""
    parents = [nodes.find(name, node.place) for name in node.parents]
    continuous = [parent.name for parent in parents if parent.kind == "continuous"]
    node.parents = tuple(name for name in node.parents if name not in continuous)
    written, name = _NORMAL.findall(data), quote(node.name)
    if stray := _NORMAL.sub(" ", data).strip("(), \t\r\n"):
        message = f"the table of {name} holds {stray!r:.40}: expected normal(mean, variance)"
        raise ParseError(message, node.place)
    nodes.counted(node, len(written), 1, "normals")
    conditions = every_case(nodes.parent_variables(node), node.place)
    with located(node.place):
        means = [weighted_sum(_linear(mean, continuous, name)) for mean, _ in written]
        variances = [_linear(variance, [], name)[ONE] for _, variance in written]
    if not any(variances):
        term = means[-1]
        for mean, condition in zip(means[:-1], conditions):
            term = If((mean, condition.sentence or ONE, term))
        return TermCPD(term, node.place)
    if min(variances) <= 0:
        raise node.error(f"the variances of {name} must all be above 0, or all be 0")
    rows = (Call((mean, _root(variance)), "Normal") for mean, variance in zip(means, variances))
    return FormulaCPD(conditions, tuple(rows))


def _linear(text: str, parents: list[str], name: str) -> dict[Expr, Fraction]:
    found, at = dict.fromkeys([ONE, *map(Name, parents)], Fraction(0)), 0
    while at < len(text) or not at:
        addend = _ADDEND.match(text, at)
        parent = addend and (addend[3] or addend[4])
        if not addend or (at and not addend[1]) or (parent and parent not in parents):
            raise ParseError(
                f"the table of {name} holds {text.strip()!r:.60}: a variance is a number, and a "
                "mean is a sum of numbers and of multiples of continuous parents"
            )
        value = numeral(addend[2] or "1") * (-1) ** addend[1].count("-")
        found[Name(parent) if parent else ONE] += value
        at = addend.end()
    return found


def _root(variance: Fraction) -> Expr:
    root = rational_value("sqrt", variance)
    return Call((Number(variance),), "sqrt") if root is None else Number(root)
