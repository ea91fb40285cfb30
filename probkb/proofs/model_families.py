"""A knowledge base's families: all values of its params, or all tables on its graph."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from math import prod
from random import Random

import sympy

from probkb.display.report import Report
from probkb.engine import Beliefs
from probkb.errors import TooLarge
from probkb.formats.document import Document
from probkb.formats.files import write_text
from probkb.logic.tree import Probability
from probkb.logic.words import number_text
from probkb.model.building.validation import checked
from probkb.model.cpds import TabularCPD
from probkb.model.facts import Fact
from probkb.model.formulas.conditions import row_count
from probkb.model.network import Network
from probkb.model.numeric.exact import Ratio, exact_entries
from probkb.model.numeric.numbers import Exact, Number
from probkb.proofs.claims import Measure, Sign
from probkb.proofs.families import ParametricFamily, Point, attempts, random_row
from probkb.proofs.measures import ExactMeasure, IntervalMeasure

_MAX_ROWS, _MAX_UNKNOWNS, _MAX_TERMS = 4096, 300, 200_000
_SHOWN_NUMBERS = 40


class _Networks(ParametricFamily):
    """A family of networks on the graph of a knowledge base, which keep its facts."""

    beliefs: Beliefs

    def network(self, point: Point) -> Network:
        """The member at this point. Its params have values, which claims may ask for."""
        raise NotImplementedError

    def measures(self, point: Point) -> Sequence[Measure]:
        network = self.network(point)
        beliefs = self.beliefs
        if network is not beliefs.network:
            beliefs = replace(beliefs, network=network.numeric).checked()
        values = network.param_values()
        return IntervalMeasure(beliefs, values), ExactMeasure(beliefs, values)

    def document(self, point: Point) -> Document:
        # A report is written as the plain fact that it weighs as.
        facts = (Fact(x.sentence, x.kind, x.weights, x.states) for x in self.beliefs.facts)
        return Document(self.network(point), tuple(facts))


class AnyParams(_Networks):
    """The family with a member for each value of the params that makes valid tables.

    A model without params is its only member.
    """

    def __init__(self, beliefs: Beliefs, covers: bool = True) -> None:
        self.beliefs, self.covers, self.size = beliefs, covers, len(beliefs.network.params)
        if not self.size:
            self.identity = "it was worked out exactly"

    def symbolic(self) -> tuple[Measure, list[Sign]]:
        return _symbolic(self.beliefs)

    def points(self, random: Random) -> Iterator[Point]:
        params = self.beliefs.network.params
        if not self.beliefs.needs_symbols:
            yield list(self.beliefs.network.param_values().values())
        for attempt in attempts(200 + 10 * len(self.beliefs.network)) if params else ():
            # Params that share a row are valid together only when they are small.
            scale = len(params) if attempt % 2 else 1
            yield [random_row(random, 2, attempt)[0] / scale for _ in params]

    def network(self, point: Point) -> Network:
        model = self.beliefs.network
        if not point:
            return model
        values = dict(zip(model.params, point))
        member = model.with_params(values)
        if any(cpd.formula for cpd in member.cpds):
            checked(member)
        return member.changed(params=values, families=None)

    def shown(self, point: Point) -> Report:
        values = [
            f"{name} = {number_text(x)}" for name, x in zip(self.beliefs.network.params, point)
        ]
        return Report("Counterexample: " + (", ".join(values) or "the model's own numbers"))


class AnyNumbers(_Networks):
    """Every table for the variables in `free`, on the same parents.

    A table too wide to write out keeps its form, and then the family holds only some of them.
    """

    def __init__(self, beliefs: Beliefs, free: Collection[int]) -> None:
        self.beliefs, network = beliefs, beliefs.network
        self._rows: dict[int, int] = {}
        self._whole: set[int] = set()
        for v in sorted(free):
            table = network.cpds[v]
            if table.has_numbers:
                if not table.conditions or 0 < row_count(network, v) <= _MAX_ROWS:
                    self._whole.add(v)
                self._rows[v] = (
                    row_count(network, v) if v in self._whole else table.row_count(network, v)
                )
        self.covers = self._whole == set(free) - set(network.decisions)
        self.size = sum(rows * (network.sizes[v] - 1) for v, rows in self._rows.items())

    def symbolic(self) -> tuple[Measure, list[Sign]]:
        sizes = self.beliefs.network.sizes
        terms = prod(2 * sizes[v] - 1 for v in self._rows)  # of all the worlds, multiplied out
        if self.size > _MAX_UNKNOWNS or terms > _MAX_TERMS:
            raise TooLarge(f"it depends on {self.size:,} free numbers, too many to multiply out")
        names = [f"x{i}" for i in range(self.size)]
        network = self._network(list(map(sympy.Symbol, names)), dict.fromkeys(names))
        return _symbolic(replace(self.beliefs, network=network))

    def points(self, random: Random) -> Iterator[Point]:
        sizes = self.beliefs.network.sizes
        for attempt in attempts(200 + self.size):
            point: list[Fraction] = []
            for v, rows in self._rows.items():
                alike = rows if attempt % 6 == 5 else 1  # so that a state can be impossible
                for _ in range(rows // alike):
                    point += random_row(random, sizes[v], attempt)[:-1] * alike
            yield point

    def network(self, point: Point) -> Network:
        return self._network(point, {})

    def _network(self, unknowns: Sequence[Number], params: dict[str, Fraction | None]) -> Network:
        model, left = self.beliefs.network, iter(unknowns)
        tables = list(model.cpds)
        for v, count in self._rows.items():
            rows = [list(islice(left, model.sizes[v] - 1)) for _ in range(count)]
            numbers = Exact([[*row, 1 - sum(row, Fraction(0))] for row in rows])
            if v in self._whole:
                tables[v] = TabularCPD(model.parent_names(v), numbers)
            else:
                tables[v] = tables[v].with_numbers(numbers)
        return model.changed(cpds=tables, params=params, families=None)

    def shown(self, point: Point) -> Report:
        if max(self.size, len(self.beliefs.network)) <= _SHOWN_NUMBERS:
            lines = list(filter(None, write_text(self.document(point)).splitlines()))
            if len(lines) <= _SHOWN_NUMBERS:
                return Report("Counterexample", notes=lines)
        return Report(f"Counterexample: other numbers in {len(self._rows):,} of the tables")


def _symbolic(beliefs: Beliefs) -> tuple[Measure, list[Sign]]:
    """The exact measure of a network with params, and the conditions for it to be valid.

    The tables must hold probabilities, and the facts must be possible. The second has to be said,
    since reducing a ratio hides where its denominator was 0.
    """
    network = beliefs.network
    domain = []
    for v, table in enumerate(network.cpds):
        if table.params() and network.sizes[v]:
            numbers = table.numbers if table.has_numbers else table.full_table(network, v)
            for entry in exact_entries(numbers, network.params):
                if isinstance(entry, Ratio):
                    # The second form allows 0/0: a joint table's row for a case of probability 0.
                    top, bottom = entry.top, entry.bottom
                    valid = entry if bottom.is_one() else Ratio(top * (bottom - top))
                    domain.append(Sign(valid, ">="))
    if network.params:
        for i, fact in enumerate(beliefs.facts):
            if fact.kind == "probability":
                before = ExactMeasure(beliefs.with_facts(beliefs.facts[:i]))
                cases = (case for case, told in zip(fact.cases(), fact.weights) if told)
                domain += [Sign(before.value(Probability(case)), "!=") for case in cases]
                domain.append(Sign(before.weights()[0], "!="))
        domain.append(Sign(ExactMeasure(beliefs).weights()[0], "!="))
    return ExactMeasure(beliefs), domain
