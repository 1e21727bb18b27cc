"""Snapshots as a folder for the Hugging Face Hub or Zenodo."""

import dataclasses
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from noisygraph.api.snapshot import GraphLike, is_pyg_data, load
from noisygraph.inspecting.checks import load_checked
from noisygraph.publishing import DATASET_KIND, DATASET_VERSION
from noisygraph.publishing.card import card
from noisygraph.publishing.croissant import croissant
from noisygraph.publishing.dataset import Dataset
from noisygraph.publishing.entry import Entry
from noisygraph.publishing.licences import Licence, is_address
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import (
    PathLike,
    as_path,
    checksum,
    folder_kind,
    write_manifest,
)
from noisygraph.snapshots.support.outputs import write_folder
from noisygraph.snapshots.support.progress import track
from noisygraph.snapshots.withholding import Withholding


def publish(
    snapshots: GraphLike | Iterable[GraphLike],
    *,
    out: PathLike,
    title: str | None = None,
    license: str | None = None,
    credit: str | None = None,
    creator: str | None = None,
    url: str | None = None,
    min_word_users: int = 5,
    force: bool = False,
) -> dict[str, Any]:
    """Write snapshots with a dataset card, pictures, Croissant metadata and checksums.

    Nothing is uploaded. Display text, the reviewer-product table and local paths are left out,
    and so are the features and edges that could give away what one person wrote or bought.

    Args:
        snapshots: Snapshots or their folders, or a sweep's folder for all that its trials used.
        out: The folder to write.
        title: The card's title. By default, the first snapshot's name.
        license: The licence that you grant: an id such as "cc-by-4.0", an address or a sentence.
            Without it, none is stated.
        credit: Who made the source data. It adds to the credit that snapshots record.
        creator: Who publishes the folder.
        url: The address that the dataset will have.
        min_word_users: Of your own text, withhold each word that fewer reviewers (or nodes) used,
            all character n-grams and embeddings, and each co-purchase edge that rests on one
            buyer. 1 withholds nothing.
        force: Replace an earlier published folder in `out`.

    Returns:
        `out`, and under `snapshots` each one's `folder` and `content_hash`, with the counts of
        what was `withheld`, if anything, and `shows_baskets` if edges of one buyer remain.

    Example:
        >>> published = ng.publish(ng.planted(), out="public", license="cc0-1.0")
        >>> published["snapshots"][0]["folder"]
        'simulated'
    """
    is_one = isinstance(snapshots, Snapshot | str | os.PathLike) or is_pyg_data(snapshots)
    given: list[Any] = [snapshots] if is_one else list(cast(Iterable[GraphLike], snapshots))
    least = Withholding.parse({"min_word_users": min_word_users}).min_word_users
    if url is not None and not is_address(url):
        raise InputError(f"{url!r:.80} is not a web address. Start `url` with https://.")
    with write_folder(out, DATASET_KIND, force=force, inputs=given) as folder:
        entries: list[Entry] = []
        for name, one in track([pair for source in given for pair in _named(source)], "Publishing"):
            snapshot = load_checked(load(one) if is_pyg_data(one) else one)
            history = snapshot.provenance.model_copy(update={"name": name or snapshot.name})
            named = dataclasses.replace(snapshot, provenance=history)
            entries.append(Entry.write(named, folder, [entry.folder for entry in entries], least))
        if not entries:
            raise InputError("There is nothing to publish. Name at least one snapshot.")
        licence = Licence(license) if license else None
        _describe(
            Dataset(entries, title or entries[0].folder, licence, credit, creator, url), folder
        )
        listed = [{"folder": entry.folder, "content_hash": entry.content_hash} for entry in entries]
        write_manifest(folder, DATASET_KIND, DATASET_VERSION, {"snapshots": listed})
    return {"out": str(out), "snapshots": [_report(entry) for entry in entries]}


def _report(entry: Entry) -> dict[str, Any]:
    notes = {"withheld": entry.withheld, "shows_baskets": entry.shows_baskets}
    identity = {"folder": entry.folder, "content_hash": entry.content_hash}
    return identity | {name: note for name, note in notes.items() if note}


def _named(given: GraphLike) -> Iterable[tuple[str | None, GraphLike]]:
    """A sweep's snapshots under readable names, or a snapshot under its own."""
    if isinstance(given, str | os.PathLike) and folder_kind(given) == "sweep":
        from noisygraph.experiments.sharing import named_snapshots

        return named_snapshots(as_path(given)).items()
    return [(None, given)]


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
