"""The one parser, for sentences, terms, indices, questions and claims. Nothing is ever run as code.

It is an operator-precedence parser. `Parser.chain` reads operands and operators in turn, and
`precedence` groups them. Round brackets are kept on a stack of its own, so that 10,000 of them need
no recursion.
"""

from __future__ import annotations

from collections.abc import Callable, Container
from enum import Enum
from functools import cached_property, lru_cache

from probkb.errors import ParseError, Place, ProbKBError, located
from probkb.logic.calls import (
    COUNTS,
    STATISTICS,
    STATISTICS_USAGE,
    TERM_FUNCTIONS,
    function_word,
    is_term,
)
from probkb.logic.cursor import Cursor, is_word
from probkb.logic.indices import set_parts
from probkb.logic.nesting import MAX_NESTING, check_nesting, too_deep
from probkb.logic.precedence import (
    COMMA,
    FOR,
    GIVEN,
    IF,
    NOT,
    NOTHING,
    OPERATORS,
    RELATION,
    SIGN,
    Chain,
    Operator,
    as_index,
)
from probkb.logic.sentences import both, conjuncts, negation
from probkb.logic.tree import (
    EVERY,
    FALSE,
    OTHERWISE,
    TRUE,
    Call,
    Claim,
    Clause,
    Clauses,
    Conditional,
    Connective,
    Each,
    Expr,
    Independence,
    Is,
    Listing,
    Name,
    Not,
    Number,
    Question,
    Run,
    Sentence,
    Span,
    Statistic,
    Text,
    Tuple,
)
from probkb.logic.words import KEYWORDS, NUMERAL, OPERATOR_WORDS, numeral, unquote

_CONSTANTS = {"true": TRUE, "false": FALSE, "otherwise": OTHERWISE}
_MEASURES = frozenset(["P", "Pr", *STATISTICS])
_INDEPENDENT = "independent", "⊥⊥", "⊥", "⫫", "⟂"
_EQUALS = {"=": False, "==": False, "!=": True, "≠": True}  # whether each denies
_CLOSERS = "", ")", "}", "]", ":", ";", ".."
_RELATIONS = {"in", "∈", "∉"} | {word for word, op in OPERATORS.items() if op[0] == RELATION}
_CONNECTIVES = {word: operator for word, operator in OPERATORS.items() if operator[0] > NOT}
# What may follow `X = a`, and shows that it is no part of a longer comparison.
_AFTER_ATOM = {*_CONNECTIVES, *_CLOSERS, "for", "if", "else", "likelihood", "probability"}
_AFTER_INDEX = "", ",", ")", "}"
_DENIABLE = Is | Name | Connective
_ABOVE_TERMS = range(RELATION, GIVEN + 1)


class Mode(Enum):
    """Where the parser is. The grammar is the same everywhere, but for these."""

    SENTENCE = "`X = a` is an atom, and two names side by side are a slip."
    TERM = "Inside a statistic, where `E(X Y)` is the mean of a product."
    NUMBER = "Outside any P( … ), where `a = b` may compare two params."
    INDEX = "Between square brackets or in a clause, where `(a, b)` is a tuple."


