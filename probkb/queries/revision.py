"""Telling and retracting. Each gives new beliefs, so a call that fails has changed nothing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from numbers import Integral

from probkb.engine import Beliefs
from probkb.errors import ModelError, ParseError, Place, ProbKBError, UnknownName, located
from probkb.formats.kb import read_fact
from probkb.logic import tree
from probkb.logic.formula import Atom, Formula
from probkb.logic.tree import And, Iff, Is, Name, Or, Sentence, Threshold, Xor
from probkb.logic.words import listed, number_in
from probkb.model.building.resolution import covering
from probkb.model.facts import Fact, checked_fact, make_fact
from probkb.model.formulas.binding import bind
from probkb.model.memory.declaring import ReportFact, told_only
from probkb.model.network import Network


def fact_of(
    network: Network, told: object, likelihood: object = None, probability: object = None
) -> Fact:
    """The fact that a sentence and its weights describe. A ready `Fact` is checked."""
    if isinstance(told, Fact) and likelihood is None and probability is None:
        return checked_fact(network, told)
    return make_fact(network, told, likelihood, probability)


def tell(beliefs: Beliefs, fact: Fact) -> Beliefs:
    """The beliefs with one more fact, if it can hold with the others."""
    return beliefs.with_facts([*beliefs.facts, fact]).checked()


def tell_all(beliefs: Beliefs, facts: Sequence[Fact], places: Sequence[Place] = ()) -> Beliefs:
    """Many facts with one check. If that fails, the error is about the first that is at fault."""
    if not facts:
        return beliefs
    try:
        return beliefs.with_facts([*beliefs.facts, *facts]).checked()
    except ProbKBError:
        for i, fact in enumerate(facts):
            with located(places[i] if places else None):
                beliefs = tell(beliefs, fact)
        raise


def retract(beliefs: Beliefs, fact: Fact) -> Beliefs:
    """Without one fact. Fewer facts cannot clash, but they can reopen a decision."""
    try:
        return _without(beliefs, fact)
    except ModelError:
        if lost := [f'"{each}"' for each in _retold(beliefs, fact)[1]]:
            raise ModelError(
                f'first take back {listed(lost)}, which can only be known after "{fact}"'
            ) from None
        raise


def withdraw(beliefs: Beliefs, assumed: Fact) -> Beliefs:
    """Without an assumption, and without facts told since that have no meaning once it is gone."""
    if not any(fact is assumed for fact in beliefs.facts):
        return beliefs
    try:
        return _without(beliefs, assumed)
    except ModelError:
        return _retold(beliefs, assumed)[0]


def _without(beliefs: Beliefs, fact: Fact) -> Beliefs:
    rest = beliefs.with_facts([each for each in beliefs.facts if each is not fact])
    if beliefs.network.decisions or beliefs.network.continuous:
        rest.support()
    return rest


def _retold(beliefs: Beliefs, gone: Fact) -> tuple[Beliefs, list[Fact]]:
    """The beliefs without one fact, and the later facts that then cannot be told again."""
    at = next(i for i, fact in enumerate(beliefs.facts) if fact is gone)
    rest, lost = beliefs.with_facts(beliefs.facts[:at]), []
    for fact in beliefs.facts[at + 1 :]:
        try:
            rest = tell(rest, fact)
        except ModelError:
            lost.append(fact)
    return rest, lost


def position(beliefs: Beliefs, which: object) -> int:
    """Where a fact stands, given its position, itself, or its sentence. The latest match wins.

    Failing that, a variable's name stands for the one fact that is about it alone. Reports have no
    position.
    """
    beliefs = Beliefs(beliefs.network, facts := told_only(beliefs.facts))
    if isinstance(which, Integral) and not isinstance(which, bool):
        if -len(facts) <= int(which) < len(facts):
            return int(which) % len(facts)
        raise _not_told(beliefs, f"at position {which}")
    wanted = _as_fact(beliefs.network, which)
    places = range(len(facts) - 1, -1, -1)
    for at in places:
        if facts[at] == wanted:
            return at
    meaning = _meaning(beliefs.network, wanted.sentence)
    same = [at for at in places if _meaning(beliefs.network, facts[at].sentence) == meaning]
    for at in same:
        if (facts[at].kind, facts[at].weights) == (wanted.kind, wanted.weights):
            return at
    if same and not wanted.weights:
        return same[0]
    if isinstance(wanted.sentence, Name) and not wanted.weights:
        about = only_about(beliefs, wanted.sentence)
        if len({facts[at] for at in about}) > 1:
            raise UnknownName(
                f"several facts are about {wanted}: retract one of {_numbered(facts, about)}"
            )
        if about:
            return about[-1]
    raise _not_told(beliefs, f'"{wanted}"')


def only_about(beliefs: Beliefs, sentence: Sentence) -> list[int]:
    """The positions of the facts that mention variables of the sentence, and no others."""
    network = covering(beliefs.network, [sentence, *(fact.sentence for fact in beliefs.facts)])

    def variables(sentence: Sentence) -> set[int]:
        return set(network.mentioned(sentence))

    own = variables(sentence)
    facts = enumerate(beliefs.facts)
    return [
        at for at, x in facts if type(x) is not ReportFact and set() < variables(x.sentence) <= own
    ]


def _as_fact(network: Network, which: object) -> Fact:
    """As `fact_of`, but text may also end in weights, as a `tell` line does."""
    try:
        return fact_of(network, which)
    except ParseError:
        if isinstance(which, str) and re.search("(?i)likelihood|probability", which):
            return read_fact(network, which)
        raise


def _meaning(network: Network, sentence: Sentence) -> object:
    """A key that is equal for sentences that differ only in spelling and the order of operands."""
    if isinstance(sentence, Name) and network.variable(sentence.variable).true_state is None:
        return network.index(sentence.variable)
    return _respelled(network, sentence)


def _respelled(network: Network, part: Sentence) -> object:
    """A discrete part is bound to states. A continuous variable has none, so numbers stand in."""
    if set(network.continuous).isdisjoint(network.mentioned(part)):
        return _unordered(bind(part, network))
    if not isinstance(part, tree.Atom):
        inside = [_respelled(network, each) for each in part.args]
        is_symmetric = isinstance(part, And | Or | Xor | Iff)
        return part.map(lambda _: tree.TRUE), frozenset(inside) if is_symmetric else tuple(inside)
    v = network.index(part.variable)
    if isinstance(part, Threshold):
        return v, part.relation, part.value
    states = part.states if isinstance(part, Is) else ()
    return v, frozenset(state if (x := number_in(state)) is None else x for state in states)


def _unordered(formula: Formula) -> str:
    if isinstance(formula, Atom):
        return f"{formula.variable}:{formula.states:x}"
    return f"{formula.accept:x}({','.join(sorted(map(_unordered, formula.inputs)))})"


def _numbered(facts: Sequence[Fact], positions: Sequence[int]) -> str:
    return listed(f'{at}: "{str(facts[at])[:100]}"' for at in positions)


def _not_told(beliefs: Beliefs, what: str) -> UnknownName:
    told = _numbered(beliefs.facts, range(len(beliefs.facts)))
    facts = f"retract a whole fact or its position, from {told}" if told else "nothing is told"
    return UnknownName(f"there is no fact {what}: {facts}")
