"""Declaring a command: from its row in the table of operations, or by itself.

A command's function gets a `Run`, which holds the shared options, and the others by name. As in
click, its docstring is its help.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from functools import partial, wraps
from inspect import getdoc
from pathlib import Path
from typing import Any

import click

from probkb.cli.run import Run
from probkb.errors import ProbKBError
from probkb.workspace.operations import ARGUMENTS, Argument, offered

Function = Callable[..., None]
Decorator = Callable[[Function], Function]
PATH = click.Path(path_type=Path, readable=False)
MODEL_HELP = "A model file, or the name of a bundled example."


def number(flag: str, default: float, help: str) -> Decorator:
    """An int or a float, as its default is."""
    return click.option(flag, default=default, show_default=True, metavar="N", help=help)


def repeated(*flags: str, metavar: str | None, help: str) -> Decorator:
    return click.option(*flags, multiple=True, metavar=metavar, help=f"{help} May be repeated.")


def flag(*flags: str, help: str) -> Decorator:
    return click.option(*flags, is_flag=True, help=help)


def output(help: str, metavar: str = "OUT", required: bool = False) -> Decorator:
    return click.option("--output", "-o", type=PATH, metavar=metavar, required=required, help=help)


def _parameter(name: str, argument: Argument) -> Decorator:
    """A row of the table of arguments, as click declares it."""
    kind, help, metavar, _, default, short = argument
    if argument.is_positional:
        count, required = -1 if kind is list else 1, argument.is_required
        return click.argument(name, nargs=count, required=required, metavar=metavar, help=help)
    long = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
    flags = [long, short] if short else [long]
    if kind is bool:
        return flag(*flags, help=help)
    if kind is list or name in ("given", "do"):  # `Run` joins the sentences of these two.
        return repeated(*flags, metavar=metavar, help=help)
    chosen = click.Choice(kind) if isinstance(kind, tuple) else kind
    return click.option(
        *flags, type=chosen, default=default, show_default=True, metavar=metavar, help=help
    )


# What only commands take, and more than one of them.
_OF_COMMANDS = {
    "model": Argument(str, MODEL_HELP, role="names"),
    "edit": Argument(list, "Change the model, for this run.", "TEXT"),
    "memory": Argument(str, "Working memory, such as 500MB. [default: 2GiB]", "SIZE"),
    "operations": Argument(float, "The most work to take on. [default: 1e12]", "N"),
    "ignore": Argument(list, "Do not use this column.", "COLUMN"),
    "missing": Argument(list, "A cell that means a gap.", "MARK"),
    "sheet": Argument(str, "The sheet of a workbook.", "NAME"),
    "scheduler": Argument(str, "A Dask scheduler to share the work.", "ADDRESS"),
    "weights": Argument(str, "How many cases each row stands for.", "COLUMN"),
    "by": Argument(str, "The column that tells runs in time apart.", "COLUMN"),
    "unknown": Argument(
        ("error", "gap"),
        "What a cell that is no state is. [default: gap for a number, error for a word]",
    ),
    "bins": Argument(list, "A count of bins, or their edges: X=0,10,inf.", "X=N"),
    "densities": Argument(list, "Fit a density to this variable.", "X=Normal"),
    "states": Argument(list, "A variable's states, instead of those in the rows.", "X=A,B"),
    "iterations": Argument(int, "The most that EM takes.", "N", default=200),
    "tolerance": Argument(
        float, "EM stops below this gain in log-likelihood a row.", "N", default=1e-6
    ),
}
_SHARED = {name: _parameter(name, x) for name, x in (ARGUMENTS | _OF_COMMANDS).items()} | {
    "with": repeated("--with", "also", metavar="FILE", help="Another file of a fault tree."),
    "json": flag("--json", "as_json", help="Print JSON."),
    "file": click.argument(
        "file", type=PATH, help="A CSV, Parquet or Excel file with a row a case."
    ),
}


def takes(names: str) -> Decorator:
    """Shared arguments and options, by their names with spaces between."""

    def declare(function: Function) -> Function:
        is_made = isinstance(function, click.Command)  # Click then adds each at the end.
        for name in names.split()[:: 1 if is_made else -1]:
            function = _SHARED[name](function)
        return function

    return declare


def refuses(**reasons: str) -> Decorator:
    """Shared options that this command cannot take. Using one is an error that says why."""

    def refuse(name: str, context: click.Context, _: click.Parameter, is_used: bool) -> None:
        if is_used:
            raise ProbKBError(f"{context.command.name} takes no --{name}: {reasons[name]}")

    def declare(function: Function) -> Function:
        for name in reasons:
            function = click.option(
                f"--{name}",
                *["-g"] * (name == "given"),
                is_flag=name in ("exact", "json"),
                callback=partial(refuse, name),
                hidden=True,
                is_eager=True,
                expose_value=False,
            )(function)
        return function

    return declare


def command(function: Function, name: str = "", help: str | None = None) -> click.Command:
    """The command that calls a function, whose own decorators have declared its parameters."""
    name = name or function.__name__

    @wraps(function)
    def call(**values: Any) -> None:
        shared = {x.name: values.pop(x.name) for x in fields(Run) if x.name in values}
        function(Run(name, **shared), **values)

    return click.command(name, help=help)(call)


def operation(function: Function, name: str = "", model: str = "model with edit") -> click.Command:
    """As `command`, with the help and arguments of the operation that has this name."""
    row = offered("command")[name or function.__name__]
    for key, argument in reversed(row.arguments.items()):
        function = _parameter(key, argument)(function)
    example = f"\b\nExample:\n  probkb {row.name} {row.example or 'MODEL …'}"
    help = "\n\n".join(filter(None, [row.help, getdoc(function), example]))
    made = command(takes(model)(function), row.name, help)
    takes("json memory operations")(made)
    return made
