"""The one resolver of a call's arguments, and the `Query` that every operation takes.

Here alone are names, families, steps in time, `given` and `do` made sense of. So every operation
reads the same arguments in the same way, and refuses the same ones in the same words.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from probkb.engine import ONLY_ASKED, Beliefs, Inference
from probkb.errors import ModelError, ParseError
from probkb.logic.claims import QuestionResolver
from probkb.logic.convert import as_condition, as_question, as_sentence
from probkb.logic.formula import Formula
from probkb.logic.parser import Parser, parse
from probkb.logic.questions import conditioned, leaves
from probkb.logic.sentences import both, conjuncts
from probkb.logic.tree import (
    TRUE,
    Claim,
    Conditional,
    Expr,
    Name,
    Probability,
    Question,
    Sentence,
)
from probkb.model.building.resolution import NetworkScope, resolved, within_text
from probkb.model.facts import Fact
from probkb.model.network import Network
from probkb.queries import revision
from probkb.queries.horizon import Horizon, on

ABSENT = object()  # for an argument that a call does not have, since None is refused as a sentence


@dataclass(slots=True)
class Query:
    """A call's arguments, resolved. Every name in them is an ordinary variable of the network.

    `beliefs` has each step in time that they mention, and is as it stands before `do`.

    If `question` is one P term, its own condition and `do( … )` are in `given` and `do`. In
    arithmetic, each P term has `given` in its own condition, and may have a further `do`.
    """

    beliefs: Beliefs
    question: Question | None = None
    given: Sentence | None = None
    do: Sentence | None = None
    exact: bool = False
    lists: Sequence[Sequence[Sentence]] = ()  # For each list of variables, its names and sentences.
    others: Sequence[Question | Claim] = ()  # further questions or claims, without `given` and `do`
    as_read: tuple[Question, Sentence | None] | None = None  # the question, and the call's own `do`

    @property
    def network(self) -> Network:
        return self.beliefs.network

    @property
    def after(self) -> Beliefs:
        """The beliefs once `do` has set its variables."""
        return self.beliefs.after(self.do)

    @property
    def sentence(self) -> Sentence:
        """What the one P term asks about, or `true` if nothing is asked."""
        return self.question.sentence if isinstance(self.question, Probability) else TRUE

    @property
    def variables(self) -> list[int]:
        """The positions of the variables in the first list."""
        return self.positions(self.lists[0]) if self.lists else []

    def positions(self, listed: Iterable[Sentence]) -> list[int]:
        """The positions of the variables in one of the `lists`, which may not hold sentences."""
        found = []
        for part in listed:
            if not isinstance(part, Name):
                raise ModelError(f'"{part}" is a sentence: name variables here, without states')
            found.append(self.network.index(part.variable))
        return found

    def prepare(self, *asked: Sentence, **options: Any) -> Inference:
        """The engine, with the evidence entered and continuous variables cut to fit."""
        return self.after.prepare(
            self.sentence, *asked, given=self.given, exact=self.exact, **options
        )

    def bound(self) -> tuple[Inference, Formula]:
        """The engine, and the sentence as its formula."""
        sentence = self.sentence
        inference = self.beliefs.prepare(
            sentence, given=self.given, do=self.do, exact=self.exact, needs=ONLY_ASKED
        )
        return inference, inference.bind(sentence)

    def about(self, term: Probability) -> Query:
        """The query for one P term of the question, whose `given` the term already has."""
        return Query(self.beliefs, term, term.given, both(self.do, term.do), self.exact)

    def supposed(self) -> Beliefs:
        """The beliefs after `do`, with the condition as one more fact."""
        return self.after if self.given is None else revision.tell(self.after, Fact(self.given))

    def condition_text(self, told: bool = False) -> str:
        """What the answer is conditioned on, to follow its question: ` given A after do(B)`."""
        parts = [str(self.given)] * bool(self.given) + ["the facts told"] * told
        return " given " * bool(parts) + ", and ".join(parts) + _after(self.do)

    def __str__(self) -> str:
        """The question as it was read."""
        question, do = self.as_read or (self.question, self.do)
        return f"{question}{_after(do)}"


class Arguments(NamedTuple):
    """A call's arguments as the user gave them, to be resolved again under other numbers."""

    horizon: Horizon
    question: object
    given: object
    do: object

    def resolved(self, **options: Any) -> Query:
        return resolve(self.horizon, self.question, self.given, self.do, **options)


def _after(do: Sentence | None) -> str:
    return "" if do is None else f" after do({do})"


