"""The one way to search: it follows the settings, and records an approximate search's recall."""

import hashlib
import sys
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from cachetools import LRUCache

from noisygraph.snapshots.arrays import Floats, Ints, Rows
from noisygraph.zoo.neighbors import exact
from noisygraph.zoo.settings import LARGEST_EXACT_SEARCH, SearchSettings

_RECALL_QUERIES = 500
_TIE = 2e-3  # Neither search gives cosines more closely.

_Result = tuple[Ints, Floats, float | None]
"""The row numbers, their cosines, and an approximate search's recall."""
_remembered: LRUCache[object, _Result] = LRUCache(
    1 << 28, getsizeof=lambda result: result[0].nbytes + result[1].nbytes
)
_lock = threading.Lock()


@dataclass(frozen=True)
class NeighborSearch:
    """Finds the most cosine-similar rows.

    A process remembers its latest results, by the content of the rows, so the models, seeds and
    trials on one snapshot share their searches.
    """

    settings: SearchSettings = field(default_factory=SearchSettings)
    device: torch.device | str = "cpu"
    notes: dict[str, Any] = field(default_factory=dict)
    """After any approximate search, it holds `search_recall`: the lowest recall measured."""

    def nearest(
        self, queries: Rows, index: Rows, k: int, exclude: Rows | None = None
    ) -> tuple[Ints, Floats]:
        """The (queries, k) row numbers and cosines that `exact.nearest` describes."""
        is_exact = self.is_exact(index.shape[0]) or 0 in (k, queries.shape[0])
        budget = None if is_exact else self.settings.search_budget
        if 16 * k * queries.shape[0] > _remembered.maxsize:
            result = self._search(queries, index, k, exclude, budget)
        else:
            key = k, budget, *map(_digest, (queries, index, exclude))
            with _lock:
                result = _remembered.get(key) or self._search(queries, index, k, exclude, budget)
                _remembered[key] = result
        found, cosines, recall = result
        if recall is not None:
            self.notes["search_recall"] = min(recall, self.notes.get("search_recall", 1.0))
        return found.copy(), cosines.copy()

    def _search(
        self, queries: Rows, index: Rows, k: int, exclude: Rows | None, budget: int | None
    ) -> _Result:
        if budget is None:
            return *exact.nearest(queries, index, k, exclude=exclude, device=self.device), None
        from noisygraph.zoo.neighbors import approximate

        found, cosines = approximate.nearest(queries, index, k, exclude, budget)
        return found, cosines, self._recall(queries, index, exclude, cosines)

    def nearest_others(self, rows: Rows, k: int) -> tuple[Ints, Floats]:
        """For each row, the `k` most similar other rows."""
        itself = sp.eye_array(rows.shape[0], dtype=np.float32, format="csr")
        return self.nearest(rows, rows, min(k, rows.shape[0] - 1), itself)

    def neighbour_graph(self, rows: Rows, k: int) -> Rows:
        """The 0/1 matrix whose row i marks the `k` other rows most similar to row i.

        Rows with no positive similarity are not neighbours: they would be chosen by number alone.
        """
        indices, cosines = self.nearest_others(rows, k)
        owners, ranks = np.nonzero(cosines > 0)
        ones, size = np.ones(len(owners), dtype=np.float32), rows.shape[0]
        return sp.csr_array((ones, (owners, indices[owners, ranks])), shape=(size, size))

    def is_exact(self, size: int) -> bool:
        """Whether a search among so many rows is exact."""
        wish = self.settings.search
        if wish == "auto" and sys.platform == "darwin":
            return True  # There, Faiss and torch each load an OpenMP runtime, and two can crash.
        fits_the_budget = size <= self.settings.search_budget
        return (
            wish == "exact" or fits_the_budget or (wish == "auto" and size <= LARGEST_EXACT_SEARCH)
        )

    def _recall(self, queries: Rows, index: Rows, exclude: Rows | None, cosines: Floats) -> float:
        """On evenly spaced queries, the share of the exact neighbours found, or tied with."""
        sample = slice(None, None, max(1, queries.shape[0] // _RECALL_QUERIES))
        skipped = None if exclude is None else exclude[sample]
        _, true = exact.nearest(
            queries[sample], index, cosines.shape[1], exclude=skipped, device=self.device
        )
        return round(float((cosines[sample] >= true[:, -1:] - _TIE).mean()), 3)


def forget_searches() -> None:
    """Empty the process's memory of searches."""
    with _lock:
        _remembered.clear()


def _digest(rows: Rows | None) -> object:
    if rows is None:
        return None
    digest = hashlib.sha256()
    for part in rows.indptr, rows.indices, rows.data:
        digest.update(np.ascontiguousarray(part).data)
    return rows.shape, rows.dtype, digest.digest()
