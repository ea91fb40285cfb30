"""Finding the variables that trees mention, before there is a network to resolve them in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from probkb.errors import ProbKBError
from probkb.logic.indices import STAR, Bindings, Set, bindings, cost, member_name, value_text
from probkb.logic.members import Expander, indices_in
from probkb.logic.mentions import words_in
from probkb.logic.scope import Scope
from probkb.logic.statements import (
    DefinitionLine,
    ProbabilityLine,
    Statement,
    Written,
    heads,
    trees_in,
)
from probkb.logic.tree import Atom, Clauses, Connective, Each, Expr, Is, Name, Row
from probkb.logic.words import unquote
from probkb.model.memory.store import Reports
from probkb.model.variables.names import folded

_FIRST_STEPS = range(-2, 3)  # A range without an end mentions nothing new outside time after these.


class Mentions:
    """It runs through all clauses, so that `Likes[p, tea] for p in Team` needs only the team.

    A fault in a tree is passed over here, since the resolver will meet it too, and name it.
    """

    def __init__(self, reports: Reports, sets: Mapping[str, Set]) -> None:
        scope = Scope()
        scope.sets = sets
        self._reports, self._expander = reports, Expander(scope)
        self._expander.loops.window = _FIRST_STEPS
        self.names: dict[str, str] = {}  # each atom's variable, by its key, unless a `*` found it
        self.values: dict[str, list[str]] = {}  # by key, the states that atoms name
        self.words: set[str] = set()  # the keys of all else that could be a name, such as a state
        self.starred: set[str] = set()  # the families that have a `*`
        self.defined: set[str] = set()  # the keys of the statements' heads
        self.valued: set[str] = set()  # those of them that may be more than true or false

    @property
    def reported(self) -> list[str]:
        """The keys of the mentioned variables that have reports."""
        every = dict.fromkeys([*self.values, *sorted(self.words)])
        return [key for key in every if key in self._reports.topics]

    def add(self, trees: Iterable[Expr | None]) -> Mentions:
        for tree in filter(None, trees):
            with suppress(ProbKBError):
                self._add(tree, self._expander.start)
        return self

    def add_statements(self, statements: Iterable[Written]) -> Mentions:
        for statement, clauses, _, _ in statements:
            with suppress(ProbKBError):
                trees, defined = trees_in(statement), heads(statement)
                for at in self._passes(clauses, self._expander.start):
                    keys = [key for head in defined for key in self._keys(head, at)]
                    self.defined.update(keys)
                    self.valued.update(() if _is_true_or_false(statement) else keys)
                    for tree in trees:
                        self._add(tree, at)
        return self

    def _passes(self, clauses: Clauses, at: Bindings) -> Iterator[Bindings]:
        cost(clauses, at)  # It raises at once if the loops are too long.
        return bindings(clauses, at)

    def _add(self, part: Expr, at: Bindings) -> None:
        if isinstance(part, Each):
            for inner in self._passes(part.clauses, at):
                self._add(part.args[0], inner)
            return
        if isinstance(part, Atom):
            states = part.states if isinstance(part, Is) else ()
            values = [unquote(value_text(at[x])) if x in at else x for x in states]
            for key in self._keys(part, at):
                self.values.setdefault(key, []).extend(values)
            self.words.update(map(folded, [*values, *words_in([part])]))
        for inner_part in part.args:
            self._add(inner_part, at)

    def _keys(self, atom: Atom, at: Bindings) -> list[str]:
        name = atom.variable
        if indices := indices_in(atom):
            if STAR in (values := self._expander.values(atom, indices, at)):
                self.starred.add(atom.family)
                return self._reports.matching(atom.family, values)
            name = member_name(atom.family, values)
        self.names[key := folded(name)] = name
        return [key]


def _is_true_or_false(statement: Statement) -> bool:
    """Whether its form alone shows that it gives no variable words as states."""
    match statement:
        case ProbabilityLine(Name(), _, row):
            return not isinstance(row, Row)
        case DefinitionLine(_, Is() | Connective()):
            return True
    return False
