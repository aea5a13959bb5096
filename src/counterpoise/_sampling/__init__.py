"""What all samplers share: the Plan, the base classes and `sampling_strategy`."""

from counterpoise._sampling.function import FunctionSampler
from counterpoise._sampling.plan import Plan
from counterpoise._sampling.recipes import Donors, Recipes
from counterpoise._sampling.resample import is_sampler, plan_of, resample_with
from counterpoise._sampling.sampler import BaseSampler, Sampler
from counterpoise._sampling.strategy import resolve_strategy

__all__ = [
    "BaseSampler",
    "Donors",
    "FunctionSampler",
    "Plan",
    "Recipes",
    "Sampler",
    "is_sampler",
    "plan_of",
    "resample_with",
    "resolve_strategy",
]
