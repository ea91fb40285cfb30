"""The one tree for sentences, terms, indices, rows, questions and claims.

`Weather = rain and D[1] + 1 > 3` is an `And` of an `Is` and a `Compare`, whose left side is an
`Arithmetic` over a `Name` and a `Number`. Nothing is sorted or simplified, so `Typo -> Typo` still
has a name to check. `str` writes any node as text that parses back to the same meaning.

Nodes never change. Their fields are `Final`, since a frozen class takes twice as long to make.
`Run`, `Each`, `Pair`, `In` and names with `indices` wait for the resolver, which writes them out.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar, Final, NamedTuple, Self, TypeAlias, TypeVar, dataclass_transform

from probkb.logic.words import in_quotes, number_text, quote, quote_state

T = TypeVar("T")

# How tightly each sign of arithmetic binds. `^` is the power until the resolver has checked it.
TIGHTNESS = {"+": 0, "-": 0, "*": 1, "/": 1, "%": 1, "": 1, "**": 2, "^": 2}


@dataclass_transform(field_specifiers=(field,))
def node(kind: type[T]) -> type[T]:
    return dataclass(slots=True, unsafe_hash=True, repr=False)(kind)


class Expr:
    """Any node. `args` are the nodes directly inside it."""

    __slots__ = ()
    args: tuple[Expr, ...] = ()
    is_loose: ClassVar[bool] = False  # It needs brackets beside a connective.

    @property
    def place(self) -> int | None:
        """Where the node starts in the text that it was read from, if it was."""
        return self.args[0].place if self.args else getattr(self, "at", None)

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        """The same node, with each of its `args` changed."""
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


# These say what a node is meant to be. A sentence holds or fails in each world. A question is
# arithmetic over P terms and statistics. A claim joins comparisons of questions, and independences.
Sentence: TypeAlias = Expr
Question: TypeAlias = Expr
Claim: TypeAlias = Expr


def walk(expr: Expr) -> Iterator[Expr]:
    """Every node of a tree, in written order."""
    waiting = [expr]
    while waiting:
        yield (part := waiting.pop())
        waiting += part.args[::-1]


# ---- Leaves


class Constant(Expr):
    """A word with a meaning of its own. Each exists once, so compare them with `is`."""

    def __init__(self, word: str, name: str = "") -> None:
        self.word, self._name = word, name or word.upper()

    def __reduce__(self) -> str:
        return self._name

    def __str__(self) -> str:
        return self.word


TRUE, FALSE, OTHERWISE = Constant("true"), Constant("false"), Constant("otherwise")
EVERY = Constant("*", "EVERY")  # an index that stands for each member
REST = Constant("rest")  # in a resolved row, what the other entries leave of 1


@node
class Number(Expr):
    """An exact number. It prints as it was `written`, since `≈ 0.370` asks more than `≈ 0.37`."""

    value: Final[Fraction]
    at: Final[int | None] = field(default=None, compare=False)
    written: Final[str] = field(default="", compare=False)

    def __str__(self) -> str:
        return self.written or number_text(self.value)


ZERO, ONE = Number(Fraction(0)), Number(Fraction(1))


@node
class Text(Expr):
    """A word that stands for itself, and not for a variable: a quoted index, or a state."""

    word: Final[str]

    def __str__(self) -> str:
        return in_quotes(self.word)


@node
class Param(Expr):
    """A param in a resolved row, where each `Name` is a variable."""

    name: Final[str]

    def __str__(self) -> str:
        return self.name


class Atom(Expr):
    """A statement about one variable. `Up[i + 1]` keeps its spelling, and has `indices` too."""

    __slots__ = ()
    variable: str
    indices: tuple[Expr, ...]

    def renamed(self, variable: str, indices: tuple[Expr, ...] = ()) -> Atom:
        """The same statement about another variable."""
        return replace(self, variable=variable, indices=indices)  # type: ignore[type-var]

    @property
    def family(self) -> str:
        return self.variable.partition("[")[0]

    @property
    def _subject(self) -> str:
        return self.variable if self.indices else quote(self.variable)


@node
class Name(Atom):
    """A variable, a param or an index. As a sentence, it says that the variable is true.

    One in quotes, or with signs in it as in `D1+D2`, remembers how it was `written`. The resolver
    reads the latter as arithmetic, unless a variable is so named.
    """

    variable: str
    at: Final[int | None] = field(default=None, compare=False)
    indices: tuple[Expr, ...] = field(default=(), compare=False)
    written: Final[str] = field(default="", compare=False)

    @property
    def is_quoted(self) -> bool:
        return self.written not in ("", self.variable)

    @property
    def may_be_arithmetic(self) -> bool:
        """Whether it is a bare word such as `D1+D2`, which is a name only if one is so declared."""
        return self.written == self.variable

    def renamed(self, variable: str, indices: tuple[Expr, ...] = ()) -> Name:
        return Name(variable, self.at, indices)

    def __str__(self) -> str:
        return self.written or self._subject


@node
class Is(Atom):
    """`Weather = rain`, or `Weather in {rain, snow}`."""

    variable: str
    states: Final[tuple[str, ...]]
    at: Final[int | None] = field(default=None, compare=False)
    indices: tuple[Expr, ...] = field(default=(), compare=False)

    def text(self, is_denied: bool) -> str:
        spelled = ", ".join(map(quote_state, self.states))
        if len(self.states) == 1:
            return f"{self._subject} {'!' * is_denied}= {spelled}"
        return f"{self._subject} {'not ' * is_denied}in {{{spelled}}}"

    def __str__(self) -> str:
        return self.text(False)


@node
class Threshold(Atom):
    """`Temp > 38.5`. The relation is one of `<`, `<=`, `>` and `>=`."""

    variable: str
    relation: Final[str]
    value: Final[Fraction]
    at: Final[int | None] = field(default=None, compare=False)
    indices: tuple[Expr, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return f"{self._subject} {self.relation} {number_text(self.value)}"


@node
class Branch(Expr):
    """A node with others inside it."""

    args: tuple[Expr, ...] = field()

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, args=tuple(map(change, self.args)))

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle's own way takes so many calls a level that 100 levels would be too deep."""
        return type(self), tuple([getattr(self, name) for name in self.__match_args__])


