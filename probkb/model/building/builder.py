"""Writing a model down, a line at a time. A `.kb` file is read by making these same calls."""

from __future__ import annotations

import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np

from probkb.deferred import is_sympy, sympy
from probkb.errors import ModelError, Place, ProbKBError, located, require_type
from probkb.logic import statements as line
from probkb.logic import tree
from probkb.logic.calls import is_term
from probkb.logic.convert import SentenceLike, as_sentence
from probkb.logic.indices import Set
from probkb.logic.parser import Parser, parse
from probkb.logic.resolver import Resolver
from probkb.logic.sentences import has_patterns
from probkb.logic.statements import Written, parse_statement
from probkb.logic.tree import OTHERWISE, TRUE, Call, Expr, If, Name, Pair, Row, Sentence
from probkb.logic.words import (
    OPERATOR_WORDS,
    Numeral,
    how_many,
    quote,
    spelled,
)
from probkb.model.building.expansion import Expansion, Instance, sets_of, timeline_of
from probkb.model.building.formulas import Formula, variables_in
from probkb.model.building.numeric import numeric_nodes
from probkb.model.building.rows import checked_numbers, entries_of, is_count, variable_of
from probkb.model.building.statements import (
    Given,
    entry_of,
    is_whole_row,
    naming_whole_rows,
    truth_of,
    with_counts_written_out,
)
from probkb.model.building.validation import checked
from probkb.model.collector import uncollected
from probkb.model.cpds import (
    CPD,
    Decision,
    Definition,
    Density,
    DensityCPD,
    RuleCPD,
    TabularCPD,
    kind_of,
)
from probkb.model.cpds.called import CalledCPD
from probkb.model.cpds.joint import joint_tables, joint_variables, world_of
from probkb.model.distributions.families import FAMILIES
from probkb.model.distributions.varying import varying_value
from probkb.model.formulas.conditions import Condition
from probkb.model.formulas.utilities import Utility, with_params, written_out
from probkb.model.network import Network, substituted
from probkb.model.notices import announce
from probkb.model.numeric.entries import as_tree, is_rest, number_of, probability_of, value_of
from probkb.model.numeric.frames import Frame
from probkb.model.numeric.numbers import Exact, Number, Objects, mapped
from probkb.model.numeric.rows import checked_rows
from probkb.model.variables.families import Extent, Families
from probkb.model.variables.names import unspaced
from probkb.model.variables.scope import VariableScope
from probkb.model.variables.variable import BOOLEAN, Variable

Node = tuple[Variable, CPD]
_REPEATABLE = line.ProbabilityLine, line.DefinitionLine, line.DecisionLine, line.UtilityLine
_WORD = re.compile(r"\w+")


