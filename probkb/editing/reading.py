"""A model's text, one of its CPDs, and its graph."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any

from probkb.display.numbers import json_number
from probkb.display.report import Report, Result, left_out
from probkb.editing import pieces
from probkb.errors import ModelError, extra
from probkb.formats.document import Document
from probkb.formats.files import write_text
from probkb.formats.kb_writer import stated
from probkb.logic.words import quote
from probkb.model.formulas.conditions import row_count
from probkb.model.network import Network
from probkb.model.numeric.exact import to_exact, to_sympy
from probkb.model.numeric.numbers import Floats, Objects, mapped
from probkb.model.variables.families import Families, Members
from probkb.model.variables.graph import reachable
from probkb.queries.query import Query
from probkb.queries.results import Value


def source(document: Document, query: Query) -> str:
    """All of the text, or the statements of these variables and of all that they need."""
    if not query.variables:
        return write_text(document)
    network = query.network
    kept = {network.names.names[v]: v for v in sorted(reachable(query.variables, network.sources))}
    rows = [row for name in kept for row in stated(network, name)]
    used = {name for v in kept.values() for name in network.cpds[v].params()}
    params = {name: value for name, value in network.params.items() if name in used}
    # A name among indices has to be listed in a set.
    listed = Members(kept).index_names()
    sets = {
        x: own for x, own in network.families.sets.items() if Families({x: own}).names() & listed
    }
    return "".join(f"{row}\n" for row in [*pieces.other_statements(params, (), sets), *rows])


def children(query: Query) -> tuple[str, ...]:
    network = query.network
    found = (child for v in query.variables for child in network.children[v])
    return network.names_of(dict.fromkeys(found))


def to_networkx(network: Network) -> Any:
    graph, names = extra("networkx", "graph").DiGraph(name=network.name), network.names.names
    for variable, cpd in zip(network.variables, network.cpds):
        graph.add_node(variable.name, states=variable.states, kind=cpd.kind)
    graph.add_edges_from((names[p], x) for x, own in zip(names, network.parents) for p in own)
    return graph


def table(query: Query) -> CPDTable:
    if len(found := query.variables) != 1:
        raise ModelError(f"a table belongs to one variable, and this names {len(found):,}")
    return CPDTable(query.network, found[0], query.exact)


class CPDTable(Result):
    """P(variable | parents). A density, a decision or a wide CPD prints as its statements.

    It has the `parents`, the `states` and the `array` of numbers.
    """

    def __init__(self, network: Network, v: int, exact: bool) -> None:
        self._network, self._v, self._exact = network, v, exact
        self._parents = network.parent_variables(v)
        self.variable, self.states = network.variables[v].name, network.variables[v].states
        self.parents = network.parent_names(v)

    @cached_property
    def _rows(self) -> Floats | Objects:
        network, v = self._network, self._v
        if continuous := [parent.name for parent in self._parents if not parent.states]:
            raise ModelError(
                f"{quote(self.variable)} has the continuous parent {quote(continuous[0])}, so it "
                "has rows but no table: print it, or see source"
            )
        numbers = network.cpds[v].full_table(network, v)
        if self._exact:
            params = network.params
            return mapped(lambda x: to_sympy(to_exact(x, params), params), numbers.exact)
        if numbers.symbolic:
            numbers = network.numeric.cpds[v].full_table(network.numeric, v)
        return numbers.floats

    @property
    def array(self) -> Floats | Objects:
        """A copy of the numbers, with an axis for each parent and then the states."""
        shape = [len(parent.states) for parent in self._parents]
        return self._rows.reshape(*shape, len(self.states)).copy()

    def _cases(self) -> Iterator[tuple[tuple[str, ...], list[Value]]]:
        cases = product(*(parent.states for parent in self._parents))
        return zip(cases, (row.tolist() for row in self._rows))

    @property
    def _question(self) -> str:
        given = ", ".join(map(quote, self.parents))
        return f"P({quote(self.variable)}{given and ' | '}{given})"

    def _is_table(self) -> bool:
        network, cpd = self._network, self._network.cpds[self._v]
        is_discrete = (
            self.states and cpd.kind != "decision" and all(x.states for x in self._parents)
        )
        if not (is_discrete and cpd.is_compact(network, self._v)):
            return False
        return self._exact or not cpd.params() or None not in network.params.values()

    def reports(self, most: int | None = None) -> list[Report]:
        if not self._is_table():
            lines = stated(self._network, self.variable)
            shown = lines[:most]
            return [Report("\n".join(shown), notes=left_out(len(shown), len(lines), "rows"))]
        rows = ((*case, *row) for case, row in self._cases())
        columns, total = [*self.parents, *self.states], row_count(self._network, self._v)
        return [Report.cut(self._question, columns, rows, most, total, "rows")]

    def _tables(self) -> list[Report]:
        rows = [(*case, *cell) for case, row in self._cases() for cell in zip(self.states, row)]
        return [Report(self._question, [*self.parents, self.variable, "P"], rows)]

    def to_json(self) -> dict[str, Any]:
        found = {"variable": self.variable, "states": [*self.states], "parents": [*self.parents]}
        if not self._is_table():
            return found | {"statements": stated(self._network, self.variable)}
        rows = [
            {"given": dict(zip(self.parents, case)), "p": list(map(json_number, row))}
            for case, row in self._cases()
        ]
        return {**found, "rows": rows}

    def __repr__(self) -> str:
        return f"<CPDTable {self._question}>"
