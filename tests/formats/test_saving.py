"""A hand-written .kb file comes back as it was written, but for the lines that became untrue."""

import copy
import pickle
import random
import subprocess
import sys

import pytest

import probkb
from probkb import ModelError
from probkb.agent import Tools

TEXT = """\
# Café notes. The numbers are made up.
P(Wet | Rain)=90%   # used before it's given (
include "parts.kb"  # the weather

\tP(Wet|otherwise) = 1/20
P(Sky) = {
    clear: 0.6,   # inside brackets }
    "grey #2": rest,
}
expect P(Rain) = 0.20
tell   Wet   # seen
# Then:
expect P(Rain) ~= 0.818
"""
PARTS = "# From the almanac\nP(Rain) = 0.2  # in June"


@pytest.fixture
def main(tmp_path):
    (tmp_path / "parts.kb").write_text(PARTS)
    (tmp_path / "main.kb").write_bytes(TEXT.encode())
    return tmp_path / "main.kb"


def saved(kb, path):
    kb.save(path)
    again = probkb.load(path)
    assert (list(again.variables.items()), again.facts) == (list(kb.variables.items()), kb.facts)
    assert again.posteriors(exact=True) == kb.posteriors(exact=True)
    return path.read_bytes().decode()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("is_ended", [True, False])
@pytest.mark.parametrize(
    ("mark", "codec"),
    [("", "utf-8"), ("", "cp1252"), *(("\ufeff", c) for c in ("utf-8", "utf-16-le", "utf-16-be"))],
)
def test_every_byte_comes_back(main, ending, is_ended, mark, codec):
    def stored(text):
        return (mark + (text if is_ended else text[:-1])).replace("\n", ending).encode(codec)

    main.write_bytes(stored(TEXT))
    kb = probkb.load(main)
    kb.tell("Rain", likelihood=(4, 1))
    assert kb.save(main) == []
    assert main.read_bytes() == stored(TEXT + "tell Rain likelihood 4 : 1\n")
    kb = probkb.load(main)
    kb.retract("Rain")
    kb.save(main)
    assert main.read_bytes() == stored(TEXT)


@pytest.mark.parametrize(
    "copied",
    [
        copy.copy,
        copy.deepcopy,
        lambda kb: pickle.loads(pickle.dumps(kb)),
        lambda kb: probkb.KnowledgeBase(kb.document),
        lambda kb: kb.with_params(),
    ],
)
def test_a_copy_saves_the_same_text(main, copied):
    assert saved(copied(probkb.load(main)), main.with_name("copy.kb")) == TEXT


def test_every_way_in_keeps_the_text(main):
    def run(*arguments, typed=""):
        command = [sys.executable, "-m", "probkb", *map(str, arguments)]
        subprocess.run(command, input=typed, text=True, check=True, capture_output=True)

    run("convert", main, main.with_name("converted.kb"), "--given", "Rain")
    run("shell", main, typed=f"tell Rain\nsave {main.with_name('shell.kb')}")
    with Tools("main.kb", state="main.kb", root=main.parent) as tools:
        tools.tell("Rain")
    for name in ("converted.kb", "shell.kb", "main.kb"):
        assert main.with_name(name).read_bytes().decode() == TEXT + "tell Rain\n"


def test_a_retracted_line_leaves_its_comment_and_becomes_a_condition_of_what_was_expected(main):
    kb = probkb.load(main)
    kb.retract("Wet")
    wanted = TEXT.replace("tell   Wet   #", "#").replace("P(Rain) ~=", "P(Rain given Wet) ≈")
    assert saved(kb, main) == wanted
    assert list(map(bool, probkb.load(main).check_expectations())) == [True, True]
    assert "is now expect P(Rain given Wet)" in kb.save(main)[0]
    kb.tell("Wet")
    assert saved(kb, main) == TEXT


