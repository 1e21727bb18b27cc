"""Checking a snapshot, or a published folder of them."""

from pathlib import Path
from typing import Any

from noisygraph.inspecting.checks import load_checked
from noisygraph.publishing import DATASET_KIND, DATASET_VERSION
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import SnapshotLike
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import MANIFEST, PathLike, folder_kind, read_manifest
from noisygraph.snapshots.support.progress import track


def verify(
    snapshot: SnapshotLike, *, rebuild: bool = False, raw: PathLike = "raw"
) -> dict[str, Any]:
    """Check a snapshot's checksums, content hash and ground truth. A fault raises `InputError`.

    `rebuild` also replays the recipe from the source files in `raw`, and compares the hashes.
    For a published folder, the result holds one report for each of its `snapshots`.
    """
    if isinstance(snapshot, Snapshot) or folder_kind(snapshot) != DATASET_KIND:
        return _verify_snapshot(snapshot, rebuild, Path(raw))
    folder = Path(snapshot)
    manifest = read_manifest(folder, DATASET_KIND, DATASET_VERSION)
    # Unlike the listed folders, the files are known by now to lie inside this one.
    names = [name.rpartition("/")[0] for name in manifest["files"] if name.endswith(f"/{MANIFEST}")]
    reports = [
        {"folder": name, **_verify_snapshot(folder / name, rebuild, Path(raw))}
        for name in track(names, "Verifying")
    ]
    found = [{key: report[key] for key in ("folder", "content_hash")} for report in reports]
    listed = manifest.get("snapshots")
    if not isinstance(listed, list) or sorted(listed, key=str) != sorted(found, key=str):
        raise InputError(f"{folder} holds other snapshots than it lists. Publish it again.")
    return {"ok": True, "snapshots": reports}


def _verify_snapshot(given: SnapshotLike, rebuild: bool, raw: Path) -> dict[str, Any]:
    snapshot = load_checked(given)
    if rebuild:
        _rebuild(snapshot, raw)
    return {
        "ok": True,
        "name": snapshot.name,
        "content_hash": snapshot.content_hash,
        "rebuilt": rebuild,
        "steps": [
            step.model_dump(include={"command", "name", "portable"})
            for step in snapshot.provenance.recipe
        ],
    }


def _rebuild(snapshot: Snapshot, raw: Path) -> None:
    from noisygraph.recipes.replay import ReplayError, replay

    try:
        rebuilt = replay(snapshot.provenance, raw)
    except ReplayError as reason:
        raise InputError(
            f"{snapshot.name!r} cannot be rebuilt: {reason}. Verify it without --rebuild."
        ) from reason
    if rebuilt.content_hash == snapshot.content_hash:
        return
    if local := [step.name for step in snapshot.provenance.recipe if not step.portable]:
        cause = f"The step {local[0]!r} repeats only on the machine and thread count that ran it."
    else:
        cause = "Every step repeats on any machine, so another recipe or release made this data."
    raise InputError(
        f"The recipe of {snapshot.name!r} gives the hash {rebuilt.content_hash}, not "
        f"{snapshot.content_hash}. {cause}"
    )
