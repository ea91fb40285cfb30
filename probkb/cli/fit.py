"""`probkb fit`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from probkb.cli import options
from probkb.cli.options import limits_of, open_model
from probkb.cli.output import show_model, working
from probkb.cli.score import check_output, cluster, report, sheet
from probkb.errors import ParseError

if TYPE_CHECKING:
    from probkb.data.fitting import Fit

output = click.option(
    "--output", "-o", type=options.PATH, metavar="OUT", help="A model file. [default: print]"
)
weights = click.option("--weights", metavar="COLUMN", help="How many cases each row stands for.")
by = click.option("--by", metavar="COLUMN", help="The column that tells runs in time apart.")
bins = options.repeated(
    "--bins", metavar="X=N", help="A count of bins, or their edges: X=0,10,inf."
)
densities = options.repeated(
    "--densities", metavar="X=Normal", help="Fit a density to this variable."
)
states = options.repeated(
    "--states", metavar="X=A,B", help="A variable's states, instead of those in the rows."
)
iterations = options.number("--iterations", 200, "The most that EM takes.")
tolerance = options.number("--tolerance", 1e-6, "EM stops below this gain in log-likelihood a row.")
no_given = options.refused("--given", "the rows are its only evidence; filter them first")
no_do = options.refused("--do", "the rows are taken as observed")
no_exact = options.refused("--exact", "counting always gives fractions, and EM never can")


@click.command()
@click.argument("structure", help='A model, or arrows such as "A -> B <- C".')
@options.file
@options.edit
@output
@options.number("--smoothing", 0.0, "Added to every count.")
@weights
@by
@options.number("--prior", 0.0, "How many cases the model's own numbers count as, in each row.")
@options.repeated("--fixed", metavar="X", help="Leave this variable's table alone.")
@bins
@densities
@states
@options.ignore
@options.missing
@sheet
@iterations
@tolerance
@options.number("--seed", 0, "Chooses where EM starts hidden variables.")
@options.scheduler
@options.as_json
@options.memory
@options.operations
@no_given
@no_do
@no_exact
def fit(
    structure: str,
    file: Path,
    output: Path | None,
    smoothing: float,
    weights: str | None,
    by: str | None,
    prior: float,
    fixed: tuple[str, ...],
    bins: tuple[str, ...],
    densities: tuple[str, ...],
    states: tuple[str, ...],
    ignore: tuple[str, ...],
    missing: tuple[str, ...],
    sheet: str | None,
    iterations: int,
    tolerance: float,
    seed: int,
    scheduler: str | None,
    as_json: bool,
    memory: str | None,
    operations: float | None,
) -> None:
    """Learn a structure's tables from cases.

    Cells, and whole columns, may be missing.

    \b
    Example:
      probkb fit "Shift -> Defect <- Line" parts.csv -o parts.kb
    """
    from probkb.api import names_a_model
    from probkb.data.fitting import LINES_LEFT_OUT, fitted
    from probkb.formats.files import format_of

    check_output(output, as_json, structure, file)
    if output:
        format_of(output)  # refused now, not after the work
    with working(), cluster(scheduler) as client:
        kb = open_model(structure, memory) if names_a_model(structure) else None
        if kb is None:
            options.refuse_edits("name one in the place of the arrows")
        result = fitted(
            structure if kb is None else kb._network,
            file,
            smoothing=smoothing,
            weights=weights,
            by=by,
            prior=prior,
            fixed=fixed,
            sheet=sheet,
            **described(states, bins, densities),
            ignore=ignore,
            missing=missing,
            iterations=iterations,
            tolerance=tolerance,
            seed=seed,
            limits=limits_of(memory, operations),
            client=client,
        )
        if kb is not None and (kb.facts or kb._expectations):
            result.notices.append(LINES_LEFT_OUT)
    write_fit(result, output, as_json)


def write_fit(
    result: "Fit", output: Path | None, as_json: bool, made: str = "", **more: int
) -> None:
    """The model, and a summary that starts with what was `made`."""
    from probkb.formats.document import Document
    from probkb.formats.files import write_file, write_text

    if output:
        with working():
            result.notices.extend(write_file(Document(result.network), output))
    else:
        show_model(write_text(Document(result.network)))
    method = f"{result.iterations} iterations of EM" if result.iterations else "counting"
    made += f"fitted to {result.rows:,} row{'s' * (result.rows != 1)} by {method}"
    report(result, output, made, {"iterations": result.iterations, **more}, as_json)


def described(
    states: tuple[str, ...], bins: tuple[str, ...], densities: tuple[str, ...]
) -> dict[str, Any]:
    """These options as Python takes them."""
    return {
        "states": dict(_listed(each, "--states", "Site=north,south") for each in states),
        "bins": dict(map(_bins, bins)),
        "densities": dict(map(_density, densities)),
    }


def _bins(option: str) -> tuple[str, int | list[str]]:
    name, words = _listed(option, "--bins", "Mass=0,10,20")
    return name, int(words[0]) if re.fullmatch("[0-9]{1,9}", ",".join(words)) else words


def _density(option: str) -> tuple[str, str]:
    name, words = _listed(option, "--densities", "Mass=Normal")
    return name, ",".join(words)


def _listed(option: str, flag: str, example: str) -> tuple[str, list[str]]:
    """`Site=north,south` or `Site = {north, "far, south"}`."""
    from probkb.logic.words import QUOTED, unquote

    word = rf"\s*({QUOTED}|[^\s,{{}}\"][^,{{}}\"]*)\s*"
    found = re.fullmatch(rf"\s*({QUOTED}|[^=]+)\s*=\s*\{{?((?:{word},)*{word})\}}?\s*", option)
    if not found:
        raise ParseError(f'{flag} takes a list such as "{example}", not "{option[:80]}"')
    words = [each.strip() for each in (found[1], *re.findall(word, found[2]))]
    name, *states = (unquote(each) if re.fullmatch(QUOTED, each) else each for each in words)
    return name, states
