"""The facts told so far, entered. Each further fact builds on the work done for those before it."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from probkb.engine.encoding.encode import Axis
from probkb.engine.encoding.evidence import Entered, Evidence
from probkb.engine.encoding.factor_graph import FactorGraph
from probkb.engine.inference import Inference
from probkb.engine.limits import Limits
from probkb.engine.passes.exchangeable import Counted, counted
from probkb.engine.passes.filtering import Filtered, filtered
from probkb.engine.weights import Marginals, Weights
from probkb.logic.formula import Atom, Formula, bits, sizes
from probkb.model.network import Network
from probkb.tuning import TUNING


class Told(Inference):
    """An inference that `plus` extends, and that answers by filtering where it can.

    Only the speed depends on what was asked before: it decides which variables stay open.
    """

    def __init__(self, network: Network, limits: Limits, exact: bool) -> None:
        self._entered = Entered(network)
        super().__init__(network, [], limits, exact)
        self._is_plain = not (exact or network.decisions or self._graph.base.unvalued)
        self._filtered: Filtered | None = None
        self._is_known_possible = False
        self._has_marginals = False  # from `_counted`
        self._since = 0  # facts since the last table was tried
        self._asked: deque[int] = deque(maxlen=4)  # shared with those that follow

    def _graph_of_facts(self) -> FactorGraph:
        return self._enter().graph.copy()

    @cached_property
    def _counted(self) -> Counted | None:
        if self._filtered or not self._is_plain:
            return None
        return counted(self._enter(), self.limits)

    def _enter(self) -> Entered:
        entered = self._entered
        entered = self._entered = entered.plus(self.evidence[entered.count :])
        return entered

    def plus(self, evidence: Sequence[Evidence]) -> Told:
        if not evidence:
            return self
        other, network = self._copy(), self.network
        other.evidence, other._table = [*self.evidence, *evidence], None
        other._so_far = None, ()
        del other._counted  # so that it is worked out afresh
        other._is_known_possible = len(evidence) == 1 and self._allows(evidence[0])
        is_large = len(network) >= TUNING.filter_from
        if self._is_plain and is_large and len(evidence) <= TUNING.filter_every:
            other._filtered = self._filtered and self._filtered.plus(evidence)
            other._since += len(evidence)
            if other._since >= TUNING.filter_every:
                other._filtered, other._since = other._summed_up(), 0
        if not other._filtered:
            other._enter()  # which is what checks the facts' names
        if self._is_plain and not is_large:
            other.asked_often()
        return other

    def _copy(self) -> Self:
        """A copy without the shortcuts, which hold only for this evidence and these limits."""
        other = super()._copy()
        other._filtered = other._counted = None
        other._is_known_possible = other._has_marginals = False
        return other

    def _allows(self, evidence: Evidence) -> bool:
        """Whether this is a literal that posteriors already at hand show to be possible."""
        if evidence.weights or not self._has_marginals:
            return False
        weights = self._from_marginals(self._bind(evidence.fact.sentence))
        return bool(weights and weights.cells[0])

    def _counted_marginals(self) -> Marginals | None:
        found = self._counted.marginals if self._counted else None
        self._has_marginals = found is not None
        return found

    def _from_marginals(self, formula: Formula) -> Weights | None:
        """A literal's weights, where all the posteriors cost little more than one."""
        if not (isinstance(formula, Atom) and self._counted and self._counted.is_flat):
            return None
        if not (found := self._counted_marginals()) or found.logs is not None:
            return None
        row = found.probabilities[found.starts[formula.variable] :][: formula.size]
        return Weights(np.bincount(bits(formula.states, formula.size), row, 2)[::-1])

    def _summed_up(self) -> Filtered | None:
        wanted = [*reversed(self._asked.copy()), *sizes(self.evidence[-1].formula(self.network))]
        if self._filtered and self._filtered.has_open(wanted):
            return self._filtered.summed_up(wanted)
        return None if self._counted else filtered(self.network, self._graph, wanted, self.limits)

    def where(self, formula: Formula) -> Self:
        other = super().where(formula)
        other._filtered = self._filtered
        return other

    def split(self, formula: Formula) -> Weights:
        self._asked.extend(set(sizes(formula)).difference(self._asked))
        quick = self._by_filtering([formula]) or self._from_marginals(formula)
        return quick or super().split(formula)

    def marginals(self, axes: Sequence[Axis] | None = None) -> Marginals:
        if axes is None and (found := self._counted_marginals()):
            return found._replace(probabilities=found.probabilities.copy())
        return super().marginals(axes)

    def shares(self, axis: Axis) -> Weights:
        """`joint` of one axis, up to a constant."""
        return self._by_filtering([axis]) or self.joint([axis])

    def is_possible(self) -> bool:
        if self._is_known_possible or self._by_filtering([]):
            return True
        total = self._counted.total() if self._counted else None
        return bool(total.cells[0]) if total else super().is_possible()

    def _by_filtering(self, axes: Sequence[Axis]) -> Weights | None:
        return self._filtered.joint(axes, self.conditions) if self._filtered else None
