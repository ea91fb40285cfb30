"""Telling, retracting and assuming, held against known figures and the sum over worlds."""

import pickle
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from sympy import Eq, Rational, Symbol

import probkb
from probkb import ImpossibleEvidence, KnowledgeBase, Model, ModelError, ProbKBError, UnknownName
from probkb.model import worlds
from tests.random_models import random_kb, random_row, random_sentence
from tests.support import case, needs_shared

GARDEN = """
P(Weather) = {sun: 0.6, rain: 0.3, snow: 0.1}
P(Sprinkler | Weather = sun) = 0.5
P(Sprinkler | otherwise) = 0
Wet := Sprinkler or Weather != sun
P(Slip | Wet) = 0.2
P(Slip | not Wet) = 0
P(Post) = 0.5
"""
UMBRELLA = """
P(Rain) = 0.3
decide Take in {yes, no}
P(Soaked | Rain, Take = no) = 0.9
P(Soaked | otherwise) = 0
"""
FEVER = """
P(Flu) = 0.1
P(Temp | Flu) = Uniform(37, 41)
P(Temp | not Flu) = Uniform(36, 38)
"""
seeds = st.integers(0, 10**6)


@pytest.fixture
def burglary():
    return probkb.load("burglary")


@pytest.fixture
def garden():
    return probkb.loads(GARDEN)


def told(kb):
    return list(map(str, kb.facts))


def fresh(kb, facts):
    """The same network, with none of what has been worked out on it, told one fact at a time."""
    other = KnowledgeBase(pickle.loads(pickle.dumps(kb.network)))
    for fact in facts:
        other.tell(fact)
    return other


def random_fact(random, variables):
    """A sentence, and the keywords of `tell` for one of the five kinds of fact."""
    name = random.choice(list(variables))
    sentence = random_sentence(random, variables, random.randint(1, 3))
    by_state = dict(zip(variables[name], random_row(random, len(variables[name]), 0.2)))
    return random.choice(
        [
            (sentence, {}),
            (sentence, {}),
            (sentence, {"likelihood": [7 * p for p in random_row(random, 2, 0.1)]}),
            (sentence, {"probability": random_row(random, 2, 0.1)[0]}),
            (name, {"likelihood": by_state}),
            (name, {"probability": by_state}),
        ]
    )


# ---- Telling and retracting


def test_burglary_is_explained_away_and_restored(burglary):
    beliefs = [Rational(1, 1000), Rational(156670, 419407), Rational(95, 29066)]
    for fact, belief in zip(["Alarm", "Earthquake"], beliefs[1:]):
        burglary.tell(fact)
        assert burglary.P("Burglary", exact=True) == belief
        assert burglary.P("Burglary") == pytest.approx(float(belief), rel=1e-12)
    for fact, belief in zip(["Earthquake", "Alarm"], beliefs[1::-1]):
        burglary.retract(fact)
        assert burglary.P("Burglary", exact=True) == belief
        assert burglary.P("Burglary") == pytest.approx(float(belief), rel=1e-12)
    assert burglary.facts == []


@pytest.mark.parametrize(
    "which", [0, -2, "Wet and Post", "post & WET", "Post, Wet = true", {"Wet": True, "Post": True}]
)
def test_a_fact_is_retracted_by_position_or_in_any_spelling(garden, which):
    fact = garden.tell("Wet and Post")
    garden.tell("Slip")
    assert garden.retract(which) is fact
    assert told(garden) == ["Slip"]


@pytest.mark.parametrize("which", [1, -2, "Wet", "Slip", "Wet or Post"])
def test_only_a_whole_fact_is_retracted(garden, which):
    garden.tell("Wet and Post")
    with pytest.raises(UnknownName, match='0: "Wet and Post"'):
        garden.retract(which)
    assert told(garden) == ["Wet and Post"]


