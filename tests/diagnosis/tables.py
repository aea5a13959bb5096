import numpy as np
import pandas as pd


def gaussians(rows=400, rare=60, columns=4, shift=1.0, seed=0):
    """Shuffled unit Gaussians; the rare class, 1, is moved by `shift` in every column."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) < rare).astype(int)
    cells = rng.normal(size=(rows, columns)) + shift * y[:, None]
    return pd.DataFrame(cells).add_prefix("c"), y


def codes(diagnosis):
    return {finding.code: finding for finding in diagnosis.findings}
