"""`E(U)` inside a question, where a decision that is still open follows its best policy."""

from __future__ import annotations

from dataclasses import replace

from probkb.logic.questions import map_terms
from probkb.logic.sentences import both
from probkb.logic.tree import Call, Expr, Labelled, Probability, Statistic
from probkb.model.numeric.entries import as_tree
from probkb.queries.query import Query
from probkb.queries.statistics import as_terms


def about_utility(query: Query, term: Statistic) -> Query:
    """The query for the decisions of one `E(U)` term of the question."""
    return Query(query.beliefs, None, term.given, both(query.do, term.do), query.exact)


def with_p_terms(query: Query) -> Query:
    """The query with P terms alone. An `E(U)` that leaves a decision open becomes a number."""

    def decided(term: Probability | Statistic) -> Expr:
        if isinstance(term, Probability) or not query.network.is_utility(term):
            return term
        # All arithmetic comes through this module, so the solver is imported only here.
        from probkb.decisions.decisions import best_utility

        if (best := best_utility(about_utility(query, term))) is None:
            return term
        utility = as_tree(best)
        return Labelled((utility if query.exact else Call((utility,), "roughly"),), term)

    assert query.question is not None
    question = as_terms(query.beliefs, map_terms(query.question, decided), query.do)
    return replace(query, question=question)
