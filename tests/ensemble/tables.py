"""Small seeded tables, and every ensemble at a size that suits them."""

import numpy as np
import pandas as pd

from counterpoise import ensemble

NAMES = ensemble.__all__


def small(name, **params):
    return getattr(ensemble, name)(**{"n_estimators": 3, "random_state": 0, **params})


def blobs(counts=(90, 20), width=3, seed=0, gap=1.5):
    """Shuffled Gaussians whose values float32 holds exactly, as scikit-learn's trees need."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    X = rng.normal(size=(len(y), width)) + gap * np.eye(len(counts), width)[y]
    return X.astype(np.float32).astype(np.float64), y


def mixed(n_rows=160, seed=0):
    """Fraud is exactly the rows of job "c"; the other columns are noise with gaps."""
    rng = np.random.default_rng(seed)
    job = rng.choice(list("abcd"), n_rows, p=[0.3, 0.3, 0.15, 0.25])
    table = pd.DataFrame(
        {
            "town": rng.choice(["x", "y", None], n_rows),
            "income": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "job": job,
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, n_rows), "D"),
        }
    )
    return table, pd.Series(np.where(job == "c", "fraud", "ok"))
