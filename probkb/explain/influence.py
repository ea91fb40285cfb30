"""How far each fact, and each conjunct of the condition, moves an answer."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from probkb.display.numbers import plain
from probkb.engine import Inference, indicator
from probkb.errors import ModelError, TooLarge
from probkb.logic.arithmetic import evaluate
from probkb.logic.questions import leaves, map_terms
from probkb.logic.sentences import atoms, both, conjuncts
from probkb.logic.tree import TRUE, Branch, Expr, Is, Number, Probability, Question, Sentence
from probkb.model.facts import Fact
from probkb.model.lowering.helpers import implicit
from probkb.model.lowering.needs import ONLY_ASKED
from probkb.model.memory.declaring import ReportFact, told_only
from probkb.model.network import Network
from probkb.model.numeric.exact import ExactValue, to_sympy
from probkb.model.numeric.numbers import Exact
from probkb.queries.independence import EvidenceGraph
from probkb.queries.intervals import WANTED_ERROR, Bounded, MayBeZero, bounded_weights, share
from probkb.queries.precision import Terms, bounded, steps_in
from probkb.queries.probability import value
from probkb.queries.query import Query
from probkb.queries.results import Value

_FEW = 8  # pieces of evidence that are weighed one by one, whatever it costs
_RUNS, _OPERATIONS = 400, 2e9  # what weighing the rest may take
_BATCH = 10  # pieces, where one batch of all is too wide; too few to be made a circuit


class Influence(NamedTuple):
    """`without` is the answer with just this evidence left out, and `change` what it adds to that.

    Both are None where there is no answer without it, or too much other evidence lies nearer.

    Each fact, and each conjunct of the condition, is left out in turn. The changes need not add up:
    two facts that say the same each seem to add nothing. In arithmetic, a conjunct is weighed only
    if all the terms have it, and fractions are used for at most eight pieces. A change that
    rounding could explain is 0. For a distribution, the changes are those of its most probable
    case.
    """

    evidence: str
    is_fact: bool
    without: Value | None
    change: Value | None


def after_do(query: Query) -> Query:
    """The same query, put to the network in which its `do` has already set the variables."""
    question = query.question
    if isinstance(question, Probability):
        question = replace(question, do=None)
    return Query(query.after, question, query.given, exact=query.exact)


def part_of(query: Query, leaf: Expr | Fraction) -> Query:
    """The query for one number, param or P term of the question."""
    if isinstance(leaf, Probability):
        return query.about(leaf)
    return Query(query.beliefs, leaf if isinstance(leaf, Expr) else Number(leaf), exact=query.exact)


def bearing(query: Query) -> Query:
    """The query without the reports that are d-separated from all that it asks.

    A memory may hold thousands of those, and together they change nothing.
    """
    beliefs, network = query.beliefs, query.network
    is_jeffrey = any(fact.kind == "probability" for fact in beliefs.facts)  # It uses them all.
    if is_jeffrey or len(told_only(beliefs.facts)) == len(beliefs.facts):
        return query
    terms = {leaf for leaf in leaves(query.question or TRUE) if isinstance(leaf, Probability)}
    near = {v for term in terms for v in _reached(after_do(query.about(term)), term)}
    facts = [
        fact
        for fact in beliefs.facts
        if not (isinstance(fact, ReportFact) and near.isdisjoint(network.mentioned(fact.sentence)))
    ]
    return replace(query, beliefs=beliefs.with_facts(facts))


def _reached(query: Query, term: Probability) -> dict[int, None]:
    """The variables that an open path leads to from the term's own, the nearest first."""
    network = query.network
    graph = EvidenceGraph(network, [*query.beliefs.facts, *map(Fact, _conjuncts(term))])
    asked = network.mentioned(term.sentence)
    return dict.fromkeys([*asked, *(v for v, _ in graph.open_paths(asked)), *network.decisions])


