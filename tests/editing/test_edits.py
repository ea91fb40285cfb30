"""Editing a model and removing its variables."""

import itertools
import random
from fractions import Fraction

import pytest

import probkb
from probkb import Model, ProbKBError

WET = """# A lawn.
P(Rain)   = 20%   # a guess
P(Hose) = 0.1

P(Wet | Rain) = 0.9
P(Wet | not Rain) = 0.1
# The end.
tell Wet
"""
SITES = """set Site = {east, west}
P(Storm) = 0.5
P(Power[s] | Storm) = 0.8 for s in Site
P(Power[s] | not Storm) = 0.9 for s in Site
Outage := not any(Power[*])
"""


def exactly(kb, question):
    return Fraction(str(kb.P(question, exact=True)))


def worlds(kb):
    return {frozenset(world.items()): world.p for world in kb.worlds(exact=True)}


def assert_reloads(kb):
    fresh = probkb.loads(kb.source())
    assert list(fresh.variables.items()) == list(kb.variables.items())
    assert [fresh.parents(x) for x in kb.variables] == [kb.parents(x) for x in kb.variables]
    assert fresh.facts == kb.facts
    assert worlds(fresh) == worlds(kb)


def through_bif(text, folder):
    probkb.loads(text).save(folder / "model.bif")
    return probkb.load(folder / "model.bif")


class Reference:
    """The contract, plainly: for each variable, P(true) in every world."""

    def __init__(self, names):
        self.names = names
        self.worlds = [
            dict(zip(names, x)) for x in itertools.product([True, False], repeat=len(names))
        ]
        self.p = {}

    def rows(self, name, rows):
        old = self.p.get(name, [None] * len(self.worlds))
        self.p[name] = [
            next((p for holds, p in rows if holds(world)), before)
            for world, before in zip(self.worlds, old)
        ]

    def joint(self):
        found = {}
        for i, world in enumerate(self.worlds):
            weight = Fraction(1)
            for name, p in self.p.items():
                weight *= p[i] if world[name] else 1 - p[i]
            if weight:
                found[frozenset((x, str(world[x]).lower()) for x in self.p)] = weight
        return found


def random_condition(rng, names):
    literals = [
        (x, rng.random() < 0.5) for x in rng.sample(names, min(len(names), rng.randint(1, 2)))
    ]
    word, join = rng.choice([(" and ", all), (" or ", any)])
    text = word.join("not " * (not truth) + name for name, truth in literals)
    return text, lambda world: join(world[name] == truth for name, truth in literals)


def random_edit(rng, name, earlier, is_new):
    """Its text, and its rows."""
    p, q = (Fraction(rng.randint(1, 9), 10) for _ in "pq")
    if not earlier or (kind := rng.randrange(4 if is_new else 8)) == 0:
        return f"P({name}) = {p}", [(lambda _: True, p)]
    text, holds = random_condition(rng, earlier)
    if kind == 1:
        return f"{name} := {text}", [(holds, 1), (lambda _: True, 0)]
    if kind == 2:
        rows = [(holds, 1 - (1 - p) * (1 - q)), (lambda _: True, q)]
        return f"P({name}) = noisy_or({text}: {p}, true: {q})", rows
    if kind == 3:
        rest = rng.choice(["otherwise", f"not ({text})"])
        return f"P({name} | {text}) = {p}\nP({name} | {rest}) = {q}", [
            (holds, p),
            (lambda _: True, q),
        ]
    row = rng.choice([f"P({name} | {text}) = {p}", f"P(not {name} | {text}) = {1 - p}"])
    return row, [(holds, p)]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["kb", "bif", "family"])
