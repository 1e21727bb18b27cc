"""The one guard of every folder and file that we write, and the atomic writes behind it.

`force` replaces only an earlier output of the same kind that is still as we wrote it. Nothing
replaces an input, a folder around one, or anything that a person made or edited.
"""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import (
    MANIFEST,
    PARTIAL,
    PathLike,
    as_path,
    checksum,
    edited_files,
    files_in,
    folder_kind,
    is_ignored,
    parse_manifest,
    with_article,
)

FILE = "file"
"""The `kind` of an output that is a single file."""


def check_output(
    out: PathLike | None,
    kind: str,
    *,
    force: bool,
    inputs: Collection[object] = (),
    argument: str = "out",
) -> None:
    """Refuse an output that may not be written. Call it before long work, to fail early.

    Args:
        out: Where to write. None passes.
        kind: `FILE`, or the kind that the folder's manifest will state, such as "run".
        force: Whether an earlier, unedited output of this kind may be replaced.
        inputs: All that the command reads, and its other outputs. Paths and snapshots count,
            and other values are ignored.
        argument: The name under which the user gave `out`, for messages.
    """
    if out is None:
        return
    path = as_path(out)
    cause = _overlap(path, kind, inputs)
    taken = path.exists() and (kind == FILE or not path.is_dir() or bool(files_in(path)))
    if taken and not cause:
        cause = _file_fault(path) if kind == FILE else _folder_fault(path, kind, inputs)
    if cause:
        raise InputError(f"{path} {cause}. Choose another `{argument}`.")
    if taken and not force:
        raise InputError(
            f"{path} exists. Pass `force=True` to replace it, or choose another `{argument}`."
        )


@contextmanager
def write_folder(
    out: PathLike, kind: str, *, force: bool, inputs: Collection[object] = ()
) -> Iterator[Path]:
    """Yield an empty folder that becomes `out` when the block ends without an error."""
    check_output(out, kind, force=force, inputs=inputs)
    target = as_path(out).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # The working directory, or a folder that cannot be renamed, stays and has its files swapped.
    in_place = target.exists() and (
        Path.cwd().is_relative_to(target)
        or os.path.ismount(target)
        or not os.access(target.parent, os.W_OK)
    )
    beside = target if in_place else target.parent
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=beside) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        check_output(out, kind, force=force)
        if in_place:
            old.mkdir()
            _rename_all([*_moves(target, old), *reversed(_moves(new, target))])
        else:
            _rename_all([(target, old), (new, target)] if target.exists() else [(new, target)])


@contextmanager
def write_file(out: PathLike, *, force: bool, argument: str = "out") -> Iterator[Path]:
    """Yield a path to write, which becomes `out` when the block ends without an error.

    The file's checksum goes in a hidden file beside it, so that a later edit is noticed.
    """
    check_output(out, FILE, force=force, argument=argument)
    target = as_path(out).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=target.parent) as scratch:
        new = Path(scratch, target.name)
        yield new
        check_output(out, FILE, force=force, argument=argument)
        _record(new).write_text(checksum(new), encoding="ascii")
        _record(new).replace(_record(target))
        new.replace(target)


def _overlap(out: Path, kind: str, inputs: Collection[object]) -> str | None:
    target = out.resolve()
    for given in (as_path(one) for one in inputs if isinstance(one, str | os.PathLike)):
        if _is_within(given.resolve(), target) or _is_within(_named(given), target):
            return f"overlaps {given}, which this command also uses"
        if kind != FILE and _is_within(target, given.resolve()) and not _may_grow(given):
            return f"overlaps {given}, which this command also uses"
    return None


def _named(path: Path) -> Path:
    """The absolute path, without following a final symbolic link."""
    return path.parent.resolve() / path.name if path.is_symlink() else path.resolve()


def _is_within(path: Path, folder: Path) -> bool:
    """Whether `path` is inside `folder`, even on a disk that ignores letter case."""
    return path.is_relative_to(folder) or (
        folder.exists() and any(p.exists() and p.samefile(folder) for p in (path, *path.parents))
    )


def _may_grow(folder: Path) -> bool:
    """Whether outputs may go inside: in a sweep or a user's folder, but not a snapshot or run."""
    try:
        return not parse_manifest(folder)["files"]
    except InputError:
        return folder.is_dir()


def _folder_fault(folder: Path, kind: str, inputs: Collection[object]) -> str | None:
    try:
        manifest = parse_manifest(folder)
    except InputError:
        return "exists and noisygraph did not write it"
    if (found := folder_kind(folder)) != kind:
        return f"holds {with_article(found)}, which {with_article(kind)} never replaces"
    for given in inputs:  # A snapshot in memory has no path, but its folder may be this one.
        if all(getattr(given, key, "") == manifest.get(key) for key in ("name", "content_hash")):
            return "holds the snapshot that this command reads"
    if foreign := sorted(files_in(folder) - {MANIFEST, *manifest["files"]}):
        return f"holds {foreign[0]}, which noisygraph did not write there and never deletes"
    if edited := edited_files(folder):
        return f"holds {edited[0]}, which was edited since it was written and is never replaced"
    return None


def _file_fault(file: Path) -> str | None:
    record = _record(file.resolve())
    if not (file.is_file() and record.is_file()):
        return "exists and noisygraph did not write it, so it is never replaced"
    if record.read_bytes() != checksum(file).encode():
        return "was edited since it was written, so it is never replaced"
    return None


def _record(file: Path) -> Path:
    return file.with_name(f".{file.name}.noisygraph")


def _moves(source: Path, target: Path) -> list[tuple[Path, Path]]:
    """The manifest comes first, so that a folder has one only while it is whole."""
    names = sorted((path.name for path in source.iterdir()), key=lambda name: name != MANIFEST)
    return [(source / name, target / name) for name in names if not is_ignored(name)]


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Make all the moves, or none."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        raise