class Parser(Cursor):
    """Reads one text. Each method reads something from the token `i` on, and moves past it."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.depth = 0  # how many calls are open
        self.stop_words: tuple[str, ...] = ()  # They end a sentence, as "likelihood" does.
        self._measures = 0  # how many P terms, statistics and independences have been read
        self._lists: Container[int] = ()  # where the independence claims start
        self._is_arithmetic = True  # False in a claim that has no P term

    def name(self) -> Name:
        return _name(*self.word())

    # ---- Operands and operators

    def chain(self, mode: Mode, ends: Container[int] = ()) -> Chain:
        """Read until no operator follows, or one at a level of `ends` does, outside brackets."""
        self.depth += 1
        if self.depth > MAX_NESTING + 3:
            raise too_deep()
        tokens, starts, is_sentence = self.tokens, self.starts, mode is Mode.SENTENCE
        has_atoms = is_sentence or mode is Mode.TERM
        operands: list[Expr] = []
        operators: list[Operator] = []
        outer: list[tuple[list[Expr], list[Operator]]] = []  # one for each open bracket
        while True:
            i = self.i
            while (token := tokens[i]) == "(":
                outer.append((operands, operators))
                operands, operators, i = [], [], i + 1
            self.i, is_first = i, not operators or operators[-1][0] > RELATION
            is_equation = tokens[i + 1] in _EQUALS and is_first and tokens[i + 3] in _AFTER_ATOM
            state = tokens[i + 2] if is_equation and has_atoms and token.isidentifier() else ""
            if state.isidentifier() or (is_sentence and state.isdecimal()):
                # Most operands are such, and here even a keyword is a name, as in `Gate = and`.
                atom = Is(token, (state,), starts[i])
                operands.append(Not((atom,)) if _EQUALS[tokens[i + 1]] else atom)
                self.i = i + 3
            elif tokens[i + 1] in _AFTER_ATOM and _is_name(token) and i not in self._lists:
                operands.append(Name(token, starts[i]))  # So are variables that are true or false.
                self.i = i + 1
            elif mode is Mode.INDEX and token.isidentifier() and tokens[i + 1] in _AFTER_INDEX:
                operands.append(Name(token, starts[i]))  # Even a keyword is, as in `Up[OR]`.
                self.i = i + 1
            elif prefix := self._prefix(is_first):
                operands.append(NOTHING)
                operators.append(prefix)
                continue
            else:
                operands.append(self._operand(mode, is_first))

            while True:
                token = tokens[i := self.i]
                while operators and operators[-1][0] == NOT and token in _AFTER_ATOM:
                    if not (is_sentence and isinstance(operands[-1], _DENIABLE)):
                        break
                    operands[-2:] = [negation(operands[-1])]  # This spares `whole` a split.
                    operators.pop()
                if token == ")" and outer:
                    inside = Chain(operands, operators, is_sentence)
                    (operands, operators), self.i = outer.pop(), i + 1
                    operands.append(self._bracketed(inside, mode, operators))
                    continue
                if token in _CONNECTIVES:
                    operator: Operator | None = (*_CONNECTIVES[token], starts[i])
                else:
                    operator = self._operator(mode, operands[-1], operators) if token else None
                if operator is None or (operator[0] in ends and not outer):
                    if outer:
                        raise self.unexpected('a connective such as "and", or ")"')
                    self.depth -= 1
                    return Chain(operands, operators, is_sentence)
                operators.append(operator)
                level, spelling, _ = operator
                if level == FOR:
                    operands.append(Each((NOTHING,), self.clauses()))
                elif level == RELATION and spelling.endswith("in"):
                    self.i += len(spelling.split())
                    operands.append(self.collection(mode))
                else:
                    self.i += spelling != ""
                    break

    def _prefix(self, is_first: bool) -> Operator | None:
        """`not`, or a sign that is no part of the word after it."""
        i = self.i
        level, word = OPERATORS.get(self.tokens[i].lower(), (0, ""))
        is_denial = level == NOT and is_first and self.tokens[i + 1] not in _EQUALS
        if is_denial or (word in ("+", "-") and not self._has_sign(i)):
            self.i += 1
            return level, word, self.starts[i]
        return None

    def _operator(self, mode: Mode, left: Expr, before: list[Operator]) -> Operator | None:
        """The operator that comes next, if any. That between two factors has no spelling.

        `for`, `if`, `else` and `in` are operators only where a name could not be meant.
        """
        tokens, i = self.tokens, self.i
        word, at = tokens[i].lower(), self.starts[i]
        level, spelling = OPERATORS.get(word, (NOT, ""))
        if level != NOT:
            return level, spelling, at
        if word in _CLOSERS or word in self.stop_words:
            return None
        if self._is_loop():
            return FOR, word, at
        if word == "if" and (mode is Mode.INDEX or i < self._last_else):
            return IF, word, at
        if word == "else" and _awaits_else(before):
            return IF, word, at
        is_denied = word == "not" and tokens[i + 1].lower() == "in"
        if is_denied or word in ("in", "∈", "∉"):
            could_be_param = word == "in" and tokens[i + 1] != "{" and self._is_number(mode, before)
            if not could_be_param:
                # `∉` is one token, where the caller skips one for each word.
                self.i -= word == "∉"
                return RELATION, "not in" if is_denied or word == "∉" else "in", at
        if word in ("if", "else") and not self._is_number(mode, before):
            return None
        is_name = isinstance(left, Name | Is | Not) or left in _CONSTANTS.values()
        if mode is Mode.INDEX or (mode is Mode.SENTENCE and (is_name or not _is_factor(left))):
            return None
        if word != "(" and (word in OPERATOR_WORDS or not is_word(word) or word[0] in "\"'“‘"):
            return None
        if NUMERAL.match(word) and tokens[i + 1] not in ("^", "**"):
            raise ParseError("a number follows another value: put an operator between them", at=at)
        return SIGN, "", at

    @cached_property
    def _last_else(self) -> int:
        return max((i for i, token in enumerate(self.tokens) if token.lower() == "else"), default=0)

    def _is_number(self, mode: Mode, before: list[Operator]) -> bool:
        """Whether this is arithmetic as 0.2.0 read it, in which `10 % f` is a tenth of f."""
        return mode is Mode.NUMBER and self._is_arithmetic and not _awaits_else(before)

    def _operand(self, mode: Mode, is_first: bool) -> Expr:
        """A name, number, constant, call or independence. No relation precedes the first."""
        tokens, i = self.tokens, self.i
        if i in self._lists:
            return self._independence()
        if mode is Mode.INDEX and tokens[i] == "{":
            return self._listing(mode)
        word, at = self.word()
        if (lower := word.lower()) in OPERATOR_WORDS:
            following = tokens[i + 1 + (tokens[i + 1].lower() == "not")].lower()
            is_left_side = following in _RELATIONS and (is_first or tokens[i - 1] in _RELATIONS)
            is_right_side = tokens[i - 1] in _RELATIONS and tokens[i + 1].lower() in _AFTER_ATOM
            if is_left_side or is_right_side:
                return Name(word, at, written=word)
            self.i = i + (lower == "not" and tokens[i - 1] in _EQUALS)
            raise self.unexpected("a sentence or a number; put a name in quotes if it is a keyword")
        if tokens[self.i] == "(" and (word.isidentifier() or lower == "noisy-or"):
            return self._call(word, at, mode)
        if NUMERAL.fullmatch(word.removesuffix("%")):
            word += " %" * (word[-1] != "%" and self._accept_percent(mode))
            return Number(numeral(word), at, word)
        return _name(word, at) if mode is Mode.INDEX else _CONSTANTS.get(lower) or _name(word, at)

    def _accept_percent(self, mode: Mode) -> bool:
        """After a number and a space, `%` is a percentage unless a divisor follows."""
        if self.tokens[self.i] != "%":
            return False
        after = self.tokens[self.i + 1]
        has_operand = after == "(" or (is_word(after) and after.lower() not in _AFTER_ATOM)
        is_in_test = self.i < self._last_else and "if" in self.tokens[max(0, self.i - 50) : self.i]
        is_divisor = NUMERAL.match(after) and self.tokens[self.i + 2] not in ("^", "**")
        is_factor = self._is_number(mode, []) and not is_in_test and not is_divisor
        is_factor |= after in ("exp", "log", "sqrt")
        return (is_factor or not has_operand) and self.accept("%")

    def _bracketed(self, inside: Chain, mode: Mode, before: list[Operator]) -> Expr:
        """What stood in round brackets, as one operand. `before` are the operators outside."""
        if not inside.is_sentence and mode is Mode.INDEX and inside.find(","):
            return Tuple(tuple(inside.arguments()))
        found = inside.whole() if inside.is_sentence else self._whole(inside, mode)
        if isinstance(found, Connective):
            return found
        if isinstance(found, Name | Number | Call) or getattr(found, "caret", None):
            is_alone = not before or before[-1][0] > RELATION
            if not (is_alone and self.tokens[self.i].lower() in _AFTER_ATOM):
                return Run((found,), ((),))  # In `X = (2)` and `2 * (a-b)`, the brackets matter.
        return found

    def _whole(self, chain: Chain, mode: Mode) -> Expr:
        """Outside P( … ), a comma joins only sentences, and clauses cover all before them."""
        if mode is not Mode.NUMBER:
            return chain.whole()
        operands, operators, _ = chain
        if operators and operators[-1][0] == FOR and isinstance(last := operands[-1], Each):
            body = self._whole(Chain(operands[:-1], operators[:-1], False), mode)
            return Each((body,), last.clauses)
        for comma in chain.find(",") if self._is_arithmetic else ():
            if any(isinstance(x, Conditional | Independence) for x in operands):
                self.i = self.starts.index(operators[comma][2])
                raise self.unexpected('"and" between claims')
        return chain.whole()

    # ---- Calls

    def _call(self, word: str, at: int, mode: Mode) -> Expr:
        is_adjacent = self.starts[self.i] == at + len(word)
        self.i += 1
        if word in ("P", "Pr") or (word in STATISTICS and is_adjacent):
            if mode in (Mode.SENTENCE, Mode.INDEX):
                message = f"{word}( … ) is a number about all worlds, so no sentence can hold it"
                raise ParseError(message, at=at)
            self._measures += 1
            if word in STATISTICS:
                found = self._statistic(word, at)
            else:
                found = self.chain(Mode.SENTENCE).probability()
        else:
            found = Call(self._arguments(function_word(word), mode), word, at)
        self.expect(")")
        return found

    def _arguments(self, word: str, mode: Mode) -> tuple[Expr, ...]:
        if self.tokens[self.i] == ")":
            return ()
        is_claim = word in ("any", "all") and mode is Mode.NUMBER and self._is_arithmetic
        if word in ("any", "all", "count", "do", *COUNTS) and not is_claim:
            mode = Mode.INDEX if mode is Mode.INDEX else Mode.SENTENCE
        elif mode is Mode.SENTENCE and word in TERM_FUNCTIONS:
            mode = Mode.TERM
        before = self._measures
        *first, last = found = self.chain(mode).arguments()
        if is_claim and first and isinstance(last, Each) and self._measures > before:
            return (Each((Call((*first, *last.args), word),), last.clauses),)
        return tuple(found)

    def _statistic(self, word: str, at: int) -> Expr:
        """The inside of `E( … )`, `Var`, `Cov`, `H` or `I`."""
        before, first = self._measures, self.chain(Mode.TERM)
        second = self.chain(Mode.TERM) if self.accept(";") else None
        is_single = not (second or first.find(",", "|", "given"))
        if is_single and (self._measures > before or word in ("I", "Cov")):
            return Call((first.whole(),), word, at)  # `E(1 - P(A))` can only be a param's product.
        asked, given, do = (second or first).conditional("|")
        is_information = word in ("H", "I")
        of = [asked.whole()] if is_information else asked.arguments()
        of = [first.whole(), *of] if second else of
        if len(of) != 1 + (word in ("I", "Cov")) or bool(second) != (word == "I"):
            raise ParseError(STATISTICS_USAGE, at=at)
        if not is_information:
            return Statistic(word, tuple(of), given, do)
        over = [x for x in conjuncts(given) if isinstance(x, Name | Each) or is_term(x)]
        seen = [x for x in conjuncts(given) if x not in over]
        return Statistic(word, tuple(of), both(*seen), do, both(*over))

    # ---- Clauses and sets

    def _is_loop(self) -> bool:
        """Whether `for names in` comes next. No sentence has three names in a row."""
        tokens, i = self.tokens, self.i + 1
        if tokens[self.i] != "for" or tokens[i].lower() in (*OPERATOR_WORDS, "in", "independent"):
            return False
        i += (is_bracketed := tokens[i] == "(")
        while tokens[i].isidentifier() and tokens[i + 1] == ",":
            i += 2
        return tokens[i].isidentifier() and tokens[i + 1 + is_bracketed] == "in"

    def clauses(self) -> Clauses:
        """Python's comprehension clauses, if any come next."""
        found: list[Clause] = []
        while self._is_loop() or (found and self.tokens[self.i] in ("if", "for")):
            if self.accept("if"):
                test = self.chain(Mode.INDEX, range(IF, GIVEN + 1)).whole()
                found.append(Clause((), as_index(test)))
                continue
            self.i += 1
            is_bracketed = self.accept("(")
            targets = self.several(lambda: self.word()[0])
            if is_bracketed:
                self.expect(")")
            self.expect("in")
            found.append(Clause(targets, self.collection(Mode.INDEX)))
        if len(found) > 2 * MAX_NESTING:
            raise too_deep()
        return tuple(found)

    def collection(self, mode: Mode) -> Expr:
        """`{a, b}`, `1..8`, `1..`, the name of a set or a file, or several sets joined by `+`."""
        if mode is not Mode.INDEX and self.tokens[self.i] == "{":
            return self._listing(mode)
        at_start = self.i
        first = (
            self.chain(Mode.INDEX, _ABOVE_TERMS).whole() if self.tokens[self.i] != "[" else NOTHING
        )
        if self.accept(".."):
            is_open = self.tokens[self.i] in _AFTER_ATOM
            last = () if is_open else (self.chain(Mode.INDEX, _ABOVE_TERMS).whole(),)
            return as_index(Span((first, *last)))
        found = as_index(first)
        for part in set_parts(found):
            if not (isinstance(part, Listing | Text) or str(part).isidentifier()):
                self.i = at_start
                raise self.unexpected(
                    'a set, as in {east, west}, {(web, api), (api, db)}, 1..8, "links.csv" or A + B'
                )
        return found

    def _listing(self, mode: Mode) -> Listing:
        self.expect("{")
        items = () if self.tokens[self.i] == "}" else self.several(lambda: self._item(mode))
        self.expect("}")
        return Listing(items)

    def _item(self, mode: Mode) -> Expr:
        if mode is not Mode.INDEX and self.tokens[self.i + 1] in (",", "}"):
            return self.name()  # Even a keyword may be a state.
        return self.chain(mode, [COMMA]).whole()

    def index(self) -> Expr:
        if self.tokens[self.i + 1] in (",", "") and self.accept("*"):
            return EVERY
        return as_index(self.chain(Mode.INDEX, [COMMA]).whole())

    # ---- Whole sentences, questions and claims

    def sentence(self, ends: Container[int] = ()) -> Sentence:
        return self.chain(Mode.SENTENCE, ends).sentence()

    def definition(self, ends: Container[int] = ()) -> Expr:
        """A sentence or a term, as follows `:=`."""
        return self.chain(Mode.SENTENCE, ends).whole()

    def number(self) -> Expr:
        """Arithmetic. Only between `if` and `else` may it have comparisons and connectives."""
        chain = self.chain(Mode.NUMBER, [FOR, COMMA])
        is_in_test = False
        for level, word, at in chain.operators:
            is_in_test = word == "if" if level == IF else is_in_test
            if level not in (SIGN, IF) and not is_in_test:
                self.i = self.starts.index(at)
                if level > RELATION and word != "|":
                    raise ParseError(f'"{word}" belongs inside P( … ), as in P(A {word} B)', at=at)
                raise self.unexpected("an operator such as + or *")
        return chain.whole()

    def question(self) -> Question:
        """Arithmetic over P terms; or without any, a sentence and perhaps its condition."""
        return self.number() if self._has_measure() else self.chain(Mode.SENTENCE).question()

    def _has_measure(self) -> bool:
        tokens = self.tokens
        return not _MEASURES.isdisjoint(tokens) and any(
            word in _MEASURES and following == "(" for word, following in zip(tokens, tokens[1:])
        )

    def claim(self, ends: Container[int] = ()) -> Claim:
        """Any claim. Only the resolver can say whether `X > 3` is about a variable or a number."""
        self._lists = set(self._independences())
        self._is_arithmetic = bool(self._lists) or self._has_measure()
        chain = self.chain(Mode.NUMBER, ends)
        if len(bars := chain.find("|")) == 1:
            message = '"|" can mean "or" or "given": write "or", or P(A | B) = 1'
            raise ParseError(message, at=chain.operators[bars[0]][2])
        return self._whole(chain, Mode.NUMBER)

    def _independences(self) -> list[int]:
        """Where the list before each "independent" starts. Its commas bind tighter than `and`."""
        words, found = [token.lower() for token in self.tokens], []

        def is_name(i: int) -> bool:
            return i >= 0 and bool(is_word(words[i])) and words[i] not in OPERATOR_WORDS

        for i in (i - 1 for i, word in enumerate(words) if word in _INDEPENDENT):
            if words[i] == ")" or (is_name(i) and words[i + 2] == "not"):
                raise ParseError(
                    "independence is between variables, not sentences: "
                    "for two events, write P(not A and B) = P(not A) P(B)"
                )
            for filler in "conditionally", "is":
                i -= words[i] == filler and words[i + 1] not in _INDEPENDENT[1:] and is_name(i - 1)
            while is_name(i):
                i -= self._has_sign(i - 1)
                if not (words[i - 1] == "," and is_name(i - 2)):
                    found.append(i)
                    break
                i -= 2
        return found

    def _independence(self) -> Independence:
        self._measures += 1
        x = self.several(self.name)
        self.accept("is")
        self.accept("conditionally")
        if not self.accept(*_INDEPENDENT):
            raise self.unexpected('"independent"')
        if self.tokens[self.i + 1].lower() not in (*OPERATOR_WORDS, "", ",", ")"):
            self.accept("of")
        y = self.several(self.name)
        return Independence(x, y, self.several(self.name) if self.accept("given", "|", "∣") else ())

    def finished(self, *trees: Expr) -> None:
        """Raise unless the text ends here, and these trees from it can be walked by recursion."""
        if self.tokens[self.i]:
            raise self.unexpected('a connective such as "and", or an operator')
        if self.i > MAX_NESTING:
            for tree in trees:
                check_nesting(tree)


