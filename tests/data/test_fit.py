"""Fitting by counts and by EM."""

import itertools
import math
import pickle
import warnings
from collections import Counter
from random import Random

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sympy import Rational

import probkb
from probkb import ImpossibleEvidence, Limits, ModelError, ParseError, TooLarge, UnknownName
from probkb.data.parameters.arrows import is_arrows, read_arrows
from probkb.data.parameters.fitting import fitted
from probkb.formats.files import write_text
from probkb.tuning import tuned
from tests import random_models
from tests.data.support import blanked, chain, observed, plans_made
from tests.random_models import random_kb
from tests.support import case, needs_shared


def fit(structure, table, **options):
    """The fitted knowledge base, and the notices."""
    notices = []
    return probkb.fit(structure, table, notify=notices.append, **options), notices


def numbers(kb):
    return [table.numbers.floats for table in kb.network.cpds]


def saved(name, tmp_path):
    (path := tmp_path / "cases.csv").write_text(case(name)["csv"])
    return path


@needs_shared
def test_reported_unseen_parents(tmp_path):
    path = saved("fit-unseen-parent-combination", tmp_path)
    for smoothing, expected in (0, Rational(1, 3)), (1, Rational(2, 5)):
        with pytest.warns(UserWarning, match=r"Defect given \(Shift = night, Line = b\)"):
            kb = probkb.fit("Shift -> Defect <- Line", path, smoothing=smoothing)
        assert kb.P("Defect", "Shift = day, Line = a", exact=True) == expected
        assert kb.P("Defect", "Shift = night, Line = b", exact=True) == Rational(1, 2)


@needs_shared
def test_reported_one_state_column(tmp_path):
    path = saved("fit-one-state-column", tmp_path)
    kb, _ = fit("Site -> Pass", path)
    assert (kb.variables["Site"], kb.P("Site = north"), kb.P("Pass")) == (("north",), 1, 0.75)
    kb, _ = fit("Site -> Pass", path, states={"Site": ["north", "south"]})
    assert (kb.P("Site = south"), kb.P("Pass"), len(numbers(kb)[1])) == (0, 0.75, 2)


@needs_shared
def test_reported_states_named_na_and_none(tmp_path):
    path = saved("fit-states-named-na-none", tmp_path)
    with pytest.raises(ModelError, match="Region has NA among other words"):
        fit("Region -> Cover", path)
    kb, _ = fit(
        "Region -> Cover", path, states={"Region": set(pd.read_csv(path, na_filter=False).Region)}
    )
    assert kb.P("Region = NA", exact=True) == Rational(3, 5)
    assert kb.P("Cover = None", "Region = NA", exact=True) == Rational(2, 3)


def step_by_worlds(kb, rows, smoothing):
    """One step of EM, by the sum over worlds. A gap with nothing observed below it is left out."""
    network, counts = kb.network, Counter()
    for row in map(observed, rows):
        needed = network.ancestors(map(network.index, row))
        for world in kb.worlds(given=row or None):
            for name in (network.variables[v].name for v in needed):
                counts[name, *(world[x] for x in (*kb.parents(name), name))] += world.p
    for name, states in kb.variables.items():
        cases = itertools.product(*(kb.variables[parent] for parent in kb.parents(name)))
        table = np.array([[counts[name, *case, s] for s in states] for case in cases]) + smoothing
        table[table.sum(axis=1) == 0] = 1
        yield table / table.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(12))
def test_counts_are_exact(seed, tune):
    tune(cells_a_part=1)
    truth, smoothing = random_kb(Random(seed)), [0, 0.5][seed % 2]
    samples = truth.sample(1100 if seed == 0 else 40, seed=seed)
    kb, _ = fit(truth, samples, smoothing=smoothing)
    for ours, theirs in zip(numbers(kb), step_by_worlds(truth, samples, smoothing)):
        assert ours == approx(theirs)
    for copy in (
        probkb.loads(write_text(kb.document)),
        pickle.loads(pickle.dumps(kb)),
    ):
        assert copy.P(samples[0], exact=True) == kb.P(samples[0], exact=True)


