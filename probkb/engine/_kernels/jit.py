"""Compiling late. Kernels run as plain Python until the work done or planned would repay numba.

Importing numba and loading its cache takes a third of a second, and a first compile many seconds.
No small question should wait that long, so another process fills the cache meanwhile. Both ways
give the same bits, so the switch never shows in an answer.
"""

from __future__ import annotations

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from probkb.errors import ProbKBError
from probkb.model.numeric.numbers import Ints
from probkb.tuning import TUNING

if TYPE_CHECKING:
    from subprocess import Popen

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])

_SECONDS_IF_CACHED, _SECONDS_IF_NOT, _SMALL_JOB = 0.3, 4.0, 0.1
# Its input closes when this process ends, even by a kill or without running exit handlers.
_FILL = """
import os, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
import probkb
probkb.warm_up()
"""
_helpers: list[Callable[..., object]] = []
_lock = threading.Lock()
_spent = _spent_on_large = 0.0


def spend(seconds: float) -> bool:
    """Note work that takes this long uncompiled, and say whether to run it compiled."""
    global _spent, _spent_on_large
    if TUNING.compiled is None:
        _spent += seconds
        _spent_on_large += seconds * (seconds > _SMALL_JOB)
        if _spent_on_large > _SECONDS_IF_NOT or (_spent > _SECONDS_IF_CACHED and _is_ready()):
            TUNING.compiled = True
    return bool(TUNING.compiled)


def note_warm() -> None:
    """Record that the cache has every kernel."""
    if marker := _marker():
        with suppress(OSError):
            marker.touch()


def _is_ready() -> bool:
    """Whether the cache is full. If none can be filled, plain work goes on for a while."""
    if (filler := _filler()) and filler.poll() is None:
        return False
    return _spent > _SECONDS_IF_NOT or bool((marker := _marker()) and marker.exists())


@cache
def _filler() -> Popen[bytes] | None:
    """A process that compiles every kernel into the cache, unless another's is at that already."""
    from probkb.processes import lock, start_python

    if (marker := _marker()) is None or marker.exists():
        return None
    try:
        # As its output, the filler keeps the file open, and so locked, for as long as it lives.
        with marker.with_name("filler.lock").open("wb") as file:
            lock(file.fileno(), wait=False)
            filler = start_python("the compiler", _FILL, output=file)
    except (OSError, ProbKBError):
        return None
    atexit.register(filler.wait)
    atexit.register(filler.kill)
    return filler


@cache
def _marker() -> Path | None:
    def look() -> Path | None:
        with _lock:
            found: Path | None = _compiler().marker_beside(spend)
        return found

    return _uninterrupted(look)


def helper(function: F) -> F:
    """A function that kernels call. Keep it in their file: numba's cache watches no other."""
    _helpers.append(function)
    return function


def filled(length: int, value: float) -> Any:
    """Working space for a kernel: an array when compiled, and otherwise a list."""
    return [value] * length


def vector(space: Ints, length: int) -> Ints:
    """The start of some working space, as an array of integers to return."""
    return np.asarray(space[:length], np.int64)


def doubled(space: Ints) -> Ints:
    """The same integers, in twice the space."""
    larger: Ints = filled(2 * len(space), 0)
    for i in range(len(space)):
        larger[i] = space[i]
    return larger


@cache
def _compiler() -> ModuleType:
    from probkb.engine._kernels import compiler

    compiler.register(filled, vector, doubled)
    return compiler


def _uninterrupted(work: Callable[[], T]) -> T:
    """Ctrl-C stops only the wait: half an import of numba would break it for the whole process."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(1, "probkb").submit(work).result()


class Kernel(Generic[T]):
    """A function over numbers and arrays that numba can compile.

    Lists, sets and heaps are slow in numba, so kernels use `filled` space with their own counts.
    Uncompiled, it is handed its 1-D integer arrays as lists, which Python indexes far faster.
    """

    def __init__(self, function: Callable[..., T]) -> None:
        self.plain = function
        self.compiled: Callable[..., T] = self._compile

    def __call__(self, *args: Any) -> T:
        if TUNING.compiled:
            return self.compiled(*args)
        start = time.perf_counter()
        result = self.plain(*(arg.tolist() if _is_vector(arg) else arg for arg in args))
        spend(time.perf_counter() - start)
        return result

    def _compile(self, *args: object) -> T:
        def first_call() -> T:
            with _lock:
                compiler = _compiler()
                while _helpers:
                    compiler.inline(_helpers.pop())
                if self.compiled == self._compile:
                    self.compiled = compiler.compiled(self.plain)
            return self.compiled(*args)

        return _uninterrupted(first_call)


def _is_vector(arg: object) -> bool:
    return isinstance(arg, np.ndarray) and arg.ndim == 1 and arg.dtype.kind == "i"
