"""The bnlearn networks, against pyAgrum on the same rescaled tables."""

import numpy as np
import pytest

from tests.benchmarks import workloads
from tests.benchmarks.contenders import Elimination, Probkb
from tests.support import needs_shared

# pyAgrum can take minutes on one question in these; the race covers them under a time limit.
SLOW_FOR_PYAGRUM = {"barley", "diabetes", "mildew", "munin1"}
NAMES = [name for name in workloads.network_names() if not name.startswith("random")]


@needs_shared
@pytest.mark.parametrize("name", NAMES or ["none"])
def test_random_sentences(name):
    net = workloads.network(name, 0)
    ours = Probkb(net)
    among = None
    if name in SLOW_FOR_PYAGRUM:  # so ask about the top of the network only
        among = [v for v in net.order if len(ours.kb.network.ancestors([v])) < 8]
    trees = workloads.questions(net, np.random.default_rng(0), 4, among)
    pytest.importorskip("pyagrum")
    for mine, theirs in zip(ours.ask(trees), Elimination(net).ask(trees)):
        assert mine() == pytest.approx(theirs(), abs=1e-9)
