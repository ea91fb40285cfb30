"""The shapes of the tools' replies: plain dicts that JSON can hold."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, NotRequired

# On Python 3.11 pydantic reads only the TypedDict of typing_extensions, which it always brings.
if TYPE_CHECKING or not find_spec("typing_extensions"):
    from typing import TypedDict
else:
    from typing_extensions import TypedDict

# Text is for what a float cannot hold: an exact answer, or one below 1e-300.
Number = float | str


class Reply(TypedDict):
    notes: NotRequired[list[str]]


class FactEntry(TypedDict):
    position: int
    fact: str


class VariableEntry(TypedDict):
    name: str
    kind: Literal["chance", "defined", "continuous", "count", "decision"]
    states: list[str]
    parents: list[str]
    members: NotRequired[int]
    after: NotRequired[list[str]]
    table: NotRequired[list[str]]


class DescriptionReply(Reply):
    name: str
    variable_count: int
    variables: list[VariableEntry]
    fact_count: int
    facts: list[FactEntry]
    report_count: NotRequired[int]
    decisions: NotRequired[list[str]]
    utilities: NotRequired[list[str]]
    params: NotRequired[dict[str, str | None]]


class SourceReply(Reply):
    source: str


class EditReply(Reply, total=False):
    variable_count: int
    added: list[str]
    changed: list[str]
    removed: list[str]
    arcs_added: list[str]
    arcs_removed: list[str]


class UndoReply(Reply):
    undone: str
    variable_count: int
    fact_count: int


class SaveReply(Reply):
    saved: str


class MoveEntry(TypedDict):
    variable: str
    state: str
    before: float
    after: float


class ChangeReply(Reply, FactEntry):
    fact_count: int
    changed: list[MoveEntry]
    replaced: NotRequired[list[str]]


class ReportEntry(TypedDict):
    sentence: str
    confidence: float
    source: str
    at: str


class RememberReply(Reply):
    report: ReportEntry
    p: Number | None
    new: NotRequired[list[str]]
    close: NotRequired[list[str]]
    replaced: NotRequired[ReportEntry]
    outdated_by: NotRequired[ReportEntry]
    disagree: NotRequired[list[ReportEntry]]


class BeliefEntry(TypedDict):
    variable: str
    p: dict[str, Number]
    contested: bool
    reports: list[ReportEntry]
    history: NotRequired[list[ReportEntry]]


class RecallReply(Reply):
    beliefs: list[BeliefEntry]
    total: int


class ForgetReply(Reply):
    forgotten: int
    report_count: int


class RowEntry(TypedDict):
    states: dict[str, str]
    p: Number


class AnswerReply(Reply):
    question: str
    value: NotRequired[Number]
    approximately: NotRequired[Number]
    distribution: NotRequired[list[RowEntry]]
    mean: NotRequired[Number]
    sd: NotRequired[Number]
    low: NotRequired[Number]
    high: NotRequired[Number]
    tight: NotRequired[bool]


class PosteriorsReply(Reply):
    posteriors: dict[str, dict[str, Number]]
    spreads: NotRequired[dict[str, dict[str, Number]]]


class WorldsReply(Reply):
    worlds: list[RowEntry]


class InfluenceEntry(TypedDict):
    evidence: str
    is_fact: bool
    without: Number | None
    change: Number | None


class StepEntry(TypedDict):
    reason: str
    lines: list[str]


class ExplanationReply(AnswerReply):
    influences: list[InfluenceEntry]
    steps: NotRequired[list[StepEntry]]
    slopes: NotRequired[dict[str, Number]]


class VerdictReply(Reply):
    claim: str
    status: Literal["proved", "refuted", "unknown"]
    scope: str
    reason: str
    where: NotRequired[list[str]]
    values: NotRequired[dict[str, str]]
    counterexample: NotRequired[str]
    proof: NotRequired[list[str]]


class BoundsReply(Reply):
    question: str
    scope: str
    low: str | None
    high: str | None
    where: NotRequired[list[str]]
    proof: NotRequired[list[str]]


class DiagnosisReply(Reply):
    question: str
    p: Number
    causes: dict[str, dict[str, Number]]
    cut_sets: list[RowEntry]
    scenarios: NotRequired[list[RowEntry]]
    observe: dict[str, Number]


class RuleEntry(TypedDict):
    when: dict[str, str]
    option: str
    p: Number


class ChoiceReply(Reply):
    best: dict[str, str]
    utility: Number
    options: dict[str, dict[str, Number]]
    policy: NotRequired[dict[str, list[RuleEntry]]]


class ObservationsReply(Reply):
    value_of_information: NotRequired[dict[str, Number]]
    bits: NotRequired[dict[str, Number]]