def _awaits_else(before: list[Operator]) -> bool:
    return next((word for level, word, _ in reversed(before) if level == IF), "") == "if"


def _is_name(token: str) -> bool:
    return token.isidentifier() and token.lower() not in KEYWORDS


def _is_factor(part: Expr) -> bool:
    return isinstance(part, Number | Run) or is_term(part)


def _name(word: str, at: int) -> Name:
    if word.isidentifier():
        return Name(word, at)
    if word[-1] != "]":
        return Name(unquote(word), at, written=word)
    try:
        return Name(word, at, indices_of(word))
    except ProbKBError as error:
        error.at = at + (error.at or 0)
        raise


@lru_cache(maxsize=1 << 12)
def indices_of(member: str) -> tuple[Expr, ...]:
    """The indices of a name such as `Up[s, i + 1]`. Their places count from the name's start."""
    family, _, inside = member[:-1].partition("[")
    parser = Parser(" " * (len(family) + 1) + inside)
    try:
        found = parser.several(parser.index)
        parser.finished(*found)
    except ParseError as error:
        raise ParseError(
            f"{member:.60} is not understood: an index is a name, a whole number, * or arithmetic, "
            'as in Up[east, i + 1]. Put any other in quotes, as in Up["10.0.0.1"]',
            at=error.at,
        ) from None
    return found


def parse(text: str, read: Callable[[Parser], Expr]) -> Expr:
    """The whole text, as read by one of the parser's methods, such as `Parser.sentence`."""
    try:
        parser = Parser(text)
        parser.finished(found := read(parser))
    except ProbKBError as error:
        with located(None if error.at is None else Place(text=text)):
            raise
    return found
