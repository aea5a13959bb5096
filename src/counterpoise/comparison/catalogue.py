"""The models and methods that can be asked for by name."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from counterpoise import resampling
from counterpoise.resampling import METHODS as SAMPLERS

MODELS = ("logistic", "boosting", "forest", "fda", "lightgbm", "xgboost")

ENSEMBLES = {
    "easy-ensemble": "EasyEnsembleClassifier",
    "balance-cascade": "BalanceCascadeClassifier",
    "adacost": "AdaCostClassifier",
    "rusboost": "RUSBoostClassifier",
    "smoteboost": "SMOTEBoostClassifier",
    "self-paced": "SelfPacedEnsembleClassifier",
    "balanced-forest": "BalancedRandomForestClassifier",
    "balanced-bagging": "BalancedBaggingClassifier",
}

AROUND_THE_MODEL = "balanced-bagging"
"""The other ensembles bring their own weak learner."""

FAMILIES = {
    "flag-none": "none",
    "flag-all": "none",
    "plain": "none",
    "cutoff": "cutoff",
    "priors": "priors",
    "weights": "weights",
    **dict.fromkeys(SAMPLERS, "sampling"),
    **dict.fromkeys(ENSEMBLES, "ensemble"),
}
"""Every method and its family, simplest first."""

_FEWEST_TO_STOP_EARLY = 20


def find_method(wanted: str) -> str:
    """A method's own name, from any spelling of it or of its class. "+" chains samplers."""
    classes = {name: name for name in FAMILIES} | SAMPLERS | ENSEMBLES
    steps = [resampling.find_method(step, classes) for step in wanted.split("+")]
    if len(steps) > 1 and (others := [step for step in steps if step not in SAMPLERS]):
        raise ValueError(f"Only samplers can be chained with '+', and {others[0]!r} is not one.")
    return "+".join(steps)


def make_model(model: Any, counts: Sequence[int] = (1, 1)) -> Any:
    """The named model, for training rows with these counts of each class."""
    if not isinstance(model, str):
        return model
    match model:
        case "logistic":
            return LogisticRegression(max_iter=1000)
        case "boosting":
            return HistGradientBoostingClassifier(
                # Without a penalty, the leaves of a class under 1% can diverge.
                l2_regularization=float(100 * min(counts) < sum(counts)),
                early_stopping="auto" if min(counts) >= _FEWEST_TO_STOP_EARLY else False,
            )
        case "forest":
            return RandomForestClassifier()
        case "fda":
            return import_module("counterpoise.discriminant").FlexibleDiscriminantAnalysis()
        case "lightgbm":
            return _optional(model).LGBMClassifier(verbose=-1)
        case "xgboost":
            return _optional(model).XGBClassifier()
    raise ValueError(f"There is no model {model!r}. The models are {', '.join(MODELS)}.")


def _optional(package: str) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise ImportError(f"This model needs the {package} package. Install it first.") from error


def make_ensemble(method: str, model: Any) -> Any:
    kind = getattr(import_module("counterpoise.ensemble"), ENSEMBLES[method])
    return kind(estimator=model) if method == AROUND_THE_MODEL else kind()


def make_chain(remedy: Any) -> list[Any]:
    """The samplers to run in turn. Named ones measure distances on standardised columns."""
    if not isinstance(remedy, str):
        return [remedy]
    return resampling.make_samplers(remedy.split("+"), {"scale": "standard"}, {})
