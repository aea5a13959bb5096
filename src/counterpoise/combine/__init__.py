"""Samplers that run other samplers in turn."""

from counterpoise.combine._chain import SamplerChain
from counterpoise.combine._smote_then_clean import SMOTEENN, SMOTETomek

__all__ = ["SMOTEENN", "SMOTETomek", "SamplerChain"]
