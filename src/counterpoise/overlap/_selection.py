"""Searching for the columns, given or constructed, in which the classes overlap least."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from counterpoise._neighbors import Space
from counterpoise._table.columns import Columns, Layout
from counterpoise._table.labels import Labels
from counterpoise._types import Array, Floats
from counterpoise.overlap.measures import overlap_in

SIGNS = {"ratio": "/", "difference": "-"}
_MOST_CANDIDATES = 64
_MOST_PAIRED = 20
_SMOOTHING = 0.05


class Construction(NamedTuple):
    """A new column from the number columns at two positions."""

    kind: str
    left: int
    right: int
    smallest: float = 1.0
    """The divisor nearest to zero in training. It stands in for a later divisor of zero."""

    def values(self, columns: Columns) -> Floats:
        left, right = numbers_at(columns, self.left), numbers_at(columns, self.right)
        if self.kind == "difference":
            return left - right
        return left / np.where(right == 0, self.smallest, right)

    def name(self, names: Sequence[Any]) -> str:
        return f"{names[self.left]} {SIGNS[self.kind]} {names[self.right]}"


Feature = int | Construction


def numbers_at(columns: Columns, position: int) -> Floats:
    column = columns.numbers[:, [columns.layout.numeric.index(position)]]
    return np.asarray(column.toarray() if columns.is_sparse else column, np.float64)[:, 0]


def soft_overlap(space: Space, k: int) -> float:
    """The enemies' share of a row's k nearest if its class were as large as the rest.

    It is averaged within each class, then over the classes. No threshold cuts it, so a few rare
    rows cannot move it in jumps.
    """
    own, n_rows = space.counts[space.codes], len(space)
    enemies, prior = space.count_enemies(None, k), _SMOOTHING * k / n_rows
    friendly, hostile = (k - enemies) / own + prior, enemies / (n_rows - own) + prior
    return float((hostile / (friendly + hostile) / own).sum() / len(space.counts))


@dataclass
class Search:
    columns: Columns
    labels: Labels
    measure: str
    k: int
    scale: str | None
    n_jobs: int | None

    def __post_init__(self) -> None:
        self._cells: dict[Feature, Array] = {}

    def forward(
        self, kinds: Sequence[str], wanted: int | None, tol: float
    ) -> tuple[list[Feature], list[float]]:
        """Add the feature that lowers overlap most, until `wanted` or until none gains `tol`."""
        alone = self._screen(kinds, max(_MOST_CANDIDATES, wanted or 0))
        candidates, scores = list(alone), list(alone.values())
        chosen: list[Feature] = []
        path: list[float] = []
        while candidates and len(chosen) != wanted:
            if chosen:
                scores = [self.overlap([*chosen, feature]) for feature in candidates]
            best = int(np.argmin(np.round(scores, 12)))
            if wanted is None and path and path[-1] - scores[best] <= tol:
                break
            chosen.append(candidates.pop(best))
            path.append(scores[best])
        return chosen, path

    def overlap(self, features: Sequence[Feature]) -> float:
        cells = [self._cells_of(feature) for feature in features]
        numbers = self._stack(cells, np.float64)
        columns = Columns(
            numbers,
            self._stack(cells, np.int32),
            Layout(None, range(numbers.shape[1]), range(numbers.shape[1], len(cells))),
            bool(np.isnan(numbers).any()),
        )
        space = Space(columns, self.labels.codes, scale=self.scale, n_jobs=self.n_jobs)
        if self.measure == "soft":
            return soft_overlap(space, self.k)
        return overlap_in(space, self.labels, self.k).to_dict()[self.measure]

    def _screen(self, kinds: Sequence[str], most: int) -> dict[Feature, float]:
        """The best features by their overlap alone: `most` given ones, then some constructed."""
        layout = self.columns.layout
        given = self._best(range(layout.width), most)
        numeric = [
            position
            for position in given
            if isinstance(position, int) and position in layout.numeric
        ]
        pairs = self._constructions(kinds, sorted(numeric[:_MOST_PAIRED]))
        return given | self._best(list(pairs), _MOST_PAIRED)

    def _best(self, features: Sequence[Feature], most: int) -> dict[Feature, float]:
        scores = {}
        for feature in features:
            scores[feature] = self.overlap([feature])
            self._cells.clear()
        return dict(sorted(scores.items(), key=lambda pair: round(pair[1], 12))[:most])

    def _constructions(self, kinds: Sequence[str], positions: list[int]) -> Iterator[Construction]:
        smallest = {position: _safe_divisor(self._cells_of(position)) for position in positions}
        for left, right in combinations(positions, 2):
            if "difference" in kinds:
                yield Construction("difference", left, right)
            if "ratio" in kinds and smallest[right]:
                yield Construction("ratio", left, right, smallest[right])
            elif "ratio" in kinds and smallest[left]:
                yield Construction("ratio", right, left, smallest[left])

    def _cells_of(self, feature: Feature) -> Array:
        if feature not in self._cells:
            columns, categorical = self.columns, self.columns.layout.categorical
            if isinstance(feature, Construction):
                self._cells[feature] = feature.values(columns)
            elif feature in categorical:
                self._cells[feature] = columns.codes[:, categorical.index(feature)]
            else:
                self._cells[feature] = numbers_at(columns, feature)
        return self._cells[feature]

    def _stack(self, cells: list[Array], dtype: type) -> Array:
        alike = [column for column in cells if column.dtype == dtype]
        return np.column_stack([np.empty((len(self.columns), 0), dtype), *alike])


def _safe_divisor(values: Floats) -> float:
    """The value nearest to zero if all have one sign, or else 0."""
    known = values[~np.isnan(values)]
    if not len(known) or known.min() <= 0 <= known.max():
        return 0.0
    return float(known[np.abs(known).argmin()])
