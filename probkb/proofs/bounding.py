"""The tightest bounds on a question, over every distribution that meets some assumptions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from math import floor
from typing import NamedTuple

import sympy

import probkb
from probkb.display import latex
from probkb.display.latex import Math, words
from probkb.display.report import Report
from probkb.engine import Limits
from probkb.errors import ImpossibleEvidence, require_type
from probkb.formats.document import Document
from probkb.formats.files import write_text
from probkb.logic.arithmetic import evaluate
from probkb.logic.tree import ZERO, Claim, Question
from probkb.logic.words import listed
from probkb.model.network import Network
from probkb.model.numeric.exact import as_fraction
from probkb.proofs import linear, working
from probkb.proofs.cases import Either, branches
from probkb.proofs.claims import compared, premises_of, provisos, unstated
from probkb.proofs.events import variables_in
from probkb.proofs.linear import NotLinear, Quotient
from probkb.proofs.measures import spelled_value
from probkb.proofs.polynomials import Clock, OutOfTime
from probkb.proofs.programme import Combination, Programme
from probkb.proofs.proofs import as_texts, check_letters, every_distribution, of_worlds
from probkb.proofs.reading import without_model
from probkb.proofs.search import Search, Unsatisfiable
from probkb.proofs.verdict import Finding

_MOST_GUESSES = 24


class End(NamedTuple):
    """One of the two bounds, with the distribution that reaches it and its proof, if any.

    If `value` is None the bound is unknown, and the `note` says how far the search came.
    """

    value: sympy.Expr | None
    note: str
    document: Document | None = None
    proof: Sequence[Math] = ()


@dataclass(frozen=True)
class Bounds(Finding):
    """`low` and `high` are exact, or None if unknown. `lowest` and `highest` are knowledge bases
    that reach them, or None where an end is only approached.

    A ratio without a bound has `oo`. Past 10 events, `lowest` and `highest` have one more variable,
    `World`, that says which world it is. For a linear problem, `proof` and `latex` say why the
    question can go no further.
    """

    question: str
    _ends: tuple[End, End]
    lowest: probkb.KnowledgeBase | None = None
    highest: probkb.KnowledgeBase | None = None

    @property
    def low(self) -> sympy.Expr | None:
        return self._ends[0].value

    @property
    def high(self) -> sympy.Expr | None:
        return self._ends[1].value

    @property
    def latex(self) -> str:
        """The proof, as an amsmath `align*` environment."""
        return latex.aligned([words(self._headline()), *self._lines])

    def holding(self, make: Callable[[Document], probkb.KnowledgeBase]) -> Bounds:
        """These bounds with `lowest` and `highest` filled in.

        Knowledge bases belong to a layer above this one, so the caller says how to `make` them.
        """
        lowest, highest = (make(end.document) if end.document else None for end in self._ends)
        return replace(self, lowest=lowest, highest=highest)

    def _headline(self) -> str:
        low, high = (_spelled(end.value) for end in self._ends)
        if self.low is not None and self.low == self.high:
            return f"{self.question} = {low}"
        below, above = ("<" if e.value is not None and not e.document else "<=" for e in self._ends)
        return f"{low} {below} {self.question} {above} {high}"

    def __repr__(self) -> str:
        return f"<Bounds {self._headline()}>"

    def reports(self, most: int | None = None) -> list[Report]:
        ends = (Report(end.note, notes=working.indented(end.proof, most)) for end in self._ends)
        return [Report(self._headline(), notes=self._terms()), *ends]

    def to_json(self) -> dict[str, object]:
        low, high = (None if end.value is None else str(end.value) for end in self._ends)
        lowest, highest = (end.document and write_text(end.document) for end in self._ends)
        return {
            "question": self.question,
            **super().to_json(),
            "low": low,
            "high": high,
            "lowest": lowest,
            "highest": highest,
            "notes": [end.note for end in self._ends],
            "proof": self.proof,
        }


def bounds(
    question: str, assuming: str | Iterable[str] | None = (), *, seconds: float = 10
) -> Bounds:
    """The bounds by linear programming, or by a search where the problem is not linear."""
    require_type(question, str, 'a question is text such as "P(A | B)"')
    clock, texts = Clock(seconds), as_texts(assuming)
    goal, *assumptions = every = without_model(texts, question)
    asked, network = goal.args[0], variables_in(every)
    check_letters(every, network)
    written: dict[Claim, str] = {each: str(each) for each in provisos(goal)} | dict(
        zip(assumptions, texts)
    )
    try:
        try:
            ends = _linear_ends(asked, written, network, clock)
        except NotLinear:
            ends = _searched_ends(asked, written, network, clock)
    except OutOfTime:
        ends = [End(None, f"The {w} bound did not come in {seconds:g} s.") for w in _WORDS.values()]
    return Bounds(
        str(asked),
        (ends[0], ends[1]),
        scope=every_distribution(network, every),
        provisos=unstated(premises_of(list(written)), assumptions),
        _assumptions=tuple(map(str, assumptions)),
        _lines=tuple(line for end in ends if end.proof for line in (words(end.note), *end.proof)),
    )


_WORDS = {1: "lower", -1: "upper"}  # the upper bound is minus the lower bound of the negative


def _linear_ends(
    asked: Question, written: dict[Claim, str], network: Network, clock: Clock
) -> list[End]:
    """Both bounds by linear programming, as the best over all the cases of the problem.

    `written` has each claim that must hold, with the text by which an error would name it.
    """
    every = linear.constraints(premises_of(list(written)), clock)
    values = [
        (linear.constraints(where, clock), linear.quotient(x)) for where, x in branches(asked)
    ]
    forms = [f for where, x in values for f in (x.top, x.bottom, *linear.forms(where))]
    programme = Programme(network, [*forms, *linear.forms(every)], clock)
    cases = [(x, case) for where, x in values for case in programme.cases(every + where)]
    clashes = [case.outcome for _, case in cases if isinstance(case.outcome, Combination)]
    if len(clashes) == len(cases):
        of = {claim: linear.constraints(premises_of([claim]), clock) for claim in written}
        suspects = list(written)
        if len(clashes) == 1:  # the assumptions that it leaves out cannot be to blame
            used = {each.source for _, each in clashes[0].multiples}
            suspects = [
                claim
                for claim in written
                if any(isinstance(c, Either) or c.source in used for c in of[claim])
            ]
        raise _clash(
            suspects, written, lambda some: not programme.can_hold([c for x in some for c in of[x]])
        )

    always = {each for each in every if not isinstance(each, Either)}

    def end(sign: int) -> End:
        found, shown = [], []
        for x, case in cases:
            chosen = [each for each in case.constraints if each not in always]
            if isinstance(case.outcome, Combination):
                shown.append((chosen, case.outcome, True))
                continue
            least = programme.least(Quotient(x.top * sign, x.bottom), case.constraints)
            if least is None:
                return End(-sign * sympy.oo, f"There is no {_WORDS[sign]} bound.")
            found.append(least)
            shown.append((chosen, least.proof, False))
        best = min(found, key=lambda least: (least.value, least.witness is None))
        document = best.witness.document() if best.witness else None
        return _end(sign, best.value, document, working.of_cases(shown, network))

    return [end(sign) for sign in _WORDS]


def _end(sign: int, least: Fraction, document: Document | None, proof: Sequence[Math] = ()) -> End:
    value = sympy.Rational(sign * least)
    how = "reached" if document else "approached, but never reached"
    return End(value, f"The {_WORDS[sign]} bound {_spelled(value)} is {how}.", document, proof)


def _searched_ends(
    asked: Question, written: dict[Claim, str], network: Network, clock: Clock
) -> list[End]:
    """Both bounds by bisection, in which each guess is a claim to prove or refute.

    A proof raises the value that the question cannot pass, and a counterexample lowers the best
    value reached. A bound is known once the two meet.
    """

    def search(claim: Claim, assumed: Sequence[Claim], seconds: float) -> Search:
        found = Search(claim, assumed, Limits(), seconds)
        found.run(of_worlds(network, [claim, *assumed]))
        return found

    def clashes(some: Sequence[Claim]) -> bool:
        try:
            search(compared(ZERO, ">"), some, clock.left())
        except Unsatisfiable:
            return True
        return False

    def end(sign: int, own: Clock) -> End:
        proved: Fraction | None = None  # these are values of sign × the question
        best: tuple[Fraction, Document] | None = None

        def attempt(relation: str, guess: Fraction) -> bool:
            nonlocal proved, best
            relation = relation if sign > 0 else relation.replace(">", "<")
            found = search(compared(asked, relation, sign * guess), list(written), own.left())
            if example := found.counterexample:
                best = sign * as_fraction(evaluate(asked, example.measure.value)), example.document
            elif found.is_over:
                proved = guess
            return found.is_over

        with suppress(OutOfTime):
            for turn in range(_MOST_GUESSES):
                if best is None:
                    guess = Fraction(min(sign, 0)) if proved is None else proved + 2**turn
                elif proved is None:
                    guess = Fraction(floor(best[0]) - 2**turn)
                else:  # The middle half shrinks the gap. The simplest fraction may hit the end.
                    margin = (best[0] - proved) / (4 if turn % 2 else 10**30)
                    guess = _simplest(proved + margin, best[0] - margin)
                if not attempt(">", guess) or (best and not attempt(">=", best[0])):
                    break
                if best and best[0] == proved:
                    return _end(sign, *best)
        note = f"The {_WORDS[sign]} bound is unknown."
        if proved is not None:
            note += f" The question cannot pass {spelled_value(sign * proved)}."
        if best is not None:
            note += f" It can reach {spelled_value(sign * best[0])}."
        return End(None, note)

    try:
        return [end(1, Clock(clock.left() / 2)), end(-1, clock)]
    except Unsatisfiable:
        raise _clash(list(written), written, clashes) from None


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """A fraction from low to high with the least denominator, by continued fractions."""
    whole = floor(low)
    if whole == low or whole + 1 <= high:
        return Fraction(whole + (whole != low))
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))


def _clash(
    suspects: list[Claim], written: dict[Claim, str], clashes: Callable[[list[Claim]], bool]
) -> ImpossibleEvidence:
    """The error for claims that cannot hold together, naming as few of them as it can.

    This is a deletion filter: while time lasts, each suspect is dropped if the rest still clash.
    """
    with suppress(OutOfTime):
        for suspect in suspects:
            if clashes(fewer := [each for each in suspects if each is not suspect]):
                suspects = fewer
    conflict = [written[claim] for claim in suspects]
    shown = listed((f'"{text[:200]}"' for text in conflict), 20)
    return ImpossibleEvidence(
        f"no distribution satisfies {shown}{' together' * (len(conflict) > 1)}: "
        "drop an assumption, or change a condition or a divisor",
        conflict=conflict,
    )


def _spelled(value: sympy.Expr | None) -> str:
    if value is None:
        return "unknown"
    return spelled_value(value) if value.is_finite else str(value)
