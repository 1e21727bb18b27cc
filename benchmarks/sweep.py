"""Time `noisygraph sweep` as a whole process, with one single-threaded worker and with two.

    python benchmarks/sweep.py [SNAPSHOT] [--model gcn] [--seeds 200]

Without a snapshot, it runs on a simulated graph of Cora's size. The cost beyond the fit is the
time from the first finished trial to the last, less the fits in between, for each trial.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness.measuring import parser_for

import noisygraph

CORA_SIZED = (
    "{ name = 'simulated-graph', nodes = 2485, edges = 5069, features = 1433, classes = 7 }"
)


class Timing(NamedTuple):
    seconds: float
    between_trials: float
    """From the end of the first trial to the end of the last."""
    fit_seconds: list[float]
    scores: list[float]


def measure(plan: Path, workers: int) -> Timing:
    out = plan.with_name(f"with-{workers}")
    command = ["sweep", str(plan), "--out", str(out), "--workers", str(workers), "--json"]
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "noisygraph", *command, "--device", "cpu"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        lines = [(time.perf_counter(), line) for line in process.stderr or ()]
    seconds = time.perf_counter() - start
    if process.returncode or set((report := noisygraph.report(out)).statuses) != {"done"}:
        sys.exit("".join(line for _, line in lines))
    ends, trials = [moment for moment, line in lines if line.startswith("[")], report.trials
    scores = trials["test_auc" if "test_auc" in trials else "test_accuracy"]
    return Timing(seconds, ends[-1] - ends[0], list(trials.fit_seconds), list(scores))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("snapshot", nargs="?", type=Path)
    parser.add_argument("--model", default="gcn")
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    dataset = json.dumps(str(options.snapshot.resolve())) if options.snapshot else CORA_SIZED
    with tempfile.TemporaryDirectory() as scratch:
        plan = Path(scratch, "plan.toml")
        plan.write_text(
            f"datasets = {dataset}\nnoises = {{ name = 'fdgn', seed = 0 }}\n"
            f"models = {json.dumps(options.model)}\nseeds = {options.seeds}\n"
        )
        one, two = measure(plan, 1), measure(plan, 2)
    beyond = (one.between_trials - sum(one.fit_seconds[1:])) / (options.seeds - 1)
    whole = (one.seconds - sum(one.fit_seconds)) / options.seeds
    print(f"{options.seeds} trials: one worker {one.seconds:.1f} s, two {two.seconds:.1f} s")
    print(f"Throughput of two workers: {one.seconds / two.seconds:.2f}x (goal 1.6x)")
    print(f"Cost for each trial beyond the fit: {beyond:.3f} s (goal under 0.1 s)")
    print(f"The same, with start-up and snapshots shared out: {whole:.3f} s")
    print(f"Same scores on both: {one.scores == two.scores}")


if __name__ == "__main__":
    main()
