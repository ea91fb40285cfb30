"""The linear programme over worlds: can some constraints hold, and how low can a value go?

Its unknowns are weights of worlds, with any positive total. Every constraint is homogeneous in
them, so "more than 0" may be read as "at least 1", and a ratio's bottom may be fixed at 1
(Charnes and Cooper).
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq

from probkb.errors import TooLarge
from probkb.logic.arithmetic import RELATIONS
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.numeric.exact import as_fraction
from probkb.model.numeric.numbers import Ints, Objects
from probkb.proofs.best_world import BestWorld, States
from probkb.proofs.cases import Conditions, Either
from probkb.proofs.linear import ONE, Constraint, Form, Quotient
from probkb.proofs.polynomials import Clock
from probkb.proofs.simplex import Optimum, minimise, whole_numbers
from probkb.proofs.witness import Witness

MAX_CONSTRAINTS = 500


class Combination(NamedTuple):
    """A certificate from the dual programme: a form as a sum of parts that cannot be negative.

    `total` equals these `multiples` of constraints plus a `rest`. In every world the rest is at
    least `least`, which is not below 0.
    """

    total: Form
    multiples: list[tuple[Fraction, Constraint]]
    rest: Form
    least: Fraction


class Least(NamedTuple):
    """An infimum, its proof, and a distribution that reaches it if one does."""

    value: Fraction
    proof: Combination
    witness: Witness | None


class Case(NamedTuple):
    """One leaf of a split into cases: its constraints clash, or leave no choice open.

    `chosen` are the constraints that set it apart from the other cases.
    """

    constraints: list[Constraint]
    chosen: list[Constraint]
    outcome: Witness | Combination


class Programme:
    """Solves linear programmes whose constraints use the sentences in `forms`.

    Worlds are generated as they are needed, and those found once serve later calls too.
    """

    def __init__(self, network: Network, forms: Iterable[Form], clock: Clock) -> None:
        self.network, self._clock = network, clock
        sentences = dict.fromkeys(sentence for form in (ONE, *forms) for sentence in form.terms)
        self._places = {sentence: i for i, sentence in enumerate(sentences)}
        self._best = BestWorld(network, [bind(sentence, network) for sentence in sentences])
        self._truths: dict[States, Ints] = {}

    def decide(self, constraints: Sequence[Constraint]) -> Witness | Combination:
        """A distribution that meets all the constraints, or a proof that none does.

        The proof's total is 0, though it has a positive multiple of a strict constraint, or a
        rest that is positive in every world.
        """
        rows = [*constraints, Constraint(ONE, ">")]
        found = self._minimise(Form({}), rows, [int(row.relation == ">") for row in rows])
        if found.status != "infeasible":
            witness = self._witness(found, constraints)
            assert witness is not None
            return witness
        assert sum(y for y, row in zip(found.duals, rows) if row.relation == ">") > 0
        return self._combination(Form({}), found, constraints)

    def cases(self, conditions: Conditions[Constraint]) -> Iterator[Case]:
        """A depth-first case split, which ends a branch as soon as its constraints clash."""
        fixed = sum(not isinstance(each, Either) for each in conditions)
        waiting = [(list[Constraint](), conditions)]
        while waiting:
            earlier, added = waiting.pop()
            constraints = earlier + [each for each in added if not isinstance(each, Either)]
            choices = [each for each in added if isinstance(each, Either)]
            outcome = self.decide(constraints)
            if isinstance(outcome, Combination) or not choices:
                yield Case(constraints, constraints[fixed:], outcome)
            else:
                waiting += [
                    (constraints, case + choices[1:]) for case in reversed(choices[0].cases)
                ]

    def can_hold(self, conditions: Conditions[Constraint]) -> bool:
        return any(isinstance(case.outcome, Witness) for case in self.cases(conditions))

    def least(self, value: Quotient, constraints: Sequence[Constraint]) -> Least | None:
        """The infimum of a value, or None if it has no lower bound.

        The caller has shown that the constraints can hold, and that they keep the value's bottom
        above 0.
        """
        binding = [c for c in constraints if c.relation == "=" or not c.form.is_never_negative()]
        rows = [*binding, Constraint(value.bottom, "=")]
        found = self._minimise(value.top, rows, [0] * len(binding) + [1])
        if found.status == "unbounded":
            return None
        least = as_fraction(found.duals[-1])
        excess = value.top - value.bottom * least
        reaching = [*constraints, Constraint(excess, "=")]
        # Strict constraints were relaxed. Another optimum may meet those that this one does not.
        witness = self._witness(found, reaching) or self.decide(reaching)
        proof = self._combination(excess, found, binding)
        return Least(least, proof, witness if isinstance(witness, Witness) else None)

    def _vector(self, form: Form, spare: int = 0) -> Objects:
        vector = np.full(len(self._places) + spare, fmpq(0), object)
        for sentence, c in form.terms.items():
            vector[self._places[sentence]] = fmpq(c.numerator, c.denominator)
        return vector

    def _minimise(self, cost: Form, rows: Sequence[Constraint], targets: Sequence[int]) -> Optimum:
        """Run the simplex method.

        Each column either says which sentences hold in one world, or is the slack of one
        inequality.
        """
        if len(rows) > MAX_CONSTRAINTS + 2:  # beside the total, and a claim or a bound
            raise TooLarge(
                f"this makes more than {MAX_CONSTRAINTS} linear constraints: drop some assumptions"
            )
        loose = [i for i, row in enumerate(rows) if row.relation != "="]
        count, padding = len(self._places), np.zeros(len(loose), np.int64)
        matrix = np.array([self._vector(row.form, len(loose)) for row in rows])
        columns: dict[Hashable, Ints] = {}
        for k, i in enumerate(loose):
            matrix[i, count + k] = -(max(abs(matrix[i])) or fmpq(1))
            columns[i] = 1 * (np.arange(count + len(loose)) == count + k)
        for world, truths in self._truths.items():
            columns[world] = np.append(truths, padding)

        def pricing(gains: Objects) -> tuple[Hashable, Ints]:
            world, self._truths[world] = self._best(gains[:count])
            return world, np.append(self._truths[world], padding)

        costs, wanted = self._vector(cost, len(loose)), np.array(list(map(fmpq, targets)))
        return minimise(costs, matrix, wanted, columns, self._clock, pricing)

    def _witness(self, found: Optimum, constraints: Sequence[Constraint]) -> Witness | None:
        """The solution as a distribution, if it meets the constraints exactly."""
        weights = {key: x for key, x in found.amounts.items() if isinstance(key, tuple)}
        sums = sum(self._truths[world].astype(object) * x for world, x in weights.items())
        if not all(RELATIONS[c.relation](self._vector(c.form) @ sums, 0) for c in constraints):
            return None
        total = sum(weights.values())
        return Witness(self.network, {w: as_fraction(weights[w] / total) for w in sorted(weights)})

    def _combination(
        self, total: Form, found: Optimum, constraints: Sequence[Constraint]
    ) -> Combination:
        """The dual solution, checked apart from the simplex method."""
        multiples = [(as_fraction(y), each) for y, each in zip(found.duals, constraints) if y]
        rest = total - sum((each.form * y for y, each in multiples), Form({}))
        vector = self._vector(rest)
        least = as_fraction(vector @ self._best(whole_numbers(-vector))[1].astype(object))
        assert least >= 0 and all(y > 0 or each.relation == "=" for y, each in multiples)
        return Combination(total, multiples, rest, least)
