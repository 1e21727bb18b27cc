"""From a plan's file to every cell and job in it, or to an error that says what is wrong."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from noisygraph.experiments.folder import Folder
from noisygraph.experiments.planning import data
from noisygraph.experiments.planning.data import DataStep
from noisygraph.experiments.planning.entries import Entry, Pinned, expand, fill, locate, pin
from noisygraph.experiments.planning.models import method_of, open_space
from noisygraph.experiments.planning.plan import MOST_TRIALS, Plan, located, read_plan
from noisygraph.experiments.planning.published import with_published
from noisygraph.experiments.records import AXES, Cell, Choice, Job, Outline
from noisygraph.snapshots.support.errors import InputError
from noisygraph.zoo.model import Model
from noisygraph.zoo.registry import find_model, make_settings


@dataclass
class Work:
    """The local side of a plan, which is never stored: its jobs, and where its files are."""

    sources: dict[str, list[str]]
    snapshots: dict[str, Job] = field(default_factory=dict)
    models: dict[str, Pinned] = field(default_factory=dict)
    """By a cell's `method`."""
    missing: dict[str, str] = field(default_factory=dict)
    """Why a snapshot cannot be made now, by its key."""


@dataclass(frozen=True)
class _Contender:
    entry: Entry
    choice: Choice
    spec: str
    model: type[Model]


def check_plan(file: Path, raw: Path, folder: Folder) -> tuple[Outline, Work]:
    """Check every name, setting, preset and combination. Nothing is written."""
    plan, work = read_plan(file), Work(folder.sources())
    with located(file.name):
        cells = list(_Expansion(plan, file.resolve().parent, folder, work).cells(raw))
        _check_labels(cells)
        if plan.published:
            with located("published"):
                cells = with_published(cells, plan.published)
    outline = Outline(
        title=plan.title or file.stem,
        about=" ".join(plan.about.split()),
        cells=tuple(cells),
        tune=plan.tune,
        time_limit=plan.time_limit,
        memory_limit=plan.memory_limit,
        published_in=plan.published.source if plan.published else "",
        measure=plan.measure,
    )
    return outline, work


@dataclass
class _Expansion:
    plan: Plan
    home: Path
    """The folder that the plan's paths start from."""
    folder: Folder
    work: Work

    def cells(self, raw: Path) -> Iterator[Cell]:
        plan, home, sources = self.plan, self.home, self.work.sources
        axes: list[list[Any]] = [
            _each("datasets", plan.datasets, lambda e: data.dataset_step(e, home, raw, sources)),
            _each("splits", plan.splits, data.split_step) if plan.splits else [data.OWN_SPLIT],
            _each("noises", plan.noises, lambda entry: data.noise_step(entry, home)),
            _each("models", plan.models, self._contender),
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
                yield self._cell(seeds, *point)

    def _contender(self, entry: Entry) -> _Contender:
        if entry.seed is not None:
            raise InputError(
                "A model takes the plan's seeds. For fewer, write only = { seed = 0 }."
            )
        spec = locate(entry.name, self.home)
        model = find_model(spec)
        return _Contender(entry, entry.choice(model.name), spec, model)

    def _cell(
        self,
        seeds: list[int],
        dataset: DataStep,
        split: DataStep,
        noise: DataStep,
        contender: _Contender,
    ) -> Cell:
        model, values = contender.model, dict(contender.entry.settings)
        task = split if split.job else dataset
        with located(f"{contender.choice.label} on {dataset.choice.label}, {noise.choice.label}"):
            data.check_split(dataset, split)
            if task.links and not model.learns_embeddings:
                raise InputError("It learns no embeddings to score links by. Limit it with `only`.")
            if self.plan.tune and not task.validates:
                raise InputError("Tuning needs a validation set. Choose another split, or no tune.")
            if "preset" in values:
                names = {"dataset": dataset.choice.name, "noise": noise.choice.slug}
                values["preset"] = fill(str(values["preset"]), names)
            pinned = pin(contender.spec, model.name, make_settings(model, values), self.home)
            space = open_space(model, values) if self.plan.tune else None
        self.work.models[method_of(pinned)] = pinned
        return Cell(
            dataset=dataset.choice,
            split=split.choice,
            noise=noise.choice,
            model=contender.choice,
            snapshots={seed: self._chain(dataset, split, noise, seed) for seed in seeds},
            method=method_of(pinned),
            settings=pinned.settings,
            space=space,
            links=task.links,
        )

    def _chain(
        self, dataset: DataStep, split: DataStep, noise: DataStep, seed: int
    ) -> tuple[str, ...]:
        keys: list[str] = []
        for key, step, own_seed in data.recipe(dataset, split, noise, seed):
            if step.job and key not in self.work.snapshots:
                source = str(self.folder.snapshot(keys[-1])) if keys else step.job.source
                changed = {
                    "seed": own_seed,
                    "source": source,
                    "out": str(self.folder.snapshot(key)),
                }
                self.work.snapshots[key] = step.job.model_copy(update=changed)
                if step.missing:
                    self.work.missing[key] = step.missing
            keys.append(key)
        return tuple(keys)


def _each(axis: str, entries: list[dict[str, Any]], check: Callable[[Entry], Any]) -> list[Any]:
    with located(axis):
        points = expand(entries)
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
