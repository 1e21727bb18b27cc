"""The options of `build tables`."""

from typing import Annotated

from pydantic import BeforeValidator, PositiveInt

from noisygraph.snapshots.support.settings import Settings


def _split_at_commas(names: object) -> object:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return names


Names = Annotated[tuple[str, ...], BeforeValidator(_split_at_commas)]


class TableSettings(Settings):
    """Which columns hold what. An optional column that is named "" is not read."""

    id_column: str = "id"
    """The node's id."""
    label_column: str | None = None
    """The node's class. By default `label`, if there is one."""
    split_column: str | None = None
    """train, val, test or none. By default `split`, if there is one."""
    feature_columns: Names | None = None
    """Columns of numbers or of lists. By default `features`, or else chosen from the table."""
    text_column: Names | None = None
    """Columns whose words become features. By default `text`, or else titles and descriptions.

    With `feature_columns`, the default is no text.
    """
    source_column: str = "source"
    """One end of an edge."""
    target_column: str = "target"
    """The other end."""
    unknown_labels: Names | None = None
    """Labels that mean unknown, as a blank does. By default -1, NA, NaN, null and the like."""
    fill_missing: float | None = None
    """The number that stands in for a blank feature. By default a blank is an error."""
    words: PositiveInt = 300
    """The size of the vocabulary."""
    stop_words: bool = False
    """Leave out English stop words."""
    stem: bool = False
    """Reduce words to their stems."""
