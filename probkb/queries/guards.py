"""What every public call does around its work."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

from probkb.errors import Place, UnknownName, point_at
from probkb.model.budget import memory_limit

Args = ParamSpec("Args")
T = TypeVar("T")


def _point(error: UnknownName, *arguments: object) -> None:
    """Show where in the text of an argument an unknown name stands."""
    for typed in arguments:
        if error.place is None and isinstance(typed, str) and typed != error.name:
            place = point_at(error, Place(text=typed))
            error.place = place if place.column and error.name in typed[error.at or 0 :] else None


def pointing(function: Callable[Args, T]) -> Callable[Args, T]:
    """The function, with a caret under any unknown name in its arguments."""

    @wraps(function)
    def call(*args: Args.args, **options: Args.kwargs) -> T:
        try:
            return function(*args, **options)
        except UnknownName as error:
            _point(error, *args, *options.values())
            raise

    return call


def guarded(kind: type[T]) -> type[T]:
    """Each public method points at unknown names, and keeps to the memory limit."""

    def guard(method: Callable[..., object]) -> Callable[..., object]:
        @wraps(method)
        def call(self: Any, /, *args: object, **options: object) -> object:
            # This is `within` and `pointing`, written out, since a question takes microseconds.
            token = memory_limit.set(self.limits.memory)
            try:
                return method(self, *args, **options)
            except UnknownName as error:
                _point(error, *args, *options.values())
                raise
            finally:
                memory_limit.reset(token)

        return call

    for name, method in list(vars(kind).items()):
        if isinstance(method, FunctionType) and not name.startswith("_"):
            setattr(kind, name, guard(method))
    return kind
