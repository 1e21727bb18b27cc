"""A clean snapshot from a user's node and edge tables."""

from pathlib import Path
from typing import Any

from noisygraph.api.build import _name_after, _start, _step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.folders import PathLike


def build_tables(
    *,
    nodes: PathLike,
    edges: PathLike,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Snapshot:
    """Build a graph from a node table and an edge table, each CSV, TSV or Parquet.

    Nodes have an `id`, and may have a `label`, a `split` and features: a list column `features`,
    numeric columns, a `text` column, or titles and descriptions. Edges have a `source` and a
    `target`. Every node is kept. The recipe's notes say which columns were used as what.

    Settings that name other columns: `id_column`, `label_column`, `split_column`,
    `feature_columns` and `text_column` (each one name or several), `source_column`,
    `target_column`. The rest: `unknown_labels`, `fill_missing`, `words`, `stop_words`, `stem`.
    """
    from noisygraph.builders.tables.graph import read_tables
    from noisygraph.builders.tables.settings import TableSettings

    asked = TableSettings.parse(settings)
    built, options = read_tables(nodes, edges, asked, _start(seed, out, force))
    name = _name_after(Path(nodes), "tables")
    return save_if_asked(built.as_snapshot(name, _step("tables", seed, options)), out, force)
