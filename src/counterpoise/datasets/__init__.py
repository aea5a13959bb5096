"""Data with a rare class."""

from counterpoise.datasets._imbalance import make_imbalance
from counterpoise.datasets.keel import keel_names, load_keel

__all__ = ["keel_names", "load_keel", "make_imbalance"]
