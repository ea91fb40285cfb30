"""The tools. Their signatures and docstrings are all that a calling model gets to read."""

import inspect
import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, cast

from probkb import api
from probkb.agent import replies, saving, summaries
from probkb.agent.arguments import Integer, Real, given_only, parameter
from probkb.agent.memory import Memory, confirm
from probkb.agent.state import SavedMemory
from probkb.agent.summaries import FEW, PAGE, Notes, shortened, small
from probkb.errors import ModelError, ProbKBError
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.convert import as_question
from probkb.logic.questions import leaves
from probkb.logic.tree import Probability
from probkb.logic.words import listed
from probkb.model.memory.report import USUAL_CONFIDENCE
from probkb.workspace.changes import Change
from probkb.workspace.history import OF_FACTS
from probkb.workspace.operations import Operation, offered
from probkb.workspace.ranking import distributions, likeliest, listing

F = TypeVar("F", bound=Callable[..., Any])
CHANGING = ("load", "define", "edit", "undo", "save", "tell", "retract", "remember", "forget")
ASKING = ("recall", "describe", *offered("tool"))

_SHARED_ARGUMENTS = "given: See ask.\n    do: See ask.\n    exact: See ask."


def _tool(method: F) -> F:
    """Run on a budget, one change at a time, with no long text in the reply or the error."""
    signature = inspect.signature(method)

    @wraps(method, updated=())  # A copy of a `__signature__` would keep `self` once it is bound.
    def call(self: "Tools", *arguments: object, **options: object) -> object:
        memory, changes = self._memory, method.__name__ in CHANGING
        named = signature.bind(self, *arguments, **options).arguments
        try:
            with memory.changing if changes else nullcontext():
                memory.catch_up()
                with memory.budget():
                    reply = method(**given_only(named, signature.parameters))
                if changes and memory.saving_notices:
                    notes, found = Notes(reply.get("notes", ())), memory.saving_notices
                    notes += notes.cut(found, FEW, "notices")
                    reply["notes"], memory.saving_notices = list(notes), []
                return small(reply)
        except ProbKBError as error:
            error.message = shortened(error.message)
            raise

    call.__doc__ = (inspect.getdoc(method) or "").replace("GIVEN, DO, EXACT", _SHARED_ARGUMENTS)
    return cast(F, call)


