"""The base class for an over-sampler that builds its output from arrays."""

from counterpoise._sampling import BaseSampler

__all__ = ["BaseOverSampler"]


class BaseOverSampler(BaseSampler):
    """A `BaseSampler` whose `sampling_strategy_` holds the rows to add to each class."""

    _sampling_type = "over-sampling"
