"""Reading and writing model files, by their extension."""

from __future__ import annotations

import gzip
import importlib
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from types import ModuleType

from probkb.errors import ModelError, ParseError, Place, ProbKBError, TooLarge
from probkb.formats.document import Document
from probkb.formats.script import Include, Script, line_end, real_path, split
from probkb.formats.source import ENCODINGS, Encoding, Source
from probkb.logic.indices import Set
from probkb.logic.statements import RememberLine, parse_statement
from probkb.model.memory.report import SourceReport

MAX_BYTES = 256 << 20
# Each extension, and the module of this package that knows its format.
FORMATS = {
    "kb": "kb",
    "bif": "bif",
    "xml": "xmlbif",
    "xmlbif": "xmlbif",
    "bifxml": "xmlbif",
    "net": "net",
    "hugin": "net",
    "xdsl": "xdsl",
    "uai": "uai",
    "dne": "dne",
    "dnet": "dne",
}
_TABLES = "csv", "tsv", "xlsx", "xls", "ods", "parquet"
_XML = re.compile(r"\ufeff?\s*<")


def format_of(path: Path) -> str:
    """The format that a file's name promises."""
    return _format(extension_of(path.name), path)


def extension_of(name: str) -> str:
    """Without its dot, and before any `.gz`. It is empty if the name has none."""
    _, dot, extension = name.lower().removesuffix(".gz").rpartition(".")
    return dot and extension


def is_kb(path: Path) -> bool:
    return extension_of(path.name) == "kb"


def read_file(
    path: Path,
    root: Path | None = None,
    copy: Path | None = None,
    sets: Mapping[str, Set] = {},
    others: Sequence[Path] = (),
) -> Document:
    """The model in a file, or in a `copy` of it, and `others`. No file outside `root` is opened."""
    data = _unpacked(copy or path, root)
    torn = _torn_report(data) if path.suffix.lower() == ".kb" else b""
    text, encoding = _decoded(data.removesuffix(torn))
    document = read_text(text, format_of(path), path, root, sets, others)
    if document.script is None:
        return document
    script = replace(document.script, encoding=encoding, torn=torn.decode(errors="replace"))
    return replace(document, script=script)


def _torn_report(data: bytes) -> bytes:
    """The last line, if it is a report that was being appended when its writer was killed.

    It is found before decoding, since half of a character would make the file seem not to be UTF-8.
    """
    last = data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :]
    written = last.rstrip(b"\0")  # A power cut can leave zeros in the place of what was to come.
    is_utf_16 = b"\0" in data[:4]  # Such a file is never appended to.
    if is_utf_16 or not b"remember ".startswith(written[:9]):
        return b""
    with suppress(ProbKBError):
        ((_, place),) = list(split(last.decode(errors="replace"), "")) or [("", None)]
        statement = place and parse_statement(place).statement
        if not isinstance(statement, RememberLine) or statement.at:
            return b""
    return last


def append_report(path: Path, script: Script | None, report: SourceReport) -> bool:
    """Add a line to a `.kb` file, unless the file would have to be written anew to take it."""
    from probkb.formats.atomic import append

    if path.suffix.lower() == ".gz" or (script and script.encoding.codec != "utf-8"):
        return False
    return append(
        path, (report.text + line_end(script.lines if script else ())).encode(), MAX_BYTES
    )


def rewrite(path: Path, change: Callable[[str], str]) -> bool:
    """Change the text of a `.kb` file, and take out any torn report. True if the text changed."""
    from probkb.formats.atomic import replacing

    data = _unpacked(path, None)
    text, encoding = _decoded(data.removesuffix(torn := _torn_report(data)))
    if (new := change(text)) != text or torn:
        data = encoding.mark + new.encode(encoding.codec)
        with replacing(path) as temporary:
            temporary.write_bytes(data)
    return new != text


def read_text(
    text: str,
    format: str = "kb",
    path: Path | None = None,
    root: Path | None = None,
    sets: Mapping[str, Set] = {},
    others: Sequence[Path] = (),
) -> Document:
    """The model in some text. Without a `path`, `include` looks in `root` or the working folder."""
    format, place = _format(format), Place(str(path or ""))
    if len(text) > MAX_BYTES:
        raise TooLarge(f"a model may take {MAX_BYTES >> 20} MB, and this one is larger", place)
    if others and format != "xmlbif":
        raise ModelError("only an Open-PSA model may be in several files; a .kb file can include")
    folder = root if root and not path else Path()
    if format == "kb":
        from probkb.formats import kb

        included, table = partial(text_in, root=root), partial(_set_in, root=root)
        return kb.read(text, path, folder, included, table, sets)
    if sets:
        raise ModelError("only a .kb model has sets: leave sets= out", place)
    format = "xmlbif" if format == "bif" and _XML.match(text) else format
    read = _module(format).read
    if format == "xmlbif":
        from probkb.formats.openpsa.declarations import Files

        files = Files(path.parent if path else folder, others, partial(_xml_in, root=root))
        read = partial(read, files=files)
    document = _read(read, text, place.source)
    if not len(document.network):
        raise ModelError("the model is empty: it has no variables", place)
    if path and document.network.name in ("", "unknown"):  # The latter is BIF's "no name".
        document.network.name = Path(path.name.removesuffix(".gz")).stem  # Nothing has seen it yet.
    return document


