"""A fault tree as a network: gates become definitions, and basic events have no parents."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from probkb.formats.document import Document
from probkb.formats.markup import Element, Markup
from probkb.formats.openpsa.common_cause import failures
from probkb.formats.openpsa.declarations import EVENTS, Declarations, Files
from probkb.formats.openpsa.expressions import HOURS, MISSION_TIME, Expressions
from probkb.logic.sentences import joined, negation, truth
from probkb.logic.tree import FALSE, And, Count, Implies, Name, Or, Sentence, Xor
from probkb.logic.words import listed
from probkb.model.cpds import CPD, Definition, TabularCPD
from probkb.model.network import Network
from probkb.model.notices import announce
from probkb.model.numeric.numbers import Exact
from probkb.model.variables.names import primed
from probkb.model.variables.variable import Variable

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
_FIXED_ARGUMENTS = {"not": [1], "imply": [2]}
_NOTICE = (
    f"the mission time is not in the file, so it is {HOURS:,} hours unless you set it: "
    f'with_params({MISSION_TIME}=100), or --edit "param {MISSION_TIME} = 100"'
)


def read(xml: Markup, files: Files) -> Document:
    model = Declarations(xml, files)
    expressions, row = Expressions(model), cache(lambda p: Exact([[p, 1 - p]]))
    events = [each for each in model.declared if each.kind != "parameter"]
    causes: dict[str, list[Sentence]] = {x.name: [] for own in model.groups.values() for x in own}
    shared, taken = dict[str, CPD](), {each.name for each in events}
    for group in model.groups:
        for name, members, p in failures(model, expressions, group):
            cause = primed(name, taken)
            shared[cause] = TabularCPD((), row(p.written), xml.place(group.element))
            for member in members:
                causes[member].append(Name(cause))
    cpds: dict[str, CPD] = {}
    for event in events:
        place = xml.place(event.element)
        if event.name in causes:
            cpds[event.name] = Definition(joined(Or, causes[event.name]), place)
        elif event.kind == "basic-event":
            p = expressions.probability(model.body(event), event)
            cpds[event.name] = TabularCPD((), row(p.written), place)
        else:
            body = model.body(event)
            sentence = FALSE if body is None else _formula(model, body, event.inside)
            cpds[event.name] = Definition(sentence, place)
    cpds |= shared
    params, title = expressions.params, xml.root.get("name", "")
    network = Network(map(Variable, cpds), cpds.values(), params, name=title)
    announce([_NOTICE] * (MISSION_TIME in params and not network.cycles))
    return Document(network)


def _formula(model: Declarations, element: Element, inside: str, depth: int = 0) -> Sentence:
    tag = model.xml.tag(element)
    if tag in EVENTS or tag == "event":
        return Name(model.referred(element, element.get("type", tag).strip(), inside).name)
    if tag == "constant":
        return truth(model.truth(element))
    if tag not in _GATES:
        raise model.unsupported(element, f"a gate may use {listed(_GATES)}")
    written = model.parts(element, depth, *_FIXED_ARGUMENTS.get(tag, ()))
    parts = [_formula(model, x, inside, depth + 1) for x in written]
    if tag in _CONNECTIVES:
        return _CONNECTIVES[tag](parts)
    enough = Count(tuple(parts), "atleast", model.count(element, "min"))
    if tag == "atleast":
        return enough
    return And((enough, Count(tuple(parts), "atmost", model.count(element, "max"))))
