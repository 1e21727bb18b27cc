"""Keep the few largest of many scores, as they arrive."""

from numba import njit

from noisygraph.zoo.kernels import Array
from noisygraph.zoo.kernels.simd import compiled


@njit(inline="always")  # type: ignore[untyped-decorator]
def insert(best: Array, found: Array, score: float, node: int) -> None:
    """Keep the largest scores, in falling order, and their nodes. Of equal ones, the first wins."""
    place = len(best) - 1
    if place >= 0 and score > best[place]:
        while place > 0 and score > best[place - 1]:
            best[place], found[place] = best[place - 1], found[place - 1]
            place -= 1
        best[place], found[place] = score, node


@compiled
def insert_block(best: Array, found: Array, scores: Array, queries: Array, nodes: Array) -> None:
    """`insert` the (queries, nodes) scores into each query's row of `best` and `found`."""
    for i, query in enumerate(queries):
        its_best, its_found, row = best[query], found[query], scores[i]
        lowest = its_best[-1]
        for j in range(len(nodes)):
            if row[j] > lowest:
                insert(its_best, its_found, row[j], nodes[j])
                lowest = its_best[-1]
