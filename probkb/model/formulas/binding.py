"""Binding a resolved sentence to a model's variables, which makes it a formula over numbers."""

from __future__ import annotations

from collections.abc import Callable

from probkb.errors import ModelError, UnknownName
from probkb.logic import tree
from probkb.logic.formula import (
    FALSE,
    TRUE,
    Atom,
    Formula,
    Gate,
    all_of,
    any_of,
    between,
    negate,
    odd_of,
)
from probkb.logic.tree import Compare, Count, If, Is, Sentence, Threshold
from probkb.logic.words import listed, quote, quote_state
from probkb.model.formulas.comparisons import Comparer
from probkb.model.variables.graph import Graph

_REMEMBERED_ATOMS = 1 << 15
_GATES: dict[type, Callable[[list[Formula]], Formula]] = {
    tree.And: all_of,
    tree.Or: any_of,
    tree.Xor: odd_of,
    tree.Not: lambda inputs: negate(inputs[0]),
    tree.Implies: lambda inputs: any_of([negate(inputs[0]), inputs[1]]),
    tree.Iff: lambda inputs: Gate(0b101, tuple(inputs)),
    If: lambda inputs: any_of([all_of(inputs[:2]), all_of([negate(inputs[1]), inputs[2]])]),
}


class Binder:
    """Binds sentences to one network, and remembers their atoms."""

    def __init__(self, network: Graph) -> None:
        self._network = network
        self._atoms: dict[object, Formula] = {}

    def bind(self, sentence: Sentence) -> Formula:
        if gate := _GATES.get(type(sentence)):
            known = self._atoms.get  # Most parts are atoms met before, and need no call.
            return gate(
                [
                    (type(x) is Is and known((x.variable, x.states))) or self.bind(x)
                    for x in sentence.args
                ]
            )
        if isinstance(sentence, tree.Atom):
            key = (sentence.variable, sentence.states) if type(sentence) is Is else sentence
            if (atom := self._atoms.get(key)) is None:
                if len(self._atoms) > _REMEMBERED_ATOMS:
                    self._atoms.clear()
                try:
                    atom = self._atoms[key] = self._atom(sentence)
                except UnknownName as error:
                    error.at = sentence.place
                    raise
            return atom
        if isinstance(sentence, Count):
            return between(*sentence.bounds, list(map(self.bind, sentence.args)))
        if sentence is tree.TRUE or sentence is tree.FALSE:
            return TRUE if sentence is tree.TRUE else FALSE
        if isinstance(sentence, Compare):
            if alias := self._network.aliases.get(sentence):
                return self.bind(alias)
            return Comparer(self._network, self.bind).formula(sentence)
        if sentence is tree.OTHERWISE:
            raise UnknownName(
                "otherwise is a whole condition of a row, as in P(Wet | otherwise) = 0.1",
                name="otherwise",
            )
        raise ModelError(
            f"{sentence} is a number: compare it, as in {sentence} > 0, or ask for its E"
        )

    def _atom(self, atom: tree.Atom) -> Formula:
        v = self._network.index(atom.variable)
        variable = self._network.variables[v]
        states = variable.states
        if isinstance(atom, Is):
            chosen = {variable.index(s) for s in atom.states if not variable.is_other_value(s)}
        elif isinstance(atom, Threshold):
            chosen = variable.states_where(atom)
        elif variable.true_state is not None:
            chosen = {variable.true_state}
        else:
            name = quote(variable.name)
            way = "> 0" if variable.points is not None else f"= {quote_state(states[0])}"
            raise UnknownName(
                f"{name} is not true or false, so it needs a state, as in {name} {way}"
                + f". Its states are {listed(map(quote_state, states))}" * (not variable.points),
                name=atom.variable,
            )
        return Atom(v, sum(1 << i for i in chosen), len(states))


def bind(sentence: Sentence, network: Graph) -> Formula:
    """The sentence as a formula over a network whose variables all have states."""
    return network.derived(Binder).bind(sentence)
