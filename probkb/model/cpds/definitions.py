"""Defined variables, whose parents settle their state. `computed` adds those of terms."""

from __future__ import annotations

from fractions import Fraction

from probkb.errors import Place
from probkb.logic.formula import Formula
from probkb.logic.tree import Sentence
from probkb.model.cpds.base import CPD, GateWriter, Literal
from probkb.model.cpds.tables import RuleCPD
from probkb.model.formulas.conditions import Condition
from probkb.model.numeric.numbers import Exact, Numbers
from probkb.model.variables.graph import Graph


class Deterministic(RuleCPD):
    """`X := meaning`. It has a row for each state, in which that state is certain."""

    kind = "defined"
    has_chosen_numbers = False

    def with_numbers(self, numbers: Numbers) -> CPD:
        return RuleCPD(self.conditions, numbers)

    def statements(self, graph: Graph, v: int, name: str) -> list[str]:
        return [f"{name} := {self.meaning}"]


class Definition(Deterministic):
    """`X := sentence`: true under the first condition, and otherwise false."""

    may_recur = True

    def __init__(self, sentence: Sentence, place: Place | None = None) -> None:
        certain = Exact([[Fraction(1), Fraction(0)], [Fraction(0), Fraction(1)]])
        super().__init__((Condition(sentence, place), Condition(None, place)), certain)

    @property
    def definition(self) -> Sentence | None:
        return self.conditions[0].sentence

    def write_gate(self, to: GateWriter[Literal], graph: Graph, v: int) -> Literal:
        return to.literal(self.formulas(graph)[0])

    def helping(self, graph: Graph, v: int, states: int) -> list[Formula]:
        return [case for s, case in enumerate(self.formulas(graph)) if states >> s & 1]
