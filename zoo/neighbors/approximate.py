"""Approximate cosine nearest neighbours, from Faiss's inverted-file index on the CPU."""

import math
from typing import Any

import faiss
import numpy as np
import scipy.sparse as sp
import torch

from noisygraph.snapshots.arrays import Floats, Ints, Rows
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.neighbors.exact import pair_cosines

_BLOCK_ROWS = 4096
_TRAINING_ROWS_PER_CLUSTER = 32
_WIDEST = 1024
_SPARE = 32
_SIMD_WIDTH = 16  # At other widths than its multiples, Faiss is several times slower.


def nearest(
    queries: Rows, index: Rows, k: int, exclude: Rows | None, budget: int
) -> tuple[Ints, Floats]:
    """As the exact search, but each query meets only about `budget` rows: its nearest clusters."""
    ivf = _build_ivf(index, budget)
    # The spare ones stand in for those that are excluded, or that hashing overrated.
    found = np.empty((queries.shape[0], 2 * k + _SPARE), dtype=np.int32)
    scores = np.empty(found.shape, dtype=np.float32)
    for start in track(range(0, len(found), _BLOCK_ROWS), "Finding similar nodes"):
        block = slice(start, start + _BLOCK_ROWS)
        scores[block], found[block] = ivf.search(_vectors(queries[block]), found.shape[1])
        owners, ranks = np.nonzero(found[block] >= 0)
        if exclude is not None and len(owners):
            barred = exclude[block][owners, found[block][owners, ranks]] != 0
            found[start + owners[barred], ranks[barred]] = -1
    if index.shape[1] > _WIDEST:
        usable = found >= 0
        shortlisted = found[usable].astype(np.int64)
        scores[usable] = pair_cosines(queries, index, usable.nonzero()[0], shortlisted)
    scores[found < 0] = -np.inf
    best = np.argsort(-scores, kind="stable")[:, :k]
    return np.take_along_axis(found, best, 1).astype(np.int64), np.take_along_axis(scores, best, 1)


def _build_ivf(index: Rows, budget: int) -> Any:
    faiss.omp_set_num_threads(torch.get_num_threads())
    size = index.shape[0]
    clusters = min(2 * math.isqrt(size), size)
    training = _vectors(index[:: max(1, size // (_TRAINING_ROWS_PER_CLUSTER * clusters))])
    layout = f"IVF{clusters},SQfp16"
    ivf: Any = faiss.index_factory(training.shape[1], layout, faiss.METRIC_INNER_PRODUCT)
    ivf.cp.min_points_per_centroid = 1  # Or Faiss prints a warning.
    ivf.by_residual = False  # So that rows with nothing in common score exactly 0.
    ivf.train(training)
    for start in range(0, size, _BLOCK_ROWS):
        ivf.add(_vectors(index[start : start + _BLOCK_ROWS]))
    ivf.nprobe = min(math.ceil(clusters * budget / size), clusters)
    return ivf


def _vectors(rows: Rows) -> Floats:
    """Dense unit rows. Wide ones are hashed with random signs, which keeps products on average."""
    if (width := rows.shape[1]) > _WIDEST:
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), width)
        columns = np.arange(width)
        rows = rows @ sp.csr_array((signs, (columns, columns % _WIDEST)))
    vectors = np.pad(rows.toarray(), ((0, 0), (0, -rows.shape[1] % _SIMD_WIDTH)))
    faiss.normalize_L2(vectors)
    return vectors