def resolve(
    beliefs: Horizon | Beliefs,
    question: object = ABSENT,
    given: object = None,
    do: object = None,
    *,
    exact: bool = False,
    is_single: bool = False,
    lists: Sequence[object] = (),
    others: Sequence[object] = (),
    claims: Sequence[object] = (),
    lists_nothing: bool = False,
    whole: bool | None = None,
) -> Query:
    """The query that a call's arguments make, as a user gave them.

    With `is_single`, the question must be one probability. Each of the `lists` is a name, a
    pattern, text with commas, or a collection of those. `others` are single probabilities. An
    answer that `lists_nothing` of the variables may use steps in time that nothing mentions yet.

    Of the variables that only reports declare, the query has those that it mentions. It has them
    all if it is about the `whole` model, as by default is one without a question, claim or list.
    """
    horizon = beliefs if isinstance(beliefs, Horizon) else Horizon(beliefs)
    if (
        type(question) is str
        and question[-1:] == ")"
        and question in horizon.ahead.network.names.exact
    ):
        question = Name(question)  # ProbLog may name a variable as a call of ours: `sum(7)`.
    asked = None if question is ABSENT else as_question(question)
    seen, done = as_condition(given), None if do is None else as_condition(do)
    names = [listed_parts(each, horizon.ahead.network) for each in lists] if lists else ()
    other_trees = list(map(as_question, others)) if others else []
    claim_trees = list(map(as_claim, claims)) if claims else []
    if horizon.reports or not horizon.ahead.network.variables:
        trees = [asked, seen, done, *chain(*names), *other_trees, *claim_trees]
        horizon.require_known(trees)
        if not (asked or any(names) or claims) if whole is None else whole:
            horizon = horizon.whole
        else:
            horizon = horizon.reaching(trees, alone=asked is not None)
    if horizon.last is None and not (others or claims):
        # Most calls name only declared variables and states, which leaves nothing to resolve.
        is_plain = horizon.ahead.network.derived(NetworkScope).is_plain
        if is_plain(asked, seen, done, *chain(*names)):
            listed = names and [conjuncts(both(*own)) for own in names]
            term = asked and Probability(asked, seen)
            return Query(horizon.ahead, term, seen, done, exact, listed)

    ahead = horizon.ahead.network
    is_seen_plain = not ahead.families.timeline and ahead.derived(NetworkScope).is_plain(seen)

    def work(by: QuestionResolver) -> Query:
        def read(typed: object, tree: Expr | None, resolver: Callable[..., Expr]) -> Any:
            if tree is None:
                return None
            with within_text(typed):
                return resolver(tree, by.start)

        query = Query(horizon.ahead, read(question, asked, by.question), exact=exact)
        query.given = seen if is_seen_plain else read(given, seen, by.sentence)
        query.do = read(do, done, by.sentence)
        query.lists = [
            [x for part in own for x in conjuncts(by.sentence(part, by.start))] for own in names
        ]
        query.others = [
            *(_single(read(typed, tree, by.question)) for typed, tree in zip(others, other_trees)),
            *(read(typed, tree, by.claim) for typed, tree in zip(claims, claim_trees)),
        ]
        return query

    is_spare = lists_nothing and horizon.last is not None and "*" not in f"{asked} {seen} {done}"
    start = horizon.ahead if is_spare else horizon.beliefs
    network, query = resolved(start.network, work, at_values=not (exact or others or claims))
    query.beliefs = on(start, network)
    if query.question is not None:
        full = conditioned(query.question, query.given) if query.given else query.question
        query.question, query.as_read = _single(full) if is_single else full, (full, query.do)
        if isinstance(full, Probability):
            query.given, query.do = full.given, both(query.do, full.do)
    for term in (x for tree in (query.question, *query.others) if tree for x in leaves(tree)):
        if isinstance(term, Conditional) and network.params and not network.is_utility(term):
            network.mentioned(term)  # A param is refused here, while it is still known as one.
        if isinstance(term, Conditional) and term.do:  # It may clash with the call's own.
            query.beliefs.after(both(query.do, term.do))
    return query


def _single(question: Question) -> Probability:
    if not isinstance(question, Probability):
        raise ParseError(f"{question} is arithmetic, not one probability", tip=": pass it to ask")
    return question


def as_claim(claim: object) -> Claim:
    if not isinstance(claim, str | Expr):
        raise ParseError(
            f"a claim is text, not a {type(claim).__name__}: "
            'write it as "P(A | B) >= P(A)" or "A independent B given C"'
        )
    return parse(claim, Parser.claim) if isinstance(claim, str) else claim


def in_order(variables: object) -> object:
    """The same list of variables, for a call in which their order matters."""
    if isinstance(variables, set | frozenset):
        raise ModelError("a set has no order: give the variables as a list")
    return variables


def listed_parts(given: object, network: Network) -> list[Sentence]:
    """The parts of a list of variables. A declared name wins, whatever signs it has."""
    if isinstance(given, str):
        if network.names.find(given) is not None:
            return [Name(given)]
        try:
            return [as_sentence(given)]
        except ParseError:
            return [Name(given)]
    if isinstance(given, Iterable) and not isinstance(given, Mapping):
        each = sorted(given, key=str) if isinstance(given, set | frozenset) else given
        return [part for one in each for part in listed_parts(one, network)]
    return [] if given is None else [as_sentence(given)]
