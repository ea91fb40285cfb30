"""Sharing long work among the cores."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_inside = threading.local()


@cache
def _pool(process: int) -> ThreadPoolExecutor:  # one a process: threads do not survive a fork
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(CORES, "probkb")


def shared_out(task: Callable[[int], T], parts: int, threads: int = CORES) -> list[T]:
    """`task(0)` to `task(parts - 1)`. Each should be short, so that Ctrl-C is heard between."""
    if min(parts, threads) < 2 or getattr(_inside, "busy", False):
        return [task(part) for part in range(parts)]
    results: dict[int, T] = {}
    # Jobs carry the task, so a worker that never got a turn keeps none of its arrays alive.
    waiting = [(task, part) for part in reversed(range(parts))]

    def work() -> None:
        _inside.busy = True
        try:
            while True:
                try:
                    run, part = waiting.pop()
                except IndexError:
                    break
                results[part] = run(part)
        finally:
            _inside.busy = False
            waiting.clear()

    others = []
    with suppress(RuntimeError):  # No thread can start once the main one has ended.
        for _ in range(min(parts, threads) - 1):
            others.append(_pool(os.getpid()).submit(work))
    work()
    for other in others:
        if not other.cancel():
            other.result()
    return [results.pop(part) for part in range(parts)]


def in_blocks(task: Callable[[slice], None], rows: int, block: int, room: int) -> None:
    """Call `task` on each block of so many rows. Memory has `room` for so many calls at once."""
    blocks = [slice(start, start + block) for start in range(0, rows, block)]
    shared_out(lambda i: task(blocks[i]), len(blocks), min(CORES, room))
