"""From a network, evidence and sentences to numbers. This is the engine's one door.

`Beliefs.prepare` gives an `Inference`, whose methods give the results. Behind it a question is
encoded as a factor graph (`encode`), planned (`plan`) and contracted (`contract`); or, where
`back_ends` finds the logic too wide for that, compiled to a decision diagram (`diagrams`).
"""

from importlib import import_module
from typing import TYPE_CHECKING

from probkb.engine._kernels import jit
from probkb.engine.batch import UNOBSERVED
from probkb.engine.conflict import conflict_text
from probkb.engine.encode import HOLDS, Axis, indicator, require
from probkb.engine.factor_graph import Factor, FactorGraph
from probkb.engine.inference import Inference
from probkb.engine.limits import Limits
from probkb.engine.prepare import Beliefs
from probkb.engine.program import SAFE
from probkb.engine.weights import Gradients, Marginals, Weights
from probkb.model.budget import listener

if TYPE_CHECKING:
    from probkb.engine.compiled import compile_marginals
    from probkb.engine.importance import importance_sample
    from probkb.engine.mpe import heaviest
    from probkb.engine.sampling import exact_draws
else:
    # A plain probability needs none of these, so each is imported when it is first asked for.
    _HOMES = {
        "compile_marginals": "compiled",
        "exact_draws": "sampling",
        "heaviest": "mpe",
        "importance_sample": "importance",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'probkb.engine' has no attribute {name!r}")
        return getattr(import_module(f"probkb.engine.{_HOMES[name]}"), name)


__all__ = [
    "HOLDS",
    "SAFE",
    "UNOBSERVED",
    "Axis",
    "Beliefs",
    "Factor",
    "FactorGraph",
    "Gradients",
    "Inference",
    "Limits",
    "Marginals",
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
]
