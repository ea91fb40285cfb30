"""The commands that make a model from a table of cases: fit and learn."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from probkb.cli import options
from probkb.cli.options import command, number, refuses, repeated, takes
from probkb.cli.output import show_model, working
from probkb.cli.run import Run
from probkb.cli.tables import report
from probkb.errors import ParseError
from probkb.logic.words import how_many

if TYPE_CHECKING:
    from probkb.data.parameters.fitting import Fit

_output = options.output("A model file. [default: print]")
_takes_only_rows = refuses(
    given="the rows are its only evidence; filter them first",
    do="the rows are taken as observed",
    exact="counting always gives fractions, and EM never can",
)


@command
@click.argument("structure", help='A model, or arrows such as "A -> B <- C".')
@takes("file edit")
@_output
@number("--smoothing", 0.0, "Added to every count.")
@takes("weights by")
@number("--prior", 0.0, "How many cases the model's own numbers count as, in each row.")
@repeated("--fixed", metavar="X", help="Leave this variable's table alone.")
@takes("bins densities states ignore missing sheet iterations tolerance")
@number("--seed", 0, "Chooses where EM starts hidden variables.")
@takes("scheduler json memory operations")
@_takes_only_rows
def fit(run: Run, structure: str, file: Path, **others: Any) -> None:
    """Learn a structure's tables from cases.

    Cells, and whole columns, may be missing.

    \b
    Example:
      probkb fit "Shift -> Defect <- Line" parts.csv -o parts.kb
    """
    from probkb.api import names_a_model
    from probkb.data.parameters.fitting import LINES_LEFT_OUT, fitted

    run.model = structure
    _check_output(run, file)
    with working(), run.cluster() as client:
        model = run.kb.document if names_a_model(structure) else None
        if model is None:
            run.refuse_edits("name one in the place of the arrows")
        start = run.kb.query().network if model else structure
        result = fitted(start, file, **_as_python(**others), limits=run.limits, client=client)
    if model and (model.facts or model.reports or model.expectations):
        result.notices.append(LINES_LEFT_OUT)
    _write_fit(run, result)


@command
@takes("file")
@_output
@click.option("--target", metavar="COLUMN", help="Learn a classifier for this column.")
@repeated("--require", metavar="ARROWS", help='Arrows to keep, such as "A -> B".')
@repeated("--forbid", metavar="ARROWS", help="Arrows to leave out.")
@click.option(
    "--max-parents", type=int, metavar="N", help="Of a variable. [default: 6, or 2 with a target]"
)
@click.option("--score", default="bic", metavar="NAME", help="bic or bdeu. [default: bic]")
@click.option(
    "--search",
    default="orderings",
    metavar="NAME",
    help="orderings or greedy. [default: orderings]",
)
@number("--seed", 0, "Chooses the search's random steps.")
@number("--smoothing", 1.0, "Added to every count.")
@takes("weights bins densities states ignore missing sheet iterations tolerance")
@takes("scheduler json memory operations")
@_takes_only_rows
def learn(run: Run, file: Path, **others: Any) -> None:
    """Learn a whole model from a table of cases.

    Finds the arrows as well as the numbers. Measurements are binned, and cells may be missing.

    \b
    Example:
      probkb learn birds.xlsx --target Kind -o birds.kb
    """
    from probkb.data.structure.learning import NOT_CAUSES, learned

    _check_output(run, file)
    with working(), run.cluster() as client:
        result = learned(file, **_as_python(**others), limits=run.limits, client=client)
    result.notices.append(NOT_CAUSES)
    arrows = sum(map(len, result.network.parents))
    _write_fit(run, result, f"{how_many(arrows, 'arrow')}, ", arrows=arrows)


def _check_output(run: Run, file: Path) -> None:
    """An output that cannot be written is refused now, and not after the work."""
    from probkb.formats.files import format_of

    run.check_output(file)
    if run.output:
        format_of(run.output)


def _write_fit(run: Run, result: "Fit", made: str = "", **more: int) -> None:
    """The model, and a summary that starts with what was `made`."""
    from probkb.formats.document import Document
    from probkb.formats.files import write_file, write_text

    if run.output:
        with working():
            result.notices.extend(write_file(Document(result.network), run.output))
    else:
        show_model(write_text(Document(result.network)))
    method = f"{result.iterations} iterations of EM" if result.iterations else "counting"
    made += f"fitted to {how_many(result.rows, 'row')} by {method}"
    report(run, result, made, iterations=result.iterations, **more)


def _as_python(
    states: Sequence[str], bins: Sequence[str], densities: Sequence[str], **others: object
) -> dict[str, Any]:
    """The options as the library takes them: these three are mappings there."""
    return others | {
        "states": dict(_listed(each, "--states", "Site=north,south") for each in states),
        "bins": dict(map(_bins, bins)),
        "densities": dict(map(_density, densities)),
    }


def _bins(option: str) -> tuple[str, int | list[str]]:
    name, words = _listed(option, "--bins", "Mass=0,10,20", or_else=', or a count such as "Mass=8"')
    return name, int(words[0]) if re.fullmatch("[0-9]{1,9}", ",".join(words)) else words


def _density(option: str) -> tuple[str, str]:
    name, words = _listed(option, "--densities", "Mass=Normal")
    return name, ",".join(words)


def _listed(option: str, flag: str, example: str, or_else: str = "") -> tuple[str, list[str]]:
    """`Site=north,south` or `Site = {north, "far, south"}`."""
    from probkb.logic.words import QUOTED, unquote

    word = rf"\s*({QUOTED}|[^\s,{{}}\"][^,{{}}\"]*)\s*"
    found = re.fullmatch(rf"\s*({QUOTED}|[^=]+)\s*=\s*\{{?((?:{word},)*{word})\}}?\s*", option)
    if not found:
        raise ParseError(f'{flag} takes a list such as "{example}"{or_else}, not "{option[:80]}"')
    words = [each.strip() for each in (found[1], *re.findall(word, found[2]))]
    name, *states = (unquote(each) if re.fullmatch(QUOTED, each) else each for each in words)
    return name, states
