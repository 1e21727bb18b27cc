"""From a snapshot and a model class to a fitted model."""

from collections.abc import Callable

import numpy as np
import torch

from noisygraph.snapshots.graph import UNKNOWN, Graph, Split
from noisygraph.snapshots.support.errors import InputError
from noisygraph.zoo.checkpoint import Checkpoint, require_transferable
from noisygraph.zoo.conditioning import Conditioning
from noisygraph.zoo.devices import seeded
from noisygraph.zoo.evaluator import observe, validator
from noisygraph.zoo.model import Model
from noisygraph.zoo.prediction import Prediction, Score, Validator
from noisygraph.zoo.settings import Training


def fit(
    graph: Graph,
    model: type[Model],
    settings: Training,
    seed: int,
    device: torch.device,
    on_validation: Callable[[Score], None] | None = None,
) -> Model:
    """Train a model on what it may see of `graph`. `on_validation` gets each validation score.

    With an inductive split it trains without the test nodes, and is then moved to the whole graph.
    """
    if (seen := visible(graph)) is not graph:
        require_transferable(model)
        return transfer(fit(seen, model, settings, seed, device, on_validation), seen, graph, seed)
    check_task(graph, model)
    conditioning = Conditioning.fit(graph) if settings.conditioning else None
    observed, labels = observe(graph, device, conditioning)
    validate = validator(graph, observed)
    if validate and on_validation:
        validate = _reporting(validate, on_validation)
    with seeded(seed, device), torch.enable_grad():
        fitted = model(settings)
        fitted.fit(observed, labels, validate)
    return fitted


def transfer(fitted: Model, trained: Graph, other: Graph, seed: int) -> Model:
    """A model that was fitted on `trained`, rebuilt on `other`. `fitted` stays as it is."""
    moved = Checkpoint.of(trained, fitted, seed).transfer(other, fitted.graph.device)
    moved.curve, moved.notes = fitted.curve, fitted.notes | moved.notes
    return moved


def visible(graph: Graph) -> Graph:
    """The graph that a model is fitted on: less its test nodes if the split is inductive."""
    if not graph.inductive:
        return graph
    return graph.subgraph(np.flatnonzero(graph.split != Split.TEST)).replace(inductive=False)


def train_on_all_labels(graph: Graph) -> Graph:
    """The graph with every known label as a training label, and nothing held out."""
    split = np.where(graph.labels == UNKNOWN, Split.NONE, Split.TRAIN)
    return graph.replace(split=split, links=None)


def _reporting(validate: Validator, report: Callable[[Score], None]) -> Validator:
    def score(prediction: Prediction) -> Score:
        report(result := validate(prediction))
        return result

    return score


def predict(model: Model, seed: int) -> Prediction:
    """A fitted model's prediction. The seed fixes that of a model that samples."""
    with seeded(seed, model.graph.device), torch.no_grad():
        prediction = model.predict()
    expected = (model.graph.num_nodes, model.graph.num_classes)
    if not isinstance(prediction, Prediction) or prediction.logits.shape != expected:
        raise InputError(f"{model.name} must return a Prediction with logits of shape {expected}.")
    if not prediction.logits.softmax(1).isfinite().all():
        raise InputError(f"{model.name} diverged. Lower `lr`.")
    return prediction


def check_task(graph: Graph, model: type[Model]) -> None:
    """Refuse a graph that the model has nothing to learn from."""
    if graph.num_features == 0 and model.needs_features:
        raise InputError(
            f"The snapshot has no features, and {model.name} needs some. Build it with a feature "
            "or text column, or choose a model that needs none, such as label-propagation."
        )
    if graph.links is not None and not model.learns_embeddings:
        raise InputError(
            f"The snapshot has a link split, and {model.name} learns no node embeddings. "
            "Choose another model, or a snapshot with a node split."
        )
    if graph.links is None and model.needs_labels and len(graph.labelled(Split.TRAIN)) == 0:
        raise InputError(
            "The snapshot has no labelled training node. Build it with labels, or make a new "
            "split with `noisygraph split`."
        )
