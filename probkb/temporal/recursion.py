"""The forward-backward recursion, in scaled floats. Backward is forward with the matrix turned.

Weights are *packed*: one too small to multiply safely is held as its logarithm, which its sign
tells apart. So 0 is always impossible, and only a rare state pays for logarithms.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from probkb.engine import jit
from probkb.model.numeric.numbers import Floats, Ints

_TINY = 1e-140
_LOG_TINY = math.log(_TINY)
_WIDE = 4  # states, from which vector instructions pay
_SURE = 1e-120  # beside a sum this large, the tiny terms are lost in rounding


def packed(logs: Floats) -> Floats:
    with np.errstate(under="ignore"):
        return np.where((logs < _LOG_TINY) & (logs > -np.inf), logs, np.exp(logs))


def logs_of(weights: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.where(weights < 0, weights, np.log(np.abs(weights)))


def floats_of(weights: Floats) -> Floats:
    """Unpacks in place."""
    if weights.min(initial=0) < 0:
        with np.errstate(under="ignore"):
            np.exp(weights, out=weights, where=weights < 0)
    return weights


class Transition:
    """`logs[c, i, j]` weighs a move from i to j, where c is the part of the state that stays."""

    def __init__(self, logs: Floats) -> None:
        self.logs = np.ascontiguousarray(logs)
        with np.errstate(under="ignore"):
            self._floats = np.exp(self.logs)

    def turned(self) -> Transition:
        return Transition(self.logs.transpose(0, 2, 1))

    def run(
        self, belief: Floats, emissions: Floats, which: Ints, out: Floats, backward: bool = False
    ) -> tuple[int, float]:
        """Move `belief` on in place, through steps that weigh the states by `emissions[which]`.

        Forward, `out` gets each belief. Backward, it has those already, and they are smoothed.
        Returns how many steps were possible, and the log of their weight.
        """
        jit.spend(len(which) * (self.logs.size + 20) * 3e-7)
        space = np.empty(len(belief))
        return _recur(belief, self._floats, self.logs, emissions, which, out, backward, space)


@jit.helper
def _log(weight: float) -> float:
    return weight if weight < 0 else math.log(weight)


@jit.helper
def _pack(log: float) -> float:
    return log if log < _LOG_TINY else math.exp(log)


@jit.helper
def _predict(belief: Floats, floats: Floats, logs: Floats, out: Floats) -> None:
    """Positions are unsigned, or numba would test each for counting from the end."""
    blocks, size, _ = floats.shape
    for c in range(blocks):
        at = np.uint64(c * size)
        if size < _WIDE:
            for j in range(size):
                total = 0.0
                for i in range(size):
                    total += max(belief[at + np.uint64(i)], 0.0) * floats[c, i, j]
                out[at + np.uint64(j)] = total
        else:
            _add_rows(belief[c * size :], floats[c], out[c * size :])
        for j in range(size):
            if out[at + np.uint64(j)] < _SURE:
                out[at + np.uint64(j)] = _sum_in_logs(belief[c * size :], logs[c, :, j])


@jit.helper
def _add_rows(old: Floats, moves: Floats, new: Floats) -> None:
    """The product of a vector and a matrix, in the order that suits vector instructions."""
    size = len(moves)
    for j in range(size):
        new[j] = 0.0
    for k in range(size // 4):  # four rows at once save most of the stores
        i = 4 * k
        p, q = max(old[i], 0.0), max(old[i + 1], 0.0)
        r, s = max(old[i + 2], 0.0), max(old[i + 3], 0.0)
        w, x, y, z = moves[i], moves[i + 1], moves[i + 2], moves[i + 3]
        for j in range(size):
            new[j] += (p * w[j] + q * x[j]) + (r * y[j] + s * z[j])
    for i in range(size - size % 4, size):
        p, w = max(old[i], 0.0), moves[i]
        for j in range(size):
            new[j] += p * w[j]


@jit.helper
def _sum_in_logs(old: Floats, logs: Floats) -> float:
    top, total = -math.inf, 0.0
    for i in range(len(logs)):
        if old[i] != 0 and logs[i] > -math.inf:
            term = _log(old[i]) + logs[i]
            if term > top:
                top, total = term, total * math.exp(top - term) + 1
            else:
                total += math.exp(term - top)
    return _pack(top + math.log(total)) if total else 0.0


@jit.helper
def _weigh(first: Floats, second: Floats, out: Floats) -> float:
    """The normalised product, and the packed total that it had. `out` may be `second`."""
    total, rare = 0.0, False
    for j in range(len(out)):
        a, b = first[j], second[j]
        total += a * b
        rare |= (a != 0) & (b != 0) & ((a < 0) | (a * b < _SURE))
    if not rare:
        for j in range(len(out) if total else 0):
            out[j] = abs(first[j] * second[j]) / total  # 0 times a logarithm is -0
        return total
    top, total = -math.inf, 0.0
    for j in range(len(out)):
        a, b = first[j], second[j]
        out[j] = _log(a) + _log(b) if a != 0 and b != 0 else -math.inf
        top = max(top, out[j])
    for j in range(len(out)):
        total += math.exp(out[j] - top)
    for j in range(len(out)):
        out[j] = _pack(out[j] - top - math.log(total)) if out[j] > -math.inf else 0.0
    return _pack(top + math.log(total))


@jit.helper
def _steps(
    belief: Floats,
    floats: Floats,
    logs: Floats,
    emissions: Floats,
    which: Ints,
    out: Floats,
    backward: bool,
    predicted: Floats,
) -> tuple[int, float]:
    steps, log_weight, weight = len(which), 0.0, 1.0
    for done in range(steps):
        t = steps - 1 - done if backward else done
        _predict(belief, floats, logs, predicted)
        total = _weigh(predicted, emissions[which[t]], belief)
        if total == 0:
            return done, -math.inf
        row = out[t]
        if backward:
            _weigh(predicted, row, row)
        else:
            for j in range(len(row)):
                row[j] = belief[j]
        if total < 0:
            log_weight += total
        else:
            weight *= total
            if not _TINY < weight < 1 / _TINY:
                log_weight, weight = log_weight + math.log(weight), 1.0
    return steps, log_weight + math.log(weight)


@jit.Kernel
def _recur(*arguments: Any) -> tuple[int, float]:
    """A helper does not count references to its slices, which doubles the speed on few states."""
    return _steps(*arguments)
