"""Snapshots as a folder for the Hugging Face Hub or Zenodo."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from noisygraph.inspecting.checks import load_checked
from noisygraph.publishing import DATASET_KIND, DATASET_VERSION
from noisygraph.publishing.card import card
from noisygraph.publishing.croissant import croissant
from noisygraph.publishing.dataset import Dataset
from noisygraph.publishing.entry import Entry
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import SnapshotLike
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike, checksum, write_folder, write_manifest
from noisygraph.snapshots.support.progress import track


def publish(
    snapshots: SnapshotLike | Iterable[SnapshotLike],
    *,
    out: PathLike,
    title: str | None = None,
    license: str | None = None,
    credit: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Write one or more snapshots with a dataset card, pictures, Croissant metadata and checksums.

    Nothing is uploaded. The reviewer-product table and local paths are left out. The card names
    a licence only if `license` states one; `credit` adds to the credit that snapshots record.
    Returns `out`, and each snapshot's subfolder and content hash.
    """
    given = [snapshots] if isinstance(snapshots, Snapshot | str | os.PathLike) else list(snapshots)
    _check_inputs(given, Path(out))
    with write_folder(out, force) as folder:
        entries: list[Entry] = []
        for snapshot in track(given, "Publishing"):
            taken = [entry.folder for entry in entries]
            entries.append(Entry.write(load_checked(snapshot), folder, taken))
        _describe(Dataset(entries, title or entries[0].folder, license, credit), folder)
        listed = [{"folder": entry.folder, "content_hash": entry.content_hash} for entry in entries]
        write_manifest(folder, DATASET_KIND, DATASET_VERSION, {"snapshots": listed})
    return {"out": str(out), "snapshots": listed}


def _check_inputs(given: list[SnapshotLike], out: Path) -> None:
    if not given:
        raise InputError("There is nothing to publish. Name at least one snapshot.")
    # A published copy lacks the private table, so it must not take the original's place.
    if any(not isinstance(one, Snapshot) and Path(one).resolve() == out.resolve() for one in given):
        raise InputError(f"{out} is a snapshot to be published. Choose another --out.")


def _describe(dataset: Dataset, folder: Path) -> None:
    _write_text(folder / "README.md", card(dataset))
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    checksums = {file.relative_to(folder).as_posix(): checksum(file) for file in files}
    metadata = folder / "croissant.json"
    _write_text(metadata, json.dumps(croissant(dataset, checksums), indent=2) + "\n")
    checksums[metadata.name] = checksum(metadata)
    lines = (f"{digest}  {name}\n" for name, digest in checksums.items())
    _write_text(folder / "SHA256SUMS", "".join(lines))


def _write_text(file: Path, text: str) -> None:
    file.write_text(text, encoding="utf-8", newline="\n")
