"""The arguments and options that commands share."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from probkb.errors import ModelError, ParseError, ProbKBError

if TYPE_CHECKING:
    from probkb.engine import Limits
    from probkb.knowledge_base import KnowledgeBase
    from probkb.logic.connectives import Sentence

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
PATH = click.Path(path_type=Path, readable=False)


def number(flag: str, default: float, help: str) -> Decorator:
    """An int or a float, as its default is."""
    return click.option(flag, default=default, show_default=True, metavar="N", help=help)


def repeated(*flags: str, metavar: str, help: str) -> Decorator:
    return click.option(*flags, multiple=True, metavar=metavar, help=f"{help} May be repeated.")


def refused(flag: str, reason: str) -> Decorator:
    """A shared option that this command cannot take. Using it is an error that says why."""

    def refuse(context: click.Context, option: click.Parameter, is_used: bool) -> None:
        if is_used:
            raise ProbKBError(f"{context.command.name} takes no {flag}: {reason}")

    flags = [flag, "-g"] if flag == "--given" else [flag]
    is_flag = flag not in ("--given", "--do", "--edit")
    return click.option(
        *flags, is_flag=is_flag, callback=refuse, hidden=True, is_eager=True, expose_value=False
    )


_MODEL = "A model file, or the name of a bundled example."
_EDITS = "probkb.edits"
edit = click.option(
    "--edit",
    multiple=True,
    metavar="TEXT",
    help="Change the model, for this run. May be repeated.",
    expose_value=False,
    callback=lambda context, _, texts: context.meta.update({_EDITS: texts}),
)


def model(command: Callable[..., None]) -> Callable[..., None]:
    """MODEL, and the `--edit` that `open_model` applies to it."""
    return click.argument("model", help=_MODEL)(edit(command))


optional_model = click.argument("model", required=False, help=_MODEL)
question = click.argument("question", help='"A", "A given B", or arithmetic over P(...) terms.')
given = repeated("--given", "-g", metavar="SENTENCE", help="A condition.")
do = repeated("--do", metavar="X=STATE", help="Set a variable by force.")
exact = click.option("--exact", is_flag=True, help="Answer in fractions.")
always_exact = click.option(
    "--exact",
    is_flag=True,
    expose_value=False,
    help="Changes nothing: claims are always compared exactly.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
memory = click.option(
    "--memory", metavar="SIZE", help="Working memory, such as 500MB. [default: 2GiB]"
)
operations = click.option(
    "--operations", type=float, metavar="N", help="The most work to take on. [default: 1e12]"
)

# For tables of cases.
file = click.argument("file", type=PATH, help="A CSV, Parquet or Excel file with a row a case.")
ignore = repeated("--ignore", metavar="COLUMN", help="Do not use this column.")
missing = repeated("--missing", metavar="MARK", help="A cell that means a gap.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler to share the work."
)


def open_model(
    model: str, memory: str | None = None, operations: float | None = None
) -> KnowledgeBase:
    from probkb.api import load

    return edited(load(model, limits=limits_of(memory, operations)))


def edited(kb: KnowledgeBase) -> KnowledgeBase:
    """After each `--edit`, in turn."""
    for text in click.get_current_context().meta.get(_EDITS, ()):
        kb.edit(text)
    return kb


def refuse_edits(advice: str) -> None:
    """For a run without a model."""
    if click.get_current_context().meta.get(_EDITS):
        raise ModelError(f"--edit changes a model: {advice}")


def limits_of(memory: str | None, operations: float | None) -> Limits:
    """The limits, of which that on memory then holds for all that the command writes out."""
    from probkb.engine import Limits
    from probkb.model.budget import within

    limits = Limits(
        Limits.memory if memory is None else _bytes(memory),
        Limits.operations if operations is None else operations,
    )
    click.get_current_context().with_resource(within(limits.memory))
    return limits


def tell_each(kb: KnowledgeBase, sentences: Sequence[str]) -> KnowledgeBase:
    """For commands to which a condition is one more fact."""
    for sentence in sentences:
        kb.tell(sentence)
    return kb


def refuse_overwriting(output: Path | None, *inputs: str | Path | None) -> None:
    for each in inputs:
        with suppress(OSError, ValueError):
            if output and each and os.path.samefile(each, output):
                raise ModelError(
                    f"{output} is one of the inputs, and would be lost: choose another name"
                )


def all_of(sentences: Sequence[str]) -> Sentence | None:
    """The conjunction of a repeated option's sentences, or None if it was not given."""
    from probkb.logic.connectives import And, joined
    from probkb.logic.parser import parse_sentence

    return joined(And, list(map(parse_sentence, sentences))) if sentences else None


def _bytes(size: str) -> float:
    found = re.fullmatch(r"([0-9]+\.?[0-9]*(?:e[0-9]+)?) *([kmgt]?)(i?)b?", size.strip().lower())
    if not found:
        raise ParseError(f'--memory takes a size such as 500MB or 2GiB, not "{size}"')
    return float(found[1]) * float(1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
