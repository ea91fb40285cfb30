"""The rarer constructs of Netica's and Hugin's files. All names and numbers are made up."""

from fractions import Fraction as F

import pytest

import probkb
from probkb.errors import ProbKBError
from probkb.formats.files import read_text
from tests.formats.support import marginal


def dne(nodes):
    return read_text(f"bnet made_up {{ {nodes} }};", "dne")


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ('statetitles = (, "warm", "hot");', ("0", "warm", "hot")),
        ('statetitles = ("cold",,"hot");', ("cold", "1", "hot")),
        ('statetitles = ("cold, wet", , );', ("cold, wet", "1", "2")),
        ('statetitles = ("cold", "", "hot");', ("cold", "1", "hot")),
        ('statetitles = ("cold"); numstates = 3;', ("cold", "1", "2")),
        ('statetitles = (, "warm", ); levels = (4, 6, 8);', ("4", "warm", "8")),
        (
            'discrete = FALSE; statetitles = (, , "hot"); levels = (0, 2, 4, INFINITY);',
            ("0 to 2", "2 to 4", "hot"),
        ),
        ('states = (a, , c); statetitles = ("A", "B", "C");', ("a", "B", "c")),
        ('states = (a, b, c); statetitles = (, , "C");', ("a", "b", "c")),
        ("states = (a, b, c, );", ("a", "b", "c")),
    ],
)
def test_a_state_without_a_label_keeps_its_place(fields, states):
    document = dne(f"node X {{ {fields} evidence = #1; }};")
    assert document.network.variables[0].states == states
    assert marginal(document.network, "X", states[0]) == F(1, 3)
    assert document.facts == dne(f'node X {{ states = ("{states[1]}"); evidence = #0; }};').facts


@pytest.mark.parametrize(
    ("written", "title"),
    [
        (r"\FF\FEe\22 \007\00", "≥ 7"),
        ("\\FF\\FE\\1C o\\00\\\n\t\tk\\00\\1D ", "“ok”"),
        (r"ti\E8de", "tiède"),
        (r"two\nlines", "two\nlines"),
        (r"5\" \\E8", '5" \\E8'),
        ("very \\\n\t\tlong", "very long"),
    ],
)
def test_escapes_in_a_title(written, title):
    network = dne(f'node X {{ statetitles = ("{written}", "other"); }};').network
    assert network.variables[0].states == (title, "other")


@pytest.mark.parametrize(("value", "state"), [(4, "8 to 4"), (0, "4 to 0")])
def test_a_boundary_of_descending_levels(value, state):
    nodes = f"node X {{ discrete = FALSE; levels = (8, 4, 0); functable = ({value}); }};"
    assert marginal(dne(nodes).network, "X", state) == 1


def test_a_real_value_fixes_a_decision():
    network = dne(
        "node Dose { kind = DECISION; discrete = FALSE; levels = (0, 2, 4); value = 3;"
        "functable = (@undef); };"
    ).network
    assert not network.decisions and marginal(network, "Dose", "2 to 4") == 1


@pytest.mark.parametrize("link", ["Pack", "Load", "Lock"])
def test_what_was_known_at_a_decision_already_made_is_not_forgotten(link, tmp_path):
    (tmp_path / "trip.dne").write_text(
        f"""bnet trip {{
        node Sky {{ states = (wet, dry); probs = (0.4, 0.6); }};
        node Pack {{ kind = DECISION; states = (a, b); parents = (Sky); evidence = a; }};
        node Load {{ states = (a, b); parents = (Pack); probs = (0.3, 0.7, 0.8, 0.2); }};
        node Lock {{ kind = DECISION; states = (a, b); parents = (Load); evidence = b; }};
        node Go {{ kind = DECISION; states = (bus, bike); parents = ({link}); }};
        node Joy {{ kind = UTILITY; parents = (Sky, Go); functable = (10, 0, 0, 10); }};
        }};"""
    )
    assert probkb.load(tmp_path / "trip.dne").decide().utility == pytest.approx(10)


def test_a_decision_does_not_know_what_a_later_one_knew():
    network = dne(
        "node Sky { states = (wet, dry); }; node Go { kind = DECISION; states = (bus, bike); };"
        "node Pack { kind = DECISION; states = (a, b); parents = (Go, Sky); evidence = a; };"
    ).network
    assert network.cpds[network.index("Go")].after == ()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("kind = DECISION; states = (a, b, c); likelihood = (1, 0, 1);", "negative finding"),
        ("states = (a, b); parents = (K);", "the constant K as a parent"),
        ("states = (a, b); parents = (A); delays = ((K));", "time-delay"),
        ("states = (a, b); parents = (A); functable = (a, @imposs);", "@imposs, and impossible"),
        ("kind = UTILITY; parents = (A); functable = (3, @imposs);", "@imposs, and impossible"),
        ("states = (a, b); probs = (@undef, @undef);", "@undef, and impossible or empty"),
        ("states = (a, b); probs = (*, *);", "empty cells"),
        ('statetitles = ("a", "b", "c"); levels = (1, 2);', "has 2 states, but names 3"),
    ],
)
def test_dne_refusals(fields, words):
    others = "node A { states = (a, b); }; node K { kind = CONSTANT; value = 1; };"
    with pytest.raises(ProbKBError, match=words) as caught:
        dne(f"{others}\nnode X {{ {fields} }};")
    assert caught.value.place.line == 2


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ('states = ("few" "" ""); subtype = number; state_values = (2 4 6);', ("few", "4", "6")),
        ('states = ("" "far"); subtype = interval; state_values = (0 3 9);', ("0 - 3", "far")),
        ('states = ("few" "");', ("few", "1")),
    ],
)
def test_net_states_with_some_labels(fields, states):
    network = read_text(f"net {{}} node X {{ {fields} }} potential (X) {{}}", "net").network
    assert network.variables[0].states == states


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("class A {\ninstance M : Motor (x = X, y = Y; M_z = z) {} }", "instance nodes"),
        ("class A {\ninstance M : Motor (;\nM_z = z)\n{} }", "instance nodes"),
        ("\nclass A {} class B {}", "several classes"),
        ('node X { states = ("a" "b"); }\npotential (X) { data = (0 0); }', "sums to 0"),
        ('node X { states = ("a" "b"); }\npotential (X) { data = (30 -70); }', "holds -70"),
    ],
)
def test_net_refusals(text, words):
    with pytest.raises(ProbKBError, match=words) as caught:
        read_text(text, "net")
    assert caught.value.place.line == 2


def test_a_finding_reads_the_levels_as_the_intervals_do():
    node = "node T {{ discrete = FALSE; levels = (0, 10, {}); probs = (0.5, 0.5); value = 12; }};"
    for top in "INFINITY", "inf":
        assert list(map(str, dne(node.format(top)).facts)) == [f'T = "10 to {top}"']
    with pytest.raises(ProbKBError, match="the level 'big' is not a number"):
        dne(node.format("big"))
