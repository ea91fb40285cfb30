"""What a report means: `remember`, and the model that the reports make."""

import copy
import itertools
import pickle
import random
from datetime import UTC, date, datetime
from fractions import Fraction

import pytest
from pytest import approx
from sympy import Rational

import probkb
from probkb import ImpossibleEvidence, ModelError, ParseError, ProbKBError, TooLarge, UnknownName

EXAMPLE = [
    ("Likes[alice, tea]", 0.9, "chat"),
    ("Lives[alice] = berlin", 0.9, "email"),
    ("Lives[alice] = paris", 0.8, "profile"),
]
SICK = """set Person = {ann}
P(Sick[p]) = 0.01 for p in Person
P(Cough[p] | Sick[p]) = 0.8 for p in Person
P(Cough[p] | not Sick[p]) = 0.1 for p in Person
"""


def memory(reports=EXAMPLE, text=""):
    kb = probkb.loads(text)
    for report in reports:
        kb.remember(*report)
    return kb


def beliefs(kb):
    return {name: dict(row) for name, row in kb.posteriors(exact=True).items()}


def reloaded(kb):
    again = probkb.loads(kb.source())
    assert beliefs(again) == beliefs(kb)
    return again


@pytest.mark.parametrize("order", list(itertools.permutations(EXAMPLE)))
def test_the_example_in_every_order_and_after_saving(order, tmp_path):
    (kb := memory(order)).save(tmp_path / "memory.kb")
    for each in kb, probkb.load(tmp_path / "memory.kb"):
        assert each.P("Lives[alice] = berlin", exact=True) == Rational(9, 14)
        assert each.P("Lives[alice] = berlin", engine="worlds") == approx(9 / 14)
        assert each.P("Likes[alice, tea]") == approx(0.9)
        assert each.variables["Lives[alice]"] == ("berlin", "paris", "other")


@pytest.mark.parametrize("seed", range(60))
def test_reports_weigh_as_the_same_model_written_out_with_tell(seed):
    chance = random.Random(seed)
    rules = chance.choice(
        ["", "P(Rain) = 0.3\nP(Wet | Rain or Out[a]) = 0.7\nP(Wet | otherwise) = 0.1"]
    )
    names = ["Out[a]", "Out[b]", "Home[a]", "Home[b]", *(["Rain", "Wet"] if rules else [])]
    reports = [("Out[a]", Fraction(3, 5), "first", 0)]
    for at in chance.sample(range(1, 100), chance.randint(1, 12)):
        name = chance.choice(names)
        atom = f"{name} = {chance.choice('xyz')}" if name.startswith("Home") else name
        confidence = Fraction(chance.randint(1, 9), 10)
        reports.append((chance.choice(["", "not "]) + atom, confidence, chance.choice("stu"), at))

    latest = {}
    for sentence, confidence, source, _ in sorted(reports, key=lambda report: report[3]):
        latest[source, sentence.removeprefix("not ").partition(" =")[0]] = sentence, confidence
    lines = [rules]
    for name in {name for _, name in latest} - {"Rain", "Wet"}:
        values = {x[-1] for (_, own), (x, _) in latest.items() if own == name and "=" in x}
        lines.append(
            f"P({name}) = " + ("{" + ", ".join([*values, "other"]) + "}" if values else "1/2")
        )
    written = probkb.loads("set S = {a, b}\n" + "\n".join(lines))
    for sentence, confidence in latest.values():
        written.tell(sentence, likelihood=(confidence, 1 - confidence))

    # Reports on stated variables wait for the rules. The others come before or after them.
    chance.shuffle(rest := reports[1:])
    early = [x for x in rest if "[" in x[0] and chance.random() < 0.5]
    kb = memory([reports[0], *early])
    if rules:
        kb.edit(rules)
    for report in (x for x in rest if x not in early):
        kb.remember(*report)
    assert beliefs(reloaded(kb)) == beliefs(written)
    question = " or ".join(sentence for sentence, _ in list(latest.values())[:3])
    assert kb.P(question) == approx(written.P(question, engine="worlds"))


