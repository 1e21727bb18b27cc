"""The CPU time and the best validation accuracy of a search on Cora, with and without pruning.

noisygraph download cora
OMP_NUM_THREADS=1 python benchmarks/pruning.py gcn --seeds 0 1 2
"""

import argparse
import time

import noisygraph as ng


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--raw", default="raw")
    options = parser.parse_args()
    cora = ng.build("cora", raw=options.raw)
    ng.tune(cora, options.model, trials=2, epochs=2, device="cpu")  # Imports are not timed.
    for seed in options.seeds:
        snapshot = ng.split(cora, scheme="1:1:8", seed=seed)
        for prune in (True, False):  # Whatever a process caches favours the search without pruning.
            start = time.process_time()
            tuning = ng.tune(
                snapshot, options.model, trials=options.trials, seed=seed, prune=prune, device="cpu"
            )
            seconds = time.process_time() - start
            stopped = sum(trial["status"] == "pruned" for trial in tuning.trials)
            print(
                f"seed {seed}, prune={prune}: {seconds:.1f} s, {stopped} trials stopped, "
                f"best {tuning.best_score:.2%}, defaults {tuning.default_score:.2%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
