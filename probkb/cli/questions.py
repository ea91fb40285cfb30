"""The commands that answer a question and need more than a row in the table of operations."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import probkb
from probkb.cli.options import PATH, command, flag, number, operation, refuses, repeated, takes
from probkb.cli.output import show_json, show_reports, working
from probkb.cli.run import Run, all_of, refuse_overwriting
from probkb.display.report import Report, Result
from probkb.errors import ModelError

_LINES_OF_PROOF = 32
_as_latex = flag("--latex", help="Print the proof as LaTeX.")
_always_exact = click.option(
    "--exact",
    is_flag=True,
    expose_value=False,
    help="Changes nothing: claims are always compared exactly.",
)


@operation
@repeated("--had", metavar="X=STATE", help="Ask what would have been, had this been so.")
@flag("--estimate", help="Sample, for a question too large to answer.")
@number("--samples", 100_000, "How many samples --estimate draws.")
@number("--seed", 0, "The seed of --estimate.")
def ask(
    run: Run, question: str, exact: bool, had: tuple[str, ...], estimate: bool, **sampling: int
) -> None:
    from probkb.logic.tree import TRUE
    from probkb.logic.words import listed

    if estimate and exact:
        raise ModelError("an estimate is not exact: choose --estimate or --exact")
    if had and (run.do or estimate):
        raise ModelError(f"--had cannot go with {'--do' if run.do else '--estimate'}: choose one")
    result: Result
    with working():
        if had:
            otherwise, given = all_of(had) or TRUE, all_of(run.given)
            result = run.kb.counterfactual(question, had=otherwise, given=given, exact=exact)
        elif estimate:
            result = run.kb.estimate(question, **run.conditions, **sampling)
        else:
            result = run.kb.answer(question, **run.conditions, exact=exact)
    run.show(result)
    if run.kb.facts and not run.as_json:
        show_reports([Report(f"The file's facts count too: {listed(map(str, run.kb.facts))}")])


@operation
@flag("--all", "every", help="List each member of a large family.")
def posteriors(run: Run, every: bool, exact: bool) -> None:
    from probkb.explain.overview import folded_posteriors

    result = run.answer(exact=exact)
    if every or run.as_json:
        run.show(result)
    else:
        show_reports([folded_posteriors(run.kb.query(**run.conditions).network, result)])


@operation
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=256,
    show_default=True,
    metavar="N",
    help="The most worlds to list.",
)
def worlds(run: Run, limit: int, **values: object) -> None:
    result = run.answer(**values)
    if run.as_json:
        show_json(result.to_json(limit))
    else:
        run.show(result, limit)


@operation
@flag("--latex", help="Print LaTeX, for amsmath.")
def explain(run: Run, latex: bool, **values: object) -> None:
    if latex and run.as_json:
        raise ModelError("choose one form of output: --latex or --json")
    explanation = run.answer(**values)
    if latex:
        print(explanation.latex)
    else:
        run.show(explanation)


@operation
@flag("--observe", help="Also rank what to observe next, by its value.")
def decide(run: Run, observe: bool, exact: bool) -> None:
    choice = run.answer(exact=exact)
    if not observe:
        run.show(choice)
        return
    with working():
        ranking = run.kb.what_to_observe(**run.conditions, exact=exact)
    if run.as_json:
        show_json({**choice.to_json(), "observe": ranking.to_json()})
    else:
        run.show(choice)
        print()
        run.show(ranking)


@partial(operation, model="with edit")
@click.option("--model", "-m", metavar="MODEL", help="A model file, or a bundled example.")
@click.option("--save", type=PATH, metavar="FILE", help="Where to write a counterexample.")
@_as_latex
@_always_exact
def prove(run: Run, save: Path | None, latex: bool, any_numbers: bool, **values: Any) -> None:
    """Without a model, the claim is about every distribution. The exit status is 0 only for a
    proof."""
    from probkb.formats.files import format_of

    if save is not None:
        format_of(save)  # refused now, not after the work
        refuse_overwriting(save, run.model, *run.also)
    if run.model is not None:
        verdict = run.answer(any_numbers=any_numbers, **values)
    else:
        _require_no_model_options(run, any_numbers)
        with working():
            verdict = probkb.prove(**values)
    _show_proof(run, verdict, latex)
    if save is not None and verdict.counterexample is None:
        click.echo(f"there is no counterexample, so {save} was not written", err=True)
    elif save is not None:
        click.echo("\n".join([*verdict.counterexample.save(save), f"wrote {save}"]), err=True)
    if not verdict:
        raise SystemExit(1)


def _require_no_model_options(run: Run, any_numbers: bool) -> None:
    run.refuse_edits("name one with --model")
    if any_numbers:
        raise ModelError("--any-numbers is about a model's graph: name one with --model")
    if run.do:
        raise ModelError("--do cuts arrows in a model's graph: name one with --model")
    if run.given:
        raise ModelError("--given tells a model a fact: add --model, or use --assuming")
    if run.memory is not None or run.operations is not None:
        raise ModelError("--memory and --operations limit a model: add --model, or use --seconds")


def _show_proof(run: Run, result: "probkb.Verdict | probkb.Bounds", latex: bool) -> None:
    if latex and not run.as_json:
        print(result.latex)
    else:
        run.show(result, _LINES_OF_PROOF)


@command
@repeated("--assuming", "-a", metavar="CLAIM", help="What is known.")
@takes("question seconds")
@_as_latex
@_always_exact
@takes("json")
@refuses(
    given='write the condition in the question, as in "P(A | B)"',
    do="there is no graph in which to cut arrows",
)
def bounds(run: Run, latex: bool, **values: Any) -> None:
    """Find how low and how high a probability can be, from what is known.

    The exit status is 1 if a bound is unknown.

    \b
    Example:
      probkb bounds "P(C)" -a "P(A) = 0.7" -a "P(A -> C) = 0.9"
    """
    with working():
        found = probkb.bounds(**values)
    _show_proof(run, found, latex)
    if found.low is None or found.high is None:
        raise SystemExit(1)


@command
@takes("model with edit given do")
@number("--sentences", 20, "How many sentences each law is tried on.")
@number("--seed", 0, "The seed of those sentences.")
@_always_exact
@takes("json memory operations")
def check(run: Run, **trials: int) -> None:
    """Check a model's expect lines, and the laws of probability.

    An expect line sees only the facts told above it; the laws see all, with --given and --do.
    The exit status is 1 if a check fails.

    \b
    Example:
      probkb check burglary
    """
    with working():
        expectations = run.kb.check_expectations()
        laws = run.kb.check_axioms(**run.conditions, **trials)
    passed = bool(expectations and laws)
    if run.as_json:
        of_lines, of_laws = expectations.to_json()["checks"], laws.to_json()["checks"]
        show_json({"passed": passed, "expectations": of_lines, "laws": of_laws})
    else:
        show_reports([*laws.reports(), *expectations.reports()])
    if not passed:
        raise SystemExit(1)
