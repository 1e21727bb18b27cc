"""An audit and its cleaned snapshot, as format version 1 wrote them. They are never regenerated."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import noisygraph as ng
from noisygraph.snapshots.support.folders import read_manifest
from noisygraph.snapshots.truth import undo

STORED = Path(__file__).parent / "1"


@pytest.fixture(scope="module")
def audited():
    """The snapshot that was audited: the cleaned one, with its cleaning undone."""
    cleaned = ng.load(STORED / "cleaned")
    cleaning = [change for change in cleaned.changes if change.cause.startswith("audit-")]
    return ng.Snapshot(undo(cleaned.graph, cleaning), cleaned.provenance)


def test_the_cleaned_snapshot_opens_whole():
    report = ng.verify(STORED / "cleaned")
    assert report["content_hash"].startswith("69eb33fcfe5bbde8725edd52e9d4297a")
    assert report["steps"][-1]["command"] == "clean"
    cleaning = ng.inspect(STORED / "cleaned")["cleaning"]
    assert cleaning == {"emptied_rows": 60, "removed_edges": 251, "replaced_labels": 0}


def test_its_suspects_take_decisions_and_a_new_audit_keeps_its_columns(audited, tmp_path):
    folder = shutil.copytree(STORED / "audit", tmp_path / "audit")
    old = read_manifest(folder, "audit", 1)
    suspects = pd.read_csv(folder / "suspect_labels.csv")
    suspects.assign(decision=["accept", "reject"]).to_csv(tmp_path / "decisions.csv", index=False)
    new = ng.audit(audited, decisions=tmp_path / "decisions.csv", out=folder, force=True)
    assert list(new.corrected.set_index("key").label[["n13", "n20"]]) == ["class 2", "class 1"]
    assert old.keys() <= read_manifest(folder, "audit", 1).keys()
    for kind in ("labels", "edges", "rows"):
        stored = pd.read_parquet(STORED / "audit" / f"{kind}.parquet")
        assert len(stored) == new.figures[kind]["scored"]
        assert set(stored) <= set(getattr(new, kind))
