"""Taking in one more report, and saying what it has changed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from probkb.display.numbers import json_number, number
from probkb.display.report import Report, Result, left_out
from probkb.errors import ImpossibleEvidence, ModelError, ProbKBError, TooLarge, UnknownName
from probkb.formats.document import Document
from probkb.formats.script import Script, families_in
from probkb.logic.convert import as_sentence
from probkb.logic.indices import value_text
from probkb.logic.sentences import names_in
from probkb.logic.tree import Probability
from probkb.logic.words import listed, number_in, quote, quote_state
from probkb.memory.recall import brief, can_all_hold
from probkb.model.facts import make_fact
from probkb.model.memory.declaring import ReportFact, fact_of, is_declared, is_inside
from probkb.model.memory.report import (
    FORM,
    SourceReport,
    is_about_one_name,
    new_report,
    showing_the_form,
    values_in,
)
from probkb.model.memory.spelling import close_names
from probkb.model.memory.store import Reports
from probkb.model.network import Network
from probkb.model.variables.names import Names, folded
from probkb.queries.horizon import Horizon, horizon_of
from probkb.queries.probability import probability
from probkb.queries.query import Query


@dataclass(frozen=True)
class Remembered(Result):
    """What a `report` has done. `p` is the probability of its sentence now.

    - `new`: the variable or value that it has declared, and each value that it has added to a set.
    - `close`: names that are spelled much like a new one, in case that was a slip.
    - `replaced`: the earlier report of its source, which is now history.
    - `outdated_by`: a later report of its source, if this one has gone straight to history.
    - `disagree`: the reports of other sources that cannot be right if this one is.

    `p` is None for an outdated report, and where it is too much work or has no value yet.
    """

    report: SourceReport
    p: float | None = None
    new: tuple[str, ...] = ()
    close: tuple[str, ...] = ()
    replaced: SourceReport | None = None
    outdated_by: SourceReport | None = None
    disagree: tuple[SourceReport, ...] = ()

    def reports(self, most: int | None = None) -> list[Report]:
        parts = {
            "New": listed(self.new),
            "Close to": listed(self.close),
            "Replaces": self.replaced and brief(self.replaced),
            "Outdated by": self.outdated_by and brief(self.outdated_by),
        }
        notes = [f"{title}: {text}" for title, text in parts.items() if text]
        notes += [f"Disagrees with: {brief(report)}" for report in self.disagree[:most]]
        notes += left_out(len(self.disagree[:most]), len(self.disagree), "that disagree")
        return [Report(self._headline(), notes=notes)]

    def _headline(self) -> str:
        sentence = self.report.sentence
        return f"Kept: {sentence}" if self.p is None else f"P({sentence}) = {number(self.p)}"

    def to_json(self) -> dict[str, Any]:
        parts = {
            "new": list(self.new),
            "close": list(self.close),
            "replaced": self.replaced and self.replaced.to_json(),
            "outdated_by": self.outdated_by and self.outdated_by.to_json(),
            "disagree": [report.to_json() for report in self.disagree],
        }
        found = {"report": self.report.to_json(), "p": self.p and json_number(self.p)}
        return found | {name: part for name, part in parts.items() if part}

    def __repr__(self) -> str:
        return f"<Remembered {self._headline()}>"


def report_of(
    horizon: Horizon, said: object, confidence: object, source: object, at: object
) -> SourceReport:
    """The report that `remember`'s arguments describe. Only one atom may name what is unknown."""
    with showing_the_form():
        sentence = as_sentence(said)
        try:
            if not is_about_one_name(sentence):
                horizon.require_known([sentence])
                network = horizon.reaching([sentence], alone=True).ahead.network
                sentence = make_fact(network, sentence).sentence
        except UnknownName as error:
            if not is_about_one_name(sentence, signs=True):
                error.message += f". Only a report of one value may name a new variable. {FORM}"
                raise
        return new_report(sentence, confidence, source, at, horizon.reports.end)


