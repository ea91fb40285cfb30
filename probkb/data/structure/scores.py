"""The BIC or BDeu score of a family: a variable with its parents."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from probkb.data.coding.cases import Codes
from probkb.engine import jit
from probkb.model.histories import members
from probkb.model.numeric.numbers import Floats, Ints

_Words: TypeAlias = NDArray[np.uint64]

SCORES = ("bic", "bdeu")
_MOST_CELLS = 1 << 18  # of a table that the search tries
_WORDS_A_ROW = 8  # that are counted in the time that one row takes
_SECONDS_A_CELL = (
    3e-6  # of the rows, for a whole search without the compiler; more if they are wide
)


class Sample(NamedTuple):
    """`codes` (variables, rows), each variable's number of states, and the weights if any."""

    codes: Codes
    sizes: list[int]
    weights: Floats | None


def cells_of(codes: Codes, sizes: Sequence[int], family: Sequence[int]) -> Ints:
    """Each row's position in the table of these variables, the last fastest."""
    cells = np.zeros(codes.shape[1], np.int64)
    for v in family:
        cells *= sizes[v]
        cells += codes[v]
    return cells


class Scores:
    """Of rows without gaps. BDeu has an equivalent sample size of 1.

    Each state has a bit set of its rows, so a count is an intersection, 64 rows at a time. Large
    tables and weighted rows are counted row by row.
    """

    def __init__(self, sample: Sample, score: str) -> None:
        codes, sizes, weights = sample
        self.size, rows = codes.shape
        self._codes = np.vstack([codes, np.zeros(rows, codes.dtype)], dtype=np.int16)
        self._sizes = np.array([*sizes, 1])  # the constant stands for no further parent
        self._starts = np.append(0, self._sizes.cumsum())
        self._weights = np.ones(rows) if weights is None else weights
        total = float(self._weights.sum())
        self._penalty = math.log(max(total, 2)) / 2 if score == "bic" else 0.0
        self._most_cells = min(_MOST_CELLS, 4 * total + 64)
        self.tolerance = 1e-6 + 1e-11 * total  # a smaller difference is rounding
        self._bits = np.zeros((0, 0), np.uint64)
        is_compiled = jit.spend(_SECONDS_A_CELL * codes.size * self.size)
        if is_compiled and weights is None and sum(sizes) <= 32 * self.size:
            self._bits = np.zeros((self._starts[-1], -(-rows // 64)), np.uint64)
            for column, size, start in zip(self._codes, self._sizes, self._starts):
                packed = np.packbits(column == np.arange(size, dtype=np.int16)[:, None], axis=1)
                self._bits.view(np.uint8)[start : start + size, : packed.shape[1]] = packed

    def of(self, child: int, parents: int) -> float:
        return float(self.adding(child, parents, np.array([self.size]))[0])

    def adding(self, child: int, parents: int, candidates: Ints) -> Floats:
        """The score with each candidate as one more parent; -inf if the table is too large."""
        family, found = [*members(parents), child], np.full(len(candidates), -np.inf)
        cells = math.prod(self._sizes[family].tolist())
        if cells > self._most_cells or not len(candidates):
            return found
        sets, cell_of = self._bits[:0], np.zeros(0, np.int64)
        states = self._starts[-1] / len(self._sizes)
        if len(self._bits) and cells * (states - 1) <= 64 * _WORDS_A_ROW:
            sets = self._bits[-1:]
            for v in family:
                own = self._bits[self._starts[v] : self._starts[v + 1]]
                sets = (sets[:, None] & own).reshape(-1, sets.shape[1])
        else:
            cell_of = cells_of(self._codes, self._sizes.tolist(), family)
        rows = self._codes, self._weights, cell_of, self._bits, sets, self._starts
        shape = cells, int(self._sizes[child]), int(self._most_cells)
        _score_each(*rows, *shape, self._penalty, candidates, found)
        return found


@jit.helper
def _shared(one: _Words, other: _Words) -> int:
    """The size of an intersection. The compiler knows this for a population count."""
    total = np.uint64(0)
    for i in range(len(one)):
        x = one[i] & other[i]
        x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
        x = (x & np.uint64(0x3333333333333333)) + (
            (x >> np.uint64(2)) & np.uint64(0x3333333333333333)
        )
        x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        total += (x * np.uint64(0x0101010101010101)) >> np.uint64(56)
    return int(total)


@jit.helper
def _score(counts: Floats, rows: int, size: int, penalty: float) -> float:
    """Of a table (rows, size): BIC with this penalty for each free number, or without one BDeu."""
    score, prior = -penalty * rows * (size - 1), 1 / (rows * size)
    for row in range(rows):
        total = 0.0
        for cell in range(row * size, (row + 1) * size):
            n = counts[cell]
            if n > 0:
                total += n
                score += n * math.log(n) if penalty else math.lgamma(prior + n) - math.lgamma(prior)
        if total and penalty:
            score -= total * math.log(total)
        elif total:
            score -= math.lgamma(prior * size + total) - math.lgamma(prior * size)
    return score


@jit.Kernel
def _score_each(
    codes: Codes,
    weights: Floats,
    cell_of: Ints,
    bits: _Words,
    sets: _Words,
    starts: Ints,
    cells: int,
    size: int,
    most_cells: int,
    penalty: float,
    candidates: Ints,
    found: Floats,
) -> None:
    """The family's `cells` come as `sets` of rows, or else as each row's `cell_of`."""
    totals = jit.filled(cells, 0.0)
    for cell in range(len(sets)):
        totals[cell] = _shared(sets[cell], sets[cell])
    for i in range(len(candidates)):
        x = candidates[i]
        states = starts[x + 1] - starts[x]
        if cells * states > most_cells:
            continue
        counts, column = jit.filled(cells * states, 0.0), codes[x]
        for cell in range(len(sets)):
            left = totals[cell]
            for state in range(states - 1):
                if left:
                    counts[state * cells + cell] = _shared(sets[cell], bits[starts[x] + state])
                    left -= counts[state * cells + cell]
            counts[(states - 1) * cells + cell] = left
        for row in range(len(cell_of)):
            counts[np.uint64(int(column[row]) * cells + cell_of[row])] += weights[row]
        found[i] = _score(counts, cells * states // size, size, penalty)
