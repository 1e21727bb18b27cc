"""How well the audit finds FDGN's noise or an annotator's errors, beside cleanlab for the labels.

    python benchmarks/audit.py CLEAN_SNAPSHOT... [--rate 0.3 | --labels FILE] [--seeds 0 1 2]
        [--no-baselines]

--labels names a CSV file of ids and labels, such as a language model's, that replace every label.
cleanlab (the extra `benchmarks`) ranks the labels by out-of-sample probabilities from five folds:
those of a GCN, which chooses its epoch on a tenth of the labels that it may see, and those of
logistic regression on TF-IDF.
"""

import argparse
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

import noisygraph
from noisygraph import Snapshot, Split
from noisygraph.auditing.detection import Suspicion
from noisygraph.auditing.scoring import Figures, against_truth
from noisygraph.classifying.cross_validation import FOLDS
from noisygraph.snapshots.arrays import Floats, Ints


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


def logistic_probabilities(snapshot: Snapshot, nodes: Ints, seed: int) -> Floats:
    return cross_val_predict(
        LogisticRegression(C=10, max_iter=300),
        TfidfTransformer().fit_transform(snapshot.graph.features)[nodes],
        snapshot.graph.labels[nodes],
        cv=KFold(FOLDS, shuffle=True, random_state=seed),
        method="predict_proba",
    )


def cleanlab_suspicions(given: Ints, probabilities: Floats) -> dict[str, Suspicion]:
    flags = find_label_issues(given, probabilities, n_jobs=1)
    return {
        f"cleanlab {method}": Suspicion(
            1 - get_label_quality_scores(given, probabilities, method=method), flags, flags.mean()
        )
        for method in ("self_confidence", "normalized_margin")
    }


def measure(noisy: Snapshot, true_labels: Ints, seed: int, baselines: bool) -> dict[str, Figures]:
    graph, audit = noisy.graph, noisygraph.audit(noisy, seed=seed)
    nodes = graph.labelled(*Split)
    table = audit.labels.set_index("key").loc[graph.keys[nodes]]
    flags = table.flagged.to_numpy()
    found = {"labels": Suspicion(table.score.to_numpy(), flags, flags.mean())}
    models = {"GCN": gcn_probabilities, "TF-IDF": logistic_probabilities} if baselines else {}
    for name, model in models.items():
        probabilities = model(noisy, nodes, seed)
        for method, each in cleanlab_suspicions(graph.labels[nodes], probabilities).items():
            found[f"labels, {name}, {method}"] = each
    wrong = (graph.labels != true_labels)[nodes]
    rows = {
        name: against_truth(each, wrong) | {"estimated_rate": each.rate}
        for name, each in found.items()
    }
    return rows | {kind: audit.figures[kind] for kind in ("edges", "rows") if noisy.is_noisy}


def with_labels(clean: Snapshot, file: str) -> Snapshot:
    graph = clean.graph
    names = pd.read_csv(file, dtype=str, index_col=0).iloc[:, 0].loc[graph.keys]
    labels = pd.Index(graph.class_names).get_indexer(names).astype(np.int64)
    return dataclasses.replace(clean, graph=graph.replace(labels=labels))


def print_means(title: str, runs: Sequence[Mapping[str, Mapping[str, Any]]]) -> None:
    """Print each method's figures, as means over the runs."""
    rows = pd.concat(pd.DataFrame(run, dtype=float).T for run in runs)
    rows = rows.drop(columns=["k", "scored", "flagged"], errors="ignore")
    means = rows.groupby(level=0, sort=False).mean()
    print(title, means.round(3).to_string(na_rep=""), sep="\n", end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshots", nargs="+")
    parser.add_argument("--rate", type=float, default=0.3)
    parser.add_argument("--labels")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--baselines", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    for folder in arguments.snapshots:
        clean, runs = noisygraph.load(folder), []
        for seed in arguments.seeds:
            if arguments.labels:
                noisy = with_labels(clean, arguments.labels)
            else:
                noisy = noisygraph.corrupt(clean, noise="fdgn", rate=arguments.rate, seed=seed)
            runs.append(measure(noisy, clean.graph.labels, seed, arguments.baselines))
        print_means(clean.name, runs)


if __name__ == "__main__":
    main()
