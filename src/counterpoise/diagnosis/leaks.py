"""Signs that a table gives its labels away."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from counterpoise.diagnosis.columns import ColumnEffect
from counterpoise.diagnosis.ranks import auc, auc_interval
from counterpoise.diagnosis.sample import Sample, column_names, missing_cells

_NEAR_PERFECT = 0.97


@dataclass(frozen=True)
class Dominance:
    columns: tuple[str, ...]
    alone: float
    """The AUC of the first of them by itself."""
    without: float
    """The model's AUC on all the other columns together."""


@dataclass(frozen=True)
class Missingness:
    columns: tuple[str, ...]
    auc: float
    """From nothing but which cells are empty."""
    shares: tuple[float, float]
    """How often the first column is empty in rare rows, and in the others."""


def find_dominance(
    sample: Sample, ranked: Sequence[ColumnEffect], whole: float
) -> Dominance | None:
    """A column that does as well as all the others together, or a few that are near perfect."""
    from counterpoise.diagnosis.models import best_learner

    ordered = sorted(ranked, key=lambda column: -column.alone.value)
    perfect = sum(column.alone.value >= _NEAR_PERFECT for column in ordered)
    suspects, rest = ordered[: perfect or 1], ordered[perfect or 1 :]
    if len(suspects) > min(3, len(rest)):
        return None
    best, runner_up = suspects[0].alone, rest[0].alone.value
    lead = (
        best.value - runner_up >= 0.05 if perfect else best.value - 0.5 >= 1.75 * (runner_up - 0.5)
    )
    if not lead or best.low < 0.75:
        return None
    names = tuple(column.name for column in suspects)
    harmless = min(max(whole, best.value) - 0.05, best.value + 0.01)
    without = auc(best_learner(sample, names, enough=harmless).scores, sample.rare)
    if without >= harmless:
        return None
    # Beside columns of pure noise any useful column stands out, which is no sign of a leak.
    return Dominance(names, best.value, without) if perfect or without >= 0.65 else None


def find_missingness(sample: Sample) -> Missingness | None:
    """Whether the pattern of empty cells predicts the label on held-out rows."""
    from counterpoise.diagnosis.models import fit_linear

    absent, rare = missing_cells(sample.shortlist), sample.rare
    gappy = absent.any(axis=0).nonzero()[0]
    if not len(gappy):
        return None
    flags, scores = absent[:, gappy].astype(np.float64), np.empty(len(rare))
    for fold in range(sample.n_folds):
        held = sample.folds == fold
        scores[held] = fit_linear(flags[~held], rare[~held])(flags[held])
    found = auc_interval(scores, rare)
    if found.value < 0.6 or found.value - 0.5 < 1.75 * (found.value - found.low):
        return None
    shares = np.array([flags[rare].mean(axis=0), flags[~rare].mean(axis=0)])
    gaps = np.abs(shares[0] - shares[1])
    worst = [at for at in np.argsort(-gaps, kind="stable")[:5] if gaps[at] >= gaps.max() / 4]
    names = column_names(sample.shortlist)
    in_rare, in_rest = shares[:, worst[0]].tolist()
    return Missingness(tuple(names[gappy[at]] for at in worst), found.value, (in_rare, in_rest))