def remembered(
    before: Horizon, script: Script | None, document: Callable[[], Document], report: SourceReport
) -> tuple[Horizon, Script | None, Remembered]:
    """The beliefs with one more report, their text, and the reply."""
    earlier = before.reports.in_place_of(report)
    if earlier and earlier.at > report.at:
        # It must still make sense, since `forget` may bring it back.
        trial = replace(report, confidence=Fraction(1, 2), at=earlier.at)
        remembered(before, script, document, trial)
        after = replace(before, reports=before.reports.plus(report))
        return after, script, Remembered(report, outdated_by=earlier)
    after, script = _with_report(before, script, document, report)
    beliefs = after.reaching([report.sentence], alone=True).ahead.checked()
    others = {x: None for key in report.keys for x in after.reports.current(key)[::-1]}
    disagree = (x for x in others if x is not report and not can_all_hold(beliefs, [report, x]))
    reply = Remembered(report, None, *_news(before, after, report), earlier, None, tuple(disagree))
    with suppress(ModelError, TooLarge):
        sentence = fact_of(beliefs.network, report).sentence
        reply = replace(reply, p=probability(Query(beliefs, Probability(sentence))))
    return after, script, reply


def _with_report(
    before: Horizon, script: Script | None, document: Callable[[], Document], report: SourceReport
) -> tuple[Horizon, Script | None]:
    """A report costs as little as it can: nothing, one fact, or building the model again."""
    reports, network = before.reports.plus(report), before.ahead.network
    if name := next((x for x in names_in(report.sentence) if x in network.params), None):
        raise ModelError(f"{name} is a param: change its number with edit, or choose another name")
    if _changes_model(before, script, reports, report):
        from probkb.editing.draft import Draft

        try:
            changed = Draft(replace(document(), reports=reports), whole=True).finished()
            return horizon_of(changed, before.ahead.limits), changed.script
        except (ImpossibleEvidence, TooLarge):
            raise
        except ProbKBError as error:
            error.message = f"with the report {report.sentence}, {error.message}"
            raise
    if not any(is_inside(network, key) for key in report.keys):
        return replace(before, reports=reports), script
    horizon, earlier = before.reaching([report.sentence]), before.reports.in_place_of(report)
    if earlier:
        facts = horizon.ahead.facts
        rest = [x for x in facts if not (isinstance(x, ReportFact) and x.report is earlier)]
        horizon = replace(horizon, ahead=horizon.ahead.with_facts(rest))
    try:
        horizon = horizon.told(fact_of(horizon.ahead.network, report))
    except UnknownName as error:
        error.message += " (to add a value, edit the statement that gives its probability)"
        raise
    return replace(horizon, reports=reports), script


def _changes_model(
    before: Horizon, script: Script | None, after: Reports, report: SourceReport
) -> bool:
    """Whether a variable in the network gets other states, or a statement may reach a new one."""
    network, reports = before.ahead.network, before.reports
    for name in names_in(report.sentence):
        if (key := folded(name)) in reports.topics:
            if is_declared(network, name) and _values(reports, key) != _values(after, key):
                return True
        elif network.names.find(name) is None and not _is_next_step(network, name):
            families = script.open_families if script else families_in(network.families.written)
            if key.partition("[")[0] in families:
                return True
    return False


def _is_next_step(network: Network, name: str) -> bool:
    """Whether it is a later step of something that the network has already."""
    timeline = network.families.timeline
    if timeline is None or timeline.step_of(name) is None:
        return False
    return network.names.find(timeline.moved(name, network.families.last)) is not None


def _values(reports: Reports, key: str) -> dict[str, str]:
    return {
        folded(x): x for report in reports.current(key) for x in values_in(report.sentence, key)
    }


def _news(
    before: Horizon, after: Horizon, report: SourceReport
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What the report has brought into being, and the names that are close to that."""
    old, grown = before.ahead.network, after.ahead.network.families.grown
    new, close = list[str](), list[str]()
    if literal := report.literal:
        name, key = literal.variable, report.keys[0]
        if key not in before.reports.topics and not is_inside(old, key):
            new.append(quote(name))
            close += map(quote, close_names(name, before.reports, old))
        elif not is_inside(old, key) or is_declared(old, name):
            known = _values(before.reports, key)
            unknown = [x for x in values_in(report.sentence) if known and folded(x) not in known]
            for value in unknown:
                new.append(f"{quote(name)} = {quote_state(value)}")
                near = _close_values(value, list(known.values()))
                close += [f"{quote(name)} = {quote_state(x)}" for x in near]
    if grown is not old.families.grown:
        sets = old.families.sets
        new += [
            f"{value_text(x)} in {own}" for own in grown for x in grown[own] if x not in sets[own]
        ]
    return tuple(new), tuple(close)


def _close_values(value: str, known: list[str]) -> list[str]:
    """Values are words, so 20.0 is close to 20 but not the same, as version 1.10 is not 1.1."""
    if (amount := number_in(value)) is None:
        return Names(known).nearest(value)
    return [x for x in known if number_in(x) == amount]
