"""Compiling gates to binary decision diagrams with complement edges, by OxiDD, within a budget."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence, Set
from concurrent.futures import Future
from functools import cache, partial
from mmap import mmap
from pathlib import Path

import numpy as np
from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import DDMemoryError

from probkb.engine.diagrams.circuit import DiagramCircuit
from probkb.engine.diagrams.frontier import FrontierSearch
from probkb.engine.diagrams.logic import AND, CHOICE, WEIGHT, Logic
from probkb.engine.diagrams.modules import AS_WRITTEN, LARGEST_FIRST, SMALLEST_FIRST, SWEPT, Modules
from probkb.errors import TooLarge
from probkb.model.budget import heed
from probkb.model.numeric.numbers import Ints
from probkb.tuning import TUNING

_TRIAL, _BUDGET = 1 << 16, 1 << 22  # nodes
_LEAST_CACHE = 1 << 17  # an operation that overflows its cache can take exponential time
_STACK_A_LEVEL = 1 << 10  # bytes: operations recurse
_HEAD_START = {LARGEST_FIRST: 1.1}  # Where the trials end close together, it is mostly the best.
_RUNNER_UP = 8  # An order that came less far in the trial gets this share of a budget.
_FEW_OTHERS = 16  # choices that lead to no cycle
_SWEPT_WORK = 2e9  # a cycle's gates times the nodes, since each gate may visit them all
_SLACK = 1.125  # OxiDD collects garbage when nearly full, at a time that would vary from run to run
_BYTES_A_NODE, _BYTES_BESIDE = 64, 224 << 20  # glibc may reserve 64 MiB for each of three threads
_starting = threading.Lock()  # The sizes of new threads' stacks are settings of the whole process.


class Compilation:
    """Orders are tried under a growing budget of nodes. A later call goes on from the last.

    No one order suits all fault trees: the best can need 300 times fewer nodes than the worst. So
    each gets a short trial, and the one that compiled the most gates gets the full budget first.

    Where cycles are a good part of the question, a frontier search comes first. If they are nearly
    all of it, OxiDD would do no better, and is not tried.
    """

    def __init__(self, logic: Logic, roots: Sequence[int], maximised: Set[int]) -> None:
        below = logic.below(2 * root for root in roots) if logic.ranks else set()
        swept = len(below & logic.ranks.keys())
        others = sum(logic.kinds[node] == CHOICE for node in below) - swept
        suits = others < TUNING.beside_cycles * swept and not logic.is_iterated
        self._search = FrontierSearch(logic, roots, below, maximised) if suits else None
        self._modules = cache(partial(Modules, logic, roots, maximised))
        ways = [LARGEST_FIRST, AS_WRITTEN, SMALLEST_FIRST] if swept <= others else [SWEPT]
        if suits and others <= _FEW_OTHERS:
            ways = []
        self._most = int(_SWEPT_WORK / len(below)) if swept > others else sys.maxsize
        self.circuit: DiagramCircuit | None = None
        self._failed = dict.fromkeys(ways, 0)  # the largest budget that was too small
        self._reached = dict.fromkeys(ways, 0.0)  # the operations that were done in the trial

    def within(self, most: int) -> DiagramCircuit | None:
        if self._search and (circuit := self._search.within(most)):
            self.circuit, self._search = circuit, None
        most = min(most, self._most)
        for budget in (*(b for b in (_TRIAL, _BUDGET) if b < most), most):
            for rank, way in enumerate(sorted(self._reached, key=lambda x: -self._reached[x])):
                share = max(budget // _RUNNER_UP, min(budget, _TRIAL)) if rank else budget
                if self.circuit is None and share > self._failed[way]:
                    attempt = _Attempt(self._modules(), way, share)
                    self.circuit, self._failed[way] = attempt.run(), share
                    if share <= _TRIAL:
                        self._reached[way] = attempt.operations * _HEAD_START.get(way, 1)
        return self.circuit


class _Attempt:
    """One order, under one budget."""

    def __init__(self, modules: Modules, way: int, budget: int) -> None:
        self.modules, self.budget, self.blocks = modules, budget, modules.order(way)
        self.stopped, self.operations = False, 0

    def run(self) -> DiagramCircuit | None:
        # One operation can take seconds, so Ctrl-C ends the wait, and the work stops after it.
        result: Future[DiagramCircuit | None] = Future()

        def work() -> None:
            try:
                result.set_result(self._circuit())
            except BaseException as error:
                result.set_exception(error)

        worker = threading.Thread(target=work, name="probkb", daemon=True)
        megabytes = 16 + (max(map(len, self.blocks.values())) * _STACK_A_LEVEL >> 20)
        _require_room((megabytes << 20) + self.budget * _BYTES_A_NODE + _BYTES_BESIDE)
        try:
            with _starting:
                usual = threading.stack_size(megabytes << 20)
                try:
                    worker.start()
                finally:
                    threading.stack_size(usual)
            while worker.is_alive():
                heed()
                worker.join(0.1)
            return result.result()
        except OSError as error:
            raise TooLarge(f"a decision diagram needs a temporary file: {error}") from None
        finally:
            self.stopped = True

    def _circuit(self) -> DiagramCircuit | None:
        modules = self.modules
        variables = [node for block in self.blocks.values() for node in block]
        manager = _manager(self.budget)
        manager.add_vars(len(variables))
        functions: dict[int, BCDDFunction] = {}
        try:
            for _ in self._build(manager, variables, functions):
                if self.stopped or manager.gc_count():
                    return None
                self.operations += 1
        except DDMemoryError:
            return None
        if manager.num_inner_nodes() > self.budget or manager.gc_count():
            return None
        named = {
            root: ~functions[x >> 1] if x & 1 else functions[x >> 1]
            for root, x in modules.roots.items()
        }
        inner = {module: functions[module] for module in self.blocks if module}
        edges, *nodes = _exported(manager, [*named.values(), *inner.values()])
        return DiagramCircuit(
            self.blocks, modules.maximised, dict(zip([*named, *inner], edges)), *nodes
        )

    def _build(
        self, manager: BCDDManager, variables: list[int], functions: dict[int, BCDDFunction]
    ) -> Iterator[None]:
        """Fill in each node's function, and pause after each operation."""
        modules, true = self.modules, manager.true()
        level = {node: i for i, node in enumerate(variables)}
        seen: dict[int, BCDDFunction] = {}  # as the gates above see it: a module is a variable
        for node in modules.nodes:
            kind = modules.kinds[node]
            inputs = [~seen[x >> 1] if x & 1 else seen[x >> 1] for x in modules.inputs[node]]
            if len(inputs) > 2:  # from the bottom up, each step adds only its own nodes
                inputs.sort(key=lambda f: f.node_level() or 0, reverse=True)
            if kind == CHOICE:
                function = manager.var(level[node])
            elif kind == WEIGHT:
                function = inputs[0].imp(manager.var(level[node]))
            elif kind == AND:
                function = inputs[0] if inputs else true
                for each in inputs[1:]:
                    function &= each
                    yield
            else:
                # What is accepted of the inputs that are left, after each count of the others.
                rests = {0: ~true, 1: true}
                for i, each in enumerate(inputs, 1):
                    mask, earlier, rests = (1 << i) - 1, rests, {}
                    for rest in {kind >> k & 2 * mask + 1 for k in range(len(inputs) - i + 1)}:
                        rests[rest] = each.ite(earlier[rest >> 1], earlier[rest & mask])
                        yield
                function = rests[kind]
            functions[node] = function
            seen[node] = manager.var(level[node]) if node in modules.modules else function


