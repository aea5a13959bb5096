"""On floats without ties, the same seed gives imbalanced-learn's rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import NearestNeighbors

from counterpoise import combine, over_sampling
from tests.sampling.cases import clouds, counts

imblearn = pytest.importorskip("imblearn")

sizes = pytest.mark.parametrize("sizes", [(120, 40), (100, 50, 35)], ids=["two", "three"])


def both(name, *args, seed=lambda: 3, **parameters):
    package = "combine" if name in combine.__all__ else "over_sampling"
    ours = combine if package == "combine" else over_sampling
    return [
        getattr(module, name)(*args, random_state=seed(), **parameters)
        for module in (ours, getattr(imblearn, package))
    ]


def sorted_rows(X, y):
    rows = np.column_stack([X, y])
    return rows[np.lexsort(rows.round(9).T)]


@sizes
@pytest.mark.parametrize("seed", [lambda: 3, lambda: np.random.RandomState(3)], ids=["int", "rng"])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("RandomOverSampler", {}),
        ("RandomOverSampler", {"shrinkage": 0.7}),
        ("RandomOverSampler", {"shrinkage": {0: 1, 1: 0, 2: 2}, "sampling_strategy": "all"}),
        ("SMOTE", {}),
        ("SMOTE", {"k_neighbors": 2, "sampling_strategy": "minority"}),
        ("SMOTE", {"k_neighbors": NearestNeighbors(n_neighbors=4, p=1)}),
        ("SMOTE", {"k_neighbors": NearestNeighbors(n_neighbors=4, metric="chebyshev")}),
        ("BorderlineSMOTE", {}),
        ("BorderlineSMOTE", {"m_neighbors": 7, "kind": "borderline-2"}),
        ("BorderlineSMOTE", {"m_neighbors": NearestNeighbors(n_neighbors=8, p=3)}),
    ],
)
def test_same_rows_in_the_same_order(name, parameters, sizes, seed):
    X, y = clouds(sizes)
    ours, theirs = both(name, seed=seed, **parameters)
    for found, expected in zip(ours.fit_resample(X, y), theirs.fit_resample(X, y), strict=True):
        assert_allclose(found, expected, atol=1e-12)
    assert ours.sampling_strategy_ == theirs.sampling_strategy_


@sizes
@pytest.mark.parametrize("name", ["SVMSMOTE", "SMOTEENN", "SMOTETomek"])
def test_same_rows(name, sizes):
    X, y = clouds(sizes)
    ours, theirs = (sorted_rows(*sampler.fit_resample(X, y)) for sampler in both(name))
    assert_allclose(ours, theirs, atol=1e-12)


@sizes
@pytest.mark.parametrize("neighbors", [5, NearestNeighbors(n_neighbors=5, metric="chebyshev")])
def test_adasyn_agrees_whenever_imbalanced_learn_meets_the_count(sizes, neighbors):
    X, y = clouds(sizes)
    # Quotas need no rounding when the count is a multiple of the class's enemy neighbours.
    search = NearestNeighbors(n_neighbors=6) if neighbors == 5 else neighbors
    enemies = (y[search.fit(X).kneighbors(X)[1]] != y[:, None]).sum(axis=1)
    asked = {c: sizes[c] + 2 * enemies[y == c].sum() for c in range(1, len(sizes))}
    ours, theirs = both("ADASYN", sampling_strategy=asked, n_neighbors=neighbors)
    assert_allclose(ours.fit_resample(X, y)[0], theirs.fit_resample(X, y)[0], atol=1e-12)


@sizes
@pytest.mark.parametrize("exponent", ["auto", 2])
def test_kmeans_smote_gives_its_rows_without_the_surplus(sizes, exponent):
    X, y = clouds(sizes, apart=2)
    ours, theirs = both("KMeansSMOTE", density_exponent=exponent)
    (X_new, y_new), (expected, _) = ours.fit_resample(X, y), theirs.fit_resample(X, y)
    assert set(counts(y_new).values()) == {sizes[0]}
    assert set(map(tuple, X_new.round(9))) <= set(map(tuple, expected.round(9)))
    assert len(expected) - len(X_new) < 8


@sizes
def test_smotenc_with_votes_that_cannot_tie(sizes):
    X, y = clouds(sizes, width=5)
    X[:, [1, 3]] = np.where(X[:, [1, 3]] > 1, 4, 7)
    ours, theirs = both("SMOTENC", [1, 3])
    assert_allclose(ours.fit_resample(X, y)[0], theirs.fit_resample(X, y)[0], atol=1e-12)
    assert ours.median_std_ == pytest.approx(theirs.median_std_)
    assert_array_equal(ours.continuous_features_, theirs.continuous_features_)


@sizes
def test_smoten_with_votes_that_cannot_tie(sizes):
    X, y = clouds(sizes, width=25, apart=0.4, seed=5)
    X = np.where(np.random.default_rng(0).random(25) < X, "on", "off").astype(object)
    ours, theirs = (sampler.fit_resample(X, y)[0] for sampler in both("SMOTEN", k_neighbors=4))
    assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", [*imblearn.over_sampling.__all__, *imblearn.combine.__all__])
def test_same_parameters_and_defaults(name):
    ours, theirs = both(name, *[[0]] * (name == "SMOTENC"))
    assert theirs.get_params().items() <= ours.get_params().items()
