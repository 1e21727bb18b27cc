"""What is done to the features between a snapshot and a model. It is fitted on the training graph.

Sparse words of an ordinary vocabulary, such as Cora's, pass unchanged. It does not need torch.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from noisygraph.snapshots.arrays import Flags, Floats, Rows, as_rows
from noisygraph.snapshots.features import Dense, FeatureBlocks
from noisygraph.snapshots.graph import Graph

_NUMERIC_FILL = 0.9
_LARGEST_SPREAD, _SMALLEST_SPREAD = 3.0, 0.1
_NARROWEST_EMBEDDING, _EMBEDDING_SPREAD = 32, 1 / 3
_LARGEST_SQUARED_MEAN = 10.0
_LARGEST_PLAIN_VOCABULARY, _WORDS_LENGTH = 5000, 4.0
_ENTRIES_PER_CHUNK = 1 << 20


@dataclass(frozen=True, eq=False)
class Conditioning:
    """One value for each feature column. Networks get `features · scales · gains − means`."""

    scales: Floats
    """They give a badly scaled column a standard deviation of 1, for every use of the features."""
    gains: Floats
    """They scale up a low-variance embedding as a whole, and hold a large vocabulary's IDF."""
    means: Floats
    numeric: Flags
    """The columns that are measurements: not 0/1, and seldom 0."""
    words: Flags
    """The 0/1 columns of a large vocabulary. Each row of them is brought to one length."""

    @classmethod
    def fit(cls, graph: Graph) -> Self:
        """Choose the conditioning from the features of all nodes. No label is read."""
        fill, means, spreads, binary = _column_statistics(graph.feature_blocks)
        numeric = ~binary & (fill >= _NUMERIC_FILL)
        gains = np.ones(len(means))
        # A constant column has only its size to be judged by.
        spreads = np.where(spreads > 1e-6 * np.abs(means), spreads, np.abs(means))
        badly_scaled = spreads > _LARGEST_SPREAD
        if numeric.sum() < _NARROWEST_EMBEDDING:
            badly_scaled |= numeric & (spreads < _SMALLEST_SPREAD)
        else:  # Alone, a dead dimension would be blown up into noise.
            gains[numeric & ~badly_scaled] = _EMBEDDING_SPREAD / np.median(spreads[numeric])
            gains = np.minimum(gains, _LARGEST_SPREAD / spreads.clip(min=1e-30)).clip(min=1)
        scales = 1 / np.where(badly_scaled, spreads.clip(min=1e-30), 1)
        words = binary & (np.count_nonzero(binary & (fill > 0)) > _LARGEST_PLAIN_VOCABULARY)
        gains[words] = 1 + np.log((1 + graph.num_nodes) / (1 + graph.num_nodes * fill[words]))
        means = np.where(words, 0, means * scales * gains)
        # A long mean row pushes each hidden unit the same way on all nodes, and most ReLUs die.
        if np.square(means[~numeric]).sum() <= _LARGEST_SQUARED_MEAN:
            means[~numeric] = 0
        scales, gains, means = np.array([scales, gains, means], dtype=np.float32)
        return cls(scales, gains, means, numeric, words)

    @property
    def summary(self) -> dict[str, int]:
        """The number of columns that each step changes. It is empty if nothing is changed."""
        changed = {
            "scaled": (self.scales != 1) | ((self.gains != 1) & ~self.words),
            "centred": self.means != 0,
            "tf_idf": self.words,
        }
        return {step: int(columns.sum()) for step, columns in changed.items() if columns.any()}

    def __bool__(self) -> bool:
        return bool(self.summary)

    def scale(self, blocks: FeatureBlocks) -> FeatureBlocks:
        """The features for similarities and reconstruction: on one scale, and not centred."""
        if (self.scales == 1).all():
            return blocks
        return FeatureBlocks(*_scale_columns(blocks, self.scales))

    def inputs(self, blocks: FeatureBlocks) -> tuple[Rows, Dense, Floats]:
        """The networks' sparse and dense columns, and the means still to take from the sparse."""
        sparse, dense = _scale_columns(blocks, self.scales * self.gains)
        cut = sparse.shape[1]
        if self.words.any():
            squares = np.square(dense[:, self.words[cut:]]).sum(1)
            squares += sparse.power(2) @ self.words[:cut]
            factors = (_WORDS_LENGTH / np.sqrt(squares.clip(min=1))).astype(np.float32)
            of_entries = factors.repeat(np.diff(sparse.indptr))
            np.multiply(sparse.data, of_entries, sparse.data, where=self.words[sparse.indices])
            dense[:, self.words[cut:]] *= factors[:, None]
        dense -= self.means[cut:]
        # Dropout must meet a measurement after it is centred. Its column is full anyway.
        at_once = np.where(self.numeric[:cut], self.means[:cut], 0)
        if at_once.any():
            sparse = as_rows(sparse - as_rows(np.ones((len(dense), 1))) @ as_rows(at_once[None]))
        return sparse, dense, self.means[:cut] - at_once


def _scale_columns(blocks: FeatureBlocks, factors: Floats) -> tuple[Rows, Dense]:
    rows = blocks.sparse
    values = rows.data * factors[rows.indices]
    dense = np.multiply(blocks.dense, factors[rows.shape[1] :], dtype=np.float32)
    return sp.csr_array((values, rows.indices, rows.indptr), shape=rows.shape), dense


def _column_statistics(blocks: FeatureBlocks) -> tuple[Floats, Floats, Floats, Flags]:
    """Each column's share of non-zeros, mean and standard deviation, and whether it is 0/1."""
    sparse, (height, width) = blocks.sparse, blocks.shape
    cut = sparse.shape[1]
    totals = np.zeros((4, width))  # Non-zeros, ones, the sum and the sum of squares.
    totals[:, :cut] = np.bincount(sparse.indices, minlength=cut)
    if len(others := np.flatnonzero(sparse.data != 1)):
        columns, values = sparse.indices[others], sparse.data[others].astype(np.float64)
        totals[1:, :cut] -= np.bincount(columns, minlength=cut)
        totals[2:, :cut] += [np.bincount(columns, values**power, cut) for power in (1, 2)]
    for rows in np.array_split(blocks.dense, blocks.dense.size // _ENTRIES_PER_CHUNK + 1):
        precise = rows.astype(np.float64)
        squares = np.einsum("ij,ij->j", precise, precise)
        totals[:, cut:] += (rows != 0).sum(0), (rows == 1).sum(0), precise.sum(0), squares
    fill, ones, means, squares = totals / height
    return fill, means, np.sqrt((squares - means**2).clip(min=0)), fill == ones
