"""Classifying, predicting and auditing a real catalogue, beside TF-IDF with logistic regression.

    python benchmarks/catalogue.py DATA [--parts audit classify new] [--seeds 0 1 2]
        [--no-baselines]

DATA holds products.csv.gz (sku, title, brand, category) and orders.csv.gz (customer_id, sku).
The baseline reads the title and the brand. Times are CPU seconds, without start-up.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from audit import cleanlab_suspicions, print_means
from baselines.text import tf_idf_classifier
from sklearn.model_selection import KFold, cross_val_predict

import noisygraph as ng
from noisygraph.auditing.detection import Suspicion
from noisygraph.auditing.scoring import against_truth
from noisygraph.classifying.cross_validation import Learner
from noisygraph.classifying.thresholds import lowest_threshold
from noisygraph.zoo.fitting import train_on_all_labels

Rows = dict[str, dict[str, Any]]
BASELINE = "TF-IDF + logistic"
MOVED = 0.05
HELD_OUT = 0.2
TIMED_NEW = 200


@dataclass(frozen=True)
class Trial:
    products: pd.DataFrame
    orders: pd.DataFrame
    seed: int
    baselines: bool
    folder: Path

    def save(self, name: str, table: pd.DataFrame) -> Path:
        table.to_parquet(file := self.folder / f"{name}.parquet", index=False)
        return file

    def build(self, products: pd.DataFrame) -> ng.Snapshot:
        orders = self.orders[self.orders.sku.isin(products.sku)]
        return ng.build_shop(products=self.save("all", products), reviews=self.save("sold", orders))

    def sample(self, share: float) -> np.ndarray:
        size = len(self.products)
        return np.random.default_rng(self.seed).permutation(size) < share * size


def words_of(products: pd.DataFrame) -> "pd.Series[str]":
    return products["title"] + " " + products["brand"]


def cross_validated(products: pd.DataFrame, seed: int) -> np.ndarray:
    folds, texts = KFold(5, shuffle=True, random_state=seed), words_of(products)
    classifier = tf_idf_classifier()
    return cross_val_predict(classifier, texts, products.category, cv=folds, method="predict_proba")


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return call(), time.process_time() - start


def strong_degrees(trial: Trial) -> np.ndarray:
    """Each product's links by two shared buyers or more. Nearly every product has weaker ones."""
    links = trial.orders.merge(trial.orders, on="customer_id").query("sku_x != sku_y")
    strong = links.groupby(["sku_x", "sku_y"]).size() >= 2
    return strong.groupby("sku_x").sum().reindex(trial.products.sku, fill_value=0).to_numpy()


def audit(trial: Trial) -> Rows:
    """Move 5% of the labels to another class at random, and look for them."""
    true, names = pd.factorize(trial.products.category, sort=True)
    wrong, degrees = trial.sample(MOVED), strong_degrees(trial)
    shifts = np.random.default_rng([trial.seed, 1]).integers(1, len(names), len(true))
    given = np.where(wrong, (true + shifts) % len(names), true)
    products = trial.products.assign(category=names[given])
    snapshot = trial.build(products)
    result, seconds = timed(lambda: ng.audit(snapshot, seed=trial.seed, out=trial.folder / "audit"))
    labels = result.labels.set_index("key").loc[products.sku]

    def figures(scores: np.ndarray, flags: np.ndarray, seconds: float) -> dict[str, Any]:
        return against_truth(Suspicion(scores, flags, None), wrong) | {
            "estimated_rate": flags.mean(),
            "recall, no neighbour": flags[wrong & (degrees == 0)].mean(),
            "recall, over ten": flags[wrong & (degrees > 10)].mean(),
            "seconds": seconds,
        }

    rows = {"audit": figures(labels.score.to_numpy(), labels.flagged.to_numpy(), seconds)}
    rows |= {f"audit, {kind}": result.figures[kind] for kind in ("edges", "rows")}
    if trial.baselines:
        probabilities, seconds = timed(lambda: cross_validated(products, trial.seed))
        for name, each in cleanlab_suspicions(given, probabilities).items():
            rows[f"{BASELINE}, {name}"] = figures(each.scores, each.flags, seconds)
    return rows


