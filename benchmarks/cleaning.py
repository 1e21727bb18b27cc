"""What `audit --clean` does to a GCN's test score, and to the number of wrong labels.

    python benchmarks/cleaning.py SNAPSHOT... [--fdgn RATE] [--seeds 0 1 2]

A graph with public splits takes the seed's own. Two classes are scored by ROC AUC.
"""

import argparse

from audit import print_means

import noisygraph as ng
from noisygraph.auditing.cleaning import cleaned


def measure(snapshot: ng.Snapshot, rate: float, seed: int) -> dict[str, float | None]:
    scheme = "1:1:8" if snapshot.graph.public_splits is None else "public"
    truth = before = ng.split(snapshot, scheme=scheme, seed=seed)
    if rate:
        before = ng.corrupt(truth, noise="fdgn", rate=rate, seed=seed)
    after = cleaned(before, seed=seed)
    score = "test_roc_auc" if snapshot.graph.num_classes == 2 else "test_accuracy"
    notes = after.provenance.recipe[-1].notes
    figures = {name: notes[name] for name in ("emptied_rows", "removed_edges", "replaced_labels")}
    for name, each in (("before", before), ("after", after)):
        figures[f"GCN {name}"] = ng.train(each, "gcn", seed=seed).metrics[score]
        figures[f"wrong labels {name}"] = (each.graph.labels != truth.graph.labels).sum()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshots", nargs="+")
    parser.add_argument("--fdgn", type=float, default=0)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    runs = [
        {snapshot.name: measure(snapshot, arguments.fdgn, seed)}
        for snapshot in map(ng.load, arguments.snapshots)
        for seed in arguments.seeds
    ]
    print_means(f"FDGN at {arguments.fdgn:.0%}", runs)


if __name__ == "__main__":
    main()
