"""Losses over the edges of a learned graph."""

import torch
from torch import Tensor

from noisygraph.zoo.functional import log_softmax, mean
from noisygraph.zoo.sparse import SparseMatrix


def reconstruction_loss(num_nodes: int, edge_errors: Tensor, non_edge_errors: Tensor) -> Tensor:
    """N / (|E| + |E⁻|) times the sum of the squared errors on edges and sampled non-edges."""
    return num_nodes * mean(torch.cat([edge_errors, non_edge_errors]).square())


def neighbour_divergence(weights: SparseMatrix, logits: Tensor) -> Tensor:
    """(N,) Σ_j w_ij KL(y_j ‖ y_i), as one sparse product. Only y_i gets a gradient."""
    log_y = log_softmax(logits)
    with torch.no_grad():
        y = log_y.exp()
        gathered = weights @ torch.cat([y, (y * log_y).sum(1, keepdim=True)], 1)
    return gathered[:, -1] - (gathered[:, :-1] * log_y).sum(1)
