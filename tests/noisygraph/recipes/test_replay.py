import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import noisygraph as ng
from noisygraph.snapshots.provenance import Source, Step

pytestmark = pytest.mark.usefixtures("no_pictures")

NODES, EDGES = "it's $HOME; `nodes` ```.csv", '-edges "1".csv'


@pytest.fixture
def raw(tmp_path):
    folder = tmp_path / "raw"
    folder.mkdir()
    rows = (f"n{i},{'ab?'[i % 3]},{i % 5},{i % 7}\n" for i in range(60))
    (folder / NODES).write_text('id,my $class,size,"a,b"\n' + "".join(rows))
    arcs = (f"n{i},n{(i + step) % 60}\n" for i in range(60) for step in (1, 3))
    (folder / EDGES).write_text("source,target\n" + "".join(arcs))
    return folder


def from_tables(raw, **settings):
    return ng.build_tables(
        nodes=raw / NODES, edges=raw / EDGES, label_column="my $class", seed=3, **settings
    )


@pytest.fixture
def rebuilds(cli, code_blocks, tmp_path):
    """Check that the card's commands and `verify --rebuild` both give a snapshot's hash."""

    def check(snapshot):
        ng.publish(snapshot, out=tmp_path / "out")
        [script] = code_blocks(tmp_path / "out", "sh")
        for program, *arguments in map(shlex.split, script.splitlines()):
            if program == "python":
                exec(arguments[1], {})
            else:
                outcome = cli(*arguments)
                assert outcome.code == 0, outcome.err
        assert snapshot.content_hash in outcome.out
        [report] = cli("verify", "out", "--rebuild", "--json").json["snapshots"]
        assert (report["rebuilt"], report["content_hash"]) == (True, snapshot.content_hash)

    return check


@pytest.mark.parametrize("noise", ng.noises(), ids=lambda noise: noise["name"])
def test_every_noise_rebuilds(noise, dumps, rebuilds, tmp_path):
    shutil.copytree(dumps["reviews"].parent, tmp_path / "raw")
    shop = ng.build_amazon(**dumps, words=30, stem=True, ratio="2:1:7", seed=4)
    brief = {name: 3 for name in ("steps", "epochs") if name in noise["settings"]}
    if "file" in noise["settings"]:
        brief["file"] = tmp_path / "raw" / "labels.csv"
        rows = (f"{key},{shop.graph.class_names[0]}\n" for key in shop.graph.keys)
        brief["file"].write_text("id,label\n" + "".join(rows))
    rebuilds(ng.corrupt(shop, noise=noise["name"], seed=2, **brief))


@pytest.mark.parametrize(
    ("scheme", "settings"),
    [
        ("2:2:6", {"stratified": True}),
        ("per-class", {"train": 3, "val": 2}),
        ("links", {}),
        ("inductive", {}),
    ],
)
def test_splits_rebuild(clean, rebuilds, scheme, settings):
    rebuilds(ng.split(clean, scheme=scheme, seed=5, **settings))


def test_cleaning_rebuilds(rebuilds, tmp_path):
    noisy = ng.corrupt(ng.planted(nodes=400, edges=2400), noise="fdgn", rate=0.2)
    cleaned = ng.audit(noisy, seed=2, device="cpu", clean=tmp_path / "cleaned").cleaned
    assert cleaned.graph.num_edges < noisy.graph.num_edges
    rebuilds(cleaned)


@pytest.mark.parametrize("columns", [["size"], ["size", "a,b"]])
def test_tables_rebuild(raw, rebuilds, columns):
    rebuilds(from_tables(raw, feature_columns=columns, unknown_labels=["-1", "?"], split_column=""))


def test_an_npz_file_rebuilds(clean, raw, rebuilds):
    matrices = {"adj": clean.graph.adjacency, "attr": clean.graph.features}
    parts = ("data", "indices", "indptr", "shape")
    arrays = {f"{name}_{p}": getattr(matrix, p) for name, matrix in matrices.items() for p in parts}
    np.savez(raw / "graph.npz", labels=clean.graph.labels, **arrays)
    rebuilds(ng.build_npz(file=raw / "graph.npz", largest_component=False))


@pytest.mark.parametrize("largest", [True, False])
def test_a_named_source_rebuilds(real_data, raw, rebuilds, largest):
    shutil.copy(real_data / "graphs" / "cora.npz", raw)
    rebuilds(ng.build("cora", raw=raw, seed=1, largest_component=largest))


