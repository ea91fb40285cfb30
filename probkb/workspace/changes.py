"""Changes to a workspace that have yet to take effect, and what they move."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from probkb.engine import Beliefs
from probkb.errors import ProbKBError, TooLarge
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.tree import Sentence
from probkb.model.facts import Fact
from probkb.model.variables.variable import Variable
from probkb.queries.distributions import posteriors
from probkb.queries.horizon import on
from probkb.queries.query import Query, resolve

if TYPE_CHECKING:
    from probkb.editing.summary import Edit
    from probkb.memory.remembering import Remembered

_AFFORDABLE = 1e9  # operations: nobody asked for this, so it may take only a second
_ROUNDING = 1e-9


class Move(NamedTuple):
    """The state of a variable that moved most, or its true state if it has one."""

    variable: Variable
    state: int
    before: float
    after: float


@dataclass(frozen=True)
class Change:
    """A knowledge base that is ready to take over, and the file that it was read from, if any."""

    kb: KnowledgeBase
    file: Path | None = None
    dropped: Sequence[str] = ()  # the earlier facts that it does not keep
    call: str = "edit"  # what made it

    def unmet(self) -> list[str]:
        """A sentence on each `expect` line that fails, or that cannot be checked cheaply."""
        if not (expectations := self.kb.document.expectations):
            return []
        from probkb.proofs.expectations import check_expectation

        limits, found = self.kb.limits.at_most(_AFFORDABLE / len(expectations)), []
        for each in expectations:
            line = " ".join(each.place.text.split())
            try:
                if not (check := check_expectation(self.kb.network, each, limits)):
                    found.append(f'"{line}" fails: {check.detail}')
            except ProbKBError as error:
                why = "it is too much work" if isinstance(error, TooLarge) else error.plain
                found.append(f'"{line}" was not checked: {why}')
        return found


@dataclass(frozen=True, kw_only=True)
class ModelChange(Change):
    """Statements added or variables removed, with what each of those steps did."""

    edits: Sequence[Edit]


@dataclass(frozen=True, kw_only=True)
class ReportChange(Change):
    """One more report, with what it has done."""

    reply: Remembered


@dataclass(frozen=True, kw_only=True)
class FactChange(Change):
    """A fact told or retracted, at its position in the list of facts that has it."""

    before: Beliefs
    fact: Fact
    position: int

    def moves(self, do: Sentence | None = None) -> list[Move] | None:
        """The variables that moved, furthest first, but for those that were simply told.

        None if there is no telling: it is too much work, or a param has no value.
        """
        both = self.before, self.kb.beliefs
        query = resolve(max(both, key=lambda beliefs: len(beliefs.network)), do=do)
        if query.network.families.timeline:  # compare them over the same steps
            both = on(both[0], query.network), on(both[1], query.network)
        return _moves(*(beliefs.after(query.do) for beliefs in both))


def _moves(before: Beliefs, after: Beliefs) -> list[Move] | None:
    if (old := _marginals(before)) is None or (new := _marginals(after)) is None:
        return None
    network, changed = after.network, set(before.facts) ^ set(after.facts)
    named = set(network.mentioned(*(fact.sentence for fact in changed)))
    found = []
    for v in sorted(old.keys() & new.keys()):
        variable, pairs = network.variables[v], list(zip(old[v], new[v]))
        if v in named and 1 in old[v] + new[v]:
            continue
        if any(abs(p - q) > _ROUNDING * max(p, q) for p, q in pairs):
            state = variable.true_state
            if state is None:
                state = pairs.index(max(pairs, key=lambda pair: abs(pair[0] - pair[1])))
            found.append(Move(variable, state, *pairs[state]))
    return sorted(found, key=lambda move: -round(abs(move.after - move.before), 12))


@lru_cache(maxsize=2)  # one change's `after` is the next one's `before`
def _marginals(beliefs: Beliefs) -> dict[int, list[float]] | None:
    network = beliefs.network
    try:
        found = posteriors(Query(replace(beliefs, limits=beliefs.limits.at_most(_AFFORDABLE))))
    except ProbKBError:
        return None
    rows = {network.index(name): row.array.tolist() for name, row in found.items()}
    return {v: row for v, row in rows.items() if v not in network.continuous}
