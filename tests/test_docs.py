"""Every example in the README and the docs runs, and prints what the page shows."""

import doctest
import re
import shlex
import subprocess
import sys

import pytest

from probkb.cli.app import invoke
from tests import reference
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL
PEERS = {"migrating.md": ("pgmpy", "pyagrum", "problog"), "neural.md": ("torch",)}


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def has_examples(page):
    return any(kind in ("pycon", "console") for kind, _, _ in blocks(page))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for peer in PEERS.get(page.name, ()):
        pytest.importorskip(peer, reason=f"the test extra has no {peer}")
    names = {}
    for kind, title, text in blocks(page):
        if title:
            (tmp_path / title).write_text(text, "utf-8")
            if kind == "python":
                assert re.search(r"^\d+ passed", pytest_output("-q", title), re.MULTILINE)
        elif kind == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            failures = []
            doctest.DocTestRunner(verbose=False, optionflags=FLAGS).run(
                test, out=failures.append, clear_globs=False
            )
            assert not failures, "".join(failures)
            names = test.globs
        elif kind == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                printed = run(shlex.split(command), monkeypatch, capsys)
                assert doctest.OutputChecker().check_output(shown, printed, FLAGS), printed


def run(words, monkeypatch, capsys):
    program, *arguments = words
    capsys.readouterr()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", sys.stdout)
        if program == "cat":
            with open(*arguments, encoding="utf-8") as file:
                return file.read()
        if program == "pytest":
            return pytest_output(*arguments)
        assert program == "probkb", f"{program} does not run in a console block"
        invoke(arguments)
    return capsys.readouterr().out


def pytest_output(*arguments):
    command = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8").stdout


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", re.sub(r"`[^`\n]*`", "", prose(page)))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("page", reference.PAGES, ids=lambda page: page.name)
def test_references_are_up_to_date(page):
    assert page.read_text("utf-8") == reference.up_to_date(page), "run python -m tests.reference"
