"""The datasets, splits and noises of a plan, each checked and turned into a step of a recipe."""

from dataclasses import dataclass
from pathlib import Path

from noisygraph.builders.registry import settings_of
from noisygraph.builders.sources import SOURCES, find_files
from noisygraph.experiments.planning.entries import Entry, locate, pin
from noisygraph.experiments.records import CLEAN, Choice, Job, digest
from noisygraph.experiments.simulated import SIMULATED
from noisygraph.noisegen.registry import find_noise
from noisygraph.snapshots.graph import Split
from noisygraph.snapshots.schemes import (
    ByRatio,
    Links,
    PerClass,
    Public,
    Scarce,
    Scheme,
    parse_scheme,
)
from noisygraph.snapshots.storage import load
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.folders import MANIFEST, checksum
from noisygraph.snapshots.support.settings import Settings


@dataclass(frozen=True)
class DataStep:
    """One way from a snapshot to the next, and what is known of the result beforehand."""

    entry: Entry | None
    choice: Choice
    job: Job | None = None
    """None if the snapshot stays as it is."""
    identity: object = None
    """All that decides the result, apart from the parent and the seed."""
    links: bool = False
    validates: bool = True
    altered: bool = False
    """Whether noise or cleaning has changed its data."""
    has_public_split: bool = False
    missing: str | None = None
    """Why it cannot be made now: its raw files are not there."""


OWN_SPLIT = DataStep(None, Choice(name="", label="", family=""))


def dataset_step(entry: Entry, folder: Path, raw: Path, sources: dict[str, list[str]]) -> DataStep:
    """A named source, simulated data or a snapshot's folder. `sources` is brought up to date."""
    name = entry.name.lower()
    job = Job(action="build", name=name, settings=entry.settings)
    if name in SIMULATED:
        settings = SIMULATED[name].parse(entry.settings)
        return DataStep(entry, entry.choice(name), job, (name, settings.model_dump(mode="json")))
    if name not in SOURCES:
        return _folder_step(entry, folder / Path(entry.name).expanduser())
    missing = None
    options = settings_of(name).parse(entry.settings).model_dump(mode="json")
    try:
        sources[name] = [checksum(file) for file in find_files(name, raw)]
    except InputError as error:
        missing = str(error)
    job = job.model_copy(update={"source": str(raw.resolve())})
    identity = name, options, sources.get(name)
    public = SOURCES[name].public_splits > 0
    return DataStep(
        entry, entry.choice(name), job, identity, has_public_split=public, missing=missing
    )


def split_step(entry: Entry) -> DataStep:
    name = entry.name.lower()
    scheme = parse_scheme(name, entry.settings)
    return DataStep(
        entry,
        entry.choice(name),
        Job(action="split", name=name, settings=entry.settings),
        (name, scheme.model_dump(mode="json")),
        links=isinstance(scheme, Links),
        validates=_validates(scheme),
        has_public_split=isinstance(scheme, Public),
    )


def noise_step(entry: Entry, folder: Path) -> DataStep:
    if entry.name.lower() == CLEAN:
        Settings.parse(entry.settings)
        return DataStep(entry, entry.choice(CLEAN))
    spec = locate(entry.name, folder)
    noise = find_noise(spec)
    settings = noise.parse(entry.settings)
    pinned = pin(spec, noise.name, settings, folder)
    job = Job(
        action="corrupt", name=spec, settings=entry.settings | pinned.paths, files=pinned.files
    )
    rate = pinned.settings.get("rate")
    choice = entry.choice(noise.name, rate if isinstance(rate, int | float) else None)
    return DataStep(entry, choice, job, (pinned.identity, pinned.settings))


def check_split(dataset: DataStep, split: DataStep) -> None:
    """Refuse a split that this dataset cannot have."""
    label = dataset.choice.label
    if split.job and dataset.altered:
        raise InputError(
            f"{label} is noisy or cleaned, and cannot be split anew. Name the snapshot that it "
            "was made from, or leave out `splits`."
        )
    if split.has_public_split and not dataset.has_public_split:
        raise InputError(f"{label} has no public split. Choose another split for it.")


def recipe(
    dataset: DataStep, split: DataStep, noise: DataStep, seed: int
) -> list[tuple[str, DataStep, int]]:
    """The key, step and seed of each snapshot on the way to one trial's data."""
    steps, key = [], ""
    for step, usual in ((dataset, 0), (split, seed), (noise, seed)):
        if step.job and step.entry:
            own = usual if step.entry.seed is None else step.entry.seed
            own = 0 if step is split and step.has_public_split else own
            key = digest(key, step.job.action, step.identity, own)
            steps.append((key, step, own))
    return steps


def _folder_step(entry: Entry, path: Path) -> DataStep:
    if not path.exists() and len(Path(entry.name).parts) == 1:
        error = unknown_name("dataset", entry.name, [*SOURCES, *SIMULATED])
        raise InputError(f"{error} Or give a snapshot's folder, relative to the plan.")
    Settings.parse(entry.settings)
    snapshot = load(path)
    graph, name = snapshot.graph, path.resolve().name
    if snapshot.provenance.simulated and "simulated" not in name.lower():
        name += " (simulated)"
    parts = graph.split[graph.labelled(*Split)] if graph.links is None else graph.links.split
    files = {str(path / MANIFEST): checksum(path / MANIFEST)}
    choice = entry.choice(path.resolve().name)
    return DataStep(
        entry,
        choice if entry.label else choice.model_copy(update={"label": name}),
        Job(action="copy", source=str(path), files=files),
        files[str(path / MANIFEST)],
        links=graph.links is not None,
        validates=Split.VAL in parts,
        altered=snapshot.is_noisy or any(step.alters_data for step in snapshot.provenance.recipe),
        has_public_split=graph.public_split is not None,
    )


def _validates(scheme: Scheme) -> bool:
    if isinstance(scheme, ByRatio):
        return scheme.ratio[1] > 0
    if isinstance(scheme, PerClass | Links):
        return scheme.val > 0
    return not isinstance(scheme, Scarce)