@pytest.mark.parametrize(
    ("which", "left"),
    [
        ("Wet", [1, 2]),
        ("wet", [1, 2]),
        ("Wet likelihood 4 : 1", [0, 2]),
        ("wet LIKELIHOOD 4:1", [0, 2]),
        ("Weather", [0, 1]),
        ("Weather probability {sun: 0.5, rain: rest, snow: 0}", [0, 1]),
    ],
)
def test_the_closest_of_several_facts_is_retracted(garden, which, left):
    facts = [
        garden.tell("Wet"),
        garden.tell("Wet", likelihood=(4, 1)),
        garden.tell("Weather", probability=[0.5, 0.5, 0]),
    ]
    garden.retract(which)
    assert garden.facts == [facts[i] for i in left]


def test_a_soft_fact_on_a_boolean_variable_is_retracted_by_its_name(garden):
    garden.tell("Wet", likelihood={"true": 4, "false": 1})
    garden.retract("Wet")
    assert garden.facts == []


def test_a_likelihood_counts_each_time_and_a_probability_once(burglary):
    for _ in range(2):
        burglary.tell("Burglary", likelihood=(3, 1))
        burglary.tell("Earthquake", probability=0.25)
    assert burglary.P("Burglary", exact=True) == Rational(9, 9 + 999)
    assert burglary.P("Earthquake", exact=True) == Rational(1, 4)


@pytest.mark.parametrize(
    ("sentence", "options", "message"),
    [
        ("Wett", {}, "did you mean Wet"),
        ("Wett -> Wett", {}, "did you mean Wet"),
        ("Weather = hail", {}, "sun, rain, snow"),
        ("Weather", {}, "sun"),
        ("Wet and", {}, "column"),
        (True, {}, "Eq"),
        ("Wet", {"likelihood": 0.8}, "pair"),
        ("Wet", {"likelihood": (1, 2, 3)}, "pair"),
        ("Wet", {"likelihood": (0, 0)}, "all 0"),
        ("Wet", {"likelihood": (-1, 2)}, "0 or more"),
        ("Wet", {"likelihood": (float("nan"), 1)}, "nan"),
        ("Wet", {"likelihood": (float("inf"), 1)}, "inf"),
        ("Wet", {"probability": 1.2}, "from 0 to 1"),
        ("Wet", {"probability": 0.5, "likelihood": (1, 2)}, "not both"),
        ("Weather", {"probability": 0.5}, "sun"),
        ("Weather", {"likelihood": {"sun": 1}}, "sun, rain, snow"),
        ("Weather", {"probability": [0.5, 0.4, 0.3]}, "1.2"),
        ("Wet or Post", {"likelihood": {"true": 1, "false": 2}}, "variable"),
    ],
)
def test_a_bad_fact_is_refused_and_changes_nothing(garden, sentence, options, message):
    garden.tell("Post")
    with pytest.raises(ProbKBError, match=message):
        garden.tell(sentence, **options)
    assert told(garden) == ["Post"]
    assert garden.P("Wet", exact=True) == Rational(7, 10)


# ---- Jeffrey's rule


def test_jeffreys_rule_is_worked_out_again_when_an_earlier_fact_goes(burglary):
    burglary.tell("JohnCalls")
    burglary.tell("Alarm", probability=0.8)
    assert burglary.P("Alarm") == pytest.approx(0.8)
    assert burglary.P("Alarm", exact=True) == Rational(4, 5)
    burglary.retract("JohnCalls")
    assert burglary.P("Alarm") == pytest.approx(0.8)
    assert burglary.P("JohnCalls", exact=True) == Rational("0.8") * Rational("0.9") + Rational(
        "0.01"
    )


def test_a_later_fact_moves_what_jeffreys_rule_set(burglary):
    burglary.tell("Alarm", probability=0.5)
    burglary.tell("JohnCalls")
    assert burglary.P("Alarm", exact=True) == Rational(90, 95)


def test_jeffreys_rule_cannot_revive_the_impossible(garden):
    garden.tell("Post")
    garden.tell("Slip")
    with pytest.raises(ImpossibleEvidence) as error:
        garden.tell("Wet", probability=0.5)
    assert list(map(str, error.value.conflict)) == ["Slip", "Wet probability 0.5"]
    garden.tell("Wet", probability=1)