@pytest.mark.parametrize(
    "claim",
    [
        "A or B",
        "D > 1 or not A",
        "E(D) = 2.5 and H(D) = 1",
        "P(B | do(A)) = 1/3 for i in 1..2",
        "P(D = 3 | B) = 0.5",
    ],
)
def test_any_claim_about_numbers_outlives_the_facts_above_it(tmp_path, claim):
    model = "P(A) = 0.5\nP(B) = 1/3\nP(D) = {1..3}\ntell A or B\ntell D > 1\n"
    kb = probkb.loads(f"{model}expect {claim}")
    kb.retract(0), kb.retract(0)
    kb.save(tmp_path / "x.kb")
    assert list(map(bool, probkb.load(tmp_path / "x.kb").check_expectations())) == [True]


def test_what_was_expected_under_a_soft_fact_becomes_a_comment_with_a_notice(tmp_path):
    kb = probkb.loads("P(A) = 0.5\ntell A likelihood 3 : 1\nexpect P(A) = 0.75\n")
    kb.retract(0)
    assert "now a comment" in kb.save(tmp_path / "x.kb")[0]
    assert (tmp_path / "x.kb").read_text() == "P(A) = 0.5\n# expect P(A) = 0.75\n"


@pytest.mark.parametrize("position", [0, 1])
def test_of_two_equal_facts_the_right_line_goes(tmp_path, position):
    lines = [f"tell A likelihood 2 : 1  # {i}\n" for i in range(2)]
    kb = probkb.loads("P(A) = 0.5\n" + "".join(lines))
    kb.retract(position)
    lines[position] = f"# {position}\n"
    assert saved(kb, tmp_path / "x.kb") == "P(A) = 0.5\n" + "".join(lines)


def test_a_fact_that_the_encoding_cannot_hold_makes_the_file_utf8(tmp_path):
    text, path = '# Café\nP(W) = {"\\u96e8": 0.5, sun: 0.5}\n', tmp_path / "x.kb"
    path.write_bytes(text.encode("cp1252"))
    kb = probkb.load(path)
    kb.tell("W = 雨")
    assert "UTF-8" in kb.save(path)[0]
    assert saved(kb, path) == text + "tell W = 雨\n"


def test_includes_are_merged_in_another_folder(main):
    (main.parent / "other").mkdir()
    wanted = TEXT.replace('include "parts.kb"  # the weather', f"# the weather\n{PARTS}")
    assert saved(probkb.load(main), main.parent / "other/main.kb") == wanted


def test_an_include_stays_when_its_file_has_changed(main):
    kb = probkb.load(main)
    main.with_name("parts.kb").write_text("P(Rain) = 0.9")
    assert "parts.kb has changed" in kb.save(main)[0]
    assert main.read_bytes() == TEXT.encode()


def test_an_include_whose_file_is_gone_is_merged_as_it_was_read(main):
    kb = probkb.load(main)
    main.with_name("parts.kb").unlink()
    assert "merged in parts.kb" in kb.save(main)[0]
    assert PARTS in saved(kb, main)


