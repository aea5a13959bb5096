"""The candidates: each is a method applied to a model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from counterpoise._sampling import is_sampler
from counterpoise.comparison.catalogue import AROUND_THE_MODEL, FAMILIES, find_method, make_model

_SIMPLEST_FIRST = tuple(dict.fromkeys(FAMILIES.values()))
_SHARING_THE_PLAIN_FIT = ("flag-none", "flag-all", "plain", "cutoff", "priors")
_USUAL = ("priors", "weights", "random-under", "smote")


@dataclass(frozen=True)
class Candidate:
    """Known by its two names. `remedy` and `estimator` are those again, or the user's objects."""

    method: str
    family: str
    model: str | None = None
    remedy: Any = field(default=None, compare=False)
    estimator: Any = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.method if self.model is None else f"{self.model} + {self.method}"

    @property
    def is_blind(self) -> bool:
        """Whether it decides without looking at the row."""
        return self.method in ("flag-none", "flag-all")

    @property
    def recipe(self) -> "Candidate":
        """The candidate whose fits this one uses."""
        if self.method in _SHARING_THE_PLAIN_FIT:
            return replace(self, method="plain", family="none", remedy="plain")
        return self

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be used, even if its recipe can be fitted."""
        if self.method == "priors" and not hasattr(make_model(self.estimator), "predict_proba"):
            return "The model has no predict_proba, so it has no priors to adjust."
        return None


FLAG_NONE = Candidate("flag-none", "none", remedy="flag-none")
FLAG_ALL = Candidate("flag-all", "none", remedy="flag-all")


def make_candidate(method: Any, estimator: Any) -> Candidate:
    """From a name or a sampler, and a name or a classifier."""
    if isinstance(method, str):
        name = method = find_method(method)
    elif is_sampler(method):
        name = type(method).__name__
    else:
        raise ValueError(f"A method must be a name or a sampler, not {method!r}.")
    family = FAMILIES.get(name, "sampling")
    if family == "ensemble" and name != AROUND_THE_MODEL:
        return Candidate(name, family, remedy=method)
    model = make_model(estimator)
    if isinstance(model, type) or not all(hasattr(model, n) for n in ("get_params", "predict")):
        raise ValueError(f"estimator must be a name or a classifier's instance, not {estimator!r}.")
    title = estimator if isinstance(estimator, str) else type(estimator).__name__
    return Candidate(name, family, title, method, estimator)


def list_candidates(estimator: Any, methods: Any) -> list[Candidate]:
    """The four references for each model and then the remedies, simplest first."""
    if methods is None:
        methods = (*_USUAL, "easy-ensemble" if estimator is None else AROUND_THE_MODEL)
    estimators = _as_list(("logistic", "boosting") if estimator is None else estimator)
    if not estimators:
        raise ValueError("estimator is an empty list. Give at least one model, or None.")
    remedies = [remedy for method in _as_list(methods) for remedy in _expand(method)]
    models = _numbered(make_candidate("plain", model).model for model in estimators)
    made = [
        [make_candidate(method, model) for model in estimators]
        for method in ("plain", "cutoff", *dict.fromkeys(remedies))
    ]
    names = _numbered(row[0].method for row in made)
    candidates = [
        replace(
            candidate,
            method=candidate.method if isinstance(candidate.remedy, str) else name,
            model=candidate.model and model,
        )
        for row, name in zip(made, names, strict=True)
        for candidate, model in zip(row, models, strict=True)
        if not candidate.is_blind
    ]
    candidates.sort(key=lambda candidate: _SIMPLEST_FIRST.index(candidate.family))
    return [FLAG_NONE, FLAG_ALL, *dict.fromkeys(candidates)]


def _as_list(given: Any) -> list[Any]:
    if isinstance(given, str):
        return [name.strip() for name in given.split(",") if name.strip()]
    if not isinstance(given, list | tuple):
        return [given]
    return [item for part in given for item in _as_list(part)]


def _expand(method: Any) -> list[Any]:
    """A family's name stands for all its methods, and "all" for every family."""
    if method not in ("all", "sampling", "ensemble"):
        return [method]
    # On a table that they accept, the two left out are the same as "smote" or a case of it.
    offered = [name for name in FAMILIES if name not in ("smotenc", "smoten")]
    return [name for name in offered if method in ("all", FAMILIES[name])]


def _numbered(names: Iterable[Any]) -> list[str]:
    """Number the second and later uses of a name."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    return numbered
