"""The runner, users' own noises, the command line and the docs."""

import json
import re
import shlex
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import noisygraph
from noisygraph import InputError, Noise, Noisy, Settings, Split
from noisygraph.noisegen.realised import realised_noise

DOCS = (Path(__file__).parents[2] / "docs" / "noise.md").read_text(encoding="utf-8")


def run(snapshot, function):
    noise = Noise("mine", lambda noisy, rng, settings: function(noisy), Settings)
    return noisygraph.corrupt(snapshot, noise=noise)


def test_edges_are_tidied_and_held_out_pairs_skipped(clean):
    start = noisygraph.split(clean, scheme="links")
    graph = start.graph
    assert not graph.adjacency[398, 399]
    offered = [*graph.links.pairs[:, ::-1], *graph.edges[:5], (7, 7), (399, 398), (398, 399)]
    (change,) = run(start, lambda noisy: noisy.change("x", add_edges=offered)).changes
    assert change.added_edges.tolist() == [[398, 399]]


@pytest.mark.parametrize("part", [Split.TEST, Split.NONE])
def test_labels_outside_train_and_validation_are_refused(clean, altered, part):
    start = altered(clean, split=np.where(np.arange(400) == 3, part, clean.graph.split))
    labels = (start.graph.labels + (np.arange(400) == 3)) % 3
    with pytest.raises(InputError, match="outside the train and validation"):
        run(start, lambda noisy: noisy.change("x", labels=labels))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda noisy: noisy.graph, "must return the Noisy"),
        (lambda noisy: Noisy(noisygraph.planted()), "must return the Noisy"),
        (lambda noisy: noisy.change("x", features=np.ones((400, 2))), "whole matrix"),
        (lambda noisy: noisy.change("x", features=np.full((400, 80), np.nan)), "finite"),
        (lambda noisy: noisy.change("x", add_edges=noisy.graph.edges.T), "one pair a row"),
        (lambda noisy: noisy.change("x", add_edges=[(0, 400)]), "unknown node"),
        (lambda noisy: noisy.change("x", add_edges=[(-1, 3)]), "unknown node"),
        (lambda noisy: noisy.change("x", add_edges=[(0, 2**32 + 5)]), "unknown node"),
        (lambda noisy: noisy.change("x", fake_reviews=[(0, 400)]), "account number"),
        (lambda noisy: noisy.change("x", labels=[0, 1]), "each of the 400"),
    ],
)
def test_a_faulty_noise_is_refused(clean, function, message):
    with pytest.raises(InputError, match=message):
        run(clean, function)


@pytest.mark.parametrize(
    "function",
    [
        lambda noisy: noisy,
        lambda noisy: noisy.change("x", labels=noisy.graph.labels, add_edges=noisy.graph.edges),
        lambda noisy: noisy.change("x", remove_edges=noisy.graph.edges).change(
            "y", add_edges=noisy.graph.edges
        ),
    ],
)
def test_changing_nothing_is_an_error_unless_the_rate_is_zero(clean, function):
    class Rate(Settings):
        rate: float = 0.3

    idle = Noise("idle", lambda noisy, rng, settings: function(noisy), Rate)
    with pytest.raises(InputError, match=r"changed nothing at a rate of 0\.3"):
        noisygraph.corrupt(clean, noise=idle)
    assert not noisygraph.corrupt(clean, noise=idle, rate=0).net_change


def test_a_noise_without_a_rate_must_change_something_too(clean):
    class Count(Settings):
        count: int = 5
        both_ways: bool = False

    def flip_by_the_name_of_a_split(noisy, rng, settings):
        labels = noisy.graph.labels.copy()
        labels[np.flatnonzero(noisy.graph.split == "train")[: settings.count]] = 0
        return noisy.change("flips", labels=labels)

    idle = Noise("idle", flip_by_the_name_of_a_split, Count)
    with pytest.raises(InputError, match=r"changed nothing\. Check.*Split\.TRAIN"):
        noisygraph.corrupt(clean, noise=idle)
    assert not noisygraph.corrupt(clean, noise=idle, count=0).net_change


def test_the_realised_noise_is_the_net_change(clean):
    assert set(realised_noise(clean).values()) == {0}
    noisy = noisygraph.corrupt(clean, noise="simultaneous", rate=0.25, clean_validation=True)
    noisy = noisygraph.corrupt(noisy, noise="edges", rate=1.0, mode="remove")
    found = realised_noise(noisy)
    assert (found["train_labels"], found["val_labels"], found["features"]) == (0.25, 0, 0.25)
    assert found["removed_edges"] - found["added_edges"] == pytest.approx(0.75)
    assert found["added_edges"] == pytest.approx(0.05, abs=0.02)


def test_writes_in_place_cannot_escape_the_record(clean):
    for array in ("labels", "split", "edges"):
        with pytest.raises(ValueError, match="read-only"):
            run(clean, lambda noisy, array=array: getattr(noisy.graph, array).fill(0))
    with pytest.raises(ValueError, match="read-only"):
        run(clean, lambda noisy: noisy.clean.features.data.fill(0))

    dense = noisygraph.planted(words=0)
    for array in ("feature_blocks.dense", "features.data"):
        with pytest.raises(ValueError, match="read-only"):
            run(dense, lambda noisy, array=array: attrgetter(array)(noisy.graph).fill(0))

    def reuse_one_matrix(noisy):
        features = noisy.graph.features.copy()
        for cause, entry in (("first", 0), ("second", -1)):
            features.data[entry] = 2
            noisy = noisy.change(cause, features=features)
        return noisy

    changes = run(clean, reuse_one_matrix).changes
    assert [change.feature_nodes.tolist() for change in changes] == [[0], [399]]


