"""The filters that lead from all reviews to those that a graph is made of."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.amazon.fields import ReviewFields
from noisygraph.builders.amazon.records import RATING_IDS
from noisygraph.builders.amazon.stored_texts import StoredTexts
from noisygraph.builders.tables.ids import ABSENT, match_ids
from noisygraph.builders.tabular import Table, to_flags, to_numbers
from noisygraph.snapshots.arrays import Flags, Ints
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError


@dataclass
class KeptReviews:
    """The reviews that have passed so far, in the file's order, and a count of all others."""

    product: Ints
    """Positions among the products' keys."""
    reviewer: Ints
    """Positions in `reviewer_ids`."""
    reviewer_ids: pa.Array
    text: StoredTexts
    dropped: list[Drop] = field(default_factory=list)
    unmatched: str | None = None
    """A warning, if most reviews found no metadata."""

    @classmethod
    def joined(
        cls, fields: ReviewFields, reviews: Table, text: StoredTexts, keys: pa.Array, meta: str
    ) -> "KeptReviews":
        """The reviews that have both ids, and a product among the `keys` of the file `meta`."""
        files = f"{reviews.file.name} and {meta}"
        product_field, reviewer_field = fields.product, fields.reviewer
        if product_field in RATING_IDS:  # 2014 and 2018 order the two ids differently.
            product_field, reviewer_field = sorted(
                RATING_IDS, key=lambda ids: pc.index_in(reviews.columns[ids], keys).null_count
            )
        product_ids, reviewer_ids = reviews.columns[product_field], reviews.columns[reviewer_field]
        lacks_id = to_flags(product_ids.is_null()) | to_flags(reviewer_ids.is_null())
        if lacks_id.all():
            raise InputError(f"No row of {reviews.file} has both ids. Fill in products and buyers.")
        product = match_ids(reviews, product_field, keys)
        if (product == ABSENT).all():
            reviewed, listed = (pc.min(ids).as_py() for ids in (product_ids, keys))
            raise InputError(
                f"{files} do not match: no reviewed product is in the metadata (their first ids "
                f"are {reviewed!r:.40} and {listed!r:.40}). "
                "Give files of one shop, or of one category and one release."
            )
        coded = reviewer_ids.dictionary_encode().combine_chunks()
        kept = cls(product, to_numbers(coded.indices), coded.dictionary, text)
        if 2 * (missing := int(np.sum((product == ABSENT) & ~lacks_id))) > len(product):
            kept.unmatched = (
                f"{missing:,} of {len(product):,} reviews have no metadata: check that {files} "
                "are whole, and of one category and one release."
            )
        kept.drop(
            (lacks_id, "No product or reviewer id"), (product == ABSENT, "Product without metadata")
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

    def drop_repeats(self) -> None:
        """Keep one review of each pair. The longest stays, so the rows' order is immaterial."""
        codes = self.product << 32 | self.reviewer
        ordered = np.sort(codes)
        repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
        flags = np.array(pc.is_in(codes, pa.array(repeated)), dtype=bool)
        rows = np.flatnonzero(flags)
        text = self.text.filter(flags).load()
        copies = pa.table({"pair": codes[rows], "length": pc.binary_length(text), "text": text})
        by = [("pair", "ascending"), ("length", "descending"), ("text", "ascending")]
        rows = rows[to_numbers(pc.sort_indices(copies, by).cast(pa.int64()))]
        flags[rows[np.diff(codes[rows], prepend=-1) != 0]] = False
        self.drop((flags, "Repeated (product, reviewer) pair"))

    def drop_rare(self, least: int) -> None:
        """Drop products and reviewers with few reviews, with both counts taken before."""
        self.drop(
            (group_sizes(self.product) < least, f"Product with fewer than {least} reviews"),
            (group_sizes(self.reviewer) < least, f"Reviewer with fewer than {least} reviews"),
        )

    def drop_small_classes(self, labels: Ints, count: int) -> Flags:
        """Keep the most reviewed classes. Returns which products belong to the others."""
        reviews = np.bincount(labels[self.product] + 1, minlength=labels.max() + 2)[1:]
        is_dropped = np.isin(labels, np.argsort(-reviews, kind="stable")[count:])
        self.drop((is_dropped[self.product], f"Class outside the {count} most reviewed"))
        return is_dropped

    def refusal(self, cause: str, fix: str) -> InputError:
        """The error for a recipe that leaves too little."""
        return InputError(" ".join(filter(None, [f"{cause}.", self.unmatched, fix])))


def group_sizes(members: Ints) -> Ints:
    """For each entry, how many entries equal it."""
    return np.bincount(members)[members]


def over_the_cap(cap: int, count: int) -> Drop:
    """The record of the reviewers who link no products."""
    reason = f"Over the cap of {cap} reviews (they link no products)"
    return Drop(unit="reviewers", reason=reason, count=count)
