import math

import pytest
import torch
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.zoo.functional import dropout, gumbel_softmax, log_softmax, softmax
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.prediction import Score

SCORES = [(0.5, 3), (0.7, 2), (0.7, 2.5), (0.6, 1), (0.9, math.nan), (0.1, 4)]


def kept_and_run(validate=True, **settings):
    """Train a model whose buffer has as many entries as the epoch's number."""
    model = ng.Model(ng.Training(epochs=len(SCORES), **settings))
    model.register_buffer("marks", torch.zeros(0))
    trainer = ng.Trainer(model, (lambda epoch: Score(*SCORES[epoch])) if validate else None)
    for epoch in trainer:
        model.marks = torch.zeros(epoch)
        trainer.check(lambda: len(model.marks))
    return len(model.marks), len(model.curve)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"select": "score"}, (2, 6)),
        ({"select": "loss"}, (3, 6)),
        ({"select": "either"}, (3, 6)),
        ({"select": "last", "patience": 1}, (5, 6)),
        ({"select": "score", "patience": 2}, (2, 4)),
        ({"select": "loss", "patience": 1}, (1, 3)),
        ({"validate": False, "patience": 1}, (5, 6)),
    ],
)
def test_selection_and_patience(settings, expected):
    assert kept_and_run(**settings) == expected


def test_adam_matches_torch():
    weights = [torch.arange(6.0).requires_grad_() for _ in range(2)]
    for kind, weight in zip((Adam, torch.optim.Adam), weights, strict=True):
        optimizer = kind([weight], lr=0.1, weight_decay=0.01)
        for _ in range(5):
            optimizer.zero_grad()
            weight.sin().sum().backward()
            optimizer.step()
    assert_close(*weights)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        dropped = dropout(torch.ones(50001, 3), rate)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 3, abs=0.01)


@pytest.mark.parametrize("classes", [3, 20])
def test_softmax_matches_torch(classes):
    logits = torch.arange(5.0 * classes).sin().view(5, classes)
    assert_close(softmax(logits), logits.softmax(1))
    assert_close(log_softmax(logits), logits.log_softmax(1))


def test_hard_gumbel_samples_follow_the_logits():
    probabilities = torch.tensor([0.2, 0.5, 0.3])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        samples = gumbel_softmax(probabilities.log().expand(20000, 3), hard=True)
    assert samples.unique().tolist() == [0, 1]
    assert_close(samples.mean(0), probabilities, atol=0.01, rtol=0)


def test_a_forward_that_returns_a_tensor_is_told_what_to_return():
    class Bare(ng.Model):
        def forward(self, x):
            return x.to_dense()

    with pytest.raises(ng.InputError, match=r"noisygraph\.Prediction"):
        ng.train(ng.planted(), Bare)


def test_a_model_file_may_be_given_as_a_path(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("from noisygraph.zoo.models import mlp\n\nclass Mine(mlp.MLP):\n    pass\n")
    assert ng.train(ng.planted(), path, epochs=1).record.model == "mine"