# ---- Connectives, which join sentences, and also claims


class Connective(Branch):
    __slots__ = ()
    word: str
    is_loose = True

    def __str__(self) -> str:
        return f" {self.word} ".join(map(_operand, self.args))


class Not(Connective):
    __slots__ = ()
    word, is_loose = "not", False

    def __str__(self) -> str:
        if isinstance(denied := self.args[0], Is):
            return denied.text(True)
        if isinstance(denied, In):
            return "{} not in {}".format(*denied.args)
        is_comparison = isinstance(denied, Threshold | Comparison)
        return f"not ({denied})" if is_comparison else f"not {_operand(denied)}"


class And(Connective):
    __slots__ = ()
    word = "and"


class Xor(Connective):
    __slots__ = ()
    word = "xor"


class Or(Connective):
    __slots__ = ()
    word = "or"


class Implies(Connective):
    __slots__ = ()
    word = "implies"


class Iff(Connective):
    __slots__ = ()
    word = "iff"


@node
class Count(Branch):
    """`atleast(k, …)`, `atmost` or `exactly`: that many of the sentences hold."""

    word: Final[str]
    k: Final[int]

    @property
    def bounds(self) -> tuple[int, int]:
        """The fewest and the most of the sentences that may hold."""
        fewest, n = self.k * (self.word != "atmost"), len(self.args)
        return fewest, n if self.word == "atleast" else min(self.k, n)

    def __str__(self) -> str:
        return f"{self.word}({self.k}, {_listed(self.args)})"


