"""How much the classes of a table overlap."""

from counterpoise.overlap.complexity import Complexity, measure_complexity
from counterpoise.overlap.forecast import Forecast, expected_auc, forecast_auc
from counterpoise.overlap.measures import Overlap, imr, imr_aug, measure_overlap, r_aug, r_value
from counterpoise.overlap.meta import meta_features
from counterpoise.overlap.sweep import sweep_k

__all__ = [
    "Complexity",
    "Forecast",
    "Overlap",
    "expected_auc",
    "forecast_auc",
    "imr",
    "imr_aug",
    "measure_complexity",
    "measure_overlap",
    "meta_features",
    "r_aug",
    "r_value",
    "sweep_k",
]
