"""A new split of a clean snapshot."""

from typing import Any

from noisygraph.api.snapshot import GraphLike, load
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splitting import split_obstacle, split_snapshot, split_step
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.snapshots.support.outputs import check_output


def split(
    snapshot: GraphLike,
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
    | "inductive" | `train=0.1`, `val=0.1`, `test=0.2`, `stratified=False`, `keep=False` |
    | "links" | `test=0.3`, `val=0.1`, `negatives=1` |

    Args:
        snapshot: A clean snapshot, its folder, or a PyG `Data`.
        scheme: One of the schemes above.
        seed: Draws the split. Of several public splits, seed i takes split i.
        out: A folder to save the result in.
        force: Replace an earlier snapshot in `out`.
        **settings: The scheme's settings.

    Returns:
        The snapshot with its new split.

    Example:
        >>> resplit = ng.split(ng.planted(), scheme="6:2:2", stratified=True)
        >>> len(resplit.graph.labelled(ng.Split.TRAIN))
        180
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
