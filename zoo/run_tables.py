"""The tables of a run. They name nodes by the user's keys."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from noisygraph.snapshots.graph import Graph, Split
from noisygraph.zoo.devices import seeded
from noisygraph.zoo.model import Model
from noisygraph.zoo.prediction import Prediction

TABLES = ("predictions", "curve", "node_scores", "edge_scores", "training_nodes")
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


def tables_of(graph: Graph, model: Model, prediction: Prediction, seed: int) -> dict[str, pa.Table]:
    """Those of `TABLES` that a fitted model has, by name."""
    keys = pa.array(graph.keys, pa.string())
    tables = {
        "predictions": prediction_table(graph, prediction),
        "training_nodes": pa.table({"key": keys.take(graph.labelled(Split.TRAIN))}),
        "curve": pa.Table.from_pylist([vars(epoch) for epoch in model.curve], _CURVE),
    }
    with seeded(seed, model.graph.device), torch.no_grad():
        nodes, edges = model.eval().node_scores(), model.edge_scores()
    if nodes:
        scores = {name: _numpy(values) for name, values in nodes.items()}
        tables["node_scores"] = pa.table({"key": keys, **scores})
    if edges:
        scores = {name: _numpy(values) for name, values in edges.scores.items()}
        source, target = (keys.take(_numpy(end)) for end in (edges.source, edges.target))
        tables["edge_scores"] = pa.table({"source": source, "target": target, **scores})
    return tables


def prediction_table(graph: Graph, prediction: Prediction) -> pa.Table:
    """Each node's key, predicted class and probability of every class."""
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
