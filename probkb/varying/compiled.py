"""A question compiled to arithmetic circuits, with the tables' entries as their inputs.

A batch goes through three stages on one tape: from the inputs to the entries, through a circuit for
each P term, and through the question's own arithmetic.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from probkb.decisions.policies import Problem
from probkb.decisions.terms import about_utility
from probkb.deferred import SympyExpr, sympy
from probkb.engine import ONLY_ASKED, SAFE, Beliefs, VariedCircuit
from probkb.errors import ModelError, TooLarge
from probkb.logic.questions import params_in
from probkb.logic.tree import Expr, Name, Probability, Statistic
from probkb.model.cpds import TabularCPD
from probkb.model.formulas.conditions import row_count
from probkb.model.network import Network
from probkb.model.numeric.numbers import Bools, Exact, Floats, Objects, mapped
from probkb.model.variables.variable import Variable
from probkb.queries.cells import Cell, Table
from probkb.queries.probability import listed_in
from probkb.queries.query import Query
from probkb.queries.statistics import as_terms, expected_utility
from probkb.varying.inputs import Input
from probkb.varying.tape import Node, Tape, stacked

_MOST_SYMBOLS = 4096  # cells of a formula's table or of a policy, since sympy writes each one out
_ROUNDING = 1e-12  # An entry may pass 0 or 1 by this much, as `1 - a - b` can.
_RARE = 1e-50  # Beside evidence this unlikely, a cell that underflowed could have mattered.


class Run(Tape):
    """The tape of one piece of a batch, and what was found amiss in its rows."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.rows = rows
        self.inputs: list[Node] = []
        self.outputs: list[Node] = []
        self.is_lost: Any = False  # the rows with an entry of no value, or with too rare evidence
        self.strays: dict[SympyExpr, Bools] = {}  # the rows in which an entry was cut to 0 or 1
        self.cells: dict[VariedCircuit, list[Node]] = {}


class _Term(NamedTuple):
    """Some cells of a joint table, and the weight of the evidence that they are divided by."""

    cells: VariedCircuit
    total: VariedCircuit


