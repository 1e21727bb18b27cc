"""The folder of a sweep or of a search: one small file for each finished job.

Files appear whole and are named by what went into them, so a kill loses only the jobs that were
running, and a reader needs no lock.
"""

import json
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from pydantic import ValidationError

from noisygraph.experiments.records import Outcome, ResolvedPlan
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.folders import (
    MANIFEST,
    PARTIAL,
    PathLike,
    as_path,
    folder_kind,
    write_manifest,
)
from noisygraph.snapshots.support.outputs import check_output, write_folder

FORMAT_VERSION = 2


class Folder:
    """Reads and writes what jobs leave behind. It may not exist yet."""

    def __init__(self, path: PathLike, kind: str) -> None:
        self.path, self.kind = as_path(path).resolve(), kind
        self._hashes: dict[str, str] = {}

    @classmethod
    def open(cls, path: PathLike, kind: str) -> Self:
        """An existing folder of this kind."""
        if (found := folder_kind(path)) != kind:
            raise InputError(f"{path} holds a {found}, not a {kind}. Name another folder.")
        # `read_manifest` would walk the folder, which a running sweep changes under it.
        if _json(as_path(path) / MANIFEST)["format_version"] > FORMAT_VERSION:
            raise InputError(f"A later release wrote {path}. Upgrade noisygraph.")
        return cls(path, kind)

    @classmethod
    def claim(cls, path: PathLike, kind: str, inputs: Collection[object] = ()) -> Self:
        """A folder to write to: new, empty, or of this kind. Nothing is written yet."""
        if (as_path(path) / MANIFEST).exists():
            return cls.open(path, kind)
        check_output(path, kind, force=False, inputs=inputs)
        return cls(path, kind)

    def create(self) -> None:
        if (self.path / MANIFEST).exists():
            return
        try:
            with write_folder(self.path, self.kind, force=False) as staged:
                write_manifest(staged, self.kind, FORMAT_VERSION, {})
        except (InputError, OSError):
            if not (self.path / MANIFEST).exists():  # Otherwise another process was first.
                raise
            self.open(self.path, self.kind)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other sweeps out, and clear away the half-written files of a killed one."""
        self.create()
        lock = FileLock(self.path / ".lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another sweep is running in {self.path}. Wait for it, or choose another `out`."
            ) from None
        try:
            for leftover in self.path.glob(f"snapshots/{PARTIAL}*"):
                shutil.rmtree(leftover, ignore_errors=True)
            yield
        finally:
            lock.release()

    def snapshot(self, key: str) -> Path:
        return self.path / "snapshots" / key

    def weights(self, key: str) -> Path:
        return self.path / "weights" / f"{key}.safetensors"

    def predictions(self, key: str) -> Path:
        return self.path / "predictions" / f"{key}.npz"

    def content_hash(self, key: str) -> str | None:
        """The content hash of the cached snapshot, or None."""
        if key not in self._hashes and (manifest := _json(self.snapshot(key) / MANIFEST)):
            self._hashes[key] = manifest["content_hash"]
        return self._hashes.get(key)

    def outcome(self, key: str) -> Outcome | None:
        """A stored outcome. One that a power cut left unreadable counts as not run."""
        with suppress(FileNotFoundError, ValidationError):
            return Outcome.from_json(self._result(key).read_bytes())
        return None

    def store(self, key: str, outcome: Outcome) -> None:
        write_whole(self._result(key), outcome.to_json())

    def sources(self) -> dict[str, list[str]]:
        """The checksums of each named source's raw files, when they were last seen."""
        return dict(self._state().get("sources", {}))

    def plan_names(self) -> list[str]:
        return sorted(file.stem for file in self.path.glob("plans/*.json"))

    def plan(self, name: str | None = None) -> ResolvedPlan:
        """A plan that was run here: by default, the latest."""
        if (name := name or self._state().get("plan")) is None:
            raise InputError(f"No plan has started in {self.path} yet. Run `noisygraph sweep`.")
        if name not in self.plan_names():
            raise unknown_name("plan", name, self.plan_names())
        try:
            return ResolvedPlan.model_validate_json(self._plan(name).read_bytes())
        except ValidationError:
            raise InputError(f"{self._plan(name)} is damaged. Run the sweep again.") from None

    def begin(self, name: str, plan: ResolvedPlan, sources: dict[str, list[str]]) -> None:
        write_whole(self._plan(name), plan.model_dump_json(exclude_defaults=True).encode())
        state = {"plan": name, "sources": sources}
        write_whole(self.path / "state.json", json.dumps(state).encode())

    def _state(self) -> dict[str, Any]:
        return _json(self.path / "state.json")

    def _plan(self, name: str) -> Path:
        return self.path / "plans" / f"{name}.json"

    def _result(self, key: str) -> Path:
        return self.path / "results" / f"{key}.json"


def _json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise InputError(f"{file} is damaged. Delete it, and run the sweep again.") from None


def write_whole(file: Path, content: bytes) -> None:
    """Write one of a sweep's own files, so that a reader never sees part of it."""
    file.parent.mkdir(exist_ok=True)
    partial = file.with_name(f"{PARTIAL}{uuid.uuid4().hex}")
    partial.write_bytes(content)
    partial.replace(file)
