"""Networks in memory, to and from pgmpy and pyAgrum. Neither is needed until it is asked for."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, product
from math import prod
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probkb.errors import ModelError, ProbKBError, TooLarge
from probkb.formats.document import Document
from probkb.formats.export import Holds, fitted
from probkb.logic.tree import ONE, Name
from probkb.logic.words import WORD, number_text, quote, quote_state
from probkb.model.building.builder import Model
from probkb.model.cpds import Density
from probkb.model.formulas.conditions import MAX_CELLS
from probkb.model.formulas.linear import weighted_sum
from probkb.model.network import Network
from probkb.model.numeric.numbers import exact_number


def from_pgmpy(model: Any) -> Network:
    """The network of a discrete, dynamic or linear Gaussian one. Names go through `str`."""
    if not (hasattr(model, "cpds") and hasattr(model, "get_parents")):
        raise ModelError(f"expected a DiscreteBayesianNetwork, not {type(model).__name__}")
    if hasattr(model, "get_inter_edges"):
        return _from_dynamic(model)
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    if hasattr(model, "to_joint_gaussian"):
        return _from_gaussian(model, cpds)
    return _tabulated(model, {node: _CPD.of(cpds.get(node), str(node)) for node in model.nodes()})


def _from_gaussian(model: Any, cpds: Mapping[Any, Any]) -> Network:
    built = Model(str(getattr(model, "name", "")))
    for node in model.nodes():
        if (cpd := cpds.get(node)) is None:
            raise ModelError(
                f"{quote(str(node))} has no LinearGaussianCPD: add one, or fit the model"
            )
        parents = set(model.get_parents(node))
        if set(cpd.evidence) != parents or len(cpd.beta) != len(parents) + 1:
            raise ModelError(f"the CPD of {quote(str(node))} does not have the graph's parents")
        terms = [ONE, *(Name(str(parent)) for parent in cpd.evidence)]
        mean = weighted_sum(dict(zip(terms, map(exact_number, cpd.beta))))
        built.add(str(node), Density("Normal", (mean, cpd.std)))
    return built.network()


class _CPD(NamedTuple):
    """`values` has an axis for each of the `nodes`: the child, then its parents."""

    name: str
    nodes: list[Any]
    states: list[list[object]]
    values: NDArray[np.float64]

    @classmethod
    def of(cls, cpd: Any, name: str) -> _CPD:
        if not hasattr(cpd, "state_names"):
            raise ModelError(f"{quote(name)} has no TabularCPD: add one, or fit the model")
        states = [list(cpd.state_names[node]) for node in cpd.variables]
        return cls(name, list(cpd.variables), states, np.asarray(cpd.values))


def _tabulated(model: Any, cpds: Mapping[Any, _CPD]) -> Network:
    built = Model(str(getattr(model, "name", "")))
    for node, (name, (_, *parents), states, values) in cpds.items():
        if set(parents) != set(model.get_parents(node) if node in model else ()):
            raise ModelError(f"the CPD of {quote(name)} does not have the graph's parents")
        values = np.moveaxis(values, 0, -1)
        for axis, parent in enumerate(parents):
            here, own = states[axis + 1], cpds[parent].states[0]
            if set(here) == set(own):
                values = values.take([here.index(state) for state in own], axis)
            elif here != list(range(len(own))):  # pgmpy's numbers, where none were named
                raise ModelError(
                    f"the CPD of {quote(name)} gives {quote(cpds[parent].name)} the states {here}, "
                    f"but its own has {own}: use the same"
                )
        built.table(name, values, map(str, states[0]), [cpds[parent].name for parent in parents])
    return built.network()


def _from_dynamic(model: Any) -> Network:
    """Slice 0 is step 0, and slice 1 each later step. A CPD within a slice may stand for both."""
    given = {tuple(cpd.variable): cpd for cpd in model.cpds}
    cpds = {}
    for step, family in product((0, 1), dict.fromkeys(node[0] for node in model.nodes())):
        if not re.fullmatch(WORD, str(family)):
            raise ModelError(f"{quote(str(family))} cannot take a step: name it with one word")
        cpd, twin = given.get((family, step)), given.get((family, 1 - step))
        borrowed = cpd is None and twin and all(node[1] != step for node in twin.variables)
        found = _CPD.of(twin if borrowed else cpd, f"{family}[{step}]")
        nodes = [(node[0], step if borrowed else node[1]) for node in found.nodes]
        cpds[family, step] = found._replace(nodes=nodes)
    slices = _tabulated(model, cpds)
    states = {state for variable in slices.variables for state in variable.states}
    t = next(name for n in count(1) if (name := "t" * n) not in states)
    built, half = Model(slices.name), len(slices) // 2
    for v in range(half):
        later = _rows(slices, half + v, [f"{t}-1", t])
        is_shared = sorted(later) == sorted(_rows(slices, v, [t]))
        first = [] if is_shared else _rows(slices, v, ["0"])
        for row in [*first, *(f"{row} for {t} in {int(not is_shared)}.." for row in later)]:
            built.statement(row)
    return built.network()


def _rows(slices: Network, v: int, steps: Sequence[str]) -> list[str]:
    """A table as statements, with `steps` in the place of each slice's number."""

    def named(u: int) -> str:
        family, _, step = slices.variables[u].name.rpartition("[")
        return f"{family}[{steps[int(step[:-1])]}]"

    options = (
        [f"{named(p)} = {quote_state(state)}" for state in slices.variables[p].states]
        for p in slices.parents[v]
    )
    states, rows = list(map(quote_state, slices.variables[v].states)), []
    for case, numbers in zip(product(*options), slices.cpds[v].full_table(slices, v).exact):
        row = ", ".join(f"{state}: {number_text(p)}" for state, p in zip(states, numbers))
        rows.append(f"P({named(v)}{' | ' * bool(case)}{', '.join(sorted(case))}) = {{{row}}}")
    return rows


