"""Files as people save them, damaged files, limits, and writing safely."""

import gzip
import os
import random
import re
import subprocess
import sys

import pytest

from probkb.errors import ParseError, ProbKBError
from probkb.formats.atomic import replacing
from probkb.formats.files import read_file, read_text, write_file
from tests.formats.support import PUMPS, SAMPLES, joint

each_sample = pytest.mark.parametrize("path", PUMPS, ids=lambda path: path.name)
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and permissions")
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16, big end": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "blank lines": lambda text: ("\n\n" + re.sub(r"(?<!\\)\n", " \n\n", text)).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@each_sample
def test_a_file_means_the_same_however_it_is_saved(path, tmp_path):
    text = re.sub(r"\bold\b", "usée_Œß", path.read_text("utf-8"))
    clean = joint(read_text(text, path.suffix).network)
    for name, save in SAVINGS.items():
        saved = tmp_path / (path.name.upper() + ".GZ" * (name == "gzip"))
        saved.write_bytes(save(text))
        assert joint(read_file(saved).network) == clean, name


@pytest.mark.parametrize("name", ["é", "Ã©", "µg", "雨", "+AGE-", "\x1b$B", "€" * 50])
def test_valid_utf8_is_never_taken_for_something_else(name, tmp_path):
    (tmp_path / "x.kb").write_text("# coding: latin-1\n" * 20_000 + f'P("{name}") = 0.5', "utf-8")
    assert read_file(tmp_path / "x.kb").network.variables[0].name == name


def mutations(text, chance):
    lines, tokens = text.splitlines(True), re.findall(r"\s+|[\w.]+|.", text)
    yield from (text[:end] for end in range(0, len(text), 7))
    for i in range(len(lines)):
        yield "".join(lines[:i] + lines[i + 1 :])
        yield "".join(lines[: i + 1] + lines[i:])
    odd = [
        "",
        "-1",
        "1e999",
        "9" * 30,
        "nan",
        '"',
        "(",
        "}",
        "{",
        "\x00",
        "²",
        "\ud800",
        "&x;",
        "|",
    ]
    for _ in range(150):
        swapped, (i, j) = list(tokens), chance.sample(range(len(tokens)), 2)
        swapped[i], swapped[j] = tokens[j], tokens[i]
        yield "".join(swapped)
        yield "".join([*tokens[:i], chance.choice(odd), *tokens[i + 1 :]])


@each_sample
@pytest.mark.filterwarnings("ignore:.*divided by its sum")
def test_a_damaged_file_gives_a_model_or_an_error_with_its_place(path):
    for text in mutations(path.read_text("utf-8"), random.Random(path.name)):
        try:
            network = read_text(text, path.suffix, path).network
        except ProbKBError as error:
            assert error.place.source == str(path), text
            assert error.place.line or "empty" in error.message, text
        else:
            assert sum(joint(network).values()) == 1, text


@pytest.mark.parametrize("sample", ["pump.xml", "pump.xdsl"])
def test_entities_are_never_expanded_or_fetched(sample, tmp_path):
    (tmp_path / "secret").write_text("secret")
    declaration, rest = (SAMPLES / sample).read_text("utf-8").split("\n", 1)
    nested = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    outside = f'<!ENTITY e9 SYSTEM "{(tmp_path / "secret").as_uri()}">'
    for entities in ['<!ENTITY e0 "ha">' + nested, outside]:
        text = f"{declaration}<!DOCTYPE x [{entities}]>{rest}"
        assert len(read_text(text, sample[5:]).network) == 3
        with pytest.raises(ParseError, match="entities are never expanded"):
            read_text(text.replace("yes", "&e9;"), sample[5:])


