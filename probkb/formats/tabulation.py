"""A network as the plain tables that other tools' files hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from decimal import MIN_EMIN, Context
from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np

from probkb.errors import TooLarge
from probkb.formats.export import Holds, identifier, spelled_for, unused
from probkb.formats.nodes import Kind
from probkb.logic.arithmetic import settled
from probkb.logic.formula import truth_table
from probkb.logic.words import number_text
from probkb.model.formulas.binding import bind
from probkb.model.formulas.conditions import MAX_CELLS
from probkb.model.histories import histories, members
from probkb.model.network import Network
from probkb.model.numeric.numbers import SMALLEST, Numbers, Objects
from probkb.model.variables.variable import Variable

_DIGITS = Context(prec=17, Emin=MIN_EMIN)


class Tabulated(NamedTuple):
    """`rows` has the numbers of each combination of the parents, the last parent fastest."""

    kind: Kind
    name: str
    states: tuple[str, ...]
    parents: list[Variable]
    rows: list[list[str]]
    depth: int  # the longest path from a root; parents come first when sorted by it


def title(network: Network) -> str:
    return identifier(network.name or "model")


def tabulated(network: Network, holds: Holds) -> list[Tabulated]:
    """The variables in their order, then a utility node for each set of variables that has one."""
    variables = spelled_for(network, holds)
    nodes: dict[int, Tabulated] = {}

    def add(v: int, kind: Kind, own: Variable, parents: list[int], rows: list[list[str]]) -> None:
        depth = 1 + max((nodes[p].depth for p in parents), default=-1)
        given = [variables[p] for p in parents]
        nodes[v] = Tabulated(kind, own.name, own.states, given, rows, depth)

    forgetful = any(network.cpds[d].forgets for d in network.decisions)
    known = dict.fromkeys(network.decisions, 0) if forgetful else histories(network)
    for v in network.order:
        if v in known:  # to Hugin and pyAgrum, a decision knows only its parents
            parents = dict.fromkeys([*network.sources[v], *members(known[v])])
            add(v, "decision", variables[v], [*parents], [])
        else:
            rows = _rows(network.cpds[v].full_table(network, v))
            add(v, "chance", variables[v], [*network.parents[v]], rows)
    taken = dict.fromkeys((variable.name for variable in variables), 1)
    for scope, values in _utility_tables(network):
        rows = [[_decimal(value)] for value in values.flat]
        add(len(nodes), "utility", Variable(unused("Utility", taken), ()), scope, rows)
    return [nodes[v] for v in range(len(nodes))]


def centres(nodes: list[Tabulated]) -> Iterator[tuple[int, int]]:
    """A place on the canvas for each node, in layers, so that an editor does not pile them up."""
    filled: Counter[int] = Counter()
    for node in nodes:
        filled[node.depth] += 1
        yield 160 * filled[node.depth] - 60, 100 * node.depth + 60


def _rows(numbers: Numbers) -> list[list[str]]:
    floats = numbers.floats
    rows = [list(map(repr, row)) for row in floats.tolist()]
    for i, j in np.argwhere(floats == SMALLEST).tolist():
        rows[i][j] = _rounded(settled(numbers.exact[i, j]))
    return rows


def _decimal(value: Fraction) -> str:
    """Exact if the number has a decimal."""
    return _rounded(value) if "/" in (text := number_text(value)) else text


def _rounded(value: Fraction) -> str:
    return f"{_DIGITS.divide(value.numerator, value.denominator):g}"


def _utility_tables(network: Network) -> Iterator[tuple[list[int], Objects]]:
    tables: dict[frozenset[int], tuple[list[int], Objects]] = {}
    for utility in network.utilities:
        mentioned = network.mentioned(utility.sentence)
        if (key := frozenset(mentioned)) not in tables:
            if (cells := prod(network.sizes[v] for v in key)) > MAX_CELLS:
                raise TooLarge(
                    f"written out over its {len(key)} variables, this utility has more than "
                    f"{MAX_CELLS:,} numbers: save a .kb file",
                    utility.place,
                )
            tables[key] = mentioned, np.full(cells, Fraction(0))
        parents, values = tables[key]
        grid = {v: network.sizes[v] for v in parents if network.sizes[v] > 1}
        holds = truth_table(bind(utility.sentence, network), grid)
        values[np.flatnonzero(holds)] += utility.value
    yield from tables.values()
