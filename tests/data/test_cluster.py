"""Dask gives the local result, also on a cluster that loses a worker."""

import os
import signal
import socket

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pytest import approx

import probkb
from probkb import UnknownName
from probkb.data.datasets import cluster
from probkb.engine import listener
from tests.data.support import CHAIN, blanked, chain, command

pytestmark = pytest.mark.filterwarnings("ignore:columns not used")
ARROWS = "A -> B -> C"


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(blanked(chain().sample(600, seed=0).columns, 0.2) | {"id": range(600)})


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


def numbers(kb):
    return np.concatenate([table.numbers.floats for table in kb.network.cpds], axis=None)


def test_scores_are_lazy_and_faults_name_their_partition(frame):
    scores = chain().score(dd.from_pandas(frame, 3), "A")
    assert isinstance(scores, dd.Series)
    computed = scores.compute(scheduler="sync")
    assert computed.index.equals(frame.index)
    assert computed.to_numpy() == approx(chain().score(frame, "A"))
    faulty = frame.copy()
    faulty.loc[205, "B"] = "maybe"
    scores = chain().score(dd.from_pandas(faulty, 3))
    for work in scores.compute, scores.partitions[1].compute:
        with pytest.raises(UnknownName, match=r"row 6 of partitions\[\d\]: column B"):
            work()
    with pytest.raises(UnknownName, match=r"row 6 of partitions\[1\]: column B"):
        probkb.fit(chain(), dd.from_pandas(faulty, 3))
    with pytest.raises(UnknownName, match="no column is named"):
        chain().score(dd.from_pandas(frame[["id"]], 3))


def test_counts_over_partitions_are_exact(frame):
    whole = frame.dropna().sort_values(["A", "B"], ignore_index=True)
    parts = dd.from_pandas(whole, 20)
    ours, local = (
        probkb.fit(ARROWS, parts[parts.A == "yes"]),
        probkb.fit(ARROWS, whole[whole.A == "yes"]),
    )
    assert ours.P("C", exact=True) == local.P("C", exact=True)


def test_commands_on_a_cluster(client, frame, tmp_path, monkeypatch, tune, capsys):
    monkeypatch.chdir(tmp_path)
    tune(csv_block=256)
    frame.to_csv("rows.csv", index=False)
    (tmp_path / "chain.kb").write_text(CHAIN)
    shared = "--scheduler", client.scheduler.address
    for arguments in (
        ("score", "chain.kb", "rows.csv", "A", "B or C"),
        ("score", "chain.kb", "rows.csv", "--given", "A or B"),
    ):
        assert command(capsys, *arguments, *shared) == command(capsys, *arguments)
    arguments = "score", "chain.kb", "rows.csv", "--log"
    assert command(capsys, *arguments, *shared)[1] == command(capsys, *arguments)[1] != ""
    arguments = "fit", ARROWS, "rows.csv", "--iterations", 2
    ours, local = (probkb.loads(command(capsys, *arguments, *more)[1]) for more in (shared, ()))
    assert numbers(ours) == approx(numbers(local))


def test_a_fault_comes_back_from_a_worker(client, frame):
    parts = dd.from_pandas(frame.assign(B=frame.B.mask(frame.id == 205, "maybe")), 3)
    with pytest.raises(UnknownName, match=r"row 6 of partitions\[1\]: column B"):
        client.compute(chain().score(parts)).result()


def test_workers_evaluate_as_this_process_does(client):
    kb = probkb.loads("P(N) = {1: 0.5, 2: 0.5, 3: 0}\nP(A | N = 1) = 0.9\nP(A | otherwise) = 0.2")
    rows, notices = pd.DataFrame({"N": [1, 7, 2, 8, 9, 3], "A": True}), []
    with Client(client.scheduler.address):
        result = kb.evaluate(dd.from_pandas(rows[:5], 2), "A", notify=notices.append)
        with pytest.raises(probkb.ImpossibleEvidence, match="give the model no zeros"):
            kb.evaluate(dd.from_pandas(rows, 2), "A")
    assert result.accuracy == 0.8
    assert notices == ["cells that are no state of the model are taken as gaps: 3 in N"]


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_a_worker_is_killed_part_way(client, frame, tmp_path):
    mark = tmp_path / "killed"

    def dying_once(part, partition_info=None):
        if partition_info["number"] == 3 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    parts, killed = dd.from_pandas(frame, 6), []

    def kill_a_holder(*_):  # heard after each iteration of EM
        if not killed:
            held = client.has_what()
            holder = max(held, key=lambda worker: len(held[worker]))
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)

    with Client(client.scheduler.address):  # the default, for this block
        scores = chain().score(parts.map_partitions(dying_once, meta=parts._meta), "A").compute()
        token = listener.set(kill_a_holder)
        try:
            fitted = probkb.fit(ARROWS, parts, iterations=3, notify=len)
        finally:
            listener.reset(token)
    assert mark.exists()
    assert killed
    assert scores.to_numpy() == approx(chain().score(frame, "A"))
    assert numbers(fitted) == approx(numbers(probkb.fit(ARROWS, frame, iterations=3, notify=len)))


def test_no_scheduler(tune):
    tune(seconds_to_connect=0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in f"127.0.0.1:{deaf.getsockname()[1]}", "":
            with pytest.raises(probkb.ProbKBError, match="scheduler"), cluster.connected(address):
                pass


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_dask_and_files_weigh_bin_and_fit_densities_as_memory_does(gaps, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(blanked(chain().sample(600, seed=1).columns, gaps))
    frame = frame.assign(X=random.normal(size=600), Y=random.gamma(2, size=600))
    frame.insert(0, "N", random.integers(0, 4, 600))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    options = {"weights": "N", "densities": {"Y": "Gamma"}, "iterations": 3}
    tables = frame, dd.from_pandas(frame, npartitions=5), tmp_path / "rows.csv"
    memory, *others = (probkb.fit("X <- A -> B -> Y", table, **options) for table in tables)
    for kb in others:
        assert list(kb.posteriors()["X"]) == list(memory.posteriors()["X"])
        assert kb.score(frame) == approx(memory.score(frame), rel=1e-9)
