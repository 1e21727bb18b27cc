"""Settings of the published graphs. The command line imports this, so it stays light."""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import JsonValue

from noisygraph.snapshots.support.settings import Settings


class BuildSettings(Settings):
    """The settings of one kind of source. A recipe records all of them."""

    former_defaults: ClassVar[Mapping[str, JsonValue]] = {}
    """What a stored recipe means by leaving out a setting that is newer than it."""


class ComponentSettings(BuildSettings):
    """How Cora, Citeseer, Photo and Computers are built."""

    largest_component: bool = True
    """Keep only the largest connected component."""


class NpzSettings(BuildSettings):
    """How a user's `.npz` file is built."""

    former_defaults: ClassVar = {"weight": "", "public_split": False}

    largest_component: bool | None = None
    """Keep only the largest connected component. By default, unless the file brings a split."""
    weight: str | None = None
    """The array of edge weights; '' for none. By default, edge_weight or the adjacency's values."""
    public_split: bool = True
    """Keep the splits that the file brings."""
