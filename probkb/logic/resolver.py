"""The resolver: it settles all that the parser had to leave open, by looking names up in a scope.

Its result has only plain variables, grouped arithmetic and known functions. Resolving that again
changes nothing, so a statement can be written out first, and resolved again once states are known.

A declared name always wins. So `D1+D2` is a variable if one is so named, in `A = B` a state of A
comes before a variable B, and `E(1 - p)` is a product if E is a param.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from fractions import Fraction
from functools import partial
from operator import is_
from typing import TypeVar

from probkb.errors import ModelError, ParseError
from probkb.logic.arithmetic import check_size, evaluate, fraction_of, has_only_numbers, holds
from probkb.logic.calls import COUNTS, STATISTICS, TERM_FUNCTIONS, function_word, is_term
from probkb.logic.indices import Bindings, Value, set_value, value_text
from probkb.logic.members import FIXED_ARGUMENTS, Expander, several
from probkb.logic.precedence import as_atoms, as_event, grouped
from probkb.logic.questions import leaves
from probkb.logic.sentences import flipped, joined, negation, truth
from probkb.logic.tokens import pieces_of
from probkb.logic.tree import (
    OTHERWISE,
    ZERO,
    And,
    Arithmetic,
    Atom,
    Call,
    Compare,
    Comparison,
    Conditional,
    Connective,
    Constant,
    Count,
    Each,
    Expr,
    If,
    In,
    Is,
    Listing,
    Name,
    Not,
    Number,
    Or,
    Row,
    Run,
    Sentence,
    Statistic,
    Text,
    Threshold,
    walk,
)
from probkb.logic.words import NUMERAL, number_in, number_text, numeral, quote_index, unquote

T = TypeVar("T")


class Where(Enum):
    """Where arithmetic stands."""

    SENTENCE = "In a comparison or a definition, where `^` may have been meant as xor."
    TERM = "In a statistic or a utility."
    NUMBER = "In a row, or outside any P( … ). Only a scope that `has_formulas` has variables here."


class Resolver(Expander):
    """Each method takes a tree and the bindings `at` which to resolve it."""

    # ---- Sentences

    def sentence(self, expr: Expr, at: Bindings) -> Sentence:
        """A whole sentence. Like its commas, a `*` or clauses at its top mean "and"."""
        if type(expr) is And:
            parts = [self.sentence(part, at) for part in expr.args]
            return expr if all(map(is_, parts, expr.args)) else joined(And, parts)
        if type(expr) is Each or (isinstance(expr, Atom) and expr.variable.endswith("]")):
            return joined(And, [self.one(*each) for each in self.instances(expr, at)])
        return self.one(expr, at)

    def one(self, expr: Expr, at: Bindings) -> Sentence:
        """A part of a sentence. A term is left for the caller to refuse, or to use."""
        match expr:
            case Is():
                return self._is(expr, at)
            case Connective(args) | Count(args):
                parts = [self.one(part, at) for part in args]
                if all(map(is_, parts, args)):
                    return expr
                return negation(*parts) if type(expr) is Not else replace(expr, args=tuple(parts))
            case Name():
                name = self.variable(expr, at)
                term = None if expr.indices or name.isidentifier() else self._word(name, at)
                if term and not (isinstance(term, Name) or _is_closed(term)):
                    return term
                is_plain = name == expr.variable and not (expr.written or expr.indices)
                return expr if is_plain else Name(name, expr.at)
            case Threshold(_, relation, value):
                left = self._left(expr, at)
                return self._compare(left, relation, Number(value), at)
            case Compare((left, right), (relation,)):
                sides = (self.term(side, at, Where.SENTENCE) for side in (left, right))
                return self._compare(next(sides), relation, next(sides), at)
            case Comparison():
                return self.one(as_atoms(expr), at)
            case In((item, collection)):
                return self._in(item, collection, at)
            case Call(_, word) if function_word(word) in ("any", "all", *COUNTS):
                return self._count(expr, at)
            case Call(_, "do"):
                raise ParseError(
                    "an intervention is not part of a sentence: write P(Y | do(X), Z)",
                    tip=", or pass it as do= or --do",
                    at=expr.at,
                )
            case Each():
                raise several(expr.text, expr.place)
            case Number(written=written) if written:
                return as_event(expr)
            case Constant():
                is_declared = expr is OTHERWISE and self.scope.spelling("otherwise")
                return Name("otherwise") if is_declared else expr
        return self.term(expr, at, Where.SENTENCE)

    def condition(self, given: Expr | None, at: Bindings) -> Sentence | None:
        """A row's condition. There `otherwise` means the other cases, whatever is declared."""
        return given if given is None or given is OTHERWISE else self.sentence(given, at)

    def definition(self, expr: Expr, at: Bindings) -> Expr:
        """What follows `:=`: a sentence, a term, or a choice between variables or words."""
        if isinstance(expr, Number) and not self.scope.spelling(expr.written):
            return expr
        if isinstance(expr, Name) and not expr.indices:
            spelling = self.scope.spelling(word := expr.variable)
            if not spelling or (word in at and spelling != word):
                return self._word(word, at) or self.sentence(expr, at)
        return self.sentence(expr, at)

    def _left(self, atom: Atom, at: Bindings) -> Expr:
        """What stands left of an atom's relation: a variable, an index's value, or a term."""
        name = self.variable(atom, at)
        is_numbered = NUMERAL.fullmatch(name) and self.scope.is_numbered
        if is_numbered or self.scope.spelling(name) == name:
            return Name(name, atom.place)
        return self._word(name, at) or Name(name, atom.place)

    def _is(self, atom: Is, at: Bindings) -> Sentence:
        """`rain = Weather` is turned round, and `A = B` or `A = B+1` may compare terms."""
        scope, name = self.scope, self.variable(atom, at)
        states = tuple([self.state(state, at) for state in atom.states]) if at else atom.states
        plain = Is(name, states, atom.at) if at or atom.indices else atom
        is_exact, has_state = scope.spelling(name) == name, scope.has_state(name, states[0])
        variables = (x for x in states if scope.has_state(name, x) is False and scope.spelling(x))
        if states[1:] and any(variables):
            return joined(Or, [self._is(Is(name, (state,), atom.at), at) for state in states])
        if has_state and (is_exact or name not in at):
            return plain
        # Two numbers are a slip, among the numbered variables of a UAI file.
        is_number = NUMERAL.fullmatch(name)
        is_slip = is_number and NUMERAL.fullmatch(atom.states[0]) and scope.is_numbered
        if not (is_exact or is_slip or states[1:]) and scope.has_state(states[0], name):
            return Is(states[0], (name,), atom.at)
        left = self._left(atom, at)
        is_variable = (scope.spelling(name) and name[0] != "-") or scope.has_letters
        if is_number and not (is_variable or is_slip):
            left = Number(numeral(name))
        if isinstance(left, Name):
            is_known = has_state is not None or self._has_index(states[0], at)
            right = self._word(states[0], at) if is_known and not states[1:] else None
            if right is None or not _is_closed(right):
                return plain if right is None else self._compare(left, "=", right, at)
            with suppress(ModelError):  # A state may look like arithmetic that has no value.
                state = number_text(_value(right))
                if scope.has_state(name, state) or states[0] in scope.params:
                    return Is(name, (state,), atom.at)
            return plain
        rights = (self._right(state, left, at) for state in atom.states)
        return joined(Or, [self._compare(left, "=", right, at) for right in rights])

    def _has_index(self, word: str, at: Bindings) -> bool:
        """Whether a word such as `i+1` has a bound index among its pieces."""
        return any(isinstance(x, Name) and x.variable in at for x in at and self._pieces(word))

    def _right(self, state: str, left: Expr, at: Bindings) -> Expr:
        """What a term or an index is compared with. Beside an index, a set's names come first."""
        if state not in at and isinstance(left, Text) and at.is_listed(quote_index(state)):
            return Text(state)
        return self._word(state, at) or Name(state)

    def state(self, state: str, at: Bindings) -> str:
        """A bound index stands for the state that is its value, and so does `i+1`."""
        if state in at:
            return unquote(value_text(at[state]))
        term = not state.isidentifier() and self._has_index(state, at) and self._word(state, at)
        return number_text(_value(term)) if term and _is_closed(term) else state

    def _compare(self, left: Expr, relation: str, right: Expr, at: Bindings) -> Sentence:
        """Two resolved terms, compared in the simplest form that says the same."""
        is_equation = relation in ("=", "!=")
        if _is_closed(left) and _is_closed(right):
            if Text not in (type(left), type(right)):
                return truth(_holds(Comparison((left, right), (relation,))))
            if is_equation:
                return truth((left == right) == (relation == "="))
        for a, order, b in (left, relation, right), (right, flipped(relation), left):
            if isinstance(a, Name) and isinstance(b, Text | Number) and is_equation:
                state = b.word if isinstance(b, Text) else number_text(b.value)
                if isinstance(b, Text) or self.scope.has_state(a.variable, state):
                    atom = Is(a.variable, (state,), a.at)
                    return atom if order == "=" else negation(atom)
            if isinstance(a, Name) and not is_equation and _is_fraction(b):
                return Threshold(a.variable, order, _value(b), a.at)
            if isinstance(a, If) and isinstance(b, Name):
                is_variable = self.scope.has_letters or self.scope.spelling(b.variable)
                if not is_variable or Text(b.variable) in walk(a):
                    return Compare((a, Text(b.variable)), (order,))
        is_like_state = False
        if is_equation and isinstance(left, Name) and isinstance(right, Name):
            names = left.variable, right.variable
            is_like_state = any(map(self.scope.has_state, names, reversed(names)))
        return Compare((left, right), (relation,), is_like_state)

    def _in(self, item: Expr, collection: Expr, at: Bindings) -> Sentence:
        """`term in set`, as an `or` with one equation for each member."""
        if isinstance(collection, Listing):
            states = tuple(map(str, collection.args))
            if isinstance(item, Name) and any(
                self.scope.has_state(item.variable, x) for x in states if x[-1] == "]"
            ):
                return self.one(Is(item.variable, tuple(map(unquote, states)), item.at), at)
            each = self.spread(collection.args, at)
            return joined(Or, [self.one(Comparison((item, x), ("=",)), inner) for x, inner in each])
        self.loops.spend(len(values := set_value(collection, at)))
        left = self.term(item, at, Where.SENTENCE)
        return joined(Or, [self._compare(left, "=", _constant(value), at) for value in values])

    def _count(self, call: Call, at: Bindings) -> Sentence:
        """`any`, `all`, `atleast`, `atmost` or `exactly`."""
        word, arguments = function_word(call.word), call.args
        if not arguments:
            raise ParseError(f"{word} needs sentences between its brackets", at=call.at)
        if word not in COUNTS:
            parts = [self.one(*each) for each in self.spread(arguments, at)]
            return joined(Or if word == "any" else And, parts)
        k = self.term(arguments[0], at, Where.SENTENCE) if arguments[1:] else None
        k = self._word(k.variable, at) if isinstance(k, Name) else k  # 0.2.0 saved it in quotes.
        number = _value(k) if k and _is_fraction(k) else Fraction(-1)
        if not (number.denominator == 1 and 0 <= number < 10**9):
            raise ParseError(
                f"write a whole number, then sentences: {word}(2, A, B, C)", at=call.at
            )
        parts = [self.one(*each) for each in self.spread(arguments[1:], at)]
        count = Count(tuple(parts), word, int(number))
        return count if parts else truth(count.bounds[0] <= 0)  # Clauses may have left nothing.

    # ---- Arithmetic

    def number(self, expr: Expr, at: Bindings) -> Expr:
        return self.term(expr, at, Where.NUMBER)

    def row(self, expr: Expr, at: Bindings) -> Expr:
        """One number, or one for each state."""
        if not isinstance(expr, Row):
            return self.number(expr, at)
        states = tuple([self.state(state, at) for state in expr.states]) if at else expr.states
        if len(set(states)) < len(states):
            raise ModelError("a state stands twice in this row: exclude that case with if")
        if states == expr.states and set(map(type, expr.args)) == {Number}:
            return expr
        return Row(tuple([self.number(entry, at) for entry in expr.args]), states)

    def term(self, expr: Expr, at: Bindings, where: Where) -> Expr:
        """Arithmetic, in which each name is a variable or a param."""
        match expr:
            case Number() | Text():
                return expr
            case Name():
                return self._name(expr, at, where)
            case Run():
                return self._run(expr.written_order(), at, where)
            case Call() | Statistic() if self._is_product(expr, at, where):
                return self._run([expr], at, where)
            case Arithmetic():
                return expr.map(partial(self.term, at=at, where=where))
            case If():
                return self._if(expr, at, where)
            case Call(_, word) if function_word(word) not in ("any", "all", "do", *COUNTS):
                return self._function(expr, at, where)
            case Conditional() if where is Where.NUMBER:
                return self._conditional(expr, at)
            case Conditional():
                raise ParseError(
                    f"{expr} is a number about all worlds, so no term can hold it", at=expr.place
                )
            case Atom() | Connective() | Comparison() | Call() | In() | Each() | Constant():
                if where is Where.NUMBER:
                    inside = "count" if self.scope.has_formulas else "P"
                    raise ParseError(
                        f"{expr} is a sentence, and a number is needed here: "
                        f"put it inside {inside}( … )",
                        at=expr.place,
                    )
                return self.one(expr, at)
        return expr

    def _name(self, name: Name, at: Bindings, where: Where) -> Expr:
        """A word in a term: a number, an index's value, a variable, a param, or arithmetic."""
        word = name.variable
        if (value := number_in(word)) is not None and (name.is_quoted or where is not Where.NUMBER):
            return Number(value) if name.may_be_arithmetic else Name(word, name.at)
        if where is not Where.NUMBER:
            found = self._word(word := self.variable(name, at), at)
            return Name(word, name.at) if found is None or isinstance(found, Name) else found
        if word in at and not word.endswith("]"):
            if isinstance(at[word], str | tuple):
                raise ModelError(f"a number is needed here, but {word} is {value_text(at[word])}")
            return _constant(at[word])
        if name.may_be_arithmetic and (pieces := self._row_pieces(word, name.at)) != [name]:
            return self._run(pieces, at, where)
        return Name(self.variable(name, at) if self.scope.has_formulas else word, name.at)

    def _row_pieces(self, word: str, at: int | None = None) -> list[Expr | str]:
        """In a row, params win: `a-b` is a variable only if it cannot be their difference."""
        pieces, scope = pieces_of(word, at=at), self.scope
        is_done = all(x.variable in scope.params for x in pieces if isinstance(x, Name))
        return pieces if is_done or not scope.has_formulas else self._pieces(word, at)

    def _pieces(self, word: str, at: int | None = None) -> list[Expr | str]:
        def is_variable(name: str) -> bool:
            return bool(self.scope.spelling(name)) and number_in(name) is None

        return [Name(word, at)] if is_variable(word) else pieces_of(word, is_variable, at)

    def _word(self, word: str, at: Bindings) -> Expr | None:
        """What a word in a term means, unless it has a piece that means nothing."""
        scope = self.scope
        if word in at:
            return _constant(at[word])
        if (value := number_in(word)) is not None and not ("/" in word and scope.spelling(word)):
            return Number(value)
        if variable := scope.spelling(word):
            if variable != word and word in scope.param_values:
                raise ParseError(
                    f"{word} could be the param, or the variable {variable}: write {variable}, "
                    "or the param's number"
                )
            return Name(word)
        if word in scope.param_values:
            return Number(scope.param_values[word])
        names = [x.variable for x in self._pieces(word) if isinstance(x, Name)]
        known = (x in at or x in scope.params or scope.spelling(x) for x in names)
        if word in names or not all(known):
            return None
        return self._run(self._pieces(word), at, Where.SENTENCE)

    def _run(self, items: Iterable[Expr | str], at: Bindings, where: Where) -> Expr:
        """Words and products are cut up first, since their pieces bind to their neighbours."""
        flat: list[Expr | str] = []
        for item in items:
            pieces = [item]
            if isinstance(item, Name) and item.may_be_arithmetic:
                cut = self._row_pieces if where is Where.NUMBER else self._pieces
                pieces = cut(item.variable, at=item.at)
            elif isinstance(item, Call | Statistic) and self._is_product(item, at, where):
                pieces = [Name(item.word, item.place), item.args[0]]
            for piece in pieces:
                if isinstance(piece, str):
                    flat.append(piece if where is Where.SENTENCE else piece.replace("^", "**"))
                else:
                    flat.append(self.term(piece, at, where))
        return grouped(flat)

    def _is_product(self, call: Call | Statistic, at: Bindings, where: Where) -> bool:
        """Whether `f(1 - p)` is a param, an index or a letter, times a bracket."""
        word, scope = call.word, self.scope
        is_known = is_term(call) or word in STATISTICS
        if len(call.args) != 1 or isinstance(call.args[0], Each):
            return False
        if word in at or word in scope.params:
            return where is Where.NUMBER or not is_known
        is_letter = scope.has_letters and where is Where.NUMBER and isinstance(call, Call)
        return is_letter and not is_term(call)

    def _function(self, call: Call, at: Bindings, where: Where) -> Expr:
        """A function of arithmetic. One that takes any number of terms has them written out."""
        word = function_word(call.word)
        if word == "count":
            resolve = self._test if where is Where.NUMBER else self.one
        elif word in TERM_FUNCTIONS:
            resolve = partial(self.term, where=where)
        elif where is not Where.NUMBER and (
            name := self.scope.spelling(str(call).replace(", ", ","))
        ):
            return Name(name, call.at)  # ProbLog names its variables so: `path(a,b)`.
        else:
            raise self.scope.no_function(call, is_number=where is Where.NUMBER)
        is_fixed = word in FIXED_ARGUMENTS
        each = [(x, at) for x in call.args] if is_fixed else self.spread(call.args, at)
        parts = tuple([resolve(*one) for one in each])
        if len(parts) != FIXED_ARGUMENTS.get(word, len(parts)) or not call.args:
            usage = (
                "two terms, as in choose(4, 2)"
                if word == "choose"
                else f"one term, as in {word}(A - B)"
            )
            raise ParseError(f"{word} takes {usage}", at=call.at)
        if not parts and word in ("min", "max"):
            raise ParseError(
                f"{word} of nothing has no value: its clauses leave no term", at=call.at
            )
        return Call(parts, word, call.at) if parts else ZERO

    def _if(self, choice: If, at: Bindings, where: Where) -> Expr:
        """Where the indices settle the condition, the other branch need have no meaning."""
        then, test, otherwise = choice.args
        test = self._test(test, at) if where is Where.NUMBER else self.one(test, at)

        def branch(part: Expr) -> Expr:
            """A word in quotes stands for itself, unless a variable is spelled exactly so."""
            scope = self.scope
            if isinstance(part, Name) and part.is_quoted and where is not Where.NUMBER:
                if scope.has_letters:
                    return part  # Without a model, nobody can tell yet.
                word = part.variable
                return Name(word) if scope.spelling(word) == word else Text(word)
            found = self.term(part, at, where)
            if isinstance(found, Name) and found.variable not in scope.params:
                return found.renamed(scope.spelling(found.variable) or found.variable)
            return found

        if _is_settled(test):
            return branch(then if holds(test, Fraction) else otherwise)
        return If((branch(then), test, branch(otherwise)))

    def _test(self, test: Expr, at: Bindings) -> Expr:
        """A condition on indices, params or probabilities. In a row, it may be any sentence."""
        if isinstance(test, Connective):
            return test.map(partial(self._test, at=at))
        if isinstance(test, Comparison) and "≈" not in test.relations:
            params = self.scope.params
            has_number = any(isinstance(x, Conditional) or str(x) in params for x in leaves(test))
            if has_number or _is_closed(test):
                sides = Comparison(tuple([self.number(x, at) for x in test.args]), test.relations)
                return truth(_holds(sides)) if _is_closed(sides) else sides
        found = self.one(test, at)
        if not (_is_settled(found) or self.scope.has_formulas):
            raise ModelError(
                f"{test} differs from world to world, and one number is needed here: "
                "put the whole choice inside E( … ), or give each case a row of its own",
                at=test.place,
            )
        return found

    def _conditional(self, term: Conditional, at: Bindings) -> Expr:
        if isinstance(term, Statistic) and term.word not in ("H", "I"):
            of = tuple([self.term(part, at, Where.TERM) for part in term.of])
            given, do = (x and self.sentence(x, at) for x in (term.given, term.do))
            return Statistic(term.word, of, given, do)
        return term.map(partial(self.sentence, at=at))


