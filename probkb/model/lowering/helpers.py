"""`A < B` becomes a threshold on a helper variable that is defined as `A - B`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from math import prod

from probkb.errors import ModelError, located
from probkb.logic.arithmetic import RELATIONS
from probkb.logic.questions import operation
from probkb.logic.sentences import flipped, negation, truth
from probkb.logic.tree import (
    ZERO,
    And,
    Call,
    Compare,
    Expr,
    Name,
    Number,
    Sentence,
    Threshold,
    walk,
)
from probkb.model.cpds import CPD
from probkb.model.cpds.formula import TermCPD
from probkb.model.formulas.linear import collected, operands, require_term, weighted_sum
from probkb.model.formulas.terms import has_words, numbers_of
from probkb.model.formulas.utilities import Utility
from probkb.model.network import Network
from probkb.model.variables.variable import CountedTerm, Variable

_MANY_STATES, _MANY_PAIRS, _MANY_CELLS = 32, 500_000, 1e10


def comparisons(*sentences: Expr) -> list[Compare]:
    return [part for sentence in sentences for part in walk(sentence) if type(part) is Compare]


def compares_unlisted(network: Network, *sentences: Expr) -> bool:
    """Whether a comparison uses the value of a variable that has no list of states."""
    used = operands(*(side for each in comparisons(*sentences) for side in each.args))
    return not all(network.variable(name).states for name in used)


def has_many_states(network: Network) -> bool:
    return max(network.sizes, default=0) >= _MANY_STATES


def is_too_wide(network: Network, sentences: Iterable[Expr], seen: Iterable[int] = ()) -> bool:
    """Whether so many large variables are compared with each other that no table could hold them.

    That is told without writing the comparisons out, which alone would take long. Variables are
    peeled off, the least tied first. The largest tie met bounds what elimination needs from below.
    """
    sizes, ties, pairs = network.sizes, defaultdict[int, set[int]](set), 0
    for each in comparisons(*sentences):
        for a, b in combinations(set(network.mentioned(each)).difference(seen), 2):
            if min(sizes[a], sizes[b]) >= _MANY_STATES:
                pairs += sizes[a] * sizes[b] * (b not in ties[a])
                ties[a] |= {a, b}
                ties[b] |= {a, b}
    while ties and pairs > _MANY_PAIRS:
        v = min(ties, key=lambda u: len(ties[u]))
        if prod(sizes[u] for u in ties[v]) > _MANY_CELLS:
            return True
        for u in ties.pop(v) - {v}:
            ties[u].remove(v)
    return False


def implicit(network: Network) -> set[int]:
    """The variables whose CPDs have to be worked out for each question. Use through `derived`."""
    found = {v for v, cpd in enumerate(network.cpds) if not cpd.is_explicit(network, v)}
    for v in {child for u in network.continuous for child in network.children[u]}:
        with located(network.place(v)):
            found.update([v] * compares_unlisted(network, *network.cpds[v].sentences))
    return found | network.derived(too_wide)


def too_wide(network: Network) -> set[int]:
    if not network.derived(has_many_states):
        return set()
    many = (v for v, parents in enumerate(network.parents) if len(parents) > 1)
    return {v for v in many if is_too_wide(network, network.cpds[v].sentences[:1])}


class _Helpers:
    """Comparisons of one linear combination share a helper, however each is written."""

    def __init__(self, network: Network, every: bool) -> None:
        self._network, self._every = network, every
        self.aliases: dict[Expr, Expr] = dict(network.aliases)
        self.nodes: dict[str, tuple[Variable, TermCPD]] = {}

    def rewritten(self, part: Expr) -> Expr:
        if type(part) is not Compare:
            return part.map(self.rewritten)
        if part not in self.aliases:
            variables = list(map(self._network.variable, operands(*part.args)))
            is_listed = all(variable.states for variable in variables)
            inner = part.map(self.rewritten)
            if is_listed and (not self._every or has_words(part.args, self._network.variable)):
                return inner
            for side in part.args:
                require_term(side)
            for variable in variables:
                if variable.states:
                    numbers_of(variable)  # It refuses words.
            gap = operation(inner.args[0], "-", inner.args[1])
            self.aliases[part] = self._threshold(gap, part.relations[0], part)
        return self.aliases[part]

    def _threshold(self, gap: Expr, relation: str, written: Compare) -> Sentence:
        """The sentence that the gap is so related to 0."""
        parts, constant = collected(gap)
        if not parts:
            return truth(RELATIONS[relation](constant, 0))
        first, *others = sorted(parts, key=str)
        relation = flipped(relation) if parts[first] < 0 else relation
        edge = -constant / parts[first]
        if isinstance(first, Call) and first.word == "abs" and not others and relation[0] in "<>":
            within = relation if relation[0] == "<" else "<" + "=" * (relation == ">")
            sides = first.args[0], operation(ZERO, "-", first.args[0])
            gaps = (operation(side, "-", Number(edge)) for side in sides)
            inside = And(tuple(self._threshold(each, within, written) for each in gaps))
            return inside if relation[0] == "<" else negation(inside)
        variable = self._variable(
            weighted_sum({x: parts[x] / parts[first] for x in (first, *others)})
        )
        if relation not in ("=", "!="):
            return Threshold(variable.name, relation, edge)
        if not (variable.states or variable.is_count):
            raise ModelError(
                f"{written} is about continuous variables, where an equation has probability 0: "
                "compare with < or >. To give a reading of a term, name the term with :="
            )
        equal = And(tuple(Threshold(variable.name, sign, edge) for sign in (">=", "<=")))
        return equal if relation == "=" else negation(equal)

    def _variable(self, term: Expr) -> Variable:
        network = self._network
        if isinstance(term, Name):
            return network.variable(term.variable)
        if (name := f"({term})") in network.names.exact:
            return network.variable(name)
        is_discrete = all(x.states or x.is_count for x in map(network.variable, operands(term)))
        variable = CountedTerm(name, ()) if is_discrete else Variable(name, ())
        return self.nodes.setdefault(name, (variable, TermCPD(term)))[0]

    def extended(self, cpds: Sequence[CPD], utilities: Sequence[Utility]) -> Network:
        network, nodes = self._network, self.nodes.values()
        return network.changed(
            variables=[*network.variables, *(variable for variable, _ in nodes)],
            cpds=[*cpds, *(cpd for _, cpd in nodes)],
            aliases=self.aliases,
            parents=network.kept_parents(cpds),
            utilities=utilities,
        )


def _own(network: Network, every: bool = False) -> Network:
    """The network with helpers for the comparisons in its own CPDs and utilities."""
    helpers, cpds = _Helpers(network, every), list(network.cpds)
    for v in range(len(network)) if every else network.derived(implicit):
        if comparisons(*(cpd := cpds[v]).sentences):
            with located(cpd.place):
                # A term's rows no longer spell the term, once each is a threshold.
                plain = cpd.with_numbers(cpd.numbers) if every and cpd.has_numbers else cpd
                cpds[v] = plain.rewritten(helpers.rewritten)
    utilities = []
    for utility in network.utilities:
        with located(utility.place):
            utilities.append(replace(utility, sentence=helpers.rewritten(utility.sentence)))
    return helpers.extended(cpds, utilities) if helpers.aliases else network


def _every_own(network: Network) -> Network:
    return _own(network, True)


def with_helpers(network: Network, sentences: Iterable[Expr], every: bool = False) -> Network:
    """The network with helpers after its own variables, and with `aliases` for these sentences.

    With `every`, comparisons of variables that have states get helpers too.
    """
    network = network.derived(_every_own if every else _own)
    helpers = _Helpers(network, every)
    for each in comparisons(*sentences):
        helpers.rewritten(each)
    has_more = len(helpers.aliases) > len(network.aliases)
    return helpers.extended(network.cpds, network.utilities) if has_more else network


def aliased(network: Network, tree: Expr) -> Expr:
    """The tree with thresholds in the place of those comparisons that have helpers."""
    if not network.aliases:
        return tree
    return network.aliases.get(tree) or tree.map(lambda part: aliased(network, part))
