"""Fraudsters: accounts that write fake reviews, which add words to products and link them."""

from typing import Literal

import numpy as np
import scipy.sparse as sp
from pydantic import NonNegativeInt, PositiveInt

from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.steps.columns import Columns
from noisygraph.snapshots.arrays import Ints, Rows, as_rows, incidence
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
    reviews = clean.review_words
    if reviews is not None and reviews.shape[0] == 0:
        reviews = None
    if settings.kind == "ring":
        source, target = _ring_classes(clean, settings)
        donors = np.flatnonzero(clean.labels == target)
        pushed = product_rng.permutation(np.flatnonzero(clean.labels == source))[: settings.pool]
        products = _choose_products(pushed, donors, settings, product_rng)
        reviews = None if reviews is None else reviews[_typical_of(donors, clean, reviews)]
        noisy = noisy.note(source=clean.class_names[source], target=clean.class_names[target])
    else:
        donors = np.arange(clean.num_nodes)
        by_popularity = np.argsort(-degrees(clean), kind="stable")
        popular = settings.pool if settings.kind == "camouflage" else 0
        others, cover = by_popularity[popular:], by_popularity[:popular]
        products = _choose_products(others, cover, settings, product_rng)

    if settings.text:
        noisy = _add_text(noisy, text_rng, products.ravel(), reviews, donors)
    return _link_products(noisy, products, settings)


def _check(graph: Graph, settings: FraudsterSettings) -> None:
    if settings.reviews > graph.num_nodes:
        raise InputError(
            f"A fraudster cannot review {settings.reviews:,} of {graph.num_nodes:,} products. "
            "Give fewer `reviews`."
        )
    if settings.min_shared is not None and not settings.threshold:
        raise InputError("`min_shared` belongs to the threshold. Pass `threshold=True` as well.")
    if (settings.source or settings.target) and settings.kind != "ring":
        raise InputError("`source` and `target` belong to a ring. Pass `kind=ring` as well.")
    words = max(float(graph.feature_blocks.row_counts().mean()), 1)
    require_memory(
        settings.fraudsters
        * settings.reviews
        * (_BYTES_PER_PAIR * settings.reviews / 2 + 16 * words),
        "Writing that many fake reviews",
        "Give fewer `fraudsters` or `reviews`.",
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
                f"{len(group):,}. Give fewer `reviews`, or change `pool` or `cover`."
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
        raise InputError("A ring needs two different classes. Name them as `source` and `target`.")
    return clean.class_names.index(source), clean.class_names.index(target)


def _typical_of(members: Ints, clean: Graph, reviews: Rows) -> Ints:
    """The reviews whose words lean most towards a class's products: one class's share of all."""
    blocks, width = clean.feature_blocks, clean.num_features
    inside = np.bincount(blocks.take(members).indices, minlength=width)
    overall = sum(np.bincount(chunk.indices, minlength=width) for chunk in blocks.chunks())
    leaning = reviews.astype(np.int64) @ (inside * clean.num_nodes - overall * len(members))
    return np.argsort(-leaning, kind="stable")[: max(1, len(leaning) // clean.num_classes)]


def _add_text(
    noisy: Noisy, rng: np.random.Generator, products: Ints, reviews: Rows | None, donors: Ints
) -> Noisy:
    """Each fake review copies a real one, or else the features of one of the nodes `donors`.

    Words are joined to 0/1 rows and added to counts. Real values are averaged. Reviews have no
    embedding of their own, so numbers beside the words always come from a donor.
    """
    blocks, size = noisy.graph.feature_blocks, len(products)
    columns = Columns(blocks)
    cut = columns.num_words
    real = None if reviews is None else reviews[rng.integers(reviews.shape[0], size=size)]
    copied = noisy.clean.feature_blocks.take(donors[rng.integers(len(donors), size=size)])
    if real is not None:
        copied = as_rows(sp.hstack([real[:, :cut], copied[:, cut:]]))

    nodes, owners, counts = np.unique(products, return_inverse=True, return_counts=True)
    total = as_rows(blocks.take(nodes) + incidence(owners, np.arange(size)) @ copied)
    is_word = total.indices < cut
    if columns.words_are_binary:
        total.data[is_word] = 1
    averaged = ~(is_word & columns.words_are_counts)
    total.data[averaged] /= np.repeat(counts + 1, np.diff(total.indptr))[averaged]
    return noisy.change("fraud-reviews", features=blocks.replace_rows(nodes, as_rows(total))).note(
        fake_text="other nodes' rows" if reviews is None else "real reviews"
    )


def _link_products(noisy: Noisy, products: Ints, settings: FraudsterSettings) -> Noisy:
    accounts = np.repeat(np.arange(len(products)), products.shape[1])
    fake = incidence(products.ravel(), accounts)
    shared = sp.triu(fake @ fake.T, k=1)
    linked = np.stack([shared.row, shared.col], axis=1).astype(np.int64)
    if settings.threshold:
        needed = settings.min_shared or _built_threshold(noisy.snapshot)
        linked = linked[shared.data + _real_shared(noisy.graph, linked) >= needed]
        noisy = noisy.note(min_shared=needed)
    reviews = np.column_stack([accounts, products.ravel()])
    return noisy.change("fraud-edges", add_edges=linked, fake_reviews=reviews)


def _real_shared(graph: Graph, linked: Ints) -> Ints:
    """The number of real reviewers that each pair of products shares."""
    if graph.purchases is None:
        raise InputError(
            "`threshold=True` counts shared reviewers, so it needs the reviewer-product table. "
            "Only snapshots built from reviews have it, and publishing leaves it out for privacy. "
            "Build the graph from the raw files, or pass `threshold=False`."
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