class Compiled:
    """It raises ProbKBError, with the reason, for a question that no circuit can answer.

    `base` is the same question with each param at its value.
    """

    def __init__(self, query: Query, base: Query, inputs: Sequence[Input]) -> None:
        assert query.question is not None
        self._base, self._inputs = base, inputs
        question = as_terms(query.beliefs, query.question, query.do, keep_utility=True)
        self._symbols = [x.symbols() if x.variables else sympy.Symbol(x.name) for x in inputs]
        self._values = query.network.params.valued
        self._query = replace(query, question=question, beliefs=self._symbolic(query.beliefs))
        self._terms: dict[tuple[Beliefs, object], _Term] = {}
        self._totals: dict[object, VariedCircuit] = {}
        self._policies: dict[Expr, tuple[Query, Expr, list[Objects]]] = {}
        names = listed_in(query)
        self._table = Table(self._query.network, names) if names else None
        # A batch without rows compiles every term, and shows how much a row takes.
        self.size = self.run([np.empty((*x.shape, 0)) for x in inputs], 0).size
        circuits = {circuit for term in self._terms.values() for circuit in term}
        self.size += 3 * sum(len(circuit.entries) for circuit in circuits)
        self.cost = self.size + sum(circuit.cost for circuit in circuits)

    def _symbolic(self, beliefs: Beliefs) -> Beliefs:
        """The beliefs with symbols for the inputs, and with each other param at its value."""
        network, names = beliefs.network, {x.name for x in self._inputs if not x.variables}
        if others := {name: x for name, x in self._values.items() if name not in names}:
            network = network.with_params(others)
        if any(fact.kind == "probability" for fact in beliefs.facts):
            raise ModelError("a fact is told by Jeffrey's rule")
        for v, cpd in enumerate(network.cpds):
            cells = 0 if cpd.has_numbers else row_count(network, v) * network.sizes[v]
            if not (cpd.has_numbers or 0 < cells <= _MOST_SYMBOLS) and cpd.params():
                raise ModelError(
                    f"the density or large formula of {network.quoted(v)} has an input"
                )
        tables: dict[int, TabularCPD] = {}
        for each, symbols in zip(self._inputs, self._symbols):
            tables |= each.tables(symbols) if each.variables else {}
        return replace(beliefs, network=_with_tables(network, tables))

    @cached_property
    def used(self) -> set[str]:
        """The params on which the answer may depend."""
        entries = {x for term in self._terms.values() for each in term for x in each.entries}
        amounts = [x.amount for x in self._query.network.utilities if x.amount and self._policies]
        trees = filter(None, [self._query.question, *amounts])
        return {x.name for each in entries for x in each.free_symbols}.union(*map(params_in, trees))

    @cached_property
    def owners(self) -> dict[SympyExpr, Variable]:
        """For each entry that is written with params, the widest variable whose table has it."""
        network, found = self._query.network, dict[SympyExpr, Variable]()
        for v in sorted(range(len(network)), key=network.sizes.__getitem__):
            if (cpd := network.cpds[v]).params():
                numbers = cpd.numbers if cpd.has_numbers else cpd.full_table(network, v)
                found |= dict.fromkeys(numbers.exact.flat, network.variables[v])
        return found

    @np.errstate(all="ignore")
    def run(self, arrays: Sequence[Floats], rows: int, for_slopes: bool = False) -> Run:
        """The answer for a piece of a batch. Each array has the rows along its last axis."""
        run, query = Run(rows), self._query
        for each, symbols, array in zip(self._inputs, self._symbols, arrays):
            run.inputs.append(node := Node(array, for_slopes))
            if each.variables:
                run.known.update(zip(symbols.flat, each.on_tape(run, node)))
            else:
                run.known[symbols] = node
        if self._table:
            run.outputs = self._shares(run, query, self._table)
        elif query.question is not None:
            run.outputs = [run.term(query.question, partial(self._leaf, run, query))]
        return run

    def _leaf(self, run: Run, query: Query, leaf: Expr) -> Node:
        if isinstance(leaf, Cell):
            return self._shares(run, query.about(leaf), leaf.table)[leaf.position]
        if isinstance(leaf, Probability):
            return self._shares(run, query.about(leaf))[0]
        if isinstance(leaf, Statistic):
            return self._utility(run, leaf)
        assert isinstance(leaf, Name)
        if (symbol := sympy.Symbol(leaf.variable)) in run.known:
            return run.known[symbol]
        if leaf.variable not in self._values:
            raise ModelError(f"the param {leaf} has no value")
        return Node(np.float64(self._values[leaf.variable]))

    # ---- P terms

    def _term(self, query: Query, table: Table | None) -> _Term:
        if query.after.is_implicit(query.sentence, query.given):
            raise ModelError("the model has formulas or comparisons of continuous variables")
        if table:
            inference, axes = table.prepared(query)
            cells = inference.varied(axes)
        else:
            inference = query.prepare(needs=ONLY_ASKED)
            cells = inference.where(inference.bind(query.sentence)).varied()
        if (key := (inference.network, query.given)) not in self._totals:
            self._totals[key] = inference.varied()
        if self._query.beliefs.needs_symbols:
            read = {x for entry in cells.entries for x in entry.free_symbols}
            for x in read.difference(*(np.ravel(own) for own in self._symbols)):
                if x.name in self._query.network.params:
                    raise ModelError(f"the param {x} has no value")
        return _Term(cells, self._totals[key])

    def _shares(self, run: Run, query: Query, table: Table | None = None) -> list[Node]:
        """The probability of each cell of the table, or without one, of the query's sentence."""
        if (key := (query.beliefs, table or query.question)) not in self._terms:
            self._terms[key] = self._term(query, table)
        term = self._terms[key]
        if term.cells not in run.cells:
            cells = _through(run, term.cells)
            if term.total not in run.cells:
                run.cells[term.total] = _through(run, term.total)
            (total,) = run.cells[term.total]
            run.is_lost = run.is_lost | ~(total.value >= SAFE)
            if (is_rare := total.value < _RARE).any():
                least = np.min([cell.value for cell in cells], axis=0)
                run.is_rough = run.is_rough | (is_rare & (least < SAFE))
            run.cells[term.cells] = [run.apply("/", cell, total) for cell in cells]
            for share in run.cells[term.cells]:
                np.minimum(share.value, 1, out=share.value)  # Rounding may have passed it.
        return run.cells[term.cells]

    # ---- Expected utility

    def _utility(self, run: Run, term: Statistic) -> Node:
        """`E(U)`, with each open decision made as well as it can be in that row.

        This is single policy updating (Lauritzen and Nilsson). All policies start out uniform. From
        the last to the first, each then takes in each case the option by whose entry the expected
        utility has the largest derivative. By the envelope theorem, they can then be held fixed.
        """
        if term not in self._policies:
            self._policies[term] = self._with_policies(term)
        query, lines, policies = self._policies[term]

        def expected(into: Run) -> Node:
            return into.term(lines, partial(self._leaf, into, query))

        for symbols in policies:
            run.known |= dict.fromkeys(symbols.flat, Node(np.full(run.rows, 1 / symbols.shape[1])))
        for symbols in reversed(policies):
            trial = Run(run.rows)
            trial.known = {x: Node(node.value) for x, node in run.known.items() if x.is_Symbol}
            trial.known |= {x: Node(trial.known[x].value, varies=True) for x in symbols.flat}
            slopes = trial.slopes([(expected(trial), 1.0)])
            for case in symbols:
                worth = [slopes.get(trial.known[x], np.zeros(run.rows)) for x in case]
                is_best = np.argmax(worth, axis=0) == np.arange(len(case))[:, None]
                run.known.update(zip(case, map(Node, is_best.astype(float))))
        return expected(run)

    def _with_policies(self, term: Statistic) -> tuple[Query, Expr, list[Objects]]:
        """The query, the term as a sum over the `U` lines, and a policy for each open decision.

        A policy is a table of symbols, (cases, options), which that query's network has as a CPD.
        """
        network, query = self._query.network, about_utility(self._base, term)
        tables, policies = {}, []
        strategies = Problem(query).solve() if query.after.network.decisions else {}
        for d, (seen, options) in strategies.items():
            shape = len(options), network.sizes[d]
            if prod(shape) > _MOST_SYMBOLS:
                raise TooLarge(f"the policy of {network.quoted(d)} has too many cases")
            policies.append(symbols := mapped(lambda _: sympy.Dummy(), np.empty(shape)))
            tables[d] = TabularCPD(tuple(network.names.names[v] for v in seen), Exact(symbols))
        beliefs = replace(self._query.beliefs, network=_with_tables(network, tables))
        return replace(self._query, beliefs=beliefs), expected_utility(network, term), policies


def _with_tables(network: Network, tables: dict[int, TabularCPD]) -> Network:
    """The engine expects a table with symbols only in a network that has some param."""
    if not tables:
        return network
    return network.replacing(tables).changed(params=network.params or {"\0": None})


def _through(run: Run, circuit: VariedCircuit) -> list[Node]:
    """The circuit's cells, as one step of the tape. Its entries are first cut to lie in 0 to 1."""
    nodes = list(map(run.entry, circuit.entries))
    entries = stacked([node.value for node in nodes], run.rows)
    if entries.size and not 0 <= entries.min() <= entries.max() <= 1:
        is_stray = abs(entries - 0.5) > 0.5 + _ROUNDING
        run.strays |= {
            circuit.entries[i]: is_stray[i] for i in np.flatnonzero(is_stray.any(axis=1))
        }
        run.is_lost = run.is_lost | np.isnan(entries).any(axis=0)
        entries.clip(0, 1, out=entries)
    cells = circuit.values(entries)

    def back(slopes: list[Any]) -> Floats:
        return circuit.slopes(entries, stacked(slopes, run.rows))

    return run.record(nodes, cells, back)
