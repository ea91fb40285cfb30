"""Every feature against the sum over worlds, on models that mix every kind of variable and fact."""

import math
import pickle
from collections import Counter, defaultdict
from contextlib import suppress
from fractions import Fraction
from random import Random
from statistics import NormalDist

import pytest
from pytest import approx

import probkb
from probkb import ImpossibleEvidence, Limits, TooLarge
from probkb.logic.formula import holds
from probkb.model import worlds
from probkb.model.facts import make_fact
from probkb.model.formulas.binding import bind
from probkb.model.numeric.numbers import Exact
from probkb.tuning import tuned
from tests.random_models import random_row, random_sentence
from tests.support import resolved_sentence

BOOLEAN, OPTIONS = ("true", "false"), ("go", "stay")
# X is continuous, and its twin is not.
PLAIN = {"X > 0": "X != low", "X > 1": "X = high", "X = 0.5": "X = middle and Reading"}


def plain(text):
    for threshold, states in PLAIN.items():
        text = text and text.replace(threshold, states)
    return text


def close(right):
    return approx(float(right), rel=1e-8, abs=1e-300)


class Case:
    """A random knowledge base, and a `twin` with only discrete variables and plain numbers."""

    def __init__(self, seed):
        self.random = random = Random(seed)
        self.states, self.thresholds = {}, {}
        self.lines, self.twin_lines, self.noisy = [], [], []
        self.tiny, self.params = random.random() < 0.25, random.random() < 0.25
        kinds = ["table", "table", "cases", "definition", "noisy_or", "noisy_or"]
        kinds = random.choices(kinds, k=random.randint(3, 8))
        for kind in "continuous", "decision":
            if random.random() < 0.3:
                kinds.insert(random.randrange(len(kinds)), kind)
        self.lines += ["param f = 0.3"] * self.params
        for i, kind in enumerate(["table", *kinds]):
            getattr(self, kind)(f"V{i}")
        self.utilities = [(self.sentence(), random.randint(-9, 9)) for _ in range(3)]
        self.lines += [f"U({sentence}) = {u}" for sentence, u in self.utilities]
        self.kb, self.twin = map(probkb.loads, map("\n".join, (self.lines, self.twin_lines)))
        self.rational = not (self.params or self.thresholds)
        if "D" in self.states:
            self.tell(f"D = {random.choice(OPTIONS)}")
        self.tell_some()
        if self.thresholds and random.random() < 0.3:
            self.tell("X = 0.5")
        if random.random() < 0.3:
            self.kb.limits = Limits(random.choice([4000, 16000, 60000]), operations=1e6)
        self.given = random.choice([None, self.sentence(1), self.sentence(), self.literals()])
        if self.noisy and random.random() < 0.4:
            self.given = f"not {random.choice(self.noisy)} and ({self.given or 'true'})"
        forced = random.choice([name for name in self.states if name != "D"])
        self.do = random.choice([None, None, {forced: random.choice(self.states[forced])}])
        self.options = {"given": self.given, "do": self.do}
        self.joint = self.weights(self.given)

    # ---- The model

    def write(self, line):
        self.lines.append(line)
        self.twin_lines.append(plain(line).replace("(f)", "0.3"))

    def sentence(self, most=5):
        atoms = self.random.randint(1, most)
        text = random_sentence(self.random, self.states | self.thresholds, atoms)
        return text.replace("X0", "(X > 0)").replace("X1", "(X > 1)")

    def literals(self):
        names = self.random.sample(list(self.states), 2)
        return " and ".join(f"{x} = {self.random.choice(self.states[x])}" for x in names)

    def chance(self):
        special = ["0", "1"] + ["1e-200", "3e-400"] * self.tiny + ["(f)"] * 2 * self.params
        return self.random.choice([*special, *(f"0.{k}" for k in range(1, 10))])

    def row(self, states):
        if states == BOOLEAN:
            return self.chance()
        row = random_row(self.random, len(states), 0.2)
        return "{" + ", ".join(f"{state}: {p}" for state, p in zip(states, row)) + "}"

    def table(self, name):
        states = self.random.choice([BOOLEAN] * 4 + [("s0",), ("s0", "s1", "s2")])
        if self.states and self.random.random() < 0.6:
            parent = self.random.choice(list(self.states))
            for state in self.states[parent]:
                self.write(f"P({name} | {parent} = {state}) = {self.row(states)}")
        else:
            self.write(f"P({name}) = {self.row(states)}")
        self.states[name] = states

    def cases(self, name):
        states = self.random.choice([BOOLEAN, ("s0", "s1", "s2")])
        for condition in self.sentence(12), "otherwise":
            self.write(f"P({name} | {condition}) = {self.row(states)}")
        self.states[name] = states

    def definition(self, name):
        self.write(f"{name} := {self.sentence(14)}")
        self.states[name] = BOOLEAN

    def noisy_or(self, name):
        causes = [self.sentence(self.random.choice([1, 1, 3])) for _ in range(9)]
        causes = list(dict.fromkeys([*causes, "true"]))[self.random.choice([0, 0, 5]) :] or ["true"]
        self.write(f"P({name}) = noisy_or({', '.join(f'{c}: {self.chance()}' for c in causes)})")
        self.noisy.append(name)
        self.states[name] = BOOLEAN

    def continuous(self, _):
        for condition in self.sentence(3), "otherwise":
            mean = self.random.randint(-1, 2)
            low, below = (Fraction(NormalDist(mean, 1).cdf(x)) for x in (0, 1))
            self.lines.append(f"P(X | {condition}) = Normal({mean}, 1)")
            row = f"{{low: {low}, middle: {below - low}, high: rest}}"
            self.twin_lines.append(f"P(X | {condition}) = {row}")
            reading = Fraction(NormalDist(mean, 1).pdf(0.5)) / (below - low) / 10
            self.twin_lines.append(f"P(Reading | {condition}) = {reading}")
        self.thresholds = {"X0": BOOLEAN, "X1": BOOLEAN}

    def decision(self, _):
        self.lines.append("decide D in {go, stay}")
        self.twin_lines.append("P(D) = {go: 0.5, stay: 0.5}")
        self.states["D"] = OPTIONS

    def tell(self, sentence, **weights):
        try:
            self.twin.tell(plain(sentence), **weights)
        except ImpossibleEvidence:
            with pytest.raises(ImpossibleEvidence):
                self.kb.tell(sentence, **weights)
        else:
            self.kb.tell(sentence, **weights)

    def tell_some(self):
        random = self.random
        for _ in range(random.randint(0, 3)):
            name, sentence = random.choice(list(self.states)), f"true and {self.sentence(7)}"
            row = dict(zip(self.states[name], random_row(random, len(self.states[name]), 0.1)))
            told, weights = random.choice(
                [
                    (sentence, {}),
                    (f"{name} = {self.states[name][-1]}", {}),
                    (self.literals(), {}),
                    (f"not {random.choice([*self.noisy, 'false'])}", {}),
                    (sentence, {"likelihood": (random.randint(0, 5), 2)}),
                    (sentence, {"probability": random.randint(1, 3) / 4}),
                    (name, {random.choice(["likelihood", "probability"]): row}),
                ]
            )
            self.tell(told, **weights)

    # ---- The sum over worlds

    def weights(self, given, facts=None):
        """Each possible world's probability; nothing if the evidence is impossible."""
        beliefs, joint = self.twin.beliefs, {}
        network = (
            beliefs.after(resolved_sentence(beliefs.network, self.do)) if self.do else beliefs
        ).network
        facts = self.twin.facts if facts is None else facts
        with suppress(ImpossibleEvidence):
            joint = worlds.joint(network, [*facts, make_fact(network, plain(given) or "true")])
        total = sum(joint.values())
        return {world: p / total for world, p in joint.items()}

    def P(self, sentence, joint=None):
        formula = bind(resolved_sentence(self.twin.network, plain(sentence)), self.twin.network)
        joint = self.joint if joint is None else joint
        return sum((p for world, p in joint.items() if holds(formula, world)), Fraction(0))

    def cells(self, names):
        network, cells = self.twin.network, defaultdict(Fraction)
        positions = list(map(network.index, names))
        for world, p in self.joint.items():
            cells[tuple(network.variables[v].states[world[v]] for v in positions)] += p
        return cells

    def some(self, most):
        return self.random.sample(list(self.states), self.random.randint(1, most))


