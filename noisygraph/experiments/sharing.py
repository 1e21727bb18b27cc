"""A sweep's snapshots, under names that a person can read."""

import re
from pathlib import Path

from noisygraph.experiments.folder import Folder
from noisygraph.experiments.records import Cell
from noisygraph.snapshots.support.folders import PathLike


def named_snapshots(sweep: PathLike) -> dict[str, Path]:
    """The stored snapshots that the trials of all its plans used, as in "cora-fdgn-30-seed1"."""
    folder, named, seen = Folder.open(sweep, "sweep"), dict[str, Path](), set[str | None]([None])
    cells = [cell for name in folder.plan_names() for cell in folder.plan(name).cells]
    for cell in sorted(cells, key=lambda cell: cell.noise.when != "train"):
        for seed, chain in cell.snapshots.items():
            for key in (cell.training_snapshot(seed), chain[-1]):
                if (content_hash := folder.content_hash(key)) not in seen:
                    seen.add(content_hash)
                    name = _name(cell, seed, key)
                    named[f"{name}-{key[:6]}" if name in named else name] = folder.snapshot(key)
    return named


def _name(cell: Cell, seed: int, key: str) -> str:
    words = list(cell.condition)
    if cell.attacks or key != cell.snapshots[seed][-1]:  # Part of its noise is still to come.
        words[2] = f"before {cell.noise.label}"
    if len(set(cell.snapshots.values())) > 1:
        words.append(f"seed{seed}")
    return "-".join(re.findall(r"[a-z0-9]+", " ".join(words).lower()))[:120] or "snapshot"
