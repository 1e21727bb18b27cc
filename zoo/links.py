"""Link prediction from node embeddings."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from noisygraph.zoo.functional import mean, unit_rows
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import Pattern

_SHARPNESS = 5.0


def link_logits(embedding: Tensor, pairs: Pattern) -> Tensor:
    """The log-odds of a link for each pair: rising with the cosine, and even at a cosine of ½."""
    unit = unit_rows(embedding)
    return _SHARPNESS * (pairs.sddmm(unit, unit) - 0.5)


def binary_loss(positive: Tensor, negative: Tensor) -> Tensor:
    """Mean binary cross-entropy of the logits of edges and of non-edges."""
    return mean(softplus(torch.cat([-positive, negative])))


def link_loss(graph: Observed, embedding: Tensor) -> Tensor:
    """The loss of the observed edges against as many fresh non-edges."""
    non_edges = graph.sample_non_edges(len(graph.edges))
    return binary_loss(
        link_logits(embedding, graph.edge_pattern), link_logits(embedding, non_edges)
    )
