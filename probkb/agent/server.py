"""The tools, served by the Model Context Protocol."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from anyio.from_thread import check_cancelled
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations

from probkb import __version__
from probkb.agent.arguments import given_only
from probkb.agent.memory import confirm
from probkb.agent.tools import CHANGING, Tools
from probkb.errors import ProbKBError
from probkb.logic.words import listed

_INSTRUCTIONS = (
    "A memory that weighs its sources, and a Bayesian network that computes probabilities and "
    "decisions exactly: use it rather than estimating them. remember and recall need no model. For "
    "a model, start with describe, load or define, and change it with edit. Then tell what you "
    "observe, and ask, diagnose or decide. Calls sent together run in any order, so wait for a "
    "change before asking about it."
)


class Server(MCPServer[object]):
    def __init__(self, tools: Tools) -> None:
        instructions = f"{_INSTRUCTIONS} {tools.notice}".rstrip()
        super().__init__(
            "probkb", instructions=instructions, version=__version__, log_level="ERROR"
        )
        self._arguments = {f.__name__: inspect.signature(f).parameters for f in tools.functions}
        for function in tools.functions:
            changes = function.__name__ in CHANGING
            hints = ToolAnnotations(read_only_hint=not changes, open_world_hint=False)
            if changes:  # Each of these can replace something, as `tell` does with `replace`.
                hints.destructive_hint = True
            # Schemas of the replies would double the list, and a reply explains itself.
            self.add_tool(
                _spoken(function),
                description=inspect.getdoc(function),
                annotations=hints,
                structured_output=False,
            )

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            arguments = {x: _brief(own) for x, own in tool.input_schema["properties"].items()}
            tool.input_schema = tool.input_schema | {"properties": arguments}
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """The SDK drops unknown arguments, and an answer without its `evidence` would be wrong."""
        if (known := self._arguments.get(name)) is None:
            raise ToolError(
                f"there is no tool {name[:100]}: the tools are {listed(self._arguments)}"
            )
        if unknown := [key[:100] for key in arguments if key not in known]:
            raise ToolError(f"{name} has no argument {listed(unknown)}: it takes {listed(known)}")
        return await super().call_tool(name, given_only(arguments, known), context)


def _brief(schema: dict[str, Any]) -> dict[str, Any]:
    """An argument's schema, without what says only that it may be left out."""
    kinds = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    brief = kinds[0] if len(kinds) == 1 else schema
    return {key: value for key, value in brief.items() if value}


def _spoken(function: Callable[..., object]) -> Callable[..., object]:
    """Only the text of a ToolError reaches the client, and no reply to a call that it cancelled."""

    @wraps(function)
    def call(**arguments: object) -> object:
        confirm.set(check_cancelled)  # each call has a worker thread and a context of its own
        try:
            reply = function(**arguments)
        except ProbKBError as error:
            raise ToolError(str(error)) from error
        text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
        return CallToolResult(
            content=[TextContent(type="text", text=text)], structured_content=reply
        )

    return call
