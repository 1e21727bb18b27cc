"""A small network that corrects the vote, where hidden labels show that it can.

It learns what a positive weight cannot say: which classes link to which, and what degrees and
numeric columns mean together.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.stacking.neighbourhoods import Neighbourhoods
from noisygraph.zoo.stacking.self_training import uniform
from noisygraph.zoo.stacking.vote import Likelihood
from noisygraph.zoo.trainer import copy_state, load_state

_NETWORKS = 5
_HIDDEN, _MESSAGE, _PER_CLASS = 48, 16, 16
_INPUT_DROPOUT, _DROPOUT = 0.1, 0.3
_LR, _DECAY, _BATCH = 0.01, 3.0, 256
_MOST_STEPS, _PATIENCE = 600, 75
_CHECKS = frozenset((5, 12, *range(25, _MOST_STEPS + 1, 25)))
_MOST_CHECKED, _BLOCK_ROWS = 3000, 1024


class Gain(NamedTuple):
    """The mean fall in the hidden labels' loss, and its standard error."""

    mean: float
    error: float


class Corrector(nn.Module):
    """Five networks side by side, each blind to a fifth of the labels. Their mean is the answer."""

    def __init__(self, own: int = 0, message: int = 0, views: int = 0, classes: int = 0) -> None:
        super().__init__()
        self.message = uniform(message + 1, _NETWORKS * _MESSAGE, gain=2)
        self.own = uniform(own + 1, _NETWORKS * _HIDDEN)
        self.gather = uniform(_NETWORKS, _MESSAGE, _HIDDEN)
        self.output = uniform(_NETWORKS, _HIDDEN, classes, gain=0)
        self.per_class = uniform(views + 1, _NETWORKS * _PER_CLASS, gain=0.5)
        self.per_class_output = uniform(_NETWORKS, _PER_CLASS, gain=0)
        self.rescale = uniform(_NETWORKS, 1, 1, gain=0)

    def forward(self, around: Neighbourhoods, nodes: Tensor, copies: Tensor) -> Tensor:
        """(networks, nodes, C) What to add to the vote's logits."""
        own, neighbours, present, views = around.gather(nodes, copies)
        messages = (_affine(neighbours, self.message).relu_() * present[:, :, None]).sum(1)
        hidden = _by_network(_affine(dropout(own, _INPUT_DROPOUT, self.training), self.own))
        hidden = torch.baddbmm(hidden, _by_network(messages), self.gather).relu_()
        change = torch.bmm(dropout(hidden, _DROPOUT, self.training), self.output)
        # One small network serves every class, and sees only what the views say of that class.
        shared = _affine(views, self.per_class).relu_() @ torch.block_diag(*self.per_class_output).T
        return change.add(shared.permute(2, 0, 1)) + self.rescale * around.logits[nodes, copies]

    def for_all_nodes(self, around: Neighbourhoods) -> Tensor:
        """(N, C) The mean change, with all labels known."""
        nodes = torch.arange(len(around.logits), device=around.logits.device).split(_BLOCK_ROWS)
        return torch.cat([self(around, each, torch.full_like(each, -1)).mean(0) for each in nodes])

    def held_out(self, around: Neighbourhoods, positions: Tensor) -> Tensor:
        """(positions, C) For labelled nodes, the change by the network that never saw the label."""
        folds, changes = around.folds, []
        for block in positions.split(_BLOCK_ROWS):
            by_all = self(around, folds.nodes[block], folds.fold[block])
            changes.append(by_all[block % _NETWORKS, torch.arange(len(block), device=block.device)])
        return torch.cat(changes)

    def fit(self, around: Neighbourhoods, likelihood: Likelihood) -> Gain:
        """Train while the hidden labels' loss falls, and keep a running mean of the weights."""
        folds, noise = likelihood.folds, likelihood.least_noise
        checked, device = folds.hidden[:_MOST_CHECKED], folds.nodes.device
        before = folds.held_out(around.logits, checked)
        adam = Adam(self.parameters(), _LR, _DECAY / len(folds.hidden))
        networks = torch.arange(_NETWORKS, device=device)[:, None]
        averaged, kept, best, best_step = copy_state(self), copy_state(self), Gain(0, 1), 0
        for step in track(range(1, _MOST_STEPS + 1), "sieve: corrector"):
            batch = folds.hidden[torch.randint(len(folds.hidden), (_BATCH,), device=device)]
            with torch.enable_grad():
                change = self.train()(around, folds.nodes[batch], folds.fold[batch])
                logits = folds.held_out(around.logits, batch) + change
                losses = likelihood.losses(logits, batch, noise) * (batch % _NETWORKS != networks)
                adam.zero_grad()
                (losses.sum() / _BATCH).backward()
            adam.step()
            for name, weight in self.named_parameters():
                averaged[name].lerp_(weight, 8 / (step + 7))
            if step not in _CHECKS:
                continue
            current = copy_state(self)
            load_state(self, averaged)
            after = before + self.eval().held_out(around, checked)
            gains = likelihood.losses(before, checked, noise)
            gains -= likelihood.losses(after, checked, noise)
            if (gain := float(gains.mean())) > best.mean:
                best = Gain(gain, float(gains.std()) / len(gains) ** 0.5 + 1e-9)
                kept, best_step = copy_state(self), step
            elif step - best_step >= _PATIENCE:
                break
            load_state(self, current)
        load_state(self.eval(), kept)
        return best


def _affine(x: Tensor, weight: Tensor) -> Tensor:
    """The last row of `weight` is the bias."""
    return linear(x, weight[:-1].T, weight[-1])


def _by_network(values: Tensor) -> Tensor:
    return values.view(len(values), _NETWORKS, -1).transpose(0, 1)
