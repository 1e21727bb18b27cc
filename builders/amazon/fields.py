"""Which field of a file plays which part, in the three Amazon releases and in plain tables."""

from dataclasses import dataclass
from pathlib import Path

from noisygraph.builders.amazon.records import RATING_IDS, Records, find_field, open_records
from noisygraph.builders.amazon.settings import ShopRecipe, TextSource
from noisygraph.snapshots.support.errors import InputError

# In order of preference. The 2023 reviews have an `asin` too, but they join on `parent_asin`.
_PRODUCT = ("parent_asin", "asin", "product", "product_id", "item", "item_id", "sku")
_REVIEWER = ("reviewerID", "user_id", "reviewer", "user", "customer_id", "customer")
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

    @property
    def has_header(self) -> bool:
        return self.product != RATING_IDS[0]


@dataclass(frozen=True)
class ProductFields:
    """A file of products and the fields that the recipe reads from it."""

    records: Records
    product: str
    category: str
    description: tuple[str, ...]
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
    reviews: Path, products: Path, names: ShopRecipe, products_option: str
) -> tuple[ReviewFields, ProductFields]:
    """Open both files, and refuse a pair that is swapped or of different releases."""
    review_records = open_records(
        reviews,
        [_either(names.product_column, _PRODUCT), _either(names.reviewer_column, _REVIEWER)],
    )
    product_records = open_records(
        products, [_ids(names), _either(names.category_column, _CATEGORY)]
    )
    options = f"Give the reviews to --reviews and the product metadata to {products_option}."
    holds_products = _kind(review_records, names) == "products"
    holds_reviews = _kind(product_records, names) == "reviews"
    if holds_products and holds_reviews:
        raise InputError(f"{reviews} and {products} are swapped. {options}")
    if holds_products:
        raise InputError(f"{reviews} holds product metadata, not reviews. {options}")
    if holds_reviews:
        raise InputError(f"{products} holds reviews, not product metadata. {options}")
    review_fields = _review_fields(review_records, names)
    product_fields = _product_fields(product_records, names)
    keys = review_fields.product, product_fields.product
    if set(keys) == {"asin", "parent_asin"} and not (names.product_column or names.id_column):
        raise InputError(
            f"{reviews} and {products} are of different releases: the first names products by "
            f"{keys[0]} and the second by {keys[1]}. Download both from one release."
        )
    return review_fields, product_fields


def text_fields(
    asked: TextSource | None, reviews: ReviewFields, products: ProductFields
) -> tuple[TextSource, tuple[str, ...]]:
    """The source of the words, and the review fields to read for it.

    With descriptions, the reviews' own text is still read, for the fraudsters to copy.
    """
    own = tuple(filter(None, [reviews.summary, reviews.body]))
    offered: dict[TextSource, tuple[str, ...]] = {
        "summary": own[:1] if reviews.summary else (),
        "body": own[-1:] if reviews.body else (),
        "both": own,
        "description": products.description,
    }
    usable = [source for source, fields in offered.items() if fields]
    if not usable:
        raise InputError(
            f"Neither {reviews.records.file} nor {products.records.file} has any text to make "
            "features from. Add a text column to the reviews, or a description to the products."
        )
    source = asked or usable[0]
    if source not in usable:
        file = (products if source == "description" else reviews).records.file
        raise InputError(f"{file} has no text for --text {source}. Use --text {usable[0]}.")
    return source, own[:1] if source == "description" else offered[source]


def _kind(records: Records, names: ShopRecipe) -> str | None:
    has_reviewer = find_field(records, _either(names.reviewer_column, _REVIEWER))
    has_category = find_field(records, _either(names.category_column, _CATEGORY))
    if (has_reviewer and not has_category) or records.fields == RATING_IDS:
        return "reviews"
    # A review table may list categories too, under a reviewer column of an unknown name.
    if has_category and not has_reviewer and not find_field(records, (*_SUMMARY, *_BODY)):
        return "products"
    return None


def _review_fields(records: Records, names: ShopRecipe) -> ReviewFields:
    if records.fields == RATING_IDS:
        return ReviewFields(records, *RATING_IDS)
    product = _require(records, "product", _either(names.product_column, _PRODUCT))
    reviewer = _require(records, "reviewer", _either(names.reviewer_column, _REVIEWER))
    if names.text_column:
        body = _require(records, "text", [names.text_column])
        return ReviewFields(records, product, reviewer, body=body)
    # Outside the 2023 release a `title` may be the product's.
    summary = find_field(records, ("title",) if product == "parent_asin" else _SUMMARY)
    return ReviewFields(records, product, reviewer, summary, find_field(records, _BODY))


def _product_fields(records: Records, names: ShopRecipe) -> ProductFields:
    product = _require(records, "id", _ids(names))
    category = _require(records, "category", _either(names.category_column, _CATEGORY))
    if names.description_column:
        found = [_require(records, "description", [names.description_column])]
    else:
        found = list(filter(None, (find_field(records, [name]) for name in _DESCRIPTION)))
    description = tuple(field for field in found if field not in (product, category))
    is_2018 = category == "category" and "feature" in records.fields
    return ProductFields(records, product, category, description, "feature" if is_2018 else None)


def _ids(names: ShopRecipe) -> tuple[str, ...]:
    return _either(names.id_column, (*filter(None, [names.product_column]), *_PRODUCT, "id"))


def _either(named: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    return (named,) if named else usual


def _require(records: Records, part: str, names: tuple[str, ...] | list[str]) -> str:
    if field := find_field(records, names):
        return field
    has = ", ".join(f"{name!r:.40}" for name in records.fields[:12])
    raise InputError(
        f"{records.file} has no {part} field ({', '.join(names)}); it has {has}. "
        f"Check the file, or name the field with `build shop --{part}-column`."
    )
