"""Each format's rules, on small files with made-up numbers."""

import pickle
from fractions import Fraction as F

import numpy as np
import pytest

from probkb.errors import ProbKBError
from probkb.formats.files import read_file, read_text
from tests.formats.support import PUMPS, SAMPLES, joint, marginal, utilities

LEAK = F("0.24875")


def changed(sample, *pairs):
    """The model in a sample file, after some replacements."""
    text = (SAMPLES / sample).read_text("utf-8")
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return read_text(text, sample.rpartition(".")[2])


def xdsl(nodes):
    return changed("pump.xdsl", ("</nodes>", f"{nodes}</nodes>")).network


def dne(nodes):
    return changed("pump.dne", ("node Note", f"{nodes} node Note"))


def net(nodes):
    return changed("pump.net", ("node Leak", f"{nodes} node Leak")).network


def states(*names):
    return "".join(f'<state id="{name}" />' for name in names)


@pytest.mark.parametrize("path", PUMPS, ids=lambda path: path.name)
def test_every_dialect_gives_the_same_pump(path):
    document = read_file(path)
    leak = ("2", "0") if path.suffix == ".uai" else ("Leak", "yes")
    assert marginal(pickle.loads(pickle.dumps(document.network)), *leak) == LEAK
    assert len(document.network) == 3 and not document.facts


def test_xmlbif_under_a_bif_name():
    network = read_text((SAMPLES / "pump.xml").read_text("utf-8"), "bif").network
    assert marginal(network, "Leak", "yes") == LEAK


@pytest.mark.parametrize(
    "state", ["<5", "12+", "A/B", "_35_45]", "(0-5]", "very low", "property", "table", "10"]
)
def test_bif_states_without_quotes(state):
    network = changed("rows.bif", ("low", state)).network
    assert network.variables[1].states == (state, "mid", "high")
    assert marginal(network, "Leak", "yes") == LEAK


def test_rounded_rows_are_rescaled_exactly():
    network = changed("rows.bif", ("0.1, 0.6, 0.3", "0.333, 0.333, 0.333")).network
    assert marginal(network, "Load", "low") == F(1, 3)
    assert network.cpds[1].numbers.floats[0] == pytest.approx([1 / 3] * 3, rel=1e-15)


def test_a_number_too_small_for_a_float_is_not_zero():
    numbers = changed("rows.bif", ("0.25, 0.75", "1e-400, 1")).network.cpds[0].numbers
    assert numbers.floats[0, 0] > 0
    assert numbers.logs[0, 0] == pytest.approx(-400 * np.log(10))


def test_a_long_table_is_read_whole():
    rows = np.random.default_rng(0).dirichlet([1, 1], 20_000)
    numbers = " ".join(map(repr, rows.ravel().tolist()))
    text = f"BAYES 2 20000 2 2 1 0 2 0 1 20000 1{' 0' * 19_999} 40000 {numbers}"
    assert np.abs(read_text(text, "uai").network.cpds[1].numbers.floats - rows).max() < 1e-15


def test_tables_with_the_same_text_go_by_their_own_parents():
    rows = "{ (a) 0.1, 0.9; (b) 0.6, 0.4; }"
    text = "".join(
        f"variable {name} {{ type discrete [2] {{ {order} }}; }}"
        for name, order in zip("WXYZ", ["a, b", "b, a", "a, b", "a, b"])
    )
    text += "probability (W) { table 0.2, 0.8; } probability (X) { table 0.2, 0.8; }"
    network = read_text(f"{text} probability (Y|W) {rows} probability (Z|X) {rows}", "bif").network
    assert [marginal(network, name, "a") for name in "YZ"] == [F("0.5"), F("0.2")]


FIRST_FASTEST = "0.2 0.8 0.05 0.95 0.4 0.6 0.1 0.9 0.9 0.1 0.3 0.7"
XDSL_TABLE = "0.2 0.8 0.4 0.6 0.9 0.1 0.05 0.95 0.1 0.9 0.3 0.7"
UAI_TABLE = "0.2 0.8 0.4 0.6 0.9 0.1\n0.05 0.95 0.1 0.9 0.3 0.7"