@pytest.mark.parametrize(
    "sentence", ["A", "not A", "A = x", "A != x", "A = true", "A in {x}", '"a b" = 1990-05-01']
)
def test_a_lone_report_is_believed_at_its_confidence(sentence):
    kb = probkb.loads("")
    assert kb.remember(sentence, 0.7).p == approx(0.7)
    assert reloaded(kb).P(sentence, exact=True) == Rational(7, 10)


def test_a_sources_latest_report_replaces_its_earlier_ones():
    kb = memory()
    assert kb.remember(*EXAMPLE[1]).p == approx(9 / 14)
    reply = kb.remember("lives[Alice] = rome", 0.9, "Email")
    assert str(reply.replaced.sentence) == "Lives[alice] = berlin"
    assert kb.variables["Lives[alice]"] == ("paris", "rome", "other")
    late = kb.remember("Lives[alice] = oslo", 0.9, "email", at="2001-01-01")
    assert late.outdated_by == reply.report and late.p is None
    assert reloaded(kb).P("Lives[alice] = rome") == approx(9 / 14)
    assert len(kb.recall("lives")[0].history) == 3
    last = kb.remember("A", at=datetime.max.replace(tzinfo=UTC)).report
    assert kb.remember("not A").outdated_by == last


@pytest.mark.parametrize(
    "at",
    [
        "2020-05-01T12:00Z",
        "2020-05-01 14:00+02:00",
        datetime(2020, 5, 1, 12, tzinfo=UTC),
        1588334400,
    ],
)
def test_times(at):
    kb = memory([("A", 0.9, "s", at), ("B", 0.9, "s", date(2020, 5, 1))])
    assert reloaded(kb).recall("a", k=1)[0].reports[0].at == datetime(2020, 5, 1, 12, tzinfo=UTC)


def test_the_reply_says_what_is_new_close_and_contested():
    kb = memory(EXAMPLE[:2], "P(Burglary) = 0.1")
    reply = kb.remember(*EXAMPLE[2])
    assert reply.new == ("Lives[alice] = paris",)
    assert [each.source for each in reply.disagree] == ["email"]
    assert not kb.remember("Lives[alice] != rome", source="a").disagree
    assert len(kb.remember("Likes[alice, tea]", 0.2, "b").disagree) == 1
    for sentence, close in [
        ("Likes[alise, tea]", "Likes[alice, tea]"),
        ("LivesIn[alice] = paris", "Lives[alice]"),
        ("Lives[alice] = berln", "Lives[alice] = berlin"),
        ("Burglery", "Burglary"),
    ]:
        assert close in copy.copy(kb).remember(sentence, source="c").close
    kb.remember("Up[host11]")
    assert not kb.remember("Up[host12]").close


def test_certain_reports_that_clash_are_refused_with_their_sources():
    kb = memory([("Home = x", 1, "registry")])
    with pytest.raises(ImpossibleEvidence, match="registry"):
        kb.remember("Home = y", 1, "rumour")
    assert kb.remember("Home = y", 0.99, "rumour").p == 0
    assert kb.remember("Home = y", 1, "registry").p == 1


def test_rules_and_priors_come_later():
    kb = memory()
    kb.edit("German := Lives[alice] = berlin\nP(Likes[alice, tea]) = 0.1")
    assert kb.P("German") == approx(9 / 14) and kb.P("Likes[alice, tea]") == approx(0.5)
    kb.remember("Lives[alice] = rome", 0.9, "email")  # The rule still needs berlin.
    assert reloaded(kb).P("Lives[alice] = rome") == approx(9 / 14)
    assert kb.P("German") == approx(1 / 28)
    with pytest.raises(UnknownName, match=r"(?s)a report does not fit.*no state rome"):
        kb.edit("P(Lives[alice]) = {berlin: 0.5, paris: 0.5}")
    with pytest.raises(ModelError, match="forget"):
        kb.remove("Likes[alice, tea]")
    assert kb.remove("German").removed == ("German",)
    assert reloaded(kb).variables["Lives[alice]"] == ("paris", "rome", "other")


