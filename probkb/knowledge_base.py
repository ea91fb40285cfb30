"""The object that users hold: a network and facts. It reads arguments, and delegates."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from os import PathLike
from pathlib import Path
from types import FunctionType
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    ParamSpec,
    SupportsFloat,
    TypeAlias,
    TypeVar,
    Unpack,
    overload,
)

import sympy

from probkb.display.numbers import plain
from probkb.display.report import Report, Result
from probkb.engine import Beliefs, Limits
from probkb.errors import ModelError, Place, UnknownName, point_at, require_type
from probkb.formats.document import Document, Expectation
from probkb.logic.connectives import And, Sentence, joined
from probkb.logic.printing import text
from probkb.logic.questions import Arithmetic, Probability, Statistic, seen_and_done
from probkb.logic.sentences import (
    SentenceLike,
    as_condition,
    as_probability,
    as_question,
)
from probkb.model.budget import memory_limit, within
from probkb.model.builder import Model
from probkb.model.entries import number_of
from probkb.model.exact import to_sympy
from probkb.model.facts import Fact, checked_fact, make_fact
from probkb.model.network import Network
from probkb.model.resolution import Listed, covering, in_model, resolved
from probkb.model.unrolling import memory, unrolled
from probkb.model.validation import checked
from probkb.queries import distributions, probability, revision
from probkb.queries.horizon import Horizon, on
from probkb.queries.results import Answer, Distribution, Name, Posteriors, Value
from probkb.queries.worlds import Worlds

if TYPE_CHECKING:
    from probkb.causes.counterfactual import Counterfactual
    from probkb.data.evaluation import EvaluateOptions, Evaluation
    from probkb.data.prediction import Predictions, PredictOptions
    from probkb.decisions.choices import Choice, Observations
    from probkb.diagnosis.cut_sets import CutSets
    from probkb.diagnosis.importance import Importances
    from probkb.diagnosis.summary import Diagnosis
    from probkb.display.picture import Picture
    from probkb.editing.edits import Edit
    from probkb.editing.reading import CPDTable
    from probkb.explain.explanation import Explanation
    from probkb.explain.sensitivity import Sensitivity
    from probkb.page.file import Page
    from probkb.proofs.checks import Checks
    from probkb.proofs.verdict import Verdict
    from probkb.queries.estimate import Estimate
    from probkb.queries.independence import Separation
    from probkb.queries.most_probable import Ranking
    from probkb.queries.sampling import Samples
    from probkb.temporal.series import SeriesOptions
    from probkb.temporal.tracker import Tracker
    from probkb.temporal.trajectory import Trajectory

Args = ParamSpec("Args")
T = TypeVar("T")
Given: TypeAlias = SentenceLike | None
Variables: TypeAlias = Name | Iterable[Name]  # one, several, or text with commas
Weight: TypeAlias = SupportsFloat | str
Weights: TypeAlias = Weight | Iterable[Weight] | None  # one, a pair, or a mapping from states
Engine: TypeAlias = Literal["auto", "worlds"]


def pointing(method: Callable[Args, T]) -> Callable[Args, T]:
    """Show where in the text of an argument an unknown name stands."""

    @wraps(method)
    def call(*args: Args.args, **options: Args.kwargs) -> T:
        try:
            return method(*args, **options)
        except UnknownName as error:
            for typed in (*args, *options.values()):
                if error.place is None and isinstance(typed, str) and typed != error.name:
                    place = point_at(error, Place(text=typed))
                    error.place = place if place.column else None
            raise

    return call


def _keeping_to_limits(kind: type[T]) -> type[T]:
    """Any method may have to write out more of the model, so each sets the memory for that."""

    def limited(method: Callable[..., object]) -> Callable[..., object]:
        @wraps(method)
        def call(self: KnowledgeBase, /, *args: object, **options: object) -> object:
            # This is `within`, written out, since the usual question takes microseconds.
            token = memory_limit.set(self._horizon.ahead.limits.memory)
            try:
                return method(self, *args, **options)
            finally:
                memory_limit.reset(token)

        return call

    for name, method in list(vars(kind).items()):
        if isinstance(method, FunctionType) and not name.startswith("_"):
            setattr(kind, name, limited(method))
    return kind


@_keeping_to_limits
class KnowledgeBase(Result):
    """A Bayesian network, and the facts told so far. Every answer is conditioned on the facts.

    A sentence is text, a sympy expression or a mapping `{variable: state}`. `given` is a condition
    for one call, and `do` sets variables by force. `exact` gives sympy numbers instead of floats.
    """

    def __init__(self, model: Model | Network | Document, limits: Limits | None = None) -> None:
        wanted = "KnowledgeBase takes a Model (for a file or a bundled name, use probkb.load)"
        require_type(model, Model | Network | Document, wanted)
        require_type(limits, Limits | None, "limits are a probkb.Limits")
        if not isinstance(model, Document):
            with within((limits or Limits()).memory):
                model = Document(model.network() if isinstance(model, Model) else model)
        beliefs = Beliefs(model.network, (), limits or Limits())
        self._horizon = Horizon(revision.tell_all(beliefs, model.facts, model.fact_places))
        self._expectations: tuple[Expectation, ...] = model.expectations
        self._script = model.script
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    # ---- What it holds

    @property
    def _beliefs(self) -> Beliefs:
        return self._horizon.beliefs

    @_beliefs.setter
    def _beliefs(self, beliefs: Beliefs) -> None:
        self._horizon = Horizon(beliefs)

    @property
    def _network(self) -> Network:
        return self._beliefs.network

    @property
    def variables(self) -> dict[str, tuple[str, ...]]:
        """Each variable's states; a continuous variable has none."""
        return {variable.name: variable.states for variable in self._network.variables}

    def parents(self, variable: Name) -> tuple[str, ...]:
        """The names of a variable's parents."""
        beliefs, names, _, _ = self._listing([variable], None, None)
        network = beliefs.network
        parents = (p for name in names for p in network.parents[network.index(name)])
        return tuple(network.variables[p].name for p in dict.fromkeys(parents))

    @property
    def facts(self) -> list[Fact]:
        """The facts, in the order told."""
        return list(self._horizon.ahead.facts)

    @property
    def limits(self) -> Limits:
        """What one question may cost. Set it to a new `Limits` to change that."""
        return self._horizon.ahead.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        require_type(limits, Limits, "limits are a probkb.Limits")
        with self._lock:
            self._beliefs = replace(self._beliefs, limits=limits)

    @property
    def _document(self) -> Document:
        beliefs = self._beliefs
        return Document(beliefs.network, beliefs.facts, self._expectations, script=self._script)

    def with_params(self, /, **values: Weight) -> KnowledgeBase:
        """A copy with numbers in the place of some params."""
        numbers = {name: number_of(value) for name, value in values.items()}
        network, document = checked(self._network.with_params(numbers)), self._document
        expectations = tuple(each.with_params(numbers) for each in document.expectations)
        document = replace(document, network=network, expectations=expectations)
        return KnowledgeBase(document, self.limits)

    def _resolved(self, *parts: object, beliefs: Beliefs | None = None) -> tuple[Any, ...]:
        """The beliefs up to the last step mentioned, then the parts in ordinary variables.

        A question comes first, with its `do` next, and is written out in P terms.
        """
        beliefs, found = beliefs or self._beliefs, list(parts)
        if beliefs.network.has_families:
            network, found = resolved(beliefs.network, parts)
            beliefs = on(beliefs, network)
        if found and isinstance(found[0], Arithmetic | Statistic):
            from probkb.queries.statistics import written_out

            found[0] = written_out(beliefs, *found[:2])
        return beliefs, *found

    def _asking(
        self, asked: T, do: Given, ahead: bool = False
    ) -> tuple[Beliefs, T, Sentence | None]:
        """An answer that lists no variables may use the steps `ahead`, unless a `*` would too."""
        horizon = self._horizon
        if do is None and type(asked) is Probability and not horizon.ahead.network.has_families:
            return horizon.ahead, asked, None  # the usual question takes microseconds
        forced = as_condition(do)
        ahead = ahead and horizon.last is not None and "*" not in f"{asked} {forced}"
        return self._resolved(asked, forced, beliefs=horizon.ahead if ahead else horizon.beliefs)

    def _term(
        self, sentence: SentenceLike, given: Given, do: Given
    ) -> tuple[Beliefs, Probability, Sentence | None]:
        """One P term, with its own `do( … )` moved to the call's."""
        beliefs, asked, forced = self._asking(as_probability(sentence, given), do)
        seen, done = seen_and_done(asked.given)
        settings = [each for each in (forced, done) if each is not None]
        return (
            beliefs,
            Probability(asked.sentence, seen),
            joined(And, settings) if settings else None,
        )

    def _listing(
        self, variables: Iterable[object], given: Given, do: Given
    ) -> tuple[Beliefs, Listed, Sentence | None, Sentence | None]:
        return self._resolved(Listed(variables), as_condition(given), as_condition(do))

    def _given(self, given: Given, do: Given) -> tuple[Beliefs, Sentence | None, Sentence | None]:
        return self._resolved(as_condition(given), as_condition(do))

    # ---- Reading and editing

    @pointing
    def source(self, *variables: Name) -> str:
        """The model as `.kb` text that loads again, or the part of it that these variables need.

        A `.kb` file reads as its author wrote it. A part comes member by member, without facts.
        """
        from probkb.editing.reading import source

        beliefs, names, _, _ = self._listing(variables, None, None)
        return source(self._document, beliefs.network, names)

    @pointing
    def table(self, variable: Name, *, exact: bool = False) -> CPDTable:
        """One variable's CPD."""
        from probkb.editing.reading import table

        beliefs, names, _, _ = self._listing([variable], None, None)
        return table(beliefs.network, names, exact=exact)

    def children(self, variable: Name) -> tuple[str, ...]:
        """The names of a variable's children."""
        from probkb.editing.reading import children

        beliefs, names, _, _ = self._listing([variable], None, None)
        return children(beliefs.network, names)

    def to_networkx(self) -> Any:
        """The graph as a `networkx.DiGraph`, with each variable's states and kind."""
        from probkb.editing.reading import to_networkx

        return to_networkx(self._network)

    def edit(self, statements: str | Model) -> Edit:
        """Add statements, in place and atomically. They override what they have in common.

        A `Model` may mention what only the knowledge base has. Rows that name the same states in
        another order or spelling leave the states as they were. So `P(Smoke) = 0.3` suits a
        variable with the states `yes` and `no`. To change a statement whose range has no end, use
        its own clauses, or a range with an end.

        An edit makes only its own variables again. One that has indices or a set, or is made to a
        model without end, takes about as long as loading.
        """
        from probkb.editing.edits import edited

        with self._lock:
            return self._become(*edited(self._document, statements))

    @pointing
    def remove(self, *variables: Name) -> Edit:
        """Remove variables on which nothing else depends."""
        from probkb.editing.edits import without

        with self._lock:
            return self._become(*without(self._document, variables))

    def _become(self, document: Document, edit: Edit) -> Edit:
        vars(self).update(vars(KnowledgeBase(document, self.limits)), _lock=self._lock)
        return edit

    # ---- Asking

    @overload
    def P(
        self,
        sentence: SentenceLike,
        given: Given = None,
        *,
        do: Given = None,
        exact: Literal[False] = False,
        engine: Engine = "auto",
    ) -> float: ...
    @overload
    def P(
        self,
        sentence: SentenceLike,
        given: Given = None,
        *,
        do: Given = None,
        exact: Literal[True],
        engine: Engine = "auto",
    ) -> sympy.Expr: ...
    @overload
    def P(
        self,
        sentence: SentenceLike,
        given: Given = None,
        *,
        do: Given = None,
        exact: bool,
        engine: Engine = "auto",
    ) -> Value: ...
    @pointing
    def P(
        self,
        sentence: SentenceLike,
        given: Given = None,
        *,
        do: Given = None,
        exact: bool = False,
        engine: Engine = "auto",
    ) -> Value:
        """The probability of a sentence. `engine="worlds"` is the literal sum over worlds."""
        beliefs, asked, forced = self._asking(as_probability(sentence, given), do, engine == "auto")
        if engine == "worlds":
            return probability.by_worlds(beliefs, asked, forced, exact)
        if engine != "auto":
            raise ModelError(f'there is no engine {engine!r}: use "auto" or "worlds"')
        p = probability.probability(beliefs, asked, forced, exact)
        return to_sympy(p, tuple(beliefs.network.params)) if exact else p

    @pointing
    def log_P(self, sentence: SentenceLike, given: Given = None, *, do: Given = None) -> float:
        """The natural logarithm of the probability, right far below what a float can hold."""
        return probability.log_probability(*self._asking(as_probability(sentence, given), do, True))

    def ask(
        self, question: SentenceLike, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> Any:
        """The value of a question as a textbook writes it: `P(A | B) / P(not A | B)`."""
        answer = self.answer(question, given, do=do, exact=exact)
        if isinstance(answer, Distribution):
            return answer
        return answer.value if exact else plain(answer.value)

    @pointing
    def answer(
        self, question: SentenceLike, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> Answer | Distribution:
        """As `ask`, with the question as it was read."""
        return probability.ask(*self._asking(as_question(question, given), do, True), exact)

    @pointing
    def entails(self, sentence: SentenceLike, given: Given = None, *, do: Given = None) -> bool:
        """Whether the sentence holds in every world that is still possible.

        It uses the model's definitions and zeros as well as the facts, and never compares floats.
        """
        return probability.entails(*self._asking(as_probability(sentence, given), do, True))

    @pointing
    def posteriors(
        self, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> Posteriors:
        """`result[variable][state]` for every variable, from one pass."""
        return distributions.posteriors(*self._given(given, do), exact)

    @pointing
    def distribution(
        self, *variables: Name, given: Given = None, do: Given = None, exact: bool = False
    ) -> Distribution:
        """The joint table of some variables, with its normalising constant `alpha`."""
        return distributions.distribution(*self._listing(variables, given, do), exact)

    @pointing
    def worlds(
        self,
        sentence: Given = None,
        impossible: bool = False,
        *,
        given: Given = None,
        do: Given = None,
        exact: bool = False,
    ) -> Worlds:
        """The sentence's models, lazily. Those of probability 0 come only if `impossible`."""
        beliefs, asked, forced = self._term(sympy.true if sentence is None else sentence, given, do)
        return Worlds(beliefs, asked.sentence, asked.given, forced, impossible, exact)

    @pointing
    def most_probable(
        self,
        *variables: Name,
        given: Given = None,
        do: Given = None,
        k: int = 1,
        exact: bool = False,
    ) -> Ranking:
        """The k most probable worlds, or assignments to just these variables."""
        from probkb.queries.most_probable import most_probable

        return most_probable(*self._listing(variables, given, do), k=k, exact=exact)

    @pointing
    def sample(
        self, n: int, given: Given = None, seed: int | None = None, *, do: Given = None
    ) -> Samples:
        """n exact draws, however rare the condition."""
        from probkb.queries.sampling import sample

        beliefs, condition, forced = self._given(given, do)
        return sample(beliefs, n, condition, forced, seed=seed)

    @pointing
    def estimate(
        self,
        sentence: SentenceLike,
        given: Given = None,
        *,
        do: Given = None,
        samples: int = 100_000,
        seed: int = 0,
    ) -> Estimate:
        """A sampled answer with a 95% interval, for a question too large to answer exactly."""
        from probkb.queries.estimate import estimate

        return estimate(*self._term(sentence, given, do), samples=samples, seed=seed)

    # ---- Believing

    @pointing
    def tell(
        self,
        sentence: SentenceLike | Fact,
        *,
        likelihood: Weights = None,
        probability: Weights = None,
    ) -> Fact:
        """Add a fact: certain, or weighed by a `likelihood`, or set to a `probability`.

        `likelihood=(a, b)` weighs the worlds by a where the sentence holds and b where it fails.
        Weights go nowhere else: `given={"Weather": {"sun": 1, "rain": 4}}` is refused. A `Fact`,
        such as one from another knowledge base, is checked like any other.
        """
        network = self._horizon.ahead.network
        if isinstance(sentence, Fact) and likelihood is None and probability is None:
            fact = checked_fact(network, sentence)
        else:
            fact = make_fact(network, sentence, likelihood, probability)
        with self._lock:
            self._horizon = self._horizon.told(fact)
        return fact

    @pointing
    def retract(self, sentence: SentenceLike | Fact | int) -> Fact:
        """Take back a whole fact, or the one at a position in `facts`.

        Answers are then those that the remaining facts would have given. It takes a `Fact`, or its
        sentence in any spelling and any order of operands. If several facts match, the latest goes.
        After `tell("A and B")` there is no fact `A`. A name alone also finds the one fact that is
        just about that variable, so `retract("Temp")` takes back `Temp = 25`; if there are several,
        the error lists them.
        """
        with self._lock:
            at = revision.position(self._beliefs, sentence)
            fact = self._beliefs.facts[at]
            self._beliefs = _for_facts(revision.retract(self._beliefs, at))
        return fact

    @contextmanager
    def assuming(
        self, sentence: SentenceLike, *, likelihood: Weights = None, probability: Weights = None
    ) -> Iterator[KnowledgeBase]:
        """Believe a sentence for the length of a `with` block.

        It is retracted even on an error. If it settled a decision, facts told inside the block that
        depend on that decision go with it.
        """
        assumed = self.tell(sentence, likelihood=likelihood, probability=probability)
        try:
            yield self
        finally:
            with self._lock:
                self._beliefs = _for_facts(revision.withdraw(self._beliefs, assumed))

    # ---- Time

    def filter(self, table: object, **options: Unpack[SeriesOptions]) -> Trajectory:
        """For a table with a row a step, each step's posteriors given the rows up to it."""
        from probkb.temporal.series import over_time

        return over_time(self._beliefs, table, smooth=False, **options)

    def smooth(self, table: object, **options: Unpack[SeriesOptions]) -> Trajectory:
        """As `filter`, but given all the rows."""
        from probkb.temporal.series import over_time

        return over_time(self._beliefs, table, smooth=True, **options)

    def track(self, *, given: Given = None, do: Given = None) -> Tracker:
        """A filter that takes one step at a time, in constant time and memory."""
        from probkb.temporal.tracker import Tracker

        return Tracker(self._beliefs, given, do)

    # ---- Acting

    @pointing
    def decide(self, given: Given = None, *, do: Given = None, exact: bool = False) -> Choice:
        """The options with the highest expected utility, and the policy for later decisions."""
        from probkb.decisions.decisions import decide

        return decide(*self._given(given, do), exact=exact)

    @overload
    def value_of_information(
        self,
        variable: Name,
        given: Given = None,
        *,
        do: Given = None,
        exact: Literal[False] = False,
    ) -> float: ...
    @overload
    def value_of_information(
        self, variable: Name, given: Given = None, *, do: Given = None, exact: Literal[True]
    ) -> sympy.Expr: ...
    @overload
    def value_of_information(
        self, variable: Name, given: Given = None, *, do: Given = None, exact: bool
    ) -> Value: ...
    @pointing
    def value_of_information(
        self, variable: Name, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> Value:
        """How much expected utility is gained by observing the variable before deciding."""
        from probkb.decisions.decisions import value_of_information

        variables = variable if isinstance(variable, list | tuple) else [variable]
        return value_of_information(*self._listing(variables, given, do), exact=exact)

    @pointing
    def what_to_observe(
        self,
        *variables: Name,
        about: SentenceLike | Iterable[Name] | None = None,
        given: Given = None,
        do: Given = None,
        exact: bool = False,
    ) -> Observations:
        """Rank these variables, or all that could be observed now, by their value of information;
        with `about`, by their mutual information with a target, in bits.

        The target is a variable, several (`"PumpA, PumpB"`, a list, or `"Pump[*]"`), or a sentence
        (`"PumpA and PumpB"`). Each of its joint states costs a pass, and it may have up to 4,096.
        """
        from probkb.decisions.decisions import what_to_observe
        from probkb.diagnosis.information import by_information, target_of

        if about is None:
            return what_to_observe(*self._listing(variables, given, do), exact)
        target = target_of(about, self._network)
        parts = Listed(variables), target, as_condition(given), as_condition(do)
        beliefs, names, target, condition, forced = self._resolved(*parts)
        return by_information(beliefs, names, target, condition, forced, exact)

    # ---- Diagnosing

    @pointing
    def importance(
        self, sentence: SentenceLike, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> Importances:
        """The importance measures of each basic event that bears on the sentence."""
        from probkb.diagnosis.importance import importance

        return importance(*self._term(sentence, given, do), exact=exact)

    @pointing
    def cut_sets(
        self,
        sentence: SentenceLike,
        k: int = 10,
        *,
        given: Given = None,
        do: Given = None,
        exact: bool = False,
    ) -> CutSets:
        """The k likeliest minimal sets of basic events that make the sentence certain."""
        from probkb.diagnosis.cut_sets import cut_sets

        return cut_sets(*self._term(sentence, given, do), k=k, exact=exact)

    @pointing
    def diagnose(
        self,
        sentence: SentenceLike,
        k: int = 5,
        *,
        given: Given = None,
        do: Given = None,
        exact: bool = False,
    ) -> Diagnosis:
        """The sentence's likeliest causes, its smallest explanations, and what to look at next."""
        from probkb.diagnosis.summary import diagnose

        return diagnose(*self._term(sentence, given, do), k=k, exact=exact)

    # ---- The graph

    def independent(self, x: Variables, y: Variables, given: Variables | Given = ()) -> Separation:
        """Truthy if x and y are d-separated by `given` and the facts; else it has an open path."""
        from probkb.queries.independence import independent

        return independent(*self._resolved(Listed([x]), Listed([y]), Listed([given])))

    def markov_blanket(self, x: Variables) -> set[str]:
        """The variables that make x independent of all others.

        They are its parents, its children and their other parents. Facts count as in `independent`.
        """
        from probkb.queries.independence import markov_blanket

        beliefs, names = self._resolved(Listed([x]))
        network = beliefs.network  # in time, a variable's children are in later steps too
        last = network.families.last + (memory(network) or 0)
        return markov_blanket(on(beliefs, unrolled(network, last)), names)

    @property
    def free_parameters(self) -> int:
        """How many numbers the tables are free to choose.

        A row or a line has one less than its states, a noisy-or one for each cause, and a density
        its arguments. A definition or a decision has none.
        """
        from probkb.model.parameters import free_parameters

        return free_parameters(self._network)

    @property
    def joint_parameters(self) -> int:
        """How many a full joint table over the same variables would need.

        That is one less than the number of worlds, for each way of setting the decisions. It is an
        error if a variable is continuous.
        """
        from probkb.model.parameters import joint_parameters

        return joint_parameters(self._network)

    def reorder(self, order: Iterable[Name]) -> KnowledgeBase:
        """The same joint distribution and facts, factored in another order.

        No parent is kept that the exact numbers do not need. Families have their members up to the
        last step mentioned.

        - The new arrows are not causes, so answers with `do=` can change.
        - A row for a case of probability 0 is uniform. Params stay symbols.
        - A wide definition, `otherwise` or noisy-or stays as written if it still follows its causes
          and precedes its effects. A continuous variable must do so.
        - A decision must precede all that it affects, and no other variable may come to depend on
          it.
        - A bad order makes tables exponentially large. It is refused with `TooLarge`, before any is
          worked out, past about a million new numbers under the default memory limit.
        """
        from probkb.queries.reorder import reorder

        beliefs = self._beliefs
        if beliefs.network.has_families and not isinstance(order, set | frozenset):
            beliefs, order = self._resolved(Listed([order]))
        network = reorder(beliefs.network, order, self.limits)
        return KnowledgeBase(replace(self._document, network=network), self.limits)

    # ---- Showing the working

    @pointing
    def explain(
        self,
        question: SentenceLike,
        given: Given = None,
        *,
        do: Given = None,
        exact: bool = False,
        method: Literal["enumeration", "elimination"] | None = None,
        order: Iterable[Name] | None = None,
    ) -> Explanation:
        """The derivation of an answer, and how far each fact moves it.

        An `order` in which to sum variables out asks for variable elimination.
        """
        from probkb.explain.explanation import explain

        if isinstance(order, set | frozenset):
            raise ModelError("a set has no order: give the variables as a list")
        names = None if order is None else Listed([order])
        parts = self._resolved(as_question(question, given), as_condition(do), names)
        return explain(*parts, method=method, exact=exact)

    @pointing
    def counterfactual(
        self, sentence: SentenceLike, *, had: SentenceLike, given: Given = None, exact: bool = False
    ) -> Counterfactual:
        """How probable the sentence would have been, had some variables been otherwise."""
        from probkb.causes.counterfactual import counterfactual

        return counterfactual(*self._asking(as_probability(sentence, given), had), exact=exact)

    @pointing
    def sensitivity(
        self, question: SentenceLike, given: Given = None, *, do: Given = None, k: int = 10
    ) -> Sensitivity:
        """The k table entries that move the answer most."""
        from probkb.explain.sensitivity import sensitivity

        return sensitivity(*self._asking(as_question(question, given), do), k=k)

    @pointing
    def prove(
        self,
        claim: str,
        *,
        given: Given = None,
        do: Given = None,
        assuming: str | Iterable[str] | None = (),
        any_numbers: bool = False,
        seconds: float = 10,
    ) -> Verdict:
        """A verdict on a claim for this knowledge base, or for any numbers on its graph.

        `given` adds a fact for this claim. `do=` cannot go with `any_numbers`, but `P(Y | do(X))`
        can. The values written for params play no part; `with_params` fixes some.
        """
        from probkb.proofs.proofs import as_texts, prove
        from probkb.proofs.reading import parsed

        beliefs, condition, forced = self._given(given, do)
        if beliefs.network.has_families:
            claims = [in_model(parsed(x), beliefs.network) for x in (claim, *as_texts(assuming))]
            conditions = as_condition(given), as_condition(do)
            beliefs, condition, forced, *claims = self._resolved(*conditions, *claims)
            claim, *assuming = map(str, claims)
        if forced is not None and any_numbers:
            raise ModelError("do fixes a variable's table, and any numbers frees it: choose one")
        beliefs = _supposing(beliefs, condition, forced)
        verdict = prove(claim, assuming, beliefs, any_numbers=any_numbers, seconds=seconds)
        if forced is not None:
            verdict = replace(verdict, scope=f"{verdict.scope}, after do({text(forced)})")
        return with_knowledge_base(verdict)

    @pointing
    def check_axioms(
        self, *, given: Given = None, do: Given = None, sentences: int = 20, seed: int = 0
    ) -> Checks:
        """Hold the engine's answers on this knowledge base against the laws of probability."""
        from probkb.proofs.axioms import check_axioms

        return check_axioms(_supposing(*self._given(given, do)), sentences=sentences, seed=seed)

    def check_expectations(self) -> Checks:
        """Check the `expect` lines of the file that this was loaded from."""
        from probkb.proofs.expectations import check_expectations

        return check_expectations(self._network, self._expectations, self.limits)

    # ---- Tables, files and pictures

    @pointing
    def score(
        self,
        table: object,
        sentence: Given = None,
        *,
        given: Given = None,
        do: Given = None,
        log: bool = False,
        impossible: Literal["error", "blank"] = "error",
        ignore: Iterable[str] = (),
        missing: Iterable[str | float] = (),
        sheet: str | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> Any:
        """For each row of a table or file, P(sentence given the row), or the row's probability.

        The result is a numpy array, or a lazy Series for a Dask DataFrame. `log` gives natural
        logarithms, right far below 1e-308. A row of probability 0 is an error that names what
        clashes, or NaN with `impossible="blank"`.

        A continuous variable's column holds numbers, which weigh by their density; `P(row)` is then
        a density too, and may exceed 1. A column may take an open decision, and must wherever the
        sentence or an observed cell depends on it. `P(row)` is given that choice.
        """
        from probkb.data.scoring import score

        asked = None if sentence is None else as_probability(sentence)
        beliefs, condition, forced, asked = self._scoring(table, sheet, given, do, asked)
        return score(
            beliefs,
            table,
            asked,
            condition,
            forced,
            log=log,
            impossible=impossible,
            ignore=ignore,
            missing=missing,
            sheet=sheet,
            notify=notify,
        )

    def _scoring(
        self, table: object, sheet: str | None, given: Given, do: Given, *asked: object
    ) -> tuple[Any, ...]:
        columns = Listed(_steps_among(table, sheet, self._network))
        return self._resolved(as_condition(given), as_condition(do), *asked, columns)[:-1]

    @pointing
    def predict(
        self,
        table: object,
        x: Name,
        *,
        given: Given = None,
        do: Given = None,
        **options: Unpack[PredictOptions],
    ) -> Predictions:
        """Each row's distribution over x, never using the column x."""
        from probkb.data.prediction import predict

        found = self._scoring(table, options.get("sheet"), given, do, Listed([x]))
        return predict(table, *found, options=options)

    @pointing
    def evaluate(
        self,
        table: object,
        x: Name,
        *,
        given: Given = None,
        do: Given = None,
        **options: Unpack[EvaluateOptions],
    ) -> Evaluation:
        """How well the column x is predicted: accuracy, log loss, Brier score and confusion."""
        from probkb.data.evaluation import evaluate

        found = self._scoring(table, options.get("sheet"), given, do, Listed([x]))
        return evaluate(table, *found, options=options)

    def save(self, path: str | PathLike[str], *, drop: Iterable[str] = ()) -> list[str]:
        """Write the model and facts, in the format of the extension. Returns what was dropped."""
        from probkb.formats.files import write_file

        require_type(path, str | PathLike, "save takes a path")
        return write_file(self._document, Path(path), drop=drop)

    def to_pgmpy(self, *, drop: Iterable[str] = ()) -> Any:
        """The network as pgmpy's DiscreteBayesianNetwork. `drop` is as in `save`."""
        from probkb.formats.interop import to_pgmpy

        return to_pgmpy(self._document, drop)

    def to_pyagrum(self, *, drop: Iterable[str] = ()) -> Any:
        """The network as pyAgrum's BayesNet. `drop` is as in `save`."""
        from probkb.formats.interop import to_pyagrum

        return to_pyagrum(self._document, drop)

    @pointing
    def draw(
        self,
        path: str | PathLike[str] | None = None,
        given: Given = None,
        *,
        do: Given = None,
        around: Variables = (),
        steps: int = 1,
        between: tuple[Variables, Variables] | None = None,
        tables: bool = False,
        bars: bool = True,
        most: int | None = None,
        across: bool | None = None,
    ) -> Picture:
        """A picture of the network with its beliefs, saved as SVG, PNG, PDF or DOT.

        `around` draws only these variables and what lies within `steps` arrows of them, either way.
        `between` marks a shortest open path, or says that there is none. `tables` shows up to 12
        rows and 8 states of each. Without `bars` there is no inference. Variables that are named,
        and an open path, are drawn whatever `most` is. By default, `across` depends on the graph's
        shape.
        """
        from probkb.explain.drawing import draw

        require_type(path, str | PathLike | None, "draw takes a path")
        beliefs, condition, forced = self._given(given, do)
        if beliefs.network.has_families:
            is_pair = isinstance(between, list | tuple)
            groups = [Listed([each]) for each in (around, *(between or () if is_pair else ()))]
            conditions = as_condition(given), as_condition(do)
            beliefs, condition, forced, around, *ends = self._resolved(*conditions, *groups)
            between = tuple(ends) if is_pair else between
        return draw(
            beliefs,
            path,
            condition,
            forced,
            around=around,
            steps=steps,
            between=between,
            most=most,
            tables=tables,
            bars=bars,
            across=across,
        )

    @pointing
    def explore(
        self,
        path: str | PathLike[str] | None = None,
        given: Given = None,
        *,
        do: Given = None,
        ask: SentenceLike | list[SentenceLike] | tuple[SentenceLike, ...] = (),
    ) -> Page:
        """The network as a page with live beliefs, for a notebook or saved as one HTML file."""
        from probkb.page.file import page

        require_type(path, str | PathLike | None, "explore takes a path")
        asked = map(as_probability, ask if isinstance(ask, list | tuple) else [ask])
        return page(path, *self._resolved(as_condition(given), as_condition(do), *asked))

    def _repr_html_(self) -> str:
        from probkb.explain.drawing import notebook_view

        return notebook_view(self._beliefs)

    def to_json(self) -> dict[str, object]:
        from probkb.explain.overview import overview_json

        return overview_json(self._beliefs)

    def reports(self, most: int | None = None) -> list[Report]:
        from probkb.explain.overview import overview

        return overview(self._beliefs, most)

    def __repr__(self) -> str:
        name, told = self._network.name, len(self._beliefs.facts)
        variables = f"{len(self._network):,} variable{'s' * (len(self._network) != 1)}"
        return f"<KnowledgeBase{name and ' '}{name}: {variables}, {told} fact{'s' * (told != 1)}>"


def _for_facts(beliefs: Beliefs) -> Beliefs:
    """The beliefs with just the steps that their facts mention."""
    return on(beliefs, covering(beliefs.network, (fact.sentence for fact in beliefs.facts)))


def _steps_among(table: object, sheet: str | None, network: Network) -> list[str]:
    """The columns that name a member in time. A table mentions steps as a question does."""
    from probkb.data.files import open_table
    from probkb.data.tables import is_dask

    if (timeline := network.families.timeline) is None:
        return []
    names = (
        getattr(table, "columns", ())
        if is_dask(table)
        else open_table(table, network.names, sheet).names
    )
    return [name for name in map(str, names) if timeline.step_of(name) is not None]


def _supposing(beliefs: Beliefs, condition: Sentence | None, forced: Sentence | None) -> Beliefs:
    """The beliefs after the intervention, with the condition as one more fact."""
    beliefs = beliefs.after(forced)
    if condition is None:
        return beliefs
    return revision.tell(beliefs, make_fact(beliefs.network, condition))


def with_knowledge_base(verdict: Verdict) -> Verdict:
    """The verdict with its counterexample, a plain document, made into a knowledge base."""
    if verdict._document is None:
        return verdict
    return replace(verdict, counterexample=KnowledgeBase(verdict._document))
