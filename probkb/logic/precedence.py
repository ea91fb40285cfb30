"""Grouping operands and operators by precedence.

The parser reads what stands between two brackets as a flat `Chain`. The chain is split at its
loosest operators, and each part likewise, so a run of 10,000 `and`s becomes one node and not 10,000
levels. What a bar or a comma means depends on where the chain stands, so it has a method for each
such place.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from probkb.errors import ParseError
from probkb.logic.sentences import both, conjuncts, flipped, joined, negation
from probkb.logic.tokens import pieces_of
from probkb.logic.tree import (
    TIGHTNESS,
    And,
    Arithmetic,
    Call,
    Compare,
    Comparison,
    Constant,
    Each,
    Expr,
    If,
    Iff,
    Implies,
    In,
    Is,
    Listing,
    Name,
    Number,
    Or,
    Probability,
    Run,
    Sentence,
    Text,
    Threshold,
    Xor,
)
from probkb.logic.words import Numeral, number_in

SIGN, RELATION, NOT, AND, XOR, OR, IMPLIES, IFF, IF, FOR, COMMA, GIVEN = range(12)  # tightest first

# For each level, its operators. Each is a list of spellings, of which the first is printed.
_SPELLINGS = {
    SIGN: ["+", "- − –", "* × · ⋅", "/ ÷", "%", "**", "^"],
    RELATION: ["= ==", "!= ≠", "<", "<= ≤", ">", ">= ≥", "≈ ~="],
    NOT: ["not ~ ! ¬"],
    AND: ["and & && ∧ ∩"],
    XOR: ["xor ⊕ ⊻"],
    OR: ["or || ∨ ∪", "| ∣"],  # The last is what a typeset page gives when it is copied.
    IMPLIES: ["implies -> => ==> → ⇒ ⟹"],
    IFF: ["iff <-> <=> ↔ ⇔ ⟺"],
    COMMA: [","],
    GIVEN: ["given"],
}
OPERATORS = {
    spelling: (level, spellings.split()[0])
    for level, operators in _SPELLINGS.items()
    for spellings in operators
    for spelling in spellings.split()
}
Operator: TypeAlias = tuple[int, str, int]  # its level, its printed spelling, and its place

NOTHING = Constant("")  # the operand to the left of `not` or of a minus sign
CARET = (
    '"^" can mean "xor" or "and": write the word. For a complement write not A, '
    "and for a power of a term, **"
)

_JOINS: dict[int, type[And | Or | Xor]] = {AND: And, XOR: Xor, OR: Or, COMMA: And}
_REFUSALS = {
    FOR: "clauses end their argument: put it in any( … ) or all( … )",
    IF: "a choice reads as in: a if condition else b",
    IFF: 'a chain of "iff" has two readings: write "(A iff B) iff C", or "(A iff B) and (B iff C)"',
    GIVEN: '"given" belongs at the top of a question or of P( … ), not inside a sentence',
}
_NO_EVENTS = {Number, Run}  # the parts that `as_event` has work to do on
_NESTED_IMPLICATIONS = 8


class Chain(NamedTuple):
    """Operands, with an operator between each two. Only in a `sentence` is `X = a` an atom."""

    operands: list[Expr]
    operators: list[Operator]
    is_sentence: bool

    def whole(self) -> Expr:
        """The chain as one node, in which a bar is `or`."""
        operands, operators, is_sentence = self
        if not operators:
            return operands[0]
        loosest = max(operators)[0]
        if loosest == SIGN:
            return self._run()
        if len(operators) == 1 or min(operators)[0] == loosest:
            parts, cuts = operands, operators
        else:
            positions = [i for i, operator in enumerate(operators) if operator[0] == loosest]
            parts = [part.whole() for part in self._split(positions)]
            cuts = [operators[i] for i in positions]
        if loosest == RELATION:
            return self._compared(parts, cuts)
        if loosest == IF and [cut[1] for cut in cuts] == ["if", "else"] * (len(cuts) // 2):
            while len(parts) > 1:
                parts = [*parts[:-3], If(tuple(parts[-3:]))]
            return parts[0]
        if loosest == FOR and len(parts) == 2 and isinstance(parts[1], Each):
            return Each((parts[0],), parts[1].clauses)
        if is_sentence and not _NO_EVENTS.isdisjoint(map(type, parts)):
            parts = list(map(as_event, parts))
        if loosest in _JOINS:
            return joined(_JOINS[loosest], parts)
        if loosest == NOT:
            return negation(parts[-1]) if len(cuts) % 2 else parts[-1]
        if loosest == IMPLIES:
            return _implication(parts)
        if loosest == IFF and len(parts) == 2:
            return Iff(tuple(parts))
        raise ParseError(_REFUSALS[loosest], at=cuts[-1][2])

    def sentence(self) -> Sentence:
        return as_event(self.whole())

    def arguments(self) -> list[Expr]:
        """What stands between the chain's commas."""
        return [part.whole() for part in self._split(self.find(","))]

    def conditional(self, *bars: str) -> tuple[Chain, Sentence | None, Sentence | None]:
        """What is asked; and of its condition, what is seen and what is done.

        Any of the `bars` starts the condition, as "given" does.
        """
        cuts = self.find("given", *bars)
        if not cuts:
            return self, None, None
        if len(cuts) > 1:
            raise ParseError(
                'a probability has one condition, so one "|" or "given": '
                'join conditions with "and" or "or"',
                at=self.operators[cuts[1]][2],
            )
        asked, condition = self._split(cuts)
        parts = conjuncts(seen := condition.sentence())
        if not (done := [x for x in parts if isinstance(x, Call) and x.word == "do" and x.args]):
            return asked, seen, None
        settings = (as_event(setting) for call in done for setting in call.args)
        return asked, both(*(x for x in parts if x not in done)), joined(And, settings)

    def probability(self) -> Probability:
        """The chain as the inside of `P( … )`, in which a bar is `given`."""
        asked, given, do = self.conditional("|")
        return Probability(asked.sentence(), given, do)

    def question(self) -> Expr:
        """The chain as a whole question, in which a single bar could be either.

        Without a condition it is left bare, since it may be arithmetic such as `(1/2)^4`.
        """
        if not self.find("|", "given"):
            whole = self.whole()
            has_number = isinstance(whole, Run) and not all(type(x) is Name for x in whole.args)
            return whole if has_number else as_event(whole)
        self.refuse_lone_bar("given")
        asked, given, do = self.conditional()
        return Probability(asked.sentence(), given, do)

    def refuse_lone_bar(self, other: str) -> None:
        if len(bars := self.find("|")) == 1:
            left, right = (side._brief() for side in self._split(bars))
            second = "" if self.find("given") else f' or "{left} {other} {right}"'
            raise ParseError(
                f'"|" can mean "or" or "{other}": write "{left} or {right}"{second}',
                at=self.operators[bars[0]][2],
            )

    def find(self, *words: str) -> list[int]:
        return [i for i, operator in enumerate(self.operators) if operator[1] in words]

    def _split(self, cuts: list[int]) -> list[Chain]:
        operands, operators, is_sentence = self
        return [
            Chain(operands[start + 1 : end + 1], operators[start + 1 : end], is_sentence)
            for start, end in zip([-1, *cuts], [*cuts, len(operators)])
        ]

    def _brief(self) -> str:
        """The chain as text for a message, if it is short."""
        if len(self.operands) > 4 or any(part.args and part.args[0].args for part in self.operands):
            return "…"
        words = [f"({part})" if part.is_loose else str(part) for part in self.operands]
        signs = [word for _, word, _ in self.operators]
        return " ".join(filter(None, (x for pair in zip(words, [*signs, ""]) for x in pair)))

    def _run(self) -> Run:
        items: list[Expr | str] = [self.operands[0]]
        for (_, sign, _), operand in zip(self.operators, self.operands[1:]):
            items += sign, operand
        caret = next((at for _, sign, at in self.operators if sign == "^"), None)
        return Run.of([item for item in items if item and item is not NOTHING], caret)

    def _compared(self, sides: list[Expr], cuts: list[Operator]) -> Expr:
        relations = tuple([relation for _, relation, _ in cuts])
        if relations in (("in",), ("not in",)):
            found = _member_of(*sides) if self.is_sentence else In(tuple(sides))
            return found if relations == ("in",) else negation(found)
        for _, relation, at in cuts:
            if relation.endswith("in") or (relation == "≈" and self.is_sentence):
                raise ParseError(f'"{relation}" cannot stand here: compare with = or <', at=at)
        for before, side, after in zip(sides, sides[1:], sides[2:]):
            # `X > 1 ^ Y > 2` may be meant as a xor. In `0 < X^2 < 5`, that would make no sense.
            is_power = isinstance(before, Number) and isinstance(after, Number)
            if self.is_sentence and not is_power:
                _refuse_caret(side)
        comparison = Comparison(tuple(sides), relations)
        return as_atoms(comparison) if self.is_sentence else comparison