class Model:
    """A network being written. Lines come in any order, and are checked together at the end.

    >>> model = Model().add("Rain", 0.2).add("Wet", 0.9, given="Rain").add("Wet", 0.1, "otherwise")
    """

    def __init__(self, name: str = "") -> None:
        require_type(name, str, "Model starts an empty model, and takes its name as text")
        self.name = name
        self.place: Place | None = None  # a reader sets this to the line that it is at
        self._params: dict[str, Fraction | None] = {}
        self._utilities: list[Utility] = []
        self._declared: dict[str, tuple[object, Place | None]] = {}
        self._states: dict[str, tuple[str, ...]] = {}
        self._rows: dict[str, list[tuple[Condition, object]]] = {}
        self._worlds: dict[frozenset[str], list[tuple[dict[str, str], object, Place | None]]] = {}
        self._spellings: dict[str, str] = {}
        self._terms: dict[str, tuple[Sentence, Place | None]] = {}  # definitions, maybe numeric
        self._variables: dict[str, Variable] = {}  # those that have rows, while being made
        self._numeric: dict[str, Node] = {}  # terms and formulas, likewise
        self._checked: dict[tuple[object, ...], Any] = {}
        self._makers: list[Callable[[], list[Node]]] = []
        self._sets: list[tuple[line.SetLine, Place | None]] = []
        self._waiting: list[Written] = []  # for the sets and members that later lines may bring
        self._positions: list[int] = []  # of each of those among the makers
        self._origins: Sequence[object] = ()  # of the rows being added, while writing out

    def statement(self, text: str) -> Self:
        """One statement as a `.kb` file has it, such as `P(Up[i]) = 0.9 for i in 1..8`.

        The other methods take members' names, and sentences with `*` and clauses.
        """
        require_type(text, str, "a statement is text")
        self._state(parse_statement(Place(text=text.strip())))
        return self

    def _state(self, written: Written) -> None:
        statement, clauses, place, _ = written
        before, self.place = self.place, place
        try:
            if isinstance(statement, _REPEATABLE):
                if self._waiting or written.has_indices:
                    self._wait(statement, clauses)
                    return
            elif clauses:
                raise ModelError("a set, param or include is stated once: leave the clauses out")
            if isinstance(statement, line.SetLine):
                self._sets.append((statement, place))
            else:
                self._add_statement(statement)
        except ProbKBError:
            with located(place):
                raise
        finally:
            self.place = before

    def _add_statement(self, statement: line.Statement) -> None:
        match statement:
            case line.ProbabilityLine():
                self._add_probability(*statement)
            case line.DefinitionLine(head, meaning):
                self.define(head.variable, meaning)
            case line.DecisionLine(head, options, after):
                self.decision(head.variable, options, [name.variable for name in after])
            case line.ParamLine(name, value, how):
                self.param(name, value, how if how[1:] else next(iter(how), None))
            case line.UtilityLine(sentence, value):
                self.utility(sentence, value)
            case _:
                raise ModelError(
                    "tell, remember, expect and include belong in a .kb file: see probkb.loads"
                )

    def _add_probability(self, head: Sentence, given: Sentence | None, row: Expr) -> None:
        if not isinstance(head, Name):
            is_number = not (isinstance(row, Row) or is_whole_row(row))
            if is_number and given is None:
                self.world(head, entry_of(row))
                return
            if is_number and (truth := truth_of(head)):
                self.add(truth[0], dict.fromkeys(BOOLEAN, ...) | {truth[1]: entry_of(row)}, given)
                return
            raise ModelError(
                f"a row is given for a variable, not for {head}: write "
                "P(Rain | …) = 0.3, or P(Weather | …) = {sun: 0.7, rain: rest}"
            )
        if isinstance(row, Row):
            self.add(head.variable, dict(zip(row.states, map(entry_of, row.args))), given)
        elif not is_whole_row(row):
            self.add(head.variable, entry_of(row), given)
        elif not kind_of(row.word):
            self.add(head.variable, Density(row.word, tuple(map(entry_of, row.args))), given)
        else:
            self._call(head.variable, row, given)

    def _wait(self, statement: line.Statement, clauses: tree.Clauses = ()) -> Self:
        place = self.place or Place()
        self._waiting.append(Written(statement, clauses, place, len(self._waiting)))
        self._positions.append(len(self._makers))
        return self

    def _has_patterns(self, sentence: Sentence) -> bool:
        """Whether a sentence from Python has to wait. A statement's has been written out."""
        return self.place is None and has_patterns(sentence)

    def add(self, variable: object, row: Any, given: SentenceLike | None = None) -> Self:
        """`P(variable | given) = row`: a probability, one for each state, or a distribution.

        `given` may be `"otherwise"`. A distribution is `Density("Normal", (39, 0.7))`, or text such
        as `"Poisson(3)"`. Any number may be a formula, as text or in sympy: `"logistic(0.05*Age)"`.
        """
        name = spelled(variable)
        if not name.isascii():  # an accent looks the same whether it is one character or two
            name = self._spellings.setdefault(unicodedata.normalize("NFC", name), name)
        if name.endswith("]"):
            name = self._spellings.setdefault(unspaced(name), name)
        sentence = TRUE if given is None else as_sentence(given)
        if isinstance(row, str) and is_whole_row(call := as_tree(row)):
            row = Density(call.word, tuple(map(entry_of, call.args)))
        if hasattr(row, "items"):
            row = _by_name(name, row)
        elif isinstance(row, list | tuple | np.ndarray):
            raise ModelError(
                f"a row of {quote(name)} names its states, as in {{'sun': 0.7, 'rain': 0.3}}; "
                "for arrays, use table"
            )
        if self.place is None and any(isinstance(x, str) and "[" in x for x in entries_of(row)):
            return self._wait(line.ProbabilityLine(Name(name), sentence, _as_written(row)))
        if self._has_patterns(sentence) or (self._waiting and self.place is None):  # keep the order
            return self._wait(line.ProbabilityLine(Name(name), sentence, Given(id(row), row)))
        if self._declare(name, "rows"):
            self._rows[name] = []
            self._makers.append(lambda: [self._cases(name)])
        case = None if sentence is OTHERWISE else sentence
        condition = Condition(case, self.place, *self._origins)
        self._rows[name].append((condition, row))
        return self

    def table(
        self,
        variable: object,
        rows: object,
        states: Iterable[object] = BOOLEAN,
        parents: Iterable[object] = (),
    ) -> Self:
        """A whole table: an array with an axis for each parent and then the states, or its rows
        with the last parent changing fastest, or a frame as `kb.table(x).to_pandas()` gives.

        A frame names the states and parents, and has a row for each entry, in any order, with the
        number in the last column.
        """
        if Frame.holds(spelled(variable), rows):
            frame, at = Frame(spelled(variable), rows), self.place
            return self._node(
                frame.variable,
                lambda: self._table(frame.variable, frame.parents, frame.array(self._states), at),
            )
        child = Variable(spelled(variable), _names(states, "states"))
        names, place = _names(parents, "parents"), self.place
        try:
            array = np.array(rows)
        except ValueError:
            raise ModelError(f"the rows of {quote(child.name)} differ in length") from None
        return self._node(child, lambda: self._table(child, names, array, place))

    def define(self, variable: object, sentence: SentenceLike) -> Self:
        """`variable := sentence`. It may be a term too, or a choice such as `A if C else B`."""
        if isinstance(sentence, str):
            sentence = parse(sentence, Parser.definition)
        elif is_sympy(sentence) and isinstance(sentence, sympy.Expr) and not sentence.is_Symbol:
            sentence = as_tree(sentence)
        name, meaning = spelled(variable), as_sentence(sentence)
        if self._has_patterns(meaning):
            return self._wait(line.DefinitionLine(Name(name), meaning))
        definition = Definition(meaning, self.place)
        self._node(Variable(name), lambda: definition)
        if is_term(meaning) or isinstance(meaning, Name | If | tree.Text):
            self._terms[name] = meaning, self.place
        return self

    def noisy_or(
        self,
        variable: object,
        causes: Mapping[SentenceLike, object] | Iterable[tuple[SentenceLike, object]],
    ) -> Self:
        """Each cause, a sentence, makes the variable true with its probability. `"true"` leaks."""
        pairs = _pairs(causes, "a noisy-or maps causes to probabilities: {'Flu': 0.8}")
        return self._call(spelled(variable), Call(pairs, "noisy_or"))

    def noisy_max(
        self,
        variable: object,
        states: Iterable[object],
        causes: Mapping[SentenceLike, object] | Iterable[tuple[SentenceLike, object]],
    ) -> Self:
        """The states come lowest first. Each cause has a row of effects, and the strongest wins."""
        levels = _names(states, "states")
        pairs = _pairs(causes, "a noisy-max maps causes to effects: {'Flu': {'mild': 0.5}}")
        return self._call(
            spelled(variable), Call((Row((tree.ONE,) * len(levels), levels), *pairs), "noisy_max")
        )

    def _call(self, name: str, row: Call, given: Sentence | None = None) -> Self:
        """`P(name) = word(…)`, for any of the `KINDS`."""
        kind, place = kind_of(row.word), self.place
        assert kind
        if given is not None:
            raise ModelError(f"a {kind.title} takes no condition: its causes are its parents")
        variable = Variable(name, kind.states_of(row.args))
        pairs = [
            x.args if isinstance(x, Pair) else (TRUE, x) for x in row.args if type(x) is not Row
        ]
        if not pairs:
            raise ModelError(f"the {kind.title} of {quote(name)} needs a cause")
        if any(self._has_patterns(cause) for cause, _ in pairs):
            return self._wait(line.ProbabilityLine(Name(name), None, row))
        origins = self._origins or [None] * len(pairs)
        conditions = tuple(Condition(c, place, key) for (c, _), key in zip(pairs, origins))

        def make() -> CPD:
            with located(place):
                rows = [self._argument(kind, variable, entry_of(p)) for _, p in pairs]
                return kind(conditions, Exact(rows))

        return self._node(variable, make)

    def world(self, literals: SentenceLike, probability: object) -> Self:
        """One line of a full joint table: `P(Cavity, not Catch) = probability`."""
        world = world_of(as_sentence(literals))
        key = frozenset(world)
        if key not in self._worlds:
            for name in sorted(world, key=lambda name: name not in self._declared):
                self._declare(name, key)  # one that clashes is first, so a failure changes nothing
            self._worlds[key] = []
            self._makers.append(lambda: self._joint(key))
        self._worlds[key].append((world, probability, self.place))
        return self

    def param(self, name: object, value: object = None, varying: object = None) -> Self:
        """A symbol that probabilities may use. Float answers use its value.

        `varying` is what `uncertainty` draws from: a pair of ends, or text such as `"Beta(2, 8)"`.
        """
        word = spelled(name)
        reserved = is_rest(word) or word.lower() in OPERATOR_WORDS
        if word in self._params or reserved or not (word.isidentifier() and _WORD.fullmatch(word)):
            why = "is declared twice" if word in self._params else "cannot be the name of a param"
            raise ModelError(f"{word} {why}")
        if varying is None:
            self._params[word] = None if value is None else number_of(value)
        else:
            self._params[word] = varying_value(value, varying)
        return self

    def decision(
        self, variable: object, options: Iterable[object], after: Iterable[object] = ()
    ) -> Self:
        """`decide variable in {options} after …`."""
        decision = Decision(_names(after, "after"), self.place)
        chosen = Variable(spelled(variable), _names(options, "options"))
        if self.place is None and any(name.endswith("]") for name in decision.after):
            seen = tuple(map(Name, decision.after))
            return self._wait(line.DecisionLine(Name(chosen.name), chosen.states, seen))
        return self._node(chosen, lambda: decision)

    def utility(self, sentence: SentenceLike, value: object) -> Self:
        """`U(sentence) = value`: a number, or a term, which may have params."""
        sentence, amount = as_sentence(sentence), as_tree(value)
        if self._has_patterns(sentence) or self._has_patterns(amount):
            return self._wait(line.UtilityLine(sentence, amount))
        if isinstance(amount, tree.Number):
            self._utilities.append(Utility(sentence, amount.value, self.place))
        else:
            self._utilities.append(Utility(sentence, Fraction(0), self.place, amount))
        return self

    def network(self) -> Network:
        """The finished network, or an error that says which line is wrong."""
        return self._network({})

    @uncollected()
    def _network(self, grown: Mapping[str, Set], index_names: Iterable[str] = ()) -> Network:
        """Reports may add values to the sets, and names that can stand among indices."""
        sets = sets_of(self._sets, grown)
        repeated = tuple(each for each in self._waiting if each.clauses)
        families = Families(sets, repeated, timeline_of(repeated, sets), grown=grown)
        instances: Iterable[Instance] = ()
        last = 0
        if self._waiting:
            expansion = Expansion(families, self._declared, self._params, index_names)
            last, instances = expansion.add(self._waiting), expansion.instances()
        variables, cpds, utilities = self._parts(instances, ())
        families = replace(families, least=Extent(last, len(variables), len(utilities)), last=last)
        if twice := self._params.keys() & {variable.name for variable in variables}:
            used = sorted(twice & set().union(*(cpd.params() for cpd in cpds)))
            announce(
                f"{x} is a param and a variable: in a row's numbers, it is the param" for x in used
            )
        return checked(Network(variables, cpds, self._params, utilities, self.name, families))

    @classmethod
    @uncollected()
    def _extended(cls, network: Network, more: Iterable[Instance], families: Families) -> Network:
        """The network with the members of further steps."""
        model, params = cls(), network.params
        model._params = {**params, **params.fixed}
        variables, cpds, utilities = model._parts(more, network.variables)
        utilities = [with_params(each, params.fixed, params) for each in utilities]
        if params.fixed:
            cpds = list(substituted(cpds, (each.name for each in variables), params.fixed))
        longer = network.changed(
            variables=[*network.variables, *variables],
            cpds=[*network.cpds, *cpds],
            utilities=[*network.utilities, *utilities],
            families=families,
            parents=network.parents,
        )
        return checked(longer, len(network))

    @naming_whole_rows()
    def _parts(
        self, instances: Iterable[Instance], earlier: Sequence[Variable]
    ) -> tuple[list[Variable], list[CPD], list[Utility]]:
        """The lines and these instances, in written order. The model is left as it was."""
        saved, makers, done = vars(self).copy(), self._makers, 0
        vars(self).update({name: copy(value) for name, value in saved.items()}, _makers=[])
        self._rows = {name: rows.copy() for name, rows in self._rows.items()}
        self._worlds = {key: lines.copy() for key, lines in self._worlds.items()}
        try:
            for statement, self.place, number, self._origins in instances:
                if makers and self._positions[number] > done:
                    self._makers += makers[done : (done := self._positions[number])]
                try:
                    self._add_statement(statement)
                except ProbKBError:
                    with located(self.place):
                        raise
            self._makers += makers[done:]
            return self._made(earlier)
        finally:
            vars(self).update(saved)

    def _made(self, earlier: Sequence[Variable]) -> tuple[list[Variable], list[CPD], list[Utility]]:
        for key in self._worlds:  # a table may have a joint table's variable as its parent
            for variable in joint_variables([world for world, _, _ in self._worlds[key]]):
                self._states[variable.name] = variable.states
        known = {variable.name: variable for variable in earlier}
        formulas = self._formulas({*known, *self._declared})
        if self._terms or formulas:
            own = {x: Variable(x, self._states[x]) for x in self._declared if x in self._states}
            so_far = list((known | own | self._variables).values())
            self._numeric = numeric_nodes(self._terms, formulas, so_far, self._params)
        self._states |= {name: variable.states for name, variable in self._variables.items()}
        self._states |= {name: variable.states for name, (variable, _) in self._numeric.items()}
        nodes = [self._numeric.get(node[0].name, node) for make in self._makers for node in make()]
        variables = [variable for variable, _ in nodes]
        resolver = Resolver(scope := VariableScope([*earlier, *variables], self._params))
        cpds = [cpd.resolved(resolver) for _, cpd in nodes]
        utilities = [x for each in self._utilities for x in written_out(each, scope, self._params)]
        return variables, cpds, utilities

    def _formulas(self, declared: set[str]) -> dict[str, tuple[Formula, set[str]]]:
        """Find the states that each variable's rows name, and those variables that have formulas.

        A count with an end is one too, unless it is a Binomial that can be written out.
        """
        declared = declared | set(map(str.lower, declared))  # The formula names a slip of case.
        found, mentions = {}, dict[int, set[str]]()  # Large models repeat their rows.
        for name, lines in self._rows.items():
            if sum(condition.sentence is None for condition, _ in lines) > 1:
                last = [condition for condition, _ in lines if condition.sentence is None][1]
                raise ModelError(f'{quote(name)} has two "otherwise" lines: keep one', last.place)
            mentioned: set[str] = set()
            for condition, row in lines:
                for entry in entries_of(row):
                    if type(entry) is not Numeral and id(entry) not in mentions:
                        with located(condition.place):
                            mentions[id(entry)] = variables_in(entry, declared, self._params)
                    mentioned.update(mentions.get(id(entry), ()))
            if not mentioned and any(is_count(row) for _, row in lines):
                lines = self._rows[name] = with_counts_written_out(lines)
            variable = self._variables[name] = variable_of(name, lines)
            is_endless = (isinstance(x, Density) and x.family.lower() in FAMILIES for _, x in lines)
            if mentioned or (variable.is_count and not all(is_endless)):
                found[name] = Formula(variable, lines, self._params), mentioned
        return found

    def __repr__(self) -> str:
        count = len(self._declared)
        return f"<Model{self.name and ' '}{self.name}: {how_many(count, 'variable')}>"

    def _declare(self, name: str, kind: object = None) -> bool:
        """Whether the variable is new. Only lines of one kind may share a variable."""
        if name not in self._declared:
            self._declared[name] = kind, self.place
            return True
        before, place = self._declared[name]
        if kind is None or kind != before:
            where = f" ({place._replace(column=0)})" if place else ""
            raise ModelError(f"{quote(name)} is already given in another way{where}: keep one")
        return False

    def _node(self, variable: Variable, make: Callable[[], CPD]) -> Self:
        self._declare(variable.name)
        self._states[variable.name] = variable.states
        self._makers.append(lambda: [(variable, make())])
        return self

    def _cases(self, name: str) -> Node:
        if name in self._numeric:
            return self._numeric[name]
        lines, variable = self._rows[name], self._variables[name]
        conditions = tuple(condition for condition, _ in lines)
        rows = []
        for condition, row in lines:
            # Large models repeat their rows. Equal numbers are one object, and slow to hash.
            entries = (*row, *map(id, row.values())) if type(row) is dict else id(row)
            if (key := (variable.states, entries)) not in self._checked:
                with located(condition.place):
                    self._checked[key] = checked_numbers(variable, condition, row, self._params)
            rows.append(self._checked[key])
        if isinstance(rows[0], Density):
            return variable, DensityCPD(conditions, tuple(rows))
        return variable, RuleCPD(conditions, Exact(rows))

    def _argument(self, kind: type[CalledCPD], variable: Variable, entry: object) -> list[Number]:
        if (key := (kind, variable.states, id(entry))) not in self._checked:
            reader = partial(probability_of, params=self._params)
            self._checked[key] = kind.row_of(entry, variable, reader)
        row: list[Number] = self._checked[key]
        return row

    def _entry(self, entry: object) -> Number | None:
        return None if is_rest(entry) else probability_of(entry, self._params)

    def _joint(self, key: frozenset[str]) -> list[Node]:
        lines = []
        for world, entry, place in self._worlds[key]:
            with located(place):
                lines.append((world, self._entry(entry), place))
        return list(joint_tables(lines))

    def _table(
        self, child: Variable, names: Sequence[str], array: Objects, place: Place | None
    ) -> TabularCPD:
        names = [x if x in self._states else self._spellings.get(unspaced(x), x) for x in names]
        for name in names:
            if not self._states.get(name):
                raise ModelError(
                    f"{quote(child.name)} has the parent {quote(name)}, "
                    "which is not a discrete variable of the model"
                )
        parents = [Variable(name, self._states[name]) for name in names]
        shape = tuple(len(variable.states) for variable in [*parents, child])
        flat = (int(np.prod(shape[:-1], dtype=object)), shape[-1])
        if array.shape not in (shape, flat) or not array.size:
            raise ModelError(
                f"the table of {quote(child.name)} has the shape {array.shape}: it needs {shape}, "
                f"an axis for each parent and then its states, or {flat}"
            )
        if array.dtype == float or array.dtype.kind in "iub":
            rows = array.astype(float)
        elif array.dtype.kind == "f":  # a float32 0.1 is 1/10 too
            rows = array.astype(str).astype(float)
        else:
            rows = mapped(lambda entry: value_of(entry, self._params), array)
        return TabularCPD(tuple(names), checked_rows(child, parents, rows.reshape(flat)), place)


