"""Sensitivity, specificity, and the scores built from the two."""

import functools
import inspect
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from counterpoise.metrics._outcomes import share, to_outcomes

_AVERAGES = (None, "binary", "micro", "macro", "weighted")


def sensitivity_specificity_support(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("sensitivity", "specificity"),
    sample_weight: Any = None,
) -> tuple[Any, Any, Any]:
    """Sensitivity, specificity and size of each class against the rest.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        True and predicted labels.
    labels : array-like, optional
        The classes to score, in order. By default all that occur, sorted.
    pos_label : label, default=1
        The class scored when `average` is "binary".
    average : {None, "binary", "micro", "macro", "weighted"}, default=None
        None gives one value for each class, and "binary" that of `pos_label`. "micro" pools the
        classes' counts; "macro" is the mean of their values, and "weighted" the mean by support.
    warn_for : collection of str, default=("sensitivity", "specificity")
        The rates to warn about when they are 0/0. Such a rate is taken as 0.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of 2 counts as the row twice.

    Returns
    -------
    sensitivity : float or ndarray
        The share of the class's rows that were found, tp / (tp + fn).
    specificity : float or ndarray
        The share of the other rows that raised no alarm, tn / (tn + fp).
    support : ndarray or None
        The rows of each class in `y_true`; None when averaged.

    Examples
    --------
    >>> sensitivity_specificity_support([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    (array([0.75, 0.5 ]), array([0.5 , 0.75]), array([4, 2]))
    """
    if average not in _AVERAGES:
        raise ValueError(f"average must be one of {_AVERAGES}, not {average!r}.")
    outcomes = to_outcomes(y_true, y_pred, sample_weight)
    if average == "binary":
        outcomes.check_positive(pos_label, "Set average to None, 'micro', 'macro' or 'weighted'.")
        labels = [pos_label]
    elif pos_label not in (None, 1):
        warnings.warn(
            f"pos_label={pos_label!r} has no effect with average={average!r}. To score that class "
            f"alone, pass average='binary' or labels=[{pos_label!r}].",
            stacklevel=2,
        )
    counts = outcomes.counts(labels)
    if average == "micro":
        counts = counts.pooled()
    sensitivity, specificity = (
        share(right, wrong, name.title() if name in warn_for else None)
        for name, right, wrong in (
            ("sensitivity", counts.hits, counts.misses),
            ("specificity", counts.rejections, counts.false_alarms),
        )
    )
    if average is None:
        return sensitivity, specificity, counts.support
    weights = counts.support if average == "weighted" and counts.support.any() else None
    return (
        float(np.average(sensitivity, weights=weights)),
        float(np.average(specificity, weights=weights)),
        None,
    )


def sensitivity_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
) -> Any:
    """The share of the positive rows that were found, tp / (tp + fn); also called recall.

    The parameters are those of `sensitivity_specificity_support`.

    Examples
    --------
    >>> sensitivity_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    0.5
    """
    return _rate("sensitivity", y_true, y_pred, labels, pos_label, average, sample_weight)


def specificity_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
) -> Any:
    """The share of the negative rows that raised no alarm, tn / (tn + fp).

    The parameters are those of `sensitivity_specificity_support`.

    Examples
    --------
    >>> specificity_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    0.75
    """
    return _rate("specificity", y_true, y_pred, labels, pos_label, average, sample_weight)


def _rate(
    name: str, y_true: Any, y_pred: Any, labels: Any, pos_label: Any, average: Any, weights: Any
) -> Any:
    sensitivity, specificity, _ = sensitivity_specificity_support(
        y_true,
        y_pred,
        labels=labels,
        pos_label=pos_label,
        average=average,
        warn_for=(name,),
        sample_weight=weights,
    )
    return sensitivity if name == "sensitivity" else specificity


def geometric_mean_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "multiclass",
    sample_weight: Any = None,
    correction: float = 0.0,
) -> Any:
    """The geometric mean of the classes' sensitivities, which is 0 if any class is never found.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, sample_weight
        As in `sensitivity_specificity_support`.
    average : {"multiclass", None, "binary", "micro", "macro", "weighted"}, default="multiclass"
        Any but the default gives sqrt(sensitivity * specificity), each averaged in that way.
    correction : float, default=0.0
        With "multiclass", what stands in for a sensitivity of 0.

    References
    ----------
    Kubat and Matwin, "Addressing the curse of imbalanced training sets: one-sided selection",
    ICML 1997.

    Examples
    --------
    >>> round(geometric_mean_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0]), 3)
    0.612
    """
    if not correction >= 0:
        raise ValueError(f"correction must be at least 0, not {correction!r}.")
    if average == "multiclass":
        counts = to_outcomes(y_true, y_pred, sample_weight).counts(labels)
        recalls = share(counts.hits, counts.misses, "Recall")
        recalls[recalls == 0] = correction
        return float(np.exp(np.log(recalls).mean())) if recalls.all() else 0.0
    options = {"labels": labels, "pos_label": pos_label, "sample_weight": sample_weight}
    rates = sensitivity_specificity_support(y_true, y_pred, average=average, **options)
    return (rates[0] * rates[1]) ** 0.5


def make_index_balanced_accuracy(
    *, alpha: float = 0.1, squared: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a decorator that scales a score by 1 + alpha (sensitivity - specificity).

    Of two classifiers with the same score, the one that finds more of the positive class then wins.
    The two rates take the score's own `labels`, `pos_label`, `average` and `sample_weight`.
    "multiclass" counts as "macro", under which two classes' rates are equal: for two classes, call
    the decorated `geometric_mean_score` with ``average="binary"``.

    Parameters
    ----------
    alpha : float, default=0.1
        The weight of the difference.
    squared : bool, default=True
        Whether to square the score first.

    References
    ----------
    García, Mollineda and Sánchez, "Index of balanced accuracy: a performance measure for skewed
    class distributions", IbPRIA 2009.

    Examples
    --------
    >>> iba = make_index_balanced_accuracy(alpha=0.5)(geometric_mean_score)
    >>> round(iba([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0], average="binary"), 3)
    0.328
    """
    return functools.partial(_IndexBalanced, alpha=float(alpha), squared=squared)


def balance_index(score: Any, sensitivity: Any, specificity: Any, alpha: float) -> Any:
    return (1 + alpha * (sensitivity - specificity)) * score


class _IndexBalanced:
    """A class and not a closure, so that a search which holds it as a scorer can be pickled."""

    def __init__(self, score: Callable[..., Any], *, alpha: float, squared: bool) -> None:
        functools.update_wrapper(self, score)
        self.score, self.alpha, self.squared = score, alpha, squared

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(self.score).bind(*args, **kwargs)
        call.apply_defaults()
        given = call.arguments
        if not {"y_true", "y_pred"} <= given.keys():
            raise TypeError(
                "The index of balanced accuracy needs a score of y_true and predicted labels "
                f"y_pred, but this one takes {list(given)}."
            )
        score = self.score(*args, **kwargs)
        average = given.get("average", "binary")
        sensitivity, specificity, _ = sensitivity_specificity_support(
            given["y_true"],
            given["y_pred"],
            average="macro" if average == "multiclass" else average,
            **{key: given[key] for key in ("labels", "pos_label", "sample_weight") if key in given},
        )
        return balance_index(
            score**2 if self.squared else score, sensitivity, specificity, self.alpha
        )
