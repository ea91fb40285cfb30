"""The numbers on a page, under one set of facts."""

from __future__ import annotations

from collections.abc import Sequence

from probkb.decisions.choices import Choice
from probkb.decisions.decisions import decide
from probkb.display.numbers import number
from probkb.display.report import MOST_ROWS
from probkb.display.text import harmless
from probkb.engine import Beliefs
from probkb.errors import ImpossibleEvidence, ModelError, ProbKBError, TooLarge
from probkb.explain.bars import Marginal, marginals
from probkb.logic.tree import Probability
from probkb.page.board import Board, Json, report_json
from probkb.queries.probability import probability
from probkb.queries.query import Query


def numbers(board: Board, beliefs: Beliefs, asked: Sequence[Probability]) -> Json:
    """The numbers for each card and question. Any `do` is already applied to the beliefs."""
    network = beliefs.network
    found = marginals(beliefs, range(len(network)))
    cards = [_belief(rows, found[v]) for v, rows in enumerate(board.rows)]
    utility = ""
    if network.decisions and network.utilities:
        try:
            choice = decide(Query(beliefs))
        except (ModelError, TooLarge) as error:
            utility = harmless(error.plain)
        else:
            utility = number(choice.utility)
            for name in choice.options:
                cards[network.index(name)] = _advice(choice, name)
    return {"beliefs": cards, "utility": utility, "asked": [_answer(beliefs, p) for p in asked]}


def _advice(choice: Choice, name: str) -> Json:
    """Where the best option varies, the utility of taking one come what may would mislead."""
    policy, options = choice.policy[name], choice.options[name]
    found: Json = {"policy": report_json(policy.reports(MOST_ROWS)[0])}
    if name not in choice.best:
        shares = [min(float(p), 1) for p in policy.shares().values()]
        return found | {"p": shares, "note": "how often it is best: see table"}
    texts, best = list(map(number, options.values())), [*options].index(choice.best[name])
    return found | {"texts": texts, "best": best, "note": "expected utilities"}


def _belief(rows: Sequence[str], marginal: Marginal | str) -> Json:
    if isinstance(marginal, str):
        return {"note": harmless(marginal)}
    if list(marginal) != rows:  # a continuous variable that was measured
        return {"note": f"observed at {next(iter(marginal))}"}
    values = list(marginal.values())
    if all(isinstance(p, float) for p in values):
        return {"p": values}
    return {"texts": list(map(number, values))}


def _answer(beliefs: Beliefs, asked: Probability) -> float | str:
    try:
        p = probability(Query(beliefs, exact=beliefs.needs_symbols).about(asked))
    except ImpossibleEvidence:
        return "its condition is impossible"
    except ProbKBError as error:
        return harmless(error.plain)
    return p if isinstance(p, float) else number(p)
