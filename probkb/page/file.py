"""The page as one file, which needs no Python: it carries the engine's circuit, or every answer."""

from __future__ import annotations

import os
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import product
from math import prod
from os import PathLike
from pathlib import Path

from probkb.display.text import harmless
from probkb.engine import Axis, Beliefs, Limits, compile_marginals
from probkb.errors import ImpossibleEvidence, ModelError, NoExactMethod, TooLarge
from probkb.formats.atomic import replacing
from probkb.formats.script import Script
from probkb.logic.formula import all_of, negate
from probkb.logic.tree import Probability
from probkb.logic.words import listed
from probkb.model.facts import Fact
from probkb.page.board import Board, Json, table_json, with_steps
from probkb.page.document import document
from probkb.page.numbers import numbers
from probkb.queries.query import Query

# The most that a file takes on.
_OPERATIONS, _MEMORY, _INPUTS, _CASES = 5e7, 256 << 20, 1_000_000, 2_000
_SERVE = "Serve the page instead: probkb explore MODEL, without -o"


@dataclass(frozen=True)
class Page:
    """One self-contained HTML document. It shows itself in a notebook.

    `html` is its text, and `save(path)` writes it. It carries the engine's compiled circuit and
    runs that in logarithms, so rare evidence does not underflow; impossible evidence is refused. A
    fact that no click could say is built in and cannot be taken back. So is any fact told before a
    `probability` fact, which depends on it.

    These are refused, and work on the served page:

    - a param without a value;
    - formulas over continuous variables, as in a linear Gaussian network;
    - a model that takes more than 5 × 10⁷ operations or 256 MiB a click, or whose tables have more
      than a million numbers;
    - a model with decisions and more than 2,000 possible sets of clicks, since its file holds the
      answer to each. Each variable multiplies that count by its number of states plus one.

    A family of more than 8 members is one card, which shows the member chosen in its list. Above
    that is a small bar for the first state of each of its first 48 members.
    """

    html: str

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(_html_path(path)) as temporary:
            temporary.write_bytes(self.html.encode())

    def __repr__(self) -> str:
        return f"<Page of {len(self.html.encode()) / 1000:,.0f} KB>"

    def _repr_html_(self) -> str:
        return (
            '<iframe title="A network with live beliefs" sandbox="allow-scripts" '
            f'style="width:100%;height:640px;border:0" srcdoc="{escape(self.html)}"></iframe>'
        )


def page(query: Query, script: Script | None, path: str | PathLike[str] | None = None) -> Page:
    """The page for the query's beliefs. Its `others` are the questions that stay in sight."""
    if path is not None:
        _html_path(path)
    if missing := [name for name, value in query.network.params.items() if value is None]:
        raise ModelError(f"a file holds only numbers, and {listed(missing)} has no value. {_SERVE}")
    longer = with_steps(query.beliefs)
    try:
        data = _data(replace(query, beliefs=longer), script)
    except TooLarge:
        if longer.network is query.network:
            raise
        data = _data(query, script)  # The steps that were asked for may still fit.
    result = Page(document(data))
    if path is not None:
        result.save(path)
    return result


def _data(query: Query, script: Script | None) -> Json:
    board, beliefs = Board(query, script), query.after
    asked = [term for term in query.others if isinstance(term, Probability)]
    facts = query.supposed().checked().facts
    # Jeffrey's rule depends on the facts before it, so those cannot be taken back.
    settled = max((i for i, fact in enumerate(facts) if fact.kind == "probability"), default=0)
    parts = [part for fact in facts[settled:] for part in board.parts(fact)]
    fixed = [*facts[:settled], *(fact for fact, button in parts if not button)]
    carry = _every_case if beliefs.network.decisions else _circuit
    try:
        carried = carry(board, beliefs.with_facts(fixed), asked)
    except NoExactMethod:
        raise ModelError(
            "a file holds one network for all clicks, and these formulas over continuous variables "
            f"or counts need another for each. {_SERVE}"
        ) from None
    return carried | {
        "board": board.json,
        "questions": [harmless(str(each)) for each in asked],
        "fixed": [board.fact_json(fact) | {"fixed": "built in"} for fact in fixed],
        "pressed": [button for _, button in parts if button],
        "tables": [table_json(board.network, v) for v in [*range(len(board.network)), None]],
    }