def log(p):
    return math.log(p.numerator) - math.log(p.denominator) if p else -math.inf


def probabilities(case, kb=None):
    kb, sentence = kb or case.kb, case.sentence(9)
    right = case.P(sentence)
    assert kb.P(sentence, **case.options) == close(right)
    assert kb.log_P(sentence, **case.options) == approx(log(right), abs=1e-8)
    assert kb.entails(sentence, **case.options) == (right == 1)
    if not case.thresholds:
        assert kb.P(sentence, exact=True, **case.options).subs("f", Fraction(3, 10)) == right


def distributions(case):
    posteriors = case.kb.posteriors(**case.options)
    for name, states in case.states.items():
        cells = case.cells([name])
        assert [posteriors[name][s] for s in states] == [close(cells[s,]) for s in states]
    names = case.some(3)
    table = case.kb.distribution(*names, **case.options)
    for states, p in case.cells(names).items():
        assert table[states] == close(p)


def repeated_questions(case):
    """Enough of one shape for it to become a circuit."""
    names, sentence = case.some(2), case.sentence()
    before, joint = case.weights(None), {}
    for _ in range(16 if before else 0):
        given = " and ".join(f"{x} = {case.random.choice(case.states[x])}" for x in names)
        if evidence := joint.setdefault(given, case.P(given, before)):
            right = case.P(f"({sentence}) and {given}", before) / evidence
            assert case.kb.P(sentence, given, do=case.do) == close(right)
            right = case.P(f"V0 = {case.states['V0'][0]} and {given}", before) / evidence
            assert case.kb.posteriors(given, do=case.do)["V0"][case.states["V0"][0]] == close(right)


