"""A report: what a source said, how sure it was, and when."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from fractions import Fraction
from numbers import Real
from typing import TypeAlias

from probkb.errors import ModelError, ParseError, Place, ProbKBError, TooLarge, require_type
from probkb.logic.indices import STAR, Value, member_name
from probkb.logic.members import Expander, indices_in
from probkb.logic.scope import Scope
from probkb.logic.sentences import atoms, names_in
from probkb.logic.statements import RememberLine, Written, parse_statement
from probkb.logic.tree import EVERY, Atom, Each, Expr, In, Is, Name, Not, Number, Sentence, Text
from probkb.logic.words import number_text, quote, unquote
from probkb.model.numeric.entries import number_of
from probkb.model.variables.families import member_of
from probkb.model.variables.names import folded

USUAL_CONFIDENCE = 0.9
MAX_CHARACTERS = 10_000  # of a report's line
FORM = 'Write a report as WorksAt[alice] = acme, Likes[alice, tea] or not Sick["Bo Li"]'
_ANY_NAMES = Expander(Scope())  # In a report, a name among indices stands for itself.
_IS_WHOLE = re.compile("0|-?[1-9][0-9]*").fullmatch


@dataclass(frozen=True, slots=True)
class SourceReport:
    """A `sentence` that a `source` gave with some `confidence` `at` some time.

    It weighs as the likelihood `confidence : 1 - confidence`. `str` gives it as it follows
    `remember` in a `.kb` file.
    """

    sentence: Sentence
    confidence: Fraction
    source: str
    at: datetime
    number: int = field(compare=False)  # It rises with the order of the lines.
    text: str = field(compare=False)  # the line as the file has it, with any comment
    keys: tuple[str, ...] = field(compare=False)  # its variables' names, folded and sorted
    searched: str = field(compare=False)  # its variables, values and source, for `recall`

    @property
    def literal(self) -> Name | Is | None:
        """The one atom that it asserts or denies, if it is that simple."""
        return literal_of(self.sentence)

    @property
    def slot(self) -> tuple[str, ...]:
        """Of the reports with the same source and variables, only the latest counts."""
        return folded(self.source), *self.keys

    def to_json(self) -> dict[str, str | float]:
        return {
            "sentence": str(self.sentence),
            "confidence": float(self.confidence),
            "source": self.source,
            "at": self.at.isoformat(timespec="seconds").replace("+00:00", "Z"),
        }

    def line(self, at: str = "") -> RememberLine:
        return RememberLine(self.sentence, Number(self.confidence), self.source, at)

    def __str__(self) -> str:
        return str(self.line(_time_text(self.at))).removeprefix("remember ")

    def __repr__(self) -> str:
        return f"<Report {self}>"


IsGone: TypeAlias = Callable[[SourceReport], bool]  # It says which reports to forget.


def literal_of(sentence: Sentence) -> Name | Is | None:
    atom = sentence.args[0] if type(sentence) is Not else sentence
    return atom if isinstance(atom, Name | Is) else None


def is_about_one_name(sentence: Sentence, signs: bool = False) -> bool:
    """Whether it is one atom or its negation. Without `signs`, a word such as `A+B` is none."""
    if (atom := literal_of(sentence)) is None or STAR in map(str, atom.indices):
        return False
    return signs or atom.family.isidentifier()


def new_report(
    sentence: Sentence, confidence: object, source: object, at: object, number: int
) -> SourceReport:
    """The report that `remember`'s arguments describe.

    It is read back from its own line, so that it means now just what it will mean after a restart.
    """
    require_type(source, str | None, "a source is text")
    time = _time_text(datetime.now(UTC) if at is None else _time(at))
    stated = RememberLine(
        _spelled(sentence), Number(_confidence(confidence)), f"{source or ''}", time
    )
    return read_report(parse_statement(Place(text=str(stated))), str(stated), number)


def parse_report(text: str) -> RememberLine:
    """What may follow `remember` on a typed line, where the time may be left out."""
    with showing_the_form():
        statement, clauses, *_ = parse_statement(Place(text=f"remember {text}"))
        if not isinstance(statement, RememberLine) or clauses:
            raise ParseError("each report is a line of its own, without clauses")
    return statement


def read_report(written: Written, text: str, number: int) -> SourceReport:
    """The report on a line of a file."""
    statement = written.statement
    assert isinstance(statement, RememberLine)
    if len(written.place.text) > MAX_CHARACTERS:
        raise TooLarge(
            f"a report and its source may take {MAX_CHARACTERS:,} characters: shorten it"
        )
    if written.clauses:
        raise ModelError("each report is a line of its own: leave the clauses out")
    if not statement.at:  # The time comes last, so no part of a line passes for a whole one.
        raise ParseError('in a file, a report ends with its time, as in: at "2027-01-03T14:30Z"')
    sentence = _spelled(statement.sentence)
    if not (keys := tuple(sorted(set(map(folded, names_in(sentence)))))):
        raise ModelError(f"{sentence} is about no variable. {FORM}")
    confidence, at = _confidence(statement.confidence), _time(statement.at)
    searched = " ".join([*keys, *map(folded, [*values_in(sentence), statement.source])])
    return SourceReport(sentence, confidence, statement.source, at, number, text, keys, searched)


def _spelled(part: Expr) -> Sentence:
    """The sentence with each member named in the one way that a model would name it."""
    if isinstance(part, Each | In):
        raise _not_written_out(part)
    if not isinstance(part, Atom):
        return part.map(_spelled)
    if not part.indices and quote(part.variable) == part.variable:
        return part
    if STAR in (values := index_values(part)):
        raise _not_written_out(part)
    return part.renamed(member_name(part.family, values) if values else part.variable)


def index_values(atom: Atom) -> list[Value]:
    """Nothing is worked out here, or the date in `Due[2027-01-03]` would become 2023."""
    for index in (indices := indices_in(atom)):
        if not (index is EVERY or isinstance(index, Name | Text) or _IS_WHOLE(str(index))):
            raise ModelError(
                f"an index of {atom.variable} is no name or plain whole number: put it in quotes, "
                'as in Due["2027-01-03"]'
            )
    return _ANY_NAMES.values(atom, indices, _ANY_NAMES.start)


def _not_written_out(part: Expr) -> ModelError:
    return ModelError(f"a report in a file names each variable and value, unlike {part}")


def words_in(name: str) -> list[str]:
    """The family and indices of a variable's name, without quotes. Any other name is one word."""
    if not (member := member_of(name)):
        return [name]
    return [member.family, *(unquote(str(x)).strip() for x in member.indices)]


