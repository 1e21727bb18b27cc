"""The options of the recipe."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, field_validator

from noisygraph.snapshots.support.settings import Settings

TextSource = Literal["summary", "body", "both", "description"]
_Count = Annotated[int, Field(ge=1, lt=2**31)]


class Recipe(Settings):
    """How reviews become a graph."""

    text: TextSource | None = None
    """Where words come from. By default, the first of summary, body and description found."""
    min_shared: _Count = 2
    """Reviewers that two linked products share."""
    min_reviews: _Count = 2
    """Reviews that a product and a reviewer need."""
    classes: Annotated[int, Field(ge=2)] = 5
    """How many of the most reviewed classes to keep."""
    level: _Count = 2
    """The level of the category path that is the label."""
    words: _Count = 300
    """The size of the vocabulary."""
    stop_words: bool = False
    """Leave out English stop words."""
    stem: bool = False
    """Reduce words to their stems."""
    reviewer_cap: Annotated[int, Field(ge=2)] | None = None
    """Reviewers with more kept reviews than this link no products."""
    ratio: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (1.0, 1.0, 8.0)
    """Train, validation and test shares, as three numbers or as "1:1:8"."""

    @field_validator("ratio", mode="before")
    @classmethod
    def _split_at_colons(cls, ratio: object) -> object:
        return ratio.split(":") if isinstance(ratio, str) else ratio

    @field_validator("ratio")
    @classmethod
    def _needs_training_nodes(cls, ratio: tuple[float, ...]) -> tuple[float, ...]:
        if ratio[0] == 0:
            raise ValueError("the training share must be above 0")
        return ratio


class ShopRecipe(Recipe):
    """The recipe, with the names of columns that are not called by an obvious name."""

    reviewer_column: str | None = None
    """The reviewer, in the review table."""
    product_column: str | None = None
    """The product, in the review table."""
    text_column: str | None = None
    """The review's text."""
    id_column: str | None = None
    """The product, in the product table."""
    category_column: str | None = None
    """The product's category, or its category path as a list."""
    description_column: str | None = None
    """The product's text."""
