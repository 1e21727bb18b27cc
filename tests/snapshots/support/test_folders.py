from pathlib import Path

import pytest

import noisygraph as ng
from noisygraph.snapshots.support.folders import write_manifest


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
