"""Hugin's NET language, which SamIam, UnBBayes, GeNIe and bnlearn write too."""

from __future__ import annotations

import re
from itertools import pairwise, zip_longest

from probkb.errors import ModelError, ParseError
from probkb.formats import rules
from probkb.formats.blocks import Block, Syntax, flat, labelled
from probkb.formats.document import Document
from probkb.formats.export import Holds
from probkb.formats.nodes import FileNode, FileNodes, Kind
from probkb.formats.normals import normals
from probkb.formats.source import Source
from probkb.formats.tabulation import Tabulated, centres, tabulated
from probkb.logic.words import listed, quote
from probkb.model.notices import announce
from probkb.model.variables.intervals import levels_of
from probkb.model.variables.variable import IntervalVariable

HOLDS = Holds(
    "a NET file",
    r"[A-Za-z_][A-Za-z0-9_]*",
    r'[^"\\\n\r\ud800-\udfff]+',
    decisions=True,
    recall=False,
    edges=True,
)
_SYNTAX = Syntax(
    "%",
    r"%.*+",
    r'"(?:[^"\\\n]++|\\.){0,500}+"|"[^"]*+"',  # only some writers escape a quote
    # A ; ends nothing in pyAgrum's unquoted state [0;1.5[, or in an instance's ( inputs ; outputs )
    r';(?=[-+\w.]++[\[\])]|[^;{}()"]*+\)\s*+\{)',
)
_KINDS: dict[str, Kind] = {"node": "chance", "decision": "decision", "utility": "utility"}
_NODE = re.compile(r"(?:discrete\s+)?(node|decision|utility)\s+(\S+)")
_CONTINUOUS = re.compile(r"continuous\s+node\s+(\S+)")
_POTENTIAL = re.compile(r"potential\s*\(\s*([^\s|()]+)\s*(?:\|([^|()]*))?\)")
_UNSUPPORTED = re.compile(r"(?:discrete\s+)?(function|instance|temporal)\s+(?:node\s+)?([^\s:]+)")


def read(source: Source) -> Document:
    whole, nodes, name, potentials = _SYNTAX.parse(source), FileNodes(weights=True), "", []
    if len(whole.blocks) == 1 and whole.blocks[0].head.split()[:1] == ["class"]:
        whole, name = whole.blocks[0], whole.blocks[0].head[5:].strip()
    for block in whole.blocks:
        if found := _NODE.fullmatch(block.head):
            if block.get("temporal_clone"):
                raise ModelError(f"{found[2]} is a temporal clone: not supported", block.place)
            states = () if found[1] == "utility" else _states(block)
            node = nodes.add(FileNode(found[2], block.place, _KINDS[found[1]], states))
            if block.get("subtype") == "interval":
                node.levels = _SYNTAX.names(block.get("state_values"))
        elif found := _CONTINUOUS.fullmatch(block.head):
            nodes.add(FileNode(found[1], block.place, "continuous"))
        elif found := _POTENTIAL.fullmatch(block.head):
            potentials.append((found[1], (found[2] or "").replace(",", " ").split(), block))
        elif block.head == "net":
            name = " ".join(_SYNTAX.names(block.fields.get("name") or ""))
        elif found := _UNSUPPORTED.match(block.head):
            raise ModelError(
                f"{quote(found[2])} cannot be read, since {found[1]} nodes are not supported: "
                "a model needs discrete or continuous nodes",
                block.place,
            )
        elif block.head.split()[:1] == ["class"]:
            raise ModelError(
                f"{block.head:.60} is not alone in the file, and several classes are not "
                "supported: save the model as one flat network",
                block.place,
            )
        else:
            raise ParseError(
                "expected net, node, decision, utility or potential ( child | parents ), "
                f"not {block.head!r:.60}",
                block.place,
            )
    if "data" in whole.fields or "states" in whole.fields:
        raise ParseError("data or states stand outside any node or potential", whole.place)
    for child, parents, block in potentials:
        _fill(nodes, nodes.define(child, parents, block.place), block)
    document = nodes.document(name, recall=False)
    if nodes.rescaled:
        notice = (
            f"{source.name or 'the model'} has rows that do not sum to 1, in the tables of "
            f"{listed(map(quote, nodes.rescaled))}: each was divided by its sum, as in Hugin"
        )
        announce([notice])
    return document


def _states(block: Block) -> tuple[str, ...]:
    """Numbered, interval and Boolean nodes may leave their labels empty."""
    states = _SYNTAX.names(block.get("states"))
    if states and all(states):
        return tuple(states)
    values, subtype = _SYNTAX.names(block.get("state_values")), block.get("subtype")
    if subtype == "interval":
        values = [f"{low} - {high}" for low, high in pairwise(values)]
    return labelled(states, ("false", "true") if subtype == "boolean" else values)


def _fill(nodes: FileNodes, node: FileNode, block: Block) -> None:
    if node.kind == "continuous":
        node.table = normals(nodes, node, block.get("data"))
    elif node.kind == "decision" or "data" in block.fields:
        node.table = [flat(block.get("data"))]
    elif flat(block.get("model_data")).strip():
        raise ModelError(
            f"the table of {quote(node.name)} is given by an expression, which is not supported: "
            "in Hugin, turn the expression into a table",
            block.place,
        )
    elif unknown := block.fields.keys() - {"model_nodes", "model_data", "experience", "fading"}:
        raise node.error(f"the table of {quote(node.name)} has {min(unknown)}, not data")
    elif node.kind == "chance":
        node.table = rules.uniform(nodes, node)
    else:
        del nodes.named[node.name]  # a utility of 0 throughout


def write(document: Document) -> str:
    nodes = tabulated(document.network, HOLDS)
    lines = ["net", "{", "  node_size = (120 40);", "}"]
    for node, (x, y), variable in zip_longest(nodes, centres(nodes), document.network.variables):
        lines += [f"{node.kind.replace('chance', 'node')} {node.name}", "{"]
        lines += [f'  label = "{node.name}";', f"  position = ({x} {y});"]
        if node.states:
            states = " ".join(f'"{state}"' for state in node.states)
            lines.append(f"  states = ({states});")
        if isinstance(variable, IntervalVariable) and (levels := levels_of(variable.intervals)):
            lines += ["  subtype = interval;", f"  state_values = ({' '.join(levels)});"]
        lines.append("}")
    for node in nodes:
        parents = " ".join(parent.name for parent in node.parents)
        lines += [f"potential ({node.name}{parents and ' | '}{parents})", "{"]
        lines += [f"  data = {_nested(node)};", "}"] if node.rows else ["}"]
    return "\n".join([*lines, ""])


def _nested(node: Tabulated) -> str:
    parts = [f"({' '.join(row)})" if node.states else row[0] for row in node.rows]
    for parent in reversed(node.parents):
        size = len(parent.states)
        parts = ["(" + "\n    ".join(parts[i : i + size]) + ")" for i in range(0, len(parts), size)]
    return parts[0] if node.states or node.parents else f"({parts[0]})"
