"""The commands that put a model to a table of cases: score, filter, predict and evaluate."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from probkb.cli import options
from probkb.cli.options import command, flag, refuses, takes
from probkb.cli.output import show_bytes, show_json, working
from probkb.cli.run import Run
from probkb.display.numbers import json_number, number
from probkb.display.text import harmless
from probkb.errors import extra
from probkb.logic.words import how_many

if TYPE_CHECKING:
    from pyarrow import RecordBatch

    from probkb.data.scoring.scorer import Scorer
    from probkb.table_options import SeriesOptions

_output = options.output("A .csv, .tsv or .parquet file. [default: print]")
_impossible = click.option(
    "--impossible",
    type=click.Choice(["error", "blank"]),
    default="error",
    show_default=True,
    help="What a row of probability 0 gets.",
)


@command
@takes("model with edit file")
@click.argument(
    "sentences", nargs=-1, metavar="[SENTENCE]...", help="Without one, each row's own probability."
)
@_output
@takes("given do")
@flag("--log", help="Give natural logarithms.")
@_impossible
@takes("ignore missing sheet scheduler json memory operations")
@refuses(exact="rows are scored in floats; for one row, use probkb ask --exact")
def score(run: Run, file: Path, sentences: Sequence[str], **others: Any) -> None:
    """Add probabilities to a table of cases.

    Each sentence adds a column: its probability, given each row.

    \b
    Example:
      probkb score burglary calls.csv Burglary -o scored.csv
    """
    from probkb.data.scoring.scorer import Scorer

    _write_scores(run, file, Scorer, others, sentences)


@command
@takes("model with edit file")
@click.argument("variable", help="What to predict. Its own column is never used.")
@_output
@takes("given do")
@_impossible
@takes("unknown ignore missing sheet scheduler json memory operations")
@refuses(exact="rows are predicted in floats; for one row, use probkb ask --exact")
def predict(run: Run, file: Path, variable: str, **others: Any) -> None:
    """Predict a variable for each row of a table.

    Adds a column for its likeliest state, and one for each state's probability.

    \b
    Example:
      probkb predict burglary calls.csv Burglary -o predicted.csv
    """
    from probkb.data.scoring.prediction import Predictor

    _write_scores(run, file, Predictor, others, variables=[variable])


def _write_scores(
    run: Run,
    file: Path,
    scorer: type[Scorer],
    settings: Any,
    sentences: Sequence[object] = (),
    variables: Sequence[str] = (),
) -> None:
    """The file's rows, with the columns of a scorer for each sentence, or of one without any."""
    from probkb.data.scoring.scored_file import ScoredFile
    from probkb.data.scoring.scorer import step_columns
    from probkb.queries.query import ABSENT

    run.check_output(file)
    with _working_on(run):
        lists = [variables, step_columns(file, settings["sheet"], run.kb.network)]
        queries = [
            run.kb.query(each, **run.conditions, is_single=True, lists=lists)
            for each in sentences or [ABSENT]
        ]
        # The scorers share one network, which has every step in time that any of them mentions.
        beliefs = max(queries, key=lambda query: len(query.network)).beliefs
        scored = ScoredFile(file, [scorer(replace(x, beliefs=beliefs), settings) for x in queries])
        with run.cluster() as client:
            _write_rows(run, scored.batches(client))
    made = how_many(scored.rows, "row")
    report(run, scored, made, added=scored.added, blank=scored.blank)


@command
@takes("model with edit")
@click.argument("table", type=options.PATH, help="A CSV, Parquet or Excel file with a row a step.")
@flag("--smooth", help="Use the later rows too.")
@takes("by")
@_output
@takes("given do exact ignore missing sheet json memory operations")
def filter(run: Run, table: Path, smooth: bool, **others: Any) -> None:
    """Follow a model through time.

    Gives each step's posteriors, given the rows up to it.

    \b
    Example:
      probkb filter umbrella days.csv --smooth -o rain.csv
    """
    from probkb.temporal.series import Series
    from probkb.temporal.trajectory import titles

    pa, exact = extra("pyarrow", "tables"), others["exact"]

    def batches() -> Iterator[RecordBatch]:
        for label, steps, block in series.stretches(smooth):
            columns = {"Run": pa.array([label] * block.size, pa.string())} if label else {}
            columns["Step"] = pa.array(steps, pa.int64())
            for v, variable in series.reported.items():
                posterior = block.posterior(v).astype(str) if exact else block.posterior(v)
                columns |= {name: pa.array(posterior[:, k]) for k, name in titles(variable).items()}
            yield pa.record_batch(columns)

    run.check_output(table)
    with _working_on(run):
        series = Series(run.kb.beliefs, table, cast("SeriesOptions", others | run.conditions))
        rows = batches()
        if series.order is not None and len(series.order):
            rows = pa.Table.from_batches(list(rows)).take(series.order).to_batches()
        _write_rows(run, rows)
    if count := series.unobserved:
        series.notices.append(f"{how_many(count, 'step')} with nothing observed")
    total = series.log_likelihood
    made = f"{how_many(series.rows, 'step')}, log likelihood {number(total)}"
    report(run, series, made, log_likelihood=json_number(total))


@command
@takes("model with edit file")
@click.argument("variable", help="The column to predict from the others.")
@takes("given do weights unknown ignore missing sheet json memory operations")
@refuses(exact="rows are predicted in floats")
def evaluate(run: Run, file: Path, variable: str, **others: Any) -> None:
    """Measure how well a model predicts a column.

    Use rows that the model did not learn from.

    \b
    Example:
      probkb evaluate birds.kb held-out.csv Kind
    """
    with working():
        result = run.kb.evaluate(file, variable, **run.conditions, **others)
    run.show(result)


def _working_on(run: Run) -> AbstractContextManager[None]:
    """Rows printed on a terminal are their own sign of progress."""
    return working() if run.output or not sys.stdout.isatty() else nullcontext()


def _write_rows(run: Run, rows: Iterable[RecordBatch]) -> None:
    from probkb.formats.tabular.files import write_csv, write_file

    if run.output:
        write_file(run.output, rows)
    else:
        write_csv(show_bytes, rows)


def report(run: Run, result: Any, made: str, **more: object) -> None:
    """Say which columns were used: on standard error, if the result itself was printed."""
    from probkb.logic.words import listed, quote

    used, unused = result.header.used, result.header.unused
    columns = {"used": used, "not used": unused}
    if run.as_json:
        summary = {"path": str(run.output), "rows": result.rows, "used": used, "unused": unused}
        show_json({**summary, **more, "notices": result.notices})
        return
    lines = [f"columns {how}: {listed(map(quote, own), 40)}" for how, own in columns.items() if own]
    lines += [*result.notices, f"wrote {run.output}: {made}" if run.output else made]
    sys.stdout.flush()
    print(*map(harmless, lines), sep="\n", file=sys.stdout if run.output else sys.stderr)
