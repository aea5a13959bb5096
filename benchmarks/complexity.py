"""The neighbour-based complexity measures, each alone, from raw rows to the number.

pymfe's functions are called directly with Euclidean distance, its quicker setting, and without
its `MFE` wrapper. problexity uses its own distance. Neither has kDN or degOver, which are set
against their N3: the same search for fewer neighbours.
"""

from functools import partial

from benchmarks.harness import Figure, Race, blobs, peak_bytes, seconds
from counterpoise.overlap import measure_complexity, measure_overlap, sweep_k

TITLE = "Complexity measures"
MEASURES = ("n1", "n2", "n3", "kdn", "deg_over", "lsc", "t1")


def peers(measure, X, y):
    import problexity
    from pymfe.complexity import MFEComplexity

    name = "n3" if measure in ("kdn", "deg_over") else measure
    return {
        "pymfe": partial(getattr(MFEComplexity, f"ft_{name}"), X, y, metric="minkowski", p=2),
        "problexity": partial(getattr(problexity, name), X, y),
    }


def time_and_memory(measure, rows):
    call = f"measure_complexity(X[:{{}}], y[:{{}}], {measure!r})"
    setup = (
        "from counterpoise.overlap import measure_complexity\n"
        f"X, y = blobs({rows}, 10, 9)\n{call.format(5000, 5000)}"
    )
    peak = peak_bytes(setup, call.format(rows, rows))
    taken = seconds(partial(measure_complexity, *blobs(rows, 10, 9), measure))
    return f"{taken:.1f} s, {peak / 2**20:,.0f} MiB"


def cases(rows=5_000, many=200_000):
    X, y = blobs(rows, 10, 9)
    data = f"{rows:,} x 10, IR 9"
    for measure in MEASURES:
        ours = partial(measure_complexity, X, y, measure, scale="minmax")
        yield Race(measure, data, ours, peers(measure, X, y))
    for measure in MEASURES:
        yield Figure(measure, f"{many:,} x 10, IR 9", partial(time_and_memory, measure, many))
    ks = range(1, 16, 2)
    one_by_one = {"one k at a time": lambda: [measure_overlap(X, y, k=k) for k in ks]}
    yield Race("sweep_k, 8 values", data, partial(sweep_k, X, y, ks), one_by_one)
