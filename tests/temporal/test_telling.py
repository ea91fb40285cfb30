"""Telling steps one by one costs little, and shows no step that nobody has mentioned."""

import pickle

import pytest

import probkb
from probkb.engine.encoding import factor_graph


def test_steps_told_in_order_do_not_start_the_engine_afresh(monkeypatch):
    made, make = [], factor_graph.Factors.__init__

    def counted(self, sizes=(), factors=(), params=()):
        made.append(len(factors))
        make(self, sizes, factors, params)

    monkeypatch.setattr(factor_graph.Factors, "__init__", counted)
    kb, seen = probkb.load("umbrella"), [t % 3 > 0 for t in range(1, 201)]
    answers = []
    for t, umbrella in enumerate(seen, 1):
        kb.tell({f"Umbrella[{t}]": umbrella})
        answers.append(kb.P(f"Rain[{t}]"))
    assert sum(made) < 10 * 400
    assert answers == pytest.approx(
        probkb.load("umbrella").filter({"Umbrella": seen})["Rain"][True]
    )


@pytest.mark.parametrize("more", ["", "U(Rain[t]) = -1 for t in 1..\ndecide D in {a, b}"])
def test_spare_steps_never_show(more):
    kb = probkb.loads(probkb.load("umbrella").source() + more)
    for t in range(1, 6):
        kb.tell(f"Umbrella[{t}]")
    fresh = probkb.loads(kb.source())
    for each in kb, pickle.loads(pickle.dumps(kb)):
        assert each.variables == fresh.variables and repr(each)[-25:] == repr(fresh)[-25:]
        assert each.P("all(Rain[*])", exact=True) == fresh.P("all(Rain[*])", exact=True)
        assert not more or each.decide(exact=True).utility == fresh.decide(exact=True).utility
    kb.retract(-1)
    assert list(kb.variables)[-1] == "Umbrella[4]"


def test_steps_that_have_no_meaning_are_not_reached_early():
    kb = probkb.loads("P(A[t]) = t / 10 for t in 1..")
    for t in range(1, 11):
        kb.tell(f"A[{t}]")
    with pytest.raises(probkb.ModelError, match="from 0 to 1"):
        kb.tell("A[11]")
