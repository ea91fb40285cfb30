"""Learning a structure, against scores that are summed here over every graph."""

import json
import math
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import probkb
from probkb import ModelError, UnknownName
from probkb.data.structure.scores import Sample, Scores
from probkb.tuning import TUNING
from tests.data.support import blanked, chain, command


def learn(table, notices=None, **options):
    return probkb.learn(table, notify=([] if notices is None else notices).append, **options)


def arcs(kb):
    return {(parent, name) for name in kb.variables for parent in kb.parents(name)}


def edges(kb):
    return {"".join(sorted(arc)) for arc in arcs(kb)}


def family_score(columns, name, parents, score):
    rows = list(zip(*(columns[each] for each in (*parents, name))))
    cells, totals = Counter(rows), Counter(row[:-1] for row in rows)
    r, q = len(set(columns[name])), math.prod(len(set(columns[p])) for p in parents)
    if score == "bic":
        fit = sum(n * math.log(n / totals[cell[:-1]]) for cell, n in cells.items())
        return fit - math.log(len(rows)) / 2 * q * (r - 1)
    gain = sum(math.lgamma(n + 1 / q / r) - math.lgamma(1 / q / r) for n in cells.values())
    return gain - sum(math.lgamma(n + 1 / q) - math.lgamma(1 / q) for n in totals.values())


def tangled(seed, names="ABCD", rows=300):
    random, columns = np.random.default_rng(seed), {}
    for name in names:
        causes = sum(c * random.integers(0, 2) for c in columns.values())
        noisy = np.where(random.random(rows) < 0.3, random.integers(0, 3, rows), 0)
        columns[name] = np.minimum(causes + noisy + random.integers(0, 2, rows), 3) % 3
    return {name: column.tolist() for name, column in columns.items()}


def birds(rows=200, seed=0):
    random = np.random.default_rng(seed)
    large = random.random(rows) < 0.5
    return {
        "Kind": np.where(large, "large", "small").tolist(),
        "Mass": random.normal(30 + 20 * large, 4).round(1).tolist(),
        "Span": random.normal(200 + 80 * large, 20).astype(int).tolist(),
    }


@pytest.mark.parametrize("score", ["bic", "bdeu"])
@pytest.mark.parametrize("compiled", [False, True])
def test_family_scores_are_the_textbook_ones(score, compiled, monkeypatch):
    monkeypatch.setattr(TUNING, "compiled", compiled)
    columns = dict(enumerate(tangled(1, "ABCDEFGH", 600).values()))
    codes = np.array([np.unique(own, return_inverse=True)[1] for own in columns.values()])
    scores = Scores(Sample(codes, (codes.max(axis=1) + 1).tolist(), None), score)
    for count in range(6):  # by bit sets and then, as the table grows, by rows
        found = scores.adding(7, (1 << count) - 1, np.array([5, 6]))
        wanted = [family_score(columns, 7, [*range(count), x], score) for x in (5, 6)]
        assert found == pytest.approx(wanted)


@pytest.mark.parametrize("score", ["bic", "bdeu"])
@pytest.mark.parametrize("seed", range(4))
def test_the_best_of_all_small_graphs_is_found(seed, score):
    columns = tangled(seed)
    choices = {
        name: {
            own: family_score(columns, name, own, score)
            for k in range(4)
            for own in combinations([other for other in columns if other != name], k)
        }
        for name in columns
    }
    best = -math.inf
    for graph in product(*choices.values()):
        try:
            TopologicalSorter(dict(zip(columns, graph))).prepare()
        except CycleError:
            continue
        best = max(best, sum(choices[name][own] for name, own in zip(columns, graph)))
    kb = learn(columns, score=score)
    assert sum(choices[n][tuple(kb.parents(n))] for n in columns) == pytest.approx(best)


@pytest.mark.parametrize("search", ["greedy", "orderings"])
@pytest.mark.parametrize("seed", range(5))
def test_constraints_hold_and_a_seed_repeats(seed, search):
    columns = tangled(seed, "ABCDEF")
    options = {"require": "F -> A -> C", "forbid": [("A", "B"), "b -> a"], "max_parents": 2}
    kb = learn(columns, search=search, seed=seed, **options)
    assert {("F", "A"), ("A", "C")} <= arcs(kb) and "AB" not in edges(kb)
    assert max(len(kb.parents(name)) for name in columns) <= 2
    assert arcs(kb) == arcs(learn(columns, search=search, seed=seed, **options))


