"""In NET and XMLBIF a decision knows only its parents; in a .kb file it remembers."""

import copy
import random
from itertools import product

import pytest

import probkb
from probkb.errors import ModelError
from tests.formats.support import joint, utilities

GUESS = """
P(X) = 0.5
decide D1 in {a, b} after X
P(Y | D1 = a) = 0.5
P(Y | D1 = b) = 0.5
decide D2 in {yes, no} after Y
U(X, D2 = yes) = 100
U(not X, D2 = no) = 100
"""


def diagram(nodes, format):
    """A file's text, from (kind, name, parents, numbers). Every variable has the states a and b."""
    parts = []
    for kind, name, parents, numbers in nodes:
        data, states = " ".join(map(str, numbers)), "" if kind == "utility" else "ab"
        if format == "net":
            parts.append(f"{kind.replace('nature', 'node')} {name} {{ states = (a b); }}")
            parts.append(f"potential ({name} | {' '.join(parents)}) {{ data = ({data}); }}")
        else:
            outcomes = "".join(f"<OUTCOME>{state}</OUTCOME>" for state in states)
            given = "".join(f"<GIVEN>{parent}</GIVEN>" for parent in parents)
            parts.append(f'<VARIABLE TYPE="{kind}"><NAME>{name}</NAME>{outcomes}</VARIABLE>')
            parts.append(f"<DEFINITION><FOR>{name}</FOR>{given}<TABLE>{data}</TABLE></DEFINITION>")
    text = "\n".join(parts)
    return text if format == "net" else f'<BIF VERSION="0.3"><NETWORK>{text}</NETWORK></BIF>'


def guessing(format, *parents):
    nodes = [
        ("nature", "X", [], [0.25, 0.75]),
        ("decision", "D1", ["X"], []),
        ("nature", "Y", ["D1"], [0.5, 0.5, 0.1, 0.9]),
        ("decision", "D2", parents, []),
        ("utility", "U", ["X", "D2"], [100, 0, 0, 100]),
    ]
    return probkb.loads(diagram(nodes, format), format)


@pytest.mark.parametrize("format", ["net", "xml"])
def test_a_forgetful_diagram_answers_plain_questions(format):
    kb = guessing(format, "Y")
    assert kb.P("X = a") == pytest.approx(0.25)
    assert kb.P("Y = a", given="D1 = b") == pytest.approx(0.1)
    assert kb.P("Y = a", do="D1 = b") == pytest.approx(0.1)
    assert kb.posteriors(given="D1 = b, D2 = a")["Y"]["a"] == pytest.approx(0.1)


@pytest.mark.parametrize("format", ["net", "xml"])
def test_saving_gives_a_forgetful_diagram_no_memory(format, tmp_path):
    kb = guessing("net", "Y")
    kb.save(path := tmp_path / f"x.{format}")
    with pytest.raises(ModelError, match="D2 forgets X"):
        probkb.load(path).decide()
    for name in "x.kb", "x.xdsl":
        with pytest.raises(ModelError, match=r"D2 forgets X, .* would give it memory"):
            kb.save(tmp_path / name)
        assert not (tmp_path / name).exists()
    kb.save(tmp_path / "x.kb", drop=["decisions"])
    assert probkb.load(tmp_path / "x.kb").P("Y = a", given="D1 = b") == pytest.approx(0.1)


@pytest.mark.parametrize("format", ["net", "xml"])
def test_a_decision_that_forgets_what_it_needs_is_refused(format):
    kb = guessing(format, "Y")
    for call in kb.decide, copy.deepcopy(kb).decide, lambda: kb.value_of_information("Y"):
        with pytest.raises(ModelError, match=r"D2 forgets X, .* add X to its parents"):
            call()
    assert guessing(format, "Y", "X").decide().utility == 100


