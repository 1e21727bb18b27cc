"""One snapshot of a published folder."""

import dataclasses
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from noisygraph.builders.sources import SOURCES
from noisygraph.inspecting.figures import describe
from noisygraph.inspecting.plots.figure import render
from noisygraph.publishing.columns import TABLES
from noisygraph.snapshots.graph import PRIVATE_FIELDS
from noisygraph.snapshots.provenance import Provenance
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.statistics import Figures
from noisygraph.snapshots.storage import save
from noisygraph.snapshots.withholding import Withholding, shows_baskets, withhold_text

_ROOT = r"(?:~|\.\.?|[A-Za-z]:|\\|file://)?[/\\]"
_WHOLE_PATH = re.compile(rf"{_ROOT}\w.*")
_FOLDERS_IN_TEXT = re.compile(rf"""(?<![^\s"'(\[=,]){_ROOT}(?:[^/\\\s]+[/\\])+""")


@dataclass(frozen=True)
class Entry:
    """What the card and the metadata say of a snapshot, once its arrays are gone."""

    folder: str
    provenance: Provenance
    figures: Figures
    tables: dict[str, pa.Schema]
    """The tables that have rows. `datasets` cannot load an empty one."""
    min_word_users: int | None
    """The least number of users of any published word, or None if the words were not checked."""
    shows_baskets: bool
    """Whether it may have edges that rest on one buyer."""

    @classmethod
    def write(
        cls, snapshot: Snapshot, root: Path, taken: Collection[str], min_word_users: int
    ) -> Self:
        """Save a snapshot without its private parts, and its picture, under a name not taken."""
        is_checked = min_word_users > 1 and not _is_public_data(snapshot.provenance)
        if is_checked:
            settings = Withholding(
                min_word_users=min_word_users,
                origins_recorded=snapshot.graph.feature_kinds is not None,
            )
            snapshot = withhold_text(snapshot, settings)
        public = _without_private_parts(snapshot)
        folder = _free_name(public.name, taken)
        save(public, root / folder)
        (root / f"{folder}.png").write_bytes(render(public, "png"))
        files = {table: root / folder / f"{table}.parquet" for table in TABLES}
        tables = {
            table: pq.read_schema(file)
            for table, file in files.items()
            if file.exists() and pq.read_metadata(file).num_rows
        }
        return cls(
            folder,
            public.provenance,
            describe(public),
            tables,
            min_word_users if is_checked else None,
            shows_baskets(public.provenance) and not is_checked,
        )

    @property
    def content_hash(self) -> str:
        return str(self.figures["content_hash"])

    @property
    def withheld(self) -> dict[str, Any]:
        """The number of feature columns of each kind, and of edges, that publishing removed."""
        counts: Counter[str] = Counter()
        for step in self.provenance.recipe:
            if step.command == "publish":
                counts.update(step.notes)
        return dict(+counts)

    def config(self, table: str) -> str:
        """The name under which `datasets` and Croissant offer a table."""
        return f"{self.folder}-{table}"

    def file(self, table: str) -> str:
        return f"{self.folder}/{table}.parquet"

    def describe(self, table: str) -> str:
        """The hash makes `datasets` see new data. Without it, it serves rows from its cache."""
        simulated = " The graph is simulated." * self.provenance.simulated
        return f"{TABLES[table]}{simulated} Content hash: {self.content_hash}"


def _is_public_data(history: Provenance) -> bool:
    """Whether it was built from a named source, whose words are nobody's secret."""
    return any(step.command == "build" and step.name in SOURCES for step in history.recipe)


def _without_private_parts(snapshot: Snapshot) -> Snapshot:
    history = snapshot.provenance.model_dump(mode="json")
    return dataclasses.replace(
        snapshot,
        graph=snapshot.graph.replace(**dict.fromkeys(PRIVATE_FIELDS)),
        provenance=Provenance.model_validate(_without_paths(history)),
    )


def _without_paths(value: Any) -> Any:
    """Each local path cut to its file's name. A user's own noise may have recorded one."""
    match value:
        case dict():
            return {_without_paths(key): _without_paths(item) for key, item in value.items()}
        case list():
            return [_without_paths(item) for item in value]
        case str() if _WHOLE_PATH.fullmatch(value):
            return PureWindowsPath(value).name  # It knows both separators.
        case str():
            return _FOLDERS_IN_TEXT.sub("", value)
    return value


def _free_name(name: str, taken: Collection[str]) -> str:
    """A name that is safe as a folder on any system, in a link, and as a `datasets` config."""
    stem = "-".join(re.findall(r"[a-z0-9]+(?:\.[0-9]+)?", name.lower()))[:80].rstrip("-.")
    stem = "snapshot" if stem in ("", "sha256sums") else stem
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)
