"""A fact: a sentence told to be true, or told with a weight."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

from probkb.errors import ModelError
from probkb.logic.convert import SentenceLike, as_sentence
from probkb.logic.sentences import conjuncts, negation
from probkb.logic.tree import Is, Name, Sentence
from probkb.logic.words import listed, number_text, quote, quote_state, spelled
from probkb.model.building.resolution import resolved, within_text
from probkb.model.network import Network
from probkb.model.numeric.entries import number_of
from probkb.model.numeric.rows import checked_row
from probkb.model.variables.names import repeated


@dataclass(frozen=True)
class Fact:
    """`weights` go with the sentence holding and failing, or with `states` if it is a variable.

    A `likelihood` multiplies each case by its weight. A `probability` is Jeffrey's rule: the
    cases end up with these probabilities.
    """

    sentence: Sentence
    kind: Literal["hard", "likelihood", "probability"] = "hard"
    weights: tuple[Fraction, ...] = ()
    states: tuple[str, ...] = ()
    after: int = field(default=0, compare=False, kw_only=True)  # so many reports came before it

    def __post_init__(self) -> None:
        """What can be checked without a network. `checked_fact` does the rest."""
        if self.kind not in ("hard", "likelihood", "probability"):
            raise ModelError(
                f'a fact\'s kind is "hard", "likelihood" or "probability", not {self.kind!r}'
            )
        for part in (self.weights, self.states):
            if not _is_list(part) or isinstance(part, set | frozenset) or hasattr(part, "items"):
                raise ModelError(f"a fact's weights and states are tuples, not {part!r:.60}")
        weights, states = tuple(map(_weight, self.weights)), tuple(map(spelled, self.states))
        if self.kind == "hard" and (weights or states):
            raise ModelError('a hard fact has no weights: give the kind, such as "likelihood"')
        if self.kind != "hard" and (not weights or (states and len(states) != len(weights))):
            raise ModelError(f"a {self.kind} needs a weight for each case")
        if (twice := repeated(states)) is not None:
            raise ModelError(f"a fact names the state {quote_state(twice)} twice")
        object.__setattr__(self, "sentence", as_sentence(self.sentence))
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "states", states)

    def cases(self) -> list[Sentence]:
        """The sentences that the weights go with. They exclude one another and cover all."""
        if self.states and isinstance(self.sentence, Name):
            return [Is(self.sentence.variable, (state,)) for state in self.states]
        return [self.sentence, negation(self.sentence)]

    def __str__(self) -> str:
        """The fact as it follows `tell` in a `.kb` file."""
        weights = list(map(number_text, self.weights))
        if self.states:
            pairs = (f"{quote_state(s)}: {w}" for s, w in zip(self.states, weights))
            return f"{self.sentence} {self.kind} {{{', '.join(pairs)}}}"
        if self.kind == "hard":
            return str(self.sentence)
        shown = " : ".join(weights) if self.kind == "likelihood" else weights[0]
        return f"{self.sentence} {self.kind} {shown}"

    def __repr__(self) -> str:
        return f"<Fact {self}>"


def make_fact(
    network: Network, told: SentenceLike, likelihood: Any = None, probability: Any = None
) -> Fact:
    """The fact that `tell`'s arguments describe."""
    if likelihood is not None and probability is not None:
        raise ModelError("tell a likelihood or a probability, not both")
    given = probability if likelihood is None else likelihood
    kind: Literal["probability", "likelihood"] = (
        "probability" if likelihood is None else "likelihood"
    )
    if isinstance(given, set | frozenset):
        raise ModelError(f"a set has no order: give the {kind} as a tuple, or a weight by state")
    if hasattr(given, "items"):
        given = dict(given.items())
    if isinstance(given, Mapping) and isinstance(told, str) and told in network.names.exact:
        told = Name(told)
    written = as_sentence(told)
    with within_text(told):
        network, sentence = resolved(
            network, lambda by: by.sentence(written, by.start), lasting=True
        )
    network.mentioned(sentence)  # It raises for a param, which is a number by the time of binding.
    if given is None:
        return Fact(sentence)
    states: tuple[str, ...] = ()
    if isinstance(given, Mapping) or _lists_states(network, sentence, given):
        sentence, states, given = _by_state(network, sentence, given)
    elif not _is_list(given) and kind == "probability":
        if not 0 <= (p := _weight(given)) <= 1:
            raise ModelError(f"a probability is from 0 to 1, not {number_text(p)}")
        given = p, 1 - p
    elif kind == "probability" and len(given) != 2:
        raise ModelError("give the probabilities of true and of false, or one for each state")
    elif not _is_list(given) or len(given) != 2:
        raise ModelError(
            "a likelihood is a pair (if true, if false), such as 4 : 1, or a weight for each "
            "state of a variable. To set how probable the sentence is, tell a probability"
        )
    weights = list(map(_weight, given))
    if kind == "probability":
        weights = checked_row(weights, lambda: f"the probability told for {sentence}")
    elif not any(weights):
        raise ModelError(f"the likelihoods of {sentence} are all 0: one must be positive")
    return Fact(sentence, kind, tuple(map(Fraction, weights)), states)


def sentences_of(
    facts: Sequence[Fact], asked: Sequence[Sentence], given: Sentence | None
) -> tuple[list[Sentence], list[Sentence]]:
    """What is asked or softly told, and the conjuncts of all that is certain."""
    certain = [part for fact in facts if fact.kind == "hard" for part in conjuncts(fact.sentence)]
    others = [*asked, *(fact.sentence for fact in facts if fact.kind != "hard")]
    return others, [*certain, *conjuncts(given)]


def checked_fact(network: Network, fact: Fact) -> Fact:
    """A copy of the fact, as `make_fact` would have made it."""
    weights = dict(zip(fact.states, fact.weights)) or fact.weights
    return make_fact(network, fact.sentence, **({fact.kind: weights} if weights else {}))


def _is_list(given: object) -> bool:
    sized = hasattr(given, "__len__") and getattr(given, "ndim", 1) > 0
    return sized and not isinstance(given, str)


def _lists_states(network: Network, sentence: Sentence, given: object) -> bool:
    """A list for a variable that is not true or false can only follow the order of its states."""
    if not (_is_list(given) and isinstance(sentence, Name)):
        return False
    return network.variable(sentence.variable).true_state is None


def _by_state(
    network: Network, sentence: Sentence, given: Any
) -> tuple[Sentence, tuple[str, ...], list[object]]:
    if not isinstance(sentence, Name) or network.index(sentence.variable) in network.continuous:
        raise ModelError(f"a weight for each state needs a discrete variable, not {sentence}")
    variable = network.variable(sentence.variable)
    if isinstance(given, Mapping):
        weights = {variable.index(spelled(state)): weight for state, weight in given.items()}
    else:
        weights = dict(enumerate(given))
    if not len(given) == len(weights) == len(variable.states):
        raise ModelError(
            f"give one weight for each state of {quote(variable.name)}: "
            f"{listed(map(quote_state, variable.states))}"
        )
    return Name(variable.name), variable.states, [weights[i] for i in sorted(weights)]


def _weight(value: object) -> Fraction:
    number = number_of(value)
    if number < 0:
        raise ModelError(f"a weight is a number of 0 or more, not {value}")
    return number
