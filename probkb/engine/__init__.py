"""From a network, evidence and sentences to numbers. This is the engine's one door.

`Beliefs.prepare` gives an `Inference`, whose methods give the results. Behind it a question is
encoded as a factor graph (`encode`), planned (`plan`) and contracted (`contract`); or, where
`back_ends` finds the logic too wide for that, compiled to a decision diagram (`diagrams`).
"""

from probkb.engine._kernels import jit
from probkb.engine.batch import UNOBSERVED
from probkb.engine.compiled import Compiled
from probkb.engine.conflict import conflict_text
from probkb.engine.encode import HOLDS, indicator, require
from probkb.engine.factor_graph import Factor, FactorGraph
from probkb.engine.inference import Axis, Inference
from probkb.engine.limits import Limits
from probkb.engine.prepare import Beliefs
from probkb.engine.program import SAFE
from probkb.engine.weights import Gradients, Marginals, Weights
from probkb.model.budget import listener

__all__ = [
    "HOLDS",
    "SAFE",
    "UNOBSERVED",
    "Axis",
    "Beliefs",
    "Compiled",
    "Factor",
    "FactorGraph",
    "Gradients",
    "Inference",
    "Limits",
    "Marginals",
    "Weights",
    "conflict_text",
    "indicator",
    "jit",
    "listener",
    "require",
]
