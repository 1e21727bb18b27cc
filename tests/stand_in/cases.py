"""Every model, every noise, the audit and new nodes, on the stand-in device.

`test_stand_in.py` runs this file in a process of its own.
"""

from tests.stand_in.device import DEVICE, CudaError  # isort: skip (the zoo must see it installed)

import re
from contextlib import suppress
from typing import Literal, get_args, get_origin

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.nn import GAT

import noisygraph as ng
from noisygraph.noisegen.registry import NOISES
from noisygraph.zoo import fitting
from noisygraph.zoo.registry import find_model, model_names
from noisygraph.zoo.trainer import Trainer


def simulated(nodes=60, seed=0, **options):
    snapshot = ng.planted(nodes=nodes, edges=3 * nodes, features=40, seed=seed, **options)
    return ng.split(snapshot, scheme="3:2:5")


def shop(**options):
    """Weighted edges, and an embedding beside the words."""
    snapshot, rng = simulated(**options), np.random.default_rng(0)
    graph = snapshot.graph
    features = np.hstack([graph.features.toarray(), rng.normal(size=(graph.num_nodes, 8))])
    weights = rng.lognormal(size=graph.num_edges).astype(np.float32)
    return ng.Snapshot(graph.replace(features=features, edge_weights=weights), snapshot.provenance)


def briefly(model):
    """A few epochs of each stage, of which at least one comes after any warm-up."""
    lengths = {r".*epochs|burn_in": 2, r"warm_?up|.*_every": 1}
    cut = {
        name: length
        for pattern, length in lengths.items()
        for name in model.Settings.model_fields
        if re.fullmatch(pattern, name)
    }
    return {**model.check_settings, **cut}


@pytest.mark.parametrize("name", model_names())
def test_a_model_fits_words_and_predicts_as_the_cpu_does(name):
    snapshot = simulated()
    run = ng.train(snapshot, name, **briefly(find_model(name)))
    assert run.record.device == str(DEVICE)
    on_device, on_cpu = run.predictions.filter(regex="^p_"), run.restore(snapshot, device="cpu")
    first, second = (fitting.predict(on_cpu, seed).logits.softmax(1).numpy() for seed in (0, 1))
    # A model that samples may draw otherwise on the device.
    assert abs(on_device.to_numpy() - first).mean() <= 1e-5 + 4 * abs(first - second).mean()


@pytest.mark.parametrize("name", model_names())
def test_a_model_fits_a_shop_and_meets_another(name):
    model, snapshot, other = find_model(name), shop(), shop(nodes=45, seed=1)
    if model.learns_embeddings:
        snapshot = ng.split(snapshot, scheme="links")
    run = ng.train(snapshot, name, **briefly(model))
    restored = run.restore(snapshot if model.tied_to_graph else other)
    assert restored.predict().logits.device == DEVICE
    if restored.differentiable_in_edges:
        edges = restored.graph.edges
        weights = torch.ones(len(edges), device=DEVICE, requires_grad=True)
        assert restored.logits_on(edges, weights).device == DEVICE


@pytest.mark.parametrize("name", ["mlp", "gcn", "gat", "pringle", "sieve"])
@pytest.mark.parametrize("words", [0, 30], ids=["embedding", "dense words"])
def test_dense_features_have_kernels_of_their_own(name, words):
    run = ng.train(simulated(words=words), name, **briefly(find_model(name)))
    assert run.record.device == str(DEVICE)


def switches(model):
    """Each value of the model's own flags and choices, other than the default."""
    for name, field in model.Settings.model_fields.items():
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        for value in (True, False) if field.annotation is bool else choices:
            if value != field.default and name not in ("select", "conditioning", "search"):
                yield {name: value}


@pytest.mark.parametrize("name", model_names())
def test_a_model_fits_with_each_switch_turned(name):
    model, snapshot = find_model(name), simulated()
    for switch in switches(model):
        with suppress(ng.InputError):  # Some switches need another setting too.
            assert ng.train(snapshot, name, **briefly(model) | switch).record.device == str(DEVICE)


def test_a_pyg_module_is_a_model():
    run = ng.train(shop(), GAT, hidden_channels=8, num_layers=2, epochs=2)
    assert run.evaluate(shop(seed=1)).record.device == str(DEVICE)


@pytest.mark.parametrize(
    "name", [name for name, noise in NOISES.items() if "device" in noise.settings.model_fields]
)
@pytest.mark.parametrize("make", [simulated, shop])
def test_a_noise_runs(name, make):
    """The other noises use NumPy alone."""
    snapshot, fields = make(), NOISES[name].settings.model_fields
    brief = {"rate": 0.05, "steps": 2, "epochs": 2, "fraudsters": 5}
    options = {key: value for key, value in brief.items() if key in fields}
    if "victim" in fields and make is shop:
        options["victim"] = ng.train(snapshot, "gcn", epochs=2)
    noisy = ng.corrupt(snapshot, noise=name, device="cuda", **options)
    assert noisy.net_change
    if noisy.provenance.recipe[-1].portable:
        assert noisy.content_hash == ng.corrupt(snapshot, noise=name, **options).content_hash


@pytest.fixture
def one_epoch(monkeypatch):
    """For the commands that take no `epochs`."""
    check = Trainer.check

    def check_and_stop(trainer, predict):
        trainer.stop()
        return check(trainer, predict)

    monkeypatch.setattr(Trainer, "check", check_and_stop)


def test_the_audit_runs(one_epoch):
    assert len(ng.audit(shop()).labels) == 60


@pytest.mark.parametrize("model", ["sieve", "gcn"])
def test_new_nodes_are_classified_as_the_cpu_does(model, tmp_path):
    snapshot, nodes, edges = shop(), tmp_path / "nodes.parquet", tmp_path / "edges.csv"
    graph = snapshot.graph
    rows = graph.features[:2].toarray().tolist()
    pd.DataFrame({"id": ["linked", "alone"], "features": rows}).to_parquet(nodes)
    edges.write_text(f"source,target\nlinked,{graph.keys[0]}\n")
    result = ng.classify(snapshot, model, epochs=2)
    assert result.run.record.device == str(DEVICE)
    there, here = (ng.predict(result, nodes=nodes, edges=edges, device=d) for d in ("cuda", "cpu"))
    assert list(there.predictions.key) == ["linked", "alone"]
    pd.testing.assert_frame_equal(there.predictions, here.predictions, atol=1e-4)


def _sddmm_on_repeats(there):
    index = torch.tensor([[0, 2, 2], [1, 1, 0]], device=DEVICE)
    pattern = torch.sparse_csr_tensor(
        index[0], index[1, :2], there[0], (2, 2), check_invariants=False
    )
    torch.sparse.sampled_addmm(pattern, there, there)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(2),
        lambda there: there.numpy(),
        lambda there: torch.ones(2)[there[0].long()],
        lambda there: there.index_select(0, torch.arange(1)),
        lambda there: torch.zeros(()).add_(there.sum()),
        lambda there: there.long() @ there.long(),
        lambda there: there.normal_(generator=torch.Generator()),
        _sddmm_on_repeats,
    ],
)
def test_the_stand_in_refuses_what_cuda_does(mistake):
    with pytest.raises(CudaError):
        mistake(torch.ones(2, 2, device=DEVICE))
