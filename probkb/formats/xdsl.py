"""GeNIe's XDSL."""

from __future__ import annotations

import re
from fractions import Fraction
from functools import partial
from graphlib import CycleError, TopologicalSorter

from probkb.errors import ModelError
from probkb.formats import rules
from probkb.formats.document import Document
from probkb.formats.export import Holds
from probkb.formats.markup import Element, Fields, Markup
from probkb.formats.nodes import FileNode, FileNodes, Kind, exact_numbers
from probkb.formats.source import Source
from probkb.formats.tabulation import centres, tabulated, title
from probkb.logic.words import quote

_ID = r"[^\W\d_]\w*"
HOLDS = Holds("an XDSL file", _ID, _ID, decisions=True, one_state=False)
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["cpt", "deterministic", "noisymax"], "chance"),
    **dict.fromkeys(["utility", "mau"], "utility"),
    "decision": "decision",
}
_TABLES = {"cpt": "probabilities", "utility": "utilities"}


def read(source: Source) -> Document:
    xml, nodes, sums = Markup(source, "smile"), FileNodes(), {}
    sections: dict[str, list[tuple[str, Element]]] = {"dynamic": [], "nodes": [], "extensions": []}
    for tag, section in xml.children(xml.root):
        if tag in sections:
            sections[tag] += xml.children(section)
    for _, element in sections["dynamic"]:
        raise ModelError(
            f"{quote(element.get('id', ''))} has a temporal arc, and temporal arcs are not "
            "supported: unroll the network in GeNIe, and save the result",
            xml.place(element),
        )
    if xml.find(xml.root, "dynamic"):
        _refuse_slices(xml, sections["nodes"])
    by_rule = []  # these wait until their parents are known
    for tag, element in sections["nodes"]:
        fields = xml.fields(element, by_id="state")
        node = nodes.add(_node(xml, tag, element, fields))
        if tag in _TABLES:
            node.table = [xml.one(element, fields, _TABLES[tag])]
        else:
            by_rule.append((tag, node, partial(xml.one, element, fields)))
    for tag, node, text in by_rule:
        if tag == "deterministic":
            results = text("resultingstates").split()
            node.table = rules.function(nodes, node, results, node.variable().index)
        elif tag == "noisymax":
            strengths = text("strengths", "").split() or [
                str(i) for parent in nodes.parents(node) for i in range(len(parent.states))
            ]
            node.table = rules.noisy_max(nodes, node, strengths, text("parameters"))
        elif tag == "mau":
            sums[node] = _terms(nodes, node, "" if text("expression", "") else text("weights", ""))
    if sums:
        _weigh(nodes, sums)
    for tag, element in sections["extensions"]:
        if tag == "genie" and (app := element.get("app", "")).startswith("aGrUM"):
            _first_parent_fastest(nodes, app)
    return nodes.document(xml.root.get("id", ""))


def _refuse_slices(xml: Markup, elements: list[tuple[str, Element]]) -> None:
    """Even without a temporal arc, a node on the plate stands for one variable in each slice."""
    for _, element in elements:
        if element.get("dynamic") == "plate":
            raise ModelError(
                f"{quote(element.get('id', ''))} is on the temporal plate, and time slices are "
                "not supported: unroll the network in GeNIe, and save the result",
                xml.place(element),
            )


def _node(xml: Markup, tag: str, element: Element, fields: Fields) -> FileNode:
    name, place = element.get("id", ""), xml.place(element)
    if tag not in _KINDS:
        raise ModelError(
            f"{quote(name)} cannot be read, since {tag} nodes are not supported: "
            "in GeNIe, turn it into a chance node with a table",
            place,
        )
    states = tuple(fields.get("state", ()))
    if "" in states:
        raise ModelError(f"a state of {quote(name)} has no id", place)
    parents = tuple(xml.one(element, fields, "parents", "").split())
    return FileNode(name, place, _KINDS[tag], states, parents)


def _terms(nodes: FileNodes, node: FileNode, weights: str) -> list[tuple[FileNode, Fraction]]:
    parts, factors = [nodes.find(name, node.place) for name in node.parents], []
    if all(part.kind == "utility" for part in parts):
        factors = exact_numbers(node, weights)
    if len(factors) != len(parts):
        raise node.error(
            f"{quote(node.name)} is not a weighted sum of utilities, and no other way to combine "
            "them is supported: give it one weight for each parent"
        )
    return list(zip(parts, factors))


def _weigh(nodes: FileNodes, sums: dict[FileNode, list[tuple[FileNode, Fraction]]]) -> None:
    """Pass the weights of multi-attribute utilities down to the tables that they add up."""
    graph = {node: [part for part, _ in terms] for node, terms in sums.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        first = error.args[1][0]
        raise first.error(f"the utility {quote(first.name)} is part of itself") from None
    for parts in graph.values():
        for part in parts:
            part.weight = Fraction(0)
    for node in filter(sums.__contains__, reversed(order)):
        for part, factor in sums[node]:
            part.weight += node.weight * factor
        del nodes.named[node.name]


def _first_parent_fastest(nodes: FileNodes, app: str) -> None:
    """pyAgrum orders its tables in its own way. Whether a later release still does is unknown."""
    known = [int(part) for part in re.findall("[0-9]{1,9}", app)[:3]] <= [3, 3, 1]
    for node in nodes.named.values():
        if len(node.parents) > 1 and not known:
            raise node.error(
                f"the order of the table of {quote(node.name)} is uncertain: up to 3.3.1, pyAgrum "
                f"departed from GeNIe's, and this is {app}. Save it from pyAgrum as .bifxml"
            )
        if isinstance(node.table, list):
            node.parents = node.parents[::-1]


def write(document: Document) -> str:
    nodes = sorted(tabulated(document.network, HOLDS), key=lambda node: node.depth)
    name = title(document.network)
    lines = ['<?xml version="1.0" encoding="UTF-8"?>']
    lines += [f'<smile version="1.0" id="{name}" numsamples="10000">', "  <nodes>"]
    for node in nodes:
        tag = node.kind.replace("chance", "cpt")
        lines.append(f'    <{tag} id="{node.name}">')
        lines += [f'      <state id="{state}" />' for state in node.states]
        if node.parents:
            lines.append(f"      <parents>{' '.join(p.name for p in node.parents)}</parents>")
        if node.rows:
            inner = _TABLES[tag]
            lines.append(f"      <{inner}>{' '.join(map(' '.join, node.rows))}</{inner}>")
        lines.append(f"    </{tag}>")
    lines += ["  </nodes>", "  <extensions>"]
    lines.append(f'    <genie version="1.0" app="probkb" name="{name}">')
    for node, (x, y) in zip(nodes, centres(nodes)):
        lines.append(
            f'      <node id="{node.name}"><name>{node.name}</name><interior color="e5f6f7" />'
            '<outline color="000080" /><font color="000000" name="Arial" size="8" />'
            f"<position>{x - 60} {y - 20} {x + 60} {y + 20}</position></node>"
        )
    return "\n".join([*lines, "    </genie>", "  </extensions>", "</smile>", ""])
