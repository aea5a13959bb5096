"""Multivariate adaptive regression splines, and discriminant analysis on their basis."""

from counterpoise.discriminant._fda import FlexibleDiscriminantAnalysis
from counterpoise.discriminant._mars import MARSRegressor

__all__ = ["FlexibleDiscriminantAnalysis", "MARSRegressor"]
