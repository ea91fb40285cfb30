"""What commands print to a terminal and to a pipe."""

import io
import subprocess
import sys
import time

import pytest

from probkb.cli import output
from probkb.cli.app import COMMANDS, invoke
from probkb.engine import listener


class Terminal(io.StringIO):
    encoding = "utf-8"

    def isatty(self):
        return True


@pytest.fixture
def attach(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def attach(stream):
        monkeypatch.setattr(sys, stream, terminal := Terminal())
        return terminal

    return attach


def wait_for(text, terminal):
    deadline = time.monotonic() + 20
    while text not in terminal.getvalue():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_terminal_gets_bars_and_colour(attach):
    terminal = attach("stdout")
    invoke(["posteriors", "burglary"])
    assert "\x1b[36m━━━" in terminal.getvalue()


@pytest.mark.parametrize(("name", "value"), [("NO_COLOR", "1"), ("TERM", "dumb")])
def test_a_plain_terminal_gets_what_a_pipe_does(name, value, attach, monkeypatch, capsys):
    invoke(["posteriors", "burglary"])
    piped = capsys.readouterr().out
    monkeypatch.setenv(name, value)
    terminal = attach("stdout")
    invoke(["posteriors", "burglary"])
    assert terminal.getvalue() == piped
    assert piped.isascii() and "\x1b" not in piped


def test_short_work_shows_nothing(attach, tune):
    tune(patience=60)
    terminal = attach("stderr")
    with output.working():
        listener.get()(1, 2)
    assert terminal.getvalue() == ""


def test_long_work_shows_progress_and_wipes_it_even_on_failure(attach, tune):
    tune(patience=0)
    terminal = attach("stderr")
    with pytest.raises(KeyboardInterrupt), output.working():
        wait_for("Working", terminal)
        listener.get()(10, 100)
        listener.get()(30, 100)
        wait_for("40%", terminal)
        raise KeyboardInterrupt
    assert terminal.getvalue().endswith("\r\x1b[K")
    assert listener.get() is None


def test_asking_loads_nothing_for_display_that_it_does_not_use():
    script = """
import sys
from probkb.cli.app import invoke
invoke(["ask", "burglary", "Alarm"])
print({"wcwidth", "pygraphviz"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines() == ["P(Alarm) = 0.00251644", "set()"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command, capsys):
    assert invoke([command, "--help"]) == 0
    assert f"probkb {command}" in capsys.readouterr().out.partition("Example")[2]
