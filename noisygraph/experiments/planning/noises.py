"""The noises of a plan: each is a chain of steps, applied before the fit or after it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from noisygraph.experiments.planning.code import Configured, Identity, to_spec, with_relative_paths
from noisygraph.experiments.planning.data import DataStep
from noisygraph.experiments.planning.entries import Entry, expand
from noisygraph.experiments.planning.plan import MOST_TRIALS, as_tables
from noisygraph.experiments.records import CLEAN, TEST_TIME, Choice, Job, When
from noisygraph.noisegen.noise import Noise
from noisygraph.noisegen.registry import NOISES, find_noise
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.plugins import code_of, relative_to
from noisygraph.snapshots.support.settings import Settings

KEYS = ("when", "then")


@dataclass(frozen=True)
class NoiseChain:
    entry: Entry
    choice: Choice
    steps: tuple[DataStep, ...] = ()

    def at(self, when: When) -> list[DataStep]:
        return [step for step in self.steps if step.choice.when == when]

    @property
    def training_slug(self) -> str:
        """The noise that a model trains under, as a preset's name quotes it."""
        return "+".join(step.choice.slug for step in self.at("train")) or CLEAN


def noise_chains(entry: Entry, home: Path, sweep: Path) -> list[NoiseChain]:
    """One chain for each point in the grids of the noises that follow the entry's own."""
    if entry.name.lower() == CLEAN:
        Settings.parse(entry.settings | entry.extras)
        return [NoiseChain(entry, entry.choice(CLEAN))]
    later = [expand([each], ["when"]) for each in as_tables(entry.extras.get("then", []))]
    if math.prod(map(len, later)) > MOST_TRIALS:
        raise InputError(f"`then` has over {MOST_TRIALS:,} points. Shorten its lists.")
    if any(points[0].only.wanted for points in later):
        raise InputError("`only` limits a whole chain. Move it out of `then`.")
    chains = []
    for entries in itertools.product([entry], *later):
        steps: list[DataStep] = []
        for each in entries:
            steps.append(_step(each, steps[-1].choice.when if steps else "train", home, sweep))
        chains.append(NoiseChain(entry, _chain_choice(entries, steps), tuple(steps)))
    return chains


def _step(entry: Entry, previous: When, home: Path, sweep: Path) -> DataStep:
    target = relative_to(entry.target, home) if isinstance(entry.target, str) else entry.target
    if not isinstance(target, str | Noise):
        raise InputError("It is no noise. Give a name, FILE.py[:NAME] or a noisygraph.Noise.")
    noise = find_noise(target)
    identity = Identity.of(noise.name, noise.version, to_spec(target), _own_code(noise))
    configured = Configured.of(identity, noise.parse(entry.settings), home)
    # With a saved run as its victim, an attack is the same for every model.
    when = _when(entry, previous, noise.is_adaptive and "victim" not in entry.settings)
    rate = configured.settings.get("rate")
    choice = entry.choice(noise.name, rate if isinstance(rate, int | float) else None)
    files = with_relative_paths(sweep, configured.files)
    choice = choice.model_copy(update={"when": when, "versions": identity.versions, "files": files})
    step = Step(command="corrupt", name=identity.spec, options=entry.settings | configured.paths)
    job = Job(action="snapshot", step=step, files=configured.files)
    if when == "test" and previous != "test":
        choice = _prefixed(choice, TEST_TIME)
    elif when == "train" and noise.is_adaptive:
        choice = _prefixed(choice, "poisoning ")
    return DataStep(choice, entry.seed, job, ("corrupt", (configured.key, configured.settings)))


def _own_code(noise: Noise[Settings]) -> list[object]:
    if NOISES.get(noise.name) is noise:
        return []
    return [noise] if code_of(noise) else [noise.apply, noise.settings]


def _when(entry: Entry, previous: When, is_adaptive: bool) -> When:
    asked = entry.extras.get("when", "test" if is_adaptive else previous)
    if previous == "attack":
        raise InputError("An adaptive attack must end its chain. Put it last.")
    if asked not in (known := get_args(When)[:2]):
        raise unknown_name("value of when", asked, known)
    if asked == "train" and previous == "test":
        raise InputError("Noise at training time cannot follow noise at test time. Swap them.")
    return "train" if asked == "train" else "attack" if is_adaptive else "test"


def _prefixed(choice: Choice, prefix: str) -> Choice:
    return choice.model_copy(
        update={"label": prefix + choice.label, "family": prefix + choice.family}
    )


def _chain_choice(entries: Sequence[Entry], steps: Sequence[DataStep]) -> Choice:
    """The first entry's label names the whole chain, and later steps show only what varies."""
    parts = [step.choice for step in steps]
    if len(parts) == 1:
        return parts[0]
    varied = [part for entry, part in zip(entries, parts, strict=True) if entry.varying]
    along = varied[-1] if varied else None
    shown = parts
    if entries[0].label:
        named = parts[0].model_copy(update={"label": parts[0].family})
        first = parts[0] if entries[0].varying or "{" in entries[0].label else named
        shown = [first, *(part for part in varied if part is not parts[0])]
    return Choice(
        name="+".join(part.name for part in parts),
        label=" + ".join(part.label for part in shown),
        family=" + ".join(part.family if part is along else part.label for part in shown),
        setting=along.setting if along else None,
        value=along.value if along else None,
        when=parts[-1].when,
        versions={name: n for part in parts for name, n in (part.versions or {}).items()},
        files={file: sha256 for part in parts for file, sha256 in part.files.items()},
    )
