import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn import functional as F
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.zoo import fitting, functional, kernels
from noisygraph.zoo.models.gsnn_m import GSNNMean
from noisygraph.zoo.nn.gsnn import sample_classes
from tests.zoo import dense

SNAPSHOT = ng.planted(nodes=50, edges=120, features=30)


@pytest.fixture
def model():
    settings = GSNNMean.Settings(epochs=3)
    return fitting.fit(SNAPSHOT.graph, GSNNMean, settings, 0, torch.device("cpu")).eval()


def test_p_matches_the_dense_equation_averaged_over_draws(model, monkeypatch):
    a, projected = model.graph.gcn_adjacency.to_dense(), model.project()
    lengths = torch.linspace(0.1, 3, 40)[:, None]
    draws = (lengths * torch.arange(1280.0).cos().view(40, 32)).requires_grad_()

    def logits(z):
        joined = torch.cat([projected, z.expand(50, -1)], 1)
        e = joined / (joined.norm(dim=1, keepdim=True) + 1e-6)
        return model.p_second.linear(a @ model.p_first(a @ e).relu())

    ours, theirs = model.classify(projected, draws).logits, sum(map(logits, draws)) / 40
    assert_close(ours, theirs)
    monkeypatch.setattr(kernels, "FEWEST_EDGES", 0)
    with torch.no_grad():
        assert_close(model.classify(projected, draws.detach()).logits, theirs, atol=1e-6, rtol=1e-5)
    weights = [draws, model.p_first.weight]
    assert_close(*(torch.autograd.grad(out.square().sum(), weights) for out in (ours, theirs)))


def test_blocks_of_nodes_change_nothing(model, monkeypatch):
    whole = dense.seeded(model.predict).logits
    monkeypatch.setattr(functional, "_CACHED_ENTRIES", 1000)
    assert_close(dense.seeded(model.predict).logits, whole)


def test_q2_matches_the_dense_equation_for_both_forms_of_labels(model):
    encoder, (hidden, _) = model.latent_encoder, model.infer(model.encode())
    classes = torch.arange(50) % 3
    y = F.one_hot(classes).float()
    r = encoder.readout[0](encoder.first(torch.cat([hidden, y], 1)).relu()).mean(0)
    g = encoder.readout[1](r).relu()
    for posterior in encoder(hidden, y), encoder(hidden, torch.stack([0 * classes, classes], 1)):
        assert_close(posterior.loc[-1], encoder.mean(g))
        assert_close(posterior.scale[-1], 0.1 + 0.9 * encoder.spread(g).sigmoid())


def test_the_kl_term_is_that_of_torch(model, monkeypatch):
    posterior = Normal(torch.arange(32.0).sin()[None], torch.linspace(0.1, 1, 32)[None])
    monkeypatch.setattr(type(model.latent_encoder), "__call__", lambda *_: posterior)
    kl = model.train()(model.encode()).kl
    assert_close(kl, kl_divergence(posterior, Normal(0, 1)).sum())


def test_classes_are_drawn_with_their_probabilities():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        drawn = sample_classes(torch.tensor([[0.2, 0.5, 0.3]]).log(), 20000)
    assert_close(
        drawn.flatten().bincount() / 20000, torch.tensor([0.2, 0.5, 0.3]), atol=0.01, rtol=0
    )


def test_a_run_keeps_the_uncertainty():
    scores = ng.train(SNAPSHOT, "gsnn-m", epochs=5).table("node_scores")
    assert scores.key.tolist() == SNAPSHOT.graph.keys.tolist()
    assert (scores.mutual_information > 0).all()
    assert (scores.mutual_information < scores.entropy).all()
    assert scores.entropy.max() <= np.log(3) + 1e-6
