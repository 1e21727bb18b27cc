"""Training beside PyG, in one run: the ratios that the README quotes.

    python benchmarks/training.py
    python benchmarks/training.py --npz FOLDER --only expert

It downloads Cora and Photo, or takes cora.npz and amazon_electronics_photo.npz from a folder. The
dense graph is simulated. Both sides have the same settings and validate in every epoch. Times are
CPU time at one thread. They include preparation and Numba's compilation, but not the other imports.
"""

import os
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from baselines import expert, plain_models
from harness.measuring import parser_for, print_table, rounded, timed
from torch_geometric.data import Data

import noisygraph as ng
from noisygraph.builders.sources import SOURCES

DENSE = {"nodes": 60_000, "edges": 400_000, "features": 128, "words": 0, "classes": 10}


class Case(NamedTuple):
    graph: str
    model: str
    baseline: str
    epochs: int = 100
    settings: dict[str, Any] = {}


CASES = [
    Case("cora", "gcn", "expert PyG"),
    Case("photo", "gcn", "expert PyG"),
    Case("dense", "gcn", "expert PyG"),
    Case("photo", "gat", "GATConv"),
    Case("cora", "gcn", "plain PyG"),
    Case("cora", "pringle", "plain PyG", 20, {"preset": "cora-fdgn50"}),
]


@cache
def snapshot_of(graph: str, npz: Path | None) -> ng.Snapshot:
    if graph == "dense":
        return ng.planted(**DENSE)
    if npz:
        return ng.build_npz(file=npz / SOURCES[graph].files[0])
    ng.download(graph)
    return ng.build(graph)


def baseline_fits(case: Case, data: Data) -> list[Callable[[int], object]]:
    """Each takes the number of epochs. The fastest counts."""
    if case.baseline == "expert PyG":
        return [partial(expert.fit_gcn, data, first_layer=f) for f in expert.first_layers(data)]
    if case.baseline == "GATConv":
        return [partial(expert.fit_gat, data)]
    return [partial(plain_models.fit, data, case.model)]


def rows(cases: list[Case], npz: Path | None) -> Iterator[list[str]]:
    for case in cases:
        snapshot = snapshot_of(case.graph, npz)
        fits = baseline_fits(case, snapshot.to_pyg())
        train = partial(ng.train, model=case.model, device="cpu", patience=0, **case.settings)
        # Our side warms up on a tiny graph, so that no search or kernel is ready for the real one.
        train(ng.planted(), epochs=2)
        fits[-1](2)
        theirs = min(timed(partial(fit, case.epochs))[1] for fit in fits)
        ours = timed(partial(train, snapshot, epochs=case.epochs))[1]
        times = (rounded(1e3 * seconds / case.epochs) for seconds in (theirs, ours))
        yield [f"`{case.model}` on {case.graph}", case.baseline, *times, f"{theirs / ours:.1f}"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--npz", type=Path, help="a folder with the two graphs")
    parser.add_argument("--only", default="", help="a pattern, such as 'gcn cora' or 'expert'")
    options = parser.parse_args()
    cases = [c for c in CASES if re.search(options.only, f"{c.model} {c.graph} {c.baseline}")]
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as nothing_compiled:
        os.environ["NUMBA_CACHE_DIR"] = nothing_compiled
        header = ["Case", "Baseline", "Its ms an epoch", "noisygraph's", "Ratio"]
        print_table(header, rows(cases, options.npz))


if __name__ == "__main__":
    main()
