"""Trust in edges: how unlike a random pair each is, judged with that edge left out."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Rows, as_rows
from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.zoo.nn.propagation import personalised_pagerank
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import Normalised, Pattern, SparseMatrix, is_dense
from noisygraph.zoo.trust.kernels import pair_dots
from noisygraph.zoo.trust.mixture import Mixture, unmix

_MOST_NEGATIVES = 1 << 18
_LONGEST_ROW = 1024
_LIKE_RANDOM = 0.9
_FOLDS, _HOPS, _RESTART = 4, 6, 0.05
_SHRINKAGE = 0.3  # Added to a length, so that the cosine of a faint neighbourhood is small.


class EdgeJudge:
    """Compares the edges with random non-edges. `encoded` are the features in full."""

    def __init__(
        self,
        graph: Observed,
        encoded: FeatureBlocks,
        row_trust: Tensor,
        discount: Tensor,
        negatives: Pattern | None = None,
    ) -> None:
        if negatives is None:
            negatives = graph.sample_non_edges(min(len(graph.edges), _MOST_NEGATIVES))
        self.graph, self.pairs = graph, (graph.edge_pattern, negatives)
        neighbours = resource_rows(graph.weighted_edges(discount))
        # Each list below holds the edges' evidence, and then the negatives'.
        self.content, self.structure = [], []
        for pairs in self.pairs:
            both = pairs.at_rows(row_trust) * pairs.at_columns(row_trust)
            self.content.append([both, both * feature_dots(encoded, pairs)])
            self.structure.append([pair_dots(neighbours, pairs).sqrt()])

    def add_diffusion(self, start: Tensor, weights: Tensor) -> None:
        """One more piece of evidence, which reaches beyond the pair's neighbours."""
        closeness = held_out_closeness(self.graph, self.pairs[1], start, weights)
        for evidence, values in zip(self.structure, closeness, strict=True):
            evidence.append(values)

    def __call__(self, views: Sequence[Tensor], weights: Tensor) -> Mixture:
        """Judge by the nodes' rows in each view, summed over neighbours with these edge weights."""
        adjacency = self.graph.weighted_edges(weights)
        edges, negatives = (a + b for a, b in zip(self.content, self.structure, strict=True))
        for rows in views:
            sums = adjacency @ rows
            edges += similarities(self.pairs[0], rows, sums, weights)
            negatives += similarities(self.pairs[1], rows, sums, weights.new_zeros(()))
        return unmix(torch.stack(edges, 1), torch.stack(negatives, 1))

    def features_tell(self) -> bool:
        """Whether the trusted features tell the edges from random pairs at all."""
        edges, negatives = (dots[both > 0.5, None] for both, dots in self.content)
        return bool(edges.any()) and unmix(edges, negatives).noise_share < _LIKE_RANDOM

    def second_opinion(self, views: Sequence[Tensor], discount: Tensor) -> Tensor:
        """(E,) A factor of at most 1 from the two rows alone, where both are trusted.

        The edges of a fraud ring or an attack vouch for each other, but cannot make rows alike.
        The opinion counts for less, the more edges it would put down to noise.
        """
        edges, negatives = (
            torch.stack(content + [pairs.sddmm(rows, rows) for rows in views], 1)
            for content, pairs in zip(self.content, self.pairs, strict=True)
        )
        judged, factor = (edges[:, 0] > 0.5) & (discount > 0.9), torch.ones_like(discount)
        if judged.any():
            factor[judged], share, _ = unmix(edges[judged], negatives[negatives[:, 0] > 0.5])
            usual = factor.kthvalue(math.ceil(0.8 * len(factor))).values
            factor = (factor / usual).clamp_max(1) ** ((1 - share) / 2)
        return factor


def held_out_closeness(
    graph: Observed, negatives: Pattern, start: Tensor, weights: Tensor
) -> list[Tensor]:
    """For the edges and the negatives, how alike `start` is at both ends after diffusion.

    The edges are dealt into folds, and each fold is judged on the graph without it.
    """
    patterns = graph.edge_pattern, negatives
    folds = [torch.randint(_FOLDS, (len(pairs),), device=graph.device) for pairs in patterns]
    closeness = [start.new_zeros(len(pairs)) for pairs in patterns]
    for fold in range(_FOLDS):
        rest = Normalised(graph.weighted_edges(weights * (folds[0] != fold)), loop=0.5)
        spread = personalised_pagerank(rest, start.contiguous(), _HOPS, _RESTART)
        lengths = spread.norm(dim=1, keepdim=True)
        spread /= lengths + _SHRINKAGE * lengths.mean() + 1e-12
        spread -= spread.mean(0)
        for values, pairs, dealt in zip(closeness, patterns, folds, strict=True):
            held = (dealt == fold).nonzero().squeeze(1)
            values[held] = pairs.select(held).sddmm(spread, spread)
    return closeness


def similarities(pairs: Pattern, rows: Tensor, sums: Tensor, weights: Tensor) -> list[Tensor]:
    """For each pair: row to row, row to the other's neighbourhood, and the two neighbourhoods.

    `sums` are the weighted sums of neighbours' rows. A pair's own edge, of weight w, is taken out
    of them by expanding the products, so nothing is gathered for each pair.
    """
    at_i, at_j, w = pairs.at_rows, pairs.at_columns, weights
    row_squares, sum_squares = rows.square().sum(1), sums.square().sum(1)
    with_own_sum = (rows * sums).sum(1)
    direct, sum_i_row_j, row_i_sum_j = (
        pairs.sddmm(*sides) for sides in ((rows, rows), (sums, rows), (rows, sums))
    )
    length_i, length_j = (
        (own(sum_squares) - 2 * w * mixed + w * w * other(row_squares)).clamp_min(0).sqrt()
        + _SHRINKAGE
        for own, other, mixed in ((at_i, at_j, sum_i_row_j), (at_j, at_i, row_i_sum_j))
    )
    crossed = (sum_i_row_j - w * at_j(row_squares)) / length_i
    crossed += (row_i_sum_j - w * at_i(row_squares)) / length_j
    around = (
        pairs.sddmm(sums, sums) - w * (at_i(with_own_sum) + at_j(with_own_sum)) + w * w * direct
    )
    return [direct, crossed, around / (length_i * length_j)]


def resource_rows(adjacency: SparseMatrix) -> Rows:
    """Rows whose dot product is Σ_k w_ik w_jk / (1 + d_k), the resource-allocation index.

    Only a hub's heaviest terms count, or the time would grow with the square of its degree.
    """
    scale = adjacency.pattern.at_columns((1 + adjacency.row_sums()).rsqrt())
    rows = adjacency.with_values(adjacency.values * scale).to_scipy()
    for hub in np.flatnonzero(np.diff(rows.indptr) > _LONGEST_ROW):
        terms = rows.data[rows.indptr[hub] : rows.indptr[hub + 1]]
        terms[np.argsort(-terms, kind="stable")[_LONGEST_ROW:]] = 0
    return as_rows(rows)


def feature_dots(encoded: FeatureBlocks, pairs: Pattern) -> Tensor:
    """The dot product of the two nodes' encoded features, for each pair."""
    words, numbers = encoded.sparse, encoded.dense
    if words.nnz and is_dense(words):
        words, numbers = words[:, :0], np.hstack([words.toarray(), numbers])
    dense = torch.as_tensor(numbers, device=pairs.columns.device)
    return pair_dots(words, pairs) + (pairs.sddmm(dense, dense) if dense.numel() else 0)
