"""Small tables, and the awkward ways to partition them."""

from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd


def make_table(kind, rows=400, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, rows, p=[0.85, 0.15] if classes == 2 else [0.7, 0.2, 0.1])
    table = pd.DataFrame(rng.normal(size=(rows, 3)) + 1.2 * y[:, None], columns=["a", "b", "c"])
    if kind != "floats":
        table = table.round()
    if kind == "mixed":
        table.loc[rng.random(rows) < 0.1, "a"] = np.nan
        table["town"] = pd.array(rng.choice(["Ayr", "Bath", "Cork", None], rows), dtype="string")
        table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 3, rows), "D")
    names = np.array(["usual", "rare", "odd"])
    return table.assign(y=pd.array(names[y], dtype="string") if kind == "mixed" else y)


def partition(table, how):
    """The table in its new order, and the same as a Dask frame."""
    edges = np.linspace(0, len(table), 6).astype(int)
    if how == "sorted":
        table = table.sort_values("y", kind="stable")
    elif how == "ragged":  # With empty partitions, and ones smaller than k.
        edges = [0, 0, 1, 3, 3, 90, 95, 200, 260, 330, len(table), len(table)]
    elif how == "single":
        edges = [0, len(table)]
    pieces = [dask.delayed(table.iloc[a:b]) for a, b in pairwise(edges)]
    return table, dd.from_delayed(pieces, meta=table.iloc[:0])


def split(table):
    return table.drop(columns="y"), table["y"]


PARTITIONINGS = ["even", "sorted", "ragged", "single"]
