"""The thresholds that choose between ways to the same answer. Tests move them to reach each way."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(slots=True)
class Tuning:
    compiled: bool | None = None  # whether kernels are compiled; None lets the work decide
    few_worlds: int = 512  # a network this small is answered from its joint table
    sliced_literals: int = 5  # an asked conjunction with this many is sliced like evidence
    simplify_above: float = 1e6  # operations, past which zeros and observations are propagated
    search_above: float = 1e7  # operations, past which the contraction tree is improved
    beyond_greedy: float = 1e9  # cells, past which posteriors are planned from the evidence's order
    dearer_part: float = 1e4  # times the evidence's cost, past which their leaves are then halved
    diagram_above: float = 1e8  # operations, past which a decision diagram is tried
    many_gates: float = 16  # definitions, from which a network may count as mostly logic
    gates_a_table: float = 4  # and how many it needs for each table that has parents
    facts_for_diagram: int = 16  # each new fact means a new diagram: with more, tables come first
    gates_for_diagram: int = 64  # and likewise with more gates whose posteriors are asked
    first_diagram: int = 1 << 22  # nodes, tried before tables on logic
    long_shot: int = 1 << 18  # nodes, tried after tables on what is mostly tables
    cycle_wires: int = 18  # written in one step of solving a cycle, past which tables are not tried
    last_members: int = 2  # of a cycle in one question, past which its members are guessed
    beside_cycles: int = 4  # other choices for each of a cycle's, from which OxiDD is used alone
    filter_from: int = 64  # variables, from which facts are summed up as they come
    filter_every: int = 16  # facts between two such tables
    filter_cells: int = 64  # in such a table
    filter_factors: int = 256  # between it and a question
    filter_atoms: int = 8  # in a sentence that it serves
    filter_operations: float = 1e6  # to make it
    long_count: int = 12  # inputs, from which a told count's exchangeable ones are summed at once
    rescale: bool = True  # whether a run that nears underflow is rescaled before logs are tried
    runs_before_circuit: float = 12
    plan_overhead: float = 3000  # what starting a plan costs, in terms of a circuit
    worth_replanning: float = 3e6  # operations a row, past which each pattern of gaps gets a plan
    held_weights: int = 1 << 18  # looked at in one go while sampling
    small_map_table: int = 1 << 12  # cells: MAP over fewer is read off their joint table
    wide_noisy_or: int = 14  # causes, past which MPE bounds a noisy-or
    exact_proposals: bool = True  # importance sampling draws a part exactly if it can
    bucket_cells: int = 1 << 14  # in a mini-bucket
    tabulated_worlds: int = 1024  # a formula with more is searched for a model
    cells_a_part: int = 1 << 21  # of a table that is read in parts
    csv_head: int = 1 << 20  # bytes in which the header is looked for
    csv_block: int = 4 << 20  # bytes
    seconds_to_connect: float = 10  # to a Dask scheduler
    patience: float = 0.5  # seconds before progress is shown


TUNING = Tuning()
TAKEN: Counter[str] = Counter()  # how often each way was taken


@contextmanager
def tuned(**values: float | None) -> Iterator[Counter[str]]:
    """Other thresholds for a while, in every thread. Gives the ways taken meanwhile."""
    before = {name: getattr(TUNING, name) for name in values}
    TAKEN.clear()
    try:
        for name, value in values.items():
            setattr(TUNING, name, value)
        yield TAKEN
    finally:
        for name, value in before.items():
            setattr(TUNING, name, value)
