"""What a knowledge base holds, as tables: its variables, facts, and each variable's numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from probkb.deferred import mpmath
from probkb.display.numbers import number
from probkb.display.report import Chance, Report, left_out
from probkb.engine import Beliefs
from probkb.logic.words import listed
from probkb.model.distributions.varying import value_text
from probkb.model.formulas.utilities import Utility
from probkb.model.memory.declaring import ReportFact, told_only
from probkb.model.network import Network
from probkb.model.numeric.numbers import SMALLEST, Numbers
from probkb.model.variables.variable import BOOLEAN
from probkb.queries.results import Posteriors

if TYPE_CHECKING:
    from probkb.decisions.choices import Policy

_MOST_ROWS, _MOST_COLUMNS = 12, 8  # of a table that has to fit in a picture
FEW_MEMBERS = 8  # a larger family is not shown member by member


def large_families(network: Network) -> dict[int, str]:
    """The family of each variable that is in a large one. Use through `network.derived`."""
    return {
        network.names.exact[name]: family
        for family, members in network.members.families.items()
        if len(members) > FEW_MEMBERS
        for name in members
    }


def folded(network: Network, variables: Iterable[int]) -> dict[str | int, list[int]]:
    """The variables in groups: those of a large family under its name, and each other one alone."""
    families = network.derived(large_families)
    groups: dict[str | int, list[int]] = {}
    for v in variables:
        groups.setdefault(families.get(v, v), []).append(v)
    return groups


def overview(beliefs: Beliefs, most: int | None = None) -> list[Report]:
    network = beliefs.network
    first = [*folded(network, range(len(network))).values()][:most]
    rows = [_family(network, each) if each[1:] else _described(network, *each) for each in first]
    notes = left_out(sum(map(len, first)), len(network), "variables")
    title = f"Knowledge base {network.name}".rstrip()
    reports = [Report(title, ["Variable", "States", "Parents"], rows, notes)]
    params = [
        (name, "no value" if value is None else value_text(value))
        for name, value in network.params.items()
    ]
    lists: dict[str, Sequence[tuple[object, ...]]] = {
        "Params": params,
        "Utilities": list(map(_utility, network.utilities)),
        "Facts": [(i, str(fact)) for i, fact in enumerate(told_only(beliefs.facts))],
        "Reports": [(str(fact),) for fact in beliefs.facts if isinstance(fact, ReportFact)],
    }
    for title, every in lists.items():
        if every[:most]:
            reports.append(Report.cut(title, (), every, most, len(every), title.lower()))
    return reports


def folded_posteriors(network: Network, posteriors: Posteriors) -> Report:
    """The posteriors as one table, with each large family shortened.

    Members whose numbers read the same share their rows, and only the first few that differ show.
    """
    families = network.derived(large_families)
    alike: dict[tuple[object, ...], list[str]] = {}
    for name, row in posteriors.items():
        if family := families.get(network.names.exact.get(name, -1)):
            alike.setdefault((family, *row, *map(number, row.array.tolist())), []).append(name)
        else:
            alike[name, None] = [name]
    rows: list[tuple[str, str, Chance]] = []
    shown, hidden = Counter[object](), Counter[object]()
    for (group, *_), (name, *others) in alike.items():
        shown[group] += 1
        if shown[group] > FEW_MEMBERS:
            hidden[group] += 1 + len(others)
            continue
        label = f"{name} and {len(others):,} alike" if others else name
        cells = enumerate(posteriors[name].items())
        rows += [(label * (not i), state, Chance(p)) for i, (state, p) in cells]
    whole = posteriors.reports(0)[0]
    notes = [f"… and {count:,} more members of {family}" for family, count in hidden.items()]
    notes += ["For each member on its own, use --all"] * bool(
        hidden or len(alike) < len(posteriors)
    )
    return Report(whole.title, whole.columns, rows, [*notes, *whole.notes[bool(posteriors) :]])


def overview_json(beliefs: Beliefs) -> dict[str, object]:
    network = beliefs.network
    variables = {
        variable.name: {
            "kind": network.cpds[v].kind,
            "states": list(variable.states),
            "parents": list(network.parent_names(v)),
        }
        for v, variable in enumerate(network.variables)
    }
    return {"name": network.name, "variables": variables, "facts": list(map(str, beliefs.facts))}


def table_of(
    network: Network,
    v: int,
    most: int = _MOST_ROWS,
    widest: int = _MOST_COLUMNS,
    *,
    as_written: bool = False,
) -> Report | None:
    """A variable's numbers as they were stated, cut short, and rounded unless `as_written`.

    A decision has none, nor has a variable that `do` has set.
    """
    table, states = network.cpds[v], network.variables[v].states
    if table.is_forced or not (table.has_numbers or table.formula):
        return None
    if table.definition:
        return Report("", ["true when"], [[str(table.definition)]])
    head, cases = table.row_headers(network, v)
    shown = list(islice(cases, most))
    notes = left_out(len(shown), table.row_count(network, v), "rows")
    columns: Sequence[str]
    if table.formula is table or (table.densities and as_written):
        columns = ["density" if table.densities else "formula"]
        entries = [[x] for x in islice(table.row_texts(network, v), most)]
    elif table.densities:
        columns = ["density"]
        entries = [
            [f"{density.family}({', '.join(map(_entry, density.parameters))})"]
            for density in table.densities[: len(shown)]
        ]
    else:
        columns = ["P(true)"] if states == BOOLEAN else states[:widest]
        notes += left_out(widest, len(states), "states")
        cells = _written if as_written else _entries
        entries = cells(table.numbers, len(shown), len(columns))
    return Report("", [*head, *columns], [[*a, *b] for a, b in zip(shown, entries)], notes)


def utility_table(utilities: Sequence[Utility], most: int = _MOST_ROWS) -> Report:
    return Report.cut("", ["when", "add"], map(_utility, utilities), most, len(utilities), "rows")


def policy_table(policy: Policy) -> Report:
    rows = ((*rule.when.values(), rule.option) for rule in policy)
    columns = [*(variable.name for variable in policy.seen), "choose"]
    return Report.cut("", columns, rows, _MOST_ROWS, len(policy), "cases")


def _described(network: Network, v: int) -> tuple[str, str, str]:
    variable, table = network.variables[v], network.cpds[v]
    unlisted = "(count)" if variable.is_count else "(continuous)"
    states = listed(variable.states, 6) if variable.states else unlisted
    if v in network.decisions:
        after = listed(table.after, 6)
        return variable.name, states, f"(a decision{after and ', after '}{after})"
    return variable.name, states, listed(network.parent_names(v), 6)


def _family(network: Network, members: Sequence[int]) -> tuple[str, str, str]:
    """One row for a whole family, with stars for indices, as in `Up[*] (20 members)`."""

    def starred(v: int) -> str:
        name = network.variables[v].name
        family = name.partition("[")[0]
        indices = network.members.families.get(family, {}).get(name)
        return f"{family}[{', '.join('*' * len(indices))}]" if indices else name

    is_uniform = len({network.variables[v].states for v in members}) == 1
    states = _described(network, members[0])[1] if is_uniform else "(various)"
    parents = dict.fromkeys(starred(p) for v in members for p in network.parents[v])
    return f"{starred(members[0])} ({len(members):,} members)", states, listed(parents, 6)


def _utility(utility: Utility) -> tuple[str, float]:
    value = utility.value
    return str(utility.sentence), int(value) if value.denominator == 1 else float(value)


def _written(numbers: Numbers, rows: int, columns: int) -> list[list[str]]:
    return [list(row) for row in numbers.words()[:rows, :columns]]


def _entries(numbers: Numbers, rows: int, columns: int) -> list[list[str]]:
    floats_suffice = not numbers.symbolic and not np.any(numbers.floats == SMALLEST)
    values = numbers.floats if floats_suffice else numbers.exact
    return [list(map(_entry, row)) for row in values[:rows, :columns]]


def _entry(value: object) -> str:
    if isinstance(value, Fraction):
        value = mpmath.mpmathify(value)
    return number(value, 4)
