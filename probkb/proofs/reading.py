"""Resolving claims where no model says which names are variables, and which stand for numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from probkb.errors import Place, located
from probkb.logic.calls import function_word
from probkb.logic.claims import QuestionResolver, has_measure, is_surely_sentence, number_names
from probkb.logic.convert import as_question
from probkb.logic.scope import Letters
from probkb.logic.sentences import conjuncts, names_in
from probkb.logic.tree import (
    ZERO,
    Call,
    Claim,
    Comparison,
    Conditional,
    Connective,
    Each,
    Expr,
    Independence,
    Name,
    Not,
    Probability,
    Statistic,
    bound_names,
    walk,
)
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.proofs.claims import check_form, compared, sentences_of
from probkb.proofs.events import variables_in, with_equations
from probkb.queries.query import as_claim


def without_model(texts: Sequence[str], question: str | None = None) -> list[Claim]:
    """The claims that the texts spell, resolved as one problem, and checked.

    If there is a question too, the claim that it is at least 0 comes first.
    """
    trees = list(map(as_claim, texts))
    if question is not None:
        asked = as_question(question)
        trees.insert(0, compared(asked, ">=") if has_measure(asked) else Probability(asked))
        texts = [question, *texts]
    by = QuestionResolver(Letters(_letters(trees), has_letters=True))
    claims: list[Claim] = []
    for text, tree in zip(texts, trees):
        with located(Place(text=text)):
            if question is not None and not claims:
                claims.append(compared(by.question(asked, by.start), ">="))
            else:
                claims.append(with_independences(by.claim(tree, by.start), None))
    claims = with_equations(claims)
    for text, claim in zip(texts, claims):
        with located(Place(text=text)):
            check_form(claim)
            network = variables_in([claim])
            for sentence in sentences_of(claim):
                bind(sentence, network)
    return claims


def _letters(claims: Sequence[Claim]) -> set[str]:
    """The names that stand for numbers, as p does in `P(A) = p`, in claims as they were written.

    A name is a letter if it is in arithmetic beside a P term, or is compared with a letter. So is
    one that a whole claim compares with a number, as in `p > 0.3`, unless it also stands in a
    sentence or a compound claim. `Coin = heads` names a state, unless `heads = …` is claimed too.
    """
    nodes = [node for claim in claims for node in walk(claim)]
    indices = bound_names(nodes)
    variables = set(names_in(*(x for x in nodes if isinstance(x, Conditional | Independence))))
    letters = set[str]()
    comparisons: dict[Comparison, set[str]] = {}  # each with its names outside any P term
    for claim in claims:
        for part in _joined_parts(claim):
            if not isinstance(part, Comparison) or is_surely_sentence(part):
                variables.update(names_in(part))
                continue
            comparisons[part] = names = set(number_names(part)) - indices
            if has_measure(part) or "≈" in part.relations:
                letters |= names
            if part is not claim:
                variables |= names
    states = list(filter(_may_name_a_state, comparisons))
    letters |= {str(x.args[0]) for x in states} & {str(x.args[1]) for x in states} - variables
    for comparison, names in comparisons.items():
        if comparison not in states and variables.isdisjoint(names):
            letters |= names
    while more := {x for own in comparisons.values() if own & letters for x in own} - letters:
        letters |= more
    return letters


def _joined_parts(claim: Claim) -> Iterator[Expr]:
    """What connectives, clauses, `any` and `all` join, in a claim as it was written."""
    is_quantifier = isinstance(claim, Call) and function_word(claim.word) in ("any", "all")
    if is_quantifier or isinstance(claim, Connective | Each):
        yield from (each for part in claim.args for each in _joined_parts(part))
    else:
        yield claim


def _may_name_a_state(claim: Comparison) -> bool:
    return claim.relations in (("=",), ("!=",)) and all(isinstance(x, Name) for x in claim.args)


def with_independences(claim: Claim, network: Network | None) -> Claim:
    """The claim with `I(X; Y | Z) = 0` read as an independence, which needs no logarithm."""
    match claim:
        case Connective():
            return claim.map(lambda part: with_independences(part, network))
        case Comparison((Statistic("I", of, None, None, over), bound), ("=" | ">" as relation,)):
            found = Independence(*(tuple(conjuncts(each)) for each in (*of, over)))
            are_variables = all(
                isinstance(x, Name)
                and (network is None or network.names.find(x.variable) is not None)
                for x in found.args
            )
            if are_variables and bound == ZERO:
                return found if relation == "=" else Not((found,))
    return claim
