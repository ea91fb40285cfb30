"""The late steps of a model as a hidden Markov model, whose terms the engine works out.

Its state is the interface (all that later steps depend on), and enough more that the rest of a
step depends on the state alone.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

from probkb.engine import Beliefs, Inference, Limits
from probkb.errors import TooLarge
from probkb.logic.words import listed, quote
from probkb.model import budget
from probkb.model.building.unrolling import unrolled
from probkb.model.cpds import uniform
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Logarithms
from probkb.model.variables.graph import reachable
from probkb.temporal.recursion import Transition
from probkb.temporal.steps import Irregular, pattern_of, timeline_of

_MOST_CARRIED = 256  # joint states of the variables outside time that no late step needs
_WAITS = 0, 1, 2, 4, 8, 16, 32, 64, 128  # steps, for the states of a bounded term to settle
_BYTES_A_MOVE = 64  # the engine's table, then floats and logs in both directions


class Chain:
    """The steps after `start` are alike. The state is the `fixed` variables, then the moving."""

    def __init__(self, network: Network, limits: Limits) -> None:
        self.timeline, self.limits = timeline_of(network), limits
        pattern = network.derived(pattern_of)
        self.network = network = _settled(network, pattern.memory)
        self.start = network.families.last - 1
        self._windows: dict[int, Beliefs] = {}
        names, now = network.names.names, self.start + 1
        steps = list(map(self.timeline.step_of, names))
        own = {v for v, step in enumerate(steps) if step == now}
        used = {p for v in own for p in network.parents[v]} - own
        fixed = {p for p in used if steps[p] is None or names[p] in pattern.fixed}
        interface = {
            network.index(self.timeline.moved(names[p], later))
            for p in used - fixed
            for later in range((steps[p] or 0) + 1, now + 1)
        }
        within = [parents if v in own else () for v, parents in enumerate(network.parents)]
        moving = interface | (reachable(interface, within) & own)
        moving |= {p for v in own - moving for p in network.parents[v]} - own - fixed
        if continuous := sorted({*fixed, *moving}.intersection(network.continuous)):
            raise Irregular(f"later steps depend on {quote(names[continuous[0]])}, a density")
        others = {v for v, step in enumerate(steps) if step is None} - fixed
        others -= {*network.continuous, *network.descendants(network.decisions)}
        if math.prod(network.sizes[v] for v in others) <= _MOST_CARRIED:
            fixed |= others
        self.fixed = [names[v] for v in sorted(fixed)]
        self._moving = [(names[v], now - (steps[v] or 0)) for v in sorted(moving)]
        self.sizes = [network.sizes[v] for v in (*sorted(fixed), *sorted(moving))]
        self.size, width = math.prod(self.sizes), math.prod(self.sizes[len(fixed) :])
        self.shape = self.size // width, width, width
        self.require(1, 0)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_windows": {}}

    def require(self, steps: int, kept: int) -> None:
        """Refuse so many steps, with so many beliefs kept, if that is past the limits."""
        moves = math.prod(self.shape)
        operations, memory = moves * steps, moves * _BYTES_A_MOVE + kept * self.size * 8
        if not self.limits.allow(operations, memory):
            state = listed(map(quote, self.state(self.start)))
            size = f"{self.size:,}" if self.size < 1e15 else f"2^{math.log2(self.size):.0f}"
            raise TooLarge(
                f"the belief state has {size} states (those of {state}), too many for "
                f"{f'{steps:,} steps within ' * (steps > 1)}the limits: let a step depend on fewer "
                "variables, or raise the limits (kb.limits, or --operations and --memory)",
                operations=min(operations, 1e300),
                memory=min(memory, 1e300),
            )

    def state(self, step: int) -> list[str]:
        """The variables of the belief state at a step."""
        return self.fixed + [self.timeline.moved(name, step - lag) for name, lag in self._moving]

    def window(self, last: int) -> Beliefs:
        """The steps after `start` up to `last`, with all states at `start` equally likely."""
        if last not in self._windows:
            if len(self._windows) > 8:
                self._windows.clear()
            with budget.within(self.limits.memory):
                self._windows[last] = self.cut(unrolled(self.network, last), self.start)
        return self._windows[last]

    def cut(self, network: Network, step: int) -> Beliefs:
        """The network with a flat table and no parents for each variable of a step's state."""
        flat = {
            network.index(name): uniform(size) for name, size in zip(self.state(step), self.sizes)
        }
        return Beliefs(network.replacing(flat), (), self.limits)

    def moves(self, inference: Inference) -> tuple[Transition, float]:
        """The step after `start` with the evidence in a window, and the log of its scale."""
        names = self.state(self.start) + self.state(self.start + 1)[len(self.fixed) :]
        logs = joint_logs(inference, names).reshape(self.shape)
        top = float(logs.max())
        return Transition(logs - top), top + math.log(self.size)

    @cached_property
    def transition(self) -> tuple[Transition, float]:
        return self.moves(self.window(self.start + 1).prepare())


def _settled(network: Network, memory: int) -> Network:
    """Up to the first late step after which the states repeat. Those of a term may change."""
    timeline, early = timeline_of(network), network.families.least.step
    for wait in _WAITS:
        last = early + memory + 2 + wait
        try:
            network = unrolled(network, last)
        except TooLarge:
            if not wait:
                raise
            break
        states = {variable.name: variable.states for variable in network.variables}
        changing = [
            timeline.moved(name, None)
            for name, own in states.items()
            if (step := timeline.step_of(name)) in range(last - memory, last + 1)
            and states.get(timeline.moved(name, (step or 0) - 1), own) != own
        ]
        if not changing:
            return network
    raise Irregular(f"the states of {quote(changing[0])} change from step to step")


def joint_logs(inference: Inference, names: Iterable[str]) -> Floats:
    """The log weights of these variables' joint states. One may be named twice."""
    axes = list(map(inference.network.index, names))
    inference.require_decided(axes)
    return inference.over(inference.factors()).joint(axes).logs


def weighed(inference: Inference, names: Sequence[str], logs: Floats) -> Inference:
    """With one more factor, over these variables."""
    if not names:
        return inference
    graph = inference.factors()
    graph.multiply(tuple(map(inference.network.index, names)), Logarithms(logs - logs.max()))
    return inference.over(graph)
