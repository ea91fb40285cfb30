"""How an answer is spread when the params are uncertain: a Monte Carlo sample, and a tornado."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from probkb.display.report import Report, Result, as_json
from probkb.errors import ModelError, whole_number
from probkb.model.distributions.varying import Varying
from probkb.model.numeric.numbers import Floats
from probkb.queries.query import Arguments
from probkb.queries.sampling import generator
from probkb.varying import plots
from probkb.varying.function import Function
from probkb.varying.inputs import Batch

_TAIL = 0.05
_MOST_BARS = 10


class Swing(NamedTuple):
    """The answer with one param at its `low` and at its `high`, and the others at their values."""

    low: float
    high: float
    at_low: float
    at_high: float


class Uncertainty(Result):
    """The answer for each random draw of the `varying` params, which are independent.

    - `base` is the answer at the params' values, and `values` has it for each draw.
    - `mean` is the mean of those, and 5% of them lie below `low` and above `high`.
    - `cut` counts the draws in which the probability of a variable of two states passed 1 or 0, and
      was cut to that. For more states that is an error, since the row would no longer sum to 1.
    """

    def __init__(self, function: Function, params: Mapping[str, Varying], draws: Batch) -> None:
        self._function, self._params, self.question = function, params, function.question
        self.base = float(function(*map(float, params.values())))
        self.values, self.cut = function._values(draws, may_cut=True)
        self.mean = float(self.values.mean())
        self.low, self.high = np.quantile(self.values, [_TAIL, 1 - _TAIL]).tolist()

    @cached_property
    def tornado(self) -> dict[str, Swing]:
        """Each param that the answer may depend on, with the widest swing first.

        A param goes to the ends of its range, or to the 5% and 95% points of its density.
        """
        ends = {
            name: [float(f"{float(x):.6g}") for x in value.distribution.bulk(_TAIL)]
            for name, value in self._params.items()
            if self._function._uses(name)
        }
        answers = self._function._values(_OneAtATime(self._params, ends), may_cut=True)[0].tolist()
        swings = {name: Swing(*ends[name], *pair) for name, pair in zip(ends, answers)}
        return dict(sorted(swings.items(), key=lambda x: -abs(x[1].at_high - x[1].at_low)))

    def __repr__(self) -> str:
        return (
            f"<Uncertainty of {self.question}: {self.mean:.4g}, {self.low:.4g} to {self.high:.4g}>"
        )

    def reports(self, most: int | None = None) -> list[Report]:
        title, count = f"{self.question}, in {len(self.values):,} draws", len(self.tornado)
        cut = [f"In {self.cut:,} draws, a probability passed 1 or 0 and was cut to that."]
        summary = [(self.base, self.mean, self.low, self.high)]
        swings = ((name, *swing) for name, swing in self.tornado.items())
        columns = ["Param", "Low", "High", "Answer at low", "Answer at high"]
        return [
            Report(title, ["Base", "Mean", "5%", "95%"], summary, cut * bool(self.cut)),
            Report.cut("", columns, swings, most, count, "params that move it less"),
        ][: 1 + bool(count)]

    def to_json(self) -> Any:
        names = "question", "base", "mean", "low", "high", "cut", "tornado"
        return as_json({"samples": len(self.values)} | {x: getattr(self, x) for x in names})

    def plot(self, axes: Any = None) -> Any:
        """Draw a histogram and the tornado on a pair of matplotlib's axes, which are returned.

        It needs the `plot` extra.
        """
        left, right = axes = plots.axes_or_new(axes, 2)
        plots.histogram(left, self.question, self.values, self.base, self.mean, self.low, self.high)
        plots.tornado(
            right, self.question, self.base, dict(islice(self.tornado.items(), _MOST_BARS))
        )
        return axes


def uncertainty(asked: Arguments, samples: int, seed: int | None) -> Uncertainty:
    samples, random = whole_number(samples, "the number of samples", 1), generator(seed)
    every = asked.horizon.ahead.network.params
    if not (params := {name: x for name, x in every.items() if isinstance(x, Varying)}):
        raise ModelError(
            "no param varies in this model: say how one does, as in "
            f'"param {next(iter(every), "rate")} = 0.2 varying 0.1 to 0.3"'
        )
    function = Function(asked, params)
    if function.states:
        raise ModelError(f"{function.question} is a distribution: ask about one of its states")
    return Uncertainty(function, params, _Draws(params, samples, random))


class _Draws(Batch):
    """Each param has a stream of its own, so a seed gives the same draws in pieces of any size."""

    def __init__(self, params: Mapping[str, Varying], n: int, random: np.random.Generator) -> None:
        self.shape = (n,)
        self._streams = list(zip(params.values(), random.spawn(len(params))))

    def piece(self, rows: slice) -> list[Floats]:
        n = rows.stop - rows.start
        return [
            x.distribution.simulate(stream, *(np.full(n, float(y)) for y in x.density.parameters))
            for x, stream in self._streams
        ]


class _OneAtATime(Batch):
    """A pair of rows for each param that has `ends`."""

    def __init__(self, params: Mapping[str, Varying], ends: Mapping[str, list[float]]) -> None:
        self.shape, self._params = (len(ends), 2), params
        self._ends = {name: (i, np.array(own)) for i, (name, own) in enumerate(ends.items())}

    def piece(self, rows: slice) -> list[Floats]:
        pair, side = np.divmod(np.arange(rows.start, rows.stop), 2)
        found = []
        for name, value in self._params.items():
            own, ends = self._ends.get(name, (-1, np.zeros(2)))
            found.append(np.where(pair == own, ends[side], float(value)))
        return found
