"""Fraudsters: accounts that write fake reviews, which add words to products and link them."""

from typing import Literal

import numpy as np
import scipy.sparse as sp
from pydantic import NonNegativeInt, PositiveInt

from noisygraph.noisegen.noisy import Noisy
from noisygraph.snapshots.arrays import Ints, Rows, as_rows, incidence, is_binary, replace_rows
from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.statistics import degrees
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.support.settings import Settings, Share

_BYTES_PER_PAIR = 200


class FraudsterSettings(Settings):
    kind: Literal["random", "camouflage", "ring"] = "random"
    """How fraudsters choose products: random, camouflage or ring."""
    fraudsters: NonNegativeInt = 100
    """The number of fake accounts."""
    reviews: PositiveInt = 10
    """The number of products that each reviews."""
    text: bool = True
    """Whether fake reviews change the products' features."""
    threshold: bool = False
    """Link two products only if they share enough reviewers, real or fake."""
    min_shared: PositiveInt | None = None
    """The reviewers that the threshold asks for. By default, as when the graph was built."""
    cover: Share = 0.5
    """The share of reviews spent on popular products (camouflage) or on the target (ring)."""
    pool: PositiveInt = 50
    """How many products count as popular (camouflage), or are pushed (ring)."""
    source: str | None = None
    """The class whose products a ring pushes. By default, the largest that is not the target."""
    target: str | None = None
    """The class that a ring pushes them into. By default, the largest."""


def write_fake_reviews(
    noisy: Noisy, rng: np.random.Generator, settings: FraudsterSettings
) -> Noisy:
    """Let each fraudster review some products with copied text, and link those products."""
    clean = noisy.clean
    _check(clean, settings)
    if settings.fraudsters == 0:
        return noisy
    product_rng, text_rng = rng.spawn(2)
    has_reviews = clean.review_words is not None and clean.review_words.shape[0] > 0
    texts = clean.review_words if clean.review_words is not None and has_reviews else clean.features
    if settings.kind == "ring":
        source, target = _ring_classes(clean, settings)
        members = np.flatnonzero(clean.labels == target)
        pushed = product_rng.permutation(np.flatnonzero(clean.labels == source))[: settings.pool]
        products = _choose_products(pushed, members, settings, product_rng)
        texts = texts[_typical_of(members, clean, texts) if has_reviews else members]
        noisy = noisy.note(source=clean.class_names[source], target=clean.class_names[target])
    else:
        by_popularity = np.argsort(-degrees(clean), kind="stable")
        popular = settings.pool if settings.kind == "camouflage" else 0
        others, cover = by_popularity[popular:], by_popularity[:popular]
        products = _choose_products(others, cover, settings, product_rng)

    if settings.text:
        copied = texts[text_rng.integers(texts.shape[0], size=products.size)]
        features = _with_reviews(noisy.graph.features, products.ravel(), copied)
        noisy = noisy.change("fraud-reviews", features=features)
        noisy = noisy.note(fake_text="real reviews" if has_reviews else "other nodes' rows")
    return _link_products(noisy, products, settings)


def _check(graph: Graph, settings: FraudsterSettings) -> None:
    if settings.reviews > graph.num_nodes:
        raise InputError(
            f"A fraudster cannot review {settings.reviews:,} of {graph.num_nodes:,} products. "
            "Set fewer reviews."
        )
    if settings.min_shared is not None and not settings.threshold:
        raise InputError("min_shared belongs to the threshold. Set threshold=true as well.")
    if (settings.source or settings.target) and settings.kind != "ring":
        raise InputError("source and target belong to a ring. Set kind=ring as well.")
    words = max(graph.features.nnz / graph.num_nodes, 1)
    require_memory(
        settings.fraudsters
        * settings.reviews
        * (_BYTES_PER_PAIR * settings.reviews / 2 + 16 * words),
        "Writing that many fake reviews",
        "Set fewer fraudsters or fewer reviews.",
    )


