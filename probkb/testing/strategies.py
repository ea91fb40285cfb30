"""Hypothesis strategies for sentences and networks."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import chain
from math import prod
from typing import TYPE_CHECKING

from sympy.logic.boolalg import Boolean

from probkb.errors import extra
from probkb.knowledge_base import KnowledgeBase
from probkb.model.building.builder import Model
from probkb.model.variables.variable import BOOLEAN
from probkb.testing.vocabulary import CONNECTIVES, Connective, Symbols, arity, atoms_by_variable

if TYPE_CHECKING:
    from hypothesis import strategies as st
else:
    st = extra("hypothesis.strategies", "testing")


def sentences(
    variables: Symbols, *, max_atoms: int = 8, connectives: Sequence[Connective] = CONNECTIVES
) -> st.SearchStrategy[Boolean]:
    """sympy sentences over symbols, names, `{name: states}` or a knowledge base's variables."""

    def compound(parts: st.SearchStrategy[Boolean]) -> st.SearchStrategy[Boolean]:
        return st.sampled_from(connectives).flatmap(lambda c: st.builds(c, *[parts] * arity(c)))

    atoms = list(chain(*atoms_by_variable(variables)))
    return st.recursive(st.sampled_from(atoms), compound, max_leaves=max_atoms)


def networks(
    *,
    min_variables: int = 1,
    max_variables: int = 5,
    max_states: int = 3,
    max_parents: int = 2,
    zeros: bool = True,
) -> st.SearchStrategy[KnowledgeBase]:
    """Knowledge bases over V0, V1, …, with exact tables. With `zeros`, some entries may be 0."""

    @st.composite
    def network(draw: st.DrawFn) -> KnowledgeBase:
        model, sizes = Model(), dict[str, int]()
        for i in range(draw(st.integers(min_variables, max_variables))):
            size = draw(st.integers(2, max_states))
            earlier = st.sampled_from(list(sizes)) if sizes else st.nothing()
            parents = draw(st.lists(earlier, max_size=min(i, max_parents), unique=True))
            rows = [draw(_rows(size, zeros)) for _ in range(prod(map(sizes.__getitem__, parents)))]
            states = BOOLEAN if size == 2 else [f"s{k}" for k in range(size)]
            model.table(f"V{i}", rows, states, parents)
            sizes[f"V{i}"] = size
        return KnowledgeBase(model)

    return network()


def _rows(size: int, zeros: bool) -> st.SearchStrategy[list[Fraction]]:
    def normalised(weights: list[int]) -> list[Fraction]:
        total = sum(weights)
        return [Fraction(weight, total) if total else Fraction(1, size) for weight in weights]

    return st.lists(st.integers(0 if zeros else 1, 9), min_size=size, max_size=size).map(normalised)
