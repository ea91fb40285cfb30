"""An answer with its working: the derivation, and how far each piece of evidence moves it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from probkb.deferred import is_sympy, mpmath
from probkb.display import latex
from probkb.display.latex import INDENT, NOTHING, TIMES, Math, words, wrapped
from probkb.display.numbers import number, plain, rank
from probkb.display.report import Report, Result, as_json, left_out
from probkb.engine import ONLY_ASKED
from probkb.errors import ModelError, TooLarge
from probkb.explain.cells import Cells, joint_table
from probkb.explain.derivation import Derivation, Step, prose
from probkb.explain.elimination import Elimination
from probkb.explain.enumeration import MOST_TERMS, Enumeration
from probkb.explain.influence import Influence, after_do, bearing, influences, part_of
from probkb.explain.notation import P
from probkb.logic.questions import leaves, operation
from probkb.logic.sentences import conjuncts, joined, negation
from probkb.logic.tree import (
    TIGHTNESS,
    And,
    Arithmetic,
    Branch,
    Call,
    Expr,
    If,
    Is,
    Labelled,
    Number,
    Probability,
    Question,
    Sentence,
)
from probkb.logic.words import number_in
from probkb.model.network import Network
from probkb.model.variables.names import repeated
from probkb.queries.probability import ask, shown, value
from probkb.queries.query import Query
from probkb.queries.results import Answer, Distribution, Value

_DERIVED_TERMS, _MOST_INFLUENCES, _LONGEST_ARITHMETIC = 4, 12, 60
_COLUMNS = ["Evidence", "Without it", "It adds"]
_SIGNS = {"*": TIMES, "%": Math(" % ", r" \bmod ")}


@dataclass(frozen=True)
class Explanation(Result):
    """`influences` are on the answer or, for a distribution, on its most probable case.

    `value` is what `ask` gives, and each of the `steps` has a `reason` and `lines`. `latex` is an
    amsmath `align*` block; a long one needs `allowdisplaybreaks`. In the working:

    - `Σ_{e,a}`: the sum over the states of the hidden variables that the letters stand for.
    - `[A or B]`: 1 where the sentence holds, and 0 elsewhere.
    - `F1`, `F2`: soft facts, as observed events with those likelihoods.
    - `K`: factors that are the same in every case, so that normalising cancels them.

    A sum of up to 32 terms, each of up to 16 factors, is listed in full. A longer one is given as
    subtotals over the hidden variables nearest to the question, and long formulas are cut with `…`.
    Floats are rounded to six digits; with `exact`, every step holds exactly. Arithmetic gets a
    derivation for each of its first four `P( … )` terms. A distribution, such as
    `P(Weather | Wet)`, may have up to 32 cases. Where one joint table has all that is asked and
    known, the working adds up its cells as they were written.

    `method="elimination"` pushes the sums inward and shows the factor that each one makes. `order=`
    implies it, and lists the variables to sum out first; the rest follow, smallest factor first. A
    variable that is asked about or known is not summed out, even if it is listed. A factor's
    numbers are shown if it has up to 16 entries. Of more than eight sums, the first three and the
    last two are shown. Every derivation is checked against the engine's answer before it is
    returned.
    """

    answer: Answer | Distribution
    steps: tuple[Step, ...]
    influences: tuple[Influence, ...]
    influenced: str

    @property
    def question(self) -> str:
        return self.answer.question

    @property
    def value(self) -> Any:
        """What `ask` gives."""
        if isinstance(answer := self.answer, Distribution):
            return answer
        return answer.value if is_sympy(answer.value) else plain(answer.value)

    @property
    def latex(self) -> str:
        """An amsmath `align*` environment."""
        return latex.aligned(self._lines())

    def _lines(self) -> Iterator[Math]:
        yield from prose(self._headline())
        for heading, lines in self._sections():
            yield from (NOTHING, *heading, *lines)
        if self.influences:
            table = self._influence_table()
            yield from (NOTHING, *prose(table.title))
            for name, without, change in table.rows:
                line = INDENT + words(f"{name}: without it ") + latex.value(without)
                yield line + words(", so it adds ") + latex.value(change)
            yield from (INDENT + line for note in table.notes for line in prose(note))

    def _headline(self) -> str:
        question = self.question if len(self.question) < 300 else self.question[:290] + " …)"
        is_table = isinstance(self.answer, Distribution)
        return f"{question} = {repr(self.value) if is_table else number(self.value)}"

    def _sections(self) -> Iterator[tuple[list[Math], list[Math]]]:
        for i, (reason, lines) in enumerate(self.steps, 1):
            heading = latex.chained(prose(f"{i}. {reason}"), Math("   ", r"\quad "))
            yield heading, [Math("     ", r"\qquad ") + line for line in lines]

    def _influence_table(self) -> Report:
        """The largest influences, with notes on the rest and on those not worked out."""
        known = [each for each in self.influences if each.change is not None]
        rows = [
            (latex.clipped(each.evidence), _brief(each.without), _brief(each.change))
            for each in known[:_MOST_INFLUENCES]
        ]
        still = not any(each.change for each in known[len(rows) :])
        notes = left_out(len(rows), len(known), f"that move it {'not at all' if still else 'less'}")
        if unknown := [each.evidence for each in self.influences if each.change is None]:
            notes.append(f"Not worked out without: {latex.clipped('; '.join(unknown))}")
        title = f"How far each piece of evidence moves {self.influenced}, given the rest"
        return Report(title, _COLUMNS if rows else [], rows, notes)

    def reports(self, most: int | None = None) -> list[Report]:
        reports = [Report(self._headline())]
        for heading, lines in self._sections():
            title = "\n".join(line.text for line in heading)
            reports.append(Report(title, notes=[line.text for line in lines]))
        if self.influences:
            reports.append(self._influence_table())
        return reports

    def _tables(self) -> list[Report]:
        rows = [(each.evidence, each.without, each.change) for each in self.influences]
        return [Report("", _COLUMNS, rows)]

    def to_json(self) -> Any:
        steps = [{"reason": why, "lines": [m.text for m in lines]} for why, lines in self.steps]
        return self.answer.to_json() | {"steps": steps, "influences": as_json(self.influences)}

    def __repr__(self) -> str:
        return f"<Explanation of {self._headline()}, in {len(self.steps)} steps>"

    def _repr_html_(self) -> Any:
        return None  # a notebook would show HTML rather than the LaTeX

    def _repr_latex_(self) -> str:
        return f"$${latex.aligned(self._lines(), 'aligned')}$$"


def explain(query: Query, method: str | None = None) -> Explanation:
    """The working for the query's question. Its first list, if any, is an order of elimination."""
    first_out = _elimination_order(query, method)
    answer, query = ask(query), bearing(query)
    steps = [_forcing(query.do)] if query.do else []
    query = after_do(query)
    question = query.question
    assert question is not None

    def derive(
        term: Probability, cases: list[Sentence], answers: Sequence[Value]
    ) -> Iterator[Step]:
        inference = query.about(term).prepare(needs=ONLY_ASKED)
        if term.do:
            yield _forcing(term.do)
        if inference.is_lowered:
            yield Step("Put what is known into the formulas, and sum or integrate over the rest.")
            return
        network, told = inference.network, (x.fact.sentence for x in inference.all_evidence())
        if network.ancestors(network.mentioned(*cases, *told)) & network.cycles.keys():
            yield Step(
                "The chain rule does not hold in a cycle. In each world, start with its members "
                "false, and apply their statements until none changes. Then add up the worlds."
            )
            return
        if len(cases) == 1 and inference.all_evidence():
            cases = [cases[0], negation(cases[0])]
        sums = Enumeration(inference, cases)
        if first_out is not None:
            yield from Elimination(sums, answers, first_out).steps()
        else:
            yield from (Cells if joint_table(sums) else Derivation)(sums, answers).steps()

    influenced = "the answer"
    if isinstance(answer, Distribution):
        assert isinstance(question, Probability)
        cases, answers = _cases(answer), list(answer.values())
        steps += derive(Probability(cases[0], question.given), cases, answers)
        best = max(range(len(cases)), key=lambda i: rank(answers[i]))
        # A reading has no probability to be moved.
        parts = [part for part in conjuncts(cases[best]) if not _is_reading(query.network, part)]
        if not parts:
            return Explanation(answer, tuple(steps), (), influenced)
        case = joined(And, parts)
        question, influenced = Probability(case, question.given), f"P({case})"
    elif isinstance(question, Probability):
        steps += derive(question, [question.sentence], [answer.value])
    else:
        values = {leaf: _value(query, leaf) for leaf in dict.fromkeys(leaves(question))}
        terms = [leaf for leaf in values if isinstance(leaf, Probability)]
        for term in terms[:_DERIVED_TERMS]:
            first, *rest = derive(term, [term.sentence], [values[term]])
            steps += [Step(f"Find {_term(term).text}. {first.reason}", first.lines), *rest]
        steps.append(_arithmetic(question, values, answer.value))
    return Explanation(answer, tuple(steps), tuple(influences(query, question)), influenced)


