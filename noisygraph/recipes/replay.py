"""A recipe as calls of the public functions.

A manifest may come from anyone. Its steps can name only the built-in functions, sources and
noises, only plain files under `raw`, and no option that is a path or that writes.
"""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import noisygraph
from noisygraph.builders.sources import SOURCES
from noisygraph.noisegen.registry import NOISES
from noisygraph.snapshots.provenance import Provenance, Source, Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import checksum
from noisygraph.snapshots.support.progress import track

_FILE_ROLES = {
    "amazon": ("reviews", "meta"),
    "npz": ("file",),
    "shop": ("reviews", "products"),
    "tables": ("nodes", "edges"),
}
_NEVER_SETTINGS = {"force", "name", "noise", "out", "raw", "scheme", "seed", "snapshot"}


class ReplayError(InputError):
    """A recipe that noisygraph cannot run by itself. The message is the reason, as a clause."""


@dataclass(frozen=True)
class Call:
    """One step, checked and ready to run."""

    step: Step
    function: str
    """Its name in `noisygraph`."""
    subject: dict[str, str] = field(default_factory=dict)
    """The argument that names the source, the scheme or the noise."""
    files: dict[str, str] = field(default_factory=dict)
    """File names by option. "raw" names the folder itself."""

    def arguments(self, raw: Path) -> dict[str, Any]:
        """Every keyword argument. A step after the first also takes the snapshot before it."""
        paths = {role: (raw / file).as_posix() for role, file in self.files.items()}
        seed = {} if self.step.seed is None else {"seed": self.step.seed}
        return self.subject | paths | seed | self.step.options


def plan(history: Provenance) -> list[Call]:
    """The calls that make a snapshot, or a `ReplayError`."""
    builds = [step.command == "build" for step in history.recipe]
    if builds[:1] != [True] or any(builds[1:]):
        raise ReplayError("its recipe does not start from one source")
    for source in history.sources:
        if not _is_plain_name(source.file):
            raise ReplayError(f"its source {source.file!r:.60} is not a plain file name")
    calls = [call_of(step, history.sources) for step in history.recipe]
    for call in calls:
        _check_options(call)
    return calls


def replay(history: Provenance, raw: Path) -> Snapshot:
    """Make a snapshot again, from sources that must match their recorded checksums."""
    first, *later = plan(history)
    for source in history.sources:
        _check_source(source, raw, first.step)
    snapshot = _run(first, raw)
    for call in track(later, "Replaying the recipe"):
        snapshot = _run(call, raw, snapshot)
    return snapshot


def call_of(step: Step, sources: Sequence[Source] = ()) -> Call:
    """The call that runs one step, or a `ReplayError`. Only a build reads `sources`."""
    match step.command, step.name:
        case "split", scheme:
            return Call(step, "split", {"scheme": scheme})
        case "corrupt", noise if noise in NOISES:
            return Call(step, "corrupt", {"noise": noise})
        case "clean", "audit":
            return Call(step, "audit")
        case "build", "planted":
            return Call(step, "planted")
        case "build", name if name in SOURCES:
            return Call(step, "build", {"name": name}, {"raw": ""})
        case "build", name if name in _FILE_ROLES:
            files = {source.role: source.file for source in sources}
            if sorted(files) != sorted(_FILE_ROLES[name]):
                raise ReplayError(f"its sources are not the files that `build {name}` reads")
            return Call(step, f"build_{name}", files=files)
        case "build", "pyg" | "networkx":
            raise ReplayError(f"it was made by from_{step.name}, from a graph held in memory")
    kind = {"corrupt": "noise", "clean": "cleaning"}.get(step.command, "source")
    raise ReplayError(f"the {kind} {step.name!r:.60} is not part of this release of noisygraph")


def _is_plain_name(file: str) -> bool:
    return file not in ("", "..") and "\0" not in file and PureWindowsPath(file).name == file


def _check_options(call: Call) -> None:
    parameters = inspect.signature(getattr(noisygraph, call.function)).parameters
    paths = {name for name, parameter in parameters.items() if "Path" in str(parameter.annotation)}
    for name in call.step.options:
        if name in paths | _NEVER_SETTINGS or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise ReplayError(f"its recipe holds the option {name!r:.60}, which is not a setting")


def _check_source(source: Source, raw: Path, step: Step) -> None:
    file = raw / source.file
    if not file.is_file():
        fetch = f", or run `noisygraph download {step.name}`" if step.name in SOURCES else ""
        raise InputError(f"{file} is missing. Pass the folder that holds it as --raw{fetch}.")
    if checksum(file) != source.sha256:
        raise InputError(
            f"{file} is not the file that the snapshot was built from. "
            f"Use the copy whose SHA-256 is {source.sha256:.64}."
        )


def _run(call: Call, raw: Path, *previous: Snapshot) -> Snapshot:
    try:
        return _maker(call)(*previous, **call.arguments(raw))
    except (ArithmeticError, LookupError, MemoryError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ReplayError(f"`{call.step.command} {call.step.name}` failed ({cause})") from error


def _maker(call: Call) -> Callable[..., Snapshot]:
    if call.function == "audit":
        # `audit` itself cleans only into a folder, and ranks the suspects as well.
        from noisygraph.auditing.cleaning import cleaned

        return cleaned
    function: Callable[..., Snapshot] = getattr(noisygraph, call.function)
    return function
