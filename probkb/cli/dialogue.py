"""The shell's commands, and what it remembers between lines."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence, Sized
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from probkb.api import bounds, prove
from probkb.cli.output import show_reports, working
from probkb.display.report import Chance, Report, Result, left_out
from probkb.display.text import harmless
from probkb.engine import Limits
from probkb.errors import ModelError, ParseError, UnknownName
from probkb.explain.overview import table_of
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.claims import has_measure
from probkb.logic.convert import as_condition, as_question
from probkb.logic.parser import Parser, parse
from probkb.logic.tree import Comparison, Independence, Sentence, walk
from probkb.logic.words import QUOTED, how_many, listed, quote, unquote
from probkb.model.memory.report import parse_report
from probkb.model.variables.names import Names
from probkb.queries.results import World
from probkb.workspace.changes import Change, FactChange, ModelChange
from probkb.workspace.lines import answer_line, arguments_in, names_typed, split, usage
from probkb.workspace.operations import offered
from probkb.workspace.ranking import FEW_VARIABLES, distributions, likeliest, listing
from probkb.workspace.workspace import Workspace

_OPERATIONS = offered("shell")
# What follows each command, and what it does. Each is a method of Dialogue, unless it is an
# operation whose row says all that is needed.
COMMANDS = {name: (usage(row), row.help.rstrip(".")) for name, row in _OPERATIONS.items()} | {
    "tell": ("FACT", "Believe it: Rain, Rain likelihood 4 : 1, Rain probability 0.8"),
    "tell!": ("FACT", "The same, in the place of the facts that are only about its variables"),
    "retract": ("FACT or POSITION", "Take a fact back; its variable's name will do"),
    "facts": ("", "List what has been told"),
    "remember": ("REPORT", "Weigh a claim: Lives[ann] = rome confidence 0.8 source email"),
    "recall": ("[WORDS]", "List the beliefs that match, with their reports"),
    "forget": ("NAME, source SOURCE, or both", "Erase those reports for good"),
    "undo": ("", "Go back on the last tell, retract, remember, edit, remove or load"),
    "had": ("X = STATE: QUESTION", "What would have been: had not Rain: Wet given Rain"),
    "bounds": ("QUESTION assuming C; …", "The tightest bounds, over every distribution"),
    "do": ("[X = STATE, …]", "Set variables by force, until do is typed alone"),
    "exact": ("LINE", "Answer that line in fractions"),
    "show": ("[NAMES]", "The model, or these variables' tables"),
    "source": ("[NAMES]", "The model as .kb text, or the part that these need"),
    "edit": ("STATEMENT; …", "Add statements, which override the old"),
    "remove": ("NAMES", "Remove variables"),
    "load": ("MODEL", "Start again from a file or a bundled example"),
    "save": ("FILE", "Write the model and facts; save! replaces another file"),
    "help": ("[COMMAND]", "This list"),
    "quit": ("", "Leave, as Ctrl-D does"),
}
COMMANDS["posteriors"] = COMMANDS["likeliest"][0], COMMANDS["posteriors"][1]  # It takes names too.
_ALIASES = {"exit": "quit", "?": "help", "tell!": "tell", "save!": "save"} | {
    row.name: name for name, row in _OPERATIONS.items()
}
_QUESTIONS = """Type a question, such as:
  Rain or Snow given not Wet     P(Rain | Wet) / P(Rain)     Weather given Wet