def test_jeffreys_rule_lifts_what_is_too_rare_for_a_float():
    kb = probkb.loads("P(A) = 1e-700\nP(B | A) = 0.25\nP(B | not A) = 0.75")
    kb.tell("A", probability=0.8)
    assert kb.P("B") == pytest.approx(0.35)


# ---- Clashes


@pytest.mark.parametrize(
    ("facts", "last", "conflict"),
    [
        (["Post"], "false", ["false"]),
        (["Post", "Slip"], "not Wet", ["Slip", "not Wet"]),
        (
            ["Slip", "Post", "Weather = sun"],
            "not Sprinkler",
            ["Slip", "Weather = sun", "not Sprinkler"],
        ),
        (["Weather = rain"], "Post and Sprinkler and Slip", ["Weather = rain", "Sprinkler"]),
        (["Slip likelihood 1 : 0", "Post"], "not Wet", ["Slip likelihood 1 : 0", "not Wet"]),
        (["Slip probability 1", "Post"], "not Wet", ["Slip probability 1", "not Wet"]),
    ],
)
def test_a_clash_lists_a_minimal_conflict_and_changes_nothing(facts, last, conflict):
    kb = probkb.loads(GARDEN + "".join(f"tell {fact}\n" for fact in facts))
    before = kb.P("Sprinkler")
    with pytest.raises(ImpossibleEvidence) as error:
        kb.tell(last)
    assert list(map(str, error.value.conflict)) == conflict
    assert all(f'"{fact}"' in str(error.value) for fact in conflict)
    assert (told(kb), kb.P("Sprinkler")) == (facts, before)


@pytest.mark.parametrize("seed", range(40))
def test_every_conflict_clashes_and_no_part_of_it_does(seed):
    random = Random(seed)
    kb = random_kb(random, 5)

    def possible(facts):
        try:
            return bool(worlds.joint(kb.network, facts))
        except ImpossibleEvidence:
            return False

    for _ in range(12):
        sentence, options = random_fact(random, kb.variables)
        try:
            kb.tell(sentence, **options)
        except ImpossibleEvidence as error:
            conflict = error.conflict
            assert not possible(conflict)
            assert all(possible(conflict[:i] + conflict[i + 1 :]) for i in range(len(conflict)))


# ---- Assuming and entailment


def test_an_assumption_ends_with_its_block_even_on_an_error(burglary):
    with pytest.raises(ZeroDivisionError), burglary.assuming("Alarm"):
        with burglary.assuming("Earthquake"):
            assert burglary.P("Burglary", exact=True) == Rational(95, 29066)
        assert told(burglary) == ["Alarm"]
        raise ZeroDivisionError
    assert burglary.facts == []


def test_what_is_told_under_an_assumption_outlasts_it(burglary):
    with burglary.assuming("JohnCalls", likelihood=(9, 1)):
        burglary.tell("Alarm", probability=0.8)
        assert burglary.P("Alarm") == pytest.approx(0.8)
    assert told(burglary) == ["Alarm probability 0.8"]
    assert burglary.P("Alarm") == pytest.approx(0.8)


def test_assuming_what_is_already_told_does_not_retract_it(burglary):
    fact = burglary.tell("Alarm")
    for assumed in ("Alarm", fact):
        with burglary.assuming(assumed):
            assert len(burglary.facts) == 2
        assert burglary.facts == [fact]


def test_an_assumption_may_be_retracted_early(burglary):
    burglary.tell("JohnCalls")
    with burglary.assuming("Alarm"):
        burglary.retract("Alarm")
    assert told(burglary) == ["JohnCalls"]


def test_entailment_follows_the_facts_and_the_zeros(garden):
    assert garden.entails("Slip -> Wet") and not garden.entails("Wet")
    garden.tell("Slip")
    assert garden.entails("Wet") and not garden.entails("Sprinkler")
    assert garden.entails("Sprinkler", given="Weather = sun")


