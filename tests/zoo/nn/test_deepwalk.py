import pytest
import torch
from torch.nn.functional import logsigmoid

from noisygraph.snapshots import pairs
from noisygraph.zoo.nn.deepwalk import random_walks, skip_gram_loss
from noisygraph.zoo.sparse import Pattern
from tests.zoo import dense


def test_walks_take_each_edge_equally_often_and_isolated_nodes_stay():
    a = pairs.adjacency(pairs.as_set([(0, 1), (0, 2), (0, 4), (1, 2)]), 6)
    walks = dense.seeded(random_walks, Pattern.from_scipy(a), 1500)
    moves = (6 * walks[:, :-1] + walks[:, 1:]).flatten().bincount().view(6, 6)
    expected = torch.from_numpy(a.toarray()) + torch.tensor([0, 0, 0, 1, 0, 1]).diag()
    assert torch.equal(moves > 0, expected > 0)
    shares = (moves / moves.sum(1, keepdim=True)).numpy()
    assert shares == pytest.approx((expected / expected.sum(1, keepdim=True)).numpy(), abs=0.04)


def test_skip_gram_loss_counts_repeated_and_unsorted_pairs():
    embedding = dense.seeded(torch.randn, (7, 5)).requires_grad_()
    contexts, negatives = dense.seeded(torch.randint, 7, (2, 7, 9))
    dots = embedding @ embedding.T
    expected = -(logsigmoid(dots.gather(1, contexts)) + logsigmoid(-dots.gather(1, negatives))) / 2
    ours = skip_gram_loss(embedding, contexts.int(), negatives.int())
    dense.assert_same(ours, expected.mean(), [embedding])