def from_pyagrum(bn: Any) -> Network:
    """The network of a `BayesNet`."""
    if hasattr(bn, "unroll"):
        raise ModelError(f"a {type(bn).__name__} is not read: pass its unroll(steps), a BayesNet")
    if not (hasattr(bn, "cpt") and hasattr(bn, "propertyWithDefault")) or hasattr(
        bn, "isDecisionNode"
    ):
        raise ModelError(
            f"expected a BayesNet, not {type(bn).__name__}. "
            "To bring an influence diagram, save it as .bifxml and load that"
        )
    built = Model(bn.propertyWithDefault("name", ""))
    for node in sorted(bn.nodes()):
        variable, cpt = bn.variable(node), bn.cpt(node)
        if prod(cpt.shape) > MAX_CELLS:
            raise TooLarge(
                f"the table of {quote(variable.name())} has more than {MAX_CELLS:,} numbers. "
                "A .kb file keeps such a rule short, with := or noisy_or"
            )
        # Not `toarray`, which reads unset memory where a node is a rule, such as OR or noisy-or.
        # The axes are the table's variables, last first.
        built.table(variable.name(), np.array(cpt.tolist()), variable.labels(), cpt.names[:0:-1])
    return built.network()


def to_pgmpy(document: Document, drop: Iterable[str] = ()) -> Any:
    network = fitted(document, Holds("a pgmpy network"), drop)[0].network
    model = _peer("pgmpy.models").DiscreteBayesianNetwork()
    tabular = _peer("pgmpy.factors.discrete").TabularCPD
    model.add_nodes_from(network.names.names)
    for v, variable in enumerate(network.variables):
        parents = network.parent_variables(v)
        model.add_edges_from([(parent.name, variable.name) for parent in parents])
        cpd = tabular(
            variable.name,
            len(variable.states),
            network.cpds[v].full_table(network, v).floats.T.copy(),
            evidence=[parent.name for parent in parents] or None,
            evidence_card=[len(parent.states) for parent in parents] or None,
            state_names={each.name: list(each.states) for each in [variable, *parents]},
        )
        model.add_cpds(cpd)
    return model


def to_pyagrum(document: Document, drop: Iterable[str] = ()) -> Any:
    network = fitted(document, Holds("a pyAgrum network"), drop)[0].network
    gum = _peer("pyagrum")
    bn = gum.BayesNet(network.name)
    ids = [bn.add(gum.LabelizedVariable(v.name, v.name, list(v.states))) for v in network.variables]
    for v, parents in enumerate(network.parents):
        for parent in reversed(parents):  # the first to be added changes fastest
            bn.addArc(ids[parent], ids[v])
        bn.cpt(ids[v]).fillWith(network.cpds[v].full_table(network, v).floats.ravel().tolist())
    return bn


def _peer(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ProbKBError(f"this needs {package}: pip install {package}") from error