def test_nearly_certain_is_not_entailed():
    kb = probkb.loads("P(A) = 1e-700\nP(B) = 0.5")
    kb.tell("B", likelihood=(1, Fraction(1, 10**700)))
    assert kb.P("not A") == kb.P("B") == 1
    assert not kb.entails("not A") and not kb.entails("B")


# ---- Interventions, decisions, params and continuous variables


def test_doing_is_not_seeing(burglary):
    assert burglary.P("Burglary", do="Alarm", exact=True) == Rational(1, 1000)
    assert burglary.P("JohnCalls", do="Alarm", exact=True) == Rational(9, 10)


def test_facts_hold_after_an_intervention(burglary):
    burglary.tell("JohnCalls", probability=0.5)
    assert burglary.P("JohnCalls", do="Alarm") == pytest.approx(0.5)
    burglary.tell("not Alarm")
    with pytest.raises(ImpossibleEvidence, match="not Alarm"):
        burglary.P("Burglary", do="Alarm")


def test_a_decision_stays_told_while_a_fact_depends_on_it():
    kb = probkb.loads(UMBRELLA)
    with pytest.raises(ModelError, match="open decision Take"):
        kb.tell("Soaked")
    kb.tell("Take = no")
    kb.tell("Soaked")
    with pytest.raises(ModelError, match="Take"):
        kb.retract("Take = no")
    assert kb.entails("Rain")


def test_a_decision_told_twice_can_lose_the_earlier_telling():
    kb = probkb.loads(UMBRELLA + "tell Take = no\ntell not Soaked\ntell Take = no")
    kb.retract(0)
    assert kb.P("Rain", exact=True) == Rational(3, 73)


def test_the_end_of_an_assumed_decision_leaves_facts_that_can_be_saved(tmp_path):
    kb = probkb.loads(UMBRELLA)
    try:
        with kb.assuming("Take = no"):
            kb.tell("Soaked")
    except ModelError as error:
        assert "Take" in str(error)
    kb.save(tmp_path / "left.kb")
    assert probkb.load(tmp_path / "left.kb").facts == kb.facts


def test_facts_about_a_model_whose_param_has_no_value():
    kb = probkb.loads("param f\nP(A) = f\nP(B | A) = 1\nP(B | not A) = 0.5")
    f = Symbol("f")
    kb.tell("B")
    assert (kb.P("A", exact=True) - 2 * f / (1 + f)).simplify() == 0
    kb.retract("B")
    kb.tell("A", probability=0.2)
    assert kb.P("B", exact=True) == Rational(3, 5)


def test_facts_about_a_continuous_variable():
    kb = probkb.loads(FEVER)
    kb.tell("Temp > 37")
    assert kb.P("Flu") == pytest.approx(0.1 / 0.55)
    kb.tell("Temp = 37.5")
    assert kb.P("Flu") == pytest.approx(0.025 / 0.475)
    with pytest.raises(ImpossibleEvidence):
        kb.tell("Temp > 38")
    kb.retract("temp = 37.50")
    kb.retract("37 < Temp")
    assert kb.P("Flu") == pytest.approx(0.1)


# ---- Faults that users of other tools have reported


def reported(name):
    model = Model()
    for node in case(name)["network"]:
        rows = [list(map(Fraction, row)) for row in node["rows"]]
        model.table(node["name"], rows, node["states"], node["parents"])
    return KnowledgeBase(model)


@needs_shared
@pytest.mark.parametrize("name", ["set-valued-evidence", "query-variable-in-evidence"])
def test_reported_evidence(name):
    kb, report = reported(name), case(name)
    kb.tell(report["given"])
    assert kb.P(report["ask"], exact=True) == Rational(report["expect"])


@needs_shared
@pytest.mark.parametrize(
    ("name", "conflict"),
    [
        ("impossible-evidence-nan", ["Lamp = dark", "Mains = on"]),
        ("impossible-evidence-unexplained", ["Lamp = lit", "Mains = off", "Battery = off"]),
    ],
)
def test_reported_clashes(name, conflict):
    with pytest.raises(ImpossibleEvidence) as error:
        reported(name).tell(case(name)["given"])
    assert list(map(str, error.value.conflict)) == conflict


