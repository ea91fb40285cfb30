"""`do( … )` inside `P( … )`, in questions and claims."""

import pickle

import pytest

import probkb
from probkb.logic.convert import as_question


def table(child, *parents, start=1):
    rows = []
    for i in range(2 ** len(parents)):
        case = ", ".join("not " * (i >> k & 1) + x for k, x in enumerate(parents))
        rows.append(f"P({child}{case and ' | '}{case}) = {(start + 3 * i * i + i) % 9 + 1}/11\n")
    return "".join(rows)


CONFOUNDED = table("Z") + table("X", "Z") + table("Y", "X", "Z", start=4) + table("C", "X", "Y")
MEDIATED = table("U") + table("X", "U") + table("M", "X", start=2) + table("Y", "M", "U")


def adjusted(z):
    return f"P(Y | do(X)) = P(Y | X, {z}) P({z}) + P(Y | X, not {z}) P(not {z})"


def test_the_back_door_formula(without_z3):
    kb = probkb.loads(CONFOUNDED)
    assert kb.prove(adjusted("Z"), any_numbers=True)
    assert kb.prove("P(Y | do(X), Z) = P(Y | X, Z)", any_numbers=True)
    assert kb.prove("P(Y | do(X)) = P(Y | X)", any_numbers=True).status == "refuted"


def test_adjusting_for_a_collider_is_refuted(without_z3):
    kb = probkb.loads(table("X") + table("Y", "X") + table("C", "X", "Y"))
    assert kb.prove("P(Y | do(X)) = P(Y | X)", any_numbers=True)
    found = kb.prove(adjusted("C"), any_numbers=True).counterexample
    assert found.P("Y", do="X", exact=True) != found.ask(adjusted("C").split("=")[1], exact=True)
    assert found.check_expectations()


def test_the_front_door_formula(without_z3):
    parts = (
        f"P({m} | X) (P(Y | {m}, X) P(X) + P(Y | {m}, not X) P(not X))" for m in ("M", "not M")
    )
    claim = "P(Y | do(X)) = " + " + ".join(parts)
    assert probkb.loads(MEDIATED).prove(claim, any_numbers=True)
    direct = MEDIATED.replace(table("Y", "M", "U"), table("Y", "M", "U", "X"))
    assert probkb.loads(direct).prove(claim, any_numbers=True).status == "refuted"


def test_a_condition_is_possible_after_the_intervention():
    kb = probkb.loads("P(X) = 0\nY := X\nP(Z) = 0.3")
    assert kb.prove("P(Z | do(X), Y) = 0.3").provisos == ("P(Y given do(X)) > 0",)
    with pytest.raises(probkb.ModelError, match="nothing to prove"):
        kb.prove("P(Z | do(not X), Y) = 0.3")


@pytest.mark.parametrize("exact", [False, True])
def test_it_is_the_same_as_passing_do(exact):
    kb = probkb.loads(CONFOUNDED + "P(D | Y) = {1: 0.5, 2: 0.5}\nP(D | not Y) = {1: 0.1, 2: 0.9}")
    wanted = kb.P("Y", "C", do="X, not Z", exact=exact)
    for text in "P(Y | do(X, not Z), C)", "P(Y | C and do(X), do (not Z))":
        assert kb.ask(text, exact=exact) == kb.P(text, exact=exact) == wanted
    assert kb.ask("Y given do(X)", "C", do="not Z", exact=exact) == wanted
    assert kb.P("Y given do(X)", exact=exact, engine="worlds") == pytest.approx(kb.P("Y", do="X"))
    assert dict(kb.ask("P(D | do(X))", exact=exact)) == dict(kb.ask("P(D)", do="X", exact=exact))
    for word in "E", "Var":
        found = kb.ask(f"{word}(D | do(X), C)", exact=exact)
        assert found == pytest.approx(kb.ask(f"{word}(D | C)", do="X", exact=exact))
    assert kb.ask("I(Y; C | do(X))") == pytest.approx(kb.ask("I(Y; C)", do="X"))
    assert kb.ask("H(Y | do(X), Z)") == pytest.approx(kb.ask("H(Y | Z)", do="X"))
    inside = kb.explain("P(Y | do(X), C)", exact=exact)
    outside = kb.explain("P(Y | C)", do="X", exact=exact)
    assert (inside.steps, inside.influences) == (outside.steps, outside.influences)
    assert (
        kb.explain("P(D | do(X))", exact=exact).steps
        == kb.explain("P(D)", do="X", exact=exact).steps
    )


def test_an_effect_is_explained_and_has_slopes():
    kb, effect = probkb.loads(CONFOUNDED), "P(Y | do(X), C) - P(Y | C)"
    assert kb.explain(effect).value == pytest.approx(kb.P("Y", "C", do="X") - kb.P("Y", "C"))
    (moved,) = kb.explain(effect).influences
    assert moved.without == pytest.approx(kb.P("Y", do="X") - kb.P("Y"))
    slopes = {e.name: -e.slope for e in kb.sensitivity("P(Y | C)", k=99)}
    for entry in kb.sensitivity("P(Y | C)", do="X", k=99):
        slopes[entry.name] += entry.slope
    assert {e.name: e.slope for e in kb.sensitivity(effect, k=99)} == pytest.approx(slopes)


@pytest.mark.parametrize(
    "question", ["P(do(X))", "P(Y, do(X))", "P(Y | Z or do(X))", "P(Y | not do(X))", "Y or do(X)"]
)
def test_an_intervention_is_no_sentence(question):
    with pytest.raises(probkb.ParseError, match="intervention"):
        probkb.loads(CONFOUNDED).ask(question)


def test_it_prints_and_pickles():
    question = as_question("P(Y | do(X = a, not W), Z)")
    assert as_question(str(question)) == question == pickle.loads(pickle.dumps(question))


def test_an_inline_do_is_the_calls_do():
    kb, inline = probkb.load("burglary"), "P(JohnCalls | do(Alarm), MaryCalls)"
    apart = {"given": "MaryCalls", "do": "Alarm"}
    assert kb.estimate(inline).value == kb.estimate("JohnCalls", **apart).value
    assert [w.p for w in kb.worlds(inline)] == [w.p for w in kb.worlds("JohnCalls", **apart)]
    assert kb.importance(inline).to_json() == kb.importance("JohnCalls", **apart).to_json()
