"""Decision diagrams against the sum over worlds, and on logic too wide for tables."""

import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pytest

import probkb
from probkb import ImpossibleEvidence, KnowledgeBase, Limits, Model, TooLarge
from probkb.engine import listener
from probkb.engine.diagrams import build
from probkb.tuning import tuned
from tests.random_models import add_random_cpd, random_row, random_sentence
from tests.support import ROOT, SHARED, needs_shared

pytest.importorskip("oxidd")
BOOLEAN = ("true", "false")
TABLES = {"floats", "logs", "exact", "compiled", "circuit"}


def mixed(random, n=6, param=False):
    """Roots, definitions, noisy-ors, rules and tables, with zeros; then hard and soft facts."""
    model, states = Model(), {}
    if param:
        model.param("p", Fraction(1, 3))
    for i in range(n):
        name, own = f"V{i}", BOOLEAN
        kind = random.choice(["root", "root", "gate", "gate", "noisy", "rule", "table"])

        def chance():
            return "p" if param and random.random() < 0.4 else random_row(random, 2, 0.1)[0]

        if kind == "root" or i < 2:
            model.add(name, chance())
        else:
            own = add_random_cpd(random, model, name, kind, states, chance, [0.2, 1])
        states[name] = own
    kb = KnowledgeBase(model)
    for _ in range(random.randint(0, 2)):
        how = random.choice([{}, {"likelihood": (3, 1)}, {"probability": Fraction(1, 4)}])
        outcome(kb.tell, random_sentence(random, states, random.randint(1, 2)), **how)
    return kb, random_sentence(random, states, random.randint(1, 3))


def outcome(call, *args, **options):
    try:
        return call(*args, **options)
    except ImpossibleEvidence:
        return None


def right(kb, sentence, given=None):
    return outcome(kb.P, sentence, given, exact=True, engine="worlds")


def joint(kb, names, given):
    worlds = product(*(kb.variables[name] for name in names))
    return {states: right(kb, dict(zip(names, states)), given) for states in worlds}


@pytest.fixture
def forced(tune):
    taken = tune(diagram_above=0, few_worlds=0)
    yield
    assert taken["diagram"]
    assert TABLES.isdisjoint(taken)


@pytest.mark.parametrize("seed", range(40))
def test_sentences_and_posteriors(seed, forced):
    random = Random(seed)
    kb, given = mixed(random, param=seed % 4 == 0)
    numeric = kb.with_params(p=Fraction(1, 3)) if seed % 4 == 0 else kb
    for _ in range(3):
        sentence = random_sentence(random, kb.variables, random.randint(1, 8))
        p = right(numeric, sentence, given)
        if p is None:
            for call in (kb.posteriors, lambda given: kb.sample(1, given)):
                assert outcome(call, given) is None
            assert outcome(kb.P, sentence, given) is None
            return
        assert (kb.P(sentence, given, exact=True) - right(kb, sentence, given)).cancel() == 0
        assert kb.P(sentence, given) == pytest.approx(float(p), rel=1e-12, abs=0)
        assert numeric.entails(sentence, given) == (p == 1)
    floats, exact = kb.posteriors(given), numeric.posteriors(given, exact=True)
    for name in kb.variables:
        for (state,), p in joint(numeric, [name], given).items():
            assert exact[name][state] == p
            assert floats[name][state] == pytest.approx(float(p), rel=1e-12, abs=0)
    names = random.sample(list(kb.variables), 2)
    table = numeric.distribution(*names, given=given, exact=True)
    assert dict(table.items()) == joint(numeric, names, given)


@pytest.mark.parametrize("seed", range(40))
def test_most_probable_and_samples(seed, forced):
    random = Random(seed)
    kb, given = mixed(random, 5)
    if right(kb, "true", given) is None:
        assert outcome(kb.most_probable, given=given) is None
        return
    for names in (random.sample(list(kb.variables), random.randint(1, 3)), list(kb.variables)):
        table = joint(kb, names, given)
        best = sorted(filter(None, table.values()), reverse=True)[:6]
        for exact in (True, False):
            found = kb.most_probable(*names, given=given, k=6, exact=exact)
            worlds = [tuple(world[name] for name in names) for world in found]
            assert len(set(worlds)) == len(worlds)
            assert [table[world] for world in worlds] == best
            assert [float(world.p) for world in found] == pytest.approx(list(map(float, best)))
    drawn = Counter(tuple(row[name] for name in names) for row in kb.sample(2000, given, seed))
    for world, p in table.items():
        assert abs(drawn[world] - 2000 * p) <= 5 * math.sqrt(2000 * p * (1 - p)) + 2 * bool(p)