def _is_settled(test: Expr) -> bool:
    """Whether a resolved condition has nothing left in it but `true` and `false`."""
    return all(isinstance(part, Connective | Constant) for part in walk(test))


def _constant(value: Value) -> Expr:
    """An index's value, as a part of a term."""
    if isinstance(value, str | tuple):
        return Text(unquote(value_text(value)))
    return Number(Fraction(value))


def _is_closed(expr: Expr) -> bool:
    """Whether it has the same value in every world, and at all values of the params."""
    return not any(isinstance(part, Atom | Conditional) for part in walk(expr))


def _worked_out(work: Callable[[Expr, type[Fraction]], T], expr: Expr) -> T:
    check_size(expr)
    try:
        return work(expr, Fraction)
    except ZeroDivisionError:
        raise ModelError(f"{expr} divides by 0", at=expr.place) from None


def _holds(test: Expr) -> bool:
    return _worked_out(holds, test)


def _is_fraction(term: Expr) -> bool:
    """Whether it is a closed term whose value is a fraction."""
    if not (is_term(term) and has_only_numbers(term)):
        return False
    return isinstance(_worked_out(evaluate, term), int | Fraction)


def _value(term: Expr) -> Fraction:
    return fraction_of(_worked_out(evaluate, term), "a state or a threshold")
