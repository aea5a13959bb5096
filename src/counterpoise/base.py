"""What you need to write a sampler of your own."""

from counterpoise._sampling import (
    BaseSampler,
    FunctionSampler,
    Plan,
    Recipes,
    Sampler,
    is_sampler,
)

__all__ = ["BaseSampler", "FunctionSampler", "Plan", "Recipes", "Sampler", "is_sampler"]
