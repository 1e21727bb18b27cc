"""All that Sieve works out from the features alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Rows
from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.trust.encoding import FeatureEncoder, unit_length
from noisygraph.zoo.trust.kernels import nearest_by_rare_words
from noisygraph.zoo.trust.words import corpus_trust

_LARGE_VOCABULARY, _SPARSE_BELOW = 5000, 0.02


@dataclass(frozen=True, eq=False)
class Content:
    """A graph's features, read by an encoder. Each part is made on first use."""

    graph: Observed
    encoder: FeatureEncoder

    def fit_encoder(self, width: int, judge_rows: bool) -> None:
        """Fit the encoder to this graph. With `judge_rows`, rows of random words do not count."""
        self.encoder.choose_columns(self.graph.blocks)
        trust = self.word_trust if judge_rows else torch.ones_like(self.word_trust)
        self.encoder.fit(self.graph.blocks, self.words, trust)
        self.encoder.fit_axes(self.encoded, trust, width)

    @property
    def is_empty(self) -> bool:
        """Whether there are no features, or only ids and constants."""
        return self.encoded.shape[1] == 0

    @cached_property
    def words(self) -> Rows:
        return self.encoder.words(self.graph.blocks)

    @cached_property
    def word_trust(self) -> Tensor:
        """(N,) The chance that a row's words follow the corpus."""
        return torch.as_tensor(corpus_trust(self.words), device=self.graph.device)

    @cached_property
    def encoded(self) -> FeatureBlocks:
        """The features in full."""
        return self.encoder.encode(self.graph.blocks, self.words)

    @cached_property
    def reduced(self) -> Tensor:
        """(N, d) The features as unit rows in a few dimensions."""
        return self.encoder.embed(self.encoded)

    def most_similar(self, k: int, search: NeighborSearch, first: int = 0) -> Tensor:
        """(N − first, k) The most similar other nodes, best first, padded with -1.

        The cosine is that of the words as given or, without words, of all the features.
        """
        size, vocabulary = self.words.shape
        similar = np.full((size - first, k), -1, dtype=np.int32)
        if vocabulary > _LARGE_VOCABULARY and self.words.nnz < _SPARSE_BELOW * size * vocabulary:
            rows, budget = unit_length(self.words), search.settings.search_budget
            found, cosines = nearest_by_rare_words(rows, k, budget, first)
        elif self.is_empty:
            return torch.as_tensor(similar, device=self.graph.device)
        else:
            rows = self.words if vocabulary else self.graph.blocks.tocsr()
            itself = sp.eye_array(size - first, size, k=first, dtype=np.float32, format="csr")
            queries = rows[first:] if first else rows
            found, cosines = search.nearest(queries, rows, min(k, size - 1), itself)
        similar[:, : found.shape[1]] = np.where(cosines > 0, found, -1)
        return torch.as_tensor(similar, device=self.graph.device)
