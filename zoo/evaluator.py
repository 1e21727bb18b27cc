"""Scores. This is the only part of the zoo that sees test labels, test links and ground truth."""

import numpy as np
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Flags, Floats, Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph, HeldOutLinks, Split
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.zoo.functional import cross_entropy
from noisygraph.zoo.links import binary_loss, link_logits
from noisygraph.zoo.observed import Observed, Task
from noisygraph.zoo.prediction import Prediction, Score, Validator

Metrics = dict[str, float | None]


def observe(graph: Graph, device: torch.device) -> tuple[Observed, Tensor]:
    """What a model may see: the observed graph, and labels that are -1 off the training set."""
    task: Task = "nodes" if graph.links is None else "links"
    labels = np.where(graph.split == Split.TRAIN, graph.labels, UNKNOWN)
    observed = Observed(graph.features, graph.edges, max(graph.num_classes, 1), task, device)
    return observed, torch.as_tensor(labels, device=device)


def validator(graph: Graph, observed: Observed) -> Validator | None:
    """The callable that scores predictions on the validation set, if there is one."""
    if graph.links is not None:
        return _link_scorer(graph.links, Split.VAL, observed)
    nodes = torch.as_tensor(graph.labelled(Split.VAL), device=observed.device)
    labels = torch.as_tensor(graph.labels, device=observed.device)[nodes]

    def score(prediction: Prediction) -> Score:
        logits = prediction.logits.detach().index_select(0, nodes)
        correct = int((logits.argmax(1) == labels).sum())
        return Score(correct / len(nodes), cross_entropy(logits, labels).item())

    return score if len(nodes) else None


def evaluate(snapshot: Snapshot, observed: Observed, prediction: Prediction) -> Metrics:
    """The final scores. One that has no nodes or pairs to be measured on is None."""
    graph = snapshot.graph
    validate = validator(graph, observed)
    validation = validate(prediction).value if validate else None
    if graph.links is not None:
        test = _link_scorer(graph.links, Split.TEST, observed)
        return {"test_auc": test(prediction).value if test else None, "val_auc": validation}
    nodes = graph.labelled(Split.TEST)
    predicted, labels = prediction.logits.argmax(1).cpu().numpy()[nodes], graph.labels[nodes]
    correct = predicted == labels
    metrics = {
        "test_accuracy": share(correct),
        "test_macro_f1": macro_f1(predicted, labels) if len(nodes) else None,
        "val_accuracy": validation,
    }
    if snapshot.is_noisy:
        noisy_row, corrupted = (flags[nodes] for flags in _corrupted_nodes(snapshot))
        metrics["test_accuracy_corrupted"] = share(correct[corrupted])
        metrics["test_accuracy_untouched"] = share(correct[~corrupted])
        metrics["test_accuracy_noisy_features"] = share(correct[noisy_row])
        metrics["test_accuracy_clean_features"] = share(correct[~noisy_row])
    return metrics


def macro_f1(predicted: Ints, labels: Ints) -> float:
    """The mean F1 of the classes that are true or predicted for some node."""
    mentions = np.bincount(np.concatenate([predicted, labels]))
    hits = np.bincount(labels[predicted == labels], minlength=len(mentions))
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))


def auc(positive: Floats, negative: Floats) -> float:
    """The chance that a positive outscores a negative; a tie counts half."""
    negative = np.sort(negative)
    beaten = np.searchsorted(negative, positive) + np.searchsorted(negative, positive, "right")
    return float(beaten.mean() / (2 * len(negative)))


def _link_scorer(links: HeldOutLinks, part: Split, observed: Observed) -> Validator | None:
    chosen = links.split == part
    pairs = observed.pattern(links.pairs[chosen])
    is_edge = torch.as_tensor(links.is_edge[chosen])

    def score(prediction: Prediction) -> Score:
        if prediction.embedding is None:
            raise InputError("The model returned no embedding to score links by. Give it one.")
        logits = link_logits(prediction.embedding.detach(), pairs).cpu()
        positive, negative = logits[is_edge], logits[~is_edge]
        return Score(
            auc(positive.numpy(), negative.numpy()), binary_loss(positive, negative).item()
        )

    return score if is_edge.any() and not is_edge.all() else None


def _corrupted_nodes(snapshot: Snapshot) -> tuple[Flags, Flags]:
    """Nodes whose feature row is not the clean one, and those whose row or edges are not."""
    net = snapshot.net_change
    noisy_row = np.zeros(snapshot.graph.num_nodes, dtype=bool)
    noisy_row[net.feature_nodes] = True
    corrupted = noisy_row.copy()
    corrupted[net.added_edges] = corrupted[net.removed_edges] = True
    return noisy_row, corrupted


def share(flags: Flags) -> float | None:
    """The share of the flags that are set, or None if there are none to count."""
    return float(flags.mean()) if len(flags) else None
