"""Co-purchase graphs from reviews: Amazon's dumps, a shop's tables, or a simulated marketplace."""

import dataclasses
from pathlib import Path

from noisygraph.builders.amazon.build import build_from_reviews
from noisygraph.builders.amazon.settings import Recipe, ShopRecipe
from noisygraph.builders.amazon.simulate import Marketplace, write_marketplace
from noisygraph.builders.sources import find_files
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.errors import unknown_name
from noisygraph.snapshots.support.folders import PathLike, check_writable
from noisygraph.snapshots.support.settings import check_seed

_PAPER_SIZES = {"auto": (8_175, 13_371), "garden": (7_902, 19_383)}


def build_amazon(
    *,
    reviews: PathLike,
    meta: PathLike,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: object,
) -> Snapshot:
    """Build a co-purchase graph from the reviews and metadata of one Amazon category.

    The files may be of the 2014, 2018 or 2023 release: JSON (gzipped or plain), Parquet copies
    or ratings-only CSVs. The settings are `text`, `min_shared`, `min_reviews`, `classes`, `level`,
    `words`, `stop_words`, `stem`, `reviewer_cap` and `ratio`. `seed` draws the split.
    """
    files = {"reviews": Path(reviews), "meta": Path(meta)}
    return _build("amazon", files, Recipe.parse(settings), seed, out, force)


def build_shop(
    *,
    reviews: PathLike,
    products: PathLike,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: object,
) -> Snapshot:
    """Build a co-purchase graph from a (reviewer, product, text) and a (product, category) table.

    The settings are those of `build_amazon`, and the names of unusual columns: `reviewer_column`,
    `product_column` and `text_column` in the reviews; `id_column`, `category_column` and
    `description_column` in the products.
    """
    files = {"reviews": Path(reviews), "products": Path(products)}
    return _build("shop", files, ShopRecipe.parse(settings), seed, out, force)


def build_category(
    name: str, *, raw: PathLike = "raw", seed: int = 0, **settings: object
) -> Snapshot:
    """Build "auto" or "garden" from the full 2014 dump in `raw`, noting the paper's counts."""
    if name not in _PAPER_SIZES:
        raise unknown_name("category", name, _PAPER_SIZES)
    recipe = Recipe.parse(settings)
    reviews, meta = find_files(name, raw)
    built = build_from_reviews(name, {"reviews": reviews, "meta": meta}, recipe, check_seed(seed))
    graph, history = built.graph, built.provenance
    nodes, edges = _PAPER_SIZES[name]
    notes = history.recipe[0].notes | {
        "nodes": f"{graph.num_nodes:,} (the PRINGLE paper has {nodes:,})",
        "edges": f"{graph.num_edges:,} (the PRINGLE paper has {edges:,})",
    }
    changed = {
        "name": name,
        "recipe": (history.recipe[0].model_copy(update={"notes": notes}),),
        "sources": tuple(source.model_copy(update={"role": "raw"}) for source in history.sources),
    }
    return dataclasses.replace(built, provenance=history.model_copy(update=changed))


def simulate_marketplace(
    out: PathLike, *, seed: int = 0, force: bool = False, **settings: object
) -> tuple[Path, Path]:
    """Write a simulated marketplace into the folder `out`, as raw files in Amazon's 2014 format.

    Returns the paths of the reviews and the metadata, for `build_amazon`. The settings are the
    numbers of `reviews` and `products`, and `body_words`, the mean length of a review.
    """
    return write_marketplace(Path(out), Marketplace.parse(settings), check_seed(seed), force)


def _build(
    name: str, files: dict[str, Path], recipe: Recipe, seed: int, out: PathLike | None, force: bool
) -> Snapshot:
    if out is not None:
        check_writable(out, force)
    snapshot = build_from_reviews(name, files, recipe, check_seed(seed))
    return save_if_asked(snapshot, out, force)
