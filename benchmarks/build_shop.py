"""Time `build shop` beside plain pandas, SciPy and scikit-learn, in processor seconds.

    python benchmarks/build_shop.py FOLDER...

Each folder holds products.csv.gz (sku, category and any text) and orders.csv.gz (customer_id, sku).
Both sides make the weighted edges and the words, word pairs and character 4-grams. The plain side
checks nothing, and holds all pairs of products in memory at once.
"""

import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from harness.measuring import parser_for
from sklearn.feature_extraction.text import CountVectorizer

import noisygraph


def plain(reviews: Path, products: Path) -> int:
    """Returns the number of edges."""
    catalogue = pd.read_csv(products, dtype=str, index_col="sku")
    orders = pd.read_csv(reviews, dtype=str).drop_duplicates()
    entries = pd.factorize(orders["customer_id"])[0], catalogue.index.get_indexer(orders["sku"])
    baskets = sp.csr_array((np.ones(len(orders)), entries))
    shares = sp.diags_array(1 / baskets.sum(axis=1)) @ baskets
    weights = sp.triu(baskets.T @ shares, 1, format="csr").power(2)
    if columns := [catalogue[name].fillna("") for name in catalogue if name != "category"]:
        texts = list(map(" ".join, zip(*columns, strict=True)))
        for analyzer, sizes in (("word", (1, 2)), ("char_wb", (4, 4))):
            terms = CountVectorizer(binary=True, min_df=2, analyzer=analyzer, ngram_range=sizes)
            terms.fit_transform(texts)
    return int(weights.nnz)


def ours(reviews: Path, products: Path) -> int:
    """Returns the number of edges."""
    return noisygraph.build_shop(reviews=reviews, products=products).graph.num_edges


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        for side in (ours, plain):
            build = partial(side, folder / "orders.csv.gz", folder / "products.csv.gz")
            edges = build()
            seconds = min(timeit.repeat(build, timer=time.process_time, repeat=3, number=1))
            print(f"{folder.name} {side.__name__}: {seconds:.2f} s, {edges:,} edges")


if __name__ == "__main__":
    main()
