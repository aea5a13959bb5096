"""The main methods on inputs of other sizes and kinds, with default parameters. A peer is left out
where it would take over about half a minute. Text is 5,000 documents over 50,000 words, as tf-idf.
The mixed table has four number and three text columns. A cold start is a new process that imports
the library and runs once on 200 rows, with our kernels cached.
"""

import subprocess
import sys
from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks import overlap
from benchmarks.harness import Figure, Race, blobs, seconds
from counterpoise.overlap import measure_overlap

TITLE = "Other shapes of input"

SAMPLERS = {
    "RandomUnderSampler": "under_sampling",
    "TomekLinks": "under_sampling",
    "EditedNearestNeighbours": "under_sampling",
    "NearMiss": "under_sampling",
    "RandomOverSampler": "over_sampling",
    "SMOTE": "over_sampling",
    "BorderlineSMOTE": "over_sampling",
    "ADASYN": "over_sampling",
}


def duplicates():
    X, y = blobs(20_000, 6, 9)
    return np.round(X / 1.5), y


def text():
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(0)
    y = (rng.random(5000) < 0.1).astype(int)
    words = (rng.zipf(1.2, (5000, 100)) + y[:, None] * (rng.random((5000, 100)) < 0.02)) % 50_000
    cells = np.ones(words.size), (np.arange(5000).repeat(100), words.ravel())
    return TfidfTransformer().fit_transform(sparse.csr_matrix(cells, (5000, 50_000))), y


def mixed():
    X, y = blobs(20_000, 7, 9)
    table = pd.DataFrame(X).add_prefix("x")
    for name in ("x4", "x5", "x6"):
        table[name] = (table[name] * 2).round().astype(str)
    return table, y


INPUTS = {
    "200 x 3, IR 2": partial(blobs, 200, 3, 2, seed=1),
    "200 x 300, IR 2": partial(blobs, 200, 300, 2, seed=1),
    "20k x 3, IR 2": partial(blobs, 20_000, 3, 2, seed=1),
    "20k x 30, IR 2, float32": partial(blobs, 20_000, 30, 2, seed=1, dtype=np.float32),
    "20k x 30, IR 500": partial(blobs, 20_000, 30, 500, seed=1),
    "20k x 300, IR 2": partial(blobs, 20_000, 300, 2, seed=1),
    "20k x 300, IR 500": partial(blobs, 20_000, 300, 500, seed=1),
    "1M x 3, IR 500": partial(blobs, 1_000_000, 3, 500, seed=1),
    "20k x 6, heavy duplicates": duplicates,
    "20k x 10, 20 classes": partial(blobs, 20_000, 10, 10, classes=20, seed=1),
    "sparse text": text,
}


def both(package, name, *arguments):
    """Ours and imbalanced-learn's, seeded."""
    pair = [
        getattr(import_module(f"{library}.{package}"), name)(*arguments)
        for library in ("counterpoise", "imblearn")
    ]
    for one in pair:
        one.set_params(**({"random_state": 0} if "random_state" in one.get_params() else {}))
    return pair


def on_all_cores(job, y):
    """Its searches and ensembles follow joblib's setting. Threads only slow a small table."""
    from joblib import parallel_config

    with parallel_config(backend="threading", n_jobs=-1 if len(y) > 2000 else 1):
        return job()


def sampler_race(name, package, data, X, y, *arguments):
    ours, theirs = (partial(s.fit_resample, X, y) for s in both(package, name, *arguments))
    return Race(name, data, ours, {"imbalanced-learn": partial(on_all_cores, theirs, y)})


def boosting_races(data, X, y):
    from sklearn.ensemble import AdaBoostClassifier

    from counterpoise.ensemble import AdaCostClassifier

    cells = X.size * (np.bincount(y).min() * len(set(y)) / len(y))
    if X.size <= 600_000:
        peers = {"scikit-learn": partial(AdaBoostClassifier().fit, X, y)}
        yield Race("AdaCost fit", data, partial(AdaCostClassifier().fit, X, y), peers)
    if cells <= 150_000:
        ours, theirs = (partial(m.fit, X, y) for m in both("ensemble", "EasyEnsembleClassifier"))
        yield Race(
            "EasyEnsemble fit", data, ours, {"imbalanced-learn": partial(on_all_cores, theirs, y)}
        )


def overlap_race(data, X, y):
    if not sparse.issparse(X):
        return overlap.race("measure_overlap", data, X, y)
    peers = {"scikit-learn": lambda: overlap.vote(overlap.scikit_learn(X), y)}
    return Race("measure_overlap", data, partial(measure_overlap, X, y), peers)


def metric_races():
    rng = np.random.default_rng(0)
    names = (
        "geometric_mean_score",
        "sensitivity_specificity_support",
        "classification_report_imbalanced",
    )
    for rows in (200, 1_000_000):
        true, predicted = (rng.random((2, rows)) < 0.1).astype(int)
        for name in names:
            ours, theirs = (
                partial(getattr(import_module(f"{library}.metrics"), name), true, predicted)
                for library in ("counterpoise", "imblearn")
            )
            yield Race("metrics", f"{name}, {rows:,} rows", ours, {"imbalanced-learn": theirs})


def cold_start(library):
    script = f"""
import numpy as np
from {library}.over_sampling import SMOTE
SMOTE().fit_resample(np.random.default_rng(0).random((200, 3)), np.arange(200) < 20)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def growth(name, package):
    sampler = both(package, name)[0]
    tables = [blobs(rows, 6, 49, seed=2) for rows in (100_000, 1_000_000)]
    small, large = (seconds(partial(sampler.fit_resample, *table)) for table in tables)
    return f"{large / small:.0f}x the time"


def cases():
    import polars as pl

    for data, load in INPUTS.items():
        X, y = load()
        yield overlap_race(data, X, y)
        for name, package in SAMPLERS.items():
            # imbalanced-learn's ADASYN fails when rounding leaves it no row to make.
            if (name, data) != ("ADASYN", "20k x 10, 20 classes"):
                yield sampler_race(name, package, data, X, y)
        yield from boosting_races(data, X, y)
    X, y = mixed()
    yield sampler_race("SMOTENC", "over_sampling", "mixed pandas", X, y, [4, 5, 6])
    ours, theirs = both("over_sampling", "SMOTENC", [4, 5, 6])
    polars = pl.from_pandas(X)
    peers = {"imbalanced-learn, through pandas": lambda: theirs.fit_resample(polars.to_pandas(), y)}
    yield Race("SMOTENC", "mixed polars", partial(ours.fit_resample, polars, y), peers)
    for name in ("RandomUnderSampler", "RandomOverSampler"):
        yield sampler_race(name, SAMPLERS[name], "mixed pandas", X, y)
    yield from metric_races()
    peers = {"imbalanced-learn": partial(cold_start, "imblearn")}
    yield Race("cold start", "SMOTE", partial(cold_start, "counterpoise"), peers)
    for name, package in SAMPLERS.items():
        yield Figure(name, "100k to 1M rows x 6, IR 49", partial(growth, name, package))
