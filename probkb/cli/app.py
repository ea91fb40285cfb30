"""Finding the command, and turning errors into messages and exit statuses."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from probkb import __version__
from probkb.cli.options import operation
from probkb.cli.output import plain_notices, show_error
from probkb.errors import ProbKBError
from probkb.workspace.operations import offered

# The module of each command. One that is not a function there needs only its operation's row.
COMMANDS = {
    name: module
    for module, names in {
        "questions": [*offered("command"), "bounds", "check"],
        "varying": ["sweep", "uncertainty"],
        "shell": ["shell"],
        "mcp": ["mcp"],
        "tables": ["score", "filter", "predict", "evaluate"],
        "learning": ["fit", "learn"],
        "files": ["convert", "draw", "explore", "examples"],
    }.items()
    for name in names
}
_HELP = """A probabilistic knowledge base. MODEL is a file, or the name of a bundled example.

\b
Example:
  probkb ask burglary "P(Burglary | JohnCalls, MaryCalls)"
"""


def application(arguments: Sequence[str] = ()) -> click.Group:
    """The command line. When the arguments name a command, the others are not even imported."""
    names = arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS
    group = click.Group(
        "probkb",
        list(map(_command, names)),
        help=_HELP,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    return click.version_option(__version__, message="probkb %(version)s")(group)


def _command(name: str) -> click.Command:
    own = getattr(import_module(f"probkb.cli.{COMMANDS[name]}"), name, None)
    if isinstance(own, click.Command):
        return own
    return operation(lambda run, **values: run.show(run.answer(**values)), name)


def invoke(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    # Not click's own main, which gives Ctrl-C and `| head` the status of a failed check.
    try:
        group = application(arguments)
        with plain_notices(), group.make_context("probkb", list(arguments)) as context:
            group.invoke(context)
    except ProbKBError as error:
        show_error(error)
        return 2
    except click.ClickException as error:
        error.show()
        return 2
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        print(" Stopped.", file=sys.stderr)
        return 130
    return 0


def run() -> None:
    # Imports make many objects and no garbage; looking for it would take a fifth of a short run.
    gc.set_threshold(200_000, 20, 20)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting threads that nothing here uses
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:  # closed, as by `2>&-`
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = 0
    try:
        status = invoke(sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # such as a full disk
            show_error(error)
        status = status or (141 if isinstance(error, BrokenPipeError) else 2)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it leaves
    gc.freeze()
    sys.exit(status)
