"""Entering evidence: a hard fact is required to hold, and a soft one is a likelihood factor.

Facts on the same few variables share one factor, and what is observed is put into the hard
sentences (unit propagation). So a question pays only for what the facts leave open.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from math import prod
from typing import Any, NamedTuple, Protocol, TypeGuard

import numpy as np

from probkb.engine.encoding.encode import literal, require
from probkb.engine.encoding.factor_graph import Factor, FactorGraph, Scope
from probkb.engine.encoding.network_factors import factors_of
from probkb.engine.limits import Limits
from probkb.logic.formula import (
    Atom,
    Formula,
    Gate,
    all_of,
    conjuncts,
    negate,
    sizes,
    truth_table,
)
from probkb.model.facts import Fact
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.numeric.numbers import SMALLEST, Floats, Indicator, Numbers, Objects, Taken
from probkb.tuning import TUNING

_FEW_VARIABLES, _FEW_CELLS = 4, 64  # a sentence within both is one table


class Evidence(NamedTuple):
    """A fact, with a soft one's weights worked out and divided by `scale` so none exceeds 1."""

    fact: Fact
    weights: Numbers | None = None
    scale: Any = 1  # a Fraction or a sympy expression, or an mpmath float of any size

    def formula(self, network: Network) -> Formula:
        """The fact's first case, bound. For a hard fact, that is what must hold."""
        return bind(self.fact.cases()[0], network)

    def cases(self, network: Network) -> list[Formula]:
        """The fact's cases, bound, without the last, which holds wherever the others do not."""
        return [bind(case, network) for case in self.fact.cases()[:-1]]


class Asked(Protocol):
    """What a back end must know of a question, whatever kind of result is wanted."""

    network: Network
    evidence: Sequence[Evidence]
    conditions: tuple[Formula, ...]  # They hold as hard facts do.
    limits: Limits
    exact: bool

    def impossible(self) -> Exception:
        """The error for evidence of probability 0."""


def entered(network: Network, evidence: Sequence[Evidence]) -> FactorGraph:
    return Entered(network).plus(evidence).graph


class Entered:
    """Evidence as factors. `plus` gives a new one, the same whether facts come singly or not.

    A hard sentence is filed under the variables that it had when told, and shrinks there.
    """

    def __init__(self, network: Network) -> None:
        self.network, self.count = network, 0
        self._graph = FactorGraph(network.derived(factors_of))  # observations and soft facts
        self._places: dict[Scope, int] = {}  # of the soft facts' factors in it
        self._literals: dict[Formula, Atom] = {}  # of soft sentences too large for a table
        self._sentences: dict[Scope, tuple[Formula, ...]] = {}
        self._watching: dict[int, tuple[Scope, ...]] = {}  # where each variable is mentioned
        self._tables: dict[Scope, Factor] = {}  # of the sentences that are small
        self._large: dict[Scope, Gate] = {}  # and the others
        self._defined: dict[int, int] = {}  # observed variables that a long count defines
        self._repeated: set[Scope] = set()  # where those counts are filed

    def plus(self, evidence: Sequence[Evidence]) -> Entered:
        if not evidence:
            return self
        other = object.__new__(Entered)
        other.network, other.count = self.network, self.count + len(evidence)
        for name, x in vars(self).copy().items():  # another thread may be adding `graph`
            if name[0] == "_":
                setattr(other, name, x.copy())
        for each in evidence:
            if each.weights is None:
                other._require(bind(each.fact.sentence, self.network))
            elif cases := each.cases(self.network):
                other._weigh(cases, each.weights)
        return other

    @cached_property
    def graph(self) -> FactorGraph:
        return self._graph_without(self._repeated)

    @property
    def defined(self) -> dict[int, int]:
        return self._defined

    def long_count(self) -> tuple[Gate, FactorGraph] | None:
        """The longest count of literals that is told, and the graph of all the other evidence."""
        single = {key: f.inputs[0] for key, f in self._large.items() if len(f.inputs) == 1}
        counts = {key: gate for key, gate in single.items() if _is_long_count(gate)}
        if not counts:
            return None
        key = max(counts, key=lambda key: len(counts[key].inputs))
        graph = self._graph_without({key})
        wide = [sizes(gate) for gate, _ in graph.wide]
        if not self._defined.keys().isdisjoint(chain(*wide, *graph.scopes)):
            return None
        for v in self._defined:
            del graph.observed[v]
        return counts[key], graph

    def _graph_without(self, keys: set[Scope]) -> FactorGraph:
        graph = self._graph.copy()
        if self._tables:
            scopes, numbers = zip(*self._tables.values())
            graph.scopes += scopes
            graph.numbers += numbers
        for key, formula in self._large.items():
            if key not in keys:
                require(graph, formula)
        return graph

    def _weigh(self, cases: Sequence[Formula], weights: Numbers) -> None:
        graph, first = self._graph, cases[0]
        if isinstance(first, Gate) and not _is_small(sizes(first)):
            if first not in self._literals:
                self._literals[first] = literal(graph, first)
            cases = [self._literals[first]]
        scope, numbers = likelihood(cases, weights)
        place = self._places.setdefault(scope, len(graph.scopes))
        if place == len(graph.scopes):
            graph.multiply(scope, numbers)
        else:
            graph.numbers[place] = _Product(graph.numbers[place], numbers)

    def _require(self, formula: Formula) -> None:
        # A fact may settle a decision only by naming its option, so there nothing is propagated.
        known = {} if self.network.decisions else self._graph.observed
        stale: dict[Scope, None] = {}
        self._file(parts := conjuncts(formula), None, stale)
        for part in parts:
            if isinstance(part, Atom) and (count := self._meaning(part)):
                self._defined[part.variable] = part.states.bit_length() - 1
                # Under a key of its own: the network's factors have it already.
                key: Scope = -1, part.variable
                self._repeated.add(key)
                self._sentences[key], stale[key] = (count,), None
                for v in sizes(count):
                    self._watching[v] = (*self._watching.get(v, ()), key)
        while stale:
            key, _ = stale.popitem()
            self._tables.pop(key, None)
            self._large.pop(key, None)
            parts = [_restricted(part, known) for part in self._sentences.pop(key, ())]
            self._file(conjuncts(all_of(parts)), key, stale)
            if key in self._sentences and key not in stale:
                self._encode(key)

    def _meaning(self, atom: Atom) -> Formula | None:
        """The long count that a newly observed literal stands for, if nothing else uses it."""
        network, v = self.network, atom.variable
        if len(network.parents[v]) < TUNING.long_count or not network.cpds[v].definition:
            return None
        if network.decisions or network.children[v] or v in self._defined:
            return None
        if v not in self._graph.observed or atom.states != 1 << self._graph.observed[v]:
            return None
        count = network.cpds[v].formulas(network)[0]
        holds = self._graph.observed[v] == network.variables[v].true_state
        return (count if holds else negate(count)) if _is_long_count(count) else None

    def _file(self, parts: Iterable[Formula], at: Scope | None, stale: dict[Scope, None]) -> None:
        """Observe or keep each part, and mark the sentences that must be looked at again."""
        graph = self._graph
        for part in parts:
            if isinstance(part, Atom) and part.states.bit_count() == 1:
                if part.variable not in graph.observed:
                    stale.update(dict.fromkeys(self._watching.pop(part.variable, ())))
                if at is None or not self.network.decisions:
                    require(graph, part)
                    continue
            key = tuple(sorted(sizes(part))) if at is None else at
            if at is None:
                stale[key] = None
                for v in () if key in self._sentences else key:
                    self._watching[v] = (*self._watching.get(v, ()), key)
            if part not in (filed := self._sentences.get(key, ())):
                self._sentences[key] = (*filed, part)

    def _encode(self, key: Scope) -> None:
        formula = all_of(self._sentences[key])
        if _is_small(sizes(formula)):
            self._tables[key] = _table(formula)
        else:
            self._large[key] = formula


