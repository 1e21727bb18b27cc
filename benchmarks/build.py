"""Time `noisygraph build amazon` as a whole process, on simulated 2014 dumps.

    python benchmarks/build.py DUMPS --plain                       # Garden's size, side by side
    python benchmarks/build.py DUMPS --scale 1000000 20000000      # time and memory by size

The dumps are simulated once and kept in the folder DUMPS. --plain times the same recipe in plain
pandas too, and checks that the edges are the same.
"""

import csv
import sys
import tempfile
from operator import attrgetter
from pathlib import Path

from harness.measuring import Cost, command, in_child, parser_for, python

import noisygraph

PLAIN_BUILDER = Path(__file__).parent / "baselines" / "plain_build.py"
GARDEN = {"reviews": 993_490, "products": 109_094}
REVIEWS_PER_PRODUCT = 10  # As in the 2023 Automotive dump.


def dump(dumps: Path, size: dict[str, int]) -> tuple[Path, Path]:
    """The reviews and the metadata of that size, simulated if they are not there yet."""
    folder = dumps / "-".join(f"{count}-{name}" for name, count in size.items())

    def simulate() -> None:
        noisygraph.simulate_marketplace(folder, seed=0, force=True, **size)

    if not any(folder.glob("meta_*")):
        in_child(simulate)
    return next(folder.glob("reviews_*")), next(folder.glob("meta_*"))


def build(reviews: Path, meta: Path, out: Path) -> Cost:
    files = "--reviews", reviews, "--meta", meta, "--out", out
    return in_child(command("build", "amazon", "--force", *files))


def scale(dumps: Path, sizes: list[int], scratch: Path) -> None:
    for reviews in sizes:
        files = dump(dumps, {"reviews": reviews, "products": reviews // REVIEWS_PER_PRODUCT})
        cost = build(*files, scratch / "scaled")
        print(f"{reviews:>11,} reviews: {cost}; {cost.seconds / reviews * 1e6:.2f} s a million")


def compare(dumps: Path, repeats: int, scratch: Path) -> None:
    files, out, edge_file = dump(dumps, GARDEN), scratch / "garden", scratch / "edges.csv"
    plain = python(PLAIN_BUILDER, *files, edge_file)
    runs = [(build(*files, out), in_child(plain)) for _ in range(repeats)]
    ours, theirs = (min(costs, key=attrgetter("seconds")) for costs in zip(*runs, strict=True))
    print(f"Best of {repeats}\nnoisygraph {ours}\npandas     {theirs}")
    graph = noisygraph.load(out).graph
    with edge_file.open() as lines:
        expected = set(map(frozenset, list(csv.reader(lines))[1:]))
    same = expected == set(map(frozenset, graph.keys[graph.edges]))
    print(
        f"{theirs.seconds / ours.seconds:.1f}x as fast, in {ours.gigabytes / theirs.gigabytes:.0%} "
        f"of the memory; {graph.num_edges:,} edges, {'the same' if same else 'NOT the same'}"
    )
    if not same:
        sys.exit(1)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("dumps", type=Path, help="where the simulated dumps are kept")
    parser.add_argument("--plain", action="store_true", help="compare with a plain pandas builder")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each side")
    parser.add_argument("--scale", type=int, nargs="+", default=[], help="numbers of reviews")
    arguments = parser.parse_args()
    if not (arguments.plain or arguments.scale):
        parser.error("give --plain or --scale")
    with tempfile.TemporaryDirectory() as scratch:
        scale(arguments.dumps, arguments.scale, Path(scratch))
        if arguments.plain:
            compare(arguments.dumps, arguments.repeats, Path(scratch))


if __name__ == "__main__":
    main()
