"""The commands that give a model in another form: convert, draw, explore and examples."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

import probkb
from probkb.cli import options
from probkb.cli.options import command, flag, number, refuses, repeated, takes
from probkb.cli.output import show_json, show_model, show_reports, working
from probkb.cli.run import Run, all_of
from probkb.display.content import Report
from probkb.errors import UnknownName, extra
from probkb.logic.words import how_many

_NO_FRACTIONS = "bars show percentages; for fractions, use probkb posteriors --exact"
_NO_QUESTION = "it asks no question"


@command
@takes("model with edit")
@click.argument(
    "output",
    type=options.PATH,
    help="Ends in .kb, .bif, .xml, .net, .xdsl or .uai, and perhaps .gz.",
)
@takes("given")
@repeated("--drop", metavar="KIND", help="Let go of facts, decisions, params or names.")
@takes("json")
@refuses(
    do="a file holds no intervention; give it when you ask",
    exact="a .kb file always keeps exact numbers, and the other formats hold 17 digits",
)
def convert(run: Run, drop: Sequence[str]) -> None:
    """Save a model in another format.

    What the format cannot hold is refused, unless you drop it. --given is saved as a fact.

    \b
    Example:
      probkb convert burglary burglary.xdsl
    """
    run.check_output()
    with working():
        for fact in run.given:
            run.kb.tell(fact)
        notices = run.kb.save(run.output or "", drop=" ".join(drop).replace(",", " ").split())
    count = run.kb.horizon.size
    if run.as_json:
        show_json({"path": str(run.output), "variables": count, "notices": notices})
    else:
        print(*notices, f"wrote {run.output}: {how_many(count, 'variable')}", sep="\n")


@command
@takes("model with edit")
@options.output("Ends in .svg, .png, .pdf or .dot.", "FILE", required=True)
@takes("given do")
@flag("--tables", help="Show each variable's table.")
@click.option("--bars/--no-bars", default=True, help="Show beliefs, or only names and arrows.")
@repeated("--around", metavar="VARIABLE", help="Draw only its surroundings.")
@number("--steps", 1, "How many arrows --around reaches.")
@click.option("--between", nargs=2, metavar="X Y", help="Mark an open path between two variables.")
@click.option("--most", type=int, metavar="N", help="The most variables to draw.")
@click.option("--across/--down", default=None, help="How arrows run. By default, whichever fits.")
@takes("json memory operations")
@refuses(exact=_NO_FRACTIONS)
def draw(run: Run, **others: Any) -> None:
    """Draw the network, with bars for its beliefs.

    \b
    Example:
      probkb draw burglary --given "JohnCalls and MaryCalls" -o burglary.svg
    """
    with working():
        picture = run.kb.draw(run.output, **run.conditions, **others)
    if run.as_json:
        show_json({"path": str(run.output), **picture.to_json()})
    else:
        print(f"wrote {run.output}: {picture.extent}")


@command
@takes("model with edit")
@options.output("Write one .html file that needs no Python, instead of serving the page.", "FILE")
@takes("given do")
@repeated("--ask", metavar="SENTENCE", help="Keep its probability up to date.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="Where to serve. [default: a free one]",
)
@click.option("--browser/--no-browser", default=True, help="Open the served page.")
@takes("memory operations")
@refuses(
    exact=_NO_FRACTIONS, json="a page is for people; programs can use probkb posteriors --json"
)
def explore(run: Run, ask: tuple[str, ...], port: int, browser: bool) -> None:
    """Click on states in a browser, and watch the beliefs move.

    \b
    Example:
      probkb explore burglary -o burglary.html
    """
    if run.output is not None:
        run.check_output()
        with working():
            run.kb.explore(run.output, **run.conditions, ask=ask)
        print(f"wrote {run.output}")
        return
    extra("starlette", "web")
    extra("uvicorn", "web")
    from probkb.web.server import serve
    from probkb.web.session import Session

    with working():
        prepare = partial(run.changed, facts=run.given) if run.edit or run.given else None
        session = Session(run.model or "", run.limits, all_of(run.do), ask, run.also, prepare)
    serve(session, port, browser)


@command
@click.argument("name", required=False, help="Print this example's file.")
@takes("json")
@refuses(given=_NO_QUESTION, do=_NO_QUESTION, exact=_NO_QUESTION)
def examples(run: Run, name: str | None) -> None:
    """List the bundled knowledge bases, or print one.

    \b
    Example:
      probkb examples burglary > my_alarm.kb
    """
    texts = {key: path.read_text("utf-8") for key, path in probkb.examples().items()}
    if name is not None and name not in texts:
        raise UnknownName(f'there is no example "{name}": the examples are {", ".join(texts)}')
    summaries = {key: text.partition("\n")[0].lstrip("# ") for key, text in texts.items()}
    if run.as_json:
        show_json({name: texts[name]} if name else summaries)
    elif name:
        show_model(texts[name])
    else:
        show_reports([Report("", rows=list(summaries.items()))])
