"""`fit_resample` with default parameters, beside imbalanced-learn with ``n_jobs=-1``.

Where imbalanced-learn would need over about a minute or several gigabytes, both run on a random
subset of the rows, and the data's name gives its size. NearMiss-2 there holds every distance from
a common to a rare row, and CondensedNearestNeighbour refits for each row that it stores. Peak
memory is ours alone, on the whole table, against a limit of the output plus twice the input.
"""

import warnings
from functools import partial

import numpy as np

from benchmarks.harness import Figure, Race, blobs, peak_bytes, real, seconds
from counterpoise import under_sampling

TITLE = "Under-sampling"

TABLES = {
    "cover": 'real("cover")',
    "skin": 'real("skin")',
    "50k x 30, IR 19": "blobs(50_000, 30, 19)",
    "1k x 10, IR 9": "blobs(1_000, 10, 9)",
}
SEEDED = {"random_state": 0}
METHODS = [
    # The sampler, its parameters, and the most rows of each table that the peer is given.
    ("RandomUnderSampler", SEEDED, {}),
    ("TomekLinks", {}, {}),
    ("EditedNearestNeighbours", {}, {}),
    ("NearMiss", {"version": 1}, {}),
    ("NearMiss", {"version": 2}, {"cover": 70_000, "skin": 16_000, "50k x 30, IR 19": 30_000}),
    ("NearMiss", {"version": 3}, {}),
    ("RepeatedEditedNearestNeighbours", {}, {"cover": 150_000, "50k x 30, IR 19": 25_000}),
    ("AllKNN", {}, {}),
    ("NeighbourhoodCleaningRule", {}, {}),
    ("OneSidedSelection", SEEDED, {}),
    ("InstanceHardnessThreshold", SEEDED, dict.fromkeys(TABLES, 5_000)),
    ("ClusterCentroids", SEEDED, dict.fromkeys(TABLES, 10_000)),
]
MANY_LEVELS = """
import numpy as np, pandas as pd
X, y = blobs(50_000, 10, 19)
X = pd.DataFrame(X).add_prefix("x")
X["level"] = pd.Categorical(np.random.default_rng(0).integers(1_000, size=len(y)).astype(str))
"""


def load(table):
    return eval(TABLES[table], {"blobs": blobs, "real": real})


def title(name, options):
    return f"{name}-{options['version']}" if "version" in options else name


def resample(sampler, X, y):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return sampler.fit_resample(X, y)


def race(name, options, table, X, y):
    import imblearn.under_sampling

    ours = getattr(under_sampling, name)(**options)
    theirs = getattr(imblearn.under_sampling, name)(**options)
    # Threads would only slow its condensing, which predicts one row at a time.
    if "n_jobs" in theirs.get_params() and name != "CondensedNearestNeighbour":
        theirs.set_params(n_jobs=-1)
    peers = {"imbalanced-learn": partial(resample, theirs, X, y)}
    return Race(title(name, options), table, partial(resample, ours, X, y), peers)


def size_of(table):
    return table.nbytes if isinstance(table, np.ndarray) else table.memory_usage(deep=True).sum()


def memory(name, options, source):
    """`source` is code that defines X and y."""
    setup = f"""{source}
from counterpoise.under_sampling import {name}
step = len(y) // 5_000 + 1
{name}(**{options}).fit_resample(X[::step], y[::step])
"""
    peak = peak_bytes(setup, f"out = {name}(**{options}).fit_resample(X, y)")
    scope = {"blobs": blobs, "real": real}
    exec(source, scope)
    given = scope["X"], scope["y"]
    output = resample(getattr(under_sampling, name)(**options), *given)
    limit = sum(map(size_of, output)) + 2 * sum(map(size_of, given))
    return f"{peak / 1e6:.1f} MB at peak; the limit is {limit / 1e6:.1f} MB"


def condense_cover():
    sampler, (X, y) = under_sampling.CondensedNearestNeighbour(**SEEDED), real("cover")
    taken = seconds(partial(resample, sampler, X, y))
    return f"{taken:.2f} s, keeping {len(sampler.sample_indices_):,} rows"


def cases():
    for table in TABLES:
        X, y = load(table)
        for name, options, most_rows in METHODS:
            if (size := most_rows.get(table, len(y))) >= len(y):
                yield race(name, options, table, X, y)
            else:
                rows = np.sort(np.random.default_rng(0).choice(len(y), size, replace=False))
                yield race(name, options, f"{table}, {size:,} of its rows", X[rows], y[rows])
    yield race("CondensedNearestNeighbour", SEEDED, "5k x 10, IR 9", *blobs(5_000, 10, 9))
    yield Figure("CondensedNearestNeighbour", "cover", condense_cover)

    sources = {table: f"X, y = {TABLES[table]}" for table in list(TABLES)[:3]}
    sources["50k x 11, a category of 1,000 levels"] = MANY_LEVELS
    measured = [*METHODS[:-2], ("CondensedNearestNeighbour", SEEDED, {})]
    for table, source in sources.items():
        for name, options, _ in measured:
            yield Figure(
                f"{title(name, options)}, memory", table, partial(memory, name, options, source)
            )
