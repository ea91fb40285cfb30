"""How fast an answer moves with each number in the tables, from the backward pass."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from itertools import islice
from operator import add, mul
from typing import Any, NamedTuple, overload

import numpy as np

from probkb.deferred import mpmath, sympy
from probkb.display.numbers import number, plain
from probkb.display.report import Report, Result, as_json, left_out
from probkb.engine import Beliefs
from probkb.errors import ModelError, TooLarge, whole_number
from probkb.explain.influence import after_do
from probkb.logic.arithmetic import evaluate, settled
from probkb.logic.questions import operation, simple_claims
from probkb.logic.sentences import conjuncts, negation
from probkb.logic.tree import (
    TRUE,
    ZERO,
    Branch,
    Call,
    Comparison,
    Expr,
    If,
    Name,
    Probability,
    Question,
    Sentence,
)
from probkb.logic.words import listed
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats
from probkb.queries.intervals import Bounded
from probkb.queries.precision import Terms, bounded
from probkb.queries.probability import value
from probkb.queries.query import Query

_NOISE = 1e-12  # of the terms that cancelled to give a slope


class Entry(NamedTuple):
    """A number of the model. `slope` is d answer / d `value`, its row keeping its proportions."""

    name: str
    variable: str
    state: str
    row: int  # of the table as written, from 0
    value: float
    slope: float  # a float, or an mpmath float where that is too small


@dataclass(frozen=True)
class Sensitivity(Result, Sequence[Entry]):
    """The entries with the steepest slopes, steepest first, of the `_moving` that have any.

    `params` has d answer / d param, steepest first, but for the `_unvaried`.

    - Entries are those that were written: a cell of a table, a line with its condition, or the
      strength of a noisy-or's cause. A row of two states is listed once.
    - As an entry rises, the rest of its row falls in proportion. Beside an entry of 1, the rest
      share equally. An entry of 0 has a slope like any other.
    - Facts told by Jeffrey's rule are worked out again as the entry moves.
    - An entry written with params is varied by itself, from its value. Definitions are not varied,
      nor is a param that a density uses.
    - All slopes come from two backward passes of the engine for each `P( … )` term, and one more
      for each case of a Jeffrey fact.
    """

    question: str
    value: float
    _entries: tuple[Entry, ...]
    _moving: int
    params: dict[str, float]
    _unvaried: tuple[str, ...]

    @overload
    def __getitem__(self, i: int) -> Entry: ...
    @overload
    def __getitem__(self, i: slice) -> tuple[Entry, ...]: ...
    def __getitem__(self, i: int | slice) -> Entry | tuple[Entry, ...]:
        return self._entries[i]

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        first = "".join(f", most to {entry.name}" for entry in self._entries[:1])
        return f"<Sensitivity of {self.question} = {number(self.value)}{first}>"

    def reports(self, most: int | None = None) -> list[Report]:
        title = f"{self.question} = {number(self.value)}"
        if not self._entries:
            return [Report(title, notes=["No table entry moves this answer."]), *self._params(most)]
        rows = ((entry.name, entry.value, entry.slope) for entry in self._entries)
        columns, others = ["Entry", "Value", "Slope"], "entries that move it less"
        return [Report.cut(title, columns, rows, most, self._moving, others), *self._params(most)]

    def _params(self, most: int | None) -> list[Report]:
        rows = list(islice(self.params.items(), most))
        notes = left_out(len(rows), len(self.params), "params")
        if self._unvaried:
            notes.append(f"Not varied: {listed(self._unvaried)}")
        return [Report("", ["Param", "Slope"] * bool(rows), rows, notes)] if rows or notes else []

    def to_json(self, most: int | None = None) -> Any:
        params = dict(islice(self.params.items(), most))
        answer = {"question": self.question, "value": self.value}
        return as_json(answer | {"entries": self._entries[:most], "params": params})


class _LogWeight(NamedTuple):
    """One addend: `times` the logarithm of the total weight of some worlds.

    They are the worlds in which `given` and `sentence` hold after `do`, weighed by as many of the
    earliest facts as `facts` says.
    """

    times: mpmath.mpf
    facts: int
    given: Sentence | None
    sentence: Sentence
    do: Sentence | None


def sensitivity(query: Query, k: int = 10) -> Sensitivity:
    """The k entries by which the answer has the largest derivatives."""
    k = whole_number(k, "k", 1)
    answer, beliefs, outer = value(query), query.after, _outer_slopes(after_do(query))
    network, terms = beliefs.network.numeric, list(_log_weights(beliefs, outer))
    scale = max((abs(term.times) for term in terms), default=0) or 1
    with np.errstate(all="ignore"):  # overflow is looked for in the slopes
        scaled = [t._replace(times=float(t.times / scale)) for t in terms]
        gradients = _gradients(beliefs, scaled)
        slopes = {v: _slopes(network, v, *gradients[v]) for v in gradients}
    steepest = []
    for v, table in slopes.items():
        steepness = np.nan_to_num(np.abs(table), nan=np.inf, posinf=np.inf).ravel()
        best = np.argsort(-steepness, kind="stable")[:k].tolist()
        steepest += [(-steepness[i], v, i) for i in best if steepness[i]]
    entries = []
    for steepness, v, i in sorted(steepest)[:k]:
        entries.append(_entry(network, v, i, plain(slopes[v].flat[i] * scale)))
        if np.isinf(steepness):
            raise TooLarge(
                f"the slope by {entries[-1].name} is past the range of floats, since the evidence "
                "all but rules that number out: give it a larger value"
            )
    moving = sum(int(np.count_nonzero(table)) for table in slopes.values())
    params = _param_slopes(beliefs.network, gradients, scale, outer)
    unvaried = tuple(name for name in beliefs.network.params if name not in params)
    return Sensitivity(str(query), plain(answer), tuple(entries), moving, params, unvaried)


def _in_force(terms: Terms, part: Question) -> Question:
    """The arithmetic with each `min`, `max`, `abs` and `if` as the branch that it takes here."""

    def gap(a: Question, b: Question) -> mpmath.mpf:
        return terms.work_out(partial(evaluate, operation(a, "-", b)), part).middle

    corner = "{} has a corner at these numbers, so no slope: ask about one part"
    if isinstance(part, If):
        then, test, otherwise = part.args
        pairs = (
            pair for x in simple_claims(test) if isinstance(x, Comparison) for pair in x.pairs()
        )
        if not all(gap(a, b) for a, _, b in pairs):
            raise ModelError(corner.format(part))
        holds = gap(Call((test,), "count"), ZERO)
        return _in_force(terms, then if holds else otherwise)
    if not isinstance(part, Branch):
        return part
    inside = part.map(partial(_in_force, terms))
    if not isinstance(inside, Call) or inside.word not in ("min", "max", "abs"):
        return inside
    options, sign = list(inside.args), -1 if inside.word == "min" else 1
    if inside.word == "abs":
        options.append(operation(ZERO, "-", options[0]))
    for option in options:
        if all(other == option or sign * gap(option, other) > 0 for other in options):
            return option
    raise ModelError(corner.format(part))


def _outer_slopes(query: Query) -> dict[Expr, mpmath.mpf]:
    """The derivative of the question's arithmetic by each P term and param written in it."""
    assert query.question is not None
    terms = Terms(query)
    question = _in_force(terms, query.question)
    if isinstance(question, Probability):
        return {question: mpmath.mpf(1)}
    symbols: dict[Expr | Fraction, sympy.Symbol] = defaultdict(sympy.Dummy)
    arithmetic, slopes = evaluate(question, symbols.__getitem__), {}
    meanings = {symbol: leaf for leaf, symbol in symbols.items()}
    for term, symbol in symbols.items():
        if isinstance(term, Expr):
            slope = partial(_substituted, sympy.diff(arithmetic, symbol), meanings)
            slopes[term] = terms.work_out(slope, f"the slope of {question}").middle
    return slopes


