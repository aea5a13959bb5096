"""Reading a neighbours parameter, which is a count or a scikit-learn neighbours estimator."""

from typing import Any, NamedTuple

from counterpoise._sampling.parameters import ParameterError, check_count, warn

_METRICS = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "sqeuclidean": "euclidean",
    "cosine": "cosine",
    "manhattan": "manhattan",
    "l1": "manhattan",
    "cityblock": "manhattan",
}


class Neighbourhood(NamedTuple):
    k: int
    metric: str


def read_neighbourhood(name: str, value: Any, *, counts_self: bool) -> Neighbourhood:
    """An estimator gives its count and metric; the search itself is always ours."""
    if not hasattr(value, "kneighbors"):
        return Neighbourhood(check_count(name, value), "euclidean")
    metric = getattr(value, "metric", "euclidean")
    if metric == "minkowski":
        metric = f"l{getattr(value, 'p', 2):g}"
    uniform = getattr(value, "weights", None) in (None, "uniform")
    if metric not in _METRICS or getattr(value, "metric_params", None) or not uniform:
        raise ParameterError(
            f"{name} must use the plain Euclidean, Manhattan or cosine metric and equal votes, "
            f"not {value!r}."
        )
    count = check_count(f"{name}.n_neighbors", value.n_neighbors, 1 + counts_self)
    return Neighbourhood(count - counts_self, _METRICS[metric])


def lowered(k: int, most: int, reason: str) -> int:
    if k > most:
        warn(f"{reason}, too few for {k} neighbours, so {most} are used.")
    return min(k, most)
