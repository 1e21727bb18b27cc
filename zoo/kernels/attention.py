"""Graph attention in one pass over the edges, forwards and backwards.

As LeakyReLU(s) = max(s, 0.2·s), an edge's term in the softmax is max(p_i·u_j, q_i·v_j), where
`own[i]` = (p_i, q_i) and `other[j]` = (u_j, v_j) are exponentials of the nodes' scores. So nothing
is exponentiated or stored for each edge. Head h drops entry e if `bits[h, e] < lowest`.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from noisygraph.zoo.kernels import Array
from noisygraph.zoo.kernels.simd import (
    compiled,
    fold,
    greater,
    load,
    load_column,
    maximum,
    minimum,
    store,
    zeros,
)


@cache
def passes(heads: int, width: int) -> tuple[Callable[..., None], Callable[..., None]]:
    """The two passes, for (N, heads, width) messages. Each handles the rows `first` to `last`."""
    lanes = heads * width

    def forward(
        first: int,
        last: int,
        edges: tuple[Array, Array, Array, Array, int],
        nodes: tuple[Array, Array, Array, Array, Array],
    ) -> None:
        """Fill `mixed` with Σ_j α_ij·messages[j], and `totals` with the softmax's denominators."""
        offsets, columns, weights, bits, lowest = edges
        own, other, messages, mixed, totals = nodes
        for i in range(first, last):
            p, q = load(own, 2 * i, heads), load(own, 2 * i + 1, heads)
            total, sums = zeros(heads), zeros(lanes)
            for entry in range(offsets[i], offsets[i + 1]):
                e = np.uint32(entry)  # An unsigned index needs no test for counting from the end.
                j = columns[e]
                steep, flat = p * load(other, 2 * j, heads), q * load(other, 2 * j + 1, heads)
                term = maximum(steep, flat) * weights[e]
                total = total + term
                if bits.size:  # Clamping gives 0 or 1 without a branch, where comparing may not.
                    term = term * minimum(maximum(load_column(bits, e, heads) - (lowest - 1), 0), 1)
                sums = sums + term * load(messages, j, lanes)
            store(totals, i, total)
            store(mixed, i, sums / total)

    def backward(
        first: int,
        last: int,
        edges: tuple[Array, Array, Array, Array, int],
        nodes: tuple[Array, Array, Array, Array, Array],
        gradients: tuple[Array, Array, Array, Array],
    ) -> None:
        """From the gradient of `mixed`, add up those of the two scores and of the messages."""
        offsets, columns, weights, bits, lowest = edges
        own, other, messages, mixed, totals = nodes
        of_mixed, of_own, of_other, of_messages = gradients
        for i in range(first, last):
            total, incoming = load(totals, i, heads), load(of_mixed, i, lanes)
            p, q = load(own, 2 * i, heads) / total, load(own, 2 * i + 1, heads) / total
            average, sums = fold(incoming * load(mixed, i, lanes), heads), zeros(heads)
            for entry in range(offsets[i], offsets[i + 1]):
                e = np.uint32(entry)
                j = columns[e]
                steep, flat = p * load(other, 2 * j, heads), q * load(other, 2 * j + 1, heads)
                share = kept = maximum(steep, flat) * weights[e]
                if bits.size:
                    kept = share * minimum(
                        maximum(load_column(bits, e, heads) - (lowest - 1), 0), 1
                    )
                excess = kept * fold(incoming * load(messages, j, lanes), heads) - share * average
                of_score = excess * (0.2 + 0.8 * greater(steep, flat))
                sums = sums + of_score
                store(of_other, j, load(of_other, j, heads) + of_score)
                store(of_messages, j, load(of_messages, j, lanes) + kept * incoming)
            store(of_own, i, sums)

    return compiled(forward, f"_{heads}x{width}"), compiled(backward, f"_{heads}x{width}")
