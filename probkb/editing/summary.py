"""What an edit did."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from probkb.display.report import Report, Result, as_json
from probkb.formats.document import Document
from probkb.logic.words import listed
from probkb.model.distributions.varying import value_text
from probkb.model.formulas.utilities import as_written
from probkb.model.network import Network
from probkb.model.variables.names import folded


@dataclass(frozen=True)
class Edit(Result):
    """Variables by name, and the rest as `param f`, `set Site` or `U(sentence)`.

    A rule that has no members yet is named by its head, as in `Up[s]`.
    The arcs are (parent, child), for the children that were there before and still are.
    """

    added: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    arcs_added: tuple[tuple[str, str], ...] = ()
    arcs_removed: tuple[tuple[str, str], ...] = ()

    def _summary(self) -> str:
        def shown(each: str | tuple[str, str]) -> str:
            return each if isinstance(each, str) else " -> ".join(each)

        parts = [
            f"{kind.replace('_', ' ')}: {listed(map(shown, own))}"
            for kind, own in vars(self).items()
            if own
        ]
        return "; ".join(parts) or "nothing changed"

    def __repr__(self) -> str:
        return f"<Edit {self._summary()}>"

    def reports(self, most: int | None = None) -> list[Report]:
        summary = self._summary()
        return [Report(summary[0].upper() + summary[1:])]

    def to_json(self) -> Any:
        return as_json({kind: own for kind, own in vars(self).items() if own})


def summarised(old: Document, new: Document, longer: Network, restated: Sequence[str]) -> Edit:
    """What an edit did. A variable that has reports stays, even if it leaves the network."""
    edit, topics = _compared(old.network, new.network, longer, restated), old.reports.topics
    added, removed = (
        [x for x in own if folded(x) not in topics] for own in (edit.added, edit.removed)
    )
    return replace(edit, added=tuple(added), removed=tuple(removed))


def _compared(old: Network, new: Network, longer: Network, restated: Sequence[str]) -> Edit:
    """How two networks differ. `longer` is the old one, with any steps that the edit mentions."""
    before, after = longer.names.exact, new.names.exact
    added = [name for name in after if name not in before]
    removed = [name for name in old.names.names if name not in after]
    changed = dict.fromkeys(name for name in restated if name in before and name in after)
    arcs_added, arcs_removed = [], []
    for name, v in after.items():
        if (u := before.get(name)) is not None and longer.cpds[u] is not new.cpds[v]:
            were, are = longer.parent_names(u), new.parent_names(v)
            if (had := set(were)) != (has := set(are)):
                changed[name] = None
                arcs_added += [(parent, name) for parent in are if parent not in had]
                arcs_removed += [(parent, name) for parent in were if parent not in has]
    was, now = _others(old), _others(new)
    added += [name for name in now if name not in was]
    removed += [name for name in was if name not in now]
    changed |= dict.fromkeys(name for name in now if name in was and was[name] != now[name])
    return Edit(
        tuple(added), tuple(changed), tuple(removed), tuple(arcs_added), tuple(arcs_removed)
    )


def _others(network: Network) -> dict[str, list[object]]:
    found: dict[str, list[object]] = {
        f"param {name}": [None if value is None else value_text(value)]
        for name, value in network.params.items()
    }
    found |= {f"set {name}": [values] for name, values in network.families.sets.items()}
    for each in as_written(network.utilities):
        found.setdefault(f"U({each.sentence})", []).append((each.value, each.amount))
    return found