Sentences have: not, and, xor, or, ->, <->, X = s, X != s, X in {s, t}, X > 3, atleast(2, A, B, C)
A claim, such as P(Rain) > 0.5, is about this model; with none loaded, about every distribution.
Tab completes names, the up arrow recalls lines, and Ctrl-C stops a computation."""
_COMMENT = re.compile(rf"({QUOTED})|(?:^|\s)#.*")
_ROWS, _LINES, _MOVES = 60, 200, 8

Reply = Result | list[Report] | str


class Dialogue:
    def __init__(self, limits: Limits | None = None, exact: bool = False) -> None:
        self.workspace, self.is_exact = Workspace(limits), exact
        self.forced: Sentence | None = None
        self.ended = False
        self._status = 0

    @property
    def loaded(self) -> KnowledgeBase | None:
        return self.workspace.loaded

    @property
    def kb(self) -> KnowledgeBase:
        return self.workspace.kb

    def greeting(self) -> str:
        model = "No model is loaded: try load burglary." if self.loaded is None else self._size()
        return f"{model} Type a question, or help."

    def prompt(self) -> str:
        """Says what every answer is conditioned on."""
        name, told = (self.kb.network.name, len(self.kb.facts)) if self.loaded else ("", 0)
        facts = f" [{how_many(told, 'fact')}]" if told else ""
        forced = "" if self.forced is None else f" do({self.forced})"
        return harmless(f"{name or 'probkb'}{facts}{forced}> ")

    def obey(self, line: str) -> int:
        """Carry out one line and print the reply. The result is 1 for an unproved claim."""
        self._status = 0
        if line := _COMMENT.sub(lambda found: found[1] or "", line).strip():
            with working():
                reply = self._reply(line)
                reports = reply.reports(_ROWS) if isinstance(reply, Result) else reply
            if reports:
                show_reports([Report(reports)] if isinstance(reports, str) else reports)
        return self._status

    def _reply(self, line: str) -> Reply:
        word, rest = [*line.split(maxsplit=1), ""][:2]
        command = word.lower()
        is_variable = self.loaded and word != command and word in self.kb.network.names.exact
        if is_variable or command not in (*COMMANDS, *_ALIASES):
            return self._question(line, word)
        name = _ALIASES.get(command, command)
        wanted, _ = COMMANDS[name]
        if rest and not wanted:
            raise ParseError(f"{command} takes nothing after it")
        if not rest and wanted[:1].isalpha():
            raise ParseError(f"{command} needs more: {command} {wanted}")
        method: Callable[..., Reply] = getattr(self, name, partial(self._answer, name))
        if command.endswith("!"):
            return method(rest, replace=True)
        return method(rest) if wanted else method()

    def _question(self, line: str, word: str) -> Reply:
        """A line with no command: a question, a claim, or a slip of the hand."""
        try:
            if _is_claim(line):
                return self.prove(line)
            as_question(line)  # a slip is worth reporting even with no model
            answer: Result = self._answer("ask", line)
            return answer
        except (ParseError, UnknownName):
            is_variable = self.loaded and self.kb.network.names.find(word) is not None
            near = [] if is_variable or not word.islower() else Names([*COMMANDS]).nearest(word)
            if near and word not in ("not", "exactly"):
                hint = f"did you mean {' or '.join(near)}?"
                raise ParseError(f"there is no command or variable {word}: {hint}") from None
            raise

    def _answer(self, name: str, rest: str = "") -> Any:
        return answer_line(_OPERATIONS[name], rest, self.kb, self.forced, self.is_exact)

    # ---- Asking

    def posteriors(self, rest: str) -> Reply:
        """Also for just some variables, which are typed as they are for `likeliest`."""
        typed = arguments_in(_OPERATIONS["likeliest"], rest, self.kb)
        variables, given = typed["variables"], typed.get("given")
        if not variables:
            return self.kb.posteriors(given, do=self.forced, exact=self.is_exact)
        query = listing(self.kb, variables, given, self.forced, self.is_exact)
        if len(query.variables) > FEW_VARIABLES:
            with suppress(ModelError):  # unless some are not true-or-false
                found = likeliest(query)
                rows = [(x.literal(state), Chance(p)) for x, state, p in found[:FEW_VARIABLES]]
                notes = left_out(len(rows), len(found), "that are no likelier")
                return [Report("", ["", "P"], rows, notes)]
        tables = islice(distributions(query), FEW_VARIABLES)
        return [x for table in tables for x in table.reports(_ROWS)] + _rest(query.variables)

    def likeliest(self, rest: str) -> Reply:
        worlds: Sequence[World] = self._answer("likeliest", rest)
        if len(worlds[0]) > 8:  # too wide for a row each
            return worlds[0]
        return [Report("", [*worlds[0], "P"], [[*w.values(), Chance(w.p)] for w in worlds])]

    def entails(self, sentence: str) -> Reply:
        return "yes" if self._answer("entails", sentence) else "no"

    def had(self, rest: str) -> Reply:
        had, *question = split(rest, ":")
        if len(question) != 1:
            raise ParseError("give what would have been otherwise, a colon, and the question")
        if self.forced is not None:
            raise ModelError("do sets what is, and had what would have been: type do alone first")
        return self.kb.counterfactual(question[0], had=had, exact=self.is_exact)

    def bounds(self, rest: str) -> Reply:
        return bounds(*self._with_premises(rest))

    def _with_premises(self, rest: str) -> tuple[str, list[str]]:
        typed = arguments_in(_OPERATIONS["prove"], rest, self.loaded)
        return typed["claim"], typed.get("assuming", [])

    def prove(self, rest: str) -> Reply:
        verdict = self._answer("prove", rest) if self.loaded else prove(*self._with_premises(rest))
        self._status = 0 if verdict else 1
        return verdict

    def exact(self, line: str) -> Reply:
        was, self.is_exact = self.is_exact, True
        try:
            return self._reply(line)
        finally:
            self.is_exact = was

    def do(self, settings: str) -> Reply:
        forced = as_condition(settings or None)
        if forced is not None:
            query = self.kb.query(do=forced, whole=False)
            query.beliefs.after(query.do)  # What cannot be set is refused now, not later.
        self.forced = forced
        return "Nothing is forced." if forced is None else f"Answers are after do({forced})."

    # ---- Believing

    def tell(self, fact: str, replace: bool = False) -> Reply:
        change = self.workspace.tell(fact, replace=replace)
        instead = f", in the place of {listed(change.dropped)}" if change.dropped else ""
        return self._commit(change, f"Fact {change.position}: {change.fact}{instead}")

    def retract(self, fact: str) -> Reply:
        change = self.workspace.retract(fact)
        return self._commit(change, f"Retracted: {change.fact}")

    def facts(self) -> Reply:
        rows = [(i, str(fact)) for i, fact in enumerate(self.kb.facts)]
        return [Report("", (), rows)] if rows else "Nothing is told."

    def undo(self) -> Reply:
        before = self.loaded
        self.workspace.undo()
        if before and not before.network.is_same_model(self.kb.network):
            self.forced = None
        return self._size()

    def _commit(self, change: FactChange, title: str) -> Reply:
        moved = change.moves(self.forced) or []
        rows = [
            (move.variable.literal(move.state), move.before, Chance(move.after))
            for move in moved[:_MOVES]
        ]
        notes = left_out(len(rows), len(moved), "variables moved")
        self.workspace.commit(change)
        return [Report(title, ["", "Before", "Now"] if rows else (), rows, notes)]

    # ---- Remembering

    def remember(self, report: str) -> Reply:
        sentence, confidence, source, at = parse_report(report)
        change = self.workspace.remember(sentence, confidence, source, at or None)
        self.workspace.commit(change)
        return change.reply

    def recall(self, search: str) -> Reply:
        return self.workspace.kb_or_empty.recall(search)

    def forget(self, rest: str) -> Reply:
        name, *source = split(rest, r"(?<!\S)source\s", 1)
        count, stated = self.workspace.forget(name or None, _text(*source) if source else None)
        notes = [f"Statements or facts still mention {listed(stated)}."] * bool(stated)
        return [Report(f"Forgot {how_many(count, 'report')}.", notes=notes)]

    # ---- The model, and the shell itself

    def show(self, rest: str) -> Reply:
        query = listing(self.kb, names_typed(rest))
        network, reports = query.network, []
        for v in query.variables[:FEW_VARIABLES]:
            variable = network.variables[v]
            table = table_of(network, v) or Report("", ["options"], [[s] for s in variable.states])
            reports.append(Report(quote(variable.name), table.columns, table.rows, table.notes))
        return reports + _rest(query.variables) or self.kb

    def source(self, rest: str) -> Reply:
        lines = self.kb.source(names_typed(rest)).splitlines()
        shown = lines[:_LINES]
        return [Report("\n".join(shown), notes=left_out(len(shown), len(lines), "lines"))]

    def edit(self, statements: str) -> Reply:
        return self._edited(self.workspace.edit("\n".join(split(statements, ";"))))

    def remove(self, names: str) -> Reply:
        return self._edited(self.workspace.edit(remove=[names]))

    def _edited(self, change: ModelChange) -> Reply:
        return [*change.edits[0].reports(), *self._adopt(change)]

    def load(self, model: str) -> Reply:
        unmet = self._adopt(self.workspace.load(_file(model)))
        self.forced = None
        return [Report(self._size()), *unmet]

    def _adopt(self, change: Change) -> list[Report]:
        """Commits it, and gives the `expect` lines that fail."""
        unmet = change.unmet()
        self.workspace.commit(change)
        notes = left_out(len(unmet[:_MOVES]), len(unmet), "expect lines")
        return [Report("\n".join(unmet[:_MOVES]), notes=notes)] if unmet else []

    def save(self, file: str, replace: bool = False) -> Reply:
        path = Path(_file(file))
        if not replace and self.workspace.would_overwrite(path):
            raise ModelError(f"{path} exists: to replace it, type save! {file}")
        return [Report(f"Saved {path}", notes=self.workspace.save(path))]

    def help(self, topic: str) -> Reply:
        rows = {name: (f"{name} {wanted}", does) for name, (wanted, does) in COMMANDS.items()}
        if topic in rows:
            return [Report("", (), [rows[topic]])]
        return [Report(_QUESTIONS), Report("", (), list(rows.values()))]

    def quit(self) -> Reply:
        self.ended = True
        return []

    def _size(self) -> str:
        return repr(self.kb).removeprefix("<KnowledgeBase").removesuffix(">").lstrip(": ") + "."


def _is_claim(line: str) -> bool:
    """`P(A) > 0.5` or `A independent B`. `Temp > 38` is a sentence, though it reads as one too."""
    try:
        parts = walk(parse(line, Parser.claim))
    except ParseError:
        return False
    return any(isinstance(x, Comparison | Independence) and has_measure(x) for x in parts)


def _rest(names: Sized) -> list[Report]:
    notes = left_out(min(len(names), FEW_VARIABLES), len(names), "variables")
    return [Report("", notes=notes)] if notes else []


def _text(typed: str) -> str:
    return unquote(typed) if re.fullmatch(QUOTED, typed) else typed


def _file(typed: str) -> str:
    """A path, which may stand in quotes. Its backslashes are its own."""
    return os.path.expanduser(typed[1:-1] if re.fullmatch(r"([\"']).+\1", typed) else typed)
