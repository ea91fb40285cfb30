"""From a network, evidence and sentences to numbers. This is the engine's one door.

`Beliefs.prepare` gives an `Inference`, whose methods give the results. Behind it, a question passes
through stages, each of which is a folder:

1. `encoding` turns it into a factor graph.
2. `planning` chooses the order in which to multiply the factors.
3. `running` does the arithmetic.
4. `passes` gets each kind of result from such runs.
5. `search` finds the most probable worlds, or draws some at random, from an `Inference`.

Where `back_ends` finds the logic too wide for tables, `diagrams` compiles it to a decision diagram
instead. The innermost loops, which numba can compile, are in `_kernels`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from probkb.engine._kernels import jit
from probkb.engine.conflict import conflict_text
from probkb.engine.encoding.encode import HOLDS, Axis, indicator, require
from probkb.engine.encoding.factor_graph import Factor, FactorGraph
from probkb.engine.inference import Inference
from probkb.engine.limits import Limits
from probkb.engine.passes.batch import UNOBSERVED
from probkb.engine.prepare import Beliefs
from probkb.engine.running.program import SAFE
from probkb.engine.weights import Gradients, Marginals, Weights
from probkb.model.budget import listener
from probkb.model.lowering.needs import ONLY_ASKED, Needs

if TYPE_CHECKING:
    from probkb.engine.compiled import compile_marginals
    from probkb.engine.lowered import Lowered
    from probkb.engine.running.varied import VariedCircuit
    from probkb.engine.search.importance import WeightSums, importance_sample, require_affordable
    from probkb.engine.search.mpe import heaviest
    from probkb.engine.search.sampling import exact_draws
    from probkb.engine.simulation import Simulation
else:
    # A plain probability needs none of these, so each is imported when it is first asked for.
    _HOMES = {
        "Lowered": "lowered",
        "Simulation": "simulation",
        "VariedCircuit": "running.varied",
        "WeightSums": "search.importance",
        "require_affordable": "search.importance",
        "compile_marginals": "compiled",
        "exact_draws": "search.sampling",
        "heaviest": "search.mpe",
        "importance_sample": "search.importance",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'probkb.engine' has no attribute {name!r}")
        return getattr(import_module(f"probkb.engine.{_HOMES[name]}"), name)


__all__ = [
    "HOLDS",
    "ONLY_ASKED",
    "SAFE",
    "UNOBSERVED",
    "Axis",
    "Beliefs",
    "Factor",
    "FactorGraph",
    "Gradients",
    "Inference",
    "Limits",
    "Lowered",
    "Marginals",
    "Needs",
    "Simulation",
    "VariedCircuit",
    "WeightSums",
    "Weights",
    "compile_marginals",
    "conflict_text",
    "exact_draws",
    "heaviest",
    "importance_sample",
    "indicator",
    "jit",
    "listener",
    "require",
    "require_affordable",
]
