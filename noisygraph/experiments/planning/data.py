"""The datasets and splits of a plan, each checked and turned into a step of a recipe."""

from dataclasses import dataclass, replace
from pathlib import Path

from noisygraph.builders.registry import FILE_BUILDERS, settings_of
from noisygraph.builders.sources import SOURCES, find_files
from noisygraph.experiments.planning.code import file_checksums
from noisygraph.experiments.planning.entries import Entry, expand
from noisygraph.experiments.records import Choice, Job
from noisygraph.experiments.simulated import SIMULATED
from noisygraph.snapshots.graph import Split
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.schemes import (
    ByRatio,
    Inductive,
    Links,
    Public,
    Scarce,
    Scheme,
    parse_scheme,
)
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splitting import split_obstacle
from noisygraph.snapshots.storage import load
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.folders import as_path, checksum
from noisygraph.snapshots.support.settings import Settings


@dataclass(frozen=True)
class DataStep:
    """A step that makes a snapshot: a build, a split or a noise."""

    choice: Choice
    seed: int | None
    """None if it takes each of the plan's seeds."""
    maker: Job | Snapshot
    identity: tuple[str, object]
    """All that decides the result, apart from the parent and the seed."""
    missing: str | None = None
    """Why it cannot be made now: its raw files are not there."""


@dataclass(frozen=True)
class Task:
    """What kind of task a split sets: links or nodes, inductive or not, validated or not."""

    links: bool = False
    validates: bool = True
    inductive: bool = False


@dataclass(frozen=True)
class Dataset:
    """What is known of a dataset before it is built."""

    entry: Entry
    step: DataStep
    task: Task = Task()
    public_splits: int | None = 0
    """How many it has. None if only building it can tell."""
    keeps_its_split: bool = False
    obstacle: str | None = None
    """Why it cannot be split anew."""

    @property
    def choice(self) -> Choice:
        return self.step.choice


@dataclass(frozen=True)
class SplitStep:
    entry: Entry | None
    choice: Choice
    step: DataStep | None = None
    """None if each dataset keeps its own split."""
    task: Task | None = None
    is_public: bool = False

    def steps_for(self, dataset: Dataset) -> list[DataStep]:
        """Of several public splits, seed i takes split i, whether or not the plan names them."""
        count, label = dataset.public_splits, dataset.choice.label
        if self.step is None:
            if dataset.keeps_its_split or dataset.obstacle or (count or 0) < 2:
                return []
            return split_step(*expand([{"name": "public"}])).steps_for(dataset)
        if dataset.obstacle:
            raise InputError(
                f"{dataset.obstacle} Name the snapshot that it was made from, or leave out splits."
            )
        if self.is_public and count == 0:
            raise InputError(f"{label} has no public split. Choose another split for it.")
        return [replace(self.step, seed=0) if self.is_public and count == 1 else self.step]


OWN_SPLIT = SplitStep(None, Choice(name="", label="", family=""))


def dataset(entry: Entry, home: Path, raw: Path, sources: dict[str, list[str]]) -> Dataset:
    """Any source that `build` takes, simulated data or a snapshot. `sources` is updated."""
    if isinstance(entry.target, Snapshot):
        snapshot = entry.target
        identity = snapshot.content_hash, snapshot.provenance.model_dump(mode="json")
        return _given(entry, snapshot, snapshot.name, identity)
    name = entry.name.lower()
    if name in SIMULATED:
        options = SIMULATED[name].parse(entry.settings).model_dump(mode="json")
        return Dataset(entry, _build(entry, entry.settings, (name, options)))
    if name in SOURCES:
        return _named(entry, name, raw, sources)
    path = home / as_path(entry.name)
    # A snapshot's folder may be called "shop", too.
    if name in FILE_BUILDERS and (entry.settings or not path.exists()):
        return _from_files(entry, name, home)
    if not path.exists() and len(Path(entry.name).parts) == 1:
        error = unknown_name("dataset", entry.name, [*SOURCES, *FILE_BUILDERS, *SIMULATED])
        raise InputError(f"{error} Or give a snapshot's folder, relative to the plan.")
    return _given(entry, load(path), path.resolve().name, *file_checksums([path]).values())


def split_step(entry: Entry) -> SplitStep:
    name = entry.name.lower()
    scheme, choice = parse_scheme(name, entry.settings), entry.choice(name)
    job = Job(action="snapshot", step=Step(command="split", name=name, options=entry.settings))
    step = DataStep(choice, entry.seed, job, ("split", (name, scheme.model_dump(mode="json"))))
    task = Task(isinstance(scheme, Links), _validates(scheme), isinstance(scheme, Inductive))
    return SplitStep(entry, choice, step, task, isinstance(scheme, Public))


def _build(
    entry: Entry, settings: dict[str, object], identity: object, **paths: object
) -> DataStep:
    name = entry.name.lower()
    step = Step.model_validate({"command": "build", "name": name, "options": settings})
    job = Job.model_validate({"action": "snapshot", "step": step, **paths})
    return DataStep(entry.choice(name), entry.seed or 0, job, ("build", identity))


def _named(entry: Entry, name: str, raw: Path, sources: dict[str, list[str]]) -> Dataset:
    options, missing = settings_of(name).parse(entry.settings).model_dump(mode="json"), None
    try:
        sources[name] = [checksum(file) for file in find_files(name, raw)]
    except InputError as error:
        missing = str(error)
    identity = name, options, sources.get(name)
    step = _build(entry, entry.settings, identity, source=str(raw.resolve()))
    return Dataset(
        entry,
        replace(step, missing=missing),
        public_splits=SOURCES[name].public_splits,
        keeps_its_split=entry.seed is not None,
    )


def _from_files(entry: Entry, name: str, home: Path) -> Dataset:
    builder, settings = FILE_BUILDERS[name], dict(entry.settings)
    for role in builder.roles:
        if not isinstance(settings.get(role), str):
            raise InputError(f'It needs a file, relative to the plan: {role} = "FILE".')
    paths = {role: home / as_path(settings.pop(role)) for role in builder.roles}
    if (encoder := settings.get("encoder")) and (home / str(encoder)).is_dir():
        settings["encoder"] = str(home / str(encoder))
    files = file_checksums(paths.values())
    options = builder.settings.parse(settings).model_dump(mode="json")
    roles = {role: str(path) for role, path in paths.items()}
    identity = name, options, list(files.values())
    step = _build(entry, settings, identity, roles=roles, files=files)
    return Dataset(entry, step, public_splits=None)


def _given(entry: Entry, snapshot: Snapshot, name: str, identity: object) -> Dataset:
    Settings.parse(entry.settings)
    graph, choice = snapshot.graph, entry.choice(name)
    if snapshot.provenance.simulated and "simulated" not in name.lower() and not entry.label:
        choice = choice.model_copy(update={"label": f"{name} (simulated)"})
    parts = graph.split[graph.labelled(*Split)] if graph.links is None else graph.links.split
    was_split = any(step.command == "split" for step in snapshot.provenance.recipe)
    return Dataset(
        entry,
        DataStep(choice, entry.seed or 0, snapshot, ("copy", identity)),
        Task(graph.links is not None, Split.VAL in parts, graph.inductive),
        public_splits=0 if graph.public_splits is None else len(graph.public_splits),
        keeps_its_split=was_split or graph.links is not None,
        obstacle=split_obstacle(snapshot),
    )


def _validates(scheme: Scheme) -> bool:
    if isinstance(scheme, ByRatio):
        return scheme.ratio[1] > 0
    return bool(getattr(scheme, "val", not isinstance(scheme, Scarce)))
