"""Every kind of table and column gives the same cases."""

from random import Random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import probkb
from probkb import ModelError, UnknownName
from probkb.formats.tabular.columns import dictionary_encoded
from probkb.tuning import tuned
from tests.data.support import chain

pytestmark = pytest.mark.filterwarnings("ignore:columns not used")
ROWS = {"C": ["yes", "yes", "yes", None], "id": [1, 2, 3, 4], "A": ["yes", None, "", None]}
ROWS["B"] = ["no", "no", None, None]
SCORES = [9 / 250, 36 / 125, 209 / 500, 1]
KINDS = {
    "dict": dict,
    "arrays": lambda rows: {name: np.array(cells) for name, cells in rows.items()},
    "mappings": lambda rows: [
        {k: x for k, x in zip(rows, row) if x is not None} for row in zip(*rows.values())
    ],
    "pandas": pd.DataFrame,
    "pandas object": lambda rows: pd.DataFrame(rows, dtype=object),
    "pandas python": lambda rows: pd.DataFrame(rows, dtype="string[python]"),
    "pandas category": lambda rows: pd.DataFrame(rows, dtype="category"),
    "pandas index": lambda rows: pd.DataFrame(rows, index=[7] * len(rows["A"])),
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "polars categorical": lambda rows: pl.DataFrame(rows).cast({pl.String: pl.Categorical}),
    "polars enum": lambda rows: pl.DataFrame(rows).cast({"B": pl.Enum(["never", "no"])}),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow chunks": lambda rows: pa.concat_tables([pa.table(rows)[:3], pa.table(rows)[3:]]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_table(kind, tune):
    assert chain().score(KINDS[kind](ROWS)) == approx(SCORES)
    tune(cells_a_part=2500 * 16)
    many = KINDS[kind]({name: cells * 1500 for name, cells in ROWS.items()})
    with tuned(compiled=True):
        assert np.allclose(chain().score(many), SCORES * 1500)


def test_samples_and_no_rows():
    kb = chain()
    samples = kb.sample(20, seed=0)
    assert kb.score(samples) == approx([kb.P(row) for row in samples])
    for make in dict, pd.DataFrame, pl.DataFrame, pa.table:
        assert kb.score(make({"A": []})).shape == (0,)


@pytest.mark.parametrize("seed", range(20))
def test_the_kernel_tells_all_strings_apart(seed):
    random = Random(seed)
    lengths = range(random.choice([2, 13, 40]))
    stems = ["".join(random.choices("ab\0é", k=random.choice(lengths))) for _ in range(5)]
    words = [
        stem[:at] + random.choice("xyz") + stem[at + 1 :] if at < len(stem) else stem
        for stem in stems
        for at in random.choices(range(40), k=random.choice([1, 30, 200]))
    ]
    cells = random.choices([*words, None, ""], k=3000)
    hidden = np.array([random.random() < 0.1 for _ in cells])
    expected = ["" if gone else cell or "" for cell, gone in zip(cells, hidden)]
    valid = pa.array(~hidden & np.array([cell is not None for cell in cells])).buffers()[1]
    with tuned(compiled=True):
        for kind in pa.string(), pa.large_string(), pa.string_view():
            buffers = pa.array(cells, kind).buffers()  # a null may lie over any bytes
            column = pa.Array.from_buffers(kind, len(cells), [valid, *buffers[1:]])
            texts, indices = dictionary_encoded(column[seed:])
            assert [texts[i] for i in indices] == expected[seed:]
        texts, indices = dictionary_encoded(np.array(expected, object))
        assert [texts[i] for i in indices] == expected


def state(states, column):
    """The state that a column's one cell is taken for, or None."""
    shares = dict(zip(states, [0.1, 0.9] if len(states) == 2 else [0.1, 0.3, 0.6]))
    model = probkb.Model()
    model.table("X", [list(shares.values())], states)
    [p] = probkb.KnowledgeBase(model).score({"X": column})
    return next((name for name, share in shares.items() if p == approx(share)), None)


@pytest.mark.parametrize(
    ("states", "column", "expected"),
    [
        (["NA", "None", "007"], ["NA"], "NA"),
        (["NA", "None", "007"], ["None"], "None"),
        (["NA", "None", "007"], ["007"], "007"),
        (["NA", "None", "007"], [7], "007"),
        (["NA", "None", "007"], [None], None),
        (["NA", "None", "007"], ["?"], None),
        (["7", "007"], ["007"], "007"),
        (["?", "a"], ["?"], "?"),
        (["a", "b"], ["NA"], None),
        (["a", "b"], ["  "], None),
        (["a", "b"], [pd.NA], None),
        (["a", "b"], np.array([np.nan]), None),
        (["a", "b"], [" B "], "b"),
        (["a", "A"], ["A"], "A"),
        (["yes", "no"], [False], "no"),
        (["0", "1"], np.array([True]), "1"),
        (["true", "false"], ["Y"], "true"),
        (["true", "false"], [0], "false"),
        (["no", "yes"], [1.0], "yes"),
        (["1", "2", "3+"], ["2.0"], "2"),
        (["1.0", "2.0", "more"], [2], "2.0"),
        (["0.1", "0.2"], np.array([0.1], np.float32), "0.1"),
        (["0.5", "1.5"], ["1,5"], "1.5"),
        (["2", "1", "0"], pd.Series([0], dtype="Int8"), "0"),
    ],
)
def test_what_a_cell_spells(states, column, expected):
    assert state(states, column) == expected


@pytest.mark.parametrize(
    ("states", "cell"),
    [(["a", "b"], 0), (["a", "b"], "None"), (["yes", "no"], 0), (["aa", "AA"], "Aa")],
)
def test_what_it_does_not(states, cell):
    with pytest.raises(UnknownName, match=f"row 1: column X .* {states[0]}, {states[1]}"):
        state(states, [cell])


def test_cells_of_several_types():
    kb = probkb.loads("P(A) = 0.2")
    cells = [True, "false", None, 1, np.nan, 0.0]
    for table in {"A": cells}, pd.DataFrame({"A": pd.Categorical(cells[:3])}):
        scores = kb.score(table).tolist()
        assert scores == approx([0.2, 0.8, 1, 0.2, 1, 0.8][: len(scores)])


def test_the_first_unknown_state_is_named(tune):
    tune(cells_a_part=1)
    rows = {"A": ["yes"] * 2001 + ["perhaps"], "B": ["no"] * 2000 + ["yess", "no"]}
    with pytest.raises(UnknownName, match=r"row 2,001: column B .* yess.* Did you mean yes\?"):
        chain().score(rows)


def test_columns_match_as_sentences_do():
    kb = chain()
    assert kb.score({" a": ["yes"], 3: [object()]}) == approx([0.3])
    assert kb.score({"a": ["no"], "A": ["yes"]}) == approx([0.3])


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        ({"X": [1]}, UnknownName, "the columns are X; the variables are A, B, C"),
        ({"a": ["no"], " a": ["no"]}, ModelError, "columns 1 and 2"),
        (pd.DataFrame([["no", "no"]], columns=["A", "A"]), ModelError, "same name"),
        ({"A": ["no"], "B": []}, ModelError, "A has 1 and B has 0"),
        ({"A": "no"}, ModelError, "put its mapping in a list"),
        ({"A": [["no"]]}, UnknownName, "row 1: column A"),
        ([["no"]], ModelError, "a table is"),
        ([], UnknownName, "no columns"),
        (np.zeros((2, 2)), ModelError, "not a ndarray"),
        (pd.Series(["no"], name="A"), ModelError, "not a Series"),
    ],
)
def test_what_is_no_table(table, error, message):
    with pytest.raises(error, match=message):
        chain().score(table)
