"""What a sweep stores and passes between processes. All of it is plain JSON."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter

from noisygraph.snapshots.provenance import Step
from noisygraph.zoo.record import Record

AXES = ("dataset", "split", "noise", "model")
CLEAN = "clean"
TEST_TIME = "test-time "
"""The start of the label of a test-time noise."""

Status = Literal["done", "pruned", "failed", "crashed", "timed out", "out of memory", "not run"]
When = Literal["train", "test", "attack"]
"""When a noise is applied: before the fit, after it, or after it and against the fitted model."""
Origin = Literal["defaults", "preset", "changed preset", "plan", "unknown"]
"""Where a model's settings come from. Format 1 did not record it."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Choice(_Frozen):
    """One value of one axis, as a report names it."""

    name: str
    label: str
    family: str
    """The label without the setting that varies: what the points of one curve have in common."""
    setting: str | None = None
    """The number that varies within the family, such as a noise's rate."""
    value: float | None = None
    when: When = "train"
    versions: dict[str, int] | None = None
    """The versions of its built-in models or noises. None in format 1, which means version 1."""
    files: dict[str, str] = {}
    """The checksums of the user's files behind it, by their paths from the sweep's folder."""

    @property
    def rate(self) -> float | None:
        if self.name == CLEAN:
            return 0.0
        return self.value if self.setting == "rate" else None

    @property
    def slug(self) -> str:
        """The name, with the rate in percent, as in "fdgn30"."""
        return f"{self.name}{self.rate * 100:g}" if self.rate else self.name


class Cell(_Frozen):
    """One model under one condition: a cell of a table. With a seed, it is a trial."""

    dataset: Choice
    split: Choice
    noise: Choice
    model: Choice
    snapshots: dict[int, tuple[str, ...]]
    """For each seed, the keys of the snapshots that lead to its data, oldest first."""
    test_steps: int = 0
    """How many of the last snapshots are made by test-time noise, and so are not trained on."""
    attacks: dict[int, str] = {}
    """For each seed, the key of the adaptive attack that follows the fit."""
    method: str
    """The model's name, with its version or the fingerprint of the user's code."""
    settings: dict[str, Any]
    origin: Origin = "unknown"
    space: dict[str, Any] | None = None
    """What tuning may change, if the plan asks for it."""
    highlight: bool = False
    links: bool = False
    published: dict[str, str] = {}
    """A paper's figures, by measure."""

    @property
    def place(self) -> dict[str, Choice]:
        return {axis: getattr(self, axis) for axis in AXES}

    @property
    def condition(self) -> tuple[str, str, str]:
        return self.dataset.label, self.split.label, self.noise.label

    def training_snapshot(self, seed: int) -> str:
        return self.snapshots[seed][-1 - self.test_steps]

    def __str__(self) -> str:
        return f"{self.model.label} on {', '.join(filter(None, self.condition))}"


Trial = tuple[Cell, int]


class ResolvedPlan(_Frozen):
    """A checked plan with its grids spelled out: all that a report needs to know of it."""

    title: str
    about: str
    cells: tuple[Cell, ...]
    tune: int
    prune: bool = False
    time_limit: float | None
    memory_limit: float | None
    published_in: str
    measure: str
    device: str | None = None
    """The kind of device, "cpu" or "cuda". Format 1 did not record it."""
    library: str = ""
    """A digest of the built-in models' and noises' source."""


class Job(_Frozen):
    """One piece of work for a worker. Jobs hold local paths, so they are never stored."""

    action: Literal["snapshot", "validate", "fit", "test"]
    step: Step | None = None
    """The step that makes the snapshot or, in a test, the attack."""
    model: str = ""
    settings: dict[str, Any] = {}
    seed: int = 0
    source: str = ""
    """The folder to read: a snapshot, or the raw files."""
    roles: dict[str, str] = {}
    """The files that a build reads, by option."""
    other_graph: bool = False
    """Whether a test's snapshot differs from the one that its model was fitted on."""
    weights: str = ""
    """The file that a fit writes and a test reads."""
    out: str = ""
    """Where the snapshot or the predictions go."""
    earlier_curves: list[dict[int, float]] | None = None
    """The validation curves of the search's finished trials, if this one may be pruned."""
    files: dict[str, str] = {}
    """The checksums that the user's own files had when the plan was checked."""
    device: str = "cpu"
    time_limit: float | None = None
    memory_limit: float | None = None


class Stage(_Frozen):
    """The summary of one stage of a training curve."""

    name: str
    epochs: int
    kept_epoch: int | None
    points: list[tuple[int, float | None, float | None]]
    """Epoch, training loss and validation score, at evenly spaced epochs."""


class Histogram(_Frozen):
    """How one learned edge score is distributed over the edges of one cause."""

    score: str
    cause: str
    low: float
    high: float
    counts: list[int]
    mean: float


@dataclass(frozen=True, kw_only=True)
class Outcome(Record):
    """How a job ended: a run's record, with a status and summaries in place of the run's tables."""

    status: Status
    error: str | None = None
    limit: float | None = None
    """The plan's limit of time or memory that stopped it, if one did."""
    job_seconds: float = 0.0
    curve: list[Stage] = field(default_factory=list)
    edge_scores: list[Histogram] = field(default_factory=list)
    best_so_far: dict[int, float] = field(default_factory=dict)
    """In a search that prunes: the best validation score after so many validations."""
    realised: dict[str, float] = field(default_factory=dict)
    """The shares of the labels, features and edges that noise had changed."""
    attack: str | None = None
    """Either "direct", or "transfer" if a surrogate was attacked in the model's place."""

    @staticmethod
    def from_json(text: bytes) -> "Outcome":
        return _outcome_adapter().validate_json(text)

    def to_json(self) -> bytes:
        return _outcome_adapter().dump_json(self, exclude_defaults=True)


@cache
def _outcome_adapter() -> TypeAdapter[Outcome]:
    return TypeAdapter(Outcome)


def digest(*parts: object) -> str:
    """A key for JSON values. Stored results are found by it, so it must never change."""
    plain = json.loads(json.dumps(parts), parse_float=_number)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:32]


def on_device(method: str, device: str | None) -> str:
    """The method's name in result keys. It names any device but the CPU, to match format 1."""
    return method if device in (None, "cpu") else f"{method} on {device}"


def _number(text: str) -> float:
    """Parse a number so that 3.0 and 3 give the same key."""
    value = float(text)
    return int(value) if value.is_integer() else value
