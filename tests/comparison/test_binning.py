import numpy as np
import pytest
import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier

from counterpoise.comparison.binning import Prebinned


@pytest.mark.skipif(
    tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9),
    reason="Older boosters may ignore the weights when they cut their bins.",
)
def test_binning_first_gives_the_boosters_own_model():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    y = X[:, 0] + X[:, 1] + rng.normal(size=1500) > 2
    X[:, 1], X[::9, 0] = X[:, 1].round(), np.nan
    weights, model = np.where(y, 6.0, 1.0), HistGradientBoostingClassifier(max_iter=10, max_depth=2)
    ours = Prebinned(model).fit(X, y, weights).predict_proba(X)
    assert np.abs(ours - model.fit(X, y, weights).predict_proba(X)).mean() < 0.005
