"""Scores. This is the only part of the zoo that sees test labels, test links and ground truth."""

import numpy as np
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Flags
from noisygraph.snapshots.graph import UNKNOWN, Graph, HeldOutLinks, Split
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.zoo.conditioning import Conditioning
from noisygraph.zoo.functional import cross_entropy
from noisygraph.zoo.links import binary_loss, link_logits
from noisygraph.zoo.metrics import MEASURES, auc, share
from noisygraph.zoo.observed import Observed, Task
from noisygraph.zoo.prediction import Prediction, Score, Validator
from noisygraph.zoo.record import Metrics


def observe(
    graph: Graph, device: torch.device, conditioning: Conditioning | None = None
) -> tuple[Observed, Tensor]:
    """What a model may see: the observed graph, and labels that are -1 off the training set."""
    task: Task = "nodes" if graph.links is None else "links"
    labels = np.where(graph.split == Split.TRAIN, graph.labels, UNKNOWN)
    classes, weights = max(graph.num_classes, 1), graph.edge_weights
    validated = graph.labelled(Split.VAL) if task == "nodes" else None
    observed = Observed(
        graph.feature_blocks, graph.edges, classes, task, device, weights, conditioning, validated
    )
    return observed, torch.as_tensor(labels, device=device)


def validator(graph: Graph, observed: Observed) -> Validator | None:
    """The callable that scores predictions on the validation set, if there is one."""
    if graph.links is not None:
        return _link_scorer(graph.links, Split.VAL, observed)
    nodes = torch.as_tensor(graph.labelled(Split.VAL), device=observed.device)
    labels = torch.as_tensor(graph.labels, device=observed.device)[nodes]

    def score(prediction: Prediction) -> Score:
        logits = prediction.logits.detach().index_select(0, nodes)
        both = (logits.argmax(1) == labels).sum(), cross_entropy(logits, labels)
        correct, loss = torch.stack([each.float() for each in both]).tolist()  # One wait on a GPU.
        return Score(correct / len(nodes), loss)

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
    logits = prediction.logits.detach().cpu()[nodes]
    probabilities, labels = logits.double().softmax(1).numpy(), graph.labels[nodes]
    correct = probabilities.argmax(1) == labels
    metrics = {f"test_{name}": measure(probabilities, labels) for name, measure in MEASURES.items()}
    metrics["val_accuracy"] = validation
    if snapshot.is_noisy:
        noisy_row, corrupted = (flags[nodes] for flags in _corrupted_nodes(snapshot))
        metrics["test_accuracy_corrupted"] = share(correct[corrupted])
        metrics["test_accuracy_untouched"] = share(correct[~corrupted])
        metrics["test_accuracy_noisy_features"] = share(correct[noisy_row])
        metrics["test_accuracy_clean_features"] = share(correct[~noisy_row])
    return metrics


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