def _implication(parts: list[Sentence]) -> Sentence:
    *premises, conclusion = parts
    if len(premises) > _NESTED_IMPLICATIONS:  # A flat chain must stay shallow.
        return Implies((joined(And, premises), conclusion))
    for premise in reversed(premises):
        conclusion = Implies((premise, conclusion))
    return conclusion


def _refuse_caret(part: Expr) -> None:
    if isinstance(part, Run) and part.caret is not None:
        raise ParseError(CARET, at=part.caret)


def as_event(part: Expr) -> Sentence:
    """A part that stands as a sentence. There a number is a name, as in a UAI file."""
    if type(part) is Run:
        _refuse_caret(part)
    return Name(part.written, part.at) if type(part) is Number else part


def word_of(part: Expr) -> str | None:
    """The state that a bare word or number spells. No state has indices."""
    if isinstance(part, Name):
        return None if part.indices else part.variable
    return str(part) if isinstance(part, Number | Constant) else None


def _subject(part: Expr) -> Name | None:
    """The variable that the left side of an atom names."""
    word = word_of(part)
    return part if isinstance(part, Name) else None if word is None else Name(word, part.place)


def _member_of(item: Expr, collection: Expr) -> Sentence:
    subject, words = _subject(item), list(map(word_of, collection.args))
    if subject and isinstance(collection, Listing) and words and None not in words:
        return Is(subject.variable, tuple(map(str, words)), subject.at, subject.indices)
    return In((item, collection))