def _param_slopes(
    network: Network,
    gradients: Mapping[int, Floats],
    scale: mpmath.mpf,
    outer: Mapping[Expr, mpmath.mpf],
) -> dict[str, float]:
    """The chain rule through every entry.

    A param in a density or a formula, or with no slope, is left out.
    """
    if not network.params:
        return {}
    from probkb.logic.irrational import slope_at

    by_expression: dict[sympy.Expr, Any] = defaultdict(float)
    for v, gradient in gradients.items():
        if (numbers := network.cpds[v].numbers).symbolic:
            for entry, pair in zip(numbers.exact.flat, gradient.reshape(2, -1).T):
                if isinstance(entry, sympy.Expr):
                    by_expression[entry] += pair
    values = {sympy.Symbol(name): sympy.Rational(x) for name, x in network.param_values().items()}
    unvaried = {
        sympy.Symbol(x) for cpd in network.cpds if not cpd.has_numbers for x in cpd.params()
    }
    slopes = {symbol: mpmath.mpf(outer.get(Name(symbol.name), 0)) for symbol in values}
    sizes = {symbol: abs(slope) for symbol, slope in slopes.items()}
    for entry, (gradient, size) in by_expression.items():
        for symbol in entry.free_symbols:
            inner = slope_at(entry, symbol, values)
            if inner is None or not np.isfinite(size):
                unvaried.add(symbol)
                continue
            times = mpmath.mpf(sympy.S(settled(inner)).evalf(17)) * scale
            slopes[symbol] += times * float(gradient)
            sizes[symbol] += abs(times) * float(size)
    found = {
        symbol.name: plain(slope) if abs(slope) > _NOISE * sizes[symbol] else 0.0
        for symbol, slope in slopes.items()
        if symbol not in unvaried
    }
    return dict(sorted(found.items(), key=lambda each: -abs(each[1])))


