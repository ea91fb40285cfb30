"""The names of a step's variables, and whether all late steps are alike."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from probkb.errors import ModelError, ProbKBError
from probkb.logic.indices import index_names
from probkb.logic.members import inner_loops
from probkb.logic.mentions import is_linear, words_in
from probkb.logic.sentences import replaced
from probkb.logic.statements import Written, trees_in
from probkb.logic.tree import Atom, Expr, walk
from probkb.model.building.expansion import Expansion, step_clause
from probkb.model.building.unrolling import unrolled
from probkb.model.lowering.helpers import implicit
from probkb.model.network import Network
from probkb.model.variables.families import Timeline

_FAR = 10**9
_DIFFER = "the steps differ, or look ever further back"


class Irregular(ModelError):
    """The model has no belief state of one size that moves by one rule."""


class Pattern(NamedTuple):
    """What late steps share: how far they look back, and the variables that all of them use."""

    memory: int
    fixed: frozenset[str]


def timeline_of(network: Network) -> Timeline:
    if network.families.timeline is None:
        raise ModelError(
            "this model has no steps in time: give it a range without an end, as in "
            "P(Rain[t] | Rain[t-1]) = 0.7 for t in 1.. (for rows that are apart, use score)"
        )
    if formulas := (longer := unrolled(network, network.families.last + 2)).derived(implicit):
        raise ModelError(
            f"{longer.quoted(min(formulas))} has a formula over continuous variables or counts, "
            "which filter, smooth and track do not take: tell the readings, and ask about any step"
        )
    return network.families.timeline


def pattern_of(network: Network) -> Pattern:
    """Found by writing out a step far away, and comparing the first late steps with it."""
    timeline = timeline_of(network)
    for written, _ in timeline.statements:
        _require_alike(written)

    def trees_at(step: int) -> list[Expr]:
        expansion = Expansion(network.families, network.names.names, network.params)
        expansion.add_steps(range(step, step + 1))
        return [tree for each in expansion.instances() for tree in trees_in(each.statement)]

    try:
        far = trees_at(_FAR)
    except ProbKBError:
        raise Irregular(_DIFFER) from None
    least = network.families.least.step
    steps = {
        part: step
        for tree in far
        for part in walk(tree)
        if isinstance(part, Atom) and (step := timeline.step_of(part.variable)) is not None
    }
    lags = {atom: _FAR - step for atom, step in steps.items() if step > least}
    if (memory := max([0, *lags.values()])) > _FAR // 4:
        raise Irregular(_DIFFER)
    for near in least + memory + 1, least + memory + 2:
        moved: dict[Expr, Expr] = {
            atom: atom.renamed(timeline.moved(atom.variable, near - lag))
            for atom, lag in lags.items()
        }
        if Counter(replaced(tree, moved) for tree in far) != Counter(trees_at(near)):
            raise Irregular(_DIFFER)
    return Pattern(memory, frozenset(atom.variable for atom in steps if atom not in lags))


def _require_alike(written: Written) -> None:
    """Refuse a statement that may single out some step, as `if t != 50` and `t % 7` do.

    Comparing a few steps would not show that. So the step may only be added to, in an index or in
    the range of an inner loop, whose own index then moves with it.
    """
    trees, moving = trees_in(written.statement), set(step_clause(written).targets)
    inner = [clause for nest in inner_loops(trees) for clause in nest]
    tested = Irregular("the steps differ, since a clause tests the step", written.place)
    if index_names(*(clause.of for clause in written.clauses)) & moving:
        raise tested
    for clause in inner:
        if index_names(clause.of) & moving:
            if not clause.targets:
                raise tested
            moving.update(clause.targets)
    parts = [part for tree in trees for part in walk(tree)]
    indices = [index for part in parts if isinstance(part, Atom) for index in part.indices]
    words = words_in(parts).union(getattr(written.statement, "options", ()))
    if words & moving or not is_linear([*indices, *(clause.of for clause in inner)], moving):
        raise Irregular(_DIFFER, written.place)
