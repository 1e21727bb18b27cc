"""What tells one model's or noise's results from another's: its code, files and settings."""

import base64
import os
import pickle
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from noisygraph.experiments.records import digest
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import MANIFEST, checksum
from noisygraph.snapshots.support.plugins import code_of
from noisygraph.snapshots.support.settings import Settings

PICKLED = "pickled "


@dataclass(frozen=True)
class Identity:
    """The code of a model or a noise."""

    name: str
    spec: str
    """The name or text from which a worker loads it."""
    versions: dict[str, int]
    """Its version under its name, if it is built in."""
    fingerprints: tuple[str, ...]
    files: dict[str, str]
    """The checksum of each of the user's files, by path."""

    @classmethod
    def of(cls, name: str, version: int, spec: str, own_code: Iterable[object]) -> "Identity":
        """`own_code` holds the user's classes and functions, and is empty for a built-in one."""
        codes = [code_of(each) for each in own_code]
        # Code that no file identifies gets a random key, so it never matches a stored result.
        fingerprints = [code.fingerprint if code else uuid.uuid4().hex for code in codes]
        files = {file: sha256 for code in codes if code for file, sha256 in code.files.items()}
        versioned = name if version == 1 else f"{name}@{version}"
        return cls(versioned, spec, {} if codes else {name: version}, tuple(fingerprints), files)


@dataclass(frozen=True)
class Configured:
    """A model or a noise with its settings, cut in two: what is stored, and what is local."""

    spec: str
    key: tuple[str, ...]
    """Its name and version, then the fingerprints of the user's code and files."""
    settings: dict[str, Any]
    """Every setting. A file is given by its name alone."""
    paths: dict[str, str]
    """The settings that are files, with their whole paths."""
    files: dict[str, str]

    @classmethod
    def of(cls, identity: Identity, settings: Settings, home: Path) -> "Configured":
        paths = {
            key: home / Path(value).expanduser()
            for key, value in settings
            if isinstance(value, PurePath)
        }
        checksums = file_checksums(paths.values())
        return cls(
            identity.spec,
            (identity.name, *identity.fingerprints, *checksums.values()),
            settings.model_dump(mode="json") | {key: path.name for key, path in paths.items()},
            {key: str(path) for key, path in paths.items()},
            identity.files | checksums,
        )

    @property
    def method(self) -> str:
        """The name that a model's results are stored under."""
        name, *fingerprints = self.key
        return f"{name}:{digest(*fingerprints)}" if fingerprints else name


def file_checksums(paths: Iterable[Path]) -> dict[str, str]:
    """Each file's checksum, by path. That of a folder, such as a run, is its manifest's."""
    files = [path / MANIFEST if path.is_dir() else path for path in paths]
    for file in files:
        if not file.is_file():
            raise InputError(f"{file} does not exist. Check the path.")
    return {str(file): checksum(file) for file in files}


def with_relative_paths(folder: Path, files: Mapping[str, str]) -> dict[str, str]:
    """`files` by their paths from `folder`, so that a project can be moved as a whole."""
    relative = {}
    for file, sha256 in files.items():
        with suppress(ValueError):  # On Windows, no path leads to another drive.
            relative[Path(os.path.relpath(file, folder)).as_posix()] = sha256
    return relative


def to_spec(target: object) -> str:
    """Text that gives a worker this model or noise, even if a notebook defined it."""
    if isinstance(target, str):
        return target
    import cloudpickle  # type: ignore[import-untyped]

    try:
        return PICKLED + base64.b64encode(cloudpickle.dumps(target)).decode()
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"It cannot be sent to a worker ({error}). Put it in a file.") from None


def from_spec(spec: str) -> Any:
    """Undo `to_spec`. It runs code, so `spec` comes from a job and never from a folder."""
    if spec.startswith(PICKLED):
        return pickle.loads(base64.b64decode(spec.removeprefix(PICKLED)))
    return spec
