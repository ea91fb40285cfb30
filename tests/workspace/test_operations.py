"""The table of operations, and the rule that front ends use only what is public."""

import ast
import inspect
import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

import probkb
from probkb.agent.summaries import plain
from probkb.errors import ModelError
from probkb.logic.tree import Name
from probkb.workspace.lines import answer_line, arguments_in, usage
from probkb.workspace.operations import ARGUMENTS, OPERATIONS, Operation, offered
from tests.support import ROOT

# A new question: a method and a row, made before any front end has read the table.
NEW_QUESTION = """
import json, sys
from probkb import KnowledgeBase, Limits
from probkb.workspace.operations import OPERATIONS, Operation

def odds(self, sentence, given=None, *, do=None, k=1, exact=False):
    return self.answer(f"{k} * P({sentence}) / P(not ({sentence}))", given, do=do, exact=exact)

KnowledgeBase.odds = odds
row = Operation("odds", "Give the odds.", "sentence given do k exact", defaults={"k": 1})
OPERATIONS.append(row)
"""


def with_new_question(script):
    return subprocess.check_output([sys.executable, "-c", NEW_QUESTION + script], text=True)


@pytest.mark.parametrize(
    "script",
    [
        "from probkb.cli.app import invoke\n"
        "invoke('odds dentist Cavity -g Toothache --exact -k 1'.split())",
        "from probkb.cli.dialogue import Dialogue\n"
        "list(map(Dialogue().obey, ['load dentist', 'tell Toothache', 'exact odds Cavity']))",
        "from probkb.agent import Tools\n"
        "print(Tools('dentist').odds('Cavity', 'Toothache', exact=True))",
        "from probkb.web.session import ACTIONS, Session\n"
        "page = Session('dentist', Limits())\n"
        "page.act('tell', 'Toothache', 0)\n"
        "print('odds' in ACTIONS and page.act('odds', 'Cavity', 0))",
    ],
    ids=["command", "shell", "tool", "page"],
)
def test_a_method_and_a_row_put_a_question_on_every_surface(script):
    printed = with_new_question(script)
    assert "3/2" in printed or "= 1.5" in printed


@pytest.mark.skipif(not find_spec("mcp"), reason="needs mcp")
def test_a_row_gives_a_tool_its_schema_and_description():
    tool, reply = json.loads(
        with_new_question("""
import anyio
from probkb.agent import Tools
from probkb.agent.server import Server
server = Server(Tools("dentist"))
reply = anyio.run(server.call_tool, "odds", {"sentence": "Cavity", "k": 8, "given": ""})
print(json.dumps([anyio.run(server.list_tools)[-1].model_dump(), reply.structured_content]))
""")
    )
    assert tool["description"].startswith("Give the odds.\n\nArgs:\n    sentence: ")
    assert tool["input_schema"]["required"] == ["sentence"]
    types = {name: own["type"] for name, own in tool["input_schema"]["properties"].items()}
    assert types == dict.fromkeys(["sentence", "given", "do"], "string") | {
        "k": "integer",
        "exact": "boolean",
    }
    assert reply["value"] == pytest.approx(2)


def test_a_reply_without_a_summary_is_cut_and_says_so():
    assert plain(list(range(100))) == {"result": list(range(20)), "notes": ["80 more rows"]}
    assert plain(dict.fromkeys(range(50), 0))["notes"] == ["10 more entries"]


@pytest.mark.parametrize("row", OPERATIONS, ids=lambda row: row.name)
def test_each_row_fits_its_method(row):
    first = [name for name, argument in row.arguments.items() if argument.is_positional]
    named = dict.fromkeys(row.arguments.keys() - first)
    inspect.signature(getattr(probkb.KnowledgeBase, row.method or row.name)).bind(
        None, *first, **named
    )
    assert set(row.surfaces.split()) <= {"command", "shell", "tool", "page"}
    assert set(row.defaults) <= set(row.takes.split()) <= set(ARGUMENTS)


def test_a_line_is_cut_only_outside_quotes_and_brackets():
    observe, kb = offered("shell")["observe"], probkb.loads('P("given") = 0.5\nP(B) = 0.5')
    assert usage(observe) == "[NAMES] [about TARGET] [given SENTENCE]"
    assert arguments_in(observe, '"given" about B GIVEN not B', kb) == {
        "variables": [Name("given")],
        "about": "B",
        "given": "not B",
    }


def test_an_intervention_is_never_ignored():
    row = Operation("table", "Show a table.", "variable exact")
    kb = probkb.load("burglary")
    assert str(answer_line(row, "Alarm", kb, None, False)) == str(kb.table("Alarm"))
    with pytest.raises(ModelError, match="after do"):
        answer_line(row, "Alarm", kb, Name("Burglary"), False)


@pytest.mark.parametrize("part", ["cli", "agent", "web", "workspace"])
def test_a_front_end_uses_nothing_private_of_another_part(part):
    """A private name may be used only on `self`, and none may be imported."""
    trees = {x.name: ast.parse(x.read_text("utf-8")) for x in ROOT.glob(f"probkb/{part}/*.py")}
    of_named_tuples = {"_replace", "_asdict", "_fields"}
    found = []
    for file, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in (
                "self",
                "super()",
            ):
                names = [node.attr]
            elif isinstance(node, ast.ImportFrom):
                names = [*node.module.split("."), *(each.name for each in node.names)]
            elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "setattr"):
                names = [str(getattr(node.args[1], "value", ""))]
            else:
                continue
            private = [x for x in names if x.startswith("_") and not x.endswith("__")]
            found += [f"{file}:{node.lineno} {x}" for x in private if x not in of_named_tuples]
    assert trees and not found