def values_in(sentence: Sentence, key: str | None = None) -> list[str]:
    """The values that a sentence names: those of one variable, or of all."""
    found = (atom for atom in atoms(sentence) if isinstance(atom, Is))
    return [x for atom in found if key in (None, folded(atom.variable)) for x in atom.states]


def _confidence(given: object) -> Fraction:
    with suppress(ProbKBError):
        if not isinstance(given, bool):
            given = number_of(USUAL_CONFIDENCE if given is None else given)
    if not (isinstance(given, Fraction) and 0 < given.numerator <= given.denominator):
        shown = number_text(given) if isinstance(given, Fraction) else repr(given)
        raise ModelError(
            f"a confidence is above 0 and at most 1, such as 0.9 for 90%, not {shown:.60}. "
            "To report that something is false, put not before the sentence"
        )
    return given


def _time(given: object) -> datetime:
    """As everywhere in Python, a time without a zone is local, and a number is Unix time."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(given, Real) and not isinstance(given, bool):
            return datetime.fromtimestamp(float(given), UTC)
        if isinstance(given, str | date):
            time = datetime.fromisoformat(str(given).strip())
            return time if time.tzinfo else time.astimezone()
    raise ModelError(f'a time is written as "2027-01-03" or "2027-01-03T14:30Z", not {given!r:.60}')


def _time_text(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


@contextmanager
def showing_the_form() -> Iterator[None]:
    """Agents often send prose, and the parser's advice would lead them to a longer sentence."""
    try:
        yield
    except ParseError as error:
        error.message += f". {FORM}. A name or a value with spaces or signs goes in quotes"
        raise
