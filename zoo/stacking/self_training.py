"""Classifiers of the diffused features that learn from the labels and their own predictions."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from noisygraph.zoo.functional import dropout, softmax
from noisygraph.zoo.nn.propagation import personalised_pagerank
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.sparse import Operator
from noisygraph.zoo.stacking.folds import Folds, normalised
from noisygraph.zoo.stacking.settings import SieveSettings
from noisygraph.zoo.trainer import Trainer

_SMOOTHING_HOPS, _BALANCING_STEPS = 6, 3
_LINEAR_LR, _LINEAR_REFRESHES = 0.05, range(20, 80, 10)
_NETWORK_REFRESHES = 4
_LARGEST_BATCH = 1024
BLOCK_ROWS = 4096


def uniform(*shape: int, gain: float = 1.0) -> nn.Parameter:
    """Weights whose last two dimensions are inputs and outputs, drawn as `nn.Linear` draws them."""
    bound = gain / max(shape[-2], 1) ** 0.5
    return nn.Parameter((2 * torch.rand(shape) - 1) * bound)


class Classifier(nn.Module):
    """For each copy of the labels, a linear classifier or a network with one hidden layer."""

    def __init__(self, inputs: int = 0, copies: int = 0, classes: int = 0, hidden: int = 0) -> None:
        super().__init__()
        self.first = uniform(inputs, copies * (hidden or classes), gain=bool(hidden))
        self.first_bias = nn.Parameter(torch.zeros(copies, hidden or classes))
        self.second = uniform(copies, hidden, classes)
        self.second_bias = nn.Parameter(torch.zeros(copies, 1, classes))

    def forward(self, x: Tensor) -> Tensor:
        """(rows, copies, C) logits."""
        first = torch.addmm(self.first_bias.flatten(), x, self.first)
        first = first.view(len(x), *self.first_bias.shape)
        if self.second.shape[1] == 0:
            return first
        hidden = first.relu().transpose(0, 1)
        return torch.baddbmm(self.second_bias, hidden, self.second).transpose(0, 1)

    def probabilities(self, x: Tensor, copies: int = 0) -> Tensor:
        """(rows, copies, C) For the last `copies`, or for all.

        The very last is the mean of all, which is steadier than one classifier.
        """
        blocks = (softmax(self(rows)) for rows in x.split(BLOCK_ROWS))
        kept = [torch.cat([each[:, -copies:-1], each.mean(1, keepdim=True)], 1) for each in blocks]
        return torch.cat(kept)


@dataclass(eq=False)
class SelfTraining:
    """The labels, their trust, and the pseudo-labels that classifiers are trained on."""

    inputs: Tensor
    adjacency: Operator
    folds: Folds
    prior: Tensor
    """(n, copies) Each label's weight before it is compared with a prediction."""
    shares: Tensor
    """(C,) The classes' shares of the graph."""
    settings: SieveSettings
    weights: Tensor = field(init=False)
    pseudo_labels: Tensor | None = None

    def __post_init__(self) -> None:
        self.weights = self.prior

    def smoothed(self, probabilities: Tensor) -> Tensor:
        """Judge the labels by these predictions, and spread both along the trusted edges."""
        folds, settings = self.folds, self.settings
        predicted = probabilities.detach()[folds.nodes, :, folds.targets]
        by_chance = self.shares[folds.targets, None]
        self.weights = self.prior * label_trust(predicted, by_chance, settings.label_doubt)
        start = folds.labels(settings.label_weight * self.weights).add_(probabilities)
        spread = personalised_pagerank(self.adjacency, start.flatten(1), _SMOOTHING_HOPS, 0.5)
        return normalised(spread.view_as(start))

    def teach(self, probabilities: Tensor) -> None:
        """Make pseudo-labels: sharpened, balanced to the shares, and weighed by confidence."""
        targets = probabilities.square().add_(1e-12)
        for _ in range(_BALANCING_STEPS):
            targets /= targets.sum(2, keepdim=True)
            targets *= self.shares / targets.mean(0)
        targets /= targets.sum(2, keepdim=True)
        targets *= targets.amax(2, keepdim=True)
        self.pseudo_labels = targets.div_(targets.sum(2, keepdim=True).mean(0))

    def refresh(self, classifier: Classifier) -> None:
        """Make the pseudo-labels from a classifier's smoothed predictions."""
        self.pseudo_labels = None  # Freed first, as smoothing is the peak of a fit's memory.
        self.teach(self.smoothed(classifier.probabilities(self.inputs)))

    def fit_linear(self, trainer: Trainer) -> Classifier:
        """A linear classifier, which starts from the labels alone."""
        linear = self._classifier(hidden=0)
        adam, decay = Adam(linear.parameters(), _LINEAR_LR), self.folds.scarcity**2
        for epoch in trainer:
            if epoch in _LINEAR_REFRESHES:
                self.refresh(linear)
            with torch.enable_grad():
                trainer.step(self._loss(linear, 2 * _LARGEST_BATCH, 0, decay), adam)
        return linear

    def fit_network(self, network: Classifier, trainer: Trainer, check: Callable[[], bool]) -> None:
        """Go on from the pseudo-labels, and drop them. `check` is called after each update."""
        settings, decay = self.settings, self.folds.scarcity**3
        adam = Adam(network.parameters(), settings.lr)
        batch = min(max(len(self.inputs) // 12, 200), _LARGEST_BATCH)
        for epoch in trainer:
            if epoch and epoch % max(settings.epochs // _NETWORK_REFRESHES, 20) == 0:
                self.refresh(network)
            adam.param_groups[0]["lr"] = settings.lr * min(1, 2 * (1 - epoch / settings.epochs))
            with torch.enable_grad():
                trainer.step(self._loss(network, batch, settings.input_dropout, decay), adam)
            check()
        self.pseudo_labels = None

    def new_network(self) -> Classifier:
        return self._classifier(self.settings.hidden)

    def _classifier(self, hidden: int) -> Classifier:
        shape = self.inputs.shape[1], self.folds.copies, len(self.shares)
        return Classifier(*shape, hidden).to(self.inputs.device)

    def _loss(self, classifier: Classifier, batch: int, rate: float, decay: float) -> Tensor:
        """Cross-entropy against the labels and the pseudo-labels, each on up to `batch` nodes."""
        folds, settings = self.folds, self.settings
        chosen = _sample(len(folds.nodes), batch, self.inputs.device)
        weights = self.weights[chosen] * (self.shares / folds.shares)[folds.targets[chosen], None]
        weights /= weights.sum(0).clamp_min(1e-9)
        nodes, targets = folds.nodes[chosen], folds.given[chosen, None] * weights[:, :, None]
        if (pseudo := self.pseudo_labels) is not None:
            others = _sample(len(pseudo), batch, pseudo.device)
            nodes = torch.cat([nodes, others])
            targets = torch.cat([targets, pseudo[others] * (settings.self_training / len(others))])
        logits: Tensor = classifier(dropout(self.inputs.index_select(0, nodes), rate))
        loss: Tensor = (targets.sum(2) * logits.logsumexp(2)).sum() - (targets * logits).sum()
        squares = classifier.first.square().sum() + classifier.second.square().sum()
        return loss.add(squares, alpha=settings.weight_decay * decay / 2)


def label_trust(predicted: Tensor, by_chance: Tensor, doubt: float) -> Tensor:
    """The chance that a label follows its node's prediction, and not just the class shares."""
    follows = (1 - doubt) * predicted + 1e-12
    return follows / (follows + doubt * by_chance)


def _sample(size: int, count: int, device: torch.device) -> Tensor:
    """`count` random numbers below `size`, or all of them if there are no more."""
    if size <= count:
        return torch.arange(size, device=device)
    return torch.randint(size, (count,), device=device)
