"""SG-GSR's training graph: the most trusted edges, and similar pairs that are predicted alike."""

import math

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.special import entr

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints, as_rows
from noisygraph.zoo.functional import softmax, unit_rows
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.nn.candidates import similar_pairs
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import Pattern, SparseMatrix


def trusted_edges(graph: Observed, z: Tensor, cut_z: float, cut_x: float) -> Ints:
    """The edges outside both the lowest `cut_z` by cos(z_i, z_j) and `cut_x` by feature cosine."""
    unit, edges = unit_rows(z), graph.edge_pattern
    kept = np.ones(len(edges), dtype=bool)
    for cut, cosines in (cut_z, edges.sddmm(unit, unit)), (cut_x, graph.feature_cosines(edges)):
        kept[cosines.argsort(stable=True)[: int(cut * len(edges))].cpu().numpy()] = False
    return graph.edges[kept]


def jensen_shannon(probabilities: Tensor, pairs: Pattern) -> Tensor:
    """The divergence between the two ends' distributions, for each pair."""
    entropies = entr(probabilities).sum(1)
    mixed = pairs.at_rows(probabilities).add_(pairs.at_columns(probabilities)).mul_(0.5)
    mixed_entropies = -(mixed * mixed.clamp_min(1e-30).log_()).sum(1)
    return mixed_entropies - (pairs.at_rows(entropies) + pairs.at_columns(entropies)) / 2


class TrustedSubgraph:
    """A fixed pool of pairs, of which the `active` ones are the current edges.

    The pool holds the trusted edges, and each node's `k` nearest by features and by embedding `z`.
    A node that had edges and kept none is left out.
    """

    def __init__(
        self, graph: Observed, trusted: Ints, z: Tensor, k: int, search: NeighborSearch
    ) -> None:
        size, device = graph.num_nodes, graph.device
        had, has = (
            np.bincount(each.ravel(), minlength=size) > 0 for each in (graph.edges, trusted)
        )
        members, nodes = has | ~had, np.arange(size)
        similar = [
            pairs.as_set(similar_pairs(graph, rows, nodes, nodes, k + 1, search))
            for rows in (graph.features, as_rows(z.cpu().numpy()))
        ]
        similar = [each[members[each].all(1)] for each in similar]
        pool = pairs.union(trusted, *similar)

        def among(some: Ints) -> Tensor:
            return torch.as_tensor(pairs.contains(some, pool), device=device)

        self.members = torch.as_tensor(members, device=device)
        self.pool = graph.pattern(pool)
        self.active = self.trusted = among(trusted)
        self.candidates = [among(each).nonzero().squeeze(1) for each in similar]
        weights = torch.ones(len(pool), device=device)
        if graph.balanced_weights is not None:
            pooled = torch.as_tensor(pairs.contains(pool, graph.edges), device=device)
            weights[among(graph.edges)] = graph.balanced_weights[pooled]
        # Each entry of the looped matrix holds 1 + the number of its pair, and a loop holds 1 more
        # than the last of them.
        loops = sp.eye_array(size, dtype=np.int64, format="csr") * (len(pool) + 1)
        numbers = pairs.symmetric(pool, size, np.arange(1, len(pool) + 1)) + loops
        self._pair_of_entry = torch.as_tensor(numbers.data - 1, device=device)
        values = pad(weights, (0, 1), value=1)[self._pair_of_entry]
        self._looped = SparseMatrix(Pattern.from_scipy(numbers, device), values)

    def augment(self, logits: Tensor, share: float) -> None:
        """Make the trusted edges active, and `share` as many of each kind of similar pair."""
        probabilities, active = softmax(logits).contiguous(), self.trusted.clone()
        wanted = math.floor(share * int(self.trusted.sum()))
        for candidates in self.candidates:
            divergences = jensen_shannon(probabilities, self.pool.select(candidates))
            closest = divergences.topk(min(wanted, len(candidates)), largest=False, sorted=False)
            active[candidates[closest.indices]] = True
        self.active = active

    def edges(self) -> Pattern:
        """Each active pair once."""
        return self.pool.select(self.active.nonzero().squeeze(1))

    def messages(self, drop: float) -> SparseMatrix:
        """The self-loops, and each direction of each active pair with a chance of 1 − `drop`."""
        chances = pad(self.active * (1.0 - drop), (0, 1), value=1)[self._pair_of_entry]
        entries = (torch.rand_like(chances) < chances).nonzero().squeeze(1)
        return SparseMatrix(self._looped.pattern.select(entries), self._looped.values[entries])

    def random_pairs(self, count: int) -> Pattern:
        """About `count` pairs of two members, as many from each."""
        members = self.members.nonzero().squeeze(1)
        places = torch.arange(len(members), device=members.device)
        places = places.repeat_interleave(math.ceil(count / len(members)))
        others = (places + torch.randint_like(places, 1, len(members))) % len(members)
        return Pattern.from_sorted(members[places], members[others], self.pool.shape)

    def group_shares(self, edges: Pattern) -> Tensor:
        """For each edge, 1 / the number of edges whose ends lie in the same two degree tertiles."""
        degrees = torch.bincount(torch.cat([edges.rows, edges.columns]), minlength=edges.shape[0])
        ranked = degrees[self.members].sort().values
        last = len(ranked) - 1
        tertiles = (degrees > ranked[last // 3]).long() + (degrees > ranked[2 * last // 3])
        ends = edges.at_rows(tertiles), edges.at_columns(tertiles)
        groups = 3 * torch.minimum(*ends) + torch.maximum(*ends)
        return 1 / torch.bincount(groups)[groups]
