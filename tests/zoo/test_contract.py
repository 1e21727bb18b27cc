import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch

import noisygraph as ng
from noisygraph.zoo.checks import CHECKS, Subject
from noisygraph.zoo.registry import find_model, make_settings, model_names

RESULTS = Path(__file__).with_name("results_by_version")
RECORD = "RECORD_NEW_VERSIONS=1 pytest tests/zoo/test_contract.py -k with_the_version"


@pytest.fixture(scope="module", params=model_names())
def subject(request):
    model = find_model(request.param)
    return Subject(model, make_settings(model, model.check_settings))


@pytest.mark.parametrize("check", CHECKS)
def test_contract(subject, check):
    before = torch.get_rng_state()
    CHECKS[check](subject)
    assert torch.equal(torch.get_rng_state(), before)


def test_every_setting_is_described(subject):
    settings = subject.model.Settings.describe()
    assert [name for name, field in settings.items() if not field["description"]] == []


def assert_as_recorded(name, version, logits):
    """A few sums over the logits: rounding moves them far less than a change of method does.

    Under other vector instructions and BLAS kernels, the most that any model moved was 0.2%.
    """
    logits = logits - logits.mean(1, keepdim=True)
    waves = torch.arange(1.0, 4)[:, None] * torch.arange(logits.numel())
    sums = [logits.norm().item(), *(waves.sin() @ logits.flatten()).tolist()]
    file = RESULTS / f"{name}.json"
    stored = json.loads(file.read_text()) if file.exists() else {"version": None}
    if stored["version"] != version and os.environ.get("RECORD_NEW_VERSIONS"):
        stored = {"version": version, "sums": [float(f"{value:.6g}") for value in sums]}
        file.write_text(json.dumps(stored) + "\n")
    assert stored["version"] == version, f"Record the new version: {RECORD}"
    advice = f"The results changed. Raise the model's `version`, and run: {RECORD}"
    assert sums == pytest.approx(stored["sums"], abs=0.01 * sums[0]), advice


def test_results_change_only_with_the_version(subject):
    record, _, prediction = subject.brief_fit
    assert_as_recorded(record.model, record.version, prediction.logits)


def test_conditioning_and_edge_weights_change_only_with_the_version():
    """The brief fits above need neither. A change here calls for a new version of every model."""
    gcn = find_model("gcn")
    subject = Subject(gcn, make_settings(gcn, {}))
    graph = subject.graph
    incomes = 1e4 * (2 + np.sin(np.arange(graph.num_nodes)))
    features = np.column_stack([graph.features.toarray(), incomes])
    weights = 1 + np.arange(graph.num_edges, dtype=np.float32) % 7
    prediction = subject.fit(graph.replace(features=features, edge_weights=weights))[2]
    assert_as_recorded("gcn-conditioned", gcn.version, prediction.logits)


@pytest.mark.cuda
def test_cuda_learns_as_the_cpu_does(subject):
    snapshot, settings = ng.planted(), subject.settings.model_dump()
    cpu, cuda = (
        ng.train(snapshot, subject.model, device=device, **settings).metrics["test_accuracy"]
        for device in ("cpu", "cuda")
    )
    assert cuda == pytest.approx(cpu, abs=0.1)


def test_the_checks_catch_a_model_that_breaks_the_contract():
    class Forgetful(ng.Model):
        fits = 0

        def learn(self, validate):
            Forgetful.fits += 1
            self.guess = Forgetful.fits

        def predict(self):
            logits = torch.zeros(self.graph.num_nodes, self.graph.num_classes)
            logits[:, 0] = self.guess
            return ng.Prediction(logits, logits)

    failed = {name for name, failure in ng.check_model(Forgetful).items() if failure}
    assert failed == {
        "learns_a_planted_graph",
        "learns_a_dense_graph",
        "learns_signed_embeddings",
        "repeats_with_the_same_seed",
        "ignores_test_labels",
        "reloads_to_the_same_predictions",
        "ignores_test_links",
        "predicts_alike_on_a_permuted_graph",
        "predicts_on_a_new_graph_without_labels",
        "uses_edge_weights_or_says_so",
    }
