"""XMLBIF 0.2 and 0.3, as JavaBayes, Weka, AIspace, pyAgrum and pgmpy write it."""

from __future__ import annotations

from probkb.formats.document import Document
from probkb.formats.export import Holds
from probkb.formats.markup import Element, Markup, attribute, escaped
from probkb.formats.nodes import FileNode, FileNodes, Kind
from probkb.formats.openpsa.declarations import Files
from probkb.formats.source import Source
from probkb.formats.tabulation import centres, tabulated, title
from probkb.logic.words import quote

# XML has no way to write most control characters, and readers trim a name.
_TEXT = r"(?!\s)[^\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]+(?<!\s)"
HOLDS = Holds("an XMLBIF file", _TEXT, _TEXT, decisions=True, recall=False)
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["", "nature", "chance", "discrete"], "chance"),
    "decision": "decision",
    "utility": "utility",
}
_PARTS = frozenset({"for", "given", "table", "property"})


def read(source: Source, files: Files) -> Document:
    xml, nodes, name = Markup(source, "BIF", "NETWORK", "opsa-mef"), FileNodes(), ""
    if xml.tag(xml.root) == "opsa-mef":  # fault trees share the extension
        from probkb.formats.openpsa import reader

        return reader.read(xml, files)
    if files.others:
        raise xml.error("only an Open-PSA model may be in several files: load one", xml.root)
    networks = [xml.root] if xml.tag(xml.root) == "network" else xml.find(xml.root, "network")
    if len(networks) != 1:
        raise xml.error(f"expected one <NETWORK>, not {len(networks)}", xml.root)
    parts = xml.children(networks[0])
    for tag, element in parts:
        if tag == "variable":
            _declare(xml, nodes, element)
        elif tag == "name":
            name = (element.text or "").strip()
    old = attribute(xml.root, "VERSION") != "0.3"
    for tag, element in parts:
        if tag in ("definition", "probability"):
            _define(xml, nodes, element, child_slowest=old and tag == "probability")
    return nodes.document(name, recall=False)


def _declare(xml: Markup, nodes: FileNodes, element: Element) -> None:
    fields = xml.fields(element)
    name = xml.one(element, fields, "name")
    written = attribute(element, "TYPE") or xml.one(element, fields, "type", "")
    if (kind := _KINDS.get(written.lower())) is None:
        raise xml.error(f"{quote(name)} has the type {written!r}, which is not supported", element)
    states = () if kind == "utility" else (*fields.get("outcome", ()), *fields.get("value", ()))
    node = nodes.add(FileNode(name, xml.place(element), kind, states))
    if "obs" in fields and (observed := xml.one(element, fields, "obs")):
        nodes.observe(node, observed)
    for text in fields.get("property", ()):  # JavaBayes's finding, unless it is only a remark
        if text.startswith("observed") and (state := text[8:].strip()) in states:
            nodes.observe(node, state)


def _define(xml: Markup, nodes: FileNodes, element: Element, child_slowest: bool) -> None:
    fields = xml.fields(element)
    name = xml.one(element, fields, "for")
    node = nodes.define(name, fields.get("given", ()), xml.place(element))
    if not _PARTS.issuperset(fields):
        tag, part = next(each for each in xml.children(element) if each[0] not in _PARTS)
        raise xml.error(f"<{tag}> in the table of {quote(name)} is unknown", part)
    if node.kind == "decision":
        node.table = []
    elif child_slowest and node.kind == "chance":
        nodes.child_slowest(node, xml.one(element, fields, "table"))
    else:
        node.table = [xml.one(element, fields, "table")]


def write(document: Document) -> str:
    nodes = tabulated(document.network, HOLDS)
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines.append(f"<NAME>{title(document.network)}</NAME>")
    for node, centre in zip(nodes, centres(nodes)):
        lines.append(f'<VARIABLE TYPE="{node.kind.replace("chance", "nature")}">')
        lines.append(f"  <NAME>{escaped(node.name)}</NAME>")
        lines += [f"  <OUTCOME>{escaped(state)}</OUTCOME>" for state in node.states or ["0"]]
        lines += [f"  <PROPERTY>position = {centre}</PROPERTY>", "</VARIABLE>"]
    for node in nodes:
        lines += ["<DEFINITION>", f"  <FOR>{escaped(node.name)}</FOR>"]
        lines += [f"  <GIVEN>{escaped(parent.name)}</GIVEN>" for parent in node.parents]
        if node.rows:
            lines += ["  <TABLE>", *("    " + " ".join(row) for row in node.rows), "  </TABLE>"]
        lines.append("</DEFINITION>")
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])
