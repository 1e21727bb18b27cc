"""A new split of a clean snapshot, as a step of its recipe."""

import re
from collections.abc import Mapping

import numpy as np
from pydantic import JsonValue

from noisygraph.snapshots.graph import SPLIT_NAMES, Graph
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.schemes import Links, parse_scheme
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splits import restore_links
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import check_seed


def split_step(scheme: str, settings: Mapping[str, object], seed: int) -> Step:
    """The recipe's step for a split, with its scheme, settings and seed checked."""
    name = scheme.strip().lower()
    options = parse_scheme(name, settings).model_dump(mode="json")
    return Step(command="split", name=name, seed=check_seed(seed), options=options)


def split_obstacle(snapshot: Snapshot) -> str | None:
    """Why a snapshot can no longer be split, or None."""
    later = {step.command for step in snapshot.provenance.recipe if step.alters_data}
    if later == {"clean"}:
        cause = "was cleaned with labels that a new split would put among its test labels"
    elif later or snapshot.is_noisy:
        cause = "is noisy, and a new split would undo most of its label noise"
    else:
        return None
    return f"{snapshot.name} {cause}."


def split_snapshot(
    parent: Snapshot, scheme: str, settings: Mapping[str, object], seed: int
) -> Snapshot:
    """Split `parent` anew. Edges that an earlier split held out are first put back."""
    step = split_step(scheme, settings, seed)
    if obstacle := split_obstacle(parent):
        raise InputError(f"{obstacle} Split the snapshot that it was made from.")
    name, method = step.name, parse_scheme(step.name, settings)
    graph = method.apply(restore_links(parent.graph).replace(inductive=False), seed)
    notes = _sizes(graph)
    if parent.graph.links is not None and not isinstance(method, Links):
        notes["restored_edges"] = graph.num_edges - parent.graph.num_edges
    step = step.model_copy(update={"notes": notes})
    suffix = "split" + "-".join(re.findall(r"[\d.]+", name)) if ":" in name else name
    return parent.derive(graph, step, f"{suffix}-seed{seed}" if seed else suffix)


def _sizes(graph: Graph) -> dict[str, JsonValue]:
    if graph.links is None:
        unit, parts = "nodes", graph.split
    else:
        unit, parts = "links", graph.links.split[graph.links.is_edge]
    counts = zip(SPLIT_NAMES[:3], np.bincount(parts, minlength=3).tolist(), strict=False)
    return {f"{part}_{unit}": count for part, count in counts if count or unit == "nodes"}
