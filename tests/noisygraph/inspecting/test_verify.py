import dataclasses
import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

import noisygraph as ng
from noisygraph.snapshots import pairs
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.support.folders import write_manifest
from noisygraph.snapshots.truth import Change


def reseal(folder, kind="snapshot", **changed):
    """Make the checksums right again after an edit."""
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["files"], manifest["manifest_checksum"]
    (folder / "manifest.json").unlink()
    write_manifest(folder, kind, 1, manifest | changed)


def test_the_command_prints_one_json_value_either_way(cli, noisy, tmp_path):
    folder = ng.save(noisy, tmp_path / "noisy")
    assert cli("verify", folder, "--json").json["content_hash"] == noisy.content_hash
    (folder / "edges.parquet").unlink()
    outcome = cli("verify", folder, "--json")
    assert (outcome.code, json.loads(outcome.out)["ok"]) == (1, False)
    assert "edges.parquet is missing" in outcome.err


def test_a_flipped_byte_anywhere_in_a_published_folder_fails(published, tmp_path):
    folder = shutil.copytree(published, tmp_path / "copy")
    (folder / ".gitattributes").write_text("added by the Hub")
    assert len(ng.verify(folder)["snapshots"]) == 2
    for name in (file.relative_to(published) for file in published.rglob("*") if file.is_file()):
        original = (folder / name).read_bytes()
        damaged = bytearray(original)
        damaged[len(damaged) // 2] ^= 1
        (folder / name).write_bytes(damaged)
        with pytest.raises(ng.InputError, match=name.name):
            ng.verify(folder)
        (folder / name).write_bytes(original)
    reseal(folder, "dataset", snapshots=[])
    with pytest.raises(ng.InputError, match="other snapshots than it lists"):
        ng.verify(folder)


@pytest.mark.parametrize(
    ("table", "column", "cause"),
    [
        ("nodes", "label", "its manifest says"),
        ("nodes", "node_id", "does not cover"),
        ("noise_edges", "cause", "does not cover"),
    ],
)
def test_edited_data_fails_despite_right_checksums(noisy, tmp_path, table, column, cause):
    file = ng.save(noisy, tmp_path / "noisy") / f"{table}.parquet"
    data = pq.read_table(file)
    pq.write_table(
        data.set_column(data.column_names.index(column), column, data[column][::-1]), file
    )
    reseal(file.parent)
    with pytest.raises(ng.InputError, match=cause):
        ng.verify(file.parent)


def test_repeated_keys_fail(clean):
    graph = clean.graph.replace(keys=np.full(80, "same", dtype=object))
    with pytest.raises(ng.InputError, match="same key"):
        ng.verify(ng.Snapshot(graph, clean.provenance))


def test_a_false_ground_truth_fails(clean):
    before = clean.graph
    absent = pairs.sample_absent(before.edges, 80, 2, np.random.default_rng(0))
    after = before.replace(edges=pairs.union(before.edges, absent))
    change = Change.between(before, after, "edges")

    def verify(graph, change):
        return ng.verify(clean.derive(graph, Step(command="corrupt", name="x"), "x", [change]))

    assert verify(after, change)["ok"]
    with pytest.raises(ng.InputError, match="does not fit"):
        verify(before, change)
    with pytest.raises(ng.InputError, match="does not fit"):
        verify(after, dataclasses.replace(change, label_nodes=np.array([80]), old_labels=[0]))
    with pytest.raises(ng.InputError, match="undoing the last step"):
        verify(after, dataclasses.replace(change, added_edges=absent[:1]))
    relabelled = before.replace(labels=np.where(before.split == ng.Split.TEST, 0, before.labels))
    with pytest.raises(ng.InputError, match="test label"):
        verify(relabelled, Change.between(before, relabelled, "labels"))


KILLED_WRITE = """
import itertools, os, pathlib, signal, sys
import pyarrow.parquet as pq
import noisygraph as ng

def dying(function):
    def wrapper(*arguments, **options):
        result = function(*arguments, **options)
        if next(calls) == int(sys.argv[2]):
            os.kill(os.getpid(), signal.SIGKILL)
        return result
    return wrapper

calls = itertools.count(1)
pq.ParquetWriter.write_table = dying(pq.ParquetWriter.write_table)
pathlib.Path.rename = dying(pathlib.Path.rename)
ng.save(ng.planted(seed=1), sys.argv[1], force=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(("moment", "survives"), [(1, True), (3, False)])
def test_a_kill_during_a_write_leaves_the_old_snapshot_or_none(clean, tmp_path, moment, survives):
    """The moments are after the first table, and between the two renames."""
    folder = ng.save(clean, tmp_path / "out")
    writer = subprocess.run([sys.executable, "-c", KILLED_WRITE, folder, str(moment)], check=False)
    assert writer.returncode == -signal.SIGKILL
    assert folder.exists() == survives
    if survives:
        assert ng.verify(folder)["content_hash"] == clean.content_hash
    assert ng.verify(ng.save(clean, folder, force=True))["ok"]
