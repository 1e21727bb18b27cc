"""How well the audit finds FDGN's noise, beside cleanlab for the labels.

    python benchmarks/audit.py CLEAN_SNAPSHOT... [--rate 0.3] [--seeds 0 1 2]

cleanlab (the extra `benchmarks`) ranks the labels by a GCN's out-of-sample probabilities, from as
many folds as the audit has. Each GCN chooses its epoch on a tenth of the labels that it may see.
"""

import argparse
import dataclasses
from collections import defaultdict

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores

import noisygraph
from noisygraph import Snapshot, Split
from noisygraph.auditing.judging import FOLDS, Suspicion
from noisygraph.auditing.scoring import Figures, against_truth
from noisygraph.snapshots.arrays import Floats, Ints

COLUMNS = {
    "auroc": "AUROC",
    "precision_at_k": "Precision at k",
    "flag_precision": "Flags: precision",
    "flag_recall": "Flags: recall",
    "estimated_rate": "Estimated rate",
    "true_rate": "True rate",
}


def gcn_probabilities(snapshot: Snapshot, nodes: Ints, seed: int) -> Floats:
    graph, rng = snapshot.graph, np.random.default_rng(seed)
    folds = rng.permutation(len(nodes)) % FOLDS
    probabilities = np.zeros((len(nodes), graph.num_classes))
    for fold in range(FOLDS):
        held, split = folds == fold, np.full(graph.num_nodes, Split.NONE, dtype=np.int64)
        split[nodes] = np.where(rng.random(len(nodes)) < 0.1, Split.VAL, Split.TRAIN)
        split[nodes[held]] = Split.TEST
        folded = dataclasses.replace(snapshot, graph=graph.replace(split=split), changes=())
        predictions = noisygraph.train(folded, "gcn", seed=seed).predictions
        probabilities[held] = predictions.filter(regex="^p_").to_numpy()[nodes[held]]
    return probabilities


def cleanlab_figures(snapshot: Snapshot, seed: int) -> dict[str, Figures]:
    nodes = snapshot.graph.labelled(*Split)
    given, probabilities = snapshot.graph.labels[nodes], gcn_probabilities(snapshot, nodes, seed)
    wrong = given != snapshot.clean_graph.labels[nodes]
    flags = find_label_issues(given, probabilities, n_jobs=1)
    figures = {}
    for method in ("self_confidence", "normalized_margin"):
        scores = 1 - get_label_quality_scores(given, probabilities, method=method)
        checked = against_truth(Suspicion(scores, flags, None), wrong)
        figures[f"labels, cleanlab ({method})"] = checked | {"estimated_rate": flags.mean()}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshots", nargs="+")
    parser.add_argument("--rate", type=float, default=0.3)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    print(f"| Graph | Ranking | {' | '.join(COLUMNS.values())} |")
    print("|---|---|" + "--:|" * len(COLUMNS))
    for folder in arguments.snapshots:
        clean, runs = noisygraph.load(folder), defaultdict(list)
        for seed in arguments.seeds:
            noisy = noisygraph.corrupt(clean, noise="fdgn", rate=arguments.rate, seed=seed)
            found = noisygraph.audit(noisy, seed=seed).figures
            for ranking, figures in (found | cleanlab_figures(noisy, seed)).items():
                runs[ranking].append([figures[name] for name in COLUMNS])
        for ranking, rows in runs.items():
            means = " | ".join(f"{mean:.3f}" for mean in np.array(rows, dtype=float).mean(axis=0))
            print(f"| {clean.name} | {ranking} | {means} |", flush=True)


if __name__ == "__main__":
    main()
