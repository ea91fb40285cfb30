"""What goes into a picture: which variables, their beliefs, the arrows and the caption."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import heappop, heappush
from itertools import islice, pairwise
from math import inf
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from probkb.display.diagram import Diagram, Edge, Evidence, Group, Kind, Node, Row
from probkb.display.html import as_html
from probkb.display.numbers import number
from probkb.display.picture import Picture, can_paint, format_of
from probkb.display.report import MOST_ROWS
from probkb.engine import Beliefs
from probkb.errors import ModelError, TooLarge, whole_number
from probkb.explain.bars import Marginal, marginals
from probkb.explain.overview import (
    FEW_MEMBERS,
    large_families,
    overview,
    policy_table,
    table_of,
    utility_table,
)
from probkb.logic.sentences import conjuncts
from probkb.logic.words import how_many, listed
from probkb.model.facts import Fact
from probkb.model.formulas.utilities import Utility
from probkb.model.network import Network
from probkb.queries.independence import EvidenceGraph
from probkb.queries.query import Query

if TYPE_CHECKING:
    from probkb.decisions.choices import Choice

_WHOLE, _PART = 80, 20  # variables: a larger network than the first is drawn in part
_GLANCE = 1e9  # operations, for a picture that nobody asked for


def draw(
    query: Query,
    path: str | PathLike[str] | None = None,
    *,
    steps: int = 1,
    tables: bool = False,
    bars: bool = True,
    most: int | None = None,
    across: bool | None = None,
) -> Picture:
    """The variables within `steps` arrows of the query's, or else all that fit in `most`.

    If the query has a second and a third list of variables, an open path between them is marked.
    """
    if path is not None:
        format_of(Path(path))
    steps = whole_number(steps, "steps", 0)
    most = None if most is None else whole_number(most, "most", 1)
    scene = _Scene(query)
    if ends := query.lists[1:]:
        scene.find_path(*map(query.positions, ends))
    scene.choose(query.variables, steps, most)
    picture = Picture(replace(scene.diagram(bars, tables), across=across))
    if path is not None:
        picture.save(path)
    return picture


def notebook_view(beliefs: Beliefs) -> str:
    """A knowledge base as HTML: its picture, or its tables without the drawing extra."""
    if not can_paint() or not len(beliefs.network):
        return as_html(overview(beliefs, MOST_ROWS))
    return draw(Query(replace(beliefs, limits=beliefs.limits.at_most(_GLANCE))))._repr_html_()


class _Scene:
    """A picture in the making.

    Variables are numbered as in the network, and `drawn` gives their places in the diagram.
    """

    def __init__(self, query: Query) -> None:
        self.before, self.beliefs, self.given = query.beliefs, query.after, query.given
        self.network = network = self.beliefs.network
        self.facts = [*self.beliefs.facts, *map(Fact, conjuncts(self.given))]
        self.graph = EvidenceGraph(network, self.facts)
        mentioned = network.mentioned(*(fact.sentence for fact in self.facts))
        self.evidence: dict[int, Evidence] = {
            v: "observed" for v in mentioned if v in self.graph.observed
        }
        for node in self.graph.facts:
            if len(variables := [*self.graph.parents[node]]) == 1:
                self.evidence.setdefault(variables[0], "partly known")
        self.caption = self._told()
        if do := query.do:
            self.evidence |= dict.fromkeys(network.mentioned(do), "forced")
            self.caption.insert(0, f"After do({do})")
        self.sources = [[*dict.fromkeys(own)] for own in network.sources]
        self.targets: list[list[int]] = [[] for _ in self.sources]
        for v, sources in enumerate(self.sources):
            for source in sources:
                self.targets[source].append(v)
        self.path: list[int] = []  # it may pass through facts, as numbered in `graph`
        self.ends: list[int] = []
        self.drawn: dict[int, int] = {}

    def _told(self) -> list[str]:
        """The caption's lines about the facts. Those that no single card can show come first."""
        facts = sorted(self.facts, key=lambda f: len(self.network.mentioned(f.sentence)) < 2)
        lines = [f"Given {fact}" for fact in facts[:6]]
        if all(fact.kind == "hard" and len(fact.sentence.args) < 2 for fact in facts):
            return [f"Given {listed(map(str, facts), 8)}"] * bool(facts)
        return lines + [f"… and {len(facts) - 6:,} more facts"] * (len(facts) > 6)

    def find_path(self, starts: list[int], goals: list[int]) -> None:
        if not (starts and goals):
            raise ModelError('between takes two variables, as in ("A", "B"): one side names none')
        visits = self.graph.open_path(starts, set(goals))
        self.path, self.ends = [v for v, _ in visits], [*starts, *goals]
        x, y = self._named(starts), self._named(goals)
        self.caption.append(
            f"Open path: {self.graph.arrows(visits)}"
            if visits
            else f"{x} and {y} are independent: every path is blocked"
        )

    def choose(self, around: list[int], steps: int, most: int | None) -> None:
        count = len(self.network)
        needed = [*dict.fromkeys(v for v in [*around, *self.path, *self.ends] if v < count)]
        families = {} if most else self.network.derived(large_families)
        if not around:
            order = dict.fromkeys([*needed, *reversed(self.evidence), *range(count)])
            whole = [*_few_of_each(order, families, needed)]
            if len(whole) <= (most or _WHOLE):
                self.drawn = {v: i for i, v in enumerate(sorted(whole))}
                return
        busiest = max(range(count), key=lambda v: (len(self.sources[v]), len(self.targets[v])))
        centres = needed or [*self.evidence][-4:] or [busiest]
        reach = self._outwards(centres, steps, 0) if needed else self._outwards(centres, inf, 1)
        room = max(most or (_WHOLE if needed else _PART), len(needed))
        chosen = islice(_few_of_each(reach, families, needed), room)
        self.drawn = {v: i for i, v in enumerate(sorted(chosen))}
        if len(self.drawn) < count:
            near = self._named(centres[:room])
            self.caption.append(f"{len(self.drawn):,} of {count:,} variables, around {near}")

    def _outwards(self, centres: Sequence[int], steps: float, crowding: float) -> Iterator[int]:
        """Nearest first, along arrows either way. With `crowding`, each of a variable's neighbours
        counts as that much farther than the last, so that one wide fan does not fill the page."""
        seen: set[int] = set()
        waiting = [(0.0, i, v) for i, v in enumerate(centres)]
        while waiting and waiting[0][0] <= steps:
            distance, _, v = heappop(waiting)
            if v not in seen:
                seen.add(v)
                yield v
                for i, u in enumerate([*self.sources[v], *self.targets[v]]):
                    heappush(waiting, (distance + 1 + i * crowding, i, u))

    def diagram(self, bars: bool, tables: bool) -> Diagram:
        beliefs = marginals(self.beliefs, self.drawn, self.given) if bars else {}
        has_moved = bars and bool(self.facts or self.evidence)
        priors = marginals(self.before.with_facts(()), self.drawn) if has_moved else {}
        nodes = [self._node(v, beliefs.get(v), priors.get(v), tables) for v in self.drawn]
        if bars and self.drawn.keys() & self.network.decisions:
            nodes = self._advised(nodes)
        edges = [*self._edges()]
        for variables, utilities in _utility_groups(self.network).items():
            if tails := [self.drawn[v] for v in sorted(variables) if v in self.drawn]:
                edges += [Edge(tail, len(nodes)) for tail in tails]
                table = utility_table(utilities) if tables else None
                notes = _hidden(parent=len(variables) - len(tails))
                nodes.append(Node("Utility", "utility", table=table, notes=notes))
        return Diagram(nodes, edges, self.caption, groups=[*self._groups()])

    def _groups(self) -> Iterator[Group]:
        places = {self.network.variables[v].name: i for v, i in self.drawn.items()}
        for family, members in self.network.members.families.items():
            nodes = [places[name] for name in members if name in places]
            if nodes and len(members) > 1:
                part = f": {len(nodes):,} of {len(members):,}" * (len(nodes) < len(members))
                yield Group(family + part, nodes)

    def _node(
        self, v: int, belief: Marginal | str | None, prior: Marginal | str | None, tables: bool
    ) -> Node:
        variable, kind = self.network.variables[v], cast(Kind, self.before.network.cpds[v].kind)
        rows, notes = [], []
        if isinstance(belief, dict):
            before = prior.items() if isinstance(prior, dict) else ()
            marks = {state: p for state, p in before if isinstance(p, float)}
            rows = [Row(state, p, marks.get(state)) for state, p in belief.items()]
        elif belief is not None:
            rows, notes = list(map(Row, variable.states)), [belief] * (kind != "decision")
        sides = (sum(u not in self.drawn for u in each[v]) for each in (self.sources, self.targets))
        on_path, evidence = v in self.path or v in self.ends, self.evidence.get(v, "")
        table = table_of(self.network, v) if tables else None
        if kind == "decision" and evidence in ("observed", "forced"):
            evidence = "chosen"
        return Node(variable.name, kind, evidence, rows, table, notes + _hidden(*sides), on_path)

    def _advised(self, nodes: list[Node]) -> list[Node]:
        """The nodes, with the best way to make each open decision, where that can be had."""
        from probkb.decisions.decisions import decide

        if not self.network.utilities:
            return nodes
        try:
            choice = decide(Query(self.beliefs, given=self.given))
        except (ModelError, TooLarge) as error:
            self.caption.append(f"No best options: {error.message}")
            return nodes
        self.caption.append(f"Expected utility, deciding best: {number(choice.utility)}")
        return [_with_advice(node, choice) for node in nodes]

    def _edges(self) -> Iterator[Edge]:
        walked = set(map(frozenset, pairwise(self.path)))
        for v, head in self.drawn.items():
            kind: Any = "information" if v in self.network.decisions else "cause"
            for u in self.sources[v]:
                if u in self.drawn:
                    yield Edge(self.drawn[u], head, kind, {u, v} in walked)
        for u, fact, v in zip(self.path, self.path[1:], self.path[2:]):
            if fact in self.graph.facts:
                yield Edge(self.drawn[u], self.drawn[v], "fact", on_path=True)

    def _named(self, variables: Iterable[int]) -> str:
        return listed(map(self.network.quoted, variables), 4)


