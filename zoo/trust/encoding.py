"""The features as Sieve reads them: in full, as TF-IDF and standard scores, and reduced."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from noisygraph.snapshots.arrays import Flags, Floats, Ints, Rows, as_rows, scale_rows
from noisygraph.snapshots.features import Dense, FeatureBlocks
from noisygraph.zoo.features import BlockMatrix
from noisygraph.zoo.functional import unit_rows
from noisygraph.zoo.sparse import Matrix, as_matrix

_SMALLEST_VOCABULARY = 32
_LARGEST_SCORE = 5
_FEW_NUMBERS = 16
_POWER_STEPS, _SPARE_DIMENSIONS = 4, 16
_MOST_FITTED = 50_000


class FeatureEncoder(nn.Module):
    """Splits the columns into words and numbers, and scales them as on the training graph."""

    is_word: Tensor
    is_number: Tensor
    idf: Tensor
    means: Tensor
    spreads: Tensor
    axes: Tensor
    centre: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("is_word", "is_number", "idf", "means", "spreads", "axes", "centre"):
            self.register_buffer(name, torch.zeros(0))

    def choose_columns(self, blocks: FeatureBlocks) -> None:
        """Words are what a row may lack, and are counted. Ids and constants are left out."""
        totals, first = np.zeros((4, blocks.shape[1])), blocks.take(slice(1)).toarray()[0]
        for chunk in blocks.chunks():
            values = chunk.data
            kinds = values != 0, values != 1, values < 0, values == first[chunk.indices]
            for total, kind in zip(totals, kinds, strict=True):
                total += np.bincount(chunk.indices[kind], minlength=len(total))
        counts, not_binary, negative, as_first = totals
        useful = (counts > 1) & (as_first < blocks.shape[0])
        words = not_binary == 0
        if 2 * words.sum() < len(words):
            words |= (negative == 0) & (counts < blocks.shape[0] / 2)
        words &= words.sum() >= _SMALLEST_VOCABULARY
        self.is_word = self._tensor(words & useful)
        self.is_number = self._tensor(~words & useful)

    def words(self, blocks: FeatureBlocks) -> Rows:
        """(N, words) As given."""
        in_sparse, in_dense = self._cut(self.is_word, blocks)
        if in_sparse.all() and not in_dense.any():
            return blocks.sparse
        parts = blocks.sparse[:, in_sparse], sp.csr_array(blocks.dense[:, in_dense])
        return as_rows(sp.hstack(parts, format="csr"))

    def fit(self, blocks: FeatureBlocks, words: Rows, trust: Tensor) -> None:
        """Learn the IDF from the trusted rows, and the numbers' scale."""
        weights = trust.cpu().numpy()
        idf = np.log((weights.sum() + 1) / (words.sign().T @ weights + 1)) + 1
        self.idf = self._tensor(idf.astype(np.float32))
        numbers = self._numbers(blocks)[:: len(weights) // _MOST_FITTED + 1].astype(np.float64)
        self.means = self._tensor(numbers.mean(0).astype(np.float32))
        self.spreads = self._tensor(numbers.std(0).astype(np.float32))

    def encode(self, blocks: FeatureBlocks, words: Rows) -> FeatureBlocks:
        """Unit rows of TF-IDF, beside numbers. An embedding weighs as much as the words."""
        idf, means, spreads = (each.cpu().numpy() for each in (self.idf, self.means, self.spreads))
        weighted = words.copy()
        weighted.data *= idf[words.indices]
        numbers = self._numbers(blocks)
        numbers -= means
        numbers /= np.where(spreads > 0, spreads, np.inf)
        numbers.clip(-_LARGEST_SCORE, _LARGEST_SCORE, out=numbers)
        numbers /= max(len(means), _FEW_NUMBERS if len(idf) else 1) ** 0.5
        return FeatureBlocks(unit_length(weighted), numbers)

    def fit_axes(self, encoded: FeatureBlocks, trust: Tensor, width: int) -> None:
        """Find the top singular vectors of the trusted rows, by subspace iteration.

        Each is stretched by the root of its spread, as the later ones hold more noise.
        """
        if encoded.shape[1] == 0:
            self.axes, self.centre = trust.new_zeros(0, 0), trust.new_zeros(0)
            return
        sample = slice(None, None, len(trust) // _MOST_FITTED + 1)
        x, weights = on_device(encoded, trust.device, sample), trust[sample, None]
        size = min(width + _SPARE_DIMENSIONS, *x.shape)
        basis = weights.new_zeros(x.shape[1], size).normal_()
        for _ in range(_POWER_STEPS):
            basis = _orthonormal(transposed_product(x, weights * (x @ basis)))
        projected = x @ basis
        centre = weights[:, 0] @ projected / weights.sum().clamp_min(1e-9)
        projected -= centre
        variances, axes = torch.linalg.eigh(projected.T @ (weights * projected))
        axes = (axes * variances.clamp_min(0) ** 0.25)[:, -width:]
        self.axes, self.centre = basis @ axes, centre @ axes

    def embed(self, encoded: FeatureBlocks) -> Tensor:
        """(N, at most `width`) Centred unit rows on those axes."""
        return unit_rows(on_device(encoded, self.axes.device) @ self.axes - self.centre)

    def _numbers(self, blocks: FeatureBlocks) -> Dense:
        in_sparse, in_dense = self._cut(self.is_number, blocks)
        parts = blocks.sparse[:, in_sparse].toarray(), blocks.dense.compress(in_dense, 1)
        return np.hstack(parts)

    def _cut(self, chosen: Tensor, blocks: FeatureBlocks) -> list[Flags]:
        return np.split(chosen.cpu().numpy(), [blocks.sparse.shape[1]])

    def _tensor(self, values: Flags | Floats) -> Tensor:
        return torch.as_tensor(values, device=self.idf.device)


def unit_length(rows: Rows) -> Rows:
    """Sparse rows scaled to length 1. An empty row stays empty."""
    return scale_rows(rows, 1 / np.sqrt(rows.power(2).sum(axis=1)).clip(min=1e-9))


def on_device(
    blocks: FeatureBlocks, device: torch.device, nodes: slice | Ints | None = None
) -> Matrix | BlockMatrix:
    """Some or all of the rows, in the form that multiplies fastest."""
    sparse, dense = blocks.sparse, blocks.dense
    if nodes is not None:
        sparse, dense = sparse[nodes], np.ascontiguousarray(dense[nodes])
    numbers = torch.as_tensor(dense, device=device)
    if sparse.shape[1] == 0:
        return numbers
    words = as_matrix(sparse, device)
    if isinstance(words, Tensor):
        return torch.cat([words, numbers], 1)
    return BlockMatrix(words, numbers, None) if dense.shape[1] else words


def transposed_product(x: Matrix | BlockMatrix, dense: Tensor) -> Tensor:
    """xᵀ · dense."""
    if isinstance(x, BlockMatrix):
        return torch.cat([x.sparse.T @ dense, x.dense.T @ dense])
    return x.T @ dense


def _orthonormal(tall: Tensor) -> Tensor:
    """A basis of the columns' span, from their small Gram matrix, which is quicker than QR."""
    variances, axes = torch.linalg.eigh((tall.T @ tall).double())
    floor = 1e-6 * variances.sum() / max(len(variances), 1) + 1e-30
    return torch.mm(tall, (axes * variances.clamp_min(floor).rsqrt()).float())
