"""What the resolver may ask about a model's names."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property

from probkb.logic.scope import Scope
from probkb.logic.tree import Connective, Expr, Is, Name
from probkb.logic.words import NUMERAL
from probkb.model.variables.names import Names, Params
from probkb.model.variables.variable import Variable

_REMEMBERED_ATOMS = 1 << 15


class ParamScope(Scope):
    """A model's params, for the numbers in its rows."""

    has_letters = False

    def __init__(self, params: Collection[str]) -> None:
        self.params = {*params, *params.fixed} if isinstance(params, Params) else params


class VariableScope(ParamScope):
    """A model's variables too, with their states."""

    has_formulas = True

    def __init__(
        self, variables: Sequence[Variable], params: Collection[str], names: Names | None = None
    ) -> None:
        super().__init__(params)
        self.variables, self.names = variables, names or Names([each.name for each in variables])
        self._plain: set[object] = set()  # the atoms that are known to be so

    @cached_property
    def is_numbered(self) -> bool:
        return any(map(NUMERAL.fullmatch, self.names.names))

    def is_plain(self, *sentences: Expr | None) -> bool:
        waiting, known = list(filter(None, sentences)), self._plain
        for part in waiting:
            if type(part) is Is:
                if (key := (part.variable, part.states)) not in known:
                    if part.indices or not all(
                        self.has_state(part.variable, x) for x in part.states
                    ):
                        return False
                    if len(known) < _REMEMBERED_ATOMS:
                        known.add(key)
            elif isinstance(part, Connective):
                waiting += part.args
            elif (
                type(part) is not Name
                or part.written
                or part.indices
                or part.variable not in self.names.exact
            ):
                return False
        return True

    def spelling(self, name: str) -> str | None:
        return None if (v := self.names.find(name)) is None else self.names.names[v]

    def has_state(self, name: str, state: str) -> bool:
        if (v := self.names.find(name)) is None:
            return False
        variable = self.variables[v]
        if variable.points is not None or not variable.states:  # It is continuous.
            return bool(NUMERAL.fullmatch(state)) or state in variable.states
        return variable.find(state) is not None

    def variable(self, name: str) -> Variable:
        if (v := self.names.find(name)) is None:
            raise self.names.missing(name, self.params)
        return self.variables[v]
