"""The kinds that one statement gives whole, as a call: `P(X) = word(cause: probability, …)`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from probkb.errors import ModelError
from probkb.logic.tree import Expr, Pair
from probkb.model.cpds.base import CPD
from probkb.model.numeric.numbers import Number, exact_text
from probkb.model.variables.graph import Graph
from probkb.model.variables.variable import BOOLEAN, Variable

Reader = Callable[[object], Number]
_WIDTH = 100


class CalledCPD(CPD):
    """Each argument `sentence: number` gives a condition and a row of `numbers`.

    A new kind sets `word`, `title` and `heading`, gives its `full_table`, and is listed in `KINDS`.
    If it takes other arguments, it overrides `states_of`, `row_of` and `row_texts`. A number
    without a sentence has the condition `true`, and `{a, b}` gives no row.
    """

    word: str
    # The arguments that stand in where clauses leave none. Without any, that is refused.
    when_empty: tuple[Pair, ...] = ()

    @classmethod
    def states_of(cls, arguments: Sequence[Expr]) -> tuple[str, ...]:
        """The variable's states. It raises if the arguments do not have the kind's form."""
        if not all(isinstance(cause, Pair) for cause in arguments):
            raise ModelError(
                f"a {cls.title} gives each cause its probability: {cls.word}(Flu: 0.8, true: 0.01)"
            )
        return BOOLEAN

    @staticmethod
    def row_of(entry: object, variable: Variable, probability: Reader) -> list[Number]:
        """The row of `numbers` for what follows one cause. `probability` reads a written number."""
        return [p := probability(entry), 1 - p]

    def entry_name(self, graph: Graph, v: int, state: int, given: str) -> str:
        return f"P({graph.quoted(v)}) = {self.word}({given}: …)"

    def row_texts(self, graph: Graph, v: int) -> list[str]:
        return list(map(exact_text, self.numbers.exact[:, 0]))

    def arguments(self, rows: Iterable[str], graph: Graph, v: int) -> list[str]:
        return [f"{c}: {row}" for c, row in zip(self.conditions, rows)]

    def statements_of(self, rows: Iterable[str], graph: Graph, v: int, name: str) -> list[str]:
        causes = self.arguments(rows, graph, v)
        line = f"P({name}) = {self.word}({', '.join(causes)})"
        tall = ",\n    ".join(causes)
        return [line if len(line) <= _WIDTH else f"P({name}) = {self.word}(\n    {tall}\n)"]
