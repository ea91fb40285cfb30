"""Holding a knowledge base, or anyone's function, against the laws of probability."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import chain, product
from math import prod
from numbers import Rational
from random import Random
from typing import SupportsFloat

import sympy
from sympy.logic.boolalg import Boolean, BooleanFunction

from probkb.errors import ModelError, whole_number
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.convert import as_sentence
from probkb.logic.symbolic import to_sympy
from probkb.logic.tree import Comparison, Probability
from probkb.model.numeric.exact import as_fraction
from probkb.proofs.axioms import MAX_WORLDS
from probkb.proofs.claims import terms_of
from probkb.proofs.laws import LAWS, Case, Law, Violation, run_laws
from probkb.testing.vocabulary import CONNECTIVES, Connective, Symbols, arity, atoms_by_variable

_MOST_ATOMS = 6
# The other laws never look inside a sentence, so they would let `>>` mean anything at all.
_EQUIVALENCE = Law("equivalence", "P(A) = P(B)")


def assert_axioms(
    p: KnowledgeBase | Callable[[Boolean], SupportsFloat],
    symbols: Symbols | None = None,
    *,
    conditional: Callable[[Boolean, Boolean], SupportsFloat] | None = None,
    connectives: Sequence[Connective] = CONNECTIVES,
    examples: int | None = None,
    tolerance: float = 1e-9,
    seed: int = 0,
) -> None:
    """Fail, with a small counterexample, if `p` breaks a law of probability.

    `p` is a knowledge base, or a function from a sympy sentence over `symbols` to a number.
    With `conditional(a, b)`, for P(a | b), the product rule and its kin are tried too.

    It tries non-negativity, certainty, additivity, complement, inclusion-exclusion and
    marginalisation, and that equivalent sentences are equally probable. Sentences grow from one
    atom to about six, and a counterexample is shrunk before it is shown. Then each world is tried
    as a conjunction: all of them up to 512, and `examples` seeded ones past that. Passing is
    evidence, not proof. sympy simplifies as it builds, so your function may be given `sympy.true`
    or `sympy.false`.

    - `connectives` are the sympy classes to build with. The laws themselves use the first three.
    - `examples` is how many times each law is tried: 100, or 20 for a knowledge base.
    - `tolerance` is how far the two sides may differ. Use 0 for a function that gives fractions.
    - The same `seed` tries the same sentences. Only it and `examples` apply to a knowledge base.
    """
    __tracebackhide__ = True
    if examples is not None:
        examples = whole_number(examples, "examples", 1)
    if isinstance(p, KnowledgeBase):
        if not (checks := p.check_axioms(sentences=examples or 20, seed=seed)):
            raise AssertionError(str(checks))
        return
    if not callable(p) or symbols is None:
        raise ModelError(
            "give a knowledge base, or a function and its symbols: assert_axioms(p, [A, B, C])"
        )
    subject, random = _Functions(p, conditional, tolerance), Random(seed)
    variables = atoms_by_variable(symbols)
    atoms = list(chain(*variables))
    laws = [law for law in LAWS if conditional or not law.is_conditional] + [_EQUIVALENCE]

    def cases(count: int) -> Iterator[Case]:
        for i in range(count):
            most = 1 + i * _MOST_ATOMS // count
            some = [_sentence(random, atoms, connectives, random.randint(1, most)) for _ in "ABC"]
            yield from (_case(law, some) for law in laws)
        # A sentence adds up many worlds, and so hides one that is below 0.
        for world in _worlds(variables, random, count):
            yield from (_case(law, [world]) for law in LAWS if law.arity == 1)

    smallest, waiting = None, cases(examples or 100)
    while violation := run_laws([subject], waiting, (_ImpossibleCondition,)).violation:
        smallest, waiting = violation, _smaller_cases(violation)
    if smallest:
        raise AssertionError(_message(smallest, subject))


class _ImpossibleCondition(Exception):
    """Not ImpossibleEvidence: an error from the functions under test must reach the user."""


class _Functions:
    """Someone's functions. They are given sympy's own classes, and asked each thing once."""

    def __init__(
        self,
        p: Callable[..., SupportsFloat],
        conditional: Callable[..., SupportsFloat] | None,
        tolerance: float,
    ) -> None:
        self._p, self._conditional, self._tolerance = p, conditional, tolerance
        self._value = cache(self._call)

    def p(self, term: Probability) -> Fraction | float:
        if term.given is not None and self.p(Probability(term.given)) <= self._tolerance:
            raise _ImpossibleCondition
        return self._value(_plain(term))

    def within_tolerance(
        self, claim: Comparison, left: Fraction | float, right: Fraction | float
    ) -> bool:
        return -self._tolerance <= left - right <= self._tolerance

    def _call(self, arguments: tuple[Boolean, ...]) -> Fraction | float:
        function = self._p if len(arguments) == 1 else self._conditional
        assert function is not None
        try:
            value = function(*arguments)
        except Exception as error:
            error.add_note(f"while working out {_call_text(arguments)}")
            raise
        if isinstance(value, Rational):
            return as_fraction(value)
        try:
            return float(value)
        except (TypeError, ValueError):
            raise AssertionError(f"{_call_text(arguments)} is {value!r}, not a number") from None


def _case(law: Law, sentences: list[Boolean]) -> Case:
    if law is _EQUIVALENCE:
        sentences = [sentences[0], sympy.to_nnf(sentences[0], simplify=False)]
    return law, list(map(as_sentence, sentences[: law.arity]))


def _smaller_cases(violation: Violation) -> Iterator[Case]:
    law, sentences = violation.law, list(map(to_sympy, violation.sentences))
    for i, sentence in enumerate(sentences[:1] if law is _EQUIVALENCE else sentences):
        for smaller in _smaller(sentence):
            yield _case(law, [*sentences[:i], smaller, *sentences[i + 1 :]])


def _message(violation: Violation, subject: _Functions) -> str:
    law, sentences, left, right = violation
    meanings = ", ".join(f"{name} := {s}" for name, s in zip("ABC", sentences))
    terms = terms_of(law.instance(sentences))
    values = dict.fromkeys(f"  {_call_text(_plain(t))} = {subject.p(t)}" for t in terms)
    sides = f"with {meanings}, the sides are {left} and {right}, from"
    return "\n".join([f"{law.name} fails: {law.statement}", sides, *values])


def _plain(term: Probability) -> tuple[Boolean, ...]:
    return tuple(to_sympy(part) for part in (term.sentence, term.given) if part is not None)


def _call_text(arguments: tuple[Boolean, ...]) -> str:
    """In words, since sympy's `p(A | B)` would be read as "given"."""
    words = ", ".join(str(as_sentence(sentence)) for sentence in arguments)
    return f"{'p' if len(arguments) == 1 else 'conditional'}({words})"


