"""The recipe, from two files to a snapshot."""

import re
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

import numpy as np

from noisygraph.builders.amazon.features import anonymous_purchases, find_words
from noisygraph.builders.amazon.fields import open_pair, text_fields
from noisygraph.builders.amazon.filters import Kept, apply_filters, group_sizes
from noisygraph.builders.amazon.inputs import (
    Products,
    order_id_columns,
    read_products,
    read_reviews,
)
from noisygraph.builders.amazon.links import link_products
from noisygraph.builders.amazon.settings import Recipe, ShopRecipe
from noisygraph.builders.sources import SOURCES
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.provenance import Drop, Provenance, Source, Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splits import split_by_ratio

_CREDITS: dict[int | None, str] = {
    2014: f"{SOURCES['garden'].credit}; from the McAuley lab",
    2018: "Amazon review data, 2018 release: Ni, Li and McAuley (2019); from the McAuley lab",
    2023: "Amazon Reviews 2023: Hou, Li, He, Yan, Chen and McAuley (2024); from the McAuley lab",
}


def build_from_reviews(
    step_name: str, files: Mapping[str, Path], recipe: Recipe, seed: int
) -> Snapshot:
    """Build a co-purchase graph. `files` are the reviews, then the products, each by its role."""
    (_, reviews_file), (products_role, products_file) = files.items()
    names = recipe if isinstance(recipe, ShopRecipe) else ShopRecipe()
    review_fields, product_fields = open_pair(
        reviews_file, products_file, names, f"--{products_role}"
    )
    text, read = text_fields(recipe.text, review_fields, product_fields)
    recipe = recipe.model_copy(update={"text": text})
    with ThreadPoolExecutor(1) as pool, tempfile.TemporaryFile() as scratch:
        # The metadata is read beside the reviews, and the files are hashed beside the recipe.
        metadata = pool.submit(
            copy_context().run, read_products, product_fields, recipe.level, text == "description"
        )
        reviews, texts = read_reviews(review_fields, read, scratch)
        products = metadata.result()
        sources = pool.map(Source.of, files, files.values())
        if not review_fields.has_header:
            reviews = order_id_columns(reviews, products)
        both = f"{reviews_file.name} and {products_file.name}"
        kept = Kept.joined(reviews, texts, products, both)
        del reviews  # Its ids are most of the memory in use.
        graph = _make_graph(kept, products, recipe, seed)
    dropped = (*products.dropped, *review_fields.records.dropped, *kept.dropped)
    step = Step(
        command="build",
        name=step_name,
        seed=seed,
        options=recipe.model_dump(mode="json"),
        notes={"warning": kept.unmatched} if kept.unmatched else {},
    )
    provenance = Provenance(
        name=_name_of(reviews_file) or step_name,
        recipe=(step,),
        sources=tuple(sources),
        dropped=tuple(drop for drop in dropped if drop.count),
        credit=_CREDITS.get(product_fields.release),
        simulated=product_fields.is_simulated,
    )
    return Snapshot(graph, provenance)


def _make_graph(kept: Kept, products: Products, recipe: Recipe, seed: int) -> Graph:
    apply_filters(kept, products, recipe)
    _require_classes(kept, products, kept.product, "Lower --min-reviews, or raise --level.")
    edges = _link(kept, recipe)
    linked = np.flatnonzero(np.bincount(edges.ravel()))
    _require_classes(kept, products, linked, "Lower --min-shared, or raise --level.")
    node = np.full(len(products.keys), -1)
    node[linked] = np.arange(len(linked))
    words = find_words(kept, products, node, recipe)

    isolated = int(np.count_nonzero(np.bincount(kept.product))) - len(linked)
    kept.drop((node[kept.product] < 0, "Product without an edge"))
    kept.dropped += [Drop(unit="products", reason="No edge", count=isolated), *words.dropped]
    classes, labels = np.unique(products.labels[linked], return_inverse=True)
    return Graph(
        keys=np.array(products.keys.take(linked).to_pylist(), dtype=object),
        features=words.features,
        edges=node[edges],
        labels=labels,
        split=split_by_ratio(labels, np.random.default_rng(seed), recipe.ratio),
        class_names=tuple(products.class_names[label] for label in classes),
        vocabulary=words.vocabulary,
        review_words=words.review_words,
        purchases=anonymous_purchases(kept.reviewer, node[kept.product]),
    )


def _link(kept: Kept, recipe: Recipe) -> Ints:
    product, reviewer = kept.product, kept.reviewer
    if cap := recipe.reviewer_cap:
        heavy = group_sizes(reviewer) > cap
        product, reviewer = product[~heavy], reviewer[~heavy]
        reason = f"Over the cap of {cap} reviews (they link no products)"
        count = len(np.unique(kept.reviewer[heavy]))
        kept.dropped.append(Drop(unit="reviewers", reason=reason, count=count))
    edges = link_products(product, reviewer, recipe.min_shared)
    if len(edges) == 0:
        mends = ["Give more reviews"]
        mends += ["lower --min-shared"] * (recipe.min_shared > 1)
        mends += ["raise --reviewer-cap"] * bool(cap)
        raise kept.refusal(
            f"No edge is left: no two products share {recipe.min_shared} or more reviewers",
            f"{', or '.join(mends)}.",
        )
    return edges


def _require_classes(kept: Kept, products: Products, members: Ints, mend: str) -> None:
    labels = products.labels[members]
    if labels.min() == labels.max():
        name = products.class_names[labels[0]]
        raise kept.refusal(f"Only one class is left, {name!r:.60}, and a graph needs two", mend)


def _name_of(reviews: Path) -> str:
    """A snapshot's name: reviews_Digital_Music_5.json.gz gives digital-music-5."""
    stem = re.sub(r"^(reviews|ratings)(\b|_)", "", reviews.name.partition(".")[0].lower())
    return "-".join(re.findall(r"[^\W_]+", stem))
