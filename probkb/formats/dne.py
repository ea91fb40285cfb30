"""Netica's DNE (DNET-1) files."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

from probkb.errors import ModelError, ParseError, located
from probkb.formats import rules
from probkb.formats.blocks import Block, Syntax, flat, labelled
from probkb.formats.decimals import words
from probkb.formats.document import Document
from probkb.formats.nodes import FileNode, FileNodes, Kind, exact_numbers
from probkb.formats.source import Source
from probkb.logic.words import NUMERAL, number_text, numeral, quote
from probkb.model.variables.intervals import Edge, edge_in

_STRING = r'"(?:[^"\\]++|\\(?s:.))*+"'
_SYNTAX = Syntax("/", r"//.*+|/\*(?s:.*?)(?:\*/|\Z)", _STRING, "/")
_LABEL = re.compile(rf'({_STRING})|([^\s,"]+)|(?<![^,])\s*+(?![^,])')
_ESCAPE = re.compile(r'\\(?:([0-9A-F]{2})|([nrt"\\])|\n\s*)')
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\", None: ""}
_HEAD = re.compile(r"(define\s+)?(node|param)\s+([^\s(]+)\s*(\([^()]*\))?", re.IGNORECASE)
_KINDS: dict[str, Kind] = {"NATURE": "chance", "DECISION": "decision", "UTILITY": "utility"}
_INHERITED = (
    *("kind", "discrete", "chance", "states", "statetitles", "numstates", "levels", "parents"),
    *("delays", "probs", "functable", "equation", "evidence", "value", "likelihood"),
)


def read(source: Source) -> Document:
    whole, nodes = _SYNTAX.parse(source), FileNodes()
    nets = [block for block in whole.blocks if block.head.lower().split()[:1] == ["bnet"]]
    if len(nets) != 1:
        raise ParseError(f"expected one bnet {{ … }}, not {len(nets)}", whole.place)
    blocks, constants = {}, set()
    for name, block in _node_blocks([*whole.blocks, *nets[0].blocks]):
        if (kind := block.get("kind").upper() or "NATURE") not in ("CONSTANT", "ASSUME"):
            blocks[nodes.add(_node(nodes, name, kind, block))] = block
        else:
            constants.add(name)
    if stray := nets[0].fields.keys() & {"kind", "states", "parents", "probs", "functable"}:
        raise ParseError(f"{min(stray)} stands outside any node", nets[0].place)
    _remember(nodes, blocks)
    for node, block in blocks.items():
        with located(node.place):
            if linked := constants.intersection(node.parents):
                raise ModelError(
                    f"{quote(node.name)} has the constant {quote(min(linked))} as a parent, which "
                    "is not supported: in Netica, make it a nature node"
                )
            _observe(nodes, node, block)
            _fill(nodes, node, block)
    return nodes.document(nets[0].head[4:].strip())


def _node_blocks(blocks: list[Block]) -> list[tuple[str, Block]]:
    """Each node, with the fields that it inherits from a `define node`."""
    classes: dict[str, Block] = {}
    found = []
    for block in blocks:
        if not (head := _HEAD.fullmatch(block.head)):
            if block.fields.keys() & {"kind", "states", "probs", "functable"}:
                raise ParseError(f"expected node and a name, not {block.head!r:.60}", block.place)
            continue
        inherited: dict[str, str | None] = {}
        for base in _SYNTAX.names(head[4] or ""):
            if base not in classes:
                raise ModelError(f"{head[3]} inherits from {base}, which is unknown", block.place)
            for key in _INHERITED:
                if (value := classes[base].fields.get(key, "")) != "":
                    inherited[key] = value if inherited.get(key, value) == value else None
        block.fields = inherited | block.fields
        if head[1]:
            classes[head[3]] = block
        else:
            found.append((head[3], block))
    return found


def _node(nodes: FileNodes, name: str, kind: str, block: Block) -> FileNode:
    if kind not in _KINDS:
        raise ModelError(
            f"{quote(name)} is a {kind} node, which is not supported: in Netica, link it to the "
            "node that it stands for",
            block.place,
        )
    if re.search(r"[^\s(),.0]", block.get("delays")):
        raise ModelError(
            f"{quote(name)} has a time-delay link, which is not supported: expand time in Netica",
            block.place,
        )
    states = () if kind == "UTILITY" else _states(nodes, name, block)
    parents = (*_SYNTAX.names(block.get("parents")),)
    levels = _SYNTAX.names(block.get("levels")) if _is_continuous(block) else ()
    return FileNode(name, block.place, _KINDS[kind], states, parents, levels=levels)


def _states(nodes: FileNodes, name: str, block: Block) -> tuple[str, ...]:
    names = _labels(block.get("states").removesuffix(")").rstrip().removesuffix(","))
    if names and all(names):
        return tuple(names)
    titles, values = _labels(block.get("statetitles")), _SYNTAX.names(block.get("levels"))
    if _is_continuous(block):
        if not (values or any(titles)):
            raise ModelError(f"{quote(name)} is continuous: discretize it in Netica", block.place)
        values = [low if low == high else f"{low} to {high}" for low, high in pairwise(values)]
    elif not values and re.fullmatch("[0-9]{1,15}", count := block.get("numstates")):
        values = list(nodes.numbered(int(count), block.place))
    states = labelled(names, titles, values)
    if values and len(states) != len(values):
        raise ModelError(
            f"{quote(name)} has {len(values):,} states, but names {len(states):,}", block.place
        )
    return states


def _labels(value: str) -> list[str]:
    """A state without a label keeps its place in the list: `(, "warm", )` has three."""
    inner = value.removeprefix("(").removesuffix(")").strip()
    items = _LABEL.findall(inner) if inner else []
    return [bare or _unescaped(string[1:-1]) for string, bare in items]


def _unescaped(text: str) -> str:
    """Netica writes a byte as two hex digits, and Unicode text as the bytes of UTF-16."""
    text = _ESCAPE.sub(lambda it: chr(int(it[1], 16)) if it[1] else _ESCAPED[it[2]], text)
    if text.startswith("\xff\xfe"):
        return text.encode("latin-1", "replace").decode("utf-16", "replace")
    return text


def _finding(block: Block) -> str:
    return block.get("evidence") or block.get("value")


def _remember(nodes: FileNodes, blocks: dict[FileNode, Block]) -> None:
    """A decision that is already made loses its parents, but later ones still know them."""
    decisions = [node for node in blocks if node.kind == "decision"]
    made = {node for node in decisions if _finding(blocks[node])}
    if not any(node.parents for node in made):
        return
    for decision in (node for node in decisions if node not in made):
        known, seen, ancestors = dict.fromkeys(decision.parents), {decision}, [decision]
        for node in ancestors:
            if node in made:
                known |= dict.fromkeys(node.parents)
            for parent in filter(None, map(nodes.named.get, node.parents)):
                # An open decision hands on what it knew by itself.
                if parent not in seen and (parent.kind == "chance" or parent in made):
                    seen.add(parent)
                    ancestors.append(parent)
        decision.parents = tuple(known)


def _is_continuous(block: Block) -> bool:
    return block.get("discrete").upper() == "FALSE"


def _fill(nodes: FileNodes, node: FileNode, block: Block) -> None:
    probs, results = flat(block.get("probs")), flat(block.get("functable"))
    if node.kind == "decision":  # its table is the last policy that Netica found
        if made := _finding(block):
            node.kind, node.parents = "chance", ()
            node.table = rules.function(nodes, node, [made], _finder(node, block))
        elif block.get("likelihood"):
            raise ModelError(
                f"the decision {quote(node.name)} has a likelihood or negative finding, which is "
                "not supported: in Netica, remove the finding"
            )
    elif blanks := [
        word for word in ("@imposs", "@undef", "*") if word in probs or word in results
    ]:
        raise ModelError(
            f"the table of {quote(node.name)} holds {blanks[0]}, and impossible or empty cells "
            "are not supported: in Netica, fill them in"
        )
    elif node.kind == "utility" and results:
        node.table = [results]
    elif probs and not (results and block.get("chance").upper() == "DETERMIN"):
        node.table = [_completed(nodes, node, probs)]
    elif results:
        node.table = rules.function(nodes, node, words(results), _finder(node, block))
    elif block.get("equation").strip('" '):
        raise ModelError(
            f"{quote(node.name)} has an equation but no table, and equations are not supported: "
            "in Netica, choose Equation to Table"
        )
    elif node.kind == "chance":
        node.table = rules.uniform(nodes, node)


def _completed(nodes: FileNodes, node: FileNode, probs: str) -> str:
    """Old files leave out the last number of each row."""
    width, count = len(node.states) - 1, nodes.row_count(node)
    if probs.count(",") + 1 == count * (width + 1) or len(words(probs)) != count * width:
        return probs
    entries, numbers = words(probs), exact_numbers(node, probs)
    completed = []
    for i in range(0, len(entries), width or 1):
        rest = max(Fraction(0), 1 - sum(numbers[i : i + width], Fraction(0)))
        completed += [*entries[i : i + width], number_text(rest)]
    return " ".join(completed)


def _finder(node: FileNode, block: Block) -> Callable[[str], int]:
    """A function to the state that a name, a position such as #0, or a real value stands for."""
    variable, continuous = node.variable(), _is_continuous(block)
    levels = [_real(level) for level in _SYNTAX.names(block.get("levels"))]
    spans = []
    if len(levels) == len(node.states) + continuous:
        pairs = pairwise(levels) if continuous else zip(levels, levels)
        spans = sorted((min(pair), max(pair), i) for i, pair in enumerate(pairs))

    def index(word: str) -> int:
        if re.fullmatch("#[0-9]{1,9}", word) and int(word[1:]) < len(node.states):
            return int(word[1:])
        if NUMERAL.fullmatch(word):
            # A boundary belongs to the interval above it, unless it is a state of its own.
            value = numeral(word)
            i = bisect_left(spans, (value,))
            for low, high, state in spans[i : i + 1] + spans[i - 1 : i]:
                if low <= value <= high:
                    return state
        return variable.index(word)

    return index


def _real(word: str) -> Edge:
    if (level := edge_in(word)) is None:
        raise ParseError(f"the level {word!r:.40} is not a number")
    return level


def _observe(nodes: FileNodes, node: FileNode, block: Block) -> None:
    if node.kind != "chance":
        return
    if finding := _finding(block):
        nodes.observe(node, node.states[_finder(node, block)(finding)])
    elif likelihood := block.get("likelihood"):
        nodes.observe(node, exact_numbers(node, flat(likelihood)))
