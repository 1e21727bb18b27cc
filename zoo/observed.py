"""What a model may see of a graph: features and edges, but no label and no ground truth."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Rows, as_rows, is_binary, scale_rows
from noisygraph.snapshots.features import Dense, FeatureBlocks
from noisygraph.zoo.conditioning import Conditioning
from noisygraph.zoo.features import Features, as_features
from noisygraph.zoo.settings import LARGEST_SPARSE_DEGREE, MOST_SPARSE_ROW_ENTRIES
from noisygraph.zoo.sparse import Matrix, Pattern, SparseMatrix, as_matrix

Task = Literal["nodes", "links"]

_MOST_ENTRIES_PROPAGATED_ONCE = 1 << 27
_INTERSECTED_BELOW = 0.005  # Rows this empty are quicker to intersect than to fill in.
_OF_FEATURES = ("blocks", "features", "x", "x_raw", "x_normalised", "feature_lengths")


@dataclass(frozen=True, eq=False)
class Observed:
    """The observed graph. Its tensors are made on first use, on `device`."""

    given: FeatureBlocks | Rows
    """(N, F) The snapshot's features. Models read `x`, `x_raw` or `features`."""
    edges: Ints
    """(E, 2) Each edge once, smaller node first."""
    num_classes: int
    task: Task = "nodes"
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    edge_weights: Floats | None = None
    """(E,) The snapshot's positive weights, on their own scale, or None."""
    conditioning: Conditioning | None = None
    validation_nodes: Ints | None = None
    """The only rows of the logits that validation reads, where that is known."""

    @property
    def num_nodes(self) -> int:
        return self.given.shape[0]

    @property
    def num_features(self) -> int:
        return self.given.shape[1]

    @cached_property
    def blocks(self) -> FeatureBlocks:
        """The features after scaling and before centring: sparse columns, then dense ones."""
        blocks = FeatureBlocks.of(self.given)
        return self.conditioning.scale(blocks) if self.conditioning else blocks

    @cached_property
    def features(self) -> Rows:
        """`blocks` as one SciPy CSR matrix, for preparation. Dense columns are copied into it."""
        return self.blocks.tocsr()

    @cached_property
    def x(self) -> Features:
        """(N, F) The conditioned input of networks. `x.to_dense()` is always a tensor."""
        if not self.conditioning:
            return self._input(self.blocks.sparse, self.blocks.dense, np.zeros(1))
        return self._input(*self.conditioning.inputs(FeatureBlocks.of(self.given)))

    def _input(self, sparse: Rows, dense: Dense, means: Floats) -> Features:
        x = as_features(sparse, dense, means, self.device)
        if isinstance(x, Tensor) and x.numel() <= _MOST_ENTRIES_PROPAGATED_ONCE:
            self._dense_inputs.append(x)
        return x

    @cached_property
    def _dense_inputs(self) -> list[Tensor]:
        """The `constants` of the graph's propagation matrices, which share this list."""
        return []

    @cached_property
    def x_raw(self) -> Matrix:
        """`features` on the device, for similarities and as a target of reconstruction."""
        if not self.conditioning and isinstance(self.x, Matrix):
            return self.x
        if self.blocks.sparse.shape[1]:
            return self.matrix(self.features)
        return torch.tensor(self.blocks.dense, device=self.device)

    @cached_property
    def x_normalised(self) -> Features:
        """The features with each row summing to 1, if they are counts or shares. Otherwise `x`."""
        conditioning = self.conditioning
        if self.is_signed or (conditioning and (conditioning.numeric | conditioning.words).any()):
            return self.x
        sums: Floats = self.features.sum(axis=1)
        shares = scale_rows(self.features, 1 / np.where(sums > 0, sums, 1))
        return self._input(shares, self.blocks.dense[:, :0], np.zeros(1))

    @cached_property
    def is_signed(self) -> bool:
        """Whether any feature is negative."""
        return any(each.min(initial=0) < 0 for each in (self.blocks.sparse.data, self.blocks.dense))

    @property
    def has_high_degree(self) -> bool:
        """Whether the mean degree is above what most methods' settings were published for."""
        return 2 * len(self.edges) > LARGEST_SPARSE_DEGREE * self.num_nodes

    @cached_property
    def has_dense_rows(self) -> bool:
        """Whether feature rows have so many non-zeros that, scaled to sum to 1, they underfit."""
        return bool(self.blocks.row_counts().mean() > MOST_SPARSE_ROW_ENTRIES)

    @cached_property
    def is_binary(self) -> bool:
        """Whether every feature is 0 or 1."""
        return all(map(is_binary, self.blocks.chunks()))

    @cached_property
    def ranks(self) -> Ints:
        """(N,) Each node's place in an arbitrary order that does not depend on the numbering.

        It sorts by a hash of the features of the node and of its neighbours. Breaking ties by it
        gives a permuted graph the permuted result.
        """
        salts = np.random.default_rng(0).integers(1 << 63, size=self.num_features, dtype=np.uint64)
        own = np.concatenate([_as_bits(chunk) @ salts for chunk in self.blocks.chunks()])
        around = self.scipy_adjacency.astype(np.uint64) @ own
        return np.lexsort((around, own)).argsort()

    @cached_property
    def edge_index(self) -> Tensor:
        """(2, 2E) Both directions of each edge, as PyG's layers take them."""
        pattern = self.unweighted_adjacency.pattern
        return torch.stack([pattern.rows, pattern.columns]).long()

    @property
    def edge_weight(self) -> Tensor | None:
        """(2E,) The `balanced_weights` in the order of `edge_index`, or None if there are none."""
        return None if self.balanced_weights is None else self.adjacency.values

    @cached_property
    def balanced_weights(self) -> Tensor | None:
        """(E,) w_ij / √(m_i m_j), where m_i is the mean weight of the edges at node i.

        Whatever their unit and their spread over the graph, these are about 1 around every node,
        so a self-loop counts as much as it does without weights.
        """
        if self.edge_weights is None:
            return None
        weights = torch.as_tensor(self.edge_weights, device=self.device)
        return self._balance(self.edges, weights)

    @property
    def weights_were_read(self) -> bool:
        """Whether any weighted tensor has been asked for."""
        return "balanced_weights" in vars(self)

    @cached_property
    def _node_scales(self) -> Floats:
        ends = self.edges.ravel()
        weights = np.ones(len(self.edges)) if self.edge_weights is None else self.edge_weights
        sums, counts = (
            np.bincount(ends, each, self.num_nodes) for each in (weights.repeat(2), None)
        )
        typical = np.median(weights) if len(weights) else 1.0
        scales: Floats = np.where(counts > 0, sums / counts.clip(min=1), typical) ** -0.5
        return scales

    def _balance(self, edges: Ints, weights: Tensor) -> Tensor:
        factors = torch.as_tensor(self._node_scales[edges].prod(1), device=self.device)
        return (weights * factors).float()

    def with_edges(self, edges: Ints, weights: Tensor) -> "Observed":
        """The same nodes on another set of edges, whose tensors have gradients to `weights`."""
        rewired = replace(self, edges=edges, edge_weights=None)
        shared = {name: vars(self)[name] for name in _OF_FEATURES if name in vars(self)}
        vars(rewired).update(shared, balanced_weights=self._balance(edges, weights))
        return rewired

    @cached_property
    def scipy_adjacency(self) -> Rows:
        """The 0/1 matrix of the edges, for preparation."""
        return pairs.adjacency(self.edges, self.num_nodes)

    @cached_property
    def scipy_looped(self) -> Rows:
        """`scipy_adjacency` + I."""
        return as_rows(self.scipy_adjacency + sp.eye_array(self.num_nodes, format="csr"))

    @cached_property
    def unweighted_adjacency(self) -> SparseMatrix:
        """The 0/1 matrix of the edges."""
        return SparseMatrix.from_scipy(self.scipy_adjacency, self.device, symmetric=True)

    @cached_property
    def adjacency(self) -> SparseMatrix:
        """A, with the balanced weights and without self-loops."""
        weights = self.balanced_weights
        return self.unweighted_adjacency if weights is None else self.weighted_edges(weights)

    @cached_property
    def looped_adjacency(self) -> SparseMatrix:
        """A + I."""
        looped = SparseMatrix.from_scipy(self.scipy_looped, self.device, symmetric=True)
        if self.balanced_weights is None:
            return looped
        is_edge = looped.pattern.rows != looped.pattern.columns
        values = looped.values.masked_scatter(is_edge, self.adjacency.values)
        return SparseMatrix(looped.pattern, values, symmetric=True)

    @cached_property
    def gcn_adjacency(self) -> SparseMatrix:
        """Â = D^-½ (A + I) D^-½."""
        return replace(self.looped_adjacency.normalised(), constants=self._dense_inputs)

    @cached_property
    def loopless_adjacency(self) -> SparseMatrix:
        """D^-½ A D^-½. An isolated node has an empty row."""
        return self.adjacency.normalised()

    @cached_property
    def mean_adjacency(self) -> SparseMatrix:
        """D⁻¹A, which takes the mean over the neighbours."""
        edges = self.adjacency
        shares = edges.values / edges.pattern.at_rows(edges.row_sums()).clamp_min(1e-12)
        return SparseMatrix(edges.pattern, shares, constants=self._dense_inputs)

    @cached_property
    def edge_pattern(self) -> Pattern:
        """Each edge once, in the order of `edges`."""
        return self.pattern(self.edges)

    @cached_property
    def _edge_of_entry(self) -> Tensor:
        numbers = np.arange(len(self.edges), dtype=np.int32)
        placed = pairs.symmetric(self.edges, self.num_nodes, numbers)
        return torch.as_tensor(placed.data, device=self.device)

    def weighted_edges(self, weights: Tensor) -> SparseMatrix:
        """The symmetric matrix with one weight for each of `edges`."""
        values = weights.index_select(0, self._edge_of_entry)
        return SparseMatrix(self.unweighted_adjacency.pattern, values, symmetric=True)

    def matrix(self, rows: Rows) -> Matrix:
        """Rows derived from the features, in the form that multiplies fastest."""
        return as_matrix(rows, self.device)

    def pattern(self, node_pairs: Ints) -> Pattern:
        """The pattern of (M, 2) pairs that are sorted by their first node."""
        rows, columns = torch.as_tensor(node_pairs, device=self.device).T
        return Pattern.from_sorted(rows, columns, (self.num_nodes, self.num_nodes))

    def sample_non_edges(self, count: int) -> Pattern:
        """A fresh set of `count` unlinked pairs, or all of them if there are fewer.

        Held-out pairs are unknown here, so they are drawn like any others.
        """
        free = self.num_nodes * (self.num_nodes - 1) // 2 - len(self.edges)
        drawn = pairs.sample_absent(self.edges, self.num_nodes, min(count, free), numpy_generator())
        return replace(self.pattern(drawn), short_lived=True)

    def feature_dots(self, pattern: Pattern) -> Tensor:
        """x_i · x_j for each entry, in pieces so that wide features stay sparse."""
        if isinstance(x := self.x_raw, Tensor):
            return pattern.sddmm(x, x)
        if self.features.nnz < _INTERSECTED_BELOW * self.num_nodes * self.num_features:
            ends = (each.cpu().split(1 << 16) for each in (pattern.rows, pattern.columns))
            sums = [
                self.features[left.numpy()].multiply(self.features[right.numpy()]).sum(axis=1)
                for left, right in zip(*ends, strict=True)
            ]
            return torch.as_tensor(np.concatenate(sums), dtype=torch.float32, device=self.device)
        by_column, step = self.features.tocsc(), 64 * max(1, (1 << 14) // self.num_nodes)
        dots = torch.zeros(len(pattern), device=self.device)
        for start in range(0, self.num_features, step):
            block = by_column[:, start : start + step].tocsr().toarray()
            columns = torch.as_tensor(block, device=self.device)
            dots += pattern.sddmm(columns, columns)
        return dots

    @cached_property
    def feature_lengths(self) -> Tensor:
        """(N,) The Euclidean length of each feature row."""
        squares = np.concatenate([chunk.power(2).sum(axis=1) for chunk in self.blocks.chunks()])
        return torch.as_tensor(squares, device=self.device).sqrt()

    def feature_cosines(self, pattern: Pattern) -> Tensor:
        """cos(x_i, x_j) for each entry; 0 where a row is empty."""
        lengths = pattern.at_rows(self.feature_lengths) * pattern.at_columns(self.feature_lengths)
        return self.feature_dots(pattern) / lengths.clamp_min(1e-30)


def _as_bits(rows: Rows) -> Any:
    bits = rows.data.view(np.uint32).astype(np.uint64)
    return sp.csr_array((bits, rows.indices, rows.indptr), shape=rows.shape)


def numpy_generator() -> np.random.Generator:
    """A NumPy generator seeded from torch's, so that one seed governs a whole fit."""
    return np.random.default_rng(int(torch.randint(1 << 62, ())))
