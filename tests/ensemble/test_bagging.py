"""Balanced bagging and the balanced forest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from counterpoise.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier
from counterpoise.over_sampling import SMOTE
from tests.ensemble.tables import blobs, mixed, small

WARM = ["BalancedBaggingClassifier", "BalancedRandomForestClassifier", "EasyEnsembleClassifier"]


def class_masses(tree):
    return tree.tree_.value[0, 0] * tree.tree_.weighted_n_node_samples[0]


@pytest.mark.parametrize("name", WARM)
def test_a_warm_start_ends_where_one_fit_would(name):
    X, y = blobs((40, 10))
    model = small(name, n_estimators=1, warm_start=True).fit(X, y)
    model.set_params(n_estimators=3).fit(X, y)
    assert_array_equal(model.predict_proba(X), small(name).fit(X, y).predict_proba(X))
    with pytest.warns(UserWarning, match="nothing was fitted"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="classes of the first fit"):
        model.fit(X, y + 1)
    with pytest.raises(ValueError, match="keeps the 3 members"):
        model.set_params(n_estimators=2).fit(X, y)


@pytest.mark.parametrize("max_samples", [1.0, 0.1, 2])
def test_no_bag_lacks_the_rare_class(max_samples):
    X, y = blobs((98, 2))
    model = BalancedBaggingClassifier(n_estimators=30, max_samples=max_samples, random_state=0)
    for rows in model.fit(X, y).estimators_samples_:
        assert len(rows) == {1.0: 100, 0.1: 10, 2: 2}[max_samples]
        assert set(y[rows]) == {0, 1}


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("features", [{"max_features": 2}, {"bootstrap_features": True}])
def test_a_members_pipeline_replays_it(bootstrap, features):
    X, y = blobs(width=4)
    model = BalancedBaggingClassifier(
        LogisticRegression(), 3, bootstrap=bootstrap, random_state=0, **features
    ).fit(X, y)
    decision, replayed = model.decision_function(X), []
    for member, rows, columns in zip(
        model, model.estimators_samples_, model.estimators_features_, strict=True
    ):
        replayed.append(member.fit(X[rows][:, columns], y[rows]).decision_function(X[:, columns]))
    assert_allclose(decision, np.mean(replayed, axis=0))


def test_max_features_counts_the_tables_own_columns():
    table, y = mixed()
    model = BalancedBaggingClassifier(max_features=1, n_estimators=12, random_state=0).fit(table, y)
    pairs = zip(model.estimators_features_, model, strict=True)
    widths = {table.columns[columns[0]]: member[-1].n_features_in_ for columns, member in pairs}
    assert widths == {"town": 3, "income": 1, "job": 4, "since": 1}
    assert model.feature_importances_.shape == (4,)


@pytest.mark.parametrize(("strategy", "rare"), [("auto", 45), ({"b": 60}, 60)])
def test_a_samplers_own_strategy_stands_unless_one_is_given(strategy, rare):
    X, y = blobs()
    model = BalancedBaggingClassifier(
        n_estimators=1, sampler=SMOTE(sampling_strategy=0.5), sampling_strategy=strategy
    ).fit(X, np.array(["a", "b"])[y])
    assert_allclose(class_masses(model[0]["classifier"]), [90, rare])
    assert isinstance(model.estimator_["classifier"], DecisionTreeClassifier)


def test_another_librarys_sampler_carries_weights():
    peer = pytest.importorskip("imblearn.over_sampling")
    X, y = blobs()
    model = BalancedBaggingClassifier(n_estimators=1, sampler=peer.RandomOverSampler())
    model.fit(X, y, sample_weight=np.where(y, 0.5, 0.1))
    assert_allclose(class_masses(model[0]["classifier"]), [9, 45])


@pytest.mark.compiled
def test_processes_give_the_same_members():
    X, y = blobs()
    models = [
        BalancedBaggingClassifier(LogisticRegression(), n_jobs=n, random_state=0) for n in (1, 2)
    ]
    assert_array_equal(*(model.fit(X, y).predict_proba(X) for model in models))


@pytest.mark.parametrize("name", WARM[:2])
def test_out_of_bag_rows_are_never_seen(name):
    X, y = blobs((150, 150), gap=0)
    model = small(name, n_estimators=40, bootstrap=True, oob_score=True)
    model.fit(X, y, sample_weight=np.full(len(y), 2))
    assert model.score(X, y) > 0.95
    assert 0.4 < model.oob_score_ < 0.6
    assert not hasattr(model.set_params(oob_score=False, n_estimators=1).fit(X, y), "oob_score_")


@pytest.mark.parametrize("name", WARM[:2])
def test_rows_that_every_member_saw_are_left_out_of_the_score(name):
    X, y = blobs(gap=20)
    with pytest.warns(UserWarning, match="Every member saw"):
        model = small(name, n_estimators=1, bootstrap=True, oob_score=True).fit(X, y)
    assert np.isnan(model.oob_decision_function_).any()
    assert model.oob_score_ > 0.9


@pytest.mark.parametrize(
    ("params", "masses"),
    [
        ({}, [20, 20]),
        ({"min_samples_leaf": 2}, [20, 20]),
        ({"class_weight": {1: 3}}, [20, 60]),
        ({"class_weight": "balanced"}, [20 * 55 / 90, 55]),
        ({"class_weight": "balanced_subsample", "sampling_strategy": 0.5}, [30, 30]),
    ],
)
def test_each_tree_grows_on_a_balanced_draw(params, masses):
    for tree in BalancedRandomForestClassifier(3, **params).fit(*blobs()):
        assert_allclose(class_masses(tree), masses)


def test_a_forest_pipeline_regrows_its_tree():
    X, y = blobs()
    forest = BalancedRandomForestClassifier(3, random_state=0).fit(X, y)
    leaves, (paths, starts) = forest.apply(X), forest.decision_path(X)
    assert paths.toarray()[np.arange(len(y))[:, None], leaves + starts[:-1]].all()
    for pipeline in forest.pipelines_:
        before = pipeline.predict_proba(X)
        assert_array_equal(pipeline.fit(X, y).predict_proba(X), before)


@pytest.mark.parametrize(("max_samples", "size"), [(0.5, 20), (1, 1), (100, 40)])
def test_max_samples_is_a_share_of_the_draw(max_samples, size):
    X, y = blobs()
    forest = BalancedRandomForestClassifier(4, bootstrap=True, max_samples=max_samples).fit(X, y)
    assert [tree.tree_.weighted_n_node_samples[0] for tree in forest] == [size] * 4
    assert_allclose(forest.predict_proba(X).sum(axis=1), 1)
    with pytest.warns(UserWarning, match="max_samples has no effect"):
        forest.set_params(bootstrap=False).fit(X, y)


def test_a_monotonic_constraint_follows_its_column_past_the_categories():
    table, y = mixed()
    table = table.fillna({"income": 0})
    forest = BalancedRandomForestClassifier(9, monotonic_cst=[0, 1, 0, 0], random_state=0)
    forest.fit(table, y)
    proba = [forest.predict_proba(table.assign(income=x))[:, 1] for x in np.linspace(-2, 2, 9)]
    assert (np.diff(proba, axis=0) >= 0).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BalancedBaggingClassifier(oob_score=True, bootstrap=False), "set bootstrap=True"),
        (BalancedBaggingClassifier(oob_score=True, warm_start=True), "with warm_start"),
        (BalancedBaggingClassifier(max_features=9), "max_features must be"),
        (BalancedBaggingClassifier(max_samples=1.5), "max_samples must be"),
        (BalancedBaggingClassifier(sampler=LogisticRegression()), "sampler must be"),
        (BalancedRandomForestClassifier(class_weight={5: 1}), "unknown class 5"),
        (BalancedRandomForestClassifier(monotonic_cst=[1]), "each of the 3 columns"),
        (BalancedRandomForestClassifier(max_depth=-1), "max_depth"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*blobs())


def test_a_warm_start_takes_new_parameters_and_keeps_the_old_encoding():
    table, y = mixed()
    forest = BalancedRandomForestClassifier(2, warm_start=True, random_state=0).fit(table, y)
    later = table.job != "a"
    forest.set_params(n_estimators=3, max_depth=1).fit(table[later], y[later])
    assert [tree.max_depth for tree in forest] == [None, None, 1]
    assert len({tree.n_features_in_ for tree in forest}) == 1
    with pytest.raises(ValueError, match="needs the rows of the first fit"):
        forest.set_params(oob_score=True, bootstrap=True).fit(table[later], y[later])


def test_a_warm_start_refuses_another_kind_of_member():
    model = small("EasyEnsembleClassifier", n_estimators=1, warm_start=True).fit(*blobs())
    with pytest.raises(ValueError, match="another kind"):
        model.set_params(estimator=LogisticRegression(), n_estimators=2).fit(*blobs())


def test_gaps_in_sparse_rows_reach_trees_grown_on_dense_ones():
    X, y = blobs()
    X[::3, 1] = np.nan
    forest = BalancedRandomForestClassifier(5, random_state=0).fit(X, y)
    assert_array_equal(forest.predict_proba(csr_array(X)), forest.predict_proba(X))


@pytest.mark.parametrize("gaps_in_training", [False, True])
@pytest.mark.parametrize("options", [{}, {"max_depth": 1}, {"min_samples_split": 1000}])
def test_many_rows_get_the_trees_own_probabilities(options, gaps_in_training):
    rng = np.random.default_rng(0)
    X, y = rng.integers(6, size=(4200, 4)) / 2, rng.integers(3, size=200)
    X[rng.random(X.shape) < 0.1] = np.nan
    known = X[:200] // 1 if gaps_in_training else np.nan_to_num(X[:200] // 1)
    forest = BalancedRandomForestClassifier(2, random_state=0, **options).fit(known, y)
    expected = np.mean([tree.predict_proba(X) for tree in forest.estimators_], axis=0)
    assert_array_equal(forest.predict_proba(X), expected)


def test_a_regressor_is_refused_as_a_member():
    with pytest.raises(ValueError, match="must be a scikit-learn classifier"):
        BalancedBaggingClassifier(LinearRegression()).fit([[0], [1], [2]], [0, 0, 1])
