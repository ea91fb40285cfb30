"""Fault trees in the Open-PSA Model Exchange Format: gates become definitions."""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial, reduce
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import NamedTuple

from probkb.errors import ParseError, TooLarge, located
from probkb.formats.document import Document
from probkb.formats.markup import Element, Markup
from probkb.logic.arithmetic import divided, function_of, settled, tidy
from probkb.logic.sentences import joined, negation, truth
from probkb.logic.tree import FALSE, And, Count, Implies, Name, Or, Sentence, Xor
from probkb.logic.words import NUMERAL, listed, numeral, quote
from probkb.model.cpds import CPD, Definition, TabularCPD
from probkb.model.network import Network
from probkb.model.numeric.numbers import Exact, Number, exact_text
from probkb.model.variables.variable import Variable

_MAX_DEPTH, _MAX_BITS = 40, 1 << 20
_EVENTS = ("gate", "basic-event", "house-event")
_DEFINED = {f"define-{kind}": kind for kind in (*_EVENTS, "parameter")}
_REMARKS = ("label", "attributes")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_CONNECTIVES: dict[str, Callable[[list[Sentence]], Sentence]] = {
    "and": partial(joined, And),
    "or": partial(joined, Or),
    "xor": partial(joined, Xor),
    "nand": lambda parts: negation(joined(And, parts)),
    "nor": lambda parts: negation(joined(Or, parts)),
    # Associative, so it holds when an even number of its arguments fail.
    "iff": lambda parts: negation(joined(Xor, map(negation, parts))),
    "not": lambda parts: negation(parts[0]),
    "imply": lambda parts: Implies(tuple(parts)),
}
_GATES = (*_CONNECTIVES, "atleast", "cardinality")
# The operations on numbers. Any other is refused by name. An exponential takes a rate and a time.
_OPERATIONS: dict[str, Callable[[list[Number]], Number]] = {
    "neg": lambda terms: -terms[0],
    "add": sum,
    "sub": partial(reduce, operator.sub),
    "mul": prod,
    "div": partial(reduce, divided),
    "exponential": lambda terms: 1 - function_of(-prod(terms), "exp"),
}
_FIXED_ARGUMENTS = {"not": 1, "imply": 2, "neg": 1, "exponential": 2}


class _Declared(NamedTuple):
    kind: str
    name: str  # its full path, if it is private
    inside: str  # the path of its container, with a dot after each name
    element: Element


def read(xml: Markup) -> Document:
    return Document(_Reader(xml).network())


