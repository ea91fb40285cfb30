"""What the graph alone says: d-separation, and the Markov blanket."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from probkb.display.report import Report, Result
from probkb.errors import ModelError
from probkb.logic import formula
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Independence, Is, Name
from probkb.model.building.unrolling import memory, unrolled
from probkb.model.facts import Fact
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.queries.query import Query

# A node, and whether it was entered from one of its parents. None is from a child in its own cycle.
Visit = tuple[int, bool | None]


@dataclass(frozen=True)
class Separation(Result):
    """Truthy if no path is open. Otherwise `path` names the variables along a shortest one.

    `arrows` draws that path, with any fact that joins two of its variables in square brackets.

    Each argument of `independent` is a name, a list of names, or text with commas. `given` may hold
    sentences too. In those and in the facts, a conjunct such as `Alarm`, `Weather = rain` or
    `Temp = 38.2` observes its variable. Any other, and a soft fact, is an observed child of its
    variables. So `A or B` ties A to B, and a soft fact blocks nothing. A decision counts as a
    variable with no parents.

    Separation implies independence whatever the numbers. An open path only allows dependence: to
    ask about the numbers themselves, use `prove`.
    """

    claim: str
    path: tuple[str, ...] = ()
    arrows: str = ""

    def __bool__(self) -> bool:
        return not self.path

    def __repr__(self) -> str:
        return "<Separation: True>" if self else f"<Separation: False, open path {self.arrows}>"

    def reports(self, most: int | None = None) -> list[Report]:
        verdict = "yes, every path is blocked" if self else f"no, {self.arrows} is open"
        return [Report(f"{self.claim}: {verdict}")]

    def to_json(self) -> dict[str, object]:
        return {"claim": self.claim, "independent": bool(self), "path": list(self.path)}


class EvidenceGraph:
    """A network's graph with facts in it.

    A conjunct that fixes a variable's state observes that variable. Any other conjunct, and any
    soft fact, is an observed child of its variables: a node numbered past the network's own.
    """

    def __init__(self, network: Network, facts: Iterable[Fact] = ()) -> None:
        self.network = network
        self.parents, self.children = list(network.parents), list(map(list, network.children))
        self.observed: set[int] = set()
        self.above: set[int] = set()  # the observed and their ancestors: the open colliders
        self.facts: dict[int, Fact] = {}
        for fact in facts:
            self.add(fact)

    def add(self, fact: Fact) -> None:
        network = self.network
        if fact.kind != "hard":
            self._add_child(fact, network.mentioned(fact.sentence))
            return
        for part in conjuncts(fact.sentence):
            variables = network.mentioned(part)
            if all(network.sizes[v] for v in variables):
                for each in formula.conjuncts(bind(part, network)):
                    if isinstance(each, formula.Atom) and each.states.bit_count() == 1:
                        self.observe(each.variable)
                    else:
                        self._add_child(Fact(part), list(formula.sizes(each)))
            elif isinstance(part, Is) and len(part.states) == 1:  # a continuous variable's value
                self.observe(variables[0])
            else:
                self._add_child(Fact(part), variables)

    def observe(self, node: int) -> None:
        self.observed.add(node)
        waiting = [node]
        while waiting:
            if (v := waiting.pop()) not in self.above:
                self.above.add(v)
                waiting += self.parents[v]

    def _add_child(self, fact: Fact, variables: Sequence[int]) -> None:
        node = len(self.parents)
        self.parents.append(tuple(variables))
        self.children.append([])
        self.observe(node)
        self.facts[node] = fact
        for v in variables:
            self.children[v].append(node)

    def open_paths(self, starts: Iterable[int]) -> dict[Visit, Visit | None]:
        """The Bayes-ball search, breadth first.

        It maps each visit that an open path makes, nearest first, to the visit before it. An
        observed member of a cycle blocks only the arrows that leave the cycle, which is Forré and
        Mooij's σ-separation.
        """
        cycles = self.network.cycles
        before: dict[Visit, Visit | None] = {
            (v, False): None for v in starts if v not in self.observed
        }
        waiting = deque(before)
        while waiting:
            v, from_parent = visit = waiting.popleft()
            is_hidden = v not in self.observed
            cycle, onward = cycles.get(v, ()), list[Visit]()
            may_pass = is_hidden or from_parent is None
            if may_pass or (cycle and from_parent):
                onward += [
                    (u, True) for u in self.children[v] if is_hidden or cycles.get(u) is cycle
                ]
            if v in self.above if from_parent else may_pass:
                onward += [(u, None if cycles.get(u) is cycle else False) for u in self.parents[v]]
            for step in onward:
                if step not in before:
                    before[step] = visit
                    waiting.append(step)
        return before

    def open_path(self, starts: Iterable[int], ends: Collection[int]) -> list[Visit]:
        """A shortest open path, or none."""
        before, path = self.open_paths(starts), []
        visit = next((at for at in before if at[0] in ends and at[0] not in self.observed), None)
        while visit is not None:
            path.append(visit)
            visit = before[visit]
        return path[::-1]

    def arrows(self, path: Sequence[Visit]) -> str:
        steps = [
            (" -> " if from_parent else " <- ") * (i > 0)
            + (f"[{self.facts[v]}]" if v in self.facts else self.network.quoted(v))
            for i, (v, from_parent) in enumerate(path)
        ]
        return "".join(steps if len(steps) <= 20 else [*steps[:10], " …", *steps[-5:]])


def independent(query: Query) -> Separation:
    """Whether the query's first two lists are d-separated by its third, and by the facts."""
    network, graph = query.network, EvidenceGraph(query.network, query.beliefs.facts)
    x, y, given = query.lists
    xs, ys = query.positions(x), query.positions(y)
    if not xs or not ys:
        raise ModelError("independence is between two groups of variables: name one on each side")

    def spelled(v: int) -> Name:
        return Name(network.variables[v].name)

    conditions = list(given)
    for i, part in enumerate(given):
        if isinstance(part, Name):
            graph.observe(v := network.index(part.variable))
            conditions[i] = spelled(v)
        else:
            graph.add(Fact(part))
    path = graph.open_path(xs, set(ys))
    claim = Independence(tuple(map(spelled, xs)), tuple(map(spelled, ys)), tuple(conditions))
    names = network.names_of(v for v, _ in path if v not in graph.facts)
    return Separation(str(claim), names, graph.arrows(path))


def parents(query: Query) -> tuple[str, ...]:
    """The names of the parents of the query's variables, without repeats."""
    network = query.network
    return network.names_of(dict.fromkeys(p for v in query.variables for p in network.parents[v]))


def markov_blanket(query: Query) -> set[str]:
    """The parents, children and children's other parents, with each fact as a child.

    A cycle counts as one variable, whose other members are in the blanket too.
    """
    network = query.network  # In time, a variable's children are in later steps too.
    network = unrolled(network, network.families.last + (memory(network) or 0))
    graph, own = EvidenceGraph(network, query.beliefs.facts), set(query.variables)
    family = own | {child for v in own for child in graph.children[v]}
    family.update(*{network.cycles[v] for v in family if v in network.cycles})
    blanket = family.union(*(graph.parents[v] for v in family)) - own
    return set(network.names_of(blanket - graph.facts.keys()))
