import hashlib
import json
import subprocess
import sys
from datetime import date

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import noisygraph as ng
from noisygraph.publishing.card import _as_markdown
from noisygraph.snapshots.provenance import Step

pytestmark = pytest.mark.usefixtures("no_pictures")

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = "<img src=x> *a* | [b](c) `d` {{ 7 * 7 }} $e$ &amp;\n---\nlicense: mit \\"


def read_card(folder):
    _, head, body = (folder / "README.md").read_text().split("---\n", 2)
    return yaml.safe_load(head), body


def test_subfolders_are_the_same_snapshots_less_the_private_table(published, noisy, shop):
    assert shop.graph.purchases is not None
    listed = json.loads((published / "manifest.json").read_text())["snapshots"]
    head, body = read_card(published)
    for entry, original in zip(listed, (noisy, shop), strict=True):
        copy = ng.load(published / entry["folder"])
        assert copy.content_hash == original.content_hash
        assert copy.provenance == original.provenance
        assert copy.graph.purchases is None
        assert f"({entry['folder']}.png)" in body
        assert (published / f"{entry['folder']}.png").read_bytes().startswith(b"\x89PNG")
        own = [c for c in head["configs"] if c["config_name"].startswith(entry["folder"])]
        assert own and all(original.content_hash in config["description"] for config in own)
    assert "All of the data is simulated." in body


def test_checksums_cover_every_file(published):
    lines = (line.split("  ") for line in (published / "SHA256SUMS").read_text().splitlines())
    files = (file for file in published.rglob("*") if file.is_file())
    assert {published / name: digest for digest, name in lines} == {
        file: hashlib.sha256(file.read_bytes()).hexdigest()
        for file in files
        if file not in (published / "SHA256SUMS", published / "manifest.json")
    }


def test_a_licence_is_stated_only_by_the_user(cli, clean, published, tmp_path):
    assert "license" not in read_card(published)[0]
    assert "license" not in json.loads((published / "croissant.json").read_text())
    ng.save(clean, "clean")
    assert cli("publish", "clean", "--out", "out", "--license", "CC0-1.0", "--json").json == {
        "out": "out",
        "snapshots": [{"folder": "simulated", "content_hash": clean.content_hash}],
    }
    assert read_card(tmp_path / "out")[0]["license"] == "cc0-1.0"


@pytest.mark.parametrize(
    ("stated", "on_hub", "in_croissant"),
    [
        ("CC-BY-4.0", "cc-by-4.0", "https://spdx.org/licenses/CC-BY-4.0.html"),
        ("odc-by", "odc-by", "https://spdx.org/licenses/ODC-By-1.0.html"),
        ("ODbL-1.0", "odbl", "https://spdx.org/licenses/ODbL-1.0.html"),
        ("GPL-3.0-or-later", "other", "https://spdx.org/licenses/GPL-3.0-or-later.html"),
        ("https://example.org/terms", "other", "https://example.org/terms"),
        ("ask-us", "other", {"@type": "sc:CreativeWork", "name": "ask-us"}),
    ],
)
def test_a_licence_is_named_as_each_reader_wants(clean, tmp_path, stated, on_hub, in_croissant):
    ng.publish(clean, out=tmp_path, license=stated)
    assert read_card(tmp_path)[0]["license"] == on_hub
    assert json.loads((tmp_path / "croissant.json").read_text())["license"] == in_croissant


def test_croissant_has_its_required_fields(clean, published, tmp_path):
    default = json.loads((published / "croissant.json").read_text())
    assert default["url"] and default["creator"]["name"]
    assert abs(date.fromisoformat(default["datePublished"]) - date.today()).days <= 1
    ng.publish(clean, out=tmp_path, creator="A Lab", url="https://example.org/graphs")
    stated = json.loads((tmp_path / "croissant.json").read_text())
    assert (stated["creator"]["name"], stated["url"]) == ("A Lab", "https://example.org/graphs")
    with pytest.raises(ng.InputError, match="web address"):
        ng.publish(clean, out=tmp_path, url="example.org", force=True)


def test_real_data_is_credited_and_not_called_simulated(clean, with_history, tmp_path):
    real = with_history(clean, name="real", simulated=False, credit="A. Maker (2020)", recipe=())
    ng.publish([real, with_history(real, name="other", credit=None)], out=tmp_path / "out")
    head, body = read_card(tmp_path / "out")
    assert "A. Maker (2020)" in body and "behind `other` are not recorded" in body
    assert "simulated" not in body and "synthetic" not in head["tags"]


