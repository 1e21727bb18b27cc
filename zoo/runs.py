"""A run: what one fit predicted, learned and scored, in memory and on disk."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import safetensors.torch
import torch
from torch import Tensor

from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import SnapshotLike, load, save
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.folders import (
    MANIFEST,
    PathLike,
    as_path,
    read_manifest,
    write_manifest,
)
from noisygraph.snapshots.support.outputs import write_folder
from noisygraph.zoo import fitting
from noisygraph.zoo.adapter import PYG_PREFIX, stock_pyg_model
from noisygraph.zoo.checkpoint import Checkpoint, Schema
from noisygraph.zoo.devices import choose_device
from noisygraph.zoo.evaluator import evaluate
from noisygraph.zoo.model import Model, is_built_in
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.record import BUILT_IN, Metrics, Record
from noisygraph.zoo.registry import ModelLike, code_id, find_model, model_names
from noisygraph.zoo.run_tables import TABLES, prediction_table, tables_of
from noisygraph.zoo.settings import Training

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2

_WEIGHTS = "weights.safetensors"
_SNAPSHOT = "snapshot"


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
        settings=fitted.settings.model_dump(mode="json"),
        seed=seed,
        snapshot=snapshot.name,
        content_hash=snapshot.content_hash,
        device=str(device),
        metrics=evaluate(snapshot, fitted.graph, prediction),
        epochs=fitted.curve[-1].epoch + 1 if fitted.curve else 0,
        fit_seconds=seconds,
        notes=_notes(fitted),
        version=model.version,
        code=code_id(model),
        conditioning=fitted.graph.conditioning.summary if fitted.graph.conditioning else {},
    )
    return record, fitted, prediction


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A run's predictions on a snapshot, and its record with that snapshot's scores."""

    record: Record
    tables: dict[str, pa.Table]

    def __repr__(self) -> str:
        record = self.record
        return f"{type(self).__name__}({record.model!r} on {record.snapshot!r}, {self.metrics})"

    @property
    def metrics(self) -> Metrics:
        """`test_accuracy` or `test_auc`, and the other scores."""
        return self.record.metrics

    @property
    def predictions(self) -> "pd.DataFrame":
        """Every node's `key`, `predicted` class name, and a `p_CLASS` column for each class."""
        return self.table("predictions")

    def table(self, name: str) -> "pd.DataFrame":
        """Read one of the run's tables.

        Args:
            name: `predictions`, `curve`, `training_nodes`, or a model's `node_scores` or
                `edge_scores`.

        Returns:
            The table, as a pandas `DataFrame`.
        """
        if name not in self.tables:
            raise unknown_name(f"table of a {self.record.model} run", name, self.tables)
        frame: pd.DataFrame = self.tables[name].to_pandas()
        return frame

    def summary(self) -> dict[str, Any]:
        """The record as JSON values, with the metrics at the top level."""
        fields = asdict(self.record)
        return {**fields.pop("metrics"), **fields}


