"""Reading the tools' arguments as clients send them."""

from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Annotated, Any, Literal

from probkb.workspace.operations import Argument


def given_only(
    arguments: Mapping[str, object], known: Mapping[str, Parameter]
) -> dict[str, object]:
    """Without the optional arguments that are null, blank or an empty list."""

    def is_blank(value: object) -> bool:
        return (
            not value.strip()
            if isinstance(value, str)
            else value is None or (isinstance(value, list) and not value)
        )

    return {
        name: value
        for name, value in arguments.items()
        if known[name].default is Parameter.empty or not is_blank(value)
    }


class _NotTruthValue:
    """Keeps pydantic from reading `true` as 1. It is a core schema, as pydantic may be absent."""

    def __get_pydantic_core_schema__(
        self, source: type, handler: Callable[[type], object]
    ) -> dict[str, object]:
        check = {"type": "no-info", "function": _refuse_truth_value}
        return {"type": "function-before", "function": check, "schema": handler(source)}


def _refuse_truth_value(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"give a number, not {str(value).lower()}")
    return value


Integer = Annotated[int, _NotTruthValue()]
Real = Annotated[float, _NotTruthValue()]


def parameter(name: str, argument: Argument) -> Parameter:
    """A row of the table of arguments, as a parameter of a tool."""
    kind, default = argument.kind, argument.default
    types: dict[object, Any] = {int: Integer, float: Real, list: list[str]}
    annotation = Literal[kind] if isinstance(kind, tuple) else types.get(kind, kind)
    if argument.is_required:
        default = Parameter.empty
    elif default is None:
        annotation |= None
    return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=annotation)