@pytest.mark.parametrize(
    ("text", "value"), [("", "flu"), ("", "Flu"), ("P(Rain) = 0.5", "rain"), ("", "tired")]
)
def test_a_value_may_be_named_like_a_true_or_false_variable(text, value):
    kb = memory([("Tired", 0.5), (f"Dx = {value}", 0.9, "a"), ("Dx = cold", 0.9, "b")], text)
    kb.edit(f"Flu := Dx = {value}")
    kb.forget(source="a")
    assert reloaded(kb).P("Flu") == approx(0.05)
    kb.forget(source="b")
    assert reloaded(kb).P("Flu") == approx(0.5)


def test_a_rule_may_compare_two_reported_variables():
    kb = memory([("Home = x", 1), ("Work = x", 0.8), ("Where = home", 0.9)])
    kb.edit("Near := Home = work\nIn := Where = home")
    kb.remember("Where = park")
    assert (reloaded(kb).P("Near"), kb.P("In")) == approx((0.8, 0.05))


def test_values_are_words_until_a_prior_makes_them_numbers():
    kb = memory([("Age = 25", 0.9)])
    assert kb.remember("Age = 25.0", source="form").close == ("Age = 25",)
    with pytest.raises(UnknownName, match="Age is never 30"):
        kb.P("Age in 30..40")
    kb.forget(source="form"), kb.edit("P(Age) = {21..40}")
    assert kb.P("Age in 30..40") == approx(11 / 28)


@pytest.mark.parametrize("index", ["Bo Li", "a, b", "x]y", "*", "5", " a ", "a # b", "a\\b", "é'"])
def test_an_index_in_quotes(index):
    name = f'Lives["{index.replace(chr(92), 2 * chr(92))}"]'
    kb = memory([(f"{name} = rome", 0.8)])
    assert "\\" in index or kb.source().startswith(f"remember {name} = rome")
    kb.edit(f"Roman := {name} = rome")
    assert reloaded(kb).P("Roman") == approx(0.8)
    assert copy.copy(kb).forget(index) == kb.forget(name)
    assert list(reloaded(kb).variables) == ["Roman", name]


def test_a_star_reaches_later_reports():
    kb = memory()
    kb.edit("Thirsty := any(Likes[alice, *])")
    kb.remember("Likes[alice, milk]", 0.5), kb.remember("Likes[bob, milk]", 0.5)
    assert reloaded(kb).P("Thirsty") == approx(0.95)
    assert kb.ask("E(count(Likes[*, milk]))") == approx(1)
    assert kb.P("all(Likes[p, milk] for p in {alice, bob})") == approx(0.25)


def test_a_model_as_an_edit_may_mention_reported_variables():
    kb = memory()
    kb.edit(probkb.Model().define("German", "Lives[alice] = berlin"))
    assert reloaded(kb).P("German") == approx(9 / 14)


@pytest.mark.parametrize("first", ["rules", "report"])
def test_a_set_grows_so_that_rules_reach_the_newcomer(first):
    kb = probkb.loads(SICK * (first == "rules"))
    reply = kb.remember("Sick[carol]", 0.9, "doctor")
    if first == "report":
        kb.edit(SICK)
    else:
        assert reply.new == ("Sick[carol]", "carol in Person")
    assert reloaded(kb).P("Cough[carol]") == approx(0.1 + 0.7 / 12)
    assert kb.remember("Cough[Carol]").new == ()
    kb.forget("carol")
    assert "carol" not in kb.source().lower() and beliefs(kb) == beliefs(probkb.loads(SICK))


def test_a_newcomer_whom_the_model_names_stays():
    kb = memory([("Sick[carol]", 0.9, "doctor")], SICK)
    kb.edit("P(Sick[carol]) = 0.5")
    assert reloaded(kb).P("Cough[carol]") == approx(0.73)
    kb.forget("carol")
    assert reloaded(kb).P("Cough[carol]") == approx(0.45)


