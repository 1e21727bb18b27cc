import pytest
import torch

import noisygraph as ng
from noisygraph.zoo.checks import CHECKS, Subject
from noisygraph.zoo.registry import find_model, make_settings, model_names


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
    }