class _Reader:
    """It collects every declaration first, since a name may be used before it is defined."""

    def __init__(self, xml: Markup) -> None:
        self.xml = xml
        self.declared: list[_Declared] = []
        # By whether it is a parameter, which have names of their own, and by path or public name.
        self.known: dict[tuple[bool, str], _Declared] = {}
        self.values: dict[str, Number] = {}
        self.row = cache(lambda p: Exact([[p, 1 - p]]))

    def network(self) -> Network:
        self._declare(self.xml.root, "", private=False)
        self._evaluate_parameters()
        events = [each for each in self.declared if each.kind != "parameter"]
        variables = [Variable(each.name) for each in events]
        return Network(variables, map(self._cpd, events), name=self.xml.root.get("name", ""))

    def _declare(self, container: Element, inside: str, private: bool) -> None:
        xml = self.xml
        if inside.count(".") > _MAX_DEPTH:
            raise xml.error(f"components nest more than {_MAX_DEPTH} deep", container)
        for tag, element in xml.children(container):
            if tag in _REMARKS:
                continue
            hidden = element.get("role", "private" if private else "public").strip() == "private"
            if tag == "model-data" and container is xml.root:
                self._declare(element, "", private=False)
            elif tag in ("define-fault-tree", "define-component"):
                self._declare(element, f"{inside}{self._attribute(element, 'name')}.", hidden)
            elif kind := _DEFINED.get(tag):
                name = self._attribute(element, "name")
                new = _Declared(kind, inside + name if hidden else name, inside, element)
                self.declared.append(new)
                for key in (new.name, inside + name):
                    if self.known.setdefault((kind == "parameter", key), new) is not new:
                        raise xml.error(f"{quote(key)} is defined twice: keep one", element)
            else:
                raise self._unsupported(element, "only fault trees and their data are read")

    def _cpd(self, event: _Declared) -> CPD:
        place, body = self.xml.place(event.element), self._body(event)
        if event.kind != "basic-event":
            sentence = FALSE if body is None else self._formula(body, event.inside)
            return Definition(sentence, place)
        p = self._number(body, event.inside)
        if not 0 <= (near := settled(p)).numerator <= near.denominator:
            raise self.xml.error(
                f"{quote(event.name)} is {exact_text(p):.60}: a probability is from 0 to 1",
                body,
            )
        return TabularCPD((), self.row(p), place)

    def _body(self, declared: _Declared) -> Element | None:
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

    def _formula(self, element: Element, inside: str, depth: int = 0) -> Sentence:
        tag = self.xml.tag(element)
        if tag in _EVENTS or tag == "event":
            kind = element.get("type", tag).strip()
            return Name(self._referred(element, kind, inside).name)
        if tag == "constant":
            return truth(self._truth(element))
        if tag not in _GATES:
            raise self._unsupported(element, f"a gate may use {listed(_GATES)}")
        parts = [self._formula(x, inside, depth + 1) for x in self._parts(element, depth)]
        if tag in _CONNECTIVES:
            return _CONNECTIVES[tag](parts)
        enough = Count(tuple(parts), "atleast", self._count(element, "min"))
        if tag == "atleast":
            return enough
        return And((enough, Count(tuple(parts), "atmost", self._count(element, "max"))))

    def _evaluate_parameters(self) -> None:
        """Each after those that it uses."""
        parameters = {each.name: each for each in self.declared if each.kind == "parameter"}
        uses = {
            name: [
                self._referred(part, "parameter", each.inside).name
                for part in each.element.iter("{*}parameter")
            ]
            for name, each in parameters.items()
        }
        try:
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            cycle = error.args[1]
            message = f"the parameters {listed(map(quote, cycle[1:]))} form a cycle"
            raise self.xml.error(message, parameters[cycle[0]].element) from None
        for name in order:
            self.values[name] = self._number(self._body(parameters[name]), parameters[name].inside)

    def _number(self, element: Element, inside: str, depth: int = 0) -> Number:
        xml, tag = self.xml, self.xml.tag(element)
        if tag in ("float", "int"):
            if not NUMERAL.fullmatch(text := self._attribute(element, "value")):
                raise xml.error(f"expected a number such as 0.01, not {text[:40]!r}", element)
            with located(xml.place(element)):
                return numeral(text)
        if tag == "bool":
            return Fraction(self._truth(element))
        if tag == "parameter":
            return self.values[self._referred(element, tag, inside).name]
        if tag not in _OPERATIONS:
            known = listed(["float", "int", "bool", "parameter", *_OPERATIONS])
            raise self._unsupported(element, f"a probability may use {known}")
        terms = [self._number(x, inside, depth + 1) for x in self._parts(element, depth)]
        if sum(n.bit_length() for x in terms for n in settled(x).as_integer_ratio()) > _MAX_BITS:
            raise TooLarge("this number is too long to work out exactly", xml.place(element))
        try:
            with located(xml.place(element)):
                return tidy(_OPERATIONS[tag](terms))
        except ZeroDivisionError:
            raise xml.error("this divides by 0", element) from None

    def _referred(self, element: Element, kind: str, inside: str) -> _Declared:
        """What a name means: a path from its own container, else a public name or a full path."""
        name, is_parameter = self._attribute(element, "name"), kind == "parameter"
        nearby = self.known.get((is_parameter, inside + name))
        found = nearby or self.known.get((is_parameter, name))
        if found is None:
            raise self.xml.error(
                f"the {kind.replace('-', ' ')} {quote(name)} is not defined in this file, "
                "or is private to another component",
                element,
            )
        if kind not in ("event", found.kind):
            raise self.xml.error(f"{quote(name)} is a <{found.kind}>, not a <{kind}>", element)
        return found

    def _parts(self, element: Element, depth: int) -> list[Element]:
        """The arguments of a connective or an operation, if they are as many as it takes."""
        parts: list[Element] = element[:]
        count = _FIXED_ARGUMENTS.get(tag := self.xml.tag(element))
        if depth >= _MAX_DEPTH:
            raise self.xml.error(f"this nests more than {_MAX_DEPTH} deep: name a part", element)
        if not parts or count not in (None, len(parts)):
            needs = f"{count or 'at least 1'} argument{'s' * (count == 2)}"
            raise self.xml.error(f"<{tag}> needs {needs}, but has {len(parts)}", element)
        return parts

    def _attribute(self, element: Element, name: str) -> str:
        value: str = element.get(name, "").strip()
        if not value:
            raise self.xml.error(f'<{self.xml.tag(element)}> needs {name}="…"', element)
        return value

    def _truth(self, element: Element) -> bool:
        if (text := self._attribute(element, "value")).lower() not in _TRUTH:
            raise self.xml.error(f"expected true or false, not {text[:40]!r}", element)
        return _TRUTH[text.lower()]

    def _count(self, element: Element, name: str) -> int:
        if not (text := self._attribute(element, name)).isdecimal() or len(text) > 9:
            raise self.xml.error(f"{name} must be a count, not {text[:40]!r}", element)
        return int(text)

    def _unsupported(self, element: Element, instead: str) -> ParseError:
        return self.xml.error(f"<{self.xml.tag(element)}> is not supported: {instead}", element)
