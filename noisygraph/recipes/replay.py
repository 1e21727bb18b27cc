"""Making a snapshot again from its recipe.

A manifest may come from anyone. Its steps can name only the built-in sources and noises, only
plain files under `raw`, and only options that are settings.
"""

import inspect
from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath

from noisygraph.builders.registry import FILE_BUILDERS, settings_of
from noisygraph.builders.sources import SOURCES
from noisygraph.noisegen.registry import NOISES
from noisygraph.recipes.steps import PLANTED, run_step
from noisygraph.snapshots.planted import planted
from noisygraph.snapshots.provenance import Provenance, Source, Step
from noisygraph.snapshots.schemes import parse_scheme
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import checksum
from noisygraph.snapshots.support.progress import track
from noisygraph.snapshots.withholding import WITHHOLD_TEXT, Withholding

# An audit's other options name a model or a user's file, which the recipe does not hold.
_CLEANING_OPTIONS = ("device", "all_labels", "settings")


class ReplayError(InputError):
    """A recipe that noisygraph cannot run by itself. The message is the reason, as a clause."""


def plan(history: Provenance) -> list[tuple[Step, Sequence[Source]]]:
    """Each step, checked and brought up to date, with the files that it reads; or `ReplayError`."""
    builds = [step.command == "build" for step in history.recipe]
    if builds[:1] != [True] or any(builds[1:]):
        raise ReplayError("its recipe does not start from one source")
    for step in history.recipe:
        allowed = _option_names(step)
        if unknown := [name for name in step.options if name not in allowed]:
            raise ReplayError(f"its recipe holds {unknown[0]!r:.60}, which is not a setting")
    first, *later = history.recipe
    steps = [_planned_build(first, history.sources), *((step, _files_of(step)) for step in later)]
    for source in (source for _, sources in steps for source in sources):
        if not _is_plain_name(source.file):
            raise ReplayError(f"its source {source.file!r:.60} is not a plain file name")
    return steps


def replay(history: Provenance, raw: Path) -> Snapshot:
    """Make a snapshot again, from files in `raw` that must match their recorded checksums."""
    steps = plan(history)
    for step, sources in steps:
        for source in sources:
            _check_source(source, raw, step)
    build, sources = steps[0]
    snapshot = _run(_with_local_encoder(build, raw), sources, raw, None)
    for step, sources in track(steps[1:], "Replaying the recipe"):
        snapshot = _run(step, sources, raw, snapshot)
    return snapshot


def named_files(step: Step, sources: Sequence[Source]) -> dict[str, str]:
    """The files that a step is given, by argument. A named source finds its own."""
    is_named = step.command == "build" and step.name in SOURCES
    return {} if is_named else {source.role: source.file for source in sources}


def _option_names(step: Step) -> Collection[str]:
    """The options that a step may have, or a `ReplayError` if the step cannot run at all."""
    match step.command, step.name:
        case "build", "pyg" | "networkx":
            raise ReplayError(f"it was made by from_{step.name}, from a graph held in memory")
        case "build", name if name == PLANTED:
            return inspect.signature(planted).parameters.keys() - {"seed"}
        case "build", name if name in SOURCES or name in FILE_BUILDERS:
            return settings_of(name).model_fields
        case "split", scheme:
            try:
                return type(parse_scheme(scheme, {})).model_fields
            except InputError:
                pass
        case "corrupt", _ if step.options.get("victim") is not None:
            raise ReplayError("it attacks a trained model, which the recipe does not hold")
        case "corrupt", noise if noise in NOISES:
            return set(NOISES[noise].settings.model_fields) - {"victim_model"}  # It names code.
        case "clean", "audit":
            for name in step.options.keys() & {"model", "probabilities", "decisions"}:
                raise ReplayError(f"its cleaning used the user's {name}, which it does not hold")
            return _CLEANING_OPTIONS
        case "publish", name if name == WITHHOLD_TEXT:
            return Withholding.model_fields
    kind = {"build": "source", "corrupt": "noise", "clean": "cleaning"}.get(step.command, "step")
    raise ReplayError(f"the {kind} {step.name!r:.60} is not part of this release of noisygraph")


def _planned_build(step: Step, sources: Sequence[Source]) -> tuple[Step, Sequence[Source]]:
    if step.name == PLANTED:
        return step, ()
    builder = FILE_BUILDERS.get(step.name)
    if builder and sorted(source.role for source in sources) != sorted(builder.roles):
        raise ReplayError(f"its sources are not the files that `build {step.name}` reads")
    options = {**settings_of(step.name).former_defaults, **step.options}
    return step.model_copy(update={"options": options}), sources


def _files_of(step: Step) -> list[Source]:
    """A noise records a file by its name among the options, and its checksum among the notes."""
    roles = NOISES[step.name].file_settings if step.command == "corrupt" else ()
    return [
        Source(
            role=role,
            file=str(step.options.get(role)),
            sha256=str(step.notes.get(f"{role}_sha256")),
        )
        for role in roles
    ]


def _is_plain_name(file: str) -> bool:
    return file not in ("", "..") and "\0" not in file and PureWindowsPath(file).name == file


def _check_source(source: Source, raw: Path, step: Step) -> None:
    file = raw / source.file
    if not file.is_file():
        fetch = f", or run `noisygraph download {step.name}`" if step.name in SOURCES else ""
        raise InputError(f"{file} is missing. Pass the folder that holds it as `raw`{fetch}.")
    if checksum(file) != source.sha256:
        raise InputError(
            f"{file} is not the file that the snapshot was built from. "
            f"Use the copy whose SHA-256 is {source.sha256:.64}."
        )


def _with_local_encoder(build: Step, raw: Path) -> Step:
    """A manifest must not make us download a model, so the encoder is a folder in `raw`."""
    if (encoder := build.options.get("encoder")) is None:
        return build
    name = str(encoder).rpartition("/")[2]
    if not (_is_plain_name(name) and (raw / name).is_dir()):
        raise InputError(
            f"The snapshot was built with the encoder {encoder!r:.60}, which a replay does not "
            f"download. Save that model in {raw}, as the folder {name!r:.60}."
        )
    return build.model_copy(update={"options": build.options | {"encoder": str(raw / name)}})


def _run(step: Step, sources: Sequence[Source], raw: Path, parent: Snapshot | None) -> Snapshot:
    try:
        return run_step(step, parent, raw=raw, files=named_files(step, sources))
    except (ArithmeticError, LookupError, MemoryError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ReplayError(f"`{step.command} {step.name}` failed ({cause})") from error