@pytest.mark.parametrize("seed", range(12))
def test_em_climbs_to_a_fixed_point_of_the_sum_over_worlds(seed):
    truth, smoothing = random_kb(Random(seed), 5), [0, 0.5][seed % 2]
    columns = blanked(truth.sample(40, seed=seed).columns, 0.3, seed)
    if seed % 3 == 0:
        del columns["V0"]

    def score(kb):
        penalty = smoothing and smoothing * sum(np.log(table).sum() for table in numbers(kb))
        return kb.score(columns, log=True).sum() + penalty

    with tuned(compiled=seed % 4 != 0):
        steps = [fit(truth, columns, smoothing=smoothing, iterations=n)[0] for n in (1, 2, 3, 4, 8)]
    with tuned(compiled=True):
        steps.append(fit(truth, columns, smoothing=smoothing, tolerance=1e-9, iterations=900)[0])
    assert np.diff(list(map(score, steps))).min() > -1e-9
    if smoothing:  # without it, a row that no case needs may be anything
        rows = [dict(zip(columns, row)) for row in zip(*columns.values())]
        for ours, theirs in zip(numbers(steps[-1]), step_by_worlds(steps[-1], rows, smoothing)):
            assert ours == approx(theirs, abs=2e-4)


def test_em_recovers_a_network_with_a_fifth_of_the_cells_blank():
    truth = random_models.grid(3, Random(3))
    columns = blanked(truth.sample(30_000, seed=0).columns, 0.2)
    with tuned(compiled=True):
        kb, notices = fit(truth, columns)
    assert notices == []
    assert max(abs(a - b).max() for a, b in zip(numbers(kb), numbers(truth))) < 0.05
    assert kb.score(columns, log=True).sum() > truth.score(columns, log=True).sum()


def test_em_is_not_fooled_by_gaps_that_depend_on_other_cells():
    rows = [("y", "y")] * 2 + [(None, "y")] * 6 + [("n", "n")] * 2
    kb, _ = fit("A -> B", [dict(zip("AB", row)) for row in rows], tolerance=1e-12)
    assert kb.P("A") == approx(0.8, abs=1e-6)


def test_em_in_slices_and_by_pattern_of_gaps(monkeypatch, tune):
    truth = random_models.grid(8, Random(0))
    columns = blanked(truth.sample(6, seed=0).columns, 0.4)
    columns["G7_7"][:] = "true"  # so that no way of running it prunes a table

    def tables_after(**options):
        network = fitted(truth.network, columns, iterations=2, **options).network
        return np.concatenate([table.numbers.floats for table in network.cpds])

    plans = plans_made(monkeypatch)
    plain = tables_after()
    assert tables_after(limits=Limits(memory=0.3 * plans[0].bytes)) == approx(plain)
    assert any(plan.sliced for plan in plans)
    plans.clear()
    tune(worth_replanning=0)
    assert tables_after() == approx(plain)
    assert len(plans) > 2 * 6


HIDDEN = "P(H) = 0.3\n" + "".join(f"P({x} | H) = 0.9\nP({x} | not H) = 0.2\n" for x in "ABCD")


def test_a_hidden_variable():
    truth = probkb.loads(HIDDEN)
    columns = {x: truth.sample(20_000, seed=0).columns[x] for x in "ABCD"}
    kb, notices = fit(truth, columns)
    assert (kb.P("H"), kb.P("A", "H")) == approx((0.3, 0.9), abs=0.02)
    assert notices == ["there is no column for H: taken as never observed"]
    flat = probkb.loads(HIDDEN.replace("0.9", "0.5").replace("0.2", "0.5"))
    arrows = "A <- H -> B; C <- H -> D"
    for seed in range(3):
        for kb, _ in (
            fit(flat, columns, seed=seed),
            fit(arrows, columns, states={"H": [True, False]}, seed=seed),
        ):
            assert min(kb.P("H"), kb.P("not H")) == approx(0.3, abs=0.02)
    assert "still improving at iteration 2" in fit(flat, columns, iterations=2)[1][1]
    with pytest.raises(ModelError, match=r"no column H.*hidden variable"):
        fit(arrows, columns)


