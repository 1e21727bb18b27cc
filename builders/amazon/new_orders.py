"""Later orders, joined with the purchases that a shop's graph has stored."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.amazon.purchases import digests_of, unpack_digests
from noisygraph.builders.amazon.records import read_whole
from noisygraph.builders.amazon.weights import weigh_links, within_cap
from noisygraph.builders.assembly import drops
from noisygraph.builders.featuriser import Featuriser, Orders
from noisygraph.builders.tables.columns import joined_text
from noisygraph.builders.tables.ids import ABSENT, match_ids, read_ids
from noisygraph.builders.tabular import to_numbers
from noisygraph.snapshots.arrays import Floats, Ints, Rows, Strings, incidence
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError


@dataclass(frozen=True)
class NewOrders:
    """The orders of a file, and everyone's baskets with those orders in them."""

    rules: Orders
    node: Ints
    """The product of each order that was kept."""
    texts: pa.ChunkedArray
    baskets: Rows
    """The 0/1 matrix of buyers by products."""
    dropped: list[Drop]

    @classmethod
    def read(
        cls, file: Path, graph: Graph, featuriser: Featuriser, keys: Strings, encoding: str
    ) -> "NewOrders":
        """Read orders of the products `keys`, of which the graph's come first."""
        if (rules := featuriser.orders) is None or graph.purchases is None:
            raise InputError(
                "The graph holds no customers for `reviews` to join. Give the new nodes' `edges`, "
                "or build it with `build shop`."
            )
        names = rules.product_column, rules.reviewer_column
        table = read_whole(file, [[name] for name in names], encoding)
        columns = [column for name in names if (column := table.find(name))]
        if len(columns) < len(names):
            raise InputError(
                f"{file} needs the columns {names[0]!r} and {names[1]!r}, as the table had that "
                "the graph was built from."
            )
        table = read_ids(table, *columns)
        node = match_ids(table, columns[0], pa.array(keys, pa.string()))
        if len(table) and (node == ABSENT).all():
            problem = "is no product, old or new, and nor is any other"
            raise table.fault(0, columns[0], problem, "Write the ids alike in both tables.")
        coded = table.columns[columns[1]].dictionary_encode().combine_chunks()
        buyer = to_numbers(coded.indices)
        kept = (node != ABSENT) & (buyer >= 0)

        known = unpack_digests(rules.reviewers)
        digests = digests_of(coded.dictionary)
        number = to_numbers(pc.index_in(digests, pa.array(known)))
        is_new = number == ABSENT
        number[is_new] = len(known) + np.arange(is_new.sum())
        reviewer, product = graph.purchases.T
        matrix = incidence(
            np.concatenate([reviewer, number[buyer[kept]]]),
            np.concatenate([product, node[kept]]),
            (len(known) + int(is_new.sum()), len(keys)),
        )
        counts = {
            "No reviewer id": (buyer < 0).sum(),
            "Product blank or unknown": ((node == ABSENT) & (buyer >= 0)).sum(),
            "Repeated (product, reviewer) pair": len(product) + kept.sum() - matrix.nnz,
        }
        texts = joined_text(table, list(filter(None, map(table.find, rules.text_columns))))
        dropped = [*table.dropped, *drops("reviews", counts)]
        return cls(rules, node[kept], texts.filter(kept), matrix, dropped)

    def link(self, first: int) -> tuple[Ints, Floats, list[Drop]]:
        """The edges of the products from `first` on, their weights, and what was left out."""
        buyers = self.baskets[np.diff(self.baskets[:, first:].indptr) > 0]
        linking, capped = within_cap(buyers, self.rules.reviewer_cap)
        edges, weights = weigh_links(
            linking, self.rules.min_shared, self.rules.max_neighbours, first
        )
        return edges, weights, self.dropped + capped
