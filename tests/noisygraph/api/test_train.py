import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noisygraph as ng

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture
def graph(tmp_path):
    return ng.save(ng.planted(), tmp_path / "graph")


@pytest.fixture
def own_model(tmp_path):
    source = re.search(r"(# residual\.py.*?)```", (DOCS / "training.md").read_text(), re.DOTALL)
    file = tmp_path / "residual.py"
    file.write_text(source[1])
    return file


def test_a_run_holds_what_it_reports(cli, graph):
    settings = ("--set", "epochs=30", "--set", "patience=0")
    summary = cli("train", graph, "--model", "GCN", *settings, "--out", "run", "--json").json
    predictions, nodes = (
        pd.read_parquet(f) for f in ("run/predictions.parquet", "graph/nodes.parquet")
    )
    assert predictions.key.tolist() == nodes.key.tolist()
    assert np.allclose(predictions.filter(like="p_").sum(axis=1), 1)
    correct = predictions.predicted == "class " + nodes.label.astype(str)
    assert summary["test_accuracy"] == pytest.approx(correct[nodes.split == "test"].mean())
    curve = pd.read_parquet("run/curve.parquet")
    assert summary["epochs"] == len(curve) == 30
    assert summary["val_accuracy"] == curve.val_score.max()
    assert ng.load_run("run").summary() == summary


def test_without_test_labels_the_accuracy_is_null():
    snapshot = ng.planted()
    graph = snapshot.graph
    hidden = graph.replace(labels=np.where(graph.split == ng.Split.TEST, -1, graph.labels))
    run = ng.train(ng.Snapshot(hidden, snapshot.provenance), "mlp", epochs=2)
    assert run.metrics["test_accuracy"] is None
    assert len(run.predictions) == graph.num_nodes


@pytest.mark.parametrize("labelled", [True, False])
def test_a_link_split_is_scored_by_auc(labelled):
    snapshot = ng.split(ng.planted(classes=6, homophily=1, edges=2000), scheme="links")
    if not labelled:
        graph = snapshot.graph.replace(labels=np.full(300, -1), class_names=())
        snapshot = ng.Snapshot(graph, snapshot.provenance)
    metrics = ng.train(snapshot, "gcn", epochs=50).metrics
    assert set(metrics) == {"test_auc", "val_auc"}
    assert metrics["test_auc"] > 0.75


def test_settings_override_a_preset(graph):
    settings = ng.train(graph, "pringle", preset="cora-fdgn50", k=3, epochs=1).record.settings
    assert (settings["edge_weight"], settings["lr"], settings["k"]) == (30, 0.0005, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "gnc"], "Did you mean 'gcn'"),
        (["--model", "gcn", "--set", "hiden=3"], "Did you mean 'hidden'"),
        (["--model", "gcn", "--set", "dropout=1"], "dropout='1'"),
        (["--model", "gcn", "--set", "lr=nan"], "finite"),
        (["--model", "gcn", "--set", "lr=1e38"], "diverged"),
        (["--model", "gcn", "--set", "epochs"], "KEY=VALUE"),
        (["--model", "gcn", "--set", "seed=1"], "own option"),
        (["--model", "pringle", "--set", "preset=cora"], "cora-clean"),
        (["--model", "gcn", "--seed", "-1"], "out of range"),
        (["--model", "gcn", "--device", "cuda:9"], "cpu"),
        (["--model", "gcn", "--out", "graph"], "overlaps"),
        (["--model", "missing.py"], "does not exist"),
    ],
)
def test_bad_input_gets_one_line(cli, graph, arguments, message):
    outcome = cli("train", graph, *arguments)
    assert outcome.code == 1
    assert message in outcome.err
    assert outcome.err.count("\n") == 1


def test_the_documented_model_keeps_the_contract(cli, own_model):
    assert not any(cli("check-model", own_model, "--set", "epochs=30", "--json").json.values())


def test_a_run_of_ones_own_model_loads_no_code(cli, graph, own_model):
    summary = cli("train", graph, "--model", own_model, "--out", "run", "--json").json
    assert summary["test_accuracy"] > 0.8
    run = ng.load_run("run")
    pd.testing.assert_frame_equal(run.predict(graph, model=str(own_model)), run.predictions)
    with pytest.raises(ng.InputError, match="not built in"):
        run.predict(graph)
    with pytest.raises(ng.InputError, match="other data"):
        run.predict(ng.planted(features=50), model=str(own_model))


def test_a_broken_model_file_is_named_with_its_line(cli, graph, tmp_path):
    (tmp_path / "broken.py").write_text("import noisygraph\n\nundefined\n")
    assert "broken.py, line 3: NameError" in cli("train", graph, "--model", "broken.py").err


def test_models_are_listed_and_shown(cli):
    names = {model["name"] for model in cli("models", "--json").json}
    assert names >= {"mlp", "gcn", "gat", "graphsage", "pringle", "gsnn-m", "gsnn-a"}
    assert "cora-fdgn50" in cli("models", "pringle").out


def test_a_run_never_replaces_its_snapshot(cli):
    snapshot = ng.planted()
    ng.save(snapshot, "graph")
    assert "overlaps" in cli("train", "graph", "--model", "mlp", "--out", "graph", "--force").err
    assert ng.load("graph").content_hash == snapshot.content_hash