@pytest.mark.parametrize(
    ("text", "sentence", "prior"),
    [
        ("set S = {}\nP(A[x]) = 0.1 for x in S", 'A["b c"]', 0.1),
        ("set S = 1..3\nP(A[i]) = i/10 for i in S", "A[7]", 0.7),
        ("set S = {a}\nP(A[x, y]) = 0.1 for x in S for y in S if x != y", "A[b, c]", 0.1),
        ("set S = {a}\nP(A[x, y]) = 0.1 for x in S for y in S if x != y", "A[b, b]", 0.5),
        ("set S = {(a, b)}\nP(A[x, y]) = 0.1 for (x, y) in S", "A[b, c]", 0.1),
        ('set S = {a}\nP(A[x, "tea"]) = 0.1 for x in S', "A[b, tea]", 0.1),
        ('set S = {a}\nP(A[x, "tea"]) = 0.1 for x in S', "A[b, milk]", 0.5),
        ("P(A[x]) = 0.1 for x in {a}", "A[b]", 0.5),
        ("set S = {a}\nP(A[x, t]) = 0.1 for x in S for t in 1..", "A[b, 4]", 0.1),
        ("set S = {a}\nP(A[x, t+1]) = 0.1 for x in S for t in 1..", "A[b, 4]", 0.1),
    ],
)
def test_which_sets_grow(text, sentence, prior):
    kb = memory([(sentence, 0.5)], text)
    assert reloaded(kb).P(sentence) == approx(prior)


RULES = """P(W) = {a: 0.2, b: 0.3, c: rest}
P(Old[p]) = 0.3 for p in Person
P(Sick[p] | W = a) = 0.1 for p in Person
P(Sick[p] | W = b) = 0.2 for p in Person
P(Sick[p] | otherwise) = 0.3 for p in Person
Frail[p] := Old[p] and Sick[p] for p in Person
P(Up[p, 0]) = 0.5 for p in Person
P(Up[p, t] | Up[p, t-1]) = 0.9 for p in Person for t in 1..
P(Up[p, t] | not Up[p, t-1]) = 0.2 for p in Person for t in 1..
decide Go in {yes, no}
U(Go, Sick[p]) = 5 for p in Person
"""


@pytest.mark.parametrize(
    "edit",
    [
        "P(Old[p]) = 0.6 for p in Person",
        "P(Old[x]) = 0.6 for x in Person if x != 'bo'",
        "P(Old[x]) = 0.6 for x in Person if x != 'al'",
        "P(Sick[x] | W = b) = 0.7 for x in Person",
        "P(Sick[p] | otherwise) = 0.7 for p in Person",
        "P(Sick[p]) = noisy_or(Old[p]: 0.5, true: 0.1) for p in Person",
        "P(Sick[p] | Old[p]) = 0.7 for p in Person\nP(Sick[x] | not Old[x]) = 0.4 for x in Person",
        "P(Frail[p] | W = a) = 0.7 for p in Person\nP(Frail[p] | otherwise) = 0 for p in Person",
        "Frail[p] := Old[p] or Sick[p] for p in Person",
        "P(Up[p, 0]) = 0.1 for p in Person",
        "P(Up[p, t] | Up[p, t-1]) = 0.6 for p in Person for t in 1..",
        "U(Sick[x], Go) = 7 for x in Person",
    ],
)
def test_a_rule_is_edited_alike_before_and_after_its_set_has_members(edit):
    answers = []
    for members in ("", "bo"):
        kb = probkb.loads(f"set Person = {{{members}}}\n{RULES}")
        kb.edit(edit)
        kb.remember("Old[bo]", 0.7)
        kb = reloaded(kb)
        asked = [kb.P(x) for x in ("Old[bo]", "Sick[bo]", "Frail[bo]", "Up[bo, 2]")]
        answers.append([*asked, kb.decide().utility])
    assert answers[0] == approx(answers[1])


def test_an_edit_of_a_rule_without_members_says_what_it_did():
    kb = probkb.loads("set Person = {}\n" + RULES)
    edit = kb.edit("P(Old[p]) = 0.6 for p in Person\nP(Tall[p]) = 0.6 for p in Person")
    assert (edit.added, edit.changed) == (("Tall[p]",), ("Old[p]",))
    before = kb.source()
    with pytest.raises(ModelError, match="has no members yet"):
        kb.edit("P(Sick[p] | Old[p]) = 0.9 for p in Person")
    assert kb.source() == before


def test_a_newcomer_to_either_of_two_sets_is_refused():
    kb = probkb.loads(
        "set Old = {a}\nset Young = {b}\nP(S[p]) = 0.2 for p in Old\nP(S[p]) = 0.1 for p in Young"
    )
    with pytest.raises(ModelError, match="any of the sets Old, Young"):
        kb.remember("S[c]")
    assert kb.remember("S[b]").p == approx(0.5)