def likelihood(cases: Sequence[Formula], weights: Numbers) -> tuple[Scope, Taken]:
    """The factor for cases over the same few variables. The last weight is for what they leave."""
    variables = dict(sorted(sizes(cases[0]).items()))
    chosen = np.full(tuple(variables.values()), len(cases))
    for i, case in enumerate(cases):
        chosen[truth_table(case, variables) > 0] = i
    return tuple(variables), weights.take(chosen.ravel())


def _is_long_count(formula: Formula) -> TypeGuard[Gate]:
    """Whether it counts many literals of different two-state variables, and is no mere or."""
    if isinstance(formula, Atom) or (n := len(formula.inputs)) < TUNING.long_count:
        return False
    literals = {
        x[0] for x in formula.inputs if type(x) is Atom and x.size == 2 and 0 < x.states < 3
    }
    return len(literals) == n and formula.accept.bit_count() < n


def _is_small(variables: Mapping[int, int]) -> bool:
    return 0 < len(variables) <= _FEW_VARIABLES and prod(variables.values()) <= _FEW_CELLS


@lru_cache(maxsize=4096)
def _table(formula: Formula) -> Factor:
    variables = sizes(formula)
    return tuple(variables), _indicator(truth_table(formula, variables).astype(bool).tobytes())


@lru_cache(maxsize=4096)
def _indicator(table: bytes) -> Numbers:
    """Equal tables are one object, so that their plans are shared."""
    return Indicator(lambda: np.frombuffer(table, bool))


def _restricted(formula: Formula, known: Mapping[int, int]) -> Formula:
    """The formula with these states put in. One that they decide is a gate with no inputs."""
    if isinstance(formula, Atom):
        state = known.get(formula.variable)
        return formula if state is None else Gate(formula.states >> state & 1, ())
    accept, inputs = formula.accept, []
    for each in formula.inputs:
        if type(each) is not Atom or each.variable in known:
            each = _restricted(each, known)
            if isinstance(each, Gate) and not each.inputs:
                accept >>= each.accept
                continue
        inputs.append(each)
    every = (2 << len(inputs)) - 1
    accept &= every
    return Gate(accept & 1, ()) if accept in (0, every) else Gate(accept, tuple(inputs))


class _Product(Numbers):
    """Two factors on one scope, entry by entry. The first may be a long chain of such products."""

    def __init__(self, first: Numbers, second: Numbers) -> None:
        self._first, self._second = first, second
        self.symbolic = first.symbolic or second.symbolic

    def _parts(self, form: str) -> list[Objects]:
        """Back to the latest product that has this form already."""
        rest: Numbers = self
        parts = []
        while isinstance(rest, _Product) and form not in vars(rest):
            parts.append(getattr(rest._second, form))
            rest = rest._first
        return [getattr(rest, form), *reversed(parts)]

    @cached_property
    def exact(self) -> Objects:
        product: Objects = np.prod(self._parts("exact"), axis=0)
        return product

    @cached_property
    def floats(self) -> Floats:
        parts = np.array(self._parts("floats"))
        with np.errstate(under="ignore"):
            return np.where(parts.all(axis=0), np.maximum(parts.prod(axis=0), SMALLEST), 0)

    @cached_property
    def logs(self) -> Floats:
        with np.errstate(divide="ignore"):  # a long sum of logarithms has fewer digits
            if (self.floats != SMALLEST).all():
                return np.log(self.floats)
        total: Floats = np.sum(self._parts("logs"), axis=0)
        return total
