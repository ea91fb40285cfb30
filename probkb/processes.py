"""Other processes: starting a child Python, and taking turns through a file's lock."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

from probkb.errors import ProbKBError


def has_python() -> bool:
    """In a frozen or embedding program, `sys.executable` would start that program again."""
    names = (Path(x).name for x in (sys.executable or "", os.path.realpath(sys.executable or "/")))
    return not getattr(sys, "frozen", False) and any("python" in name.lower() for name in names)


def start_python(
    purpose: str, code: str, *arguments: str, output: int | IO[bytes] = PIPE, errors: int = DEVNULL
) -> Popen[bytes]:
    """Run the code, with a pipe as its input. It finds the packages that this process does.

    The working folder is left out of its search path, since that may hold anyone's files.
    """
    folders = [x for x in sys.path if isinstance(x, str) and os.path.isabs(x)]
    code = f"import sys; sys.path[:] = {[*folders, str(Path(__file__).parents[1])]!a}\n{code}"
    command = [sys.executable, "-P", "-c", code, *arguments]
    reason = "this program is frozen, or embeds Python"
    try:
        if has_python():
            return Popen(command, stdin=PIPE, stdout=output, stderr=errors)
    except OSError as error:
        reason = str(error)
    raise ProbKBError(
        f"{purpose} runs in a Python process of its own, and none can start: {reason}"
    )


def lock(descriptor: int, wait: bool, shared: bool = False) -> None:
    """Lock an open file until it is closed, or raise OSError. On Windows this does nothing."""
    if sys.platform != "win32":
        import fcntl

        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
