"""A file of reviews joined with a file of products, and the graph that a recipe makes of them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

import pyarrow as pa

from noisygraph.builders.amazon.fields import ProductFields, ReviewFields
from noisygraph.builders.amazon.filters import KeptReviews
from noisygraph.builders.amazon.inputs import Products, read_products, read_reviews
from noisygraph.builders.amazon.purchases import Baskets
from noisygraph.builders.featuriser import Features
from noisygraph.builders.tabular import Table
from noisygraph.snapshots.arrays import Floats, Ints


@dataclass(frozen=True)
class Shop:
    """The two open files, and a temporary one for the reviews' texts."""

    reviews: ReviewFields
    products: ProductFields
    scratch: IO[bytes]

    def read(
        self,
        class_of: Callable[[Table], pa.Array],
        label_origin: str,
        product_texts: Sequence[str],
        review_texts: Sequence[str],
    ) -> tuple[KeptReviews, Products]:
        """Read both files at once, with those fields of text, and join them."""
        read = partial(read_products, self.products, class_of, product_texts, label_origin)
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(copy_context().run, read)
            ids, texts = read_reviews(self.reviews, review_texts, self.scratch)
            products = pending.result()
        meta = self.products.records.file.name
        return KeptReviews.joined(self.reviews, ids, texts, products.keys, meta), products


@dataclass(frozen=True, kw_only=True)
class CoPurchases:
    """What a recipe made of a shop."""

    kept: KeptReviews
    products: Products
    nodes: Ints
    """The position of each node among `products`."""
    edges: Ints
    weights: Floats | None = None
    max_neighbours: int | None = None
    baskets: Baskets
    features: Features
    product_texts: Sequence[str]
    """The products' fields that gave words."""
    review_texts: Sequence[str]
    """The reviews' fields that gave words."""
    copied_texts: Sequence[str] = ()
    """The reviews' fields that were read only for fraudsters to copy."""
    unread_reasons: dict[str, str | None] = field(default_factory=dict)
    """Why some of the products' fields gave no words."""
    chosen: dict[str, Any]
    """The settings that the recipe decided, for the record."""