def _operand(part: Expr) -> str:
    return f"({part})" if part.is_loose else str(part)


def _listed(parts: tuple[Expr, ...]) -> str:
    """With commas, between which clauses need no brackets of their own."""
    return ", ".join([part.text if isinstance(part, Each) else str(part) for part in parts])


# ---- Arithmetic


@node
class Arithmetic(Branch):
    """A flat run of `+` and `-`, or of `*`, `/` and `%`, or one `**`, applied from the left.

    There is one sign between each two of the `args`.
    """

    signs: Final[tuple[str, ...]]
    is_loose = True

    def __str__(self) -> str:
        tightness = TIGHTNESS[self.signs[0]]

        def shown(part: Expr, sign_after: str) -> str:
            if type(part) is Arithmetic:
                is_loose = TIGHTNESS[part.signs[0]] <= tightness
            elif isinstance(part, Number):
                is_loose = ("/" in str(part) and tightness > 0) or (
                    part.value < 0 and tightness > 1
                )
                is_loose |= sign_after == "%"  # `7 % i` could be a percentage.
            else:
                is_loose = part.is_loose
            return f"({part})" if is_loose else str(part)

        first, *rest = map(shown, self.args, (*self.signs, ""))
        return first + "".join([f" {sign} {part}" for sign, part in zip(self.signs, rest)])


@node
class Run(Branch):
    """Arithmetic that cannot be grouped until the names are known.

    In `2 * a-b`, the word `a-b` may be one name or two. In `f(1 - p)^2`, f may be a function or a
    factor. `signs` has those before each of the `args`: in `a * -b`, none, and then `*` and `-`.
    """

    signs: Final[tuple[tuple[str, ...], ...]]
    caret: Final[int | None] = field(default=None, compare=False)  # the place of its first `^`
    is_loose = True

    @staticmethod
    def of(items: Iterable[Expr | str], caret: int | None = None) -> Run:
        """From operands and signs in written order."""
        args, signs, waiting = [], [], list[str]()
        for item in items:
            if isinstance(item, str):
                waiting.append(item)
            else:
                args.append(item)
                signs.append(tuple(waiting))
                waiting.clear()
        return Run(tuple(args), tuple(signs), caret)

    def written_order(self) -> list[Expr | str]:
        groups: Iterator[list[Expr | str]] = ([*s, part] for s, part in zip(self.signs, self.args))
        return [item for group in groups for item in group]

    def __str__(self) -> str:
        return " ".join([x if isinstance(x, str) else _operand(x) for x in self.written_order()])


@node
class Call(Branch):
    """`word(…)`. Once resolved it is one of the functions of arithmetic, or `count`."""

    word: Final[str]
    at: Final[int | None] = field(default=None, compare=False)

    @property
    def place(self) -> int | None:
        return self.at

    def __str__(self) -> str:
        return f"{self.word}({_listed(self.args)})"


class If(Branch):
    """`a if condition else b`, with its `args` in that order."""

    __slots__ = ()
    is_loose = True

    def __str__(self) -> str:
        return "{} if {} else {}".format(*(f"({x})" if type(x) is If else x for x in self.args))


@node
class Comparison(Branch):
    """A chain such as `0 < P(A) <= 0.5`. A relation is `=`, `!=`, `<`, `<=`, `>`, `>=` or `≈`."""

    relations: Final[tuple[str, ...]]

    def pairs(self) -> list[tuple[Expr, str, Expr]]:
        return list(zip(self.args, self.relations, self.args[1:]))

    def __str__(self) -> str:
        first, *rest = (str(x) if _is_run(x) else _operand(x) for x in self.args)
        return first + "".join([f" {sign} {side}" for sign, side in zip(self.relations, rest)])


def _is_run(side: Expr) -> bool:
    """Arithmetic needs no brackets beside a relation, but those of `(A) = B` are kept."""
    return isinstance(side, Arithmetic) or (isinstance(side, Run) and len(side.written_order()) > 1)


