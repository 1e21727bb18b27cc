import pytest
import torch

from noisygraph.zoo.stacking.folds import Folds
from noisygraph.zoo.stacking.vote import Likelihood, Vote, calibrated, graph_shares


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def evidence(classes, strength):
    """The log likelihood of a unit Gaussian around `strength` times the one-hot class."""
    seen = strength * torch.eye(3)[classes] + torch.randn(len(classes), 3)
    return (strength * seen)[:, None].expand(-1, 3, -1)


def test_the_vote_finds_the_weights_of_bayes_rule():
    classes = torch.randint(3, (5000,))
    folds = Folds.deal(classes, 3, 2, 2)
    views = {"a": evidence(classes, 1), "b": evidence(classes, 1.2) / 2}
    views["noise"] = evidence(classes.roll(1), 1)
    likelihood = Likelihood(folds, torch.ones(5000), 0)
    vote = Vote()
    vote.fit(views, torch.randn(5000, 1), likelihood, {"a": 1})
    assert vote.log_weights.exp().tolist() == pytest.approx([1, 2, 0], abs=0.15)
    true = folds.held_out(views["a"])
    mended = calibrated(3 * true, likelihood.temperature(3 * true))
    assert (mended.softmax(1) - true.softmax(1)).abs().mean() < 0.02


@pytest.mark.parametrize("shares", [[0.7, 0.2, 0.1], [1 / 3] * 3])
def test_the_graphs_class_shares_are_found_from_equally_many_labels(shares):
    others = torch.multinomial(torch.tensor(shares), 5000, replacement=True)
    classes = torch.cat([torch.arange(1200) % 3, others])
    folds = Folds.deal(classes.where(torch.arange(6200) < 1200, -1), 3, 2, 2)
    assert graph_shares(evidence(classes, 2), folds).tolist() == pytest.approx(shares, abs=0.03)
