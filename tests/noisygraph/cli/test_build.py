import subprocess
import sys

import pytest

import noisygraph
from noisygraph.builders.sources import SOURCES


@pytest.fixture
def tables(tmp_path):
    rows = "".join(f"n{node};{node % 2};word{node % 3}\n" for node in range(20))
    (tmp_path / "shop-nodes.csv").write_text("key;kind;text\n" + rows)
    (tmp_path / "edges.csv").write_text("source,target\nn0,n1\nn1,n0\nn2,n3\n")
    files = "--nodes", "shop-nodes.csv", "--edges", "edges.csv"
    return "build", "tables", *files, "--id-column", "key", "--label-column", "kind"


def test_build_then_split(cli, tables):
    built = cli(*tables, "--json").json
    assert (built["out"], built["nodes"], built["edges"]) == ("processed/shop", 20, 2)
    assert built["dropped"] == [{"unit": "edges", "reason": "reverse of another edge", "count": 1}]
    made = cli(
        "split", built["out"], "--scheme", "2:1:1", "--set", "stratified=true", "--json"
    ).json
    assert made["notes"] == {"train_nodes": 10, "val_nodes": 5, "test_nodes": 5}
    assert noisygraph.load(made["out"]).provenance.parent_hash == built["content_hash"]


def test_an_existing_out_needs_force(cli, tables):
    assert cli(*tables, "--out", "g").code == 0
    assert "--force" in cli(*tables, "--out", "g").err
    assert cli(*tables, "--out", "g", "--force").code == 0


@pytest.mark.parametrize("name", SOURCES)
def test_every_named_source_has_a_command(cli, name):
    outcome = cli("build", name)
    assert outcome.code == 1
    assert f"noisygraph download {name}" in outcome.err


def test_building_does_not_import_torch(tables, tmp_path):
    script = "import atexit, sys; from noisygraph.cli.main import main; "
    script += "atexit.register(lambda: print('torch' in sys.modules)); main()"
    run = [sys.executable, "-c", script, *tables]
    result = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.endswith("False\n")


@pytest.fixture
def shop(tmp_path):
    rows = (
        f"{n};{'ab'[n % 2]};red {('rake', 'wok')[n % 2]};{'abc'[n % 3]}x lid;{n}9,5;4{n:012}\n"
        for n in range(30)
    )
    (tmp_path / "shop.csv").write_text("id;label;Brand;Title;Price;Barcode\n" + "".join(rows))
    (tmp_path / "edges.csv").write_text("source,target\n0,1\n")
    return "build", "tables", "--nodes", "shop.csv", "--edges", "edges.csv"


def test_the_chosen_columns_are_printed_and_rebuilt(cli, shop):
    assert cli(*shop).out.splitlines()[1:] == [
        "Ids from: id",
        "Labels from: label",
        "Words from: Title, Brand",
        "Numbers from: Price",
        "Display text from: Title",
        "Split from: a random draw, 1:1:8",
        "Unread: Barcode (an id or an index)",
    ]
    report = cli("verify", "processed/shop", "--rebuild", "--raw", ".", "--json").json
    assert report["rebuilt"] is True


@pytest.mark.parametrize("names", [["brand, title"], ["Brand", "--text-column", "Title"]])
def test_text_column_takes_several_columns(cli, shop, names):
    assert (
        cli(*shop, "--text-column", *names, "--json").json["notes"]["words_from"] == "Brand, Title"
    )


@pytest.mark.parametrize(
    ("command", "child"),
    [(["split", "--scheme", "links"], "links"), (["corrupt", "--noise", "edges"], "edges30")],
)
def test_the_default_folder_never_replaces_the_input(cli, command, child):
    folder = noisygraph.save(noisygraph.planted(), f"processed/simulated-{child}")
    assert "overlaps" in cli(*command, folder, "--force").err
    assert noisygraph.load(folder).name == "simulated"
