"""The initialisation of Kipf's pygcn, which the programs of ProGNN and STABLE inherit."""

from torch import nn

from noisygraph.zoo.nn.layers import TwoLayerGCN


def pygcn(inputs: int, hidden: int, outputs: int, dropout: float) -> TwoLayerGCN:
    """A GCN whose weights and biases start uniform within ±1/√(the layer's output width)."""
    network = TwoLayerGCN(inputs, hidden, outputs, dropout)
    for parameter in network.parameters():
        bound = parameter.shape[-1] ** -0.5
        nn.init.uniform_(parameter, -bound, bound)
    return network
