"""The last layer of the resolver: whole questions and claims.

A bare sentence asks for its probability as a question, and claims to be certain as a claim. Only
the scope can say whether `X > 3` is a sentence about a variable, or compares a param with 3.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from probkb.errors import ParseError
from probkb.logic.calls import function_word, is_term
from probkb.logic.indices import Bindings, bindings
from probkb.logic.questions import certainty, leaves
from probkb.logic.resolver import Resolver
from probkb.logic.sentences import joined, truth
from probkb.logic.tokens import pieces_of
from probkb.logic.tree import (
    And,
    Atom,
    Call,
    Claim,
    Comparison,
    Conditional,
    Connective,
    Constant,
    Each,
    Expr,
    If,
    Independence,
    Is,
    Name,
    Number,
    Or,
    Probability,
    Question,
    Xor,
    walk,
)


def number_names(expr: Expr) -> Iterator[str]:
    """The names outside any P term, if the tree were arithmetic. `p+q` has two."""
    for leaf in leaves(expr):
        if isinstance(leaf, Name):
            pieces = pieces_of(leaf.variable)
            yield from (piece.variable for piece in pieces if isinstance(piece, Name))


def has_measure(expr: Expr) -> bool:
    """Whether it has a P term, a statistic or an independence, which no sentence has."""
    return any(isinstance(part, Conditional | Independence) for part in walk(expr))


def is_surely_sentence(comparison: Comparison) -> bool:
    """Whether it has what only a sentence can: a member, a quoted name or a truth value."""
    return not has_measure(comparison) and any(
        isinstance(part, Constant | Is)
        or (isinstance(part, Name) and bool(part.indices or part.is_quoted))
        for part in walk(comparison)
    )


class QuestionResolver(Resolver):
    def question(self, expr: Expr, at: Bindings) -> Question:
        """Arithmetic over P terms, params and numbers. A sentence becomes its P term."""
        if isinstance(expr, Conditional):
            return self.number(expr, at)
        if isinstance(expr, Name):
            is_number = not (expr.is_quoted or self.scope.spelling(expr.variable))
        else:
            is_product = isinstance(expr, Call) and expr.word in self.scope.params
            is_number = is_product or is_term(expr) or isinstance(expr, If)
            if (is_number or isinstance(expr, Call)) and has_measure(expr):
                return self.number(expr, at)
        if is_number and not any(isinstance(x, Is) for x in walk(expr)):
            bound = {
                name
                for x in walk(expr)
                if isinstance(x, Each)
                for c in x.clauses
                for name in c.targets
            }
            names = set(number_names(expr)) - bound
            if all(name in self.scope.params for name in names):
                return self.number(expr, at)
        return Probability(self.sentence(expr, at))

    def claim(self, expr: Expr, at: Bindings) -> Claim:
        """Comparisons of questions, and independences, joined by connectives."""
        if not self._is_claim(expr, at):
            for part in _joined_parts(expr):
                if isinstance(part, Number):
                    raise ParseError(
                        f"{part} is a number, and not a claim: compare it, "
                        "and write decimals with a point",
                        at=part.at,
                    )
            return certainty(self.sentence(expr, at))
        match expr:
            case Comparison():
                return expr.map(lambda side: self.number(side, at))
            case Independence():
                groups = (self.spread(group, at) for group in (expr.x, expr.y, expr.given))
                return Independence(*(tuple([self._listed(*x) for x in group]) for group in groups))
            case Each():
                return self._any_or_all(And, [expr], at)
            case Call(args, word) if function_word(word) in ("any", "all"):
                return self._any_or_all(Or if function_word(word) == "any" else And, list(args), at)
            case And() | Or() | Xor():
                return self._any_or_all(type(expr), [*expr.args], at, has_own_clauses=False)
            case Connective():
                return expr.map(lambda part: self.claim(part, at))
        raise ParseError(
            f'{expr} is not a claim, which needs a comparison such as "=" or "<"', at=expr.place
        )

    def explicit(self, expr: Expr, at: Bindings) -> Claim:
        """The claim with each sentence as `P( … ) = 1`, and with its `*` and clauses as written."""
        if not self._is_claim(expr, at):
            return certainty(expr)
        if isinstance(expr, Each):
            targets = (name for clause in expr.clauses for name in clause.targets)
            at = Bindings(at.loops, at | dict.fromkeys(targets, 0))
        elif isinstance(expr, And | Or | Xor | Call):
            join = (
                type(expr)
                if isinstance(expr, And | Or | Xor)
                else Or
                if function_word(expr.word) == "any"
                else And
            )
            sentences = [part for part in expr.args if not self._is_claim(part, at)]
            claims = [part for part in expr.args if self._is_claim(part, at)]
            expr = replace(expr, args=(*[joined(join, sentences)] * bool(sentences), *claims))
        elif not isinstance(expr, Connective):
            return expr
        return expr.map(lambda part: self.explicit(part, at))

    def _listed(self, name: Expr, at: Bindings) -> Name:
        assert isinstance(name, Atom)
        return Name(self.variable(name, at), name.place)

    def _any_or_all(
        self,
        connective: type[And | Or | Xor],
        parts: list[Expr],
        at: Bindings,
        has_own_clauses: bool = True,
    ) -> Claim:
        """Sentences join first: `A or B` may be certain, though neither A nor B is."""
        sentences = [part for part in parts if not self._is_claim(part, at)]
        found = [self.claim(joined(connective, sentences), at)] if sentences else []
        for part in (part for part in parts if self._is_claim(part, at)):
            if isinstance(part, Each) and has_own_clauses:
                passes = bindings(self.register(part.clauses), at)
                found += [self.claim(part.args[0], inner) for inner in passes]
            else:
                found.append(self.claim(part, at))
        return (
            connective(tuple(found))
            if found[1:]
            else found[0]
            if found
            else certainty(truth(connective is And))
        )

    def _is_claim(self, expr: Expr, at: Bindings) -> bool:
        """Whether it is more than a sentence. Clauses make a claim of each pass."""
        if isinstance(expr, Connective):
            return any(self._is_claim(part, at) for part in expr.args)
        if type(expr) is not Comparison:
            return isinstance(expr, Each) or has_measure(expr)
        if has_measure(expr) or "≈" in expr.relations:
            return True
        whole = (
            x.variable
            for x in leaves(expr)
            if isinstance(x, Name) and self.scope.spelling(x.variable)
        )
        names = (name for name in (*whole, *number_names(expr)) if name not in at)
        return not (is_surely_sentence(expr) or any(map(self.scope.is_variable, names)))


def _joined_parts(expr: Expr) -> list[Expr]:
    if not isinstance(expr, Connective):
        return [expr]
    return [each for part in expr.args for each in _joined_parts(part)]
