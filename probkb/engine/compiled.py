"""A plan for marginals as plain arrays, for a program elsewhere to run under further evidence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probkb.engine._kernels.layout import END_AXIS
from probkb.engine.encoding.encode import Axis, axis_variables
from probkb.engine.inference import Inference
from probkb.engine.planning.plan import Goal
from probkb.engine.running.program import Program, laid_out
from probkb.engine.semirings import LOGS
from probkb.model.numeric.numbers import Floats, Ints


class Compiled(NamedTuple):
    """An arithmetic circuit with evidence indicators (Darwiche), forwards and back, as steps.

    It runs in one array of `cells` logarithms, which starts with `inputs`. Each step multiplies
    two stretches of it, and sums into a third. There is an indicator, which is an input of 1, for
    each state of each axis asked for. Making one 0 rules its state out. After a run, a state's
    weight is its indicator times its derivative.
    """

    cells: int
    inputs: Floats
    steps: Ints  # (steps, 5): where the result and both operands start, and a range of `axes`
    axes: Ints  # (axes, 2), innermost first: a size, and a bit for each of the three that has it
    indicators: Ints  # where each lies
    derivatives: Ints


def compile_marginals(inference: Inference, axes: Sequence[Axis]) -> Compiled:
    """What gives the marginals of the axes, with any of their states left to be observed."""
    graph, limits = inference.factors(), inference.limits
    graph.marginals = axis_variables(graph, axes)
    program = Program(laid_out(graph), Goal(), limits)
    plan = program.plan
    if plan.sliced:
        raise limits.refusal(plan.operations, limits.memory, "more than")
    sources = program.sources(program.case(graph.observed))[:, 0]
    entries = np.concatenate(program.entries(LOGS))
    derivatives = plan.outputs[1:]
    indicators = np.arange(plan.inputs - len(derivatives), plan.inputs)  # the last factors added
    steps = plan.steps[:, : END_AXIS + 1]
    return Compiled(int(plan.memory), entries[sources], steps, plan.axes, indicators, derivatives)
