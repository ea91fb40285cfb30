"""What a model's files define. All is collected first, since a name may be used before that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from probkb.errors import ParseError, located
from probkb.formats.markup import Element, Markup
from probkb.formats.script import real_path
from probkb.formats.source import Source
from probkb.logic.words import quote

MAX_DEPTH = 40
EVENTS = ("gate", "basic-event", "house-event")
_DEFINED = {f"define-{kind}": kind for kind in (*EVENTS, "parameter")}
_REMARKS = ("label", "attributes")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_ROOTS = "opsa-mef", "model-data", "define-fault-tree", "define-component"


class Files(NamedTuple):
    """The folder of a model's first file, the `others` named with it, and how to read one."""

    folder: Path
    others: Sequence[Path]
    read: Callable[[Path], Source]


class Declared(NamedTuple):
    kind: str
    name: str  # its full path, if it is private
    inside: str  # the path of its container, with a dot after each name
    element: Element


class Declarations:
    """`declared` has events and parameters. `groups` has each common-cause group's members."""

    def __init__(self, xml: Markup, files: Files) -> None:
        self.xml, self._read = xml, cache(files.read)
        self.declared: list[Declared] = []
        self.groups: dict[Declared, list[Declared]] = {}
        # By whether it is a parameter, which have names of their own, and by path or public name.
        self._known: dict[tuple[bool, str], Declared] = {}
        self._paths = {real_path(Path(xml.place(xml.root).source))}
        self._collect(xml.root[:], "", False, files.folder, 0)
        for path in files.others:
            self._include(path, "", False, 0)

    def _collect(
        self, elements: Sequence[Element], inside: str, private: bool, folder: Path, depth: int
    ) -> None:
        for element in elements:
            if depth > MAX_DEPTH:
                raise self.xml.error(f"components nest more than {MAX_DEPTH} deep", element)
            tag = self.xml.tag(element)
            hidden = element.get("role", "private" if private else "public").strip() == "private"
            if kind := _DEFINED.get(tag):
                self._declare(kind, element, inside, hidden)
            elif tag == "opsa-mef" or (tag == "model-data" and not inside):
                self._collect(element[:], inside, private, folder, depth + 1)
            elif tag in ("define-fault-tree", "define-component"):
                path = f"{inside}{self.attribute(element, 'name')}."
                self._collect(element[:], path, hidden, folder, depth + 1)
            elif tag == "define-ccf-group":
                name = inside * hidden + self.attribute(element, "name")
                members = self.parts(self.child(element, "members"), 0)
                own = [self._declare("basic-event", x, inside, hidden) for x in members]
                self.groups[Declared(tag, name, inside, element)] = own
            elif tag == "include":
                with located(self.xml.place(element)):
                    self._include(folder / self._file_of(element), inside, private, depth)
            elif tag not in _REMARKS:
                raise self.unsupported(element, "only fault trees and their data are read")

    def _file_of(self, include: Element) -> str:
        """The format's own include names a `file`, and XInclude's an `href`."""
        if "".join(include.get("xpointer", "").split()) not in ("", "xpointer(/opsa-mef/*)"):
            raise self.xml.error("only a whole file can be included: drop the xpointer", include)
        return self.attribute(include, "href" if "href" in include.attrib else "file")

    def _include(self, path: Path, inside: str, private: bool, depth: int) -> None:
        source = self._read(path)
        if real_path(path) not in self._paths:
            self._paths.add(real_path(path))
            root = self.xml.joined(Markup(source, *_ROOTS))
            self._collect([root], inside, private, path.parent, depth)
        elif inside:
            raise ParseError(f"{path} is already part of the model: include it once")

    def _declare(self, kind: str, element: Element, inside: str, hidden: bool) -> Declared:
        name = self.attribute(element, "name")
        self.declared.append(new := Declared(kind, inside * hidden + name, inside, element))
        for key in (new.name, inside + name):
            if self._known.setdefault((kind == "parameter", key), new) is not new:
                raise self.xml.error(f"{quote(key)} is defined twice: keep one", element)
        return new

    def referred(self, element: Element, kind: str, inside: str) -> Declared:
        """What a name means: a path from its own container, else a public name or a full path."""
        name, is_parameter = self.attribute(element, "name"), kind == "parameter"
        nearby = self._known.get((is_parameter, inside + name))
        found = nearby or self._known.get((is_parameter, name))
        if found is None:
            raise self.xml.error(
                f"the {kind.replace('-', ' ')} {quote(name)} is not defined in this file, "
                "or is private to another component. If another file has it, name that one too: "
                "load([first, second]), or --with FILE",
                element,
            )
        if kind not in ("event", found.kind):
            raise self.xml.error(f"{quote(name)} is a <{found.kind}>, not a <{kind}>", element)
        return found

    # ---- The parts of one element

    def body(self, declared: Declared) -> Element | None:
        """Its one formula or expression. Only a house event may have none."""
        parts = [part for tag, part in self.xml.children(declared.element) if tag not in _REMARKS]
        if len(parts) == 1:
            return parts[0]
        if parts or declared.kind != "house-event":
            what = {"basic-event": "probability", "gate": "formula"}.get(declared.kind, "value")
            raise self.xml.error(
                f"{quote(declared.name)} needs one {what}, but has {len(parts)}", declared.element
            )
        return None

    def child(self, element: Element, tag: str) -> Element:
        if len(found := self.xml.find(element, tag)) != 1:
            raise self.xml.error(f"this needs one <{tag}>, but has {len(found)}", element)
        return found[0]

    def parts(self, element: Element, depth: int, *counts: int) -> list[Element]:
        """Its arguments, if they are one of these `counts`, or without any, at least one."""
        parts: list[Element] = element[:]
        if depth >= MAX_DEPTH:
            raise self.xml.error(f"this nests more than {MAX_DEPTH} deep: name a part", element)
        if len(parts) not in counts if counts else not parts:
            needs = " or ".join(map(str, counts)) or "at least 1"
            needs += " argument" + "s" * (counts not in ((), (1,)))
            tag = self.xml.tag(element)
            raise self.xml.error(f"<{tag}> needs {needs}, but has {len(parts)}", element)
        return parts

    def attribute(self, element: Element, name: str) -> str:
        value: str = element.get(name, "").strip()
        if not value:
            raise self.xml.error(f'<{self.xml.tag(element)}> needs {name}="…"', element)
        return value

    def truth(self, element: Element) -> bool:
        if (text := self.attribute(element, "value")).lower() not in _TRUTH:
            raise self.xml.error(f"expected true or false, not {text[:40]!r}", element)
        return _TRUTH[text.lower()]

    def count(self, element: Element, name: str) -> int:
        if not (text := self.attribute(element, name)).isdecimal() or len(text) > 9:
            raise self.xml.error(f"{name} must be a count, not {text[:40]!r}", element)
        return int(text)

    def unsupported(self, element: Element, instead: str) -> ParseError:
        return self.xml.error(f"<{self.xml.tag(element)}> is not supported: {instead}", element)