def test_rows_with_gaps_are_used_though_none_is_complete():
    columns = {name: list(own) for name, own in chain().sample(3000, seed=1).columns.items()}
    for i, name in enumerate(columns):
        columns[name][i::3] = [None] * 1000
    kb = learn(columns)
    assert edges(kb) == {"AB", "BC"}
    assert kb.P("B = yes given A = yes") == pytest.approx(0.8, abs=0.06)


def test_an_arrow_too_weak_for_a_sample_of_many_rows_is_found():
    a, b = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [125_800, 124_200, 124_200, 125_800], axis=1)
    assert edges(learn({"A": a, "B": b})) == {"AB"}


def test_gaps_make_up_no_arrows():
    random = np.random.default_rng(0)
    assert not arcs(learn(blanked({n: random.integers(0, 3, 600) for n in "ABCD"}, 0.3)))


@pytest.mark.parametrize("share", [0, 0.2])
def test_a_weighted_table_learns_what_its_rows_do(share):
    rows = pd.DataFrame(blanked(chain().sample(2000, seed=2).columns, share))
    counted = rows.value_counts(dropna=False).reset_index(name="Count")
    one, other = learn(rows), learn(counted, weights="count")
    assert edges(one) == edges(other) == {"AB", "BC"}
    assert one.P("A = yes, C = no") == pytest.approx(other.P("A = yes, C = no"), abs=2e-3)


def test_dask_gives_what_memory_gives():
    dd = pytest.importorskip("dask.dataframe")
    rows = pd.DataFrame(birds()).assign(Id=range(200))
    one, spread = learn(rows, target="Kind"), dd.from_pandas(rows, npartitions=3)
    other = learn(spread, target="Kind")
    found = other.predict(spread, "Kind", ignore=["Id"]).array
    assert found == pytest.approx(one.predict(rows, "Kind", ignore=["Id"]).array)
    measured = [one.evaluate(each, "Kind", ignore=["Id"]) for each in (rows, spread)]
    assert measured[0].confusion == measured[1].confusion


def test_a_graph_is_narrowed_until_it_can_be_asked():
    columns, notices = tangled(3, "ABCDEFGH", 3000), []
    kb = learn(columns, notices, limits=probkb.Limits(memory=128 * 27), require="A -> B")
    assert ("A", "B") in arcs(kb) < arcs(learn(columns, require="A -> B"))
    assert max(len(kb.parents(name)) for name in columns) <= 2 and "weakest" in notices[-1]


def test_a_classifier_is_a_tree_below_its_target_and_has_no_zeros():
    random = np.random.default_rng(0)
    a, b, c = random.integers(0, 2, (3, 400))
    kb = learn({"A": a, "B": b, "C": c, "Odd": a ^ b}, target="odd")
    assert edges(kb) == {"AOdd", "BOdd", "COdd", "AB"} and not kb.parents("Odd")
    assert 0 < kb.P("Odd = 1 given A = 1, B = 1") < 0.05


def test_a_density_is_a_leaf():
    kb = learn(birds(), target="Kind", densities={"mass": "Normal"})
    assert arcs(kb) == {("Kind", "Mass"), ("Kind", "Span")}
    assert kb.evaluate(birds(seed=1), "Kind").accuracy > 0.95


