import math

import pytest
import torch
from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR
from torch.testing import assert_close
from torch_geometric.nn import GCNConv

import noisygraph as ng
from noisygraph.zoo.functional import dropout, gumbel_softmax, log_softmax, softmax
from noisygraph.zoo.models.gcn import GCN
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


def test_ties_do_not_reset_patience():
    easy = ng.planted(nodes=120, edges=600, features=30, homophily=1.0)
    curve = ng.train(easy, "gcn", epochs=400, patience=10).table("curve")
    assert len(curve) == curve.val_score.idxmax() + 11


@pytest.mark.filterwarnings("ignore:Full backward hook")
def test_hooks_fire_on_every_layer_and_see_its_output():
    seen = {}

    class Hooked(GCN):
        def build(self):
            super().build()
            for name, layer in self.network.named_modules():
                layer.register_forward_hook(lambda *call, name=name: seen.update({name: call[2]}))
                layer.register_full_backward_hook(lambda *_: None)

    ng.train(ng.planted(), Hooked, epochs=1)
    assert set(seen) == {"first", "first.linear", "second", "second.linear"}
    assert seen["first"].min() < 0


def test_lazy_layers_and_schedulers_train_and_reload():
    class Lazy(ng.Model):
        def build(self):
            self.first, self.unused = torch.nn.LazyLinear(8), torch.nn.LazyLinear(8)
            self.second = GCNConv(-1, self.graph.num_classes)

        def forward(self, x):
            hidden = self.first(x.to_dense()).relu()
            return ng.Prediction(self.second(hidden, self.graph.edge_index))

        def optimizers(self):
            (adam,) = super().optimizers()
            groups.extend(adam.param_groups)
            return [adam, StepLR(adam, 20, 0.5), ReduceLROnPlateau(adam, patience=100)]

    groups, snapshot = [], ng.planted()
    run = ng.train(snapshot, Lazy, epochs=40, lr=0.04)
    assert groups[0]["lr"] == pytest.approx(0.01)
    assert run.metrics["test_accuracy"] > 0.8
    assert run.predict(snapshot).equals(run.predictions)
