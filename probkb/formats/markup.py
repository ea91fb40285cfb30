"""XML as model files use it. A DTD is skipped unread, so no entity is ever expanded or fetched."""

from __future__ import annotations

import re
from typing import TypeAlias

from lxml import etree

from probkb.errors import ParseError, Place
from probkb.formats.source import Source

Element: TypeAlias = etree._Element
Fields: TypeAlias = dict[str, list[str]]
_PROLOG = re.compile(
    r"(?:\s+|<\?[^>]*>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*+)?>)*+(?=<[^\W\d])|",
    re.DOTALL | re.IGNORECASE,
)
_ROOT = re.compile(r"<[^\W\d]")
_OPENING = re.compile(r"<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<([^/])", re.DOTALL)
_PROBLEMS = {
    "ERR_UNDECLARED_ENTITY": "entities are never expanded: write the text itself",
    "ERR_NAME_REQUIRED": "a name must follow & and <: in text, write them &amp; and &lt;",
    "ERR_TAG_NOT_FINISHED": "the file ends too soon",
    "ERR_RESOURCE_LIMIT": "elements nest too deep, or a name is too long",
}
_ESCAPES = {ord(c): f"&#{ord(c)};" for c in "\t\n\r"} | str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
)


class _Plain(dict[str, str]):
    """Each tag in lower case, without its namespace."""

    def __missing__(self, tag: str) -> str:
        self[tag] = plain = tag.rpartition("}")[2].rpartition(":")[2].lower()
        return plain


class Markup:
    """The elements of a file. Tags are known in lower case and without a namespace."""

    def __init__(self, source: Source, *roots: str) -> None:
        prolog = _PROLOG.match(source.text)
        start = prolog.end() if prolog else 0
        if not _ROOT.match(source.text, start):
            raise source.expected(f"XML with a <{roots[0]}> element", start)
        self._source, self._plain = source, _Plain()
        self.root = self._parse("\n" * source.text.count("\n", 0, start) + source.text[start:])
        self._places: dict[Element, Place] = {}
        if source.numbered:  # lxml's own `sourceline` drifts after line 65,535
            openings = [tag.start() for tag in _OPENING.finditer(source.text, start) if tag[1]]
            self._places = dict(zip(self.root.iter(), map(source.line, openings)))
        if (tag := self.tag(self.root)) not in map(str.lower, roots):
            raise self.error(f"expected a <{roots[0]}> element, not <{tag}>", self.root)

    def _parse(self, text: str) -> Element:
        # `recover` is only to let a misdeclared namespace pass: any other fault is refused below.
        parser = etree.XMLParser(
            encoding="utf-8",
            recover=True,
            huge_tree=True,  # one table may hold more than 10 MB of text
            resolve_entities=False,
            remove_blank_text=True,
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
        )
        root = etree.fromstring(text.encode(errors="surrogatepass"), parser)
        for fault in parser.error_log:
            if fault.level_name != "WARNING" and fault.domain_name != "NAMESPACE":
                line = self._source.text.split("\n", fault.line)[fault.line - 1]
                problem = _PROBLEMS.get(fault.type_name) or fault.message.partition("\n")[0]
                place = Place(self._source.name, fault.line, fault.column, line)
                raise ParseError(f"this is not well-formed XML: {problem:.200}", place)
        return root

    def place(self, element: Element) -> Place:
        return self._places.get(element, self._source.file)

    def joined(self, other: Markup) -> Element:
        """The root of another file, whose elements' places are from now on known here too."""
        self._places |= other._places
        return other.root

    def error(self, message: str, element: Element) -> ParseError:
        return ParseError(message, self.place(element))

    def tag(self, element: Element) -> str:
        return self._plain[element.tag]

    def children(self, element: Element) -> list[tuple[str, Element]]:
        plain = self._plain
        return [(plain[child.tag], child) for child in element[:]]

    def find(self, element: Element, tag: str) -> list[Element]:
        return [child for found, child in self.children(element) if found == tag]

    def fields(self, element: Element, by_id: str = "") -> Fields:
        """The text of each child, by tag. Children with the tag `by_id` give their id instead."""
        fields: Fields = {}
        plain = self._plain
        for child in element[:]:  # a slice is quicker than an iterator
            if (tag := plain[child.tag]) == by_id:
                text = child.get("id", "")
            else:
                text = (" ".join(child.itertext()) if len(child) else child.text or "").strip()
            if tag in fields:
                fields[tag].append(text)
            else:
                fields[tag] = [text]
        return fields

    def one(self, element: Element, fields: Fields, tag: str, default: str | None = None) -> str:
        """What the one child with this tag holds. Without a default, it must be there."""
        found = fields.get(tag, ())
        if len(found) == 1:
            return found[0]
        if not found and default is not None:
            return default
        raise self.error(f"<{self.tag(element)}> needs one <{tag}>, but has {len(found)}", element)


def attribute(element: Element, name: str) -> str:
    """The value of an attribute, which the file may spell in another case."""
    value: str | None = element.get(name)
    if value is None:
        return next((element.get(key) for key in element.attrib if key.upper() == name), "")
    return value


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)
