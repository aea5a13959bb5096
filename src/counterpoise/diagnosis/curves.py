"""Learning curves that thin the rare rows and the common rows apart."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from counterpoise.diagnosis.ranks import Estimate, auc, auc_gain

if TYPE_CHECKING:
    from counterpoise.diagnosis.models import Learner

_SHARES = (1 / 4, 1 / 2)
_ENOUGH_HELD_OUT = 400
"""Folds are added until they hold this many rare rows: more would cost fits and settle little."""


@dataclass(frozen=True)
class Curve:
    """AUC on the same held-out rows as one side's training rows double twice."""

    rows: tuple[int, ...]
    auc: tuple[float, ...]
    gain: Estimate
    """The AUC that one doubling added, on average."""

    @property
    def rising(self) -> bool:
        """Whether the gain is clear, worth having, and not already over."""
        return (
            self.gain.low > 0 and self.gain.value >= 0.01 and self.auc[-1] - self.auc[-2] >= 0.005
        )


def learning_curve(learner: "Learner", thin_rare: bool) -> Curve:
    sample = learner.sample
    thinned = sample.rare == thin_rare
    held_rare = np.bincount(sample.folds[sample.rare]).cumsum()
    n_folds = min(sample.n_folds, int(held_rare.searchsorted(_ENOUGH_HELD_OUT)) + 1)
    scores = np.tile(learner.scores, (len(_SHARES) + 1, 1))
    sizes = np.zeros((n_folds, len(scores)))
    for fold in range(n_folds):
        held = sample.folds == fold
        fixed, pool = (~held & ~thinned).nonzero()[0], (~held & thinned).nonzero()[0]
        # Each fold starts elsewhere, so that no lucky few rows decide the whole curve.
        pool = np.roll(pool, fold * len(pool) // n_folds)
        sizes[fold] = np.ceil(np.array([*_SHARES, 1]) * len(pool))
        for step, size in enumerate(sizes[fold, :-1].astype(int)):
            scorer = learner.fit(np.concatenate([fixed, pool[:size]]))
            scores[step, held] = scorer(learner.matrix[held.nonzero()[0]])
    used = sample.folds < n_folds
    scores, rare = scores[:, used], sample.rare[used]
    gain = Estimate(*(end / len(_SHARES) for end in auc_gain(scores[0], scores[-1], rare)))
    rows = tuple(round(size) for size in sizes.mean(axis=0).tolist())
    return Curve(rows, tuple(auc(step, rare) for step in scores), gain)
