"""Upper bounds on worlds' weights that stay cheap to maximise beside a wide CPD.

A noisy-or, for one, is a short sum, but a maximum over its causes would need its whole table.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from probkb.engine.encoding.encode import literal
from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.engine.inference import Inference
from probkb.model.cpds import Decision
from probkb.model.formulas.conditions import truth_column
from probkb.tuning import TUNING


def envelope(inference: Inference, maximised: Sequence[int]) -> FactorGraph | None:
    """The factor graph with each wide CPD replaced by its `upper_bound`; None if none has one."""
    network, graph, free = inference.network, inference.factors(), set(maximised)
    wide = {
        v
        for v, own in enumerate(network.parents)
        if len(free.intersection(own)) > TUNING.wide_noisy_or
    }
    if wide:
        wide &= {scope[-1] for scope, _ in graph.unpruned_factors(maximised)}
    bounds = {v: own for v in sorted(wide) if (own := network.cpds[v].upper_bound(network))}
    if not bounds:
        return None
    unweighed = network.replacing(dict.fromkeys(bounds, Decision()))  # Every state weighs 1.
    graph = inference.under(inference.all_evidence(), unweighed).factors()
    for v, own in bounds.items():
        for formula, numbers in own:
            atom, size = literal(graph, formula), network.sizes[v]
            graph.multiply(
                (atom.variable, v), numbers.take(truth_column(atom) * size + np.arange(size))
            )
    return graph
