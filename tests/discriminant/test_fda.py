import doctest
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import recall_score, roc_auc_score

from counterpoise.discriminant import FlexibleDiscriminantAnalysis as FDA
from counterpoise.priors import adjust_priors


def classes(count):
    rates = [0.8] + [0.2 / (count - 1)] * (count - 1)
    return make_classification(
        400, 6, n_informative=4, n_classes=count, weights=rates, random_state=0
    )


@pytest.mark.parametrize("count", [2, 4])
def test_it_is_lda_on_its_basis(count):
    X, y = classes(count)
    model = FDA().fit(X, y)
    lda = LinearDiscriminantAnalysis(solver="lsqr").fit(model.basis(X), y)
    assert_allclose(model.predict_proba(X), lda.predict_proba(model.basis(X)), atol=1e-8)
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))


def test_the_coordinates_are_white_within_classes_and_classify_by_distance():
    X, y = classes(4)
    model = FDA().fit(X, y)
    places = model.transform(X)
    assert_allclose(pd.DataFrame(places).groupby(y).mean(), model.centroids_)
    assert_allclose(np.cov((places - model.centroids_[y]).T, bias=True), np.eye(3), atol=1e-8)
    assert (np.diff(places.var(axis=0)) < 0).all()
    squares = ((places[:, None] - model.centroids_) ** 2).sum(axis=2)
    assert_allclose(softmax(np.log(model.priors_) - squares / 2, axis=1), model.predict_proba(X))
    assert len(model.get_feature_names_out()) == 3


def test_new_priors_need_no_refit():
    X, y = classes(3)
    model, priors = FDA().fit(X, y), {0: 0.2, 1: 0.8, 2: 0}
    expected = adjust_priors(model.predict_proba(X), model.class_rates_, priors)
    assert_allclose(model.set_params(priors=priors).predict_proba(X), expected)
    assert_allclose(FDA(priors=priors).fit(X, y).predict_proba(X), expected)


def test_whole_weights_equal_repeated_rows_under_any_labels():
    X, y = classes(3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    renamed = np.array(["c", "b", "a"])[y]
    repeated = FDA(degree=2).fit(X.repeat(weights, axis=0), renamed.repeat(weights))
    weighted = FDA(degree=2).fit(X, y, weights)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X)[:, ::-1], atol=1e-8)


def test_perfect_and_useless_columns_give_sound_probabilities():
    y = np.arange(100) < 10
    assert_array_equal(FDA().fit(y[:, None], y).predict_proba([[0], [1]]), np.eye(2))
    useless = FDA().fit(np.ones((100, 1)), y)
    assert_allclose(useless.predict_proba([[1]]), [[0.9, 0.1]])
    assert_array_equal(useless.transform([[1]]), [[0]])


def test_the_summary_gives_the_log_odds():
    X, y = classes(2)
    model = FDA().fit(X, np.array(["no", "yes"])[y])
    heading, *lines, _, _ = model.summary().splitlines()
    intercept, *slopes = (float(line.split()[-1]) for line in lines)
    assert heading.endswith("yes vs no")
    assert_allclose(model.basis(X) @ slopes + intercept, model.decision_function(X), atol=1e-3)


def test_bad_priors_and_weightless_classes_are_named():
    X, y = classes(2)
    with pytest.raises(ValueError, match="unknown class 7"):
        FDA(priors={0: 0.5, 7: 0.5}).fit(X, y)
    with pytest.raises(ValueError, match="every row of class 1"):
        FDA().fit(X, y, y == 0)


@pytest.fixture(scope="module")
def insurance(shared):
    X = pd.read_csv(shared("data/insurance.csv.gz"))
    return X, X.pop("CARAVAN") == "insurance", X.pop("split")


@pytest.mark.compiled
@pytest.mark.parametrize("max_terms", [13, None])
def test_the_books_example(insurance, max_terms):
    X, y, split = insurance
    train, test, evaluation = (split == name for name in ("train", "test", "evaluation"))
    model = FDA(max_terms=max_terms).fit(X[train], y[train])

    def figures():
        specificity, sensitivity = recall_score(
            y[evaluation], model.predict(X[evaluation]), average=None
        )
        return roc_auc_score(y[test], model.predict_proba(X[test])[:, 1]), sensitivity, specificity

    before = figures()
    assert before == pytest.approx((0.747, 0.02, 0.997), abs=0.01)
    model.set_params(priors={True: 0.6, False: 0.4})
    assert figures() == pytest.approx((0.747, 0.712, 0.669), abs=0.04)
    assert figures()[0] == pytest.approx(before[0], abs=1e-12)


@pytest.mark.compiled
def test_the_books_model_gives_rs_probability_for_every_row(insurance, shared):
    X, y, split = insurance
    reference = pd.read_csv(shared("reference/fda_book_posteriors.csv"))
    model = FDA(max_terms=13).fit(X[split == "train"], y[split == "train"])
    assert_allclose(model.predict_proba(X)[:, 1], reference.p_default, atol=1e-6)
    model.set_params(priors=[0.4, 0.6])
    assert_allclose(model.predict_proba(X)[:, 1], reference.p_prior60, atol=1e-6)


@pytest.mark.compiled
def test_the_manuals_insurance_example_runs(shared, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/discriminant.md").read_text()
    monkeypatch.chdir(shared("data/insurance.csv.gz").parent)
    code, printed = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", page, re.S).groups()
    example = doctest.Example(f"exec({code!r})", printed)
    test = doctest.DocTest([example], {}, "insurance", None, 0, None)
    assert doctest.DocTestRunner().run(test) == (0, 1)
