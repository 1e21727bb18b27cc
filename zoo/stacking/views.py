"""The views that take one solve or a few hops: ridge regressions, and counts of nearby labels."""

import torch
from torch import Tensor, nn

from noisygraph.zoo.nn.propagation import personalised_pagerank
from noisygraph.zoo.sparse import SparseMatrix
from noisygraph.zoo.stacking.folds import Folds, propagate
from noisygraph.zoo.stacking.ridge import Ridge
from noisygraph.zoo.stacking.trusted_graph import TrustedGraph
from noisygraph.zoo.trust.encoding import on_device

RIDGE_GAIN = 5
_FAR_HOPS, _FAR_RESTART = 8, 0.1


class SimpleViews(nn.Module):
    """`features` is learned once. `links` has a weight for each node, so it belongs to a graph."""

    follows_edges: Tensor
    """Whether there are the three views that read the labels through the edges alone."""

    def __init__(self) -> None:
        super().__init__()
        self.features, self.links = Ridge(), Ridge()
        self.follows_edges = nn.Buffer(torch.tensor(True))

    def fit_features(
        self, graph: TrustedGraph, folds: Folds, weights: Tensor, penalty: float
    ) -> None:
        """`weights` holds the (n, copies) weights of the labels."""
        if not graph.content.is_empty:
            x = on_device(graph.content.encoded, weights.device, folds.nodes.cpu().numpy())
            self.features.fit(x, folds, weights * graph.row_trust[folds.nodes, None], penalty)

    def fit_links(self, graph: TrustedGraph, folds: Folds, weights: Tensor, penalty: float) -> None:
        if self.follows_edges:
            x = SparseMatrix.from_scipy(graph.links[folds.nodes.cpu().numpy()], weights.device)
            self.links.fit(x, folds, weights, penalty)

    def forward(self, graph: TrustedGraph, labels: Tensor, shares: Tensor) -> dict[str, Tensor]:
        """From the (N, copies, C) weighted labels, and the (C,) shares that were trained on."""
        views, mean = {}, graph.mean
        if self.follows_edges:
            two_hops = propagate(mean, propagate(graph.edges, labels))
            links = SparseMatrix.from_scipy(graph.links, labels.device)
            far = personalised_pagerank(graph.adjacency, labels.flatten(1), _FAR_HOPS, _FAR_RESTART)
            views["links"] = RIDGE_GAIN * self.links(links)
            views["labels two hops away"] = log_lift(two_hops, shares, 0.6)
            views["propagated labels"] = log_lift(far.view_as(labels), shares, 0.01)
        if not graph.content.is_empty:
            scores = self.features(on_device(graph.content.encoded, labels.device))
            views["features"] = scores.mul_(RIDGE_GAIN * graph.row_trust[:, None, None])
            views["neighbours' features"] = propagate(mean, scores)
            views["similar nodes"] = log_lift(propagate(graph.similarities, labels), shares, 0.03)
        return views


def log_lift(counts: Tensor, shares: Tensor, prior: float) -> Tensor:
    """log(share among the counts / overall share), with `prior` counts of the overall shares."""
    return (counts / shares + prior).log() - (counts.sum(2, keepdim=True) + prior).log()


def ridge_accuracy(view: Tensor, folds: Folds) -> float:
    """The accuracy of a ridge regression's view on the hidden labels."""
    scores = folds.held_out(view, folds.hidden) / RIDGE_GAIN + folds.shares
    return float((scores.argmax(1) == folds.targets[folds.hidden]).float().mean())