@needs_shared
@pytest.mark.parametrize(
    ("name", "kind", "b", "a"),
    [
        ("virtual-evidence-leaks", "likelihood", "13/16", "51/128"),
        ("likelihood-versus-jeffrey", "probability", "4/5", "41/104"),
    ],
)
def test_reported_soft_evidence(name, kind, b, a):
    kb = reported(name)
    for _ in range(2):
        with kb.assuming("B", **{kind: {"yes": 0.8, "no": 0.2}}):
            assert (kb.P("B", exact=True), kb.P("A", exact=True)) == (Rational(b), Rational(a))
    assert kb.P("A", exact=True) == Rational(3, 10)
    assert list(kb.variables) == ["A", "B", "C"]


@needs_shared
def test_reported_interventions():
    kb = reported("do-drops-evidence")
    assert kb.P("Sales = high", do="Promo = yes", exact=True) == Rational(1369, 2000)
    assert kb.P("Sales = high", "Crowd = no", do="Promo = yes", exact=True) == Rational(1, 2)
    kb.tell("Crowd = no")
    assert kb.P("Sales = high", do="Promo = yes", exact=True) == Rational(1, 2)
    kb = reported("do-cuts-the-graph")
    assert [kb.P(name, do="B", exact=True) for name in "AC"] == [Rational(3, 10), Rational(1, 4)]


def test_hundreds_of_rare_facts_do_not_underflow():
    model = Model().table("Source", [[0.3, 0.7]], ["a", "b"])
    rows = [[0.01, 0.99], [0.02, 0.98]]
    for i in range(401):
        model.table(f"X{i}", rows[::-1] if i % 2 else rows, ["hit", "miss"], ["Source"])
    kb = KnowledgeBase(model)
    kb.tell({f"X{i}": "hit" for i in range(390)})
    for i in range(390, 401):
        kb.tell(f"X{i} = hit")
    assert kb.P("Source = a") == pytest.approx(3 / 17)


# ---- Copies and threads


def test_a_pickle_keeps_the_facts_and_goes_its_own_way(garden):
    garden.tell("Slip or Post")
    garden.tell("Weather", likelihood=[1, 2, 3])
    garden.tell("Wet", probability=0.4)
    copy = pickle.loads(pickle.dumps(garden))
    assert copy.P("Sprinkler", exact=True) == garden.P("Sprinkler", exact=True)
    copy.retract(garden.facts[0])
    assert (len(copy.facts), len(garden.facts)) == (2, 3)


def test_a_clash_pickles_with_its_conflict(garden):
    with pytest.raises(ImpossibleEvidence) as error:
        garden.tell("Slip and not Wet")
    copy = pickle.loads(pickle.dumps(error.value))
    assert (str(copy), copy.conflict) == (str(error.value), error.value.conflict)


