"""A whole diagnosis: the likeliest causes, the smallest explanations, and what to look at next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from math import prod
from typing import Any, TypeVar

from probkb.decisions.choices import Observations
from probkb.diagnosis.cut_sets import CutSet, CutSets, cut_sets
from probkb.diagnosis.events import Relevance, at_values, log_posteriors
from probkb.diagnosis.importance import Importances, likeliest_causes
from probkb.diagnosis.information import by_information
from probkb.display.numbers import number
from probkb.display.report import Chance, Report, Result
from probkb.errors import TooLarge, whole_number
from probkb.logic.sentences import both, conjuncts
from probkb.logic.tree import Name, Sentence
from probkb.queries.most_probable import most_probable
from probkb.queries.query import Query

T = TypeVar("T")
_MOST_CASES = 32  # of the suspects that an observation should tell apart
_SHORT_SEARCH = 300  # steps, for cut sets


@dataclass(frozen=True)
class Diagnosis(Result):
    """`causes` are the events whose probability the sentence raises most.

    Where `cut_sets` cannot tell the whole story, `scenarios` has the likeliest states of all the
    basic events given the sentence, each naming only those that are not in their usual state.
    `notes` names each part that was too large.

    `observe` has the variables that tell most about the first causes, as floats. It makes no
    difference whether the sentence has been told. `to_json(k)` stops at the first k rows, as for
    each part.
    """

    causes: Importances
    cut_sets: CutSets
    scenarios: list[CutSet]
    observe: Observations
    notes: list[str]

    def __repr__(self) -> str:
        first = "".join(f", most by {event}" for event in islice(self.causes, 1))
        return f"<Diagnosis of {self.causes._question} = {number(self.causes.p)}{first}>"

    def reports(self, most: int | None = None) -> list[Report]:
        causes = islice(self.causes.items(), most)
        rows = [(event, m.prior, Chance(m.posterior), m.criticality) for event, m in causes]
        reports = [
            Report(f"{self.causes._question} = {number(self.causes.p)}"),
            Report("Likeliest causes", ["Event", "Prior", "Posterior", "Criticality"], rows)
            if rows
            else Report("No basic event makes it likelier."),
        ]
        if self.cut_sets:
            reports += self.cut_sets.reports(most)
        if self.scenarios:
            cases = [
                (each.sentence if each else "nothing unusual", Chance(each.p))
                for each in self.scenarios[:most]
            ]
            title = "Likeliest explanations, with every other basic event in its usual state"
            reports.append(Report(title, ["Events", "Posterior"], cases))
        if self.observe:
            reports += self.observe.reports(most)
        return reports + list(map(Report, self.notes))

    def to_json(self, most: int | None = None) -> dict[str, Any]:
        found = self.causes.to_json(most)
        found["causes"] = found.pop("events")
        return found | {
            "cut_sets": self.cut_sets.to_json(most),
            "scenarios": [each.to_json() for each in self.scenarios[:most]],
            "observe": self.observe.to_json(most),
            "notes": self.notes,
        }


def diagnose(query: Query, k: int = 5) -> Diagnosis:
    """Each part of the diagnosis stops at k rows."""
    k, notes = whole_number(k, "k", 1), list[str]()
    query = _before_seeing(query)
    inference, formula = at_values(query).bound()
    network, events = inference.network, Relevance(inference, formula).events

    def once_seen(*lists: list[int]) -> Query:
        """A query about these lists of variables, given the sentence."""
        names = [list(map(Name, network.names_of(each))) for each in lists]
        seen = both(query.given, query.sentence)
        return Query(query.beliefs, None, seen, query.do, query.exact, names)

    def tried(part: str, work: Callable[[], T], otherwise: T) -> T:
        try:
            return work()
        except TooLarge as refusal:
            notes.append(f"No {part}: {refusal}")
            return otherwise

    def scenarios() -> list[CutSet]:
        usual = [row.argmax() for row in log_posteriors(inference.under([]), events)]
        found = []
        for world in most_probable(once_seen(events), k):
            states = {v: world._states[v] for v, s in zip(events, usual) if world._states[v] != s}
            found.append(CutSet(network, states, world.p))
        return found

    def observations() -> Observations:
        """What tells most about the variables of the first causes, as many as have few cases."""
        suspects = list(dict.fromkeys(variables))
        if not suspects:
            return Observations({})
        while len(suspects) > 1 and prod(network.sizes[v] for v in suspects) > _MOST_CASES:
            suspects.pop()
        found = by_information(at_values(once_seen([], suspects)))
        best = dict(islice(((name, bits) for name, bits in found.items() if bits), k))
        return Observations(best, about=found._about)

    causes, variables = likeliest_causes(query, k)
    sets = tried("cut sets", lambda: cut_sets(query, k, _SHORT_SEARCH), CutSets())
    above = network.ancestors(network.mentioned(query.sentence))
    is_logic = all(network.cpds[v].definition for v in above if network.parents[v])
    is_explained = not events or (is_logic and any(sets))
    explained = [] if is_explained else tried("explanations", scenarios, list[CutSet]())
    observe = tried("ranking of what to observe", observations, Observations({}))
    return Diagnosis(causes, sets, explained, observe, notes)


def _before_seeing(query: Query) -> Query:
    """The query without evidence that repeats its sentence, as what is certain has no causes."""
    parts, facts = conjuncts(query.sentence), list(query.beliefs.facts)

    def rest(sentence: Sentence | None) -> Sentence | None:
        return both(*(x for x in conjuncts(sentence) if x not in parts))

    for i, fact in reversed(list(enumerate(facts))):
        if fact.kind == "probability":
            break  # Jeffrey's rule depends on the facts before it
        if fact.kind == "hard":
            kept = rest(fact.sentence)
            facts[i : i + 1] = [] if kept is None else [replace(fact, sentence=kept)]
    return replace(query, beliefs=query.beliefs.with_facts(facts), given=rest(query.given))
