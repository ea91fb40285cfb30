"""All that is asked of numba. Importing this is slow, so `jit` decides when."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.extending import overload, register_jitable

Function = Callable[..., Any]


class _Cache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a full disk or a damaged file must cost no more than that."""

    def load_overload(self, *key: object) -> object:
        try:
            return super().load_overload(*key)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: object) -> None:
        with suppress(Exception):
            super().save_overload(*entry)


def cache_of(function: Function) -> _Cache | None:
    try:
        return _Cache(function)
    except RuntimeError:  # no folder is writable
        return None


def marker_beside(function: Function) -> Path | None:
    """A file in numba's cache folder, named for all that would make the cache stale."""
    if (found := cache_of(function)) is None:
        return None
    changed = max(path.stat().st_mtime_ns for path in Path(__file__).parent.glob("*.py"))
    processor = crc32(repr(cpu_target.target_context.codegen().magic_tuple()).encode())
    name = f"warm.{sys.implementation.cache_tag}.{numba.__version__}.{processor}.{changed}"
    return Path(found.cache_path, name)


def compiled(function: Function) -> Function:
    dispatcher = numba.njit(nogil=True)(function)
    dispatcher._cache = cache_of(function) or dispatcher._cache
    result: Function = dispatcher
    return result


def inline(function: Function) -> None:
    register_jitable(_nrt=False, forceinline=True)(function)


def register(filled: Function, *others: Function) -> None:
    overload(filled, strict=False)(
        lambda length, value: lambda length, value: np.full(length, value)
    )
    for function in others:
        register_jitable(function)