def test_many_threads_lose_no_fact_and_see_no_half_of_one(burglary):
    def believe(_):
        for _ in range(10):
            burglary.tell("Burglary", likelihood=(2, 1))
            with burglary.assuming("JohnCalls", likelihood=(1, 1)):
                doublings = burglary.ask("999 P(Burglary) / P(not Burglary)", exact=True)
            assert doublings in {2**i for i in range(1, 81)}

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(believe, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert told(burglary) == ["Burglary likelihood 2 : 1"] * 80


# ---- Any run of changes


class Revision(RuleBasedStateMachine):
    """Whatever has happened, the answers are those of a new knowledge base told what is left."""

    @initialize(seed=seeds)
    def start(self, seed):
        self.random = Random(seed)
        self.kb, self.facts = random_kb(self.random, 4), []

    @rule(seed=seeds)
    def tell(self, seed):
        sentence, options = random_fact(Random(seed), self.kb.variables)
        try:
            self.facts.append(self.kb.tell(sentence, **options))
        except ImpossibleEvidence:
            with pytest.raises(ImpossibleEvidence):
                fresh(self.kb, self.facts).tell(sentence, **options)

    @precondition(lambda self: self.facts)
    @rule(seed=seeds)
    def retract_by_position(self, seed):
        at = seed % len(self.facts)
        assert self.kb.retract(at) == self.facts.pop(at)

    @precondition(lambda self: self.facts)
    @rule(seed=seeds)
    def retract_by_text(self, seed):
        text = str(self.facts[seed % len(self.facts)])
        self.kb.retract(text)
        del self.facts[max(i for i, fact in enumerate(self.facts) if str(fact) == text)]

    @rule()
    def save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            self.kb.save(Path(folder, "saved.kb"))
            self.kb = probkb.load(Path(folder, "saved.kb"))

    @rule()
    def pickle_and_unpickle(self):
        self.kb = pickle.loads(pickle.dumps(self.kb))

    @invariant()
    def answers_as_a_fresh_one(self):
        assert told(self.kb) == list(map(str, self.facts))
        sentence = random_sentence(self.random, self.kb.variables, 3)
        right = fresh(self.kb, self.facts).P(sentence, exact=True, engine="worlds")
        assert self.kb.P(sentence, exact=True) == right
        assert self.kb.P(sentence) == pytest.approx(float(right), rel=1e-9, abs=0)
        assert self.kb.entails(sentence) == (right == 1)


TestRevision = Revision.TestCase
TestRevision.settings = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    stateful_step_count=20,
    suppress_health_check=list(HealthCheck),
)


LOAD = """
P(Load) = {light: 0.7, heavy: 0.2, none: 0.1}
P(Late | Load = heavy) = 0.9
P(Late | otherwise) = 0.1
P(Heavy | Late) = Normal(1, 1)
P(Heavy | not Late) = Normal(0, 1)
"""
Load, heavy = Symbol("Load"), Symbol("heavy")


def test_weights_are_not_read_as_a_set_of_states():
    kb = probkb.loads(GARDEN)
    for weights in [{"sun": 0, "rain": 1, "snow": 0}, kb.posteriors()["Weather"]]:
        for call in (kb.tell, kb.posteriors, lambda s: kb.P("Wet", do=s)):
            with pytest.raises(ProbKBError, match="likelihood="):
                call({"Weather": weights})


@pytest.mark.parametrize(
    "parts",
    [
        ("Late", "likelihood", (-1, 2)),
        ("Late", "likelihood", (0, 0)),
        ("Late", "likelihood", (1, 2, 3)),
        ("Late", "likelihood", ()),
        ("Late", "likelihood", {1, 2}),
        ("Late", "probability", (0.8, 0.8)),
        ("Late", "probability", (0.8,)),
        ("Late", "hard", (1, 2)),
        ("Late", "soft", (1, 2)),
        ("Load", "likelihood", (1, 2), ("light", "heavy")),
        ("Load", "likelihood", (1, 2, 3, 4), ("light", "heavy", "none")),
        ("Load", "likelihood", (1, 2, 3, 4), ("light", "heavy", "none", "light")),
        ("Load", "likelihood", (1, 2, 3), ("light", "heavy", "huge")),
    ],
    ids=str,
)
def test_a_fact_made_by_hand_is_checked(parts):
    kb = probkb.loads(LOAD)
    name, kind, weights, *states = parts
    if isinstance(weights, tuple):
        weights = tuple(Fraction(str(weight)) for weight in weights)
    with pytest.raises(ProbKBError):
        kb.tell(probkb.Fact(Symbol(name), kind, weights, *states))
    assert kb.facts == []


def test_a_fact_from_a_model_with_its_states_in_another_order():
    other = probkb.loads("P(Load) = {none: 0.5, heavy: 0.25, light: 0.25}")
    fact = other.tell("Load", probability={"none": 0.6, "heavy": 0.3, "light": 0.1})
    kb = probkb.loads(LOAD)
    with kb.assuming(fact):
        assert kb.P("Load = none") == pytest.approx(0.6)
    assert kb.facts == []
    kb.retract(kb.tell(fact))
    assert repr(kb.tell(probkb.Fact("Late", "likelihood", [0.5, 1]))) == (
        "<Fact Late likelihood 0.5 : 1>"
    )
    assert kb.P("Late") == pytest.approx(0.13 / 0.87)


