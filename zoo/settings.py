"""The settings that models share, and how a model declares presets and a search space."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, PlainSerializer, WrapValidator

from noisygraph.snapshots.support.settings import Settings

# Citation graphs have mean degrees under 10 even with noise, and up to 50 words a node. The Amazon
# graphs have over 30, and over 250.
LARGEST_SPARSE_DEGREE, MOST_SPARSE_ROW_ENTRIES = 16, 100

_T = TypeVar("_T")
AUTO: Any = "auto"
Auto = Annotated[
    _T,
    WrapValidator(lambda value, validate: value if value == AUTO else validate(value)),
    PlainSerializer(lambda value: value),
]
"""A setting that may also be `AUTO`. Before `build`, `Model.auto_settings` gives it a value."""

Epochs = Annotated[int, Field(ge=1, le=10**7, description="The most epochs to train for.")]
Patience = Annotated[
    int, Field(ge=0, description="Stop after this many epochs without improvement; 0 never stops.")
]
Selection = Annotated[
    Literal["score", "loss", "either", "last"],
    Field(
        description="Keep the epoch with the best validation score (accuracy or AUC), "
        "the lowest validation loss, the latest record in either, or the last one."
    ),
]
LearningRate = Annotated[float, Field(gt=0, description="The learning rate.")]
WeightDecay = Annotated[float, Field(ge=0, description="Coupled L2 decay.")]
Dropout = Annotated[float, Field(ge=0, lt=1, description="The dropout rate.")]
Width = Annotated[int, Field(ge=1, le=16384, description="The hidden width.")]
Normalise = Annotated[bool, Field(description="Scale each node's features to sum to 1.")]
AutoNormalise = Annotated[
    Auto[bool],
    Field(
        description="Scale each node's features to sum to 1. With auto, do so unless nodes average "
        f"over {MOST_SPARSE_ROW_ENTRIES} non-zeros."
    ),
]
Weight = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=0)]
PositiveCount = Annotated[int, Field(ge=1)]


class Training(Settings):
    """The settings of the shared training loop. A model's own settings extend these.

    Example:
        >>> class Settings(ng.Training):
        ...     hidden: int = 16
        >>> settings = Settings(epochs=50)
        >>> settings.epochs, settings.lr, settings.hidden
        (50, 0.01, 16)
    """

    epochs: Epochs = 200
    patience: Patience = 0
    select: Selection = "score"
    lr: LearningRate = 0.01
    weight_decay: WeightDecay = 5e-4
    conditioning: bool = Field(True, exclude_if=bool)
    """Standardise badly scaled feature columns, and centre dense ones."""


LARGEST_EXACT_SEARCH = 30_000
_SEARCH_BUDGET = 8192
Search = Annotated[
    Literal["exact", "approximate", "auto"],
    Field(
        description="How to find similar nodes: exact (quadratic time), approximate, or auto, "
        f"which is approximate above {LARGEST_EXACT_SEARCH:,} nodes, except on macOS.",
    ),
]


class SearchSettings(Settings):
    """Only departures from the exact search are recorded, and so enter a stored result's key."""

    search: Search = Field("exact", exclude_if=lambda search: search == "exact")
    search_budget: int = Field(_SEARCH_BUDGET, ge=1, exclude_if=lambda n: n == _SEARCH_BUDGET)
    """About how many nodes an approximate search compares with each. More raise its recall."""


@dataclass(frozen=True)
class Range:
    """An interval of a search space. A tuple of values is the other kind of entry.

    Args:
        low: The smallest value.
        high: The largest value.
        log: Sample on a logarithmic scale.

    Example:
        >>> space = {"lr": ng.Range(0.001, 0.1, log=True)}
        >>> ng.tune(ng.planted(), "mlp", trials=2, space=space, epochs=5).searched
        ['lr']
    """

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Preset:
    """Published settings, with the accuracy (in percent) that their authors report, if any."""

    settings: Mapping[str, object]
    published: float | None = None


def authors_program(settings: Mapping[str, object]) -> Preset:
    """The preset in which nothing follows the graph: these settings, on unconditioned features."""
    return Preset({**settings, "conditioning": False})


SearchSpace = Mapping[str, Range | tuple[bool | int | float | str, ...]]
