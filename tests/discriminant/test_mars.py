import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.utils.estimator_checks import check_estimator

from counterpoise.discriminant import FlexibleDiscriminantAnalysis, MARSRegressor, _basis


@pytest.fixture(scope="module")
def friedman():
    return make_friedman1(200, 5, noise=0.5, random_state=0)


def least_squares(terms, y):
    design = np.column_stack(terms)
    return ((y - design @ np.linalg.lstsq(design, y)[0]) ** 2).sum()


def greedy_rss(X, y, degree, n_terms):
    """Friedman's forward pass, with a full refit for every candidate."""
    terms = [(np.ones(len(y)), set())]
    while len(terms) < n_terms:
        pairs = [
            [(parent * np.maximum(sign * (x - knot), 0), used | {j}) for sign in (1, -1)]
            for parent, used in terms
            for j, x in enumerate(X.T)
            if len(used) < degree and j not in used
            for knot in np.unique(x[parent > 0])[1:-1]
        ]
        steps = [step for pair in pairs for step in (pair[:1], pair[1:], pair)]
        models = [terms + step for step in steps if len(terms + step) <= n_terms]
        terms = min(models, key=lambda model: round(least_squares([t for t, _ in model], y), 8))
    return least_squares([t for t, _ in terms], y)


@pytest.mark.parametrize("degree", [1, 2])
def test_the_forward_pass_finds_what_refitting_every_candidate_finds(degree):
    rng = np.random.default_rng(1)
    X = rng.uniform(-1, 1, (60, 3))
    y = np.abs(X) @ [3, 2, 1] + 8 * X[:, 0].clip(0) * np.abs(X[:, 1]) + rng.normal(0, 0.01, 60)
    model = MARSRegressor(degree=degree, max_forward_terms=7, penalty=0, min_span=1, end_span=1)
    assert model.fit(X, y).rss_ == pytest.approx(greedy_rss(X, y, degree, 7))


def test_pruning_drops_the_terms_missed_least_and_keeps_the_least_gcv(friedman):
    X, y = friedman
    whole = MARSRegressor(degree=2, penalty=0).fit(X, y)
    terms, gcvs = dict(zip(whole.terms_, whole.transform(X).T, strict=True)), {}

    def rss(names):
        return least_squares([np.ones(len(y)), *(terms[name] for name in names)], y)

    names = whole.terms_
    while names:
        gcvs[tuple(names)] = rss(names) / len(y) / (1 - (1 + 5 * len(names)) / len(y)) ** 2
        names = min(([n for n in names if n != gone] for gone in names), key=rss)
    pruned = MARSRegressor(degree=2, penalty=8).fit(X, y)
    assert len(pruned.terms_) < len(whole.terms_)
    assert tuple(pruned.terms_) == min(gcvs, key=gcvs.get)
    assert pruned.gcv_ == pytest.approx(min(gcvs.values()))
    assert len(MARSRegressor(degree=2, max_terms=4).fit(X, y).terms_) == 3


def test_coefficients_are_least_squares_on_the_transform(friedman):
    X, y = friedman
    model = MARSRegressor(degree=3).fit(X, y)
    basis = model.transform(X)
    assert_allclose(basis @ model.coef_ + model.intercept_, model.predict(X))
    assert model.rss_ == pytest.approx(least_squares([np.ones(len(y)), basis], y))
    assert model.r2_ == pytest.approx(model.score(X, y))


@pytest.mark.compiled
@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("data", ["diabetes", "friedman1"])
def test_it_fits_as_well_as_r_earth(shared, data, degree):
    earth = pd.read_csv(shared("reference/earth_reference.csv"), index_col=[0, 1]).loc[data, degree]
    model = MARSRegressor(degree=degree)
    if data == "diabetes":
        model.fit(*load_diabetes(scaled=False, return_X_y=True))
    else:
        X = pd.read_csv(shared("reference/friedman1.csv"))
        y, train = X.pop("target"), X.pop("split") == "train"
        score = model.fit(X[train], y[train]).score(X[~train], y[~train])
        assert score == pytest.approx(earth.test_r2, abs=0.01)
    assert model.gcv_ <= 1.03 * earth.gcv


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 30, 300).astype(float),
            "sex": rng.integers(1, 3, 300),
            "job": rng.choice(["cook", "clerk", "nurse"], 300),
            "debt": np.where(rng.random(300) < 0.2, np.nan, 1.0),
            "id": [f"c{row}" for row in range(300)],
        }
    )
    y = 5 * (24 - X.age).clip(0) + 4 * X.sex + 3 * (X.job == "cook") + 2 * X.debt.isna()
    return X, y


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
def test_hinges_two_valued_columns_levels_and_gaps_become_readable_terms(mixed, frame):
    X, y = mixed
    model = MARSRegressor().fit(frame(X), y)
    expected = {"h(24-age)": 5, "(sex-1)": 4, "job=cook": 3, "debt missing": 2}
    assert dict(zip(model.terms_, model.coef_, strict=True)) == pytest.approx(expected)
    assert ["job=cook", "3"] in [line.split() for line in model.summary().splitlines()]
    assert model.get_feature_names_out().tolist() == model.terms_
    new = X[:1].assign(age=np.nan, sex=0, job="pilot", debt=1.0)
    assert model.predict(new) == pytest.approx([0], abs=1e-9)