def _require_room(size: int) -> None:
    """OxiDD aborts the process where it cannot allocate, so the address space is tried first."""
    try:
        mmap(-1, size).close()
    except OSError:
        raise TooLarge("the system has no memory left for a decision diagram") from None


def _manager(budget: int) -> BCDDManager:
    """By default OxiDD reserves 1 GiB of stack for a worker thread. Here that is idle, since with
    one thread operations run on the caller's stack."""
    with _starting:
        is_ours = "OXIDD_STACK_SIZE" not in os.environ
        os.environ.setdefault("OXIDD_STACK_SIZE", str(8 << 20))
        try:
            return BCDDManager(int(budget * _SLACK) + 1024, max(budget >> 3, _LEAST_CACHE), 1)
        finally:
            if is_ours:
                del os.environ["OXIDD_STACK_SIZE"]


def _exported(
    manager: BCDDManager, functions: list[BCDDFunction]
) -> tuple[list[int], Ints, Ints, Ints]:
    """The functions' edges, and each node's level, high edge and low edge, the deepest first.

    OxiDD hands its nodes over in bulk only as a DDDMP file. That numbers them from 1, the terminal,
    negates complemented edges, and counts only the levels in use.
    """
    with tempfile.TemporaryDirectory(prefix="probkb-") as folder:
        path = Path(folder, "diagram")
        manager.export_dddmp(path, functions, ascii=True)
        with path.open() as file:
            header = {}
            while (words := file.readline().split())[0] != ".nodes":
                header[words[0]] = words[1:]
            file.readline()
            rows = np.empty((0, 3), np.int32)
            if count := int(header[".nnodes"][0]) - 1:
                rows = np.loadtxt(file, np.int32, usecols=(1, 2, 3), max_rows=count, ndmin=2)

    def edges(ids: np.typing.NDArray[np.int32]) -> Ints:
        found: Ints = (2 * np.abs(ids) - 2 + (ids < 0)).astype(np.int64)
        return found

    levels = np.array(header[".ids"], np.int64)[rows[:, 0]]
    roots = edges(np.array(header[".rootids"], np.int32)).tolist()
    return roots, levels, edges(rows[:, 1]), edges(rows[:, 2])
