"""Nothing that one person wrote or bought can be read back from a published folder."""

import numpy as np
import pandas as pd
import pytest

import noisygraph as ng
from noisygraph.snapshots.features import FeatureKind

pytestmark = pytest.mark.usefixtures("no_pictures")

SECRETS = ("quillfeather", "07700900123")


def all_text(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    read = (pd.read_parquet(f).to_csv() if f.suffix == ".parquet" else f.read_text() for f in files)
    return "".join(read).lower()


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    """Customer 0 signs each of their six reviews. Exactly five customers write "sturdy"."""
    folder = tmp_path_factory.mktemp("raw")
    reviews = [
        (f"c{customer}", f"P{(customer + step) % 30}", "good value")
        for customer in range(30)
        for step in range(6)
    ]
    frame = pd.DataFrame(reviews, columns=["customer", "sku", "comment"])
    frame.loc[frame.customer == "c0", "comment"] += " call Quillfeather 07700900123"
    frame.loc[[30, 60, 90, 120, 150], "comment"] += " sturdy"
    frame.to_csv(folder / "reviews.csv", index=False)
    products = {"sku": [f"P{n}" for n in range(30)], "category": ["rakes", "seeds"] * 15}
    pd.DataFrame(products).to_csv(folder / "products.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def signed(raw):
    built = ng.build_shop(reviews=raw / "reviews.csv", products=raw / "products.csv", text="body")
    assert set(SECRETS) <= set(built.graph.vocabulary)
    return built


def without_origins(snapshot):
    graph = snapshot.graph.replace(feature_kinds=None, feature_reviewers=None)
    return ng.Snapshot(graph, snapshot.provenance, snapshot.changes)


@pytest.mark.parametrize("recorded", [True, False])
def test_one_reviewers_words_stay_private_however_many_nodes_have_them(signed, tmp_path, recorded):
    noisy = ng.corrupt(signed, noise="fdgn", rate=0.5)
    originals = [s if recorded else without_origins(s) for s in (signed, noisy)]
    listed = ng.publish(originals, out=tmp_path)["snapshots"]
    text = all_text(tmp_path)
    assert not any(secret in text for secret in (*SECRETS, signed.content_hash, noisy.content_hash))
    assert "at least 5 reviewers" in text and "| rare words |" in text
    assert ng.verify(tmp_path)["ok"]

    clean, corrupted = (ng.load(tmp_path / entry["folder"]) for entry in listed)
    assert {"good", "value"} <= set(clean.graph.vocabulary)
    assert ("sturdy" in clean.graph.vocabulary) == (
        originals[0].graph.feature_reviewers is not None
    )
    kept = [signed.graph.vocabulary.index(word) for word in clean.graph.vocabulary]
    assert (clean.graph.features != signed.graph.features[:, kept]).nnz == 0
    assert (corrupted.graph.features != noisy.graph.features[:, kept]).nnz == 0
    assert (corrupted.clean_graph.features != clean.graph.features).nnz == 0


def test_the_publisher_may_keep_every_word_and_the_card_says_so(signed, tmp_path):
    (entry,) = ng.publish(signed, out=tmp_path, min_word_users=1)["snapshots"]
    assert entry["content_hash"] == signed.content_hash
    assert "may come from one person's text" in all_text(tmp_path)


@pytest.mark.parametrize("recorded", [True, False])
def test_ngrams_embeddings_and_display_text_stay_private(clean, tmp_path, recorded):
    columns = {
        "rake": FeatureKind.WORD,
        "call quillfeather": FeatureKind.WORD,
        "#quil": FeatureKind.CHARACTERS,
        "price": FeatureKind.NUMBER,
        "embedding[0]": FeatureKind.EMBEDDING,
    }
    values = np.ones((80, 5), dtype=np.float32)
    values[5:, 0] = values[4:, 1] = 0
    graph = clean.graph.replace(
        features=values,
        vocabulary=tuple(columns),
        feature_kinds=np.array([*columns.values()]) if recorded else None,
        texts=np.full(80, "Quillfeather", dtype=object),
        featuriser={"words": list(SECRETS)},
    )
    (entry,) = ng.publish(ng.Snapshot(graph, clean.provenance), out=tmp_path)["snapshots"]
    assert ng.load(tmp_path / entry["folder"]).graph.vocabulary == ("rake", "price")
    assert entry["withheld"] == {"rare_words": 1, "character_ngrams": 1, "embedding_dimensions": 1}
    assert "quil" not in all_text(tmp_path)


@pytest.fixture
def orders(tmp_path):
    """Two people bought products 0 to 7, one bought 7 to 11, and one over the cap bought all."""
    baskets = [range(8), range(8), range(7, 12), range(12)]
    rows = [(f"c{buyer}", f"p{n:02}") for buyer, basket in enumerate(baskets) for n in basket]
    pd.DataFrame(rows, columns=["customer", "sku"]).to_csv(tmp_path / "o.csv", index=False)
    products = {"sku": [f"p{n:02}" for n in range(12)], "category": list("ab") * 6, "title": "rake"}
    pd.DataFrame(products).to_csv(tmp_path / "p.csv", index=False)
    return ng.build_shop(reviews=tmp_path / "o.csv", products=tmp_path / "p.csv", reviewer_cap=10)


def test_one_buyers_basket_is_in_no_edge_link_or_ground_truth(orders, tmp_path):
    noisy = ng.corrupt(ng.split(orders, scheme="links"), noise="edges", mode="rewire", rate=0.4)
    [entry] = ng.publish(noisy, out=tmp_path / "out")["snapshots"]
    assert entry["withheld"]["edges_of_one_buyer"] == 10 and "shows_baskets" not in entry
    folder = tmp_path / "out" / entry["folder"]
    is_private = ng.load(folder).graph.keys >= "p07"
    for table in ("edges", "links", "noise_edges"):
        ends = pd.read_parquet(folder / f"{table}.parquet")[["source", "target"]].to_numpy()
        assert len(ends) and not is_private[ends].all(axis=1).any()
    assert (
        ng.split(
            ng.Snapshot(ng.load(folder).clean_graph, orders.provenance), scheme="1:1:2"
        ).graph.num_edges
        == 28
    )
    assert ng.verify(folder, rebuild=True, raw=tmp_path)["rebuilt"]


def test_baskets_that_cannot_be_withheld_are_published_only_on_request(cli, orders, tmp_path):
    folder = ng.save(orders, tmp_path / "graph")
    (folder / "purchases.parquet").unlink()
    refused = cli("publish", folder, "--out", tmp_path / "out")
    assert "purchases.parquet" in refused.err and "--min-word-users 1" in refused.err
    assert not (tmp_path / "out").exists()
    printed = cli("publish", folder, "--min-word-users", "1", "--out", tmp_path / "out").out
    card = (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    assert "one unnamed buyer" in printed and "One shared buyer" in card
    assert ng.verify(tmp_path / "out", rebuild=True, raw=tmp_path)["snapshots"][0]["rebuilt"]