@pytest.mark.parametrize("seed", range(40))
def test_slopes_are_those_of_tables(seed):
    random = Random(seed)
    kb, given = mixed(random)
    sentence = random_sentence(random, kb.variables, 3)

    def slopes():
        found = outcome(KnowledgeBase(kb.document).sensitivity, sentence, given, k=1000) or ()
        return {e[1:4]: e.slope for e in found if abs(e.slope) > 1e-10}

    by_tables = slopes()
    with tuned(diagram_above=0, few_worlds=0) as taken:
        assert slopes() == pytest.approx(by_tables, rel=1e-9)
        assert taken["diagram"]
        assert TABLES.isdisjoint(taken)


def fault_tree(random, events, gates, width=4):
    """Text. Gates share events and gates, and the last is Top."""
    names = [f"E{i}" for i in range(events)]
    lines = [f"P({name}) = {random.randint(1, 99) / 100}" for name in names]
    unused = names[:]
    for i in range(gates):
        random.shuffle(unused)
        inputs = [*unused[: width - 1], *random.sample(names, random.randint(0, 2))]
        unused[: width - 1] = [f"G{i}"]
        names.append(f"G{i}")
        inputs = [random.choice(["", "", "", "not "]) + x for x in inputs]
        lines.append(f"G{i} := " + random.choice([" and ", " or "]).join(inputs))
    return "\n".join([*lines, f"Top := {' or '.join(unused)}"])


@pytest.mark.parametrize("seed", range(20))
def test_modules_change_no_answer(seed):
    text = fault_tree(Random(seed), 30, 18, 3)

    def answers():
        kb = probkb.loads(text)
        given = "Top" if kb.P("Top") else "not Top"
        posteriors = kb.posteriors(given)
        return [
            kb.P("Top"),
            *(posteriors[name]["true"] for name in kb.variables),
            *(world.p for world in kb.most_probable(given=given, k=5)),
            *(world.p for world in kb.most_probable("E1", "E2", "G3", given=given, k=5)),
            *(abs(entry.slope) for entry in kb.sensitivity("Top", k=3) if abs(entry.slope) > 1e-9),
        ]

    with tuned() as taken:
        by_diagrams = answers()
        assert taken["diagram"]
    with pytest.MonkeyPatch.context() as patch, tuned() as taken:
        patch.setitem(sys.modules, "oxidd", None)
        assert answers() == pytest.approx(by_diagrams, rel=1e-9)
        assert not taken["diagram"]


@pytest.mark.parametrize("digits", [1, 15, 40, 400])
def test_digits_near_0_and_near_1(digits, forced):
    kb = probkb.loads(
        "".join(f"P(A{i}) = 1e-{digits}\n" for i in range(20))
        + f"All := {' and '.join(f'A{i}' for i in range(20))}\nTwo := A0 and A1"
    )
    assert kb.log_P("All") == pytest.approx(-20 * digits * math.log(10), rel=1e-12)
    assert kb.log_P("not Two") == pytest.approx(math.log1p(-(100.0**-digits)), rel=1e-12, abs=0)
    assert not kb.entails("not All")
    assert kb.posteriors("All")["A7"]["true"] == 1
    assert float(kb.posteriors("Two")["A7"]["true"] * 10**digits) == pytest.approx(1, rel=1e-11)


def ring(n):
    """Text. Top holds if two neighbours among n events do."""
    lines = [f"P(E{i}) = 0.01\nG{i} := E{i} and E{(i + 1) % n}" for i in range(n)]
    return "\n".join([*lines, "Top := " + " or ".join(f"G{i}" for i in range(n))])


def test_one_diagram_serves_later_questions(monkeypatch):
    from probkb.engine.diagrams import build

    others = "".join(f"\nP(X{i}) = 0.5" for i in range(200))
    kb = probkb.loads(ring(20) + "\nBoth := Top and X0 and X1 and X2" + others)
    p = kb.P("Both")
    monkeypatch.delattr(build, "BCDDManager")
    assert kb.P("Both", " and ".join(f"X{i}" for i in range(200))) == pytest.approx(8 * p)
    assert kb.P("Both", "E1 and E2") == pytest.approx(1 / 8)
    assert kb.sensitivity("Both")[0].slope > 0


def test_a_deep_diagram():
    n, step = 3000, np.array([[0.99, 0.01], [0.99, 0]])
    with tuned() as taken:
        p = probkb.loads(ring(n)).P("not Top")
        assert taken["diagram"]
    assert p == pytest.approx(np.trace(np.linalg.matrix_power(step, n)), rel=1e-10)


