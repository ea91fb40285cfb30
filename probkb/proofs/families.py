"""Families of distributions, in which numbers for some unknowns pick out one member.

The families here put a probability on each possible world, and so hold every distribution. Those of
a knowledge base are in `model_families`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise, product
from math import prod
from random import Random
from typing import TypeVar

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx

from probkb.display.report import Chance, Report
from probkb.errors import TooLarge
from probkb.formats.document import Document
from probkb.logic.formula import grid, truth_table
from probkb.logic.tree import Claim, Name, Probability, Sentence
from probkb.model.cpds.joint import chain_rule
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.numeric.exact import ExactValue, Ratio, as_fraction, to_exact
from probkb.model.numeric.numbers import Bools, Ints, Objects
from probkb.proofs.best_world import States
from probkb.proofs.claims import (
    Leaf,
    Measure,
    Sign,
    groups,
    independences_of,
    provisos,
    sentences_of,
    terms_of,
)

T = TypeVar("T")
Point = Sequence[Fraction]
MAX_EVENTS = 16
_MAX_WORLDS = 1024
_INSIDE = 10  # attempts without zeros come first, since they make plainer counterexamples


class ParametricFamily:
    """A set of distributions, with one member for each valid choice of numbers for its unknowns.

    A proof needs a family that `covers` every distribution that the claim is about. A
    counterexample needs one whose members all lie `within` those.
    """

    covers = within = True
    size = 0  # how many unknowns
    identity = "multiplied out, it is an identity"

    def symbolic(self) -> tuple[Measure, list[Sign]]:
        """The measure in polynomials of the unknowns, and the conditions for it to be valid."""
        raise NotImplementedError

    def points(self, random: Random) -> Iterator[Point]:
        """Some numbers to try, simplest first. They need not all make a distribution."""
        raise NotImplementedError

    def measures(self, point: Point) -> Sequence[Measure]:
        """The member's measures. The quickest comes first, and the last is exact."""
        raise NotImplementedError

    def document(self, point: Point) -> Document:
        """The member at this point, as the contents of a knowledge base."""
        raise NotImplementedError

    def shown(self, point: Point) -> Report:
        """The member at this point, as a report for a reader."""
        raise NotImplementedError


def random_row(random: Random, size: int, attempt: int) -> list[Fraction]:
    """Probabilities that add up to 1, in tenths, or in finer steps for a long row.

    Claims often fail only at the edges, so some of the later attempts have zeros.
    """
    whole = 10 ** len(str(2 * size))
    if attempt < _INSIDE or attempt % 3 == 0:
        cuts = random.sample(range(1, whole), size - 1)
    elif attempt % 3 == 1:
        some = [0, whole, *random.choices(range(whole + 1), k=random.randint(1, size))]
        cuts = random.choices(some, k=size - 1)
    else:
        shares = random.choices(range(size), k=random.choice([1, 2, 2, 4]))
        return [Fraction(shares.count(i), len(shares)) for i in range(size)]
    return [Fraction(b - a, whole) for a, b in pairwise([0, *sorted(cuts), whole])]


