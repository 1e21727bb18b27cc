"""Trust in feature rows: do they fit their neighbours?"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from noisygraph.zoo.observed import Observed
from noisygraph.zoo.trust.mixture import chance_of_real, contrast, noise_share

# Nodes are grouped by the sum of 1/rank over their most similar nodes that are also neighbours.
_GROUP_BOUNDS = (0.0, 0.6, 1.2)
_SMALLEST_GROUP = 20
_MOST_SIMILAR = 50
_LOOKALIKE_WORTH = 0.7


def lookalike_count(graph: Observed) -> int:
    """How many of a node's most similar nodes count as its lookalikes: half the mean degree."""
    return min(max(2, round(len(graph.edges) / graph.num_nodes)), _MOST_SIMILAR)


class Lookalikes:
    """The edges that join a node to one of its most similar nodes.

    A wrong row attracts such edges, so they cannot vouch for it. The other edges can.
    """

    def __init__(self, graph: Observed, most_similar: Tensor) -> None:
        """`most_similar` holds each node's most similar others, best first, padded with -1."""
        size, device = graph.num_nodes, graph.device
        found = most_similar[:, : lookalike_count(graph)].cpu().numpy()
        self.graph = graph
        # For each edge and each of its two ends, 1/rank of the other end among the most similar.
        ends = graph.edges.T.copy()
        ranked = np.zeros(ends.shape, dtype=np.float32)
        for rank, others in enumerate(found.T.copy(), 1):
            ranked[others[ends] == ends[::-1]] = 1 / rank
        self.explained = torch.as_tensor(ranked > 0, device=device)
        sums = np.bincount(ends.ravel(), ranked.ravel(), size)
        self.group = torch.as_tensor(np.digitize(sums, _GROUP_BOUNDS, right=True), device=device)
        self.other_edges = graph.weighted_edges((~self.explained.any(0)).float())

    def edge_discount(self, row_trust: Tensor) -> Tensor:
        """(E,) A lookalike edge is worth less, and nothing if the row that explains it is wrong."""
        edges = self.graph.edge_pattern
        ends = torch.stack([edges.at_rows(row_trust), edges.at_columns(row_trust)])
        worth = ends.pow(3).where(self.explained, 1).prod(0)
        return worth.where(~self.explained.any(0), _LOOKALIKE_WORTH * worth)

    def row_trust(self, views: Sequence[Tensor], prior: Tensor, current: Tensor) -> Tensor:
        """(N,) `prior`, lowered for rows that fit their other edges no better than random rows do.

        Wrong edges cause such a misfit too. Their share shows among the nodes with no lookalike
        edge, and only a group's excess over it is blamed on the rows.
        """
        shuffled = torch.randperm(len(prior), device=prior.device)
        contexts = [
            (view, each) for view in views for each in self._contexts(view * current[:, None])
        ]
        own, negatives = contrast(
            *(
                torch.stack([(view[order] * context).sum(1) for view, context in contexts], 1)
                for order in (slice(None), shuffled)
            )
        )
        trust, baseline, testable = prior.clone(), None, self.other_edges.row_sums() > 0
        for group in range(len(_GROUP_BOUNDS) + 1):
            members = (self.group == group) & (prior > 0.5)
            if (members & testable).sum() < _SMALLEST_GROUP:
                continue
            share = noise_share(own[members & testable], negatives[members & testable])
            baseline = share if baseline is None else baseline
            if share > baseline:
                scores, _ = contrast(own[members, None], negatives[members, None])
                trust[members] *= 1 - (1 - baseline / share) * (1 - chance_of_real(scores, share))
        return trust

    def _contexts(self, rows: Tensor) -> list[Tensor]:
        """The rows one and two of the other edges away, without the node's own."""
        edges = self.other_edges
        step = 1 / edges.row_sums().clamp_min(1)[:, None]
        near = edges @ rows
        far = edges @ (step * near) - (edges @ step) * rows
        return [sums / (sums.norm(dim=1, keepdim=True) + 0.5) for sums in (near, far)]
