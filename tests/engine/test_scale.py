"""Wide sentences, long chains, tight budgets and the limits on one question."""

import math
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from random import Random

import numpy as np
import pytest

import probkb
from probkb import KnowledgeBase, Limits, Model, TooLarge
from probkb.engine.running import cores
from probkb.formats.files import write_text
from probkb.tuning import tuned
from tests.random_models import chain, grid, random_kb, random_sentence
from tests.support import ROOT

STEP = np.array([[0.9, 0.1], [0.05, 0.95]])


def count_distribution(n, chosen):
    """P(k of the chosen variables of the chain are true), by the forward algorithm."""
    weights = np.zeros((2, len(chosen) + 1))
    weights[:, 0] = 0.3, 0.7
    for i in range(n):
        weights = STEP.T @ weights if i else weights
        if i in chosen:
            weights[0] = np.roll(weights[0], 1)
    return weights.sum(axis=0)


def test_wide_sentences_fit_a_small_allowance_of_work():
    kb, chosen = chain(1000), Random(0).sample(range(1000), 200)
    kb.limits = Limits(operations=3e6)
    names, counts = [f"X{i}" for i in chosen], count_distribution(1000, set(chosen))
    assert kb.P("not (" + " or ".join(names) + ")") == pytest.approx(counts[0], rel=1e-9, abs=0)
    assert kb.P(" and ".join(names)) == pytest.approx(counts[-1], rel=1e-9, abs=0)
    assert kb.P(" xor ".join(names)) == pytest.approx(counts[1::2].sum())
    for word, k, right in [("atleast", 20, counts[20:]), ("atmost", 185, counts[:186])]:
        assert kb.P(f"{word}({k}, {', '.join(names)})") == pytest.approx(right.sum(), rel=1e-11)


@pytest.mark.parametrize("k", [33, 64, 65, 151, 170, 260])
def test_large_counts(k):
    kb, chosen = chain(400), Random(k).sample(range(400), 300)
    names, counts = ", ".join(f"X{i}" for i in chosen), count_distribution(400, set(chosen))
    kb.limits = Limits(operations=3e7)
    for word, right in [
        ("atleast", counts[k:]),
        ("atmost", counts[: k + 1]),
        ("exactly", counts[k]),
    ]:
        assert kb.P(f"{word}({k}, {names})") == pytest.approx(right.sum(), rel=1e-10, abs=0)


def test_a_majority_of_a_thousand_coins():
    model = Model()
    for i in range(1000):
        model.add(f"C{i}", 0.5)
    kb = KnowledgeBase(model)
    right = (1 + math.comb(1000, 500) / 2**1000) / 2
    assert kb.P(f"atleast(500, {', '.join(kb.variables)})") == pytest.approx(right, rel=1e-10)


def test_ten_thousand_terms_over_burglary():
    kb, random = probkb.load("burglary"), Random(0)
    terms = [" and ".join(random.sample(list(kb.variables), 3)) for _ in range(10_000)]
    kb.limits = Limits(operations=50_000)
    once = [f"({term})" for term in set(terms) if terms.count(term) % 2]
    right = kb.P(" xor ".join(once), exact=True, engine="worlds")
    assert kb.P(" xor ".join(f"({term})" for term in terms), exact=True) == right


def test_a_chain_of_100_000_variables():
    kb = chain(100_000)
    assert kb.P("X99999", given="X0") == pytest.approx(1 / 3)
    assert kb.posteriors("X99999")["X99998"][True] == pytest.approx(0.9)


def test_evidence_far_below_the_smallest_float():
    kb, evidence = chain(3000), {f"X{i}": i % 4 == 0 for i in range(0, 3000, 2)}
    down, up = (STEP @ STEP)[0, 1], (STEP @ STEP)[1, 0]
    assert kb.log_P(evidence) == pytest.approx(math.log(0.3 * down) + 749 * math.log(down * up))
    assert kb.P("X1", evidence) == pytest.approx(18 / 37)
    assert kb.posteriors(evidence)["X1"][True] == pytest.approx(18 / 37)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_tiny_answer_is_not_taken_for_zero(compiled):
    kb = probkb.loads(
        "P(A) = 1e-200\nP(B | A) = 1e-150\nP(B | not A) = 0\nP(C) = 1e-100\nP(D) = 1e-180"
    )
    with tuned(compiled=compiled) as taken:
        for _ in range(20):  # the later runs are by circuit
            assert kb.posteriors("D")["A"][True] == pytest.approx(1e-200, rel=1e-9, abs=0)
            assert kb.P("A", "C and D") == pytest.approx(1e-200, rel=1e-9, abs=0)
            assert kb.log_P("B") == pytest.approx(-350 * math.log(10))
            assert kb.P("A", "B") == 1
            assert not kb.entails("not B")
            assert kb.entails("B -> A")
    assert bool(taken["circuit"]) == compiled


