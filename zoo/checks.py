"""The contract, as checks that any model can run. They use small simulated graphs."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import as_rows, scale_rows
from noisygraph.snapshots.graph import UNKNOWN, Graph, HeldOutLinks, Split
from noisygraph.snapshots.planted import planted
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splits import split_by_ratio
from noisygraph.zoo import fitting
from noisygraph.zoo.devices import seeded
from noisygraph.zoo.model import Model, TiedToGraphError
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.record import Record
from noisygraph.zoo.registry import make_settings
from noisygraph.zoo.runs import Run, fit_and_score, load_run
from noisygraph.zoo.settings import Range, Training

_BRIEF_EPOCHS = 4


class ContractError(Exception):
    """A model broke the contract."""


@dataclass
class Subject:
    """The model under test, with the settings that it should learn by."""

    model: type[Model]
    settings: Training

    @cached_property
    def graph(self) -> Graph:
        graph = _evenly_split(nodes=150, edges=600, features=40)
        split = graph.split.copy()
        split[np.flatnonzero(split == Split.TEST)[:10]] = Split.NONE
        return graph.replace(split=split)

    @cached_property
    def brief_fit(self) -> tuple[Record, Model, Prediction]:
        return self.fit(self.graph)

    def probabilities_on(self, graph: Graph, seed: int = 0) -> Tensor:
        """The brief fit's prediction on another graph."""
        moved = fitting.transfer(self.brief_fit[1], self.graph, graph, seed)
        return fitting.predict(moved, seed).logits.softmax(1)

    def fit(self, graph: Graph, brief: bool = True) -> tuple[Record, Model, Prediction]:
        short = {"epochs": _BRIEF_EPOCHS, "patience": 0} if brief else {}
        settings = self.settings.model_copy(update=short)
        return fit_and_score(_snapshot(graph), self.model, settings, 0, torch.device("cpu"))


Check = Callable[[Subject], None]
CHECKS: dict[str, Check] = {}


def _check(function: Check) -> Check:
    CHECKS[function.__name__] = function
    return function


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ContractError(otherwise)


def _snapshot(graph: Graph) -> Snapshot:
    return Snapshot(graph, planted(nodes=3).provenance)


@_check
def declares_valid_presets_and_search_space(subject: Subject) -> None:
    for preset in subject.model.presets:
        make_settings(subject.model, {"preset": preset})
    for name, values in subject.model.search_space.items():
        for value in (values.low, values.high) if isinstance(values, Range) else values:
            make_settings(subject.model, {name: value})


@_check
def learns_a_planted_graph(subject: Subject) -> None:
    _require_learning(subject, subject.graph)


@_check
def learns_a_dense_graph(subject: Subject) -> None:
    """Like a co-purchase graph: 30 neighbours a node, and long rows of mostly common words."""
    graph, rng = _evenly_split(nodes=240, edges=3600, homophily=0.6), np.random.default_rng(0)
    topics = rng.random((graph.num_classes, 400)) < 0.1
    chances = 0.7 * rng.random(400) + 0.3 * topics[graph.labels]
    words = rng.random(chances.shape) < chances * rng.uniform(0.6, 1.4, (graph.num_nodes, 1))
    _require_learning(subject, graph.replace(features=as_rows(words)))


