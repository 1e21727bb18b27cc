"""The `build` commands that make a co-purchase graph from reviews."""

from pathlib import Path
from typing import Annotated, Any

import typer

import noisygraph
from noisygraph.cli.options import (
    WORD_FLAGS,
    Flags,
    Force,
    Json,
    Raw,
    Seed,
    SnapshotOut,
    with_flags,
)
from noisygraph.cli.output import deliver_snapshot

app = typer.Typer()

Reviews = Annotated[Path, typer.Option(metavar="FILE", help="The reviews or ratings.")]
Products = Annotated[Path, typer.Option(metavar="FILE", help="The products and their categories.")]

_RECIPE: Flags = {
    "text": (
        str,
        "summary|body|both|description",
        "Where words come from. By default, the first of summary, body and description found.",
    ),
    "min_shared": (int, "N", "Reviewers that two linked products share. Default: 2."),
    "min_reviews": (int, "N", "Reviews that a product and a reviewer need. Default: 2."),
    "classes": (int, "N", "How many of the most reviewed classes to keep. Default: 5."),
    "level": (int, "N", "The level of the category path that is the label. Default: 2."),
    **WORD_FLAGS,
    "reviewer_cap": (int, "N", "Reviewers with more reviews than this link no products."),
    "ratio": (str, "A:B:C", "Train, validation and test shares. Default: 1:1:8."),
}
_COLUMNS: Flags = {
    "reviewer_column": (str, "NAME", "The reviewer, in --reviews."),
    "product_column": (str, "NAME", "The product, in --reviews."),
    "text_column": (str, "NAME", "The review's text, in --reviews."),
    "id_column": (str, "NAME", "The product, in --products."),
    "category_column": (str, "NAME", "The category, in --products."),
    "description_column": (str, "NAME", "The product's text, in --products."),
}


@app.command()
@with_flags(_RECIPE)
def amazon(
    reviews: Reviews,
    meta: Products,
    out: SnapshotOut = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Build a co-purchase graph from an Amazon dump of 2014, 2018 or 2023."""
    snapshot = noisygraph.build_amazon(
        reviews=reviews, meta=meta, seed=seed, out=out, force=force, **settings
    )
    deliver_snapshot(snapshot, out, force, as_json)


@app.command()
@with_flags(_RECIPE | _COLUMNS)
def shop(
    reviews: Reviews,
    products: Products,
    out: SnapshotOut = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Build a co-purchase graph from your own tables of reviews and products."""
    snapshot = noisygraph.build_shop(
        reviews=reviews, products=products, seed=seed, out=out, force=force, **settings
    )
    deliver_snapshot(snapshot, out, force, as_json)


def _add_category(name: str) -> None:
    @app.command(name, help=f"Build the {name.title()} graph from the full 2014 Amazon dump.")
    @with_flags(_RECIPE)
    def category(
        raw: Raw = Path("raw"),
        out: SnapshotOut = None,
        seed: Seed = 0,
        force: Force = False,
        as_json: Json = False,
        **settings: Any,
    ) -> None:
        snapshot = noisygraph.build(name, raw=raw, seed=seed, out=out, force=force, **settings)
        deliver_snapshot(snapshot, out, force, as_json)


_add_category("auto")
_add_category("garden")
