"""Families and open ranges, against the same models written out in full."""

import pickle
from fractions import Fraction
from math import comb
from random import Random

import pytest

import probkb
import probkb.agent
from probkb import KnowledgeBase, Model, ModelError, ParseError, ProbKBError, TooLarge
from probkb.cli.dialogue import Dialogue
from probkb.model.building.unrolling import memory, unrolled

SERVICES = """
P(Slow[a]) = noisy_or(Slow[b]: w for b in Service if (a, b) in Calls, true: 0.01) for a in Service
set Service = {web, api, db}  # a set may come later
set Calls = {(web, api), (api, db)}
param w = 0.7
"""


def random_family(random):
    """A model with clauses, and the same from Python's own loops, with plain names."""
    n, k, skip = random.randint(2, 3), random.randint(0, 3), random.randint(1, 3)
    sites = random.sample(["east", "west", "in"], random.randint(1, 2))
    p, q = (random.randint(1, 9) / 10 for _ in range(2))
    count = random.choice(["atleast", "atmost", "exactly"])
    short = [
        f"set S = {{{', '.join(sites)}}}",
        f"P(A[s, 1]) = {p} for s in S",
        f"P(A[s,i] | A[s, i-1]) = i/10 for s in S for i in 2..{n}",
        f"P(A[s, i+1] | otherwise) = {q} for i in 1..{n}-1 for s in S",
        f"B[s] := {count}({k}, A[s, *]) for s in S",
        f"P(C) = noisy_or(A[s, i]: i/5 for s in S for i in 1..{n} if i != {skip}, B[*]: {q})",
        "D := any(not B[*]) xor all(A[s, j] or C for s in S for j in {1, 2})",
    ]
    random.shuffle(short)
    steps = range(1, n + 1)
    causes = [f"A{s}{i}: {i}/5" for s in sites for i in steps if i != skip]
    full = [f"P(C) = noisy_or({', '.join(causes + [f'B{s}: {q}' for s in sites])})"]
    every = " and ".join(f"(A{s}{j} or C)" for s in sites for j in (1, 2))
    full.append(f"D := ({' or '.join(f'not B{s}' for s in sites)}) xor ({every})")
    for s in sites:
        full += [f"P(A{s}1) = {p}", f"B{s} := {count}({k}, {', '.join(f'A{s}{i}' for i in steps)})"]
        for i in steps[1:]:
            full += [f"P(A{s}{i} | A{s}{i - 1}) = {i}/10", f"P(A{s}{i} | otherwise) = {q}"]
    return short, "\n".join(full)


def plain(name):
    return name.translate(dict.fromkeys(map(ord, "[], ")))


@pytest.mark.parametrize("seed", range(12))
def test_a_family_is_its_written_out_form(seed, tmp_path):
    random = Random(seed)
    short, full = random_family(random)
    model = Model()
    for statement in short:
        model.statement(statement)
    read, built, written = probkb.loads("\n".join(short)), KnowledgeBase(model), probkb.loads(full)
    built.save(tmp_path / "built.kb")
    read.reorder(reversed(list(read.variables))).save(tmp_path / "turned.kb")
    assert all(x in (tmp_path / "built.kb").read_text() for x in short if x.endswith(" in S"))
    saved = [probkb.load(tmp_path / name) for name in ("built.kb", "turned.kb")]
    for _ in range(3):
        a, b, c = random.sample(list(read.variables), 3)
        asked, given = "{} xor {}", "{} or not D"
        expected = written.P(
            asked.format(plain(a), plain(b)), given.format(plain(c)), exact=True, engine="worlds"
        )
        for kb in read, built, *saved:
            assert set(map(plain, kb.variables)) == set(written.variables)
            assert kb.P(asked.format(a, b), given.format(c), exact=True) == expected


def test_the_data_centre_matches_its_closed_form():
    text, q = probkb.examples()["data_centre"].read_text("utf-8"), Fraction(1, 100)
    down = 1 - Fraction(999, 1000) * sum(comb(8, k) * q**k * (1 - q) ** (8 - k) for k in range(3))
    for sites, kb in (3, text), (4, text.replace("north}", "north, south}")):
        assert probkb.loads(kb).with_params(q=q).P("Outage", exact=True) == down**sites


@pytest.mark.parametrize("name", ["data_centre", "umbrella", "wumpus"])
def test_bundled_expectations_hold(name):
    assert probkb.load(name).check_expectations()


def test_an_expectation_names_the_case_that_fails():
    checks = probkb.loads("P(X[i]) = i/4 for i in 1..3\nexpect P(X[i]) < 0.6 for i in 1..3")
    assert not (found := checks.check_expectations()) and "P(X[3]) < 0.6" in str(found)


