import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_absolute_error, mean_squared_error, zero_one_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import check_estimator

from counterpoise import pipeline
from counterpoise.over_sampling import RandomOverSampler
from counterpoise.weights import WeightedClassifier, balance_weights, weighted_loss

EXACT = LogisticRegression(solver="newton-cholesky", tol=1e-12)


def test_balanced_weights_are_scikit_learns(gaussians):
    _, y = gaussians(200, (0.8, 0.15, 0.05))
    assert_allclose(balance_weights(y), compute_sample_weight("balanced", y))


def test_effective_numbers_run_from_no_weighting_to_balanced():
    y = [0, 0, 0, 1]
    assert_allclose(balance_weights(y, "effective", beta=0), 1)
    assert_allclose(balance_weights(y, "effective", beta=1), balance_weights(y))
    assert_allclose(balance_weights(y, "effective", beta=0.5), np.array([4, 4, 4, 7]) * 4 / 19)


def test_overlap_weights_favour_rows_among_enemies_and_balance_the_classes(gaussians):
    X, y = gaussians(200)
    nearest = cdist(X, X).argsort(axis=1)[:, 1:8]
    expected = 1 + (y[nearest] != y[:, None]).mean(axis=1)
    expected *= 100 / np.bincount(y, expected)[y]
    assert_allclose(balance_weights(y, "overlap", X=X), expected)


@pytest.mark.parametrize("method", ["balanced", "effective", "overlap"])
def test_given_whole_weights_count_as_rows(gaussians, method):
    X, y = gaussians(100, (0.8, 0.2))
    given = np.arange(100) % 11
    rows = np.repeat(np.arange(100), given)
    expected = np.bincount(rows, balance_weights(y[rows], method, X=X[rows]), minlength=100)
    assert_allclose(balance_weights(y, method, X=X, sample_weight=given), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": {"b": -2}}, "gives -2 to class 'b'"),
        ({"method": {"c": 2}}, "unknown class 'c'"),
        ({"method": "inverse"}, "one of"),
        ({"method": "overlap"}, "Pass X"),
        ({"method": "effective", "beta": 2}, "beta"),
        ({"sample_weight": [1, -1, 1]}, "-1 at position 1"),
        ({"sample_weight": [1, 1, 0]}, "every row of class 'b'"),
    ],
)
def test_bad_weightings_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        balance_weights(["a", "a", "b"], **arguments)


@pytest.mark.parametrize(
    ("loss", "peer", "predicted"),
    [
        ("zero_one", zero_one_loss, [0, 0, 1]),
        ("zero_one", zero_one_loss, [0.0, 0.0, 1.0]),
        ("squared", mean_squared_error, [0.1, 0.3, 0.9]),
        ("absolute", mean_absolute_error, [0.1, 0.3, 0.9]),
        ("log", log_loss, [0.1, 0, 0.9]),
        (lambda true, predicted: abs(true - predicted), mean_absolute_error, [2, 0, 1]),
    ],
)
def test_the_weighted_loss_is_the_mean_over_repeated_rows(loss, peer, predicted):
    y, weights = [0, 1, 1], [1, 2, 5]
    expected = peer(np.repeat(y, weights), np.repeat(predicted, weights))
    assert weighted_loss(y, predicted, weights, loss=loss) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("predicted", "loss", "message"),
    [
        ([0.2, 0.7], "zero_one", "continuous"),
        ([[0], [1]], "squared", "shape"),
        (np.eye(3)[:2], "log", "3 classes"),
        ([0, 1], zero_one_loss, "one number for each of the 2 rows"),
        ([0, 1], "hinge", "loss must be one of"),
    ],
)
def test_predictions_that_do_not_suit_the_loss_are_refused(predicted, loss, message):
    with pytest.raises(ValueError, match=message):
        weighted_loss([0, 1], predicted, loss=loss)


