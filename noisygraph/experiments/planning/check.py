"""From a plan to every cell and job in it, or to an error that says what is wrong."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from noisygraph.experiments.folder import Folder
from noisygraph.experiments.outdated import library_digest
from noisygraph.experiments.planning import data, noises
from noisygraph.experiments.planning.code import Configured, Identity, to_spec, with_relative_paths
from noisygraph.experiments.planning.data import Dataset, DataStep, SplitStep
from noisygraph.experiments.planning.entries import Entry, expand, fill
from noisygraph.experiments.planning.models import first_settings, identify, open_space
from noisygraph.experiments.planning.noises import NoiseChain
from noisygraph.experiments.planning.plan import MOST_TRIALS, Plan, PlanSource, located
from noisygraph.experiments.planning.published import with_published
from noisygraph.experiments.records import AXES, Cell, Choice, Job, Origin, ResolvedPlan, digest
from noisygraph.experiments.reports.measures import named_measure
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.imports import is_local
from noisygraph.snapshots.support.plugins import relative_to
from noisygraph.zoo.model import Model
from noisygraph.zoo.registry import find_model

T = TypeVar("T")


@dataclass
class PlanInputs:
    """The jobs and objects that running a plan needs. They are local, and never stored."""

    sources: dict[str, list[str]]
    jobs: dict[str, Job] = field(default_factory=dict)
    """The jobs that make snapshots and attacks, by key."""
    given: dict[str, Snapshot] = field(default_factory=dict)
    """The snapshots that the plan names outright, which only need saving."""
    models: dict[str, Configured] = field(default_factory=dict)
    """The configured models, by a cell's `method`."""
    missing: dict[str, str] = field(default_factory=dict)
    """Why a snapshot cannot be made now, by its key."""


@dataclass(frozen=True)
class _ModelEntry:
    entry: Entry
    choice: Choice
    model: type[Model]
    identity: Identity

    @property
    def highlight_rank(self) -> int:
        """2 for the user's own code, 1 for an installed package's, and 0 for a built-in model."""
        files = self.identity.files
        installed = bool(files) and not any(is_local("", file) for file in files)
        return 0 if self.identity.versions else 1 if installed else 2


def check_plan(source: PlanSource, raw: Path, folder: Folder) -> tuple[ResolvedPlan, PlanInputs]:
    """Check every name, setting, preset and combination. Nothing is written."""
    plan, work = source.plan, PlanInputs(folder.sources())
    with located(source.place):
        named_measure(plan.measure)
        cells = list(_Expansion(plan, source.home, folder, work).cells(raw))
        _check_labels(cells)
        if plan.published:
            with located("published"):
                cells = with_published(cells, plan.published)
    resolved = ResolvedPlan(
        title=plan.title or source.name,
        about=" ".join(plan.about.split()),
        cells=tuple(cells),
        published_in=plan.published.source if plan.published else "",
        library=library_digest(),
        **plan.model_dump(include={"tune", "prune", "time_limit", "memory_limit", "measure"}),
    )
    return resolved, work