def _choose_products(
    aims: Ints, cover: Ints, settings: FraudsterSettings, rng: np.random.Generator
) -> Ints:
    """(fraudsters, reviews) Distinct products for each fraudster, from two disjoint groups."""
    covering = round(settings.cover * settings.reviews) if len(cover) else 0
    groups = (aims, settings.reviews - covering), (cover, covering)
    for group, count in groups:
        if count > len(group):
            raise InputError(
                f"Each {settings.kind} fraudster needs {count:,} products from a group of "
                f"{len(group):,}. Set fewer reviews, or change pool or cover."
            )
    return np.array(
        [
            np.concatenate([rng.choice(group, count, replace=False) for group, count in groups])
            for _ in range(settings.fraudsters)
        ]
    )


def _ring_classes(clean: Graph, settings: FraudsterSettings) -> tuple[int, int]:
    sizes = np.bincount(clean.labels[clean.labels != UNKNOWN], minlength=clean.num_classes)
    present = [clean.class_names[c] for c in np.argsort(-sizes, kind="stable") if sizes[c]]
    named = settings.source, settings.target
    for name in named:
        if name is not None and name not in present:
            raise unknown_name("class", name, present)
    spare = iter(name for name in present if name not in named)
    target = settings.target or next(spare, None)
    source = settings.source or next(spare, None)
    if source is None or target is None or source == target:
        raise InputError("A ring needs two different classes. Name them as source and target.")
    return clean.class_names.index(source), clean.class_names.index(target)


def _typical_of(members: Ints, clean: Graph, reviews: Rows) -> Ints:
    """The reviews whose words lean most towards a class's products: one class's share of all."""
    inside = np.bincount(clean.features[members].indices, minlength=clean.num_features)
    overall = np.bincount(clean.features.indices, minlength=clean.num_features)
    leaning = reviews.astype(np.int64) @ (inside * clean.num_nodes - overall * len(members))
    return np.argsort(-leaning, kind="stable")[: max(1, len(leaning) // clean.num_classes)]


def _with_reviews(features: Rows, products: Ints, texts: Rows) -> Rows:
    """Words are joined to 0/1 rows, added to counts, and averaged into real-valued rows."""
    nodes, owners, counts = np.unique(products, return_inverse=True, return_counts=True)
    total = features[nodes] + incidence(owners, np.arange(len(owners))) @ texts
    if is_binary(features):
        total.data[:] = 1
    elif (features.data % 1).any():
        total.data /= np.repeat(counts + 1, np.diff(total.indptr))
    return replace_rows(features, nodes, as_rows(total))


def _link_products(noisy: Noisy, products: Ints, settings: FraudsterSettings) -> Noisy:
    accounts = np.repeat(np.arange(len(products)), products.shape[1])
    fake = incidence(products.ravel(), accounts)
    shared = sp.triu(fake @ fake.T, k=1)
    linked = np.stack([shared.row, shared.col], axis=1).astype(np.int64)
    if settings.threshold:
        needed = settings.min_shared or _built_threshold(noisy.snapshot)
        linked = linked[shared.data + _real_shared(noisy.graph, linked) >= needed]
        noisy = noisy.note(min_shared=needed)
    return noisy.change("fraud-edges", add_edges=linked)


def _real_shared(graph: Graph, linked: Ints) -> Ints:
    """The number of real reviewers that each pair of products shares."""
    if graph.purchases is None:
        raise InputError(
            "threshold=true counts shared reviewers, so it needs the reviewer-product table. "
            "Only snapshots built from reviews have it, and publishing leaves it out for privacy. "
            "Build the graph from the raw files, or set threshold=false."
        )
    if len(linked) == 0:
        return np.zeros(0, dtype=np.int64)
    reviewers, nodes = graph.purchases.T
    touched, places = np.unique(linked.ravel(), return_inverse=True)
    real = incidence(nodes, reviewers, (graph.num_nodes, reviewers.max(initial=0) + 1))[touched]
    return np.asarray((real @ real.T)[places[::2], places[1::2]], dtype=np.int64)


def _built_threshold(snapshot: Snapshot) -> int:
    for step in snapshot.provenance.recipe:
        if step.command == "build" and isinstance(found := step.options.get("min_shared"), int):
            return found
    return 2
