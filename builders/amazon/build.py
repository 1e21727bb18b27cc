"""From a file of reviews and a file of products to a snapshot."""

import re
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from noisygraph.builders.amazon.catalogue import catalogue_graph
from noisygraph.builders.amazon.fields import open_pair
from noisygraph.builders.amazon.paper import paper_graph
from noisygraph.builders.amazon.settings import Recipe, ShopColumns, ShopRecipe
from noisygraph.builders.amazon.shop import CoPurchases, Shop
from noisygraph.builders.assembly import Origins, RawGraph, assemble
from noisygraph.builders.featuriser import Orders, as_displayed, for_recipe
from noisygraph.builders.sources import SOURCES
from noisygraph.builders.tables.columns import main_text
from noisygraph.builders.tables.settings import TableSettings, TextSettings
from noisygraph.snapshots.provenance import Source
from noisygraph.snapshots.snapshot import Snapshot

_CREDITS: dict[int | None, str] = {
    2014: f"{SOURCES['garden'].credit}; from the McAuley lab",
    2018: "Amazon review data, 2018 release: Ni, Li and McAuley (2019); from the McAuley lab",
    2023: "Amazon Reviews 2023: Hou, Li, He, Yan, Chen and McAuley (2024); from the McAuley lab",
}


def build_from_reviews(
    step_name: str, files: Mapping[str, Path], recipe: Recipe | ShopRecipe, seed: int
) -> Snapshot:
    """Build a co-purchase graph from the file "reviews" and the file "meta" or "products"."""
    (role,) = files.keys() - {"reviews"}
    names = recipe if isinstance(recipe, ShopRecipe) else ShopColumns(encoding=recipe.encoding)
    reviews, products = open_pair(files["reviews"], files[role], names, role)
    with ThreadPoolExecutor(1) as pool, tempfile.TemporaryFile() as scratch:
        sources = pool.map(Source.of, files, files.values())  # Hashed while they are read.
        shop = Shop(reviews, products, scratch)
        if isinstance(recipe, Recipe):
            found = paper_graph(shop, recipe, names)
        elif recipe.paper_recipe:
            found = paper_graph(shop, recipe.as_paper_recipe(), names)
        else:
            found = catalogue_graph(shop, recipe)
    recipe = recipe.model_copy(update=found.chosen)
    return assemble(
        _as_raw(shop, found, recipe, list(sources)),
        step_name,
        for_recipe(recipe) if isinstance(recipe, ShopRecipe) else recipe,
        seed,
        name=_name_of(files["reviews"]) or step_name,
        credit=_CREDITS.get(products.release),
        simulated=products.is_simulated,
    )


def _as_raw(
    shop: Shop, found: CoPurchases, recipe: Recipe | ShopRecipe, sources: list[Source]
) -> RawGraph:
    kept, products, features = found.kept, found.products, found.features
    read = [name for name in products.table.columns if name != shop.products.category]
    display = main_text(read) or next(iter(found.product_texts), None)
    as_read = TableSettings(
        **recipe.model_dump(include=set(TextSettings.model_fields)),
        id_column=shop.products.product,
        text_column=tuple(found.product_texts),
    )
    orders = Orders(
        reviewer_column=shop.reviews.reviewer,
        product_column=shop.reviews.product,
        text_columns=tuple(found.review_texts),
        reviewers=found.baskets.packed_digests,
        min_shared=recipe.min_shared or 1,
        reviewer_cap=recipe.reviewer_cap,
        max_neighbours=found.max_neighbours,
    )
    graph_fields = features.graph_fields(as_read, display_column=display, orders=orders)
    limit = found.max_neighbours
    notes = {
        "embeddings_from": for_recipe(as_read).encoder,
        "warning": kept.unmatched,
        "edges": limit and f"only each product's {limit:,} strongest, to stay within `max_edges`",
    }
    return RawGraph(
        keys=products.keys.take(found.nodes),
        ends=found.edges,
        weights=found.weights,
        features=features.matrix,
        vocabulary=features.vocabulary,
        labels=products.labels.take(found.nodes),
        ratio=recipe.ratio,
        texts=as_displayed(products.text([display], found.nodes)) if display else None,
        graph_fields=graph_fields | {"purchases": found.baskets.purchases},
        origins=_origins(shop, found, display),
        sources=sources,
        dropped=[
            *products.dropped,
            *shop.reviews.records.dropped,
            *kept.dropped,
            *features.dropped,
        ],
        notes={name: note for name, note in notes.items() if note},
        portable=not as_read.encoder,
    )


def _origins(shop: Shop, found: CoPurchases, display: str | None) -> Origins:
    reviews, products = shop.reviews, shop.products
    used = products.product, products.category, display, *found.product_texts
    unread = {
        name: found.unread_reasons.get(name) for name in products.records.fields if name not in used
    }
    for name in reviews.records.fields:
        if name not in (reviews.product, reviews.reviewer, *found.review_texts):
            is_copied = name in found.copied_texts
            unread[f"reviews.{name}"] = "only for fraudsters to copy" if is_copied else None
    return Origins(
        ids=[products.product],
        words=[*found.product_texts, *(f"reviews.{name}" for name in found.review_texts)],
        weights=[f"shared reviews.{reviews.reviewer}"],
        texts=[display] if display else [],
        unread=unread,
    )


def _name_of(reviews: Path) -> str:
    """A snapshot's name: reviews_Digital_Music_5.json.gz gives digital-music-5."""
    stem = re.sub(r"^(reviews|ratings)(\b|_)", "", reviews.name.partition(".")[0].lower())
    return "-".join(re.findall(r"[^\W_]+", stem))
