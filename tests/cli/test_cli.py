"""What all commands share: output, --json, exit statuses and messages."""

import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from importlib.util import find_spec

import pytest

import probkb
from probkb.cli.app import COMMANDS, invoke
from probkb.workspace.operations import offered


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calls.csv").write_text("JohnCalls,MaryCalls\ntrue,true\nfalse,true\ntrue,false\n")
    (tmp_path / "days.csv").write_text("Umbrella\ntrue\nfalse\n")
    (tmp_path / "wrong.kb").write_text("P(A) = 0.3\nexpect P(A) = 0.4\n")
    (tmp_path / "gap.kb").write_text("P(A) = 0.3\nP(B | A) = 0.4\n")

    def run(line):
        status = invoke(shlex.split(line))
        return status, *capsys.readouterr()

    return run


def test_as_a_module_from_any_folder(tmp_path):
    command = [sys.executable, "-m", "probkb", "ask", "burglary"]
    done, failed = (
        subprocess.run(
            [*command, question], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        for question in ("P(Burglary | JohnCalls, MaryCalls)", "Burglar")
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == "P(Burglary given JohnCalls and MaryCalls) = 0.284172\n"
    assert (failed.returncode, failed.stdout) == (2, "")
    assert failed.stderr == "error: there is no variable Burglar: did you mean Burglary?\n"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (
            ["ask", "burglary", "Burglary given JohnCalls"],
            {"sympy", "mpmath", "flint", "numba", "prompt_toolkit", "probkb.cli.tables"},
        ),
        (["--help"], {"numpy", "prompt_toolkit"}),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "probkb", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert not unwanted & {line.rpartition("|")[2].strip() for line in lines}


def test_an_answer_shows_how_its_question_was_read(run):
    _, out, _ = run("ask dentist 'cavity' -g Toothache --given Catch --exact")
    assert out.startswith("P(cavity given Toothache and Catch) = 27/31")
    _, out, _ = run("ask dentist 'Cavity & Catch -> Toothache' --do Cavity")
    assert out == "P((Cavity and Catch) implies Toothache) after do(Cavity) = 0.64\n"


WORKING = {
    "ask": "burglary Alarm",
    "posteriors": "burglary",
    "worlds": "dentist Cavity",
    "explain": "dentist Cavity",
    "diagnose": "burglary JohnCalls",
    "decide": "police",
    "sweep": "burglary JohnCalls --over Earthquake=0,1",
    "uncertainty": "oil 'E(U)' --edit 'param fee varying 0 to 30' --edit 'U(Test) = -fee'",
    "prove": "'P(A) + P(not A) = 1'",
    "bounds": "A",
    "check": "dentist --sentences 2",
    "score": "burglary calls.csv Burglary -o out.csv",
    "filter": "umbrella days.csv -o rain.csv",
    "fit": "'JohnCalls -> MaryCalls' calls.csv -o out.kb",
    "learn": "calls.csv -o out.kb",
    "predict": "burglary calls.csv Burglary -o out.csv",
    "evaluate": "burglary calls.csv JohnCalls",
    "convert": "burglary out.bif",
    "draw": "burglary -o out.dot",
    "examples": "",
}
NEEDS = dict.fromkeys(("score", "filter", "fit", "learn", "predict", "evaluate"), "pyarrow")
NEEDS["draw"] = "pygraphviz"


@pytest.mark.parametrize("command", [c for c in COMMANDS if c not in ("shell", "mcp", "explore")])
def test_every_command_can_print_json(command, run):
    if not find_spec(NEEDS.get(command, "probkb")):
        pytest.skip(f"needs {NEEDS[command]}")
    arguments = WORKING[command] if command in WORKING else offered("command")[command].example
    status, out, _ = run(f"{command} {arguments} --json")
    assert status == 0
    assert json.loads(out)


@pytest.mark.parametrize("option", ["--given A", "--do A", "--exact", "--json"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_shared_option_is_taken_or_refused_with_a_reason(command, option, run):
    flag = option.split()[0]
    if not re.search(rf"^  (-g, )?{flag} ", run(f"{command} --help")[1], re.MULTILINE):
        status, out, err = run(f"{command} {option}")
        assert (status, out) == (2, "")
        assert re.fullmatch(f"error: {command} takes no {flag}: .+\n", err)


def test_given_is_a_fact_where_nothing_is_asked(run, monkeypatch):
    assert run("convert dentist told.kb -g Toothache -g Catch")[0] == 0
    assert run("ask told.kb Cavity --exact")[1].startswith("P(Cavity) = 27/31")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Cavity\nretract 1\nCavity")))
    out = run("shell dentist -g Toothache -g Catch --exact")[1]
    assert re.findall(r"P\(Cavity\) = (.*)", out) == ["27/31", "3/5"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("line", ["ask dentist Cavity", "worlds wumpus"])
def test_output_that_cannot_be_written_is_neither_a_traceback_nor_a_failed_check(line):
    command = [sys.executable, "-m", "probkb", *line.split()]
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, open("/dev/full", "w") as disk:
        closed, full = (
            subprocess.run(command, stdout=out, stderr=subprocess.PIPE, text=True, check=False)
            for out in (pipe, disk)
        )
    assert (closed.returncode, closed.stderr) == (141, "")
    assert (full.returncode, len(full.stderr.splitlines())) == (2, 1)


def test_a_claim_is_proved_under_a_condition_and_after_an_intervention(run):
    claim = "prove -m burglary 'P(Burglary) = 0.001'"
    assert [run(f"{claim} {more}")[0] for more in ("", "-g Alarm", "--do Alarm")] == [0, 1, 0]
    assert "after do(Alarm)" in run(f"{claim} --do Alarm -g JohnCalls")[1]
    assert run(f"{claim} --do Alarm --any-numbers")[0] == 2
    assert run("check dentist --sentences 2 --do Cavity -g Catch")[0] == 0
    assert "impossible" in run("check dentist --do Cavity -g 'not Cavity'")[2]


def test_a_printed_model_loads_again_whatever_the_locale():
    command = [sys.executable, "-m", "probkb", "examples", "fever"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "≈" in printed.decode()
    assert probkb.loads(printed.decode()).check_expectations()


def test_an_error_cannot_act_on_the_screen(run):
    assert "cannot read a\\u001b[2J.kb" in run("ask 'a\x1b[2J.kb' A")[2]


@pytest.mark.parametrize(
    "line",
    [
        "score odd.kb odd.csv",
        "score odd.kb odd.csv B -o out.csv",
        "fit odd.kb odd.csv",
        "posteriors odd.kb",
        "worlds odd.kb",
        "explain odd.kb B",
        "explain odd.kb B --latex",
        "check odd.kb --sentences 1",
        "convert odd.kb out.bif --drop names",
        "convert odd.kb out.uai --drop names",
    ],
)
def test_no_file_can_act_on_a_terminal(line, run, tmp_path, monkeypatch):
    name, state = "A\x1b]0;x\x07", "\x9b2J\u202e"
    (tmp_path / "odd.kb").write_text(
        f'P("{name}") = {{"{state}": 0.5, b: 0.5}}\n'
        f'P(B | "{name}" = b) = 0.1\nP(B | otherwise) = 0.3\n',
        "utf-8",
    )
    (tmp_path / "odd.csv").write_text(f'{name},B,n\x1b[2J\n{state},true,"\x1b[2J\r"\n', "utf-8")
    monkeypatch.setenv("TERM", "dumb")  # so that no code is probkb's own
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    status, out, said = run(line)
    assert status == 0
    assert (out + said).replace("\n", "").isprintable()


def test_cells_pass_through_a_pipe_unchanged(run, tmp_path):
    (tmp_path / "odd.csv").write_text("Alarm,note\ntrue,\x1b[2J\n")
    assert "\ntrue,\x1b[2J," in run("score burglary odd.csv")[1]


def test_ctrl_c_exits_with_130(run, monkeypatch):
    monkeypatch.setattr("probkb.api.load", lambda *_, **__: signal.default_int_handler(2, None))
    assert run("check dentist") == (130, "", " Stopped.\n")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_an_example(command, run):
    status, out, _ = run(f"{command} --help")
    assert status == 0
    assert f"probkb {command}" in out.partition("Example")[2]


@pytest.mark.parametrize("line", ["check wrong.kb", "check wrong.kb --json", "prove 'P(A) = P(B)'"])
def test_a_failed_check_or_an_unproved_claim_exits_with_1(line, run):
    status, out, err = run(line)
    assert (status, bool(out), err) == (1, True, "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *(
            (f"{c} dentist 'Cavity | Catch'", "Cavity given Catch")
            for c in ("ask", "explain", "worlds")
        ),
        ("ask dentist 'Cavity ^ Catch' --json", '"xor" or "and"'),
        ("ask dentist ''", "ends too soon"),
        ("ask dentist Cavity -g 'Catch, not Catch'", "impossible"),
        ("ask dentist Cavity -g Cach", "did you mean Catch"),
        ("ask dentist Cavity --do 'Catch or Cavity'", "one state"),
        ("ask dentist Cavity --memory lots", "500MB"),
        ("ask dentist Cavity --operations 0", "positive"),
        ("ask dentist Cavity --estimate --exact", "choose"),
        ("ask dentist", "QUESTION"),
        ("ask dentist Cavity --nonsense", "--nonsense"),
        ("ask dentsit Cavity", "dentist"),
        ("ask missing.kb A", "cannot read missing.kb"),
        ("ask calls.csv A", "a model file ends in .kb"),
        *(
            (f"{c} gap.kb", "gap.kb, line 2")
            for c in ("posteriors", "worlds", "check", "decide", "shell")
        ),
        ("decide dentist", "no decisions"),
        ("prove 'P(A)'", "a comparison"),
        ("convert dentist nowhere/out.kb", "nowhere"),
        ("examples nothing", "burglary"),
        ("nonsense", "nonsense"),
    ],
)
def test_bad_input_exits_with_2_and_a_short_message(line, message, run):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert message in err
    assert len(err.splitlines()) <= 5


@pytest.mark.filterwarnings("error")
def test_a_readers_notice_is_a_plain_line_on_standard_error(run, tmp_path):
    model = 'net {}\nnode A { states = ("x" "y"); }\npotential (A) { data = (30 70); }\n'
    (tmp_path / "counts.net").write_text(model)
    status, out, err = run("ask counts.net A=x --json")
    assert (status, json.loads(out)["value"]) == (0, pytest.approx(0.3))
    assert re.fullmatch(r"counts\.net has rows that do not sum to 1, .* as in Hugin\n", err)
