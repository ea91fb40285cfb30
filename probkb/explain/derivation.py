"""The steps from a question to its number, as a textbook takes them."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from probkb.display import latex
from probkb.display.latex import COMMA, INDENT, NOTHING, TIMES, WIDTH, Math, chained, words, wrapped
from probkb.explain.enumeration import Enumeration, Summand, Weighing
from probkb.explain.notation import MOST_ITEMS, Notation, P, some
from probkb.logic.words import listed
from probkb.model.continuous.discretised import Discretised
from probkb.queries.results import Value

BRACKETS = "A sentence in square brackets is 1 where it holds, and 0 elsewhere."


class Step(NamedTuple):
    """Why, in words, and then the lines of mathematics."""

    reason: str
    lines: Sequence[Math] = ()


def prose(plain: str) -> list[Math]:
    lines = textwrap.wrap(plain, WIDTH, break_long_words=False, break_on_hyphens=False)
    return list(map(words, lines))


class Derivation:
    """The working for the first of the cases. It ends with each case that has one of `answers`."""

    def __init__(self, sums: Enumeration, answers: Sequence[Value]) -> None:
        self.sums, self.network, self.answers = sums, sums.network, answers
        self.write = Notation(sums)
        self.has_evidence = bool(self.write.evidence)

    def steps(self) -> Iterator[Step]:
        yield from self._soft_facts()
        if self.has_evidence:
            yield self._conditioning()
        yield from self._working()

    def _working(self) -> Iterator[Step]:
        """The steps that depend on the method. Here it is inference by enumeration."""
        sums = self.sums
        is_sum = bool(sums.hidden or sums.weighings or not sums.settled)
        world = [P(some(sums.order, self.write.state))] if sums.order else []
        summed = self._equation(world, True)
        later = [self._chain_rule(not is_sum), *self._parents_only()] if sums.order[1:] else []
        nearest, tables, weighings = sums.linked()
        if not self.has_evidence:
            tables, weighings = sums.order, sums.weighings
        terms, constant = sums.terms(tables, weighings), NOTHING
        if terms is None:
            terms = sums.parts(nearest)
            reason = self._too_many(terms)
        else:
            reason = self._from_tables(tables)
            if len(tables) + len(weighings) < len(sums.order) + len(sums.weighings):
                constant = " / " + self.write.constant
                later.append(self._cancelling(tables, weighings))
        if is_sum:  # only now is it known which letters need explaining
            yield Step(self._summing_out(), summed)
        yield from later
        yield from self._closing(reason, terms, constant)

    def _closing(
        self, reason: str, terms: Sequence[Sequence[Summand]], constant: Math = NOTHING
    ) -> Iterator[Step]:
        """The last steps of every method: add up each case's terms, and then normalise."""
        sums = self.sums
        if cut := [v for v in sums.order if isinstance(self.network.variables[v], Discretised)]:
            reason += (
                f" A continuous variable ({self._names(cut)}) gives its density at an observed "
                "value, and otherwise the area under it between the thresholds in use."
            )
        totals = list(map(sums.added, terms))
        self._check(totals)
        yield Step(reason, list(self._numbers(terms, totals, constant)))
        if self.has_evidence:
            yield Step("Normalise.", list(self._normalised(totals)))

    def _check(self, totals: Sequence[Value]) -> None:
        """The working is done apart from the engine, and must come to the engine's answer."""
        whole = self.sums.total(totals) if self.has_evidence else 1
        for total, answer in zip(totals, self.answers):
            if self.sums.inference.exact:
                assert self.sums.total([total / whole, -answer]) == 0
            else:
                assert abs(total / whole - answer) < 1e-6

    def _names(self, variables: Sequence[int]) -> str:
        return listed(map(self.write.name, variables), 5)

    def _soft_facts(self) -> Iterator[Step]:
        soft = [weighing for weighing in self.sums.weighings if weighing.fact.kind != "hard"]
        lines = []
        for fact, _, _, weights in soft[:4]:
            event = self.write.events[id(fact)]
            lines.append(event + words(f" is: {latex.clipped(str(fact))}"))
            given = [P([event], [latex.sentence(case)]) for case in fact.cases()]
            cases = some([p + " = " + latex.value(w) for p, w in zip(given, weights)], lambda m: m)
            lines += wrapped(chained(cases, Math(", ", r",\quad "), INDENT))
        lines += prose(f"… and {len(soft) - 4:,} more") if len(soft) > 4 else []
        reason = "Treat each soft fact as an observed event, with likelihoods in the ratio told."
        if any(weighing.fact.kind == "probability" for weighing in soft):
            reason += (
                " Under Jeffrey's rule, that is the ratio of each case's probability as told to "
                "its probability before."
            )
        if soft:
            yield Step(reason, lines)

    def _conditioning(self) -> Step:
        write, cases = self.write, self.sums.cases
        joint, evidence = write.joint(cases[0]), P(write.evidence)
        parts = some(cases, write.joint, 4)
        return Step(
            "Use the definition of conditional probability. The denominator is the sum of the "
            "numerators of all cases, so dividing by it normalises them.",
            wrapped([write.conditional(cases[0]), *latex.over(joint, [evidence])])
            + wrapped([evidence, *chained(parts, " + ", " = ")]),
        )

    def _summing_out(self) -> str:
        sums = self.sums
        said = ["Add up the worlds that agree with this."]
        if sums.hidden:
            many = f"{len(sums.hidden):,} variables" if sums.hidden[1:] else "variable"
            said = [f"Sum out the {many} with no state given, writing {self._legend()}."]
        if not sums.settled or any(each.fact.kind == "hard" for each in sums.weighings):
            said.append(BRACKETS)
        return " ".join([*said, *self._barren()])

    def _legend(self) -> str:
        letters = sorted(self.write.letters.items())
        return ", ".join(f"{letter.text} for {self.write.name(v)}" for v, letter in letters)

    def _barren(self) -> Iterator[str]:
        if barren := sorted(set(range(len(self.network))).difference(self.sums.order)):
            so = "them, so their tables sum" if barren[1:] else "it, so its table sums"
            yield f"Leave out {self._names(barren)}: nothing asked or known depends on {so} to 1."

    def _equation(self, factors: Sequence[Math], is_first: bool = False) -> list[Math]:
        sums, write = self.sums, self.write
        left = write.joint(sums.cases[0]) + " " if is_first else NOTHING
        return wrapped([left + "=", *write.summed(sums.hidden, sums.weighings, factors)])

    def _chain_rule(self, is_first: bool) -> Step:
        order = self.sums.order
        factors = some(range(len(order)), lambda i: self.write.factor(order[i], order[:i]))
        lines = self._equation(factors, is_first)
        return Step("Apply the chain rule, with causes before effects.", lines)

    def _parents_only(self) -> Iterator[Step]:
        order, parents, lines = self.sums.order, self.network.parents, []
        losing = [i for i, v in enumerate(order) if len(parents[v]) < i]
        for i in losing if len(losing) <= MOST_ITEMS else losing[-3:]:
            own = parents[order[i]]
            has = f"depends directly only on {self._names(own)}" if own else "has no parents"
            dropped = self._names(sorted(set(order[:i]).difference(own)))
            lines += prose(f"{self.write.name(order[i])} {has}: drop {dropped}.")
        if len(losing) > MOST_ITEMS:
            lines += prose(f"Likewise for {len(losing) - 3:,} more variables.")
        if losing:
            yield Step(
                "Drop each condition that is not a parent: given its parents, a variable is "
                "independent of all that come before it.",
                lines + self._equation(some(order, self.write.table)),
            )

    def _cancelling(self, tables: list[int], weighings: list[Weighing]) -> Step:
        sums, write = self.sums, self.write
        gone = some([v for v in sums.order if v not in tables], write.table, 6)
        gone += some([w for w in sums.weighings if w not in weighings], write.weighing, 4)
        hidden = [v for v in sums.hidden if v in tables]
        pieces = write.summed(hidden, weighings, list(map(write.table, tables)))
        constant = write.sum_over([v for v in sums.hidden if v not in tables], gone)
        return Step(
            "Take out the factors that no open variable links to the question. They make the "
            f"same number {write.constant.text} in every case, which normalising will cancel.",
            wrapped([write.constant + " =", *constant])
            + wrapped([write.joint(sums.cases[0]) + " / " + write.constant + " =", *pieces]),
        )

    def _from_tables(self, tables: Sequence[int]) -> str:
        kinds: dict[str, list[int]] = {}
        for v in tables:
            if explanation := self.network.cpds[v].explanation:
                kinds.setdefault(explanation, []).append(v)
        said = (text.format(self._names(own)) for text, own in kinds.items())
        return " ".join(["Put in the numbers, leaving out any term that is 0.", *said])

    def _too_many(self, terms: Sequence[Sequence[Summand]]) -> str:
        split = next((list(own[0].states) for own in terms if own), [])
        return (
            "Put in the numbers. There are too many to list, so here are the totals"
            + f" for each state of {self._names(split)}" * bool(split)
            + ", found by summing out one variable at a time (variable elimination)."
        )

    def _numbers(
        self, terms: Sequence[Sequence[Summand]], totals: Sequence[Value], constant: Math
    ) -> Iterator[Math]:
        for case, own, total in zip(self.sums.cases, terms, totals):
            left = self.write.joint(case) + constant
            if not own or (len(own) == 1 and not own[0].states):
                yield from wrapped([left, *_product(own[0] if own else Summand({}, (), 0), " = ")])
                continue
            yield left + words(" is the sum of")
            yield from self._labelled([t.states for t in own], [_product(t, "") for t in own])
            yield INDENT + words("which is ") + latex.value(total)

    def _normalised(self, totals: Sequence[Value]) -> Iterator[Math]:
        below = shown = [latex.value(total, operand=True) for total in totals]
        if len(self.answers) > 2:
            whole = self.sums.total(totals)
            parts = chained(shown, " + ", words("The total is "))
            yield from wrapped([*parts, " = " + latex.value(whole)])
            below = [latex.value(whole, operand=True)]
        for case, above, answer in zip(self.sums.cases, shown, self.answers):
            left = self.write.conditional(case)
            yield from wrapped([left, *latex.over(above, below), " = " + latex.value(answer)])

    def _labelled(
        self, worlds: Sequence[dict[int, int]], rows: Sequence[Sequence[Math]]
    ) -> Iterator[Math]:
        """A line for each row of pieces, in a column after the states of its world."""
        labels = [COMMA.join(map(self.write.literal, world, world.values())) for world in worlds]
        width = max(len(label.text) for label in labels)
        for label, (first, *rest) in zip(labels, rows):
            gap = Math(":" + " " * (width - len(label.text) + 2), r"\colon\quad ")
            lead = label + gap if width else NOTHING + "= "
            yield from wrapped([INDENT + lead + first, *rest], INDENT + INDENT)


def multiplied(factors: Sequence[Value], lead: str) -> list[Math]:
    """Pieces for `lead a × b × c`."""
    return chained([latex.value(factor, operand=True) for factor in factors], TIMES, lead)


def _product(term: Summand, lead: str) -> list[Math]:
    if len(term.factors) < 2:
        return [lead + latex.value(term.value)]
    return [*multiplied(term.factors, lead), " = " + latex.value(term.value)]