def _log_weights(beliefs: Beliefs, slopes: Mapping[Expr, mpmath.mpf]) -> Iterator[_LogWeight]:
    """Log weights whose sum has the same derivatives as the answer, by the tables' entries."""
    query, told = Query(beliefs), len(beliefs.facts)
    for term, outer in slopes.items():
        if isinstance(term, Probability):
            holds, fails = term.sentence, negation(term.sentence)
            p = bounded(query, term).middle
            q = value(query.about(Probability(fails, term.given, term.do)))
            # dp = p q d log(p / q). An impossible side has no logarithm: there dp = -d log q.
            times = outer * (p * q or 1)
            yield _LogWeight(times, told, term.given, holds if p else TRUE, term.do)
            yield _LogWeight(-times, told, term.given, fails if q else TRUE, term.do)


def _substituted(
    formula: sympy.Expr, meanings: dict[sympy.Symbol, Any], of: Callable[[Any], Bounded]
) -> Bounded:
    """A sympy formula's value, where each symbol stands for a term of the question."""
    if formula.is_Symbol:
        return of(meanings[formula])
    if formula.is_Rational:
        return Bounded(Fraction(formula.p, formula.q))
    if formula.is_Pow:
        power = _substituted(formula.base, meanings, of) ** abs(int(formula.exp))
        return power if formula.exp > 0 else Bounded(Fraction(1)) / power
    parts = (_substituted(part, meanings, of) for part in formula.args)
    return reduce(add if formula.is_Add else mul, parts)


