"""A run: what one fit predicted, learned and scored, in memory and on disk."""

import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.torch
import torch
from torch import Tensor

from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import SnapshotLike, load
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.folders import (
    PathLike,
    read_manifest,
    write_folder,
    write_manifest,
)
from noisygraph.zoo import fitting
from noisygraph.zoo.devices import choose_device, seeded
from noisygraph.zoo.evaluator import Metrics, evaluate
from noisygraph.zoo.model import Model
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.registry import ModelLike, find_model, model_names
from noisygraph.zoo.settings import Training

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1

_WEIGHTS = "weights.safetensors"
_TABLES = ("predictions", "curve", "node_scores", "edge_scores")
_CURVE = pa.schema(
    {
        "stage": pa.string(),
        "epoch": pa.int64(),
        "loss": pa.float64(),
        "val_score": pa.float64(),
        "val_loss": pa.float64(),
        "kept": pa.bool_(),
    }
)


@dataclass(frozen=True)
class Record:
    """What was run, and how it did."""

    model: str
    settings: dict[str, Any]
    seed: int
    snapshot: str
    content_hash: str
    device: str
    metrics: Metrics
    epochs: int
    """As run, in the last stage."""
    fit_seconds: float
    """Preparation, training, selection and the prediction."""
    notes: dict[str, Any]


def fit_and_score(
    snapshot: Snapshot, model: type[Model], settings: Training, seed: int, device: torch.device
) -> tuple[Record, Model, Prediction]:
    """Train and evaluate, without making a run's tables."""
    start = time.perf_counter()
    fitted = fitting.fit(snapshot.graph, model, settings, seed, device)
    prediction = fitting.predict(fitted, seed)
    seconds = time.perf_counter() - start
    record = Record(
        model=model.name,
        settings=settings.model_dump(mode="json"),
        seed=seed,
        snapshot=snapshot.name,
        content_hash=snapshot.content_hash,
        device=str(device),
        metrics=evaluate(snapshot, fitted.graph, prediction),
        epochs=fitted.curve[-1].epoch + 1 if fitted.curve else 0,
        fit_seconds=seconds,
        notes=fitted.notes,
    )
    return record, fitted, prediction


@dataclass(frozen=True, repr=False)
class Run:
    """A finished fit. Its tables name nodes by the user's keys."""

    record: Record
    tables: dict[str, pa.Table]
    weights: dict[str, Tensor]

    @classmethod
    def of(cls, graph: Graph, record: Record, model: Model, prediction: Prediction) -> "Run":
        keys = pa.array(graph.keys, pa.string())
        tables = {
            "predictions": _prediction_table(graph, prediction),
            "curve": pa.Table.from_pylist([vars(epoch) for epoch in model.curve], _CURVE),
        }
        with seeded(record.seed, model.graph.device), torch.no_grad():
            nodes, edges = model.eval().node_scores(), model.edge_scores()
        if nodes:
            scores = {name: _numpy(values) for name, values in nodes.items()}
            tables["node_scores"] = pa.table({"key": keys, **scores})
        if edges:
            scores = {name: _numpy(values) for name, values in edges.scores.items()}
            source, target = (keys.take(_numpy(end)) for end in (edges.source, edges.target))
            tables["edge_scores"] = pa.table({"source": source, "target": target, **scores})
        weights = {
            name: value.to("cpu", copy=True).contiguous()
            for name, value in model.state_dict().items()
        }
        return cls(record, tables, weights)

    def __repr__(self) -> str:
        return f"Run({self.record.model!r} on {self.record.snapshot!r}, {self.metrics})"

    @property
    def metrics(self) -> Metrics:
        """`test_accuracy` or `test_auc`, and the other scores."""
        return self.record.metrics

    @property
    def predictions(self) -> "pd.DataFrame":
        """Every node's `key`, `predicted` class name, and a `p_CLASS` column for each class."""
        return self.table("predictions")

    def table(self, name: str) -> "pd.DataFrame":
        """`predictions`, `curve` or, for models that learn them, `node_scores` or `edge_scores`."""
        if name not in self.tables:
            raise unknown_name(f"table of a {self.record.model} run", name, self.tables)
        frame: pd.DataFrame = self.tables[name].to_pandas()
        return frame

    def summary(self) -> dict[str, Any]:
        """The record as JSON values, with the metrics at the top level."""
        fields = asdict(self.record)
        return {**fields.pop("metrics"), **fields}

    def predict(
        self, snapshot: SnapshotLike, *, model: ModelLike | None = None, device: str = "auto"
    ) -> "pd.DataFrame":
        """Predict again from the saved weights, on the snapshot that the run was trained on.

        A run never loads code by itself, so name your own model with `model`.
        """
        snapshot, record = load(snapshot), self.record
        if snapshot.content_hash != record.content_hash:
            raise InputError(f"The run was trained on other data. Name its {record.snapshot}.")
        if model is None and record.model not in model_names():
            raise InputError(f"{record.model} is not built in. Pass its class or file as `model`.")
        kind = find_model(model or record.model)
        settings, graph = kind.Settings.parse(record.settings), snapshot.graph
        restored = fitting.restore(
            graph, kind, settings, record.seed, choose_device(device), self.weights
        )
        prediction = fitting.predict(restored, record.seed)
        frame: pd.DataFrame = _prediction_table(graph, prediction).to_pandas()
        return frame

    def save(self, out: PathLike, *, force: bool = False) -> Path:
        """Write the run atomically."""
        with write_folder(out, force) as folder:
            for name, table in self.tables.items():
                pq.write_table(table, folder / f"{name}.parquet", compression="zstd")
            (folder / _WEIGHTS).write_bytes(safetensors.torch.save(self.weights))
            write_manifest(folder, "run", FORMAT_VERSION, {"record": asdict(self.record)})
        return Path(out)


def load_run(run: PathLike) -> Run:
    """Read a run's folder, checking its files against the manifest."""
    folder = Path(run)
    manifest = read_manifest(folder, "run", FORMAT_VERSION)
    tables = {
        name: pq.ParquetFile(folder / f"{name}.parquet").read()
        for name in _TABLES
        if f"{name}.parquet" in manifest["files"]
    }
    return Run(Record(**manifest["record"]), tables, safetensors.torch.load_file(folder / _WEIGHTS))


def _prediction_table(graph: Graph, prediction: Prediction) -> pa.Table:
    names = pa.array(graph.class_names or [None], pa.string())
    probabilities = _numpy(prediction.logits.softmax(1).T.contiguous())
    return pa.table(
        {
            "key": pa.array(graph.keys, pa.string()),
            "predicted": names.take(_numpy(prediction.logits.argmax(1))),
            **{f"p_{name}": probabilities[i] for i, name in enumerate(graph.class_names)},
        }
    )


def _numpy(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()
