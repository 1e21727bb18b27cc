"""A new split of a clean snapshot."""

from typing import Any

from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splitting import split_obstacle, split_snapshot, split_step
from noisygraph.snapshots.storage import SnapshotLike, load, save_if_asked
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.snapshots.support.outputs import check_output


def split(
    snapshot: SnapshotLike,
    *,
    scheme: str,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Snapshot:
    """Split a clean snapshot anew. Edges that an earlier split held out are first put back.

    | `scheme` | Settings |
    |---|---|
    | a ratio such as "1:1:8" | `stratified=False` |
    | "per-class" | `train=20`, `val=30` |
    | "public" | |
    | "scarce" | `share=0.01`, `test=None`, `stratified=True` |
    | "links" | `test=0.3`, `val=0.1`, `negatives=1` |
    """
    asked = split_step(scheme, settings, seed)
    check_output(out, "snapshot", force=force, inputs=[snapshot])
    parent = load(snapshot)
    if obstacle := split_obstacle(parent):
        from noisygraph.recipes.commands import split_first

        later = [step for step in parent.provenance.recipe if step.alters_data]
        raise InputError(
            f"{obstacle} Split the snapshot that it was made from (CLEAN), then repeat the later "
            f"steps: {split_first(asked, later)}"
        )
    return save_if_asked(split_snapshot(parent, scheme, settings, seed), out, force)
