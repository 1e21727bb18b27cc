import importlib
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.plugins import code_of, fingerprint, load_plugin


@pytest.fixture(autouse=True)
def own_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name in ("layers", "deep", "net", "mine", "mine.net", "mine.parts"):
        sys.modules.pop(name, None)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def load(spec):
    return load_plugin(spec, "model", callable)


@pytest.mark.parametrize(
    "body",
    [
        "from layers import SCALE\ndef net(): return SCALE",
        "def net():\n    import layers\n    return layers.SCALE",
        "import importlib\nL = importlib.import_module('lay' + 'ers')\ndef net(): return L.SCALE",
    ],
)
def test_an_edit_at_any_depth_is_run_and_changes_the_fingerprint(body):
    write({"a/net.py": body, "a/layers.py": "from deep import SCALE", "a/deep.py": "SCALE = 1"})
    first = load("a/net.py")
    assert first() == 1 and load("a/net.py:net") is first
    write({"a/deep.py": "SCALE = 2", "a/unrelated.py": ""})
    second = load("a/net.py")
    assert second() == 2 and fingerprint(second) != fingerprint(first)
    assert {Path(file).stem for file in code_of(second).files} == {"net", "layers", "deep"}
    shutil.copytree("a", "moved")
    assert fingerprint(load("moved/net.py")) == fingerprint(second)


def test_each_folder_gets_its_own_neighbours():
    for folder in "ab":
        write({f"{folder}/net.py": "import layers\ndef net(): return layers.NAME"})
        write({f"{folder}/layers.py": f"NAME = {folder!r}"})
    assert [load(f"{folder}/net.py")() for folder in "aba"] == list("aba")


def test_a_module_of_a_package_imports_relatively():
    write({"mine/__init__.py": "", "mine/parts.py": "SCALE = 3"})
    write({"mine/net.py": "from .parts import SCALE\ndef net(): return SCALE"})
    assert load("mine.net:net")() == 3
    write({"mine/parts.py": "SCALE = 4"})
    assert load("mine/net.py")() == 4


def test_an_installed_module_is_named_by_its_import_path():
    assert fingerprint(load("json:dumps")) not in (None, fingerprint(load("json:loads")))
    with pytest.raises(InputError, match="no module absent"):
        load("absent.nn:Net")


def test_an_imported_class_is_pinned_until_its_files_are_edited():
    write({"net.py": "import layers\nclass Net: pass", "layers.py": "SCALE = 1"})
    sys.path.insert(0, str(Path.cwd()))
    net = importlib.import_module("net")
    pinned = fingerprint(net.Net)
    assert pinned is not None
    write({"layers.py": "SCALE = 22"})
    assert fingerprint(net.Net) is None
    importlib.reload(net.layers)
    assert fingerprint(net.Net) not in (None, pinned)
    assert fingerprint(net.Net) == fingerprint(load("net.py"))


def test_closures_and_notebooks_cannot_be_pinned_down():
    class Inner:
        pass

    notebook = {"__name__": "__main__"}
    exec("class Net: pass", notebook)
    assert [fingerprint(each) for each in (Inner, lambda: 0, notebook["Net"])] == [None] * 3


def test_a_script_that_loops_over_a_global_gets_a_fingerprint_for_each_value():
    script = (
        "from noisygraph.snapshots.support.plugins import fingerprint\n"
        "class Net:\n    def forward(self): return SCALE\n"
        "seen = []\nfor SCALE in (0, 1, 0):\n    seen.append(fingerprint(Net))\n"
    )
    write({"script.py": script})
    first, second, third = runpy.run_path("script.py", run_name="__main__")["seen"]
    assert first == third != second
