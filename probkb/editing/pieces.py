"""A few statements, made sense of beside a network that has the other variables."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from probkb.editing.indices import steps_of, words_of
from probkb.errors import located
from probkb.formats import kb_writer
from probkb.logic.formula import Formula
from probkb.logic.indices import Bindings, Set, flattened
from probkb.logic.resolver import Resolver
from probkb.logic.statements import Written
from probkb.logic.tree import TRUE, Name, Number
from probkb.logic.words import quote
from probkb.model.budget import require_memory
from probkb.model.building.builder import Model, Node
from probkb.model.building.expansion import Expansion, Instance, timeline_of
from probkb.model.building.resolution import NetworkScope
from probkb.model.building.unrolling import unrolled
from probkb.model.cpds import Decision, TabularCPD, any_root
from probkb.model.formulas.conditions import Condition, bound, row_count
from probkb.model.formulas.utilities import Utility
from probkb.model.network import Network
from probkb.model.variables.families import Families
from probkb.model.variables.variable import Variable

_BYTES_A_WORD = 400  # of a row, written out and read again
_ROOT = Decision()  # It has neither parents nor numbers.


class Parts(NamedTuple):
    nodes: dict[str, Node]
    utilities: list[Utility]


def far_enough(network: Network, names: Iterable[str], new: Iterable[Written] = ()) -> Network:
    """The network past the steps of these variables, and past any that a clause singles out.

    Later steps are all alike, so the last one can stand for them.
    """
    families = network.families
    if families.timeline is None:
        return network
    singled: list[int] = []
    for written in (*families.written, *new):
        steps = steps_of(written.clauses)
        # Both `if t != 7` and the join `for (t, s) in Outages` treat some steps differently.
        for clause in (each for each in written.clauses if len(each.targets) != 1):
            words = list(words_of(clause))
            if steps.intersection(own := [x.variable for x in words if isinstance(x, Name)]):
                singled += [int(x.value) for x in words if isinstance(x, Number)]
                singled += [n for name in own for n in _whole_numbers(families.sets.get(name, ()))]
    return unrolled(network, families.timeline.last_of(names, max([families.last, *singled])) + 3)


def _whole_numbers(values: Set) -> list[int]:
    """The numbers in a set, also those in its tuples. Of a range, only the last is of interest."""
    every = values[-1:] if isinstance(values, range) else flattened(values)
    return [value for value in every if isinstance(value, int)]


def instances(
    statements: Sequence[Written],
    sets: Mapping[str, Set],
    names: Collection[str],
    params: Collection[str],
) -> list[tuple[Instance, Bindings, bool]]:
    """The statements written out for each pass through their clauses.

    Each comes with the values of its indices, and with whether it is at the last step, where it
    also stands for all the steps after it.
    """
    repeated = tuple(each for each in statements if each.clauses)
    expansion = Expansion(Families(sets, repeated, timeline_of(repeated, sets)), names, params)
    last = expansion.add(statements)
    passes = zip(expansion.instances(), expansion.passes)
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
        nodes[name][1] if name in nodes else _ROOT if variable.states else any_root(variable)
        for name, variable in every.items()
    ]
    parents = [() if cpd is _ROOT else None for cpd in cpds]
    return Network(every.values(), cpds, params, utilities, parents=parents)


def formulas(variables: Iterable[Variable], conditions: Sequence[Condition]) -> list[Formula]:
    """The conditions, bound together. A continuous variable is cut where they compare it."""
    network = among_roots(variables, {})
    resolver, sentences = Resolver(NetworkScope(network)), []
    for condition in conditions:
        with located(condition.place):
            sentences.append(resolver.sentence(condition.sentence or TRUE, resolver.start))
    if network.continuous:
        from probkb.model.lowering.skeleton import skeleton

        network = skeleton(network, sentences)
    return bound(network, [Condition(x, own.place) for x, own in zip(sentences, conditions)])


def other_statements(
    params: Mapping[str, Fraction | None],
    utilities: Iterable[Utility],
    sets: Mapping[str, Set] | None = None,
) -> list[str]:
    """The statements that give these params, sets and utilities."""
    found = kb_writer.statements(Network((), (), params, utilities, "", Families(sets or {})))
    return [row for rows in found.values() for row in rows]


def as_table(network: Network, name: str) -> list[str]:
    """A noisy-or, a term or a part of a joint table, as a row for each case of its parents."""
    v = network.index(name)
    parents = network.parent_names(v)
    require_memory(
        row_count(network, v) * (len(parents) + network.sizes[v]) * _BYTES_A_WORD,
        f"writing {quote(name)} as a table, to change some of its cases,",
        "state it anew",
    )
    cpd = TabularCPD(parents, network.cpds[v].full_table(network, v))
    alone = among_roots(network.variables, {name: (network.variables[v], cpd)})
    alone.families = network.families  # its sets say how a member is spelled
    return kb_writer.stated(alone, name)
