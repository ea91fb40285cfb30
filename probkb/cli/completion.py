"""What Tab offers in the shell: commands, variables, states, facts and files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from probkb.api import examples
from probkb.cli.dialogue import COMMANDS, Dialogue
from probkb.logic.words import LETTERS, QUOTED, quote, quote_state, unquote
from probkb.model.variables.names import folded

_KEYWORDS = ("and", "or", "not", "xor", "implies", "iff", "given", "independent")
_SOFTLY = ("likelihood", "probability")
# Whole quoted names are passed over, so that a quote that is left is one still open.
_WORDS = re.compile(rf"{QUOTED}|(?P<last>[\"'].*$|[\w.]*$)")
_NAME = rf"(?>{LETTERS})(?:[-+./](?>{LETTERS}))*|{QUOTED}"
_BEFORE_STATE = re.compile(
    rf"({_NAME})\s*(?:[=!]?=\s*|\s(?:in|likelihood|probability)\s*\{{(?:[^{{}}]*,)?\s*)$"
)


class NameCompleter(Completer):
    def __init__(self, dialogue: Dialogue) -> None:
        self.dialogue = dialogue

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor.lstrip().removeprefix("exact ")
        command, space, rest = line.partition(" ")
        if space and command in ("load", "save", "save!"):
            yield from _matching(rest, examples() if command == "load" else ())
            yield from PathCompleter(expanduser=True).get_completions(Document(rest), event)
        elif space and command == "retract":
            kb = self.dialogue.loaded
            yield from _matching(rest, map(str, kb.facts if kb else ()))
        else:
            word = next(m["last"] for m in _WORDS.finditer(line) if m["last"] is not None)
            yield from _matching(word, self._after(line.removesuffix(word)))

    def _after(self, before: str) -> list[str]:
        """The words that may come next."""
        if before.strip() == "help":
            return list(COMMANDS)
        kb = self.dialogue.loaded
        variables = kb.network.variables if kb else ()
        if kb and (found := _BEFORE_STATE.search(before[-500:])):
            v = kb.network.names.find(unquote(found[1]))
            if v is not None:
                return list(map(quote_state, variables[v].states))
        names = [quote(variable.name) for variable in variables]
        if not before:
            return [*COMMANDS, *names]
        return [*names, *_KEYWORDS, *(_SOFTLY if before.startswith(("tell ", "tell! ")) else ())]


def _matching(typed: str, words: Iterable[str]) -> Iterator[Completion]:
    start = folded(typed.lstrip("\"'"))
    for word in words:
        if folded(word.lstrip('"')).startswith(start):
            yield Completion(word, -len(typed))