def _html_path(path: str | PathLike[str]) -> Path:
    target = Path(os.path.expanduser(path))
    if target.suffix.lower() not in (".html", ".htm"):
        raise ModelError(f"cannot write a page to {target}: end its name in .html")
    return target


def _circuit(board: Board, beliefs: Beliefs, asked: Sequence[Probability]) -> Json:
    """Each button and each half of a question is an event: one state of one of the axes."""
    if forcing := next((each for each in asked if each.do), None):
        raise ModelError(
            f"a file holds one network, and {forcing} asks about another: leave do( … ) out of "
            f'the question, and pass do="{forcing.do}" for the whole page'
        )
    sentences = [sentence for each in board.ranges.values() for sentence in each.values()]
    sentences += [x for each in asked for x in (each.sentence, each.given) if x is not None]
    inference = beliefs.prepare(*sentences)
    axes: list[Axis] = []
    starts = [0]

    def events(axis: Axis, size: int = 2) -> range:
        axes.append(axis)
        starts.append(starts[-1] + size)
        return range(*starts[-2:])

    buttons = [
        [events(inference.bind(each))[0] for each in board.ranges[v].values()]
        if v in board.ranges
        else [*events(v, len(rows))]
        for v, rows in enumerate(board.rows)
    ]
    ratios = []
    for each in asked:
        holds = inference.bind(each.sentence)
        if each.given is None:
            ratios.append([*events(holds)])
        else:
            given = inference.bind(each.given)
            ratios.append([events(all_of([given, side]))[0] for side in (holds, negate(holds))])
    limits = Limits(
        min(beliefs.limits.memory, _MEMORY), min(beliefs.limits.operations, _OPERATIONS)
    )
    try:
        compiled = compile_marginals(inference.within(limits), axes)
    except NoExactMethod:
        raise
    except TooLarge as error:
        raise TooLarge(
            f"this model is too large for a file: a click would take more than "
            f"{limits.operations:.2g} operations or {limits.memory / 2**20:.0f} MiB. {_SERVE}",
            operations=error.operations,
        ) from None
    if len(compiled.inputs) > _INPUTS:
        raise TooLarge(
            f"this model is too large for a file: its tables have {len(compiled.inputs):,} "
            f"numbers, and the limit is {_INPUTS:,}. {_SERVE}"
        )
    circuit = {
        "cells": compiled.cells,
        "inputs": b64encode(compiled.inputs.astype("<f8").tobytes()).decode(),
        "steps": compiled.steps.tolist(),
        "axes": compiled.axes.tolist(),
        "indicators": compiled.indicators.tolist(),
        "derivatives": compiled.derivatives.tolist(),
        "starts": starts,
    }
    return {"circuit": circuit, "events": buttons, "ratios": ratios}


def _every_case(board: Board, beliefs: Beliefs, asked: Sequence[Probability]) -> Json:
    """A circuit only sums, and deciding maximises too. So each set of clicks is answered here."""
    if prod(len(rows) + 1 for rows in board.rows) > _CASES:
        raise TooLarge(
            f"this model is too large for a file: with decisions, a file holds the answer for each "
            f"set of clicks, and it has more than {_CASES:,}. {_SERVE}"
        )
    cases: dict[str, Json | str] = {}
    for rows in product(*(range(-1, len(rows)) for rows in board.rows)):
        clicks = [Fact(board.sentence(v, row)) for v, row in enumerate(rows) if row >= 0]
        key = ",".join(map(str, rows))
        try:
            cases[key] = numbers(board, beliefs.with_facts([*beliefs.facts, *clicks]), asked)
        except ImpossibleEvidence:
            continue
        except ModelError as error:
            cases[key] = harmless(error.plain)
    return {"cases": cases}
