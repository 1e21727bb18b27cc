"""Where a snapshot came from. It holds file names, never paths."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, JsonValue

from noisygraph.snapshots.support.folders import PathLike, checksum

CLEANING_CAUSES = ("audit-rows", "audit-edges", "audit-labels")
"""The stages of a `clean` step. They are recorded as those of a noise are, but are not noise."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Step(_Record):
    """One command of a recipe, with all that is needed to run it again."""

    command: Literal["build", "split", "corrupt", "clean", "publish"]
    name: str
    """The source, the split scheme, the noise, "audit" for cleaning, or "withhold-text"."""
    seed: int | None = None
    options: dict[str, JsonValue] = {}
    """Every setting, defaults included."""
    notes: dict[str, JsonValue] = {}
    """What the step found on the way, such as a shortfall of labels. A replay ignores it."""
    portable: bool = True
    """Whether it repeats exactly on any machine. A step that trains a network does not."""

    @property
    def alters_data(self) -> bool:
        """Whether it changes features, edges or labels. No new split can follow such a step."""
        return self.command in ("corrupt", "clean")


class Source(_Record):
    """A raw file that the graph was built from."""

    role: str
    """The option that named it, such as "reviews", or "raw" for a file found under --raw."""
    file: str
    sha256: str

    @classmethod
    def of(cls, role: str, file: PathLike) -> Self:
        """Record a file by its name and checksum."""
        return cls(role=role, file=Path(file).name, sha256=checksum(file))


class Drop(_Record):
    """What one filter of a builder left out."""

    unit: str
    """What is counted, in the plural: "reviews", "edges"."""
    reason: str
    count: int


class Provenance(_Record):
    """A snapshot's history."""

    name: str
    """Short and fit for a folder, such as "cora-fdgn30"."""
    recipe: tuple[Step, ...] = ()
    sources: tuple[Source, ...] = ()
    dropped: tuple[Drop, ...] = ()
    credit: str | None = None
    """Who made the source data, where that is known."""
    simulated: bool = False
    parent_hash: str | None = None

    @property
    def is_cleaned(self) -> bool:
        return any(step.command == "clean" for step in self.recipe)

    @property
    def has_file_labels(self) -> bool:
        """Whether a noise took labels from a file. Their errors are real, and not simulated."""
        return any(step.name == "labels-file" for step in self.recipe)
