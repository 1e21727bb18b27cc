"""The `build` commands that make a co-purchase graph from reviews."""

from pathlib import Path
from typing import Annotated, Any

import typer

import noisygraph
from noisygraph.builders.amazon.settings import Recipe, ShopRecipe
from noisygraph.cli.options import Force, Json, Seed, SnapshotOut, with_flags
from noisygraph.cli.output import deliver_snapshot

app = typer.Typer()

Reviews = Annotated[Path, typer.Option(metavar="FILE", help="The reviews, ratings or orders.")]
Products = Annotated[Path, typer.Option(metavar="FILE", help="The products and their categories.")]


@app.command()
@with_flags(Recipe)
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
@with_flags(ShopRecipe)
def shop(
    reviews: Reviews,
    products: Products,
    out: SnapshotOut = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Build the graph of your whole catalogue, from orders or reviews."""
    snapshot = noisygraph.build_shop(
        reviews=reviews, products=products, seed=seed, out=out, force=force, **settings
    )
    deliver_snapshot(snapshot, out, force, as_json)
