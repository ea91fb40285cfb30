"""Other tools' real files, against their known marginals."""

import json

import pytest

import probkb
from probkb.formats.files import read_file, write_file
from tests.support import SHARED, needs_shared, public_networks

pytestmark = needs_shared
_INDEX = SHARED / "files" / "expected.json"
EXPECTED = json.loads(_INDEX.read_text("utf-8")) if _INDEX.exists() else {}
REASONS = {
    "bif/agrum_carpo.bif": "is missing",
    "bif/agrum_reader3.bif": "has 10 numbers, but needs 12",
    "xdsl/genie_equation.xdsl": "equation nodes are not supported",
    "xdsl/genie_rs_latch_dynamic.xdsl": "temporal arcs are not supported",
}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_file_gives_its_marginals_or_its_refusal(name):
    if "error" in EXPECTED[name]:
        with pytest.raises(probkb.ProbKBError, match=REASONS.get(name)):
            probkb.load(SHARED / "files" / name)
        return
    kb = probkb.load(SHARED / "files" / name)
    for variable, marginal in EXPECTED[name]["marginals"].items():
        assert set(kb.network.variables[kb.network.index(variable)].states) == set(marginal)
        for state, p in marginal.items():
            assert kb.P({variable: state}) == pytest.approx(p, abs=1e-5)


@pytest.mark.parametrize("format", ["kb", "bif", "xml", "net"])
def test_real_networks_survive_saving(format, tmp_path):
    small = [path for path in public_networks() if path.stat().st_size < 4000]
    for document in map(read_file, small):
        write_file(document, tmp_path / f"x.{format}")
        network, back = document.network, read_file(tmp_path / f"x.{format}").network
        assert (back.variables, back.parents) == (network.variables, network.parents)
        for v in range(len(network)):
            assert (
                abs(
                    back.cpds[v].full_table(back, v).floats
                    - network.cpds[v].full_table(network, v).floats
                ).max()
                < 1e-15
            )
    assert small