def listed_worlds(case):
    found = defaultdict(float)
    for world in case.kb.worlds(**case.options):
        found[tuple(world[name] for name in case.states)] += world.p
    assert found == {states: close(p) for states, p in case.cells(case.states).items()}


def most_probable(case):
    for names in [case.some(3)] + [[]] * (not case.thresholds):
        cells, exact = (
            case.cells(names or case.states),
            case.rational and case.random.random() < 0.3,
        )
        found = case.kb.most_probable(*names, k=4, exact=exact, **case.options)
        right = sorted(cells.values(), reverse=True)[:4]
        assert [float(world.p) for world in found] == list(map(close, right))
        for world in found:
            assert set(world) == set(names or case.states)
            states = tuple(world[name] for name in names or case.states)
            assert cells[states] and float(world.p) == close(cells[states])


def samples(case):
    columns = case.kb.sample(2000, seed=0, **case.options).columns
    if case.thresholds:
        columns["X"] = [("low", "middle", "high")[int(x > 0) + int(x > 1)] for x in columns["X"]]
    drawn, cells = Counter(zip(*columns.values())), case.cells(columns)
    assert drawn.keys() <= cells.keys()
    for states, p in cells.items():
        assert drawn[states] / 2000 == approx(float(p), abs=0.06)


def estimates(case):
    sentence = case.sentence()
    with suppress(TooLarge):  # too few samples carry the weight
        found = case.kb.estimate(sentence, samples=4000, **case.options)
        assert found.value == approx(
            float(case.P(sentence)), abs=2 * (found.high - found.low) + 1e-9
        )


def decisions(case):
    """With the decision taken back, and evidence only on what it cannot affect."""
    if "D" not in case.states:
        return
    names = list(case.states)
    earlier = names[: names.index("D")]
    seen, told = case.random.choice(earlier), case.random.choice(earlier)
    given = f"{told} = {case.states[told][-1]}"
    kb, joint = probkb.loads("\n".join(case.lines)), case.weights(given, [])
    kb.limits = case.kb.limits

    def best(event):
        return max(
            sum(2 * u * case.P(f"({s}) and D = {d} and {event}", joint) for s, u in case.utilities)
            for d in OPTIONS
        )

    if joint:
        gain = sum(best(f"{seen} = {state}") for state in case.states[seen]) - best("true")
        assert kb.decide(given, do=case.do).utility == approx(float(best("true")), abs=1e-9)
        assert kb.value_of_information(seen, given, do=case.do) == approx(float(gain), abs=1e-9)

        # A second decision, made after the first and after seeing anything at all.
        later, prize = case.random.choice(names), case.sentence()
        more = [f"decide E in {{a, b}} after {', '.join({'D': 0, later: 0})}"]
        more += [f"U(E = a and ({prize})) = 5", "U(E = a) = -2"]
        right = max(
            sum(2 * u * case.P(f"({s}) and D = {d}", joint) for s, u in case.utilities)
            + sum(
                max(0, 10 * case.P(f"({prize}) and {event}", joint) - 4 * case.P(event, joint))
                for event in (f"D = {d} and {later} = {state}" for state in case.states[later])
            )
            for d in OPTIONS
        )
        choice = probkb.loads("\n".join(case.lines + more)).decide(given, do=case.do)
        assert choice.utility == approx(float(right), abs=1e-9)


