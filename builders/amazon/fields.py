"""Which field of a file plays which part, in the three Amazon releases and in plain tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from noisygraph.builders.amazon.records import RATING_IDS, Records, find_field, open_records
from noisygraph.builders.amazon.settings import ShopColumns, TextSource
from noisygraph.builders.tabular import named_columns, require_column
from noisygraph.snapshots.support.errors import InputError

# In order of preference. The 2023 reviews have an `asin` too, but they join on `parent_asin`.
_PRODUCT = ("parent_asin", "asin", "product", "product_id", "item", "item_id", "sku")
_REVIEWER = ("reviewerID", "user_id", "reviewer", "user", "customer_id", "customer")
_BUYER = ("buyer_id", "buyer")
_CATEGORY = ("categories", "category", "label", "class")
_SUMMARY = ("summary", "headline")
_BODY = ("reviewText", "text", "review", "body", "comment")
_DESCRIPTION = ("title", "name", "description", "text")


@dataclass(frozen=True)
class ReviewFields:
    """A file of reviews and the fields that the recipe reads from it."""

    records: Records
    product: str
    reviewer: str
    summary: str | None = None
    body: str | None = None

    def texts(self, source: TextSource) -> tuple[str, ...]:
        """The fields that give the words of that source, if the file has them."""
        fields = {"summary": [self.summary], "body": [self.body], "description": []}
        return tuple(filter(None, fields.get(source, [self.summary, self.body])))


@dataclass(frozen=True)
class ProductFields:
    """A file of products and the fields that the recipe reads from it."""

    records: Records
    product: str
    category: str
    description: tuple[str, ...]
    """The fields that were named, or else the title and the description."""
    bullets: str | None
    """The 2018 release appends these to the category path."""

    @property
    def is_simulated(self) -> bool:
        return "simulated" in self.records.fields

    @property
    def release(self) -> int | None:
        """The year of the Amazon release, or None for other data."""
        if self.is_simulated:
            return None
        if self.product == "parent_asin":
            return 2023
        return {("asin", "categories"): 2014, ("asin", "category"): 2018}.get(
            (self.product, self.category)
        )


def open_pair(
    reviews: Path, products: Path, names: ShopColumns, products_argument: str
) -> tuple[ReviewFields, ProductFields]:
    """Open both files, and refuse a pair that is swapped or of different releases."""
    reviewed = _either(names.product_column, _PRODUCT)
    review_records = open_records(reviews, [reviewed, _reviewers(names)], names.encoding)
    product_records = open_records(products, [_ids(names), _categories(names)], names.encoding)
    fix = f"Give the reviews to `reviews` and the product metadata to `{products_argument}`."
    holds_products = _kind(review_records, names) == "products"
    holds_reviews = _kind(product_records, names) == "reviews"
    if holds_products and holds_reviews:
        raise InputError(f"{reviews} and {products} are swapped. {fix}")
    if holds_products:
        raise InputError(f"{reviews} holds product metadata, not reviews. {fix}")
    if holds_reviews:
        raise InputError(f"{products} holds reviews, not product metadata. {fix}")
    review_fields = _review_fields(review_records, names)
    product_fields = _product_fields(product_records, names)
    keys = review_fields.product, product_fields.product
    if set(keys) == {"asin", "parent_asin"} and not (names.product_column or names.id_column):
        raise InputError(
            f"{reviews} and {products} are of different releases: the first names products by "
            f"{keys[0]} and the second by {keys[1]}. Download both from one release."
        )
    return review_fields, product_fields


def choose_text(
    asked: TextSource | None, reviews: ReviewFields, has_description: bool
) -> TextSource | None:
    """The source of words that was asked for, or the first that the files have."""
    found = [source for source in get_args(TextSource) if reviews.texts(source)]
    found += ["description"] * has_description
    if asked and asked not in found:
        fix = f"Pass `text={found[0]!r}`." if found else "Name the column that holds it."
        raise InputError(f"The files have no {asked} to take words from. {fix}")
    return asked or next(iter(found), None)


def require_field(records: Records, names: Sequence[str], argument: str) -> str:
    return require_column(records.file, records.fields, names, argument)


def _kind(records: Records, names: ShopColumns) -> str | None:
    has_reviewer = find_field(records, _reviewers(names))
    has_category = find_field(records, _categories(names))
    if (has_reviewer and not has_category) or records.fields == RATING_IDS:
        return "reviews"
    # A review table may list categories too, under a reviewer column of an unknown name.
    if has_category and not has_reviewer and not find_field(records, (*_SUMMARY, *_BODY)):
        return "products"
    return None


def _review_fields(records: Records, names: ShopColumns) -> ReviewFields:
    if records.fields == RATING_IDS:
        return ReviewFields(records, *RATING_IDS)
    product = require_field(records, _either(names.product_column, _PRODUCT), "product_column")
    reviewer = require_field(records, _reviewers(names), "reviewer_column")
    if product == reviewer:
        raise InputError(f"{product!r} is read as both product and reviewer. Name two columns.")
    if names.text_column:
        body = require_field(records, [names.text_column], "text_column")
        return ReviewFields(records, product, reviewer, body=body)
    # Outside the 2023 release a `title` may be the product's.
    summary = find_field(records, ("title",) if product == "parent_asin" else _SUMMARY)
    return ReviewFields(records, product, reviewer, summary, find_field(records, _BODY))


def _product_fields(records: Records, names: ShopColumns) -> ProductFields:
    product = require_field(records, _ids(names), "id_column")
    category = require_field(records, _categories(names), "category_column")
    if (named := names.description_column) is None:
        found = (find_field(records, [name]) for name in _DESCRIPTION)
        description = tuple(field for field in found if field and field not in (product, category))
    else:
        description = tuple(
            named_columns(records.file, records.fields, named, "description_column")
        )
        if category in description:
            raise InputError(f"{category!r} holds the labels, so it cannot also give the words.")
    is_2018 = category == "category" and "feature" in records.fields
    return ProductFields(records, product, category, description, "feature" if is_2018 else None)


def _reviewers(names: ShopColumns) -> tuple[str, ...]:
    return _either(names.reviewer_column, _REVIEWER + _BUYER)


def _categories(names: ShopColumns) -> tuple[str, ...]:
    return _either(names.category_column, _CATEGORY)


def _ids(names: ShopColumns) -> tuple[str, ...]:
    return _either(names.id_column, (*filter(None, [names.product_column]), *_PRODUCT, "id"))


def _either(named: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    return (named,) if named else usual
