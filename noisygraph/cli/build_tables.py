"""The `build tables` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import noisygraph
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.cli.options import Force, Json, Seed, SnapshotOut, with_flags
from noisygraph.cli.output import deliver_snapshot

app = typer.Typer()


@app.command()
@with_flags(TableSettings)
def tables(
    nodes: Annotated[Path, typer.Option(metavar="FILE", help="Ids, labels, text and numbers.")],
    edges: Annotated[Path, typer.Option(metavar="FILE", help="Sources, targets and weights.")],
    out: SnapshotOut = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Build a graph from your own CSV, TSV, Excel or Parquet tables."""
    snapshot = noisygraph.build_tables(
        nodes=nodes, edges=edges, seed=seed, out=out, force=force, **settings
    )
    deliver_snapshot(snapshot, out, force, as_json)
