import dataclasses

import numpy as np
import pytest

import noisygraph
from noisygraph import Split
from noisygraph.snapshots.provenance import Provenance, Step
from tests.noisygraph.auditing.conftest import QUICK


@pytest.fixture(scope="module")
def only_cleaned(tmp_path_factory):
    """A graph with no recorded noise, as a user's own is."""
    out = tmp_path_factory.mktemp("only") / "cleaned"
    graph = noisygraph.planted(nodes=120, edges=500)
    return noisygraph.audit(graph, seed=3, device="cpu", clean=out).cleaned


def test_test_labels_neither_change_nor_steer_the_cleaning(noisy, audited, tmp_path):
    graph, first = noisy.graph, audited[0].cleaned.graph
    test = graph.split == Split.TEST
    labels = np.where(test, np.random.default_rng(0).integers(-1, 3, len(test)), graph.labels)
    other = dataclasses.replace(noisy, graph=graph.replace(labels=labels))
    second = noisygraph.audit(other, clean=tmp_path / "cleaned").cleaned.graph
    assert np.array_equal(first.edges, second.edges)
    assert (first.features != second.features).nnz == 0
    assert np.array_equal(first.labels[~test], second.labels[~test])
    assert np.array_equal(first.labels[test], graph.labels[test])
    assert np.array_equal(second.labels[test], labels[test])


def test_cleaning_removes_noise_and_records_what_it_did(noisy, audited):
    cleaned = noisygraph.load(audited[1] / "cleaned")
    rows, edges, labels = cleaned.changes[-3:]
    assert (rows.cause, edges.cause, labels.cause) == ("audit-rows", "audit-edges", "audit-labels")
    notes = cleaned.provenance.recipe[-1].notes
    assert notes["emptied_rows"] == len(rows.feature_nodes)
    assert notes["removed_edges"] == noisy.graph.num_edges - cleaned.graph.num_edges
    assert notes["replaced_labels"] == (cleaned.graph.labels != noisy.graph.labels).sum()
    assert cleaned.graph.features[rows.feature_nodes].nnz == 0
    assert len(cleaned.net_change.added_edges) < len(noisy.net_change.added_edges)
    assert len(cleaned.net_change.label_nodes) < len(noisy.net_change.label_nodes)


@pytest.fixture(scope="module")
def own(shop):
    """The shop as a user's own graph, whose first nine labels are surely wrong."""
    built = Provenance(name="own", recipe=(Step(command="build", name="tables"),))
    snapshot = dataclasses.replace(shop.args[0], provenance=built)
    assert 0 < (snapshot.graph.split[:9] == Split.TEST).sum() < 9
    return snapshot


def test_all_labels_are_cleaned_only_on_request(shop, own, tmp_path):
    def changed(**options):
        audit = noisygraph.audit(own, clean=tmp_path / "c", force=True, **shop.keywords, **options)
        return np.flatnonzero(audit.corrected.status == "cleaned")

    assert list(changed(all_labels=True)) == list(range(9))
    assert not (own.graph.split[changed()] == Split.TEST).any()
    with pytest.raises(noisygraph.InputError, match="split of its own"):
        noisygraph.audit(noisygraph.split(own, scheme="2:2:6"), clean="c", all_labels=True)


def test_a_card_says_that_all_labels_were_cleaned(shop, own, tmp_path, no_pictures):
    audit = noisygraph.audit(own, clean=tmp_path / "c", all_labels=True, **shop.keywords)
    noisygraph.publish(audit.cleaned, out=tmp_path / "dataset")
    assert "no benchmark score" in (tmp_path / "dataset" / "README.md").read_text(encoding="utf-8")


def test_corrections_reach_the_test_labels_of_no_benchmark(shop, own, tmp_path):
    node = 9 + np.argmax(own.graph.split[9:] == Split.TEST)
    right = own.graph.class_names[(node + 1) % 3]
    (tmp_path / "d.csv").write_text(f"sku,new_label\nP{node},{right}\n")
    benchmark = dataclasses.replace(own, provenance=noisygraph.planted().provenance)
    for snapshot, withheld in ((own, 0), (benchmark, 1)):
        options = {"decisions": tmp_path / "d.csv", "clean": tmp_path / snapshot.name}
        cleaned = noisygraph.audit(snapshot, **options, **shop.keywords).cleaned
        assert (cleaned.graph.labels[node] == own.graph.labels[node]) == withheld
        assert cleaned.provenance.recipe[-1].notes["corrections_withheld"] == withheld


def test_a_cleaning_replays_with_its_settings(tmp_path):
    snapshot, folder = noisygraph.planted(nodes=60, edges=200), tmp_path / "cleaned"
    audit = noisygraph.audit(snapshot, clean=folder, all_labels=True, judge_rows=False)
    assert audit.cleaned.provenance.recipe[-1].options["settings"] == {"judge_rows": False}
    assert noisygraph.verify(folder, rebuild=True)["rebuilt"]


