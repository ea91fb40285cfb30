"""Counting, EM and scoring on Dask, which schedules the work and redoes what a worker loses."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from operator import add, call, methodcaller
from typing import TYPE_CHECKING, Any, TypeVar, cast
from uuid import uuid4

from probkb.data.coding.cases import placed
from probkb.data.counting.counts import ExpectedStatistics, SufficientStatistics, expected_counts
from probkb.data.datasets.rows import Dataset, Rows
from probkb.engine import Limits
from probkb.errors import ProbKBError, extra
from probkb.formats.tabular.header import Header
from probkb.formats.tabular.missing import Missing
from probkb.formats.tabular.tables import DataTable, MemoryTable, header_of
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

dask = extra("dask", "dask")
_FAN_IN = 8


class Partition(MemoryTable):
    """One partition of a Dask DataFrame, which does not know how many rows come before it.

    It may lack the columns that are not read, but the others keep their positions in the `whole`.
    """

    def __init__(self, frame: object, number: int, whole: MemoryTable) -> None:
        super().__init__(frame)
        self.number, self.keys, self.names = number, whole.keys, whole.names

    def row_name(self, row: int) -> str:
        return f"row {row + 1:,} of partitions[{self.number}]"


class _Task:
    """Opens a partition as a dataset, and does some work on it.

    Dask passes it on without looking inside it for data or for a hash.
    """

    def __init__(self, data: DaskDataset, work: Callable[[Dataset], object]) -> None:
        self._whole, self._header, self._missing = data.table, data.header, data.missing
        self._work, self._token, self.__name__ = work, uuid4().hex, "probkb"

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, frame: object, number: int) -> object:
        table = Partition(frame, number, self._whole)
        return self._work(Dataset(table, self._header, self._missing))


class DaskDataset(Dataset):
    """A Dask DataFrame. Each partition is worked on where it lies, and its gaps stay there."""

    table: MemoryTable

    def __init__(self, frame: DataFrame, header: Header, missing: Missing) -> None:
        super().__init__(header_of(frame), header, missing)
        self._frame = frame

    def gathered(
        self, work: Callable[[Rows], T], combine: Callable[[T, T], T], wanted: Sequence[int] = ()
    ) -> T:
        parts = self._tasks(methodcaller("gathered", work, combine, wanted), wanted)
        found: T = _reduced(combine, parts).compute()
        return found

    def scores(self, work: Callable[[Rows], Floats], title: str) -> Series:
        """A lazy Series."""
        task = _Task(self, methodcaller("scores", work, title))
        return self._only().map_partitions(_series, task, title, meta=(title, "float64"))

    def count(self, network: Network) -> SufficientStatistics:
        parts = self._tasks(partial(_count, network))
        total, *self._kept = dask.persist(
            _reduced(add, [part[0] for part in parts]), *(part[1] for part in parts)
        )
        statistics: SufficientStatistics = total.compute()
        return statistics

    def expected_counts(self, network: Network, limits: Limits) -> ExpectedStatistics:
        total = _e_step(Dataset.expected_counts, self._kept, network, limits)
        result: ExpectedStatistics = total.compute()
        return result

    def _only(self, wanted: Sequence[int] = ()) -> DataFrame:
        """The frame with its variables, weights and `wanted` columns, so Dask reads no others."""
        positions = dict.fromkeys([*self.columns.values(), *self.header.weights, *wanted])
        keys = (self.table.keys[i] for i in positions)
        return self._frame[[key for key in keys if key in self._frame.columns]]

    def _tasks(
        self, work: Callable[[Dataset], object], wanted: Sequence[int] = ()
    ) -> list[Delayed]:
        task, frames = _once(_Task(self, work)), self._only(wanted).to_delayed()
        return [dask.delayed(call)(task, frame, number) for number, frame in enumerate(frames)]


class ClusterDataset(Dataset):
    """A table that is read and counted here. Its rows with gaps are sent to a cluster."""

    def __init__(self, table: DataTable, header: Header, missing: Missing, client: Client) -> None:
        super().__init__(table, header, missing)
        self._client = client
        self._kept: Sequence[Delayed] = ()

    def expected_counts(self, network: Network, limits: Limits) -> ExpectedStatistics:
        # Held in tasks, not scattered, so that they outlive a worker.
        self._kept = self._kept or self._client.persist(list(map(_once, self.gaps)))
        total = _e_step(expected_counts, self._kept, network, limits)
        with placed(self.table):
            result: ExpectedStatistics = self._client.compute(total).result()
        return result


def _series(frame: Any, task: _Task, title: str, partition_info: Any = None) -> object:
    import pandas

    return pandas.Series(task(frame, partition_info["number"]), frame.index, name=title)


def _e_step(
    work: Callable[..., ExpectedStatistics], kept: Sequence[Delayed], *arguments: object
) -> Delayed:
    """A task that sums `work(rows, *arguments)` over the rows with gaps that the workers keep."""
    shared = list(map(_once, arguments))
    return _reduced(add, [dask.delayed(work)(rows, *shared) for rows in kept])


def _count(network: Network, data: Dataset) -> tuple[SufficientStatistics, Dataset]:
    """A partition's counts, and its dataset, which now holds just the rows that need EM."""
    statistics, table = data.count(network), cast(Partition, data.table)
    data.table = Partition({}, table.number, table)  # Only the rows' names are still needed.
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
            OSError,
            ImportError,
            distributed.CancelledError,
            distributed.KilledWorker,
        ) as error:
            raise ProbKBError(
                f"the cluster at {address} failed: {error!s:.300}. "
                "It needs workers, and the same probkb on each machine"
            ) from None
