"""Exact quartiles of columns that are never gathered: a radix selection, one byte a pass."""

from typing import Any

import numpy as np
import pandas as pd

from counterpoise._neighbors.spread import Spread
from counterpoise._table.columns import Layout, to_columns
from counterpoise._types import Array, Floats, Ints
from counterpoise.distributed.cluster import share
from counterpoise.distributed.partitions import Partitions

_SIGN = np.uint64(1 << 63)


def quartile_ranges(partitions: Partitions, layout: Layout, spread: Spread) -> Floats:
    places = np.maximum(spread.count - 1, 0)[:, None] * [0.25, 0.75]
    ranks = np.hstack([np.floor(places), np.ceil(places)]).astype(np.int64)
    prefixes = np.zeros(ranks.shape, np.uint64)
    for shift in range(56, -1, -8):
        counts = np.sum(partitions.map(_count_next_byte, share((layout, prefixes, shift))), axis=0)
        below = counts.cumsum(axis=2) <= ranks[..., None]
        ranks -= (counts * below).sum(axis=2)
        prefixes |= below.sum(axis=2).astype(np.uint64) << np.uint64(shift)
    values = np.where(prefixes & _SIGN, prefixes ^ _SIGN, ~prefixes).view(np.float64)
    values[spread.count == 0] = 0
    low, high = (values[:, :2] + (values[:, 2:] - values[:, :2]) * (places % 1)).T
    ranges: Floats = high - low
    return ranges


def _count_next_byte(part: tuple[Any, Any], _: int, state: tuple[Layout, Array, int]) -> Ints:
    """For each column and wanted rank, a histogram of the values that share its prefix so far."""
    (X, y), (layout, prefixes, shift) = part, state
    counts = np.zeros((*prefixes.shape, 256), np.int64)
    if len(y):
        labelled = ~np.asarray(pd.isna(y))
        for j, column in enumerate(to_columns(X, like=layout).numbers.T):
            bits = column[labelled & ~np.isnan(column)].astype(np.float64).view(np.uint64)
            keys = np.where(bits & _SIGN, ~bits, bits | _SIGN)  # Ordered as the numbers are.
            for wanted, prefix in enumerate(prefixes[j]):
                rest = (keys ^ prefix) >> np.uint64(shift)
                counts[j, wanted] = np.bincount(rest[rest < 256].astype(np.intp), minlength=256)
    return counts
