"""Facts told one by one: each shorter way gives what the whole sum gives."""

import random
from concurrent.futures import ThreadPoolExecutor
from math import comb

import pytest

import probkb
from probkb.tuning import tuned
from tests.benchmarks.telling import chain, naive_bayes


def sentence(draw, names, most=6):
    literals = [draw.choice(["", "not "]) + x for x in draw.choices(names, k=draw.randint(1, most))]
    count = f"{draw.choice(['exactly', 'atleast', 'atmost'])}({draw.randint(0, len(literals))}, "
    joined = draw.choice([" or ", " or ", " and ", " xor "]).join(literals)
    return draw.choice([joined, joined, count + ", ".join(literals) + ")"])


def how(draw):
    weights = draw.choice([0, 1, 2, 3, 5, 8]), draw.randint(1, 5)
    return draw.choice([{}, {}, {"likelihood": weights}, {"probability": draw.randint(1, 9) / 10}])


def try_to_tell(kb, told, **weights):
    try:
        kb.tell(told, **weights)
    except probkb.ImpossibleEvidence as error:
        return error
    return None


@pytest.mark.parametrize("seed", range(8))
def test_piled_and_propagated_facts_agree_with_the_sum_over_worlds(seed):
    draw, names = random.Random(seed), list("ABCDEF")
    kb = probkb.loads(
        "param q = 0.3\nP(A) = q\nP(B | A) = 1\nP(B | not A) = 0.4\n"
        "P(C) = 0.6\nD := B xor C\nP(E) = noisy_or(A: 0.5, D: 0.7)\nP(F) = 0.1"
    )
    with tuned(few_worlds=0):
        for _ in range(10):
            told, weights = sentence(draw, names), how(draw)
            possible = kb.P(told, engine="worlds") > 0
            clash = try_to_tell(kb, told, **weights)
            assert weights or bool(clash) != possible
            if kb.facts and draw.random() < 0.2:
                kb.retract(-1)
            asked = sentence(draw, names)
            assert kb.P(asked) == pytest.approx(kb.P(asked, engine="worlds"), abs=1e-12)


def test_a_pile_of_likelihoods_keeps_its_digits_far_below_floats():
    kb = probkb.loads("P(A) = 0.5")
    for _ in range(700):
        kb.tell("A", likelihood=(1, 3))
        kb.tell("A", likelihood=(3, 1))
    kb.tell("A", likelihood=(3, 1))
    assert kb.P("A") == pytest.approx(0.75, rel=1e-9)
    assert kb.P("A", exact=True) * 4 == 3


@pytest.mark.parametrize("seed", range(4))
def test_filtering_agrees_with_the_whole_graph(seed):
    draw, model = random.Random(seed), [chain, naive_bayes][seed % 2](70)
    kb, filtered = probkb.KnowledgeBase(model), 0
    for i in range(58):
        near = [f"Y{i}", f"Y{i + 1}", f"Y{draw.randint(0, i)}"][: 2 + (draw.random() < 0.03)]
        hidden = ["C"] if seed % 2 else [f"X{i}", f"X{i + 1}", "X0"]
        told, weights = sentence(draw, near, 3), how(draw)
        whole = probkb.KnowledgeBase(kb.document)
        assert bool(try_to_tell(kb, told, **weights)) == bool(try_to_tell(whole, told, **weights))
        asked, given = sentence(draw, near + hidden, 3), draw.choice([None, hidden[0]])
        with tuned() as taken:
            p = kb.P(asked, given)
        filtered += taken["filtered"]
        assert p == pytest.approx(probkb.KnowledgeBase(kb.document).P(asked, given), abs=1e-11)
    assert filtered > 5