@dataclass
class _Expansion:
    plan: Plan
    home: Path
    folder: Folder
    work: PlanInputs
    top_rank: int = 0

    def cells(self, raw: Path) -> Iterator[Cell]:
        plan, home, sources = self.plan, self.home, self.work.sources
        chains = _each(
            "noises",
            plan.noises,
            lambda entry: noises.noise_chains(entry, home, self.folder.path),
            noises.KEYS,
        )
        models = _each("models", plan.models, self._model, ["space", "highlight"])
        self.top_rank = max(1, *(model.highlight_rank for model in models))
        axes: list[list[Any]] = [
            _each("datasets", plan.datasets, lambda e: data.dataset(e, home, raw, sources)),
            _each("splits", plan.splits, data.split_step) if plan.splits else [data.OWN_SPLIT],
            list(itertools.chain(*chains)),
            models,
        ]
        if math.prod(map(len, axes)) * len(plan.seeds) > MOST_TRIALS:
            raise InputError(f"The plan has over {MOST_TRIALS:,} trials. Cut it into several.")
        points = list(itertools.product(*axes))
        places = [dict(zip(AXES, (part.choice for part in point), strict=True)) for point in points]
        for part in itertools.chain(*axes):
            if part.entry:
                with located(f"`only` of {part.choice.label}"):
                    part.entry.only.check(places, plan.seeds)
        for point, place in zip(points, places, strict=True):
            rules = [part.entry.only for part in point if part.entry and part.entry.only.wanted]
            if seeds := [s for s in plan.seeds if all(rule.takes(place, s) for rule in rules)]:
                dataset, _, noise, model = (part.choice.label for part in point)
                with located(f"{model} on {dataset}, {noise}"):
                    cell = self._cell(seeds, *point)
                yield cell

    def _model(self, entry: Entry) -> _ModelEntry:
        if entry.seed is not None:
            raise InputError(
                "A model takes the plan's seeds. For fewer, write only = { seed = 0 }."
            )
        if "space" in entry.extras and not self.plan.tune:
            raise InputError("A search space needs a budget. Add tune = N to the plan.")
        target = entry.target
        target = relative_to(target, self.home) if isinstance(target, str) else target
        model = find_model(target)
        identity = identify(model, to_spec(target))
        code = {
            "versions": identity.versions,
            "files": with_relative_paths(self.folder.path, identity.files),
        }
        return _ModelEntry(entry, entry.choice(model.name).model_copy(update=code), model, identity)

    def _cell(
        self,
        seeds: list[int],
        dataset: Dataset,
        split: SplitStep,
        noise: NoiseChain,
        model_entry: _ModelEntry,
    ) -> Cell:
        model, entry = model_entry.model, model_entry.entry
        values, space = dict(entry.settings), entry.extras.get("space")
        task = split.task or dataset.task
        if task.links and not model.learns_embeddings:
            raise InputError("It learns no embeddings to score links by. Limit it with `only`.")
        if self.plan.tune and not task.validates:
            raise InputError("Tuning needs a validation set. Choose another split, or no tune.")
        if noise.choice.when != "train" and model.tied_to_graph:
            raise InputError(
                "It is tied to the graph that it trains on. "
                'Limit it with only = { when = "train" }.'
            )
        if task.inductive and model.tied_to_graph:
            raise InputError(
                "It is tied to the graph that it trains on, and an inductive split tests on "
                "another. Limit it with `only`."
            )
        origin: Origin = "plan" if values else "defaults"
        if "preset" in values:
            names = {"dataset": dataset.choice.name, "noise": noise.training_slug}
            values["preset"] = fill(str(values["preset"]), names)
            origin = "preset" if len(values) == 1 else "changed preset"
        configured = Configured.of(
            model_entry.identity, first_settings(model, values, space), self.home
        )
        self.work.models[configured.method] = configured
        steps = [dataset.step, *split.steps_for(dataset), *noise.steps]
        keys = {seed: self._keys(steps, seed) for seed in seeds}
        stored = len(steps) - len(noise.at("attack"))
        return Cell(
            dataset=dataset.choice,
            split=split.choice,
            noise=noise.choice,
            model=model_entry.choice,
            snapshots={seed: chain[:stored] for seed, chain in keys.items()},
            test_steps=len(noise.at("test")),
            attacks={seed: chain[-1] for seed, chain in keys.items() if noise.at("attack")},
            method=configured.method,
            settings=configured.settings,
            origin=origin,
            space=open_space(model, values, space) if self.plan.tune else None,
            highlight=entry.extras.get("highlight", model_entry.highlight_rank == self.top_rank),
            links=task.links,
        )

    def _keys(self, steps: Sequence[DataStep], seed: int) -> tuple[str, ...]:
        """The key of each step on the way to one trial's data. Their jobs go into `work`."""
        keys = [""]
        for step in steps:
            own = seed if step.seed is None else step.seed
            key = digest(keys[-1], *step.identity, own)
            if isinstance(step.maker, Snapshot):
                self.work.given[key] = step.maker
            elif key not in self.work.jobs:
                job, snapshot = step.maker, self.folder.snapshot
                changed = {
                    "step": job.step and job.step.model_copy(update={"seed": own}),
                    "source": str(snapshot(keys[-1])) if keys[-1] else job.source,
                    "out": str(snapshot(key)),
                }
                self.work.jobs[key] = job.model_copy(update=changed)
                if step.missing:
                    self.work.missing[key] = step.missing
            keys.append(key)
        return tuple(keys[1:])


def _each(
    axis: str,
    entries: list[dict[str, Any]],
    check: Callable[[Entry], T],
    extra_keys: Collection[str] = (),
) -> list[T]:
    with located(axis):
        points = expand(entries, extra_keys)
    checked = []
    for entry in points:
        with located(f"{axis}, {entry.name}"):
            checked.append(check(entry))
    return checked


def _check_labels(cells: Sequence[Cell]) -> None:
    if not cells:
        raise InputError("The entries' `only` rules leave no trial. Loosen one.")
    seen = set()
    for cell in cells:
        if (labels := (cell.condition, cell.model.label)) in seen:
            raise InputError(f"{cell} is planned twice. Drop an entry, or give it another label.")
        seen.add(labels)