def test_gaps_with_nothing_below_are_counted_exactly():
    rows = {"A": ["yes", "yes", "no", None], "B": ["yes", None, None, None]}
    result = fitted(chain().network, rows)
    assert result.iterations == 0
    assert probkb.KnowledgeBase(result.network).P("A", exact=True) == Rational(2, 3)
    assert "of B given (A = no)" in result.notices[1]
    assert "of C given (B = yes) or (B = no)" in result.notices[2]


def test_conditions_definitions_and_noisy_ors_keep_their_form():
    causes = [f"C{i}" for i in range(30)]
    truth = probkb.loads(
        "param p = 0.03\n"
        + "".join(f"P({c}) = p\n" for c in causes)
        + f"Any := {' or '.join(causes)}\n"
        + f"P(Bell | {' or '.join(causes[:20])}) = 0.8\nP(Bell | otherwise) = 0.1\n"
        + "P(Call | Any) = 0.7\nP(Call | otherwise) = 0.2\n"
        + "P(Wet) = noisy_or(Bell: 0.6, Call: 0.3, true: 0.1)\n"
    )
    columns = truth.sample(8000, seed=0).columns
    del columns["Any"]
    with tuned(compiled=True):
        for table in columns, blanked(columns, 0.05):
            kb, notices = fit(truth, table)
            assert (notices, kb.network.params) == ([], {})
            for ours, theirs in zip(kb.network.cpds, truth.network.numeric.cpds):
                assert type(ours) is type(theirs)
                assert ours.numbers.floats == approx(theirs.numbers.floats, abs=0.04)
            assert kb.entails("C3 -> Any")
    assert fit(truth, columns)[0].P("C0", exact=True) == Rational(
        sum(sum(columns[c] == "true") for c in causes), 30 * 8000
    )


def test_a_row_against_a_definition():
    kb = probkb.loads("P(A) = 0.5\nP(B) = 0.5\nC := A or B")
    for b in False, None:
        rows = {"A": [False, False, True], "B": [None, True, b], "C": [True, True, False]}
        with pytest.raises(ImpossibleEvidence, match="row 3: this row is impossible"):
            fit(kb, rows)


def test_decisions_stay():
    kb = probkb.loads("decide D in {a, b}\nP(X | D = a) = 0.5\nP(X | D = b) = 0.5\nU(X) = 1")
    rows = {"D": ["a", "b", "b", None], "X": [False, True, True, None]}
    assert fit(kb, rows)[0].decide().best == {"D": "b"}
    with pytest.raises(ModelError, match="row 1: the decision D is open"):
        fit(kb, {"X": [True]})


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        (["b", " a", "a ", "", "?"], ("a", "b")),
        ([10, 9, None, 1.5], ("1.5", "9", "10")),
        ([True], ("true", "false")),
        (["caf\xe9", "cafe\u0301"], ("caf\xe9",)),
        (["FALSE", "True"], ("true", "false")),
        (["Yes", "YES", "no"], ("no", "YES")),
        (pd.Categorical(["b"], ["b", "N/A", "a"]), ("b", "a")),
    ],
)
def test_states_from_the_data(cells, states):
    assert fit("X;", pd.DataFrame({"X": cells}))[0].variables["X"] == states


