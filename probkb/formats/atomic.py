"""Writing a file so that it is either all there or as it was before."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from probkb.errors import ProbKBError
from probkb.processes import lock

Version: TypeAlias = tuple[int, ...] | None  # of a file, which has none if it is not there
_TEMPORARY = re.compile(r"\.probkb-[0-9a-f]{12}(\.[^.]*)?")


def version_of(path: Path) -> Version:
    """Enough to notice that a file has been written to or replaced, without reading it."""
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file beside `path`, with its extension, that takes its place if the block succeeds.

    The change is on disk when the block ends. A link is written through, and permissions stay.
    """
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".probkb-{os.urandom(6).hex()}{path.suffix}"
    sweep(target.parent)
    try:
        if existed := target.exists():
            if not target.is_file():
                raise ProbKBError(f"cannot write {path}: it is a folder or a device, not a file")
            os.close(os.open(target, os.O_WRONLY))  # a rename alone would override "read-only"
        with ExitStack() as held:
            while not temporary.exists():  # a sweep may take it before it is locked
                flags, mode = os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600 if existed else 0o666
                held.callback(os.close, descriptor := os.open(temporary, flags, mode))
                with suppress(OSError):  # where there are no locks, nothing is swept
                    lock(descriptor, wait=True)
            yield temporary
            _flush(temporary, os.O_RDWR)
            if existed:
                shutil.copymode(target, temporary)
            if sys.platform == "win32":  # it cannot rename an open file
                held.close()
            temporary.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
    with suppress(OSError):  # not every system can flush a folder
        _flush(target.parent, os.O_RDONLY)


def append(path: Path, line: bytes, most: int) -> bool:
    """Add a line to a file that ends in a line end and has room. False if there is no such file.

    The line is on disk when this returns. Only a kill can leave a part of it behind.
    """
    try:
        with open(path, "r+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            if file.read(1) != b"\n" or size + len(line) > most:
                return False
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(size)
                raise
    except FileNotFoundError:
        return False
    except OSError as error:
        raise _cannot_write(path, error) from error
    return True


def _cannot_write(path: Path, error: OSError) -> ProbKBError:
    return ProbKBError(f"cannot write {path}: {error.strerror or error}")


def sweep(folder: Path) -> None:
    """Remove the temporary files of writers that were killed. A live writer holds a lock."""
    with suppress(OSError):
        for name in filter(_TEMPORARY.fullmatch, os.listdir(folder)):
            with suppress(OSError), ExitStack() as held:
                if (path := folder / name).is_file() and not path.is_symlink():
                    if sys.platform != "win32":  # There an open file cannot be removed anyway.
                        lock(held.enter_context(path.open("rb")).fileno(), wait=False, shared=True)
                    path.unlink()


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
