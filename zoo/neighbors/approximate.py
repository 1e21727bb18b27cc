"""Approximate cosine nearest neighbours on the CPU, from an inverted file over Faiss's k-means."""

import math

import faiss
import numpy as np
import scipy.sparse as sp
import torch

from noisygraph.snapshots.arrays import Floats, Ints, Rows
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.kernels.largest import insert_block
from noisygraph.zoo.neighbors.exact import pair_cosines

_BLOCK_ROWS, _MOST_PAIRS = 1 << 16, 1 << 22
_CACHED_SCORES, _FEWEST_QUERIES = 1 << 18, 64
_TRAINING_ROWS_PER_CLUSTER, _KMEANS_STEPS = 32, 10
_WIDEST = 1024
_SPARE = 32
_SIMD_WIDTH = 16  # At other widths than its multiples, Faiss is several times slower.


def nearest(
    queries: Rows, index: Rows, k: int, exclude: Rows | None, budget: int
) -> tuple[Ints, Floats]:
    """As the exact search, but each query meets only about `budget` rows: its nearest clusters."""
    inverted = _InvertedFile(index, budget)
    nodes = np.empty((queries.shape[0], k), dtype=np.int64)
    cosines = np.empty(nodes.shape, dtype=np.float32)
    # The spare ones stand in for those that hashing overrated, or that are excluded.
    spare, is_hashed = k + _SPARE, index.shape[1] > _WIDEST
    if not is_hashed:
        spare = 0 if exclude is None else min(spare, np.diff(exclude.indptr).max())
    step = min(_BLOCK_ROWS, _MOST_PAIRS // max(inverted.probes, k + spare) + 1)
    for start in track(range(0, len(nodes), step), "Finding similar nodes"):
        block = slice(start, start + step)
        found, scores = inverted.search(_vectors(queries[block]), k + spare)
        owners, ranks = np.nonzero(found >= 0)
        if exclude is not None and len(owners):
            barred = exclude[block][owners, found[owners, ranks]] != 0
            found[owners[barred], ranks[barred]] = -1
        if is_hashed:
            usable = found >= 0
            scores[usable] = pair_cosines(queries[block], index, usable.nonzero()[0], found[usable])
        scores[found < 0] = -np.inf
        best = np.argsort(-scores, kind="stable")[:, :k]
        nodes[block], cosines[block] = (np.take_along_axis(x, best, 1) for x in (found, scores))
    return nodes, cosines


class _InvertedFile:
    """The rows, in clusters.

    Faiss's own index reads each query's clusters from memory anew. Here, a cluster meets all the
    queries that probe it in one matrix product.
    """

    def __init__(self, index: Rows, budget: int) -> None:
        faiss.omp_set_num_threads(torch.get_num_threads())
        size = index.shape[0]
        count = min(2 * math.isqrt(size), size)
        self.probes = min(math.ceil(count * budget / size), count)
        training = _vectors(index[:: max(1, size // (_TRAINING_ROWS_PER_CLUSTER * count))])
        width = training.shape[1]
        # With its default `min_points_per_centroid`, Faiss prints a warning.
        kmeans = faiss.Kmeans(
            width, count, niter=_KMEANS_STEPS, spherical=True, min_points_per_centroid=1
        )
        kmeans.train(training)
        self.centres, self.vectors = kmeans.index, torch.empty(size, width, dtype=torch.float16)
        clusters = np.empty((size, 1), dtype=np.int64)
        for start in range(0, size, _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            vectors = _vectors(index[block])
            self.vectors[block] = torch.from_numpy(vectors)
            clusters[block] = self.centres.search(vectors, 1)[1]
        self.members = self._by_cluster(clusters)

    def search(self, vectors: Floats, k: int) -> tuple[Ints, Floats]:
        """The (queries, k) best rows and their scores, padded with -1 and -inf."""
        found = np.full((len(vectors), k), -1, dtype=np.int64)
        best = np.full(found.shape, -np.inf, dtype=np.float32)
        probing = self._by_cluster(self.centres.search(vectors, self.probes)[1])
        for queries, members in zip(probing, self.members, strict=True):
            if len(queries) == 0 or len(members) == 0:
                continue
            columns = self.vectors.index_select(0, torch.from_numpy(members)).float().T
            step = max(_CACHED_SCORES // len(members), _FEWEST_QUERIES)
            for some in np.array_split(queries, math.ceil(len(queries) / step)):
                scores = torch.from_numpy(vectors).index_select(0, torch.from_numpy(some)) @ columns
                insert_block(best, found, scores.numpy(), some, members)
        return found, best

    def _by_cluster(self, clusters: Ints) -> list[Ints]:
        """For each cluster, the rows of `clusters` that name it."""
        rows = np.argsort(clusters, axis=None, kind="stable") // clusters.shape[1]
        counts = np.bincount(clusters.ravel(), minlength=self.centres.ntotal)
        return np.split(rows, counts.cumsum()[:-1])


def _vectors(rows: Rows) -> Floats:
    """Dense unit rows. Wide ones are hashed with random signs, which keeps products on average."""
    if (width := rows.shape[1]) > _WIDEST:
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), width)
        columns = np.arange(width)
        rows = rows @ sp.csr_array((signs, (columns, columns % _WIDEST)))
    vectors = np.pad(rows.toarray(), ((0, 0), (0, -rows.shape[1] % _SIMD_WIDTH)))
    faiss.normalize_L2(vectors)
    return vectors