def test_retracting_an_included_fact_merges_only_the_files_concerned(tmp_path):
    files = {
        "main.kb": 'include "a.kb"\ninclude "b.kb"\ninclude "c.kb"\n',
        "a.kb": 'include "common.kb"\ntell A\n',
        "b.kb": 'include "common.kb"\nB := A\n',
        "c.kb": "P(C) = 0.1\n",
        "common.kb": "P(A) = 0.5\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    kb = probkb.load(tmp_path / "main.kb")
    kb.retract("A")
    assert saved(kb, tmp_path / "main.kb") == 'P(A) = 0.5\nB := A\ninclude "c.kb"\n'
    assert (tmp_path / "a.kb").read_text() == files["a.kb"]


def test_saving_over_an_included_file_is_refused(main):
    with pytest.raises(ModelError, match=r"parts\.kb is included by .*main\.kb"):
        probkb.load(main).save(main.with_name("parts.kb"))
    assert main.with_name("parts.kb").read_text() == PARTS


def test_text_may_be_saved_over_the_file_that_it_includes(main):
    kb = probkb.loads('include "parts.kb"\nDry := not Rain', root=main.parent)
    assert saved(kb, main.with_name("parts.kb")) == f"{PARTS}\nDry := not Rain"


@pytest.mark.parametrize("seed", range(25))
def test_whatever_is_included_told_and_retracted_the_saved_file_is_the_model(tmp_path, seed):
    chance = random.Random(seed)
    for i in range(4):
        lines = [f"P(X{i}) = 0.{i + 1}", f"# note {i}", f"expect P(X{i}) > 0"]
        lines += [f"tell X{i} likelihood {chance.randint(2, 3)} : 1" for _ in range(2)]
        lines += [f'include "{chance.randrange(4)}.kb"' for _ in range(2)]
        chance.shuffle(lines)
        (tmp_path / f"{i}.kb").write_text("\n".join(lines))
    kb = probkb.load(tmp_path / "0.kb")
    for _ in range(6):
        if kb.facts and chance.random() < 0.5:
            kb.retract(chance.randrange(len(kb.facts)))
        else:
            kb.tell("X0", likelihood=(chance.randint(2, 3), 1))
        assert "# note 0" in saved(kb, tmp_path / chance.choice(["0.kb", "copy.kb"]))


PARAMS = """\
param f = 0.1  # a guess
param g = 0.5
P(B | A)=g   # kept
P(B | ~A)=1/4
P(A) = f
P(C) = 0.5 + f - f
P(D, E) = f
P(D, ~E) = 0.5 - f
P(~D, E) = 0.25
P(~D, ~E) = rest
expect P(A) = 0.1
expect P(A, B) = f g
"""


def test_with_params_rewrites_only_the_lines_concerned_and_keeps_expectations(tmp_path):
    kb = probkb.loads(PARAMS).with_params(f=0.2)
    text = saved(kb, tmp_path / "x.kb")
    assert text.startswith(
        "# a guess\nparam g = 0.5\nP(B | A)=g   # kept\nP(B | ~A)=1/4\nP(A) = 0.2\n"
    )
    for each in (kb, probkb.loads(text)):
        assert [check.status for check in each.check_expectations()] == ["failed", "passed"]


def test_reorder_keeps_expectations_and_comments(main):
    main.write_bytes(TEXT.encode() + b"expect P(Rain) = 0\n")
    kb = probkb.load(main).reorder(["Sky", "Wet", "Rain"])
    text = saved(kb, main)
    assert all(comment in text for comment in ("# Café", "# in June", "# inside brackets }"))
    for each in (kb, probkb.load(main)):
        assert each.parents("Rain") == ("Wet",)
        assert [c.status for c in each.check_expectations()] == ["passed", "passed", "failed"]


def test_what_is_dropped_or_fitted_is_not_saved_as_it_was_written(tmp_path):
    path = tmp_path / "x.kb"
    probkb.loads(PARAMS + "tell A").save(path, drop=["params", "facts"])
    kb = probkb.load(path)
    assert (kb.facts, str(kb.P("A, B", exact=True))) == ([], "1/20")
    fitted = probkb.fit(probkb.loads("P(A) = 0.5"), {"A": [True, False, False, False]})
    assert saved(fitted, path) == "P(A) = 0.25\n"


WRITER = """
import os, sys, probkb
flush = os.fsync
def wait(descriptor):
    os.fsync = flush
    print(flush=True)
    sys.stdin.read()
os.fsync = wait
probkb.load("burglary").save(sys.argv[1])
"""


def test_the_temporary_file_of_a_killed_writer_is_removed_but_not_a_live_one(tmp_path):
    kb, pipes = probkb.load("dentist"), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "a.kb"], **pipes) as writer:
        writer.stdout.readline()
        kb.save(tmp_path / "b.kb")
        assert len(list(tmp_path.iterdir())) == 2
        writer.kill()
    kb.save(tmp_path / "b.kb")
    assert [path.name for path in tmp_path.iterdir()] == ["b.kb"]
