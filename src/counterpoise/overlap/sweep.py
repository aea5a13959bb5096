"""The four overlap measures at many k, from one search."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from counterpoise._neighbors import Tally
from counterpoise.overlap.complexity import labelled_space
from counterpoise.overlap.measures import Overlap, voting_rules


def sweep_k(
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 16, 2),
    *,
    scale: str | None = None,
    metric: str = "euclidean",
    categorical: Iterable[Any] | None = None,
    n_jobs: int | None = None,
) -> Any:
    """R, R_aug, ImR and ImR_aug for each k, with theta = k/2, from one neighbour search.

    Parameters
    ----------
    X, y, scale, metric, categorical, n_jobs
        As for `measure_overlap`.
    ks : list of int, default=1, 3, ..., 15

    Returns
    -------
    pandas.DataFrame
        A row for each k and a column for each measure.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5], [8], [9]], [0, 0, 0, 0, 0, 0, 1, 1]
    >>> sweep_k(X, y, [1, 3])
          r  r_aug  imr  imr_aug
    k
    1  0.00   0.00  0.0      0.0
    3  0.25   0.75  0.0      0.0
    """
    import pandas as pd

    ks = list(ks)
    if not ks:
        raise ValueError("ks is empty. Give at least one k, such as ks=[3, 5, 7].")
    space, labels = labelled_space(X, y, categorical, scale=scale, metric=metric, n_jobs=n_jobs)
    counts, rows = labels.counts, np.arange(len(space))
    rules = [voting_rules(k, None, counts) for k in ks]
    searched = np.unique(np.sum(rules, axis=3) - 1)
    tally = space.tally(None, searched.tolist())

    def shares(needs: Any) -> Any:
        enemies, friends = needs[labels.codes].T
        places = searched.searchsorted(enemies + friends - 1)
        own = Tally(*(field[rows, places] for field in tally))
        return np.bincount(labels.codes, own.at_least(enemies)) / counts

    table = []
    for k, (plain, sized) in zip(ks, rules, strict=True):
        both = np.array([shares(plain), shares(sized)])
        table.append(Overlap.from_shares(both, labels.classes, counts, k, pd.DataFrame).to_dict())
    return pd.DataFrame(table, index=pd.Index(ks, name="k"))