@pytest.mark.parametrize(
    ("table", "options", "error", "message"),
    [
        ({"A": ["Aa", "AA"], "B": [1, 1]}, {}, ModelError, "both AA and Aa"),
        ({"A": ["sun", "sun."], "B": [1, 1]}, {}, ModelError, "one state or two"),
        ({"A": ["1", "1.0"], "B": [1, 1]}, {}, ModelError, "one state or two"),
        ({"A": np.arange(1001), "B": [1] * 1001}, {}, ModelError, "measurement"),
        ({"A": range(9000), "B": [1] * 9000}, {}, ModelError, "more than 1,000"),
        ({"A": ["x", "A"], "B": ["y", "B"]}, {}, ModelError, "header comes again"),
        ({"A": [None], "B": [1]}, {}, ModelError, "no row gives A"),
        ({"A": [], "B": []}, {"states": {"A": [1], "B": [1]}}, ModelError, "no rows"),
        ({"A": [1], "B": [2]}, {"states": {"B": [1]}}, UnknownName, "row 1: column B"),
        ({"A": [1], "B": [1]}, {"states": {"C": [1]}}, ModelError, "C, which is no variable"),
        ({"A": [1], "B": [1]}, {"states": {"A": "xy"}}, ModelError, "a list of names"),
        ({"A": [1]}, {"states": dict.fromkeys("AB", range(5000))}, TooLarge, "table of B"),
        ({"A": [1], "B": [1]}, {"smoothing": -1}, ModelError, "smoothing"),
        ({"A": [1], "B": [1]}, {"smoothing": math.nan}, ModelError, "smoothing"),
        ({"A": [1], "B": [1]}, {"iterations": 0}, ModelError, "iterations"),
    ],
)
def test_refusals(table, options, error, message):
    with pytest.raises(error, match=message):
        fit("A -> B", table, **options)


def test_notices_are_few_and_point_at_the_caller():
    truth = random_models.chain(300)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        probkb.fit(truth, truth.sample(1, seed=0))
    assert len(caught) == 10
    assert "290 more variables" in str(caught[-1].message)
    assert caught[0].filename == __file__


def test_arrows():
    text = 'A->B<-C, C → "x -> y"; Weight kg <- B  # why\n\nLone; A --> B; X-ray<-A'
    assert read_arrows(text) == {
        "A": [],
        "B": ["A", "C"],
        "C": [],
        "x -> y": ["C"],
        "Weight kg": ["B"],
        "Lone": [],
        "X-ray": ["A"],
    }
    assert is_arrows("A->B")
    assert not is_arrows("models/a-b.kb")
    for text in "A ->", "-> A", "A -> -> B", "A <-> B", "A, B -> C", "A -> B, C", '"A -> B', ";":
        with pytest.raises(ParseError):
            read_arrows(text)
    with pytest.raises(ModelError, match="cycle"):
        fit("A -> B -> A", {"A": [1], "B": [1]})


def csv_with(tmp_path, rows, first=(), last=()):
    (path := tmp_path / "cases.csv").write_text("\n".join(["Id,A,B", *first, *rows, *last]) + "\n")
    return path


NUMBERS = [f"{i},{i % 2},{i % 3}" for i in range(12)]
WORDS = [f"{i},{('yes', 'no')[i % 2]},{('low', 'mid', 'high')[i % 3]}" for i in range(12)]


@pytest.mark.parametrize(
    ("rows", "first", "last", "kind"),
    [
        (NUMBERS, [], ["Total,6,12"], "totals"),
        (NUMBERS, [], [",,", "Total,6,12", "Mean,0.5,1", ",,"], "totals"),
        (NUMBERS, [], [",Total,12"], "totals"),
        (NUMBERS[:6], [], ["Total,3,6"], "totals"),
        (NUMBERS, [",kg,cm"], [], "units"),
        (NUMBERS, [",,m/s"], [], "units"),
        (NUMBERS, [], ["Total,1,2"], "totals"),
        (WORDS, [], [",Grand Total,"], "totals"),
        (WORDS, [], ["Total,12,12"], "totals"),
        (WORDS, [",yes/no,level"], [], "units"),
        (WORDS, [",(y/n),[-]"], [], "units"),
    ],
)
def test_a_row_of_totals_or_units_is_refused(tmp_path, rows, first, last, kind):
    with pytest.raises(ModelError, match=f"row .* looks like {kind}"):
        fit("A -> B", csv_with(tmp_path, rows, first, last))