def test_patterns_work_in_every_kind_of_argument():
    kb = probkb.load("data_centre").with_params(q=0.5)
    powers = ["Power[east]", "Power[west]", "Power[north]"]
    assert kb.P("Up[east,1]") == kb.P({"up[ EAST , 1 ]": True}) == kb.P("Up[east, 3 - 2]")
    assert kb.P("Power[*]") == kb.P({"Power[*]": True}) == kb.P(", ".join(powers))
    assert kb.P("Outage", do={"Power[*]": False}) == kb.P("Outage", do="all(not Power[*])") == 1
    assert kb.P("Serving[east] given Up[east, i] for i in 1..6") == 1
    assert kb.distribution("Power[*]") == kb.distribution(*powers)
    assert list(kb.most_probable("Power[*]")[0]) == powers
    assert kb.independent("Up[east, *]", "Up[west, *]") and not kb.independent("Outage", "Up[*, 1]")
    assert kb.prove("P(any(Power[*])) > P(Power[east])")
    assert kb.score({"Power[east]": [False], "Up[west,1]": [True]}, "any(Up[east, *])")[0] == 0
    kb.tell("Broken[west, i] for i in 1..3")
    assert kb.P("Serving[west]") == 0
    kb.retract("all(Broken[west, i] for i in 1..3)")
    assert kb.facts == []
    assert probkb.prove("P(any(A[i] for i in 1..2)) >= P(A[1])")


def test_indices_may_be_states_and_counts():
    kb = probkb.loads(
        "P(D) = {1: 0.5, 2: 0.3, 3: 0.2}\nIs[i] := D = i for i in 1..3\n"
        "Many[k] := atleast(k, Is[1], Is[2]) for k in 0..2"
    )
    assert [kb.P(f"Many[{k}]", exact=True) for k in range(3)] == [1, Fraction(4, 5), 0]
    assert probkb.loads("P(D) = {1: 0.5, 2: 0.25, 3: rest}").P("any(D = i for i in 2..3)") == 0.5


def test_a_model_takes_members_and_patterns_in_its_methods():
    model = Model().define("Some", "any(Up[east, *])").add("Up[east, 1]", 0.5)
    model.add("Up[east,2]", 1, given="Up[east,1]").add("Up[east, 2]", 0.5, given="otherwise")
    assert KnowledgeBase(model).P("Some") == KnowledgeBase(model).P("Up[east, 2]") == 0.75


def test_the_new_words_are_still_names_and_a_declared_name_wins(tmp_path):
    kb = probkb.loads(
        "param for = 0.25\nP(for) = 2 for\nP(in) = 0.5\nset := for or in\nany := set\n"
        "all := not any\n"
        'P("x[1,2]") = 0.1\nP("a[*]") = 0.2\nP("T[deg C]") = 0.3\nP("v[i]") = 0.4\nP("a[1]") = 1\n'
        'if := atleast(1, "x[1,2]", "a[*]")'
    )
    kb.with_params(**{"for": 0.25}).reorder(list(kb.variables)[::-1]).save(tmp_path / "m.kb")
    for each in kb, probkb.load(tmp_path / "m.kb"):
        assert set(each.variables) == set(kb.variables)
        asked = ["all", "x[1, 2]", '"a[*]"', '"T[deg C]"', "v[i]", "if"]
        assert list(map(each.P, asked)) == pytest.approx([0.25, 0.1, 0.2, 0.3, 0.4, 0.28])


def test_saving_keeps_the_written_form(tmp_path):
    path = tmp_path / "m.kb"
    kb = pickle.loads(pickle.dumps(probkb.loads(SERVICES)))
    kb.save(path)
    assert path.read_text() == SERVICES
    kb.with_params(w=0.5).save(path)
    assert path.read_text() == SERVICES.replace(": w", ": 0.5").replace("param w = 0.7\n", "")
    kb = probkb.loads(SERVICES + "tell Slow[s] likelihood 2 : 1 for s in Service\n")
    kb.retract(1)
    kb.save(path)
    assert probkb.load(path).facts == kb.facts and len(kb.facts) == 2


def test_rows_know_the_row_that_they_were_written_as():
    network = probkb.loads(SERVICES).network
    assert network.tied_rows() == [[(0, 0), (1, 0)], [(0, 1), (1, 1), (2, 0)]]
    assert network.members.families["Slow"]["Slow[db]"] == ("db",)


WEATHER = """
param stay = 0.7
P(Wet) = 0.4
P(Rain[t]) = 0.5 for t in 0..1
P(Rain[t+1] | Rain[t], Rain[t-1]) = stay for t in 1..
P(Rain[t] | otherwise) = 0.2 for t in 2..
P(Seen[s, t]) = noisy_or(Rain[t]: 0.8, Wet: 0.1) for s in {a, b} for t in 1..
Alarm[t] := any(Seen[*, t]) for t in 1..
"""


@pytest.mark.parametrize("seed", range(6))
def test_an_open_range_is_the_closed_one_that_is_long_enough(seed, tmp_path):
    random = Random(seed)
    kb = probkb.loads(WEATHER).with_params(stay=0.9)
    ended = WEATHER.replace("2..", "2..10").replace("..\n", "..9\n")
    closed = probkb.loads(ended).with_params(stay=0.9)
    for _ in range(4):
        i, j, k = (random.randint(1, 9) for _ in range(3))
        for each in kb, closed:
            each.tell(f"Alarm[{i}]", likelihood=(2, 1))
        kb.save(tmp_path / "m.kb")
        asked = {"given": f"any(Seen[*, {j}])", "do": {f"Rain[{k}]": True}, "exact": True}
        for each in kb, probkb.load(tmp_path / "m.kb"), pickle.loads(pickle.dumps(kb)):
            assert each.P("Rain[4] xor Wet", **asked) == closed.P("Rain[4] xor Wet", **asked)
    assert memory(kb.network) == 2 and unrolled(kb.network, 12).families.last == 12