def test_draws_are_unrelated_to_the_split_and_to_other_passes(clean):
    start = noisygraph.split(clean, scheme="1:0:1", seed=3)
    once = noisygraph.corrupt(start, noise="features", rate=0.5, seed=3)
    twice = noisygraph.corrupt(once, noise="features", rate=0.5, seed=3)
    other = noisygraph.corrupt(start, noise="simultaneous", rate=0.5, seed=3)
    chosen = once.changes[0].feature_nodes
    for nodes in (
        start.graph.labelled(Split.TRAIN),
        twice.changes[1].feature_nodes,
        other.changes[0].feature_nodes,
    ):
        assert np.isin(chosen, nodes).mean() == pytest.approx(0.5, abs=0.1)


def test_a_manifest_holds_no_path(clean, tmp_path):
    class WithFile(Settings):
        table: Path

    noise = Noise("mine", lambda noisy, rng, settings: noisy, WithFile, may_change_nothing=True)
    noisy = noisygraph.corrupt(clean, noise=noise, table=tmp_path / "words.csv")
    assert noisy.provenance.recipe[-1].options == {"table": "words.csv"}


def test_a_noise_needs_a_safe_name_of_its_own(clean):
    with pytest.raises(InputError, match="cannot name a noise"):
        Noise("../up", print, Settings)
    with pytest.raises(InputError, match="built-in noise is named"):
        noisygraph.corrupt(clean, noise=Noise("fdgn", print, Settings))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--noise fdng", "Did you mean 'fdgn'"),
        ("--noise absent.py", "does not exist"),
        ("--noise fraud --rate 0.3", "takes no rate"),
        ("--noise edges --rate 30", "rate=30"),
        ("--noise edges --rate 0.0001", "changed nothing"),
        ("--noise labels-file --set file=absent.csv", "absent.csv"),
        ("--noise edges --seed -1", "out of range"),
        ("--noise edges --set mod=add", "Did you mean 'mode'"),
        ("--noise edges --rate 0.1 --set rate=0.2", "clashes"),
        ("--noise edges --out clean", "Choose another --out"),
        ("--noise fdgn --set feature_mode=blur", "'redraw'"),
        ("--noise fdgn --set random_edge_scale=1000", "only"),
        ("--noise fdgn --device tpu", "Unknown device"),
        ("--noise minmax --device tpu", "Unknown device"),
        ("--noise fraud --set target=toys", "kind=ring"),
        ("--noise fraud --set min_shared=3", "--set threshold=True"),
        ("--noise fraud --set reviews=401", "fewer `reviews`"),
        ("--noise fraud --set fraudsters=1000000000000", "GB of memory"),
    ],
)
def test_bad_input_gets_one_line(cli, clean, arguments, message):
    noisygraph.save(clean, "clean")
    outcome = cli("corrupt", "clean", *arguments.split())
    assert outcome.code == 1
    assert message in outcome.err
    assert outcome.err.count("\n") == 1


def test_the_command_is_the_function(cli, clean):
    noisygraph.save(clean, "clean")
    arguments = "corrupt clean --noise fdgn --rate 0.5 --seed 2 --set k=1 --json"
    printed = cli(*arguments.split()).json
    expected = noisygraph.corrupt(clean, noise="fdgn", rate=0.5, seed=2, k=1)
    assert Path(printed["out"]) == Path("processed/simulated-fdgn50-seed2")
    assert noisygraph.load(printed["out"]).content_hash == expected.content_hash


def test_every_noise_and_setting_is_described(cli):
    listed = cli("noises", "--json").json
    assert [noise["name"] for noise in listed] == re.findall(
        r"^\| `([\w-]+)` \|", DOCS.partition("\n## ")[0], re.MULTILINE
    )
    for noise in listed:
        assert noise["summary"]
        assert all(setting["description"] for setting in noise["settings"].values())


def test_the_examples_in_the_docs_run(cli, clean):
    usage, own_noise = re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL)
    exec(usage, {})
    Path("hubs.py").write_text(own_noise)
    noisygraph.save(clean, "processed/cora")
    Path("annotations.csv").write_text("id,label\n" + "".join(f"n{n},class 1\n" for n in range(99)))
    for line in re.findall(r"^noisygraph (.*)", DOCS, re.MULTILINE):
        brief = ["--set", "steps=2"] if "prbcd" in line else []
        outcome = cli(*shlex.split(line, comments=True), *brief)
        assert outcome.code == 0, outcome.err

    folder = Path("processed/simulated-hubs20")
    (change,) = noisygraph.load(folder).changes
    manifest = (folder / "manifest.json").read_text()
    step = json.loads(manifest)["recipe"][-1]
    assert step["options"] == {"rate": 0.2, "hubs": 5}
    assert "hubs.py" not in manifest
    assert len(change.added_edges) > 70
    assert np.isin(change.added_edges, step["notes"]["hubs"]).any(axis=1).all()


@pytest.mark.parametrize(
    "array", ["links.pairs", "links.is_edge", "review_words.data", "purchases", "public_split"]
)
def test_the_optional_parts_of_a_graph_are_read_only_too(clean, array):
    graph = noisygraph.split(clean, scheme="links").graph
    graph = graph.replace(
        review_words=graph.features[:3], purchases=graph.edges[:3], public_split=graph.split
    )
    with pytest.raises(ValueError, match="read-only"):
        run(
            noisygraph.Snapshot(graph, clean.provenance),
            lambda noisy: attrgetter(array)(noisy.graph).fill(0),
        )
    assert attrgetter(array)(graph).flags.writeable
