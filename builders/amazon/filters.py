"""The recipe's filters: from all reviews to those that the graph is made of."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.amazon.inputs import Products
from noisygraph.builders.amazon.settings import Recipe
from noisygraph.builders.amazon.stored_texts import StoredTexts
from noisygraph.builders.tabular import to_flags, to_numbers
from noisygraph.snapshots.arrays import Flags, Ints
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError

_NO_ID, _NO_METADATA = -2, -1


@dataclass
class Kept:
    """The reviews that have passed so far, in the file's order, and a count of all others."""

    product: Ints
    """Positions in `Products`."""
    reviewer: Ints
    text: StoredTexts
    dropped: list[Drop] = field(default_factory=list)
    unmatched: str | None = None
    """A warning, if most reviews found no metadata."""

    @classmethod
    def joined(cls, reviews: pa.Table, text: StoredTexts, products: Products, files: str) -> "Kept":
        """Number the ids of all reviews. `files` names the two files, for messages."""
        product = to_numbers(pc.index_in(reviews["product"], products.keys))
        if (product == _NO_METADATA).all():
            reviewed, listed = (pc.min(ids).as_py() for ids in (reviews["product"], products.keys))
            raise InputError(
                f"{files} do not match: no reviewed product is in the metadata (their first ids "
                f"are {reviewed!r:.40} and {listed!r:.40}). "
                "Give files of one category and one release."
            )
        coded = reviews["reviewer"].dictionary_encode()
        reviewer = np.concatenate([to_numbers(chunk.indices) for chunk in coded.chunks])
        product[(reviewer < 0) | to_flags(reviews["product"].is_null())] = _NO_ID
        if (product == _NO_ID).all():
            raise InputError(f"No review of {files} has both ids. Fill in products and reviewers.")
        kept = cls(product, reviewer, text)
        if 2 * (missing := int(np.sum(product == _NO_METADATA))) > len(product):
            kept.unmatched = (
                f"{missing:,} of {len(product):,} reviews have no metadata: check that {files} "
                "are whole, and of one category and one release."
            )
        return kept

    def drop(self, *steps: tuple[Flags, str]) -> None:
        """Leave out the flagged reviews. Each is counted under the first reason that flags it."""
        gone = np.zeros(len(self.product), dtype=bool)
        for flags, reason in steps:
            count = int(np.count_nonzero(flags & ~gone))
            self.dropped.append(Drop(unit="reviews", reason=reason, count=count))
            gone |= flags
        if gone.any():
            self.product, self.reviewer = self.product[~gone], self.reviewer[~gone]
            self.text = self.text.filter(~gone)

    def refusal(self, cause: str, mend: str) -> InputError:
        """The error for a recipe that leaves too little."""
        return InputError(" ".join(filter(None, [f"{cause}.", self.unmatched, mend])))


def apply_filters(kept: Kept, products: Products, recipe: Recipe) -> None:
    """Keep labelled, distinct reviews of busy products and reviewers, in the largest classes."""
    least = recipe.min_reviews
    kept.drop(
        (kept.product == _NO_ID, "No product or reviewer id"),
        (kept.product == _NO_METADATA, "Product without metadata"),
        (products.labels[kept.product.clip(min=0)] < 0, "Product without a category"),
    )
    if len(kept.product) == 0:
        raise kept.refusal(
            f"No reviewed product has a category (in a path, at level {recipe.level})",
            "Choose another --level, or metadata whose categories are filled in.",
        )
    kept.drop((_repeats(kept), "Repeated (product, reviewer) pair"))
    kept.drop(
        (group_sizes(kept.product) < least, f"Product with fewer than {least} reviews"),
        (group_sizes(kept.reviewer) < least, f"Reviewer with fewer than {least} reviews"),
    )
    if len(kept.product) == 0:
        raise kept.refusal(
            f"No edge is left: no review has a product and a reviewer with {least} reviews each",
            "Give more reviews, or lower --min-reviews.",
        )
    labels = products.labels[kept.product]
    largest = np.argsort(-np.bincount(labels), kind="stable")[: recipe.classes]
    kept.drop((~np.isin(labels, largest), f"Class outside the {recipe.classes} most reviewed"))


def group_sizes(members: Ints) -> Ints:
    """For each entry, how many entries equal it."""
    return np.bincount(members)[members]


def _repeats(kept: Kept) -> Flags:
    """All but one review of each pair. The longest text stays, so the rows' order is immaterial."""
    codes = kept.product << 32 | kept.reviewer
    ordered = np.sort(codes)
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    flags = np.array(pc.is_in(codes, pa.array(repeated)), dtype=bool)
    rows = np.flatnonzero(flags)
    text = pa.chunked_array(kept.text.filter(flags).iterchunks(), pa.large_string())
    copies = pa.table({"pair": codes[rows], "length": pc.binary_length(text), "text": text})
    by = [("pair", "ascending"), ("length", "descending"), ("text", "ascending")]
    rows = rows[to_numbers(pc.sort_indices(copies, by).cast(pa.int64()))]
    flags[rows[np.diff(codes[rows], prepend=-1) != 0]] = False
    return flags
