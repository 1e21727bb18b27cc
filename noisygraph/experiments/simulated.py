"""The simulated datasets that a plan can name. They need no download."""

import tempfile
from abc import abstractmethod
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from noisygraph.builders.amazon.settings import Recipe
from noisygraph.builders.amazon.simulate import Marketplace, write_marketplace
from noisygraph.builders.registry import build_source
from noisygraph.snapshots.planted import planted
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.settings import Settings, Share


class Simulated(Settings):
    @abstractmethod
    def build(self, seed: int) -> Snapshot:
        """The clean snapshot."""


class SimulatedGraph(Simulated):
    """A graph with planted classes."""

    nodes: Annotated[int, Field(ge=10)] = 300
    edges: NonNegativeInt = 1200
    features: PositiveInt = 60
    classes: Annotated[int, Field(ge=2)] = 3
    homophily: Share = 0.85
    words: NonNegativeInt = 10

    def build(self, seed: int) -> Snapshot:
        return planted(seed=seed, **dict(self))


class SimulatedMarketplace(Simulated, Marketplace, Recipe):
    """A simulated dump of reviews, put through the Amazon recipe."""

    def build(self, seed: int) -> Snapshot:
        size = Marketplace.parse(self.model_dump(include=set(Marketplace.model_fields)))
        recipe = self.model_dump(include=set(Recipe.model_fields))
        with tempfile.TemporaryDirectory() as raw:
            reviews, meta = write_marketplace(Path(raw), size, seed, force=False)
            return build_source("amazon", {"reviews": reviews, "meta": meta}, recipe, seed)


SIMULATED: dict[str, type[Simulated]] = {
    "simulated-graph": SimulatedGraph,
    "simulated-marketplace": SimulatedMarketplace,
}
