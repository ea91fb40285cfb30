"""A probabilistic knowledge base: the exact probability of any sentence in a Bayesian network.

>>> import probkb
>>> round(probkb.load("burglary").P("Burglary", given="JohnCalls and MaryCalls"), 6)
0.284172
"""

from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from probkb.errors import (
    ImpossibleEvidence,
    ModelError,
    ParseError,
    ProbKBError,
    TooLarge,
    UnknownName,
)

# Once the main thread has ended, Python refuses this import, which pandas and the engine make late.
with suppress(RuntimeError):
    import_module("concurrent.futures.thread")

if TYPE_CHECKING:
    from probkb.api import (
        bounds,
        examples,
        fit,
        from_pgmpy,
        from_problog,
        from_pyagrum,
        learn,
        load,
        loads,
        parse,
        prove,
        warm_up,
    )
    from probkb.causes.counterfactual import Counterfactual
    from probkb.data.scoring.evaluation import Evaluation as Evaluation
    from probkb.data.scoring.prediction import Predictions as Predictions
    from probkb.decisions.choices import Choice, Observations, Policy, Rule
    from probkb.diagnosis.cut_sets import CutSet, CutSets
    from probkb.diagnosis.importance import Importance, Importances
    from probkb.diagnosis.summary import Diagnosis
    from probkb.display.picture import Picture
    from probkb.editing.reading import CPDTable
    from probkb.editing.summary import Edit
    from probkb.engine import Limits
    from probkb.explain.derivation import Step
    from probkb.explain.explanation import Explanation
    from probkb.explain.influence import Influence
    from probkb.explain.sensitivity import Entry, Sensitivity
    from probkb.knowledge_base import KnowledgeBase
    from probkb.memory.recall import Belief, Recall
    from probkb.memory.remembering import Remembered
    from probkb.model.building.builder import Model
    from probkb.model.cpds import Density
    from probkb.model.facts import Fact
    from probkb.model.memory.report import SourceReport
    from probkb.page.file import Page
    from probkb.proofs.bounding import Bounds
    from probkb.proofs.checks import Check, Checks
    from probkb.proofs.verdict import Verdict
    from probkb.queries.estimate import Estimate
    from probkb.queries.independence import Separation
    from probkb.queries.most_probable import Ranking
    from probkb.queries.results import Answer, Distribution, Posteriors, World
    from probkb.queries.sampling import Samples
    from probkb.queries.spread import Spread
    from probkb.queries.worlds import Worlds
    from probkb.temporal.tracker import Tracker
    from probkb.temporal.trajectory import Course as Course
    from probkb.temporal.trajectory import Trajectory as Trajectory
    from probkb.varying.function import Function
    from probkb.varying.sweeps import Sweep
    from probkb.varying.uncertainty import Swing, Uncertainty

__version__ = "0.3.0"
__all__ = [
    "Answer",
    "Belief",
    "Bounds",
    "CPDTable",
    "Check",
    "Checks",
    "Choice",
    "Counterfactual",
    "CutSet",
    "CutSets",
    "Density",
    "Diagnosis",
    "Distribution",
    "Edit",
    "Entry",
    "Estimate",
    "Explanation",
    "Fact",
    "Function",
    "Importance",
    "Importances",
    "ImpossibleEvidence",
    "Influence",
    "KnowledgeBase",
    "Limits",
    "Model",
    "ModelError",
    "Observations",
    "Page",
    "ParseError",
    "Picture",
    "Policy",
    "Posteriors",
    "ProbKBError",
    "Ranking",
    "Recall",
    "Remembered",
    "Rule",
    "Samples",
    "Sensitivity",
    "Separation",
    "SourceReport",
    "Spread",
    "Step",
    "Sweep",
    "Swing",
    "TooLarge",
    "Tracker",
    "Uncertainty",
    "UnknownName",
    "Verdict",
    "World",
    "Worlds",
    "bounds",
    "examples",
    "fit",
    "from_pgmpy",
    "from_problog",
    "from_pyagrum",
    "learn",
    "load",
    "loads",
    "parse",
    "prove",
    "warm_up",
]

# sympy and numpy load when one of these names is first used, not on import. The rest are in `api`.
# Those that need the `tables` extra are not in `__all__`, so that `import *` works without it.
_HOMES = {
    "causes.counterfactual": ["Counterfactual"],
    "data.scoring.evaluation": ["Evaluation"],
    "data.scoring.prediction": ["Predictions"],
    "decisions.choices": ["Choice", "Observations", "Policy", "Rule"],
    "diagnosis.cut_sets": ["CutSet", "CutSets"],
    "diagnosis.importance": ["Importance", "Importances"],
    "diagnosis.summary": ["Diagnosis"],
    "display.picture": ["Picture"],
    "editing.reading": ["CPDTable"],
    "editing.summary": ["Edit"],
    "engine": ["Limits"],
    "explain.derivation": ["Step"],
    "explain.explanation": ["Explanation"],
    "explain.influence": ["Influence"],
    "explain.sensitivity": ["Entry", "Sensitivity"],
    "knowledge_base": ["KnowledgeBase"],
    "memory.recall": ["Belief", "Recall"],
    "memory.remembering": ["Remembered"],
    "model.building.builder": ["Model"],
    "model.cpds": ["Density"],
    "model.facts": ["Fact"],
    "model.memory.report": ["SourceReport"],
    "page.file": ["Page"],
    "proofs.bounding": ["Bounds"],
    "proofs.checks": ["Check", "Checks"],
    "proofs.verdict": ["Verdict"],
    "queries.estimate": ["Estimate"],
    "queries.independence": ["Separation"],
    "queries.most_probable": ["Ranking"],
    "queries.results": ["Answer", "Distribution", "Posteriors", "World"],
    "queries.sampling": ["Samples"],
    "queries.spread": ["Spread"],
    "queries.worlds": ["Worlds"],
    "temporal.tracker": ["Tracker"],
    "temporal.trajectory": ["Course", "Trajectory"],
    "varying.function": ["Function"],
    "varying.sweeps": ["Sweep"],
    "varying.uncertainty": ["Swing", "Uncertainty"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        home = next((module for module, names in _HOMES.items() if name in names), "api")
        if home == "api" and name not in __all__:
            raise AttributeError(f"module 'probkb' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"probkb.{home}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
