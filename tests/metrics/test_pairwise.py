import numpy as np
import pytest
from imblearn.metrics.pairwise import ValueDifferenceMetric as Peer
from numpy.testing import assert_allclose

from counterpoise.metrics.pairwise import ValueDifferenceMetric


@pytest.mark.parametrize(
    "options", [{}, {"k": 2, "r": 1}, {"k": 3, "r": 3}, {"n_categories": [6, 5, 9]}]
)
def test_distances_agree_with_imbalanced_learn(options):
    rng = np.random.default_rng(0)
    X, y = rng.integers(5, size=(80, 3)), rng.choice(list("abc"), 80)
    ours, theirs = ValueDifferenceMetric(**options).fit(X, y), Peer(**options).fit(X, y)
    assert_allclose(ours.pairwise(X), theirs.pairwise(X), atol=1e-12)
    assert_allclose(ours.pairwise(X[:3], X[9:]), theirs.pairwise(X[:3], X[9:]), atol=1e-12)
    assert_allclose(np.vstack(ours.proba_per_class_), np.vstack(theirs.proba_per_class_))


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, [[0.5], [1]], "whole category codes"),
        ({}, [[-1], [1]], "Negative"),
        ({"k": 0}, [[0], [1]], "k must"),
        ({"n_categories": [2, 2]}, [[0], [1]], "n_categories must"),
        ({"n_categories": [1]}, [[0], [1]], "holds the code 1"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        ValueDifferenceMetric(**options).fit(X, [0, 1])


def test_an_unknown_category_is_named():
    with pytest.raises(ValueError, match="Feature 0 holds the code 4"):
        ValueDifferenceMetric().fit([[0], [1]], [0, 1]).pairwise([[4]])


@pytest.mark.parametrize(("name", "value"), [("k", "1"), ("r", None), ("n_categories", [2.5])])
def test_a_setting_of_the_wrong_type_is_named(name, value):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        ValueDifferenceMetric(**{name: value}).fit([[0], [1]], [0, 1])
