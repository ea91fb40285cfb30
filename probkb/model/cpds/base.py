"""What every kind of CPD can be asked to do, with defaults that are right for any kind.

A CPD knows its parents by name, so methods take the `graph`, and `v`, its variable's position.
A *row* is one as written. A *case* is a combination of the parents' states, the last fastest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from probkb.deferred import SympyExpr, sympy
from probkb.errors import ModelError, Place, ProbKBError, located
from probkb.logic.arithmetic import settled
from probkb.logic.formula import Atom, Formula, bits
from probkb.logic.resolver import Resolver
from probkb.logic.sentences import atoms
from probkb.logic.tree import TRUE, Expr, Sentence
from probkb.logic.words import numeral, quote, quote_state
from probkb.model.formulas.conditions import Condition, bound, renamed, row_count
from probkb.model.numeric.numbers import (
    Bools,
    Decimals,
    Exact,
    Floats,
    Ints,
    Number,
    Numbers,
    Objects,
    exact_text,
    floated,
    mapped,
)
from probkb.model.variables.graph import Graph
from probkb.model.variables.variable import BOOLEAN

Literal = TypeVar("Literal")
Substitution = Mapping[SympyExpr, SympyExpr]  # Numbers for symbols.
RowOfWorld = Callable[[Sequence[int]], Sequence[Number]]
RowsOfDraws = Callable[[Mapping[int, Ints], int], tuple[Floats, Ints]]
SMALL = 128  # A table with this many cases is always worth writing out.


class FactorWriter(Protocol):
    """What a CPD writes its factors to. Each factor's scope ends in the variable that it is for."""

    def variable(self, size: int) -> int:
        """A new helper variable."""

    def literal(self, formula: Formula) -> Atom:
        """An atom that holds just when the formula does."""

    def multiply(self, scope: tuple[int, ...], numbers: Numbers) -> None: ...

    def imply(self, v: int, state: int, helpers: dict[int, int]) -> None:
        """Observing the variable in this state observes these helpers too."""


class GateWriter(Protocol[Literal]):
    """What a CPD writes a Boolean gate to, for a decision diagram or a cycle's equations."""

    tabulated: bool  # Whether a small table would serve better than a gate with noise.

    def literal(self, formula: Formula) -> Literal: ...

    def noise(self, v: int) -> list[Literal]:
        """For each row of v's numbers, a new choice that is true with the row's first entry."""

    def all(self, literals: Iterable[Literal]) -> Literal: ...

    def any(self, literals: Iterable[Literal]) -> Literal: ...