def test_any_sequence_of_edits_follows_the_contract(kind, seed, tmp_path):
    rng = random.Random(seed)
    names = ["A", *(f"X[{i}]" if kind == "family" else f"X{i}" for i in (1, 2, 3)), "Z"]
    reference = Reference(names)
    reference.rows("A", [(lambda _: True, Fraction(3, 10))])
    for name in names[1:4]:
        reference.rows(name, [(lambda w: w["A"], Fraction(1, 2)), (lambda _: True, Fraction(1, 5))])
    rows = "P({0} | A) = 0.5{1}\nP({0} | not A) = 0.2{1}\n"
    text = "P(A) = 0.3\n" + "".join(rows.format(name, "") for name in names[1:4])
    if kind == "family":
        text = "P(A) = 0.3\n" + rows.format("X[i]", " for i in 1..3")
    kb = through_bif(text, tmp_path) if kind == "bif" else probkb.loads(text)
    for _ in range(8):
        name = rng.choice(names)
        if name != "A" and name in reference.p and not kb.children(name) and rng.random() < 0.25:
            assert kb.remove(name).removed == (name,)
            del reference.p[name]
        else:
            earlier = [x for x in names[: names.index(name)] if x in reference.p]
            text, rows = random_edit(rng, name, earlier, name not in reference.p)
            kb.edit(text)
            reference.rows(name, rows)
        assert worlds(kb) == reference.joint(), kb.source()
        assert_reloads(kb)


@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        ("P(Rain) = 1/3", "P(Rain)   = 20%   # a guess\n", "# a guess\nP(Rain) = 1/3\n"),
        ("P(Wet | Rain) = 0.8", "Rain) = 0.9", "Rain) = 0.8"),
        (
            "P(Wet | not Rain, Hose) = 0.7",
            "not Rain) = 0.1\n",
            "not Rain and not Hose) = 0.1\nP(Wet | not Rain, Hose) = 0.7\n",
        ),
        ("# New.\nSlip := Wet", "# The end.", "# New.\nSlip := Wet\n# The end."),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_lines_concerned_differ(edit, old, new, ending, tmp_path):
    path = tmp_path / "wet.kb"
    path.write_bytes(WET.replace("\n", ending).encode("utf-8-sig"))
    kb = probkb.load(path)
    kb.edit(edit)
    kb.save(path)
    assert path.read_bytes() == WET.replace(old, new).replace("\n", ending).encode("utf-8-sig")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("P(Hose) = 0.5\nP(Rain | Wet) = 0.5", "cycle"),
        ("P(New | Rain) = 0.5", "gap"),
        ("P(Wet | Rain) = 0.5\nP(Wet | Hose) = 0.5", "overlap"),
        ("P(Wet | Rian) = 0.5", "did you mean Rain"),
        ("P(Wet | Rain) = {a: 0.5, b: 0.3, c: rest}", "same states"),
        ("P(Wet | otherwise) = 0.5", "no otherwise row"),
        ("P(Rain) = {light: 0.5, heavy: 0.3, none: rest}", "Rain"),
        ("P(Wet) = 0", "(?s)fact no longer fits.*tell Wet"),
        ("P(Wet) = {a: 0.5, b: 0.3, c: rest}", "(?s)fact no longer fits.*tell Wet"),
        ("P(rain) = 0.5", "only in case"),
        ("P(Rain) = 2", "from 0 to 1"),
        ("P(Rain) = f", "not declared"),
        ("U(Snow) = 1", "no variable Snow"),
        ("tell Rain", "no tell"),
        ("# Nothing.", "empty"),
        (3, "text or a Model"),
    ],
)
def test_a_failed_edit_changes_nothing(edit, message):
    kb = probkb.loads(WET)
    before = worlds(kb)
    with pytest.raises(ProbKBError, match=message):
        kb.edit(edit)
    assert (kb.source(), worlds(kb)) == (WET, before)


def test_rows_that_cover_every_case_take_the_old_arcs_away():
    kb = probkb.loads(WET)
    edit = kb.edit("P(Wet | Hose) = 0.9\nP(Wet | not Hose) = 0.2\nparam f\nSlip := Wet")
    assert kb.parents("Wet") == ("Hose",)
    assert str(edit) == (
        "Added: Slip, param f; changed: Wet; arcs added: Hose -> Wet; arcs removed: Rain -> Wet"
    )
    assert edit.to_json()["arcs_removed"] == [["Rain", "Wet"]]


def test_remove_names_what_depends_on_it():
    kb = probkb.loads(WET + "decide Mow in {a, b} after Hose\nU(Hose, Mow = a) = 1\n")
    for name, user in [("Rain", "Wet"), ("Wet", "the fact Wet"), ("Hose", r"Mow, U\(Hose")]:
        with pytest.raises(ProbKBError, match=f"depend on it: {user}"):
            kb.remove(name)
    kb.retract("Wet")
    assert kb.remove("Rain, Wet").removed == ("Rain", "Wet")
    assert list(kb.variables) == ["Hose", "Mow"]


