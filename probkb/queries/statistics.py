"""`E`, `Var`, `Cov`, `H` and `I`, written out as arithmetic over P terms."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import TypeAlias

import numpy as np

from probkb.engine import Beliefs
from probkb.errors import ModelError
from probkb.logic.arithmetic import evaluate, settled
from probkb.logic.questions import map_terms, operation, total
from probkb.logic.sentences import both, conjuncts, joined, negation
from probkb.logic.tree import (
    ONE,
    TRUE,
    ZERO,
    And,
    Arithmetic,
    Call,
    Expr,
    Labelled,
    Name,
    Number,
    Or,
    Probability,
    Sentence,
    Statistic,
    Threshold,
)
from probkb.model.continuous.discretise import expanded
from probkb.model.continuous.discretised import Discretised
from probkb.model.distributions.moments import Moments
from probkb.model.facts import Fact
from probkb.model.formulas.linear import operands
from probkb.model.formulas.terms import (
    addends,
    factored,
    has_no_variable,
    no_value,
    normal,
    numbers_of,
)
from probkb.model.formulas.utilities import Utility
from probkb.model.network import Network
from probkb.queries.cells import Information, Table
from probkb.queries.independence import independent
from probkb.queries.precision import Terms, bounded
from probkb.queries.query import Query

# For each case, its probability and the term's moments in it.
Cases: TypeAlias = list[tuple[Expr, Moments]]

_TWO = Number(Fraction(2))


def as_terms(
    beliefs: Beliefs, tree: Expr, do: Sentence | None = None, keep_utility: bool = False
) -> Expr:
    """The question or claim with P terms alone. Each statistic still prints as it was asked."""

    def plain(term: Probability | Statistic) -> Expr:
        if isinstance(term, Probability):
            return term
        if beliefs.network.is_utility(term):
            return term if keep_utility else expected_utility(beliefs.network, term)
        if term.word in ("H", "I"):
            return _information(Query(beliefs, do=do), term)
        return Labelled((_moment(Query(beliefs, do=do), term),), term)

    return map_terms(tree, plain)


def expected_utility(network: Network, asked: Statistic) -> Expr:
    """`E(U)` as the sum over the `U` lines of the amount times its sentence's probability."""

    def amount(line: Utility) -> Expr:
        value = Number(line.value)
        return line.amount or (Call((value,), "about") if line.is_rounded else value)

    lines = (line for line in network.utilities if line.has_value)  # The others are impossible.
    parts = (
        operation(amount(x), "*", Probability(x.sentence, asked.given, asked.do)) for x in lines
    )
    return Labelled((total(parts),), asked)


def _after(query: Query, asked: Statistic) -> Beliefs:
    return query.beliefs.after(both(query.do, asked.do))


def _moment(query: Query, asked: Statistic) -> Expr:
    """`E`, `Var` or `Cov`, as a sum over the cases of its terms."""
    if _needs_mixture(beliefs := _after(query, asked), asked):
        from probkb.queries.mixtures import statistic

        found = statistic(beliefs, asked.word, asked.of, asked.given)
        return Call((Number(Fraction(found)),), "roughly")
    variance = partial(_variance, query, asked)
    if asked.word == "E":  # A mean is the sum of the parts' means, however they depend.
        means = map(factored, addends(asked.of[0]))
        return total(_times(factor, _mean(_cases(query, asked, x))) for factor, x in means)
    if asked.word == "Var":
        return variance(asked.of[0])
    # The polarisation identity: Var(X + Y) = Var(X) + Var(Y) + 2 Cov(X, Y).
    x, y = asked.of
    parts = variance(operation(_TWO, "*", x) if x == y else total([x, y])), variance(x), variance(y)
    return operation(Arithmetic(parts, ("-", "-")), "/", _TWO)


def _needs_mixture(beliefs: Beliefs, asked: Statistic) -> bool:
    """One variable with densities of its own is done here, which keeps a rational answer exact."""
    network = beliefs.network
    if not network.continuous or all(network.variable(x).states for x in operands(*asked.of)):
        return False
    if beliefs.is_implicit(asked.given):
        return True
    moving = [part for term in asked.of for part in addends(term) if not has_no_variable(part)]
    unlisted = (x for x in moving if not all(network.variable(y).states for y in operands(x)))
    is_alone = all(isinstance(factored(x)[1], Name) for x in unlisted)
    is_single = asked.word == "E" or len(moving) == 1 == len(asked.of)
    return not (is_alone and is_single)


def _variance(query: Query, asked: Statistic, term: Expr) -> Expr:
    """Constants are taken out first, so that a continuous variable may be scaled and shifted."""
    moving = [part for part in addends(term) if not has_no_variable(part)]
    times, term = factored(total(moving) if moving else term)
    cases = _cases(query, asked, term)
    # Any centre gives the same variance. One near the mean keeps the subtraction's digits.
    with suppress(ModelError):  # A param has no value.
        mean = evaluate(_mean(cases), Terms(query).rough).middle
        centre = min((own.first for _, own in cases), key=lambda x: abs(mean - x))
        cases = [(p, own.about(centre)) for p, own in cases]
    squares = _mean([(p, own._replace(first=own.second)) for p, own in cases])
    spread = operation(squares, "-", operation(_mean(cases), "**", _TWO))
    return _times(times, _times(times, spread))


