"""The one way to run a `Step`, for a replay and for a sweep's workers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from noisygraph.builders.registry import RAW, build_source
from noisygraph.noisegen.noise import apply_noise
from noisygraph.noisegen.registry import find_noise
from noisygraph.snapshots.planted import planted
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splitting import split_snapshot
from noisygraph.snapshots.withholding import Withholding, withhold_text

PLANTED = "planted"


def run_step(
    step: Step,
    parent: Snapshot | None = None,
    *,
    raw: Path = Path("raw"),
    files: Mapping[str, str] | None = None,
) -> Snapshot:
    """The snapshot that a step makes. The step is trusted: it may name a user's Python file.

    Args:
        step: Its options may be incomplete, or text.
        parent: The snapshot before it. Only a build has none.
        raw: The folder of input files.
        files: The name of each input file in `raw`, by the argument or setting that takes it.
    """
    seed = step.seed or 0
    options: dict[str, Any] = dict(step.options)
    paths = {role: raw / file for role, file in (files or {}).items()}
    match step.command, parent:
        case "build", None if step.name == PLANTED:
            return planted(seed=seed, **options)
        case "build", None:
            return build_source(step.name, {RAW: raw} | paths, options, seed)
        case "split", Snapshot():
            return split_snapshot(parent, step.name, options, seed)
        case "corrupt", Snapshot():
            noise = find_noise(step.name)
            return apply_noise(parent, noise, noise.parse(options | paths), seed)
        case "clean", Snapshot():
            from noisygraph.auditing.cleaning import cleaned  # It imports torch.

            return cleaned(parent, seed=seed, **options)
        case "publish", Snapshot():
            return withhold_text(parent, Withholding.parse(options))
    raise ValueError(f"A recipe has one build, at its start. It cannot {step.command} here.")
