"""The search for a proof or a counterexample.

In each family of distributions it looks for a polynomial identity, and tries seeded members. What
that leaves open goes to z3.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from random import Random
from typing import NamedTuple

from probkb.engine import Beliefs, Limits
from probkb.errors import ImpossibleEvidence, ModelError, TooLarge
from probkb.formats.document import Document
from probkb.logic.tree import Claim
from probkb.proofs.cases import Conditions
from probkb.proofs.claims import Measure, Sign, binding_provisos, domain_of, premises_of
from probkb.proofs.families import ParametricFamily, Point
from probkb.proofs.measures import ExactMeasure, Inexact, holds, is_separated, settled
from probkb.proofs.polynomials import NEVER, Clock, OutOfTime, multiplied_out
from probkb.proofs.solver import Constraints, has_z3

# Cylindrical decomposition decides everything in the end; the other is often sooner.
_METHODS = "qfnra-nlsat", "smt"
_FIRST_EFFORT, _LAST_EFFORT = 30_000, 4_000_000_000


class Unsatisfiable(Exception):
    """No distribution in question meets all the premises."""


class Counterexample(NamedTuple):
    """A member of a family in which the premises hold and the claim fails."""

    family: ParametricFamily
    point: Point
    document: Document
    measure: ExactMeasure


class _Problem(NamedTuple):
    """A question for z3: can the premises hold in this family?

    If `of_claim`, they must hold while the claim fails.
    """

    family: ParametricFamily
    of_claim: bool
    constraints: Constraints


class Search:
    """The state of a search, which ends with a counterexample or a proof.

    Anything follows from premises that never hold. So a claim is proved only once it has a `proof`
    and its premises are known to be `satisfiable`. Until then, `obstacle` says what is in the way.
    """

    def __init__(
        self, claim: Claim, assumptions: Sequence[Claim], limits: Limits, seconds: float
    ) -> None:
        self.claim, self._limits = claim, limits
        self.premises = premises_of([*assumptions, *domain_of(claim)])
        self.proof = ""
        self.satisfiable = False
        self.counterexample: Counterexample | None = None
        self.obstacle = "no proof was found, and no counterexample"
        self.clock, self._seconds = Clock(seconds), float(seconds)
        self._goal = cache(self._multiply_out)

    @property
    def is_over(self) -> bool:
        return self.counterexample is not None or bool(self.proof and self.satisfiable)

    def run(self, families: Sequence[ParametricFamily], is_large: bool = False) -> None:
        """Try each family in turn, and then z3, until the search is over or time runs out.

        In a large network z3 also gets a moment on each wider family, which may save a long exact
        run.
        """
        try:
            with self.clock.running():
                for family in families:
                    self._try(family)
                    if is_large and not (family.within or self.proof) and has_z3():
                        self._solve([family], 2 * _FIRST_EFFORT)
                    if self.is_over:
                        return
                self._solve([family for family in families if family.covers], _LAST_EFFORT)
        except OutOfTime:
            self.give_up()

    def give_up(self) -> None:
        self.obstacle = f"neither a proof nor a counterexample came in {self._seconds:g} s"

    def _try(self, family: ParametricFamily) -> None:
        """Look for an identity or a counterexample in one family.

        One example comes first. It refutes most false claims at less cost than multiplying out.
        """
        points = family.points(Random(0)) if family.within else iter(())
        self._examine_each(family, islice(points, bool(family.size)))
        if family.covers and not (self.proof or self.is_over):
            with self._noting_obstacles():
                *_, failure = self._goal(family)
                if failure == NEVER:
                    self.proof = family.identity
        self._examine_each(family, points)

    def _examine_each(self, family: ParametricFamily, points: Iterator[Point]) -> None:
        while not self.is_over and (point := next(points, None)) is not None:
            self.clock.left()
            self._examine(family, point)

    @contextmanager
    def _noting_obstacles(self) -> Iterator[None]:
        try:
            yield
        except (TooLarge, Inexact) as error:
            self.obstacle = error.plain

    def _multiply_out(
        self, family: ParametricFamily
    ) -> tuple[Measure, list[Sign], Conditions[Sign]]:
        """The family's measure, what makes it a distribution, and where the claim fails in it."""
        measure, domain = family.symbolic()
        for proviso in binding_provisos(self.claim):
            self._premise(proviso, measure)
        return measure, domain, multiplied_out(self.claim, False, measure, self.clock)

    def _premise(self, premise: Claim, measure: Measure) -> Conditions[Sign]:
        if (found := multiplied_out(premise, True, measure, self.clock)) == NEVER:
            raise Unsatisfiable
        return found

    def _examine(self, family: ParametricFamily, point: Point) -> None:
        """Try one member. Numbers that make no distribution, or no meaning, are passed over."""
        with suppress(ModelError, ImpossibleEvidence, ZeroDivisionError), self._noting_obstacles():
            measures = family.measures(point)
            if all(settled(premise, measures) for premise in self.premises):
                self.satisfiable = True
                if not self.proof and not settled(self.claim, measures):
                    self._confirm(family, point)

    def _confirm(self, family: ParametricFamily, point: Point) -> None:
        """Keep a counterexample if the engine's exact answers bear it out.

        They come from the very knowledge base that is to be handed back.
        """
        document = family.document(point)
        network = document.network
        beliefs = Beliefs(network.numeric, document.facts, self._limits)
        measure = ExactMeasure(beliefs, network.param_values())
        premises = (is_separated(each, beliefs) or holds(each, measure) for each in self.premises)
        if all(premises) and holds(self.claim, measure) is False:
            self.counterexample = Counterexample(family, point, document, measure)

    def _solve(self, families: Sequence[ParametricFamily], most: int) -> None:
        """Give z3 each form of the question in turn, with more effort each time round."""
        questions: list[_Problem] = []
        for family in families:
            with self._noting_obstacles():
                its_own = list(self._questions(family))
                questions += its_own
                if family.within and all(each.constraints.is_linear for each in its_own):
                    break  # z3 makes short work of these
        effort = _FIRST_EFFORT
        while questions and effort < most:
            for question in questions[:]:
                for method in _METHODS[question.constraints.is_linear :]:
                    answered = self.proof if question.of_claim else self.satisfiable
                    if answered or self._ask(question, method, effort):
                        questions.remove(question)
                        break
                if self.is_over:
                    return
            effort *= 4

    def _questions(self, family: ParametricFamily) -> Iterator[_Problem]:
        """Whether the premises can hold, and whether they can while the claim fails."""
        measure, domain, failure = self._goal(family)
        every = [*domain, *(s for each in self.premises for s in self._premise(each, measure))]
        if not self.proof:
            yield _Problem(family, True, Constraints(family.size, every + failure))
        if not self.satisfiable:
            yield _Problem(family, False, Constraints(family.size, every))

    def _ask(self, question: _Problem, method: str, effort: int) -> bool:
        """Put one question to z3, note what follows, and say whether it had an answer.

        No call gets all the time that is left, in case z3 stops counting its steps.
        """
        family, of_claim, problem = question
        status, point = problem.solve(method, effort, min(self.clock.left(), self._seconds / 3))
        if status == "unsat" and not of_claim:
            raise Unsatisfiable
        if status == "unsat":
            self.proof = "no real numbers break it, as z3 shows"
        elif status == "sat" and family.within:
            self.satisfiable = True
            if of_claim:
                self.obstacle = "it fails according to z3, but not at fractions that can be checked"
                if point is not None:
                    self._examine(family, point)
        return status != "unknown"
