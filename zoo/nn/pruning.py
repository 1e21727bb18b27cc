"""How alike the two ends of each edge are, for the defences that drop unlike ones."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.observed import Observed


def jaccard(graph: Observed) -> Tensor:
    """(E,) For each edge, the share of its ends' non-zero features that both have."""
    present, edges = (
        replace(graph, given=as_rows(graph.features.astype(bool)), conditioning=None),
        graph.edge_pattern,
    )
    sizes = torch.as_tensor(np.diff(present.features.indptr), device=graph.device)
    shared = present.feature_dots(edges)
    return shared / (edges.at_rows(sizes) + edges.at_columns(sizes) - shared).clamp_min(1)


def has_an_empty_end(graph: Observed) -> Tensor:
    """(E,) Whether either end has no features, so that they say nothing about the edge."""
    empty, edges = graph.feature_lengths == 0, graph.edge_pattern
    return edges.at_rows(empty) | edges.at_columns(empty)
