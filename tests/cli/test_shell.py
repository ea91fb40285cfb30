"""`probkb shell`: piped, typed at, and completing."""

import io
import sys

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

import probkb
from probkb.cli.app import invoke
from probkb.cli.completion import NameCompleter
from probkb.cli.dialogue import COMMANDS, Dialogue
from probkb.workspace.changes import FactChange

AWKWARD = """
P("Blood type") = {"AB+": 0.1, "O #1": 0.4, other: rest}
P(Help) = 0.25
P(load) = {high: 0.3, low: 0.7}
P(Level) = {1: 0.5, 5: 0.5}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("click.get_app_dir", lambda name: tmp_path / "settings")
    (tmp_path / "awkward.kb").write_text(AWKWARD)
    return tmp_path


@pytest.fixture
def piped(monkeypatch, capsys):
    def run(text, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode()), newline="\n"))
        status = invoke(["shell", *arguments])
        out, err = capsys.readouterr()
        return status, " ".join(out.split()), err

    return run


@pytest.fixture
def typed(monkeypatch, capsys):
    def run(keys, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO())
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True, raising=False)
        with create_pipe_input() as pipe, create_app_session(pipe, DummyOutput()):
            pipe.send_text(keys + "\x04")
            assert invoke(["shell", *arguments]) == 0
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("lines", "shown"),
    [
        ("Burglary given Alarm", "P(Burglary given Alarm) = 0.373551"),
        ("exact P(Burglary | Alarm)\nBurglary", "156670/419407 P(Burglary) = 0.001"),
        (
            "TELL Alarm\ntell Earthquake",
            "Fact 1: Earthquake Before Now Burglary 0.373551 0.00326842",
        ),
        (
            "tell Alarm\ntell JohnCalls likelihood 2:1\nretract 0\nfacts",
            "0 JohnCalls likelihood 2 : 1",
        ),
        ("tell Alarm\nretract alarm\nfacts", "Nothing is told."),
        ("tell Alarm\nload weather\nundo\nBurglary", "P(Burglary) = 0.373551"),
        ("posteriors given Alarm", "JohnCalls true 0.9"),
        ("posteriors MaryCalls, JohnCalls given Alarm", "MaryCalls P true 0.7"),
        ("likeliest Burglary, Earthquake", "false false 0.997002"),
        ("tell Action = wait\nworlds Burglary and Earthquake and Alarm", "1.197e-06"),
        ("tell Alarm\nentails Alarm or Burglary\nentails Burglary", "yes no"),
        ("tell Alarm\nexplain Burglary", "Alarm 0.001 0.372551"),
        ("decide given JohnCalls, MaryCalls", "Action = call"),
        ("observe Burglary", "Burglary 0.9"),
        ("prove P(Alarm | Burglary) > P(Alarm)", "proved"),
        ("JohnCalls independent MaryCalls given Alarm", "proved"),
        ("do Alarm\nBurglary\nP(JohnCalls) = 0.9", "after do(Alarm) = 0.001 proved"),
        ("do Alarm\ndo\nJohnCalls", "P(JohnCalls) = 0.052139"),
        ("tell not Alarm\ndo Alarm\nretract 0\nJohnCalls", "= 0.9"),
        ("show JohnCalls", "Alarm 0.9 not Alarm 0.05"),
        ("show", "Action call, wait"),
        ("help retract", "Take a fact back"),
        ("\ufeff\r\n# a note\r  Burglary\t# another\r\nquit\r\nnonsense", "P(Burglary) = 0.001"),
        (
            "load awkward.kb\nHelp\nask load = high\nLevel > 2",
            "0.25 P(load = high) = 0.3 P(Level > 2) = 0.5",
        ),
        ('load "awkward.kb"\n"Blood type" = "O #1"', "= 0.4"),
    ],
)
def test_commands(piped, lines, shown):
    status, out, err = piped(lines, "police")
    assert (status, err) == (0, "")
    assert shown in out


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("Burglar", "did you mean Burglary"),
        ("tel Alarm", "did you mean tell"),
        ("not Alarn", "did you mean Alarm"),
        ("tell", "tell FACT"),
        ("tell not Alarm", "cannot hold together"),
        ("retract 4", '0: "Alarm"'),
        ("facts now", "nothing after it"),
        ("posteriors not Alarm", "given not Alarm"),
        ("decide Alarm", "decide given"),
        ("do Alarm or Burglary", "one state"),
        ("load missing.kb", "cannot read"),
        ("save out.txt", ".kb"),
        ("save awkward.kb", "save! awkward.kb"),
        ('tell "\x1b[2J"', "no variable"),
    ],
)
def test_an_error_costs_only_its_line(piped, line, advice):
    status, out, err = piped(f"tell Alarm\n{line}\nBurglary", "police")
    assert status == 2
    assert err.startswith("error: line 2: ") and advice in err and "\x1b" not in err
    assert out.endswith("P(Burglary) = 0.373551")


def test_without_a_model_claims_are_about_every_distribution(piped):
    assert piped("prove P(A) + P(not A) = 1")[0] == 0
    assert piped("P(A | B) = P(B | A)")[0] == 1
    assert "no model is loaded" in piped("Rain")[2]


def test_help_names_every_command(piped):
    assert set(COMMANDS) <= set(piped("help")[1].split())


def test_save_replaces_only_its_own_files_unless_told_to(piped):
    assert piped("save my state.kb\ntell Alarm\nsave my state.kb", "police")[0] == 0
    assert piped("tell Earthquake\nsave my state.kb", "my state.kb")[0] == 0
    assert piped("save my state.kb", "police")[0] == 2
    assert list(map(str, probkb.load("my state.kb").facts)) == ["Alarm", "Earthquake"]
    assert piped("save! my state.kb", "police")[0] == 0
    assert probkb.load("my state.kb").facts == []


def test_the_prompt_says_what_answers_are_conditioned_on():
    dialogue = Dialogue()
    for line in ("load burglary", "tell JohnCalls", "do Alarm"):
        dialogue.obey(line)
    assert dialogue.prompt() == "burglary [1 fact] do(Alarm)> "


def test_history_outlasts_the_shell(typed, folder):
    typed("Burglary given Alarm\r", "burglary")
    assert "+Burglary given Alarm" in (folder / "settings/history").read_text()


def test_the_shell_starts_where_history_cannot_be_kept(typed, folder):
    (folder / "settings").touch()
    assert "= 0.001" in typed("Burglary\r", "burglary").out


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_an_interrupted_line_changes_nothing(typed, monkeypatch, failure):
    def fail(*_):
        raise failure

    monkeypatch.setattr(FactChange, "moves", fail)
    out, err = typed("half a li\x03tell Alarm\rfacts\r", "burglary")
    assert out.endswith("Nothing is told.\n")
    assert len(err.splitlines()) == 1


@pytest.mark.parametrize(
    ("line", "completed"),
    [
        ("ret", ["retract"]),
        ("he", ["help", "Help"]),
        ("P(Help | le", ["P(Help | Level"]),
        ("tell bl", ['tell "Blood type"']),
        ('tell "Blood t', ['tell "Blood type"']),
        ('"Blood type" = a', ['"Blood type" = "AB+"']),
        ('"Blood type" = "AB+" gi', ['"Blood type" = "AB+" given']),
        ("ask load != ", ["ask load != high", "ask load != low"]),
        ("ask load in {high, l", ["ask load in {high, low"]),
        ("tell Help lik", ["tell Help likelihood"]),
        ("exact retract ", ["exact retract Help or Level = 5"]),
        ("help sa", ["help save"]),
        ("load bur", ["load burglary"]),
        ("load aw", ["load awkward.kb"]),
    ],
)
def test_completion(line, completed):
    dialogue = Dialogue()
    dialogue.load("awkward.kb")
    dialogue.tell("Help or Level = 5")
    found = NameCompleter(dialogue).get_completions(Document(line), CompleteEvent())
    assert [line[: len(line) + each.start_position] + each.text for each in found] == completed


@pytest.mark.parametrize(
    ("lines", "shown"),
    [
        ("edit P(Burglary) = 0.5; P(Cat) = 0.5\nBurglary and Cat", "= 0.25"),
        ("edit P(Burglary) = 0.5\nundo\nBurglary", "= 0.001"),
        ("remove JohnCalls, MaryCalls", "Removed: JohnCalls, MaryCalls"),
        ("edit P(Burglary) = 0.5", "fails: found"),
        ("source Burglary", "P(Burglary) = 0.001"),
        ("tell Alarm\ntell! not Alarm", "Fact 0: not Alarm, in the place of Alarm"),
        ("tell not Alarm\nretract Alarm", "Retracted: not Alarm"),
        ("diagnose Alarm given not Earthquake", "Likeliest causes"),
        ("importance Alarm", "Burglary 0.001 0.373551"),
        ("cut_sets Burglary or Earthquake", "Earthquake 0.002 Burglary 0.001"),
        ("observe JohnCalls about Burglary given Alarm", "JohnCalls 0"),
        ("edit param f = 0.1; P(Burglary) = f\nsensitivity Burglary", "Param Slope f 1"),
        ("edit Any := Burglary or Earthquake\nhad not Burglary: Any given Burglary", "= 0.002"),
        ("bounds P(C) assuming P(A) = 0.7; P(A -> C) = 0.9", "0.6 <= P(C) <= 0.9"),
    ],
)
def test_editing_diagnosing_and_bounding(piped, lines, shown):
    status, out, err = piped(lines, "burglary")
    assert (status, err) == (0, "") and shown in out


def test_a_proof_takes_assumptions(piped):
    assert piped("prove P(A or B) >= 0.3 assuming P(A) = 0.3")[0] == 0
    assert piped("prove P(A or B) >= 0.3")[0] == 1


@pytest.mark.parametrize(
    "line",
    [
        "show",
        "show Up[*]",
        "posteriors",
        "posteriors Up[*]",
        "posteriors Mode[*]",
        "likeliest",
        "tell Power",
        "observe about Power",
        "importance any(Up[*])",
    ],
)
def test_a_large_family_does_not_flood_the_screen(folder, capsys, line):
    (folder / "many.kb").write_text(
        "P(Power) = 0.5\nP(Up[i]) = noisy_or(Power: i/500) for i in 1..400\n"
        "P(Mode[i]) = {a: 0.5, b: 0.5} for i in 1..400"
    )
    dialogue = Dialogue()
    dialogue.load("many.kb")
    dialogue.obey(line)
    assert 1 < len(capsys.readouterr().out.splitlines()) < 130


def test_a_memory_needs_no_model(piped):
    status, out, errors = piped(
        "remember Lives[alice] = berlin source email\n"
        'remember Lives[alice] = paris confidence 80% source "a # b"  # a comment\n'
        "remember Tall[bo]\nundo\nrecall alice\n"
        'forget source "a # b"\nLives[alice] = berlin\nremember Alice works at Acme'
    )
    assert (
        "Disagrees with: Lives[alice] = berlin" in out and "1 variable, 0 facts, 2 reports" in out
    )
    assert "(contested)" in out and "0.642857" in out
    assert out.endswith("Forgot 1 report. P(Lives[alice] = berlin) = 0.9")
    assert status == 2 and "WorksAt[alice] = acme" in errors