class Tools:
    """A knowledge base behind plain functions, for any function-calling framework.

    No file outside `root` is touched, and work estimated at over `seconds` is refused. With
    `state`, a `.kb` file, each change is saved before it is acknowledged, and a saved state is
    resumed in the place of `model`. A bad call raises a `ProbKBError` meant for the caller to read.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        state: str | os.PathLike[str] | None = None,
        root: str | os.PathLike[str] = ".",
        seconds: float = 30,
    ) -> None:
        folder = Path(os.path.expanduser(root))
        if state is None:
            self._memory = Memory(folder, seconds)
        else:
            self._memory = SavedMemory(folder, seconds, Path(os.path.expanduser(state)))
        try:
            self._memory.start(None if model is None else os.fspath(model))
        except BaseException:
            self.close()
            raise

    @property
    def functions(self) -> list[Callable[..., Any]]:
        """Every tool, to hand to a framework."""
        return [getattr(self, name) for name in (*CHANGING, *ASKING)]

    @property
    def notice(self) -> str:
        """Says so if a saved state was resumed."""
        return self._memory.notice

    def close(self) -> None:
        """Let another process use the state file."""
        self._memory.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # ---- The model

    @_tool
    def load(self, model: str, keep_facts: bool = False) -> replies.DescriptionReply:
        """Replace the model, facts and reports with those of a file or a bundled example.

        Args:
            model: A path in the root folder (.kb .bif .xml .net .xdsl .uai .dne), or an example
                such as burglary, police or diagnosis.
            keep_facts: Keep the current facts and reports.
        """
        return self._adopt(*self._memory.load_with_notices(model, keep_facts))

    @_tool
    def define(self, text: str, keep_facts: bool = False) -> replies.DescriptionReply:
        """Replace the model, facts and reports with a whole network. For a change, use edit.

        One statement a line. A variable's conditions are sentences (see ask) that exclude one
        another and cover every case; they name its parents.
            P(Flu) = 0.05
            P(Season) = {winter: 0.25, other: rest}
            P(Cough | Flu) = 0.8
            P(Cough | not Flu, Season = winter) = 0.2
            P(Cough | otherwise) = 0.05
            P(Tired) = noisy_or(Flu: 0.9, Cough: 0.3, true: 0.1)
            P(Temp | Flu) = Normal(39, 0.7)
            P(Temp | not Flu) = Normal(36.8, 0.4)
            Ill := Cough or Temp > 38
            set Kid = {ann, bo}
            P(Off[k]) = noisy_or(Flu: 0.4) for k in Kid # a family; or: for i in 1..30 if i != 2
            decide Action in {rest_up, work} after Cough # seen by then
            U(Action = work, Flu) = -100 # the lines that hold add up
            U(Action = rest_up) = -20
        Also: tell FACT, param f = 0.1, expect CLAIM, include "other.kb". Numbers:
        P(D) = {1..6}, P(N) = Poisson(3), Total := D + N, P(Y) = logistic(-2 + 0.5*N + Flu).
        Time without end: P(X[t] | X[t-1]) = 0.7 for t in 1..

        Args:
            text: The model.
            keep_facts: Keep the current facts and reports.
        """
        return self._adopt(self._memory.define(text, keep_facts))

    def _adopt(self, change: Change, notices: Iterable[str] = ()) -> replies.DescriptionReply:
        reply = summaries.description(change.kb, _remarks(change, notices))
        self._memory.commit(change)
        self._memory.notice = ""
        return reply

    @_tool
    def edit(self, text: str = "", remove: list[str] | None = None) -> replies.EditReply:
        """Change part of the model, or add priors and rules over what is remembered.

        Args:
            text: Lines as in define. A variable's new rows override the old where their
                conditions hold; if they cover every case, the old rows and arcs go. Other lines
                replace their namesakes.
            remove: Variables to remove afterwards.
        """
        change = self._memory.edit(text, remove or ())
        reply = summaries.edit(change, _remarks(change))
        self._memory.commit(change)
        return reply

    @_tool
    def undo(self) -> replies.UndoReply:
        """Take back the last load, define, edit, tell, retract or remember. Repeat for more."""
        memory = self._memory
        step, earlier = memory.history.last(memory.kb_or_empty)
        notes = _remarks(Change(earlier, dropped=memory.lost_in(earlier)))
        file = step.call != "remember" and memory.keep_for_redo()
        if file and (step.call not in OF_FACTS or earlier.horizon.reports):
            notes.append(f"What is undone can be loaded from {file.as_posix()}.")
        memory.undo(earlier)
        reply = replies.UndoReply(
            undone=step.call, variable_count=earlier.horizon.size, fact_count=len(earlier.facts)
        )
        return notes.on(reply)

    @_tool
    def save(
        self, file: str, replace: bool = False, drop: list[str] | None = None
    ) -> replies.SaveReply:
        """Write the model and facts to a file.

        Args:
            file: A path in the root folder, ending in .kb or another format of load.
            replace: Allow a file that exists. A backup of it is kept.
            drop: What to leave out if the format cannot hold it, as its error says.
        """
        path, notes = self._memory.path_to_write(file), Notes()
        notices = saving.save(
            self._memory.kb_or_empty.document, path, replace, drop or (), confirm.get()
        )
        notes += [*notes.cut(notices[:-1], FEW, "notices"), *notices[-1:]]
        return notes.on(replies.SaveReply(saved=file))

    @_tool
    def describe(
        self,
        variables: list[str] | None = None,
        search: str = "",
        start: Integer = 0,
        source: bool = False,
    ) -> replies.DescriptionReply | replies.SourceReply:
        """List the variables, states, parents, utilities and facts, a page at a time.

        Args:
            variables: Just these, with their tables.
            search: Just what contains this text.
            start: Skip this many.
            source: Give the model as .kb text instead.
        """
        kb, notes = self._memory.kb_or_empty, Notes(filter(None, [self.notice]))
        if self._memory.loaded is None:
            notes.append(f"Nothing is here yet: {self._memory.how_to_load()}.")
        if source:
            return summaries.source(kb.source(*variables or ()), search, start, notes)
        return summaries.description(kb, notes, variables or (), search, start)

    # ---- Remembering

    @_tool
    def remember(
        self,
        sentence: str,
        confidence: Real = USUAL_CONFIDENCE,
        source: str | None = None,
        at: str | None = None,
    ) -> replies.RememberReply:
        """Store what someone says or you have read, which may be wrong or may change. It needs no
        model: new names and values are declared. (For evidence in a model, use tell.)

        Sources that disagree are weighed. A source's latest report on a variable replaces its
        earlier ones. Returns the probability now, what is new, close names to reuse, and the
        reports that disagree.

        Args:
            sentence: Not prose, but Lives[alice] = berlin (one value at a time), Likes[alice, tea]
                or not Likes[alice, tea]. Quote spaces: Lives["Bo Li"] = "New York". On known
                variables, any sentence (see ask).
            confidence: Above 0, and at most 1 (certain).
            source: Who or what says so.
            at: When it was said (not when it applies), in ISO 8601. By default, now.
        """
        change = self._memory.remember(sentence, confidence, source, at)
        reply = summaries.remembered(change.reply)
        self._memory.commit(change)
        return reply

    @_tool
    def recall(self, search: str = "", start: Integer = 0) -> replies.RecallReply:
        """List remembered beliefs, best match or latest first, a page at a time: probabilities,
        the reports with their sources, and whether those conflict (contested).

        Args:
            search: Words of names, values or sources.
            start: Skip this many.
        """
        found = self._memory.kb_or_empty.recall(search, k=PAGE, start=max(start, 0))
        return summaries.recalled(found)

    @_tool
    def forget(self, name: str | None = None, source: str | None = None) -> replies.ForgetReply:
        """Erase reports for good, from the history too. Undo cannot bring them back.

        Args:
            name: A variable, Likes[alice, *], or one word of a sentence, such as alice.
            source: All from this source; with name, only those.
        """
        (count, stated), notes = self._memory.forget(name, source), Notes()
        if stated:
            notes.append(
                f"Statements or told facts still mention {listed(stated)}, and are kept. "
                "To erase those too, use retract and edit."
            )
        left = len(self._memory.kb_or_empty.horizon.reports)
        return notes.on(replies.ForgetReply(forgotten=count, report_count=left))

    # ---- Believing

    @_tool
    def tell(
        self,
        fact: str,
        likelihood: list[Real] | None = None,
        probability: Real | None = None,
        replace: bool = False,
    ) -> replies.ChangeReply:
        """Enter evidence on existing variables, or an option chosen. Later answers are given it.

        Returns the probabilities that moved most. A fact that contradicts others is refused. For a
        claim with a source, or a new name, use remember.

        Args:
            fact: A sentence (see ask), or "Weather likelihood {sun: 1, rain: 4}".
            likelihood: Of an unreliable report: [if the sentence is true, if false].
            probability: Instead, the sentence's new probability (Jeffrey's rule).
            replace: For a new state or reading: first retract the facts only about its variables.
        """
        change, notes = self._memory.tell(fact, likelihood, probability, replace), Notes()
        if change.fact in (earlier := change.kb.facts[:-1]):
            again = ", and a likelihood counts each time" * (change.fact.kind == "likelihood")
            notes.append(f"This is also fact {earlier.index(change.fact)}{again}.")
        reply = summaries.change(change, notes)
        self._memory.commit(change)
        return reply

    @_tool
    def retract(self, fact: str | Integer) -> replies.ChangeReply:
        """Take back a whole fact. Returns what that moved.

        Args:
            fact: Its sentence, its variable's name, or its position from 0 (later ones move up).
        """
        change = self._memory.retract(fact)
        reply = summaries.change(change, Notes())
        self._memory.commit(change)
        return reply

    # ---- Asking

    @_tool
    def ask(
        self,
        question: str,
        given: str | None = None,
        do: str | None = None,
        exact: bool = False,
        had: str | None = None,
    ) -> replies.AnswerReply:
        """Compute a probability exactly, given the facts.

        A sentence has: Rain (true/false), Weather = snow, Weather != sun, Weather in {rain, snow},
        Temp > 38.5, Up[db], any(Up[*]), all(…), atleast(2, A, B, C), atmost, exactly; joined by
        not, and (or a comma), xor, or, ->, <-> and brackets. Quote odd names: "Blood type" = "AB+".

        Args:
            question: A sentence; "A given B"; "P(A | B) / P(not A | B)"; "E(count(Up[*]))", Var, H
                or I; or a variable with named states, for its distribution.
            given: A sentence assumed for this call.
            do: Variables set by force for this call: "Sprinkler, Action = call".
            exact: Give fractions, and params as symbols.
            had: Ask a counterfactual: had this been so, though the facts and given happened.
        """
        kb = self._memory.current(_terms(question))
        if had:
            if do:
                raise ModelError("do sets what is, and had what would have been: give only one")
            found = kb.counterfactual(question, had=had, given=given, exact=exact)
            return summaries.counterfactual(found)
        answer, notes = kb.answer(question, given, do=do, exact=exact), Notes()
        return notes.on(summaries.answer(answer, notes))

    @_tool
    def posteriors(
        self,
        variables: list[str] | None = None,
        given: str | None = None,
        do: str | None = None,
        exact: bool = False,
        start: Integer = 0,
        k: Integer | None = None,
        state: str | None = None,
    ) -> replies.PosteriorsReply:
        """Get each variable's distribution, given the facts, a page at a time.

        Args:
            variables: Just these. "Up[*]" is a whole family, here and elsewhere.
            GIVEN, DO, EXACT
            start: Skip this many.
            k: Just the k likeliest to be true.
            state: Rank by this state instead.
        """
        start, notes = max(start, 0), Notes()
        if state or k is not None:
            k = _counted(PAGE if k is None else k, 2 * PAGE)
            kb = self._memory.current(min(len(variables or ()), PAGE))
            found = likeliest(listing(kb, variables, given, do, exact), state)
            return summaries.ranked(found, k, start)
        if variables:  # one at a time, each needs only its own ancestors
            count = len(listing(self._memory.kb, variables, given, do).variables)
            kb = self._memory.current(min(count, 2 * PAGE))
            tables = distributions(listing(kb, variables, given, do, exact), start)
            return summaries.posteriors(tables, count, start, notes)
        kb = self._memory.current()
        every = kb.posteriors(given, do=do, exact=exact)
        if waiting := [name for name in kb.variables if name not in every]:
            notes.append(f"No probability until a decision is told: {listed(waiting)}")
        tables = (every[name] for name in list(every)[start:])
        return summaries.posteriors(tables, len(every), start, notes)

    @_tool
    def most_probable(
        self,
        variables: list[str] | None = None,
        k: Integer = 1,
        given: str | None = None,
        do: str | None = None,
        exact: bool = False,
    ) -> replies.WorldsReply:
        """Find the most probable combinations of states, given the facts.

        Args:
            variables: Just these; the rest are summed out.
            k: How many, up to 20.
            GIVEN, DO, EXACT
        """
        found = self._memory.current(2).most_probable(
            *variables or (), k=_counted(k), given=given, do=do, exact=exact
        )
        return summaries.worlds(found)

    @_tool
    def explain(
        self,
        question: str,
        steps: bool = False,
        given: str | None = None,
        do: str | None = None,
        exact: bool = False,
        slopes: bool = False,
    ) -> replies.ExplanationReply:
        """Say why a probability is what it is: the answer without each fact, and what it adds.

        Args:
            question: See ask.
            steps: Add the derivation.
            GIVEN, DO, EXACT
            slopes: Add its sensitivity: derivatives by the params and entries that matter most.
        """
        # The answer, its derivation, and the answer again without each fact.
        runs = _terms(question) * (3 + min(len(self._memory.kb.beliefs.facts), 2 * PAGE))
        kb = self._memory.current(runs)
        result = kb.explain(question, given, do=do, exact=exact)
        reply = summaries.explanation(result, steps, notes := Notes())
        if slopes:
            found = kb.sensitivity(question, given, do=do, k=FEW)
            reply["slopes"] = summaries.slopes(found, notes)
        return notes.on(reply)

    @_tool
    def diagnose(
        self,
        sentence: str,
        k: Integer = 5,
        given: str | None = None,
        do: str | None = None,
        exact: bool = False,
    ) -> replies.DiagnosisReply:
        """Find a failure's likeliest root causes with their importance measures, the minimal
        cut sets that make it certain, and what to observe next (in bits).

        Args:
            sentence: What went wrong, told or not.
            k: Rows in each part, up to 20.
            GIVEN, DO, EXACT
        """
        found = self._memory.current(3).diagnose(
            sentence, _counted(k), given=given, do=do, exact=exact
        )
        return summaries.diagnosis(found)

    @_tool
    def prove(
        self,
        claim: str,
        assuming: list[str] | None = None,
        scope: Literal["model", "graph", "every_distribution"] | None = None,
        bounds: bool = False,
    ) -> replies.VerdictReply | replies.BoundsReply:
        """Prove or refute a claim exactly, with a proof or a counterexample.

        Args:
            claim: Such as "P(Y | do(X)) > P(Y)" or "X independent Y given Z", joined by and, or,
                not and ->. A bare sentence claims that it is certain.
            assuming: Claims taken as true.
            scope: This model with its facts (the default), any numbers on its graph, or every
                distribution over any names.
            bounds: Give the tightest bounds on claim, here a question such as "P(C)", from
                assuming alone.
        """
        premises, seconds = assuming or (), self._memory.seconds / 3
        if scope not in (None, "model", "graph", "every_distribution"):
            raise ModelError(f"scope is model, graph or every_distribution, not {scope}")
        if bounds:
            if scope in ("model", "graph"):
                raise ModelError("bounds are over every distribution: leave out scope, or use ask")
            return summaries.bounds(api.bounds(claim, premises, seconds=seconds))
        if scope == "every_distribution" or not (scope or self._memory.loaded):
            return summaries.verdict(api.prove(claim, premises, seconds=seconds))
        kb = self._memory.current()
        verdict = kb.prove(claim, any_numbers=scope == "graph", assuming=premises, seconds=seconds)
        return summaries.verdict(verdict, kb.network)

    # ---- Acting

    @_tool
    def decide(
        self, given: str | None = None, do: str | None = None, exact: bool = False
    ) -> replies.ChoiceReply:
        """Choose the options with the highest expected utility, from the decide and U lines.

        A decision that hinges on something yet unseen has a policy. Once you act, tell it.

        Args:
            GIVEN, DO, EXACT
        """
        kb = self._memory.current(_solving(self._memory.kb))
        return summaries.choice(kb.decide(given, do=do, exact=exact))

    @_tool
    def what_to_observe(
        self,
        variables: list[str] | None = None,
        given: str | None = None,
        do: str | None = None,
        exact: bool = False,
        about: str | None = None,
    ) -> replies.ObservationsReply:
        """Rank what to find out next, by the expected utility that knowing it adds to deciding.

        Args:
            variables: Those you could observe. Otherwise all, even hidden ones.
            GIVEN, DO, EXACT
            about: Rank by bits of information on these variables or this sentence instead. It
                needs no utilities.
        """
        kb = self._memory.kb
        runs = 2 if about else _solving(kb) * (1 + len(variables or kb.network.variables))
        ranking = self._memory.current(runs).what_to_observe(
            *variables or (), about=about, given=given, do=do, exact=exact
        )
        return summaries.observations(ranking, about is not None)


def _plain_tool(row: Operation) -> Callable[..., object]:
    """The tool of an operation that has no method above. Its row gives its schema and its help."""

    def tool(self: Tools, **values: object) -> object:
        return summaries.plain(row.answer(self._memory.current(), **values).to_json())

    parameters = [parameter(name, argument) for name, argument in row.arguments.items()]
    parameters.sort(key=lambda each: each.default is not each.empty)
    lines = [f"    {name}: {argument.help}" for name, argument in row.arguments.items()]
    tool.__name__, tool.__doc__ = row.name, "\n".join([row.help, "", "Args:", *lines])
    tool.__annotations__ = {each.name: each.annotation for each in parameters}
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    vars(tool)["__signature__"] = inspect.Signature([first, *parameters])
    return _tool(tool)


for _name, _row in offered("tool").items():
    if not hasattr(Tools, _name):
        setattr(Tools, _name, _plain_tool(_row))


def _remarks(change: Change, notices: Iterable[str] = ()) -> Notes:
    """What a change of model lost, and what is amiss with the new one."""
    notes, found = Notes(), [*notices, *change.unmet()]
    if dropped := listed(map(repr, change.dropped), PAGE):
        notes.append(f"These earlier facts are dropped: {dropped}")
    notes[len(notes) :] = notes.cut(found, FEW, "notices and unmet expect lines")
    return notes


def _counted(k: int, most: int = PAGE) -> int:
    if not 1 <= k <= most:
        raise ModelError(f"k is from 1 to {most}, not {k}")
    return k


def _terms(question: str) -> int:
    return sum(isinstance(leaf, Probability) for leaf in leaves(as_question(question)))


def _solving(kb: KnowledgeBase) -> int:
    """The runs of the engine that one set of decisions takes."""
    return 2 * len(kb.network.decisions)
