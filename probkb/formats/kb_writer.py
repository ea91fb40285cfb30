"""Writing the `.kb` file: the model as it was stated, with exact numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import filterfalse, groupby, takewhile
from math import inf

from probkb.errors import Place, TooLarge
from probkb.formats.document import Document, Expectation
from probkb.formats.export import Holds
from probkb.formats.script import Subject, text_of
from probkb.logic.indices import member_name, set_text
from probkb.logic.nesting import MAX_LENGTH
from probkb.logic.questions import filled, unbound
from probkb.logic.statements import ProbabilityLine, UtilityLine, Written
from probkb.logic.tree import Each, Expr, Pair
from probkb.logic.words import in_quotes, quote, unquote
from probkb.model.building.statements import is_whole_row
from probkb.model.distributions.varying import value_text
from probkb.model.formulas.utilities import Utility, as_written
from probkb.model.memory.declaring import declared_in
from probkb.model.memory.store import Reports
from probkb.model.network import Network
from probkb.model.numeric.numbers import exact_text
from probkb.model.variables.families import member_of
from probkb.model.variables.names import folded

HOLDS = Holds("a .kb file", everything=True)


def write(document: Document) -> str:
    lines = "".join(f"{line}\n" for line in told(document))
    model = model_text(document.network, document.reports)
    return model + "\n" * bool(model and lines) + lines


def model_text(network: Network, reports: Reports) -> str:
    """The statements, but for those of the variables that these reports declare."""
    declared = [x for x in network.derived(declared_in) if folded(x) in reports.topics]
    return _model(network, declared) if declared else network.derived(_model)


def statements(network: Network, but: Iterable[str] = ()) -> dict[Subject, list[str]]:
    """The statements that give each param, each variable `but` these, and the utilities."""
    found = {
        Subject("param", name): [
            f"param {name}" if value is None else f"param {name} = {value_text(value)}"
        ]
        for name, value in network.params.items()
    }
    for name, values in network.families.sets.items():
        found[Subject("set", name)] = [f"set {name} = {set_text(values)}"]
    for name in filterfalse(set(but).__contains__, network.names.names):
        found[Subject("variable", name)] = stated(network, name)
    if utilities := list(map(_utility, as_written(network.utilities))):
        found[Subject("utility")] = utilities
    return found


def _utility(utility: Utility) -> str:
    return f"U({utility.sentence}) = {utility.amount or exact_text(utility.value)}"


def _model(network: Network, but: Iterable[str] = ()) -> str:
    found = (_as_written if network.families.written else statements)(network, but)
    paragraphs = groupby(found.items(), lambda s: s[0].kind in ("param", "set") or s[0])
    texts = ("\n".join(readable(s) for _, each in group for s in each) for _, group in paragraphs)
    return "\n".join(f"{text}\n" for text in texts)


def _as_written(network: Network, but: Iterable[str]) -> dict[Subject, list[str]]:
    """As `statements`, but the members of a family give way to the statement that made them."""
    waiting = {each.place.text: each for each in network.families.written}
    repeated = set(waiting)
    found: dict[Subject, list[str]] = {}
    for subject, lines in statements(network, but).items():
        places: list[Place | None] = [None] * len(lines)
        if subject.kind == "utility":
            places = [utility.place for utility in as_written(network.utilities)]
        elif subject.kind == "variable":
            cpd = network.cpds[network.index(subject.name)]
            places = [c.place for c in cpd.conditions] or [cpd.place] * len(lines)
        for line, place in zip(lines, places):
            if place and place.text in waiting:
                line = text_of(with_numbers(waiting.pop(place.text), network.params.fixed))
            elif place and place.text in repeated:
                continue
            found.setdefault(subject, []).append(line)
    if rest := [text_of(with_numbers(each, network.params.fixed)) for each in waiting.values()]:
        found[Subject("family")] = rest
    return found


def with_numbers(written: Written, values: Mapping[str, Fraction]) -> Written:
    """The statement with numbers in the place of these params, or itself if it has none of them."""
    statement, free = written.statement, unbound(values, written.clauses)
    if free and isinstance(statement, UtilityLine):
        statement = statement._replace(value=filled(statement.value, free))
    elif free and isinstance(statement, ProbabilityLine):
        statement = statement._replace(row=_filled_row(statement.row, free))
    return written if statement == written.statement else Written(statement, written.clauses)


def _filled_row(row: Expr, values: Mapping[str, Fraction]) -> Expr:
    """The causes of a noisy-or stay as they are, since a variable may be named like a param."""
    if isinstance(row, Pair):
        return Pair((row.args[0], filled(row.args[1], values)))
    own = unbound(values, row.clauses) if isinstance(row, Each) else values
    if isinstance(row, Each) or is_whole_row(row):
        return row.map(lambda part: _filled_row(part, own))
    return filled(row, values)


def head_of(network: Network, name: str) -> str:
    """A variable's name, as the statement that defines it spells it.

    An index that no set lists is put in quotes, or it would read as one that is not bound.
    """
    if not (name.endswith("]") and quote(name) == name and (member := member_of(name))):
        return quote(name)
    known = network.derived(_listed)
    indices = [
        in_quotes(unquote(x)) if isinstance(x, str) and x not in known else x
        for x in member.indices
    ]
    return member_name(member.family, indices)


def _listed(network: Network) -> set[str]:
    return network.families.names()


def readable(statement: str) -> str:
    """The statement, unless it is too long for the parser to read it back."""
    if len(statement) > MAX_LENGTH:
        raise TooLarge(
            f'"{statement[:40]}…" has {len(statement):,} characters when written in words, and '
            f"more than {MAX_LENGTH:,} could not be read back: split it, naming its parts with :="
        )
    return statement


def stated(network: Network, name: str) -> list[str]:
    """The statements that give one variable."""
    v = network.index(name)
    return network.cpds[v].statements(network, v, head_of(network, network.variables[v].name))


def told(document: Document, start: int = 0, first_report: int = 0) -> list[str]:
    """The facts from `start` on and the reports from this number on, in the order that they came.

    Each `expect` line stands below the facts that it was written under.
    """
    facts = document.facts
    reports = list(takewhile(lambda each: each.number >= first_report, document.reports.log))

    def reports_before(number: float) -> Iterator[str]:
        while reports and reports[-1].number < number:
            yield reports.pop().text.rstrip("\r\n")

    below: dict[int, list[str]] = {}
    stale = []
    for expectation in document.expectations:
        if (count := len(expectation.facts)) >= start and facts[:count] == expectation.facts:
            below.setdefault(count, []).append(expect_line(expectation))
        else:
            stale.append("# " + expect_line(expectation).replace("\n", "\n# "))
    lines = below.get(start, [])
    for count, fact in enumerate(facts[start:], start + 1):
        lines += [*reports_before(fact.after), f"tell {fact}", *below.get(count, ())]
    lines += reports_before(inf)
    if stale:
        lines += ["# These were expected under facts that have since been retracted:", *stale]
    return list(map(readable, lines))


def expect_line(expectation: Expectation) -> str:
    """The line in its author's words, since `≈ 0.370` asks for more than `≈ 0.37`."""
    return expectation.place.text.strip() or f"expect {expectation.claim}"
