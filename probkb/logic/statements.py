"""The statements of a `.kb` file: reading them, and what they say before a model gives it meaning.

`str` writes each as text again.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from probkb.errors import ParseError, Place, ProbKBError, located
from probkb.logic.nesting import MAX_LENGTH
from probkb.logic.parser import Mode, Parser, parse
from probkb.logic.precedence import FOR
from probkb.logic.sentences import atoms, has_patterns, joined
from probkb.logic.tree import (
    And,
    Atom,
    Call,
    Claim,
    Clauses,
    Each,
    Expr,
    Is,
    Name,
    Not,
    Number,
    Pair,
    Row,
    Sentence,
    with_clauses,
)
from probkb.logic.words import (
    KEYWORDS,
    PLAIN_MEMBER,
    WORD,
    in_quotes,
    numeral,
    quote_state,
    unquote,
)

MAX_STATES = 100_000
_MAY_HAVE_INDICES = re.compile(r"[\[∈∉]|(?i: in )|for").search  # It spares most lines a walk.

_STATE = r'(?:\w++|"[^"\\\n]*+")'
_LITERAL = rf"(?:not )?{_STATE}(?:\[[\w, ]*+\])?(?: = {_STATE})?"
_DECIMAL = r"[0-9]++(?:\.[0-9]++)?(?:e-[0-9]++)?"
_PLAIN_LINE = re.compile(
    rf"P\((?P<inside>{_LITERAL}(?: \| {_LITERAL}(?:, {_LITERAL}){{,30}})?)\) = "
    rf"(?P<row>{_DECIMAL}|\{{{_STATE}: {_DECIMAL}(?:, {_STATE}: {_DECIMAL})*+\}})"
).fullmatch
_PLAIN_REPORT = re.compile(
    rf"remember (not )?({PLAIN_MEMBER}|{WORD})(?: = ({_STATE}))? confidence ({_DECIMAL})"
    r'(?: source "([^"\\\n]*+)")? at "([-+:.\w]++)"'
).fullmatch
_LITERALS = re.compile(_LITERAL).finditer
_ENTRIES = re.compile(rf"({_STATE}): ([^,}}]+)").findall


class ProbabilityLine(NamedTuple):
    """The `row` is a number, a `Row`, or a `Call` such as `Normal(0, 1)` or `noisy_or(…)`."""

    head: Sentence
    given: Sentence | None
    row: Expr

    def __str__(self) -> str:
        return f"P({self.head}{f' | {self.given}' if self.given else ''}) = {self.row}"


class UtilityLine(NamedTuple):
    sentence: Sentence
    value: Expr

    def __str__(self) -> str:
        return f"U({self.sentence}) = {self.value}"


class DefinitionLine(NamedTuple):
    head: Name
    meaning: Expr

    def __str__(self) -> str:
        return f"{self.head} := {self.meaning}"


class DecisionLine(NamedTuple):
    head: Name
    options: tuple[str, ...]
    after: tuple[Name, ...]

    def __str__(self) -> str:
        options, after = ", ".join(map(quote_state, self.options)), ", ".join(map(str, self.after))
        return f"decide {self.head} in {{{options}}}" + (after and f" after {after}")


class ParamLine(NamedTuple):
    name: str
    value: Expr | None
    varying: tuple[Expr, ...] = ()  # a density's call, or the two ends of a range

    def __str__(self) -> str:
        varying = " varying " * bool(self.varying) + " to ".join(map(str, self.varying))
        return f"param {self.name}" + (f" = {self.value}" if self.value else "") + varying


class SetLine(NamedTuple):
    name: str
    values: Expr

    def __str__(self) -> str:
        return f"set {self.name} = {self.values}"


class TellLine(NamedTuple):
    """The `manner` is empty, "likelihood" or "probability". A `Row` is one of the `weights`."""

    sentence: Sentence
    manner: str = ""
    weights: tuple[Expr, ...] = ()

    def __str__(self) -> str:
        return f"tell {self.sentence} {self.manner} {' : '.join(map(str, self.weights))}".rstrip()


class RememberLine(NamedTuple):
    """The `source` and the time are text, and empty where they are left out."""

    sentence: Sentence
    confidence: Expr | None = None
    source: str = ""
    at: str = ""

    def __str__(self) -> str:
        parts = {
            "remember": self.sentence,
            "confidence": self.confidence,
            "source": self.source and in_quotes(self.source),
            "at": self.at and in_quotes(self.at),
        }
        return " ".join(f"{word} {part}" for word, part in parts.items() if part)


class ExpectLine(NamedTuple):
    claim: Claim

    def __str__(self) -> str:
        return f"expect {self.claim}"


class IncludeLine(NamedTuple):
    path: str

    def __str__(self) -> str:
        return f"include {in_quotes(self.path)}"


Statement: TypeAlias = (
    ProbabilityLine
    | UtilityLine
    | DefinitionLine
    | DecisionLine
    | ParamLine
    | SetLine
    | TellLine
    | RememberLine
    | ExpectLine
    | IncludeLine
)


class Written(NamedTuple):
    """A statement with the clauses that end it. `number` tells it from the others of its model."""

    statement: Statement
    clauses: Clauses = ()
    place: Place = Place()
    number: int = 0

    @property
    def has_indices(self) -> bool:
        """Whether it has indices or clauses anywhere, so that it must be written out."""
        if self.place.text and not _MAY_HAVE_INDICES(self.place.text):
            return False
        return bool(self.clauses) or any(map(has_patterns, trees_in(self.statement)))

    def __str__(self) -> str:
        return with_clauses(self.statement, self.clauses)


def trees_in(statement: Statement) -> list[Expr]:
    """Every sentence, term and name of a statement."""
    parts = (x for each in statement for x in (each if isinstance(each, tuple) else [each]))
    return [part for part in parts if isinstance(part, Expr)]


def heads(statement: Statement) -> list[Atom]:
    """The variables that a statement defines, as it spells them."""
    defines = isinstance(statement, ProbabilityLine | DefinitionLine | DecisionLine)
    return atoms(statement.head) if defines else []  # type: ignore[union-attr]


def parse_statement(place: Place, number: int = 0) -> Written:
    """The statement that is the text of this place."""
    if plain := _plain_line(place.text) or _plain_report(place.text):
        return Written(plain, (), place, number)
    try:
        parser = _StatementParser(place.text)
        statement = parser.statement()
        written = Written(statement, parser.clauses(), place, number)
        parser.finished(*trees_in(statement) if len(place.text) > 100 else ())
    except ProbKBError:
        with located(place):
            raise
    return written


def _plain_line(text: str) -> ProbabilityLine | None:
    """A line of a table, such as `P(A | B = b, not C) = {x: 0.2, y: 0.8}`, if the text is one.

    Nearly all lines of a large model are such, and they repeat their literals and rows, so each
    of those is parsed only once. A line with a fault is left to the parser, which names it.
    """
    if len(text) > MAX_LENGTH or not (line := _PLAIN_LINE(text)):
        return None
    try:
        row = _plain_row(line["row"])
        head, *given = [_literal(x[0], x.start()) for x in _LITERALS(text, 2, line.end("inside"))]
    except ProbKBError:
        return None
    return ProbabilityLine(head, joined(And, given) if given else None, row) if row else None


def _plain_report(text: str) -> RememberLine | None:
    """A report of one atom as probkb writes it, if the text is one. A memory is nearly all such."""
    if not (found := _PLAIN_REPORT(text)) or found[2].lower() in KEYWORDS:
        return None
    is_denied, name, state, confidence, source, at = found.groups("")
    atom = Is(name, (unquote(state),)) if state else Name(name)
    return RememberLine(Not((atom,)) if is_denied else atom, _plain_number(confidence), source, at)


@lru_cache(maxsize=1 << 12)
def _literal(written: str, at: int) -> Sentence:
    return parse(" " * at + written, Parser.sentence)


@lru_cache(maxsize=1 << 10)
def _plain_row(written: str) -> Expr | None:
    if written[0] != "{":
        return _plain_number(written)
    words, numbers = zip(*_ENTRIES(written))
    row = Row(tuple(map(_plain_number, numbers)), _plain_states(words))
    return row if len(set(row.states)) == len(words) else None


@lru_cache(maxsize=1 << 14)
def _plain_number(written: str) -> Number:
    return Number(numeral(written), None, written)


@lru_cache(maxsize=1 << 8)
def _plain_states(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(unquote, words))


class _StatementParser(Parser):
    def statement(self) -> Statement:
        first, second = self.tokens[:2]
        if ":=" in self.tokens[1:3]:
            return DefinitionLine(self._head(":="), self.definition([FOR]))
        if second == "(" and first in ("P", "Pr", "U"):
            self.i = 2
            chain = self.chain(Mode.SENTENCE)
            self.expect(")")
            self.expect("=")
            if first == "U":
                chain.refuse_lone_bar("and")
                return UtilityLine(chain.sentence(), self.number())
            term = chain.probability()
            if term.do:
                raise ParseError("a row holds under any intervention: leave do( … ) out")
            return ProbabilityLine(term.sentence, term.given, self._row())
        if self.accept("param"):
            return self._param()
        if self.accept("set"):
            name = self.word()[0]
            self.expect("=")
            return SetLine(name, self.collection(Mode.INDEX))
        if self.accept("decide"):
            return self._decision()
        if self.accept("tell"):
            return self._tell()
        if self.accept("remember"):
            return self._remember()
        if self.accept("expect"):
            return ExpectLine(self.claim([FOR]))
        if self.accept("include"):
            return self._include()
        if "~" in self.tokens[1:3]:  # This comes last, since `tell ~Rain` is a negation.
            return ProbabilityLine(self._head("~"), None, self._row())
        raise self.unexpected(
            "a statement: P(…) = …, X ~ …, X := …, U(…) = …, set, param, decide, tell, remember, "
            "expect or include"
        )

    def _head(self, sign: str) -> Name:
        head = self.name()
        if head.variable.lower() in KEYWORDS and not head.is_quoted:
            raise ParseError(
                f'"{head.variable}" is a keyword; quote it if it is a name', at=head.at
            )
        self.expect(sign)
        return head

    def _param(self) -> ParamLine:
        self.stop_words = "varying", "to"
        name, value = self.word()[0], self.number() if self.accept("=") else None
        varying: tuple[Expr, ...] = (self.number(),) if self.accept("varying") else ()
        if varying and self.accept("to"):
            varying += (self.number(),)
        if self.tokens[self.i] in ("~", ".."):
            raise self.unexpected('"varying 1 to 3" or "varying Normal(2, 0.5)"')
        return ParamLine(name, value, varying)

    def _decision(self) -> DecisionLine:
        head = self.name()
        self.expect("in")
        self.expect("{")
        options = tuple(option.variable for option in self.several(self.name))
        self.expect("}")
        return DecisionLine(head, options, self.several(self.name) if self.accept("after") else ())

    def _tell(self) -> TellLine:
        self.stop_words = "likelihood", "probability"
        sentence, manner = self.sentence([FOR]), self.tokens[self.i].lower()
        if not self.accept("likelihood", "probability"):
            return TellLine(sentence)
        if self.tokens[self.i] == "{":
            return TellLine(sentence, manner, (self._braces(),))
        first = self.number()
        return TellLine(sentence, manner, (first, self.number()) if self.accept(":") else (first,))

    def _remember(self) -> RememberLine:
        """The parts after the sentence come in any order."""
        self.stop_words = "confidence", "source", "at"
        sentence, parts = self.sentence([FOR]), dict[str, Any]()
        while (word := self.tokens[self.i].lower()) not in parts and self.accept(*self.stop_words):
            parts[word] = self.number() if word == "confidence" else unquote(self.word()[0])
        return RememberLine(sentence, **parts)

    def _include(self) -> IncludeLine:
        at = self.starts[self.i]
        if self.tokens[self.i + 1 + self._has_sign(self.i)] or not self.tokens[self.i]:
            raise ParseError('write the file\'s name in quotes: include "pump.kb"', at=at)
        return IncludeLine(self.name().variable)

    def _row(self) -> Expr:
        """What follows `P(…) =`. A call that has a colon, as a noisy-or does, is all of it."""
        tokens, i = self.tokens, self.i
        if tokens[i] == "{":
            return self._braces()
        if tokens[i + 1] != "(" or tokens[i][-1:] in "(+-−" or ":" not in tokens[i:]:
            return self.number()
        self.i += 2
        call = Call(self.several(self._pair), tokens[i], self.starts[i])
        self.expect(")")
        return call

    def _pair(self) -> Expr:
        if self.tokens[self.i] == "{":
            return self._braces()
        key = self.sentence()
        self.expect(":")
        pair = Pair((key, self._braces() if self.tokens[self.i] == "{" else self.number()))
        return Each((pair,), clauses) if (clauses := self.clauses()) else pair

    def _braces(self) -> Row:
        """`{a: 0.3, b: rest}`; or `{a, b}` and `{1..6}`, whose states are equally likely."""
        self.expect("{")
        first = self.name()
        if self.accept(".."):
            return self._range(first)
        has_numbers = self.tokens[self.i] == ":"
        entries: dict[str, Expr | None] = {}
        while True:
            if first.variable in entries:
                raise ParseError(f"the state {first} stands twice in this row", at=first.at)
            if has_numbers:
                self.expect(":")
            entries[first.variable] = self.number() if has_numbers else None
            if not self.accept(",") or self.tokens[self.i] == "}":
                break
            first = self.name()
        self.expect("}")
        if not has_numbers:
            return _even(entries)
        return Row(tuple(filter(None, entries.values())), tuple(entries))

    def _range(self, first: Name) -> Row:
        ends = [first.variable, self.word()[0]]
        self.expect("}")
        if all(re.fullmatch("-?[0-9]{1,18}", end) for end in ends):
            low, high = map(int, ends)
            if 0 <= high - low < MAX_STATES:
                return _even(map(str, range(low, high + 1)))
        raise ParseError(
            f"a range rises in whole numbers, as in {{1..6}}, to {MAX_STATES:,} states at most",
            at=first.at,
        )


def _even(names: Iterable[str]) -> Row:
    states = tuple(names)
    return Row((Number(Fraction(1, len(states))),) * len(states), states)
