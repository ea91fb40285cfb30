"""Open-PSA's expressions, translated into the model's own arithmetic.

The mission time and each deviate become a param. Any other parameter is written out in place.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial, reduce
from graphlib import CycleError, TopologicalSorter
from statistics import NormalDist
from typing import NamedTuple

from probkb.deferred import sympy
from probkb.errors import ModelError, TooLarge, located
from probkb.formats.markup import Element
from probkb.formats.openpsa.declarations import Declarations, Declared
from probkb.logic.arithmetic import OPERATIONS, evaluate, settled, tidy
from probkb.logic.calls import TERM_FUNCTIONS
from probkb.logic.parser import Parser, parse
from probkb.logic.resolver import Resolver
from probkb.logic.tree import Expr, Name
from probkb.logic.words import NUMERAL, OPERATOR_WORDS, listed, numeral, quote
from probkb.model.distributions.families import Density
from probkb.model.distributions.varying import varying_value
from probkb.model.numeric.numbers import Number, exact_text, logarithm
from probkb.model.variables.names import folded
from probkb.model.variables.scope import ParamScope

MISSION_TIME, HOURS = "mission_time", 8760
_MAX_BITS, _MAX_PARTS = 1 << 20, 2000

# A quick repair could pass the limit on exp. Stopping at exp(-1000) changes no digit of these.
_UNSETTLED = "exp(-min((rate + repair) * t, 1000))"
# Tests come at the times `first`, `first + gap` and so on. One at the very time t has yet to act.
_IS_TESTED = "min(max(-floor((first - t) / gap), 0), 1)"
_GAPS = "max(-floor((first - t) / gap) - 1, 0)"  # from the first test to the last so far
_SINCE = f"(t - {_IS_TESTED} * first - {_GAPS} * gap)"
# A test sends what has failed to repair. Of that, so much is down after a time, beyond the rest.
_EXTRA = "((repair * exp(-min(repair * {0}, 1000)) - rate * exp(-rate * {0})) / (repair - rate))"
_STEADY = f"((1 - exp(-rate * gap)) / (1 - {_EXTRA.format('gap')}))"
_FOUND = (  # The share that the last test found failed nears the steady one geometrically.
    f"({_STEADY} + (1 - exp(-rate * first) - {_STEADY}) * {_EXTRA.format('gap')} ** {_GAPS})"
)
_RELATIONS = {"eq": "=", "df": "!=", "lt": "<", "gt": ">", "leq": "<=", "geq": ">="}
# For each tag, what it means with each list of arguments that it may have.
_FORMULAS = {
    "exponential": {"rate t": "1 - exp(-rate * t)"},
    "glm": {
        "demand rate repair t": f"demand * {_UNSETTLED}"
        f" + rate / (rate + repair) * (1 - {_UNSETTLED})"
    },
    "weibull": {"scale shape start t": "1 - exp(-((max(t - start, 0) / scale) ** shape))"},
    "periodic-test": {
        "rate gap first t": f"1 - exp(-rate * {_SINCE})",
        "rate repair gap first t": f"1 - exp(-rate * {_SINCE})"
        f" + {_IS_TESTED} * {_FOUND} * {_EXTRA.format(_SINCE)}",
    },
    **{word: {"x": f"{word}(x)"} for word in ("abs", "exp", "log", "sqrt", "floor")},
    "neg": {"x": "-x"},
    "ceil": {"x": "-floor(-x)"},
    "log10": {"x": "log(x) / log(10)"},
    "pow": {"x y": "x ** y"},
    "mod": {"x y": "x % y"},
    "pi": {"": repr(math.pi)},
    "ite": {"test x y": "x if test != 0 else y"},
    "not": {"x": "1 if x = 0 else 0"},
    **{tag: {"x y": f"1 if x {sign} y else 0"} for tag, sign in _RELATIONS.items()},
}
# These take any number of arguments, two at a time. A truth value is 1 or 0.
_FOLDS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "min": "min", "max": "max", "mean": "+"}
_FOLDS |= {"and": "min", "or": "max"}
_DEVIATES = {f"{x.lower()}-deviate": x for x in ("Uniform", "Normal", "LogNormal", "Gamma", "Beta")}


class Amount(NamedTuple):
    """An expression in the params, its `value` at theirs, and how many of its `parts` have any."""

    written: Number
    value: Number
    parts: int = 0


def formula(text: str, **amounts: Amount) -> Amount:
    """Arithmetic, with these amounts in the place of its names."""
    tree = _parsed(text, *amounts)

    def work(numbers: Sequence[Number]) -> Number:
        named = dict(zip(amounts, numbers))
        return evaluate(tree, lambda x: named[x.variable] if isinstance(x, Name) else x)

    parts = sum(amounts[word].parts for word in re.findall(r"\w+", text) if word in amounts)
    return _applied(work, list(amounts.values()), parts)


@cache
def _parsed(text: str, *names: str) -> Expr:
    resolver = Resolver(ParamScope(names))
    return resolver.number(parse(text, Parser.number), resolver.start)


def _applied(
    work: Callable[[Sequence[Number]], Number], of: Sequence[Amount], parts: int
) -> Amount:
    bits = sum(n.bit_length() for x in of for n in Fraction(settled(x.value)).as_integer_ratio())
    if bits > _MAX_BITS or parts > _MAX_PARTS:
        raise TooLarge("this number is too long to work out exactly")
    try:
        value = tidy(work([x.value for x in of]))
        written = tidy(work([x.written for x in of])) if parts else value
    except ZeroDivisionError:
        raise ModelError("this divides by 0") from None
    return Amount(written, value, parts and parts + 1)


class Expressions:
    """It works out each parameter at once, after those that it uses, and gathers the `params`."""

    def __init__(self, model: Declarations) -> None:
        self._model, self._xml = model, model.xml
        self.params: dict[str, Fraction | None] = {}
        self._values: dict[str, Amount] = {}
        self._taken = {folded(x.name) for x in model.declared if x.kind != "parameter"}
        self._taken |= {MISSION_TIME, "rest", *OPERATOR_WORDS, *TERM_FUNCTIONS}
        parameters = {each.name: each for each in model.declared if each.kind == "parameter"}
        uses = {
            name: [
                model.referred(part, "parameter", each.inside).name
                for part in each.element.iter("{*}parameter")
            ]
            for name, each in parameters.items()
        }
        try:
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            cycle = error.args[1]
            message = f"the parameters {listed(map(quote, cycle[1:]))} form a cycle"
            raise self._xml.error(message, parameters[cycle[0]].element) from None
        for name in order:
            self._values[name] = self.amount(model.body(parameters[name]), parameters[name])

    def probability(self, element: Element, owner: Declared) -> Amount:
        """As `amount`, for one whose value must be from 0 to 1."""
        p = self.amount(element, owner)
        if not 0 <= (near := settled(p.value)).numerator <= near.denominator:
            message = f"{quote(owner.name)} is {exact_text(p.value):.60}"
            raise self._xml.error(f"{message}: a probability is from 0 to 1", element)
        return p

    def amount(self, element: Element, owner: Declared, depth: int = 0) -> Amount:
        """An expression that stands in the definition of `owner`."""
        model, tag = self._model, self._xml.tag(element)
        if tag == "parameter":
            return self._values[model.referred(element, tag, owner.inside).name]
        with located(self._xml.place(element)):
            if tag == "bool":
                return Amount(truth := Fraction(model.truth(element)), truth)
            if tag in ("float", "int"):
                text = model.attribute(element, "value")
                if not NUMERAL.fullmatch(text):
                    raise self._xml.error(
                        f"expected a number such as 0.01, not {text[:40]!r}", element
                    )
                return Amount(value := numeral(text), value)
            return self._worked_out(tag, element, owner, depth)

    def _worked_out(self, tag: str, element: Element, owner: Declared, depth: int) -> Amount:
        def arguments(of: Element, *counts: int) -> list[Amount]:
            return [self.amount(x, owner, depth + 1) for x in self._model.parts(of, depth, *counts)]

        if tag == "system-mission-time":
            if element.get("unit", "hours").strip() != "hours":
                raise ModelError("the mission time is in hours: drop the unit, and scale it")
            return self._param(MISSION_TIME, Fraction(HOURS))
        if tag in _FORMULAS:
            forms = {len(x.split()): (x.split(), text) for x, text in _FORMULAS[tag].items()}
            names, text = forms[len(given := arguments(element, *forms))]
            return formula(text, **dict(zip(names, given)))
        if tag in _FOLDS:
            given, fold = arguments(element), partial(reduce, OPERATIONS[_FOLDS[tag]])
            found = _applied(fold, given, sum(x.parts for x in given))
            return formula(f"x / {len(given)}", x=found) if tag == "mean" else found
        if tag == "switch":
            *cases, last = self._model.parts(element, depth)
            found = self.amount(last, owner, depth + 1)
            for test, then in (arguments(case, 2) for case in reversed(cases)):
                found = formula(_FORMULAS["ite"]["test x y"], test=test, x=then, y=found)
            return found
        if tag in _DEVIATES:
            given = arguments(element, 2, *[3] * (tag == "lognormal-deviate"))
            return self._param(self._name(owner, depth), _deviate(_DEVIATES[tag], given))
        known = "numbers, parameters, arithmetic without trigonometry, conditions, "
        known += "exponential, GLM, Weibull, periodic-test, and any deviate but a histogram"
        raise self._model.unsupported(element, f"an expression may use {known}")

    def _param(self, name: str, value: Fraction) -> Amount:
        self.params[name] = value
        return Amount(sympy.Symbol(name), Fraction(value), 1)

    def _name(self, owner: Declared, depth: int) -> str:
        """A deviate is named after what it stands in, in letters, digits and underscores."""
        name = stem = re.sub(r"\W", "_", owner.name)
        if depth or owner.kind != "parameter" or not name.isidentifier():
            name = stem = f"{'x' if depth else 'p'}_{stem}"
        number = 1
        while folded(name) in self._taken:
            name = f"{stem}_{(number := number + 1)}"
        self._taken.add(folded(name))
        return name


def _deviate(family: str, given: Sequence[Amount]) -> Fraction:
    """A value that varies. Three numbers are a lognormal's mean, error factor and confidence."""
    if any(x.parts for x in given):
        raise ModelError("a deviate takes plain numbers, and no other deviate or mission time")
    numbers = [Fraction(settled(x.value)) for x in given]
    if len(numbers) == 2:
        return varying_value(None, Density(family, tuple(numbers)))
    mean, factor, level = numbers
    if not (mean > 0 and factor > 1 and 0.5 < float(level) < 1):
        raise ModelError(
            "this needs a mean above 0, an error factor above 1, and a level of 0.5 to 1"
        )
    spread = logarithm(factor) / NormalDist().inv_cdf(float(level))
    return varying_value(mean, Density(family, (logarithm(mean) - spread**2 / 2, spread)))
