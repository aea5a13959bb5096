"""What holds for every ensemble."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from counterpoise.over_sampling import RandomOverSampler
from counterpoise.pipeline import make_pipeline
from tests.ensemble.tables import NAMES, blobs, mixed, small

every = pytest.mark.parametrize("name", NAMES)
with_estimator = pytest.mark.parametrize("name", [name for name in NAMES if "Forest" not in name])


@every
@pytest.mark.compiled
@pytest.mark.filterwarnings("ignore")
def test_passes_scikit_learns_checks(name):
    check_estimator(small(name, n_estimators=5))


@every
@pytest.mark.parametrize("counts", [(90, 20), (20, 70, 25)])
def test_finds_every_class_on_new_rows(name, counts):
    model = small(name, n_estimators=8).fit(*blobs(counts, gap=3))
    X, y = blobs(counts, seed=1, gap=3)
    assert balanced_accuracy_score(y, model.predict(X)) > 0.8
    assert_allclose(np.exp(model.predict_log_proba(X)).sum(axis=1), 1)


@every
def test_whole_weights_equal_repeated_rows_in_any_order(name):
    X, y = blobs((40, 14))
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = small(name).fit(X[::-1], y[::-1], sample_weight=weights[::-1])
    repeated = small(name).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


@every
def test_a_row_of_no_weight_has_no_say_among_fractional_weights(name):
    X, y = blobs((40, 14))
    weights = np.random.default_rng(0).random(len(y)) * (np.arange(len(y)) > 9)
    weighted = small(name).fit(X, y, sample_weight=weights).predict_proba(X)
    without = small(name).fit(X[10:], y[10:], sample_weight=weights[10:]).predict_proba(X)
    assert_allclose(weighted, without, atol=1e-9)


@every
@pytest.mark.compiled
def test_any_n_jobs_and_a_pickle_give_the_same_bits(name):
    X, y = blobs((7500, 600), width=9)
    one, two = (small(name, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    assert_array_equal(one.predict_proba(X), pickle.loads(pickle.dumps(two)).predict_proba(X))


@every
def test_takes_a_raw_table_and_leaves_it_alone(name):
    table, y = mixed()
    model = small(name, n_estimators=10).fit(table, y)
    assert table.equals(mixed()[0])
    new, truth = mixed(seed=1)
    new.loc[:5, "town"] = "never seen"
    assert balanced_accuracy_score(truth, model.predict(new)) > 0.9
    assert model.feature_names_in_[model.feature_importances_.argmax()] == "job"
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert_array_equal(model.predict(pl.from_pandas(new)), model.predict(new))


@every
def test_sparse_rows_give_the_dense_answer(name):
    X, y = blobs((60, 20), gap=2.5)
    X[abs(X) < 0.7] = 0
    dense, packed = small(name).fit(X, y), small(name).fit(sparse.csr_matrix(X), y)
    assert_allclose(packed.predict_proba(sparse.csc_array(X)), dense.predict_proba(X))


@every
def test_stages_end_at_the_prediction(name):
    X, y = blobs()
    model = small(name).fit(X, np.array(["no", "yes"])[y])
    stages = list(model.staged_predict_proba(X))
    assert len(stages) == len(model) == len(list(model)) == 3
    assert type(model[0]) is type(model.estimators_[0])
    assert_allclose(stages[-1], model.predict_proba(X))
    assert_array_equal(list(model.staged_predict(X))[-1], model.predict(X))


@with_estimator
@pytest.mark.parametrize(
    "inner",
    [LogisticRegression(C=100), KNeighborsClassifier(), DecisionTreeClassifier(max_depth=2)],
)
def test_any_estimator_gets_a_table_it_can_read(name, inner):
    table, y = mixed()
    table = table.drop(columns="since")
    model = small(name, estimator=inner).fit(table, y)
    assert balanced_accuracy_score(y, model.predict(table)) > 0.8
    assert not hasattr(inner, "classes_")


@every
def test_bad_input_is_named(name):
    X, y = blobs()
    with pytest.raises(ValueError, match="sample_weight must be finite and not negative"):
        small(name).fit(X, y, sample_weight=y - 0.5)
    with pytest.raises(ValueError, match="zero for every row of class 1"):
        small(name).fit(X, y, sample_weight=1 - y)
    with pytest.raises(ValueError, match="only one class"):
        small(name).fit(X, y * 0)
    with pytest.raises(ValueError, match="n_estimators"):
        small(name, n_estimators=0).fit(X, y)
    with pytest.raises(NotFittedError):
        small(name).predict(X)
    assert small(name)


@with_estimator
def test_refuses_what_is_no_classifier(name):
    with pytest.raises(ValueError, match="estimator must be a scikit-learn classifier"):
        small(name, estimator="tree").fit(*blobs())


@pytest.mark.parametrize(
    "name", [n for n in NAMES if not any(map(n.count, ("Ada", "Boost", "Forest")))]
)
@pytest.mark.parametrize("labels", [(1, 2), (2, 1), ("ok", "fraud")])
@pytest.mark.parametrize(
    "favouring",
    [
        lambda label: DecisionTreeClassifier(class_weight={label: 3}),
        lambda label: GridSearchCV(DecisionTreeClassifier(), [{"class_weight": [{label: 3}]}]),
        lambda label: make_pipeline(
            RandomOverSampler(sampling_strategy={label: 30}), DummyClassifier()
        ),
    ],
)
def test_a_members_settings_name_classes_by_label(name, labels, favouring):
    X, y = np.zeros((50, 1)), np.repeat(labels, (40, 10))
    model = small(name, estimator=favouring(labels[0]), n_estimators=2).fit(X, y)
    assert_allclose(model.predict_proba(X)[:, sorted(labels).index(labels[0])], 0.75)


def test_warm_start_does_not_mix_members_of_labels_and_of_positions():
    X, y = blobs((40, 14))
    model = small("BalancedBaggingClassifier", n_estimators=2, warm_start=True).fit(X, y + 1)
    model.set_params(n_estimators=3, estimator=DecisionTreeClassifier(class_weight={1: 3}))
    with pytest.raises(ValueError, match="another kind"):
        model.fit(X, y + 1)