def expected_utility(case):
    if "D" in case.states:
        right = sum(u * case.P(sentence) for sentence, u in case.utilities)
        assert case.kb.decide(**case.options).utility == approx(float(right), abs=1e-9)


def explanations(case):
    sentence = case.sentence()
    explanation = case.kb.explain(sentence, **case.options)
    assert float(explanation.value) == close(case.P(sentence))
    assert str(explanation) and explanation.latex and explanation.to_json()
    texts = list(map(str, case.kb.facts))
    for evidence, is_fact, without, _ in explanation.influences:
        if is_fact and without is not None and texts.count(evidence) == 1:
            others = [fact for fact, text in zip(case.twin.facts, texts) if text != evidence]
            assert float(without) == close(case.P(sentence, case.weights(case.given, others)))


def sensitivities(case):
    """Against the slope of the twin's answer when a row is moved a little."""
    sentence, nudge, twin = case.sentence(), Fraction(1, 10**30), case.twin
    if case.tiny:  # a slope may then be past the range of floats
        return
    entries = case.kb.sensitivity(sentence, k=1000, **case.options)
    assert float(entries.value) == close(case.P(sentence))
    usable = [e for e in entries if 0 < e.value < 1 and (e.variable == "V0" or not case.thresholds)]
    for entry in case.random.sample(usable, min(3, len(usable))):
        table = twin.network.cpds[v := twin.network.index(entry.variable)]
        rows, state = table.numbers.exact.copy(), case.states[entry.variable].index(entry.state)
        p = rows[entry.row, state]
        rows[entry.row] *= (1 - p - nudge) / (1 - p)
        rows[entry.row, state] = p + nudge
        network = twin.network.replacing({v: table.with_numbers(Exact(rows.tolist()))})
        case.twin = probkb.KnowledgeBase(network)
        moved, case.twin = case.P(sentence, case.weights(case.given, twin.facts)), twin
        assert float(entry.slope) == approx(float((moved - case.P(sentence)) / nudge), abs=1e-8)


def reordering(case):
    if not (case.thresholds or case.do or "D" in case.states):
        probabilities(case, case.kb.reorder(case.random.sample([*case.states], len(case.states))))


def independence(case):
    x, y, z = case.random.sample(list(case.states), 3)
    if not (case.do or case.given) and case.kb.independent(x, y, [z]):
        xyz, xz, yz, alone = map(case.cells, ([x, y, z], [x, z], [y, z], [z]))
        assert all(p * alone[c,] == xz[a, c] * yz[b, c] for (a, b, c), p in xyz.items())


def axioms(case):
    if case.kb.limits == Limits():  # slices make it slow
        assert not case.kb.check_axioms(sentences=1).failures


def proofs(case):
    if case.rational and case.kb.limits == Limits() and not (case.do or case.tiny):
        sentence = case.sentence()
        claim = f"P(({sentence}) given {case.given or 'true'}) = {case.P(sentence)}"
        assert case.kb.prove(claim)
        assert not case.kb.prove(f"{claim} + 1/1000")


def scores(case):
    names, sentence = case.some(3), case.sentence()
    rows = [[case.random.choice([*case.states[x], None]) for x in names] for _ in range(20)]
    table = dict(zip(names, map(list, zip(*rows))))
    found = case.kb.score(table, sentence, impossible="blank", **case.options)
    logs = case.kb.score(table, log=True, impossible="blank", **case.options)
    for row, p, log_p in zip(rows, found, logs):
        event = " and ".join(["true", *(f"{x} = {s}" for x, s in zip(names, row) if s)])
        if evidence := case.P(event):
            assert p == close(case.P(f"({sentence}) and {event}") / evidence)
            assert log_p == approx(log(evidence), abs=1e-8)
        else:
            assert math.isnan(p)


def readings(case):
    if case.thresholds and "X = 0.5" not in map(str, case.kb.facts):
        sentence = case.sentence()
        found = case.kb.score({"X": [0.5, None]}, sentence, impossible="blank", **case.options)
        if evidence := case.P("X = 0.5"):
            assert found[0] == close(case.P(f"({sentence}) and X = 0.5") / evidence)
        assert found[1] == close(case.P(sentence))


