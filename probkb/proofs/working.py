"""Proofs written out for a reader, as text and LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from math import prod

import numpy as np
from flint import fmpq_mpoly, fmpq_mpoly_ctx

from probkb.display import latex
from probkb.display.latex import COMMA, GIVEN, NOTHING, Math, words, wrapped
from probkb.display.report import left_out
from probkb.errors import ModelError, TooLarge
from probkb.logic.sentences import joined, negation
from probkb.logic.tree import TRUE, And, Comparison, Independence, Sentence
from probkb.model.network import Network
from probkb.model.numeric.exact import ExactValue, Ratio
from probkb.model.numeric.numbers import Bools, Objects
from probkb.proofs.claims import params_of, sentences_of, terms_of
from probkb.proofs.families import AnyWeights, WorldMeasure, axes_of, truths
from probkb.proofs.linear import Constraint, Form
from probkb.proofs.polynomials import Clock, OutOfTime, sides_multiplied_out
from probkb.proofs.programme import Combination
from probkb.proofs.shannon import Identity

_MOST_REGIONS, _MOST_TERMS, _MOST_WORLDS = 16, 200, 1 << 12
_SIGNS = {"=": Math(" = 0", " = 0"), ">": Math(" > 0", " > 0"), ">=": Math(" >= 0", r" \ge 0")}


def of_combinations(proofs: Sequence[Combination], network: Network) -> list[Math]:
    """The lines that write each total as multiples of the assumptions, plus probabilities."""
    used = dict.fromkeys(each for proof in proofs for _, each in proof.multiples)
    names = {each: latex.symbol(f"a{number}") for number, each in enumerate(used, 1)}
    lines = []
    for each, name in names.items():
        source = words(f", from {latex.clipped(str(each.source))}")
        lines += wrapped([name, *_equal_to(_form(each.form)), _SIGNS[each.relation], source])
    for proof in proofs:
        parts, rest = [(y, names[each]) for y, each in proof.multiples], latex.symbol("r")
        if (regions := _rest_by_region(proof.rest, network)) is not None:
            lines += wrapped([*_form(proof.total), *_equal_to(_sum(parts + regions))])
            continue
        if parts:
            lines += wrapped([*_form(proof.total), *_equal_to(_sum([*parts, (Fraction(1), rest)]))])
        lines += wrapped([rest, *_equal_to(_form(proof.rest))])
        least = latex.value(proof.least)
        lines.append(words("With each P as 1 where its sentence holds, and as 0 elsewhere,"))
        lines.append(words("r is at least ") + least + words(" in every world, and so on average."))
    return lines


def of_cases(
    cases: Sequence[tuple[Sequence[Constraint], Combination, bool]], network: Network
) -> list[Math]:
    """The lines of a proof by cases.

    Each case has the constraints that set it apart, its combination, and whether that shows the
    case to be impossible.
    """
    lines = []
    for number, (chosen, proof, is_impossible) in enumerate(cases, 1):
        where = [NOTHING.join(_form(each.form)) + _SIGNS[each.relation] for each in chosen]
        if where:
            lines += wrapped(
                [words(f"Case {number}: ") + where[0], *(COMMA + x for x in where[1:])]
            )
        own = of_combinations([proof], network)
        if is_impossible:
            own.append(words("But the right side is above 0, so this cannot be."))
        lines += [latex.INDENT + line for line in own] if where else own
    return lines


def of_information(proof: Identity) -> list[Math]:
    """The lines of a proof of independence from Shannon's inequalities."""
    left, right = (
        _sum((y, _information(each)) for y, each in side)
        for side in (proof.assumed, [(Fraction(1), proof.claim), *proof.others])
    )
    return [
        *wrapped([*left, *_equal_to(right)]),
        words("In joint entropies, the two sides are the same. The left is 0 by assumption."),
        words("No term on the right is negative, so ") + _information(proof.claim) + " = 0",
    ]


def of_identity(claim: Comparison, network: Network, clock: Clock) -> list[Math]:
    """The lines that show the sides of an equation to be the same ratio of polynomials.

    The unknowns are the probabilities of the regions of its Venn diagram: the sets of worlds that
    its sentences cannot tell apart. There are no lines if the regions are many, or if the sides
    differ.
    """
    if set(claim.relations) != {"="} or params_of(claim) or prod(network.sizes) > _MOST_WORLDS:
        return []
    regions = AnyWeights(network, [claim], (), within=True).worlds
    if not 1 < len(regions) <= _MOST_REGIONS:
        return []
    unknowns = fmpq_mpoly_ctx.get([f"r{i + 1}" for i in range(len(regions))]).gens()
    total = sum(unknowns[1:], unknowns[0])
    measure = WorldMeasure(regions, np.array([Ratio(r, total) for r in unknowns]), {})
    one = Ratio(total**0)  # Multiplying by it makes a Ratio even of a constant.

    def shown(value: ExactValue) -> list[Math]:
        ratio = one * value
        top, bottom = ratio.top, ratio.bottom
        while not bottom % total:  # The regions add up to 1.
            bottom /= total
        if bottom.is_one():
            return _equal_to(_polynomial(top))
        above, below = (NOTHING.join(_polynomial(part)) for part in (top, bottom))
        text = " / ".join(f"({m.text})" if " " in m.text else m.text for m in (above, below))
        return [Math(f" = {text}", rf" = \frac{{{above.latex}}}{{{below.latex}}}")]

    try:
        first, *others = (one * side for side in sides_multiplied_out(claim, measure, clock))
    except (TooLarge, OutOfTime, ModelError):  # min, max and abs make no one polynomial
        return []
    if len(first.top) + len(first.bottom) > _MOST_TERMS or any(first - x for x in others):
        return []
    described = zip(unknowns, _described(claim, network, regions.places.tolist()))
    lines = [latex.symbol(str(unknown)) + " = " + _p(region) for unknown, region in described]
    lines += wrapped([*_polynomial(total), Math(" = 1", " = 1")])
    for term in terms_of(claim):
        lines += wrapped([_p(term.sentence, term.given), *shown(measure.value(term))])
    return lines + wrapped([words("Each side"), *shown(first)])


