"""Clean snapshots from named sources, `.npz` files and users' tables."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from noisygraph.builders.assembly import Built
from noisygraph.builders.published.npz import NpzSettings, read_npz
from noisygraph.builders.published.planetoid import read_planetoid
from noisygraph.builders.sources import find_files, source_named
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.folders import PathLike, check_writable
from noisygraph.snapshots.support.settings import Settings, check_seed


def download(
    name: str, *, raw: PathLike = "raw", mirror: str | None = None, retries: int = 3
) -> list[Path]:
    """Fetch a named source's files into `raw`, and return their paths.

    `mirror` is the address of a folder that holds the files under their upstream names. Known
    checksums are enforced, and a file that is already there is kept.
    """
    from noisygraph.builders.download import download_source

    return download_source(name, Path(raw), mirror, retries)


def build(
    name: str,
    *,
    raw: PathLike = "raw",
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Snapshot:
    """Build a named source from its files in `raw`.

    cora, citeseer, photo and computers give their largest component, split 1:1:8 by `seed`.
    planetoid-cora, planetoid-citeseer, pubmed and arxiv give the whole graph with its public
    split. auto and garden take the settings of `build_amazon`.
    """
    source = source_named(name)
    rng = _start(seed, out, force)
    if source.layout == "amazon":
        from noisygraph.api.amazon import build_category

        return save_if_asked(build_category(name, raw=raw, seed=seed, **settings), out, force)
    options = (NpzSettings if source.layout == "npz" else Settings).parse(settings)
    built: Built
    if isinstance(options, NpzSettings):
        built = read_npz(find_files(name, raw)[0], "raw", options, rng)
    elif source.layout == "planetoid":
        built = read_planetoid(find_files(name, raw))
    else:
        from noisygraph.builders.published.arxiv import read_arxiv

        built = read_arxiv(raw)
    return save_if_asked(
        built.as_snapshot(name, _step(name, seed, options), source.credit), out, force
    )


def build_npz(
    *,
    file: PathLike,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Snapshot:
    """Build the largest component of a graph in the `.npz` layout of Shchur et al. (2018).

    `largest_component=False` keeps every node.
    """
    options = NpzSettings.parse(settings)
    built = read_npz(Path(file), "file", options, _start(seed, out, force))
    name = _name_after(Path(file), "npz")
    return save_if_asked(built.as_snapshot(name, _step("npz", seed, options)), out, force)


def _start(seed: int, out: PathLike | None, force: bool) -> np.random.Generator:
    if out is not None:
        check_writable(out, force)
    return np.random.default_rng(check_seed(seed))


def _step(name: str, seed: int, options: Settings) -> Step:
    return Step(command="build", name=name, seed=seed, options=options.model_dump(mode="json"))


def _name_after(file: Path, otherwise: str) -> str:
    """The words of a file's name: shop-nodes.csv gives "shop"."""
    words = re.findall(r"[a-z0-9]+", file.name.partition(".")[0].lower())
    return "-".join(word for word in words if word not in ("node", "nodes")) or otherwise