@pytest.mark.parametrize(
    "estimator",
    [
        EXACT,
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), "passthrough", EXACT),
        make_pipeline(StandardScaler(), LDA()),
    ],
)
@pytest.mark.parametrize("weights", [{"rare": 19}, lambda X, y: 1 + 18 * (y == "rare")])
def test_whole_weights_equal_repeated_rows(gaussians, estimator, weights):
    X, y = gaussians(200)
    X, given = pd.DataFrame(X, columns=list("abc")), np.arange(200) % 3
    rows = np.repeat(np.arange(200), given * (1 + 18 * y))
    y = np.array(["usual", "rare"])[y]
    with config_context(enable_metadata_routing=True):
        model = WeightedClassifier(estimator, weights, calibration=None).fit(X, y, given)
    expected = estimator.fit(X.iloc[rows], y[rows]).predict_proba(X)
    assert_allclose(model.predict_proba(X), expected, atol=1e-8)
    assert model.feature_names_in_.tolist() == list("abc")


@pytest.mark.parametrize("weights", ["balanced", "overlap"])
def test_repeating_rows_balances_the_classes_and_drops_none(gaussians, weights):
    X, y = gaussians(400, (0.93, 0.07))
    fitted = WeightedClassifier(KNeighborsClassifier(1), weights).fit(X, y).estimator_
    assert fitted.n_samples_fit_ == pytest.approx(2 * 372, rel=0.1)
    assert_array_equal(fitted.kneighbors(X)[0], 0)


def test_a_search_gets_weights_rather_than_copies_that_would_leak(gaussians):
    X, y = gaussians(200)
    search = GridSearchCV(make_pipeline(EXACT), {"logisticregression__C": [1]})
    model = WeightedClassifier(search, calibration=None).fit(X, y)
    assert_allclose(model.predict_proba(X), EXACT.fit(X, y, balance_weights(y)).predict_proba(X))


def test_weights_pass_through_a_pipeline_that_resamples(gaussians):
    X, y = gaussians(200)
    sampler = RandomOverSampler(random_state=0)
    model = WeightedClassifier(pipeline.make_pipeline(sampler, EXACT), {1: 3}, calibration=None)
    X_new, y_new = sampler.fit_resample(X, y)
    expected = EXACT.fit(X_new, y_new, 1 + 2 * y_new).predict_proba(X)
    assert_allclose(model.fit(X, y).predict_proba(X), expected)


def test_costs_set_the_cutoff(gaussians):
    X, y = gaussians(400)
    model = WeightedClassifier(EXACT, {1: 4}).fit(X, y)
    assert model.cutoff_ == pytest.approx(0.2)
    assert_array_equal(model.predict(X), model.predict_proba(X)[:, 1] > 0.2)


def test_weights_too_large_to_repeat_or_that_erase_a_class_are_refused(gaussians):
    with pytest.raises(ValueError, match="would turn 200 rows into 10,000,000,190"):
        WeightedClassifier(LDA(), {1: 1e9}).fit(*gaussians(200))
    with pytest.raises(ValueError, match="weights is zero for every row of class 1"):
        WeightedClassifier(LDA(), {1: 0}).fit(*gaussians(200))


@pytest.mark.parametrize("estimator", [LogisticRegression(), LDA()], ids=["weights", "repeats"])
def test_scikit_learn_accepts_it(estimator):
    check_estimator(WeightedClassifier(estimator), on_skip=None)


@pytest.mark.parametrize(
    ("truth", "message"), [(["0", "1"], "mix text and numbers"), ([0, np.nan], "missing label")]
)
def test_labels_that_cannot_match_are_not_counted_as_errors(truth, message):
    with pytest.raises(ValueError, match=message):
        weighted_loss(truth, [0, 1])


def test_named_probability_columns_are_read_by_name():
    proba = pd.DataFrame({"ok": [0.9, 0.1], "fraud": [0.1, 0.9]})
    assert weighted_loss(["ok", "fraud"], proba, loss="log") == pytest.approx(-np.log(0.9))


def test_costs_may_be_a_series(gaussians):
    model = WeightedClassifier(LDA(), pd.Series({1: 4, 0: 1})).fit(*gaussians(200))
    assert model.cutoff_ == pytest.approx(0.2)