@node
class Compare(Comparison):
    """A sentence that compares two terms, such as `A + B > 3`, in each world.

    In `A = (B)` and `X = (7)`, the brackets keep the right side from being read as a state.
    """

    is_like_state: Final[bool] = field(default=False, compare=False)
    is_loose = True

    def __str__(self) -> str:
        left, right = self.args
        if self.is_like_state or (isinstance(left, Name) and isinstance(right, Number)):
            return f"{left} {self.relations[0]} ({right})"
        return Comparison.__str__(self)


# ---- Sets, clauses and rows


class Tuple(Branch):
    __slots__ = ()

    def __str__(self) -> str:
        return f"({_listed(self.args)})"


class Listing(Branch):
    """`{a, b}`, `{a: 0.3, b: 0.7}` or `{(i, i + 1) for i in 1..3}`."""

    __slots__ = ()

    def __str__(self) -> str:
        return f"{{{_listed(self.args)}}}"


@node
class Rows(Expr):
    """The rows of a table, as a set. `word` is its path as written, or empty if Python gave it."""

    word: Final[str]
    values: Final[Collection[Any]] = field(compare=False, repr=False)
    file: Final[Path | None] = field(default=None, compare=False)

    def __str__(self) -> str:
        return in_quotes(self.word)


class Span(Branch):
    """`1..8`, or with one of its `args`, the range `1..` that has no end."""

    __slots__ = ()

    def __str__(self) -> str:
        return "..".join([*map(str, self.args), ""][:2])


class In(Branch):
    """`term in set`. The set is a `Listing`, a `Span`, or the `Name` of a declared one."""

    __slots__ = ()
    is_loose = True

    def __str__(self) -> str:
        return "{} in {}".format(*self.args)


class Pair(Branch):
    """`cause: strength`, as an argument."""

    __slots__ = ()

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)


@node
class Row(Branch):
    """`{sun: 0.7, rain: 0.3}`: one of the `args` for each of the `states`."""

    states: Final[tuple[str, ...]]

    def __str__(self) -> str:
        even = Number(Fraction(1, len(self.args)))
        if all(isinstance(p, Number) and not p.written and p == even for p in self.args):
            first, last = self.states[0], self.states[-1]
            is_numbered = first.isdecimal() and last.isdecimal()
            steps = range(int(first), int(last) + 1) if is_numbered else ()
            if len(steps) == len(self.states) > 2 and self.states == tuple(map(str, steps)):
                return f"{{{first}..{last}}}"
            return f"{{{', '.join(map(quote_state, self.states))}}}"
        entries = (f"{quote_state(state)}: {p}" for state, p in zip(self.states, self.args))
        return f"{{{', '.join(entries)}}}"


class Clause(NamedTuple):
    """`for targets in of`, or without targets, `if of`."""

    targets: tuple[str, ...]
    of: Expr

    @property
    def is_endless(self) -> bool:
        """Whether it runs through a range without an end, such as `t in 1..`."""
        return bool(self.targets) and isinstance(self.of, Span) and len(self.of.args) == 1

    def __str__(self) -> str:
        names = ", ".join(self.targets)
        if not names:
            return f"if {self.of}"
        return f"for ({names}) in {self.of}" if self.targets[1:] else f"for {names} in {self.of}"


Clauses: TypeAlias = tuple[Clause, ...]


def targets_of(clauses: Clauses) -> set[str]:
    """The names that these clauses bind."""
    return {name for clause in clauses for name in clause.targets}


def bound_names(parts: Iterable[Expr]) -> set[str]:
    """The names that any comprehension among these nodes binds."""
    return {name for part in parts if isinstance(part, Each) for name in targets_of(part.clauses)}


def with_clauses(body: object, clauses: Clauses) -> str:
    return " ".join(map(str, (body, *clauses)))


