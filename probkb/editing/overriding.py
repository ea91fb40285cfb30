"""Which of a model's written statements give way to new ones, and what is left of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from probkb.editing import pieces, rewriting
from probkb.editing.draft import UTILITY, Draft
from probkb.editing.indices import names_among, respelled, steps_of
from probkb.errors import ModelError
from probkb.formats.kb import subjects
from probkb.formats.kb_writer import stated
from probkb.formats.script import Line, Subject
from probkb.logic import statements as line
from probkb.logic.formula import Formula, all_of, any_of, negate
from probkb.logic.indices import Bindings, Set
from probkb.logic.models import find_model
from probkb.logic.sentences import conjuncts, negation
from probkb.logic.statements import Written, heads
from probkb.logic.tree import OTHERWISE, TRUE, Call, Expr, Name, Sentence
from probkb.logic.words import quote
from probkb.model.building.expansion import Instance
from probkb.model.cpds import kind_of
from probkb.model.formulas.conditions import Condition
from probkb.model.network import Network
from probkb.model.variables.variable import Variable


@dataclass(eq=False)
class Piece:
    """A statement with its indices filled in, such as `P(Up[2]) = 0.9`.

    An edit may replace an old piece whole, which is then `gone`, or only in the cases that some new
    rows cover. Either way, those new pieces are its `rivals`.
    """

    written: Written
    instance: Instance
    at: Bindings | None = None
    is_endless: bool = False  # it also stands for every later step
    replaces_all: bool = False  # a new one, which with its fellows covers every case
    gone: bool = False
    rivals: list[Piece] = field(default_factory=list)

    @property
    def is_touched(self) -> bool:
        return self.gone or bool(self.rivals)

    @property
    def names(self) -> list[str]:
        return [head.variable for head in heads(self.instance.statement)]

    @property
    def given(self) -> Sentence:
        return _given(self.instance.statement)

    @property
    def is_otherwise(self) -> bool:
        return self.given is OTHERWISE

    @property
    def is_row(self) -> bool:
        """Whether it is one row among others, rather than all of its variable."""
        match self.instance.statement:
            case line.ProbabilityLine(Name(), _, row):
                return not (isinstance(row, Call) and kind_of(row.word))
            case line.ProbabilityLine(_, given, _):
                return given is not None
        return False


class Old(NamedTuple):
    """A line of the model before the edit, with its statement and a piece for each pass."""

    line: Line
    written: Written
    pieces: list[Piece]


def _given(statement: line.Statement) -> Sentence:
    if isinstance(statement, line.UtilityLine):
        return statement.sentence
    return (statement.given if isinstance(statement, line.ProbabilityLine) else None) or TRUE


def pieces_of(
    statements: Sequence[Written],
    sets: Mapping[str, Set],
    names: Collection[str],
    params: Collection[str],
) -> list[Piece]:
    """A piece for each pass through each of the statements, which are numbered from 0."""
    if not any(each.has_indices for each in statements):
        return [Piece(x, Instance(x.statement, x.place, x.number, ())) for x in statements]
    found = pieces.instances(statements, sets, names, params)
    return [
        Piece(statements[instance.number], instance, at, is_last) for instance, at, is_last in found
    ]


def old_statements(
    draft: Draft,
    network: Network,
    sets: Mapping[str, Set],
    names: Iterable[str],
    utilities: bool = False,
) -> list[Old]:
    """The lines that may give these variables, and perhaps the utilities."""
    wanted = [UTILITY] * utilities
    for name in names:
        wanted.append(Subject("variable", name))
        if name.endswith("]"):
            wanted.append(Subject("family", name.partition("[")[0]))
    lines = draft.lines(wanted)
    written = [each.parsed(i) for i, each in enumerate(lines)]
    old = [Old(each, statement, []) for each, statement in zip(lines, written)]
    for piece in pieces_of(written, sets, network.names.exact, network.params):
        old[piece.written.number].pieces.append(piece)
    return old


def by_name(every: Iterable[Piece]) -> dict[str, list[Piece]]:
    """The pieces that give each variable."""
    found: dict[str, list[Piece]] = {}
    for piece in every:
        for name in piece.names:
            found.setdefault(name, []).append(piece)
    return found


def all_pieces(old: Iterable[Old]) -> list[Piece]:
    """The pieces of all these lines, in order."""
    return [piece for each in old for piece in each.pieces]


def split_joint_tables(draft: Draft, network: Network, names: Collection[str]) -> None:
    """A joint table gives way to a table for each variable, so that one of them can change."""
    done: set[frozenset[Subject]] = set()
    for each in draft.lines([Subject("variable", name) for name in names]):
        if len(joint := each.subjects) > 1:
            rows = [] if frozenset(joint) in done else [x.name for x in joint]
            draft.replace(each, [row for name in rows for row in stated(network, name)])
            done.add(frozenset(joint))
    if done:
        draft.settle()


def _possible(*formulas: Formula) -> bool:
    return find_model(all_of(list(formulas))) is not None


class Overriding:
    """Marks the old pieces that new ones override. Conditions are compared by what they mean."""

    def __init__(self, variables: Sequence[Variable], every: Iterable[Piece]) -> None:
        self._variables, self._formulas = variables, dict[Piece, Formula]()
        self.bind(every)

    def bind(self, every: Iterable[Piece]) -> None:
        """Turn the conditions of these pieces into formulas, along with those of earlier ones.

        They are bound together, since each threshold cuts a continuous variable for all of them.
        """
        bound = [*self._formulas, *(each for each in every if not each.is_otherwise)]
        if len(bound) > len(self._formulas):
            conditions = [Condition(each.given, each.instance.place) for each in bound]
            self._formulas = dict(zip(bound, pieces.formulas(self._variables, conditions)))

    def covers(self, new: Sequence[Piece]) -> bool:
        """Whether the new rows of one variable leave no case to its old rows."""
        if any(each.is_otherwise for each in new):
            return len(new) > 1
        return not _possible(negate(any_of([self._formulas[each] for each in new])))

    def rows(self, name: str, old: Sequence[Piece], new: Sequence[Piece]) -> None:
        """Give each old row its rivals, and mark it as gone if they cover all its cases."""
        if new[0].is_otherwise:
            if not (rests := [each for each in old if each.is_otherwise]):
                raise ModelError(
                    f"{quote(name)} has no otherwise row to replace: give a condition, or none "
                    "to replace every row",
                    new[0].instance.place,
                )
            rests[0].gone, rests[0].rivals = True, list(new)
            return
        for piece in old:
            if not piece.is_otherwise:
                own = self._formulas[piece]
                piece.rivals = [
                    each
                    for each in new
                    if _possible(own, self._formulas[each]) or _may_meet(piece, each)
                ]
                left = (negate(self._formulas[each]) for each in piece.rivals)
                piece.gone = bool(piece.rivals) and not (_possible(own, *left) or _outlasts(piece))

    def same(self, old: Piece, new: Piece) -> bool:
        a, b = self._formulas[old], self._formulas[new]
        return a == b or not (_possible(a, negate(b)) or _possible(b, negate(a)))


def _parts(written: Written) -> set[Sentence]:
    return set(map(respelled, conjuncts(_given(written.statement))))


def _may_meet(old: Piece, new: Piece) -> bool:
    """Whether a later member could make both conditions hold, for all that their words show."""
    parts = _parts(old.written) | _parts(new.written)
    return any(map(rewriting.is_open, parts)) and parts.isdisjoint(map(negation, parts))


def _outlasts(old: Piece) -> bool:
    """Whether a later member could make the row's condition hold, and none of its rivals'."""
    own, others = _parts(old.written), [_parts(rival.written) for rival in old.rivals]
    return any(map(rewriting.is_open, own.union(*others))) and not any(x <= own for x in others)


def rewrite(
    draft: Draft, old: Iterable[Old], sets: Collection[str], new: Sequence[Piece] = ()
) -> None:
    """Replace each old line by what is left of it. A rule over one of the `sets` is kept for the
    members that the set may gain, even if it now has none of its own."""
    for each in old:
        touched = [piece for piece in each.pieces if piece.is_touched]
        if not each.pieces:
            left = _left_for_later_members(each.written, new)
        elif touched:
            left = _what_is_left(each, touched, new, sets)
        else:
            continue
        if left is not None:
            draft.replace(each.line, left)


def _left_for_later_members(old: Written, new: Sequence[Piece]) -> list[Written] | None:
    """A rule without members gives way to new ones for the same case, or for every case."""
    for piece in {each.written.number: each for each in new}.values():
        rule = rewriting.aligned(piece.written, old)
        if rule and (piece.replaces_all or _parts(rule) <= _parts(old)):
            return _outside(old, [rewriting.reach(rule, old)])
    return None


def _outside(old: Written, tests: Collection[Expr]) -> list[Written]:
    """The rule for the passes that meet none of these tests, unless one takes them all."""
    return [] if TRUE in tests else [reduce(rewriting.guarded, map(negation, tests), old)]


def make_room(draft: Draft, rules: Sequence[Written]) -> dict[str, bool]:
    """Old rules give way to new ones that have no members yet, as over an empty set.

    Without a member, conditions can be compared only by their words. The result names what each
    rule is about, and says whether an old one gave way to it.
    """
    lines = draft.lines([x for rule in rules for x in subjects(rule)])
    old = [each.parsed() for each in lines]
    tests: dict[int, dict[Expr, None]] = {}  # by old line, for the passes that it loses
    found: dict[str, bool] = {}
    for rule in rules:
        fellows = (x for each in rules if (x := rewriting.aligned(each, rule)))
        cases = {_given(x.statement) for x in fellows if rewriting.reach(x, rule) is TRUE}
        is_whole = cases > {OTHERWISE} or any(x is TRUE or negation(x) in cases for x in cases)
        alike = {i: x for i, each in enumerate(old) if (x := rewriting.aligned(rule, each))}
        beaten = [i for i, x in alike.items() if is_whole or _parts(x) == _parts(old[i])]
        name = ", ".join(map(str, heads(rule.statement))) or f"U({_given(rule.statement)})"
        if not beaten and any(rewriting.reach(x, old[i]) is TRUE for i, x in alike.items()):
            raise ModelError(
                f"{name} has no members yet, so its conditions can be compared only by words: give "
                "a condition as it is written, or all the rows, the last with otherwise",
                rule.place,
            )
        found[name] = bool(beaten)
        for i in beaten:
            tests.setdefault(i, {})[rewriting.reach(alike[i], old[i])] = None
    for i, own in tests.items():
        draft.replace(lines[i], _outside(old[i], own))
    draft.settle()
    return found


def _what_is_left(
    old: Old, touched: Sequence[Piece], new: Sequence[Piece], sets: Collection[str]
) -> list[Written]:
    """Members that the edit names are taken out first, and its rules then apply to the rest."""
    named = [each for each in touched if not all(rival.at for rival in each.rivals)]
    rows, rest = list[Written](), old
    if 0 < len(named) < len(touched):
        first, *rows = _left_by_member(old, named, sets)
        others = [each for each in old.pieces if all(rival.at for rival in each.rivals)]
        rest = Old(old.line, first, others)
    by_rule = _left_by_rule(rest, new, sets)
    return _left_by_member(old, touched, sets) if by_rule is None else by_rule + rows


def _left_by_rule(old: Old, new: Sequence[Piece], sets: Collection[str]) -> list[Written] | None:
    """Where new rules over the same indices treat all their members alike, the old rule is split by
    their clauses, so that members that come later are treated alike too. Otherwise None."""
    written, spared = old.written, [each for each in old.pieces if not each.is_touched]
    touched = [each for each in old.pieces if each.is_touched]
    fates = {(each.gone, *(rival.written.number for rival in each.rivals)) for each in touched}
    (is_gone, *numbers), rivals = min(fates), touched[0].rivals
    rules = [rule for x in rivals if (rule := rewriting.aligned(x.written, written))]
    tests = {rewriting.reach(rule, written) for rule in rules}
    if len(fates) > 1 or len(tests) != 1 or len(rules) < len(rivals):
        return None
    restated = {name for each in new if each.written.number in numbers for name in each.names}
    test = tests.pop()
    singles_out_steps = steps_of(written.clauses) & names_among(test)
    if singles_out_steps or any(restated.intersection(x.names) for x in spared):
        return None
    can_grow = not names_among(*written.clauses).isdisjoint(sets)
    rows = []
    if test is not TRUE and (spared or can_grow):
        rows.append(rewriting.guarded(written, negation(test)))
    if not is_gone:
        inside = rewriting.guarded(written, test)
        rows.append(rewriting.narrowed(inside, [_given(rule.statement) for rule in rules]))
    return rows


def _left_by_member(old: Old, touched: Sequence[Piece], sets: Collection[str]) -> list[Written]:
    """The rule skips the members concerned, and each that keeps some cases gets its own row."""
    written, is_endless = old.written, any(each.is_endless for each in touched)
    if is_endless and not all(each.gone for each in old.pieces):
        raise ModelError(
            "this changes only a part of a statement that has no end: write the new rows with "
            "its clauses, or give their range an end",
            written.place,
        )
    clauses = {x for each in touched for rival in each.rivals for x in rival.written.clauses}
    own_sets = names_among(*written.clauses).intersection(sets) - names_among(*clauses)
    rows = []
    if len(touched) < len(old.pieces) or (own_sets and not is_endless):
        rows.append(rewriting.excluding(written, [each.at for each in touched if each.at]))
    for each in touched:
        if not each.gone:
            taken = [x.given if x.at else _given(x.written.statement) for x in each.rivals]
            row = rewriting.one_pass(written, each.at, taken)
            rows.append(rewriting.narrowed(row, taken))
    return rows
