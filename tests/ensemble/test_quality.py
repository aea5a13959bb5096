"""Default settings on real data."""

import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_validate

from counterpoise import ensemble

pytestmark = [
    pytest.mark.compiled,
    pytest.mark.parametrize("name", ["AdaCost", "EasyEnsemble", "BalanceCascade", "RUSBoost"]),
]


def default(name):
    return getattr(ensemble, f"{name}Classifier")(random_state=0)


def test_insurance(name, shared):
    table = pd.read_csv(shared("data/insurance.csv.gz"))
    split, y = table.pop("split"), table.pop("CARAVAN") == "insurance"
    model = default(name).fit(table[split == "train"], y[split == "train"])
    X, y = table[split == "test"], y[split == "test"]
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) >= 0.72
    assert balanced_accuracy_score(y, model.predict(X)) >= 0.65


def test_mammography(name, shared):
    table = pd.read_csv(shared("data/mammography.csv"), header=None)
    y, folds = table.pop(6), StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_validate(
        default(name), table, y, cv=folds, scoring=["roc_auc", "balanced_accuracy"]
    )
    assert scores["test_roc_auc"].mean() >= 0.90
    assert scores["test_balanced_accuracy"].mean() >= 0.82
