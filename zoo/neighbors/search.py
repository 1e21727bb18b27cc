"""The one way to search: it follows the settings, and records an approximate search's recall."""

import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from noisygraph.snapshots.arrays import Floats, Ints, Rows
from noisygraph.zoo.neighbors import exact
from noisygraph.zoo.settings import LARGEST_EXACT_SEARCH, SearchSettings

_RECALL_QUERIES = 500
_TIE = 2e-3  # Neither search gives cosines more closely.


@dataclass(frozen=True)
class NeighborSearch:
    """Finds the most cosine-similar rows."""

    settings: SearchSettings = field(default_factory=SearchSettings)
    device: torch.device | str = "cpu"
    notes: dict[str, Any] = field(default_factory=dict)
    """After any approximate search, it holds `search_recall`: the lowest recall measured."""

    def nearest(
        self, queries: Rows, index: Rows, k: int, exclude: Rows | None = None
    ) -> tuple[Ints, Floats]:
        """The (queries, k) row numbers and cosines that `exact.nearest` describes."""
        if self.is_exact(index.shape[0]) or 0 in (k, queries.shape[0]):
            return exact.nearest(queries, index, k, exclude=exclude, device=self.device)
        from noisygraph.zoo.neighbors import approximate

        found, cosines = approximate.nearest(
            queries, index, k, exclude, self.settings.search_budget
        )
        recall = self._recall(queries, index, exclude, cosines)
        self.notes["search_recall"] = min(recall, self.notes.get("search_recall", 1.0))
        return found, cosines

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
