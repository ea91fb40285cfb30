"""Where sentences cut the variables that have no list of states."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from probkb.errors import ModelError, located
from probkb.logic.sentences import atoms
from probkb.logic.tree import Atom, Is, Sentence, Threshold
from probkb.logic.words import number_in, number_text, quote
from probkb.model.continuous.discretised import ends_in
from probkb.model.distributions.counts import HALF
from probkb.model.network import Network
from probkb.model.variables.variable import Variable


class CutPoint(NamedTuple):
    """Where a variable is cut. An `observed` value becomes a state, weighed by its density."""

    variable: int
    value: Fraction
    observed: bool = False


def thresholds(network: Network, sentence: Sentence, named: bool = True) -> Iterator[CutPoint]:
    """A model may not use `named` intervals, since any question could cut one in two."""
    for atom in atoms(sentence):
        v = network.names.find(atom.variable)
        if v is not None and not network.sizes[v]:
            yield from (CutPoint(v, x) for x in _values(atom, network.variables[v], named))


def reading(network: Network, sentence: Sentence) -> CutPoint | None:
    """The variable and value of `Temp = 38.2` or `Calls = 3`, if the sentence is such."""
    if type(sentence) is Is and len(sentence.states) == 1:
        v, value = network.names.find(sentence.variable), number_in(sentence.states[0])
        if v is not None and not network.sizes[v] and value is not None:
            return CutPoint(v, value, observed=True)
    return None


def cut_points(
    network: Network, sentences: Iterable[Sentence], certain: Iterable[Sentence]
) -> set[CutPoint]:
    """Those of a question. Only what is `certain` may be a reading of a continuous variable."""
    points = {point for each in sentences for point in thresholds(network, each)}
    for sentence in certain:
        read = reading(network, sentence)
        is_density = read and not network.variables[read.variable].is_count
        points.update([read] if read and is_density else thresholds(network, sentence))
    return points


def own_points(network: Network) -> dict[int | None, set[CutPoint]]:
    """Those of each CPD with such a parent, by its variable, and under None the utilities'."""
    found: dict[int | None, set[CutPoint]] = {None: set()}
    for v in sorted({child for u in network.continuous for child in network.children[u]}):
        cpd, found[v] = network.cpds[v], set()
        places = {own.sentence: own.place for own in cpd.conditions}
        for sentence in cpd.sentences:
            with located(places.get(sentence, cpd.place)):
                found[v].update(thresholds(network, sentence, named=False))
    for utility in network.utilities:
        with located(utility.place):
            found[None].update(thresholds(network, utility.sentence, named=False))
    return found


def _values(atom: Atom, variable: Variable, named: bool) -> list[Fraction]:
    """A whole number is cut off halfway to the next, so no value lies on a cut."""
    if isinstance(atom, Threshold):
        if not variable.is_whole:
            return [atom.value]
        is_after = atom.relation in (">", "<=")
        return [math.floor(atom.value) + HALF if is_after else math.ceil(atom.value) - HALF]
    if not isinstance(atom, Is):
        error = _refusal(atom, variable)
        if not named:
            error.message += ". A parent that only a formula uses needs no place after the bar"
        raise error
    values = list[Fraction]()
    for state in atom.states:
        ends = ends_in(state) if named else None
        if variable.is_count and (value := number_in(state)) is not None:
            ends = [value, value]
        if ends is None:
            raise _refusal(atom, variable)
        if variable.is_whole:
            lows = [math.ceil(x) - HALF for x in ends[:-1]]
            ends = lows + [math.floor(x) + HALF for x in ends[-1:]]
        values += ends
    return values


def _refusal(atom: Atom, variable: Variable) -> ModelError:
    name = quote(atom.variable)
    values = [number_in(state) for state in atom.states] if isinstance(atom, Is) else []
    if not values or values[0] is None or variable.is_count:
        what = f"{atom} names no number" if values else "it is not true or false"
        return ModelError(
            f"{name} is {variable.sort}, so {what}: compare it with a number, "
            f"as in {name} > 0 or 0 < {name} <= 1"
        )
    at = number_text(values[0])
    return ModelError(
        f"{name} is continuous, so {atom} has probability 0. One value has a meaning only as "
        f'a certain fact, or joined to the condition by "and". Here, give a range: {name} > {at}'
    )