def test_steps_last_only_as_long_as_what_mentions_them():
    kb = probkb.load("umbrella")
    before = kb.variables
    assert kb.P("Rain[2]", given="Umbrella[1], Umbrella[2]", exact=True) == Fraction(621, 703)
    path = kb.most_probable("Rain[*]", given="Umbrella[t] for t in 1..4")[0]
    assert path == {f"Rain[{t}]": "true" for t in range(5)}
    assert kb.score({"Umbrella[7]": [True]}, "Rain[1]")[0] == pytest.approx(
        kb.P("Rain[1]", "Umbrella[7]")
    )
    assert kb.independent("Rain[3]", "Rain[9]", given="Rain[5]")
    assert kb.markov_blanket("Rain[5]") == {"Rain[4]", "Umbrella[5]", "Rain[6]"}
    assert kb.parents("Rain[30]") == ("Rain[29]",)
    with kb.assuming("Umbrella[6]"):
        assert "Rain[6]" in kb.posteriors() and "Rain[7]" not in kb.variables
    assert kb.variables == before
    with pytest.raises(ModelError, match="no end"):
        kb.tell("any(Rain[*])")
    with pytest.raises(TooLarge):
        kb.P("Rain[99999999999]")


def test_the_shell_and_the_agent_tools_take_patterns_and_steps(tmp_path):
    dialogue = Dialogue()
    lines = ["load umbrella", "do Rain[2]", "tell Umbrella[t] for t in 3..4", "show Rain[6]"]
    assert [dialogue.obey(line) for line in [*lines, "retract 0", "posteriors Rain[*]"]] == [0] * 6
    tools = probkb.agent.Tools(root=tmp_path, state=tmp_path / "state.kb")
    tools.define(WEATHER)
    tools.tell("any(Seen[*, 3])")
    assert "Seen[b, 5]" in str(tools.posteriors(["Seen[*, 5]"]))
    assert "Seen[b, 5]" in str(tools.describe(["Seen[*, 5]"]))
    assert (tmp_path / "state.kb").read_text() == WEATHER + "tell Seen[a, 3] or Seen[b, 3]\n"


X = "P(X[i]) = 0.5 for i in 1..3\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("P(Y[s]) = 0.5 for s in Site", r"no set Site: declare it"),
        ("P(Y[j]) = 0.5 for i in 1..2", r"where i = 1: the index j is not bound.*for j in"),
        ("P(Y[j]) = 0.5", r"the index j is not bound"),
        ("Y[s] := X[1] for s in {a, b} if s != c", r"the index c is not bound"),
        ("X[i] := true for i in 3..4", r"where i = 3: X\[3\] is already given.*line 1.*keep one"),
        ("P(X[i]) = 0.1 for i in 2..2", r"where i = 2: two conditions of X\[2\].*Narrow one"),
        ("Y[i] := X[i+1] for i in 1..3", r"where i = 3: there is no variable X\[4\].*members"),
        ("Y[t] := Y[t+1] for t in 1..", r"where t = 1: .*looks forward in time, to Y\[2\]"),
        ("Y[2*t] := X[1] for t in 1..", r"must be the step"),
        ("Y := any(X[t] for t in 1..)", r"give this one an end"),
        ("Y[i] := not Y[3-i] for i in 1..2", r"cycle"),
        ("Y := any(X[*, 1])", r"X\[\*, 1\] matches no variable"),
        ("Y := not X[*]", r"write any\(X\[\*\]\) or all"),
        ("P(Y[*]) = 0.5", r"one variable at a time"),
        ("P(Y[i]) = i/2 for i in 1..3", r"where i = 3: a probability is from 0 to 1"),
        ("P(Y[i, j]) = 0.5 for i in 1..1001 for j in 1..1000", r"more than 1,000,000 members"),
        ("P(Y[i]) = 0.5 for i in 1..9999 for j in 1..i if j < 0", r"more than 10,000,000 steps"),
        ("Y[i] := any(X[1] for j in 1..9999) for i in 1..9999", r"more than 10,000,000 steps"),
        ("P(Y[i]) = 0.5 for i=1..3", r"clauses read as in"),
        ("P(Y[i]) = 0.5 for i in 1...3", r"clauses read as in"),
    ],
)
def test_an_error_has_the_line_the_indices_and_the_way_out(text, said):
    with pytest.raises(ProbKBError, match=f"line 2.*{said}"):
        probkb.loads(X + text)


def test_clauses_end_their_argument():
    with pytest.raises(ParseError):
        probkb.loads(X).P("X[i] for i in 1..2 or X[3]")
