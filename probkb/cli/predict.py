"""`probkb predict`."""

from pathlib import Path

import click

from probkb.cli import options
from probkb.cli.options import all_of, open_model
from probkb.cli.score import check_output, impossible, output, sheet, write_scores

unknown = click.option(
    "--unknown",
    type=click.Choice(["error", "gap"]),
    help="What a cell that is no state is. [default: gap for a number, error for a word]",
)


@click.command()
@options.model
@options.file
@click.argument("variable", help="What to predict. Its own column is never used.")
@output
@options.given
@options.do
@impossible
@unknown
@options.ignore
@options.missing
@sheet
@options.scheduler
@options.as_json
@options.memory
@options.operations
@options.refused("--exact", "rows are predicted in floats; for one row, use probkb ask --exact")
def predict(
    model: str,
    file: Path,
    variable: str,
    output: Path | None,
    given: tuple[str, ...],
    do: tuple[str, ...],
    impossible: str,
    unknown: str | None,
    ignore: tuple[str, ...],
    missing: tuple[str, ...],
    sheet: str | None,
    scheduler: str | None,
    as_json: bool,
    memory: str | None,
    operations: float | None,
) -> None:
    """Predict a variable for each row of a table.

    Adds a column for its likeliest state, and one for each state's probability.

    \b
    Example:
      probkb predict burglary calls.csv Burglary -o predicted.csv
    """
    from probkb.data.missing import Missing
    from probkb.data.prediction import Predictor
    from probkb.data.scored_file import ScoredFile
    from probkb.model.resolution import Listed

    def opened() -> ScoredFile:
        kb, asked = open_model(model, memory, operations), Listed([variable])
        beliefs, condition, forced, names = kb._scoring(
            file, sheet, all_of(given), all_of(do), asked
        )
        predictor = Predictor(
            beliefs, names, condition, forced, impossible, Missing(missing), unknown
        )
        return ScoredFile(file, [predictor], ignore, sheet)

    check_output(output, as_json, model, file)
    write_scores(opened, output, scheduler, as_json)
