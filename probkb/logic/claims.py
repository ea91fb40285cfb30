"""The last layer of the resolver: whole questions and claims.

A bare sentence asks for its probability as a question, and claims to be certain as a claim. Only
the scope can say whether `X > 3` is a sentence about a variable, or compares a param with 3.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from probkb.errors import ParseError
from probkb.logic.calls import function_word, is_term
from probkb.logic.indices import Bindings, bindings
from probkb.logic.questions import certainty, params_in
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
    bound_names,
    targets_of,
    walk,
)


def number_names(expr: Expr) -> Iterator[str]:
    """The names outside any P term, if the tree were arithmetic. `p+q` has two."""
    for word in params_in(expr):
        yield from (piece.variable for piece in pieces_of(word) if isinstance(piece, Name))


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
            names = set(number_names(expr)) - bound_names(walk(expr))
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
            case Each() | And() | Or() | Xor():
                return self._joined(expr, at)
            case Call(_, word) if function_word(word) in ("any", "all"):
                return self._joined(expr, at)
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
            at = Bindings(at.loops, at | dict.fromkeys(targets_of(expr.clauses), 0))
        elif isinstance(expr, And | Or | Xor | Call):
            sentences, claims = self._sorted(expr.args, at)
            together = [joined(_connective(expr), sentences)] if sentences else []
            expr = replace(expr, args=(*together, *claims))
        elif not isinstance(expr, Connective):
            return expr
        return expr.map(lambda part: self.explicit(part, at))

    def _listed(self, name: Expr, at: Bindings) -> Name:
        assert isinstance(name, Atom)
        return Name(self.variable(name, at), name.place)

    def _joined(self, expr: Each | Call | And | Or | Xor, at: Bindings) -> Claim:
        """Sentences join first: `A or B` may be certain, though neither A nor B is."""
        connective = _connective(expr)
        sentences, claims = self._sorted([expr] if isinstance(expr, Each) else expr.args, at)
        found = [self.claim(joined(connective, sentences), at)] if sentences else []
        for part in claims:
            if isinstance(part, Each) and not isinstance(expr, Connective):
                passes = bindings(self.register(part.clauses), at)
                found += [self.claim(part.args[0], inner) for inner in passes]
            else:
                found.append(self.claim(part, at))
        if not found:  # The clauses have left nothing.
            return certainty(truth(connective is And))
        return connective(tuple(found)) if found[1:] else found[0]

    def _sorted(self, parts: Sequence[Expr], at: Bindings) -> tuple[list[Expr], list[Expr]]:
        """The parts that are mere sentences, and those that are claims."""
        sentences: list[Expr] = []
        claims: list[Expr] = []
        for part in parts:
            (claims if self._is_claim(part, at) else sentences).append(part)
        return sentences, claims

    def _is_claim(self, expr: Expr, at: Bindings) -> bool:
        """Whether it is more than a sentence. Clauses make a claim of each pass."""
        if isinstance(expr, Connective):
            return any(self._is_claim(part, at) for part in expr.args)
        if type(expr) is not Comparison:
            return isinstance(expr, Each) or has_measure(expr)
        if has_measure(expr) or "≈" in expr.relations:
            return True
        whole = filter(self.scope.spelling, params_in(expr))
        names = (name for name in (*whole, *number_names(expr)) if name not in at)
        return not (is_surely_sentence(expr) or any(map(self.scope.is_variable, names)))


def _connective(expr: Expr) -> type[And | Or | Xor]:
    """What joins the parts of a connective, of `any` or `all`, or the passes through clauses."""
    if isinstance(expr, And | Or | Xor):
        return type(expr)
    return Or if isinstance(expr, Call) and function_word(expr.word) == "any" else And


def _joined_parts(expr: Expr) -> list[Expr]:
    if not isinstance(expr, Connective):
        return [expr]
    return [each for part in expr.args for each in _joined_parts(part)]
