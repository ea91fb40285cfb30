"""Unrolling a dynamic Bayesian network: the same model, up to another step."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from probkb.model.building.builder import Model
from probkb.model.building.expansion import Expansion
from probkb.model.network import Network
from probkb.model.variables.variable import Variable

_REMEMBERED = 4


def unrolled(network: Network, step: int) -> Network:
    """The network up to this step, or up to the last that its own statements mention."""
    families = network.families
    if families.timeline is None or (step := max(step, families.least.step)) == families.last:
        return network
    known = network.derived(_unrollings)
    if (found := known.get(step)) is None:
        if step < families.last and len(network.utilities) == families.least.utilities:
            found = _up_to(network, step)
        elif step < families.last:
            found = unrolled(network.derived(_shortest), step)
        else:
            expansion = Expansion(families, network.names.names, network.params)
            expansion.add_steps(range(families.last + 1, step + 1))
            found = Model._extended(network, expansion.instances(), replace(families, last=step))
        if len(known) >= _REMEMBERED:
            known.clear()
        known[step] = found
    return found


def by_column(network: Network, steps: range) -> dict[str, Variable]:
    """For each name without its step, its last member in these steps, with the states of all."""
    timeline, found = network.families.timeline, dict[str, Variable]()
    assert timeline
    for variable in network.variables:
        if timeline.step_of(variable.name) in steps:
            before = found.get(column := timeline.moved(variable.name, None), variable)
            others = () if before.states == variable.states else before.states
            if more := [state for state in others if variable.named(state) is None]:
                variable = Variable(variable.name, (*variable.states, *more))
                if variable.values:
                    in_order = sorted(zip(variable.values, variable.states))
                    variable = Variable(variable.name, tuple(state for _, state in in_order))
            found[column] = variable
    return found


def first_step(network: Network, columns: Collection[str]) -> int:
    """The step of a table's first row: the first at which each of its columns has a member."""
    timeline, found = network.families.timeline, defaultdict[int, set[str]](set)
    assert timeline
    for name in network.names.names:
        if (step := timeline.step_of(name)) is not None:
            found[step].add(timeline.moved(name, None))
    return min((step for step in found if found[step].issuperset(columns)), default=timeline.first)


def memory(network: Network) -> int | None:
    """How many steps back a step looks. None if that grows, as when each looks at `Rain[0]`."""
    families, timeline = network.families, network.families.timeline
    if timeline is None:
        return 0
    longer = unrolled(network, families.least.step + 2)
    steps = list(map(timeline.step_of, longer.names.names))
    lags = dict.fromkeys([longer.families.last - 1, longer.families.last], 0)
    for step, parents in zip(steps, longer.parents):
        if step is not None and step in lags:
            lags[step] = max(
                [lags[step], *(step - s for p in parents if (s := steps[p]) is not None)]
            )
    earlier, later = lags.values()
    return later if later <= earlier else None


def _unrollings(_: Network) -> dict[int, Network]:
    return {}


def _shortest(network: Network) -> Network:
    return _up_to(network, network.families.least.step)


def _up_to(network: Network, step: int) -> Network:
    """Without later steps, and with only the utilities of the shortest network."""
    families, timeline = network.families, network.families.timeline
    assert timeline
    count = bisect(
        network.names.names, step, families.least.variables, key=lambda x: timeline.step_of(x) or 0
    )
    return Network(
        network.variables[:count],
        network.cpds[:count],
        network.params,
        network.utilities[: families.least.utilities],
        network.name,
        replace(families, last=step),
        network.parents[:count],
    )