def as_atoms(comparison: Comparison) -> Sentence:
    """A comparison as a sentence: each link is a state, a threshold, or a comparison of terms."""
    is_chain = len(comparison.relations) > 1
    return joined(And, [_atom(*link, is_chain) for link in comparison.pairs()])


def _atom(left: Expr, relation: str, right: Expr, is_chain: bool) -> Sentence:
    if relation in ("=", "!="):
        subject, state = _subject(left), word_of(right)
        is_numeric = is_chain and Number in (type(left), type(right))
        if subject and state is not None and not is_numeric:
            atom = Is(subject.variable, (state,), subject.at, subject.indices)
            return atom if relation == "=" else negation(atom)
    else:
        for name, order, bound in (left, relation, right), (right, flipped(relation), left):
            subject = _subject(name)
            value = bound.value if isinstance(bound, Number) else None
            if isinstance(bound, Name) and not bound.is_quoted:
                value = number_in(bound.variable)
            if subject and value is not None:
                return Threshold(subject.variable, order, value, subject.at, subject.indices)
    return Compare((left, right), (relation,))


def grouped(items: Sequence[Expr | str]) -> Expr:
    """Operands and signs as arithmetic. Two operands side by side are multiplied.

    A power binds tighter than a minus sign before it, so `-2^2` is -4.
    """
    waiting = list(reversed(items))

    def sign_ahead(tightness: int) -> bool:
        sign = waiting[-1] if waiting else None
        return isinstance(sign, str) and TIGHTNESS[sign] == tightness

    def signed(is_exponent: bool = False) -> Expr:
        is_negative = False
        while isinstance(part := waiting.pop(), str):
            if TIGHTNESS[part]:
                raise ParseError(f'"{part}" follows another sign: put a value between them')
            is_negative ^= part == "-"
        if sign_ahead(2):
            if is_exponent:
                raise ParseError("a power of a power needs brackets: write (a^b)^c", at=part.place)
            sign = str(waiting.pop())
            part = Arithmetic((part, signed(is_exponent=True)), (sign,))
        return _negative(part) if is_negative else part

    def product() -> Expr:
        factors, signs, written = [signed()], [], ""
        while waiting and not sign_ahead(0):
            if isinstance(following := waiting[-1], str):
                written = str(waiting.pop())
            elif written == "/":
                message = '"a / b c" has two readings: write a / (b c) or (a / b) c'
                raise ParseError(message, at=following.place)
            signs.append(following if isinstance(following, str) else "*")
            factors.append(signed())
        return Arithmetic(tuple(factors), tuple(signs)) if signs else factors[0]

    addends, signs = [product()], []
    while waiting:
        signs.append(str(waiting.pop()))
        addends.append(product())
    return Arithmetic(tuple(addends), tuple(signs)) if signs else addends[0]


def _negative(part: Expr) -> Expr:
    if not isinstance(part, Number):
        return Arithmetic((Number(Fraction(-1)), part), ("*",))
    value = Numeral(-part.value)
    value.places = getattr(part.value, "places", 0)
    return Number(value, part.at, "" if value >= 0 else f"-{part}")


def _index_pieces(word: Name) -> list[Expr | str]:
    pieces = pieces_of(word.variable, at=word.at)
    if isinstance(whole := pieces[0], Name) and "." in whole.variable:
        raise ParseError(
            f"{word.variable} is neither a number nor one word: put it in quotes", at=word.at
        )
    return pieces


def as_index(part: Expr) -> Expr:
    """An index, a set or a test. No variable stands there, so its words can be cut up at once."""
    if isinstance(part, Name) and part.is_quoted:
        return Text(part.variable)
    if isinstance(part, Run) or (isinstance(part, Name) and part.written):
        items: list[Expr | str] = []
        for item in part.written_order() if isinstance(part, Run) else [part]:
            if isinstance(item, Name) and item.may_be_arithmetic:
                items += _index_pieces(item)
            else:
                items.append(item.replace("^", "**") if isinstance(item, str) else as_index(item))
        return grouped(items)
    return part.map(as_index)
