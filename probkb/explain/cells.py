"""A probability from a joint table, by adding up the cells that were written."""

from __future__ import annotations

from collections.abc import Iterator

from probkb.explain.derivation import Derivation, Step
from probkb.explain.enumeration import Enumeration, Summand


def joint_table(sums: Enumeration) -> list[int]:
    """The variables of the joint table that has all that is asked and known, if one does."""
    network = sums.network
    names = network.cpds[sums.order[0]].joint if sums.order else ()
    whole = [v for v in network.order if names and network.cpds[v].joint == names]
    return whole if len(whole) == len(names) and set(whole).issuperset(sums.order) else []


class Cells(Derivation):
    """The network holds a joint table by the chain rule, so a world's product is its cell."""

    def _working(self) -> Iterator[Step]:
        sums, table = self.sums, joint_table(self.sums)
        reason = "Put in the numbers: add up the cells of the joint table that agree"
        if any(weighing.fact.kind != "hard" for weighing in sums.weighings):
            reason += ", each times the likelihoods of the soft facts"
        if (terms := sums.terms(table, sums.weighings)) is None:
            reason += ". There are too many to list, so here are their totals."
            yield from self._closing(reason, sums.parts(sums.linked()[0]))
        else:
            cells = [[self._cell(term, len(table)) for term in own] for own in terms]
            yield from self._closing(reason + ", leaving out any that is 0.", cells)

    def _cell(self, term: Summand, count: int) -> Summand:
        cell = self.sums.product(term.factors[-count:])
        return term._replace(factors=[*term.factors[:-count], cell])
