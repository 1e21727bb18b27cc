"""DeepWalk (Perozzi, Al-Rfou and Skiena, KDD 2014), in full batches on the sparse kernels."""

import torch
from torch import Tensor

from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.links import binary_loss
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.sparse import Pattern

_LEARNING_RATE = 0.05
_START_LENGTH = 0.1


def random_walks(adjacency: Pattern, length: int) -> Tensor:
    """(N, length) The nodes that a uniform walk from each node visits. An isolated node stays."""
    device = adjacency.columns.device
    position = torch.arange(adjacency.shape[0], dtype=torch.int32, device=device)
    # After the true entries, a loop for each node: the only move of those without neighbours.
    moves, degrees = torch.cat([adjacency.columns, position]), adjacency.offsets.diff()
    first_move = torch.where(degrees > 0, adjacency.offsets[:-1], len(adjacency) + position)
    visited = []
    for draws in torch.rand(length, len(position), dtype=torch.float64, device=device):
        choices = (draws * degrees.index_select(0, position)).int()
        position = moves.index_select(0, first_move.index_select(0, position) + choices)
        visited.append(position)
    return torch.stack(visited, 1)


def skip_gram_loss(embedding: Tensor, contexts: Tensor, negatives: Tensor) -> Tensor:
    """The loss of telling each node's (N, k) contexts from its negatives by dot products."""
    others = torch.cat([contexts, negatives], 1)
    size, count = others.shape
    offsets = torch.arange(0, size * count + 1, count, dtype=torch.int32, device=others.device)
    dots = Pattern(offsets, others.flatten(), (size, size)).sddmm(embedding, embedding)
    near, far = dots.view(size, count).tensor_split([contexts.shape[1]], dim=1)
    return binary_loss(near.flatten(), far.flatten())


def deepwalk(graph: Observed, width: int, context: int, steps: int) -> Tensor:
    """(N, width) Each step pairs every node with a fresh walk of `context` nodes, itself first."""
    embedding = torch.randn(graph.num_nodes, width, device=graph.device)
    embedding.mul_(_START_LENGTH / width**0.5).requires_grad_()
    optimizer = Adam([embedding], _LEARNING_RATE)
    for _ in track(range(steps), "DeepWalk"):
        contexts = random_walks(graph.unweighted_adjacency.pattern, context - 1)
        negatives = torch.randint_like(contexts, graph.num_nodes)
        optimizer.zero_grad()
        # A sum over nodes, so that a large graph's gradients stay above Adam's epsilon.
        (graph.num_nodes * skip_gram_loss(embedding, contexts, negatives)).backward()
        optimizer.step()
    return embedding.detach()