def test_agrum_has_the_first_parent_fastest():
    signed = changed("pump.xdsl", (XDSL_TABLE, FIRST_FASTEST), ("GeNIe 4.0", "aGrUM 3.3.1"))
    assert marginal(signed.network, "Leak", "yes") == LEAK
    for mark in [
        ("3 0 1 2\n1 0\n1 1\n", "3 0 1 2 # Leak\n1 0   # Age\n1 1 # Load\n"),
        ("\n12\n", "\n#potential\n12\n"),
    ]:
        network = changed("pump.uai", (UAI_TABLE, FIRST_FASTEST), mark).network
        assert marginal(network, "2", "0") == LEAK


def test_other_comments_and_extra_lines_leave_uai_in_standard_order():
    edits = ("3 0 1 2", "3 0 1 2 # the leak"), ("0.6 0.3", "0.6 0.3\n0\n2 0 1")
    assert marginal(changed("pump.uai", *edits).network, "2", "0") == LEAK


def test_xdsl_deterministic():
    network = xdsl(
        f'<deterministic id="Risk">{states("none", "some")}<parents>Age Load</parents>'
        "<resultingstates>none some some none none some</resultingstates></deterministic>"
    )
    assert marginal(network, "Risk", "some") == F("0.25") * F("0.9") + F("0.75") * F("0.3")


def noisy_max(parameters):
    return xdsl(
        f'<noisymax id="Noise">{states("loud", "soft", "none")}<parents>Age Load</parents>'
        f"<strengths>0 1 2 1 0</strengths><parameters>{parameters}</parameters></noisymax>"
    )


def test_xdsl_noisy_max_multiplies_tail_sums():
    network = noisy_max("0.1 0.3 0.6  0 0 1  0.5 0.4 0.1  0.2 0.2 0.6  0 0 1  0.01 0.09 0.9")
    silent = (F("0.25") * F("0.6") + F("0.75")) * F("0.49") * F("0.9")
    not_loud = (F("0.25") * F("0.9") + F("0.75")) * F("0.73") * F("0.99")
    assert marginal(network, "Noise", "none") == silent
    assert marginal(network, "Noise", "loud") == 1 - not_loud
    numbers = pickle.loads(pickle.dumps(network)).cpds[3].full_table(network, 3)
    assert numbers.floats == pytest.approx(numbers.exact.astype(float), rel=1e-14)


def test_xdsl_noisy_max_keeps_rare_states_and_true_zeros():
    network = noisy_max("1e-30 0 1" + " 0 0 1" * 5)
    floats = network.cpds[3].full_table(network, 3).floats
    assert floats[0].tolist() == pytest.approx([1e-30, 0, 1], rel=1e-14, abs=0)
    assert floats[3].tolist() == [0, 0, 1]


def payoff(network, **world):
    found = {u for each, u in utilities(network).items() if set(world.items()) <= each}
    assert len(found) == 1
    return found.pop()


def test_xdsl_decisions_and_weighted_utilities():
    network = xdsl(
        f'<decision id="Fix">{states("now", "never")}<parents>Age</parents></decision>'
        '<utility id="Cost"><parents>Fix</parents><utilities>-10 0</utilities></utility>'
        '<utility id="Harm"><parents>Fix Leak</parents><utilities>-1 0 -50 2</utilities></utility>'
        '<utility id="Fee"><utilities>0.5</utilities></utility>'
        '<mau id="All"><parents>Both Cost</parents><weights>10 1</weights></mau>'
        '<mau id="Both"><parents>Cost Harm</parents><weights>2 3</weights></mau>'
    )
    assert network.cpds[network.index("Fix")].after == ("Age",)
    assert payoff(network, Fix="now", Leak="yes") == F("-239.5")
    assert payoff(network, Fix="never", Leak="no") == F("60.5")