@pytest.mark.parametrize("format", ["net", "xml"])
def test_a_markov_decision_process_needs_no_memory(format):
    nodes = [("nature", "S0", [], [0.5, 0.5])]
    for t in range(30):
        nodes.append(("decision", f"D{t}", [f"S{t}"], []))
        nodes.append(("nature", f"S{t + 1}", [f"S{t}", f"D{t}"], [1, 0, 0, 1, 0, 1, 0.5, 0.5]))
        nodes.append(("utility", f"U{t}", [f"S{t + 1}"], [1, 0]))
    assert probkb.loads(diagram(nodes, format), format).decide().utility == pytest.approx(
        29.5 + 0.5**31
    )


def best_without_memory(nodes, network, holds):
    """The best expected utility over every policy that looks only at a decision's parents."""
    worth, decisions = utilities(network), [node for node in nodes if node[0] == "decision"]
    worlds = [(dict(w), p, worth[w]) for w, p in joint(network).items() if holds(dict(w))]
    policies = []
    for _, _, parents, _ in decisions:
        cases = list(product("ab", repeat=len(parents)))
        policies.append([dict(zip(cases, options)) for options in product("ab", repeat=len(cases))])

    def value(strategy):
        reached = [
            (p, u)
            for world, p, u in worlds
            if all(
                policy[tuple(map(world.get, parents))] == world[name]
                for (_, name, parents, _), policy in zip(decisions, strategy)
            )
        ]
        return sum(p * u for p, u in reached) / sum(p for p, _ in reached)

    return max(map(value, product(*policies)))


def test_a_file_that_is_read_is_solved_as_written_under_any_evidence():
    read = refused = 0
    for seed in range(60):
        chance = random.Random(seed)
        families = [
            ("nature", "A", []),
            ("nature", "B", []),
            ("decision", "D1", chance.sample(["A", "B"], chance.randint(0, 1))),
            ("nature", "C", ["D1", *chance.sample(["A", "B"], chance.randint(0, 1))]),
            ("decision", "D2", ["C", *chance.sample(["A", "B", "D1"], chance.randint(0, 1))]),
            ("utility", "U", ["D2", *chance.sample(["A", "B", "C", "D1"], chance.randint(1, 2))]),
        ]
        nodes = []
        for kind, name, parents in families:
            draws = [chance.randint(1, 9) for _ in range(2 ** len(parents))]
            rows = [p / 10 for draw in draws for p in (draw, 10 - draw)]
            nodes.append((kind, name, parents, {"nature": rows, "utility": draws}.get(kind, [])))
        kb = probkb.loads(diagram(nodes, "net"), "net")
        try:
            kb.decide()
        except ModelError as error:
            assert "D2 forgets" in str(error)
            refused += 1
            continue
        read += 1
        for given, holds in (None, bool), ("A = a xor B = a", lambda w: w["A"] != w["B"]):
            best = best_without_memory(nodes, kb.network, holds)
            assert kb.decide(given).utility == pytest.approx(float(best))
    assert read > 20 and refused > 5


@pytest.mark.parametrize("format", ["net", "xml", "xdsl"])
def test_what_a_decision_remembers_is_written(format, tmp_path):
    probkb.loads(GUESS).save(tmp_path / f"x.{format}")
    back = probkb.load(tmp_path / f"x.{format}")
    assert back.network.cpds[back.network.index("D2")].after == ("Y", "X", "D1")
    assert back.decide().utility == 100


def test_pyagrum_gives_a_saved_diagram_the_same_worth(tmp_path):
    diagrams = pytest.importorskip("pyagrum.influence_diagram")
    probkb.loads(GUESS).save(path := tmp_path / "x.bifxml")
    solver = diagrams.ShaferShenoyLIMIDInference(diagrams.loadID(str(path)))
    solver.makeInference()
    assert solver.MEU()["mean"] == pytest.approx(100)


def test_a_forgetful_diagram_from_pyagrum_is_refused(tmp_path):
    diagrams = pytest.importorskip("pyagrum.influence_diagram")
    forgetful = diagrams.fastID("X->*D1->Y->*D2->$U<-X")
    with pytest.raises(ModelError, match="expected a BayesNet"):
        probkb.from_pyagrum(forgetful)
    diagrams.saveID(forgetful, str(path := tmp_path / "x.bifxml"))
    with pytest.raises(ModelError, match="D2 forgets X"):
        probkb.load(path).decide()
