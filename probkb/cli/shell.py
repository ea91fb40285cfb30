"""`probkb shell`."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from probkb.cli.options import MODEL_HELP, command, refuses, takes
from probkb.cli.output import show_error, working
from probkb.cli.run import Run
from probkb.display.text import harmless
from probkb.errors import ModelError, ProbKBError

if TYPE_CHECKING:
    from prompt_toolkit.history import History

    from probkb.cli.dialogue import Dialogue


@command
@click.argument("model", required=False, help=MODEL_HELP)
@takes("with edit given exact memory operations")
@refuses(
    do="type do X = STATE at the prompt",
    json="its replies are for people; programs can use probkb ask --json or probkb mcp",
)
def shell(run: Run, exact: bool) -> None:
    """Ask, tell, retract and decide, a line at a time.

    Type help for the commands. Lines may also be piped in. --given is told as a fact.

    \b
    Example:
      probkb shell burglary
    """
    from probkb.cli.dialogue import Dialogue
    from probkb.workspace.changes import Change

    dialogue = Dialogue(run.limits, exact)
    if run.model is None:
        run.refuse_edits("name a MODEL")
        if run.given:
            raise ModelError("--given tells a model a fact: name a MODEL")
    else:
        with working():
            dialogue.workspace.commit(dialogue.workspace.load(run.model, also=run.also))
            for line in Change(run.changed(dialogue.kb, run.given)).unmet()[:8]:
                print(harmless(line), file=sys.stderr)
    if sys.stdin.isatty():
        _converse(dialogue)
    else:
        raise SystemExit(_follow(dialogue))


def _converse(dialogue: "Dialogue") -> None:
    from prompt_toolkit import PromptSession

    from probkb.cli.completion import NameCompleter

    session = PromptSession[str](
        history=_history(), completer=NameCompleter(dialogue), complete_while_typing=False
    )
    print(dialogue.greeting())
    while not dialogue.ended:
        lines = []
        try:
            lines = session.prompt(dialogue.prompt()).splitlines()  # a paste may hold several
            for line in lines:
                _obey(dialogue, line)
        except KeyboardInterrupt:
            if lines:
                print(" Stopped.", file=sys.stderr)
        except EOFError:
            return


def _follow(dialogue: "Dialogue") -> int:
    """Obey every piped line. The exit status is that of the worst."""
    lines = cast(TextIOWrapper, sys.stdin)
    lines.reconfigure(encoding="utf-8-sig", errors="replace", newline=None)
    status = 0
    for number, line in enumerate(lines, 1):
        status = max(status, _obey(dialogue, line, f"line {number}: "))
        if dialogue.ended:
            break
    return status


def _obey(dialogue: "Dialogue", line: str, where: str = "") -> int:
    try:
        return dialogue.obey(line)
    except ProbKBError as error:
        show_error(f"{where}{error}")
        return 2
    except BrokenPipeError:
        raise
    except Exception as error:  # a fault of ours should not cost the facts told so far
        show_error(f"{where}probkb failed with {error!r}")
        return 2
    finally:
        sys.stdout.flush()


def _history() -> "History":
    """Kept between runs in a file that only its owner can read, where one can be written."""
    from prompt_toolkit.history import FileHistory, InMemoryHistory

    path = Path(click.get_app_dir("probkb"), "history")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.open("ab").close()
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)
