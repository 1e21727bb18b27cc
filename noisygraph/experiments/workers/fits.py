"""A fit for a search, which sees no test data; a fit for a table; and a later test of that fit."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from noisygraph.experiments.folder import write_whole
from noisygraph.experiments.predictions import Predictions
from noisygraph.experiments.records import Outcome
from noisygraph.experiments.search import SCORE, Pruned, Pruner
from noisygraph.experiments.workers.summaries import histograms_by_cause, summarise_curve
from noisygraph.noisegen.realised import realised_noise
from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.zoo import fitting
from noisygraph.zoo.checkpoint import Checkpoint, Schema
from noisygraph.zoo.devices import seeded
from noisygraph.zoo.evaluator import evaluate, validator
from noisygraph.zoo.links import link_logits
from noisygraph.zoo.model import Model
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.runs import fit_and_score
from noisygraph.zoo.settings import Training


def require_validation_set(graph: Graph) -> None:
    parts = graph.split[graph.labelled(*Split)] if graph.links is None else graph.links.split
    if Split.VAL not in parts:
        raise InputError(
            "The snapshot has no validation set, and tuning never looks at test data. "
            "Make one with a new split, such as 1:1:8."
        )


def validation_fit(
    graph: Graph,
    model: type[Model],
    settings: Training,
    seed: int,
    device: torch.device,
    earlier_curves: list[dict[int, float]] | None = None,
) -> Outcome:
    """Fit, and score on the validation set. With `earlier_curves`, the fit may be pruned."""
    require_validation_set(graph)
    graph = fitting.visible(graph)
    pruner = None if earlier_curves is None else Pruner(earlier_curves)
    start = time.perf_counter()
    try:
        fitted = fitting.fit(graph, model, settings, seed, device, pruner)
    except Pruned as pruned:
        outcome = Outcome(status="pruned", metrics={SCORE: pruned.best})
    else:
        validate = validator(graph, fitted.graph)
        score = validate(fitting.predict(fitted, seed)).value if validate else None
        outcome = Outcome(status="done", metrics={SCORE: score})
    seconds, curve = time.perf_counter() - start, pruner.best_so_far if pruner else {}
    return replace(outcome, model=model.name, fit_seconds=seconds, best_so_far=curve)


def scored_fit(
    snapshot: Snapshot,
    model: type[Model],
    settings: Training,
    seed: int,
    device: torch.device,
    predictions: Path,
    weights: Path | None,
) -> Outcome:
    """Fit and evaluate. The weights are kept only if a file is given for them."""
    record, fitted, prediction = fit_and_score(snapshot, model, settings, seed, device)
    if weights is not None:
        _save_checkpoint(Checkpoint.of(snapshot.graph, fitted, seed), weights)
    outcome = Outcome(status="done", curve=summarise_curve(fitted.curve), **vars(record))
    return _completed(outcome, snapshot, fitted, prediction, predictions)


def scored_test(snapshot: Snapshot, fitted: Model, seed: int, predictions: Path) -> Outcome:
    """Evaluate a model that was fitted on another graph."""
    prediction = fitting.predict(fitted, seed)
    metrics = evaluate(snapshot, fitted.graph, prediction)
    outcome = Outcome(
        status="done", model=fitted.name, seed=seed, metrics=metrics, notes=fitted.notes
    )
    return _completed(outcome, snapshot, fitted, prediction, predictions)


def load_checkpoint(file: Path, model: type[Model], settings: Training, seed: int) -> Checkpoint:
    with safetensors.safe_open(file, "pt") as stored:
        schema = TypeAdapter(Schema).validate_json(stored.metadata()["schema"])
    return Checkpoint(model, settings, seed, safetensors.torch.load_file(file), schema)


def _save_checkpoint(checkpoint: Checkpoint, file: Path) -> None:
    state = {name: value.cpu().contiguous() for name, value in checkpoint.state.items()}
    schema = TypeAdapter(Schema).dump_json(checkpoint.schema).decode()
    write_whole(file, safetensors.torch.save(state, {"schema": schema}))


def _completed(
    outcome: Outcome, snapshot: Snapshot, fitted: Model, prediction: Prediction, file: Path
) -> Outcome:
    """Save the test predictions, and add what the noise changed and the model made of the edges."""
    _test_predictions(snapshot.graph, fitted, prediction).save(file)
    with seeded(outcome.seed, fitted.graph.device), torch.no_grad():
        edge_scores = fitted.eval().edge_scores()
    return replace(
        outcome,
        device=fitted.graph.device.type,
        notes=to_jsonable_python(outcome.notes, fallback=str),
        realised=realised_noise(snapshot),
        edge_scores=histograms_by_cause(snapshot, edge_scores) if edge_scores else [],
    )


def _test_predictions(graph: Graph, fitted: Model, prediction: Prediction) -> Predictions:
    if graph.links is None or prediction.embedding is None:
        nodes = graph.labelled(Split.TEST)
        logits = prediction.logits.detach().float().cpu().numpy()[nodes]
        return Predictions(graph.labels[nodes], logits, graph.class_names)
    tested = graph.links.split == Split.TEST
    pairs = fitted.graph.pattern(graph.links.pairs[tested])
    scores = link_logits(prediction.embedding.detach(), pairs).cpu().numpy()
    logits = np.stack([np.zeros_like(scores), scores], axis=1)
    return Predictions(graph.links.is_edge[tested].astype(np.int64), logits, ("no edge", "edge"))
