"""A finished audit, and its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from noisygraph.auditing.page import render_page
from noisygraph.auditing.scoring import Figures
from noisygraph.auditing.spreadsheet import write_flagged
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.folders import PathLike, write_folder, write_manifest

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Every known label, edge and feature row of a snapshot, the most suspect first."""

    snapshot: Snapshot
    seed: int
    labels: pd.DataFrame
    edges: pd.DataFrame
    rows: pd.DataFrame
    figures: dict[str, Figures]
    """For "labels", "edges" and "rows": counts, the estimated rate, and any check against truth."""
    cleaned: Snapshot | None = None

    def __repr__(self) -> str:
        counts = (f"{each['flagged']:,} {kind}" for kind, each in self.figures.items())
        return f"Audit({self.snapshot.name!r}, flagged: {', '.join(counts)})"

    @property
    def summary(self) -> dict[str, Any]:
        """What the manifest holds and `--json` prints."""
        snapshot = self.snapshot
        origin = {"snapshot": snapshot.name, "snapshot_hash": snapshot.content_hash}
        return {**origin, "seed": self.seed, **self.figures}

    def save(self, out: PathLike, *, force: bool = False) -> Path:
        """Write the three tables, the flagged labels, the page and a manifest, atomically."""
        tables = {"labels": self.labels, "edges": self.edges, "rows": self.rows}
        with write_folder(out, force) as folder:
            for kind, table in tables.items():
                table.to_parquet(folder / f"{kind}.parquet", index=False, compression="zstd")
            write_flagged(self.labels, folder / "suspect_labels.csv")
            page = render_page(self.snapshot, self.seed, tables, self.figures)
            (folder / "audit.html").write_text(page, encoding="utf-8")
            write_manifest(folder, "audit", FORMAT_VERSION, self.summary)
        return Path(out)
