"""The values of indices and sets, and the passes through comprehension clauses."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import TypeAlias

from probkb.errors import ModelError, TooLarge, UnknownName
from probkb.logic.arithmetic import RELATIONS, connected, evaluate
from probkb.logic.tree import (
    EVERY,
    Arithmetic,
    Clause,
    Clauses,
    Comparison,
    Connective,
    Each,
    Expr,
    If,
    In,
    Listing,
    Name,
    Number,
    Rows,
    Span,
    Text,
    Tuple,
    walk,
)
from probkb.logic.words import in_quotes, listed, number_text, quote_index

MAX_MEMBERS = 1_000_000
MAX_STEPS = 10_000_000
STAR = "*"  # the value of an index that stands for each member

# A whole number is always an int, and a name is as `quote_index` spells it.
Value: TypeAlias = int | Fraction | str | tuple["Value", ...]
Set: TypeAlias = Collection[Value]  # a range, or the keys of a dict: ordered, and quick to search


class Loops:
    """What the loops of one model or question share: sets, and a budget of steps."""

    def __init__(self, sets: Mapping[str, Set], names: Container[str] = ()) -> None:
        self.sets = sets
        self.known = names  # the names that stand for themselves, as `east` does
        self.names: set[str] = set()  # more of them, which clauses have listed
        self.window: range | None = None  # the part of an open range to run through
        self.spent = 0
        self.registered: set[Clauses] = set()  # the clauses whose names are among those
        self._groups: dict[object, tuple[Set, dict[tuple[Value, ...], list[Value]]]] = {}

    def require(self, steps: int) -> None:
        if self.spent + steps > MAX_STEPS:
            raise TooLarge(
                f"the loops take more than {MAX_STEPS:,} steps: shorten a range, or loop over "
                "a set of the pairs that matter instead of filtering all pairs"
            )

    def spend(self, steps: int) -> None:
        self.require(steps)
        self.spent += steps

    def matching(self, values: Set, size: int, fixed: Mapping[int, Value]) -> Set:
        """The tuples of a set that have these values at these positions. It is a hash join."""
        if (key := (id(values), size, *fixed)) not in self._groups:
            self.spend(len(values))
            groups: dict[tuple[Value, ...], list[Value]] = {}
            for value in values:
                parts = _unpacked(value, size)
                groups.setdefault(tuple([parts[i] for i in fixed]), []).append(value)
            self._groups[key] = values, groups  # Holding the set keeps its id from being reused.
        return self._groups[key][1].get(tuple(fixed.values()), ())


class Bindings(dict[str, Value]):
    """The value of each index that a `for` has bound."""

    __slots__ = ("loops",)

    def __init__(self, loops: Loops, bound: Mapping[str, Value] | None = None) -> None:
        super().__init__(bound or ())
        self.loops = loops

    def is_listed(self, name: str) -> bool:
        """Whether the name stands for itself, as `east` does once a set has it."""
        return name in self.loops.names or name in self.loops.known

    def __missing__(self, name: str) -> Value:
        if self.is_listed(name):
            return name
        raise UnknownName(
            f'the index {name} is not bound, and is in no set: add "for {name} in …", '
            f"or if it is a name, write {in_quotes(name)} in quotes, or list it in a set",
            name=name,
        )

    def __str__(self) -> str:
        return ", ".join([f"{name} = {value_text(value)}" for name, value in self.items()])


def index_value(expr: Expr, at: Bindings) -> Value:
    """The whole number, name or tuple that an index stands for."""
    if type(value := _value(expr, at)) is Fraction:
        raise ModelError(
            f"the index {expr} is {number_text(value):.40}: it must be a whole number "
            "of at most 18 digits. Round it with floor( … ), or put it in quotes",
            at=expr.place,
        )
    return value


def _value(expr: Expr, at: Bindings) -> Value:
    """What a set may hold: as an index, but with any number."""
    if type(expr) is Name:
        try:
            return at[expr.variable]
        except UnknownName as error:
            error.at = expr.at
            raise
    if isinstance(expr, Text):
        return quote_index(expr.word)
    if isinstance(expr, Tuple):
        return tuple([_value(part, at) for part in expr.args])
    if isinstance(expr, If):
        return _value(expr.args[0 if passes_test(expr.args[1], at) else 2], at)
    if expr is EVERY:
        return STAR
    return as_value(_number(expr, at))


def as_value(number: int | Fraction) -> int | Fraction:
    """An int if the number can be an index."""
    is_index = number.denominator == 1 and abs(number.numerator) < 10**19
    return int(number) if is_index else Fraction(number)


def _number(expr: Expr, at: Bindings) -> int | Fraction:
    try:
        found = evaluate(expr, partial(_leaf, at))
    except ZeroDivisionError:
        raise ModelError(f"{expr} divides by 0", at=expr.place) from None
    except (ModelError, UnknownName):
        if _could_be_a_name(expr, at):
            name = str(expr).replace(" ", "")
            raise UnknownName(
                f"{name} reads as arithmetic on an index that is not bound. If it is one name, "
                f'write {in_quotes(name)}, in quotes; if not, add "for {expr.args[0]} in …"',
                at=expr.place,
            ) from None
        raise
    if not isinstance(found, int | Fraction):
        raise ModelError(f"the index {expr} is not a whole number", at=expr.place)
    return found.numerator if found.denominator == 1 else found


def _could_be_a_name(expr: Expr, at: Bindings) -> bool:
    """Whether it is like `us-east-1`, in which no name is a number that a clause has bound."""
    is_flat = isinstance(expr, Arithmetic) and all(type(x) in (Name, Number) for x in expr.args)
    names = [x.variable for x in expr.args if isinstance(x, Name)]
    return is_flat and bool(names) and not any(name in at for name in names)


def _leaf(at: Bindings, leaf: Fraction | Expr) -> int | Fraction | bool:
    if isinstance(leaf, Fraction):
        return leaf.numerator if leaf.denominator == 1 else leaf
    if isinstance(leaf, In):
        return passes_test(leaf, at)
    if isinstance(leaf, Listing):
        raise ModelError(
            f"{leaf} is a set, not a number. To join a range to it, name the range first"
        )
    if not isinstance(leaf, Name | Text | Tuple):
        raise ModelError(f"{leaf} is not a number that an index can use", at=leaf.place)
    if isinstance(value := _value(leaf, at), str | tuple):
        raise ModelError(
            f"{value_text(value)} is not a number, and only those take arithmetic or an "
            "order. Put a name with a sign in it in quotes",
            at=leaf.place,
        )
    return value


def passes_test(test: Expr, at: Bindings) -> bool:
    """Whether the test of an `if` holds. Names and tuples compare with `=` and `!=`."""

    def side(part: Expr, is_ordered: bool) -> Value | Fraction:
        is_plain = isinstance(part, Name | Text | Tuple | If) and not is_ordered
        return _value(part, at) if is_plain else _number(part, at)

    match test:
        case Comparison():
            return all(
                RELATIONS[sign](side(left, sign[0] in "<>"), side(right, sign[0] in "<>"))
                for left, sign, right in test.pairs()
            )
        case In((item, Span((start,)))):
            return _number(item, at) >= _number(start, at)
        case In((item, collection)):
            value, values = side(item, False), set_value(collection, at)
            return (type(value) is int or type(values) is not range) and value in values
        case Connective():
            return connected(test, (passes_test(part, at) for part in test.args))
    raise ModelError(f"{test} is not a test: compare it, as in if {test} != 0", at=test.place)


def set_value(expr: Expr, at: Bindings) -> Set:
    """The values of a set, in written order."""
    loops = at.loops
    match expr:
        case Name(name) if name in loops.sets:
            return loops.sets[name]
        case Span((first,)) if loops.window is not None:
            return range(max(_end(first, at), loops.window.start), loops.window.stop)
        case Span((first, last)):
            start = _end(first, at)
            return range(start, min(_end(last, at) + 1, start + (1 << 62)))  # It needs a length.
        case Listing(items):
            return dict.fromkeys(value for item in items for value in _item_values(item, at))
        case Rows():
            loops.names.update(x for x in flattened(expr.values) if isinstance(x, str))
            return expr.values
        case Arithmetic(parts):
            sets = [set_value(part, at) for part in parts]
            loops.spend(sum(map(len, sets)))
            return dict.fromkeys(chain(*sets))
        case Text():
            raise ModelError(
                f"the file {expr} cannot be opened here: only loading a model does that, for its "
                "set statements. Put such a statement in the model's file, or list the values"
            )
        case Span():
            raise ModelError(
                "a range without an end belongs only in the clauses that end a statement "
                "of the model: give this one an end, as in 1..10"
            )
    known = f"; the sets are {listed(loops.sets)}" if loops.sets else ""
    raise UnknownName(
        f"there is no set {expr}: declare it, as in set {expr} = {{a, b}}{known}",
        name=str(expr),
        at=expr.place,
    )


def set_parts(expr: Expr) -> tuple[Expr, ...]:
    """The sets that `+` joins, or else the one."""
    return expr.args if isinstance(expr, Arithmetic) and set(expr.signs) == {"+"} else (expr,)


def joined_sets(parts: Sequence[Expr]) -> Expr:
    return Arithmetic(tuple(parts), ("+",) * (len(parts) - 1)) if parts[1:] else parts[0]


def _end(expr: Expr, at: Bindings) -> int:
    value = index_value(expr, at)
    return value if type(value) is int else int(_leaf(at, expr))


def _item_values(item: Expr, at: Bindings) -> list[Value]:
    if not isinstance(item, Each):
        return [_value(item, at)]
    cost(item.clauses, at)
    return [_value(item.args[0], inner) for inner in bindings(item.clauses, at)]


def index_nodes(*trees: Expr) -> Iterator[Expr]:
    """Every node of some indices or sets, with those in their own clauses."""
    for part in (part for tree in trees for part in walk(tree)):
        yield part
        if isinstance(part, Each):
            yield from index_nodes(*(clause.of for clause in part.clauses))


def index_names(*trees: Expr) -> set[str]:
    """The names in some indices, sets or tests, which a `for` may have bound."""
    return {part.variable for part in index_nodes(*trees) if isinstance(part, Name)}


def listed_names(*trees: Expr) -> set[str]:
    """The names that stand for themselves there: those in quotes, and those listed in braces."""
    found = set()
    for part in index_nodes(*trees):
        if isinstance(part, Text):
            found.add(quote_index(part.word))
        elif isinstance(part, Listing):
            items = (
                x for item in part.args for x in (item.args if type(item) is Tuple else [item])
            )
            found |= {item.variable for item in items if isinstance(item, Name)}
    return found


def _choices(clause: Clause, at: Bindings) -> Set:
    """What a `for` runs through. A name in a tuple pattern that is already bound must match."""
    values, targets = set_value(clause.of, at), clause.targets
    if len(targets) == 1:
        return values
    if fixed := {i: at[name] for i, name in enumerate(targets) if name in at}:
        values = at.loops.matching(values, len(targets), fixed)
    if len(set(targets)) == len(targets):
        return values
    pairs = ((value, set(zip(targets, _unpacked(value, len(targets))))) for value in values)
    return [value for value, bound in pairs if len(bound) == len(set(targets))]


def _unpacked(value: Value, size: int) -> tuple[Value, ...]:
    if not (isinstance(value, tuple) and len(value) == size):
        raise ModelError(
            f"{value_text(value)} cannot be unpacked into {size} names: "
            "give one name for each of its parts"
        )
    return value


def _entered(targets: tuple[str, ...], outer: Bindings, value: Value) -> Bindings:
    inner = Bindings(outer.loops, outer)
    inner.update(zip(targets, _unpacked(value, len(targets)) if targets[1:] else [value]))
    return inner


def bindings(clauses: Clauses, outer: Bindings) -> Iterator[Bindings]:
    """Each way through the clauses, in Python's order."""
    if not clauses:
        yield outer
    elif targets := clauses[0].targets:
        outer.loops.spend(len(found := _choices(clauses[0], outer)))
        for value in found:
            yield from bindings(clauses[1:], _entered(targets, outer, value))
    elif passes_test(clauses[0].of, outer):
        yield from bindings(clauses[1:], outer)