def test_a_sentence_ties_variables_together():
    kb = memory([("A", 0.5), ("B", 0.5), ("A or B", 1, "s"), ("A or Rain", 1)], "P(Rain) = 0")
    assert reloaded(kb).P("B") == approx(0.5) and kb.P("A") == 1
    kb = memory([("A", 0.5), ("B", 0.5), ("A or B", 0.75, "s"), ("B or A", 1, "s")])
    assert reloaded(kb).P("B") == approx(2 / 3)
    kb = memory([("D1+D2 = 4", 1)], "P(D1) = {1..2}\nP(D2) = {1..2}")
    assert reloaded(kb).P("D1 = 2") == 1


def test_facts_and_reports_keep_their_order_and_their_own_lists():
    kb = memory([("A", 0.9, "s")])
    fact = kb.tell("A", probability=0.5)
    assert reloaded(kb).P("A") == approx(0.5)
    kb.remember("A", 0.8, "t")
    assert reloaded(kb).P("A") == approx(0.8)
    assert kb.facts == [fact] and kb.retract(0) == fact
    assert reloaded(kb).P("A") == approx(36 / 37)
    with pytest.raises(UnknownName, match="nothing is told"):
        kb.retract("A")
    with pytest.raises(UnknownName, match="no variable B"):
        kb.tell("B")


def test_a_fact_keeps_its_value_until_it_is_retracted():
    kb = memory([("Home = x", 0.9, "s")])
    kb.tell("Home != x")
    kb.remember("Home = y", 0.9, "s")
    assert reloaded(kb).variables["Home"] == ("y", "x", "other")
    kb.retract(0)
    assert reloaded(kb).variables["Home"] == ("y", "other")


def test_reports_on_steps_in_time():
    kb, told = probkb.load("umbrella"), probkb.load("umbrella")
    kb.remember("Tired", 0.6)
    for t in 1, 2, 9:
        kb.remember(f"Umbrella[{t}]", 0.8)
        told.tell(f"Umbrella[{t}]", likelihood=(4, 1))
    assert reloaded(kb).P("Rain[12] and Tired") == approx(0.6 * told.P("Rain[12]"))
    kb.tell("Tired or Rain[14]"), kb.retract(0), kb.forget("Umbrella[9]")
    assert "Rain[3]" not in reloaded(kb).variables


def test_an_expect_line_sees_the_reports_above_it():
    kb = probkb.loads(
        f"P(R) = 0.5\nexpect P(R) = 0.5\n{memory().source()}expect P(Lives[alice] = berlin) = 9/14"
    )
    kb.remember("R"), kb.remember("Lives[alice] = rome")
    assert kb.check_expectations() and reloaded(kb).check_expectations()
    kb.forget(source="profile")
    assert not kb.check_expectations()


