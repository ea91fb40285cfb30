"""From coded rows to a graph."""

from __future__ import annotations

from random import Random

import numpy as np

from probkb.data.structure.gaps import Imputation
from probkb.data.structure.greedy import hill_climb
from probkb.data.structure.orderings import search_orderings
from probkb.data.structure.parent_sets import ParentLimits, ParentSets
from probkb.data.structure.scores import Sample, Scores
from probkb.data.structure.width import narrowed

SEARCHES = ("orderings", "greedy")
_IMPUTATIONS = 5
_MOST_ROWS = 100_000  # for the search over orderings, whose families grow with the rows
_CELLS_FOR_EM, _FEWEST_CELLS = (
    1 << 28,
    1 << 12,
)  # EM works through the tables for each row with gaps


def best_graph(
    sample: Sample, constraints: ParentLimits, score: str, search: str, seed: int, cells: float
) -> tuple[list[int], int]:
    """Each variable's parents, and how many arcs went so that inference needs no more `cells`."""
    if incomplete := int((sample.codes.min(axis=0) < 0).sum()):
        cells = min(cells, max(_CELLS_FOR_EM / incomplete, _FEWEST_CELLS))
        imputation = Imputation(sample, seed)
        sample = imputation.sample
        for _ in range(_IMPUTATIONS):
            imputation.redraw(hill_climb(ParentSets(Scores(sample, score), constraints)))
    sets = ParentSets(Scores(sample, score), constraints)
    if search == "greedy":
        parents = hill_climb(sets)
    elif sample.codes.shape[1] <= _MOST_ROWS:
        parents = search_orderings(sets, hill_climb(sets, pairs=True), Random(seed))
    else:
        fewer = ParentSets(Scores(_subsample(sample, seed), score), constraints)
        start = search_orderings(fewer, hill_climb(fewer, pairs=True), Random(seed))
        parents = hill_climb(sets, start)
    kept = narrowed(sets, parents, sample.sizes, cells)
    return kept, sum((own ^ left).bit_count() for own, left in zip(parents, kept))


def _subsample(sample: Sample, seed: int) -> Sample:
    codes, sizes, weights = sample
    rows = np.random.default_rng(seed).choice(codes.shape[1], _MOST_ROWS, replace=False)
    return Sample(codes.take(rows, axis=1), sizes, None if weights is None else weights[rows])
