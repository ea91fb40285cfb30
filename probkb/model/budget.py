"""What the current call may spend on writing a model out, before the engine can count the cost."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from probkb.errors import TooLarge

DEFAULT_MEMORY = 2 << 30
_ALWAYS_ALLOWED = 16 << 20  # A tiny limit asks the engine for slices, and not for a tiny model.

# Called with each amount of work done, and the whole of which it is a part. It may raise to stop.
listener: ContextVar[Callable[[float, float], None] | None] = ContextVar("listener", default=None)
memory_limit: ContextVar[float] = ContextVar("memory_limit", default=DEFAULT_MEMORY)


@contextmanager
def within(memory: float) -> Iterator[None]:
    token = memory_limit.set(memory)
    try:
        yield
    finally:
        memory_limit.reset(token)


def heed() -> None:
    """Give the listener a chance to stop the work, where there is no telling how far it is."""
    if listen := listener.get():
        listen(0, 0)


def require_memory(needed: float, work: str, advice: str) -> None:
    if needed > max(limit := memory_limit.get(), _ALWAYS_ALLOWED):
        raise TooLarge(
            f"{work} takes at least {size_text(needed)}, and the limit is {size_text(limit)}: "
            f"{advice}",
            tip=", or raise the limit (Limits(memory=…), or --memory)",
            memory=needed,
        )


def size_text(memory: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if memory < 1024:
            return f"{memory:.4g} {unit}"
        memory /= 1024
    return f"{memory:.3g} TiB"