def _forcing(do: Sentence) -> Step:
    return Step(
        f"Set {latex.clipped(str(do))} by force. A forced variable loses its parents and has "
        "its state with probability 1; from here on, P is that of the changed network."
    )


def _elimination_order(query: Query, method: str | None) -> list[int] | None:
    """The variables to sum out first, or None for enumeration."""
    if method not in (None, "enumeration", "elimination"):
        raise ModelError(f'there is no method {method!r}: use "enumeration" or "elimination"')
    if not query.lists:
        return [] if method == "elimination" else None
    if method == "enumeration":
        raise ModelError("an order is for variable elimination: drop it, or change the method")
    variables = query.variables
    if twice := repeated(list(map(query.network.quoted, variables))):
        raise ModelError(f"the order names {twice} twice: name each variable once")
    return variables


def _cases(table: Distribution) -> list[Sentence]:
    if len(table) > MOST_TERMS:
        raise TooLarge(
            f"{table.question} has {len(table):,} cases, and at most {MOST_TERMS} are explained "
            "together: give a state for each variable"
        )
    keys = (key if isinstance(key, tuple) else (key,) for key in table)
    return [joined(And, map(Is, table.variables, zip(key))) for key in keys]


def _is_reading(network: Network, atom: Sentence) -> bool:
    assert isinstance(atom, Is)
    is_continuous = network.index(atom.variable) in network.continuous
    return is_continuous and number_in(atom.states[0]) is not None


