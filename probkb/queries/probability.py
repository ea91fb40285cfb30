"""The probability of a sentence, and the value of any question."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from probkb.deferred import mpmath
from probkb.engine import Weights
from probkb.errors import ImpossibleEvidence, ModelError
from probkb.logic.arithmetic import check_size, evaluate
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import TRUE, Call, Expr, Labelled, Name, Number, Probability
from probkb.model import worlds
from probkb.model.numeric.entries import value_of
from probkb.model.numeric.exact import ExactValue, to_exact, to_sympy
from probkb.queries.distributions import distribution
from probkb.queries.query import Query
from probkb.queries.results import Answer, Distribution, Value


def weights(query: Query) -> Weights:
    """The weights of α ∧ β and of ¬α ∧ β, where α is asked and β is the evidence."""
    inference, formula = query.bound()
    return inference.split(formula)


def probability(query: Query) -> Any:
    """P(α | β): the weight of α ∧ β over the weight of β. A float, or the engine's exact number."""
    if query.exact and query.question and type(query.question) is not Probability:
        from probkb.queries.precision import exactly

        return exactly(query)
    return weights(query).probability


def log_probability(query: Query) -> float:
    inference, formula = query.bound()
    if (found := inference.split(formula).log_probability) == -math.inf:
        inference.require_whole("whether this is impossible, or only below 1e-325,")
    return found


def entails(query: Query) -> bool:
    """Whether no possible world is left in which the sentence fails."""
    network = query.after.network
    densities = (d for v in network.continuous for d in network.cpds[v].densities)
    if not all(isinstance(x, Fraction) for density in densities for x in density.parameters):
        network.param_values()  # It may raise: what a density allows can hinge on them.
    inference = query.after.support(query.sentence, given=query.given)
    if is_certain := not inference.split(inference.bind(query.sentence)).possible[1]:
        inference.require_whole("whether this is certain")
    return is_certain


def by_engine(query: Query, engine: str) -> Value:
    """The probability as users get it, by inference or from the sum over worlds."""
    if engine == "auto":
        return shown(query, weights(query).probability)
    if engine == "worlds":
        return _by_worlds(query)
    raise ModelError(f'there is no engine {engine!r}: use "auto" or "worlds"')


def _by_worlds(query: Query) -> Value:
    """The same probability from the literal sum over worlds: a float, or sympy."""
    (inference, _), facts = query.bound(), query.beliefs.facts
    if query.after.network.continuous and any(fact.kind == "probability" for fact in facts):
        raise ModelError("the sum over worlds cannot apply Jeffrey's rule to continuous variables")
    try:
        p = worlds.probability(inference.network, facts, query.sentence, query.given or TRUE)
        return shown(query, to_exact(p, query.network.params)) if query.exact else float(p)
    except (ImpossibleEvidence, ZeroDivisionError):
        raise inference.impossible() from None


def shown(query: Query, number: Any) -> Any:
    """One of the engine's numbers as users get it: sympy's if it is exact."""
    return to_sympy(number, query.network.params) if query.exact else number


def ask(query: Query) -> Answer | Distribution:
    """A question's value, with the question as it was read."""
    found = asked(query)
    return found if isinstance(found, Distribution) else Answer(str(query), found)


def listed_in(query: Query) -> Sequence[Expr]:
    """The variables whose distribution is asked for, as by `P(Weather)`, which has no sentence."""
    names = conjuncts(query.sentence)
    variables = query.positions(names) if all(isinstance(name, Name) for name in names) else ()
    return names if any(query.network.variables[v].true_state is None for v in variables) else ()


def asked(query: Query) -> Value | Distribution:
    """A question's value, or the distribution that it asks for."""
    if names := listed_in(query):
        return distribution(replace(query, question=None, lists=[names]))
    return shown(query, value(query))


def value(query: Query) -> Any:
    """The engine's exact number, or a float. It is mpmath's where a plain one could underflow."""
    question = query.question or Probability(TRUE)
    if isinstance(question, Probability):
        if query.exact:
            return probability(query)
        found = weights(query)
        return found.probability if found.cells[0] > 1e-300 else mpmath.exp(found.log_probability)
    match question:
        case Labelled((Call((Number(statistic),), "roughly"),)) if not query.exact:
            return float(statistic)  # There is no arithmetic in which it could lose digits.
    check_size(question)
    try:
        if query.exact:
            return evaluate(question, partial(_exact_leaf, query))
        from probkb.queries.precision import Terms, information_in_floats

        if bits := information_in_floats(query):
            return bits
        return Terms(query).work_out(partial(evaluate, question), question).middle
    except ZeroDivisionError:
        raise ModelError(f"{question} has no value: it divides by 0") from None


def _exact_leaf(query: Query, leaf: Fraction | Expr) -> ExactValue:
    if isinstance(leaf, Probability):
        found: ExactValue = probability(query.about(leaf))
        return found
    return to_exact(value_of(leaf, query.network.params), query.network.params)