def _few_of_each(
    variables: Iterable[int], families: Mapping[int, str], needed: Iterable[int]
) -> Iterator[int]:
    """The variables without the later members of a large family, unless those are needed."""
    met, kept = Counter[str | int](), set(needed)
    for v in variables:
        met[family := families.get(v, v)] += 1
        if met[family] <= FEW_MEMBERS or v in kept:
            yield v


def _with_advice(node: Node, choice: Choice) -> Node:
    if node.kind != "decision" or node.name not in choice.policy:
        return node
    if node.name in choice.best:
        options, best = choice.options[node.name], choice.best[node.name]
        rows = [Row(option, utility=u, is_best=option == best) for option, u in options.items()]
        return replace(node, rows=rows, notes=["expected utilities", *node.notes])
    return replace(node, rows=(), table=policy_table(choice.policy[node.name]))


def _utility_groups(network: Network) -> dict[Collection[int], list[Utility]]:
    """A node for each largest set of variables that some utility mentions."""
    scopes = [frozenset(network.mentioned(each.sentence)) for each in network.utilities]
    widest = sorted(dict.fromkeys(scopes), key=len, reverse=True)
    homes = {scope: next(filter(scope.issubset, widest)) for scope in widest}
    groups: dict[Collection[int], list[Utility]] = {}
    for scope, utility in zip(scopes, network.utilities):
        groups.setdefault(homes[scope], []).append(utility)
    return groups


def _hidden(parent: int, child: int = 0) -> list[str]:
    parts = [how_many(parent, "parent")] * (parent > 0)
    parts += [f"{child:,} child{'ren' * (child > 1)}"] * (child > 0)
    return [f"{' and '.join(parts)} not shown"] * bool(parts)
