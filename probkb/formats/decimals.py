"""Turning the text of many tables into checked numbers, with little work for each."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from probkb.model.numeric.numbers import Decimals, Floats, Objects, divisors
from probkb.model.numeric.rows import doubtful, has_tiny, in_range

_BATCH_BYTES = 1 << 18  # small enough to stay in the processor's cache
# Text goes a piece at a time, since it takes many times its own size while it is parsed.
_PIECE_LENGTH = 1 << 16
_PIECE = re.compile(rf".{{1,{_PIECE_LENGTH}}}[^\s,]*", re.DOTALL)
_BETWEEN = struct.pack("d", -1)  # no probability, so it can part the texts of a batch


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _packed(text: str) -> bytes:
    """The numbers as machine floats. Raises ValueError on a word."""
    line = f"0 {text} 0".replace(",", " ").replace("\n", " ").replace("\r", " ")
    return np.loadtxt([line], comments=None)[1:-1].tobytes()


class Parsed(dict[str, bytes]):
    """The machine floats of each text. Looking one up raises ValueError if it holds a word."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._learn(list(dict.fromkeys(texts)))

    def __missing__(self, text: str) -> bytes:
        self[text] = data = b"".join(map(_packed, _PIECE.findall(text)))
        return data

    def _learn(self, texts: list[str]) -> None:
        """Parse many in one call. If any is amiss, each waits to be looked up alone."""
        if len(texts) > 1 and sum(map(len, texts)) > _PIECE_LENGTH:
            self._learn(texts[: len(texts) // 2])
            self._learn(texts[len(texts) // 2 :])
        elif len(texts) > 1:
            with suppress(ValueError):
                parts = _packed(" -1 ".join(texts)).split(_BETWEEN)
                if len(parts) == len(texts):
                    self.update(zip(texts, parts))


class TextTable(Decimals):
    """A table as text and as machine floats. It has `floats` once it has passed `screened`."""

    def __init__(self, text: str, data: bytes, shape: tuple[int, int]) -> None:
        self.text, self.data, self.shape = text, data, shape

    def unchecked(self) -> Floats:
        return np.frombuffer(bytearray(self.data)).reshape(self.shape)

    def words(self) -> Objects:
        return np.array(words(self.text), object).reshape(self.shape)


def screened(tables: Iterable[TextTable]) -> Iterator[TextTable]:
    """Pass the tables that are plainly right, and give the others, which need `checked_rows`.

    Many go together, since a call to numpy costs more than a small table.
    """
    batch, size = [], 0
    for table in tables:
        batch.append(table)
        if (size := size + len(table.data)) > _BATCH_BYTES:
            yield from _screened(batch)
            batch, size = [], 0
    if batch:
        yield from _screened(batch)


def _screened(tables: list[TextTable]) -> list[TextTable]:
    entries = np.frombuffer(bytearray().join([table.data for table in tables]))
    if not in_range(entries) or has_tiny(entries, " ".join([table.text for table in tables])):
        return tables
    counts, widths = zip(*[table.shape for table in tables])
    lengths = np.array(widths).repeat(counts)
    sums = np.add.reduceat(entries, lengths.cumsum() - lengths)
    failed: set[int] = set()
    if (scales := divisors(sums)) is not None:
        failed.update(np.searchsorted(np.cumsum(counts), doubtful(sums), "right").tolist())
        entries /= scales.repeat(lengths)
    start = 0
    for i, table in enumerate(tables):
        size = len(table.data)
        if i not in failed:
            table.floats, table.data = np.ndarray(table.shape, float, entries, start), b""
        start += size
    return [tables[i] for i in sorted(failed)]