def test_evidence_too_extreme_for_logarithms_is_refused():
    kb = probkb.loads("P(A) = 0.05\nP(X | A) = Normal(0, 1)\nP(X | not A) = Normal(0, 1)")
    assert kb.P("A given X > 1000") == pytest.approx(0.05, rel=1e-9)
    with pytest.raises(TooLarge, match="lose their digits"):
        kb.P("A given X > 1e9")


def diagnosis(random, diseases, findings):
    model, causes = Model(), {}
    for i in range(diseases):
        model.add(f"D{i}", 0.01)
    for j in range(findings):
        causes[f"S{j}"] = [f"D{i}" for i in random.sample(range(diseases), 8)]
        model.noisy_or(f"S{j}", {**dict.fromkeys(causes[f"S{j}"], 0.5), "true": 0.01})
    return KnowledgeBase(model), causes


def test_absent_findings_do_not_tie_their_causes_together():
    kb, causes = diagnosis(Random(0), 100, 150)
    odds = Fraction(1, 99) / 2 ** sum("D1" in each for each in causes.values())
    assert kb.P("D1", dict.fromkeys(causes, False)) == pytest.approx(float(odds / (1 + odds)))


def test_posteriors_where_one_pass_over_all_leaves_would_be_too_wide():
    kb, _ = diagnosis(Random(1), 100, 150)
    result = kb.posteriors("S1 and not S2")
    for name in ("D3", "S1", "S7", "S149"):
        assert result[name][True] == pytest.approx(kb.P(name, "S1 and not S2"), rel=1e-12)


def test_extreme_evidence_is_refused_in_posteriors_from_several_passes_too():
    text = write_text(diagnosis(Random(1), 100, 150)[0].document)
    kb = probkb.loads(text + "\nP(X | D0) = Normal(0, 1)\nP(X | not D0) = Normal(0, 1)")
    with pytest.raises(TooLarge, match="lose their digits"):
        kb.posteriors("X > 1e9")


@pytest.mark.parametrize("side, budget", [(10, 30_000), (15, 1 << 19)])
def test_a_grid_answers_the_same_under_a_small_budget(side, budget):
    kb, last = grid(side, Random(0)), side - 1
    question = f"G{last}_{last} xor G2_3", f"G1_{last}"
    with tuned(compiled=True) as taken:
        free = kb.P(*question)
        kb.limits = Limits(memory=budget)
        assert kb.P(*question) == pytest.approx(free, rel=1e-12)
        tracemalloc.start()
        kb.P(*question)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < budget + 80_000 * cores.CORES + 20_000  # the kernel's own tables, on each core
    assert taken["sliced"]


def test_slices_in_fractions_in_log_space_and_backwards():
    kb = grid(7, Random(1))
    kb.tell("G3_3", likelihood=(1, Fraction(1, 10**400)))

    def answers():
        posteriors = kb.posteriors("G6_6").array
        return [
            kb.log_P("not G3_3", "G6_6"),
            *posteriors,
            *kb.distribution("G6_6", "G2_4").values(),
        ]

    free, exact = answers(), kb.P("G6_6", exact=True)
    kb.limits = Limits(memory=15_000)
    assert answers() == pytest.approx(free, rel=1e-9)
    kb.limits = Limits(memory=70_000)
    assert kb.P("G6_6", exact=True) == exact


def test_the_limit_on_operations_just_inside_and_just_past():
    kb = chain(50)
    kb.limits = Limits(operations=1)
    with pytest.raises(TooLarge, match=r"kb\.estimate") as refusal:
        kb.P("X49")
    kb.limits = Limits(operations=refusal.value.operations)
    assert kb.P("X49") == pytest.approx(1 / 3, abs=1e-4)
    kb.limits = Limits(operations=refusal.value.operations - 1)
    with pytest.raises(TooLarge):
        kb.P("X49")