def attempts(cost: int) -> range:
    """The numbers of the attempts at a counterexample, where each has this cost.

    How many there are depends on the problem alone, so that verdicts do not depend on the clock.
    """
    count = min(150, 6000 // (cost + 1))
    return range(count) if count > 2 * _INSIDE else range(_INSIDE - 1, 2 * _INSIDE)


def axes_of(network: Network) -> dict[int, int]:
    """The size of each variable that has an axis in a table of all worlds.

    An array has at most 64 axes, and a variable with one state needs none.
    """
    return {v: size for v, size in enumerate(network.sizes) if size > 1}


def truths(sentence: Sentence, network: Network) -> Bools:
    """Whether the sentence holds in each world, as an array with the network's `axes_of`."""
    return truth_table(bind(sentence, network), axes_of(network)).astype(bool)


class _WorldList:
    """Some worlds of a network, known by their places in its flattened joint table.

    `where(sentence)` and `cells(variables)` give arrays with one entry for each of these worlds.
    """

    def __init__(self, network: Network, places: Ints) -> None:
        self.network, self.places = network, places
        self._axes = axes_of(network)
        self.where = lru_cache(maxsize=1024)(self._where)

    def __len__(self) -> int:
        return len(self.places)

    def _where(self, sentence: Sentence) -> Bools:
        return truths(sentence, self.network).ravel()[self.places]

    def cells(self, variables: Sequence[int]) -> Ints:
        """The place of each world in a table of these variables, the last one fastest."""
        states, cell = grid(self._axes), np.zeros((), np.int64)
        for v in variables:
            cell = cell * self.network.sizes[v] + states.get(v, 0)
        return np.broadcast_to(cell, tuple(self._axes.values())).flat[self.places]


class WorldMeasure:
    """The measure with a weight for each listed world. The weights add up to 1."""

    def __init__(
        self, worlds: _WorldList, weights: Objects, letters: dict[str, ExactValue]
    ) -> None:
        self.network, self._worlds, self.weights = worlds.network, worlds, weights
        self._letters = letters

    def value(self, term: Leaf) -> ExactValue:
        if isinstance(term, Probability):
            where = self._worlds.where(term.sentence)
            if term.given is None:
                return self._weight(where)
            given = self._worlds.where(term.given)
            return self._weight(where & given) / self._weight(given)
        return self._letters[term.variable] if isinstance(term, Name) else to_exact(term, ())

    def joint(self, variables: Sequence[int]) -> Objects:
        cells = np.full(prod(self.network.sizes[v] for v in variables), fmpq(0), object)
        np.add.at(cells, self._worlds.cells(variables), self.weights)
        return cells

    def _weight(self, where: Bools) -> fmpq | Ratio:
        return sum(self.weights[where], fmpq(0))


class _Worlds(ParametricFamily):
    """A family whose members give a weight to each of its `worlds`.

    The weights are made from rows of probabilities, whose lengths are in `rows`. The unknowns are
    the entries of each row but its last, which is 1 minus the rest, and then the `letters`.
    """

    most_unknowns = 2 * _MAX_WORLDS

    def __init__(self, network: Network, letters: Sequence[str], within: bool) -> None:
        count = prod(network.sizes)
        if count > 1 << MAX_EVENTS:
            raise TooLarge(
                f"this is about {len(network):,} variables, and a proof for every distribution "
                f"can list the worlds of at most {MAX_EVENTS} events: let one name stand for a "
                "sentence that always appears whole"
            )
        self.network, self.letters, self.within = network, letters, within
        self.worlds = _WorldList(network, np.arange(count))

    def _set_rows(self, rows: list[int]) -> None:
        self.rows, self.size = rows, sum(rows) - len(rows) + len(self.letters)

    def _weights(self, entries: Objects) -> Objects:
        """The weight of each world, from the entries of all the rows. One row is just those."""
        return entries

    def _entries(self, unknowns: Sequence[ExactValue]) -> Objects:
        """All the rows end to end, each with its last entry filled in."""
        entries: list[ExactValue] = []
        for done, length in enumerate(self.rows):
            row = unknowns[len(entries) - done :][: length - 1]
            entries += [*row, 1 - sum(row, fmpq(0))]
        return np.fromiter(entries, object)

    def _letters(self, unknowns: Sequence[T]) -> dict[str, T]:
        return dict(zip(self.letters, unknowns[self.size - len(self.letters) :]))

    def _measure(self, unknowns: Sequence[ExactValue]) -> WorldMeasure:
        weights = self._weights(self._entries(unknowns))
        return WorldMeasure(self.worlds, weights, self._letters(unknowns))

    def symbolic(self) -> tuple[Measure, list[Sign]]:
        if len(self.worlds) > _MAX_WORLDS or self.size > self.most_unknowns:
            raise TooLarge("the claim tells too many kinds of world apart to be multiplied out")
        unknowns = list(map(Ratio, fmpq_mpoly_ctx.get(("x", self.size)).gens()))
        return self._measure(unknowns), [Sign(entry, ">=") for entry in self._entries(unknowns)]

    def points(self, random: Random) -> Iterator[Point]:
        for attempt in attempts(len(self.worlds)):
            rows = [*self.rows, *[2] * len(self.letters)]
            yield [p for length in rows for p in random_row(random, length, attempt)[:-1]]

    def measures(self, point: Point) -> Sequence[WorldMeasure]:
        return [self._measure([to_exact(x, ()) for x in point])]

    def _possible(self, point: Point) -> dict[States, Fraction]:
        """The probability of each world that is possible in the member at this point."""
        columns = (self.worlds.cells([v]).tolist() for v in range(len(self.network)))
        rows = zip(*columns, self.measures(point)[0].weights)
        return {tuple(states): as_fraction(p) for *states, p in rows if p}

    def document(self, point: Point) -> Document:
        return joint_document(self.network, self._possible(point), self._letters(point))

    def shown(self, point: Point) -> Report:
        letters = [f"{name} = {x}" for name, x in self._letters(point).items()]
        return listing(self.network, self._possible(point), letters)


def joint_document(
    network: Network, worlds: Mapping[States, Fraction], params: Mapping[str, Fraction]
) -> Document:
    """A knowledge base with tables by the chain rule, in which only these worlds are possible."""
    joint = [worlds.get(world, Fraction(0)) for world in product(*map(range, network.sizes))]
    cpds = chain_rule(network.variables, np.array(joint))
    return Document(Network(network.variables, cpds, params))


def listing(
    network: Network, worlds: Mapping[States, Fraction], notes: Sequence[str] = ()
) -> Report:
    """A table of a counterexample's possible worlds, in decimals where they lose nothing."""
    variables, is_short = network.variables, not any(10**6 % p.denominator for p in worlds.values())
    rows = [
        (*(x.states[s] for x, s in zip(variables, states)), Chance(float(p) if is_short else p))
        for states, p in worlds.items()
    ]
    others = ["Every other world has probability 0."] * (len(rows) < prod(network.sizes))
    return Report("Counterexample", [*(x.name for x in variables), "P"], rows, [*others, *notes])


class AnyWeights(_Worlds):
    """The family with one unknown for each kind of world.

    Worlds are of one kind if no sentence of the claims tells them apart, and the first of them
    stands for all. So `P(A or B) <= 1` has two kinds, and not four.
    """

    identity = "written in the probabilities of the worlds, it is an identity"

    def __init__(
        self, network: Network, claims: Sequence[Claim], letters: Sequence[str], within: bool
    ) -> None:
        super().__init__(network, letters, within)
        kinds = np.zeros(len(self.worlds), np.int64)
        for feature in self._features(claims):
            kinds = np.unique(kinds * (int(feature.max()) + 1) + feature, return_inverse=True)[1]
        self.worlds = _WorldList(network, np.sort(np.unique(kinds, return_index=True)[1]))
        self._set_rows([len(self.worlds)])

    def _features(self, claims: Sequence[Claim]) -> Iterator[Bools | Ints]:
        """Arrays over the worlds. Two worlds are of one kind if they agree in every array."""
        for sentence in sentences_of(*claims):
            yield self.worlds.where(sentence)
        for claim in independences_of(*claims):
            for group in groups(claim, self.network):
                yield self.worlds.cells(sorted(group))


class AnyTables(_Worlds):
    """The family whose unknowns are the conditional probabilities of the chain rule.

    Independences are built in, by leaving variables out of the conditions. `parents(v, others)`
    gives those of `others` that make v independent of the rest of them. Among variables that need
    equally many parents, the earliest in `last` goes last in the chain.
    """

    identity = "by the chain rule and the independences, it is an identity"
    most_unknowns = 128

    def __init__(
        self,
        network: Network,
        parents: Callable[[int, set[int]], set[int]],
        last: Sequence[int],
        letters: Sequence[str],
        within: bool,
    ) -> None:
        super().__init__(network, letters, within)
        left, rows = list(last), list[int]()
        self._positions: list[Ints] = []  # for each variable, its entry in each world
        while left:
            choices = ((v, parents(v, set(left) - {v})) for v in left)
            v, above = min(choices, key=lambda choice: len(choice[1]))
            left.remove(v)
            self._positions.append(self.worlds.cells([*sorted(above), v]) + sum(rows))
            rows += [network.sizes[v]] * prod(network.sizes[u] for u in above)
        self._set_rows(rows)

    def _weights(self, entries: Objects) -> Objects:
        certain = np.full(len(self.worlds), fmpq(1), object)
        return prod((entries[position] for position in self._positions), start=certain)


class AnyValues(ParametricFamily, Measure):
    """The family with an unknown from 0 to 1 for each P term, and nothing that relates them.

    Most members are not distributions, so it refutes nothing. But it is small, and is often enough
    for a proof.
    """

    within = False

    def __init__(self, network: Network, claims: Sequence[Claim], letters: Sequence[str]) -> None:
        terms = terms_of(*(part for claim in claims for part in (claim, *provisos(claim))))
        self.network, self.size, self._terms = network, len(terms) + len(letters), terms
        unknowns = map(Ratio, fmpq_mpoly_ctx.get(("x", self.size)).gens())
        self._unknowns = dict(zip([*terms, *map(Name, letters)], unknowns))

    def symbolic(self) -> tuple[Measure, list[Sign]]:
        values = map(self.value, self._terms)
        return self, [Sign(part, ">=") for p in values for part in (p, 1 - p)]

    def value(self, term: Leaf) -> ExactValue:
        return to_exact(term, ()) if isinstance(term, Fraction) else self._unknowns[term]
