"""Counting, EM and scoring on Dask, which schedules the work and redoes what a worker loses."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from operator import add, call
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast
from uuid import uuid4

from probkb.data.coding.cases import placed
from probkb.data.counting.counts import ExpectedStatistics, SufficientStatistics, expected_counts
from probkb.data.datasets.rows import Dataset, Selection
from probkb.data.reading.tables import DataTable, MemoryTable, header_of
from probkb.engine import Limits
from probkb.errors import ProbKBError, extra
from probkb.model.network import Network
from probkb.model.numeric.numbers import Floats
from probkb.tuning import TUNING

if TYPE_CHECKING:
    from dask.dataframe import DataFrame, Series
    from dask.delayed import Delayed
    from distributed import Client

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")
Score: TypeAlias = Callable[[DataTable, Mapping[int, int]], Floats]

dask = extra("dask", "dask")
_FAN_IN = 8


class Partition(MemoryTable):
    """One partition of a Dask DataFrame, which does not know how many rows come before it."""

    def __init__(self, frame: object, number: int) -> None:
        super().__init__(frame)
        self.number = number

    def row_name(self, row: int) -> str:
        return f"row {row + 1:,} of partitions[{self.number}]"


class _ScoreTask:
    """Scores a partition. Dask passes it on without looking inside it for data or for a hash."""

    def __init__(self, score: Score, title: str, keys: Mapping[int, object]) -> None:
        self._score, self._title, self._keys, self._token = score, title, keys, uuid4().hex
        self.__name__ = "probkb"

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, frame: Any, partition_info: Any = None) -> object:
        import pandas

        table = Partition(frame, partition_info["number"])
        scores = self._score(table, {v: table.keys.index(key) for v, key in self._keys.items()})
        return pandas.Series(scores, frame.index, name=self._title)


def _only(frame: DataFrame, positions: Iterable[int]) -> tuple[DataFrame, list[object]]:
    """The frame with only some columns, so that Dask need read no others, and their keys."""
    every = header_of(frame).keys
    keys = [every[i] for i in positions]
    return frame[[key for key in keys if key in frame.columns]], keys


def lazy_scores(score: Score, title: str, frame: DataFrame, columns: Mapping[int, int]) -> Series:
    """A Dask Series. `columns` gives the position of each variable's column."""
    used, keys = _only(frame, columns.values())
    task = _ScoreTask(score, title, dict(zip(columns, keys)))
    return used.map_partitions(task, meta=(title, "float64"))


class DaskDataset(Dataset):
    """A Dask DataFrame. Each partition is counted where it lies, and its gaps stay there."""

    def __init__(self, frame: DataFrame, selection: Selection) -> None:
        super().__init__(header_of(frame), selection)
        self._frame = frame
        self._kept: Sequence[Delayed] = ()

    def gathered(self, work: Callable[[Dataset], T], combine: Callable[[T, T], T]) -> T:
        found: T = _reduced(combine, self._each(work, self.selection.margin)).compute()
        return found

    def count(self, network: Network) -> SufficientStatistics:
        parts = self._each(partial(_count, network))
        total, *self._kept = dask.persist(
            _reduced(add, [part[0] for part in parts]), *(part[1] for part in parts)
        )
        statistics: SufficientStatistics = total.compute()
        return statistics

    def expected_counts(self, network: Network, limits: Limits) -> ExpectedStatistics:
        total = _e_step(Dataset.expected_counts, self._kept, network, limits)
        result: ExpectedStatistics = total.compute()
        return result

    def _each(self, work: Callable[[Dataset], object], margin: Sequence[int] = ()) -> list[Delayed]:
        """For each partition, a task that opens it as a dataset and does the work on it."""
        positions = [*self.columns.values(), *self.selection.weights, *margin]
        frame, keys = _only(self._frame, positions)
        task = _once(partial(_on_partition, work, self.selection, dict(zip(positions, keys))))
        return [dask.delayed(call)(task, f, i) for i, f in enumerate(frame.to_delayed())]


