"""A ProbLog program as `.kb` text. ProbLog's own grounder leaves facts, `and`s and `or`s.

Each ground atom becomes a variable, which is a definition, or a noisy-or if some of its rules have
probabilities. An annotated disjunction becomes one more variable, with a state for each head.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from probkb.errors import ModelError, extra
from probkb.logic.words import in_quotes, number_text, quote
from probkb.model.variables.names import primed

_ROUNDING = Fraction(1, 10**9)  # Heads whose probabilities miss 1 by less leave no other case.


def kb_text(program: str) -> str:
    problog = extra("problog", "problog")
    try:
        source = problog.program.PrologString(program)
        ground = problog.formula.LogicFormula.create_from(
            source, label_all=True, avoid_name_clash=True, keep_order=True
        )
        return "".join(f"{line}\n" for line in _Translation(ground).statements())
    except problog.errors.ProbLogError as error:
        raise ModelError(f"ProbLog cannot ground this program: {error}") from None


class _Translation:
    """ProbLog numbers its nodes from 1. A literal is a number or its negative, 0 or None."""

    def __init__(self, ground: Any) -> None:
        nodes = {i: node for i, node, _ in ground}
        same = _first_alike(nodes)
        self._nodes = {
            i: node
            if _kind(node) == "atom"
            else node._replace(children=(*dict.fromkeys(map(same.get, node.children)),))
            for i, node in nodes.items()
            if same[i] == i
        }
        self._evidence = [each for each in ground.evidence_all() if each[2]]
        self._asked = {str(x): same[i] for x, i, *_ in (*ground.queries(), *self._evidence)}
        if not self._asked:
            raise ModelError("ProbLog grounds only what is asked: add a line such as query(wet).")
        children = (x for node in self._nodes.values() for x in getattr(node, "children", ()))
        self._uses = Counter(abs(x or 0) for x in (*children, *self._asked.values()))
        self._taken = set(self._asked)
        self._names: dict[int, str] = {}
        for i, node in reversed(self._nodes.items()):  # An atom comes after its rules' own nodes.
            name = _own_name(node)
            if name and (name not in self._taken or self._asked.get(name) == i):
                self._names[i] = name
                self._taken.add(name)
        groups = defaultdict(list)
        for i, node in self._nodes.items():
            if getattr(node, "group", None) is not None and not node.is_extra:
                groups[node.group].append(i)
        self._disjunctions = [own for own in groups.values() if own[1:]]
        # For each head of those, the sentence that says that it is chosen.
        self._heads = {i: "" for own in self._disjunctions for i in own}
        for i in self._names:  # An atom whose one rule is a bare choice stands for that choice.
            (x, *more), node = getattr(self._nodes[i], "children", [0]), self._nodes[i]
            if not more and self._is_unnamed(x, "atom"):
                self._nodes[i], self._nodes[x] = self._nodes[x], node._replace(children=(i,))
        self._due = sorted(self._names)

    def statements(self) -> Iterator[str]:
        for heads in self._disjunctions:
            yield self._disjunction(heads)
        for i in self._due:  # The list grows as nodes turn out to need a name.
            yield self._statement(i)
        for name, literal in self._asked.items():
            if self._names.get(literal) != name:
                yield f"{quote(name)} := {self._sentence(literal)}"
        for name, _, value in self._evidence:
            yield f"tell {'not ' * (value < 0)}{quote(str(name))}"

    def _disjunction(self, heads: list[int]) -> str:
        states = [str(self._nodes[i].name.args[2]) for i in heads]
        name, row = quote(primed("; ".join(states), self._taken)), dict[str, Fraction]()
        taken: set[str] = set()
        for i, state in zip(heads, states):
            row[state := primed(state, taken)] = self._chance(i)
            self._heads[i] = f"{name} = {in_quotes(state)}"
        if (rest := 1 - sum(row.values(), Fraction(0))) > _ROUNDING:
            row["none of these"] = rest
        entries = ", ".join(f"{in_quotes(state)}: {number_text(p)}" for state, p in row.items())
        return f"P({name}) = {{{entries}}}"

    def _statement(self, i: int) -> str:
        name, node = quote(self._names[i]), self._nodes[i]
        if _kind(node) == "atom":
            return f"P({name}) = {number_text(self._chance(i))}"
        causes = []
        for rule in node.children if _kind(node) == "disj" else [i]:
            body = self._conjuncts(rule, is_own=rule == i and _kind(node) == "conj")
            coin = next((x for x in body if self._is_private(x, "atom")), None)
            sentence = " and ".join(self._sentence(x) for x in body if x != coin or not x)
            causes.append((sentence or "true", self._chance(coin) if coin else Fraction(1)))
        if all(p == 1 for _, p in causes):
            return f"{name} := {' or '.join(sentence for sentence, _ in causes)}"
        if [sentence for sentence, _ in causes] == ["true"]:
            return f"P({name}) = {number_text(causes[0][1])}"
        pairs = (f"{sentence}: {number_text(p)}" for sentence, p in causes)
        return f"P({name}) = noisy_or({', '.join(pairs)})"

    def _is_unnamed(self, literal: int, kind: str) -> bool:
        is_free = literal in self._nodes and not (literal in self._names or literal in self._heads)
        return is_free and _kind(self._nodes[literal]) == kind

    def _is_private(self, literal: int, kind: str) -> bool:
        """Whether it is a node of this kind that has no name, and that just one other node uses."""
        return self._is_unnamed(literal, kind) and self._uses[literal] == 1

    def _conjuncts(self, literal: int, is_own: bool = False) -> list[int]:
        if not (is_own or self._is_private(literal, "conj")):
            return [literal]
        return [x for child in self._nodes[literal].children for x in self._conjuncts(child)]

    def _sentence(self, literal: int | None, within: tuple[int, ...] = ()) -> str:
        """A node without a name is spelled out, unless it is shared, or lies `within` itself."""
        if not literal:
            return "false" if literal is None else "true"
        if literal < 0:
            return f"not {self._sentence(-literal, within)}"
        if literal in self._heads:
            return f"({self._heads[literal]})"
        node = self._nodes[literal]
        children = list(getattr(node, "children", ()))
        if literal not in self._names:
            is_short = len(children) == 1 or (children and self._uses[literal] == 1)
            if is_short and literal not in within:
                parts = [self._sentence(child, (*within, literal)) for child in children]
                word = " and " if _kind(node) == "conj" else " or "
                return f"({word.join(parts)})" if parts[1:] else parts[0]
            self._names[literal] = primed(str(node.name or f"part {literal}"), self._taken)
            self._due.append(literal)
        return quote(self._names[literal])

    def _chance(self, i: int) -> Fraction:
        """The probability as it was written, so that 1/3 stays a third."""
        term = self._nodes[i].probability
        if getattr(term, "functor", "?") in ("?", "t"):
            raise ModelError(
                f"{self._nodes[i].name} is a decision, or has a probability that is to be learned: "
                "give it a number"
            )
        number = Fraction(repr(float(term)))  # ProbLog works it out, or says why it cannot.
        if str(term.functor).strip("'") != "/":
            return number
        top, bottom = (Fraction(repr(float(part))) for part in term.args)
        return top / bottom


def _first_alike(nodes: dict[int, Any]) -> dict[Any, Any]:
    """For each literal, the first that has the same name and is made of the same parts.

    ProbLog grounds an atom again for each way of calling it. Partition refinement finds the copies.
    """
    keys: dict[int, object] = {
        i: i if _kind(x) == "atom" else str(x.name) for i, x in nodes.items()
    }
    before = None
    while True:
        firsts: dict[object, int] = {}
        same: dict[Any, Any] = {i: firsts.setdefault(key, i) for i, key in keys.items()}
        same |= {-i: -first for i, first in same.items()} | {0: 0, None: None}
        if same == before:
            return same
        for i, node in nodes.items():
            keys[i] = same[i], _kind(node), frozenset(map(same.get, getattr(node, "children", ())))
        before = same


def _kind(node: Any) -> str:
    return type(node).__name__


def _own_name(node: Any) -> str:
    """The ground atom that a node stands for, unless ProbLog made the node for its own use."""
    if node.name is None or getattr(node, "group", None) is not None:
        return ""
    return "" if re.fullmatch(r"body_[0-9]+|_.*", str(node.name.functor)) else str(node.name)
