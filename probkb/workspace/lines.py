"""An operation's arguments, as a person types them on one line, in the shell or on the page."""

from __future__ import annotations

import re
from typing import Any

from probkb.errors import ModelError, ParseError
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.convert import as_sentence
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Name, Sentence
from probkb.logic.words import QUOTED
from probkb.workspace.operations import Argument, Operation


def usage(operation: Operation) -> str:
    """What may follow the operation's name, such as `[NAMES] [given SENTENCE]`."""
    first, clauses = _parts(operation)
    rest = (f"[{name} {x.metavar}{'; …' * (x.kind is list)}]" for name, x in clauses.items())
    return " ".join(["; ".join(f"{x.metavar}" for x in first.values()), *rest]).strip()


def answer_line(
    operation: Operation, line: str, kb: KnowledgeBase, do: Sentence | None, exact: bool
) -> Any:
    """The operation's answer to what was typed after its name."""
    if do is not None and "do" not in operation.arguments:
        raise ModelError(f"{operation.name} cannot be answered after do({do})")
    return operation.answer(kb, **arguments_in(operation, line, kb), do=do, exact=exact)


def arguments_in(operation: Operation, line: str, kb: KnowledgeBase | None) -> dict[str, Any]:
    """The values on a line. Clauses are taken off its end, and semicolons divide what is left."""
    first, clauses = _parts(operation)
    values: dict[str, Any] = {}
    for word, argument in reversed(clauses.items()):
        is_variable = word != "given" and kb and word in kb.network.names.exact
        pattern = r"(?i:\bgiven\b)" if word == "given" else rf"(?<!\S){word}\b"
        line, *after = [line] if is_variable else split(line, pattern, 1)
        if after:
            values[word] = split(after[0], ";") if argument.kind is list else after[0]
    if line and not first:
        name = operation.name
        raise ParseError(f"{name} takes only a condition, as in: {name} given Rain")
    texts = split(line, ";", len(first) - 1) + [""] * len(first)
    for (name, argument), text in zip(first.items(), texts):
        values[name] = names_typed(text) if argument.kind is list else text
    return values


def _parts(operation: Operation) -> tuple[dict[str, Argument], dict[str, Argument]]:
    """The arguments that come first, and the clauses. What is asked reads its own `given`."""
    every = operation.arguments.items()
    first = {name: x for name, x in every if x.is_positional}
    clauses = {name: x for name, x in every if x.role == "clause"}
    if any(x.role == "asked" for x in first.values()):
        clauses.pop("given", None)
    return first, clauses


def names_typed(text: str) -> list[Sentence]:
    """The variables of `A, B`, which may be empty."""
    names = conjuncts(as_sentence(text)) if text else []
    if not all(isinstance(each, Name) for each in names):
        raise ParseError(f'give names, then any condition after "given": given {text}')
    return names


def split(line: str, separator: str, most: int | None = None) -> list[str]:
    """The parts between separators that are outside quotes and brackets."""
    parts: list[str] = []
    start = depth = 0
    for found in re.finditer(
        rf"{QUOTED}|(?P<open>[(\[{{])|(?P<shut>[)\]}}])|(?P<at>{separator})", line
    ):
        depth += bool(found["open"]) - bool(found["shut"])
        if found["at"] and not depth and len(parts) != most:
            parts.append(line[start : found.start()].strip())
            start = found.end()
    return [*parts, line[start:].strip()]
