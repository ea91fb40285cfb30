"""Pruning barren variables, and slicing the observed ones out of the factors that are left.

Only the ancestors of what is mentioned matter: every other CPD sums to 1. Nothing more is
pruned, since evidence that is d-separated from the question may still be impossible.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from probkb.engine._kernels.jit import Kernel, filled, vector
from probkb.model.numeric.numbers import Ints


class Order(NamedTuple):
    """An order in which to eliminate the variables of some `Tensors`, and what it costs."""

    variables: Ints  # cut short if the order was abandoned
    cost: float  # the cells of all its cliques
    widest: float  # the cells of the largest
    effort: int
    starts: Ints  # the i-th variable has the neighbours cliques[starts[i]:starts[i + 1]]
    cliques: Ints
    tree: Ints = np.zeros(0, np.int64)  # steps that improve on its buckets; it then has no cliques


class Tensors(NamedTuple):
    """The chosen factors, now called tensors, over variables numbered afresh from 0."""

    variables: Ints  # each one's number in the graph
    sizes: Ints
    mentioned: Ints  # the new number of each variable in `also`, or -1 if it was sliced away
    factors: Ints  # the network's factors come first, and these are their numbers
    starts: Ints  # tensor t has the variables scopes[starts[t]:starts[t + 1]]
    scopes: Ints
    strides: Ints  # beside each of those, its step in the factor's entries
    offsets: Ints  # where a tensor's entries start, if the graph's follow the network's
    shifts: Ints  # triples: tensor, observed variable (counted in sorted order), stride
    greedy: dict[bytes, Order]  # by stages: an order found for an estimate, until a plan takes it


@Kernel
def select(
    base_sizes: Ints,
    owned: Ints,
    base_starts: Ints,
    base_scopes: Ints,
    base_offsets: Ints,
    own: Ints,
) -> tuple[Ints, ...]:
    """`own` is four counted lists: helpers' sizes, observed, also mentioned, counted scopes."""
    n = len(base_sizes)
    at_observed = own[0] + 2
    at_also = at_observed + own[at_observed - 1] + 1
    at_scopes = at_also + own[at_also - 1] + 1
    observed, also, count = own[at_observed - 1], own[at_also - 1], own[at_scopes - 1]

    unseen, seen = -1, -2  # below these an observed variable's slot; from 0 up a new number
    label, reached = filled(n + own[0], unseen), filled(n + own[0], 0)
    firsts, at, found = filled(count + 1, at_also), at_scopes, observed
    for slot in range(observed):
        reached[slot] = own[at_observed + slot]
        label[reached[slot]] = -3 - slot
    for k in range(count):
        firsts[k], at = at + 1, at + own[at] + 1
    for first in firsts:
        for i in range(first, first + own[first - 1]):
            if label[own[i]] == unseen:
                label[own[i]], reached[found], found = seen, own[i], found + 1
    factors, theirs, done, room = filled(len(base_offsets), 0), 1, 0, len(own)
    while done < found:
        v = reached[done]
        done += 1
        for f in range(owned[min(v, n)], owned[min(v + 1, n)]):
            factors[theirs], theirs = f, theirs + 1
            room += base_starts[f + 1] - base_starts[f]
            for i in range(base_starts[f], base_starts[f + 1]):
                u = base_scopes[i]
                if label[u] == unseen:
                    label[u], reached[found], found = seen, u, found + 1

    variables, sizes = filled(found, 0), filled(found, 0)
    starts, offsets = filled(theirs + count + 1, 0), filled(theirs + count, 0)
    scopes, strides, shifts = filled(room, 0), filled(room, 0), filled(3 * room, 0)
    end, named, listed, shifted = base_offsets[len(base_offsets) - 1], 0, 0, 0
    for t in range(theirs + count):
        if t < theirs:
            first, last = base_starts[factors[t]], base_starts[factors[t] + 1]
        else:
            first = firsts[t - theirs]
            last = first + own[first - 1]
        stride = 1
        for i in range(last - 1, first - 1, -1):
            v = base_scopes[i] if t < theirs else own[i]
            size = base_sizes[v] if v < n else own[1 + v - n]
            if label[v] < seen:
                shifts[shifted], shifts[shifted + 1], shifts[shifted + 2] = t, -3 - label[v], stride
                shifted += 3
            elif size > 1:
                if label[v] == seen:
                    label[v], variables[named], sizes[named], named = named, v, size, named + 1
                scopes[listed], strides[listed], listed = label[v], stride, listed + 1
            stride *= size
        starts[t + 1] = listed
        offsets[t] = base_offsets[factors[t]] if t < theirs else end
        end += 0 if t < theirs else stride
    mentioned = filled(also, 0)
    for i in range(also):
        mentioned[i] = max(label[own[at_also + i]], -1)
    return (
        vector(variables, named),
        vector(sizes, named),
        vector(mentioned, also),
        vector(factors, theirs).copy(),
        vector(starts, theirs + count + 1),
        vector(scopes, listed),
        vector(strides, listed),
        vector(offsets, theirs + count),
        vector(shifts, shifted),
    )
