"""A clean snapshot from a user's node and edge tables."""

from typing import Any

from noisygraph.builders.tables.graph import build_from_tables
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.folders import PathLike, as_path
from noisygraph.snapshots.support.outputs import check_output


def build_tables(
    *,
    nodes: PathLike,
    edges: PathLike,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Snapshot:
    """Build a graph from a node table and an edge table, each CSV, TSV, .xlsx or Parquet.

    Every node is kept. The recipe's notes say what each column was used for, or why it was not.

    Args:
        nodes: A table with an `id`, and perhaps a `label`, a `split`, text and numbers.
        edges: A table with a `source`, a `target` and perhaps a `weight`.
        seed: Draws a 1:1:8 split if the table has none, or picks one of several.
        out: A folder to save the snapshot in.
        force: Replace a snapshot that is already in `out`.
        **settings: Other names for the columns (`id_column`, `label_column`, `split_column`,
            `feature_columns`, `text_column`, `source_column`, `target_column`, `weight_column`),
            how to read them (`unknown_labels`, `fill_missing`, `decimal`, `encoding`), and how
            text becomes features (`words`, `max_terms`, `stop_words`, `stem`, `encoder`).

    Returns:
        The clean snapshot.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("nodes.csv").write_text("id,label,size\\na,tool,3\\nb,tool,4\\nc,seed,1\\n")
        >>> _ = Path("edges.csv").write_text("source,target,weight\\na,b,2\\nb,c,0.5\\n")
        >>> graph = ng.build_tables(nodes="nodes.csv", edges="edges.csv").graph
        >>> graph.class_names, graph.vocabulary, graph.edge_weights.tolist()
        (('seed', 'tool'), ('size',), [2.0, 0.5])
    """
    files = {"nodes": as_path(nodes), "edges": as_path(edges)}
    parsed = TableSettings.parse(settings)
    inputs = [*files.values(), parsed.encoder]
    check_output(out, "snapshot", force=force, inputs=inputs)
    return save_if_asked(build_from_tables(files, parsed, seed), out, force)
