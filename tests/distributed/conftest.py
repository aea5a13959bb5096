import dask
import pytest


@pytest.fixture
def serial():
    """Most tests need partitions, not processes."""
    with dask.config.set(scheduler="synchronous"):
        yield
