"""Default fits beside those of another checkout, such as the last release.

    git worktree add ../release TAG
    python benchmarks/fits.py FOLDER --beside ../release --snapshot processed/computers-fdgn30

Both checkouts must be able to read the snapshot. Each fit has a new process and one thread, and its
time is the CPU time of `noisygraph.train`, with any compilation. Run it again to go on where it
stopped.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness.measuring import (
    Figures,
    Results,
    measure,
    print_table,
    resumable_parser,
    rounded,
)

_FIT = """
import json, sys, time, torch, noisygraph
torch.set_num_threads(1)
snapshot, train = noisygraph.load(sys.argv[1]), noisygraph.train
start = time.process_time()
run = train(snapshot, sys.argv[2], seed=int(sys.argv[3]), device="cpu")
seconds = time.process_time() - start
print(json.dumps({"fit": seconds, "epochs": run.record.epochs, **run.metrics}))
"""


def fit(checkout: Path, snapshot: Path, model: str, seed: int) -> Figures:
    with tempfile.TemporaryDirectory() as nothing_compiled:
        settings = {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": nothing_compiled}
        printed = subprocess.check_output(
            [sys.executable, "-c", _FIT, snapshot, model, str(seed)],
            cwd=checkout,
            env=os.environ | settings | {"OMP_NUM_THREADS": "1"},
        )
    figures: Figures = json.loads(printed)
    return figures


def main() -> None:
    parser = resumable_parser(__doc__, limit=0)
    parser.add_argument("--beside", type=Path, required=True, help="the other checkout")
    parser.add_argument("--snapshot", type=Path, required=True)
    parser.add_argument("--models", nargs="+", default=["pringle", "gsnn-m", "gsnn-a", "rsgnn"])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    results = Results(options.folder / "fits.jsonl", options.again)
    snapshot, rows, ratios = options.snapshot.resolve(), [], []
    for model in options.models:
        sides = []
        for checkout in options.beside.resolve(), Path(__file__).resolve().parents[1]:
            job = partial(fit, checkout, snapshot, model, options.seed)
            name = f"{model}, seed {options.seed}, {snapshot}, {checkout}"
            cost = results.cost(name, partial(measure, job, options.limit))
            if cost.status != "done":
                sys.exit(f"{name}: {cost}")
            sides.append(cost.figures)
        ratios.append(sides[0]["fit"] / sides[1]["fit"])
        cells = (
            cell
            for side in sides
            for cell in (rounded(side["fit"]), side["epochs"], f"{100 * side['test_accuracy']:.1f}")
        )
        rows.append([f"`{model}`", *cells, f"{ratios[-1]:.1f}"])
    columns = ["CPU s", "Epochs", "Accuracy"]
    print_table(["Model", "Other: CPU s", *columns[1:], "This: CPU s", *columns[1:], "Ratio"], rows)
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