def _gradients(beliefs: Beliefs, terms: list[_LogWeight]) -> dict[int, Floats]:
    """The derivative of the terms' sum by each table's entries, by reverse-mode differentiation.

    Each table has an array of shape (2, rows, states). The second layer adds up the parts without
    their signs, so that a slope which is only rounding noise can be told from a true one. Each term
    is differentiated in the network that its `do` makes, where a forced table plays no part.
    """
    gradients: dict[int, Any] = defaultdict(float)
    jeffrey = [i for i, fact in enumerate(beliefs.facts) if fact.kind == "probability"]
    # For each of those facts, and each `do`, the derivative by the log weight of each of its cases.
    owed: dict[int, dict[Sentence | None, Any]] = {i: defaultdict(float) for i in jeffrey}

    def add(term: _LogWeight) -> None:
        earlier = beliefs.after(term.do).with_facts(beliefs.facts[: term.facts])
        inference = earlier.prepare(term.sentence, given=term.given).assuming(term.sentence)
        if inference.is_lowered:
            raise ModelError(
                "sensitivity is not worked out through formulas or comparisons of continuous "
                "variables or counts: ask again with other numbers (with_params, or edit)"
            )
        network = inference.network
        for v, cpd in enumerate(network.cpds):
            cpd.require_slopes(network, v, "sensitivity")
        for v, gradient in inference.gradients().by_cpd.items():
            if gradient.any() and _is_written(network, v):
                gradients[v] += np.array([term.times * gradient, abs(term.times) * gradient])
        if used := [i for i in jeffrey if i < term.facts]:
            cases = inference.marginals([inference.cases_of(beliefs.facts[i]) for i in used])
            for i, shares in zip(used, np.split(cases.probabilities, cases.starts[1:])):
                owed[i][term.do] += term.times * shares

    for term in terms:
        add(term)
    # Jeffrey's rule divides each case by its weight so far, which moves with the tables too.
    for i in reversed(jeffrey):
        for do, by_case in owed[i].items():
            for case, times in zip(beliefs.facts[i].cases(), by_case):
                if times:
                    add(_LogWeight(-times, i, None, case, do))
    return gradients


def _is_written(network: Network, v: int) -> bool:
    """Whether a user chose the variable's numbers. Those from `do` or from a density are not."""
    cpd = network.cpds[v]
    return cpd.has_chosen_numbers and not cpd.is_forced and network.variables[v].points is None


def _slopes(network: Network, v: int, gradient: Floats, sizes: Floats) -> Floats:
    """The slope as each entry rises and the rest of its row falls in proportion."""
    rows = _rows(network, v)
    rest = _sum_of_others(rows)

    def mean_of_others(x: Floats) -> Floats:  # beside an entry of 1, the rest rise equally
        weighted = _sum_of_others(np.where(rows > 0, rows * x, 0)) / rest
        return np.where(rest > 0, weighted, _sum_of_others(x) / (rows.shape[1] - 1))

    slopes = gradient - mean_of_others(gradient)
    slopes[np.abs(slopes) < _NOISE * (sizes + mean_of_others(sizes))] = 0
    if rows.shape[1] <= 2:  # the last entry only mirrors the one that was written
        slopes[:, -1 - (network.variables[v].true_state or 0)] = 0
    return slopes


def _sum_of_others(rows: Floats) -> Floats:
    """Each row's sum without each entry. Subtracting from the total would lose a small rest."""
    sums = np.zeros_like(rows)
    sums[:, 1:] += rows[:, :-1].cumsum(axis=1)
    sums[:, :-1] += rows[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return sums


def _rows(network: Network, v: int) -> Floats:
    """The variable's numbers as they were written: (rows, states)."""
    return network.cpds[v].numbers.floats.reshape(-1, network.sizes[v])


def _entry(network: Network, v: int, position: int, slope: float) -> Entry:
    """The entry at this flat position of the variable's written rows."""
    table, variable = network.cpds[v], network.variables[v]
    row, state = divmod(position, network.sizes[v])
    condition = table.row_label(network, v, row)
    if table.conditions and (parts := conjuncts(table.conditions[row].sentence)):
        condition = ", ".join(map(str, parts))  # as a row is written, with commas for "and"
    name = table.entry_name(network, v, state, condition)
    p = float(_rows(network, v)[row, state])
    return Entry(name, variable.name, variable.states[state], row, p, slope)