def test_columns_that_say_nothing_of_new_rows_are_left_out():
    useless = {
        "Ring": range(1000, 1200),
        "Note": [f"seen by the gate, {i // 3 * 2 + i % 2}" for i in range(200)],
        "Site": ["north"] * 200,
        "Sex": [None] * 200,
        "Price": [7 * i * i for i in range(200)],
    }
    kb = learn(birds() | useless, notices := [])
    assert list(kb.variables) == ["Kind", "Mass", "Span", "Price"]
    assert [notice.partition(". ")[0] for notice in notices[:4]] == [
        "left out as an identifier: Ring",
        "left out as an identifier or free text: Note",
        "left out as constant: Site",
        "left out as empty: Sex",
    ]
    assert "Ring" in learn(birds() | useless, bins={"Ring": 2}).variables


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Knd"}, "no column Knd: did you mean Kind"),
        ({"target": "Site"}, "target Site is constant"),
        ({"target": "Kind", "ignore": ["Kind"]}, "Kind cannot be a variable"),
        ({"target": "Mass", "densities": {"Mass": "Normal"}}, "needs states or bins"),
        ({"require": "Kind -> Mass -> Span -> Kind"}, "cycle"),
        ({"require": "Kind -> Mass", "forbid": "Kind -> Mass"}, "both required and forbidden"),
        ({"require": "Kind -> Mass <- Span", "max_parents": 1}, "Mass must have 2 parents"),
        ({"require": ("Kind", "Mass")}, "require lists arrows"),
        ({"weights": "Debt"}, "row 1: the weight in column Debt is -1"),
        ({"score": "aic"}, "score is one of bic, bdeu"),
        ({"ignore": ["Kind", "Mass", "Span"]}, "no column to learn from"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((ModelError, UnknownName), match=message):
        learn(birds() | {"Site": ["north"] * 200, "Debt": [-1] * 200}, **options)


def test_a_word_among_measurements_is_an_error():
    rows = birds()
    rows["Span"][7] = "lost"
    with pytest.raises(UnknownName, match=r"row 8.*lost"):
        learn(rows)
    assert "Span" in learn(rows, missing=["lost"]).variables


@pytest.mark.parametrize("title", ["", "Birds\n\n", "Birds, 2024\n"])
def test_the_header_is_found_without_names_to_look_for(title, tmp_path):
    rows = pd.DataFrame(birds()).astype({"Span": float})
    (tmp_path / "t.csv").write_text(title + rows.to_csv(sep=";", decimal=",", index=False))
    found = learn(tmp_path / "t.csv").predict(rows, "Kind").array
    assert found == pytest.approx(learn(rows).predict(rows, "Kind").array)


def test_from_a_workbook_to_a_tested_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(birds()).to_excel("birds.xlsx")
    held = pd.DataFrame(birds(seed=1))
    held.loc[0], held.loc[1] = ("large", 900.5, 9000), ("small", -1.0, 0)
    held.to_csv("held.csv", index=False)
    status, out, _ = command(capsys, "learn", "birds.xlsx", "--target", "Kind", "-o", "m.kb")
    assert status == 0 and "not causes" in out and "wrote m.kb: 2 arrows" in out
    measured = json.loads(command(capsys, "evaluate", "m.kb", "held.csv", "Kind", "--json")[1])
    assert measured["cases"] == 200 and measured["accuracy"] > 0.9
    assert probkb.load("m.kb").P("Kind = large given Mass = 77.7") > 0.9


@pytest.mark.parametrize("name", ["wine", "breast_cancer"])
def test_as_accurate_as_gaussian_naive_bayes(name):
    datasets = pytest.importorskip("sklearn.datasets")
    from sklearn.model_selection import StratifiedKFold
    from sklearn.naive_bayes import GaussianNB

    data, ours, theirs = getattr(datasets, f"load_{name}")(as_frame=True), [], []
    x, y = data.data, data.target
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x, y):
        kb = learn(data.frame.iloc[train], target="target")
        ours.append(kb.evaluate(data.frame.iloc[test], "target").accuracy)
        theirs.append(GaussianNB().fit(x.iloc[train], y[train]).score(x.iloc[test], y[test]))
    assert np.mean(ours) > np.mean(theirs) - 0.03


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_parents_that_matter_only_together_are_found(gaps, noise):
    random = np.random.default_rng(0)
    table = {name: random.random(1000) < 0.5 for name in "ABCDE"}
    table["J"] = table["A"] ^ table["B"] ^ (random.random(1000) < noise)
    table["K"] = table["J"] ^ (random.random(1000) < 0.1)
    masked = {name: np.ma.array(x, mask=random.random(1000) < gaps) for name, x in table.items()}
    kb = probkb.learn(masked)
    assert kb.P("J", "A and not B") == pytest.approx(1 - noise, abs=0.06)
    assert kb.P("J", "A and B") == pytest.approx(noise, abs=0.06)


def test_a_pair_of_parents_keeps_to_the_constraints():
    a, b = np.random.default_rng(0).random((2, 1000)) < 0.5
    table = {"A": a, "B": b, "J": a ^ b}
    assert not any(map(probkb.learn(table, max_parents=1).parents, table))
    assert probkb.learn(table, forbid="J -> A; J -> B").parents("J") == ("A", "B")
