"""The graph as trust weighs it, in the forms that Sieve's classifiers read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Rows, as_rows
from noisygraph.zoo.nn.propagation import personalised_pagerank
from noisygraph.zoo.sparse import Normalised, Operator, Pattern, SparseMatrix
from noisygraph.zoo.stacking.settings import SieveSettings
from noisygraph.zoo.trust.content import Content
from noisygraph.zoo.trust.edges import feature_dots
from noisygraph.zoo.trust.encoding import unit_length

_SELF_LOOP = 0.5
_HOPS = 12
_NOISY_ABOVE = 0.1
_LINK_POWER, _HUB_POWER = 0.6, -0.25
_SIMILARITY_POWER = 3


@dataclass(frozen=True, eq=False)
class TrustedGraph:
    """Each matrix is made on first use. The largest are not kept."""

    content: Content
    row_trust: Tensor
    edges: SparseMatrix
    """Each edge's weight times its squared trust, so that many doubtful ones stay light."""
    most_similar: Tensor
    """(N, k) Each node's most similar others, padded with -1."""
    settings: SieveSettings
    is_homophilous: bool
    edge_noise: float = 0.0
    """The estimated share of the edges that look like random pairs."""
    features_tell: bool = True
    """Whether the features tell the edges from random pairs at all."""

    @property
    def is_noisy(self) -> bool:
        return self.edge_noise > _NOISY_ABOVE

    @cached_property
    def degrees(self) -> Tensor:
        return self.edges.row_sums()

    @cached_property
    def adjacency(self) -> Operator:
        """Normalised symmetrically, with self-loops."""
        return Normalised(self.edges, loop=_SELF_LOOP)

    @property
    def mean(self) -> SparseMatrix:
        """It takes the mean over the neighbours, shrunk to 0 where they are few or doubtful."""
        edges = self.edges
        return edges.with_values(edges.values / edges.pattern.at_rows(self.degrees + _SELF_LOOP))

    @property
    def own(self) -> Tensor:
        """(N, d) The reduced features, faded where they are doubtful."""
        return self.content.reduced * self.row_trust[:, None]

    @property
    def links(self) -> Rows:
        """Each node's row of the adjacency, as unit features. A link to a hub says less."""
        weights = as_rows(self.edges.with_values(self.edges.values**_LINK_POWER).to_scipy())
        looped = weights + sp.diags_array(weights.max(axis=1).toarray(), dtype=weights.dtype)
        rarity = (1 + self.degrees.detach()).pow(_HUB_POWER).cpu().numpy()
        looped.data *= rarity[looped.indices]
        return unit_length(looped)

    @property
    def similarities(self) -> SparseMatrix:
        """Each node's weights on its most similar trusted nodes. The nearest count by far most."""
        pairs, trust = self._similar_pairs, self.row_trust
        cosines = feature_dots(self.content.encoded, pairs) * (self.most_similar.flatten() >= 0)
        trusted = cosines * pairs.at_rows(trust) * pairs.at_columns(trust)
        return SparseMatrix(pairs, trusted.clamp(0, 1) ** _SIMILARITY_POWER)

    @cached_property
    def with_knn_edges(self) -> Operator:
        """`adjacency`, with faint edges from each trusted node to the nearest trusted ones."""
        pairs, rows, size = self._similar_pairs, self.content.reduced, len(self.row_trust)
        if self.content.is_empty:
            return self.adjacency
        trusted = self.row_trust > 0.5
        usable = pairs.at_rows(trusted) & pairs.at_columns(trusted)
        cosines = pairs.sddmm(rows, rows) * (usable & (self.most_similar.flatten() >= 0))
        best, ranks = cosines.view(size, -1).topk(self.settings.k)
        chosen = self.most_similar.gather(1, ranks).clamp_min(0).flatten().cpu().numpy()
        values = ((best > 0) * (self.settings.similar_weight / 2)).flatten().cpu().numpy()
        owners = np.arange(size).repeat(self.settings.k)
        one_way = as_rows(sp.csr_array((values, (owners, chosen)), shape=(size, size)))
        added = SparseMatrix.from_scipy(one_way + one_way.T, rows.device, symmetric=True)
        return Normalised(self.edges, added, loop=_SELF_LOOP)

    def diffuse(self) -> Tensor:
        """(N, d) `own`, spread by personalised PageRank."""
        if self.content.is_empty:
            return self.own
        return personalised_pagerank(self.with_knn_edges, self.own, _HOPS, self.settings.restart)

    def extend_diffusion(self, diffused: Tensor) -> Tensor:
        """Append the rows of the nodes that `diffused` lacks, by one step from their neighbours."""
        if self.content.is_empty:
            return self.own
        own = self.own[len(diffused) :]
        spread = self.with_knn_edges @ torch.cat([diffused, self.settings.restart * own])
        return torch.cat([diffused, spread[len(diffused) :].lerp(own, self.settings.restart)])

    @property
    def _similar_pairs(self) -> Pattern:
        size, k = self.most_similar.shape
        offsets = torch.arange(size + 1, dtype=torch.int32, device=self.row_trust.device) * k
        return Pattern(offsets, self.most_similar.clamp_min(0).flatten(), (size, size))
