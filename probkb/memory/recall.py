"""Searching the reports, and the beliefs that they lead to."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, overload

from probkb.display.numbers import json_number
from probkb.display.report import Chance, Report, Result, left_out
from probkb.engine import Beliefs
from probkb.errors import ModelError, ProbKBError, require_type, whole_number
from probkb.logic.models import find_model
from probkb.logic.sentences import joined, negation
from probkb.logic.tree import And, Name, Sentence
from probkb.logic.words import LETTERS, quote, quote_state
from probkb.model.memory.declaring import fact_of
from probkb.model.memory.report import SourceReport
from probkb.model.memory.store import Reports
from probkb.model.variables.names import folded
from probkb.model.variables.variable import BOOLEAN
from probkb.queries.distributions import distribution
from probkb.queries.horizon import Horizon
from probkb.queries.query import Query

_WORDS = re.compile(LETTERS).findall


@dataclass(frozen=True)
class Belief:
    """A variable, the probability of each of its states, and the reports behind that.

    `reports` are those that count, and `history` those that their sources have since replaced, each
    with the newest first. It is `contested` if what its reports favour cannot all be so. `p` is
    empty where it cannot be worked out, and `note` then says why.
    """

    variable: str
    p: dict[str, float]
    contested: bool
    reports: tuple[SourceReport, ...]
    history: tuple[SourceReport, ...]
    note: str = ""

    def likeliest(self) -> list[tuple[str, float]]:
        """Each state as a sentence, the most probable first. Of true and false, only true."""
        name = quote(self.variable)
        if tuple(self.p) == BOOLEAN:
            return [(name, self.p["true"])]
        states = sorted(self.p.items(), key=lambda pair: -pair[1])
        return [(f"{name} = {quote_state(state)}", p) for state, p in states]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "p": {state: json_number(p) for state, p in self.p.items()},
            "reports": [report.to_json() for report in self.reports],
            "history": [report.to_json() for report in self.history],
        }


@dataclass(frozen=True)
class Recall(Result, Sequence[Belief]):
    """A page of beliefs, the best match first. `total` counts those on all pages."""

    beliefs: tuple[Belief, ...]
    total: int
    start: int = 0

    @overload
    def __getitem__(self, at: int) -> Belief: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Belief]: ...
    def __getitem__(self, at: int | slice) -> Belief | Sequence[Belief]:
        return self.beliefs[at]

    def __len__(self) -> int:
        return len(self.beliefs)

    def reports(self, most: int | None = None) -> list[Report]:
        tables = [_table(belief, most) for belief in self]
        notes = left_out(self.start + len(self), self.total, "beliefs match")
        return tables + [Report("", notes=notes)] * bool(notes) or [Report("No report matches.")]

    def _tables(self) -> list[Report]:
        rows = [(x.variable, state, p, x.contested) for x in self for state, p in x.p.items()]
        return [Report("", ["Variable", "State", "P", "Contested"], rows)]

    def to_json(self) -> dict[str, Any]:
        return {"beliefs": [belief.to_json() for belief in self], "total": self.total}

    def __repr__(self) -> str:
        return f"<Recall of {len(self)} of {self.total:,}: {', '.join(x.variable for x in self)}>"


def _table(belief: Belief, most: int | None) -> Report:
    rows = [(sentence, Chance(p)) for sentence, p in belief.likeliest()]
    said = [*map(brief, belief.reports), *(f"replaced: {brief(x)}" for x in belief.history)]
    notes = [*filter(None, [belief.note]), *said[:most]]
    notes += left_out(len(said[:most]), len(said), "reports")
    title = quote(belief.variable) + " (contested)" * belief.contested
    return Report(title, (), rows[:most], left_out(len(rows[:most]), len(rows), "states") + notes)


def brief(report: SourceReport) -> str:
    """A report as its line has it, but with the time to the second."""
    return str(report.line(str(report.to_json()["at"]))).removeprefix("remember ")


def recall(horizon: Horizon, search: str, k: int, start: int) -> Recall:
    require_type(search, str, "a search is text")
    start, k = whole_number(start, "start", 0), whole_number(k, "k", 1)
    keys = _ranked(horizon.reports, search)
    return Recall(
        tuple([_belief(horizon, key) for key in keys[start : start + k]]), len(keys), start
    )


def _ranked(reports: Reports, search: str) -> list[str]:
    """The variables whose reports have the most of the search's words, or parts of longer ones.

    Those with more of them as whole words come first, and then those last reported on.
    """
    words = set(_WORDS(folded(search))) or {folded(search)}
    parts, wholes = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for report in reports.log:
        if found := [word for word in words if word in report.searched]:
            whole = words.intersection(_WORDS(report.searched)) if search else ()
            for key in report.keys:
                parts[key].update(found)
                wholes[key].update(whole)
    most = max(map(len, parts.values()), default=0)
    return sorted((x for x in parts if len(parts[x]) == most), key=lambda x: -len(wholes[x]))


def _belief(horizon: Horizon, key: str) -> Belief:
    topic, current = horizon.reports.topics[key], horizon.reports.current(key)
    counted = {report.number for report in current}
    history = tuple([report for report in topic.every if report.number not in counted])
    belief = Belief(topic.name, {}, False, tuple(current[::-1]), history)
    try:
        beliefs = horizon.reaching([Name(topic.name)], alone=True).ahead
        belief = replace(belief, contested=not can_all_hold(beliefs, current))
        table = distribution(Query(beliefs, lists=[[Name(topic.name)]]))
        return replace(belief, variable=table.variables[0], p=dict(table.items()))
    except ProbKBError as error:
        return replace(belief, note=error.message)


def can_all_hold(beliefs: Beliefs, reports: Sequence[SourceReport]) -> bool:
    """Whether some states agree with all that the reports favour, whatever the model's numbers."""
    favoured = set(_favoured(beliefs, reports))
    with suppress(ModelError):  # A reading of a continuous variable is no event.
        if len(favoured) > 1:
            together = joined(And, favoured)
            return find_model(beliefs.support(together).bind(together)) is not None
    return True


def _favoured(beliefs: Beliefs, reports: Sequence[SourceReport]) -> Iterator[Sentence]:
    """Below even odds, a report speaks against its sentence."""
    for report in reports:
        if (lean := report.confidence - Fraction(1, 2)) != 0:
            sentence = fact_of(beliefs.network, report).sentence
            yield sentence if lean > 0 else negation(sentence)
