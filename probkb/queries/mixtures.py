"""Means and covariances of terms over continuous variables and counts, in a lowered network.

In each combination of states, a term is a mean plus independent noises: those of a group of
Normals, or of one other variable. The law of total covariance then mixes the combinations.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain, product
from math import fsum
from typing import Any, NamedTuple

import numpy as np

from probkb.engine import Beliefs, Inference, Lowered, Needs
from probkb.errors import ModelError, TooLarge
from probkb.logic.questions import operation, total
from probkb.logic.tree import (
    ZERO,
    Arithmetic,
    Call,
    Compare,
    Expr,
    If,
    Name,
    Number,
    Sentence,
)
from probkb.logic.words import listed
from probkb.model.continuous.discretised import Discretised
from probkb.model.formulas.arrays import Cases
from probkb.model.formulas.conditions import holding
from probkb.model.formulas.linear import (
    collected,
    linear,
    operands,
    require_term,
    tests,
    with_operands,
)
from probkb.model.formulas.terms import addends, factored, numbers_of
from probkb.model.lowering.helpers import aliased
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats, Ints, by_value


class _Block(NamedTuple):
    """Addends of a term that share their noise, or without `weights`, a `rest` that has none."""

    noise: object
    weights: dict[int, Expr]
    rest: Expr
    variables: list[int]  # of the lowered network: their states settle its distribution


def statistic(beliefs: Beliefs, word: str, of: Sequence[Expr], given: Sentence | None) -> float:
    """`E` or `Var` of one term, or `Cov` of two."""
    network = beliefs.network
    for term in of:
        require_term(term)
    if (found := _of_normals(beliefs, word, of, given)) is not None:
        return found
    terms = [_written_out(network, term) for term in of]
    parts = [part for term in terms for part in addends(term)]
    nonlinear = (part for part in parts if not isinstance(factored(part)[1], Name))
    counts = [network.index(x) for x in operands(*nonlinear) if network.variable(x).is_count]
    counts += [v for v in network.mentioned(*terms) if network.cpds[v].meaning]
    needs = Needs(network.mentioned(*terms), counts, moments=True)
    inference = beliefs.prepare(*tests(*terms), given=given, needs=needs)
    assert isinstance(inference, Lowered)
    return _settled(inference, terms * 2 if word == "Var" else terms)


def spread(inference: Inference, v: int) -> tuple[float, float]:
    """The mean and the standard deviation of one variable."""
    assert isinstance(inference, Lowered)
    lowering, name = inference.lowering, Name(inference.network.variables[v].name)
    is_solved = v in lowering.groups or v in lowering.values
    term = name if is_solved else _written_out(lowering.network, name)
    return _settled(inference, [term]), _settled(inference, [term, term]) ** 0.5


def _of_normals(
    beliefs: Beliefs, word: str, of: Sequence[Expr], given: Sentence | None
) -> float | None:
    """The statistic by the shortcut for Normals alone, if that applies."""
    network = beliefs.network
    if (found := beliefs.readings(given)) is None:
        return None
    sums = list[dict[int, float]]()
    for term in of:
        parts, constant = ({term: 1}, 0) if isinstance(term, Name) else collected(term)
        if not all(isinstance(part, Name) for part in parts):
            return None
        sums.append(defaultdict(float))
        for part, times in parts.items():
            sums[-1][network.mentioned(part)[0]] += float(times)
    try:
        means, loadings = found[0].combined(found[1], sums, word != "E")
    except TooLarge:  # That may be the fault of variables that the long way leaves out.
        return None
    return _sum([means[0], constant] if word == "E" else loadings[:, 0] * loadings[:, -1])


def _written_out(network: Network, term: Expr) -> Expr:
    """With continuous definitions filled in, and `min`, `max` and `abs` of those as choices."""

    def filled(name: Expr) -> Expr:
        assert isinstance(name, Name)
        variable = network.variables[v := network.index(name.variable)]
        if variable.states:
            numbers_of(variable)  # It refuses words.
        elif meaning := network.cpds[v].meaning:
            # Any other term over many counts is better listed, two operands at a time.
            names = operands(meaning)
            if not variable.is_count or len(names) < 3 or linear(meaning, names):
                return with_operands(meaning, filled)
        return Name(variable.name)

    def chosen(part: Expr) -> Expr:
        part = part.map(chosen)
        if not isinstance(part, Call) or part.word not in ("min", "max", "abs") or part.args[2:]:
            return part
        if all(x.states or x.is_count for x in map(network.variable, operands(part))):
            return part
        a = part.args[0]
        b = operation(ZERO, "-", a) if part.word == "abs" else part.args[-1]
        return If((a, Compare((a, b), ("<" if part.word == "min" else ">",)), b))

    return chosen(with_operands(term, filled))


def _settled(inference: Lowered, terms: Sequence[Expr]) -> float:
    """The mean of one term or the covariance of two, once longer lists no longer change it.

    The mean of `2^Tries` lies in the rare values that a list leaves out, and may be infinite.
    """
    first = Mixture(inference).moment(terms)
    if not (truncated := inference.lowering.truncated):
        return first[0]
    depth = inference.lowering.depth
    with suppress(ModelError, TooLarge):  # The numbers or the lists have grown too large.
        shorter = Mixture(inference.at_depth(depth - 10)).moment(terms)[0]
        longer = (Mixture(inference.at_depth(depth * times)).moment(terms) for times in (2, 4, 8))
        for found, size in chain([first], longer):
            if abs(found - shorter) <= 1e-10 * size:
                return found
            shorter = found
    names = listed(map(inference.network.quoted, truncated))
    raise ModelError(
        f"{terms[0]!s:.200} grows so fast that the rarest values of {names} decide its mean or "
        "variance, which may be infinite: put a limit on it with min( … )"
    )


def _sum(parts: Iterable[Any]) -> float:
    """Less than the floats' noise is 0, as when -1 and 1 cancel."""
    parts = list(map(float, parts))
    found = fsum(parts)
    return 0.0 if abs(found) < 1e-14 * fsum(map(abs, parts)) else found


