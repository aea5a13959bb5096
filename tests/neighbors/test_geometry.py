import numpy as np
import pytest
from scipy.sparse import csr_array

from counterpoise.overlap import measure_overlap
from tests.neighbors import oracle


@pytest.mark.parametrize("container", [np.asarray, csr_array])
@pytest.mark.parametrize("rows", [60, 700])
def test_a_gap_in_a_column_of_zeros_leaves_a_row_of_zeros(container, rows):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, 3)).round(), rng.random(rows) < 0.3
    X[:, 0] = rng.choice([0, np.nan], rows)
    expected = oracle.overlap(oracle.squared_distances(X, metric="cosine"), y)
    found = measure_overlap(container(X), y, metric="cosine")
    assert list(found.to_dict().values()) == pytest.approx(expected)
