import pickle

import imblearn.pipeline
import imblearn.under_sampling
import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from counterpoise.over_sampling import SMOTE, RandomOverSampler
from counterpoise.pipeline import Pipeline, make_pipeline
from counterpoise.under_sampling import RandomUnderSampler, TomekLinks

X, y = make_classification(200, 5, weights=[0.8], random_state=0)
NUMBERED = np.column_stack([np.arange(200.0), X])


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, groups=None, X_val=None, note=None):
        self.X_, self.y_, self.classes_ = X, y, np.unique(y)
        self.weights_, self.groups_, self.X_val_, self.note_ = sample_weight, groups, X_val, note
        return self


class Head(BaseEstimator):
    """A sampler from elsewhere, with a fit parameter and no provenance."""

    def fit(self, X, y, rows=None):
        return self

    def fit_resample(self, X, y, rows=100):
        self.stamp_ = np.random.default_rng().random()
        return X[:rows], y[:rows]


class Shift:
    """A transformer with no fit_transform."""

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X + 1


def down():
    return RandomUnderSampler(random_state=0)


@pytest.mark.parametrize("make", [make_pipeline, imblearn.pipeline.make_pipeline])
@pytest.mark.parametrize("kind", [RandomUnderSampler, imblearn.under_sampling.RandomUnderSampler])
def test_either_sampler_in_either_pipeline_equals_the_steps_by_hand(make, kind):
    model = make(StandardScaler(), kind(random_state=0), LogisticRegression(tol=1e-9)).fit(X, y)
    scaled = StandardScaler().fit_transform(X)
    by_hand = LogisticRegression(tol=1e-9).fit(*down().fit_resample(scaled, y))
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        assert_allclose(getattr(model, method)(X), getattr(by_hand, method)(scaled), atol=1e-6)
    assert model.score(X, y) == by_hand.score(scaled, y)


@pytest.mark.parametrize(
    "samplers",
    [
        [down()],
        [TomekLinks(), RandomOverSampler(random_state=0)],
        [imblearn.under_sampling.RandomUnderSampler(random_state=0)],
        [make_pipeline(FunctionTransformer(), down()), RandomOverSampler()],
    ],
)
def test_weights_and_groups_follow_their_rows(samplers):
    model = make_pipeline(*samplers, Recorder())
    model.fit(
        NUMBERED,
        y,
        recorder__sample_weight=np.arange(200.0),
        recorder__groups=[f"g{row}" for row in range(200)],
        recorder__X_val=NUMBERED,
        recorder__note="x" * 200,
    )
    seen = model[-1]
    assert_array_equal(seen.weights_, seen.X_[:, 0])
    assert list(seen.groups_) == [f"g{row:.0f}" for row in seen.X_[:, 0]]
    assert seen.X_val_ is NUMBERED
    assert seen.note_ == "x" * 200


def test_a_new_row_takes_the_weight_of_its_seed():
    model = make_pipeline(SMOTE(random_state=0), Recorder())
    model.fit(X, y, recorder__sample_weight=np.arange(200))
    assert_array_equal(model[-1].weights_, SMOTE(random_state=0).plan(X, y).sources)


def test_routed_weights_reach_each_step_for_the_rows_that_it_sees():
    weights = np.arange(200.0)
    with config_context(enable_metadata_routing=True):
        before, after = (StandardScaler(with_mean=False) for _ in range(2))
        before, after = (step.set_fit_request(sample_weight=True) for step in (before, after))
        last = Recorder().set_fit_request(sample_weight="w")
        inner = make_pipeline(down(), after)
        make_pipeline(before, inner, last).fit(NUMBERED, y, sample_weight=weights, w=weights)
    assert_allclose(last.weights_, last.X_[:, 0] * before.scale_[0] * after.scale_[0])
    assert before.n_samples_seen_ == weights.sum()
    assert after.n_samples_seen_ == last.weights_.sum()


def test_a_routed_search_takes_weights_and_groups():
    with config_context(enable_metadata_routing=True):
        final = LogisticRegression().set_fit_request(sample_weight=True)
        model = make_pipeline(down(), final)
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight=True)
        grid = {"randomundersampler": [down(), "passthrough", SMOTE(random_state=0)]}
        search = GridSearchCV(model, grid, scoring=scorer, cv=GroupKFold(2), error_score="raise")
        search.fit(X, y, sample_weight=1.0 + y, groups=np.arange(200) % 4)
    assert (search.cv_results_["mean_test_score"] > 0.75).all()


def test_resampling_inside_folds_finds_nothing_in_noise():
    noise = np.random.default_rng(0).normal(size=(600, 10))
    model = make_pipeline(SMOTE(random_state=0), KNeighborsClassifier())
    scores = cross_val_score(model, noise, np.arange(600) % 8 == 0, scoring="roc_auc")
    assert scores.mean() == pytest.approx(0.5, abs=0.08)


def test_a_sampler_gets_its_own_parameters():
    model = make_pipeline(Head(), Recorder())
    assert len(model.fit(X, y, head__rows=30)[-1].X_) == 30
    with config_context(enable_metadata_routing=True):
        model[0].set_fit_resample_request(rows=True)
        assert len(model.fit(X, y, rows=40)[-1].X_) == 40


