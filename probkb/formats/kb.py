"""Reading the `.kb` file."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from probkb.errors import ModelError, Place, TooLarge, UnknownName, located
from probkb.formats.document import Document, Expectation
from probkb.formats.script import (
    Include,
    Line,
    Script,
    Subject,
    real_path,
    split,
    walk,
    with_tables,
)
from probkb.logic import statements as line
from probkb.logic.calls import is_term
from probkb.logic.claims import QuestionResolver, has_measure
from probkb.logic.indices import Set, set_parts
from probkb.logic.scope import Scope
from probkb.logic.statements import Written, heads, parse_statement
from probkb.logic.tree import Claim, Clauses, Conditional, Connective, Each, Number, Row, Rows, Text
from probkb.logic.words import WORD_PATTERN
from probkb.model.building.builder import Model
from probkb.model.building.expansion import passes
from probkb.model.building.resolution import resolved
from probkb.model.collector import uncollected
from probkb.model.facts import Fact, make_fact
from probkb.model.memory.needs import Needs
from probkb.model.memory.report import read_report
from probkb.model.memory.store import NO_REPORTS, Reports
from probkb.model.network import Network
from probkb.model.numeric.entries import is_rest, number_of
from probkb.model.variables.names import Names

_MAX_INCLUDE_DEPTH = 50


@uncollected()
def read(
    text: str,
    path: Path | None,
    folder: Path,
    read_included: Callable[[Path], str],
    read_set: Callable[[Path], Set],
    sets: Mapping[str, Set],
) -> Document:
    """The model in the text. `include` looks beside `path`. Relative paths start at `folder`.

    Each of the `sets` takes the place of its namesake's statement, or else comes first.
    """
    model = Model(path.name.removesuffix(".gz").removesuffix(".kb") if path else "")
    real = real_path(path) if path else None
    seen = {real}
    reports = NO_REPORTS
    # `tell` and `expect` lines wait until the whole model is known, each with the reports above it.
    later: list[tuple[Written, Reports]] = []

    def lines_of(text: str, path: Path | None, depth: int) -> tuple[Line, ...]:
        nonlocal reports
        lines = []
        for own, place in split(text, str(path or "")):
            if place is None:
                lines.append(Line(own))
                continue
            written = parse_statement(place)
            if isinstance(statement := written.statement, line.IncludeLine) and not written.clauses:
                file = (path.parent if path else Path()) / statement.path
                lines.append(Line(own, include(file, place, depth)))
            elif isinstance(statement, line.TellLine | line.ExpectLine):
                later.append((written, reports))
                lines.append(Line(own, place))
            elif isinstance(statement, line.RememberLine):
                with located(place):
                    reports = reports.plus(read_report(written, own, reports.end))
                lines.append(Line(own, range(reports.end - 1, reports.end)))
            elif isinstance(statement, line.SetLine):
                with located(place):
                    lines.append(set_line(Line(own, subjects(written)), written, path))
            else:
                model._state(written)
                lines.append(Line(own, subjects(written)))
        return _with_runs_joined(lines) if reports else tuple(lines)

    def set_line(own: Line, written: Written, path: Path | None) -> Line:
        assert isinstance(written.statement, line.SetLine)
        name, values = written.statement
        if name in sets:
            own = given(name, own.comments())
            written = own.parsed()._replace(place=written.place)
        else:
            beside = folder / (path.parent if path else "")
            files = {x.word: beside / x.word for x in set_parts(values) if isinstance(x, Text)}
            tables = (Rows(word, read_set(file), file.absolute()) for word, file in files.items())
            own = own._replace(tables=tuple(tables))
        model._state(with_tables(written, own.tables))
        return own

    def given(name: str, comments: Sequence[str] = ()) -> Line:
        text = "  ".join([f'set {name} = ""', *comments[:1]]) + "\n"
        return Line(text, (Subject("set", name),), (Rows("", sets[name]),))

    def include(file: Path, place: Place, depth: int) -> Include:
        with located(place):
            if depth >= _MAX_INCLUDE_DEPTH:
                raise TooLarge(f"includes nest more than {_MAX_INCLUDE_DEPTH} files deep")
            inner = read_included(folder / file)
        found = Include((folder / file).absolute(), real_path(folder / file), inner, ())
        if found.real in seen:  # so that two files can include a common third
            return found
        seen.add(found.real)
        return found._replace(lines=lines_of(inner, file, depth + 1))

    lines = lines_of(text, path, 0)
    if sets:
        declared = {each.name for each, _ in model._sets}
        first = [given(name) for name in sets if name not in declared]
        words = set(WORD_PATTERN.findall("".join(each.text for each in walk(lines))))
        if unused := [name for name in sets if name not in words]:
            advice = (
                Names(sorted(declared)).advice(unused[0], "sets") if declared else "use it in one"
            )
            raise UnknownName(f"no statement has the set {unused[0]}: {advice}", name=unused[0])
        model._sets[:0] = [(each.parsed().statement, None) for each in first]  # type: ignore[misc]
        lines = *first, *lines
    if reports:
        stated = [each.parsed() for each in walk(lines) if each.subjects]
        stated += [each for each, _ in later if isinstance(each.statement, line.TellLine)]
        network = Needs(stated, reports).network(model)
    else:
        network = model.network()
    facts: dict[Place, list[Fact]] = {}
    told: list[Fact] = []
    expectations = []
    for (statement, clauses, place, _), above in later:
        if isinstance(statement, line.TellLine):
            with located(place):
                network, own = facts_of(network, statement, clauses)
            facts[place] = [replace(fact, after=above.end) for fact in own] if above else own
            told += facts[place]
        elif isinstance(statement, line.ExpectLine):
            with located(place):
                _refuse_numbers(statement.claim)
            expectations.append(Expectation(statement.claim, tuple(told), place, clauses, above))
    lines = _with_facts(lines, facts) if facts else lines
    script = Script(lines, network, real_path(path.parent if path else folder), real)
    places = tuple(place for place, own in facts.items() for _ in own)
    return Document(network, tuple(told), tuple(expectations), places, script, reports)


def _with_runs_joined(lines: list[Line]) -> tuple[Line, ...]:
    joined: list[Line] = []
    for is_report, group in groupby(lines, lambda each: isinstance(each.says, range)):
        run = list(group)
        if is_report and isinstance(first := run[0].says, range):
            run = [Line("".join(each.text for each in run), range(first[0], first[0] + len(run)))]
        joined += run
    return tuple(joined)


def _refuse_numbers(claim: Claim) -> None:
    """A claim is resolved only when it is checked, but `expect P(A)` is wrong in any model."""
    is_measure = isinstance(claim, Conditional) or (is_term(claim) and has_measure(claim))
    if isinstance(claim, Connective | Each):
        for part in claim.args:
            _refuse_numbers(part)
    elif is_measure or isinstance(claim, Number):
        resolver = QuestionResolver(Scope())
        resolver.claim(claim, resolver.start)  # It raises, and says what is missing.


def _with_facts(lines: tuple[Line, ...], facts: dict[Place, list[Fact]]) -> tuple[Line, ...]:
    """A `tell` line has only its place until the whole model is known."""

    def filled(each: Line) -> Line:
        if isinstance(each.says, Include):
            return Line(each.text, each.says._replace(lines=_with_facts(each.says.lines, facts)))
        if isinstance(each.says, Place) and each.says in facts:
            return Line(each.text, facts[each.says])
        return each

    return tuple(map(filled, lines))


def read_fact(network: Network, text: str) -> Fact:
    """What may follow `tell`: a sentence, perhaps with a likelihood or a probability."""
    return facts_of(network, parse_fact(text), ())[1][0]


def parse_fact(text: str) -> line.TellLine:
    statement, clauses, *_ = parse_statement(Place(text=f"tell {text}"))
    assert isinstance(statement, line.TellLine)
    if clauses and statement.manner:
        raise ModelError(f"each {statement.manner} is a fact of its own: tell them one at a time")
    if clauses:
        statement = statement._replace(sentence=Each((statement.sentence,), clauses))
    return statement


def subjects(written: Written) -> tuple[Subject, ...]:
    """What a statement of the model is about."""
    match written.statement:
        case line.ParamLine(name, _):
            return (Subject("param", name),)
        case line.SetLine(name, _):
            return (Subject("set", name),)
        case line.UtilityLine():
            return (Subject("utility"),)
    return tuple(
        Subject("family", head.family)
        if written.clauses or head.indices
        else Subject("variable", head.variable)
        for head in heads(written.statement)
    )


def facts_of(
    network: Network, statement: line.TellLine, clauses: Clauses
) -> tuple[Network, list[Fact]]:
    """The facts of one line, and the network with the steps that they mention."""
    sentence, manner, weights = statement

    def written_out(by: QuestionResolver) -> list[line.TellLine]:
        return [
            line.TellLine(by.sentence(sentence, at), manner, tuple(by.row(w, at) for w in weights))
            for at in passes(by, clauses)
        ]

    network, lines = resolved(network, written_out, lasting=True)
    return network, [_fact(network, each) for each in lines]


def _fact(network: Network, statement: line.TellLine) -> Fact:
    sentence, manner, written = statement
    if not manner:
        return make_fact(network, sentence)
    weights: object
    if isinstance(row := written[0], Row):
        stated = {state: number_of(w) for state, w in zip(row.states, row.args) if not is_rest(w)}
        rests = [state for state in row.states if state not in stated]
        if len(rests) > (manner == "probability"):
            raise UnknownName("only one state of a probability can take the rest", name="rest")
        weights = stated | dict.fromkeys(rests, 1 - sum(stated.values()))
    else:
        weights = number_of(written[0]) if len(written) == 1 else list(map(number_of, written))
    return make_fact(network, sentence, **{manner: weights})
