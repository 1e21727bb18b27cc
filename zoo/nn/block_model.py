"""The assortative mixed-membership stochastic block model: inference, and graphs drawn from it."""

import numpy as np
import scipy.sparse as sp

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Rows
from noisygraph.snapshots.support.progress import track

_PRIOR_RATE = 1e-3
_TINY = 1e-12


class BlockModel:
    """Nodes a and b are linked with probability δ + Σ_k (β_k − δ)·π_ak·π_bk.

    The memberships π are the rows of `phi`, normalised, and the strengths β are the second column
    of `theta` over its row sums. Both start as draws from their Gamma priors.
    """

    def __init__(
        self, adjacency: Rows, blocks: int, delta: float, batch: int, rng: np.random.Generator
    ) -> None:
        self.adjacency, self.delta, self.rng = adjacency, delta, rng
        self.size = adjacency.shape[0]
        self.batch = min(batch, self.size)
        self.phi = rng.gamma(1 / blocks, size=(self.size, blocks)) + _TINY
        self.theta: Floats = rng.gamma(1, size=(blocks, 2))

    @property
    def strengths(self) -> Floats:
        """(K,) β."""
        strengths: Floats = (self.theta[:, 1] / self.theta.sum(1)).clip(_TINY, 1 - _TINY)
        return strengths

    def restart(self, memberships: Floats) -> None:
        """Set π, and set β to the edge density of its hard blocks. The row sums stay."""
        count, blocks = len(self.theta), memberships.argmax(1)
        first, second = (blocks[end] for end in self.adjacency.nonzero())
        ends_within = np.bincount(first[first == second], minlength=count)
        density = ends_within / (np.bincount(blocks, minlength=count) ** 2 + 1)
        self.phi = memberships * self.phi.sum(1, keepdims=True)
        self.theta = np.stack([1 - density, density], 1) * self.theta.sum(1, keepdims=True)

    def infer(self, step_sizes: Floats) -> None:
        """For each ε, take the step ψ ← |ψ + (ε/2)·ψ ⊙ (g − 0.001)| in φ, for a batch, and θ."""
        memberships = _normalised(self.phi)
        for step_size in track(step_sizes.tolist(), "Fitting the block model"):
            nodes, partners = (
                self.rng.choice(self.size, self.batch, replace=False, shuffle=False)
                for _ in range(2)
            )
            for_phi, for_theta = self.scaled_gradients(memberships, nodes, partners)
            self.phi[nodes] = _stepped(self.phi[nodes], for_phi, step_size)
            self.theta = _stepped(self.theta, for_theta, step_size)
            memberships[nodes] = _normalised(self.phi[nodes])

    def scaled_gradients(
        self, memberships: Floats, nodes: Ints, partners: Ints
    ) -> tuple[Floats, Floats]:
        """Unbiased estimates of ψ ⊙ g, for φ[nodes] and for θ; g is the log-likelihood's gradient.

        The sum over all pairs, as if none were linked, is estimated from `partners`, in one dense
        product. Each node's neighbours and the node itself are then put right exactly.
        """
        beta, own, others = self.strengths, memberships[nodes], memberships[partners]
        gains, absent = own * (beta - self.delta), 1 - self.delta
        unlinked = -gains @ others.T
        unlinked += absent
        pull = np.reciprocal(unlinked, out=unlinked) @ others * (-self.size / len(partners))
        pull += own / (absent - np.einsum("ak,ak->a", gains, own))[:, None]

        edges = self.adjacency[nodes]
        ends = gains.repeat(np.diff(edges.indptr), 0), memberships.take(edges.indices, 0)
        linked = self.delta + np.einsum("ek,ek->e", *ends)
        weights = 1 / (linked * (1 - linked)), edges.indices, edges.indptr
        pull += sp.csr_array(weights, shape=edges.shape) @ memberships

        for_pi = gains * pull
        for_beta = np.einsum("ak,ak->k", own, pull) * self.size / (2 * len(nodes))
        for_phi = for_pi - own * for_pi.sum(1, keepdims=True)
        return for_phi, np.outer(beta * (1 - beta) * for_beta, [-1, 1])

    def sample_edges(self) -> Ints:
        """(E, 2) A graph on the hard blocks: β_k links a pair within block k, and δ any other."""
        blocks = self.phi.argmax(1)
        background = self._random_pairs(self.size, self.delta)
        parts = [background[blocks[background[:, 0]] != blocks[background[:, 1]]]]
        for block, strength in enumerate(self.strengths):
            members = np.flatnonzero(blocks == block)
            parts.append(members[self._random_pairs(len(members), strength)])
        return np.concatenate(parts)

    def _random_pairs(self, size: int, probability: float) -> Ints:
        count = self.rng.binomial(size * (size - 1) // 2, probability)
        return pairs.sample_absent(np.empty((0, 2), np.int64), size, count, self.rng)


def _normalised(rows: Floats) -> Floats:
    normalised: Floats = rows / rows.sum(1, keepdims=True)
    return normalised


def _stepped(values: Floats, scaled_gradient: Floats, step_size: float) -> Floats:
    return np.abs(values + step_size / 2 * (scaled_gradient - _PRIOR_RATE * values))
