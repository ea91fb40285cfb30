"""The object that users hold: a network and facts.

It is a façade. Each method turns its arguments into one `Query`, and hands that to the module that
answers it. Those modules are imported where they are used, so a first answer waits for no other.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any, Literal, SupportsFloat, TypeAlias, Unpack, overload

from numpy.typing import ArrayLike

import probkb
from probkb.deferred import sympy
from probkb.display.numbers import plain
from probkb.display.report import Report, Result
from probkb.engine import Beliefs, Limits
from probkb.errors import ModelError, require_type
from probkb.formats.document import Document, Expectation
from probkb.logic.convert import SentenceLike
from probkb.logic.tree import TRUE, Probability
from probkb.logic.words import how_many
from probkb.model.budget import within
from probkb.model.building.builder import Model
from probkb.model.building.validation import checked
from probkb.model.facts import Fact
from probkb.model.memory.declaring import has_unreported_values, told_only
from probkb.model.memory.report import USUAL_CONFIDENCE, SourceReport
from probkb.model.network import Network
from probkb.model.numeric.entries import number_of
from probkb.queries import distributions, probability, revision
from probkb.queries.guards import guarded
from probkb.queries.horizon import Horizon, for_facts, horizon_of
from probkb.queries.query import ABSENT, Arguments, Query, in_order, listed_parts, resolve
from probkb.queries.results import Answer, Distribution, Name, Posteriors, Value
from probkb.table_options import EvaluateOptions, PredictOptions, ScoreOptions, SeriesOptions

Given: TypeAlias = SentenceLike | None
Variables: TypeAlias = Name | Iterable[Name]  # one, several, or text with commas
Weight: TypeAlias = SupportsFloat | str
Weights: TypeAlias = Weight | Iterable[Weight] | None  # one, a pair, or a mapping from states
Engine: TypeAlias = Literal["auto", "worlds"]


@guarded
class KnowledgeBase(Result):
    """A Bayesian network, and the facts told so far. Every answer is conditioned on the facts.

    A sentence is text, a sympy expression or a mapping `{variable: state}`. `given` is a condition
    for one call, and `do` sets variables by force. `exact` gives sympy numbers instead of floats.
    """

    def __init__(self, model: Model | Network | Document, limits: Limits | None = None) -> None:
        wanted = "KnowledgeBase takes a Model (for a file or a bundled name, use probkb.load)"
        require_type(model, Model | Network | Document, wanted)
        require_type(limits, Limits | None, "limits are a probkb.Limits")
        limits = limits or Limits()
        if not isinstance(model, Document):
            with within(limits.memory):
                model = Document(model.network() if isinstance(model, Model) else model)
        self._horizon = horizon_of(model, limits)
        self._expectations: tuple[Expectation, ...] = model.expectations
        self._script = model.script
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    # ---- What it holds

    @property
    def beliefs(self) -> Beliefs:
        """The network and facts as one value that never changes. For front ends; it may change."""
        return self._horizon.beliefs

    @beliefs.setter
    def beliefs(self, beliefs: Beliefs) -> None:
        self._horizon = Horizon(beliefs, reports=self._horizon.reports)

    @property
    def horizon(self) -> Horizon:
        """The beliefs, and the reports that can extend them. For front ends; it may change."""
        return self._horizon

    @property
    def network(self) -> Network:
        """The variables and their CPDs. For front ends; it may change."""
        return self.beliefs.network

    @property
    def variables(self) -> dict[str, tuple[str, ...]]:
        """Each variable's states; a continuous variable, or a count without an end, has none."""
        return {each.name: each.states for each in self._horizon.whole.beliefs.network.variables}

    def parents(self, variable: Name) -> tuple[str, ...]:
        """The names of a variable's parents."""
        from probkb.queries.independence import parents

        return parents(self._listing(variable))

    @property
    def facts(self) -> list[Fact]:
        """The facts, in the order told. For reports, see `recall`."""
        return list(told_only(self._horizon.ahead.facts))

    @property
    def limits(self) -> Limits:
        """What one question may cost. Set it to a new `Limits` to change that."""
        return self._horizon.ahead.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        require_type(limits, Limits, "limits are a probkb.Limits")
        with self._lock:
            self.beliefs = replace(self.beliefs, limits=limits)

    @property
    def document(self) -> Document:
        """All that `save` would write. For front ends; it may change."""
        beliefs, reports = (horizon := self._horizon).beliefs, horizon.reports
        facts = told_only(beliefs.facts)
        return Document(beliefs.network, facts, self._expectations, (), self._script, reports)

    def with_params(self, /, **values: Weight) -> KnowledgeBase:
        """A copy with numbers in the place of some params."""
        numbers = {name: number_of(value) for name, value in values.items()}
        network, document = checked(self.network.with_params(numbers)), self.document
        expectations = tuple(each.with_params(numbers) for each in document.expectations)
        document = replace(document, network=network, expectations=expectations)
        return KnowledgeBase(document, self.limits)

    def query(
        self, question: object = ABSENT, given: Given = None, do: Given = None, **options: Any
    ) -> Query:
        """A call's arguments, resolved. For front ends; it may change."""
        query = resolve(self._horizon, question, given, do, **options)
        if query.question is None or isinstance(query.question, Probability):
            return query
        from probkb.decisions.terms import with_p_terms

        return with_p_terms(query)

    def restore(self, document: Document) -> None:
        """Take on another model and its facts, such as an earlier `document`. For front ends."""
        vars(self).update(vars(KnowledgeBase(document, self.limits)), _lock=self._lock)

    def _single(self, sentence: object, given: Given, do: Given, exact: bool = False) -> Query:
        return resolve(self._horizon, sentence, given, do, exact=exact, is_single=True)

    def _listing(
        self, variables: object, given: Given = None, do: Given = None, exact: bool = False
    ) -> Query:
        return resolve(self._horizon, ABSENT, given, do, exact=exact, lists=[variables])

    # ---- Reading and editing

    def source(self, *variables: Name) -> str:
        """The model as `.kb` text that loads again, or the part of it that these variables need.

        A `.kb` file reads as its author wrote it. A part comes member by member, without facts.
        """
        from probkb.editing.reading import source

        return source(self.document, self.query(lists=[variables], whole=False))

    def table(self, variable: Name, *, exact: bool = False) -> probkb.CPDTable:
        """One variable's CPD."""
        from probkb.editing.reading import table

        return table(self._listing(variable, exact=exact))

    def children(self, variable: Name) -> tuple[str, ...]:
        """The names of a variable's children."""
        from probkb.editing.reading import children

        return children(self._listing(variable))

    def to_networkx(self) -> Any:
        """The graph as a `networkx.DiGraph`, with each variable's states and kind."""
        from probkb.editing.reading import to_networkx

        return to_networkx(self.query().network)

    def edit(self, statements: str | Model) -> probkb.Edit:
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
            return self._become(*edited(self.document, statements))

    def remove(self, *variables: Name) -> probkb.Edit:
        """Remove variables on which nothing else depends."""
        from probkb.editing.removing import without

        with self._lock:
            return self._become(*without(self.document, variables))

    def _become(self, document: Document, edit: probkb.Edit) -> probkb.Edit:
        self.restore(document)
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
        query = resolve(
            self._horizon,
            sentence,
            given,
            do,
            exact=exact,
            is_single=True,
            lists_nothing=engine == "auto",
        )
        return probability.by_engine(query, engine)

    def log_P(self, sentence: SentenceLike, given: Given = None, *, do: Given = None) -> float:
        """The natural logarithm of the probability, right far below what a float can hold."""
        query = self.query(sentence, given, do, is_single=True, lists_nothing=True)
        return probability.log_probability(query)

    def ask(
        self, question: SentenceLike, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> Any:
        """The value of a question as a textbook writes it: `P(A | B) / P(not A | B)`."""
        found = probability.asked(self.query(question, given, do, exact=exact, lists_nothing=True))
        return found if exact or isinstance(found, Distribution) else plain(found)

    def answer(
        self, question: SentenceLike, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> Answer | Distribution:
        """As `ask`, with the question as it was read."""
        return probability.ask(self.query(question, given, do, exact=exact, lists_nothing=True))

    def entails(self, sentence: SentenceLike, given: Given = None, *, do: Given = None) -> bool:
        """Whether the sentence holds in every world that is still possible.

        It uses the model's definitions and zeros as well as the facts, and never compares floats.
        """
        query = self.query(sentence, given, do, is_single=True, lists_nothing=True)
        return probability.entails(query)

    def posteriors(
        self, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> Posteriors:
        """`result[variable][state]` for every variable, from one pass."""
        return distributions.posteriors(resolve(self._horizon, ABSENT, given, do, exact=exact))

    def distribution(
        self, *variables: Name, given: Given = None, do: Given = None, exact: bool = False
    ) -> Distribution:
        """The joint table of some variables, with its normalising constant `alpha`."""
        return distributions.distribution(self._listing(variables, given, do, exact))

    def worlds(
        self,
        sentence: Given = None,
        impossible: bool = False,
        *,
        given: Given = None,
        do: Given = None,
        exact: bool = False,
    ) -> probkb.Worlds:
        """The sentence's models, lazily. Those of probability 0 come only if `impossible`."""
        from probkb.queries.worlds import Worlds

        asked = TRUE if sentence is None else sentence
        query = self.query(asked, given, do, exact=exact, is_single=True, whole=True)
        return Worlds(query, impossible)

    def most_probable(
        self,
        *variables: Name,
        given: Given = None,
        do: Given = None,
        k: int = 1,
        exact: bool = False,
    ) -> probkb.Ranking:
        """The k most probable worlds, or assignments to just these variables.

        A world leaves out continuous variables, and counts that are known or too wide to list.
        """
        from probkb.queries.most_probable import most_probable

        return most_probable(self._listing(variables, given, do, exact), k)

    def sample(
        self, n: int, given: Given = None, seed: int | None = None, *, do: Given = None
    ) -> probkb.Samples:
        """n exact draws, however rare the condition.

        Only if a formula leaves the evidence no exact method must about 1 world in 1,000 fit it.
        """
        from probkb.queries.sampling import sample

        return sample(self.query(ABSENT, given, do), n, seed)

    def estimate(
        self,
        sentence: SentenceLike,
        given: Given = None,
        *,
        do: Given = None,
        samples: int = 100_000,
        seed: int = 0,
    ) -> probkb.Estimate:
        """A sampled answer with a 95% interval, for a question that cannot be answered exactly."""
        from probkb.queries.estimate import estimate

        return estimate(self._single(sentence, given, do), samples, seed)

    # ---- Believing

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
        with self._lock:
            horizon = self._horizon
            if horizon.reports:
                said = sentence.sentence if isinstance(sentence, Fact) else sentence
                horizon.require_known(trees := listed_parts(said, horizon.ahead.network))
                horizon = horizon.reaching(trees)
            fact = revision.fact_of(horizon.ahead.network, sentence, likelihood, probability)
            fact = replace(fact, after=horizon.reports.end) if horizon.reports.end else fact
            self._horizon = horizon.told(fact)
        return fact

    def retract(self, sentence: SentenceLike | Fact | int) -> Fact:
        """Take back a whole fact, or the one at a position in `facts`.

        Answers are then those that the remaining facts would have given. It takes a `Fact`, or its
        sentence in any spelling and any order of operands. If several facts match, the latest goes.
        After `tell("A and B")` there is no fact `A`. A name alone also finds the one fact that is
        just about that variable, so `retract("Temp")` takes back `Temp = 25`; if there are several,
        the error lists them.
        """
        with self._lock:
            fact = self.facts[revision.position(self.beliefs, sentence)]
            self._believe(revision.retract(self.beliefs, fact))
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
                self._believe(revision.withdraw(self.beliefs, assumed))

    def _believe(self, beliefs: Beliefs) -> None:
        """Take on fewer facts. The steps and values that only the others named go too."""
        self.beliefs = for_facts(beliefs)
        if has_unreported_values(self.network):
            from probkb.editing.draft import Draft

            self.restore(Draft(self.document, whole=True).finished())

    # ---- Remembering

    def remember(
        self,
        sentence: SentenceLike,
        confidence: Weight = USUAL_CONFIDENCE,
        source: str | None = None,
        at: datetime | date | str | float | None = None,
    ) -> probkb.Remembered:
        """Add a report of what a source says. It may name a new variable or value.

        It weighs as the likelihood `confidence : 1 - confidence`, and replaces the source's earlier
        report about the same variables. `at` is when it was said, by default now: ISO 8601 text, a
        datetime or Unix time. All reports without a source count as one source's.
        """
        from probkb.memory.remembering import remembered, report_of

        with self._lock:
            report = report_of(self._horizon, sentence, confidence, source, at)
            self._horizon, self._script, reply = remembered(
                self._horizon, self._script, lambda: self.document, report
            )
        return reply

    def recall(self, search: str = "", *, k: int = 20, start: int = 0) -> probkb.Recall:
        """The k beliefs from `start` on whose names, values or sources best match the search."""
        from probkb.memory.recall import recall

        return recall(self._horizon, search, k, start)

    def forget(self, name: str | None = None, *, source: str | None = None) -> list[SourceReport]:
        """Remove and return the reports with this name, this source or both, history included.

        A name is a variable, a pattern such as `Likes[alice, *]`, or a word: `alice` finds each
        report that has it as a family, an index or a value.
        """
        from probkb.memory.forgetting import Selection, forgotten

        with self._lock:
            selection, reports = Selection(name, source), self._horizon.reports
            if not (gone := list(filter(selection, reports))):
                raise selection.nothing_in(reports)
            self.restore(forgotten(self.document, gone))
        return gone

    # ---- Time

    def filter(self, table: object, **options: Unpack[SeriesOptions]) -> probkb.Trajectory:
        """For a table with a row a step, each step's posteriors given the rows up to it."""
        from probkb.temporal.series import over_time

        return over_time(self.beliefs, table, smooth=False, **options)

    def smooth(self, table: object, **options: Unpack[SeriesOptions]) -> probkb.Trajectory:
        """As `filter`, but given all the rows."""
        from probkb.temporal.series import over_time

        return over_time(self.beliefs, table, smooth=True, **options)

    def track(self, *, given: Given = None, do: Given = None) -> probkb.Tracker:
        """A filter that takes one step at a time, in constant time and memory."""
        from probkb.temporal.tracker import Tracker

        return Tracker(self.beliefs, given, do)

    # ---- Acting

    def decide(
        self, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> probkb.Choice:
        """The options with the highest expected utility, and the policy for later decisions."""
        from probkb.decisions.decisions import decide

        return decide(self.query(ABSENT, given, do, exact=exact, whole=False))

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
    def value_of_information(
        self, variable: Name, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> Value:
        """How much expected utility is gained by observing the variable before deciding."""
        from probkb.decisions.decisions import value_of_information

        return value_of_information(self._listing(variable, given, do, exact))

    def what_to_observe(
        self,
        *variables: Name,
        about: SentenceLike | Iterable[Name] | None = None,
        given: Given = None,
        do: Given = None,
        exact: bool = False,
    ) -> probkb.Observations:
        """Rank these variables, or all that could be observed now, by their value of information;
        with `about`, by their mutual information with a target, in bits.

        The target is a variable, several (`"PumpA, PumpB"`, a list, or `"Pump[*]"`), or a sentence
        (`"PumpA and PumpB"`). Each of its joint states costs a pass, and it may have up to 4,096.
        """
        from probkb.decisions.decisions import what_to_observe
        from probkb.diagnosis.information import by_information, target_of

        if about is None:
            return what_to_observe(self._listing(variables, given, do, exact))
        lists, others = target_of(about, self.network)
        return by_information(
            self.query(ABSENT, given, do, exact=exact, lists=[variables, *lists], others=others)
        )

    # ---- Diagnosing

    def importance(
        self, sentence: SentenceLike, given: Given = None, *, do: Given = None, exact: bool = False
    ) -> probkb.Importances:
        """The importance measures of each basic event that bears on the sentence."""
        from probkb.diagnosis.importance import importance

        return importance(self._single(sentence, given, do, exact))

    def cut_sets(
        self,
        sentence: SentenceLike,
        k: int = 10,
        *,
        given: Given = None,
        do: Given = None,
        exact: bool = False,
    ) -> probkb.CutSets:
        """The k likeliest minimal sets of basic events that make the sentence certain."""
        from probkb.diagnosis.cut_sets import cut_sets

        return cut_sets(self._single(sentence, given, do, exact), k)

    def diagnose(
        self,
        sentence: SentenceLike,
        k: int = 5,
        *,
        given: Given = None,
        do: Given = None,
        exact: bool = False,
    ) -> probkb.Diagnosis:
        """The sentence's likeliest causes, its smallest explanations, and what to look at next."""
        from probkb.diagnosis.summary import diagnose

        return diagnose(self._single(sentence, given, do, exact), k)

    # ---- Other numbers

    def function(
        self, question: SentenceLike, *inputs: Name, given: Given = None, do: Given = None
    ) -> probkb.Function:
        """The question as a function of params, or of the priors of variables without parents."""
        from probkb.varying.function import Function

        return Function(Arguments(self._horizon, question, given, do), inputs)

    def sweep(
        self,
        question: SentenceLike | None = None,
        /,
        *,
        given: Given = None,
        do: Given = None,
        **values: ArrayLike,
    ) -> probkb.Sweep:
        """The answer at each of some params' values; without a question, each option's utility."""
        from probkb.varying.sweeps import sweep

        asked = ABSENT if question is None else question
        return sweep(Arguments(self._horizon, asked, given, do), values)

    def uncertainty(
        self,
        question: SentenceLike,
        given: Given = None,
        *,
        do: Given = None,
        samples: int = 10_000,
        seed: int = 0,
    ) -> probkb.Uncertainty:
        """How the answer is spread when each `varying` param is drawn at random."""
        from probkb.varying.uncertainty import uncertainty

        return uncertainty(Arguments(self._horizon, question, given, do), samples, seed)

    # ---- The graph

    def independent(
        self, x: Variables, y: Variables, given: Variables | Given = ()
    ) -> probkb.Separation:
        """Truthy if x and y are d-separated by `given` and the facts; else it has an open path."""
        from probkb.queries.independence import independent

        return independent(self.query(lists=[x, y, given]))

    def markov_blanket(self, x: Variables) -> set[str]:
        """The variables that make x independent of all others.

        They are its parents, its children and their other parents. Facts count as in `independent`.
        """
        from probkb.queries.independence import markov_blanket

        return markov_blanket(self._listing(x))

    @property
    def free_parameters(self) -> int:
        """How many numbers the tables are free to choose.

        A row or a line has one less than its states, a noisy-or one for each cause, and a density
        its arguments. A definition or a decision has none.
        """
        from probkb.model.parameters import free_parameters

        return free_parameters(self.query().network)

    @property
    def joint_parameters(self) -> int:
        """How many a full joint table over the same variables would need.

        That is one less than the number of worlds, for each way of setting the decisions. It is an
        error if a variable is continuous.
        """
        from probkb.model.parameters import joint_parameters

        return joint_parameters(self.query().network)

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

        network = reorder(self._listing(in_order(order)))
        return KnowledgeBase(replace(self.document, network=network), self.limits)

    # ---- Showing the working

    def explain(
        self,
        question: SentenceLike,
        given: Given = None,
        *,
        do: Given = None,
        exact: bool = False,
        method: Literal["enumeration", "elimination"] | None = None,
        order: Iterable[Name] | None = None,
    ) -> probkb.Explanation:
        """The derivation of an answer, and how far each fact moves it.

        An `order` in which to sum variables out asks for variable elimination.
        """
        from probkb.explain.explanation import explain

        lists = [] if order is None else [in_order(order)]
        return explain(self.query(question, given, do, exact=exact, lists=lists), method)

    def counterfactual(
        self, sentence: SentenceLike, *, had: SentenceLike, given: Given = None, exact: bool = False
    ) -> probkb.Counterfactual:
        """How probable the sentence would have been, had some variables been otherwise."""
        from probkb.causes.counterfactual import counterfactual

        return counterfactual(self._single(sentence, given, had, exact))

    def sensitivity(
        self, question: SentenceLike, given: Given = None, *, do: Given = None, k: int = 10
    ) -> probkb.Sensitivity:
        """The k table entries that move the answer most."""
        from probkb.explain.sensitivity import sensitivity

        return sensitivity(self.query(question, given, do), k)

    def prove(
        self,
        claim: str,
        *,
        given: Given = None,
        do: Given = None,
        assuming: str | Iterable[str] | None = (),
        any_numbers: bool = False,
        seconds: float = 10,
    ) -> probkb.Verdict:
        """A verdict on a claim for this knowledge base, or for any numbers on its graph.

        `given` adds a fact for this claim. `do=` cannot go with `any_numbers`, but `P(Y | do(X))`
        can. The values written for params play no part; `with_params` fixes some.
        """
        from probkb.proofs.proofs import as_texts, prove_in

        query = self.query(ABSENT, given, do, exact=True, claims=[claim, *as_texts(assuming)])
        return with_knowledge_base(prove_in(query, any_numbers=any_numbers, seconds=seconds))

    def check_axioms(
        self, *, given: Given = None, do: Given = None, sentences: int = 20, seed: int = 0
    ) -> probkb.Checks:
        """Hold the engine's answers on this knowledge base against the laws of probability."""
        from probkb.proofs.axioms import check_axioms

        return check_axioms(self.query(ABSENT, given, do), sentences=sentences, seed=seed)

    def check_expectations(self) -> probkb.Checks:
        """Check the `expect` lines of the file that this was loaded from."""
        from probkb.proofs.expectations import check_expectations

        return check_expectations(self.network, self._expectations, self.limits)

    # ---- Tables, files and pictures

    def score(
        self,
        table: object,
        sentence: Given = None,
        *,
        given: Given = None,
        do: Given = None,
        **options: Unpack[ScoreOptions],
    ) -> Any:
        """For each row of a table or file, P(sentence given the row), or the row's probability.

        The result is a numpy array, or a lazy Series for a Dask DataFrame. `log` gives natural
        logarithms, right far below 1e-308. A row of probability 0 is an error that names what
        clashes, or NaN with `impossible="blank"`.

        A continuous variable's column holds numbers, which weigh by their density; `P(row)` is then
        a density too, and may exceed 1. A column may take an open decision, and must wherever the
        sentence or an observed cell depends on it. `P(row)` is given that choice.
        """
        from probkb.data.scoring.scorer import score

        query = self._scoring(table, options, ABSENT if sentence is None else sentence, given, do)
        return score(query, table, **options)

    def _scoring(
        self,
        table: object,
        options: Mapping[str, Any],
        sentence: object,
        given: Given,
        do: Given,
        x: object = (),
    ) -> Query:
        """A table's columns mention steps in time, as a question does."""
        from probkb.data.scoring.scorer import step_columns

        columns = step_columns(table, options.get("sheet"), self.network)
        return self.query(sentence, given, do, is_single=True, lists=[x, columns], whole=True)

    def predict(
        self,
        table: object,
        x: Name,
        *,
        given: Given = None,
        do: Given = None,
        **options: Unpack[PredictOptions],
    ) -> probkb.Predictions:
        """Each row's distribution over x, never using the column x."""
        from probkb.data.scoring.prediction import predict

        return predict(self._scoring(table, options, ABSENT, given, do, x), table, **options)

    def evaluate(
        self,
        table: object,
        x: Name,
        *,
        given: Given = None,
        do: Given = None,
        **options: Unpack[EvaluateOptions],
    ) -> probkb.Evaluation:
        """How well the column x is predicted: accuracy, log loss, Brier score and confusion."""
        from probkb.data.scoring.evaluation import evaluate

        return evaluate(self._scoring(table, options, ABSENT, given, do, x), table, **options)

    def save(self, path: str | PathLike[str], *, drop: Iterable[str] = ()) -> list[str]:
        """Write the model and facts, in the format of the extension. Returns what was dropped."""
        from probkb.formats.files import write_file

        require_type(path, str | PathLike, "save takes a path")
        return write_file(self.document, Path(path), drop=drop)

    def to_pgmpy(self, *, drop: Iterable[str] = ()) -> Any:
        """The network as pgmpy's DiscreteBayesianNetwork. `drop` is as in `save`."""
        from probkb.formats.interop import to_pgmpy

        return to_pgmpy(self.document, drop)

    def to_pyagrum(self, *, drop: Iterable[str] = ()) -> Any:
        """The network as pyAgrum's BayesNet. `drop` is as in `save`."""
        from probkb.formats.interop import to_pyagrum

        return to_pyagrum(self.document, drop)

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
    ) -> probkb.Picture:
        """A picture of the network with its beliefs, saved as SVG, PNG, PDF or DOT.

        `around` draws only these variables and what lies within `steps` arrows of them, either way.
        `between` marks a shortest open path, or says that there is none. `tables` shows up to 12
        rows and 8 states of each. Without `bars` there is no inference. Variables that are named,
        and an open path, are drawn whatever `most` is. By default, `across` depends on the graph's
        shape.
        """
        from probkb.explain.drawing import draw

        require_type(path, str | PathLike | None, "draw takes a path")
        if between is not None and not (isinstance(between, list | tuple) and len(between) == 2):
            raise ModelError('between takes two variables, or two groups: between=("A", "B")')
        query = self.query(ABSENT, given, do, lists=[around, *(between or ())])
        return draw(query, path, steps=steps, most=most, tables=tables, bars=bars, across=across)

    def explore(
        self,
        path: str | PathLike[str] | None = None,
        given: Given = None,
        *,
        do: Given = None,
        ask: SentenceLike | list[SentenceLike] | tuple[SentenceLike, ...] = (),
    ) -> probkb.Page:
        """The network as a page with live beliefs, for a notebook or saved as one HTML file."""
        from probkb.page.file import page

        require_type(path, str | PathLike | None, "explore takes a path")
        others = ask if isinstance(ask, list | tuple) else [ask]
        return page(self.query(ABSENT, given, do, others=others), self._script, path)

    def _repr_html_(self) -> str:
        from probkb.explain.drawing import notebook_view

        return notebook_view(self.query().beliefs)

    def to_json(self) -> dict[str, object]:
        from probkb.explain.overview import overview_json

        return overview_json(self.query().beliefs)

    def reports(self, most: int | None = None) -> list[Report]:
        from probkb.explain.overview import overview

        return overview(self.query().beliefs, most)

    def __repr__(self) -> str:
        name, reports = self.network.name, len(self._horizon.reports)
        counts = [how_many(self._horizon.size, "variable"), how_many(len(self.facts), "fact")]
        counts += [how_many(reports, "report")] * bool(reports)
        return f"<KnowledgeBase{name and ' '}{name}: {', '.join(counts)}>"


def with_knowledge_base(verdict: probkb.Verdict) -> probkb.Verdict:
    """The verdict with its counterexample, a plain document, made into a knowledge base."""
    if verdict._document is None:
        return verdict
    return replace(verdict, counterexample=KnowledgeBase(verdict._document))