@pytest.mark.parametrize(
    "text",
    [
        "a\ntell B\n",
        'a" at "2020-01-01"\nP(B) = 1 #',
        "# a",
        "a\\",
        "a\rb\u2028c\x00",
        "“a”",
        "'",
        "(",
        "é😀\ud800",
    ],
)
def test_text_stays_text(text, tmp_path):
    kb = memory([("A", 0.9, text), ({text: text}, 0.8, "s")], "P(B) = 0.25\n")
    kb.save(path := tmp_path / "memory.kb")
    assert len(path.read_text("utf-8").splitlines()) == 3
    kb = probkb.load(path)
    assert (kb.P("B"), kb.P({text: text})) == approx((0.25, 0.8))
    assert [each.source for each in kb.forget(source=text)] == [text]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["Alice works at Acme"], r"WorksAt\[alice\] = acme"),
        (["WorksAt(alice, acme)"], r"WorksAt\[alice\] = acme"),
        (["Lives[alice] = New York"], "in quotes"),
        (["Alice and Bob"], r"WorksAt\[alice\] = acme"),
        (["Age[alice] > 30"], "one value"),
        (["true"], "about no variable"),
        (["A", 0], "such as 0.9.*put not before"),
        (["A", 90], "such as 0.9 for 90%"),
        (["A", float("nan")], "such as 0.9"),
        (["A", True], "such as 0.9"),
        (["A", "high"], "such as 0.9"),
        (["A", 0.9, 7], "a source is text"),
        (["A", 0.9, "s", "yesterday"], "2027-01-03"),
        (["A", 0.9, "s" * 10_000], "10,000 characters"),
        (["Lives[alice]"], "cannot both"),
        (["Likes[alice, tea] = often"], "cannot both"),
        (["Lives[alice] = true"], "cannot both"),
        *(([f"Down[{x}]"], "in quotes") for x in ["10.0.0.1", "2024-12-25", "007", "web-1"]),
        (["Likes[alice, tea] or Likes[dave, tea]"], r"no variable Likes\[dave, tea\]"),
        (["Lives[alice] = other"], "nobody has reported"),
        (["Sky = green"], "its states are.*edit the statement"),
        (["Sky = green", 0.9, "eye", "2001-01-01"], "its states are"),
        (["f"], "is a param"),
        (["sky"], "differ only in case"),
    ],
)
def test_a_bad_report_says_what_would_work_and_changes_nothing(arguments, words):
    text = "param f = 0.1\nP(Sky) = {blue, grey}\n" + "P(sky) = f\n" * (arguments == ["sky"])
    kb = memory([*EXAMPLE, *[("Sky = blue", 0.9, "eye")] * (arguments != ["sky"])], text)
    before = kb.source()
    with pytest.raises(ProbKBError, match=words):
        kb.remember(*arguments)
    assert kb.source() == before


def test_an_unknown_name_in_a_question_gets_advice():
    with pytest.raises(UnknownName, match=r"no report about it: did you mean Lives\[alice\]"):
        memory().P("Lives[alise] = berlin")


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("remember A confidence 0.9", ParseError),
        ('remember A confidence 2 at "2020-01-01"', ModelError),
        ('remember A[*] at "2020-01-01"', ModelError),
        ('remember A[i] at "2020-01-01" for i in 1..2', ModelError),
        ('remember B = z at "2020-01-01"', UnknownName),
        (f'remember A source "{"s" * 10_000}" at "2020-01-01"', TooLarge),
    ],
)
def test_a_bad_line_is_shown(line, kind):
    with pytest.raises(kind, match=line[:10]):
        probkb.loads(f"P(B) = 0.5\n{line}\n")


def test_lines_typed_by_hand_stay_as_they_are():
    text = "REMEMBER A at 2020-01-01 source bob confidence 80% # bob\r\n# mine\r\nremember := A\r\n"
    kb = probkb.loads(text)
    assert kb.P("remember") == approx(0.8) and kb.source() == text
    kb.remember("not A", source="ann", at="2020-01-02T00:00Z")
    assert (
        kb.source()
        == text + 'remember not A confidence 0.9 source "ann" at "2020-01-02T00:00:00Z"\r\n'
    )
    kb.forget(source="bob")
    assert kb.source().startswith("# mine\r\nremember := A\r\nremember not A")


def test_another_format_takes_reports_as_facts(tmp_path):
    kb = memory([("Home = x", 0.9)])
    with pytest.raises(ModelError, match="cannot hold these facts"):
        kb.save(tmp_path / "memory.bif")
    for name in "memory.bif", "memory.kb":
        kb.save(tmp_path / name, drop=["facts"])
        assert probkb.load(tmp_path / name).P("Home = x") == 0.5


def test_a_model_without_text_keeps_reports_and_rules(tmp_path):
    probkb.load("burglary").save(tmp_path / "burglary.bif")
    kb = probkb.load(tmp_path / "burglary.bif")
    kb.remember("JohnCalls"), kb.remember("Away", 0.7), kb.tell("Away or Alarm")
    reloaded(kb).edit("Worry := Away and Alarm")
    assert "P(Away" not in kb.source()
    assert reloaded(kb.reorder([*kb.variables][::-1])).P("Away") == approx(kb.P("Away"))


def test_copies_go_their_own_ways():
    kb = memory()
    for other in copy.copy(kb), copy.deepcopy(kb), pickle.loads(pickle.dumps(kb)):
        other.remember("Lives[alice] = rome", source="other")
        assert other.P("Lives[alice] = berlin") < kb.P("Lives[alice] = berlin") == approx(9 / 14)