def influences(query: Query, question: Question) -> list[Influence]:
    """The influence of each fact, and of each conjunct that the conditions of all P terms share.

    The largest change comes first. The query's `do` must already have been applied.
    """
    beliefs, exact = query.beliefs, query.exact
    terms = [leaf for leaf in dict.fromkeys(leaves(question)) if isinstance(leaf, Probability)]
    conditions = [_conjuncts(term) for term in terms]
    shared = [c for c in next(iter(conditions), ()) if all(c in other for other in conditions)]
    pieces = [*beliefs.facts, *map(Fact, shared)]
    usual = cache(partial(_value, query))
    others = {term: _left_out(query, term, pieces, usual(term)) for term in terms}
    may_cancel, retries = isinstance(question, Branch) and not exact, _FEW

    def answer_without(i: int) -> Any:
        nonlocal retries
        if all(others[term][i] is usual(term) for term in terms):
            return answer
        with suppress(MayBeZero):
            found = evaluate(question, lambda x: others[x][i] if x in others else usual(x))
            if not may_cancel or found.error <= WANTED_ERROR:
                return found
        retries -= 1
        return _worked_out(*_without(query, question, pieces, {i})) if retries >= 0 else None

    answer = _worked_out(query, question) if may_cancel else evaluate(question, usual)
    shown = partial(to_sympy, params=beliefs.network.params) if exact else _float
    found = []
    for i, piece in enumerate(pieces):
        numbers: tuple[Value | None, Value | None] = None, None
        with suppress(KeyError, ZeroDivisionError, ModelError, TooLarge):
            if (without := answer_without(i)) is not None:
                numbers = shown(without), shown(answer - without)
        found.append(Influence(str(piece), i < len(beliefs.facts), *numbers))
    return sorted(found, key=_rank)


def _worked_out(query: Query, question: Question) -> Bounded:
    """Arithmetic over P terms, in fractions if its digits would cancel in floats."""
    return Terms(query).work_out(partial(evaluate, question), question)


def _value(query: Query, leaf: Any) -> Bounded | ExactValue:
    """The value of a number, param or P term: exact if that was asked for, else with bounds."""
    return value(part_of(query, leaf)) if query.exact else bounded(query, leaf)


def _float(number: Bounded) -> Value:
    """A change that rounding alone could explain is none."""
    return 0.0 if 0 in number.interval else plain(number.middle)


def _rank(influence: Influence) -> tuple[int, Value]:
    """The largest changes come first, then those in params, the unknown ones, and the zeros."""
    change = influence.change
    if change is None or getattr(change, "free_symbols", None):
        return 1, change is None
    return (0, -abs(change)) if change else (2, 0)


def _conjuncts(term: Probability) -> dict[Sentence, None]:
    return dict.fromkeys(conjuncts(term.given))


