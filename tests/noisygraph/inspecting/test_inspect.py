from pathlib import Path

import matplotlib
import matplotlib.image
import networkx as nx
import numpy as np
import pytest

import noisygraph as ng


def test_the_command_shows_the_figures(cli, noisy, shop):
    figures = cli("inspect", ng.save(noisy, "noisy"), "--json").json
    assert figures == ng.inspect(noisy)
    assert figures["noise"]["net"]["feature_rows"] == {"count": 32, "rate": 0.4}
    text = cli("inspect", "noisy").out
    for part in ("(simulated)", "32 (40.0%)", "net of all causes", "corrupt fdgn", "class 2"):
        assert part in text
    assert shop.provenance.dropped[0].reason in cli("inspect", ng.save(shop, "shop")).out


def test_a_plot_replaces_only_an_earlier_plot(cli, noisy, tmp_path):
    ng.save(noisy, "noisy")
    (tmp_path / "mine.png").write_text("mine")
    assert "another --plot" in cli("inspect", "noisy", "--plot", "mine.png", "--force").err
    assert (tmp_path / "mine.png").read_text() == "mine"
    assert ".svg" in cli("inspect", "noisy", "--plot", "picture.txt").err
    assert cli("inspect", "noisy", "--plot", "new.png").code == 0
    assert "--force" in cli("inspect", "noisy", "--plot", "new.png").err
    assert matplotlib.image.imread(tmp_path / "new.png").std() > 0.05


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [3, 45])
@pytest.mark.parametrize("is_noisy", [False, True])
def test_class_names_are_drawn_as_text(classes, is_noisy, tmp_path):
    snapshot = ng.planted(nodes=400, classes=classes)
    names = tuple(f"$\\x{{ to ${number}" for number in range(classes))
    snapshot = ng.Snapshot(snapshot.graph.replace(class_names=names), snapshot.provenance)
    if is_noisy:
        snapshot = ng.corrupt(snapshot, noise="simultaneous", rate=0.3)
    with matplotlib.rc_context({"text.usetex": True}):
        ng.inspect(snapshot, plot=tmp_path / "new" / "picture.svg")
        assert matplotlib.rcParams["text.usetex"]
    picture = (tmp_path / "new" / "picture.svg").read_text()
    assert "$\\x{ to $" in picture
    assert ("Label transitions" in picture) == is_noisy
    assert ("top 40 classes" in picture) == (classes > 40)


@pytest.mark.filterwarnings("error")
def test_a_bare_graph_is_drawn(tmp_path):
    ng.inspect(ng.from_networkx(nx.empty_graph(1)), plot=tmp_path / "picture.svg")
    picture = (tmp_path / "picture.svg").read_text()
    assert "The graph has no edge" in picture and "No node has a label" in picture


def test_weights_and_a_wide_vocabulary_are_shown(cli):
    plain = ng.planted(nodes=60, edges=150, features=500_000)
    weights = np.linspace(1, 9, plain.graph.num_edges, dtype=np.float32)
    ng.save(ng.Snapshot(plain.graph.replace(edge_weights=weights), plain.provenance), "wide")
    printed = cli("inspect", "wide", "--plot", "wide.svg").out
    assert "min 1, median 5, mean 5, max 9" in printed and "0.002%" in printed
    assert "weighted edges" in Path("wide.svg").read_text()