@pytest.mark.parametrize(
    "read",
    [
        lambda: net(
            'decision Fix { states = ("now" "never"); } utility U {} utility Nothing {}'
            "potential (Fix | Age) {} potential (Nothing | Fix) {}"
            "potential (U | Fix Age) { data = ((-1 0) (-50 2.5)); }"
        ),
        lambda: (
            dne(
                "node Fix { kind = DECISION; states = (now, never); parents = (Age);"
                "functable = (now, now); }; node U { kind = UTILITY; discrete = FALSE;"
                "parents = (Fix, Age); functable = (-1, 0, -50, 2.5); };"
            ).network
        ),
        lambda: (
            changed(
                "pump.xml",
                (
                    "</NETWORK>",
                    '<VARIABLE TYPE="decision"><NAME>Fix</NAME><OUTCOME>now</OUTCOME>'
                    '<OUTCOME>never</OUTCOME></VARIABLE><VARIABLE TYPE="utility"><NAME>U</NAME>'
                    "</VARIABLE><DEFINITION><FOR>Fix</FOR><GIVEN>Age</GIVEN></DEFINITION>"
                    "<DEFINITION><FOR>U</FOR><GIVEN>Fix</GIVEN><GIVEN>Age</GIVEN>"
                    "<TABLE>-1 0 -50 2.5</TABLE></DEFINITION></NETWORK>",
                ),
            ).network
        ),
    ],
    ids=["net", "dne", "xmlbif"],
)
def test_influence_diagrams(read):
    network = read()
    assert network.cpds[network.index("Fix")].after == ("Age",)
    assert network.parents[network.index("Fix")] == ()
    assert payoff(network, Fix="never", Age="old") == -50
    assert payoff(network, Fix="never", Age="new") == F("2.5")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ('states = ("a  " "b c");', ("a  ", "b c")),
        ("states = ([0;1.5[ [1.5;2] );", ("[0;1.5[", "[1.5;2]")),
        ('states = ("" ""); subtype = number; state_values = (5 7);', ("5", "7")),
        ('states = ("" ""); subtype = interval; state_values = (0 1 9);', ("0 - 1", "1 - 9")),
        ('states = ("" ""); subtype = boolean;', ("false", "true")),
        ('states = ("only");', ("only",)),
    ],
)
def test_net_states_and_a_potential_without_data(fields, expected):
    network = net(f"node X {{ {fields} }} potential (X | Age) {{}}")
    assert network.variables[network.index("X")].states == expected
    assert marginal(network, "X", expected[0]) == F(1, len(expected))


def test_net_class():
    text = (SAMPLES / "pump.net").read_text("utf-8")
    network = read_text(f"class Pump {{ inputs = (); {text} }}", "net").network
    assert marginal(network, "Leak", "yes") == LEAK


@pytest.mark.parametrize(
    ("fields", "state", "p"),
    [
        ("states = (a, b, c); parents = (Age);", "a", F(1, 3)),
        ("states = (a, b); parents = (Load); functable = (a, #0, b);", "a", "0.7"),
        ('statetitles = ("A 1", "A 2"); probs = (0.4, 0.6);', "A 1", "0.4"),
        ("numstates = 2; probs = (0.4, 0.6);", "1", "0.6"),
        ("levels = (5, 7); parents = (Age); functable = (7, 5);", "7", "0.25"),
        (
            "discrete = FALSE; levels = (-INFINITY, 0, 0, 5, 9); parents = (Load);"
            "functable = (0, 5, 9);",
            "5 to 9",
            "0.9",
        ),
        ("states = (a, b, c); parents = (Age); probs = ((0.1, 0.2), (0.5, 0.5));", "c", "0.175"),
    ],
)
def test_dne_nodes(fields, state, p):
    assert marginal(dne(f"node X {{ {fields} }};").network, "X", state) == F(p)


def test_dne_inheritance():
    network = dne(
        "define node Coin { states = (h, t); probs = (0.4, 0.6); };"
        "node A (Coin) {}; node B (Coin) { probs = (0.9, 0.1); };"
    ).network
    assert [marginal(network, name, "h") for name in "AB"] == [F("0.4"), F("0.9")]


def test_findings_are_facts():
    document = dne(
        "node A { states = (a, b); evidence = b; };"
        "node B { states = (a, b); likelihood = (0.8, 0.1); };"
        "node C { discrete = FALSE; levels = (0, 1, 2); value = 1.5; };"
        "node D { kind = DECISION; states = (a, b); evidence = #1; };"
    )
    assert list(map(str, document.facts)) == [
        "A = b",
        "B likelihood {a: 0.8, b: 0.1}",
        'C = "1 to 2"',
    ]
    assert marginal(document.network, "D", "b") == sum(joint(document.network).values()) == 1
    observed = changed("pump.xml", ("<NAME>Leak</NAME>", "<NAME>Leak</NAME><OBS>no</OBS>"))
    assert list(map(str, observed.facts)) == ["Leak = no"]


