"""A few statements, made sense of beside a network that has the other variables."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import sympy

from probkb.errors import Place
from probkb.formats import kb_writer
from probkb.logic.connectives import Sentence
from probkb.logic.formula import Formula
from probkb.logic.indices import Bindings, Set, compiled_clauses, set_text
from probkb.logic.parser import parse_statement, split_clauses
from probkb.logic.words import quote
from probkb.model.budget import require_memory
from probkb.model.builder import Model, Node
from probkb.model.conditions import Condition, bound, row_count
from probkb.model.cpds import CPD, Density, DensityCPD, RuleCPD, TabularCPD, Utility
from probkb.model.expansion import Expansion, Instance, timeline_of
from probkb.model.families import Families, Written
from probkb.model.network import Network
from probkb.model.unrolling import unrolled
from probkb.model.variable import Variable

_BYTES_A_WORD = 400  # of a row, written out and read again
_ROOT = CPD()
_CONTINUOUS_ROOT = DensityCPD(
    (Condition(sympy.true),), (Density("Normal", (Fraction(0), Fraction(1))),)
)


class Parts(NamedTuple):
    nodes: dict[str, Node]
    utilities: list[Utility]


def parsed(place: Place, number: int = 0) -> Written:
    bare, clauses = split_clauses(place)
    return Written(parse_statement(bare), clauses, place, number)


def far_enough(network: Network, names: Iterable[str], new: Iterable[Written] = ()) -> Network:
    """The network past the steps of these variables, and past any that an `if` singles out.

    Later steps are all alike, so the last one can stand for them.
    """
    families = network.families
    if families.timeline is None:
        return network
    words: list[str] = []
    for written in (*families.written, *new):
        clauses = compiled_clauses(written.clauses)
        steps = {clause.targets[0] for clause in clauses if clause.targets and clause.of.start}
        for guard in re.findall(r"\bif\b(.*?)(?=\bif\b|\bfor\b|$)", written.clauses, re.DOTALL):
            if steps.intersection(own := re.findall(r"\w+", guard)):
                words += own
    sets = " ".join(set_text(families.sets[word]) for word in words if word in families.sets)
    singled = map(int, re.findall(r"\b[0-9]{1,18}\b", " ".join([*words, sets])))
    return unrolled(network, families.timeline.last_of(names, max([families.last, *singled])) + 3)


def instances(
    statements: Sequence[Written], sets: Mapping[str, Set], names: Collection[str]
) -> list[tuple[Instance, Bindings, bool]]:
    """Each pass, with its indices and whether it also stands for all the steps after it."""
    repeated = tuple(each for each in statements if each.clauses)
    expansion = Expansion(Families(sets, repeated, timeline_of(repeated, sets)), names)
    last = expansion.add(statements)
    passes = zip(expansion.instances(), expansion._passes)
    return [(instance, each.at, each.step == last) for instance, each in passes]


def parts(
    model: Model,
    more: Iterable[Instance],
    others: Sequence[Variable],
    params: Mapping[str, Fraction | None],
) -> Parts:
    """What a model says where these variables and params exist. Its rows may leave gaps."""
    own = model._states, model._params
    model._states = {each.name: each.states for each in others} | model._states
    model._params = {**params, **model._params}
    try:
        variables, cpds, utilities = model._parts(more, others)
    finally:
        model._states, model._params = own
    return Parts({v.name: (v, cpd) for v, cpd in zip(variables, cpds)}, utilities)


def among_roots(
    variables: Iterable[Variable],
    nodes: Mapping[str, Node],
    params: Mapping[str, Fraction | None] | None = None,
    utilities: Iterable[Utility] = (),
) -> Network:
    """The nodes, with every other variable as a root without numbers, which is quick to check."""
    every = {each.name: each for each in variables} | {name: v for name, (v, _) in nodes.items()}
    cpds = [
        nodes[name][1] if name in nodes else _ROOT if variable.states else _CONTINUOUS_ROOT
        for name, variable in every.items()
    ]
    parents = [() if cpd is _ROOT else None for cpd in cpds]
    return Network(every.values(), cpds, params, utilities, parents=parents)


def formulas(variables: Iterable[Variable], conditions: Sequence[Condition]) -> list[Formula]:
    """The conditions, bound together. A continuous variable is cut where they compare it."""
    network = among_roots(variables, {})
    if network.continuous:
        from probkb.model.discretise import discretise

        network, _ = discretise(network, [condition.sentence for condition in conditions])
    return bound(network, [Condition(network.oriented(c.sentence), c.place) for c in conditions])


def has_rows(cpd: CPD) -> bool:
    """Whether it is written as a line for each condition."""
    return isinstance(cpd, RuleCPD | DensityCPD) and not cpd.is_definition


def stated(network: Network, name: str) -> list[str]:
    """The statements that give one variable."""
    return kb_writer._variable(network, network.index(name))


def other_statements(
    params: Mapping[str, Fraction | None],
    utilities: Iterable[Utility],
    sets: Mapping[str, Set] | None = None,
) -> list[str]:
    found = kb_writer.statements(Network((), (), params, utilities, "", Families(sets or {})))
    return [row for rows in found.values() for row in rows]


def as_table(network: Network, name: str) -> list[str]:
    """A noisy-or, a term or a part of a joint table, as a row for each case of its parents."""
    v = network.index(name)
    parents = tuple(network.variables[p].name for p in network.parents[v])
    require_memory(
        row_count(network, v) * (len(parents) + network.sizes[v]) * _BYTES_A_WORD,
        f"writing {quote(name)} as a table, to change some of its cases,",
        "state it anew",
    )
    cpd = TabularCPD(parents, network.cpds[v].full_table(network, v))
    alone = among_roots(network.variables, {name: (network.variables[v], cpd)})
    alone.families = network.families  # its sets say how a member is spelled
    return stated(alone, name)


def sentence_of(given: Sentence | None) -> Sentence:
    return sympy.true if given is None else given
