"""A few dense dimensions for each feature row, fitted to the rows that are trusted."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Floats, Rows, as_rows, scale_rows
from noisygraph.zoo.functional import unit_rows
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import Matrix
from noisygraph.zoo.trust.words import are_words

_POWER_STEPS, _SPARE_DIMENSIONS = 4, 16


def balanced(features: Rows) -> Rows:
    """Where most features are 0 or 1, shrink each column that averages over 1 to a top of 1.

    A price beside the words of a text would otherwise make all rows look alike.
    """
    height, width = features.shape
    numbers = np.zeros(width, dtype=bool)
    numbers[features.indices[features.data != 1]] = True
    if not 0 < numbers.sum() < width / 2:
        return features
    columns, sizes = features.indices, np.abs(features.data)
    largest = np.ones(width, dtype=np.float32)
    np.maximum.at(largest, columns, sizes)
    large = np.bincount(columns, sizes, width) > height
    scaled = features.copy()
    scaled.data /= np.where(large, largest, 1)[columns]
    return scaled


def reweighted(graph: Observed, trust: Tensor) -> Observed:
    """The graph with unit rows of TF-IDF or, for other features than words, of scaled columns."""
    features, weights = graph.features, trust.cpu().numpy()
    columns: Floats
    if are_words(features):
        columns = np.log((weights.sum() + 1) / (features.sign().T @ weights + 1)) + 1
    else:
        columns = features.power(2).mean(axis=0).clip(min=1e-30) ** -0.5
    scaled = as_rows(features @ sp.diags_array(columns.astype(np.float32)))
    lengths = np.sqrt(scaled.power(2).sum(axis=1)).clip(min=1e-9)
    return replace(graph, given=scale_rows(scaled, 1 / lengths), conditioning=None)


def principal_rows(x: Matrix, trust: Tensor, width: int) -> Tensor:
    """(N, at most `width`) Centred unit rows on the top singular vectors of the trusted rows.

    Each axis is stretched by the root of its spread, as the later ones hold more noise.
    """
    weights = trust[:, None]
    basis = torch.randn(x.shape[1], min(width + _SPARE_DIMENSIONS, x.shape[1]), device=trust.device)
    for _ in range(_POWER_STEPS):
        basis = torch.linalg.qr(x.T @ (weights * (x @ basis))).Q
    projected = x @ basis
    projected -= trust @ projected / trust.sum().clamp_min(1e-9)
    variances, axes = torch.linalg.eigh(projected.T @ (weights * projected))
    return unit_rows(projected @ (axes * variances.clamp_min(0) ** 0.25)[:, -width:])