def test_copies_that_share_earlier_facts_do_not_disturb_one_another():
    kb = probkb.KnowledgeBase(chain(50))
    for i in range(40):
        kb.tell(f"Y{i}", likelihood=(2, 1))

    def branch(i):
        own = probkb.KnowledgeBase(kb.document)
        expected = own.P("X41", f"Y{i} or Y40")
        own.beliefs = kb.beliefs
        own.tell(f"Y{i} or Y40")
        return own.P("X41") - expected

    with ThreadPoolExecutor(4) as pool:
        assert max(map(abs, pool.map(branch, range(30, 46)))) < 1e-12


@pytest.mark.parametrize("seed", range(10))
def test_a_long_count_of_exchangeable_inputs_agrees_with_fractions(seed):
    draw, names = random.Random(seed), [f"M{i}" for i in range(24)]
    inputs = ", ".join(draw.choice(["", "", "not "]) + name for name in names)
    count = f"{draw.choice(['exactly', 'atleast', 'atmost'])}({draw.randint(5, 12)}, {inputs})"
    rows = [f"P({name}) = {draw.choice([0.2, 0.2, 0.7])}" for name in names]
    rows += [f"Total := {count}"] * (seed % 2) + ["P(S) = noisy_or(M0: 0.5, M9: 0.9)"] * (seed > 6)
    kb = probkb.loads("\n".join(rows))
    kb.tell(draw.choice(["", "not "]) + ("Total" if seed % 2 else count))
    with tuned() as taken:
        for _ in range(4):
            told = sentence(draw, names[:8])
            possible = kb.P(told, exact=True) > 0
            assert bool(try_to_tell(kb, told)) != possible
            found, exact = kb.posteriors(), kb.posteriors(exact=True)
            for name in kb.variables:
                expected = pytest.approx(float(exact[name]["true"]), rel=1e-11, abs=0)
                assert found[name]["true"] == expected
                assert kb.P(name) == expected
            assert found["M0"].alpha == pytest.approx(float(exact["M0"].alpha))
    assert taken["exchangeable"]


def test_a_long_count_has_its_known_posteriors_and_clashes():
    names = [f"M{i}" for i in range(480)]
    rows = [f"P({name}) = 0.2" for name in names]
    kb = probkb.loads("\n".join([*rows, f"Total := exactly(99, {', '.join(names)})"]))
    kb.tell("Total")
    kb.tell("M0 or M1")
    one, both = comb(478, 98), comb(478, 97)
    assert kb.P("M0") == pytest.approx((one + both) / (2 * one + both), rel=1e-11)
    assert len(try_to_tell(kb, "not Total").conflict) == 2
    assert try_to_tell(kb, " and ".join(names[2:101]))


@pytest.mark.parametrize("spare", [False, True])
def test_a_long_clash_is_found_whole_and_minimal(spare):
    kb = probkb.KnowledgeBase(chain(60))
    for i in range(60):
        kb.tell(f"X{i} implies X{i + 1}", **({"likelihood": (1, 0)} if i % 7 == 0 else {}))
        kb.tell(f"Y{i} or X{i}")
        if spare and i % 20 == 0:
            kb.tell(f"not X{i} or X{i + 1}")
    conflict = try_to_tell(kb, "X0 and not X60").conflict
    assert len(conflict) == 62
    assert not any("Y" in str(fact) for fact in conflict)


@pytest.mark.parametrize("after", [[], ["Y3"], ["Y3", "Y9", "Y1"]])
def test_what_to_observe_agrees_with_each_value_of_information(after):
    model = chain(12).decision("Act", ["true", "false"], after)
    kb = probkb.KnowledgeBase(model.utility("Act and X2", 10).utility("Act", -6))
    kb.tell("Y1")
    kb.tell("Y4 or not Y2", likelihood=(1, 4))
    with tuned() as taken:
        gains = dict(kb.what_to_observe())
    assert taken["information at once"]
    assert max(gains.values()) > 0.1
    for name, gain in gains.items():
        assert gain == pytest.approx(float(kb.value_of_information(name, exact=True)), abs=1e-12)
