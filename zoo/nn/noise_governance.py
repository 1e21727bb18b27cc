"""RTGNN's losses, by which two networks decide together which labels to trust."""

from collections.abc import Sequence

import torch
from torch import Tensor

from noisygraph.snapshots.support.settings import Settings, Share
from noisygraph.zoo.functional import log_softmax, mean
from noisygraph.zoo.nn.edge_losses import neighbour_divergence
from noisygraph.zoo.settings import Weight
from noisygraph.zoo.sparse import SparseMatrix


class GovernanceSettings(Settings):
    confidence: Share = 0.95
    """The confidence from which two agreeing networks give a node a pseudo-label."""
    consistency: Weight = 0.1
    """The weight of the divergences between the networks and between neighbours."""
    gamma: Weight = 0.1
    """The weight of training labels that are neither trusted nor corrected."""


class PeerVotes:
    """What two networks say of some nodes."""

    def __init__(self, views: Sequence[Tensor], nodes: Tensor) -> None:
        self.first, self.second = (log_softmax(view.index_select(0, nodes)) for view in views)
        (first_top, self.guess), (second_top, second_guess) = self.first.max(1), self.second.max(1)
        self.agreed = self.guess == second_guess
        self.confidence = (first_top + second_top).exp()

    def losses(self, labels: Tensor) -> Tensor:
        """Each node's cross-entropy, summed over the networks."""
        return -(self.first + self.second).gather(1, labels[:, None]).squeeze(1)

    def divergence(self) -> Tensor:
        """The mean of KL(p¹‖p²) + KL(p²‖p¹)."""
        return mean(((self.first.exp() - self.second.exp()) * (self.first - self.second)).sum(1))


def label_loss(
    votes: PeerVotes, labels: Tensor, progress: float, settings: GovernanceSettings
) -> Tensor:
    """Small losses count in full, confident mistakes are relabelled, and the rest count γ."""
    losses, count = votes.losses(labels), len(labels)
    if progress == 0 or count == 0:
        return mean(losses)
    trusted = max(int((1 - progress / 2) * count), int((losses < losses.mean()).sum()))
    clean = losses.argsort(stable=True).argsort() < trusted
    sure = votes.confidence > 1 - (1 - min(0.5, 1 / count)) * progress
    corrected = votes.agreed & sure & (votes.guess != labels)
    relabelled = votes.confidence ** ((1 - progress) / 2) * votes.losses(votes.guess)
    terms = torch.where(clean, losses, torch.where(corrected, relabelled, settings.gamma * losses))
    return terms.mean() + settings.consistency * votes.divergence()


def pseudo_label_loss(
    views: Sequence[Tensor], unlabelled: Tensor, settings: GovernanceSettings
) -> Tensor:
    """The loss on the unlabelled nodes where the networks agree with confidence."""
    with torch.no_grad():
        every = PeerVotes(views, unlabelled)
    chosen = PeerVotes(
        views, unlabelled[every.agreed & (every.confidence > settings.confidence**2)]
    )
    return mean(chosen.losses(chosen.guess)) + settings.consistency * chosen.divergence()


def neighbour_loss(
    views: Sequence[Tensor], edge_sets: Sequence[SparseMatrix], labelled: Tensor
) -> Tensor:
    """Σ_networks mean KL(p_j ‖ p_i) over the edges j→i into training nodes, whatever their weight.

    It is scaled by the share of training nodes that have such an edge.
    """
    counts = torch.stack([edges.pattern.offsets.diff()[labelled] for edges in edge_sets]).sum(0)
    unweighted = [edges.with_values(torch.ones_like(edges.values)) for edges in edge_sets]
    sums = [neighbour_divergence(edges, view) for edges in unweighted for view in views]
    total = torch.stack(sums).index_select(1, labelled).sum()
    return total / counts.sum().clamp_min(1) * mean(counts > 0)


def governed_loss(
    views: Sequence[Tensor],
    edge_sets: Sequence[SparseMatrix],
    labels: Tensor,
    progress: float,
    settings: GovernanceSettings,
) -> Tensor:
    """All three losses, at the share `progress` of training. `labels` is -1 where unknown."""
    labelled, unlabelled = (mask.nonzero().squeeze(1) for mask in (labels >= 0, labels < 0))
    return (
        label_loss(PeerVotes(views, labelled), labels[labelled], progress, settings)
        + pseudo_label_loss(views, unlabelled, settings)
        + settings.consistency * neighbour_loss(views, edge_sets, labelled)
    )
