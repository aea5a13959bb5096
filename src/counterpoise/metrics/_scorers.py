"""The metrics as scorers, for cross-validation, searches and threshold tuning."""

import inspect
from collections.abc import Callable
from typing import Any

from sklearn.metrics import make_scorer

from counterpoise.metrics._errors import expected_cost, macro_averaged_mean_absolute_error
from counterpoise.metrics._rates import (
    geometric_mean_score,
    make_index_balanced_accuracy,
    sensitivity_score,
    specificity_score,
)

_METRICS: dict[str, Callable[..., Any]] = {
    "geometric_mean": geometric_mean_score,
    "index_balanced_accuracy": make_index_balanced_accuracy()(geometric_mean_score),
    "neg_expected_cost": expected_cost,
    "neg_macro_averaged_mean_absolute_error": macro_averaged_mean_absolute_error,
    "sensitivity": sensitivity_score,
    "specificity": specificity_score,
}


def get_scorer_names() -> list[str]:
    """The names that `get_scorer` takes.

    Examples
    --------
    >>> get_scorer_names()[:3]
    ['geometric_mean', 'index_balanced_accuracy', 'neg_expected_cost']
    """
    return list(_METRICS)


def get_scorer(name: str, **options: Any) -> Any:
    """A scorer to pass as scikit-learn's `scoring`. Higher is better, so losses are negated.

    Parameters
    ----------
    name : str
        One of `get_scorer_names`.
    **options
        Passed to the metric, such as `pos_label` or `miss_cost`. The index of balanced accuracy
        is that of the geometric mean, with ``average="binary"`` unless you say otherwise.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 0, 1]
    >>> get_scorer("neg_expected_cost", miss_cost=10)(DummyClassifier().fit(X, y), X, y)
    -2.5
    """
    if name not in _METRICS:
        raise ValueError(f"There is no scorer {name!r}. Choose from {get_scorer_names()}.")
    if name == "index_balanced_accuracy":
        options.setdefault("average", "binary")
    if _ignores_pos_label(name, options):
        # scikit-learn would look for the metric's default, 1, among the labels.
        options.setdefault("pos_label", None)
    return make_scorer(_METRICS[name], greater_is_better=not name.startswith("neg_"), **options)


def _ignores_pos_label(name: str, options: dict[str, Any]) -> bool:
    if name == "neg_expected_cost":
        return options.get("miss_cost") is None and options.get("false_alarm_cost") is None
    average = inspect.signature(_METRICS[name]).parameters.get("average")
    return average is not None and options.get("average", average.default) != "binary"
