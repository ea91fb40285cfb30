"""One run of a command: the values of the options that all commands read in the same way."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import click

from probkb.cli.output import show_json, show_reports, working
from probkb.display.report import Result
from probkb.errors import ModelError, ParseError
from probkb.workspace.operations import offered

if TYPE_CHECKING:
    from distributed import Client

    from probkb import KnowledgeBase, Limits
    from probkb.logic.tree import Sentence


class Conditions(TypedDict):
    given: Sentence | None
    do: Sentence | None


@dataclass
class Run:
    """Each field but the `command` is the argument or option of the same name."""

    command: str
    model: str | None = None
    also: Sequence[str] = ()  # the files of --with
    edit: Sequence[str] = ()
    given: Sequence[str] = ()
    do: Sequence[str] = ()
    output: Path | None = None
    scheduler: str | None = None
    as_json: bool = False
    memory: str | None = None
    operations: float | None = None

    @cached_property
    def limits(self) -> Limits:
        """The limits, of which that on memory then holds for all that the command writes out."""
        from probkb.engine import Limits
        from probkb.model.budget import within

        limits = Limits(
            Limits.memory if self.memory is None else _bytes(self.memory),
            Limits.operations if self.operations is None else self.operations,
        )
        click.get_current_context().with_resource(within(limits.memory))
        return limits

    @cached_property
    def kb(self) -> KnowledgeBase:
        """The model after each `--edit`. It is read at first use, so use it in `working`."""
        from probkb.api import load

        return self.changed(load([self.model or "", *self.also], limits=self.limits))

    def changed(self, kb: KnowledgeBase, facts: Sequence[str] = ()) -> KnowledgeBase:
        """Make each `--edit` in turn, and then tell the facts."""
        for text in self.edit:
            kb.edit(text)
        for fact in facts:
            kb.tell(fact)
        return kb

    @property
    def conditions(self) -> Conditions:
        """`--given` and `--do`, as the keywords of a call."""
        return {"given": all_of(self.given), "do": all_of(self.do)}

    def answer(self, **values: object) -> Any:
        """What the command's row in the table of operations returns."""
        with working():
            return offered("command")[self.command].answer(self.kb, **self.conditions, **values)

    def show(self, result: Result, most: int | None = None) -> None:
        if self.as_json:
            show_json(result.to_json())
        else:
            show_reports(result.reports(most))

    def refuse_edits(self, advice: str) -> None:
        """For a run without a model."""
        if self.edit or self.also:
            raise ModelError(f"{'--edit' if self.edit else '--with'} changes a model: {advice}")

    def check_output(self, *inputs: Path) -> None:
        """Before any work: the output may be neither the model nor one of the other inputs."""
        if self.as_json and self.output is None:
            raise ModelError("--json prints a summary, so the result needs a file: add -o OUT")
        refuse_overwriting(self.output, self.model, *self.also, *inputs)

    def cluster(self) -> AbstractContextManager[Client | None]:
        """The Dask client of `--scheduler`, if that was given."""
        if self.scheduler is None:
            return nullcontext()
        from probkb.data.datasets.cluster import connected

        return connected(self.scheduler)


def refuse_overwriting(output: Path | None, *inputs: str | Path | None) -> None:
    for each in inputs:
        with suppress(OSError, ValueError):
            if output and each and os.path.samefile(each, output):
                raise ModelError(
                    f"{output} is one of the inputs, and would be lost: choose another name"
                )


def all_of(sentences: Sequence[str]) -> Sentence | None:
    """The conjunction of a repeated option's sentences, or None if it was not given."""
    from probkb.logic.convert import as_sentence
    from probkb.logic.sentences import both

    return both(*map(as_sentence, sentences))


def _bytes(size: str) -> float:
    found = re.fullmatch(r"([0-9]+\.?[0-9]*(?:e[0-9]+)?) *([kmgt]?)(i?)b?", size.strip().lower())
    if not found:
        raise ParseError(f'--memory takes a size such as 500MB or 2GiB, not "{size}"')
    return float(found[1]) * float(1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
