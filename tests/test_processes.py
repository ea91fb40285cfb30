"""Child processes, threads and limits of the system, each tried in a Python of its own."""

import subprocess
import sys

import pytest

import probkb
from tests import support

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, /proc or RLIMIT_AS")


def python(code, **environment):
    return support.python(code, **environment).split()


@linux
@pytest.mark.parametrize("room", [100 << 20, 900 << 20])
def test_fault_trees_under_a_limit_on_the_address_space(room):
    code = """
import os, resource, probkb
kb = probkb.loads("P(A[i]) = 0.5 for i in 1..20\\nG[i] := A[i] and A[i+1] for i in 1..19")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + int(os.environ["ROOM"]),) * 2)
answers = [kb.P(f"any(G[*]) xor A[{i}] xor A[{i}]", exact=True) for i in range(1, 21)]
print(*set(answers), "OXIDD_STACK_SIZE" in os.environ)
"""
    assert python(code, ROOM=room) == [f"{2**20 - 17711}/{2**20}", "False"]


@linux
def test_workers_share_one_compiler_which_ends_with_them(tmp_path):
    code = """
import multiprocessing, os, pathlib, select, sys, time
from probkb.engine import jit
sys.path.append(pathlib.Path("."))
fork = multiprocessing.get_context("fork")
found, together = fork.SimpleQueue(), fork.Barrier(3)
def work():
    jit.spend(0.05), jit.spend(0.3)
    filler = jit._filler()
    time.sleep(0.5)
    found.put(filler and filler.poll() is None and filler.pid)
    together.wait()
    together.wait()
workers = [fork.Process(target=work) for _ in range(2)]
[worker.start() for worker in workers]
together.wait()
(pid,) = filter(None, [found.get(), found.get()])
filler = os.pidfd_open(pid)
together.wait()
[worker.join() for worker in workers]
print(bool(select.select([filler], [], [], 60)[0]), jit._marker().exists())
"""
    assert python(code, NUMBA_CACHE_DIR=tmp_path) == ["True", "False"]


def test_a_cache_that_another_processor_filled_is_not_warm(tmp_path):
    code = "from probkb.engine import jit; print(jit._marker().exists()); jit.note_warm()"
    assert python(code, NUMBA_CACHE_DIR=tmp_path) == ["False"]
    assert python(code, NUMBA_CACHE_DIR=tmp_path) == ["True"]
    assert python(code, NUMBA_CACHE_DIR=tmp_path, NUMBA_CPU_NAME="generic") == ["False"]


@pytest.mark.parametrize(("name", "value"), [("frozen", True), ("executable", "/usr/bin/editor")])
def test_a_host_that_is_no_python_is_never_started(name, value, monkeypatch):
    monkeypatch.setattr(sys, name, value, raising=False)
    monkeypatch.setattr("probkb.proofs.solver._idle", {})
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("started"))
    kb, claim = probkb.load("burglary"), "min(P(A | B), P(A | not B)) <= P(A)"
    for call in lambda: kb.draw().svg, kb.explore, lambda: probkb.prove(claim):
        with pytest.raises(probkb.ProbKBError, match="frozen, or embeds Python"):
            call()
    assert "Burglary" in kb._repr_html_()


@pytest.mark.parametrize("before", ["", "score()"])
def test_a_thread_that_outlives_the_main_one(before):
    code = f"""
import threading, probkb
def score():
    kb = probkb.load("diagnosis")
    from probkb.tuning import tuned
    with tuned(compiled=True):
        return len(kb.score(kb.sample(50_000, seed=0)))
{before}
threading.Thread(target=lambda: (threading.main_thread().join(), print(score()))).start()
"""
    assert python(code) == ["50000"]
