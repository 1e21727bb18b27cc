"""The options of the co-purchase builders. The command line imports this, so it stays light."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from noisygraph.builders.tables.settings import Names, ReadingSettings, TextSettings

TextSource = Literal["summary", "body", "both", "description"]
_Count = Annotated[int, Field(ge=1, lt=2**31)]
_TwoOrMore = Annotated[int, Field(ge=2)]


class _ReviewSettings(ReadingSettings):
    ratio: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (1.0, 1.0, 8.0)
    """Train, validation and test shares."""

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


class Recipe(_ReviewSettings):
    """How reviews become a graph in the PRINGLE paper."""

    text: TextSource | None = None
    """Where words come from. By default, the first of summary, body and description found."""
    min_shared: _Count = 2
    """Reviewers that two linked products share."""
    min_reviews: _Count = 2
    """Reviews that a product and a reviewer need."""
    classes: _TwoOrMore = 5
    """How many of the most reviewed classes to keep."""
    level: _Count = 2
    """The level of the category path that is the label."""
    words: _Count = 300
    """The size of the vocabulary."""
    reviewer_cap: _TwoOrMore | None = None
    """Reviewers with more kept reviews than this link no products."""


class ShopColumns(ReadingSettings):
    """The names of columns that are not called by an obvious name."""

    reviewer_column: str | None = None
    """The reviewer or buyer, in the review table."""
    product_column: str | None = None
    """The product, in the review table."""
    text_column: str | None = None
    """The review's text, to take words from."""
    id_column: str | None = None
    """The product, in the product table."""
    category_column: str | None = None
    """The product's category, or its category path."""
    description_column: Names | None = None
    """The product's columns of text. By default, all of them."""


class ShopRecipe(TextSettings, ShopColumns, _ReviewSettings):
    """How a shop's catalogue and its orders or reviews become a graph."""

    former_defaults: ClassVar = {"paper_recipe": True}

    text: TextSource | None = None
    """Where words come from. By default the products, or the reviews if those have no text."""
    level: _Count | None = None
    """Cut category paths such as A > B > C after this many levels."""
    min_shared: _Count | None = None
    """Buyers that two linked products share. By default, 1."""
    reviewer_cap: _TwoOrMore | None = None
    """Buyers of more products than this link none. By default, 1,000."""
    max_edges: _Count = 10_000_000
    """Where there could be more edges than this, each product keeps only its strongest."""
    min_reviews: _Count | None = None
    """Drop the products and the buyers that have fewer orders than this."""
    classes: _TwoOrMore | None = None
    """Keep only this many of the most bought classes."""
    paper_recipe: bool = False
    """Apply the recipe and the defaults of `build amazon`, which drop rare products and classes."""

    @model_validator(mode="after")
    def _paper_has_no_encoder(self) -> Self:
        if self.paper_recipe and self.encoder:
            raise ValueError("`paper_recipe` takes no `encoder`")
        return self

    def as_paper_recipe(self) -> Recipe:
        """The paper's recipe, with the settings that were given."""
        return Recipe(**self.model_dump(include=set(Recipe.model_fields), exclude_none=True))
