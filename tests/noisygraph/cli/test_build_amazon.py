import re
import subprocess
import sys

import pytest

import noisygraph
from noisygraph.builders.amazon.settings import Recipe, ShopRecipe


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marketplace")
    return noisygraph.simulate_marketplace(folder, reviews=3_000, products=200, body_words=10)


def test_the_command_and_the_function_agree(cli, dump):
    files = "--reviews", dump[0], "--meta", dump[1]
    printed = cli("build", "amazon", *files, "--min-shared", 1, "--stop-words", "--json").json
    built = noisygraph.build_amazon(reviews=dump[0], meta=dump[1], min_shared=1, stop_words=True)
    assert printed["content_hash"] == built.content_hash
    assert noisygraph.load("processed/simulated-marketplace").content_hash == built.content_hash
    assert "Reviewer with fewer than 2" in cli("build", "amazon", *files, "--out", "other").out


def test_a_shop_with_a_named_column(cli, dump):
    files = "--reviews", dump[0], "--products", dump[1]
    printed = cli(
        "build", "shop", *files, "--text-column", "reviewText", "--paper-recipe", "--json"
    ).json
    built = noisygraph.build_amazon(reviews=dump[0], meta=dump[1], text="body")
    assert printed["content_hash"] == built.content_hash


@pytest.mark.parametrize(
    ("name", "category", "nodes"),
    [("auto", "Automotive", "8,175"), ("garden", "Patio_Lawn_and_Garden", "7,902")],
)
def test_a_category_shows_the_papers_counts(cli, dump, tmp_path, name, category, nodes):
    assert f"noisygraph download {name}" in cli("build", name, "--raw", tmp_path).err
    for kind, file in zip(["reviews", "meta"], dump, strict=True):
        (tmp_path / f"{kind}_{category}.json.gz").write_bytes(file.read_bytes())
    printed = cli("build", name, "--raw", tmp_path, "--classes", 3).out
    graph = noisygraph.load(f"processed/{name}").graph
    assert f"Nodes: {graph.num_nodes} (the PRINGLE paper has {nodes})" in printed
    assert graph.num_classes == 3


@pytest.mark.parametrize(("command", "recipe"), [("amazon", Recipe), ("shop", ShopRecipe)])
def test_help_shows_every_setting_with_its_true_default(cli, command, recipe):
    shown = " ".join(cli("build", command, "--help").out.split())
    for name, field in recipe.model_fields.items():
        entry = re.search(rf"--{name.replace('_', '-')} (.*?) --[a-z]", shown)[1]
        assert type(field.default) is not int or f"Default: {field.default}." in entry


def test_the_default_build_loads_no_heavy_library(dump):
    script = (
        "import sys, noisygraph; noisygraph.build_amazon(reviews=sys.argv[1], meta=sys.argv[2]); "
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, *dump], text=True).split()
    assert not {"torch", "sklearn", "nltk", "numba"} & set(loaded)