def write_file(
    document: Document,
    path: Path,
    *,
    drop: Iterable[str] = (),
    confirm: Callable[[], None] = lambda: None,
) -> list[str]:
    """Save the model, and return a notice of each thing that was dropped or renamed.

    What the format cannot hold is refused before the file is touched, unless `drop` has its kind:
    "facts", "decisions", "params" or "names". `confirm` may raise to call it off at the end.
    """
    from probkb.formats.atomic import replacing

    format = format_of(path)
    text, notices = _written(document, format, drop, path)
    encoding = document.script.encoding if document.script and format == "kb" else Encoding()
    data = encoding.mark + text.encode(encoding.codec, "backslashreplace")
    if encoding != Encoding() and _decoded(data)[0] != text:
        data = text.encode("utf-8", "backslashreplace")
        notices.append(f"saved as UTF-8, since {encoding.codec} cannot hold the new text")
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{path} would take more than {MAX_BYTES >> 20} MB, too much to read back")
    if path.suffix.lower() == ".gz":
        data = gzip.compress(data, compresslevel=6, mtime=0)
    with replacing(path) as temporary:
        temporary.write_bytes(data)
        confirm()
    return notices


def write_text(document: Document, format: str = "kb", path: Path | None = None) -> str:
    """The model as a file of this format holds it. With a `path`, it may refer to other files."""
    return _written(document, _format(format), (), path)[0]


def _read(read: Callable[[Source], Document], text: str, name: str) -> Document:
    """Counting lines takes time, so it waits until there is an error to point at."""
    with suppress(ProbKBError):
        document = read(Source(text, name, numbered=False))
        if not (document.facts or document.network.cycles):  # The facts may yet clash.
            return document
    network = (document := read(Source(text, name))).network
    for v in network.cycles:
        raise network.cycle_error(v, "this format gives that no meaning: drop one of the links")
    return document


def _written(
    document: Document, format: str, drop: Iterable[str], path: Path | None = None
) -> tuple[str, list[str]]:
    from probkb.formats.export import fitted

    if format == "dne":
        raise ModelError("Netica files are read but not written: save a .net, which Netica opens")
    writer = _module("kb_writer" if format == "kb" else format)
    document, notices = fitted(document, writer.HOLDS, drop)
    if format == "kb" and document.script:
        from probkb.formats import kb_patcher

        text, merged = kb_patcher.write(document, document.script, path, text_now)
        return text, notices + merged
    return writer.write(document), notices


def _format(name: str, path: Path | None = None) -> str:
    if (format := FORMATS.get(name.lower().removeprefix("."))) is None:
        known = ", ".join(f".{extension}" for extension in FORMATS)
        raise ParseError(
            f"the format is unknown: a model file ends in {known}, and perhaps .gz",
            Place(str(path)) if path else None,
        )
    return format


@cache
def _module(name: str) -> ModuleType:
    return importlib.import_module(f"probkb.formats.{name}")


def text_in(path: Path, root: Path | None) -> str:
    """The text of a `.kb` file."""
    data = _unpacked(path, root)
    # An error quotes the line at fault, which in any other file could be a secret.
    if root is not None and not is_kb(real_path(path)):
        raise ProbKBError(f"cannot include {path}: only .kb files may be included here")
    return _decoded(data)[0]


def _xml_in(path: Path, root: Path | None) -> Source:
    """A further file of a fault tree. As for `include`, a root keeps any other kind private."""
    if root is not None and extension_of(_inside(path, root).name) != "xml":
        raise ProbKBError(f"cannot include {path}: only .xml files may be included here")
    return Source(_decoded(_unpacked(path, root))[0], str(path))


def _set_in(path: Path, root: Path | None) -> Set:
    """The rows of a set's file. As for `include`, a root keeps any other kind of file private."""
    from probkb.formats.sets import set_of

    if root is not None and extension_of(_inside(path, root).name) not in _TABLES:
        raise ProbKBError(f"cannot read {path}: here, a set's file ends in .{', .'.join(_TABLES)}")
    return set_of(path)


def _inside(path: Path, root: Path) -> Path:
    if "\0" in str(path) or not (real := real_path(path)).is_relative_to(real_path(root)):
        raise ProbKBError(f"cannot read {path}: only files inside {root} may be opened")
    return real


def text_now(include: Include) -> str | None:
    """What an included file holds by now, or None if its path no longer leads to it."""
    with suppress(ProbKBError):
        if real_path(include.path) == include.real:
            return text_in(include.real, None)
    return None


def _decoded(data: bytes) -> tuple[str, Encoding]:
    """The text of a file, and how it was stored."""
    if data.isascii() and b"\0" not in data:  # Nearly every file is, and the detector loads slowly.
        return data.decode(), Encoding()
    from bs4.dammit import EncodingDetector, UnicodeDammit

    # Tools put any XML declaration above UTF-8, and say ISO-8859-1 for Windows-1252.
    declared = EncodingDetector.find_declared_encoding(data) or "utf-8"
    order = "utf-8", declared, *ENCODINGS
    decoded = UnicodeDammit(data, user_encodings=order, exclude_encodings=["iso-8859-1", "utf-16"])
    mark = data[: len(data) - len(decoded.markup)]
    return decoded.unicode_markup or "", Encoding(decoded.original_encoding or "utf-8", mark)


def _unpacked(path: Path, root: Path | None) -> bytes:
    try:
        real = path if root is None else _inside(path, root)
        # Asked before opening, since opening a pipe or a device can wait for ever.
        if not stat.S_ISREG((status := os.stat(real)).st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
            raise ParseError(f"cannot read {path}: it is {kind}, not a model file")
        pieces, size = [], status.st_size
        with open(real, "rb") as file:
            if size <= MAX_BYTES:
                stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
                size = 0
                while size <= MAX_BYTES and (piece := stream.read(1 << 20)):
                    pieces.append(piece)
                    size += len(piece)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise ParseError(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from None
    if size > MAX_BYTES:
        pieces.clear()
        raise TooLarge(f"{path} holds more than {MAX_BYTES >> 20} MB, the limit for a model file")
    return b"".join(pieces)
