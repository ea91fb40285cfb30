"""What a user's program sees of the package: its names, and their types."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import probkb
from tests.support import ROOT


@pytest.mark.parametrize("name", probkb.__all__)
def test_each_public_name_can_be_imported(name):
    assert getattr(probkb, name).__name__ == name


def test_each_class_that_a_method_returns_is_public():
    methods = inspect.getmembers(probkb.KnowledgeBase, inspect.isfunction)
    returns = [f.__annotations__["return"] for name, f in methods if not name.startswith("_")]
    named = set(re.findall(r"\b[A-Z]\w+", " ".join(returns)))
    assert {n for n in named if not hasattr(probkb, n)} == {
        "Any",
        "Iterator",
        "None",
        "Query",
        "Report",
        "Value",
    }


def test_import_loads_nothing_heavy():
    program = "import sys, probkb; assert not {'numpy', 'sympy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_json_of_a_distribution_can_keep_the_likeliest_rows():
    table = probkb.loads("P(A) = 0.2\nP(B) = 0.7").distribution("A", "B", exact=True)
    assert [row["p"] for row in table.to_json(2)["distribution"]] == ["14/25", "6/25"]
    assert table.to_json(4) == table.to_json()


PROGRAM = """
from typing import assert_type
import sympy  # type: ignore[import-untyped, unused-ignore]
import probkb

kb = probkb.load("burglary")
assert_type(kb.P("Alarm"), float)
assert_type(kb.P("Alarm", exact=True), sympy.Expr)
assert_type(kb.value_of_information("Alarm"), float)
assert_type(kb.posteriors()["Alarm"], probkb.Distribution)
assert_type(kb.sensitivity("Alarm")[0], probkb.Entry)
assert_type(kb.decide().policy["Call"][0], probkb.Rule)
assert_type(probkb.prove("P(A) <= 1"), probkb.Verdict)
kb.tell("Alarm", likelihood={"true": 1, "false": "1/3"})
kb.sample("ten")  # type: ignore[arg-type]
"""


def test_a_type_checker_follows_a_program(tmp_path):
    pytest.importorskip("mypy")
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "-c", PROGRAM],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(Path(probkb.__file__).parent.parent)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_a_star_import_needs_no_extra():
    hidden = "pyarrow", "narwhals", "pygraphviz", "z3", "mcp", "pandas", "oxidd", "starlette"
    code = f"import sys; sys.modules.update(dict.fromkeys({hidden})); from probkb import *"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, timeout=60).returncode == 0
