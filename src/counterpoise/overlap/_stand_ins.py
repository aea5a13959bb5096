"""Cheap stand-ins for the usual kinds of classifier.

Each takes a centred matrix and class codes, and gives every row a score for each class from a
model that did not see that row.
"""

import numpy as np

from counterpoise._neighbors import Space
from counterpoise._table.columns import to_columns
from counterpoise._types import Floats, Ints

_NEIGHBOURS = 5
_LANDMARKS = 160


def neighbour_votes(matrix: Floats, codes: Ints, threads: int) -> Floats:
    """k nearest neighbours."""
    space = Space(to_columns(matrix), codes, n_jobs=threads)
    return space.count_classes(None, min(_NEIGHBOURS, len(codes) - 1)).round(9)


def naive_bayes(matrix: Floats, codes: Ints) -> Floats:
    """Gaussian naive Bayes. A row is taken out of its class's mean and variance in closed form."""
    likelihoods = np.empty((len(codes), codes.max() + 1))
    for code in range(likelihoods.shape[1]):
        own = codes == code
        size = int(own.sum())
        squares = np.square(matrix - matrix[own].mean(axis=0))
        inside = squares[own]
        total = inside.sum(axis=0)
        variance = total / size + 1e-9
        likelihoods[:, code] = -(squares @ (1 / variance) + np.log(variance).sum()) / 2
        stretch = size / (size - 1)
        variance = np.maximum(total - inside * stretch, 0) / (size - 1) + 1e-9
        likelihoods[own, code] = -(inside * stretch**2 / variance + np.log(variance)).sum(1) / 2
    ranked = np.sort(likelihoods, axis=1)
    rival = np.where(likelihoods == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
    return likelihoods - rival


def linear_ridge(matrix: Floats, codes: Ints) -> Floats:
    """A linear model: ridge regression on the class indicators, which is shrinkage LDA."""
    if matrix.shape[1] > _LANDMARKS:
        landmarks = _landmarks(codes)
        matrix = _embed(matrix @ matrix[landmarks].T, landmarks)
    return _left_out_ridge(matrix, codes, penalty=1.0)


def kernel_ridge(matrix: Floats, codes: Ints) -> Floats:
    """A radial kernel machine with scikit-learn's default width, on Nystroem features."""
    landmarks, norms = _landmarks(codes), np.einsum("ij,ij->i", matrix, matrix)
    kernel = matrix @ (2 * matrix[landmarks].T)
    kernel -= norms[:, None]
    kernel -= norms[landmarks]
    kernel /= norms.mean()
    features = _embed(np.exp(kernel, out=kernel), landmarks)
    return _left_out_ridge(features - features.mean(axis=0), codes, penalty=1.0)


def _landmarks(codes: Ints) -> Ints:
    """The first rows of each class, taken in turn, so that rare rows are among them."""
    place = np.empty(len(codes), np.intp)
    order = codes.argsort(kind="stable")
    place[order] = np.arange(len(codes)) - codes[order].searchsorted(codes[order])
    return place.argsort(kind="stable")[:_LANDMARKS]


def _embed(kernel: Floats, landmarks: Ints) -> Floats:
    """Features whose inner products give the kernel, as far as the landmarks span it."""
    among = kernel[landmarks]
    among[np.diag_indices(len(among))] += 1e-8 * among.trace() + 1e-12
    return kernel @ np.linalg.inv(np.linalg.cholesky(among)).T


def _left_out_ridge(features: Floats, codes: Ints, penalty: float) -> Floats:
    # The intercept stays fixed: refitted without a row, it would lean against that row's class.
    targets = np.eye(codes.max() + 1)[codes]
    targets -= targets.mean(axis=0)
    gram = features.T @ features + penalty * np.eye(features.shape[1])
    solved = features @ np.linalg.inv(gram)
    leverage = np.einsum("ij,ij->i", solved, features)[:, None]
    scores: Floats = (solved @ (features.T @ targets) - leverage * targets) / (1 - leverage)
    return scores