@node
class Each(Branch):
    """`Up[i] for i in 1..8`: its one argument, standing for several."""

    clauses: Final[Clauses]

    @property
    def text(self) -> str:
        return with_clauses(self.args[0], self.clauses)

    def __str__(self) -> str:
        return f"({self.text})"


# ---- The parts of questions and claims


class Conditional(Expr):
    """A number about a distribution: the one `given` a sentence, after `do` sets variables."""

    __slots__ = ()
    given: Sentence | None
    do: Sentence | None

    def _text(self, opening: str, *after_bar: str) -> str:
        done = [] if self.do is None else [f"do({self.do})"]
        parts = ", ".join([*done, *after_bar])
        return f"{opening}{parts and ' given '}{parts})"

    def _changed(self, change: Callable[[Expr], Expr]) -> tuple[Expr | None, Expr | None]:
        return self.given and change(self.given), self.do and change(self.do)


@node
class Probability(Conditional):
    """`P(sentence | do(…), given)`."""

    sentence: Final[Sentence]
    given: Sentence | None = None
    do: Sentence | None = None

    @property
    def args(self) -> tuple[Expr, ...]:  # type: ignore[override]
        return tuple(filter(None, (self.sentence, self.do, self.given)))

    def map(self, change: Callable[[Expr], Expr]) -> Probability:
        return Probability(change(self.sentence), *self._changed(change))

    def __str__(self) -> str:
        return self._text(f"P({self.sentence}", *[str(self.given)] * bool(self.given))


@node
class Statistic(Conditional):
    """`E(term)`, `Var(term)` or `Cov(term, term)`; or `H(X, Y)` or `I(X; Y)`.

    The last two are `of` conjunctions that list variables, and are averaged `over` another.
    """

    word: Final[str]
    of: Final[tuple[Expr, ...]]
    given: Sentence | None = None
    do: Sentence | None = None
    over: Final[Expr | None] = None

    @property
    def args(self) -> tuple[Expr, ...]:  # type: ignore[override]
        return tuple(filter(None, (*self.of, self.over, self.do, self.given)))

    def map(self, change: Callable[[Expr], Expr]) -> Statistic:
        over = self.over and change(self.over)
        return Statistic(self.word, tuple(map(change, self.of)), *self._changed(change), over)

    def __str__(self) -> str:
        if self.word not in ("H", "I"):
            opening = f"{self.word}({_listed(self.of)}"
            return self._text(opening, *[str(self.given)] * bool(self.given))

        def listed(part: Expr | None) -> tuple[Expr, ...]:
            return part.args if isinstance(part, And) else (part,) if part else ()

        # After the bar, a bare name would be averaged over.
        seen = (f"{x} = true" if isinstance(x, Name) else str(x) for x in listed(self.given))
        opening = f"{self.word}({'; '.join(_listed(listed(each)) for each in self.of)}"
        return self._text(opening, *map(str, listed(self.over)), *seen)


@node
class Labelled(Branch):
    """A statistic, written out as arithmetic over P terms. It still prints as it was asked."""

    label: Final[Statistic]

    def __str__(self) -> str:
        return str(self.label)


@node
class Independence(Expr):
    """`x independent y given z`, where each is a list of variables."""

    x: Final[tuple[Expr, ...]]
    y: Final[tuple[Expr, ...]]
    given: Final[tuple[Expr, ...]] = ()
    is_loose = True

    @property
    def args(self) -> tuple[Expr, ...]:  # type: ignore[override]
        return *self.x, *self.y, *self.given

    def map(self, change: Callable[[Expr], Expr]) -> Independence:
        return Independence(*(tuple(map(change, own)) for own in (self.x, self.y, self.given)))

    def __str__(self) -> str:
        x, y, given = map(_listed, (self.x, self.y, self.given))
        return f"{x} independent {y}" + (given and f" given {given}")
