import textwrap

import pytest

from noisygraph.experiments import sweeping
from noisygraph.experiments.records import Job, Outcome

MODELS = '''
import os
import signal
import time
from pathlib import Path

import torch

import noisygraph as ng

HOME = Path(__file__).parent


class Probe(ng.Model):
    """A linear model that writes a line for each fit, and misbehaves on request."""

    search_space = {"lr": ng.Range(1e-4, 0.3, log=True), "epochs": (2, 5)}

    class Settings(ng.Training):
        epochs: int = 3
        lr: float = 1e-4
        act: str = ""
        tag: int = 0

    def build(self):
        self.linear = ng.Linear(self.graph.num_features, self.graph.num_classes)
        act = "" if (HOME / "fixed").exists() else self.settings.act
        with (HOME / "fits.log").open("a") as log:
            print(os.getpid(), torch.get_num_threads(), self.settings.tag, file=log)
        if act == "print":
            print("done")
        if act == "raise":
            raise KeyError(f"nothing in {HOME / 'secret.txt'}")
        if act == "memory":
            raise MemoryError
        if act == "exit":
            os._exit(3)
        if act == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if act == "vandal":
            self.graph.features.data[:] = 0
        if act == "hoard":
            self.hoard = torch.ones(400_000_000)
        while act in ("wait", "hoard") and not (HOME / "fixed").exists():
            time.sleep(0.05)

    def forward(self, x):
        logits = self.linear(x)
        return ng.Prediction(logits, logits)
'''


class Lab:
    """A folder with a plan and a user's model."""

    def __init__(self, home):
        self.home, self.out, self.model = home, home / "out", home / "probe.py"
        home.mkdir()
        self.model.write_text(MODELS)

    def plan(self, text, name="plan"):
        file = self.home / f"{name}.toml"
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        return file

    def fits(self):
        """The process, thread count and tag of each fit that has started."""
        log = self.home / "fits.log"
        lines = log.read_text().splitlines() if log.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def fix(self):
        (self.home / "fixed").touch()


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "my lab")


@pytest.fixture
def inline(monkeypatch):
    """Run a sweep's jobs in this process, and list them."""
    from noisygraph.experiments.workers.jobs import perform

    jobs = []

    class Inline:
        slots, device = 2, "cpu"

        def start(self, trials, shared):
            pass

        def submit(self, job, finished):
            jobs.append(job)
            outcome = perform(Job.model_validate_json(job.model_dump_json()), 0, lambda: None)
            finished(lambda: Outcome.from_json(outcome.to_json()))

        def close(self):
            pass

    monkeypatch.setattr(sweeping.Machines, "runner", lambda *_: Inline())
    return jobs
