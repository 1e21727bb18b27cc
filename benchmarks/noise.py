"""How fast the noises are, and what they cost a GCN.

python benchmarks/noise.py fdgn processed/computers
python benchmarks/noise.py fdgn arxiv-sized
python benchmarks/noise.py attacks processed/cora --flip-seconds 65 --step-seconds 6
python benchmarks/noise.py damage processed/cora --noise fdgn --rates 0.1 0.3 0.5

Each prints wall-clock and processor seconds; on a busy machine, trust the second at one thread.
"""

import statistics
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from harness.measuring import parser_for, peak_gigabytes, timed

import noisygraph

_BLOCK_ROWS = 512


class Seconds(NamedTuple):
    wall: float
    processor: float

    def __str__(self) -> str:
        return f"{self.wall:.3f} s ({self.processor:.3f} s of processor)"


def best_of(job: Callable[[], object], repeats: int = 1, per: int = 1) -> Seconds:
    """The least time of some repeats, divided by `per`."""
    return Seconds(*np.min([timed(job) for _ in range(repeats)], axis=0) / per)


def ratio(first: Seconds, second: Seconds) -> str:
    return (
        f"{first.wall / second.wall:.2f}x ({first.processor / second.processor:.2f}x by processor)"
    )


def print_peak_memory() -> None:
    print(f"peak memory: {peak_gigabytes():.2f} GB")


def load(name: str) -> noisygraph.Snapshot:
    if name == "arxiv-sized":
        return noisygraph.planted(nodes=169_343, edges=1_166_243, features=128, words=0)
    return noisygraph.load(name)


def fdgn(snapshot: noisygraph.Snapshot, repeats: int) -> None:
    """FDGN-50%, both content hashes included, beside the product of half the rows with all."""

    def corrupt() -> str:
        unhashed = noisygraph.Snapshot(snapshot.graph, snapshot.provenance, snapshot.changes)
        return noisygraph.corrupt(unhashed, noise="fdgn", rate=0.5).content_hash

    noisygraph.corrupt(noisygraph.planted(), noise="fdgn")  # Imports are not timed.
    ours = best_of(corrupt, repeats)
    print(f"FDGN-50%: {ours}")
    print_peak_memory()

    rows = snapshot.graph.features.toarray()
    queries, out = rows[: len(rows) // 2], np.empty((_BLOCK_ROWS, len(rows)), dtype=np.float32)

    def multiply() -> None:
        for start in range(0, len(queries), _BLOCK_ROWS):
            block = queries[start : start + _BLOCK_ROWS]
            np.matmul(block, rows.T, out=out[: len(block)])

    bare = best_of(multiply, repeats)
    print(f"bare float32 product: {bare}\nFDGN / product: {ratio(ours, bare)}")


def attacks(snapshot: noisygraph.Snapshot, flip_seconds: float, step_seconds: float) -> None:
    """A whole attack at 5%, its set-up included, divided by its flips or steps."""
    noisygraph.corrupt(noisygraph.planted(), noise="minmax", steps=1)  # Imports are not timed.
    cases = (
        ("meta-self", "flip", int(0.05 * snapshot.graph.num_edges), flip_seconds),
        ("minmax", "step", 200, step_seconds),
    )
    for noise, unit, count, theirs in cases:
        ours = best_of(partial(noisygraph.corrupt, snapshot, noise=noise, rate=0.05), per=count)
        print(f"{noise}: {ours} a {unit}; {ratio(Seconds(theirs, theirs), ours)} as fast")
    print_peak_memory()


def damage(snapshot: noisygraph.Snapshot, noise: str, rates: list[float], seeds: int) -> None:
    """A GCN's test accuracy: the mean over noise seeds, with three model seeds for each."""

    def accuracy(graph: noisygraph.Snapshot) -> float:
        runs = (noisygraph.train(graph, "gcn", seed=seed) for seed in range(3))
        return 100 * statistics.mean(run.metrics["test_accuracy"] or 0 for run in runs)

    print(f"clean: {accuracy(snapshot):.1f}")
    for rate in rates:
        scores = [
            accuracy(noisygraph.corrupt(snapshot, noise=noise, rate=rate, seed=seed))
            for seed in range(seeds)
        ]
        each = ", ".join(f"{score:.1f}" for score in scores)
        print(f"{noise} at {rate:.0%}: {statistics.mean(scores):.1f} ({each})", flush=True)


def main() -> None:
    parser = parser_for(__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {}
    for job in (fdgn, attacks, damage):
        parsers[job.__name__] = command = commands.add_parser(job.__name__)
        command.add_argument("snapshot", type=load, help="a folder, or the simulated arxiv-sized")
        command.set_defaults(job=job)
    parsers["fdgn"].add_argument("--repeats", type=int, default=1)
    for option in ("--flip-seconds", "--step-seconds"):
        parsers["attacks"].add_argument(
            option, type=float, required=True, help="DeepRobust's, on this graph and machine"
        )
    parsers["damage"].add_argument("--noise", required=True)
    parsers["damage"].add_argument("--rates", type=float, nargs="+", required=True)
    parsers["damage"].add_argument("--seeds", type=int, default=3)
    arguments = vars(parser.parse_args())
    arguments.pop("job")(**arguments)


if __name__ == "__main__":
    main()
