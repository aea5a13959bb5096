"""Data with a rare class."""

from counterpoise.datasets._imbalance import make_imbalance

__all__ = ["make_imbalance"]
