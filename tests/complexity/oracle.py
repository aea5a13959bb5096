"""The complexity measures straight from their definitions, on a full matrix of distances."""

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree


def by_row(distances, y, k=5):
    """Each row's part in the measures that are means over rows. The distances must have no ties."""
    n = len(y)
    others = distances + np.diag(np.full(n, np.inf))
    differs = y[:, None] != y
    enemies = np.take_along_axis(differs, others.argsort(axis=1), axis=1)[:, :k]
    a, b = minimum_spanning_tree(distances).nonzero()
    return {
        "n1": np.isin(np.arange(n), [a[y[a] != y[b]], b[y[a] != y[b]]]),
        "n3": enemies[:, 0],
        "kdn": enemies.mean(axis=1),
        "deg_over": enemies.any(axis=1),
        "t1": spheres(distances, differs),
    }


def spheres(distances, differs):
    enemy = np.where(differs, distances, np.inf).argmin(axis=1)

    def radius(i):
        gap = distances[i, enemy[i]]
        return gap / 2 if enemy[enemy[i]] == i else gap - radius(enemy[i])

    radii, kept = np.array([radius(i) for i in range(len(enemy))]), np.zeros(len(enemy), bool)
    for i in np.argsort(-radii):
        kept[i] = not (distances[i, kept] < radii[kept]).any()
    return kept


def n2_and_lsc(distances, y, rows):
    differs = y[:, None] != y
    enemy = np.where(differs, distances, np.inf).min(axis=1)
    friend = np.where(differs | np.eye(len(y), dtype=bool), np.inf, distances).min(axis=1)
    ratio = friend[rows].sum() / enemy[rows].sum()
    local = (distances < enemy[:, None] * (1 - 1e-10)).sum(axis=1)
    return {"n2": ratio / (1 + ratio), "lsc": 1 - local[rows].sum() / rows.sum() ** 2}


def features(X, y):
    groups = [X[y == label] for label in np.unique(y)]
    between = sum(len(g) * (g.mean(axis=0) - X.mean(axis=0)) ** 2 for g in groups)
    within = sum(len(g) * g.var(axis=0) for g in groups)
    f2, f3 = [], []
    for a, b in combinations(groups, 2):
        both = np.vstack([a, b])
        low, high = np.maximum(a.min(0), b.min(0)), np.minimum(a.max(0), b.max(0))
        f2.append(np.prod(np.maximum(high - low, 0) / np.ptp(both, axis=0)))
        f3.append(((both >= low) & (both <= high)).mean(axis=0).min())
    return {"f1": 1 / (1 + (between / within).max()), "f2": np.mean(f2), "f3": np.mean(f3)}
