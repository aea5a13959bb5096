"""Samplers that remove rows, or replace them with fewer."""

from counterpoise.under_sampling._centroids import ClusterCentroids
from counterpoise.under_sampling._condensed import CondensedNearestNeighbour, OneSidedSelection
from counterpoise.under_sampling._edited import (
    AllKNN,
    EditedNearestNeighbours,
    RepeatedEditedNearestNeighbours,
)
from counterpoise.under_sampling._hardness import InstanceHardnessThreshold
from counterpoise.under_sampling._near_miss import NearMiss
from counterpoise.under_sampling._neighbourhood import NeighbourhoodCleaningRule
from counterpoise.under_sampling._overlap import OverlapUnderSampler
from counterpoise.under_sampling._random import RandomUnderSampler
from counterpoise.under_sampling._tomek import TomekLinks

__all__ = [
    "AllKNN",
    "ClusterCentroids",
    "CondensedNearestNeighbour",
    "EditedNearestNeighbours",
    "InstanceHardnessThreshold",
    "NearMiss",
    "NeighbourhoodCleaningRule",
    "OneSidedSelection",
    "OverlapUnderSampler",
    "RandomUnderSampler",
    "RepeatedEditedNearestNeighbours",
    "TomekLinks",
]
