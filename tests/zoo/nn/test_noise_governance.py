import pytest
import torch
from torch.nn import functional as F

from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.nn.noise_governance import GovernanceSettings, governed_loss
from noisygraph.zoo.sparse import SparseMatrix
from tests.zoo import dense


def kl(p, q):
    return (p * (p / q).log()).sum(-1)


@pytest.mark.parametrize("progress", [0, 0.3, 0.9])
def test_the_losses_node_by_node(progress):
    generator, size, known = torch.Generator().manual_seed(0), 60, 30
    common = 3 * torch.randn(size, 3, generator=generator)
    views = [(common + torch.randn(size, 3, generator=generator)).requires_grad_() for _ in "12"]
    labels = torch.randint(3, (size,), generator=generator)
    labels[known:] = -1
    weights = F.threshold(torch.rand(size, size, generator=generator), 0.97, 0)
    p, q = (view.softmax(1) for view in views)
    guess, confidence = p.argmax(1), p.amax(1) * q.amax(1)
    agreed, both_ways = guess == q.argmax(1), kl(p, q) + kl(q, p)

    def loss_of(i, label):
        return -p[i, label].log() - q[i, label].log()

    losses = torch.stack([loss_of(i, labels[i]) for i in range(known)])
    rate = max(1 - progress / 2, (losses < losses.mean()).sum().item() / known)
    clean, kinds, expected = losses.argsort()[: int(rate * known)], set(), 0
    for i in range(known):
        sure = confidence[i] > 1 - (1 - 1 / known) * progress
        if i in clean:
            kind, term = "clean", losses[i]
        elif agreed[i] and guess[i] != labels[i] and sure:
            kind, term = "corrected", confidence[i] ** ((1 - progress) / 2) * loss_of(i, guess[i])
        else:
            kind, term = "doubtful", 0.2 * losses[i]
        kinds.add(kind)
        expected = expected + term / known
    if progress:
        expected = expected + 0.3 * both_ways[:known].mean()
    pseudo = [i for i in range(known, size) if agreed[i] and confidence[i] > 0.8**2]
    expected = expected + sum(loss_of(i, guess[i]) + 0.3 * both_ways[i] for i in pseudo) / len(
        pseudo
    )
    into, out_of = weights[:known].nonzero().T
    share = len(into.unique()) / known
    for y in (p, q):
        expected = expected + 0.3 * share * kl(y[out_of].detach(), y[into]).mean()

    assert share < 1
    assert progress < 0.9 or len(kinds) == 3
    halves = [
        SparseMatrix.from_scipy(as_rows(half.numpy())) for half in (weights.tril(), weights.triu(1))
    ]
    settings = GovernanceSettings(confidence=0.8, consistency=0.3, gamma=0.2)
    dense.assert_same(governed_loss(views, halves, labels, progress, settings), expected, views)
