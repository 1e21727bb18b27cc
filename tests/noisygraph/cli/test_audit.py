import numpy as np
import pytest

import noisygraph


@pytest.fixture
def dirty(tmp_path):
    clean = noisygraph.planted(nodes=100, edges=400)
    return noisygraph.corrupt(clean, noise="fdgn", out=tmp_path / "dirty")


def test_audit_writes_its_folder_and_a_cleaned_snapshot(cli, dirty, tmp_path):
    command = "audit", "dirty", "--out", "audit", "--clean", "cleaned", "--set", "epochs=5"
    summary = cli(*command, "--json").json
    assert summary["snapshot_hash"] == dirty.content_hash
    assert summary["edges"]["k"] == len(dirty.net_change.added_edges)
    kept = noisygraph.load(tmp_path / "cleaned").graph.num_edges
    assert summary["cleaned"]["removed_edges"] == dirty.graph.num_edges - kept
    assert "--force" in cli("audit", "dirty", "--out", "audit").err
    assert "another --clean" in cli("audit", "dirty", "--out", "new", "--clean", "cleaned").err
    again = cli(*command, "--force")
    assert f"{summary['edges']['auroc']:.3f}" in again.out and "Wrote cleaned" in again.out


@pytest.mark.parametrize(
    "folders", ["--out dirty", "--out dirty/a", "--out a --clean dirty", "--out a --clean a/b"]
)
def test_no_folder_is_written_over_another(cli, dirty, folders, tmp_path):
    outcome = cli("audit", "dirty", *folders.split(), "--force")
    assert outcome.code == 1 and "overlaps" in outcome.err
    assert noisygraph.load(tmp_path / "dirty").content_hash == dirty.content_hash


def test_flags_that_rest_on_nothing_come_with_a_warning(cli, dirty):
    labels = np.random.default_rng(0).permutation(dirty.graph.labels)
    noisygraph.save(noisygraph.Snapshot(dirty.graph.replace(labels=labels), dirty.provenance), "in")
    assert "features say little" in cli("audit", "in", "--out", "audit").out
