"""Where a function hands a Dask table to `counterpoise.distributed`, which sits above it."""

from importlib import import_module
from typing import Any


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def on_dask() -> Any:
    return import_module("counterpoise.distributed")
