"""The checks that need the whole network."""

from __future__ import annotations

from probkb.errors import ModelError, located
from probkb.logic.models import find_model
from probkb.model.cycles import cycles_of
from probkb.model.formulas.binding import bind
from probkb.model.formulas.terms import no_value
from probkb.model.lowering.helpers import too_wide
from probkb.model.network import Network


def checked(network: Network, start: int = 0) -> Network:
    """The network, once its conditions, utilities and params' values are known to make sense.

    The variables before `start` have been checked already.
    """
    valued = network.params.valued
    discrete = network.with_params(valued) if valued else network
    wide = discrete.derived(too_wide)  # Writing their conditions out would take long.
    if network.continuous:
        from probkb.model.lowering.skeleton import skeleton

        discrete = skeleton(discrete)
    for v, cpd in enumerate(discrete.cpds[start:], start):
        if not discrete.sizes[v]:
            raise ModelError(f"{discrete.quoted(v)} has no states", cpd.place)
        if v not in wide:
            cpd.validate(discrete, v)
    discrete.derived(cycles_of)  # It raises if one has a negation.
    for utility in discrete.utilities:
        with located(utility.place):
            formula = bind(utility.sentence, discrete)
            if not utility.has_value and find_model(formula) is not None:
                raise no_value("this utility", f"where {utility.sentence}")
    return network