def test_a_shell_runs_the_commands(raw, code_blocks, tmp_path):
    snapshot = ng.corrupt(from_tables(raw), noise="labels-pair", rate=0.5)
    ng.publish(snapshot, out=tmp_path / "out")
    [script] = code_blocks(tmp_path / "out", "sh")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
    )
    assert printed.split()[-1] == snapshot.content_hash


def test_sources_are_checked_first(raw, tmp_path):
    snapshot = from_tables(raw)
    with pytest.raises(ng.InputError, match=r"is missing.*`raw`"):
        ng.verify(snapshot, rebuild=True, raw=tmp_path)
    (raw / EDGES).write_text("other rows")
    with pytest.raises(ng.InputError, match="not the file that the snapshot was built from"):
        ng.verify(snapshot, rebuild=True, raw=raw)


@pytest.mark.parametrize(("portable", "cause"), [(True, "any machine"), (False, "only with the")])
def test_another_hash_is_explained(noisy, with_history, portable, cause):
    build, corrupt = noisy.provenance.recipe
    recipe = build, corrupt.model_copy(update={"seed": 9, "portable": portable})
    with pytest.raises(ng.InputError, match=f"gives the hash.*{cause}"):
        ng.verify(with_history(noisy, recipe=recipe), rebuild=True)


def test_a_converted_graph_says_why_it_cannot_be_rebuilt(clean, code_blocks, tmp_path):
    snapshot = ng.from_networkx(clean.to_networkx())
    with pytest.raises(ng.InputError, match="made by from_networkx"):
        ng.verify(snapshot, rebuild=True)
    ng.publish(snapshot, out=tmp_path / "out")
    assert code_blocks(tmp_path / "out", "sh") == []
    assert "made by from_networkx" in (tmp_path / "out" / "README.md").read_text()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"name": "plugin.py"}, "not part of this release"),
        ({"options": {"noise": "plugin.py"}}, "not a setting"),
        ({"options": {"out": "written", "force": True}}, "not a setting"),
        ({"options": {"a=print(1),b": 1}}, "not a setting"),
        ({"options": {"rate": "much"}}, "failed"),
        ({"command": "split", "name": "links", "options": {"out": "written"}}, "not a setting"),
        ({"command": "clean", "name": "audit", "options": {"clean": "written"}}, "not a setting"),
        ({"command": "clean", "name": "other"}, "not part of this release"),
        ({"command": "build"}, "one source"),
    ],
)
def test_a_recipe_cannot_run_code_or_write(cli, clean, with_history, tmp_path, step, cause):
    (tmp_path / "plugin.py").write_text("open('written', 'w').close()")
    recipe = *clean.provenance.recipe, Step(**{"command": "corrupt", "name": "fdgn"} | step)
    outcome = cli("verify", ng.save(with_history(clean, recipe=recipe), "in"), "--rebuild")
    assert outcome.code == 1 and cause in outcome.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "plugin.py"]


def test_a_recipe_reads_only_inside_raw(raw, with_history, tmp_path):
    snapshot = from_tables(raw)
    outside = shutil.copy(raw / EDGES, tmp_path / "outside.csv")
    nodes, edges = Source.of("nodes", raw / NODES), Source.of("edges", outside)
    [build] = snapshot.provenance.recipe
    for name in ("../outside.csv", str(outside), "..", r"..\outside.csv"):
        sources = nodes, edges.model_copy(update={"file": name})
        with pytest.raises(ng.InputError, match="not a plain file name"):
            ng.verify(with_history(snapshot, sources=sources), rebuild=True, raw=raw)
    recipe = (build.model_copy(update={"options": {"edges": str(outside)}}),)
    with pytest.raises(ng.InputError, match="not a setting"):
        ng.verify(with_history(snapshot, recipe=recipe), rebuild=True, raw=raw)
    sources = nodes, edges.model_copy(update={"role": "out"})
    with pytest.raises(ng.InputError, match="not the files"):
        ng.verify(with_history(snapshot, sources=sources), rebuild=True, raw=raw)


def test_an_outside_noise_does_not_stop_the_rest_of_a_folder(cli, noisy, with_history):
    build, corrupt = noisy.provenance.recipe
    outside = with_history(noisy, recipe=(build, corrupt.model_copy(update={"name": "hubs"})))
    ng.publish([outside, noisy], out="out")
    reports = cli("verify", "out", "--rebuild", "--json").json["snapshots"]
    [passed_over] = [report for report in reports if not report["rebuilt"]]
    assert len(reports) == 2 and "'hubs'" in passed_over["not_rebuilt"]