def indented(lines: Sequence[Math], most: int | None) -> list[str]:
    shown = [f"  {line.text}" for line in lines[:most]]
    return shown + left_out(len(shown), len(lines), "lines")


def _described(claim: Comparison, network: Network, places: Sequence[int]) -> Iterator[Sentence]:
    """A short sentence for the region of each of these worlds.

    It starts as a conjunction of all that holds throughout the region, and loses each part that it
    can spare.
    """

    def where(sentence: Sentence) -> Bools:
        return truths(sentence, network).ravel()

    sentences = sentences_of(claim)
    for place in places:
        parts = [s if where(s)[place] else negation(s) for s in sentences]
        region = where(joined(And, parts))
        states = zip(network.variables, np.unravel_index(place, network.sizes))
        parts = [x.sentence(int(s)) for x, s in states] + sorted(parts, key=lambda s: len(str(s)))
        parts = [part for part in parts if where(part)[region].all()]
        for i in reversed(range(len(parts))):
            if (where(joined(And, parts[:i] + parts[i + 1 :])) == region).all():
                del parts[i]
        yield joined(And, parts)


def _rest_by_region(rest: Form, network: Network) -> list[tuple[Fraction, Math]] | None:
    """The rest of a combination as positive multiples of the probabilities of conjunctions.

    The worlds are split one variable at a time, as in a decision tree. This gives None if it takes
    too many terms.
    """
    if prod(network.sizes) > _MOST_WORLDS:
        is_plain = all(c > 0 for c in rest.terms.values())
        return [(c, _p(s)) for s, c in rest.terms.items()] if is_plain else None
    axes = axes_of(network)
    table = np.full(tuple(axes.values()), Fraction(0))
    for sentence, c in rest.terms.items():
        table += truths(sentence, network).astype(object) * c

    def split(
        block: Objects, left: list[int], known: list[Sentence]
    ) -> Iterator[tuple[Fraction, Math]]:
        if least := block.min():
            yield least, _p(joined(And, known))
        if not left or not (block != least).any():
            return
        rows = [block[state, ...] - least for state in range(len(block))]
        if all(np.array_equal(row, rows[0]) for row in rows):
            yield from split(np.asarray(rows[0]), left[1:], known)
            return
        for state, row in enumerate(rows):
            literal = network.variables[left[0]].sentence(state)
            yield from split(np.asarray(row), left[1:], [*known, literal])

    found = list(islice(split(table, list(axes), []), _MOST_REGIONS + 1))
    assert all(c > 0 for c, _ in found)
    return found if len(found) <= _MOST_REGIONS else None


def _p(sentence: Sentence, given: Sentence | None = None) -> Math:
    if sentence is TRUE and given is None:
        return Math("1", "1")
    condition = NOTHING if given is None else GIVEN + latex.sentence(given)
    return "P(" + latex.sentence(sentence) + condition + ")"


def _information(each: Independence) -> Math:
    x, y, z = (COMMA.join(words(str(n)) for n in some) for some in (each.x, each.y, each.given))
    return ("H(" + x if x == y else "I(" + x + "; " + y) + (GIVEN + z if z.text else z) + ")"


def _form(form: Form) -> list[Math]:
    ordered = sorted(form.terms.items(), key=lambda term: term[1] < 0)
    return _sum((c, _p(sentence)) for sentence, c in ordered)


def _polynomial(polynomial: fmpq_mpoly) -> list[Math]:
    written = str(polynomial).replace("*", " ")
    return [
        Math(piece, re.sub(r"([r^])([0-9]+)", r"\1_{\2}", piece).replace("^_", "^"))
        for piece in re.split(r"(?= [-+] )", written)
    ]


def _sum(terms: Iterable[tuple[Fraction, Math]]) -> list[Math]:
    pieces: list[Math] = []
    for c, term in terms:
        if term.text == "1":
            term = latex.value(abs(c))
        elif abs(c) != 1:
            term = latex.value(abs(c), operand=True) + latex.SPACE + term
        pieces.append(((" - " if c < 0 else " + ") if pieces else "-" * (c < 0)) + term)
    return pieces or [Math("0", "0")]


def _equal_to(pieces: Sequence[Math]) -> list[Math]:
    return [" = " + pieces[0], *pieces[1:]]
