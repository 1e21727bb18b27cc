"""A simulated marketplace, written as a raw dump in the 2014 format.

Products sit in small niches, each mostly of one category, and reviewers mostly keep to one
niche: that gives a sparse, homophilous graph. Most reviewers write once. Summaries now and then
use a word of the category that the product looks like, which is not always its own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from gzip import GzipFile
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip
from pydantic import Field

from noisygraph.builders.amazon.simulated_text import CATEGORIES, Phrases, join_runs
from noisygraph.snapshots.arrays import Floats, Ints
from noisygraph.snapshots.support.outputs import FILE, check_output, write_file
from noisygraph.snapshots.support.progress import track
from noisygraph.snapshots.support.settings import Settings

FILES = ("reviews_Simulated_Marketplace.json.gz", "meta_Simulated_Marketplace.json.gz")

_CATEGORY_SHARES = (0.27, 0.22, 0.18, 0.15, 0.12, 0.04, 0.02)
_NICHE_SIZE = 16
_NICHE_PURITY = 0.88
_LOOKS_LIKE_ITS_CATEGORY = 0.85
_LOYALTY = 0.7
_UNCATEGORISED = 0.02
_REVIEWER_EXPONENT = 2.6
_MOST_REVIEWS = 150
_LINES_PER_BATCH = 50_000


class Marketplace(Settings):
    """The size of a simulated marketplace."""

    reviews: Annotated[int, Field(ge=1, le=200_000_000)] = 70_000
    """How many reviews to write."""
    products: Annotated[int, Field(ge=1, le=20_000_000)] = 6_000
    """How many products the metadata lists."""
    body_words: Annotated[int, Field(ge=0, le=1_000)] = 80
    """The mean length of a review's body. That of the real dumps is near the default."""


@dataclass(frozen=True)
class _Catalogue:
    asins: pa.Array
    category: Ints
    looks_like: Ints
    popularity: Floats
    """Cumulative, from 0. Niches are runs of `_NICHE_SIZE` products."""


def write_marketplace(out: Path, size: Marketplace, seed: int, force: bool) -> tuple[Path, Path]:
    """Write the reviews and the metadata into the folder `out`, and return their paths."""
    reviews, meta = (out / name for name in FILES)
    for file in (reviews, meta):
        check_output(file, FILE, force=force)
    rng = np.random.default_rng(seed)
    phrases, catalogue = Phrases(rng), _draw_catalogue(size.products, rng)
    with write_file(reviews, force=force) as one, write_file(meta, force=force) as other:
        _write(one, _review_lines(size, catalogue, phrases, rng))
        _write(other, _product_lines(catalogue, phrases, rng))
    return reviews, meta


