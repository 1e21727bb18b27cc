"""Clean snapshots from named sources and `.npz` files."""

from pathlib import Path
from typing import Any

from noisygraph.builders.registry import RAW, build_source
from noisygraph.builders.sources import source_named
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.folders import PathLike, as_path
from noisygraph.snapshots.support.outputs import check_output


def download(
    name: str, *, raw: PathLike = "raw", mirror: str | None = None, retries: int = 3
) -> list[Path]:
    """Fetch the files of a named source.

    A file is kept only if it has its known checksum, or else is a whole file of the expected
    kind. One that is already in `raw` is checked in the same way, and is never replaced.

    Args:
        name: A source that `build` takes, such as "cora".
        raw: The folder to put the files in.
        mirror: The address of another folder that holds the files under their upstream names.
        retries: How many more attempts follow a failure that may pass.

    Returns:
        The paths of the source's files.

    Example:
        >>> import numpy as np
        >>> np.savez("questions.npz", edges=[[0, 1]])  # Stands in for an earlier download.
        >>> [file.name for file in ng.download("questions", raw=".")]
        ['questions.npz']
    """
    from noisygraph.builders.download import download_source

    return download_source(name, as_path(raw), mirror, retries)


def build(
    name: str,
    *,
    raw: PathLike = "raw",
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Snapshot:
    """Build a named source from the files that `download` fetched.

    Args:
        name: cora, citeseer, photo or computers, for the largest component split 1:1:8.
            planetoid-cora, planetoid-citeseer, pubmed or arxiv, for the whole graph with its
            public split. chameleon, squirrel, actor, minesweeper, tolokers, roman-empire,
            amazon-ratings or questions, for the whole graph with its ten official splits.
            auto or garden, for a co-purchase graph.
        raw: The folder that holds the files.
        seed: Draws the split. Of several public splits, seed i takes split i.
        out: A folder to save the snapshot in.
        force: Replace a snapshot that is already in `out`.
        **settings: `largest_component` for the first four, and those of `build_amazon` for auto
            and garden.

    Returns:
        The clean snapshot.

    Example:
        >>> import numpy as np
        >>> np.savez("questions.npz", edges=[[0, 1], [1, 2]], node_labels=[0, 1, 1])  # A stand-in.
        >>> ng.build("questions", raw=".").graph
        Graph(3 nodes, 2 edges, 3 features, 2 classes)
    """
    inputs = [as_path(raw) / file for file in source_named(name).files]
    check_output(out, "snapshot", force=force, inputs=inputs)
    return save_if_asked(build_source(name, {RAW: as_path(raw)}, settings, seed), out, force)


def build_npz(
    *,
    file: PathLike,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Snapshot:
    """Build a graph from an `.npz` file.

    The arrays may be named as by Shchur et al. (2018), by Platonov et al. (2023), or as in PyG.
    The recipe's notes say which were used as what, and which were left unread.

    Args:
        file: The `.npz` file. Pickled arrays in it are never loaded.
        seed: Picks one of the file's splits, or draws a 1:1:8 split if it has none.
        out: A folder to save the snapshot in.
        force: Replace a snapshot that is already in `out`.
        **settings: `largest_component` keeps only that component; it is the default unless the
            file brings a split. `weight` names the array of edge weights, or is "" for none.
            `public_split=False` ignores the file's splits.

    Returns:
        The clean snapshot.

    Example:
        >>> import numpy as np
        >>> np.savez("path.npz", edges=[[0, 1], [1, 2]], x=np.ones((3, 5)), y=[0, 1, 1])
        >>> ng.build_npz(file="path.npz").graph
        Graph(3 nodes, 2 edges, 5 features, 2 classes)
    """
    check_output(out, "snapshot", force=force, inputs=[file])
    return save_if_asked(build_source("npz", {"file": as_path(file)}, settings, seed), out, force)
