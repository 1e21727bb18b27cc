"""From a snapshot and a model class to a fitted model."""

from collections.abc import Mapping

import torch
from torch import Tensor

from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.support.errors import InputError
from noisygraph.zoo.devices import seeded
from noisygraph.zoo.evaluator import observe, validator
from noisygraph.zoo.model import Model
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Training
from noisygraph.zoo.trainer import load_state


def fit(
    graph: Graph, model: type[Model], settings: Training, seed: int, device: torch.device
) -> Model:
    """Train a model on what it may see of `graph`."""
    check_task(graph, model)
    observed, labels = observe(graph, device)
    with seeded(seed, device), torch.enable_grad():
        fitted = model(settings)
        fitted.fit(observed, labels, validator(graph, observed))
    return fitted


def restore(
    graph: Graph,
    model: type[Model],
    settings: Training,
    seed: int,
    device: torch.device,
    state: Mapping[str, Tensor],
) -> Model:
    """The model that `fit` gave, from its saved parameters and buffers."""
    with seeded(seed, device):
        restored = model(settings)
        restored.prepare(*observe(graph, device))
    if differing := set(state) ^ set(restored.state_dict()):
        raise InputError(
            f"The saved weights do not fit {model.name}: {min(differing)} is in only one of them. "
            "Name the model that was trained, and create all of its networks in build()."
        )
    load_state(restored, state)
    return restored


def predict(model: Model, seed: int) -> Prediction:
    """A fitted model's prediction. The seed fixes that of a model that samples."""
    with seeded(seed, model.graph.device), torch.no_grad():
        prediction = model.predict()
    expected = (model.graph.num_nodes, model.graph.num_classes)
    if not isinstance(prediction, Prediction) or prediction.logits.shape != expected:
        raise InputError(f"{model.name} must return a Prediction with logits of shape {expected}.")
    if not prediction.logits.softmax(1).isfinite().all():
        raise InputError(f"{model.name} diverged. Lower lr, or scale the features down.")
    return prediction


def check_task(graph: Graph, model: type[Model]) -> None:
    """Refuse a graph that the model has nothing to learn from."""
    if graph.num_features == 0:
        raise InputError("The snapshot has no features. Build it with a feature or text column.")
    if graph.links is not None and not model.learns_embeddings:
        raise InputError(
            f"The snapshot has a link split, and {model.name} learns no node embeddings. "
            "Choose another model, or a snapshot with a node split."
        )
    if graph.links is None and len(graph.labelled(Split.TRAIN)) == 0:
        raise InputError(
            "The snapshot has no labelled training node. Build it with labels, or make a new "
            "split with `noisygraph split`."
        )