def _times(factor: Expr, part: Expr) -> Expr:
    return part if factor == ONE else operation(factor, "*", part)


def _mean(cases: Cases) -> Expr:
    def value(own: Moments) -> Expr:
        return Number(own.first) if own.is_exact else Call((Number(own.first),), "about")

    return total(operation(p, "*", value(own)) for p, own in cases)


def _cases(query: Query, asked: Statistic, term: Expr) -> Cases:
    """The values of a term, or the pieces of a continuous variable, with their probabilities."""
    beliefs = _after(query, asked)
    network = beliefs.network
    if not isinstance(term, Name):
        normal(term, network.variable)  # It refuses sentences and words.
        table = Table(network, [term])
        values = table.terms[term].values
    elif (v := network.index(term.variable)) in network.continuous:
        return _pieces(beliefs, asked, v)
    elif points := network.variables[v].points:  # It is set by `do`.
        return _certain(asked, points[0])
    else:
        table, values = Table(network, [term]), numbers_of(network.variables[v])
    cases: Cases = []
    for cell, value in zip(table.cells(asked), values):
        if value is not None:
            x = Fraction(settled(value))
            cases.append((cell, Moments(x, x * x, isinstance(value, int | Fraction))))
        elif bounded(query, cell):
            raise no_value(term)
    return cases


def _certain(asked: Statistic, value: Fraction) -> Cases:
    """The one case of a variable whose value is known."""
    return [(Probability(TRUE, asked.given, asked.do), Moments(value, value**2))]


def _pieces(beliefs: Beliefs, asked: Statistic, v: int) -> Cases:
    """Within one piece of the line and one row, nothing else says more about the value."""
    variable = beliefs.prepare(given=asked.given).network.variables[v]
    cpd = beliefs.network.derived(expanded).cpds[v]
    assert isinstance(variable, Discretised)
    for low, high in variable.bounds:
        if low == high:
            return _certain(asked, Fraction(low))
    stated = joined(Or, [c.sentence for c in cpd.conditions if c.sentence is not None])
    cases: Cases = []
    for condition, family, density in zip(cpd.conditions, variable.families, cpd.densities):
        assert family is not None
        row = conjuncts(condition.sentence or negation(stated))
        for ends in variable.bounds:
            if own := family.moments(*ends):
                inside = [
                    Threshold(variable.name, relation, end)
                    for relation, end in zip("><", ends)
                    if isinstance(end, Fraction)
                ]
                if not all(isinstance(x, Fraction) for x in density.parameters):
                    own = own._replace(is_exact=False)  # It is at the params' values.
                cases.append((Probability(joined(And, row + inside), asked.given, asked.do), own))
    return cases


def _information(query: Query, asked: Statistic) -> Expr:
    """The mean of log p(z) / p(x, z), or of log p(x, y, z) p(z) / (p(x, z) p(y, z))."""
    beliefs = _after(query, asked)
    network = beliefs.network
    *sides, z = ([_axis(beliefs, x) for x in conjuncts(each)] for each in (*asked.of, asked.over))
    if not all(sides):
        raise ModelError(f"{asked} needs variables or terms, as in H(Weather) or I(A + B; A)")
    axes = list(dict.fromkeys(x for group in (*sides, z) for x in group))
    whole = Table(network, axes)
    cells, states = whole.cells(asked), np.indices(whole.shape).reshape(len(axes), -1)
    for axis, cpd in whole.terms.items():
        if None in cpd.values:
            _cases(query, asked, axis)  # It raises if that can happen.
    if sides[1:] and _are_separated(beliefs, [*sides, z], asked.given):
        nothing = operation(cells[0], "*", ZERO)  # Floats could not tell that from a little.
        return Labelled((nothing,), asked)

    def margin(group: Sequence[Expr]) -> Sequence[Expr]:
        kept = [i for i, axis in enumerate(axes) if axis in group]
        if len(kept) in (0, len(axes)):
            return cells if kept else [ONE] * len(cells)
        table = Table(network, [axes[i] for i in kept])
        own = table.cells(asked)
        return [own[i] for i in np.ravel_multi_index(tuple(states[kept]), table.shape)]

    factors = [margin(z), *[cells] * (len(sides) - 1), *(margin(side + z) for side in sides)]
    signs = ("*",) * (len(sides) - 1) + ("/",) * len(sides)
    ratios = (Arithmetic(own, signs) for own in zip(*factors))
    terms = total(Call(pair, "weighted_log2") for pair in zip(cells, ratios))
    groups = tuple(tuple(map(axes.index, group)) for group in (z, *(side + z for side in sides)))
    return Information((terms,), asked, groups=groups)


def _axis(beliefs: Beliefs, written: Expr) -> Expr:
    if not isinstance(written, Name):
        return written
    variable = beliefs.network.variable(written.variable)
    if not variable.states:
        raise ModelError(
            f"{written} is {variable.sort}, so it has no entropy: ask about {written} > 0, say"
        )
    return Name(variable.name)


def _are_separated(beliefs: Beliefs, groups: list[list[Expr]], given: Sentence | None) -> bool:
    every = [axis for group in groups for axis in group]
    if len(set(every)) < len(every) or not all(isinstance(axis, Name) for axis in every):
        return False
    if given is not None:
        beliefs = beliefs.with_facts([*beliefs.facts, Fact(given)])
    return bool(independent(Query(beliefs, lists=groups)))
