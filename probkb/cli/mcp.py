"""`probkb mcp`."""

import os
import signal
import sys
from pathlib import Path

import click

from probkb.cli.options import MODEL_HELP, command, refuses
from probkb.cli.run import Run
from probkb.errors import extra


@command
@click.argument("model", required=False, help=MODEL_HELP)
@click.option(
    "--state",
    metavar="FILE",
    help="A .kb file that keeps every change. If it exists, it replaces MODEL.",
)
@click.option(
    "--root",
    default=".",
    show_default=True,
    metavar="DIR",
    help="No file outside this folder is touched.",
)
@refuses(
    edit="--state would keep the change; make it with probkb convert first",
    given="the agent uses tell, or passes given to a tool",
    do="the agent passes do to a tool",
    exact="the agent passes exact to a tool",
    json="it always speaks JSON, so leave the option out",
)
def mcp(run: Run, state: str | None, root: str) -> None:
    """Serve the agent tools over MCP, on stdio.

    \b
    Example:
      probkb mcp police --state memory.kb
    """
    extra("mcp", "agent")
    from probkb.agent.server import Server
    from probkb.agent.tools import Tools

    with Tools(_found(run.model, root), state=_found(state, root), root=root) as tools:
        if tools.notice:
            print(tools.notice, file=sys.stderr)
        # The SDK would wait for a line of input before it stopped, and no change is left unsaved.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        Server(tools).run("stdio")


def _found(file: str | None, root: str) -> str | None:
    """A path starts at the working folder if that leads into the root, else at the root."""
    if file is None or not Path(file).suffix:
        return file
    here = Path(os.path.expanduser(file)).absolute()
    inside = Path(os.path.realpath(here)).is_relative_to(os.path.realpath(os.path.expanduser(root)))
    return str(here) if inside else file
