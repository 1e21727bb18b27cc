"""All that Sieve works out before it looks at a label. Several fits on one graph can share it."""

from dataclasses import replace

import torch

from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import SparseMatrix
from noisygraph.zoo.trust.embedding import balanced, principal_rows, reweighted
from noisygraph.zoo.trust.rows import Lookalikes
from noisygraph.zoo.trust.words import corpus_trust


class Groundwork:
    """The rows' first trust and embedding, the lookalike edges, and each row's `k` similar ones."""

    def __init__(
        self, graph: Observed, search: NeighborSearch, width: int, k: int, judge_rows: bool
    ) -> None:
        words = replace(graph, given=balanced(graph.features), conditioning=None)
        everyone = torch.ones(graph.num_nodes, device=graph.device)
        self.prior = corpus_trust(words) if judge_rows else everyone
        self.lookalikes = Lookalikes(graph, words.features, search)
        self.scaled = reweighted(words, self.prior)
        self.rows = principal_rows(self.scaled.x_raw, self.prior, width)
        trusted = as_rows((self.rows * (self.prior > 0.5)[:, None]).cpu().numpy())
        nearest = search.neighbour_graph(trusted, k)
        both_ways = (nearest + nearest.T) / 2
        self.similar = SparseMatrix.from_scipy(both_ways, graph.device, symmetric=True)