def vast_files(folder):
    names = [f"v{i}" for i in range(27)]
    bif = "".join(
        f"variable {v} {{ type discrete [2] {{a, b}}; }} probability ({v}) {{ table 1, 0; }}"
        for v in names
    )
    bif += f"variable c {{ type discrete [2] {{a, b}}; }} probability (c | {', '.join(names)})"
    dne = "".join(f"node {v} {{ states = (a, b); }};" for v in names)
    dne += f"node c {{ numstates = 2; parents = ({', '.join(names)}); }}"
    texts = {
        "default.bif": bif + "{ default 0.5, 0.5; }",
        "uniform.dne": f"bnet x {{ {dne} }}",
        "states.dne": "bnet x { node c { numstates = 9000000000; }; };",
        "states.uai": "BAYES 1 9000000000 1 1 0 9000000000 1",
        "table.uai": "BAYES 3 90000 90000 2 1 3 0 1 2 16200000000 1",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    (folder / "packed.bif.gz").write_bytes(gzip.compress(b" " * (1 << 20)) * 4000)
    with (folder / "sparse.kb").open("wb") as file:
        file.truncate(1 << 32)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_vast_files_are_refused_within_a_gigabyte(tmp_path):
    vast_files(tmp_path)
    script = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
from probkb.formats.files import read_file
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read_file(path)
    except Exception as error:
        print(type(error).__name__)
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", script, tmp_path]
    printed = subprocess.check_output(command, env=environment, text=True, timeout=60)
    assert printed.split() == ["TooLarge"] * 7


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("x.bif", b"network x {}", "empty"),
        ("x.docx", b"P(A) = 0.5", "format is unknown"),
        ("kb", b"P(A) = 0.5", "format is unknown"),
        ("x.bif.gz", gzip.compress(b"network x {}")[:-9], "cannot read"),
        ("x.xml", b"<html></html>", "expected a <BIF>"),
        ("x.net", bytes(range(256)), "x.net"),
    ],
    ids=range(6),
)
def test_files_that_hold_no_model(name, data, words, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ProbKBError, match=words):
        read_file(tmp_path / name)


@posix
def test_paths_that_are_not_files(tmp_path):
    os.mkfifo(tmp_path / "pipe.kb")
    (tmp_path / "loop.kb").symlink_to("loop.kb")
    expected = {
        "": "folder",
        "pipe.kb": "pipe",
        "no.kb": "No such",
        "loop.kb": "links",
        "\0": "null",
    }
    for name, words in expected.items():
        with pytest.raises(ParseError, match=words):
            read_file(tmp_path / name)


@posix
def test_nothing_outside_the_root_is_opened(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "root-2"
    for folder in (root, outside):
        folder.mkdir()
        (folder / "a.kb").write_text("P(A) = 0.5")
    (root / "link.kb").symlink_to(outside / "a.kb")
    (root / "door").symlink_to(outside)
    assert len(read_text('include "a.kb"', root=root).network) == 1
    for way in ["../root-2/a.kb", outside / "a.kb", "link.kb", "door/a.kb", "door/../missing.kb"]:
        (root / "main.kb").write_text(f'include "{way}"')
        for read in (
            lambda: read_file(root / way, root),  # noqa: B023
            lambda: read_file(root / "main.kb", root),
            lambda: read_text(f'include "{way}"', root=root),  # noqa: B023
        ):
            with pytest.raises(ProbKBError, match="only files inside"):
                read()


@posix
def test_saving_keeps_permissions_and_links(tmp_path):
    target, link = tmp_path / "a.kb.gz", tmp_path / "b.kb.gz"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_file(read_text("P(A) = 0.5"), link)
    assert gzip.decompress(target.read_bytes()) == b"P(A) = 0.5"
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [target, link]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.kb").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a.kb") as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    for path in (tmp_path / "missing" / "a.kb", tmp_path):
        with pytest.raises(ProbKBError, match="cannot write"), replacing(path):
            pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("sample", ["rows.bif", "pump.net", "pump.xml", "pump.xdsl"])
@pytest.mark.parametrize(
    "word", ["nan", "NaN", "inf", "1_0", "0x1", "\u0661", "0.5\x00", "#", "1d0"]
)
def test_a_word_among_the_numbers_is_refused_with_its_line(sample, word):
    text = (SAMPLES / sample).read_text("utf-8")
    last = list(re.finditer(r"\b0\.[0-9]+", text))[-1]
    for kept in ("", f" {last[0]}"):
        with pytest.raises(ProbKBError) as caught:
            read_text(text[: last.start()] + word + kept + text[last.end() :], sample[5:])
        assert caught.value.place.line > 1
