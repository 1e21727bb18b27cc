"""Co-purchase graphs from reviews: Amazon's dumps, a shop's tables, or a simulated marketplace."""

from pathlib import Path

from noisygraph.builders.amazon.build import build_from_reviews
from noisygraph.builders.amazon.settings import Recipe, ShopRecipe
from noisygraph.builders.amazon.simulate import Marketplace, write_marketplace
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.folders import PathLike, as_path
from noisygraph.snapshots.support.outputs import check_output
from noisygraph.snapshots.support.settings import check_seed


def build_amazon(
    *,
    reviews: PathLike,
    meta: PathLike,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: object,
) -> Snapshot:
    """Build the PRINGLE paper's kind of co-purchase graph from one Amazon category.

    Args:
        reviews: The reviews or ratings of the 2014, 2018 or 2023 release: JSON (gzipped or
            plain), a Parquet copy or a ratings-only CSV.
        meta: The product metadata of the same release.
        seed: Draws the split.
        out: A folder to save the snapshot in.
        force: Replace a snapshot that is already in `out`.
        **settings: `text`, `min_shared`, `min_reviews`, `classes`, `level`, `words`,
            `stop_words`, `stem`, `reviewer_cap`, `ratio` and `encoding`.

    Returns:
        The clean snapshot.

    Example:
        >>> reviews, meta = ng.simulate_marketplace("raw", reviews=3000, products=200)
        >>> ng.build_amazon(reviews=reviews, meta=meta, classes=3).graph.num_classes
        3
    """
    files = {"reviews": as_path(reviews), "meta": as_path(meta)}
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
    """Build the graph of a shop's catalogue, which keeps every product and every category.

    The features are the words of the products. Two products are linked if somebody bought both,
    with the weight (Σ 1/basket size)² over their shared buyers.

    Args:
        reviews: A table of orders or reviews, with a customer and a product in each row.
        products: A table with each product's id, category (which may be blank) and text.
        seed: Draws the split.
        out: A folder to save the snapshot in.
        force: Replace a snapshot that is already in `out`.
        **settings: Other names for the columns (`reviewer_column`, `product_column` and
            `text_column` in the reviews; `id_column`, `category_column` and `description_column`
            in the products); `level` to cut category paths; the features (`text`, `words`,
            `max_terms`, `stop_words`, `stem`, `encoder`); the edges (`min_shared`, `reviewer_cap`,
            `max_edges`); filters (`min_reviews`, `classes`, `paper_recipe`); `ratio`; `encoding`.

    Returns:
        The clean snapshot.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("products.csv").write_text(
        ...     "sku,title,category\\nA,Steel rake,Tools\\nB,Steel hoe,Tools\\nC,Basil seeds,\\n"
        ... )
        >>> _ = Path("orders.csv").write_text("customer,sku\\nann,A\\nann,B\\n")
        >>> graph = ng.build_shop(reviews="orders.csv", products="products.csv").graph
        >>> graph.labels.tolist(), graph.edges.tolist(), graph.edge_weights.tolist()
        ([0, 0, -1], [[0, 1]], [0.25])
    """
    files = {"reviews": as_path(reviews), "products": as_path(products)}
    return _build("shop", files, ShopRecipe.parse(settings), seed, out, force)


def simulate_marketplace(
    out: PathLike, *, seed: int = 0, force: bool = False, **settings: object
) -> tuple[Path, Path]:
    """Write a simulated marketplace, as raw files in Amazon's 2014 format.

    Args:
        out: The folder to write.
        seed: The random seed.
        force: Replace a marketplace that is already in `out`.
        **settings: The numbers of `reviews` and `products`, and `body_words`, the mean length of
            a review.

    Returns:
        The paths of the reviews and the metadata, for `build_amazon`.

    Example:
        >>> reviews, meta = ng.simulate_marketplace("raw", reviews=1000, products=100)
        >>> reviews.is_file() and meta.is_file()
        True
    """
    return write_marketplace(as_path(out), Marketplace.parse(settings), check_seed(seed), force)


def _build(
    name: str,
    files: dict[str, Path],
    recipe: Recipe | ShopRecipe,
    seed: int,
    out: PathLike | None,
    force: bool,
) -> Snapshot:
    inputs = [*files.values(), getattr(recipe, "encoder", None)]
    check_output(out, "snapshot", force=force, inputs=inputs)
    return save_if_asked(build_from_reviews(name, files, recipe, check_seed(seed)), out, force)
