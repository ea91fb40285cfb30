"""What several test modules share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from probkb.logic.convert import as_sentence
from probkb.model.building.resolution import resolved

ROOT = Path(__file__).parent.parent
# Other people's networks and files are not ours to ship; tests use them where they lie beside us.
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="no ../shared folder of public data")


def public_networks():
    return sorted((SHARED / "networks").glob("*.bif.gz"))


def case(name):
    """One of the reported faults in ../shared/cases.json."""
    cases = json.loads((SHARED / "cases.json").read_text("utf-8"))
    return next(case for case in cases if case["id"] == name)


def resolved_sentence(network, sentence):
    """The sentence, resolved against a knowledge base's network, as the engine takes it."""
    tree = as_sentence(sentence)
    return resolved(network, lambda by: by.sentence(tree, by.start))[1]


def python(code, seconds=120, **environment):
    """What the code prints in a Python of its own, which must end well and without a complaint."""
    env = os.environ | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, "-c", code]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=ROOT, env=env, timeout=seconds
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
