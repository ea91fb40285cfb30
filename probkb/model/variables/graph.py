"""A network's variables and arrows, without its numbers. It is all that a CPD needs to know."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Self, TypeVar

from probkb.errors import ModelError, Place, UnknownName
from probkb.logic.sentences import names_in
from probkb.logic.tree import Expr
from probkb.logic.words import quote, quote_state, spelled
from probkb.model.variables.families import Members
from probkb.model.variables.names import Names, Params, repeated
from probkb.model.variables.variable import Variable

T = TypeVar("T")


class Graph:
    """Variables are known by their position in `variables`. Nothing changes once it is made."""

    parents: tuple[tuple[int, ...], ...]
    aliases: Mapping[Expr, Expr] = {}  # for some comparisons, a threshold that says the same

    def __init__(
        self, variables: Iterable[Variable], params: Mapping[str, Fraction | None] | None = None
    ) -> None:
        self.variables, self.params = tuple(variables), Params({} if params is None else params)
        self.names = Names([variable.name for variable in self.variables])
        if len(self.names.exact) < len(self.variables):
            twice = quote(repeated(self.names.names) or "")
            raise ModelError(f"there are two variables named {twice}")
        self.sizes = tuple([len(variable.states) for variable in self.variables])
        self._derived: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.variables)

    def index(self, name: object) -> int:
        """The position of the variable with this name, which is text or a sympy symbol."""
        word = name if isinstance(name, str) else spelled(name)
        if (found := self.names.find(word)) is not None:
            return found
        raise self._missing(word)

    def variable(self, name: object) -> Variable:
        return self.variables[self.index(name)]

    def quoted(self, v: int) -> str:
        """A variable's name as a sentence spells it."""
        return quote(self.variables[v].name)

    def parent_variables(self, v: int) -> list[Variable]:
        return [self.variables[parent] for parent in self.parents[v]]

    def names_of(self, variables: Iterable[int]) -> tuple[str, ...]:
        return tuple([self.names.names[v] for v in variables])

    def parent_names(self, v: int) -> tuple[str, ...]:
        return self.names_of(self.parents[v])

    def place(self, v: int) -> Place | None:
        """Where a variable is stated, if that is known."""
        return None

    def mentioned(self, *sentences: Expr | None) -> list[int]:
        """The variables of some resolved sentences, in written order and without repeats."""
        return list(dict.fromkeys(map(self.index, names_in(*sentences))))

    def _missing(self, word: str) -> UnknownName:
        family, bracket, _ = word.partition("[")
        advice = self.params.missing(word).message if word in self.params.fixed else ""
        if members := self.members.advice(family):
            advice = f"{'no statement defines it' if bracket else 'it needs indices'}; {members}"
        elif bracket and family in ("P", "Pr"):
            advice = "for a probability, use round brackets"
        error = self.names.missing(word, self.params, advice)
        if not advice and (owner := next((x for x in self.variables if word in x.states), None)):
            error.message += f" ({quote(owner.name)} = {quote_state(word)} names that state)"
        return error

    @cached_property
    def members(self) -> Members:
        """`members.families[family][name]` is the indices of each variable that has some."""
        return Members(self.names.names)

    def derived(self, make: Callable[[Self], T]) -> T:
        """`make(self)`, worked out once."""
        if make not in self._derived:
            self._derived.setdefault(make, make(self))
        result: T = self._derived[make]
        return result

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(tuple, inverted(self.parents)))

    def ancestors(self, variables: Iterable[int]) -> set[int]:
        """These variables and all that they depend on."""
        return reachable(variables, self.parents)

    def descendants(self, variables: Iterable[int]) -> set[int]:
        """These variables and all that depend on them."""
        return reachable(variables, self.children)


def inverted(links: Sequence[Sequence[int]]) -> list[list[int]]:
    """For each node, those that link to it. From parents, it gives children."""
    found: list[list[int]] = [[] for _ in links]
    for v, own in enumerate(links):
        for u in own:
            found[u].append(v)
    return found


def reachable(
    start: Iterable[T], links: Sequence[Sequence[T]] | Callable[[T], Iterable[T]]
) -> set[T]:
    """These nodes, and all that a path leads to. `links` gives each node's next nodes."""
    next_nodes: Any = links if callable(links) else links.__getitem__
    found = set(start)
    waiting = list(found)
    while waiting:
        for v in next_nodes(waiting.pop()):
            if v not in found:
                found.add(v)
                waiting.append(v)
    return found


def components(items: Iterable[T], scope_of: Callable[[T], Sequence[Hashable]]) -> list[list[T]]:
    """The items in groups whose scopes share nothing: the connected components, by union-find.

    Groups come in the order of their first items. An item with an empty scope is in no group.
    """
    scoped = [(item, scope) for item in items if (scope := scope_of(item))]
    leader = {v: v for _, scope in scoped for v in scope}

    def find(v: Hashable) -> Hashable:
        while leader[v] != v:
            leader[v] = leader[leader[v]]
            v = leader[v]
        return v

    for _, scope in scoped:
        for v in scope[1:]:
            leader[find(v)] = find(scope[0])
    groups = defaultdict(list)
    for item, scope in scoped:
        groups[find(scope[0])].append(item)
    return list(groups.values())


def strong_components(links: Sequence[Sequence[int]]) -> list[list[int]]:
    """The nodes in groups that all lead to one another, by Kosaraju's two searches.

    `links` gives each node's parents, and a group comes after those of its parents.
    """
    children = inverted(links)
    finished, seen, waiting = [], set(), list(range(len(links)))
    while waiting:
        if (v := waiting.pop()) < 0:
            finished.append(~v)
        elif v not in seen:
            seen.add(v)
            waiting += [~v, *children[v]]
    groups = []
    for v in reversed(finished):
        if v in seen:
            groups.append(sorted(reachable([v], lambda u: seen.intersection(links[u]))))
            seen.difference_update(groups[-1])
    return groups


def linked(
    start: Iterable[int], scopes: Sequence[Iterable[int]], blocked: Container[int]
) -> tuple[list[int], set[int]]:
    """The variables that a chain of scopes ties to these, and the positions of those scopes.

    No chain passes through a `blocked` variable. The search is breadth first, so the nearest
    variables come first.
    """
    holders = defaultdict(list)
    for position, scope in enumerate(scopes):
        for v in scope:
            holders[v].append(position)
    found = [v for v in dict.fromkeys(start) if v not in blocked]
    seen, used = set(found), set()
    for v in found:  # The list grows as it is read, and so serves as the queue.
        for position in holders[v]:
            if position not in used:
                used.add(position)
                for u in scopes[position]:
                    if u not in seen and u not in blocked:
                        seen.add(u)
                        found.append(u)
    return found, used
