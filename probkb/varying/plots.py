"""Curves, histograms and tornadoes, drawn with matplotlib."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from textwrap import shorten
from typing import Any

import numpy as np

from probkb.display.numbers import number
from probkb.errors import ProbKBError, extra
from probkb.model.numeric.numbers import Floats

_MOST_LABELS, _MOST_MARKERS, _BINS = 12, 30, 50
_WIDE = 1000  # Positive numbers whose ratio is larger get a logarithmic axis.
_MARK = {"color": "0.25", "linewidth": 1}


def axes_or_new(given: Any, count: int = 1) -> Any:
    """The caller's axes, or so many in a new figure."""
    if isinstance(given, str | PathLike):
        raise ProbKBError(
            "plot takes matplotlib's axes, not a file: call plot(), and then pyplot.savefig(file)"
        )
    if given is not None:
        return given
    pyplot = extra("matplotlib.pyplot", "plot")
    return pyplot.subplots(1, count, figsize=(1.5 + 5 * count, 4.5), layout="constrained")[1]


def _text(words: str) -> str:
    """Names stay as they are: matplotlib would read what is between dollar signs as mathematics."""
    return shorten(words, 70, placeholder=" …").replace("$", r"\$")


def _scale(values: Any) -> str:
    return "log" if 0 < _WIDE * np.min(values) <= np.max(values) else "linear"


def curves(
    ax: Any,
    across: str,
    up: str,
    x: Floats,
    labelled: Sequence[tuple[str, Floats]],
    marks: Sequence[float],
) -> Any:
    """A line for each label, and an upright one at each of the marks."""
    ax, order = axes_or_new(ax), x.argsort()
    marker = "." if len(x) <= _MOST_MARKERS else ""
    labels, ys = [_text(label) for label, _ in labelled], [y for _, y in labelled]
    lines = [ax.plot(x[order], y[order], marker=marker)[0] for y in ys]
    for mark in marks:
        lines.append(ax.axvline(mark, linestyle="--", **_MARK))
        labels.append(_text(f"{across} = {number(mark, 4)}"))
    is_even = np.allclose(np.diff(x[order], 2), 0, atol=1e-6 * np.ptp(x))
    ax.set(xlabel=_text(across), ylabel=_text(up), xscale="linear" if is_even else _scale(x))
    ax.set(yscale=_scale(ys))
    ax.grid(alpha=0.3)
    if 1 < len(lines) <= _MOST_LABELS:
        ax.legend(lines, labels)
    return ax


def histogram(
    ax: Any, question: str, values: Floats, base: float, mean: float, low: float, high: float
) -> None:
    if (scale := _scale(values)) == "log":
        ax.hist(values, np.geomspace(values.min(), values.max(), _BINS))
    else:
        ax.hist(values, _BINS if np.ptp(values) > 1e-12 * abs(mean) else 1)
    span = f"90% from {number(low, 3)} to {number(high, 3)}"
    ax.axvspan(low, high, color="0.9", zorder=0, label=span)
    ax.axvline(base, label=f"base {number(base, 3)}", **_MARK)
    ax.axvline(mean, label=f"mean {number(mean, 3)}", linestyle="--", **_MARK)
    ax.set(xlabel=_text(question), ylabel="Draws", xscale=scale, ylim=(0, 1.3 * ax.get_ylim()[1]))
    ax.legend()


def tornado(ax: Any, question: str, base: float, swings: Mapping[str, Sequence[float]]) -> None:
    """Each swing is a param's low and high, and the answers at those. The first is on top."""
    rows, table = np.arange(len(swings)), np.reshape(list(swings.values()), (-1, 4))
    ax.use_sticky_edges = False
    # The bars lie side by side, since both may go the same way from the base.
    for shift, answers, end in zip((-0.18, 0.18), table.T[2:], ("low", "high")):
        ax.barh(rows + shift, answers - base, 0.36, base, label=f"param {end}")
    ranges = (f"{number(low, 3)} to {number(high, 3)}" for low, high in table[:, :2])
    ax.set_yticks(rows, [f"{_text(x)}\n{own}" for x, own in zip(swings, ranges)], fontsize="small")
    ax.axvline(base, **_MARK)
    ax.set(xlabel=_text(question), ylim=(max(len(rows), 3) - 0.4, -0.6))
    ax.locator_params(axis="x", nbins=5)
    ax.legend(loc="lower right")