@dataclass(frozen=True, repr=False)
class Run(Evaluation):
    """A finished fit. Its tables name nodes by the user's keys."""

    weights: dict[str, Tensor]
    schema: Schema | None
    """None for a run of format 1."""
    model: type[Model] | None = None
    """The class that was trained, unless the run was loaded."""
    snapshot: Snapshot | None = None
    """The training snapshot, if the run is to be saved with it."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """More files to save, by name. They are for people, and are not read back."""

    @classmethod
    def of(cls, graph: Graph, record: Record, model: Model, prediction: Prediction) -> Self:
        """Make the run of a model that has just been fitted. `train` calls this.

        Args:
            graph: The graph that it was fitted on.
            record: Its settings and scores.
            model: The fitted model.
            prediction: Its prediction on `graph`.

        Returns:
            The run.
        """
        tables = tables_of(graph, model, prediction, record.seed)
        saved = Checkpoint.of(graph, model, record.seed)
        return cls(record, tables, dict(saved.state), saved.schema, type(model))

    def predict(
        self, snapshot: SnapshotLike, *, model: ModelLike | None = None, device: str = "auto"
    ) -> "pd.DataFrame":
        """Predict from the saved weights, on any snapshot with the same features and classes.

        Args:
            snapshot: The training snapshot or another. The model sees its training labels.
            model: Your own model's class or file, for a run that was loaded: a stored run never
                loads code by itself.
            device: "auto", "cpu", "cuda" or "cuda:N".

        Returns:
            A table like `predictions`, for the nodes of `snapshot`.
        """
        return self.evaluate(snapshot, model=model, device=device).predictions

    def evaluate(
        self, snapshot: SnapshotLike, *, model: ModelLike | None = None, device: str = "auto"
    ) -> Evaluation:
        """Predict as `predict` does, and score the result.

        Args:
            snapshot: As in `predict`.
            model: As in `predict`.
            device: As in `predict`.

        Returns:
            The `predictions`, and the `metrics` on the snapshot's test nodes or links.
        """
        snapshot, record = self._load(snapshot), self.record
        if snapshot.content_hash == record.content_hash and (why := self._why_outdated(model)):
            record = replace(record, notes=record.notes | {"stored_predictions": why})
            return Evaluation(record, {"predictions": self.tables["predictions"]})
        restored = self.restore(snapshot, model=model, device=device)
        prediction = fitting.predict(restored, record.seed)
        record = replace(record, snapshot=snapshot.name, content_hash=snapshot.content_hash)
        snapshot = replace(snapshot, graph=self._checkpoint(model).schema.align(snapshot.graph))
        record = replace(
            record,
            device=str(restored.graph.device),
            metrics={} if record.all_labels else evaluate(snapshot, restored.graph, prediction),
            notes=record.notes | _notes(restored) | self._overlap(snapshot.graph),
        )
        return Evaluation(record, {"predictions": prediction_table(snapshot.graph, prediction)})

    def restore(
        self, snapshot: SnapshotLike, *, model: ModelLike | None = None, device: str = "auto"
    ) -> Model:
        """Rebuild the fitted model on a snapshot.

        Args:
            snapshot: As in `predict`.
            model: As in `predict`.
            device: As in `predict`.

        Returns:
            The model, in evaluation mode.
        """
        snapshot, checkpoint = self._load(snapshot), self._checkpoint(model)
        graph = self._as_seen(snapshot.graph)
        if snapshot.content_hash == self.record.content_hash:
            return checkpoint.restore(graph, choose_device(device))
        return checkpoint.transfer(graph, choose_device(device))

    def predict_appended(
        self, trained: Graph, graph: Graph, *, model: ModelLike | None = None, device: str = "auto"
    ) -> "pd.DataFrame":
        """Predict after new nodes have joined the training graph.

        Args:
            trained: The training graph.
            graph: That graph, with nodes appended.
            model: As in `predict`.
            device: As in `predict`.

        Returns:
            A table like `predictions`, for the nodes of `graph`.
        """
        seen = self._as_seen(trained), self._as_seen(graph)
        extended = self._checkpoint(model).extend(*seen, choose_device(device))
        table = prediction_table(graph, fitting.predict(extended, self.record.seed))
        frame: pd.DataFrame = table.to_pandas()
        return frame

    def save(self, out: PathLike, *, force: bool = False) -> Path:
        """Write the run, atomically.

        Args:
            out: The folder.
            force: Replace a run that is there.

        Returns:
            The folder.
        """
        with write_folder(out, "run", force=force) as folder:
            for name, table in self.tables.items():
                pq.write_table(table, folder / f"{name}.parquet", compression="zstd")
            (folder / _WEIGHTS).write_bytes(safetensors.torch.save(self.weights))
            for name, content in self.files.items():
                (folder / name).write_bytes(content)
            if self.snapshot is not None:
                save(self.snapshot, folder / _SNAPSHOT)
            fields = {"record": asdict(self.record), "schema": self.schema and asdict(self.schema)}
            write_manifest(folder, "run", FORMAT_VERSION, fields)
        return as_path(out)

    def _overlap(self, graph: Graph) -> dict[str, int]:
        """Another split of the same nodes tests on labels that the model has learned."""
        tested = pa.array(graph.keys[graph.labelled(Split.TEST)], pa.string())
        count = pc.is_in(tested, self.tables["training_nodes"]["key"]).true_count
        return {"test_nodes_trained_on": count} if count and not self.record.all_labels else {}

    def _load(self, snapshot: Any) -> Snapshot:
        return load(snapshot)

    def _as_seen(self, graph: Graph) -> Graph:
        return fitting.train_on_all_labels(graph) if self.record.all_labels else graph

    def _model(self, named: ModelLike | None) -> type[Model]:
        record = self.record
        if named is not None:
            return find_model(named)
        if self.model is not None:
            return self.model
        if record.code == BUILT_IN or (self.schema is None and record.model in model_names()):
            return find_model(record.model)
        if record.model.startswith(PYG_PREFIX) and (stock := stock_pyg_model(record.model)):
            return stock
        raise InputError(
            f"This run's {record.model} is not built in. Name its class or file with `model`."
        )

    def _why_outdated(self, named: ModelLike | None) -> str | None:
        """Why the weights may not be given to the model's code as it is now, if they may not."""
        record, model = self.record, self._model(named)
        if model.name != record.model or (
            self.schema and is_built_in(model) != (record.code == BUILT_IN)
        ):
            origin = "the built-in" if record.code == BUILT_IN else "your own"
            raise InputError(
                f"The run was made by {origin} {record.model}. Name that with `model`."
            )
        if self.schema is None:
            return "The run was saved by noisygraph 0.1"
        if model is not self.model and (model.version, code_id(model)) != (
            record.version,
            record.code,
        ):
            return f"The code of {record.model} has changed since the run was trained"
        return None

    def _checkpoint(self, named: ModelLike | None) -> Checkpoint:
        reason, model = self._why_outdated(named), self._model(named)
        if reason or self.schema is None:
            raise InputError(
                f"{reason}, so its weights cannot be used: it has only its stored predictions, "
                f"for {self.record.snapshot}. Train it again."
            )
        settings = model.Settings.parse(self.record.settings)
        return Checkpoint(model, settings, self.record.seed, self.weights, self.schema)


def load_run(run: PathLike, cls: type[Run] = Run) -> Run:
    """Read a run's folder, checking its files against the manifest. No code is run."""
    folder = as_path(run)
    manifest = read_manifest(folder, "run", FORMAT_VERSION, editable=["predictions.csv"])
    files, schema = manifest["files"], manifest.get("schema")
    tables = {
        name: pq.ParquetFile(folder / f"{name}.parquet").read()
        for name in TABLES
        if f"{name}.parquet" in files
    }
    return cls(
        Record(**manifest["record"]),
        tables,
        safetensors.torch.load_file(folder / _WEIGHTS),
        schema and Schema(**schema),
        snapshot=load(folder / _SNAPSHOT) if f"{_SNAPSHOT}/{MANIFEST}" in files else None,
    )


def _notes(model: Model) -> dict[str, Any]:
    graph = model.graph
    used = model.reads_edge_weights or graph.weights_were_read
    ignored = graph.edge_weights is not None and not used
    return model.notes | ({"edge_weights": "not used by this model"} if ignored else {})
