"""Every kind of source, with its settings and its builder.

The command line imports this module, so each builder imports its reader only when it runs.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisygraph.builders.amazon.settings import Recipe, ShopRecipe
from noisygraph.builders.settings import BuildSettings, ComponentSettings, NpzSettings
from noisygraph.builders.sources import SOURCES, find_files, source_named
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.snapshots.support.settings import check_seed

if TYPE_CHECKING:
    from noisygraph.builders.assembly import RawGraph
    from noisygraph.snapshots.snapshot import Snapshot

RAW = "raw"
"""The role of the folder in which a named source's files lie."""

_Files = Mapping[str, Path]
_PAPER_SIZES = {"auto": (8_175, 13_371), "garden": (7_902, 19_383)}


@dataclass(frozen=True)
class Builder:
    """How one kind of source becomes a snapshot."""

    settings: type[BuildSettings]
    build: Callable[[str, _Files, Any, int], "Snapshot"]
    """A function of the source's name, the paths by role, the settings and the seed."""
    roles: tuple[str, ...] = (RAW,)
    """The arguments that name its inputs."""


def builder_of(name: str) -> Builder:
    """The builder of a named source, or of one of `FILE_BUILDERS`."""
    return FILE_BUILDERS.get(name) or _LAYOUTS[source_named(name).layout]


def settings_of(name: str) -> type[BuildSettings]:
    """The settings that a source takes."""
    return builder_of(name).settings


def build_source(name: str, paths: _Files, settings: Mapping[str, object], seed: int) -> "Snapshot":
    """The clean snapshot of any source. `paths` holds one for each of its builder's roles."""
    builder = builder_of(name)
    inputs = {role: paths[role] for role in builder.roles}
    return builder.build(name, inputs, builder.settings.parse(settings), check_seed(seed))


def _named(read: Callable[[str, Path, Any], "RawGraph"], settings: type[BuildSettings]) -> Builder:
    def build(name: str, paths: _Files, options: BuildSettings, seed: int) -> "Snapshot":
        from noisygraph.builders.assembly import assemble

        raw = read(name, paths[RAW], options)
        return assemble(raw, name, options, seed, credit=SOURCES[name].credit)

    return Builder(settings, build)


def _read_npz(name: str, raw: Path, settings: BuildSettings) -> "RawGraph":
    from noisygraph.builders.published.npz import read_npz

    # The papers use these graphs without weights.
    return read_npz(find_files(name, raw)[0], RAW, NpzSettings(weight="", **dict(settings)))


def _read_planetoid(name: str, raw: Path, _: BuildSettings) -> "RawGraph":
    from noisygraph.builders.published.planetoid import read_planetoid

    return read_planetoid(find_files(name, raw))


def _read_arxiv(_name: str, raw: Path, _: BuildSettings) -> "RawGraph":
    from noisygraph.builders.published.arxiv import read_arxiv

    return read_arxiv(raw)


def _build_category(name: str, paths: _Files, recipe: Recipe, seed: int) -> "Snapshot":
    """One of the paper's two Amazon graphs, with the paper's counts beside its own."""
    files = dict(zip(("reviews", "meta"), find_files(name, paths[RAW]), strict=True))
    built = _build_reviews(name, files, recipe, seed)
    history, (nodes, edges) = built.provenance, _PAPER_SIZES[name]
    notes = history.recipe[0].notes | {
        "nodes": f"{built.graph.num_nodes:,} (the PRINGLE paper has {nodes:,})",
        "edges": f"{built.graph.num_edges:,} (the PRINGLE paper has {edges:,})",
    }
    changed = {
        "name": name,
        "recipe": (history.recipe[0].model_copy(update={"notes": notes}),),
        "sources": tuple(source.model_copy(update={"role": RAW}) for source in history.sources),
    }
    return replace(built, provenance=history.model_copy(update=changed))


def _build_reviews(name: str, files: _Files, recipe: Recipe | ShopRecipe, seed: int) -> "Snapshot":
    from noisygraph.builders.amazon.build import build_from_reviews

    return build_from_reviews(name, files, recipe, seed)


def _build_tables(_: str, files: _Files, settings: TableSettings, seed: int) -> "Snapshot":
    from noisygraph.builders.tables.graph import build_from_tables

    return build_from_tables(files, settings, seed)


def _build_npz(name: str, files: _Files, settings: NpzSettings, seed: int) -> "Snapshot":
    from noisygraph.builders.assembly import assemble
    from noisygraph.builders.published.npz import read_npz
    from noisygraph.builders.values import name_after

    raw = read_npz(files["file"], "file", settings)
    return assemble(raw, name, settings, seed, name=name_after(files["file"], name))


_LAYOUTS = {
    "amazon": Builder(Recipe, _build_category),
    "npz": _named(_read_npz, ComponentSettings),
    "platonov": _named(_read_npz, BuildSettings),
    "planetoid": _named(_read_planetoid, BuildSettings),
    "ogb": _named(_read_arxiv, BuildSettings),
}
FILE_BUILDERS = {
    "npz": Builder(NpzSettings, _build_npz, ("file",)),
    "tables": Builder(TableSettings, _build_tables, ("nodes", "edges")),
    "amazon": Builder(Recipe, _build_reviews, ("reviews", "meta")),
    "shop": Builder(ShopRecipe, _build_reviews, ("reviews", "products")),
}
"""The sources that are a user's own files, by their word after `build`."""
