"""A shop's whole catalogue as a graph: every product, its own words, and weighted co-purchases."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from noisygraph.builders.amazon.categories import category_path
from noisygraph.builders.amazon.fields import ProductFields, choose_text
from noisygraph.builders.amazon.filters import KeptReviews
from noisygraph.builders.amazon.inputs import Products
from noisygraph.builders.amazon.purchases import Baskets, order_by_content, reviewers_per_word
from noisygraph.builders.amazon.settings import ShopRecipe
from noisygraph.builders.amazon.shop import CoPurchases, Shop
from noisygraph.builders.amazon.weights import BASKET_CAP, neighbour_limit, weigh_links, within_cap
from noisygraph.builders.assembly import drops
from noisygraph.builders.featuriser import Features, known_rows, make_features
from noisygraph.builders.tables.columns import Inputs, choose_texts, holds_numeric_features
from noisygraph.builders.tables.guards import Guard
from noisygraph.snapshots.arrays import Ints

# The other fields of Amazon's metadata hold addresses, ids, or the category again.
_AMAZON_TEXTS = ("title", "brand", "store", "description", "feature", "features")
_COPIED_REVIEWS = 20_000
"""The most reviews that are kept for fraudsters to copy. A review has hundreds of terms."""


def catalogue_graph(shop: Shop, recipe: ShopRecipe) -> CoPurchases:
    """Read a shop and make its graph. Only `min_reviews` and `classes` drop products."""
    fields = shop.products
    candidates = fields.description if recipe.description_column is not None else _texts_of(fields)
    of_reviews = choose_text(recipe.text, shop.reviews, bool(candidates))
    if of_reviews == "description":
        of_reviews = "body" if recipe.text_column else None
    review_texts = shop.reviews.texts(of_reviews) if of_reviews else ()
    asks_for_reviews = bool(of_reviews and (recipe.text or recipe.text_column))
    asks_for_products = recipe.text == "description" or bool(recipe.description_column)

    class_of = partial(category_path, fields, level=recipe.level)
    origin = fields.category + (f", cut at level {recipe.level}" if recipe.level else "")
    kept, products = shop.read(class_of, origin, candidates, review_texts)
    nodes = _filter(kept, products, recipe)
    node_of = np.full(len(products.keys), -1)
    node_of[nodes] = np.arange(len(nodes))
    node = node_of[kept.product]

    inputs = Inputs(list(candidates))
    if asks_for_reviews and not asks_for_products:
        inputs = Inputs()
    elif recipe.description_column is None:
        inputs = _choose_texts(products, fields.category, candidates)
    if inputs.texts and not asks_for_reviews:
        review_texts = ()
    texts = products.text(inputs.texts, nodes) if inputs.texts else None
    if review_texts:
        features = _with_reviews(texts, kept, node, len(nodes), recipe)
    else:
        features = make_features({}, texts, recipe)

    baskets = Baskets.of(kept.reviewer, node, kept.reviewer_ids, len(nodes))
    cap, min_shared = recipe.reviewer_cap or BASKET_CAP, recipe.min_shared or 1
    linking, capped = within_cap(baskets.matrix, cap)
    kept.dropped += capped
    limit = neighbour_limit(linking, recipe.max_edges)
    edges, weights = weigh_links(linking, min_shared, limit)
    return CoPurchases(
        kept=kept,
        products=products,
        nodes=nodes,
        edges=edges,
        weights=weights,
        max_neighbours=limit,
        baskets=baskets,
        features=features,
        product_texts=inputs.texts,
        review_texts=review_texts,
        unread_reasons=inputs.unread,
        chosen={"min_shared": min_shared, "reviewer_cap": cap},
    )


def texts_by_node(
    own: pa.ChunkedArray | None, reviews: pa.ChunkedArray, node: Ints, num_nodes: int
) -> pa.ChunkedArray:
    """Each node's own text, if there is any, followed by its reviews in alphabetical order."""
    rows = pa.table({"node": node, "text": reviews}).drop_null()
    rows = rows.sort_by([("node", "ascending"), ("text", "ascending")])
    offsets = np.searchsorted(rows["node"].to_numpy(), np.arange(num_nodes + 1))
    space = pa.scalar(" ", pa.large_string())
    lists = pa.LargeListArray.from_arrays(offsets, rows["text"].combine_chunks())
    texts = pa.chunked_array([pc.binary_join(lists, space)])
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    if own is None:
        return texts
    return pc.coalesce(pc.binary_join_element_wise(own, texts, space), own, texts)


def _texts_of(fields: ProductFields) -> tuple[str, ...]:
    """The fields that may hold the products' text."""
    records = fields.records
    skipped = fields.product, fields.category, "simulated", *records.nested
    is_dump = fields.release is not None and records.is_streamed
    return tuple(
        name
        for name in records.fields
        if name not in skipped and (name in _AMAZON_TEXTS or not is_dump)
    )


def _choose_texts(products: Products, category: str, candidates: tuple[str, ...]) -> Inputs:
    columns = {name: products.table.columns[name].take(products.rows) for name in candidates}
    table = replace(products.table, columns=columns, origin=products.rows)
    numeric = [name for name in candidates if holds_numeric_features(table, name)]
    guard = Guard(table, products.labels, [category])
    inputs = choose_texts(table, [name for name in candidates if name not in numeric], guard)
    inputs.unread |= dict.fromkeys(numeric, "a shop's features are its words")
    return inputs


def _filter(kept: KeptReviews, products: Products, recipe: ShopRecipe) -> Ints:
    """Drop what the user asked to drop. Returns the remaining products."""
    kept.drop_repeats()
    is_rare = is_minor = np.zeros(len(products.keys), dtype=bool)
    if least := recipe.min_reviews:
        is_rare = np.bincount(kept.product, minlength=len(products.keys)) < least
        kept.drop_rare(least)
    if recipe.classes:
        is_minor = kept.drop_small_classes(products.labels.numbers, recipe.classes)
    counts = {
        f"Fewer than {least} reviews": is_rare.sum(),
        f"Class outside the {recipe.classes} most reviewed": (is_minor & ~is_rare).sum(),
    }
    kept.dropped += drops("products", counts)
    if (is_rare | is_minor).all():
        raise kept.refusal(f"No product has {least} reviews", "Lower `min_reviews`.")
    return np.flatnonzero(~(is_rare | is_minor))


def _with_reviews(
    own: pa.ChunkedArray | None, kept: KeptReviews, node: Ints, num_nodes: int, recipe: ShopRecipe
) -> Features:
    reviews = kept.text.load()
    features = make_features({}, texts_by_node(own, reviews, node, num_nodes), recipe)
    if features.matrix is None or features.vocabulary is None or not len(reviews):
        return features
    rows = known_rows(reviews, features.vocabulary[slice(*features.terms)], recipe)
    rows = sp.csr_array(
        (rows.data, rows.indices, rows.indptr), (len(reviews), len(features.vocabulary))
    )
    return replace(
        features,
        review_words=rows[order_by_content(rows)[:: -(-len(reviews) // _COPIED_REVIEWS)]],
        reviewers=reviewers_per_word(kept.reviewer, rows),
    )
