"""A new split of a clean snapshot."""

import re
from typing import Any

import numpy as np
from pydantic import JsonValue

from noisygraph.snapshots.graph import SPLIT_NAMES, Graph
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.schemes import Links, parse_scheme
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splits import restore_links
from noisygraph.snapshots.storage import SnapshotLike, load, save_if_asked
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike, check_writable
from noisygraph.snapshots.support.settings import check_seed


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
    name = scheme.strip().lower()
    method, seed = parse_scheme(name, settings), check_seed(seed)
    if out is not None:
        check_writable(out, force)
    parent = load(snapshot)
    step = Step(command="split", name=name, seed=seed, options=method.model_dump(mode="json"))
    later = [earlier for earlier in parent.provenance.recipe if earlier.alters_data]
    if later or parent.is_noisy:
        raise _too_late(parent, step, later)

    graph = method.apply(restore_links(parent.graph), np.random.default_rng(seed))
    notes = _sizes(graph)
    if parent.graph.links is not None and not isinstance(method, Links):
        notes["restored_edges"] = graph.num_edges - parent.graph.num_edges
    step = step.model_copy(update={"notes": notes})
    suffix = "split" + "-".join(re.findall(r"[\d.]+", name)) if ":" in name else name
    child = parent.derive(graph, step, f"{suffix}-seed{seed}" if seed else suffix)
    return save_if_asked(child, out, force)


def _sizes(graph: Graph) -> dict[str, JsonValue]:
    if graph.links is None:
        unit, parts = "nodes", graph.split
    else:
        unit, parts = "links", graph.links.split[graph.links.is_edge]
    counts = zip(SPLIT_NAMES[:3], np.bincount(parts, minlength=3).tolist(), strict=False)
    return {f"{part}_{unit}": count for part, count in counts if count or unit == "nodes"}


def _too_late(snapshot: Snapshot, asked: Step, later: list[Step]) -> InputError:
    from noisygraph.recipes.commands import split_first

    cause = "is noisy, and a new split would undo most of its label noise"
    if later and all(step.command == "clean" for step in later):
        cause = "was cleaned with labels that a new split would put among its test labels"
    return InputError(
        f"{snapshot.name} {cause}. Split the snapshot that it was made from (CLEAN), then repeat "
        f"the later steps: {split_first(asked, later)}"
    )
