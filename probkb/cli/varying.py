"""The commands that ask one question with many other numbers: sweep and uncertainty."""

import re
from pathlib import Path
from typing import Any

import click

import probkb
from probkb.cli.options import PATH, command, number, refuses, repeated, takes
from probkb.cli.output import show_notice, working
from probkb.cli.run import Run, refuse_overwriting
from probkb.errors import ModelError, ParseError, extra, whole_number

_PICTURES = ".png", ".svg", ".pdf"
_MOST_POINTS = 1_000_000
_plot = click.option("--plot", type=PATH, metavar="FILE", help="Also draw it: .png, .svg or .pdf.")
_in_floats = refuses(
    exact="it works in floats; for a formula in the params, use probkb ask --exact"
)


@command
@takes("model with edit")
@click.argument("question", required=False, help="Without one, the options of the next decision.")
@repeated("--over", metavar="X=VALUES", help='A param and its values: "x=1,2,5" or "x=0 to 10".')
@number("--points", 11, "How many values a range has.")
@_plot
@takes("given do json memory operations")
@_in_floats
def sweep(
    run: Run, question: str | None, over: tuple[str, ...], points: int, plot: Path | None
) -> None:
    """Answer a question at each of a param's values, or find where a decision turns.

    \b
    Example:
      probkb sweep burglary "P(Burglary | JohnCalls)" --over "Earthquake=0 to 0.1"
    """
    values = dict(_values(text, whole_number(points, "--points", 2)) for text in over)
    if not over or len(values.keys() - run.conditions.keys()) < len(over):
        raise ModelError('name each param to sweep once, as in --over "hours=0 to 8760"')
    _check_plot(run, plot)
    with working():
        result = run.kb.sweep(question, **run.conditions, **values)
    _show(run, result, plot)


@command
@takes("model with edit question")
@number("--samples", 10_000, "How many times the params are drawn.")
@number("--seed", 0, "The seed of the draws.")
@_plot
@takes("given do json memory operations")
@_in_floats
def uncertainty(run: Run, question: str, plot: Path | None, **sampling: int) -> None:
    """Find how an answer is spread when the params vary, and which of them move it most.

    \b
    Example:
      probkb uncertainty oil "E(U)" --edit "param fee varying 0 to 30" --edit "U(Test) = -fee"
    """
    _check_plot(run, plot)
    with working():
        result = run.kb.uncertainty(question, **run.conditions, **sampling)
        result.reports()  # The tornado is part of the work.
    _show(run, result, plot)


def _values(text: str, points: int) -> tuple[str, Any]:
    """A name, and its one number, its list, or the points of its range."""
    import numpy as np

    from probkb.model.numeric.entries import number_of
    from probkb.model.numeric.numbers import rounded

    name, sign, written = text.rpartition("=")
    ends = re.split(r"\bto\b", written)
    has_thousands = re.search(r",0\d\d(?!\d)", written)  # No list would spell a number as 000.
    if not (sign and name.strip()) or ends[2:] or ".." in written or has_thousands:
        raise ParseError(
            f'--over takes "x=1,2,5" or "x=0 to 1000", without thousands marks: "{text}"'
        )
    numbers = [rounded(number_of(x)) for x in (ends if ends[1:] else written.split(","))]
    if points > _MOST_POINTS:
        raise ModelError(f"--points is at most {_MOST_POINTS:,}")
    if ends[1:]:
        return name.strip(), np.linspace(numbers[0], numbers[1], points)
    return name.strip(), numbers if numbers[1:] else numbers[0]


def _check_plot(run: Run, plot: Path | None) -> None:
    """Before any work. No window is ever opened."""
    if plot is not None:
        if plot.suffix.lower() not in _PICTURES:
            raise ModelError(f"a plot's file ends in {', '.join(_PICTURES)}, and {plot} does not")
        refuse_overwriting(plot, run.model, *run.also)
        extra("matplotlib", "plot").use("agg")


def _show(run: Run, result: "probkb.Sweep | probkb.Uncertainty", plot: Path | None) -> None:
    import numpy as np

    from probkb.formats.atomic import replacing

    run.show(result)
    if plot is not None:
        with replacing(plot) as temporary:
            np.ravel(result.plot())[0].figure.savefig(temporary, format=plot.suffix[1:].lower())
        show_notice(f"wrote {plot}")