class Mixture:
    """A mean or a covariance is first a list of the numbers that add up to it."""

    def __init__(self, inference: Lowered) -> None:
        self._inference, self._lowering = inference, inference.lowering
        inference.joint()  # It raises if the evidence is impossible, or has no exact method.

    def moment(self, terms: Sequence[Expr]) -> tuple[float, float]:
        """The mean of one term or the covariance of two, and the size of what was added up."""
        parts = self._covariance(*terms) if terms[1:] else self._mean(terms[0])
        return _sum(parts), fsum(map(abs, parts))

    def _mean(self, term: Expr) -> list[float]:
        """E(XY) = Cov(X, Y) + E(X) E(Y) gives the mean of a product of two linear terms."""
        parts, others = list[Any](), []
        for addend in addends(aliased(self._lowering.network, term)):
            times, rest = factored(addend)
            signs = rest.signs if isinstance(rest, Arithmetic) else ()
            is_square = signs in (("^",), ("**",)) and rest.args[1] == Number(Fraction(2))
            if self._form(addend) or not (is_square or signs == ("*",)):
                others.append(addend)
                continue
            a, b = operation(times, "*", rest.args[0]), rest.args[0 if is_square else 1]
            parts += [*self._covariance(a, b), _sum(self._mean(a)) * _sum(self._mean(b))]
        for block in self._blocks(total(others)):
            chances, ((means, _),) = self._weighed([block])
            parts += list(chances * means)
        return parts

    def _covariance(self, left: Expr, right: Expr) -> list[float]:
        """Blocks covary through a noise that they share, or else through the states."""
        first, second = (self._blocks(aliased(self._lowering.network, x)) for x in (left, right))
        by_noise = {block.noise: block for block in second if block.weights}
        shared = ((a, by_noise[a.noise]) for a in first if a.noise in by_noise)
        pairs = [(a, b) for a, b in shared if not (a.variables and b.variables)]
        pairs += product([x for x in first if x.variables], [x for x in second if x.variables])
        parts = list[Any]()
        for a, b in pairs:
            chances, ((x, one), (y, other)) = self._weighed([a, b])
            parts += list(chances * _centred(x, chances) * _centred(y, chances))
            if a.weights and a.noise == b.noise:
                parts += list((chances * one * other).ravel())
        return parts

    def _form(self, term: Expr) -> dict[str | None, Expr] | None:
        lowering = self._lowering
        used = {name: lowering.network.index(name) for name in operands(term)}
        is_cut = (isinstance(lowering.variables[v], Discretised) for v in used.values())
        return linear(
            term, {x for x, cut in zip(used, is_cut) if cut and used[x] not in lowering.values}
        )

    def _blocks(self, term: Expr) -> list[_Block]:
        lowering, network = self._lowering, self._lowering.network
        lowering.require(network.mentioned(term))
        if (form := self._form(term)) is None:
            raise ModelError(
                f"{term!s:.200} is not linear in its continuous variables, so it has no exact "
                "statistics: draw some samples, and work it out in each"
            )
        weights: dict[Any, dict[int, Expr]] = defaultdict(dict)
        for name in filter(None, form):
            weights[lowering.groups.get(v := network.index(name), v)][v] = form[name]

        def free(*terms: Expr) -> list[int]:
            return [
                v
                for v in network.mentioned(*terms)
                if v not in lowering.states and self._is_axis(v)
            ]

        blocks = [_Block(None, {}, part, free(part)) for part in addends(form[None])]
        for noise, own in weights.items():
            is_alone = isinstance(noise, int)
            settling = [noise, *lowering.lowered.parents[noise]] if is_alone else noise.variables
            axes = [*filter(self._is_axis, settling), *free(*own.values())]
            blocks.append(_Block(noise, own, ZERO, axes))
        return blocks

    def _is_axis(self, v: int) -> bool:
        return self._inference.network.sizes[v] > 1

    def _weighed(self, blocks: Sequence[_Block]) -> tuple[Floats, list[tuple[Floats, Floats]]]:
        """For each combination of states that is possible: its probability, and each block's mean
        and loadings in it."""
        inference, lowering = self._inference, self._lowering
        terms = [x for block in blocks for x in (block.rest, *block.weights.values())]
        variables = [
            *(v for block in blocks for v in block.variables),
            *lowering.network.mentioned(*terms),
        ]
        inference.require_decided(variables)
        axes, cases = lowering.cases(variables)
        cells = inference.joint(list(axes)).cells if axes else np.ones(1)
        cases = cases.at(possible := np.flatnonzero(cells))
        names = (inference.network.index(variable.name) for variable in cases.graph.variables)
        states = defaultdict[int, Ints](lambda: np.zeros(cases.size, np.int64))
        states |= {v: cases.states[i].astype(np.int64) for i, v in enumerate(names)}
        return cells[possible] / cells.sum(), [self._moments(x, cases, states) for x in blocks]

    def _moments(
        self, block: _Block, cases: Cases, states: Mapping[int, Ints]
    ) -> tuple[Floats, Floats]:
        weights = {v: cases.value(weight) for v, weight in block.weights.items()}
        if not weights:
            return np.full(cases.size, cases.value(block.rest)), np.zeros(0)
        if not isinstance(v := block.noise, int):
            return self._lowering.groups[next(iter(weights))].combined(weights, states, cases.size)
        network, found = self._inference.network, np.zeros((2, cases.size))
        variable = network.variables[v]
        rows = holding(network.cpds[v].formulas(network), states, cases.size)
        assert isinstance(variable, Discretised)
        for kind, at in by_value(rows * len(variable.bounds) + states[v]):
            row, piece = divmod(kind, len(variable.bounds))
            family = variable.families[row]
            if family and (own := family.moments(*variable.bounds[piece])):
                found[:, at] = [[float(own.first)], [float(own.second - own.first**2) ** 0.5]]
        return weights[v] * found[0], weights[v] * found[1:]


def _centred(values: Floats, chances: Floats) -> Floats:
    """Taken from the likeliest value first, so that a constant comes to just 0."""
    values = values - values[chances.argmax()]
    return np.asarray(values - chances @ values)