def test_namesakes_are_replaced():
    kb = probkb.loads(
        "param f = 0.1\nP(A) = f\ndecide D in {go, stay}\nU(A, D = go) = 5\nU(D = stay) = 1\n"
    )
    kb.edit("param f = 0.5\nU(D = go and A) = 10\ndecide D in {go, stay, hide}")
    assert kb.source() == (
        "param f = 0.5\nP(A) = f\ndecide D in {go, stay, hide}\nU(D = go and A) = 10\n"
        "U(D = stay) = 1\n"
    )
    assert kb.decide().utility == pytest.approx(5)


def test_an_otherwise_row_alone_replaces_its_namesake():
    kb = probkb.loads("P(A) = 0.5\nP(B | A) = 0.9\nP(B | otherwise) = 0.1")
    kb.edit("P(B | otherwise) = 0.3")
    assert exactly(kb, "B") == Fraction(6, 10)


def test_one_member_leaves_the_for_line_to_the_others():
    kb = probkb.loads(SITES + "tell Power[*]\n")
    kb.edit("P(Power[east] | Storm) = 0.1")
    assert "= 0.8 for s in Site if s != east\nP(Power[east] | Storm) = 0.1\n" in kb.source()
    edit = kb.edit("set Site = {east, west, north}")
    assert (edit.added, edit.changed) == (("Power[north]",), ("Outage", "set Site"))
    assert_reloads(kb)
    kb.retract(0)
    assert exactly(kb, "Power[east] given Storm") == Fraction(1, 10)
    assert exactly(kb, "Power[north] given Storm") == Fraction(8, 10)


def test_a_family_overrides_a_family():
    kb = probkb.loads(SITES)
    kb.edit("P(Power[s] | Storm) = 0.7 for s in Site")
    assert kb.source() == SITES.replace("0.8", "0.7")
    kb.edit("P(Flood) = 0.1\nP(Power[s] | Storm, Flood) = 0 for s in Site")
    assert "P(Power[s] | Storm and not Flood) = 0.7 for s in Site" in kb.source()
    kb.edit("U(Power[s]) = 1 for s in Site")
    kb.edit("U(Power[west]) = 3")
    assert "U(Power[s]) = 1 for s in Site if s != west\nU(Power[west]) = 3" in kb.source()
    assert_reloads(kb)


def test_a_model_without_end():
    kb = probkb.load("umbrella")
    kb.tell("Umbrella[2]")
    kb.edit("P(Rain[t] | Rain[t-1]) = 0.6 for t in 1..")
    kb.edit("P(Rain[7] | Rain[6]) = 0.1")
    for each in (kb, probkb.loads(kb.source())):
        assert exactly(each, "Rain[7] given Rain[6]") == Fraction(1, 10)
        assert exactly(each, "Rain[40] given Rain[39]") == Fraction(6, 10)
    with pytest.raises(ProbKBError, match="no end"):
        kb.edit("P(Umbrella[t] | Rain[t]) = 0.5 for t in 50..")
    kb.retract(0)
    kb.remove("Umbrella[*]")
    assert "Umbrella[t]" not in kb.source()


def test_states_keep_their_order_and_spelling(tmp_path):
    text = "P(A) = {no: 0.7, yes: 0.3}\nP(B | A) = {x: 0.1, y: 0.9}\nP(B | not A) = {x: 1, y: 0}"
    for kb in (probkb.loads(text), through_bif(text, tmp_path)):
        kb.edit("P(A) = 0.4\nP(B | A) = {y: 0.25, x: rest}")
        assert kb.variables == {"A": ("no", "yes"), "B": ("x", "y")}
        assert exactly(kb, "B = y") == Fraction(1, 10)
        assert_reloads(kb)


def test_the_tables_of_children_follow_new_states(tmp_path):
    kb = through_bif("P(A) = {no: 0.7, yes: 0.3}\nP(B | A) = 0.9\nP(B | not A) = 0.2", tmp_path)
    with pytest.raises(ProbKBError, match="gap"):
        kb.edit("P(A) = {no: 0.5, yes: 0.3, maybe: rest}")
    kb.edit("P(C) = 0.5\nA := C")
    assert exactly(kb, "B given C") == Fraction(9, 10)


