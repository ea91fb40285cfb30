"""Decisions, which have no probabilities: every option weighs 1 until the evidence settles it."""

from __future__ import annotations

from dataclasses import dataclass

from probkb.errors import Place
from probkb.logic.words import quote, quote_state
from probkb.model.cpds.base import CPD
from probkb.model.numeric.numbers import Numbers, ones
from probkb.model.variables.graph import Graph


@dataclass(eq=False)
class Decision(CPD):
    """A variable that the agent sets, knowing the variables in `after` and all that came before."""

    kind = "decision"
    has_numbers = has_chosen_numbers = False

    after: tuple[str, ...] = ()
    place: Place | None = None
    forgets: tuple[str, ...] = ()

    def _weights(self, graph: Graph, v: int) -> Numbers:
        return ones(graph.sizes[v])

    def statements(self, graph: Graph, v: int, name: str) -> list[str]:
        options = ", ".join(map(quote_state, graph.variables[v].states))
        after = ", ".join(map(quote, self.after))
        return [f"decide {name} in {{{options}}}" + (after and f" after {after}")]
