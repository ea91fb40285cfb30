"""`do`: setting variables by force, which cuts them off from their parents."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

from probkb.errors import ModelError
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Atom, Is, Not, Sentence
from probkb.logic.words import NUMERAL, listed, numeral, quote
from probkb.model.cpds import TabularCPD
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.model.numeric.numbers import Exact
from probkb.model.variables.variable import Variable


def intervene(network: Network, do: Sentence) -> Network:
    """The network in which each variable named has no parents, and the state given for certain."""
    settings: dict[int, tuple[Variable, int]] = {}
    for literal in conjuncts(do):
        v, setting = _setting(network, literal)
        if settings.setdefault(v, setting) != setting:
            raise ModelError(f"do sets {quote(setting[0].name)} to two states: choose one")
    cpds = {
        v: TabularCPD(
            (), Exact([[Fraction(i == state) for i in range(len(variable.states))]]), is_forced=True
        )
        for v, (variable, state) in settings.items()
    }
    return network.replacing(cpds, {v: variable for v, (variable, _) in settings.items()})


def settings_above(network: Network, sentences: Iterable[Sentence]) -> str:
    """What `do` has set among the variables that the sentences depend on, as text."""
    return listed(
        network.variables[v].literal(int(cpd.numbers.exact.argmax()))
        for v in sorted(network.ancestors(network.mentioned(*sentences)))
        if (cpd := network.cpds[v]).is_forced
    )


def _setting(network: Network, literal: Sentence) -> tuple[int, tuple[Variable, int]]:
    atom = literal.args[0] if isinstance(literal, Not) else literal
    if isinstance(atom, Atom) and (v := network.index(atom.variable)) not in network.continuous:
        states = bind(literal, network)[1]
        if isinstance(states, int) and states.bit_count() == 1:
            return v, (network.variables[v], states.bit_length() - 1)
    elif isinstance(literal, Is) and NUMERAL.fullmatch(",".join(literal.states)):
        value, variable = numeral(literal.states[0]), network.variables[v]
        if variable.is_whole and (value < 0 or value.denominator > 1):
            raise ModelError(f"{literal} cannot be done: a count is a whole number from 0 up")
        return v, (Variable(variable.name, literal.states, (value,)), 0)
    raise ModelError(
        f"do sets each variable to one state, as in {{'Weather': 'rain'}} or "
        f'"Sprinkler, not Rain"; {literal} does not'
    )