def _left_out(
    query: Query, term: Probability, pieces: Sequence[Fact], usual: Bounded | ExactValue
) -> dict[int, Bounded | ExactValue]:
    """The term's value with each piece left out, by the piece's position.

    A piece that is d-separated from the term leaves the `usual` value. The others are weighed
    nearest first, in batches where they can be. Those that would cost too much are missing.
    """
    query, term = after_do(query.about(term)), Probability(term.sentence, term.given)
    beliefs, exact = query.beliefs, query.exact
    network = beliefs.network
    nearness = {v: i for i, v in enumerate(_reached(query, term))}
    # Jeffrey's rule is worked out from all that came before it, however far away.
    jeffrey = max((i for i, fact in enumerate(pieces) if fact.kind == "probability"), default=-1)
    found, distances = {}, {}
    for i, piece in enumerate(pieces):
        near = [nearness[v] for v in network.mentioned(piece.sentence) if v in nearness]
        if near or i < jeffrey:
            distances[i] = min(near, default=len(nearness))
        else:
            found[i] = usual

    without = partial(_without, query, term, pieces)
    waiting = sorted(distances, key=lambda i: (distances[i], i))
    late = [i for i in waiting if i > jeffrey and not exact and _has_switch(network, pieces[i])]
    # What a switch lets go of is no longer observed, so all at once may be far dearer than a few.
    for some, size in (late, len(late)), (late[:_RUNS], _BATCH):
        if len(some) > _FEW and some[0] not in found:
            with suppress(TooLarge):
                for start in range(0, len(some), size):
                    batch = some[start : start + size]
                    told = [pieces[i] for i in batch]
                    found.update(zip(batch, _in_one_batch(*without(set(batch)), told, len(some))))
                    if batch[0] not in found:
                        break
    batched = sum(i in found for i in waiting)
    waiting = [i for i in waiting if i not in found]
    if len(waiting) > _FEW:
        runs = _affordable_runs(query.prepare(needs=ONLY_ASKED), term.sentence)
        each = 1 + sum(piece.kind == "probability" for piece in pieces)  # Jeffrey's rule runs too
        del waiting[max((min(runs, _RUNS) - batched) // each, _FEW) :]
    for i in waiting:
        with suppress(ModelError, TooLarge):  # a decision is open again, or the work has grown
            found[i] = _value(*without({i}))
    return found


def _without(
    query: Query, question: Question, pieces: Sequence[Fact], dropped: set[int]
) -> tuple[Query, Any]:
    """The query's beliefs, and the question, with the pieces at these positions left out."""
    beliefs = query.beliefs
    facts = [fact for i, fact in enumerate(beliefs.facts) if i not in dropped]
    gone = {pieces[i].sentence for i in dropped if i >= len(beliefs.facts)}

    def loosened(term: Any) -> Probability:
        rest = both(*(part for part in _conjuncts(term) if part not in gone))
        return Probability(term.sentence, rest, term.do)

    return Query(beliefs.with_facts(facts), exact=query.exact), map_terms(question, loosened)


def _has_switch(network: Network, piece: Fact) -> bool:
    """Whether the network is the same without it: no decision reopens, and no reading is lost."""
    mentioned = ((network.index(atom.variable), atom) for atom in atoms(piece.sentence))
    return not network.derived(implicit) and not any(
        v in network.decisions or (v in network.continuous and isinstance(atom, Is))
        for v, atom in mentioned
    )


def _in_one_batch(query: Query, term: Probability, pieces: Sequence[Fact], runs: int) -> list[Any]:
    """The term's value with each of the pieces left out in turn, from one batched run.

    Each piece gets a variable that switches it on or off, and case i of the batch has all of them
    on but the i-th. The list is empty if that many `runs` would cost too much.
    """
    inference = query.about(term).prepare(*(piece.sentence for piece in pieces), needs=ONLY_ASKED)
    graph, switches = inference.factors(), []
    for piece in pieces:
        case, switch = inference.cases_of(piece), graph.variable(2)
        weights = piece.weights or (Fraction(1), Fraction(0))
        on, off = [w / max(weights) for w in weights], [Fraction(1)] * len(weights)
        case = case if isinstance(case, int) else indicator(graph, case)
        graph.multiply((switch, case), Exact([on, off]))
        switches.append(switch)
    all_on = graph.copy()
    all_on.observed.update(dict.fromkeys(switches, 0))
    if _affordable_runs(inference.over(all_on), term.sentence) < runs:
        return []
    asked, states = inference.bind(term.sentence), np.eye(len(pieces), dtype=np.int64)
    cases = inference.over(graph).rows(switches, states, [asked])
    steps = steps_in(inference) + 3 * len(pieces)
    return [share(*bounded_weights(cases[i], steps)) for i in range(len(pieces))]


def _affordable_runs(inference: Inference, asked: Sentence) -> int:
    """How often the sentence can be asked within the budget for weighing evidence."""
    operations, _ = inference.cost([inference.bind(asked)])
    return int(_OPERATIONS / (operations + 1))
