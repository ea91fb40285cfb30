"""`probkb filter`."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from probkb.cli import options, score
from probkb.cli.fit import by
from probkb.cli.options import all_of, open_model
from probkb.cli.output import show_bytes, working
from probkb.errors import extra

if TYPE_CHECKING:
    from pyarrow import RecordBatch


@click.command()
@options.model
@click.argument("table", type=options.PATH, help="A CSV, Parquet or Excel file with a row a step.")
@click.option("--smooth", is_flag=True, help="Use the later rows too.")
@by
@score.output
@options.given
@options.do
@options.exact
@options.ignore
@options.missing
@score.sheet
@options.as_json
@options.memory
@options.operations
def filter(
    model: str,
    table: Path,
    smooth: bool,
    by: str | None,
    output: Path | None,
    given: tuple[str, ...],
    do: tuple[str, ...],
    exact: bool,
    ignore: tuple[str, ...],
    missing: tuple[str, ...],
    sheet: str | None,
    as_json: bool,
    memory: str | None,
    operations: float | None,
) -> None:
    """Follow a model through time.

    Gives each step's posteriors, given the rows up to it.

    \b
    Example:
      probkb filter umbrella days.csv --smooth -o rain.csv
    """
    from probkb.data.files import write_csv, write_file
    from probkb.display.numbers import json_number, number
    from probkb.temporal.opening import Opening
    from probkb.temporal.series import Series
    from probkb.temporal.trajectory import titles

    pa = extra("pyarrow", "tables")

    def batches() -> Iterator["RecordBatch"]:
        for run, steps, block in series.stretches(smooth):
            columns = {"Run": pa.array([run] * block.size, pa.string())} if run else {}
            columns["Step"] = pa.array(steps, pa.int64())
            for v, variable in series.reported.items():
                posterior = block.posterior(v).astype(str) if exact else block.posterior(v)
                columns |= {name: pa.array(posterior[:, k]) for k, name in titles(variable).items()}
            yield pa.record_batch(columns)

    score.check_output(output, as_json, model, table)
    with working() if output or not sys.stdout.isatty() else nullcontext():
        opening = Opening(open_model(model, memory, operations)._beliefs, all_of(given), all_of(do))
        series = Series(opening, table, exact, ignore, missing, sheet, by)
        rows = batches()
        if series.order is not None and len(series.order):
            rows = pa.Table.from_batches(list(rows)).take(series.order).to_batches()
        if output:
            write_file(output, rows)
        else:
            write_csv(show_bytes, rows)
    if count := series.unobserved:
        series.notices.append(f"{count:,} step{'s' * (count > 1)} with nothing observed")
    total = series.log_likelihood
    made = f"{series.rows:,} step{'s' * (series.rows != 1)}, log likelihood {number(total)}"
    score.report(series, output, made, {"log_likelihood": json_number(total)}, as_json)