class ClusterDataset(Dataset):
    """A table that is read and counted here. Its rows with gaps are sent to a cluster."""

    def __init__(self, table: DataTable, selection: Selection, client: Client) -> None:
        super().__init__(table, selection)
        self._client = client
        self._kept: Sequence[Delayed] = ()

    def expected_counts(self, network: Network, limits: Limits) -> ExpectedStatistics:
        # Held in tasks, not scattered, so that they outlive a worker.
        self._kept = self._kept or self._client.persist(list(map(_once, self.gaps)))
        total = _e_step(expected_counts, self._kept, network, limits)
        with placed(self.table):
            result: ExpectedStatistics = self._client.compute(total).result()
        return result


def _e_step(
    work: Callable[..., ExpectedStatistics], kept: Sequence[Delayed], *arguments: object
) -> Delayed:
    """A task that sums `work(rows, *arguments)` over the rows with gaps that the workers keep."""
    shared = list(map(_once, arguments))
    return _reduced(add, [dask.delayed(work)(rows, *shared) for rows in kept])


def _on_partition(
    work: Callable[[Dataset], T],
    selection: Selection,
    keys: Mapping[int, object],
    frame: object,
    number: int,
) -> T:
    """Open one partition as a dataset, and do the work on it.

    The partition has only some of the frame's columns. `keys` has their keys, by the positions that
    they have in the whole frame, which are the positions that `selection` uses.
    """
    table = Partition(frame, number)
    moved = {i: table.keys.index(key) for i, key in keys.items()}
    columns = {v: moved[i] for v, i in selection.columns.items()}
    margin, weights = ([moved[i] for i in own if i in moved] for own in selection[1:3])
    return work(Dataset(table, Selection(columns, margin, weights, selection.missing)))


def _count(network: Network, data: Dataset) -> tuple[SufficientStatistics, Dataset]:
    """A partition's counts, and its dataset, which now holds just the rows that need EM."""
    statistics = data.count(network)
    # Only the rows' names are needed from here on.
    data.table = Partition({}, cast(Partition, data.table).number)
    return statistics, data


def _once(value: object) -> Delayed:
    """Wrap a value in one task, so that the graph holds it once however many tasks use it."""
    return dask.delayed(_same, pure=False)(dask.delayed(value, traverse=False))


def _same(value: T) -> T:
    return value


def _reduced(combine: Callable[[T, T], T], parts: list[Delayed]) -> Delayed:
    """A tree reduction that keeps the parts' order."""
    fold = dask.delayed(partial(reduce, combine))
    while len(parts) > 1:
        parts = [fold(parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return parts[0]


def in_order(
    client: Client, work: Callable[[U], V], parts: Iterable[tuple[T, U]]
) -> Iterator[tuple[T, Callable[[], V]]]:
    """For each label and its rows, the label and a function that waits for the work on them.

    Only a few parts are in flight at once, so memory stays bounded.
    """
    shared, waiting = client.compute(_once(work)), deque[tuple[T, Callable[[], V]]]()
    room = 2 * max(1, sum(client.nthreads().values()))
    for label, rows in parts:
        waiting.append((label, client.submit(call, shared, rows, pure=False).result))
        if len(waiting) > room:
            yield waiting.popleft()
    yield from waiting


@contextmanager
def connected(address: str) -> Iterator[Client]:
    """A client of the scheduler at an address."""
    distributed = extra("distributed", "dask")
    if not address.strip():  # Dask would start a cluster of its own
        raise ProbKBError("--scheduler takes an address, such as tcp://127.0.0.1:8786")
    try:
        client = distributed.Client(
            address, timeout=TUNING.seconds_to_connect, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise ProbKBError(f"there is no Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * TUNING.seconds_to_connect)
            yield client
        except (
            *(OSError, ImportError, distributed.CancelledError),
            distributed.KilledWorker,
        ) as error:
            raise ProbKBError(
                f"the cluster at {address} failed: {error!s:.300}. "
                "It needs workers, and the same probkb on each machine"
            ) from None
