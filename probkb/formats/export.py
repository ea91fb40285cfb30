"""Fitting a model to what a format can hold: the rest is refused, or dropped on request."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from probkb.errors import ModelError
from probkb.formats.document import Document
from probkb.logic.words import listed, quote, quote_state
from probkb.model.cpds import uniform
from probkb.model.histories import require_recall
from probkb.model.memory.declaring import attached, merged
from probkb.model.network import Network
from probkb.model.variables.intervals import levels_of
from probkb.model.variables.variable import IntervalVariable, Variable

KINDS = ("facts", "decisions", "params", "names")
ANY = r"(?s:.*)"


@dataclass(frozen=True)
class Holds:
    """What a format has room for. `name` and `state` are patterns; None means by position only."""

    title: str
    name: str | None = ANY
    state: str | None = ANY
    decisions: bool = False
    recall: bool = True  # its decisions know all that earlier ones knew
    one_state: bool = True
    edges: bool = False  # of rising intervals, apart from their states' names
    everything: bool = False


def fitted(document: Document, holds: Holds, drop: Iterable[str]) -> tuple[Document, list[str]]:
    """The document without what the format cannot hold, and a notice of each change."""
    drop = {drop} if isinstance(drop, str) else set(drop)
    if unknown := sorted(drop.difference(KINDS)):
        raise ModelError(f"{unknown[0]!r} cannot be dropped: choose from {listed(KINDS)}")
    if document.reports and ("facts" in drop or not holds.everything):
        document = _with_reports_as_facts(document)
    network, notices = document.network, []
    if not holds.everything:
        _refuse(document, holds, drop)
    if document.facts and "facts" in drop:
        notices.append(f"dropped the facts: {listed(map(str, document.facts))}")
        document = replace(document, facts=(), fact_places=())
    if network.params and "params" in drop:
        notices.append(f"put numbers in the place of the params: {listed(network.params)}")
        network = network.numeric
    if (network.decisions or network.utilities) and "decisions" in drop:
        notices += _decision_notices(network)
        network = _without_decisions(network)
    if holds.recall:
        require_recall(network, f"{holds.title} would give it memory, unlike .net or .xml")
    if document.expectations and (network is not document.network or not holds.everything):
        notices.append(f"left out the expect lines ({len(document.expectations)})")
        document = replace(document, expectations=())
    if "names" in drop and not holds.everything:
        notices += _renamings(network, holds)
    bare = [
        v
        for v, x in enumerate(network.variables)
        if isinstance(x, IntervalVariable)
        and x.written_states != x.states
        and not (holds.edges and levels_of(x.intervals))
    ]
    if bare and not holds.everything:
        notices.append(f"left out the edges of the intervals of {_names(network, bare)}")
    return replace(document, network=network), notices


def _with_reports_as_facts(document: Document) -> Document:
    """Without its reports, a file has to state the variables that they declared."""
    network, facts = attached(document.network, document.reports, document.reports.topics)
    return Document(network, tuple(merged(document.facts, facts)), document.expectations)


def _refuse(document: Document, holds: Holds, drop: set[str]) -> None:
    if not len(network := document.network):
        raise ModelError(f"{holds.title} cannot hold a model without variables: save a .kb file")
    network.require_acyclic(f"{holds.title} cannot hold it: save a .kb file")
    if network.continuous:
        is_count = network.variables[network.continuous[0]].is_count
        raise ModelError(
            f"{holds.title} cannot hold the {'count' if is_count else 'continuous variable'} "
            f"{_names(network, network.continuous)}: save a .kb file"
        )
    if not holds.one_state and (lone := [v for v, size in enumerate(network.sizes) if size == 1]):
        raise ModelError(
            f"{holds.title} cannot hold a variable with only one state ({_names(network, lone)}): "
            "give it a second state, or save another format, such as .net or .kb"
        )
    choices = _names(network, network.decisions) or "utilities" * bool(network.utilities)
    misfits = {
        "facts": listed(map(str, document.facts), 5),
        "decisions": "" if holds.decisions else choices,
        "params": listed(network.params, 5),
        "names": listed((old for old, _ in _changes(network, holds)), 5),
    }
    if kinds := [kind for kind in KINDS if misfits[kind] and kind not in drop]:
        raise ModelError(
            f"{holds.title} cannot hold "
            + ", or ".join(f"these {kind} ({misfits[kind]})" for kind in kinds)
            + f": save a .kb file, or let them go with drop={kinds} "
            + f"({' '.join(f'--drop {kind}' for kind in kinds)} on the command line)"
        )


def _names(network: Network, variables: Iterable[int]) -> str:
    return listed(map(network.quoted, variables))


def _decision_notices(network: Network) -> Iterable[str]:
    if network.decisions:
        yield f"gave each option an equal chance in: {_names(network, network.decisions)}"
    if network.utilities:
        yield f"dropped the utilities ({len(network.utilities)})"


def _without_decisions(network: Network) -> Network:
    """Whatever is asked given the decisions keeps its answer."""
    cpds = list(network.cpds)
    for v in network.decisions:
        cpds[v] = uniform(network.sizes[v])
    return network.changed(cpds=cpds, utilities=(), families=None)


def spelled_for(network: Network, holds: Holds) -> list[Variable]:
    """The variables, with a substitute for each name that the format cannot hold."""
    names = _substitutes(network.names.names, holds.name)
    return [
        Variable(name, tuple(_substitutes(variable.states, holds.state)))
        for name, variable in zip(names, network.variables)
    ]


def _changes(network: Network, holds: Holds) -> Iterable[tuple[str, str]]:
    for old, new in zip(network.variables, spelled_for(network, holds)):
        if old.name != new.name:
            yield quote(old.name), quote_state(new.name)
        for before, after in zip(old.states, new.states):
            if before != after:
                yield f"{quote(old.name)} = {quote_state(before)}", quote_state(after)


def _renamings(network: Network, holds: Holds) -> list[str]:
    if holds.name is None and any(_changes(network, holds)):
        return ["dropped the names: variables and states are numbered from 0, in their order"]
    return [f"renamed {old} to {new}" for old, new in _changes(network, holds)]


def _substitutes(names: Sequence[str], pattern: str | None) -> Sequence[str]:
    if pattern is None:
        return list(map(str, range(len(names))))
    fits = re.compile(pattern).fullmatch
    if all(map(fits, names)):
        return names
    taken = dict.fromkeys(filter(fits, names), 1)
    return [name if fits(name) else unused(identifier(name, pattern), taken) for name in names]


def identifier(name: str, pattern: str = "[A-Za-z].*") -> str:
    """The name in plain letters, digits and underscores."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    for sign, word in {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus"}.items():
        plain = plain.replace(sign, f" {word} ")
    plain = "_".join(re.findall("[A-Za-z0-9]+", re.sub(r"^-(?=[0-9.])", "minus ", plain)))
    return plain if plain and re.fullmatch(pattern, plain) else f"x{plain}"


def unused(name: str, taken: dict[str, int]) -> str:
    """The name, with a number after it if it is taken. `taken` counts the uses of each name."""
    new = name
    while new in taken:
        taken[name] += 1
        new = f"{name}_{taken[name]}"
    taken[new] = 1
    return new
