"""Fitting a generalised linear model by iteratively reweighted least squares (Fisher scoring).

For Normals with one deviation, its first step is ordinary least squares.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probkb.deferred import special
from probkb.model.numeric.numbers import Floats

_MOST_STEPS, _SETTLED = 100, 1e-11


class Sample(NamedTuple):
    """The cases of one row. The `link` of `design @ coefficients + offsets` is the mean of each
    outcome, or in a Binomial, of each of its `trials`. Normals that share a `noise` share their
    deviation.
    """

    family: str  # "Normal", "Binomial" or "Poisson"
    link: str  # "logistic", "exp", or "" for none
    noise: object
    design: Floats
    offsets: Floats
    outcomes: Floats
    trials: Floats
    weights: Floats

    def predicted(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The means, and their slopes by the predictor."""
        predictor = self.design @ coefficients + self.offsets
        if self.link == "logistic":
            return special.expit(predictor), special.expit(predictor) * special.expit(-predictor)
        return (np.exp(predictor),) * 2 if self.link else (predictor, np.ones(len(predictor)))

    def score(self, coefficients: Floats, deviation: float) -> float:
        """The log likelihood, up to a constant. It is NaN if a mean is out of range."""
        means, y = self.predicted(coefficients)[0], self.outcomes
        if self.family == "Normal":
            return float(self.weights @ -(((y - means) / deviation) ** 2))
        if means.min(initial=0) < 0 or (self.family == "Binomial" and means.max(initial=0) > 1):
            return np.nan
        rest = -means if self.family == "Poisson" else special.xlog1py(self.trials - y, -means)
        return float(self.weights @ (special.xlogy(y, means) + rest))

    def linearised(self, coefficients: Floats, deviation: float) -> Floats:
        """The design and the residuals side by side, with each case scaled to unit variance."""
        means, slopes = self.predicted(coefficients)
        of_counts = means if self.family == "Poisson" else means * (1 - means)
        variances = deviation**2 if self.family == "Normal" else of_counts
        scales: Floats = np.sqrt(self.weights * self.trials / np.maximum(variances, 1e-100))
        residuals = self.outcomes / np.maximum(self.trials, 1) - means
        return np.column_stack([self.design * slopes[:, None], residuals]) * scales[:, None]


@np.errstate(all="ignore")
def likeliest(
    samples: Sequence[Sample], start: Floats
) -> tuple[Floats, dict[object, float]] | None:
    """The coefficients, and each noise's deviation. None if the cases do not settle them.

    They do not if they are too few or too much alike, or if a predictor parts them perfectly.
    """
    coefficients, deviations = start, {own.noise: 1.0 for own in samples}

    def score(at: Floats) -> float:
        return sum(own.score(at, deviations[own.noise]) for own in samples)

    for _ in range(_MOST_STEPS):
        system = np.vstack([own.linearised(coefficients, deviations[own.noise]) for own in samples])
        design, norms = system[:, :-1], np.linalg.norm(system[:, :-1], axis=0)
        if not (np.isfinite(system).all() and norms.all()):
            return None
        step, _, rank, _ = np.linalg.lstsq(design / norms, system[:, -1], rcond=1e-13)
        if rank < len(start):
            return None
        step, before = step / norms, score(coefficients)
        moves = max(abs(own.design @ step).max(initial=0) for own in samples)
        for _ in range(60):  # A step that would lose is halved.
            if score(coefficients + step) >= before - 1e-12 * abs(before):
                coefficients = coefficients + step
                break
            step /= 2
        sizes = max((abs(own.design) @ abs(coefficients)).max(initial=0) for own in samples)
        for noise in {own.noise for own in samples if own.family == "Normal"}:
            alike = [own for own in samples if own.noise == noise]
            squares = -sum(own.score(coefficients, 1) for own in alike)
            deviations[noise] = np.sqrt(squares / np.sum([own.weights.sum() for own in alike]))
            if not deviations[noise] > 1e-14 * sizes:
                return None
        if moves <= _SETTLED * sizes:
            return coefficients, deviations
    return None
