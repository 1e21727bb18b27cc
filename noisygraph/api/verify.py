"""Checking a snapshot, or a published folder of them."""

import os
from pathlib import Path
from typing import Any

from noisygraph.api.snapshot import GraphLike, is_pyg_data, load
from noisygraph.inspecting.checks import load_checked
from noisygraph.publishing import DATASET_KIND, DATASET_VERSION
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import SnapshotLike
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import (
    MANIFEST,
    PathLike,
    as_path,
    folder_kind,
    read_manifest,
)
from noisygraph.snapshots.support.progress import track


def verify(snapshot: GraphLike, *, rebuild: bool = False, raw: PathLike = "raw") -> dict[str, Any]:
    """Check a snapshot's checksums, content hash and ground truth.

    Args:
        snapshot: A snapshot, its folder, or a published folder.
        rebuild: Also replay the recipe, and compare the hashes. In a published folder, a snapshot
            whose recipe noisygraph cannot run is passed over, unless that is true of all.
        raw: The folder of the source files, for `rebuild`.

    Returns:
        `ok`, `name`, `content_hash`, `rebuilt` and the recipe's `steps`. For a published folder,
        `ok` and such a report for each of its `snapshots`; `not_rebuilt` gives the reason where
        one was passed over.

    Raises:
        InputError: At the first fault.

    Example:
        >>> ng.verify(ng.save(ng.planted(), "clean"), rebuild=True)["rebuilt"]
        True
    """
    if isinstance(snapshot, str | os.PathLike) and folder_kind(snapshot) == DATASET_KIND:
        result = _verify_dataset(as_path(snapshot), rebuild, as_path(raw))
    else:
        given = load(snapshot) if is_pyg_data(snapshot) else snapshot
        result = _verify_snapshot(given, rebuild, as_path(raw))
    reports = result.get("snapshots", [result])
    if reports and all("not_rebuilt" in report for report in reports):
        raise _cannot_rebuild(reports[0]["name"], reports[0]["not_rebuilt"])
    return result


def _verify_dataset(folder: Path, rebuild: bool, raw: Path) -> dict[str, Any]:
    manifest = read_manifest(folder, DATASET_KIND, DATASET_VERSION)
    # Unlike the listed folders, the files are known by now to lie inside this one.
    names = [name.rpartition("/")[0] for name in manifest["files"] if name.endswith(f"/{MANIFEST}")]
    reports = [
        {"folder": name, **_verify_snapshot(folder / name, rebuild, raw)}
        for name in track(names, "Verifying")
    ]
    found = [{key: report[key] for key in ("folder", "content_hash")} for report in reports]
    listed = manifest.get("snapshots")
    if not isinstance(listed, list) or sorted(listed, key=str) != sorted(found, key=str):
        raise InputError(f"{folder} holds other snapshots than it lists. Publish it again.")
    return {"ok": True, "snapshots": reports}


def _verify_snapshot(given: SnapshotLike, rebuild: bool, raw: Path) -> dict[str, Any]:
    snapshot = load_checked(given)
    obstacle = _rebuild(snapshot, raw) if rebuild else None
    return {
        "ok": True,
        "name": snapshot.name,
        "content_hash": snapshot.content_hash,
        "rebuilt": rebuild and not obstacle,
        **({"not_rebuilt": obstacle} if obstacle else {}),
        "steps": [
            step.model_dump(include={"command", "name", "portable"})
            for step in snapshot.provenance.recipe
        ],
    }


def _cannot_rebuild(name: str, reason: object) -> InputError:
    return InputError(f"{name!r} cannot be rebuilt: {reason}. Verify it without `rebuild`.")


def _rebuild(snapshot: Snapshot, raw: Path) -> str | None:
    """Replay the recipe and compare; or else return why noisygraph cannot run it."""
    from noisygraph.recipes.replay import ReplayError, plan, replay

    try:
        plan(snapshot.provenance)
    except ReplayError as reason:
        return str(reason)
    try:
        rebuilt = replay(snapshot.provenance, raw)
    except ReplayError as reason:
        raise _cannot_rebuild(snapshot.name, reason) from reason
    if rebuilt.content_hash == snapshot.content_hash:
        return None
    if local := [step.name for step in snapshot.provenance.recipe if not step.portable]:
        cause = f"The step {local[0]!r} repeats only with the same release, machine and threads."
    else:
        cause = "Every step repeats on any machine, so another recipe or release made this data."
    raise InputError(
        f"The recipe of {snapshot.name!r} gives the hash {rebuilt.content_hash}, not "
        f"{snapshot.content_hash}. {cause}"
    )
