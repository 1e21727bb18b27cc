"""Time every command, noise and model, through the command line and the API, at two sizes.

    python benchmarks/everything.py FOLDER
    python benchmarks/everything.py FOLDER --only '^corrupt' 'train gcn' --ways api --again

The usual size is a simulated graph like Cora, or a simulated dump of 70,000 reviews; the other is
ten times that. Models run five epochs, after two of each earlier stage (BGCN's run in full).
`download` fetches from a server inside this process. Run it again to go on where it stopped;
FOLDER/results.jsonl has every figure.

Each case has a process of its own, and includes loading and saving. On the command line that is a
new interpreter, start-up included. For the API it is a fork that has imported torch and has done
the same job on a small input; a call of under a second counts as the best of up to three.
"""

import dataclasses
import importlib
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.cases import Case, all_cases
from harness.measuring import (
    Cost,
    Figures,
    Results,
    command,
    in_child,
    measure,
    print_table,
    resumable_parser,
    rounded,
    timed,
)

WAYS = ("cli", "api")  # In this order: the imports of the second would count in the first's memory.
WARM_UP, USUAL, LARGE = 0.1, 1, 10
MOST_GROWTH = 13

_PRELOADED = ("noisygraph.api.train", "noisygraph.api.noise", "pandas")
_REPEATS = 3

Costs = Mapping[tuple[str, str, float], Cost]


@dataclasses.dataclass(frozen=True)
class Bench:
    """Where the cases run."""

    folder: Path
    server: str
    limit: float

    def take(self, way: str, case: Case, size: float) -> Cost:
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            return (self._cli if way == "cli" else self._api)(case, size, Path(scratch))

    def _cli(self, case: Case, size: float, scratch: Path) -> Cost:
        with self._inputs(size) as mirror:
            words = case.command_line(out=scratch / "out", mirror=mirror)
            return measure(command(*words), self.limit)

    def _api(self, case: Case, size: float, scratch: Path) -> Cost:
        from noisygraph.zoo.neighbors.search import forget_searches

        def call(size: float, out: str) -> tuple[float, float]:
            forget_searches()  # Or a repeated call would skip its search.
            with self._inputs(size) as mirror:
                return timed(partial(case.call, out=scratch / out, mirror=mirror))

        def job() -> Figures:
            if case.growth != "fixed":
                call(WARM_UP, "warm-up")
            times = [call(size, "first")]
            while len(times) < _REPEATS and sum(wall for wall, _ in times) < 1:
                times.append(call(size, f"again-{len(times)}"))
            return dict(zip(("seconds", "cpu_seconds"), min(times), strict=True))

        for module in _PRELOADED:
            importlib.import_module(module)
        cost = measure(job, self.limit)
        return dataclasses.replace(cost, figures={}, **cost.figures)

    @contextmanager
    def _inputs(self, size: float) -> Iterator[str]:
        """Work in the folder of that size, and yield the address of its raw files."""
        with chdir(self.folder / f"{size}x"):
            yield f"{self.server}/{size}x/raw"


def make_inputs(folder: Path, size: float) -> None:
    from harness.inputs import write_inputs

    unfinished = folder / "unfinished"
    shutil.rmtree(unfinished, ignore_errors=True)
    write_inputs(unfinished, size)
    unfinished.rename(folder / f"{size}x")


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Yield the address of a server of the folder's files, on this machine only."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    os.environ["no_proxy"] = "127.0.0.1"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def cells(case: Case, way: str, costs: Costs, clock: str) -> list[str]:
    """Seconds at both sizes, their ratio, and the peaks of memory."""
    pair = [costs.get((way, case.name, size)) for size in (USUAL, LARGE)]
    done = [cost for cost in pair if cost and cost.status == "done"]
    absent = "" if case.growth == "fixed" else "skipped"
    times = [
        rounded(getattr(cost, clock)) if cost in done else cost.status if cost else absent
        for cost in pair
    ]
    ratio = ""
    if len(done) == 2:
        growth = getattr(done[1], clock) / getattr(done[0], clock)
        is_steep = growth > MOST_GROWTH and case.growth == "linear"
        ratio = f"**{growth:.1f}!**" if is_steep else f"{growth:.1f}"
    return [*times, ratio, ", ".join(f"{cost.gigabytes:.2f}" for cost in done)]


def print_report(cases: list[Case], ways: list[str], costs: Costs, clock: str) -> None:
    marks = {"quadratic": " ²", "dense": " ²"}
    header = [name for way in ways for name in (f"{way.upper()} 1x, s", "10x, s", "Ratio", "GB")]
    rows = [
        [f"`{case.name}`{marks.get(case.growth, '')}"]
        + [cell for way in ways for cell in cells(case, way, costs, clock)]
        for case in cases
    ]
    print_table(["Case", *header], rows)
    print(f"\n² Documented as quadratic or dense. ! Over {MOST_GROWTH}, and not so documented.")
    for (way, name, size), cost in costs.items():
        if cost.message:
            print(f"- `{name}`, {way.upper()}, {size}x, {cost.status}: {cost.message}")


def main() -> None:
    parser = resumable_parser(__doc__, limit=120)
    parser.add_argument("--only", nargs="+", default=[""], help="patterns of the cases' names")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--sizes", nargs="+", type=int, choices=(USUAL, LARGE))
    parser.add_argument("--dense", action="store_true", help="run dense cases at 10x too")
    parser.add_argument("--cpu", action="store_true", help="show CPU seconds, not wall seconds")
    options = parser.parse_args()
    cases = [case for case in all_cases() if re.search("|".join(options.only), case.name)]
    if not cases:
        parser.error("--only matches no case")
    ways, sizes = [way for way in WAYS if way in options.ways], options.sizes or (USUAL, LARGE)
    usual_only = ("fixed",) if options.dense else ("fixed", "dense")

    folder = options.folder.resolve()
    for size in (WARM_UP, *sizes):
        if not (folder / f"{size}x").exists():
            in_child(partial(make_inputs, folder, size))
    results = Results(folder / "results.jsonl", options.again)
    with serving(folder) as server:
        bench = Bench(folder, server, options.limit)
        costs: Costs = {
            (way, case.name, size): results.cost(
                f"{case.name}, {way}, {size}x", partial(bench.take, way, case, size)
            )
            for way in ways
            for case in cases
            for size in sizes
            if size == USUAL or case.growth not in usual_only
        }
    print_report(cases, ways, costs, "cpu_seconds" if options.cpu else "seconds")
    if any(cost.status == "failed" for cost in costs.values()):
        sys.exit(1)


if __name__ == "__main__":
    main()
