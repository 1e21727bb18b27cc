"""The splits of a graph that may have come from `to_pyg` or `to_networkx`."""

from dataclasses import replace

import numpy as np

from noisygraph.builders.assembly import RawGraph
from noisygraph.builders.splits import GivenSplits
from noisygraph.snapshots.graph import UNKNOWN, Split


def with_splits(
    raw: RawGraph,
    given: GivenSplits | None,
    exported: GivenSplits | None,
    public: GivenSplits | None,
) -> RawGraph:
    """Make `given` the public split, unless it is only the split that a snapshot was exported with.

    Args:
        raw: The graph.
        given: The split in the library's usual spelling, which a user may have replaced.
        exported: `snapshot_split`, the snapshot's own split.
        public: `public_split`, the snapshot's public splits.
    """
    if exported:
        unlabelled = raw.labels.numbers == UNKNOWN if raw.labels else True
        in_masks = np.where(unlabelled, Split.NONE, exported.parts)
        if not given or any(np.array_equal(given.parts, one) for one in (exported.parts, in_masks)):
            return replace(raw, split=exported, public_splits=public)
    elif public:
        return replace(raw, split=given, public_splits=public)
    if public:
        unread = {**raw.origins.unread, public.origin: "replaced by the new split"}
        raw = replace(raw, origins=replace(raw.origins, unread=unread))
    return replace(raw, public_splits=given)