def _names(names: object, what: str) -> tuple[str, ...]:
    numbered = isinstance(names, Integral) and what in ("parents", "after")  # states=3 is a count
    if numbered or isinstance(names, str) or (is_sympy(names) and not isinstance(names, Iterable)):
        return (spelled(names),)
    if isinstance(names, set | frozenset) or not isinstance(names, Iterable):
        raise ModelError(f"give {what} as a list of names, in order, not {reprlib.repr(names)}")
    return tuple(map(spelled, names))


def _pairs(causes: Any, usage: str) -> tuple[Expr, ...]:
    try:
        pairs = [(c, p) for c, p in (causes.items() if isinstance(causes, Mapping) else causes)]
    except (TypeError, ValueError):
        raise ModelError(usage) from None
    return tuple(Pair((as_sentence(cause), Given(id(p), p))) for cause, p in pairs)


def _as_written(row: object) -> Expr:
    """A row from Python as a statement has it, so that members in it can be written out."""
    trees = tuple(Name("rest") if is_rest(x) else as_tree(x) for x in entries_of(row))
    if isinstance(row, Density):
        return Call(trees, row.family)
    return Row(trees, tuple(row)) if isinstance(row, dict) else trees[0]


def _by_name(variable: str, row: Any) -> dict[str, object]:
    if type(row) is dict and set(map(type, row)) == {str}:
        return row.copy()
    named = {spelled(state): entry for state, entry in row.items()}
    if len(named) < len(row):
        raise ModelError(f"a row of {quote(variable)} names one of its states twice")
    return named
