"""The fastest GCN that an expert gets from PyG on a CPU, and a GAT on PyG's own layer.

Both have noisygraph's default settings, fused Adam, and a validation pass in each epoch.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.data import Data
from torch_geometric.nn import GATConv, GCNConv, SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops, to_torch_csr_tensor


def first_layers(data: Data) -> list[str]:
    """The forms of the GCN's first layer that are worth trying on these features."""
    is_sparse = bool((data.x != 0).float().mean() < 0.1)
    return ["stock", "propagated once"] + ["sparse features"] * is_sparse


def fit_gcn(data: Data, epochs: int, first_layer: str) -> None:
    """A 64-wide GCN on a CSR adjacency that is normalised once."""
    index, weights = gcn_norm(data.edge_index, num_nodes=data.num_nodes)
    adjacency = to_torch_csr_tensor(index, weights, size=data.num_nodes)
    first = GCNConv(data.num_features, 64, normalize=False)
    second = GCNConv(64, int(data.y.max()) + 1, normalize=False)
    x, gather = data.x, SimpleConv()
    if first_layer == "sparse features":
        x = x.to_sparse_csr()
    elif first_layer == "propagated once":
        x = adjacency @ x

    def logits(training: bool) -> Tensor:
        if first_layer == "sparse features":
            hidden = gather(torch.sparse.mm(x, first.lin.weight.T), adjacency) + first.bias
        elif first_layer == "propagated once":
            hidden = first.lin(x) + first.bias
        else:
            hidden = first(x, adjacency)
        return second(F.dropout(hidden.relu(), 0.5, training), adjacency)

    _train(data, logits, [first, second], 0.01, epochs)


def fit_gat(data: Data, epochs: int) -> None:
    """Eight heads of eight units, then one head. The self-loops are added once."""
    edges = add_self_loops(data.edge_index, num_nodes=data.num_nodes)[0]
    first = GATConv(data.num_features, 8, 8, dropout=0.6, add_self_loops=False)
    second = GATConv(64, int(data.y.max()) + 1, dropout=0.6, add_self_loops=False)

    def logits(training: bool) -> Tensor:
        hidden = F.elu(first.train(training)(F.dropout(data.x, 0.6, training), edges))
        return second.train(training)(F.dropout(hidden, 0.6, training), edges)

    _train(data, logits, [first, second], 0.005, epochs)


def _train(
    data: Data,
    logits: Callable[[bool], Tensor],
    layers: Iterable[nn.Module],
    lr: float,
    epochs: int,
) -> None:
    parameters = nn.ModuleList(layers).parameters()
    optimizer = torch.optim.Adam(parameters, lr, weight_decay=5e-4, fused=True)
    for _ in range(epochs):
        optimizer.zero_grad()
        F.cross_entropy(logits(True)[data.train_mask], data.y[data.train_mask]).backward()
        optimizer.step()
        with torch.no_grad():
            (logits(False).argmax(1) == data.y)[data.val_mask].sum().item()
