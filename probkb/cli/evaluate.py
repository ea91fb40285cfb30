"""`probkb evaluate`."""

from pathlib import Path
from typing import Literal

import click

from probkb.cli import options
from probkb.cli.fit import weights
from probkb.cli.options import all_of, open_model
from probkb.cli.output import plain_notices, show, working
from probkb.cli.predict import unknown
from probkb.cli.score import sheet


@click.command()
@options.model
@options.file
@click.argument("variable", help="The column to predict from the others.")
@options.given
@options.do
@weights
@unknown
@options.ignore
@options.missing
@sheet
@options.as_json
@options.memory
@options.operations
@options.refused("--exact", "rows are predicted in floats")
def evaluate(
    model: str,
    file: Path,
    variable: str,
    given: tuple[str, ...],
    do: tuple[str, ...],
    weights: str | None,
    unknown: Literal["error", "gap"] | None,
    ignore: tuple[str, ...],
    missing: tuple[str, ...],
    sheet: str | None,
    as_json: bool,
    memory: str | None,
    operations: float | None,
) -> None:
    """Measure how well a model predicts a column.

    Use rows that the model did not learn from.

    \b
    Example:
      probkb evaluate birds.kb held-out.csv Kind
    """
    with working(), plain_notices():
        result = open_model(model, memory, operations).evaluate(
            file,
            variable,
            given=all_of(given),
            do=all_of(do),
            weights=weights,
            unknown=unknown,
            ignore=ignore,
            missing=missing,
            sheet=sheet,
        )
    show(result, as_json)