def test_the_limit_on_memory_just_inside_and_just_past():
    kb = chain(2000)  # many small tables, so that slicing cannot help
    kb.limits = Limits(memory=1000)
    with pytest.raises(TooLarge) as refusal:
        kb.P("X1999")
    kb.limits = Limits(memory=refusal.value.memory)
    assert kb.P("X1999") == pytest.approx(1 / 3)
    kb.limits = Limits(memory=refusal.value.memory - 1)
    with pytest.raises(TooLarge):
        kb.P("X1999")


def test_what_is_hopeless_is_refused():
    kb = grid(60, Random(0))
    with pytest.raises(TooLarge) as refusal:
        kb.P("G59_59")
    assert refusal.value.operations > 1e12
    with pytest.raises(TooLarge):
        kb.distribution(*list(kb.variables)[:40])
    with pytest.raises(TooLarge, match="worlds to list"):
        kb.P("G0_0", engine="worlds")
    assert 0 < kb.P("G5_5") < 1
    kb.tell("G59_59")
    assert kb.estimate("G0_0", samples=2000).high > 0


def test_threads_get_the_answers_of_one_thread():
    random = Random(0)
    kb = random_kb(random, 40, zeros=0)
    sentences = [random_sentence(random, kb.variables) for _ in range(20)] * 20
    with tuned(compiled=True), ThreadPoolExecutor(8) as pool:
        assert list(pool.map(kb.P, sentences)) == list(map(kb.P, sentences))


def python(code, **options):
    command = [sys.executable, "-c", code]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **{"cwd": ROOT} | options)


def test_warming_up_loads_every_kernel():
    process = python("""if True:
        import gc, probkb
        probkb.warm_up()
        kernels = [x for x in gc.get_objects() if isinstance(x, probkb.engine._kernels.jit.Kernel)]
        print(len(kernels) > 10, [k.plain.__name__ for k in kernels if k.compiled == k._compile])
    """)
    assert process.communicate(timeout=300)[0] == "True []\n"


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_an_interrupt_stops_a_long_run_and_leaves_the_knowledge_base_usable():
    process = python("""if True:
        import random, signal
        from probkb.engine import listener
        from tests.random_models import grid
        signal.signal(signal.SIGINT, signal.default_int_handler)
        kb = grid(25, random.Random(0))
        listener.set(lambda done, whole: done > 1e7 and print("running", flush=True))
        try:
            kb.P("G24_24")
        except KeyboardInterrupt:
            print("stopped", kb.P("G0_0 or not G0_0"))
    """)
    assert process.stdout.readline() == "running\n"
    time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0].endswith("stopped 1.0\n")


def test_processes_compile_at_once_where_the_install_cannot_be_written(tmp_path):
    shutil.copytree(ROOT / "probkb", tmp_path / "probkb", ignore=shutil.ignore_patterns("__py*"))
    (tmp_path / "probkb/engine/_kernels/__pycache__").touch()  # a file in the way stops even root
    (tmp_path / "blocked").touch()
    code = """if True:
        import numpy as np
        from probkb.engine._kernels import jit
        from probkb.engine.running import cores
        from probkb.tuning import tuned
        from probkb.engine._kernels.sums import normalise
        with tuned(compiled=True):
            normalise(cells := np.array([1.0, 3.0]), np.array([0, 2]))
        print(cells.tolist(), len(normalise.compiled.signatures))
    """
    processes = []
    for home in ("home", "home", "blocked"):
        folders = {"HOME": str(tmp_path / home), "XDG_CACHE_HOME": str(tmp_path / home / "cache")}
        processes.append(python(code, cwd=tmp_path, env=os.environ | folders | {"PYTHONPATH": ""}))
    assert [p.communicate(timeout=120)[0] for p in processes] == ["[0.25, 0.75] 1\n"] * 3


def test_a_rare_state_keeps_its_digits_in_posteriors_from_several_passes():
    text = write_text(diagnosis(Random(1), 100, 150)[0].document)
    rare = probkb.loads("P(Rare) = 1e-400\n" + text).posteriors("S1 and not S2")["Rare"][True]
    assert float(rare * 10**400) == pytest.approx(1)
