"""A clean snapshot from a user's node and edge tables."""

from pathlib import Path
from typing import Any

import numpy as np

from noisygraph.builders.values import name_after
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.folders import PathLike, check_writable
from noisygraph.snapshots.support.settings import check_seed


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
    if out is not None:
        check_writable(out, force)
    built, options = read_tables(nodes, edges, asked, np.random.default_rng(check_seed(seed)))
    step = Step(command="build", name="tables", seed=seed, options=options.model_dump(mode="json"))
    name = name_after(Path(nodes), "tables")
    return save_if_asked(built.as_snapshot(name, step), out, force)
