import json
import os
from pathlib import Path

import pytest
import torch

import noisygraph as ng
from noisygraph.zoo.checks import CHECKS, Subject
from noisygraph.zoo.registry import find_model, make_settings, model_names

RESULTS = Path(__file__).with_name("results_by_version.json")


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


def test_results_change_only_with_the_version(subject):
    """A few sums over a brief fit's logits: rounding moves them far less than a change does."""
    record, _, prediction = subject.brief_fit
    logits = prediction.logits - prediction.logits.mean(1, keepdim=True)
    waves = torch.arange(1.0, 4)[:, None] * torch.arange(logits.numel())
    sums = [logits.norm().item(), *(waves.sin() @ logits.flatten()).tolist()]
    key, stored = f"{record.model} {record.version}", json.loads(RESULTS.read_text())
    if key not in stored and os.environ.get("RECORD_NEW_VERSIONS"):
        stored = {old: each for old, each in stored.items() if old.split()[0] != record.model}
        stored[key] = [float(f"{value:.6g}") for value in sums]
        lines = [f'"{name}": {stored[name]}' for name in sorted(stored)]
        RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert key in stored, "Run this test once with RECORD_NEW_VERSIONS=1."
    assert sums == pytest.approx(stored[key], abs=2e-3 * sums[0]), "Raise the model's `version`."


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
        "repeats_with_the_same_seed",
        "ignores_test_labels",
        "reloads_to_the_same_predictions",
        "ignores_test_links",
        "predicts_alike_on_a_permuted_graph",
        "predicts_on_a_new_graph_without_labels",
        "uses_edge_weights_or_says_so",
    }
