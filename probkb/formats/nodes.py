"""Nodes, as other tools' files describe them, and the network that they make."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, product
from typing import Literal, TypeAlias

import numpy as np

from probkb.errors import ModelError, ParseError, Place, TooLarge, UnknownName, located
from probkb.formats.decimals import Parsed, TextTable, screened, words
from probkb.formats.document import Document
from probkb.formats.forgetting import with_limited_memory
from probkb.logic.sentences import joined
from probkb.logic.tree import And, Is
from probkb.logic.words import NUMERAL, numeral, quote
from probkb.model.building.validation import checked
from probkb.model.cpds import CPD, Decision, TabularCPD
from probkb.model.facts import Fact, make_fact
from probkb.model.formulas.conditions import MAX_CELLS
from probkb.model.formulas.utilities import Utility
from probkb.model.network import Network
from probkb.model.numeric.numbers import Numbers, sum_of
from probkb.model.numeric.rows import BadRow, checked_rows, row_name
from probkb.model.variables.intervals import between_levels
from probkb.model.variables.names import Names
from probkb.model.variables.variable import IntervalVariable, Variable

Kind: TypeAlias = Literal["chance", "continuous", "decision", "utility"]
_MAX_UNNAMED = 1 << 21
_MAX_ROWS = 1 << 28  # more than a file has room for


@dataclass(slots=True, eq=False)
class FileNode:
    """`table` is the numbers as written, child fastest and then the last parent: in one text, or
    in a text for each row. A reader that has to work the numbers out gives them ready,
    or gives the whole CPD.
    """

    name: str
    place: Place
    kind: Kind = "chance"
    states: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    table: list[str] | Numbers | CPD | None = None
    weight: Fraction = Fraction(1)  # of a utility
    levels: Sequence[str] = ()  # the edges, if its states are intervals

    def variable(self) -> Variable:
        intervals = between_levels(self.levels) if self.levels else None
        try:
            if intervals and len(intervals) == len(self.states):
                return IntervalVariable(self.name, self.states, None, intervals)
            return Variable(self.name, self.states)
        except ModelError as error:
            raise self.error(error.message) from None

    def error(self, message: str) -> ModelError:
        """An error that points at the node, or at its table if that was written apart."""
        return ModelError(message, self.place)


class FileNodes:
    """The nodes of one file, by name, in its order.

    With `weights`, a row may have any positive sum, and `rescaled` names the nodes that had such.
    """

    def __init__(self, weights: bool = False) -> None:
        self.named: dict[str, FileNode] = {}
        self.rescaled: list[str] = []
        self._weights = weights
        self._unwritten = self._unnamed = 0
        self._findings: list[tuple[str, str | list[Fraction], Place]] = []

    def add(self, node: FileNode) -> FileNode:
        if (first := self.named.setdefault(node.name, node)) is not node:
            raise node.error(
                f"{quote(node.name)} is already declared on line {first.place.line}: keep one"
            )
        if not node.name:
            raise node.error("this node has no name")
        if not node.states and node.kind not in ("utility", "continuous"):
            raise node.error(f"{quote(node.name)} has no states")
        return node

    def numbered(self, count: int, place: Place) -> tuple[str, ...]:
        """Names for states that the file only counts."""
        self._unnamed += count
        if self._unnamed > _MAX_UNNAMED:
            raise TooLarge(f"the file declares more than {_MAX_UNNAMED:,} states", place)
        return tuple(map(str, range(count)))

    def find(self, name: str, place: Place) -> FileNode:
        if name not in self.named:
            advice = Names(list(self.named)).advice(name, "variables")
            raise UnknownName(f"{quote(name)} is not declared: {advice}", place, name=name)
        return self.named[name]

    def define(self, name: str, parents: Iterable[str], place: Place) -> FileNode:
        """The node that a table, written apart from it, belongs to."""
        node = self.find(name, place)
        if node.table is not None:
            raise ModelError(
                f"{quote(name)} already has a table, on line {node.place.line}: keep one", place
            )
        node.parents, node.place = tuple(parents), place
        return node

    def parents(self, node: FileNode) -> list[FileNode]:
        parents = []
        for name in node.parents:
            parents.append(parent := self.named.get(name) or self.find(name, node.place))
            if not parent.states:
                what = "utility" if parent.kind == "utility" else "continuous node"
                raise node.error(
                    f"the {what} {quote(name)} cannot be a parent of {quote(node.name)}"
                )
        return parents

    def parent_variables(self, node: FileNode) -> list[Variable]:
        return [parent.variable() for parent in self.parents(node)]

    def row_count(self, node: FileNode) -> int:
        count = 1
        for parent in self.parents(node):
            count *= len(parent.states)
            if count > _MAX_ROWS:
                raise TooLarge(
                    f"the table of {quote(node.name)}, with {len(node.parents):,} parents, "
                    f"has more than {_MAX_ROWS:,} rows",
                    node.place,
                )
        return count

    def reserve(self, node: FileNode) -> int:
        """The row count of a table that the file gives by a rule, if there is room to expand it."""
        count = self.row_count(node)
        self._unwritten += count * len(node.states)
        if self._unwritten > MAX_CELLS:
            raise TooLarge(
                f"the table of {quote(node.name)} would have {count:,} rows: a file's rules may "
                f"expand to {MAX_CELLS:,} numbers in all. A .kb file keeps such a rule "
                "short, with otherwise, := or noisy_or",
                node.place,
            )
        return count

    def counted(self, node: FileNode, found: int, each: int, what: str = "numbers") -> int:
        """The row count, once it is known that the file gave `each` entries for every row."""
        count = self.row_count(node)
        if found != count * each:
            raise node.error(
                f"the table of {quote(node.name)} has {found:,} {what}, but needs {count * each:,}"
                + f": {each:,} for each of {count:,} combinations of its parents" * (count > 1)
            )
        return count

    def child_slowest(self, node: FileNode, text: str) -> None:
        """Give the node a table that was written with its own state changing slowest."""
        entries = words(text)
        count = self.counted(node, len(entries), len(node.states))
        by_state = (entries[i : i + count] for i in range(0, len(entries), count))
        node.table = [" ".join(chain.from_iterable(zip(*by_state)))]

    def misfit(self, node: FileNode, row: int, found: int) -> ModelError:
        return node.error(
            f"{self.row_name(node, row)} has {found:,} numbers for {len(node.states):,} states"
        )

    def observe(self, node: FileNode, finding: str | list[Fraction]) -> None:
        """Tell that the node is in a state, or a likelihood for each of its states."""
        if isinstance(finding, list) and len(finding) != len(node.states):
            raise node.error(f"{quote(node.name)} needs a likelihood for each state")
        self._findings.append((node.name, finding, node.place))

    def document(self, name: str = "", recall: bool = True) -> Document:
        """Without `recall`, a decision knows only its parents."""
        network, facts = self._network(name), []
        if not recall:
            network = with_limited_memory(network)
        for variable, finding, place in self._findings:
            with located(place):
                if isinstance(finding, str):
                    network.variable(variable).index(finding)
                    facts.append(Fact(Is(variable, (finding,))))
                else:
                    weights = dict(zip(self.named[variable].states, finding))
                    facts.append(make_fact(network, variable, likelihood=weights))
        return Document(network, tuple(facts), (), tuple(place for _, _, place in self._findings))

    def _network(self, name: str) -> Network:
        nodes = [node for node in self.named.values() if node.kind != "utility"]
        variables = [node.variable() for node in nodes]
        ready = {node: node.table for node in nodes if isinstance(node.table, CPD)}
        numbers = self._numbers([x for x in nodes if x.kind != "decision" and x not in ready])
        cpds: list[CPD] = [
            ready[node]
            if node in ready
            else TabularCPD(node.parents, numbers[id(node.table)], node.place)
            if node.kind == "chance"
            else Decision(tuple(parent.name for parent in self.parents(node)), node.place)
            for node in nodes
        ]
        valued = [node for node in self.named.values() if node.kind == "utility"]
        utilities = chain.from_iterable(map(self._utilities, valued))
        network = Network(variables, cpds, None, utilities, name)
        return checked(network) if network.continuous else network

    def _numbers(self, nodes: list[FileNode]) -> dict[int, Numbers]:
        """Each table's numbers by its identity: a reader may give several nodes the same list."""
        texts = {id(node.table): node.table for node in nodes if isinstance(node.table, list)}
        parsed = Parsed(chain.from_iterable(texts.values()))
        numbers: dict[int, Numbers] = {}
        owners: dict[TextTable, FileNode] = {}
        for node in nodes:
            if node.table is None:
                raise node.error(f"{quote(node.name)} has no table of probabilities")
            if isinstance(node.table, Numbers):
                numbers[id(node.table)] = node.table
            elif isinstance(node.table, list) and id(node.table) not in numbers:
                numbers[id(node.table)] = table = self._written(node, node.table, parsed)
                owners[table] = node
        for table in screened(owners):
            node = owners[table]
            with located(node.place):
                numbers[id(node.table)] = self._checked(node, table)
        return numbers

    def _checked(self, node: FileNode, table: TextTable) -> Numbers:
        variable, parents = node.variable(), self.parent_variables(node)
        try:
            return checked_rows(variable, parents, table.unchecked(), table.text)
        except BadRow:
            if not self._weights:
                raise
        self.rescaled.append(node.name)
        rows = np.array(exact_numbers(node, table.text), object).reshape(table.shape)
        for row in rows:
            if min(row) >= 0 and any(row):  # any other row is refused below, as it was written
                row /= sum_of(row)
        return checked_rows(variable, parents, rows)

    def _written(self, node: FileNode, rows: list[str], parsed: Parsed) -> TextTable:
        width = len(node.states)
        try:
            if len(rows) == 1:
                data = parsed[rows[0]]
                return TextTable(rows[0], data, (self.counted(node, len(data) // 8, width), width))
            pieces = list(map(parsed.__getitem__, rows))
        except ValueError:
            exact_numbers(node, " ".join(rows))
            raise
        if set(map(len, pieces)) != {8 * width}:
            i = next(i for i, row in enumerate(rows) if len(words(row)) != width)
            raise self.misfit(node, i, len(words(rows[i])))
        return TextTable(" ".join(rows), b"".join(pieces), (len(rows), width))

    def row_name(self, node: FileNode, row: int) -> str:
        return row_name(node.variable(), self.parent_variables(node), row)

    def _utilities(self, node: FileNode) -> Iterable[Utility]:
        if not isinstance(node.table, list):
            raise node.error(f"the utility {quote(node.name)} has no table")
        values = exact_numbers(node, " ".join(node.table))
        self.counted(node, len(values), 1)
        if len(set(node.parents)) < len(node.parents):
            raise node.error(f"{quote(node.name)} lists one of its parents twice")
        atoms = [[Is(p.name, (state,)) for state in p.states] for p in self.parents(node)]
        return (
            Utility(joined(And, case), value * node.weight, node.place)
            for case, value in zip(product(*atoms), values)
            if value
        )


def exact_numbers(node: FileNode, text: str) -> list[Fraction]:
    entries = words(text)
    for word in entries:
        if not NUMERAL.fullmatch(word):
            raise ParseError(
                f"the table of {quote(node.name)} holds {word!r:.40}, which is not a number",
                node.place,
            )
    with located(node.place):
        return list(map(numeral, entries))
