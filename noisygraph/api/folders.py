"""A check on the folders that one call reads and writes."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import SnapshotLike
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike, check_writable


def check_outputs(snapshot: SnapshotLike, outs: Mapping[str, PathLike | None], force: bool) -> None:
    """Refuse outputs, named by option, that are not writable or would alter the input."""
    targets = {option: out for option, out in outs.items() if out is not None}
    source = {} if isinstance(snapshot, Snapshot) else {"the snapshot": snapshot}
    paths = {name: Path(path).resolve() for name, path in {**source, **targets}.items()}
    for (first, one), (second, other) in combinations(paths.items(), 2):
        if one.is_relative_to(other) or other.is_relative_to(one):
            raise InputError(f"{second} overlaps {first}. Give {second} a folder of its own.")
    for option, out in targets.items():
        try:
            check_writable(out, force)
        except InputError as error:
            raise InputError(str(error).replace("another --out", f"another {option}")) from None
