"""Small tables and quick models for the tests of `compare`."""

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

from counterpoise import compare


def gaussians(rows=600, share=0.1, gap=2.0, seed=0, classes=2):
    rng = np.random.default_rng(seed)
    y = np.zeros(rows, int)
    size = round(rows * share)
    y[: size * (classes - 1)] = np.repeat(np.arange(1, classes), size)
    rng.shuffle(y)
    return rng.normal(size=(rows, 3)) + gap * np.eye(4, 3, -1)[y], y


def customers(rows=600, seed=0):
    """An id, a constant, text, a date and gaps. The rare label sorts first."""
    X, y = gaussians(rows, seed=seed)
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer_id": [f"c{row}" for row in range(rows)],
            "spend": X[:, 0].round(3),
            "age": np.where(rng.random(rows) < 0.1, np.nan, X[:, 1].round(3)),
            "plan": np.where(rng.random(rows) < 0.3 + 0.5 * y, "monthly", "yearly"),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "country": "NZ",
        }
    )
    return table, pd.Series(np.where(y == 1, "left", "stayed"), name="churn")


def quickly(X, y, **options):
    return compare(X, y, **{"estimator": GaussianNB(), "methods": (), "n_jobs": 1} | options)