REFUSALS = [
    ("rows.bif", "0.9, 0.1", "0.9, 0.2", 18, "Leak for Age = old, Load = high sums to 1.1"),
    ("rows.bif", "0.9, 0.1", "0.9", 18, "Load = high has 1 numbers for 2 states"),
    ("rows.bif", "0.9, 0.1", "0.9, O.1", 18, "'O.1', which is not a number"),
    ("rows.bif", "0.9, 0.1", "0.9, nan", 18, "holds nan"),
    ("rows.bif", "0.9, 0.1", "0.9, 0.1_0", 18, "not a number"),
    ("rows.bif", "(new, mid) 0.1, 0.9;", "", 18, "Age = new, Load = mid is missing"),
    ("rows.bif", "(new, mid)", "(old, mid)", 18, "given twice"),
    ("rows.bif", "(new, mid)", "(new, mud)", 18, "Did you mean mid"),
    ("rows.bif", "| Age,", "| Ago,", 18, "did you mean Age"),
    ("rows.bif", "[ 3 ]", "[ 4 ]", 7, "4 states are declared, but 3 named"),
    ("rows.bif", "variable Leak", "variable Age", 9, "already declared on line 3"),
    ("rows.bif", "probability ( Load )", "probability ( Age )", 15, "already has a table"),
    ("rows.bif", "discrete [ 3 ]", "continuous", 7, "expected type discrete"),
    ("quoted.bif", " 0.9 0.7 ;", ";", 16, "has 10 numbers, but needs 12"),
    ("pump.xml", "<VARIABLE>", '<VARIABLE TYPE="gaussian">', 12, "gaussian"),
    ("pump.xml", "</FOR><TABLE>0.25", "</FOR><DEFAULT/><TABLE>0.25", 13, "<default>"),
    ("pump.xml", "</TABLE>\n</DEF", "\n</DEF", 21, "tag mismatch: TABLE line 17"),
    ("pump.net", "node Load", "function node Load", 12, "function nodes are not supported"),
    ("pump.net", "node Load", "instance Load : Motor ()", 12, "instance nodes"),
    ("pump.net", "data = ( 0.25 0.75 )", "model_data = (Binomial(1, 0.5))", 14, "expression"),
    ("pump.net", "data = ( 0.25", "date = ( 0.25", 14, "has date, not data"),
    ("pump.net", "data = ( 0.25", "fading = 1 data = ( 0.25", 14, "; is missing"),
    ("pump.net", "potential (Age) { data = ( 0.25 0.75 ); }", "", 7, "Age has no table"),
    ("pump.xdsl", "</nodes>", '<equation id="T"/></nodes>', 17, "equation nodes are not"),
    ("pump.xdsl", "</nodes>", '<noisyadder id="T"/></nodes>', 17, "noisyadder nodes are not"),
    ("pump.xdsl", "</nodes>", '</nodes><dynamic><cpt id="Age"/></dynamic>', 17, "temporal arcs"),
    (
        "pump.xdsl",
        "</nodes>",
        '<mau id="T"><parents>Age</parents></mau></nodes>',
        17,
        "weighted sum",
    ),
    ("pump.xdsl", "GeNIe 4.0", "aGrUM 9.0.0", 8, "order of the table of Leak is uncertain"),
    ("pump.uai", "BAYES", "MARKOV", 1, "MARKOV"),
    ("pump.uai", UAI_TABLE, "0.2 0.4 0.9 0.05 0.1 0.3 0.8 0.6 0.1 0.95 0.9 0.7", 9, "pgmpy"),
    ("pump.dne", "probs = (0.25, 0.75)", 'equation = "p(Age|) = 1"', 8, "equation but no table"),
    ("pump.dne", "parents = (Age, Load);", "delays = ((0), (1));", 21, "time-delay"),
    ("pump.dne", "kind = NATURE", "kind = DISCONNECTED", 8, "DISCONNECTED"),
    ("pump.dne", "TRUE;\n\tstates = (old, new)", "FALSE", 8, "Age is continuous"),
    ("pump.dne", "belief =", "probs =", 8, "probs twice"),
]


@pytest.mark.parametrize(("sample", "old", "new", "line", "words"), REFUSALS)
def test_refusals_name_the_cause_and_its_line(sample, old, new, line, words):
    with pytest.raises(ProbKBError) as caught:
        changed(sample, (old, new))
    assert words in caught.value.message
    assert caught.value.place.line == line
