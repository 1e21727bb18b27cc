"""The nodes' word features, and the reviews in a form that names nobody."""

from dataclasses import dataclass

import numpy as np

from noisygraph.builders.amazon.filters import Kept
from noisygraph.builders.amazon.inputs import Products
from noisygraph.builders.amazon.settings import Recipe
from noisygraph.builders.amazon.stored_texts import StoredTexts
from noisygraph.builders.text import known_word_rows, word_rows
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints, Rows, as_rows, incidence
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError

_HASHED_ROWS = 1 << 16


@dataclass(frozen=True)
class Words:
    """What the texts contribute to a graph."""

    vocabulary: tuple[str, ...]
    features: Rows
    review_words: Rows | None
    dropped: tuple[Drop, ...]


def find_words(kept: Kept, products: Products, node: Ints, recipe: Recipe) -> Words:
    """The features of the nodes. `node` is each product's node, or -1.

    The vocabulary is chosen before isolated products are dropped, so it does not depend on edges.
    """
    owner, texts = kept.product, kept.text
    if recipe.text == "description":
        owner = np.flatnonzero(np.bincount(kept.product))
        texts = products.descriptions.take(products.description_row[owner])
    vocabulary, rows, marked_up = word_rows(
        texts, words=recipe.words, stop_words=recipe.stop_words, stem=recipe.stem
    )
    if not vocabulary:
        raise InputError(f"The texts of --text {recipe.text} hold no word. Choose another --text.")
    dropped = (
        Drop(unit="texts", reason="Text missing (its row is kept)", count=texts.null_count),
        Drop(unit="texts", reason="HTML tags or entities (the rest is kept)", count=marked_up),
    )
    in_graph = np.flatnonzero(node[owner] >= 0)
    owned = incidence(node[owner[in_graph]], in_graph, (node.max() + 1, len(owner)))
    features = as_rows((owned @ rows).sign())
    if recipe.text != "description":
        return Words(vocabulary, features, _sorted_by_content(rows, in_graph), dropped)
    reviews = kept.text.filter(node[kept.product] >= 0)
    return Words(vocabulary, features, _review_words(reviews, vocabulary, recipe.stem), dropped)


def anonymous_purchases(reviewer: Ints, node: Ints) -> Ints:
    """Sorted (reviewer number, node) rows. A number depends only on what its owner reviewed."""
    number = (np.cumsum(np.bincount(reviewer) > 0) - 1)[reviewer]
    bought = incidence(number, node, (number.max() + 1, node.max() + 1))
    entries = _sorted_by_content(bought, np.arange(bought.shape[0])).tocoo()
    return pairs.decode(np.sort(entries.row.astype(np.int64) << 32 | entries.col))


def _review_words(texts: StoredTexts, vocabulary: tuple[str, ...], stem: bool) -> Rows | None:
    if texts.null_count == len(texts):
        return None
    rows = known_word_rows(texts, vocabulary, stem=stem)
    return _sorted_by_content(rows, np.arange(len(texts)))


def _sorted_by_content(rows: Rows, chosen: Ints) -> Rows:
    """The chosen 0/1 rows, ordered by a 64-bit hash of each and so by nothing in the file."""
    weights = np.random.PCG64(0).random_raw(rows.shape[1])
    blocks = (rows[start : start + _HASHED_ROWS] for start in range(0, rows.shape[0], _HASHED_ROWS))
    hashes = np.concatenate([block.astype(np.uint64) @ weights for block in blocks])
    return rows[chosen[np.argsort(hashes[chosen])]]
