"""What deciding returns: the choice, a policy for each decision, and what is worth observing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, overload

from probkb.display.numbers import json_number, number
from probkb.display.report import ByName, Chance, Report, Result, as_json, left_out, numbers_repr
from probkb.logic.words import how_many, listed, quote
from probkb.model.numeric.numbers import Floats, Ints, Objects
from probkb.model.variables.variable import Variable
from probkb.queries.results import Value


class Rule(NamedTuple):
    """`when` these states are seen, which has probability `p`, take `option`.

    `utilities` has each option's expected utility in that case.
    """

    when: dict[str, str]
    option: str
    p: Value
    utilities: dict[str, Value]  # each option's expected utility in this case


@dataclass(frozen=True, eq=False)
class Policy(Result, Sequence[Rule]):
    """A rule for each case that can arise when the earlier decisions follow their policies."""

    decision: Variable
    seen: Sequence[Variable]
    _cases: Ints  # positions among the combinations of the states seen
    _chosen: Ints
    _p: Floats | Objects
    _utilities: Floats | Objects

    def __len__(self) -> int:
        return len(self._cases)

    @overload
    def __getitem__(self, at: int) -> Rule: ...
    @overload
    def __getitem__(self, at: slice) -> list[Rule]: ...
    def __getitem__(self, at: int | slice) -> Rule | list[Rule]:
        if isinstance(at, slice):
            return [self[i] for i in range(len(self))[at]]
        case, when, options = int(self._cases[at]), [], self.decision.states
        for variable in reversed(self.seen):
            case, state = divmod(case, len(variable.states))
            when.append((variable.name, variable.states[state]))
        utilities = dict(zip(options, self._utilities[at].tolist()))
        return Rule(dict(reversed(when)), options[self._chosen[at]], self._p.item(at), utilities)

    def __repr__(self) -> str:
        rules = how_many(len(self), "rule")
        return f"<Policy for {quote(self.decision.name)}: {rules}>"

    def shares(self) -> dict[str, Value]:
        """The probability with which it takes each option."""
        options = enumerate(self.decision.states)
        return {x: sum(self._p[self._chosen == i].tolist()) for i, x in options}

    def reports(self, most: int | None = None) -> list[Report]:
        rows = (
            (*rule.when.values(), Chance(rule.p), rule.option, *rule.utilities.values())
            for rule in self
        )
        columns = [variable.name for variable in self.seen]
        columns += ["P", "Choose", *(f"EU({option})" for option in self.decision.states)]
        title = f"Policy for {quote(self.decision.name)}"
        return [Report.cut(title, columns, rows, most, len(self), "cases")]

    def to_json(self, most: int | None = None) -> Any:
        return as_json(self[:most])


@dataclass(frozen=True)
class Choice(Result):
    """The best way to make the open decisions, and its expected `utility`.

    `best` has each decision whose option does not hinge on something yet to be seen. `options`
    has the expected utility of taking an option come what may, and then going on at best.

    `options[decision][option]` has earlier decisions follow their policies. `policy[decision]` has
    a `Rule` for each case that can arise, over just the observations that can bear on it. Cases
    that the best earlier options never lead to are left out; settle the earlier one to see them.

    A tie goes to the option listed first. Floats tie when they differ by less than 1e-13 of the
    gains and losses at stake. With `exact`, options are chosen at the params' values, and the
    probabilities in a utility keep the symbols.

    Decisions are solved from the last to the first. For each, d-separation picks the known
    variables that matter, and the tables between those and the utilities give the expected utility
    of each option in each case. The value of the best options then stands in for all that follows.
    One last run of the engine, forwards and backwards, gives every policy's figures.

    Time grows in proportion to the number of decisions where each needs only recent observations,
    and with the number of cases in the largest policy. If a hidden state makes every earlier
    observation matter, those cases multiply with each stage. If the last run does not fit in
    `kb.limits.memory`, there is one for each decision instead.
    """

    best: dict[str, str]
    utility: Value
    options: dict[str, dict[str, Value]]
    policy: dict[str, Policy]
    _condition: str = ""

    def __repr__(self) -> str:
        return f"<Choice {self._advice()}: expected utility {number(self.utility)}>"

    def _advice(self) -> str:
        parts = [
            policy.decision.literal(policy._chosen[0])
            if name in self.best
            else f"{quote(name)} by its policy"
            for name, policy in self.policy.items()
        ]
        return listed(parts) or "nothing is left to decide"

    def reports(self, most: int | None = None) -> list[Report]:
        title = f"Best{self._condition}: {self._advice()}"
        reports = [Report(title, notes=[f"Expected utility: {number(self.utility)}"])]
        shown = list(islice(self.policy.items(), None if most is None else max(1, most // 5)))
        for name, policy in shown:
            if name in self.best:
                rows, columns = self.options[name].items(), [name, "Expected utility"]
                reports.append(Report.cut("", columns, rows, most, len(rows), "options"))
            else:
                reports += policy.reports(most and max(1, most // len(shown)))
        return reports + list(map(Report, left_out(len(shown), len(self.policy), "decisions")))

    def to_json(self, most: int | None = None) -> dict[str, Any]:
        """With `most`, each policy stops at that many rules."""
        return {
            "best": self.best,
            "utility": json_number(self.utility),
            "options": as_json(self.options),
            "policy": {name: policy.to_json(most) for name, policy in self.policy.items()},
        }


class Observations(ByName[Value]):
    """Each variable's value of information, or its bits `about` a target; the highest first."""

    def __init__(self, values: dict[str, Value], condition: str = "", about: str = "") -> None:
        self._values, self._condition, self._about = values, condition, about

    __repr__ = numbers_repr

    def reports(self, most: int | None = None) -> list[Report]:
        if not self:
            return [
                Report(f"Nothing more can be observed{' before deciding' * (not self._about)}.")
            ]
        title = f"What to observe next{self._about and ' about '}{self._about}{self._condition}"
        columns = ["Variable", "Bits" if self._about else "Value of information"]
        return [Report.cut(title, columns, self.items(), most, len(self), "variables")]

    def to_json(self, most: int | None = None) -> Any:
        return as_json(dict(islice(self.items(), most)))
