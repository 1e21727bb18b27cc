"""The manifest, which says what a folder of ours holds and lets every file be checked."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from noisygraph.snapshots.support.errors import InputError

PathLike = str | os.PathLike[str]

MANIFEST = "manifest.json"
PARTIAL = ".partial-"
"""The start of the name of a file or folder that is still being written."""
_FORMAT_PREFIX = "noisygraph/"
_IGNORED = re.compile(rf"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|\..*\.noisygraph|\{PARTIAL}.*")


def as_path(path: PathLike) -> Path:
    """A user's path, with `~` expanded."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's method raises for "~$a.xlsx".


def checksum(file: PathLike) -> str:
    """The SHA-256 of a file, in hex."""
    with as_path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def write_manifest(folder: Path, kind: str, version: int, fields: Mapping[str, object]) -> None:
    """Describe a finished folder: its kind, `fields`, and the checksum of every file in it."""
    manifest = {
        "format": _FORMAT_PREFIX + kind,
        "format_version": version,
        **fields,
        "files": {name: checksum(folder / name) for name in sorted(files_in(folder))},
    }
    manifest["manifest_checksum"] = _digest(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def folder_kind(folder: PathLike) -> str:
    """What a folder of ours holds: "snapshot", "run" and so on."""
    return str(parse_manifest(as_path(folder))["format"]).removeprefix(_FORMAT_PREFIX)


def read_manifest(
    folder: PathLike,
    kind: str,
    version: int,
    optional: Collection[str] = (),
    editable: Collection[str] = (),
) -> dict[str, Any]:
    """Read a manifest and check every checksum.

    `optional` files may have been deleted. `editable` ones are for people, and are not checked.
    """
    manifest = parse_manifest(folder := as_path(folder))
    if (found := folder_kind(folder)) != kind:
        raise InputError(
            f"{folder} holds {with_article(found)}, not {with_article(kind)}. "
            f"Name {with_article(kind)} folder."
        )
    if manifest["format_version"] > version:
        raise InputError(
            f"{folder} has format version {manifest['format_version']}, and this release reads "
            f"up to {version}. Upgrade noisygraph."
        )
    fix = "Copy the folder again, or make it anew."
    if manifest.pop("manifest_checksum", None) != _digest(manifest):
        raise InputError(f"{folder / MANIFEST} has changed since it was written. {fix}")
    present = files_in(folder)
    for name, expected in list(manifest["files"].items()):
        if name in editable:
            continue
        if name not in present:
            if name not in optional:
                raise InputError(f"{folder / name} is missing. {fix}")
            del manifest["files"][name]
        elif checksum(folder / name) != expected:
            raise InputError(f"{folder / name} has changed since it was written. {fix}")
    return manifest


def edited_files(folder: Path) -> list[str]:
    """Those of a folder's files, or else its manifest, that differ from their checksums."""
    manifest = parse_manifest(folder)
    if manifest.pop("manifest_checksum", None) != _digest(manifest):
        return [MANIFEST]
    listed = sorted(files_in(folder) & manifest["files"].keys())
    return [name for name in listed if checksum(folder / name) != manifest["files"][name]]


def with_article(kind: str) -> str:
    return f"{'an' if kind.startswith(tuple('aeiou')) else 'a'} {kind}"


def parse_manifest(folder: Path) -> dict[str, Any]:
    """The manifest, with no check of the files."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Check the path.")
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} has no {MANIFEST}. Name a folder that noisygraph wrote.")
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
    except (ValueError, RecursionError):
        manifest = {}
    match manifest:
        case {"format": str(name), "format_version": int(), "files": dict()}:
            if name.startswith(_FORMAT_PREFIX):
                return manifest
    raise InputError(
        f"{folder / MANIFEST} is damaged, or noisygraph did not write it. "
        "Copy the folder again, or name another."
    )


def files_in(folder: Path) -> set[str]:
    """The files and links in a folder, but for those that `is_ignored`."""
    paths = (p.relative_to(folder) for p in folder.rglob("*") if p.is_symlink() or not p.is_dir())
    return {path.as_posix() for path in paths if not any(map(is_ignored, path.parts))}


def is_ignored(name: str) -> bool:
    """Whether a file manager or one of our own writes left this file or folder behind."""
    return _IGNORED.fullmatch(name) is not None


def _digest(manifest: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(manifest).encode()).hexdigest()
