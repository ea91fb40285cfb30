"""Proving a claim: for every distribution, a knowledge base, or any numbers on its graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from probkb.display.latex import Math
from probkb.engine import Beliefs, Limits
from probkb.errors import ModelError, Place, TooLarge, UnknownName
from probkb.formats.document import Expectation
from probkb.logic.questions import leaves, simple_claims
from probkb.logic.tree import Claim, Comparison, Connective, Implies, Independence, Name
from probkb.logic.words import listed, quote, quote_state
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.numeric.entries import require_declared
from probkb.model.numeric.exact import as_fraction
from probkb.model.variables.variable import BOOLEAN
from probkb.proofs.claims import (
    binding_provisos,
    check_form,
    compared,
    conjoined,
    dependence,
    groups,
    independences_of,
    mentions_of,
    params_of,
    premises_of,
    provisos,
    sentences_of,
    sides,
    terms_of,
    unstated,
)
from probkb.proofs.direct import Proof, settle
from probkb.proofs.events import variables_in
from probkb.proofs.families import AnyTables, AnyValues, AnyWeights, ParametricFamily
from probkb.proofs.measures import (
    are_separated,
    branch_holds,
    has_value,
    is_separated,
    spelled_value,
)
from probkb.proofs.model_families import AnyNumbers, AnyParams
from probkb.proofs.polynomials import OutOfTime
from probkb.proofs.reading import with_independences, without_model
from probkb.proofs.search import Counterexample, Search, Unsatisfiable
from probkb.proofs.verdict import Verdict
from probkb.proofs.working import of_identity
from probkb.queries.query import Query
from probkb.queries.statistics import as_terms

_LARGE = 100  # variables


def prove(claim: str, assuming: str | Iterable[str] | None = (), *, seconds: float = 10) -> Verdict:
    """A verdict on a claim, for every distribution that meets the claims in `assuming`.

    The search stops after `seconds`, and the verdict is then "unknown".
    """
    return _verdict(without_model([claim, *as_texts(assuming)]), None, False, seconds)


def prove_in(query: Query, *, any_numbers: bool = False, seconds: float = 10) -> Verdict:
    """A verdict for a knowledge base, or for any numbers on its graph.

    The claim is the first of `query.others`, and the rest are its assumptions.
    """
    if query.do and any_numbers:
        raise ModelError("do fixes a variable's table, and any numbers frees it: choose one")
    beliefs = query.supposed()
    every = [_checked(claim, beliefs, any_numbers) for claim in query.others]
    verdict = _verdict(every, beliefs, any_numbers, seconds)
    return replace(verdict, scope=f"{verdict.scope}, after do({query.do})") if query.do else verdict


def _verdict(
    every: Sequence[Claim], beliefs: Beliefs | None, any_numbers: bool, seconds: float
) -> Verdict:
    """Search for a proof or a counterexample of the first claim, assuming the others."""
    goal, *assumptions = every
    search = Search(goal, assumptions, beliefs.limits if beliefs else Limits(), seconds)
    premises = premises_of([*assumptions, *provisos(goal)])
    try:
        if beliefs is None:
            scope, lines = _without_model(search, every)
        else:
            scope, lines = _with_model(search, every, beliefs, any_numbers)
    except Unsatisfiable:
        raise _nothing_to_prove(premises, beliefs, any_numbers) from None
    if search.counterexample:  # It may lie where a branch that does not matter has no value.
        premises = premises_of([*assumptions, *binding_provisos(goal)])
    unknown = Verdict(
        "unknown",
        str(goal),
        "it follows from its premises, but they may never hold"
        if search.proof
        else search.obstacle,
        scope=scope,
        _assumptions=tuple(map(str, assumptions)),
        provisos=unstated(premises, assumptions),
    )
    if search.counterexample:
        return _refuted(unknown, search.counterexample, goal)
    if search.is_over:
        return replace(unknown, status="proved", reason=search.proof, _lines=tuple(lines))
    return unknown


def _without_model(search: Search, every: Sequence[Claim]) -> tuple[str, Sequence[Math]]:
    """Run the search. This gives the scope of its verdict, and the lines of a proof."""
    goal, network = search.claim, variables_in(every)
    check_letters(every, network)
    scope = every_distribution(network, every)
    try:
        found = settle(goal, search.premises, network, search.clock)
    except OutOfTime:
        search.give_up()
        return scope, ()
    if isinstance(found, Proof):
        search.proof, search.satisfiable = found.reason, found.is_satisfiable
        if not search.is_over:
            search.run(of_worlds(network, every))
        is_general = bool(independences_of(goal))
        return every_distribution(network, every, is_general), found.lines
    search.run([found] if found else of_worlds(network, every))
    is_identity = search.proof in (AnyWeights.identity, AnyValues.identity)
    if is_identity and search.is_over and isinstance(goal, Comparison):
        return scope, of_identity(goal, network, search.clock)
    return scope, ()


def _with_model(
    search: Search, every: Sequence[Claim], beliefs: Beliefs, any_numbers: bool
) -> tuple[str, Sequence[Math]]:
    """Like `_without_model`, for a knowledge base's own numbers or for any on its graph."""
    scope, families = _of_model(beliefs, every, any_numbers)
    lines: Sequence[Math] = ()
    if is_separated(search.claim, beliefs):
        search.proof = "the variables are d-separated"
    elif not independences_of(search.claim) and (any_numbers or beliefs.network.params):
        with suppress(OutOfTime, TooLarge, ModelError):
            network = variables_in(every, beliefs.network)
            found = settle(search.claim, search.premises, network, search.clock)
            if isinstance(found, Proof):  # what holds in every distribution holds in these
                search.proof, lines = found.reason, found.lines
    search.run(families, is_large=len(beliefs.network) > _LARGE)
    return scope, lines


