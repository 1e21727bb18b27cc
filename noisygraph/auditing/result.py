"""A finished audit, and its folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from noisygraph.auditing.decisions import Decisions, key_checksum
from noisygraph.auditing.page import render_page
from noisygraph.auditing.scoring import Figures
from noisygraph.auditing.tables import corrected_table
from noisygraph.classifying.spreadsheet import to_csv
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.folders import PathLike, as_path, write_manifest
from noisygraph.snapshots.support.outputs import write_folder

FORMAT_VERSION = 1

_UNJUDGED = (
    "The edges and features were not judged. Linked nodes in this graph do not tend to share a "
    "class, so wrong edges and features cannot be told from real ones."
)


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Every known label, edge and feature row of a snapshot, the most suspect first.

    Attributes:
        snapshot: The snapshot that was audited.
        seed: The seed of the fits.
        labels: Each known label with its `score`, `flagged`, `suggested` class and evidence.
        edges: Each edge with its `score`, `flagged` and evidence.
        rows: Each node's features with their `score`, `flagged` and evidence.
        figures: For "labels", "edges" and "rows": the counts, the estimated rate, and how good
            the scores are if the snapshot records its noise.
        cleaned: The cleaned snapshot, if one was asked for.
        model: The model that scored the labels, or None for the user's own probabilities.
        settings: That model's settings.
        decisions: The reviewer's decisions that were applied before the scoring.
        dropped: The rows of the user's files that were left out.
        homophilous: Whether linked nodes tend to share a class. If they do not, the edges and
            the features are not judged.

    Example:
        >>> audit = ng.audit(ng.planted(nodes=100, edges=400))
        >>> audit.figures["labels"]["scored"]
        100
    """

    snapshot: Snapshot
    seed: int
    labels: pd.DataFrame
    edges: pd.DataFrame
    rows: pd.DataFrame
    figures: dict[str, Figures]
    cleaned: Snapshot | None = None
    model: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    decisions: Decisions = field(default_factory=Decisions)
    dropped: tuple[Drop, ...] = ()
    homophilous: bool = True

    def __repr__(self) -> str:
        counts = (f"{each['flagged']:,} {kind}" for kind, each in self.figures.items())
        return f"Audit({self.snapshot.name!r}, flagged: {', '.join(counts)})"

    @property
    def corrected(self) -> pd.DataFrame:
        """Every node's `label` after the decisions and any cleaning, and its `previous_label`."""
        graph = self.snapshot.graph
        after = self.decisions.apply(self.cleaned.graph if self.cleaned else graph)
        return corrected_table(graph, after.labels, self.decisions.nodes)

    @property
    def warning(self) -> str | None:
        """What the flags cannot be relied on for, if anything."""
        unjudged = None if self.homophilous else _UNJUDGED
        return " ".join(filter(None, [self._label_warning(), unjudged])) or None

    def _label_warning(self) -> str | None:
        rate = self.figures["labels"]["estimated_rate"]
        if rate is None:
            return "There are too few labels to flag any."
        if self.model is None and (self.labels["label"] == self.labels["suggested"]).all():
            return (
                "Your probabilities agree with every label. Check that each row comes from a "
                "model that did not see that label."
            )
        guessing_error = 1 - self.labels["label"].value_counts(normalize=True).max()
        if rate > guessing_error / 2:
            return (
                "So high a rate can mean that the edges and features say little about the "
                "classes. Check which columns the build used before you trust these flags."
            )
        return None

    @property
    def summary(self) -> dict[str, Any]:
        """What the manifest holds and `--json` prints."""
        snapshot, decisions = self.snapshot, self.decisions
        return {
            "snapshot": snapshot.name,
            "snapshot_hash": snapshot.content_hash,
            "seed": self.seed,
            "model": self.model,
            "settings": self.settings,
            **self.figures,
            "homophilous": self.homophilous,
            "warning": self.warning,
            "decisions": decisions.summary(snapshot.graph) if decisions.files else None,
            "dropped": [drop.model_dump() for drop in self.dropped],
        }

    def save(self, out: PathLike, *, force: bool = False) -> Path:
        """Write the three tables, the CSV files, the page and a manifest, atomically.

        Args:
            out: The folder to write.
            force: Replace an earlier audit in `out`, unless it was edited.

        Returns:
            The folder.
        """
        tables = {"labels": self.labels, "edges": self.edges, "rows": self.rows}
        with write_folder(out, "audit", force=force) as folder:
            for kind, table in tables.items():
                table.to_parquet(folder / f"{kind}.parquet", index=False, compression="zstd")
            (folder / "suspect_labels.csv").write_bytes(to_csv(self._worksheet()))
            if self.decisions.files or self.cleaned:
                (folder / "corrected_labels.csv").write_bytes(to_csv(self.corrected))
            (folder / "audit.html").write_text(render_page(self), encoding="utf-8")
            write_manifest(folder, "audit", FORMAT_VERSION, self.summary)
        return as_path(out)

    def _worksheet(self) -> pd.DataFrame:
        """The flagged labels, with the empty columns that make them a file of decisions."""
        sheet = self.labels[self.labels["flagged"]].drop(columns=["flagged", "split"])
        for name in ("decision", "new_label"):
            sheet.insert(list(sheet).index("score"), name, "")
        return sheet.assign(key_checksum=[key_checksum(key) for key in sheet["key"]])
