"""Changing one part of a written statement: its condition, its clauses or its states.

A statement is a tree here, and is printed only when it goes into the draft. One that merely gains
a clause at its end keeps its author's spelling.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction

from probkb.editing.indices import (
    Substitution,
    names_among,
    names_of,
    respelled,
    targets_of,
    words_of,
)
from probkb.errors import Place
from probkb.logic import statements as line
from probkb.logic.indices import Bindings, Value
from probkb.logic.sentences import conjuncts, joined, negation
from probkb.logic.statements import Written, heads
from probkb.logic.tree import (
    EVERY,
    ONE,
    OTHERWISE,
    TRUE,
    ZERO,
    And,
    Call,
    Clause,
    Comparison,
    Each,
    Expr,
    In,
    Listing,
    Name,
    Number,
    Row,
    Sentence,
    Text,
    Tuple,
    walk,
)
from probkb.logic.words import in_quotes, unquote
from probkb.model.building.statements import is_whole_row
from probkb.model.cpds.joint import world_of
from probkb.model.variables.variable import Variable


def narrowed(row: Written, taken: Sequence[Sentence]) -> Written:
    """The row, for the cases in which none of these conditions holds."""
    assert isinstance(row.statement, line.ProbabilityLine)
    own = {respelled(part): part for part in conjuncts(row.statement.given)}
    parts = list(own.values())
    for condition in taken:
        rest = joined(And, [part for part in conjuncts(condition) if respelled(part) not in own])
        # `not Up[*]` would be ambiguous, so it is written `not all(Up[*])`.
        parts.append(negation(Call(tuple(conjuncts(rest)), "all") if is_open(rest) else rest))
    return Written(row.statement._replace(given=joined(And, dict.fromkeys(parts))), row.clauses)


def is_open(sentence: Sentence) -> bool:
    """Whether it has a `*` or clauses, so that a new member could change its meaning."""
    return EVERY in words_of(sentence) or any(isinstance(part, Each) for part in walk(sentence))


def guarded(written: Written, test: Expr) -> Written:
    """The statement, for just those of its passes that meet a test."""
    if test is TRUE:
        return written
    clause, text = Clause((), test), written.place.text
    place = Place(text=text and f"{text} {clause}")
    return Written(written.statement, (*written.clauses, clause), place)


def aligned(new: Written, old: Written) -> Written | None:
    """The new rule with the old one's index names, if both are then about the same thing.

    A fixed index becomes a clause: beside `G[i, n]`, `G[j, 1]` is `G[i, n] for n in {1}`.
    """
    own, wanted = targets_of(new.clauses), targets_of(old.clauses)
    if not own or names_of(new) & (wanted - own):
        return None
    names: dict[str, Expr] = {}
    fixed: dict[str, Expr] = {}
    for word, other in zip(words_of(*_subject(new)), words_of(*_subject(old))):
        if isinstance(other, Name) and other.variable in wanted:
            if isinstance(word, Name) and word.variable in own:
                names[word.variable] = other
            else:
                fixed[other.variable] = word
    statement, clauses, *_ = Substitution(names).statement(new)
    clauses += tuple(Clause((name,), Listing((value,))) for name, value in fixed.items())
    rule = Written(statement, clauses)
    is_alike = _subject(rule) == list(map(Substitution(fixed).tree, _subject(old)))
    is_one_to_one = targets_of(clauses) == wanted and len(own) + len(fixed) == len(wanted)
    return rule if is_alike and is_one_to_one else None


def _subject(written: Written) -> list[Expr]:
    """What a statement defines, or the parts of what a utility is paid for."""
    if isinstance(statement := written.statement, line.UtilityLine):
        return sorted(map(respelled, conjuncts(statement.sentence)), key=str)
    return [respelled(Name(head.variable, None, head.indices)) for head in heads(statement)]


def reach(new: Written, old: Written) -> Expr:
    """The test that a pass through the old statement meets if the aligned new one has it too.

    It is `true` if the new one has every pass. Over `for i in S`, `for i in Big` gives `i in Big`.
    """

    def tests(written: Written) -> list[Expr]:
        return [
            In((_tuple(map(Name, names)), of)) if names else of for names, of in written.clauses
        ]

    return joined(And, [test for test in tests(new) if test not in tests(old)])


def excluding(written: Written, passes: Sequence[Bindings]) -> Written:
    """The statement, with a clause that skips these passes.

    It leaves out an index that is only a number in the row, since a set's file may change that.
    """
    if isinstance(row := written.statement, line.ProbabilityLine):
        telling = names_among(row.head, row.given or TRUE) & passes[0].keys() or passes[0].keys()
        passes = [Bindings(at.loops, {x: at[x] for x in at if x in telling}) for at in passes]
    targets, values = _tuple(map(Name, passes[0])), tuple(map(_values, passes))
    if len(values) == 1:
        return guarded(written, Comparison((targets, *values), ("!=",)))
    return guarded(written, negation(In((targets, Listing(values)))))


def one_pass(written: Written, at: Bindings | None, beside: Iterable[Sentence] = ()) -> Written:
    """The statement for just one member of its family. Any `*` in it stays.

    An index gets another name if it would capture one in the sentences that will stand `beside` it.
    """
    if not at:
        return written
    renaming = Substitution({name: Name(f"{name}_") for name in names_among(*beside) & at.keys()})
    clause = Clause(renaming.words(at), Listing((_values(at),)))
    return Written(renaming.statement(written).statement, (clause,))


def _values(at: Bindings) -> Expr:
    """The values of one pass. A name is in quotes if it could be taken for one of the indices."""

    def constant(value: Value) -> Expr:
        if isinstance(value, tuple):
            return Tuple(tuple(map(constant, value)))
        if not isinstance(value, str):
            return Number(Fraction(value))
        return Name(value) if value.isidentifier() and value not in at else Text(unquote(value))

    return _tuple(map(constant, at.values()))


def _tuple(items: Iterable[Expr]) -> Expr:
    parts = tuple(items)
    return Tuple(parts) if parts[1:] else parts[0]


def definition_as_rows(written: Written) -> list[Written]:
    """`X := sentence` as two rows, of which an edit can then override some cases."""
    assert isinstance(written.statement, line.DefinitionLine)
    head, meaning = written.statement
    rows = line.ProbabilityLine(head, meaning, ONE), line.ProbabilityLine(head, OTHERWISE, ZERO)
    return [Written(row, written.clauses) for row in rows]


def in_states(written: Written, variable: Variable) -> Written | None:
    """The row with the variable's own states, in their order, if it names them in another way."""
    if not isinstance(statement := written.statement, line.ProbabilityLine):
        return None
    head, given, row = statement
    if isinstance(row, Row):
        entries = [(variable.named(state), entry) for state, entry in zip(row.states, row.args)]
    elif is_whole_row(row) or len(defined := heads(statement)) != 1:
        return None
    else:
        state = variable.named(
            "true" if isinstance(head, Name) else next(iter(world_of(head).values()))
        )
        entries = [(state, row), (None if state is None else 1 - state, Name("rest"))]
        name, indices = defined[0].variable, defined[0].indices
        was_quoted = name.endswith("]") and not indices
        head = Name(name, None, indices, in_quotes(name) * was_quoted)
    by_state, positions = dict(entries), range(len(variable.states))
    if len(entries) != len(positions) or by_state.keys() != set(positions):
        return None
    ordered = Row(tuple(by_state[i] for i in positions), variable.written_states)
    new = line.ProbabilityLine(head, given, ordered)
    return None if new == statement else Written(new, written.clauses)