def _value(query: Query, leaf: Expr) -> Value:
    return leaf.value if isinstance(leaf, Number) else shown(query, value(part_of(query, leaf)))


def _term(term: Probability) -> Math:
    given = [words("do") + "(" + latex.sentence(term.do) + ")"] if term.do else []
    given += [latex.sentence(term.given)] if term.given else []
    return P([latex.sentence(term.sentence)], given)


def _arithmetic(question: Question, values: dict[Question, Value], answer: Value) -> Step:
    terms = [leaf for leaf in values if isinstance(leaf, Probability)]
    lines = [_term(term) + " = " + latex.value(values[term]) for term in terms[:_MOST_INFLUENCES]]
    lines += map(words, left_out(len(lines), len(terms), "terms"))
    pieces = _pieces(question, lambda leaf: latex.value(values[leaf], operand=True))
    if len(pieces) > _LONGEST_ARITHMETIC:
        pieces[_LONGEST_ARITHMETIC - 10 :] = [words(" …")]
    others = " The other terms are found in the same way." * (len(terms) > _DERIVED_TERMS)
    return Step(
        f"Do the arithmetic.{others}", lines + wrapped([*pieces, " = " + latex.value(answer)])
    )


def _pieces(expr: Expr, show: Callable[[Expr], Math], outside: int = -1) -> list[Math]:
    """Arithmetic with `show` for each leaf, in pieces between which a line may break.

    It gets brackets unless its own signs bind more tightly than the one `outside` it.
    """
    match expr:
        case Labelled((body,)) | Call((body,), "about" | "roughly"):
            return _pieces(body, show, outside)
        case Call((weight, ratio), "weighted_log2"):
            return _pieces(operation(weight, "*", Call((ratio,), "log2")), show, outside)
        case Call(args, word) if word != "count":
            pieces: list[Math] = []
            for first, *rest in (_pieces(argument, show) for argument in args):
                pieces += [latex.COMMA + first if pieces else words(word) + "(" + first, *rest]
            return [*pieces[:-1], pieces[-1] + ")"]
        case If((then, test, otherwise)):
            tightness, condition = 0, words(f" if {latex.clipped(str(test))} else ")
            pieces = [*_pieces(then, show, 0), condition, *_pieces(otherwise, show, 0)]
        case Arithmetic(args, signs):
            tightness = TIGHTNESS[signs[0]]
            pieces = _pieces(args[0], show, tightness)
            for sign, part in zip(signs, args[1:]):
                first, *rest = _pieces(part, show, tightness)
                if sign == "**":
                    base, power = NOTHING.join(pieces), NOTHING.join([first, *rest])
                    text = f"{base.text} ** {power.text}"
                    pieces = [Math(text, f"({base.latex})^{{{power.latex}}}")]
                else:
                    pieces += [_SIGNS.get(sign, f" {sign} ") + first, *rest]
        case Branch():
            return [words(latex.clipped(str(expr)))]
        case _:
            return [show(expr)]
    if tightness <= outside:
        pieces[0] = "(" + pieces[0]
        pieces[-1] += ")"
    return pieces


def _brief(x: Any) -> Value | None:
    """A fraction too long for a table, as a float."""
    is_long = getattr(x, "is_Rational", False) and x.q > 10**20
    return mpmath.mpf(x.p) / x.q if is_long else x
