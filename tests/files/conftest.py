import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file and give its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else bytes(content))
        return path

    return write


@pytest.fixture
def customers():
    rng, n = np.random.default_rng(0), 60
    return pd.DataFrame(
        {
            "customer_id": np.arange(101, 101 + n),
            "city": rng.choice(["São Paulo", "New York", "Köln, Süd"], n),
            "age": rng.integers(18, 80, n),
            "income": rng.normal(900, 9000, n).round(2),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "active": rng.choice([True, False], n),
            "churn": np.where(np.arange(n) % 4 == 1, "Yes", "No"),
        }
    )