def open_params(case):
    """What is certain does not hinge on a param's value, short of 0 and 1."""
    lines = [line.removesuffix(" = 0.3") if "param" in line else line for line in case.lines]
    kb = probkb.loads("\n".join([*lines, *(f"tell {fact}" for fact in case.kb.facts)]))
    sentence = case.sentence()
    assert kb.entails(sentence, **case.options) == (case.P(sentence) == 1)


def copies(case):
    case.kb.save("saved.kb")
    probabilities(case, probkb.load("saved.kb"))
    probabilities(case, pickle.loads(pickle.dumps(case.kb)))


def pictures(case):
    case.kb.draw("picture.dot", tables=True, **case.options)
    assert str(case.kb) and case.kb.to_json()


FEATURES = [
    *(probabilities, distributions, repeated_questions, listed_worlds, most_probable, samples),
    *(estimates, decisions, expected_utility, explanations, sensitivities, reordering),
    *(independence, axioms, proofs, scores, readings, open_params, copies, pictures),
]


@pytest.mark.parametrize("seed", range(16))
def test_every_feature_on_one_model(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tuned(compiled=seed % 2 == 1):
        case = Case(seed)
        if not case.joint:
            with pytest.raises(ImpossibleEvidence):
                case.kb.posteriors(**case.options)
        for feature in FEATURES if case.joint else ():
            try:
                feature(case)
            except TooLarge:
                assert case.kb.limits != Limits()


@pytest.mark.parametrize("density", ["Normal(0, 1)", "Normal(s, 1)"])
def test_facts_on_a_continuous_variable_beside_a_param_with_no_value(density):
    text = f"param s\nP(A) = s\nP(X | A) = {density}\nP(X | not A) = Uniform(0, 1)\ntell X > 0"
    kb = probkb.loads(text)
    kb.tell("X < 0.5", probability=0.5)
    kb.tell("X = 0.25")
    with pytest.raises(ImpossibleEvidence):
        kb.tell("X < 0")
    assert "X > 0" in str(kb)
    for _ in range(2):
        kb.retract(1)
    above = 1 - NormalDist(0.5 if "s" in density else 0).cdf(0)
    assert kb.with_params(s=0.5).P("A") == approx(above / (above + 1))


def test_a_density_with_an_open_param_settles_nothing():
    kb = probkb.loads("param s\nP(X) = Uniform(0, s)\nP(Y) = Exponential(1)")
    with pytest.raises(probkb.ModelError, match="a number is needed for the param s"):
        kb.entails("X < 1")
    with pytest.raises(ImpossibleEvidence):
        kb.tell("Y < 0")


def test_explaining_the_distribution_of_a_reading():
    kb = probkb.loads("P(A) = 0.3\nP(X | A) = Normal(0, 1)\nP(X | not A) = Normal(1, 1)")
    assert kb.explain("P(X)", "X = 0.5").influences == ()
    (influence,) = kb.explain("P(X, A)", "X = 0").influences
    assert influence.without == approx(0.7)


@pytest.mark.parametrize("causes", [3, 12])
def test_many_facts_are_left_out_in_batches(causes):
    """With 12 causes, all the noisy-ors are too wide to be switched off in one batch."""
    random, lines = Random(0), ["decide D in {go, stay}", "P(X) = Normal(0, 1)", "tell D = go"]
    lines += [f"P(V{i} | D = go, X > 0) = 0.1\nP(V{i} | otherwise) = 0.02" for i in range(300)]
    for j in range(60):
        some = [0, *random.sample(range(1, 300), causes - 1)]
        lines += [f"P(S{j}) = noisy_or({', '.join(f'V{i}: 0.{1 + i % 3}' for i in some)})"]
        lines += [f"tell {'not ' * (j > 0)}S{j}"]
    kb = probkb.loads("\n".join([*lines, "tell X < 1"]))
    found = {each.evidence: each.without for each in kb.explain("X > 0.5").influences}
    assert found["D = go"] is None
    for fact in "S0", "not S7", "not S59", "X < 1":
        kb.retract(fact)
        assert found[fact] == close(kb.P("X > 0.5"))
        kb.tell(fact)


def test_a_jeffrey_fact_that_clashes_with_a_told_decision():
    kb = probkb.loads("decide D in {go, stay}\nP(A | D = go) = 0\nP(A | D = stay) = 0.5")
    kb.tell("D = go")
    with pytest.raises(ImpossibleEvidence, match='given "D = go"'):
        kb.tell("A", probability=0.5)