def cost(clauses: Clauses, outer: Bindings) -> tuple[int, int]:
    """The steps of the loops, and the passes through the innermost, without running that one."""
    while clauses and not clauses[-1].targets:
        clauses = clauses[:-1]
    if not clauses:
        return 0, 1
    (targets, of), rest = clauses[0], clauses[1:]
    if not targets:
        return cost(rest, outer) if passes_test(of, outer) else (0, 0)
    if not (found := _choices(clauses[0], outer)):
        return 0, 0
    outer.loops.require(steps := len(found))
    used = index_names(*(each.of for each in rest)).union(
        *(x.targets for x in rest if x.targets[1:])
    )
    if used.isdisjoint(targets):  # Each pass costs the same.
        inner, passes = cost(rest, outer)
        outer.loops.require(steps * (1 + inner))
        return steps * (1 + inner), steps * passes
    passes = 0
    for value in found:
        inner, more = cost(rest, _entered(targets, outer, value))
        outer.loops.require(steps := steps + inner)
        passes += more
    return steps, passes


def value_text(value: Value) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(value_text, value))})"
    return number_text(value) if type(value) is Fraction else str(value)


def flattened(values: Iterable[Value]) -> Iterator[int | Fraction | str]:
    """The numbers and names in a set, also those in its tuples."""
    for value in values:
        if isinstance(value, tuple):
            yield from flattened(value)
        else:
            yield value


def set_text(values: Set) -> str:
    if isinstance(values, range):
        return f"{values.start}..{values.stop - 1}"
    return "{" + ", ".join(map(value_text, values)) + "}"


def member_name(family: str, indices: Sequence[object]) -> str:
    return f"{family}[{', '.join(map(str, indices))}]"
