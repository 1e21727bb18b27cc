"""Propagation over several hops, apart from any network."""

from collections.abc import Callable

import torch
from torch import Tensor

from noisygraph.zoo import kernels
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.sparse import Normalised, Operator

_CACHED_ENTRIES = 1 << 24


def personalised_pagerank(adjacency: Operator, start: Tensor, hops: int, alpha: float) -> Tensor:
    """Repeat Z ← (1 − α)·ÂZ + α·H, from Z = H."""
    is_large = start.numel() > _CACHED_ENTRIES and kernels.suits(start)
    if is_large and isinstance(adjacency, Normalised) and not torch.is_grad_enabled():
        from noisygraph.zoo.kernels.pagerank import pagerank

        matrix = adjacency.as_one_matrix()
        parts = matrix.pattern.offsets, matrix.pattern.columns, matrix.values.mul_(1 - alpha)
        return pagerank(parts, start, hops, alpha)
    spread = start
    for _ in range(hops):
        spread = (adjacency @ spread).lerp(start, alpha)
    return spread


def positions(graph: Observed, width: int) -> Tensor:
    """(N, width) Diffused random vectors: without features, they show which nodes are close."""
    start = torch.randn(graph.num_nodes, width, device=graph.device)
    spread = personalised_pagerank(graph.gcn_adjacency, start, hops=12, alpha=0)
    return spread - spread.mean(0)


def propagate_prediction(
    graph: Observed, local: Prediction, propagate: Callable[[Tensor], Tensor]
) -> Prediction:
    """Propagate the logits, and the far wider embedding only if links are to be scored by it."""
    embedding = local.embedding
    if graph.task == "links" and embedding is not None:
        embedding = propagate(embedding)
    return Prediction(propagate(local.logits), embedding)
