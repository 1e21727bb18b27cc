from pathlib import Path

import pytest

import noisygraph as ng
from noisygraph.snapshots.support.folders import write_manifest
from noisygraph.snapshots.support.outputs import check_output, write_file


def test_an_interrupted_replacement_keeps_the_old_folder(tmp_path, monkeypatch):
    old, rename = ng.planted(), Path.rename
    out = ng.save(old, tmp_path / "out")

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ng.save(ng.planted(seed=1), out, force=True)
    assert ng.load(out).content_hash == old.content_hash
    assert list(tmp_path.iterdir()) == [out]


def test_a_folder_of_another_kind_is_named(tmp_path):
    write_manifest(tmp_path, "audit", 1, {})
    with pytest.raises(ng.InputError, match="holds an audit, not a snapshot"):
        ng.load(tmp_path)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ng.save(ng.planted(nodes=30, edges=60), "saved")


def test_force_replaces_only_an_untouched_folder_of_the_same_kind(saved):
    with pytest.raises(ng.InputError, match="force=True"):
        check_output(saved, "snapshot", force=False)
    with pytest.raises(ng.InputError, match="holds a snapshot, which a run never replaces"):
        check_output(saved, "run", force=True)
    for theirs in (".", saved / "nodes.parquet"):
        with pytest.raises(ng.InputError, match="did not write"):
            check_output(theirs, "snapshot", force=True)
    (saved / ".DS_Store").write_text("")
    assert ng.load(ng.save(ng.planted(), saved, force=True)).graph.num_nodes == 300


@pytest.mark.parametrize("name", ["notes.txt", "edges.parquet", "manifest.json"])
def test_a_file_added_or_edited_by_hand_is_kept(saved, name):
    mine = (saved / "manifest.json").read_text().replace("simulated", "mine", 1)
    (saved / name).write_text(mine)
    with pytest.raises(ng.InputError, match=name):
        ng.save(ng.planted(), saved, force=True)
    assert (saved / name).read_text() == mine


def test_an_input_is_never_replaced_under_any_name(saved):
    Path("link").symlink_to(saved)
    for given in ("saved", "./link", "saved/nodes.parquet", ng.load(saved)):
        for out in ("saved", "link/", saved.resolve()):
            with pytest.raises(ng.InputError, match="this command"):
                check_output(out, "snapshot", force=True, inputs=[given])
    with pytest.raises(ng.InputError, match="overlaps"):
        check_output("saved/child", "snapshot", force=True, inputs=[saved])
    check_output("child", "snapshot", force=False, inputs=[".", saved, None])


def test_an_output_may_be_named_after_its_model_noise_or_setting(saved):
    for force in (False, True):
        ng.train(saved, "mlp", epochs=1, out="mlp", force=force)
        ng.classify(saved, "gcn", epochs=1, out="gcn", force=force)
        for out in ("edges", "rewire"):
            ng.corrupt(saved, noise="edges", mode="rewire", out=out, force=force)
    assert ng.load("rewire").is_noisy and ng.load_run("gcn").record.model == "gcn"


def test_the_current_folder_stays_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".DS_Store").write_text("")
    ng.save(ng.split(ng.planted(), scheme="links"), ".")
    ng.save(ng.planted(nodes=30, edges=60), ".", force=True)
    assert ng.load(".").graph.num_nodes == 30
    names = {path.name for path in Path().iterdir()}
    assert names == {".DS_Store", "manifest.json", "nodes.parquet", "edges.parquet"}


def test_a_single_file_is_replaced_only_while_it_is_as_written(tmp_path):
    def write(text, force):
        with write_file(tmp_path / "out.csv", force=force) as file:
            file.write_text(text)

    write("first", False)
    with pytest.raises(ng.InputError, match="force=True"):
        write("second", False)
    write("second", True)
    assert (tmp_path / "out.csv").read_text() == "second"
    (tmp_path / "out.csv").write_text("mine")
    with pytest.raises(ng.InputError, match="edited"):
        write("third", True)
    assert (tmp_path / "out.csv").read_text() == "mine"


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert ng.save(ng.planted(), "~/clean") == tmp_path / "clean"
    assert ng.verify("~/clean")["ok"]
