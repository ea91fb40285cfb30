"""Printing a result, and showing that work goes on."""

from __future__ import annotations

import json
import os
import shutil
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import TextIO

import click

from probkb.display.content import Report
from probkb.display.text import as_text, bar, harmless_lines
from probkb.tuning import TUNING

_TICK = 0.1  # seconds


def show_reports(reports: Sequence[Report]) -> None:
    if _is_colourful(sys.stdout):
        click.echo(as_text(reports, shutil.get_terminal_size().columns))
    else:
        print(as_text(reports))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def show_error(message: object) -> None:
    show_notice(f"error: {message}")


def show_notice(message: object) -> None:
    """Print to standard error, so that a result that is piped stays clean."""
    print(harmless_lines(str(message)), file=sys.stderr)


@contextmanager
def plain_notices() -> Iterator[None]:
    """The library's notices are warnings. Here each is a line on standard error, and no more."""

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        if _is_terminal(sys.stderr):
            _overwrite("")  # the spinner
        show_notice(message)

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = show_warning
        yield


def show_model(text: str) -> None:
    """A model is UTF-8 whatever the locale: escapes would not load again from a redirected file."""
    show_bytes(text.encode())


def show_bytes(data: bytes) -> None:
    """Whole lines of a UTF-8 file: as they are for a file or a pipe, and harmless on a terminal."""
    if sys.stdout.isatty():
        pieces = str(data, "utf-8", "replace").split("\t")
        data = "\t".join(map(harmless_lines, pieces)).encode()
    sys.stdout.flush()
    sys.stdout.buffer.write(data)


@contextmanager
def working() -> Iterator[None]:
    """Around work that may be long. Once it is, a terminal shows so until it ends."""
    if not _is_terminal(sys.stderr):
        yield
        return
    import probkb.api  # noqa: F401  (starting up is not work, so the clock starts after it)
    from probkb.engine import listener

    progress = _Progress()
    token = listener.set(progress.advance)
    progress.start()
    try:
        yield
    finally:
        listener.reset(token)
        progress.ended.set()
        progress.join()


class _Progress(threading.Thread):
    """A spinner and the time taken, with a bar while the engine is in one long run."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.ended = threading.Event()
        self.began = self.run_began = time.monotonic()
        self.done = self.whole = 0.0

    def advance(self, amount: float, whole: float) -> None:
        if whole != self.whole or self.done >= whole:
            self.done, self.whole, self.run_began = 0, whole, time.monotonic()
        self.done += amount

    def run(self) -> None:
        if self.ended.wait(TUNING.patience):
            return
        colourful = _is_colourful(sys.stderr)
        for spinner in cycle("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if colourful else "|/-\\"):
            now, done, whole = time.monotonic(), self.done, self.whole
            line = f"{spinner} Working, {now - self.began:.0f} s"
            if done < whole and now - self.run_began > _TICK:
                line += f" {bar(done / whole, 20)}" * colourful + f" {int(100 * done / whole)}%"
            _overwrite(line)
            if self.ended.wait(_TICK):
                break
        _overwrite("")


def _overwrite(line: str) -> None:
    click.echo(f"\r{line}\x1b[K", nl=False, err=True)


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _is_colourful(stream: TextIO) -> bool:
    has_bars = (stream.encoding or "").lower().startswith("utf")
    return _is_terminal(stream) and has_bars and not os.environ.get("NO_COLOR")