def test_a_category_can_interact(mixed):
    X, _ = mixed
    y = (X.job == "cook") * (10 + (X.age - 25).clip(0))
    assert MARSRegressor(degree=2).fit(X, y).terms_ == ["job=cook", "job=cook * h(age-25)"]


def test_an_id_column_is_not_memorised(mixed):
    y = np.arange(300) % 30 == 0
    assert MARSRegressor().fit(mixed[0][["id"]], y).terms_ == []


def test_number_columns_can_be_declared_categories():
    X = np.arange(100)[:, None] % 5
    assert MARSRegressor(categorical=[0]).fit(X, X[:, 0] == 2).terms_ == ["x0=2"]


@pytest.mark.parametrize("degree", [1, 2])
def test_whole_weights_equal_repeated_rows_in_any_order(friedman, degree):
    X, y = friedman
    X = np.where(X < 0.05, np.nan, X)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), weights)[::-1]
    weighted = MARSRegressor(degree=degree).fit(X, y, weights)
    repeated = MARSRegressor(degree=degree).fit(X[rows], y[rows])
    assert weighted.terms_ == repeated.terms_
    assert weighted.gcv_ == pytest.approx(repeated.gcv_)
    assert_allclose(weighted.predict(X), repeated.predict(X))


def test_weights_that_sum_to_one_still_stand_for_all_the_rows(friedman):
    X, y = friedman
    shares = MARSRegressor().fit(X, y, np.full(len(y), 1 / len(y)))
    assert_allclose(shares.predict(X), MARSRegressor().fit(X, y).predict(X))


def test_units_offsets_copies_and_constants_change_nothing(friedman):
    X, y = friedman
    moved = np.column_stack([X * [1e-9, 1e9, 1, 1, 1] + [0, 0, 1e6, 0, 0], X[:, 3], y * 0])
    settings = {"degree": 2, "min_span": 4, "end_span": 9}
    expected = MARSRegressor(**settings).fit(X, y).predict(X)
    predicted = MARSRegressor(**settings).fit(moved, y + 1e6).predict(moved)
    assert_allclose(predicted - 1e6, expected, atol=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_wild_value_does_not_hide_the_rest_of_its_column(sign):
    x = np.append(np.arange(200) % 20, 1e12)
    model = MARSRegressor().fit(sign * x[:, None], np.maximum(10 - x, 0))
    assert model.r2_ == pytest.approx(1)


def test_blocks_of_rows_add_up(friedman, monkeypatch):
    X, y = friedman
    expected = MARSRegressor(degree=2).fit(X, y).predict(X)
    monkeypatch.setattr(_basis, "_BLOCK_ROWS", 37)
    assert_allclose(MARSRegressor(degree=2).fit(X, y).predict(X), expected)


def test_several_targets_share_their_terms(friedman):
    X, y = friedman
    model = MARSRegressor().fit(X, np.column_stack([y, 1 - 2 * y]))
    single = MARSRegressor().fit(X, y).predict(X)
    assert_allclose(model.predict(X), np.column_stack([single, 1 - 2 * single]))
    assert model.summary().split()[:3] == ["term", "y0", "y1"]


@pytest.mark.parametrize("rows", [1, 50])
def test_a_constant_target_gives_a_constant(friedman, rows):
    model = MARSRegressor().fit(friedman[0][:rows], np.full(rows, 0.1))
    assert model.terms_ == []
    assert_array_equal(model.predict(friedman[0][:2]), [0.1, 0.1])


def test_sparse_input_pickles_and_is_left_alone(friedman):
    X, y = (part.copy() for part in friedman)
    model = pickle.loads(pickle.dumps(MARSRegressor().fit(sparse.csr_array(X), y)))
    assert_array_equal(model.predict(X), MARSRegressor().fit(X, y).predict(X))
    assert_array_equal(y, friedman[1])


@pytest.mark.parametrize(
    ("name", "value"), [("degree", 0), ("max_terms", 1.5), ("penalty", -1), ("tol", 2)]
)
def test_a_bad_setting_is_named(friedman, name, value):
    with pytest.raises(ValueError, match=name):
        MARSRegressor(**{name: value}).fit(*friedman)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="sample_weight .* -1 at position 1"):
        MARSRegressor().fit([[0], [1]], [0, 1], [1, -1])
    with pytest.raises(ValueError, match="'x1' holds values beyond"):
        MARSRegressor().fit([[0, 0], [1, -1e300]], [0, 1])
    with pytest.raises(ValueError, match="sparse X dense"):
        MARSRegressor().fit(sparse.eye_array(20_000), np.arange(20_000))
    with pytest.raises(ValueError, match="input_features"):
        MARSRegressor().fit([[0], [1]], [0, 1]).get_feature_names_out(["a", "b"])


@pytest.mark.parametrize("model", [MARSRegressor, FlexibleDiscriminantAnalysis])
@pytest.mark.parametrize("degree", [1, pytest.param(2, marks=pytest.mark.compiled)])
def test_scikit_learn_accepts_it(model, degree):
    check_estimator(model(degree=degree), on_skip=None)