@pytest.mark.parametrize("turned", [Eq(heavy, Load), "heavy = Load", "HEAVY = load"], ids=str)
def test_an_equation_turned_round_means_the_same_everywhere(turned):
    kb = probkb.loads(LOAD)  # its continuous variable has the name of the state
    assert kb.P(turned) == pytest.approx(0.2)
    assert kb.P("Late", turned) == kb.P("Late", do=turned) == pytest.approx(0.9)
    assert kb.independent("Load", "Late", turned)
    assert kb.P("Late", "2 = Heavy") == kb.P("Late", "Heavy = 2")
    assert kb.P("Heavy > 1", do="2 = Heavy") == 1
    assert str(kb.tell(turned)).lower() == "load = heavy"
    kb.retract("Load = heavy")
    kb.tell("Load = heavy")
    kb.retract(turned)
    with kb.assuming(probkb.Fact(turned)):
        assert kb.P("Late") == pytest.approx(0.9)
    assert kb.facts == []


@pytest.mark.parametrize(
    ("told", "do", "message"),
    [
        ("tell not Late", "Late", r'after do\(Late\): "not Late" has .* change do'),
        ("tell Late probability 0.5", "Late", r"cannot be told after do\(Late\)"),
        ("tell Heavy = 2", "Heavy = 3", r"after do\(Heavy = 3\)"),
        ("Bad := Load = heavy\ntell Bad", "Load = none, Late", r"after do\(Load = none\):"),
    ],
)
def test_a_clash_with_do_names_it(told, do, message):
    with pytest.raises(ImpossibleEvidence, match=message):
        probkb.loads(LOAD + told).P("Late", do=do)


def test_a_clash_that_do_has_no_part_in_does_not_name_it():
    with pytest.raises(ImpossibleEvidence, match=r"impossible: .*correct the model"):
        probkb.loads(GARDEN).P("Wet", given="Slip, not Wet", do="Post")


def test_a_turned_equation_is_explained_like_any_other():
    kb, turned = probkb.load("weather"), Eq(Symbol("rain"), Symbol("Weather"), evaluate=False)
    asked = next(name for name, states in kb.variables.items() if "true" in states)
    right = kb.P(asked, "Weather = rain")
    assert float(kb.explain(asked, given=turned).value) == pytest.approx(right)


def test_a_row_that_clashes_with_do_names_it():
    with pytest.raises(probkb.ImpossibleEvidence, match=r"impossible after do\(Alarm\)"):
        probkb.load("burglary").score({"Alarm": [False]}, "Burglary", do="Alarm")


def test_fit_says_that_it_leaves_expectations_out():
    with pytest.warns(UserWarning, match="expect lines are left out"):
        probkb.fit(probkb.loads("P(A) = 0.5\nexpect P(A) = 0.5"), {"A": [True, False, False]})


@pytest.mark.parametrize("fact", ["Temp = 25", "Temp > 3", "not Hot", "Sky != sun", "not Up[2]"])
def test_a_name_retracts_the_one_fact_about_it(fact):
    kb = probkb.loads(
        "P(Temp) = Normal(20, 5)\nP(Hot) = 0.5\nP(Sky) = {sun: 0.5, fog: 0.2, rain: 0.3}\n"
        "P(Up[i]) = 0.5 for i in 1..\ntell Hot or Sky = fog or Up[2]"
    )
    told = kb.tell(fact)
    assert kb.retract(fact.removeprefix("not ").split()[0].lower()) == told
    with pytest.raises(probkb.UnknownName, match="no fact"):
        kb.retract("Hot")
    assert len(kb.facts) == 1


def test_a_name_that_several_facts_are_about_is_ambiguous():
    kb = probkb.loads("P(Temp) = Normal(20, 5)\ntell Temp > 3\ntell Temp < 30")
    with pytest.raises(probkb.UnknownName, match='0: "Temp > 3", 1: "Temp < 30"'):
        kb.retract("Temp")
    assert len(kb.facts) == 2