def classify(trial: Trial) -> Rows:
    """Blank a fifth of the labels, and check the estimates against them."""
    products, blank = trial.products, trial.sample(HELD_OUT)
    known, truth = products[~blank], products.category[blank].to_numpy()
    snapshot = trial.build(products.assign(category=products.category.mask(blank)))
    result, seconds = timed(lambda: ng.classify(snapshot, seed=trial.seed))
    ours = result.predictions.set_index("key").loc[products.sku[blank]]

    def figures(predicted: Any, confidence: Any, estimate: float, threshold: Any) -> dict[str, Any]:
        right, filled = predicted == truth, confidence >= (threshold or np.inf)
        return {
            "estimated accuracy": estimate,
            "accuracy": right.mean(),
            "filled at 95%": filled.mean(),
            "precision of those": right[filled].mean(),
        }

    estimate, at_95 = result.figures["cross_validated_accuracy"], result.figures["thresholds"][1]
    rows = {
        "classify": figures(ours.predicted, ours.confidence, estimate, at_95["threshold"]),
        "features alone": {"estimated accuracy": result.figures["features_alone_accuracy"]},
    }
    rows["classify"]["seconds"] = seconds
    if trial.baselines:
        fitted = tf_idf_classifier().fit(words_of(known), known.category)
        held_out = cross_validated(known, trial.seed)
        correct = fitted.classes_[held_out.argmax(1)] == known.category.to_numpy()
        probabilities = fitted.predict_proba(words_of(products[blank]))
        rows[BASELINE] = figures(
            fitted.classes_[probabilities.argmax(1)],
            probabilities.max(1),
            correct.mean(),
            lowest_threshold(held_out.max(1), correct, 0.95),
        )
    return rows


def new(trial: Trial) -> Rows:
    """Leave a fifth of the products out of the graph, and score them as new ones."""
    is_new, run = trial.sample(HELD_OUT), trial.folder / "run"
    old, added = trial.products[~is_new], trial.products[is_new].drop(columns="category")
    snapshot, truth = trial.build(old), trial.products.category[is_new].to_numpy()
    ng.classify(snapshot, seed=trial.seed, out=run)
    nodes, few = trial.save("new", added), trial.save("few", added.head(TIMED_NEW))
    bought = trial.save("bought", trial.orders[trial.orders.sku.isin(added.sku)])

    def figures(predicted: Any, confidence: Any) -> dict[str, Any]:
        return {"accuracy": (predicted == truth).mean(), "mean confidence": confidence.mean()}

    rows = {}
    for name, reviews in (("text alone", None), ("with orders", bought)):
        table = ng.predict(run, nodes=nodes, reviews=reviews).predictions
        rows[f"predict, {name}"] = figures(table.predicted, table.confidence)
    _, seconds = timed(lambda: ng.predict(run, nodes=few, out=trial.folder / "few.csv"))
    learner = Learner.parse("sieve", {}, trial.seed, "auto")
    _, fit_seconds = timed(lambda: learner.fit(train_on_all_labels(snapshot.graph)))
    rows["predict, text alone"] |= {f"seconds for {TIMED_NEW}": seconds, "a fit": fit_seconds}
    if trial.baselines:
        fitted, texts = tf_idf_classifier().fit(words_of(old), old.category), words_of(added)
        rows[BASELINE] = figures(fitted.predict(texts), fitted.predict_proba(texts).max(1))
    return rows


def main() -> None:
    parts = {part.__name__: part for part in (audit, classify, new)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--baselines", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    products, orders = (
        pd.read_csv(arguments.data / f"{name}.csv.gz", dtype=str, keep_default_na=False)
        for name in ("products", "orders")
    )
    for name in arguments.parts:
        runs = []
        for seed in arguments.seeds:
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(products, orders, seed, arguments.baselines, Path(folder))
                runs.append(parts[name](trial))
        print_means(name, runs)


if __name__ == "__main__":
    main()
