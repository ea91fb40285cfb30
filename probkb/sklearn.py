"""A scikit-learn classifier that is a learned Bayesian network. It needs the `sklearn` extra."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from probkb.api import learn
from probkb.errors import extra
from probkb.logic.words import spelled
from probkb.model.numeric.numbers import Floats
from probkb.model.variables.names import primed

base, narwhals = extra("sklearn.base", "sklearn"), extra("narwhals", "sklearn")
validation = extra("sklearn.utils.validation", "sklearn")
multiclass = extra("sklearn.utils.multiclass", "sklearn")


class BayesianNetworkClassifier(base.ClassifierMixin, base.BaseEstimator):  # type: ignore[misc,name-defined]
    """`probkb.learn` with a target: by default, tree-augmented naive Bayes.

    The parameters are those of `learn`, whose `score` is here the `criterion`. X is an array or a
    data frame, and may hold words and gaps. A value that was never seen in fitting counts as a gap.

    Once fitted, `kb_` is the knowledge base, and `target_` the name of its variable for the class.
    An array's columns are named `x0`, `x1` and so on.
    """

    def __init__(
        self,
        *,
        max_parents: int | None = None,
        criterion: str = "bic",
        smoothing: float = 1,
        require: str | Iterable[str | tuple[str, str]] = (),
        forbid: str | Iterable[str | tuple[str, str]] = (),
        states: Mapping[str, Iterable[object]] | None = None,
        bins: Mapping[str, int | Iterable[float]] | None = None,
        densities: Mapping[str, str] | None = None,
        missing: Iterable[str | float] = (),
        seed: int = 0,
    ) -> None:
        self.max_parents, self.criterion, self.smoothing = max_parents, criterion, smoothing
        self.require, self.forbid, self.seed = require, forbid, seed
        self.states, self.bins, self.densities, self.missing = states, bins, densities, missing

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the arrows and the tables."""
        title, y = getattr(y, "name", None), validation.validate_data(self, y=y)
        columns = self._columns(X, reset=True)
        validation.check_consistent_length(X, y)
        multiclass.check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        labels, taken = list(map(spelled, self.classes_.tolist())), set(columns)
        self.target_ = primed(title if title and isinstance(title, str) else "y", taken)
        columns[self.target_] = np.array(labels, object)[codes]
        options = self.get_params()
        options["score"] = options.pop("criterion")
        options["states"] = {**(self.states or {}), self.target_: labels}
        if sample_weight is not None:
            options["weights"] = primed("weight", taken)
            columns[options["weights"]] = validation._check_sample_weight(sample_weight, y)
        self.kb_ = learn(columns, target=self.target_, **options)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`."""
        validation.check_is_fitted(self)
        columns, names = self._columns(X, reset=False), self.kb_.network.names
        rows = len(next(iter(columns.values())))
        if not (used := {name: x for name, x in columns.items() if names.find(name) is not None}):
            return np.tile(list(self.kb_.distribution(self.target_).values()), (rows, 1))
        return self.kb_.predict(used, self.target_, unknown="gap", missing=self.missing).array

    def predict(self, X: Any) -> Any:
        """Each row's likeliest class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """A frame's columns keep their own types, which one array of them all would lose."""
        frame = narwhals.from_native(X, eager_only=True, pass_through=True)
        is_frame = isinstance(frame, narwhals.DataFrame) and all(frame.shape)
        checked = validation.validate_data(
            self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False
        )
        columns = [x.to_native() for x in frame.iter_columns()] if is_frame else checked.T
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(columns))])
        return dict(zip(names, columns))
