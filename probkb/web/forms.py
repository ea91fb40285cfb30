"""A table as a form: its numbers as they are written, and the statements that they belong in.

The page puts what was typed into those statements, and sends the ones that changed as an edit.
"""

from __future__ import annotations

from collections.abc import Sequence

from probkb.display.report import Report
from probkb.explain.overview import table_of
from probkb.formats.kb_writer import head_of
from probkb.logic.words import quote_state
from probkb.model.formulas.utilities import as_written
from probkb.model.network import Network
from probkb.model.numeric.numbers import exact_text
from probkb.page.board import Json, report_json, table_json

_MOST_CELLS = 10_000  # A larger table is only shown, in part.
_GAP = "\0"  # It stands around a cell's number in a statement, and no name is spelled with it.


def variable_form(network: Network, v: int) -> Json:
    """A definition and a decision have no numbers, and so no `statements`."""
    cpd, variable = network.cpds[v], network.variables[v]
    width = 1 if cpd.formula else len(variable.states)
    if cpd.kind != "chance" or cpd.row_count(network, v) * width > _MOST_CELLS:
        return {"table": table_json(network, v)}
    table = table_of(network, v, _MOST_CELLS, _MOST_CELLS, as_written=True)
    assert table
    labels = len(cpd.row_headers(network, v)[0])
    width = len(table.columns) - labels

    def row(first: int) -> str:
        if cpd.formula or width < len(variable.states):
            return _cell(first)
        states = enumerate(map(quote_state, variable.written_states), first)
        return "{" + ", ".join(f"{state}: {_cell(i)}" for i, state in states) + "}"

    rows = map(row, range(0, width * len(table.rows), width))
    return _form(
        table, labels, cpd.statements_of(rows, network, v, head_of(network, variable.name))
    )


def utility_form(network: Network) -> Json:
    lines = as_written(network.utilities)
    rows = [(str(x.sentence), str(x.amount or exact_text(x.value))) for x in lines]
    # An edit replaces all the lines that have its sentence, so those are sent together.
    statements = dict.fromkeys((sentence for sentence, _ in rows), "")
    for i, (sentence, _) in enumerate(rows):
        statements[sentence] += f"U({sentence}) = {_cell(i)}\n"
    return _form(Report("", ["when", "add"], rows), 1, [*statements.values()])


def _cell(number: int) -> str:
    return f"{_GAP}{number}{_GAP}"


def _form(table: Report, labels: int, statements: Sequence[str]) -> Json:
    """The cells are numbered row by row, past the first columns, which have the `labels`."""
    pieces = [
        [int(piece) if i % 2 else piece for i, piece in enumerate(statement.split(_GAP))]
        for statement in statements
    ]
    return {"table": report_json(table), "labels": labels, "statements": pieces}
