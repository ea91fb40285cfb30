"""Minimal cut sets: the smallest sets of basic events that make a sentence certain."""

from __future__ import annotations

from itertools import islice
from typing import Any

from probkb.diagnosis.events import at_values
from probkb.diagnosis.implicants import likeliest_implicants
from probkb.display.numbers import number
from probkb.display.report import Chance, Report, Result
from probkb.errors import whole_number
from probkb.queries.most_probable import probability_of
from probkb.queries.query import Query
from probkb.queries.results import World


class CutSet(World):
    """A state for each of some basic variables. `p` is their probability, given the evidence."""

    @property
    def sentence(self) -> str:
        variables = self._network.variables
        return " and ".join(variables[v].literal(s) for v, s in self._states.items()) or "true"

    def __repr__(self) -> str:
        return f"<CutSet {self.sentence}: {number(self.p)}>"

    def reports(self, most: int | None = None) -> list[Report]:
        return [Report(f"P({self.sentence}) = {number(self.p)}")]


class CutSets(Result, list[CutSet]):
    """A list of cut sets, the likeliest first, that shows itself as a table.

    With negation they are prime implicants, and may say that something works. If the sentence is
    certain already, the one cut set is empty.

    A coherent tree of definitions costs a few most-probable-world questions. Anything else (an
    event that helps in two states, tables with zeros, evidence on a gate) takes a best-first
    search, which may be exponential, and is refused with `TooLarge` after at most about 11,000
    steps under the default limits.
    """

    _of = ""

    def reports(self, most: int | None = None) -> list[Report]:
        if not self:
            return [Report(f"No set of basic events makes it certain: {self._of}")]
        if not self[0]:
            return [Report(f"Certain already, whatever the basic events: {self._of}")]
        title = f"Minimal cut sets of {self._of}"
        rows = ((each.sentence, Chance(each.p)) for each in self)
        return [Report.cut(title, ["Events", "P"], rows, most, len(self), "cut sets")]

    def _tables(self) -> list[Report]:
        return [Report("", ["Events", "P"], [(each.sentence, each.p) for each in self])]

    def to_json(self, most: int | None = None) -> list[dict[str, Any]]:
        return [each.to_json() for each in islice(self, most)]


def cut_sets(query: Query, k: int = 10, steps: int | None = None) -> CutSets:
    """The k likeliest cut sets, from a search of at most so many `steps`.

    There may be fewer than k, as none has probability 0.
    """
    k, exact = whole_number(k, "k", 1), query.exact
    inference, formula = at_values(query).bound()
    terms = likeliest_implicants(inference, formula, k, steps)
    if exact:
        inference = query.prepare()
    total = inference.weight_of({})
    found = CutSets(
        CutSet(inference.network, states, probability_of(query, inference.weight_of(states), total))
        for states in (dict(sorted(term)) for term in terms)
    )
    if not (exact and query.network.params):
        found.sort(key=lambda each: -each.p)  # the search may have rounded otherwise
    found._of = f"{query.sentence}{query.condition_text()}"
    return found
