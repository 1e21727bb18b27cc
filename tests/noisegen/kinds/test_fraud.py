import numpy as np
import pytest

import noisygraph
from noisygraph import InputError, Split
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import as_rows


def fraud(snapshot, **settings):
    return noisygraph.corrupt(snapshot, noise="fraud", labeller=False, **settings)


@pytest.fixture
def blank(shop, altered):
    """The shop with no words and no edges, so that all a fraudster does shows."""
    return altered(shop, features=as_rows(np.zeros((400, 80))), edges=shop.graph.edges[:0])


def test_a_fraudster_copies_reviews_and_links_its_products_pairwise(blank):
    noisy = fraud(blank, fraudsters=1)
    reviews, links = noisy.changes
    products = reviews.feature_nodes
    assert len(products) == 10
    assert np.array_equal(
        links.added_edges, pairs.as_set([(a, b) for a in products for b in products])
    )
    words = noisy.graph.features[products].indices.reshape(10, 2)
    assert (np.diff(words) == 1).all()
    assert noisy.provenance.recipe[-1].portable


@pytest.mark.parametrize(("own", "expected"), [(1, {1}), (2, {2, 3}), (0.5, {0.25, 0.75})])
def test_words_join_rows_in_the_way_that_suits_them(shop, altered, own, expected):
    noisy = fraud(altered(shop, features=as_rows(np.full((400, 80), own))), fraudsters=1)
    products = np.unique(noisy.changes[-1].added_edges)
    assert set(noisy.graph.features[products].data) == expected


@pytest.mark.parametrize("has_reviews", [True, False])
def test_words_are_joined_and_an_embedding_beside_them_is_averaged(shop, altered, has_reviews):
    features = np.hstack([shop.graph.features.toarray()[:, :76], np.full((400, 4), 4)])
    features[::2, 76:] = -2
    reviews = shop.graph.review_words if has_reviews else None
    start = altered(shop, features=features, review_words=reviews)
    after = fraud(start, fraudsters=1, reviews=50).graph.features.toarray()
    assert set(after[:, :76].ravel()) == {0, 1}
    assert after[:, :76].sum() > features[:, :76].sum()
    assert set(after[:, 76:].ravel()) == {-2, 1, 4}


@pytest.mark.parametrize("settings", [{}, {"text": False, "threshold": True, "min_shared": 99}])
def test_the_accounts_and_what_they_reviewed_are_ground_truth(blank, tmp_path, settings):
    fraud(blank, fraudsters=3, reviews=4, out=tmp_path / "noisy", **settings)
    noisy = noisygraph.load(tmp_path / "noisy")
    accounts, products = noisy.changes[-1].fake_reviews.T
    assert np.bincount(accounts).tolist() == [4, 4, 4]
    together = products[np.argwhere(accounts[:, None] == accounts)]
    assert np.array_equal(noisy.graph.edges, pairs.as_set([] if settings else together))


def test_without_reviews_other_rows_stand_in(clean, altered):
    noisy = fraud(altered(clean, features=as_rows(np.eye(400))), fraudsters=1)
    assert noisy.graph.features.nnz == 410
    assert noisy.provenance.recipe[-1].notes["fake_text"] == "other nodes' rows"
    assert [change.cause for change in fraud(clean, text=False).changes] == ["fraud-edges"]


def test_camouflage_hides_behind_the_most_linked_products(shop):
    noisy = fraud(shop, kind="camouflage", fraudsters=1, pool=8, cover=0.7)
    degrees = shop.graph.adjacency.sum(axis=1)
    reviewed = degrees[np.unique(noisy.changes[-1].added_edges)]
    assert (reviewed >= np.sort(degrees)[-8]).sum() == 7


def test_a_ring_ties_one_class_to_another_in_its_words(shop, altered):
    labels = shop.graph.labels
    start = altered(shop, features=as_rows(labels[:, None] == np.arange(80) // 27))
    noisy = fraud(start, kind="ring", source="class 0", target="class 2", pool=20)
    reviews, links = noisy.changes
    assert np.bincount(labels[np.unique(links.added_edges)])[:2].tolist() == [20, 0]
    gained = (noisy.graph.features - start.graph.features)[reviews.feature_nodes]
    assert gained.indices.min() >= 53
    with pytest.raises(InputError, match="Unknown class 'toys'"):
        fraud(start, kind="ring", target="toys")
    with pytest.raises(InputError, match="two different classes"):
        fraud(start, kind="ring", source="class 1", target="class 1")


@pytest.mark.parametrize("min_shared", [None, 3])
def test_the_threshold_counts_real_and_fake_reviewers(blank, min_shared):
    settings = {"fraudsters": 1, "reviews": 100}
    products = np.unique(fraud(blank, **settings).graph.edges)
    bought = np.zeros((301, 400))
    bought[tuple(blank.graph.purchases.T)] = bought[300, products] = 1
    passed = (bought.T @ bought >= (min_shared or 2)) & (np.outer(bought[300], bought[300]) > 0)
    edges = fraud(blank, threshold=True, min_shared=min_shared, **settings).graph.edges
    assert len(edges)
    assert np.array_equal(edges, pairs.as_set(np.argwhere(passed)))


def test_only_the_threshold_needs_the_private_table(shop, altered):
    published = altered(shop, purchases=None)
    for kind in ("random", "camouflage", "ring"):
        assert fraud(published, kind=kind).content_hash == fraud(shop, kind=kind).content_hash
    with pytest.raises(InputError, match="reviewer-product table"):
        fraud(published, threshold=True)


def test_the_labeller_learns_from_true_labels_and_notes_a_shortfall(clean, altered):
    graph = clean.graph
    spare = np.flatnonzero((graph.split == Split.TRAIN) & (graph.labels == 2))[3:]
    start = altered(clean, split=np.where(np.isin(np.arange(400), spare), Split.VAL, graph.split))
    wrong = noisygraph.corrupt(start, noise="labels-pair", rate=1)
    noisy = noisygraph.corrupt(wrong, noise="labeller")
    notes = noisy.provenance.recipe[-1].notes
    assert notes == {"true_labels": 13, "label_shortfall": {"class 2": 2}}
    assert (noisy.graph.labels == graph.labels)[graph.split != Split.TEST].mean() > 0.7


def test_fraudsters_mislead_the_labeller(shop):
    def errors(fraudsters):
        noisy = noisygraph.corrupt(shop, noise="fraud", fraudsters=fraudsters)
        return (noisy.graph.labels != shop.graph.labels).sum()

    assert errors(100) > errors(0) + 10