@pytest.mark.parametrize("known", [0, 0.2, 1])
def test_no_edge_or_row_goes_unless_the_labels_show_homophily(known, tmp_path):
    across = noisygraph.planted(nodes=150, edges=900, homophily=0.05)
    labels = np.where(np.arange(150) < 150 * known, across.graph.labels, -1)
    across = dataclasses.replace(across, graph=across.graph.replace(labels=labels))
    after = noisygraph.audit(across, clean=tmp_path / "c", all_labels=True, **QUICK).cleaned
    assert np.array_equal(after.graph.edges, across.graph.edges)
    assert (after.graph.features != across.graph.features).nnz == 0
    assert after.provenance.recipe[-1].notes["homophilous"] is False


def test_the_cleaned_snapshot_trains(audited):
    assert noisygraph.train(audited[0].cleaned, "gcn", epochs=30).metrics["test_accuracy"] > 0.7


def test_held_out_links_stay_as_they_are(tmp_path):
    clean = noisygraph.planted(nodes=300, edges=1500, features=200, words=20, homophily=0.95)
    linked = noisygraph.split(noisygraph.split(clean, scheme="4:2:4"), scheme="links")
    noisygraph.audit(noisygraph.corrupt(linked, noise="fdgn"), clean=tmp_path / "cleaned", **QUICK)
    cleaned = noisygraph.load(tmp_path / "cleaned")
    assert cleaned.provenance.recipe[-1].notes["removed_edges"] > 0
    for part in ("pairs", "split", "is_edge"):
        assert np.array_equal(getattr(cleaned.graph.links, part), getattr(linked.graph.links, part))


def test_cleaning_is_not_taken_for_ground_truth(only_cleaned):
    assert "auroc" not in noisygraph.audit(only_cleaned, **QUICK).figures["edges"]
    assert "test_accuracy_corrupted" not in noisygraph.train(only_cleaned, "mlp", epochs=1).metrics
    later = noisygraph.corrupt(only_cleaned, noise="edges")
    assert np.array_equal(later.clean_graph.edges, only_cleaned.graph.edges)


def test_inspect_tells_cleaning_from_noise(cli, noisy, audited):
    folder = audited[1] / "cleaned"
    figures = noisygraph.inspect(folder)
    assert figures["noise"]["by_cause"] == noisygraph.inspect(noisy)["noise"]["by_cause"]
    assert figures["cleaning"].items() < figures["recipe"][-1]["notes"].items()
    assert noisygraph.inspect(noisy)["cleaning"] is None
    text = cli("inspect", folder).out
    assert "clean audit" in text and "left after cleaning" in text and "audit-edges" not in text


def test_a_graph_that_was_only_cleaned_is_not_called_noisy(cli, only_cleaned, tmp_path):
    figures = noisygraph.inspect(only_cleaned, plot=tmp_path / "picture.svg")
    assert figures["noise"] is None and figures["content_hash"] == only_cleaned.content_hash
    assert figures["cleaning"]["removed_edges"] == 500 - only_cleaned.graph.num_edges > 0
    picture = (tmp_path / "picture.svg").read_text()
    assert "cleaned by an audit" in picture and "no added noise" in picture
    assert "nois" not in cli("inspect", noisygraph.save(only_cleaned, "cleaned")).out.lower()
    noisygraph.publish(only_cleaned, out=tmp_path / "dataset")
    card = (tmp_path / "dataset" / "README.md").read_text(encoding="utf-8")
    assert "### Cleaning" in card and "model-labelled" in card
    assert "### Noise" not in card and "noise is simulated" not in card


def test_verify_finds_the_parent_of_a_cleaning(only_cleaned):
    history = only_cleaned.provenance.model_copy(update={"parent_hash": "0" * 64})
    with pytest.raises(noisygraph.InputError, match="undoing the last step"):
        noisygraph.verify(dataclasses.replace(only_cleaned, provenance=history))


def test_a_new_split_is_refused_with_commands_that_work(cli, only_cleaned, tmp_path):
    noisygraph.save(noisygraph.planted(nodes=120, edges=500), "CLEAN")
    refusal = cli("split", noisygraph.save(only_cleaned, "late"), "--scheme", "2:2:6").err
    assert "was cleaned" in refusal and "is noisy" not in refusal
    for command in refusal.split("noisygraph ")[1:]:
        assert cli(*command.replace("&&", "").split()).code == 0
    recipe = noisygraph.load("CLEANED").provenance.recipe
    assert [(step.name, step.seed) for step in recipe[1:]] == [("2:2:6", 0), ("audit", 3)]
    (tmp_path / "plan.toml").write_text('datasets = "late"\nsplits = "1:1:8"\nmodels = "mlp"')
    assert "new split" in cli("sweep", "plan.toml", "--out", "sweep", "--check").err


def test_a_noise_may_be_called_audit(tmp_path):
    def link(noisy, rng, settings):
        return noisy.change("spam", add_edges=[[0, node] for node in range(1, 50)])

    noise = noisygraph.Noise("audit", link, noisygraph.Settings)
    noisygraph.corrupt(noisygraph.planted(), noise=noise, out=tmp_path / "noisy")
    assert noisygraph.load(tmp_path / "noisy").provenance.recipe[-1].command == "corrupt"
