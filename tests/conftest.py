import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

if "PYTEST_XDIST_WORKER" in os.environ:
    # Workers that each spin on every core slow one another many times over.
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Find a real data or reference file beside the checkout, or skip the test."""

    def find(name):
        path = Path(__file__).resolve().parents[2] / "shared" / name
        if not path.exists():
            pytest.skip(f"{name} is not beside this checkout")
        return path

    return find


def pytest_runtest_setup(item):
    if item.get_closest_marker("compiled") and os.environ.get("NUMBA_DISABLE_JIT") == "1":
        pytest.skip("too heavy with the JIT off")
