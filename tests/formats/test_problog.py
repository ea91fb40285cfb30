"""Programs of each kind in ProbLog's tutorial, against ProbLog's own answers."""

from fractions import Fraction

import pytest
from pytest import approx

import probkb
from probkb import ModelError, ProbKBError

problog = pytest.importorskip("problog", reason="problog comes with its own extra")

LINKS = """0.6::link(1,2). 0.3::link(1,3). 0.5::link(2,3).
    0.4::link(3,2). 0.8::link(3,4). 0.2::link(4,1).\n"""
PROGRAMS = {
    "smokers": """
        person(ann). person(bob). person(cy). person(di).
        knows(ann,bob). knows(bob,cy). knows(cy,ann). knows(cy,di).
        friend(X,Y) :- knows(X,Y). friend(X,Y) :- knows(Y,X).
        0.25::stressed(X) :- person(X).
        smokes(X) :- stressed(X).
        0.35::smokes(X) :- friend(X,Y), smokes(Y).
        0.5::coughs(X) :- smokes(X). 0.05::coughs(X) :- person(X).
        evidence(coughs(di)). evidence(stressed(cy), false).
        query(smokes(_)). query(coughs(ann)).""",
    "paths": LINKS
    + """
        way(X,Y) :- link(X,Y). way(X,Y) :- link(X,Z), way(Z,Y).
        query(way(1,_)). query(way(4,4)). query(way(1,9)).""",
    "doubly recursive paths": """
        0.6::link(1,2). 0.5::link(2,1). 0.8::link(2,3).
        way(X,Y) :- link(X,Y). way(X,Y) :- way(X,Z), way(Z,Y).
        query(way(1,1)). query(way(1,3)).""",
    "annotated disjunctions": """
        1/3::door(1); 1/3::door(2); 1/3::door(3).
        0.2::sky(grey); 0.5::sky(blue).
        0.7::mood(low); 0.1::mood(high) :- sky(grey).
        0.1::mood(low); 0.8::mood(high) :- sky(blue), \\+ door(2).
        0.2::twice; 0.3::twice; 0.1::other.
        both :- mood(high), (door(1); door(2)).
        query(mood(_)). query(both). query(door(3)). query(twice).""",
    "a pedigree": """
        founder(eve). founder(sam). founder(lee). parents(kim,eve,sam). parents(joe,kim,lee).
        side(m). side(f).
        0.25::gene(P,S,a); 0.1::gene(P,S,b); 0.65::gene(P,S,o) :- founder(P), side(S).
        0.5::takes(P,S,m); 0.5::takes(P,S,f) :- parents(P,_,_), side(S).
        gene(P,m,G) :- parents(P,M,_), takes(P,m,S), gene(M,S,G).
        gene(P,f,G) :- parents(P,_,F), takes(P,f,S), gene(F,S,G).
        has(P,G) :- gene(P,_,G).
        group(P,ab) :- has(P,a), has(P,b).
        group(P,a) :- has(P,a), \\+ has(P,b).
        group(P,b) :- has(P,b), \\+ has(P,a).
        group(P,o) :- gene(P,m,o), gene(P,f,o).
        evidence(group(joe,ab)). evidence(group(eve,o)).
        query(group(sam,_)). query(group(kim,_)).""",
    "a hidden Markov model": """
        0.6::state(0,calm); 0.4::state(0,storm).
        0.8::state(T,calm); 0.2::state(T,storm) :- T > 0, S is T - 1, state(S,calm).
        0.3::state(T,calm); 0.7::state(T,storm) :- T > 0, S is T - 1, state(S,storm).
        0.1::late(T) :- state(T,calm). 0.75::late(T) :- state(T,storm).
        evidence(late(1)). evidence(late(2)). evidence(\\+ late(4)).
        query(state(T,storm)) :- between(0,6,T).""",
    "negation": """
        0.3::rain. 0.6::hose. 0.5::roof. 0.5::roof.
        wet :- rain, \\+ roof. 0.9::wet :- hose. dry :- \\+ wet. never :- fail. always.
        0.4::\\+ fine :- rain. 0.8::fine.
        query(dry). query(\\+ rain). query(never). query(always). query(roof). query(fine).""",
    "evidence": """
        0.02::fault. 0.1::noise. sure.
        0.9::alarm :- fault. 0.3::alarm :- noise. 0.7::page :- alarm.
        evidence(page, true). evidence(noise, false). evidence(sure).
        evidence(\\+ none). none :- fail.
        query(fault). query(page).""",
    "lists and computed probabilities": """
        :- use_module(library(lists)).
        weight(tent,4). weight(pan,2). weight('rain coat',3).
        P::packed(I) :- weight(I,W), P is 1/W.
        total([],0).
        total([I|R],T) :- total(R,S), weight(I,W), (packed(I), T is S + W; \\+ packed(I), T = S).
        heavy(L) :- total(L,T), T > 4.
        query(heavy([tent,pan,'rain coat'])). query(packed(X)) :- member(X,[pan]).""",
}


@pytest.mark.parametrize("kind", PROGRAMS)
def test_it_gives_problogs_answers_before_and_after_saving(kind, tmp_path):
    program = problog.program.PrologString(PROGRAMS[kind])
    answers = problog.get_evaluatable().create_from(program).evaluate()
    right = {str(atom): p for atom, p in answers.items()}
    kb = probkb.from_problog(PROGRAMS[kind])
    kb.save(tmp_path / "program.kb")
    for each in kb, probkb.load(tmp_path / "program.kb"):
        assert right and {name: each.P({name: True}) for name in right} == approx(right, abs=1e-9)


def test_variables_are_the_programs_own_atoms():
    kb = probkb.from_problog(PROGRAMS["smokers"])
    assert {name.partition("(")[0] for name in kb.variables} == {"stressed", "smokes", "coughs"}
    assert kb.P("smokes(ann) and not stressed(ann)") == kb.P('"smokes(ann)", not "stressed(ann)"')
    packing = probkb.from_problog(
        "P::has(I) :- P is 1/I. x :- has(2), has(4). query(x). query(has(2))."
    )
    assert set(packing.variables) == {"has(2)", "has(4)", "x"}
    dice = probkb.from_problog("0.2::sum(7). query(sum(7)).")
    assert dice.P("sum(7)") == dice.ask("sum(7)") == 0.2
    doors = probkb.from_problog(PROGRAMS["annotated disjunctions"])
    assert doors.P("door(3)", exact=True) == Fraction(1, 3)


@pytest.mark.parametrize(
    ("program", "fault"),
    [
        ("0.5::a. b :- a, \\+ c. c :- b. query(c).", "cycle"),
        ("0.5::a. query(b).", "ProbLog cannot ground.*b/0"),
        ("0.5::a query(a).", "ProbLog cannot ground"),
        ("0.5::a.", r"add a line such as query"),
        ("t(0.5)::a. query(a).", "to be learned"),
        ("1.5::a. query(a).", "1.5"),
        ("0.7::a; 0.6::b. query(a). query(b).", "1.3"),
    ],
)
def test_a_bad_program_is_an_error(program, fault):
    with pytest.raises(ModelError, match=fault):
        probkb.from_problog(program)


def test_load_never_runs_a_program(tmp_path):
    (tmp_path / "program.pl").write_text("0.5::a. query(a).")
    with pytest.raises(ProbKBError, match="format is unknown"):
        probkb.load(tmp_path / "program.pl")