def test_densities_joint_tables_and_fixed_params():
    kb = probkb.loads(
        "param f = 0.2\nP(A, B) = f\nP(A, not B) = 0.1\nP(not A, B) = 0.1\nP(not A, not B) = rest\n"
        "P(T) = Normal(0, 1)\nP(Hot | T > 1) = 0.9\nP(Hot | T <= 1) = 0.1\n"
    ).with_params(f=0.4)
    kb.edit("P(B | A) = 0.5\nP(T | A) = Normal(5, 1)\nP(Hot | T > 2) = 1")
    for each in (kb, probkb.loads(kb.source())):
        assert each.P("B") == pytest.approx(0.35)
        assert each.P("T > 5 given A") == each.P("T > 0 given not A") == pytest.approx(0.5)
        assert each.P("Hot given T = 1.5") == pytest.approx(0.9)
        assert each.P("Hot given T = 3") == pytest.approx(1)


def test_an_included_file_is_merged_in_only_if_it_changes(tmp_path):
    (tmp_path / "part.kb").write_text("P(A) = 0.5\n")
    (path := tmp_path / "all.kb").write_text('include "part.kb"\nP(B) = 0.5\n')
    kb = probkb.load(path)
    kb.edit("P(B) = 0.1")
    assert (kb.save(path), path.read_text()) == ([], 'include "part.kb"\nP(B) = 0.1\n')
    kb.edit("P(A) = 0.2")
    assert kb.save(path)
    assert path.read_text() == "P(A) = 0.2\nP(B) = 0.1\n"
    assert (tmp_path / "part.kb").read_text() == "P(A) = 0.5\n"


def test_a_model_may_mention_what_only_the_knowledge_base_has():
    kb = probkb.loads(SITES + "param f = 0.25\n")
    edit = Model().table("Alarm", [[0.9, 0.1], [0.2, 0.8]], parents=["Storm"])
    edit.add("Power[east]", "f", given="Storm").define("Lit", "all(Power[*])").utility("Lit", 2)
    kb.edit(
        edit.statement("P(Fan[s] | Power[s]) = 0.5 for s in Site")
        .add("Fan[east]", 0, "otherwise")
        .add("Fan[west]", 0, "otherwise")
    )
    assert kb.P("Alarm") == pytest.approx(0.55)
    assert kb.P("Lit given Storm") == pytest.approx(0.2)
    assert kb.P("Fan[west] given Storm") == pytest.approx(0.4)
    assert_reloads(kb)


def test_a_wide_model_without_end_is_not_unrolled_by_its_width():
    kb = probkb.loads("P(Up[i, t]) = 0.9 for i in 1..1000 for t in 0..")
    kb.edit("P(Up[900, 1]) = 0.5")
    assert (kb.P("Up[900, 1]"), kb.P("Up[900, 2]")) == pytest.approx((0.5, 0.9))


def test_a_late_step_takes_back_its_frame():
    kb = probkb.load("umbrella")
    frame = kb.table("Rain[9]").to_pandas().assign(P=0.5)
    assert kb.edit(Model().table("Rain[9]", frame)).changed == ("Rain[9]",)
    assert kb.P("Rain[9] given Rain[8]") == pytest.approx(0.5)
    assert kb.P("Rain[10] given Rain[9]") == pytest.approx(0.7)


def test_a_step_that_the_edit_skips_is_not_lost():
    kb = probkb.loads("set Odd = {50}\nP(A[t]) = 0.1 for t in 0..")
    with pytest.raises(ProbKBError, match="no end"):
        kb.edit("P(A[t]) = 0.2 for t in 0.. if t not in Odd")


def test_one_variable_of_a_joint_table_can_change():
    kb = probkb.loads(
        "P(A, B) = 0.1\nP(A, not B) = 0.3\nP(not A, B) = 0.3\nP(not A, not B) = rest\n"
    )
    kb.edit("P(B | A) = 0.5")
    assert (exactly(kb, "A"), exactly(kb, "B")) == (Fraction(2, 5), Fraction(1, 2))
    assert_reloads(kb)


def test_a_row_written_for_the_false_state_is_overridden_like_any_other():
    kb = probkb.loads("P(A) = 0.5\nP(not B | A) = 0.1\nP(not B | not A) = 0.3\n")
    kb.edit("P(B | A) = 0.5")
    assert exactly(kb, "B") == Fraction(3, 5)
    assert "P(not B | not A) = 0.3" in kb.source()