def as_texts(assuming: str | Iterable[str] | None) -> list[str]:
    """The assumptions as a list. A set is sorted, so that each run gives the same proof."""
    if isinstance(assuming, str) or not isinstance(assuming, Iterable):
        return [] if assuming is None else [assuming]
    return sorted(assuming, key=str) if isinstance(assuming, set) else list(assuming)


def _checked(claim: Claim, beliefs: Beliefs, any_numbers: bool) -> Claim:
    """The claim with its statistics written out, and its names checked against the model.

    Mistakes have to show here, since the search takes any later error for unlucky numbers.
    """
    network = beliefs.network
    claim = as_terms(beliefs, with_independences(claim, network))
    check_form(claim)
    sentences = sentences_of(claim)
    inference = beliefs.prepare(*sentences, exact=beliefs.needs_symbols)
    for sentence in sentences:
        inference.bind(sentence)
    inference.require_decided(network.mentioned(*mentions_of(claim)))
    for param in (leaf for leaf in leaves(claim) if isinstance(leaf, Name)):
        require_declared(param, network.params)
        if any_numbers:
            raise ModelError(f"with any numbers in the tables, the param {param} means nothing")
    return claim


def check_letters(every: Sequence[Claim], network: Network) -> None:
    """Refuse a letter that nothing is assumed of, and a sentence that has no meaning.

    A letter such as the p of `P(A) = p` stands for any real number that the assumptions allow.
    """
    goal = every[0]
    supposed = goal.args[:1] if isinstance(goal, Implies) else ()
    assumed = params_of(*supposed, *every[1:])
    for name in params_of(*every):
        if name in network.names.exact:
            advice = f"is an event, not a number: write P({name}), with a capital P"
        elif name not in assumed:
            advice = (
                f"has no meaning here: write P( … ) with a capital, or assume what {name} is, "
                f'as in "P(A) = {name}"'
            )
        else:
            continue
        raise UnknownName(f"{name} {advice}", name=name)
    for sentence in sentences_of(*every):
        bind(sentence, network)


def every_distribution(network: Network, every: Sequence[Claim], any_size: bool = False) -> str:
    """The scope of a verdict without a model, in words.

    It names the states that had to be guessed, since what holds for two states may fail for more.
    With `any_size`, the proof holds however many states the variables of an independence have.
    """
    guessed = (
        f"{quote(x.name)} in {{{listed(map(quote_state, x.states))}}}"
        for x in network.variables
        if x.states != BOOLEAN
    )
    states = listed(guessed)
    in_terms = network.mentioned(*sentences_of(*every))
    others = [quote(x.name) for v, x in enumerate(network.variables) if v not in in_terms]
    scope = "for every distribution" + (states and f" over {states}")
    if others and any_size:
        scope += f", with any number of states for {listed(others)}"
    elif others:
        scope += f" in which {listed(others)} {'are' if others[1:] else 'is'} true or false"
    return scope


