from dataclasses import replace

import numpy as np
import pytest
import torch
from pandas.testing import assert_frame_equal

import noisygraph as ng
from noisygraph.snapshots import pairs
from noisygraph.zoo.models.gcn import GCN

SNAPSHOT = ng.planted()
GRAPH = SNAPSHOT.graph
NET = """
import noisygraph as ng

class MLP(ng.Model):
    def build(self):
        self.layer = ng.Linear(self.graph.num_features, self.graph.num_classes)

    def forward(self, x):
        return ng.Prediction(self.layer(x) * 1)
"""


def changed(**fields):
    return ng.Snapshot(GRAPH.replace(**fields), SNAPSHOT.provenance)


def with_added_edges():
    added = pairs.sample_absent(GRAPH.edges, GRAPH.num_nodes, 3000, np.random.default_rng(0))
    return changed(edges=pairs.union(GRAPH.edges, added))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "gcn"
    ng.train(SNAPSHOT, "gcn", epochs=30, out=out)
    return ng.load_run(out)


def test_a_run_scores_another_graph(run):
    assert run.evaluate(SNAPSHOT).summary() == run.summary()
    attacked = run.evaluate(with_added_edges())
    test = GRAPH.labelled(ng.Split.TEST)
    correct = (
        attacked.predictions.predicted[test] == np.array(GRAPH.class_names)[GRAPH.labels[test]]
    )
    assert attacked.metrics["test_accuracy"] == correct.mean() < run.metrics["test_accuracy"] - 0.05
    assert_frame_equal(run.predict(SNAPSHOT.to_pyg()), run.predictions)


def test_classes_are_matched_by_name(run):
    other = changed(labels=2 - GRAPH.labels, class_names=GRAPH.class_names[::-1])
    assert run.evaluate(other).metrics == run.metrics
    unlabelled = changed(labels=np.full(300, -1), class_names=())
    assert_frame_equal(run.predict(unlabelled), run.predictions)


def test_other_features_and_classes_are_refused(run):
    with pytest.raises(ng.InputError, match="60 features, and this snapshot has 50"):
        run.predict(ng.planted(features=50))
    with pytest.raises(ng.InputError, match="no class 'class 3'"):
        run.predict(ng.planted(classes=4))
    names = tuple(f"word {number}" for number in range(60))
    named = ng.train(changed(vocabulary=names), "mlp", epochs=1)
    with pytest.raises(ng.InputError, match="another order"):
        named.predict(changed(vocabulary=names[::-1]))


def test_scores_say_when_test_nodes_were_trained_on(run):
    resplit = changed(split=np.full(300, ng.Split.TEST))
    assert run.evaluate(resplit).record.notes == {"test_nodes_trained_on": 30}


def test_a_tied_model_refuses_another_graph():
    run = ng.train(SNAPSHOT, "prognn", epochs=1)
    assert ng.models("prognn")[0]["tied_to_graph"]
    with pytest.raises(ng.InputError, match="tied"):
        run.predict(with_added_edges())
    with pytest.raises(ng.InputError, match="tied"):
        ng.train(changed(inductive=True), "prognn")


def test_buffers_that_build_takes_from_the_graph_follow_it():
    class Precomputed(ng.Model):
        def build(self):
            self.register_buffer("smooth", self.graph.gcn_adjacency @ self.graph.x.to_dense())
            self.layer = ng.Linear(self.graph.num_features, self.graph.num_classes)

        def forward(self, x):
            return ng.Prediction(self.layer(self.smooth))

    run, other = ng.train(SNAPSHOT, Precomputed, epochs=2), with_added_edges()
    moved = run.restore(other)
    assert torch.equal(moved.smooth, moved.graph.gcn_adjacency @ moved.graph.x.to_dense())
    assert torch.equal(moved.layer.weight, run.weights["layer.weight"])