def all_pairs(n):
    """Two of n events, a clause for each pair: n wide for tables, and 2n nodes as a diagram."""
    kb = probkb.loads("".join(f"P(A{i}) = 0.01\n" for i in range(n)))
    return kb, " or ".join(f"(A{i} and A{j})" for i in range(n) for j in range(i))


def test_a_sentence_too_wide_for_tables():
    kb, two = all_pairs(30)
    kb.limits = Limits(operations=1e7, memory=1 << 24)
    with tuned() as taken:
        assert kb.P(two) == pytest.approx(1 - 0.99**30 - 0.3 * 0.99**29, rel=1e-12)
        assert taken["diagram"]
    kb.tell(two)
    assert list(kb.most_probable()[0].values()).count("true") == 2
    assert all(list(row.values()).count("true") >= 2 for row in kb.sample(20, seed=0))


def test_limits_hold_for_diagrams():
    kb = probkb.loads(fault_tree(Random(0), 600, 900))
    kb.limits = Limits(memory=1 << 20)
    with pytest.raises(TooLarge, match="limits"):
        kb.P("Top")


def test_an_interrupt_stops_the_building():
    def interrupt(done, whole):
        raise KeyboardInterrupt

    kb = probkb.loads(fault_tree(Random(0), 600, 900))
    token = listener.set(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            kb.P("Top")
    finally:
        listener.reset(token)
    assert "within" in [entry.name for entry in raised.traceback]
    assert kb.P("G0") == pytest.approx(probkb.loads(fault_tree(Random(0), 600, 900)).P("G0"))


def test_tables_answer_where_no_file_can_be_written(monkeypatch, tmp_path):
    p = probkb.loads(ring(20)).P("Top")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with tuned() as taken:
        assert probkb.loads(ring(20)).P("Top") == pytest.approx(p)
        assert not taken["diagram"]


def test_everything_loads_without_the_library():
    program = (
        "import sys; sys.modules['oxidd'] = None; import probkb\n"
        f"print(probkb.loads({fault_tree(Random(1), 30, 18, 3)!r}).P('Top'))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=True, cwd=ROOT
    )
    assert float(done.stdout) == pytest.approx(
        probkb.loads(fault_tree(Random(1), 30, 18, 3)).P("Top")
    )


@needs_shared
def test_public_fault_trees():
    cases = json.loads((SHARED / "hard" / "expected.json").read_text())
    slow = {"cea9601.xml.gz", "das9701.xml.gz", "nus9601.xml.gz"}
    trees = [name for name in cases if ".xml" in name and name not in slow]
    assert trees
    for name in trees:
        p = probkb.load(SHARED / "hard" / name).P(cases[name]["of"])
        assert p == pytest.approx(cases[name]["P"], rel=1e-5), name


def test_a_formula_under_many_gates_keeps_its_numbers():
    text = "P(R) = 0.5\nP(G0) = logistic(2 * count(R) - 0.7)\n"
    text += "".join(f"P(E{i}) = 0.01\nG{i + 1} := G{i} or E{i}\n" for i in range(20))
    p = sum(0.5 / (1 + math.exp(-x)) for x in (1.3, -0.7))
    with tuned() as taken:
        kb = probkb.loads(text)
        assert kb.P("G20") == pytest.approx(1 - (1 - p) * 0.99**20)
        assert kb.posteriors("G20")["G0"]["true"] == pytest.approx(p / kb.P("G20"))
        assert kb.importance("G20")["E0"].birnbaum == pytest.approx((1 - p) * 0.99**19)
    assert taken["diagram"]


def test_the_order_that_suits_a_tree_is_found():
    """Taking the largest gate first parts each A from its B, which takes 2^20 nodes."""
    events = "P(A[i]) = 0.5 for i in 1..20 \n P(B[i]) = 0.5 for i in 1..20 \n P(C) = 0.5"
    pairs = "\n".join(f"G{i} := A[{i}] and B[{i}]" for i in range(1, 21))
    top = f"Top := {' or '.join(f'G{i}' for i in range(1, 21))} or (C and exactly(1, A[*]))"
    attempts = []
    with pytest.MonkeyPatch.context() as patch:
        run = build._Attempt.run
        patch.setattr(build._Attempt, "run", lambda self: attempts.append(self.budget) or run(self))
        p = probkb.loads(f"{events}\n{pairs}\n{top}").P("Top")
    assert p == pytest.approx(1 - 0.75**20 + 20 * 0.5**22)
    assert len(attempts) > 1 and max(attempts) < 1 << 20
