"""The options of `build tables`. The command line imports this, so it stays light."""

from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, PositiveInt

from noisygraph.builders.settings import BuildSettings


def _split_at_commas(names: object) -> object:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return names


Names = Annotated[tuple[str, ...], BeforeValidator(_split_at_commas)]


class ReadingSettings(BuildSettings):
    """How files become text, and text becomes words."""

    encoding: str = "utf-8"
    """The encoding of CSV files, such as cp1252 or utf-16."""
    stop_words: bool = False
    """Leave out English stop words."""
    stem: bool = False
    """Reduce English words to their stems."""


class TextSettings(ReadingSettings):
    """How a node's text becomes features."""

    words: PositiveInt | None = None
    """Keep only this many of the commonest words, and no word pairs or character n-grams."""
    max_terms: PositiveInt = 200_000
    """The most words, word pairs and character n-grams to keep."""
    encoder: Annotated[str | None, BeforeValidator(lambda name: str(name) if name else None)] = None
    """A sentence-transformers model, by name or folder, whose embeddings join the features."""


class _TableColumns(BuildSettings):
    id_column: str = "id"
    """The node's id."""
    label_column: str | None = None
    """The node's class; '' for none. By default, the column `label`."""
    split_column: Names | None = None
    """One or more splits, or masks; '' for a random split. By default, found by their names."""
    feature_columns: Names | None = None
    """Columns of numbers or of lists; '' for none. By default, all of them."""
    text_column: Names | None = None
    """Columns of text; '' for none. By default all of them, unless the numbers are named."""
    source_column: str = "source"
    """One end of an edge."""
    target_column: str = "target"
    """The other end."""
    weight_column: str | None = None
    """An edge's weight; '' for none. By default, the column `weight`."""
    unknown_labels: Names | None = None
    """Labels that mean unknown, as a blank does. By default -1, NA, NaN, null and the like."""
    fill_missing: float | None = None
    """The number that stands in for a blank feature."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file whose numbers do not show it."""


class TableSettings(TextSettings, _TableColumns):
    """Which columns hold what, and how they are read."""

    former_defaults: ClassVar = {"weight_column": ""}
