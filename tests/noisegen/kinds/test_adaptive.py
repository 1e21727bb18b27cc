import numpy as np
import pytest
import torch

import noisygraph
from noisygraph import InputError, Split
from noisygraph.noisegen.attacks.rbcd import Relaxation, expected_error
from noisygraph.noisegen.noise import apply_noise
from noisygraph.noisegen.registry import NOISES
from noisygraph.snapshots import pairs
from noisygraph.zoo.models.gcn import GCN

BRIEF = {"rate": 0.1, "steps": 20, "block_size": 2000}


@pytest.fixture(scope="module")
def small():
    return noisygraph.planted(nodes=200, edges=400, words=4)


@pytest.fixture(scope="module")
def run(small):
    return noisygraph.train(small, "gcn", device="cpu", epochs=50)


def notes(snapshot):
    return snapshot.provenance.recipe[-1].notes


@pytest.mark.parametrize("noise", ["prbcd", "grbcd"])
def test_it_keeps_its_budget_and_beats_random_edges(small, run, noise):
    attacked = noisygraph.corrupt(small, noise=noise, victim=run, **BRIEF)
    (change,) = attacked.changes
    assert (
        36 <= len(change.added_edges) + len(change.removed_edges) == notes(attacked)["flips"] <= 40
    )
    assert notes(attacked)["attack"] == "direct"
    random = noisygraph.corrupt(small, noise="edges", rate=0.1)
    after, control = (run.evaluate(s).metrics["test_accuracy"] for s in (attacked, random))
    assert after < control - 0.04


def test_a_folder_a_run_and_a_fitted_model_are_one_victim(cli, small, run):
    noisygraph.save(small, "clean")
    folder = run.save("runs/mine").resolve()
    arguments = "corrupt clean --noise prbcd --rate 0.1 --set steps=3 --json --set"
    stored = noisygraph.load(cli(*arguments.split(), f"victim={folder}").json["out"])
    assert stored.provenance.recipe[-1].options["victim"] == "mine"

    noise, model = NOISES["prbcd"], run.restore(small)
    before = model.predict().logits
    in_process = apply_noise(small, noise, noise.parse({"rate": 0.1, "steps": 3}), 0, victim=model)
    from_run = noisygraph.corrupt(small, noise="prbcd", rate=0.1, steps=3, victim=run)
    assert stored.content_hash == in_process.content_hash == from_run.content_hash
    assert torch.equal(model.predict().logits, before)


def test_test_labels_play_no_part(small, run, altered):
    graph = small.graph
    other = altered(small, labels=np.where(graph.split == Split.TEST, 0, graph.labels))
    first, second = (
        noisygraph.corrupt(start, noise="prbcd", victim=run, steps=3) for start in (small, other)
    )
    assert np.array_equal(first.graph.edges, second.graph.edges)


@pytest.mark.parametrize("claim", [False, True])
def test_a_model_without_edge_gradients_is_attacked_by_transfer(small, claim):
    class Opaque(GCN):
        differentiable_in_edges = claim

        def logits_on(self, edges, weights):
            return super().logits_on(edges, weights.detach())

    run = noisygraph.train(small, Opaque, epochs=5)
    attacked = noisygraph.corrupt(small, noise="grbcd", victim=run, victim_model=Opaque, steps=2)
    assert (notes(attacked)["attack"], notes(attacked)["victim"]) == ("transfer", "opaque")
    assert "victim_model" not in attacked.provenance.recipe[-1].options


def test_whole_flips_give_the_models_own_prediction_on_a_weighted_graph(small, altered):
    weights = np.random.default_rng(0).lognormal(size=400).astype(np.float32)
    start = altered(small, edge_weights=weights)
    model = noisygraph.train(start, "gcn", device="cpu", epochs=5).restore(start)
    absent = pairs.sample_absent(start.graph.edges, 200, 50, np.random.default_rng(0))
    offered = pairs.union(start.graph.edges, absent)
    shares = torch.tensor(pairs.contains(start.graph.edges, offered), dtype=torch.float32)
    relaxation = Relaxation(model, start.graph, bend=1, steps=1, on_step=lambda _: None)
    found = relaxation(None, torch.as_tensor(offered.T), shares.requires_grad_())
    assert torch.allclose(found, model.predict().logits.log_softmax(1), atol=1e-5)


def test_the_sharp_loss_is_the_expected_error_rate():
    scores = torch.tensor([[2.0, 1, 0], [0, 1, 3], [9, 0, 1]])
    probabilities = torch.tensor([[0.6, 0.3, 0.1], [0.1, 0.7, 0.2], [1, 0, 0]])
    loss = expected_error(
        scores, None, torch.tensor([0, 1]), probabilities=probabilities, temperature=0.01
    )
    assert (loss + 1) / 2 == pytest.approx((0.4 + 0.8) / 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"victim": "absent"}, "absent"),
        ({"victim": 3}, "must be a run"),
        ({"victim_model": "mine.py"}, "Name the run"),
    ],
)
def test_a_bad_victim_is_refused(small, settings, message):
    with pytest.raises(InputError, match=message):
        noisygraph.corrupt(small, noise="prbcd", **settings)
