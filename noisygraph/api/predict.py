"""Predicting from a finished run: on another snapshot, or for new nodes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from noisygraph.api.snapshot import GraphLike, load
from noisygraph.builders.appending import append_nodes
from noisygraph.classifying.classification import Classification
from noisygraph.classifying.spreadsheet import to_csv
from noisygraph.classifying.tables import prediction_table
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike, as_path
from noisygraph.snapshots.support.outputs import FILE, check_output, write_file
from noisygraph.zoo.registry import ModelLike
from noisygraph.zoo.runs import Run, load_run

__all__ = ["Predicted", "predict"]


@dataclass(frozen=True, eq=False, repr=False)
class Predicted:
    """What `predict` returns.

    Attributes:
        predictions: Each node's `key`, `text`, given `label`, `predicted` class, `confidence`,
            `runner_up` and `runner_up_confidence`.
        metrics: The scores that `train` gives. It is empty for new nodes, and for a run of
            `classify`, which has seen the test labels.
        summary: What `--json` prints.

    Example:
        >>> run = ng.train(ng.planted(), "gcn", epochs=20)
        >>> ng.predict(run, ng.planted()).metrics == run.metrics
        True
    """

    predictions: pd.DataFrame
    metrics: dict[str, float | None]
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"Predicted({len(self.predictions):,} nodes, {self.metrics})"

    def save(self, out: PathLike, *, force: bool = False) -> Path:
        """Write the predictions, atomically.

        Args:
            out: The file to write: Parquet if its name ends in `.parquet`, and otherwise CSV.
            force: Replace an earlier `out` that noisygraph wrote, unless it was edited.

        Returns:
            The file.
        """
        _check_suffix(out)
        with write_file(out, force=force) as file:
            if file.suffix.lower() == ".parquet":
                self.predictions.to_parquet(file, index=False)
            else:
                file.write_bytes(to_csv(self.predictions))
        return as_path(out)


def predict(
    run: Run | Classification | PathLike,
    snapshot: GraphLike | None = None,
    *,
    nodes: PathLike | None = None,
    edges: PathLike | None = None,
    reviews: PathLike | None = None,
    encoding: str = "utf-8",
    model: ModelLike | None = None,
    device: str = "auto",
    out: PathLike | None = None,
    force: bool = False,
) -> Predicted:
    """Predict with a finished run, without refitting: on a snapshot, or for new nodes.

    Args:
        run: What `train` or `classify` returned, or its folder.
        snapshot: Any snapshot with the run's features and classes. With `nodes`, it is the one
            that the run was trained on, which a run of `classify` already holds.
        nodes: A table of new nodes, with the columns that the graph was built from.
        edges: A table of their edges, to each other or to the run's nodes.
        reviews: For a shop, a table of their orders or reviews.
        encoding: The encoding of those tables.
        model: Your own model's class or file, if the run was loaded: a run never loads code.
        device: "auto", "cpu", "cuda" or "cuda:N".
        out: A CSV or Parquet file for the predictions.
        force: Replace an `out` that noisygraph wrote.

    Returns:
        The predictions, and the scores on the snapshot's test nodes or links if it has any.

    Example:
        >>> clean = ng.planted()
        >>> run = ng.train(clean, "gcn", epochs=30)
        >>> attacked = ng.predict(run, ng.corrupt(clean, noise="edges"), out="predictions.csv")
        >>> attacked.metrics["test_accuracy"] > 0.5
        True
    """
    if nodes is None and (snapshot is None or edges is not None or reviews is not None):
        raise InputError(
            "Name a snapshot to predict on, or a table of new nodes with `nodes`. "
            "Only new nodes take `edges` or `reviews`."
        )
    _check_suffix(out)
    check_output(out, FILE, force=force, inputs=[run, snapshot, nodes, edges, reviews])
    run = run.run if isinstance(run, Classification) else run
    run = run if isinstance(run, Run) else load_run(run)
    snapshot = _snapshot(run, snapshot)
    if nodes is None:
        evaluation = run.evaluate(snapshot, model=model, device=device)
        table = _table(snapshot.graph, evaluation.predictions)
        result = Predicted(table, evaluation.metrics, evaluation.summary())
    else:
        if snapshot.content_hash != run.record.content_hash:
            raise InputError(f"New nodes join the training snapshot. Name {run.record.snapshot}.")
        new = append_nodes(snapshot.graph, nodes, edges=edges, reviews=reviews, encoding=encoding)
        predicted = run.predict_appended(snapshot.graph, new.graph, model=model, device=device)
        table = _table(new.graph, predicted).iloc[new.rows].reset_index(drop=True)
        dropped = [drop.model_dump() for drop in new.dropped]
        summary = {"model": run.record.model, "nodes": len(table), "dropped": dropped}
        result = Predicted(table, {}, summary | {"notes": new.notes})
    if out is not None:
        result.save(out, force=force)
    return result


def _check_suffix(out: PathLike | None) -> None:
    """A CSV file under another format's name would not open."""
    if out is not None and Path(out).suffix.lower() not in ("", ".csv", ".txt", ".parquet"):
        raise InputError(f"Cannot write predictions as {out}. End `out` with .csv or .parquet.")


def _snapshot(run: Run, named: GraphLike | None) -> Snapshot:
    if named is not None:
        return load(named)
    if run.snapshot is None:
        raise InputError(
            f"A run of `train` does not hold its graph. Name its snapshot, {run.record.snapshot}, "
            "after the run, or make the run with `classify`."
        )
    return run.snapshot


def _table(graph: Graph, predicted: pd.DataFrame) -> pd.DataFrame:
    probabilities = predicted.drop(columns=["key", "predicted"])
    classes = [name.removeprefix("p_") for name in probabilities.columns]
    return prediction_table(graph, probabilities.to_numpy(), classes)