@pytest.mark.parametrize(
    ("rows", "last", "is_noted"),
    [
        (NUMBERS, "12,1,7", False),
        (NUMBERS, "12,2,3+", True),
        (WORDS, "12,yes,total", False),
        ([row.replace("yes", "red") for row in WORDS], "12,blue,extreme", True),
        (["0,a,x", "1,b,y"], "2,c,z", False),
    ],
)
def test_a_rare_case_is_still_a_case(tmp_path, rows, last, is_noted):
    kb, notices = fit("A -> B", csv_with(tmp_path, rows, last=[last]))
    assert kb.P({"B": last.split(",")[2]}, exact=True) == Rational(1, len(rows) + 1)
    assert any("totals or units" in notice for notice in notices) == is_noted


@pytest.mark.parametrize(
    ("rows", "subtotal"),
    [
        (NUMBERS, "Subtotal,6,12"),
        (NUMBERS, ",Subtotal,12"),
        (WORDS, "Total north,12,12"),
        (WORDS, ",yes Total,"),
        (WORDS, ",Total north,12"),
    ],
)
def test_subtotals_among_the_cases_are_refused(tmp_path, rows, subtotal):
    path = csv_with(tmp_path, [*rows, subtotal, *rows, subtotal, *rows])
    with pytest.raises(ModelError, match=r"row 13\b.* looks like totals"):
        fit("A -> B", path)


def test_cases_that_resemble_subtotals_are_still_cases():
    operations = {"A": ["total", "subtotal", "partial"] * 8, "B": ["x", "y", "x", None] * 6}
    assert fit("A -> B", operations)[0].P("A = total") == pytest.approx(1 / 3)
    rising = {"A": [0, 1, 2, 3] * 6, "B": [0, 1, 2, 3] * 6}
    assert fit("A -> B", rising)[0].P("B = 3") == pytest.approx(1 / 4)


@pytest.mark.parametrize(
    "rows",
    [
        [(1, 1), (1, 1), (1, 1), (3, 3), (5, 4), (2, 2)],
        [(1, 1), (1, 1), (1, 1), (3, 3)],
        [("good", "poor")] * 9 + [("average", "average")] + [("poor", "good")] * 9,
        [("good", "poor")] * 12 + [("average", "average")],
        [("total", 100), ("partial", 50), ("none", 0)] * 5,
        [("partial", 50)] * 5 + [("Total loss", 100)],
        [("A", "B"), ("B", "A"), ("B", "B")],
    ],
)
def test_valid_rows_are_not_taken_for_totals_or_a_header(rows):
    kb, _ = fit("A -> B", pd.DataFrame(rows, columns=["A", "B"]))
    for a, b in rows:
        assert kb.P({"A": a, "B": b}, exact=True) == Rational(rows.count((a, b)), len(rows))


def test_columns_named_by_numbers():
    kb, _ = fit("0 -> 1", pd.DataFrame([(0, 1), (1, 0), (1, 1), (0, 1)]))
    assert kb.P({"1": 1}) == 0.75


def test_a_totals_row_is_found_across_partitions():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"A": [0, 1] * 20 + [20], "B": [1, 2] * 20 + [60]})
    assert "totals or units" in fit("A -> B", dd.from_pandas(frame, npartitions=10))[1][0]
    frame["Id"] = [*map(str, range(40)), "Total"]
    with pytest.raises(ModelError, match="looks like totals"):
        fit("A -> B", dd.from_pandas(frame, npartitions=10))