def _sentence(
    random: Random, atoms: list[Boolean], connectives: Sequence[Connective], size: int
) -> Boolean:
    """A sentence of about `size` atoms."""
    if size <= 1:
        return random.choice(atoms)
    connective = random.choice(connectives)
    first = size - 1 if arity(connective) == 1 else random.randint(1, size - 1)
    sizes = [first, size - first, 1][: arity(connective)]
    return connective(*(_sentence(random, atoms, connectives, each) for each in sizes))


def _worlds(variables: list[list[Boolean]], random: Random, count: int) -> Iterator[Boolean]:
    """Every world as a conjunction, or `count` of them if there are too many."""
    literals = [atoms if atoms[1:] else [atoms[0], sympy.Not(atoms[0])] for atoms in variables]
    if prod(map(len, literals)) <= MAX_WORLDS:
        return (sympy.And(*world) for world in product(*literals))
    return (sympy.And(*map(random.choice, literals)) for _ in range(count))


def _smaller(sentence: Boolean) -> Iterator[Boolean]:
    """The sentence with one connective replaced by one of its operands."""
    if isinstance(sentence, BooleanFunction):
        parts = sentence.args
        yield from parts
        for i, part in enumerate(parts):
            for smaller in _smaller(part):
                yield sentence.func(*parts[:i], smaller, *parts[i + 1 :])