class CPD:
    """How one variable depends on its parents. It is immutable.

    A kind must give three things: its parents (by `conditions`, or else `parents_in`), its
    `numbers`, and its `full_table`. Every other method either works from the full table or refuses
    by name. A kind overrides one to be faster than its full table, or to lift the refusal.
    """

    kind = "chance"  # How it is drawn and exported: "chance", "defined" or "decision".
    title = "CPD"  # What a message calls it.
    heading = "when"  # Above the conditions, where the rows are shown.
    explanation = ""  # How a case's numbers come about. `{}` stands for the variables' names.
    has_numbers = True
    has_chosen_numbers = True  # A user chose them, so they can be fitted or varied.
    _has_slopes = False  # Its factors are taken from `numbers`, which gives derivatives by those.
    may_recur = False  # It may be in a cycle, where `write_gate` gives its equation.
    is_forced = False  # By `do`: the one row gives one state for certain.
    numbers: Numbers  # (rows, states), if it `has_numbers`.
    conditions: tuple[Condition, ...] = ()  # One for each row, unless the rows are the cases.
    densities: tuple[Any, ...] = ()  # A `Density` for each row, if the variable is continuous.
    joint: tuple[str, ...] = ()  # The variables of the joint table that this is a factor of.
    after: tuple[str, ...] = ()  # What a decision observes.
    forgets: tuple[str, ...] = ()  # What a file withholds from a decision that could gain by it.
    place: Place | None = None

    def __init__(self, conditions: tuple[Condition, ...], numbers: Numbers) -> None:
        self.conditions, self.numbers, self.place = conditions, numbers, conditions[0].place

    # Its structure and numbers.

    def parents_in(self, graph: Graph, v: int) -> tuple[int, ...]:
        """The variables that the conditions mention, in that order."""
        mentioned: dict[int, None] = {}
        exact = graph.names.exact
        for condition in self.conditions:
            for atom in atoms(condition.sentence):
                if (parent := exact.get(atom.variable)) is None:
                    with located(condition.place):
                        parent = graph.index(atom.variable)
                mentioned[parent] = None
        return tuple(mentioned)

    def full_table(self, graph: Graph, v: int) -> Numbers:
        """The numbers of every case: (cases, states)."""
        what = "a decision" if graph.sizes[v] else graph.variables[v].sort
        raise ModelError(f"{graph.quoted(v)} is {what}, so it has no table of probabilities")

    def is_compact(self, graph: Graph, v: int) -> bool:
        """Whether the full table is not much larger than what was written."""
        return row_count(graph, v) <= SMALL

    @property
    def rules(self) -> tuple[Condition, ...]:
        """The conditions, if exactly one holds in each case and gives its distribution."""
        return ()

    def distributions(self, graph: Graph, v: int) -> Numbers:
        """The variable's distribution under each of the `rules`, or without any, in each case."""
        return self.full_table(graph, v)

    def rows_in(self, graph: Graph, v: int, worlds: Any) -> Ints:
        """Which of the `distributions` applies in each column of an array (variables, worlds).

        The result is arbitrary where a parent's state is negative.
        """
        return _cases(graph, v, worlds, worlds.shape[1])

    @property
    def sentences(self) -> list[Sentence]:
        """Every sentence that it tests."""
        return [own.sentence for own in self.conditions if own.sentence]

    @property
    def has_rows(self) -> bool:
        """Whether it is written as a line for each condition."""
        return bool(self.rules) and not self.definition

    @property
    def formula(self) -> Any:
        """The same as a `FormulaCPD`, if it has formulas or densities."""
        return None

    def families(self) -> tuple[Any, ...]:
        """The distribution of each of the `densities`, or None where a param is still a symbol."""
        return ()

    def is_explicit(self, graph: Graph, v: int) -> bool:
        """Whether its factors or its densities are the same for every question."""
        return True

    @property
    def meaning(self) -> Expr | None:
        """The sentence or term that follows `:=`, if the variable is defined."""
        return self.definition

    @property
    def definition(self) -> Sentence | None:
        """The sentence that the variable is equivalent to, if it is defined as one."""
        return None

    def formulas(self, graph: Graph) -> list[Formula]:
        """The conditions, bound, with `otherwise` spelled out."""
        return bound(graph, self.conditions)

    def row_count(self, graph: Graph, v: int) -> int:
        return len(self.conditions)

    def free_parameters(self, graph: Graph, v: int) -> int:
        """The numbers in the rows, less the one in each that the others fix."""
        return self.has_chosen_numbers * self.row_count(graph, v) * (graph.sizes[v] - 1)

    def is_symbolic(self) -> bool:
        """Whether it has `numbers` that mention params."""
        return self.has_numbers and self.numbers.symbolic

    def params(self) -> set[str]:
        """The params that its numbers mention."""
        entries = [x for density in self.densities for x in density.parameters]
        if self.is_symbolic():
            entries += self.numbers.exact.flat
        return {param.name for entry in entries for param in getattr(entry, "free_symbols", ())}

    def validate(self, graph: Graph, v: int) -> None:
        """Raise unless the conditions make sense in a graph whose variables are all discrete."""
        self.formulas(graph)

    # Inference.

    def _weights(self, graph: Graph, v: int) -> Numbers:
        """What each case and state multiplies a world's weight by."""
        return self.full_table(graph, v)

    def distribution(self, graph: Graph, v: int) -> RowOfWorld:
        """P(v | parents) as a function of the world. For the sum over worlds, never the engine."""
        table, size = self._weights(graph, v), graph.sizes[v]
        return lambda world: floated(table.exact.reshape(-1, size)[_cases(graph, v, world, ())])

    def write_factors(self, to: FactorWriter, graph: Graph, v: int) -> None:
        """Factors whose product, summed over their helpers, is this CPD."""
        to.multiply((*graph.parents[v], v), self._weights(graph, v))

    def write_gate(self, to: GateWriter[Literal], graph: Graph, v: int) -> Literal | None:
        """A literal that holds where the variable is true. None asks for a table instead."""
        return None

    def is_logic(self, graph: Graph, v: int) -> bool:
        """Whether a decision diagram can hold it as gates. This only guides a choice of method."""
        return False

    def upper_bound(self, graph: Graph) -> list[tuple[Formula, Numbers]]:
        """Small factors whose product is at least this CPD, for the most probable explanation.

        Each weighs the states by its first row where its formula fails, and by its second where
        it holds. Without any, the CPD's own factors are maximised.
        """
        return []

    def log_rows(self, graph: Graph, v: int) -> RowsOfDraws:
        """For sampling: from n draws of the parents to rows of logarithms, and each draw's row."""
        logs = self._weights(graph, v).logs.reshape(-1, graph.sizes[v])

        def rows(states: Mapping[int, Ints], n: int) -> tuple[Floats, Ints]:
            cases = _cases(graph, v, states, n)
            return (logs, cases) if len(logs) <= n else (logs[cases], np.arange(n))

        return rows

    def helping(self, graph: Graph, v: int, states: int) -> list[Formula]:
        """What can help to rule out all but this mask of states, in the search for cut sets."""
        sizes = graph.sizes
        rows = self.distributions(graph, v).floats.reshape(-1, sizes[v])
        if rows.all() or rows[:, bits(states, sizes[v]) == 0].any(axis=1).all():
            return []  # Whatever its parents, chance can always go the other way.
        return [Atom(u, (1 << sizes[u]) - 1, sizes[u]) for u in graph.parents[v]]

    def may_have_zeros(self) -> bool:
        """False if every state is surely possible in every case."""
        return self.has_numbers

    def given_noise(self, noise: Callable[[int], Sentence]) -> Sentence | None:
        """The structural equation, where `noise(row)` is true with that row's first entry.

        A twin network shares the noise between its worlds. Without an equation, it gives bounds.
        """
        return None

    # Fitting and varying its numbers.

    def require_slopes(self, graph: Graph, v: int, operation: str) -> None:
        """Refuse if it has numbers to vary, but the engine cannot differentiate by them."""
        if self.has_chosen_numbers and not self._has_slopes:
            raise ModelError(
                f"{operation} cannot vary the numbers of {graph.quoted(v)}, a {self.title}: "
                "write it as a table",
                self.place,
            )

    def showing(self, graph: Graph, v: int, known: Bools) -> Bools:
        """The columns of (variables, worlds) that show which entry they use. Others need EM."""
        return np.zeros(known.shape[1], bool)

    def first_guess(self, near_own: Floats, drawn: Floats) -> Floats:
        """Where EM starts: near the model's own numbers, or at some drawn at random."""
        return near_own

    # Changed copies.

    def with_conditions(self, conditions: Iterable[Condition]) -> Self:
        changed = copy(self)
        changed.conditions = tuple(conditions)
        return changed

    def with_numbers(self, numbers: Numbers) -> CPD:
        """The same rows with other numbers."""
        changed = copy(self)
        changed.numbers = numbers
        return changed

    def resolved(self, resolver: Resolver) -> CPD:
        """The CPD with its conditions resolved, now that every variable's states are known."""
        if not self.conditions:
            return self
        conditions = list(self.conditions)
        try:
            for i, own in enumerate(conditions):
                if (
                    own.sentence
                    and not resolver.scope.is_plain(own.sentence)
                    and (found := resolver.sentence(own.sentence, resolver.start))
                    is not own.sentence
                ):
                    conditions[i] = replace(own, sentence=found)
        except ProbKBError:
            with located(own.place):
                raise
        return self.with_conditions(conditions)

    def rewritten(self, change: Callable[[Expr], Expr]) -> Self:
        """The same CPD, with each of its sentences and terms changed."""
        return self.with_conditions(
            replace(own, sentence=own.sentence and change(own.sentence)) for own in self.conditions
        )

    def renamed(self, name: Callable[[str], str]) -> CPD:
        """The same CPD, of the parents that have these other names."""
        return self.with_conditions(
            Condition(own.sentence and renamed(own.sentence, name)) for own in self.conditions
        )

    def substituted(self, values: Substitution, name: str) -> CPD:
        """The CPD of the variable `name`, with numbers in the place of params."""
        if not self.is_symbolic():
            return self
        result = self._evaluated(mapped(lambda x: sympy.S(x).xreplace(values), self.numbers.exact))
        for before, after in zip(self.numbers.exact.flat, map(settled, result.exact.flat)):
            if not 0 <= after <= 1 if isinstance(after, Fraction) else not after.free_symbols:
                raise ModelError(
                    f"with these values, {exact_text(before)} in the table of {quote(name)} is "
                    f"{exact_text(after)}: a probability is from 0 to 1",
                    self.place,
                )
        return self.with_numbers(result)

    def _evaluated(self, rows: Objects) -> Exact:
        """The numbers, given what each entry has come to at the params' values."""
        return Exact(rows)

    # Labels and statements.

    def row_label(self, graph: Graph, v: int, row: int) -> str:
        """Where the row applies, as a sentence."""
        return str(self.conditions[row])

    def row_headers(self, graph: Graph, v: int) -> tuple[list[str], Iterable[Sequence[str]]]:
        """The columns that say where a row applies, and each row's cells in them."""
        head = [self.heading] * bool(graph.parents[v])
        return head, ([str(condition)][: len(head)] for condition in self.conditions)

    def entry_name(self, graph: Graph, v: int, state: int, given: str) -> str:
        """What to call the number for a state, in the row that has this label."""
        return f"P({graph.variables[v].literal(state)}{f' | {given}' * bool(graph.parents[v])})"

    def statements(self, graph: Graph, v: int, name: str) -> list[str]:
        """The lines of a `.kb` file that give the variable, whose name is spelled `name`."""
        return self.statements_of(self.row_texts(graph, v), graph, v, name)

    def statements_of(self, rows: Iterable[str], graph: Graph, v: int, name: str) -> list[str]:
        """The same lines, with these texts in the place of the rows' numbers."""
        labels: Iterable[str] = ("" if c.sentence is TRUE else str(c) for c in self.rules)
        if not self.rules:
            # Each line names every parent, so one that makes no difference is still a parent.
            literals = [map(x.literal, range(len(x.states))) for x in graph.parent_variables(v)]
            labels = map(", ".join, product(*literals))
        return [f"P({name}{given and ' | '}{given}) = {row}" for given, row in zip(labels, rows)]

    def row_texts(self, graph: Graph, v: int) -> Iterable[str]:
        """The numbers of each row, as a `.kb` file spells them."""
        variable, numbers = graph.variables[v], self.distributions(graph, v)
        labels = [f"{quote_state(state)}: " for state in variable.written_states]

        def by_state(entries: Iterable[str]) -> str:
            return "{" + ", ".join(map(str.__add__, labels, entries)) + "}"

        @cache
        def spelled(row: Sequence[str]) -> str:
            plain = variable.states == BOOLEAN and numeral(row[0]) + numeral(row[1]) == 1
            return row[0] if plain else by_state(row)

        if isinstance(numbers, Decimals):
            # Rounded rows stay as they were written: reading rescales them to the same fractions.
            words = numbers.words()
            if all(float(word) < 1 or numeral(word) <= 1 for word in set(words.flat)):
                return map(spelled, map(tuple, words.tolist()))
        if variable.states == BOOLEAN:
            return map(exact_text, numbers.exact[:, 0])
        return [by_state(map(exact_text, row)) for row in numbers.exact]


def _cases(graph: Graph, v: int, states: Any, shape: int | tuple[()]) -> Ints:
    """The case of each world, where `states[u]` has this shape."""
    cases = np.zeros(shape, np.int64)
    for parent in graph.parents[v]:
        cases *= graph.sizes[parent]
        cases += states[parent]
    return cases


def is_function(numbers: Numbers, size: int) -> bool:
    """Whether each row gives one state for certain."""
    if numbers.symbolic or np.count_nonzero(floats := numbers.floats) * size != floats.size:
        return False
    return bool((floats.reshape(-1, size).max(axis=1) == 1).all())