@_check
def learns_signed_embeddings(subject: Subject) -> None:
    """Like a text encoder's: rows of length 1 that all point much the same way."""
    graph = _evenly_split(nodes=150, edges=600, features=32, words=0)
    rows = graph.features.toarray() + 5 * np.random.default_rng(0).standard_normal(32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    _require_learning(subject, graph.replace(features=as_rows(rows)))


@_check
def runs_the_epochs_asked_for(subject: Subject) -> None:
    record, model, _ = subject.brief_fit
    _require(not model.curve or record.epochs == _BRIEF_EPOCHS, f"it ran {record.epochs} epochs")


@_check
def repeats_with_the_same_seed(subject: Subject) -> None:
    first = subject.brief_fit[2].logits
    with torch.random.fork_rng(devices=[]):
        torch.rand(1)  # The caller's random state must not matter.
        second = subject.fit(subject.graph)[2].logits
    _require(torch.equal(first, second), "two fits with one seed differ")


@_check
def ignores_test_labels(subject: Subject) -> None:
    graph = subject.graph
    hidden = np.isin(graph.split, (Split.TEST, Split.NONE))
    labels = np.where(hidden, (graph.labels + 1) % graph.num_classes, graph.labels)
    changed = subject.fit(graph.replace(labels=labels))[2].logits
    _require(torch.equal(subject.brief_fit[2].logits, changed), "test labels change predictions")


@_check
def reloads_to_the_same_predictions(subject: Subject) -> None:
    run = Run.of(subject.graph, *subject.brief_fit)
    with tempfile.TemporaryDirectory() as scratch:
        loaded = load_run(run.save(Path(scratch, "run")))
        again = loaded.predict(_snapshot(subject.graph), model=subject.model, device="cpu")
    before, after = (frame.filter(regex="^p_") for frame in (run.predictions, again))
    _require(np.allclose(before, after, atol=1e-5), "the reloaded model predicts otherwise")


@_check
def predicts_alike_on_a_permuted_graph(subject: Subject) -> None:
    graph = subject.graph
    order = np.random.default_rng(0).permutation(graph.num_nodes)
    permuted = graph.replace(
        keys=graph.keys[order],
        features=graph.features[order],
        edges=pairs.as_set(order.argsort()[graph.edges]),
        labels=graph.labels[order],
        split=graph.split[order],
    )
    with suppress(TiedToGraphError):  # A refusal keeps the contract.
        gap = subject.probabilities_on(permuted) - subject.brief_fit[2].logits.softmax(1)[order]
        sampling = subject.probabilities_on(graph, 1) - subject.probabilities_on(graph, 2)
        _require(
            gap.abs().mean() <= 1e-6 + 4 * sampling.abs().mean(),
            "the predictions do not follow the nodes: declare `graph_state` or `tied_to_graph`",
        )


@_check
def predicts_on_a_new_graph_without_labels(subject: Subject) -> None:
    graph = planted(nodes=60, edges=100, features=subject.graph.num_features, seed=1).graph
    with suppress(TiedToGraphError):
        subject.probabilities_on(graph.replace(labels=np.full(graph.num_nodes, UNKNOWN)))


@_check
def uses_edge_weights_or_says_so(subject: Subject) -> None:
    weights = np.logspace(-5, 2, subject.graph.num_edges, dtype=np.float32)
    weights = np.random.default_rng(0).permutation(weights)
    record, _, prediction = subject.fit(subject.graph.replace(edge_weights=weights))
    ignored = torch.equal(prediction.logits, subject.brief_fit[2].logits)
    _require(ignored == ("edge_weights" in record.notes), "set `reads_edge_weights` to the truth")


@_check
def is_differentiable_in_the_edges_if_it_says_so(subject: Subject) -> None:
    _, model, prediction = subject.brief_fit
    if not model.differentiable_in_edges:
        return
    graph = subject.graph
    absent = pairs.sample_absent(graph.edges, graph.num_nodes, 200, np.random.default_rng(0))
    edges = pairs.union(graph.edges, absent)
    weights = torch.as_tensor(pairs.contains(graph.edges, edges)).float().requires_grad_()
    with seeded(0, model.graph.device):
        logits = model.logits_on(edges, weights)
    same = torch.allclose(logits.softmax(1), prediction.logits.softmax(1), atol=1e-3)
    _require(same, "edges of weight 0 change the logits")
    (slopes,) = torch.autograd.grad(logits.square().sum(), weights, allow_unused=True)
    _require(slopes is not None and slopes.isfinite().all(), "the edges get no gradient")


@_check
def handles_isolated_nodes_and_empty_rows(subject: Subject) -> None:
    graph = subject.graph
    nodes = np.arange(graph.num_nodes)
    features = as_rows(scale_rows(graph.features, (nodes % 5 > 0).astype(np.float32)))
    _fit_finite(
        subject, graph.replace(features=features, edges=graph.edges[graph.edges[:, 0] > 20])
    )


@_check
def handles_a_graph_without_edges(subject: Subject) -> None:
    _fit_finite(subject, subject.graph.replace(edges=subject.graph.edges[:0]))


@_check
def handles_a_class_missing_from_training(subject: Subject) -> None:
    graph = subject.graph
    missing = (graph.split == Split.TRAIN) & (graph.labels == graph.num_classes - 1)
    _fit_finite(subject, graph.replace(labels=np.where(missing, UNKNOWN, graph.labels)))


@_check
def handles_two_classes_and_few_nodes(subject: Subject) -> None:
    _fit_finite(subject, planted(nodes=20, edges=40, features=12, classes=2, words=4).graph)


@_check
def handles_real_valued_features(subject: Subject) -> None:
    _fit_finite(subject, planted(nodes=100, edges=300, features=16, words=0).graph)


@_check
def handles_no_features_if_it_needs_none(subject: Subject) -> None:
    if not subject.model.needs_features:
        _fit_finite(subject, subject.graph.replace(features=subject.graph.features[:, :0]))


@_check
def trains_without_a_validation_set(subject: Subject) -> None:
    split = subject.graph.split
    _fit_finite(
        subject, subject.graph.replace(split=np.where(split == Split.VAL, Split.TEST, split))
    )


@_check
def ignores_test_links(subject: Subject) -> None:
    if not subject.model.learns_embeddings or subject.brief_fit[2].embedding is None:
        return
    graph, rng = subject.graph, np.random.default_rng(0)
    edges, non_edges = graph.edges[::5], pairs.sample_absent(graph.edges, graph.num_nodes, 120, rng)
    held_out = pairs.union(edges, non_edges)
    is_edge, third = pairs.contains(edges, held_out), np.arange(len(held_out)) % 3
    embeddings = []
    for tested in (1, 2):
        used = np.isin(third, (0, tested))
        split = np.where(third[used] == 0, Split.VAL, Split.TEST)
        links = HeldOutLinks(held_out[used], split, is_edge[used])
        linked = graph.replace(edges=pairs.difference(graph.edges, edges), links=links)
        embeddings.append(_fit_finite(subject, linked).embedding)
    first, second = embeddings
    same = first is not None and second is not None and torch.equal(first, second)
    _require(same, "test links change the embeddings")


def _evenly_split(**shape: Any) -> Graph:
    graph = planted(**shape).graph
    return graph.replace(split=split_by_ratio(graph.labels, np.random.default_rng(0), (2, 2, 6)))


def _require_learning(subject: Subject, graph: Graph) -> None:
    accuracy = subject.fit(graph, brief=False)[0].metrics["test_accuracy"] or 0
    _require(accuracy >= 0.7, f"test accuracy is {accuracy:.2f} where chance is 0.33")


def _fit_finite(subject: Subject, graph: Graph) -> Prediction:
    _, model, prediction = subject.fit(graph)
    # Selection could hide a divergence behind the one good epoch before it.
    losses = [loss for row in model.curve for loss in (row.loss, row.val_loss) if loss is not None]
    _require(np.isfinite(losses).all(), "a loss is not finite")
    return prediction
