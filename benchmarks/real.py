"""Sieve on real graphs and catalogues, beside the simplest things that a user would do instead.

    python benchmarks/real.py DATA runs/real.jsonl
    python benchmarks/real.py DATA runs/real.jsonl --models sieve sieve:k=0 --seeds 100

DATA holds beauty/ and sports/ (products.csv.gz and orders.csv.gz; for Beauty's 41 classes,
products_by_path.csv.gz), arxiv_2023/ (nodes.parquet and edges.parquet) and heterophilous/*.npz.
Every model has its defaults, or the settings after a colon. On the catalogues, 10% or 80% of the
nodes are labelled at random, the rest are tested, and there is no validation set. On the other
graphs, seed i takes official split i; seeds from 100 draw a split of 2:1:1, for development.

Each result is appended to the file, from which a second run goes on. Times are CPU seconds.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from baselines.text import tf_idf_classifier
from harness.measuring import parser_for, print_table

import noisygraph as ng
from noisygraph.classifying.thresholds import lowest_threshold
from noisygraph.cli.options import parse_assignments
from noisygraph.zoo.metrics import MEASURES

SHOPS = {
    "beauty-6": "beauty/products.csv.gz",
    "beauty-41": "beauty/products_by_path.csv.gz",
    "sports": "sports/products.csv.gz",
}
GRAPHS = {
    "chameleon": "chameleon_filtered",
    "squirrel": "squirrel_filtered",
    "actor": "actor",
    "minesweeper": "minesweeper",
    "tolokers": "tolokers",
}
RATIOS = {"10%": "1:0:9", "80%": "8:0:2"}
CASES = [f"{name} {share}" for name in (*SHOPS, "arxiv-2023") for share in RATIOS] + list(GRAPHS)
TF_IDF = "tf-idf"
DEGREE_BANDS = 4


def build(data: Path, case: str, seed: int) -> tuple[ng.Snapshot, "pd.Series[str] | None"]:
    """The snapshot, and its nodes' texts if they have any."""
    if case in GRAPHS:
        file = data / "heterophilous" / f"{GRAPHS[case]}.npz"
        if seed < 100:
            return ng.build_npz(file=file, seed=seed), None
        return ng.split(ng.build_npz(file=file), scheme="2:1:1", seed=seed), None
    name, share = case.split()
    if name in SHOPS:
        products = data / SHOPS[name]
        built = ng.build_shop(products=products, reviews=products.with_name("orders.csv.gz"))
        table = pd.read_csv(products, dtype=str, keep_default_na=False).set_index("sku")
        texts = table["title"] + " " + table["brand"] if "title" in table else None
    else:
        nodes, edges = (data / "arxiv_2023" / f"{part}.parquet" for part in ("nodes", "edges"))
        built = ng.build_tables(nodes=nodes, edges=edges)
        texts = pd.read_parquet(nodes).astype({"id": str}).set_index("id")["text"]
    split = ng.split(built, scheme=RATIOS[share], seed=seed)
    return split, None if texts is None else texts.loc[list(split.graph.keys)]


def probabilities_of(
    model: str, snapshot: ng.Snapshot, texts: "pd.Series[str] | None", seed: int
) -> np.ndarray | None:
    graph = snapshot.graph
    if model != TF_IDF:
        name, *settings = model.split(":")
        run = ng.train(snapshot, name, seed=seed, **parse_assignments(settings, ng.train))
        return run.predictions.filter(regex="^p_").to_numpy()
    if texts is None:
        return None
    known, everyone = graph.labelled(ng.Split.TRAIN), np.zeros((len(texts), graph.num_classes))
    fitted = tf_idf_classifier().fit(texts.iloc[known], graph.labels[known])
    everyone[:, fitted.classes_] = fitted.predict_proba(texts)
    return everyone


def scores(graph: ng.Graph, probabilities: np.ndarray) -> dict[str, float]:
    """The score is ROC AUC with two classes, and else accuracy."""
    test = graph.labelled(ng.Split.TEST)
    predicted, labels = probabilities[test], graph.labels[test]
    confidence, error = predicted.max(1), MEASURES["calibration_error"]
    threshold = lowest_threshold(confidence, predicted.argmax(1) == labels, 0.95)
    degrees = np.bincount(graph.edges.ravel(), minlength=graph.num_nodes)[test]
    bands = np.array_split(np.argsort(degrees, kind="stable"), DEGREE_BANDS)
    measure = MEASURES["roc_auc" if graph.num_classes == 2 else "accuracy"]
    return {
        "score": 100 * measure(predicted, labels),
        "calibration error": error(predicted, labels),
        "worst band of degrees": max(error(predicted[each], labels[each]) for each in bands),
        "filled at 95%": 100 * float((confidence >= (threshold or np.inf)).mean()),
    }


def results(data: Path, file: Path, case: str, seed: int, models: list[str]) -> Iterator[dict]:
    lines = file.read_text().splitlines() if file.exists() else []
    kept = {(row["case"], row["seed"], row["model"]): row for row in map(json.loads, lines)}
    built = None
    for model in models:
        if (row := kept.get((case, seed, model))) is None:
            snapshot, texts = built = built or build(data, case, seed)
            start = time.process_time()
            if (probabilities := probabilities_of(model, snapshot, texts, seed)) is None:
                continue
            row = {"case": case, "seed": seed, "model": model}
            row |= {"seconds": time.process_time() - start} | scores(snapshot.graph, probabilities)
            with file.open("a") as output:
                print(json.dumps(row), file=output)
        yield row


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    models = [TF_IDF, "mlp", "gcn", "residual-gnn", "sieve"]
    parser.add_argument("--models", nargs="+", default=models)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    asked = parser.parse_args()
    asked.results.parent.mkdir(parents=True, exist_ok=True)
    rows = pd.DataFrame(
        row
        for seed in asked.seeds
        for case in asked.cases
        for row in results(asked.data, asked.results, case, seed, asked.models)
    )
    for figure, values in rows.set_index(["case", "model"]).drop(columns="seed").items():
        digits, groups = 3 if values.max() < 1 else 1, values.groupby(level=[0, 1], sort=False)
        cells = groups.mean().map(f"{{:.{digits}f}}".format)
        if figure == "score" and len(asked.seeds) > 1:
            cells += groups.std().map(" ± {:.1f}".format)
        table = cells.unstack().reindex(index=asked.cases, columns=asked.models).fillna("")
        print_table([str(figure), *asked.models], table.itertuples())
        print()


if __name__ == "__main__":
    main()