def of_worlds(
    network: Network, every: Sequence[Claim], beliefs: Beliefs | None = None
) -> list[ParametricFamily]:
    """Families that each hold every distribution over the network's variables, simplest first.

    If those variables belong to a model, the families can prove a claim about it but not refute
    one, and its graph gives further independences.
    """
    letters = params_of(*every)
    assumed = [groups(c, network) for c in conjoined(every[1:]) if isinstance(c, Independence)]
    own = [beliefs.network.index(x.name) for x in network.variables] if beliefs else []

    def parents(v: int, others: set[int]) -> set[int]:
        # Weak union and decomposition apply each independence, and contraction joins them up.
        before = None
        while others != before:
            before = others
            for x, y, given in [*assumed, *((y, x, given) for x, y, given in assumed)]:
                if v in x and given <= others <= x | y | given:
                    others = others - y
        # The graph is no use for a continuous variable: knowing its piece is not knowing its value.
        if beliefs and all(beliefs.network.sizes[u] for u in own):
            for u in sorted(others):
                if are_separated(beliefs, [own[v]], [own[u]], [own[w] for w in others - {u}]):
                    others = others - {u}
        return others

    conditions = (term.given for claim in every for term in terms_of(claim))
    as_condition = Counter(v for c in conditions for v in network.mentioned(c))
    last = sorted(range(len(network)), key=as_condition.__getitem__)
    families: list[ParametricFamily] = [
        AnyWeights(network, every, letters, within=beliefs is None),
        AnyTables(network, parents, last, letters, within=beliefs is None),
    ]
    if not independences_of(*every):
        families.insert(0, AnyValues(network, every, letters))
    return families


def _of_model(
    beliefs: Beliefs, every: Sequence[Claim], any_numbers: bool
) -> tuple[str, list[ParametricFamily]]:
    """The scope of a verdict about a model, in words, and the families to search in turn."""
    network = beliefs.network
    wider: list[ParametricFamily] = []
    whole = network.mentioned(*independences_of(*every))
    if set(whole).isdisjoint(network.continuous):
        with suppress(TooLarge, ModelError):  # an intervention, too, rules these out
            wider = of_worlds(variables_in(every, network), every, beliefs)
    facts = ", given its facts" * bool(beliefs.facts)
    if not any_numbers:
        scope = "for all valid values of the params" if network.params else "in this model"
        return scope + facts, [*wider, AnyParams(beliefs)]
    told = (fact.sentence for fact in beliefs.facts)
    free = network.ancestors(network.mentioned(*mentions_of(*every), *told))
    network.require_acyclic("it cannot be given any table: leave any_numbers out", sorted(free))
    own: list[ParametricFamily] = []
    if beliefs.needs_symbols and not network.continuous:
        cpds = enumerate(network.cpds)
        free.update(v for v, cpd in cpds if cpd.is_symbolic())
    else:
        beliefs = replace(beliefs, network=network.numeric)
        own = [AnyParams(beliefs, covers=False)]
    return f"for all numbers on this graph{facts}", [*wider, *own, AnyNumbers(beliefs, free)]


def _nothing_to_prove(
    premises: Sequence[Claim], beliefs: Beliefs | None, any_numbers: bool
) -> ModelError:
    if not premises:
        return ModelError("no values of the params make valid tables in which the facts can hold")
    if beliefs is None:
        subject = "no distribution satisfies"
    elif any_numbers:
        subject = "no numbers on this graph satisfy"
    elif beliefs.network.params:
        subject = "no valid values of the params satisfy"
    else:
        subject = "this model does not satisfy"
    shown = listed(f'"{str(premise)[:200]}"' for premise in premises)
    return ModelError(
        f"{subject} {shown}{' together' * (len(premises) > 1)}, so there is nothing to prove: "
        "drop an assumption, or change a condition or a divisor"
    )


def _refuted(verdict: Verdict, found: Counterexample, claim: Claim) -> Verdict:
    """The verdict with its counterexample, and the values in it that break the claim.

    The counterexample also states those values in `expect` lines, so that anyone can check them.
    """
    family, point, document, measure = found
    terms = [x for x in terms_of(claim) if has_value(x, measure)]
    if isinstance(claim, Comparison):
        shown = [spelled_value(side) for side in sides(claim, measure)]
        reason = f"in the counterexample, the sides are {', '.join(shown[:-1])} and {shown[-1]}"
    elif isinstance(claim, Connective):
        truths = {each: branch_holds(each, measure) for each in simple_claims(claim)}
        for each, truth in truths.items():
            if isinstance(each, Independence) and not truth:
                terms += dependence(each, measure)
        words = {True: "holds", False: "fails", None: "has no value"}
        shown = [f"{each} {words[truth]}" for each, truth in truths.items()]
        reason = f"in the counterexample, {listed(shown)}"
    else:
        assert isinstance(claim, Independence)
        terms = dependence(claim, measure)
        reason = "in the counterexample, learning one changes the probability of the other"
    values = [measure.value(term) for term in terms]
    lines = (compared(term, "=", as_fraction(p)) for term, p in zip(terms, values))
    expectations = tuple(Expectation(line, document.facts, Place()) for line in lines)
    return replace(
        verdict,
        status="refuted",
        reason=reason,
        _document=replace(document, expectations=expectations),
        values=tuple((str(term), spelled_value(p)) for term, p in zip(terms, values)),
        _example=family.shown(point),
    )
