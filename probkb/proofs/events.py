"""The variables that some claims are about, when no model says what they are."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from probkb.errors import ModelError, ParseError
from probkb.logic.sentences import atoms, equals, joined, names_in, replaced, truth
from probkb.logic.tree import (
    OTHERWISE,
    And,
    Atom,
    Claim,
    Compare,
    Expr,
    Is,
    Name,
    Or,
    Sentence,
    Threshold,
    walk,
)
from probkb.logic.words import NUMERAL, listed, number_in, number_text, numeral, quote
from probkb.model.cpds import uniform
from probkb.model.network import Network
from probkb.model.variables.names import folded
from probkb.model.variables.variable import BOOLEAN, Variable
from probkb.proofs.claims import interventions_of, mentions_of, params_of, sentences_of


def with_equations(claims: Sequence[Claim]) -> list[Claim]:
    """The claims, where `X = Y` compares two variables if Y is a variable in any of them."""
    names = {x for x in names_in(*mentions_of(*claims)) if not NUMERAL.fullmatch(x)}
    letters = set(params_of(*claims))

    def meaning(atom: Is) -> Sentence:
        if (number := number_in(atom.variable)) is not None and not atom.states[1:]:
            if (other := number_in(atom.states[0])) is not None:
                return truth(number == other)
            return meaning(Is(atom.states[0], (atom.variable,)))
        numbers = {state: number_in(state) for state in atom.states if state not in names}
        states = [
            state if x is None or "/" not in state else number_text(x)
            for state, x in numbers.items()
        ]
        for state in (state for state, number in numbers.items() if number is None):
            has_names = (names | letters).intersection(re.split("[-+/]|^[0-9.]+", state))
            if has_names or re.fullmatch(r"[0-9.]+(\+[0-9.]+)+", state):
                raise ModelError(
                    f"without a model, {atom} could name a state or a number to work out: "
                    "compare with a state, a decimal or one variable"
                )
        cases = [equals(Name(atom.variable), Name(x)) for x in atom.states if x in names]
        return joined(Or, [*cases, *[Is(atom.variable, tuple(states), atom.at)] * bool(states)])

    written = (atom for sentence in sentences_of(*claims) for atom in atoms(sentence))
    meanings: dict[Expr, Expr] = {atom: meaning(atom) for atom in written if isinstance(atom, Is)}
    return [replaced(claim, meanings) for claim in claims]


def variables_in(claims: Sequence[Claim], model: Network | None = None) -> Network:
    """A network of the variables that the claims mention, with tables that mean nothing.

    The variables of a `model` keep their states. Any other's are guessed from what the claims say.
    """
    for done in interventions_of(*claims):
        raise ModelError(
            f"do({done}) needs a graph that says what causes what: claim it of a model, "
            "for its own numbers or for any"
        )
    about: dict[str, list[Sentence]] = defaultdict(list)
    equal: dict[str, set[str]] = {}  # the variables that a chain of equations joins to each
    for part in _atoms_and_equations(sentences_of(*claims)):
        if isinstance(part, Atom):
            name = part.variable
            if model is not None and (v := model.names.find(name)) is not None:
                name = model.variables[v].name
            about[name].append(part)
        else:
            group = {x for name in names_in(part) for x in equal.get(name, [name])}
            equal |= dict.fromkeys(group, group)
    if model is None:
        names = names_in(*mentions_of(*claims))
        has_otherwise = OTHERWISE in walk(And(tuple(claims)))
        _refuse_notation(names + ["otherwise"] * has_otherwise)
        groups = ([x for x in names if x in equal[name]] if name in equal else [] for name in names)
        variables = [_variable(name, about, group) for name, group in zip(names, groups)]
    else:
        known = (model.variables[v] for v in model.mentioned(*mentions_of(*claims)))
        variables = [x if x.states else _variable(x.name, about) for x in known]
    return Network(variables, [uniform(len(x.states)) for x in variables])


def _atoms_and_equations(parts: Sequence[Expr]) -> Iterator[Expr]:
    """Each equation between two variables, such as `X = Y`, and each atom outside those."""
    for part in parts:
        match part:
            case Atom() | Compare((Name(), Name()), ("=" | "!=",)):
                yield part
            case _:
                yield from _atoms_and_equations(part.args)


def _refuse_notation(names: Collection[str]) -> None:
    """Refuse a name that is more likely a textbook's notation, as in `P(AB)` or `P(A-B)`.

    Any word names an event, so a true claim would otherwise be refuted.
    """
    for name in names:
        others = set(names) - {name}
        pieces = set(re.split("[-+/.]", name))
        if name in ("Ω", "otherwise"):
            reading = 'the certain event: write "true"'
        elif pieces & others:
            reading = 'a sentence: write "not", "and", "or" or "given"'
        elif len(name) > 1 and set(re.findall(r"\D\d*|\d+", name)) <= others:
            reading = 'a conjunction: write "and"'
        else:
            continue
        raise ParseError(f"{name} could be an event of its own, or {reading}, or rename the event")


def _variable(
    name: str, about: Mapping[str, list[Sentence]], equal: Sequence[str] = ()
) -> Variable:
    """The variable that suits what is said `about` a name.

    It is an event, or else it has the states that are named, and others that stand for the rest.
    Variables that may be `equal` share their states, with enough others for all of them to differ.
    """
    mentions = [atom for each in equal or [name] for atom in about[each]]
    named = list(dict.fromkeys(s for atom in mentions if isinstance(atom, Is) for s in atom.states))
    bounds = {atom.value for atom in mentions if isinstance(atom, Threshold)}
    is_event = any(not isinstance(atom, Is | Threshold) for atom in mentions)
    are_truths = all(folded(state) in BOOLEAN for state in named) and (named or not equal)
    if is_event and equal and named and not are_truths:
        raise ModelError(
            f"{listed(map(quote, equal))} are compared as variables, but one is an event and one "
            "has named states: give the state a name that no variable has"
        )
    if is_event or (are_truths and not bounds):
        return Variable(name)
    values = sorted(bounds | {numeral(state) for state in named if NUMERAL.fullmatch(state)})
    words = [state for state in named if not NUMERAL.fullmatch(state)]
    spares = range(1, len(equal or [name]) + 1)
    if not bounds:
        other = "other"
        while any(re.fullmatch(rf"{other}\d*", word) for word in words):
            other += "_"
        others = (f"{other}{i}" if equal else other for i in spares)
        return Variable(name, (*map(number_text, values), *words, *others))
    between = [a + (b - a) / 2**i for a, b in pairwise(values) for i in spares]
    beyond = [x for i in spares for x in (values[0] - i, values[-1] + i)]
    states = tuple(map(number_text, sorted(values + between + beyond)))
    if words or not all(map(NUMERAL.fullmatch, states)):
        raise ModelError(f"without a model, compare {quote(name)} only with decimals, such as 2.5")
    return Variable(name, states)
