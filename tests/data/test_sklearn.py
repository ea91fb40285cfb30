"""The scikit-learn classifier."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import probkb
from probkb.sklearn import BayesianNetworkClassifier


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([BayesianNetworkClassifier()])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_classifies_the_irises():
    assert cross_val_score(BayesianNetworkClassifier(), *load_iris(return_X_y=True)).mean() > 0.85


@pytest.mark.filterwarnings("error:X does not have valid feature names")
@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_gives_what_learn_gives(library):
    rows = probkb.load("dentist").sample(300, seed=0).to_pandas().astype(str)
    columns = {name: list(rows[name]) for name in rows}
    columns["Catch"][::7] = [None] * len(columns["Catch"][::7])
    table = library.DataFrame(columns)
    X, y = table[["Toothache", "Catch"]], table["Cavity"]
    fitted, kb = BayesianNetworkClassifier().fit(X, y), probkb.learn(table, target="Cavity")
    wanted = kb.predict(table, "Cavity")
    assert fitted.target_ == "Cavity" and fitted.kb_.parents("Toothache")[0] == "Cavity"
    assert fitted.predict_proba(X) == pytest.approx(
        np.transpose([wanted[x] for x in fitted.classes_])
    )


def test_odd_labels_and_values_never_seen():
    X, y = [["a"], ["b"], ["c"]] * 5, ["NA", "None", "na"] * 5
    fitted = BayesianNetworkClassifier().fit(X, y)
    assert list(fitted.predict(X)) == y
    with pytest.warns(UserWarning, match="gap"):
        assert fitted.predict_proba([["z"]]) == pytest.approx(np.full((1, 3), 1 / 3))