def test_weights_for_each_node_serve_only_the_same_nodes():
    class Table(ng.Model):
        def build(self):
            self.rows = torch.nn.Embedding(self.graph.num_nodes, self.graph.num_classes)

        def forward(self, x):
            return ng.Prediction(self.graph.gcn_adjacency @ self.rows.weight)

    run = ng.train(SNAPSHOT, Table, epochs=2)
    assert len(run.predict(with_added_edges())) == 300
    for other in (ng.planted(nodes=200), changed(keys=GRAPH.keys[::-1])):
        with pytest.raises(ng.InputError, match=r"rows\.weight"):
            run.predict(other)


def test_appended_nodes_reach_extend_with_the_trained_state():
    class Counting(GCN):
        graph_state = ("visits",)

        def build(self):
            super().build()
            self.register_buffer("visits", torch.zeros(self.graph.num_nodes))

        def extend(self, trained):
            calls.append((len(self.visits), trained.num_nodes, self.graph.num_nodes))

    calls, head = [], GRAPH.subgraph(np.arange(250))
    run = ng.train(ng.Snapshot(head, SNAPSHOT.provenance), Counting, epochs=2)
    assert_frame_equal(run.predict_appended(head, GRAPH), run.predict(SNAPSHOT))
    assert calls == [(250, 250, 300)]


def test_edited_code_gets_stored_predictions_and_no_weights(tmp_path):
    file = tmp_path / "net.py"
    file.write_text(NET)
    ng.train(SNAPSHOT, file, epochs=2, out=tmp_path / "run")
    run = ng.load_run(tmp_path / "run")
    assert len(run.predict(with_added_edges(), model=file)) == 300
    for model in (None, "mlp"):
        with pytest.raises(ng.InputError, match=r"not built in|your own mlp"):
            run.predict(SNAPSHOT, model=model)
    file.write_text(NET.replace("* 1", "* 0"))
    assert_frame_equal(run.predict(SNAPSHOT, model=file), run.predictions)
    with pytest.raises(ng.InputError, match="has changed"):
        run.predict(with_added_edges(), model=file)


def test_a_new_version_of_a_built_in_model_gets_no_old_weights(run, monkeypatch):
    monkeypatch.setattr(GCN, "version", GCN.version + 1)
    assert run.evaluate(SNAPSHOT).metrics == run.metrics
    with pytest.raises(ng.InputError, match="has changed"):
        run.predict(with_added_edges())


def test_a_run_on_all_labels_keeps_its_snapshot_and_gives_no_score(run, tmp_path):
    marked = replace(run.record, all_labels=True, metrics={})
    files = {"predictions.csv": b"key\n"}
    out = replace(run, record=marked, snapshot=SNAPSHOT, files=files).save(tmp_path / "run")
    (out / "predictions.csv").write_text("edited")
    loaded = ng.load_run(out)
    assert loaded.snapshot.content_hash == SNAPSHOT.content_hash
    assert loaded.evaluate(with_added_edges()).metrics == {}


@pytest.mark.parametrize("model", ["gcn", "pringle"])
def test_an_inductive_fit_never_sees_the_test_nodes(model):
    graph = ng.planted(words=0).graph.replace(inductive=True)
    hidden = graph.split == ng.Split.TEST
    other = graph.replace(
        features=np.where(hidden[:, None], 1e3, graph.features.toarray()),
        edges=graph.edges[~hidden[graph.edges].any(1)],
    )
    snapshots = [ng.Snapshot(each, SNAPSHOT.provenance) for each in (graph, other)]
    first, second = (ng.train(snapshot, model, epochs=3) for snapshot in snapshots)
    learned = first.weights.keys() - {"early"}
    assert all(torch.equal(first.weights[name], second.weights[name]) for name in learned)
    assert_frame_equal(first.predict(snapshots[0]), first.predictions)
    assert first.record.epochs == 3


def test_only_a_model_that_needs_no_features_trains_without_any():
    bare = changed(features=GRAPH.features[:, :0])
    assert ng.train(bare, "label-propagation").metrics["test_accuracy"] > 0.6
    with pytest.raises(ng.InputError, match="no features"):
        ng.train(bare, "gcn")
