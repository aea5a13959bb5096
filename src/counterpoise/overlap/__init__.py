"""How much the classes of a table overlap."""

from counterpoise.overlap.measures import Overlap, imr, imr_aug, measure_overlap, r_aug, r_value

__all__ = ["Overlap", "imr", "imr_aug", "measure_overlap", "r_aug", "r_value"]