def test_a_validation_set_is_transformed_but_not_resampled():
    with config_context(enable_metadata_routing=True):
        last = Recorder().set_fit_request(X_val=True, note=True)
        model = make_pipeline(Shift(), down(), last, transform_input=["X_val", "note"])
        model.fit(X, y, X_val=X, note=(X, X[:2]))
    assert_array_equal(last.X_val_, X + 1)
    assert_array_equal(last.note_[1], X[:2] + 1)
    with pytest.raises(ValueError, match="needs metadata routing"):
        model.fit(X, y)


@pytest.mark.parametrize("make", [make_pipeline, imblearn.pipeline.make_pipeline])
def test_nesting_changes_nothing(make):
    flat = make_pipeline(StandardScaler(), down(), PCA(2), LogisticRegression()).fit(X, y)
    for nested in (
        make_pipeline(make(StandardScaler(), down()), PCA(2), LogisticRegression()),
        make_pipeline(StandardScaler(), make(down(), PCA(2), LogisticRegression())),
    ):
        assert_allclose(nested.fit(X, y).predict_proba(X), flat.predict_proba(X))


def test_slices_transform_every_row_and_resample_on_request():
    model = make_pipeline(StandardScaler(), down(), PCA(2), LogisticRegression()).fit(X, y)
    assert isinstance(model[:2], Pipeline)
    assert_allclose(model[:2].inverse_transform(model[:2].transform(X)), X)
    assert_allclose(model[-1].predict_proba(model[:-1].fit_transform(X, y)), model.predict_proba(X))
    for stop, width in ((2, 5), (3, 2)):
        assert model[:stop].fit_resample(X, y)[0].shape == (2 * y.sum(), width)
    assert not hasattr(model, "fit_resample")
    assert not hasattr(model, "transform")


def test_a_trailing_sampler_is_not_silently_lost_in_a_plain_pipeline():
    inner = make_pipeline(StandardScaler(), down(), "passthrough")
    with pytest.raises(TypeError, match="ends in a sampler"):
        sklearn.pipeline.make_pipeline(inner, LogisticRegression()).fit(X, y)
    assert len(inner.fit(X, y).fit_resample(X, y)[1]) == 2 * y.sum()


def test_set_output_keeps_names_and_index():
    frame = pd.DataFrame(X, columns=list("abcde"), index=np.arange(200) * 3)
    model = make_pipeline(StandardScaler(), down(), Recorder()).set_output(transform="pandas")
    seen = model.fit(frame, y)[-1].X_
    assert_array_equal(seen.index, frame.index[model[1].sample_indices_])
    assert list(seen) == list(model[:-1].get_feature_names_out()) == list("abcde")


def test_memory_reuses_fitted_steps(tmp_path):
    model = make_pipeline(StandardScaler(), Head(), Recorder(), memory=str(tmp_path))
    first, second = (clone(model).fit(X, y) for _ in range(2))
    assert first["head"].stamp_ == second["head"].stamp_
    assert clone(model).fit(X + 1e-3 * y[:, None], y)["head"].stamp_ != first["head"].stamp_


def test_cached_steps_still_move_new_weights(tmp_path):
    model = make_pipeline(down(), Recorder(), memory=str(tmp_path))
    for factor in (1, 2):
        model.fit(NUMBERED, y, recorder__sample_weight=factor * np.arange(200))
        assert_array_equal(model[-1].weights_, factor * model[-1].X_[:, 0])


def test_fit_predict_labels_the_resampled_rows():
    assert len(make_pipeline(down(), KMeans(2)).fit_predict(X, y)) == 2 * y.sum()


def test_without_samplers_it_is_scikit_learns():
    steps = StandardScaler(), KMeans(2, random_state=0)
    ours, theirs = make_pipeline(*steps), sklearn.pipeline.make_pipeline(*steps)
    assert_array_equal(ours.fit_predict(X), theirs.fit_predict(X))
    assert_allclose(ours.fit_transform(X), theirs.fit_transform(X))


def test_pickles_and_knows_whether_it_is_fitted():
    model = make_pipeline(down(), LogisticRegression())
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert_array_equal(pickle.loads(pickle.dumps(model.fit(X, y))).predict(X), model.predict(X))
    assert model.n_features_in_ == 5


def test_verbose_names_each_step(capsys):
    make_pipeline(down(), None, Recorder(), verbose=True).fit(X, y)
    assert "(step 3 of 3) Processing recorder" in capsys.readouterr().out.splitlines()[2]


def test_bad_steps_and_parameters_are_named():
    both = Head()
    both.transform = None
    with pytest.raises(TypeError, match="'head' has both"):
        make_pipeline(both, Recorder()).fit(X, y)
    with pytest.raises(TypeError, match="'logisticregression' must be"):
        make_pipeline(down(), LogisticRegression(), Recorder()).fit(X, y)
    with pytest.raises(ValueError, match="'a' is repeated"):
        Pipeline([("a", down()), ("a", Recorder())]).fit(X, y)
    with pytest.raises(ValueError, match="recorder__sample_weight"):
        make_pipeline(down(), Recorder()).fit(X, y, sample_weight=y)