def _draw_catalogue(count: int, rng: np.random.Generator) -> _Catalogue:
    def categories(size: int) -> Ints:
        return rng.choice(len(CATEGORIES), size, p=_CATEGORY_SHARES)

    of_niche = categories(count)[np.arange(count) // _NICHE_SIZE]
    category = np.where(rng.random(count) < _NICHE_PURITY, of_niche, categories(count))
    looks_like = np.where(rng.random(count) < _LOOKS_LIKE_ITS_CATEGORY, category, categories(count))
    popularity = np.concatenate([[0], np.cumsum(rng.lognormal(sigma=1.0, size=count))])
    return _Catalogue(_ids("B", rng.permutation(count), 9), category, looks_like, popularity)


def _draw_purchases(count: int, popularity: Floats, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each review's product and reviewer, sorted by product. No pair repeats."""
    written = np.minimum(rng.zipf(_REVIEWER_EXPONENT, count), _MOST_REVIEWS)
    reviewer = np.repeat(np.arange(count), written)[:count]
    products = len(popularity) - 1

    def draw(low: Floats, high: Floats) -> Ints:
        return np.searchsorted(popularity[1:], rng.uniform(low, high)).clip(max=products - 1)

    everywhere = np.zeros(reviewer[-1] + 1), np.full(1, popularity[-1])
    niche = (draw(*everywhere) // _NICHE_SIZE * _NICHE_SIZE)[reviewer]
    loyal = rng.random(count) < _LOYALTY
    first = np.where(loyal, niche, 0)
    last = np.where(loyal, np.minimum(niche + _NICHE_SIZE, products), products)
    product, reviewer = np.divmod(
        np.sort(draw(popularity[first], popularity[last]) * count + reviewer), count
    )
    repeats = 1 + np.flatnonzero((np.diff(product) == 0) & (np.diff(reviewer) == 0))
    reviewer[repeats] = reviewer.max() + 1 + np.arange(len(repeats))
    return product, reviewer


def _review_lines(
    size: Marketplace, catalogue: _Catalogue, phrases: Phrases, rng: np.random.Generator
) -> Iterator[pa.Array]:
    products, reviewers = _draw_purchases(size.reviews, catalogue.popularity, rng)
    for start in track(range(0, size.reviews, _LINES_PER_BATCH), "Simulating reviews"):
        product, reviewer = (ids[start : start + _LINES_PER_BATCH] for ids in (products, reviewers))
        count = len(product)
        yield _fill(
            '{"reviewerID": "$", "asin": "$", "reviewerName": "Customer", "helpful": [0, 0], '
            '"reviewText": "$", "overall": $.0, "summary": "$", "unixReviewTime": $, '
            '"simulated": true}\n',
            _ids("A", reviewer * 7_654_321_013 % 10**13, 13),
            catalogue.asins.take(product),
            phrases.prose(count, size.body_words),
            _digits(rng.integers(1, 6, count)),
            phrases.headlines(catalogue.looks_like[product]),
            _digits(rng.integers(1_100_000_000, 1_400_000_000, count)),
        )


def _product_lines(
    catalogue: _Catalogue, phrases: Phrases, rng: np.random.Generator
) -> Iterator[pa.Array]:
    paths = [f", '{name.replace('&', '&amp;')}', 'General'" for name in CATEGORIES]
    quoted = _fill("'$'", catalogue.asins)

    def related(count: int, mean: int) -> pa.Array:
        lengths = rng.poisson(mean, count)
        return join_runs(quoted.take(rng.integers(len(quoted), size=lengths.sum())), lengths, ", ")

    for start in track(range(0, len(quoted), _LINES_PER_BATCH), "Simulating products"):
        batch = slice(start, start + _LINES_PER_BATCH)
        count = len(catalogue.category[batch])
        path = np.where(rng.random(count) < _UNCATEGORISED, len(paths), catalogue.category[batch])
        yield _fill(
            "{'asin': $, 'related': {'also_bought': [$], 'also_viewed': [$]}, 'title': $, "
            "'price': $.99, 'salesRank': {'Simulated': $}, 'categories': [['Simulated'$]], "
            "'description': $, 'simulated': 1}\n",
            quoted[batch],
            related(count, 25),
            related(count, 20),
            _literals(phrases.headlines(catalogue.looks_like[batch])),
            _digits(rng.integers(200, size=count)),
            _digits(rng.integers(1, 500_000, count)),
            pa.array([*paths, ""]).take(path),
            _literals(phrases.prose(count, 50)),
        )


def _fill(template: str, *columns: pa.Array) -> pa.Array:
    """One string a row: the template, with each $ replaced by the next column."""
    *heads, tail = template.split("$")
    parts = [part for pair in zip(heads, columns, strict=True) for part in pair]
    return pc.binary_join_element_wise(*parts, tail, "")


def _literals(texts: pa.Array) -> pa.Array:
    return pa.array(map(repr, texts.to_pylist()), pa.string())


def _digits(numbers: Ints) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _ids(letter: str, numbers: Ints, width: int) -> pa.Array:
    return _fill(f"{letter}$", pc.ascii_lpad(_digits(numbers), width, "0"))


def _write(file: Path, batches: Iterable[pa.Array]) -> None:
    stream: GzipFile = igzip.IGzipFile(file, "wb", mtime=0)  # type: ignore[no-untyped-call]
    with stream:
        for lines in batches:
            stream.write(join_runs(lines, np.array([len(lines)]), "")[0].as_buffer())
