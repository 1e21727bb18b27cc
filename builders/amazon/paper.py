"""The PRINGLE paper's recipe: a benchmark graph of the busiest products in the largest classes."""

from dataclasses import replace
from functools import partial

import numpy as np

from noisygraph.builders.amazon.categories import category_at_level
from noisygraph.builders.amazon.fields import choose_text
from noisygraph.builders.amazon.filters import KeptReviews, group_sizes, over_the_cap
from noisygraph.builders.amazon.inputs import Products
from noisygraph.builders.amazon.links import link_products
from noisygraph.builders.amazon.purchases import Baskets, order_by_content, reviewers_per_word
from noisygraph.builders.amazon.settings import Recipe, ShopColumns
from noisygraph.builders.amazon.shop import CoPurchases, Shop
from noisygraph.builders.delimited import fold
from noisygraph.builders.featuriser import Features, text_drops
from noisygraph.builders.text import known_word_rows, word_rows
from noisygraph.snapshots.arrays import Ints, Rows, as_rows, incidence
from noisygraph.snapshots.features import FeatureBlocks, FeatureKind
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError


def paper_graph(shop: Shop, recipe: Recipe, names: ShopColumns) -> CoPurchases:
    """Read a shop and apply the recipe. Of the files' texts, a named column is preferred."""
    fields = shop.products
    asked = recipe.text or ("description" if names.description_column else None)
    if not (text := choose_text(asked, shop.reviews, bool(fields.description))):
        raise InputError(
            f"Neither {shop.reviews.records.file} nor {fields.records.file} has any text, which "
            "the paper's recipe needs. `build shop` needs none."
        )
    if names.description_column and text != "description":
        raise InputError(
            f"The paper's recipe takes its words from the reviews' {text} or from "
            "`description_column`, not from both. Give one of them."
        )
    recipe = recipe.model_copy(update={"text": text})
    review_texts = shop.reviews.texts(text)
    product_texts = () if review_texts else fields.description
    copied = () if review_texts else shop.reviews.texts("both")[:1]
    displayed = [name for name in fields.description if fold(name) in ("title", "name")][:1]
    kept, products = shop.read(
        partial(category_at_level, fields, level=recipe.level),
        f"{fields.category} (of a path, level {recipe.level})",
        product_texts or displayed,
        review_texts or copied,
    )
    edges = _filter_and_link(kept, products, recipe)
    linked = np.flatnonzero(np.bincount(edges.ravel()))
    node = np.full(len(products.keys), -1)
    node[linked] = np.arange(len(linked))
    features = _find_words(kept, products, node, product_texts, recipe)
    isolated = int(np.count_nonzero(np.bincount(kept.product))) - len(linked)
    kept.drop((node[kept.product] < 0, "Product without an edge"))
    kept.dropped.append(Drop(unit="products", reason="No edge", count=isolated))
    return CoPurchases(
        kept=kept,
        products=products,
        nodes=linked,
        edges=node[edges],
        baskets=Baskets.of(kept.reviewer, node[kept.product], kept.reviewer_ids, len(linked)),
        features=features,
        product_texts=product_texts,
        review_texts=review_texts,
        copied_texts=copied,
        chosen=dict(recipe),
    )


def _filter_and_link(kept: KeptReviews, products: Products, recipe: Recipe) -> Ints:
    """Drop the reviews that the recipe leaves out. Returns the edges between products."""
    labels, least = products.labels.numbers, recipe.min_reviews
    kept.drop((labels[kept.product] < 0, "Product without a category"))
    if len(kept.product) == 0:
        raise kept.refusal(
            f"No reviewed product has a category (in a path, at level {recipe.level})",
            "Choose another `level`, or metadata whose categories are filled in.",
        )
    kept.drop_repeats()
    kept.drop_rare(least)
    if len(kept.product) == 0:
        raise kept.refusal(
            f"No edge is left: no review has a product and a reviewer with {least} reviews each",
            "Give more reviews, or lower `min_reviews`.",
        )
    kept.drop_small_classes(labels, recipe.classes)
    _require_classes(kept, products, kept.product, "Lower `min_reviews`, or raise `level`.")
    edges = _link(kept, recipe)
    _require_classes(kept, products, edges.ravel(), "Lower `min_shared`, or raise `level`.")
    return edges


def _find_words(
    kept: KeptReviews, products: Products, node: Ints, described_by: tuple[str, ...], recipe: Recipe
) -> Features:
    """The features of the nodes. `node` is each product's node, or -1.

    The words are those of the products' fields `described_by`, or else those of the reviews. The
    vocabulary is chosen before isolated products are dropped, so it does not depend on edges.
    """
    owner, texts = kept.product, kept.text
    if described_by:
        owner = np.flatnonzero(np.bincount(kept.product))
        texts = products.text(described_by, owner)
    vocabulary, rows, marked_up = word_rows(
        texts, words=recipe.words, stop_words=recipe.stop_words, stem=recipe.stem
    )
    if not vocabulary:
        raise InputError(f"The {recipe.text} texts hold no word. Choose another `text`.")
    in_graph = np.flatnonzero(node[owner] >= 0)
    rows = rows[in_graph]
    owned = incidence(node[owner[in_graph]], np.arange(len(in_graph)))
    features = Features(
        FeatureBlocks.of(as_rows((owned @ rows).sign())),
        vocabulary,
        np.full(len(vocabulary), FeatureKind.WORD, dtype=np.int64),
        (0, len(vocabulary)),
        dropped=text_drops(texts.null_count, marked_up),
    )
    if not described_by:
        reviewers = reviewers_per_word(kept.reviewer[in_graph], rows)
        return replace(features, review_words=_in_hash_order(rows), reviewers=reviewers)
    reviews = kept.text.filter(node[kept.product] >= 0)
    if reviews.null_count == len(reviews):
        return features
    rows = known_word_rows(reviews, vocabulary, stem=recipe.stem)
    return replace(features, review_words=_in_hash_order(rows))


def _in_hash_order(rows: Rows) -> Rows:
    return rows[order_by_content(rows)]


def _link(kept: KeptReviews, recipe: Recipe) -> Ints:
    product, reviewer = kept.product, kept.reviewer
    if cap := recipe.reviewer_cap:
        heavy = group_sizes(reviewer) > cap
        product, reviewer = product[~heavy], reviewer[~heavy]
        kept.dropped.append(over_the_cap(cap, len(np.unique(kept.reviewer[heavy]))))
    edges = link_products(product, reviewer, recipe.min_shared)
    if len(edges) == 0:
        fixes = ["Give more reviews"]
        fixes += ["lower `min_shared`"] * (recipe.min_shared > 1)
        fixes += ["raise `reviewer_cap`"] * bool(cap)
        raise kept.refusal(
            f"No edge is left: no two products share {recipe.min_shared} or more reviewers",
            f"{', or '.join(fixes)}.",
        )
    return edges


def _require_classes(kept: KeptReviews, products: Products, members: Ints, fix: str) -> None:
    labels = products.labels.numbers[members]
    if labels.min() == labels.max():
        name = products.labels.class_names[labels[0]]
        raise kept.refusal(f"Only one class is left, {name!r:.60}, and a graph needs two", fix)
