import numpy as np
import pytest


@pytest.fixture(scope="session")
def gaussians():
    """Rows of unit Gaussians at these class rates. Class c is centred 2 along column c - 1."""

    def draw(rows, rates=(0.95, 0.05), seed=0):
        rng = np.random.default_rng(seed)
        y = rng.permutation(
            np.repeat(np.arange(len(rates)), np.round(np.multiply(rates, rows)).astype(int))
        )
        return rng.normal(size=(len(y), 3)) + 2 * np.eye(4)[y, 1:], y

    return draw
