"""Modules, and orders for a diagram's variables.

A module is a gate whose descendants no other gate uses (Dutuit and Rauzy, 1996). It gets a diagram
of its own, and is one variable in the diagram above it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence, Set

from probkb.engine.diagrams.logic import AND, CHOICE, WEIGHT, Logic
from probkb.engine.diagrams.rewriting import rewritten

AS_WRITTEN, LARGEST_FIRST, SMALLEST_FIRST, SWEPT = 0, -1, 1, 2
_SUPPORT_BITS = 4096  # a support is counted in this many bits, so its memory is bounded


class Modules:
    """The gates below some roots. `nodes` has each after its inputs.

    `maximised` choices come above the others in any order, and share no module with them.
    """

    def __init__(self, logic: Logic, roots: Sequence[int], maximised: Set[int]) -> None:
        self.logic, self.maximised = logic, set(maximised)
        self.inputs: dict[int, tuple[int, ...]] = {}
        self.kinds: dict[int, int] = {}
        self.nodes: list[int] = []
        self.tops: list[int] = []  # the roots that are no gate's input
        self.modules: set[int] = set()
        new = rewritten(logic, roots)
        self.roots = {root: new[root] for root in roots}  # the literal that now stands for each
        self._tables = {bit: new.get(x >> 1, 0) >> 1 for bit, x in logic.table_of.items()}
        self._find(list(dict.fromkeys(x >> 1 for x in self.roots.values())))
        self._group()
        self._supports = self._count_supports()

    def order(self, way: int) -> dict[int | None, list[int]]:
        """The variables of the top diagram (None), and then of each module, outer ones first.

        They come depth first, and a weight straight after the last variable that it depends on.
        """
        blocks: dict[int | None, list[int]] = {}
        waiting: list[int | None] = [None]
        for module in waiting:
            start = self.tops if module is None else self._sorted(module, way)
            blocks[module] = block = self._depth_first(start, way)
            waiting += [node for node in block if node in self.modules]
        if way == SWEPT:  # What a cycle's sweep comes to first lies deepest.
            ranks = dict(self.logic.ranks)
            for node in self.nodes:
                ranks.setdefault(node, max([ranks[x >> 1] for x in self.inputs[node]], default=-1))
            blocks = {key: sorted(own, key=lambda x: -ranks[x]) for key, own in blocks.items()}
        top = sorted(blocks[None], key=lambda node: node not in self.maximised)
        if weights := [node for node in self.nodes if self.kinds[node] == WEIGHT]:
            last = {node: i for i, node in enumerate(top)}
            for node in self.nodes:
                if node not in last:
                    last[node] = max([last[x >> 1] for x in self.inputs[node]], default=-1)
            top = sorted(top + weights, key=last.__getitem__)
        blocks[None] = top
        return blocks

    def _sorted(self, node: int, way: int) -> list[int]:
        inputs = [x >> 1 for x in self.inputs[node]]
        return sorted(inputs, key=lambda x: way * self._supports[x]) if way else inputs

    def _depth_first(self, start: list[int], way: int) -> list[int]:
        found, seen, waiting, tables = [], set(), start[::-1], self._tables
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                if self.kinds[node] == CHOICE or node in self.modules:
                    found.append(node)
                    if tables.get(node) in self.kinds:  # its parents come next
                        waiting.append(tables[node])
                else:
                    waiting += self._sorted(node, way)[::-1]
        return found

    def _find(self, roots: Sequence[int]) -> None:
        """A gate is a module if its descendants are only ever visited while it is open."""
        inputs, kinds, nodes = self.inputs, self.kinds, self.nodes
        first: dict[int, int] = {}
        last: dict[int, int] = {}
        closed: dict[int, int] = {}
        time = 0
        reached = self.logic.below(2 * root for root in roots) if roots[1:] else ()
        used = {x >> 1 for node in reached for x in self.logic.inputs[node]}
        self.tops = [root for root in roots if root not in used]
        waiting = self.tops[::-1]
        while waiting:
            node, time = waiting.pop(), time + 1
            if node < 0:
                closed[~node] = last[~node] = time
                nodes.append(~node)
            elif node in first:
                last[node] = time
            else:
                first[node] = time
                inputs[node], kinds[node] = self.logic.inputs[node], self.logic.kinds[node]
                waiting.append(~node)
                waiting += [x >> 1 for x in reversed(inputs[node])]
        mixed: set[int] = set()  # what holds a weight, a table's bit, or both kinds of choice
        for node in nodes:
            if below := [x >> 1 for x in inputs[node]]:
                earliest, latest = min([first[x] for x in below]), max([last[x] for x in below])
                maximised = {x in self.maximised for x in below if x} if self.maximised else {False}
                if kinds[node] == WEIGHT or len(maximised) > 1 or not mixed.isdisjoint(below):
                    mixed.add(node)
                    continue
                if True in maximised:
                    self.maximised.add(node)
                if first[node] < earliest and latest < closed[node]:
                    self.modules.add(node)
                first[node], last[node] = min(first[node], earliest), max(last[node], latest)
            elif node in self.logic.table_of:
                mixed.add(node)
        self.modules.difference_update(self.tops)

    def _group(self) -> None:
        """Variables that only ever come together in conjunctions make a module too."""
        uses: dict[int, list[int]] = defaultdict(list)
        for node in self.nodes:
            for x in self.inputs[node]:
                uses[x].append(node)
        groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for x, gates in uses.items():
            node = x >> 1
            is_variable = self.kinds[node] == CHOICE or node in self.modules
            if is_variable and x ^ 1 not in uses and node not in self.logic.table_of:
                groups[(node in self.maximised, *gates)].append(x)
        before: dict[int, list[int]] = defaultdict(list)
        replaced: dict[int, int] = {}
        for (maximised, *gates), group in groups.items():
            is_whole = len(gates) == 1 and len(group) == len(self.inputs[gates[0]])
            if group[1:] and not is_whole and all(self.kinds[gate] == AND for gate in gates):
                new = -len(self.kinds)  # no node of the logic will ever have this number
                self.inputs[new], self.kinds[new] = tuple(group), AND
                self.modules.add(new)
                if maximised:
                    self.maximised.add(new)
                before[gates[0]].append(new)
                replaced.update(dict.fromkeys(group, 2 * new))
        for gate in {gate for x in replaced for gate in uses[x]}:
            self.inputs[gate] = tuple(
                dict.fromkeys([replaced.get(x, x) for x in self.inputs[gate]])
            )
        self.nodes = [each for node in self.nodes for each in (*before.get(node, ()), node)]

    def _count_supports(self) -> dict[int, int]:
        """How many variables of its diagram each node depends on."""
        supports: dict[int, int] = {}
        variables = 0
        for node in self.nodes:
            if self.kinds[node] == CHOICE or node in self.modules:
                support, variables = 1 << variables % _SUPPORT_BITS, variables + 1
            else:
                support = 0
                for x in self.inputs[node]:
                    support |= supports[x >> 1]
            supports[node] = support
        return {node: support.bit_count() for node, support in supports.items()}
