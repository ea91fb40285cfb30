"""The memory limit holds, and a compiler or a cache in trouble costs only time."""

import os
import tracemalloc
from contextlib import suppress
from random import Random

import numpy as np
import pytest

from probkb import KnowledgeBase, Limits, Model, TooLarge, load, loads
from probkb.tuning import tuned
from tests import support
from tests.random_models import chain, grid, random_kb
from tests.support import SHARED, needs_shared


def peak_of(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def warm():
    with tuned(compiled=True):
        for _ in range(20):
            chain(20).posteriors("X3")
        yield


def test_the_first_world_of_many_variables(warm):
    kb = chain(1000)
    kb.limits = Limits(memory=20e6)
    world, peak = peak_of(lambda: next(kb.worlds()))
    assert world.p == pytest.approx(0.3 * 0.9**999)
    assert peak < 20e6


def many_states(n):
    chance = np.arange(n) % 10 / 10
    model = Model().table("Id", np.full(n, 1 / n), range(n))
    kb = KnowledgeBase(model.table("Flag", np.stack([chance, 1 - chance], 1), parents=["Id"]))
    kb.limits = Limits(memory=20e6)
    return kb


def test_a_variable_of_thousands_of_states(warm):
    kb = many_states(8000)

    def answers():
        seen, joint = kb.posteriors("Id = 17"), kb.distribution("Id", "Flag", given="Id = 17")
        ids = seen["Id"][17], seen["Id"][18], kb.posteriors("Flag")["Id"][17]
        return [*ids, seen["Flag"][True], joint[17, True], joint[18, True]]

    found, peak = peak_of(answers)
    assert found == pytest.approx([1, 0, 0.7 / 3600, 0.7, 0.7, 0])
    assert peak < 20e6


def test_gaps_in_a_column_of_thousands_of_states(warm):
    kb, table = many_states(8000), {"Id": ["17", None, "7993", "4096"]}
    kb.score({"Id": ["1"]}, "Flag")  # imports
    scores, peak = peak_of(lambda: kb.score(table, "Flag"))
    assert scores == pytest.approx([0.7, 0.45, 0.3, 0.6])
    assert peak < 20e6


def test_posteriors_recompute_what_they_cannot_keep(warm):
    kb = grid(14, Random(0))
    free = kb.posteriors("G13_13").array
    kb.limits = Limits(memory=2e6, operations=2e7)  # too few for slices
    with tuned() as taken:
        assert kb.posteriors("G13_13").array == pytest.approx(free, rel=1e-12)
    assert taken["checkpointed"] and not taken["sliced"]


@pytest.mark.parametrize("seed", range(20))
def test_backward_passes_agree_under_any_budget(seed):
    kb = random_kb(Random(seed), 25, (2, 3, 4), zeros=0.02, parents=3)
    free = kb.posteriors("V24 = " + kb.variables["V24"][0]).array
    answered = 0
    for memory in (1e6, 1e5, 4e4, 2e4):
        kb.limits = Limits(memory=memory, operations=1e7)
        try:
            found = kb.posteriors("V24 = " + kb.variables["V24"][0]).array
        except TooLarge:
            continue
        answered += 1
        assert found == pytest.approx(free, rel=1e-11)
    assert answered


def test_no_tensor_outgrows_the_kernels_offsets():
    from probkb.engine.planning.plan import Goal, Plan

    product = grid(33, Random(0)).beliefs.prepare().factors()
    product.keep = (33 * 33 - 1,)
    plan = Plan(product, Goal(), Limits(memory=1e15, operations=1e16))
    assert plan.sliced
    assert plan.cells.max() <= 2**32


KERNEL = """
import numpy as np
from probkb.tuning import tuned
from probkb.engine._kernels import jit
from probkb.engine._kernels.ordering import sweep
def run():
    return sweep(2, np.array([0, 2]), np.array([0, 1]), 1).tolist()
"""


def python(code, cache):
    return support.python(KERNEL + code, 200, NUMBA_CACHE_DIR=cache).splitlines()


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_an_interrupt_while_numba_is_imported(tmp_path):
    code = """
import os, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
class Finder:
    def find_spec(self, name, *rest):
        if name == "numba.core.typing.templates" and self in sys.meta_path:
            sys.meta_path.remove(self)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
sys.meta_path.insert(0, Finder())
with tuned(compiled=True):
    try:
        run()
    except KeyboardInterrupt:
        print("stopped")
    print(run())
"""
    assert python(code, tmp_path) == ["stopped", "[2.0, 1.0]"]


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_full_disk_and_then_an_empty_cache_file(tmp_path):
    code = "with tuned(compiled=True): print(run())"
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"
    assert python(full + code, tmp_path) == ["[2.0, 1.0]"]
    assert python(code, tmp_path) == ["[2.0, 1.0]"]
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert python(code, tmp_path) == ["[2.0, 1.0]"]
    assert index.stat().st_size


def test_small_questions_do_not_wait_for_an_empty_cache(tmp_path):
    code = """
print(any(jit.spend(0.01) for _ in range(1000)), jit._filler().poll())
jit._filler().kill(), jit._filler().wait()
print(jit.spend(0.01))  # nothing will fill it now
jit.note_warm()
"""
    assert python(code, tmp_path) == ["False None", "True"]
    assert python("print(jit.spend(0.2), jit.spend(0.2))", tmp_path) == ["False True"]
    assert python("print(jit.spend(5))", tmp_path / "empty") == ["True"]


@pytest.mark.parametrize("number", [np.float64(1e10), np.int64(10**10), np.float32(1e10)])
def test_numpy_numbers_are_limits(number):
    limits = Limits(number, number)
    assert limits == Limits(1e10, 1e10) and type(limits.operations > 1) is bool


SMALL = Limits(memory=32 << 20)
CAUSES = "P(C[i]) = 0.1 for i in 1..22\nP(N) = noisy_or(C[i]: 0.5 for i in 1..22)"


@pytest.mark.parametrize(
    "call",
    [
        lambda: load("umbrella", limits=SMALL).P("Rain[400000]"),
        lambda: load("umbrella", limits=SMALL).parents("Rain[400000]"),
        lambda: load("umbrella", limits=SMALL).track().P("Rain[t+400000]"),
        lambda: loads("P(D[i]) = {1..4000} for i in 1..2", limits=SMALL).P("D[1] > D[2]"),
        lambda: loads("P(D[i]) = {1..4000} for i in 1..100000", limits=SMALL),
        lambda: loads("P(D[i]) = {1..4000} for i in 1..1000", limits=SMALL),
        lambda: loads("P(D[i]) = Binomial(1000, 0.5) for i in 1..9000", limits=SMALL),
        lambda: KnowledgeBase(Model().statement("P(D[i]) = 0.5 for i in 1..900000"), SMALL),
        lambda: loads(CAUSES, limits=SMALL).edit("P(N | C[1]) = 1"),
    ],
)
def test_writing_a_model_out_keeps_to_the_memory_limit(call):
    def refused():
        with pytest.raises(TooLarge, match="the limit is 32 MiB"):
            call()

    assert peak_of(refused)[1] < SMALL.memory


@needs_shared
def test_sampling_short_of_memory_answers_or_refuses():
    kb = load(SHARED / "networks/water.bif.gz")
    world, names = kb.sample(1, seed=0)[0], Random(0).sample(list(kb.variables), 10)
    given = "atleast(4, " + ", ".join(f'{name} = "{world[name]}"' for name in names) + ")"
    for memory in 1e3, 1e4, 3e4, 1e5, 1e6:
        kb.limits = Limits(memory, 1e9)
        with suppress(TooLarge):
            assert all(kb.P(given, drawn) == 1 for drawn in kb.sample(2, given, seed=0))
