"""Linear and graph-convolution layers that take sparse or dense input.

`__call__ = forward`, under `TYPE_CHECKING`, only gives a call of the layer the types of `forward`.
"""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.sparse import Operator, SparseMatrix

_NARROW = 16


class Linear(nn.Module):
    """xW + b, for dense or sparse x.

    Args:
        inputs: The width of the input.
        outputs: The width of the output.
        bias: Whether to learn b.
        glorot: Initialise as PyG's layers do, and not as `torch.nn.Linear` does.

    Example:
        >>> import torch
        >>> ng.Linear(8, 3)(torch.ones(5, 8)).shape
        torch.Size([5, 3])
    """

    def __init__(
        self, inputs: int, outputs: int, *, bias: bool = True, glorot: bool = False
    ) -> None:
        super().__init__()
        bound = (6 / (inputs + outputs)) ** 0.5 if glorot else inputs**-0.5
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        start = torch.zeros(outputs) if glorot else torch.empty(outputs).uniform_(-bound, bound)
        self.bias = nn.Parameter(start) if bias else None

    def forward(self, x: Features, bias: bool = True) -> Tensor:
        """Apply the layer.

        Args:
            x: (N, inputs) A tensor, or a model's `graph.x`.
            bias: If false, b is left out, for `add_bias` to add after a further linear step.

        Returns:
            (N, outputs) The result, as a dense tensor.
        """
        weight: Tensor = self.weight
        if isinstance(x, Tensor) and weight.shape[1] < _NARROW:
            weight = weight.T.contiguous().T  # BLAS is five times as fast in this layout.
        product = x @ weight
        return product.add_(self.bias) if bias and self.bias is not None else product

    if TYPE_CHECKING:
        __call__ = forward

    def add_bias(self, x: Tensor) -> Tensor:
        """Add b, if the layer has one.

        Args:
            x: (N, outputs) A result that was computed without it.

        Returns:
            (N, outputs) x + b.
        """
        return x if self.bias is None else x + self.bias


class GraphConv(nn.Module):
    """ÂXW + b (Kipf and Welling), for any propagation matrix Â.

    Args:
        inputs: The width of the input.
        outputs: The width of the output.
        bias: Whether to learn b.
        glorot: Initialise as PyG's layers do, and not as `torch.nn.Linear` does.

    Example:
        >>> import torch
        >>> ng.GraphConv(8, 3)(torch.ones(5, 8), torch.eye(5)).shape
        torch.Size([5, 3])
    """

    def __init__(
        self, inputs: int, outputs: int, *, bias: bool = True, glorot: bool = True
    ) -> None:
        super().__init__()
        self.linear = Linear(inputs, outputs, bias=bias, glorot=glorot)

    def forward(self, x: Features, adjacency: Operator) -> Tensor:
        """Apply the layer.

        Args:
            x: (N, inputs) A tensor, or a model's `graph.x`.
            adjacency: (N, N) Â, such as a model's `graph.gcn_adjacency`.

        Returns:
            (N, outputs) The result, as a dense tensor.
        """
        if isinstance(adjacency, SparseMatrix):
            propagated = adjacency.constant_product(x)
            if propagated is not None:
                return self.linear(propagated)
        gathered, bias = adjacency @ self.linear(x, bias=False), self.linear.bias
        return gathered if bias is None else gathered.add_(bias)

    if TYPE_CHECKING:
        __call__ = forward


class TwoLayerGCN(nn.Module):
    """Â·drop(ReLU(ÂXW₁ + b₁))·W₂ + b₂. The hidden layer is the prediction's embedding."""

    def __init__(self, inputs: int, hidden: int, outputs: int, dropout: float = 0.5) -> None:
        super().__init__()
        self.first = GraphConv(inputs, hidden)
        self.second = GraphConv(hidden, outputs)
        self.dropout = dropout

    def hidden(self, x: Features, adjacency: Operator) -> Tensor:
        """The first layer. It has no randomness, so it belongs in a model's `encode`."""
        return self.first(x, adjacency).relu()

    def output(self, hidden: Tensor, adjacency: Operator) -> Prediction:
        logits = self.second(dropout(hidden, self.dropout, self.training), adjacency)
        return Prediction(logits, hidden)

    def forward(self, x: Features, adjacency: Operator) -> Prediction:
        return self.output(self.hidden(x, adjacency), adjacency)

    if TYPE_CHECKING:
        __call__ = forward


class TwoLayerMLP(nn.Module):
    """Dropout, linear, ReLU, dropout, linear. The hidden layer is the prediction's embedding."""

    def __init__(
        self, inputs: int, hidden: int, outputs: int, dropout: float, input_dropout: float
    ) -> None:
        super().__init__()
        self.first = Linear(inputs, hidden)
        self.second = Linear(hidden, outputs)
        self.dropout, self.input_dropout = dropout, input_dropout

    def forward(self, x: Features) -> Prediction:
        hidden = self.first(dropout(x, self.input_dropout, self.training)).relu()
        return Prediction(self.second(dropout(hidden, self.dropout, self.training)), hidden)

    if TYPE_CHECKING:
        __call__ = forward
