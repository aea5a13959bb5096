"""The definitions, by brute force."""

from math import comb

import numpy as np


def squared_distances(numbers, codes=None, *, scale=None, metric="euclidean"):
    """All pairs, as the sums over columns that ties are judged on. The diagonal is NaN."""
    numbers = np.asarray(numbers, float)
    absent = np.isnan(numbers)
    unit, deviation = np.ones(numbers.shape[1]), np.zeros(numbers.shape[1])
    filled = numbers.copy()
    for j, column in enumerate(numbers.T):
        present = column[~absent[:, j]]
        filled[absent[:, j], j] = present.mean() if len(present) else 0
        if len(present) and np.ptp(present):
            deviation[j] = present.std()
            quartiles = np.ptp(np.percentile(present, [25, 75])) or deviation[j]
            units = {"standard": deviation[j], "minmax": np.ptp(present), "robust": quartiles}
            unit[j] = units.get(scale, 1)
    filled, unit = np.hstack([filled, absent * deviation]), np.tile(unit, 2)
    if metric == "cosine":
        largest = np.abs(filled).max(axis=1, keepdims=True, initial=0)
        filled = np.hstack([filled / np.where(largest, largest, 1) / unit, largest == 0])
        filled, unit = filled / np.linalg.norm(filled, axis=1, keepdims=True), 1
    power = 1 if metric == "manhattan" else 2
    sums = np.array([(np.abs((filled - row) / unit) ** power).sum(axis=1) for row in filled])
    if codes is not None:
        sums += 2 * (codes[:, None] != codes[None]).sum(axis=2)
    np.fill_diagonal(sums, np.nan)
    return sums


def split_at_k(distances, k):
    kth = np.sort(distances)[k - 1]
    closer = distances < kth * (1 - 1e-9)
    return closer, ~closer & (distances <= kth * (1 + 1e-9))


def chance_of_enemies(distances, enemy, k, at_least):
    closer, tied = split_at_k(distances, k)
    places, sure = k - int(closer.sum()), int((closer & enemy).sum())
    foes, allies = int((tied & enemy).sum()), int((tied & ~enemy).sum())
    drawn = range(max(0, at_least - sure), places + 1)
    return sum(comb(foes, i) * comb(allies, places - i) for i in drawn) / comb(
        foes + allies, places
    )


def votes(sums, y, k, at_least):
    return np.array([chance_of_enemies(row, y != y[i], k, at_least) for i, row in enumerate(sums)])


def class_counts(sums, y, k):
    counts = []
    for row in sums:
        closer, tied = split_at_k(row, k)
        counts.append(np.bincount(y, closer + tied * (k - closer.sum()) / tied.sum()))
    return np.array(counts)


def overlap(sums, y, k=7, theta=None):
    theta = k / 2 if theta is None else theta
    labels, counts = np.unique(y, return_counts=True)
    plain, sized = [], []
    for label, count in zip(labels, counts, strict=True):
        own_k = -(-k * int(count) // int(counts.max()))
        for shares, size in ((plain, k), (sized, own_k)):
            least = int(theta * size / k + 1e-9) + 1
            chances = [chance_of_enemies(row, y != label, size, least) for row in sums[y == label]]
            shares.append(np.mean(chances))
    return [np.average(s, weights=w) for s in (plain, sized) for w in (counts, 1 / counts)]
