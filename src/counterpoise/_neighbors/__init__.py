"""The only neighbour search: exact, threaded, for mixed and sparse tables."""

from counterpoise._neighbors.geometry import METRICS, SCALES, Geometry
from counterpoise._neighbors.space import Space
from counterpoise._neighbors.ties import TIE, Tally

__all__ = ["METRICS", "SCALES", "TIE", "Geometry", "Space", "Tally"]
