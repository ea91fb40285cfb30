"""The first layer of the resolver: members of families, `*` and clauses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from probkb.errors import ModelError, ParseError, ProbKBError
from probkb.logic.calls import function_word
from probkb.logic.indices import (
    STAR,
    Bindings,
    Loops,
    Value,
    bindings,
    cost,
    index_names,
    index_value,
    listed_names,
    member_name,
)
from probkb.logic.parser import indices_of
from probkb.logic.scope import Scope
from probkb.logic.tree import Atom, Call, Clauses, Each, Expr
from probkb.logic.words import WORD_PATTERN

# A `*` inside one of these belongs to the call around it, as in `sum(abs(X[*]))`.
FIXED_ARGUMENTS = {
    "abs": 1,
    "floor": 1,
    "exp": 1,
    "log": 1,
    "sqrt": 1,
    "logistic": 1,
    "factorial": 1,
    "choose": 2,
}


class Expander:
    """Finds the variables that names with indices stand for, under some bindings."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.loops = scope, Loops(scope.sets, scope.index_names)
        self.start = Bindings(self.loops)  # no index is bound yet
        self.mentioned: list[str] | None = None  # If a list, it collects the members named.

    def register(self, clauses: Clauses) -> Clauses:
        """Let the names that these clauses list, as in `for s in {east}`, stand for themselves."""
        if clauses not in self.loops.registered:
            self.loops.registered.add(clauses)
            self.loops.names |= listed_names(*(clause.of for clause in clauses))
        return clauses

    def instances(self, argument: Expr, at: Bindings) -> Iterator[tuple[Expr, Bindings]]:
        """What one argument stands for: itself, under the bindings of each of its passes.

        A name with a `*` is bound too, by its spelling, to each member that it matches.
        """
        if isinstance(argument, Each):
            if len(clauses := self.register(argument.clauses)) > 1:
                cost(clauses, at)
            for inner in bindings(clauses, at):
                yield from self.instances(argument.args[0], inner)
            return
        found = {atom.variable: self.members(atom, at) for atom in _starred(argument)}
        patterns = [name for name, members in found.items() if not isinstance(members, str)]
        if patterns[1:]:
            raise ModelError(
                f"{patterns[0]} and {patterns[1]} are in one argument, and may or may not go in "
                "step: name their indices, as in any(A[i] and B[i] for i in 1..8)"
            )
        if not patterns:
            yield argument, at
        for member in found[patterns[0]] if patterns else ():
            yield argument, Bindings(at.loops, {**at, patterns[0]: member})

    def spread(self, arguments: Iterable[Expr], at: Bindings) -> list[tuple[Expr, Bindings]]:
        return [each for argument in arguments for each in self.instances(argument, at)]

    def variable(self, atom: Atom, at: Bindings) -> str:
        """The name of the one variable that an atom is about."""
        if not atom.variable.endswith("]"):
            return atom.variable
        if not isinstance(found := at.get(atom.variable) or self.members(atom, at), str):
            raise several(str(atom), atom.place)
        return found

    def members(self, atom: Atom, at: Bindings) -> str | list[str]:
        """The variable that a name with indices stands for, or a list of them if it has a `*`.

        A declared name wins, unless a clause binds one of its indices. A name from Python, or in
        quotes, has its indices read only if nothing is so named.
        """
        found: str | list[str]
        name, indices = atom.variable, atom.indices
        is_bound = at and indices and not index_names(*indices).isdisjoint(at)
        if (not is_bound and self.scope.spelling(name)) or not (indices := indices_in(atom)):
            found = name
        elif STAR in (values := self.values(atom, indices, at)):
            self.loops.spend(len(found := self.scope.matching(atom.family, values)))
        else:
            found = member_name(atom.family, values)
        if self.mentioned is not None:
            self.mentioned += [found] if isinstance(found, str) else found
        return found

    def values(self, atom: Atom, indices: tuple[Expr, ...], at: Bindings) -> list[Value]:
        try:
            values = [index_value(index, at) for index in indices]
        except ProbKBError as error:
            if atom.family in ("P", "Pr"):
                error.message += ". For a probability, use round brackets"
            error.at = None if atom.place is None else atom.place + (error.at or 0)
            raise
        if tuple in map(type, values):
            raise ModelError(
                f"an index of {atom.family} is a name or a whole number, not a tuple: "
                "unpack it, as in for (a, b) in Calls"
            )
        return values

    def head(self, atom: Atom, at: Bindings) -> str:
        """The variable that a statement defines. In quotes, its name is taken as it stands."""
        if not atom.indices:
            return atom.variable
        if STAR in (values := self.values(atom, atom.indices, at)):
            raise one_at_a_time(atom.variable)
        return member_name(atom.family, values)


def indices_in(atom: Atom) -> tuple[Expr, ...]:
    """An atom's indices. Those of a name from Python, or in quotes, are read only now."""
    if atom.indices or not (atom.variable.endswith("]") and WORD_PATTERN.fullmatch(atom.family)):
        return atom.indices
    try:
        return indices_of(atom.variable)
    except ParseError:
        return ()


def _starred(argument: Expr) -> list[Atom]:
    """The atoms that may have a `*`, but for those that belong to a call or clauses inside."""
    if isinstance(argument, Atom):
        return [argument] * ("*" in argument.variable and argument.variable.endswith("]"))
    is_own = isinstance(argument, Call) and function_word(argument.word) not in FIXED_ARGUMENTS
    inside = () if is_own or isinstance(argument, Each) else argument.args
    return [atom for part in inside for atom in _starred(part)]


def several(written: str, at: int | None) -> ModelError:
    message = f"{written} stands for several sentences: write any({written}) or all({written})"
    return ModelError(message, at=at)


def one_at_a_time(written: str) -> ModelError:
    return ModelError(
        f"a statement defines one variable at a time, not {written}: "
        "name its indices, and end the line as in: for i in 1..8"
    )


def inner_loops(trees: Iterable[Expr]) -> Iterator[Clauses]:
    """The clauses of each comprehension in the trees, after those of any around it."""
    for part in trees:
        own = part.clauses if isinstance(part, Each) else ()
        yield from [own] * bool(own)
        yield from ((*own, *inner) for inner in inner_loops(part.args))