def test_no_local_path_is_published(clean, with_history, tmp_path):
    options = {"list": "/home/Ann Secret/words.txt", "more": [r"C:\secret\b.txt", "~/secret/c"]}
    notes = {"log": "read '/srv/secret/d.csv' from https://example.org/data/d.csv", "odds": "1/2"}
    step = Step(command="corrupt", name="mine", options=options, notes=notes)
    ng.publish(with_history(clean, recipe=(*clean.provenance.recipe, step)), out=tmp_path / "out")
    kept = ng.load(tmp_path / "out" / "simulated").provenance.recipe[-1]
    assert kept.options == {"list": "words.txt", "more": ["b.txt", "c"]}
    assert kept.notes == {"log": "read 'd.csv' from https://example.org/data/d.csv", "odds": "1/2"}
    for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert b"secret" not in file.read_bytes().lower()
        assert str(tmp_path).encode() not in file.read_bytes()


def test_users_text_stays_text(clean, with_history, tmp_path):
    graph = clean.graph.replace(class_names=(HOSTILE, "b", "c"))
    snapshot = with_history(ng.Snapshot(graph, clean.provenance), name=HOSTILE, credit=HOSTILE)
    ng.publish(snapshot, out=tmp_path / "out", title=HOSTILE, license=HOSTILE)
    head, body = read_card(tmp_path / "out")
    on_one_line = HOSTILE.replace("\n", " ")
    assert (head["pretty_name"], head["license"]) == (on_one_line, "other")
    tokens = [child for block in MARKDOWN.parse(body) for child in block.children or [block]]
    assert sum(token.type == "text" and on_one_line in token.content for token in tokens) == 4
    assert not any(token.type.startswith("html") for token in tokens)
    assert json.loads((tmp_path / "out" / "croissant.json").read_text())["name"] == HOSTILE


@given(st.text("ab_*\\|`<>[]()!&;#~ ", min_size=1).filter(lambda text: text == text.strip()))
@example("_a_ a_b __a__")
def test_any_text_fills_one_table_cell(text):
    tokens = MARKDOWN.parse(f"| {_as_markdown(text)} | b |\n|---|---|")
    cell = next(token for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in cell.children] == [("text", text)]


def test_names_neither_collide_nor_escape(with_history, tmp_path):
    names = ["Cora", "cora", "cora-2", "../README.md", "日本", "SHA256SUMS", "fdgn12.5"]
    snapshots = [with_history(ng.planted(seed=seed), name=name) for seed, name in enumerate(names)]
    listed = ng.publish(snapshots, out=tmp_path / "out")["snapshots"]
    folders = [entry["folder"] for entry in listed]
    assert folders == [
        "cora",
        "cora-2",
        "cora-2-2",
        "readme-md",
        "snapshot",
        "snapshot-2",
        "fdgn12.5",
    ]
    for folder, snapshot in zip(folders, snapshots, strict=True):
        assert ng.load(tmp_path / "out" / folder).content_hash == snapshot.content_hash
    assert ng.verify(tmp_path / "out")["ok"]


def test_a_failure_keeps_the_old_folder(cli, clean, noisy, tmp_path):
    ng.save(clean, "clean"), ng.save(noisy, "noisy")
    assert cli("publish", "clean", "--out", "out").code == 0
    assert "--force" in cli("publish", "noisy", "--out", "out").err
    assert "absent" in cli("publish", "noisy", "absent", "--out", "out", "--force").err
    assert "another --out" in cli("publish", "noisy", "--out", "noisy", "--force").err
    assert "simulated is intact" in cli("verify", "out").out
    assert "overlaps" in cli("publish", "out/simulated", "--out", "out", "--force").err
    assert cli("publish", "clean", "noisy", "--out", "out", "--force").code == 0
    assert len(ng.verify("out")["snapshots"]) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clean", "noisy", "out"]


WITHOUT_TORCH = """
import sys
from noisygraph.cli.main import main

for command in ("inspect in --plot in.png", "verify in", "publish in --out out", "verify out"):
    try:
        main(command.split())
    except SystemExit as stop:
        assert not stop.code
assert "torch" not in sys.modules
"""


def test_the_commands_do_not_import_torch(noisy, tmp_path):
    ng.save(noisy, tmp_path / "in")
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH], cwd=tmp_path, check=True)
    assert (tmp_path / "out" / "README.md").exists()


def test_a_sweeps_snapshots_get_readable_names(tmp_path):
    plan = {
        "datasets": ["simulated-graph"],
        "noises": ["clean", {"name": "edges", "rate": 0.3}],
        "models": [{"name": "mlp", "epochs": 1}],
        "seeds": 1,
    }
    ng.sweep(plan, out=tmp_path / "sweep", workers=1)
    listed = ng.publish(tmp_path / "sweep", out=tmp_path / "out")["snapshots"]
    assert [entry["folder"] for entry in listed] == [
        "simulated-graph-clean",
        "simulated-graph-edges-30",
    ]
    assert ng.verify(tmp_path / "out", rebuild=True)["ok"]
