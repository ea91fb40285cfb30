"""The distributions of many variables, such as the members of a family, and the likeliest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from probkb.errors import ModelError
from probkb.knowledge_base import Given, KnowledgeBase
from probkb.logic.tree import Name
from probkb.logic.words import listed, quote, quote_state
from probkb.model.variables.variable import Variable
from probkb.queries.distributions import distribution, posteriors
from probkb.queries.query import Query
from probkb.queries.results import Distribution, Value

FEW_VARIABLES = 20  # asked one at a time, each needs only its own ancestors


def listing(
    kb: KnowledgeBase, variables: object, given: Given = None, do: Given = None, exact: bool = False
) -> Query:
    """The query about some variables, with each pattern written out."""
    return kb.query(given=given, do=do, exact=exact, lists=[variables])


def distributions(query: Query, start: int = 0) -> Iterator[Distribution]:
    """Of each of the query's variables by itself. None is worked out until it is wanted."""
    return (distribution(replace(query, lists=[[name]])) for name in query.lists[0][start:])


def likeliest(query: Query, state: str | None = None) -> list[tuple[Variable, int, Value]]:
    """The query's variables by the probability of a state, or else of being true, highest first.

    Where none is named, it ranks all that have the state and a probability.
    """
    variables, every = query.network.variables, None
    named = [variables[v] for v in dict.fromkeys(query.variables)]
    if not 0 < len(named) <= FEW_VARIABLES:
        every = posteriors(query)
    found = []
    for variable in named or [x for x in variables if x.name in (every or ())]:
        name, at = variable.name, variable.true_state if state is None else variable.named(state)
        if at is not None:
            table = every[name] if every else distribution(replace(query, lists=[[Name(name)]]))
            found.append((variable, at, table[variable.states[at]]))
        elif named:
            raise ModelError(
                f"{quote(name)} has no state {quote_state(state or 'true')} to rank by: "
                f"it has {listed(variable.states) or 'a density'}"
            )
    if not found:
        raise ModelError(f"no variable has the state {quote_state(state or 'true')} to rank by")
    if any(getattr(p, "free_symbols", None) for _, _, p in found):
        raise ModelError("expressions in params cannot be ranked: leave out exact")
    return sorted(found, key=lambda each: each[2], reverse=True)
