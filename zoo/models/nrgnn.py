import copy
import math
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.functional import log_softmax, mean, softmax
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.candidates import (
    both_ways,
    heaviest_pairs,
    link_pattern,
    similar_pairs,
    unlinked,
)
from noisygraph.zoo.nn.edge_predictor import (
    GraphEdgePredictor,
    Negatives,
    Threshold,
    learned_edges,
    predicted_edges,
    survives,
)
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.prediction import EdgeScores, Prediction, Validator
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    Dropout,
    Epochs,
    LearningRate,
    PositiveCount,
    Preset,
    SearchSettings,
    Training,
    Weight,
    Width,
    authors_program,
)
from noisygraph.zoo.sparse import Normalised, Pattern, SparseMatrix
from noisygraph.zoo.trainer import Trainer

_BLOCK_ENTRIES = 1 << 20
_MOST_LINKS_BY_INDEX = 1000  # For longer lists, an index is slower than all the products.
_AUTHORS = {"epochs": 200, "lr": 0.001, "hidden": 16, "n_p": 50, "p_u": 0.8}
_AT_HIGH_DEGREE = {"epochs": 100, "lr": 0.01, "hidden": 64, "n_p": 10, "p_u": 1.0}


class Pass(NamedTuple):
    """A GCN's first layer, the graph that it runs on, and the embeddings behind that graph."""

    hidden: Tensor
    adjacency: Normalised
    z: Tensor


@torch.no_grad()
def strongest_links(
    z: Tensor, sources: Tensor, targets: Tensor, threshold: float, limit: int
) -> tuple[Pattern, bool]:
    """The edges source→target whose z_i·z_j survives, and whether any target had over `limit`.

    Such a target keeps its heaviest. Both lists are sorted, and the targets are among the sources.
    """
    counts = torch.zeros(len(z) + 1, dtype=torch.int32, device=z.device)
    columns, capped = [counts[:0]], False
    theirs, numbers = z[sources].T, sources.int()
    for block in targets.split(max(32, _BLOCK_ENTRIES // len(z))):
        scores = z[block] @ theirs
        scores.scatter_(1, torch.searchsorted(sources, block)[:, None], -torch.inf)
        kept = survives(scores, threshold)
        if limit < len(sources) and bool((kept.sum(1) > limit).any()):
            heaviest = scores.topk(limit, sorted=False).indices
            kept, capped = kept & torch.zeros_like(kept).scatter_(1, heaviest, True), True
        rows, found = kept.nonzero().T
        counts[block + 1] = torch.bincount(rows, minlength=len(block)).int()
        columns.append(numbers.index_select(0, found))
    return Pattern(counts.cumsum(0).int(), torch.cat(columns), (len(z), len(z))), capped


class NRGNN(Model):
    """A GCN on a graph with predicted edges from unlabelled nodes to labelled ones, and to the
    nodes that a second GCN, the miner, labels with confidence.

    With z the output of a third GCN, an added edge weighs z_i·z_j if that reaches τ. The miner's
    predictions π are frozen at its best validation score, and P holds the unlabelled nodes with
    max π_i > p_u. The loss is CE(classifier) + CE(miner) + α·L_rec + β·CE(π on P).

    Departures: each of the two sets of added edges is capped at `max_added_edges`, which Cora and
    Citeseer do not reach; the run's notes say when it was. The authors' validation labels
    are clean, and here they are as observed; with none, π is renewed every epoch. Three faults of
    their program are fixed: observed edges and self-loops are not candidates for links to
    labelled nodes, and an empty P adds no loss. Nodes with no positive similarity are not among
    the n_p candidates, non-edges are drawn in groups, and validation uses the graph from after the
    update. The defaults are their scripts', with 200 epochs. On a dense graph such as Photo, the
    edges added into P far outweigh the observed ones, and blur the classes. So above a mean degree
    of 16 the defaults are p_u = 1, which leaves P empty, and n_p = 10, with a GCN's width and
    learning rate for 100 epochs. The presets keep the authors' values.
    """

    version = 3
    citation = (
        "Dai, Aggarwal and Wang, NRGNN: Learning a Label Noise-Resistant Graph Neural Network on "
        "Sparsely and Noisily Labeled Graphs, KDD 2021"
    )
    addresses = ("labels", "scarce labels")
    cost = "O(N·|P|) time for |P| pseudo-labels; O(E + N·n_p + max_added_edges) memory"
    reconstructs_edges = True
    differentiable_in_edges = True
    graph_state = ("pseudo_labels",)
    presets = {
        "authors": authors_program(_AUTHORS),
        "cora-uniform": Preset(_AUTHORS | {"n_p": -1}),
        "cora-pair": Preset(_AUTHORS | {"n_p": -1, "alpha": 0.3}),
        "citeseer-uniform": Preset(_AUTHORS | {"n_p": -1, "alpha": 3}),
        "citeseer-pair": Preset(_AUTHORS | {"n_p": -1, "alpha": 3, "p_u": 0.7}),
        "noisygl-photo": Preset(_AUTHORS | {"hidden": 128}),
    }
    search_space = {
        **Model.search_space,
        "lr": (0.01, 0.005, 0.001, 0.0005),
        "alpha": (0.001, 0.01, 0.1, 1, 10),
        "beta": (0.001, 0.01, 0.1, 1, 10, 100),
        "hidden": (16, 64, 128),
        "n_p": (0, 10, 50),
        "p_u": (0.7, 0.8, 0.9, 1.0),
    }
    check_settings = {"epochs": 40, "lr": 0.01, "n_p": 5, "negatives": 10}

    class Settings(SearchSettings, Training):
        epochs: Auto[Epochs] = AUTO
        lr: Auto[LearningRate] = AUTO
        hidden: Auto[Width] = AUTO
        dropout: Dropout = 0.5
        n_p: Auto[Annotated[int, Field(ge=-1)]] = AUTO
        """The most similar training nodes that are candidate neighbours of each node; -1 is all."""
        p_u: Auto[Share] = AUTO
        """The miner's confidence above which a node gets a pseudo-label."""
        tau: Threshold = 0.1
        alpha: Weight = 0.03
        """The weight of the edge loss."""
        beta: Weight = 1.0
        """The weight of the loss on pseudo-labels."""
        negatives: Negatives = 50
        edge_hidden: Width = 64
        """The width of the edge network."""
        max_added_edges: PositiveCount = 12_000_000
        """The most edges added at training nodes, and the most into pseudo-labelled nodes."""

    settings: Settings
    best: Any
    pseudo_labels: Tensor
    """(N, C) π."""

    def auto_settings(self) -> Mapping[str, object]:
        return _AT_HIGH_DEGREE if self.graph.has_high_degree else _AUTHORS

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        self.predictor = GraphEdgePredictor(graph, settings.edge_hidden, settings.negatives)
        sizes = graph.num_features, settings.hidden, graph.num_classes
        self.miner, self.classifier = (TwoLayerGCN(*sizes, settings.dropout) for _ in range(2))
        # What gave π, kept so that it can give π on another graph.
        self.best = copy.deepcopy(nn.ModuleList([self.predictor, self.miner])).requires_grad_(False)
        self.pseudo_labels = nn.Buffer(torch.zeros(graph.num_nodes, graph.num_classes))
        self.unlabelled = (self.labels < 0).nonzero().squeeze(1)
        self.candidates = self.links_to_labelled()

    def links_to_labelled(self) -> Pattern:
        graph, settings = self.graph, self.settings
        nodes, labelled = np.arange(graph.num_nodes), self.labelled.cpu().numpy()
        wanted = len(labelled) if settings.n_p < 0 else min(settings.n_p, len(labelled))
        count = min(wanted, settings.max_added_edges // (2 * len(nodes)))
        if count < wanted:
            self.notes["n_p_capped_at"] = count
        if count < len(labelled):
            links = similar_pairs(
                graph, graph.features, nodes, labelled, count, self.neighbor_search(settings)
            )
        else:
            links = np.stack(np.meshgrid(nodes, labelled), axis=-1).reshape(-1, 2)
            links = links[links[:, 0] != links[:, 1]]
        return link_pattern(graph, both_ways(unlinked(graph, links)))

    def confident(self) -> Tensor:
        """P."""
        return self.unlabelled[self.pseudo_labels.amax(1)[self.unlabelled] > self.settings.p_u]

    def miner_pass(self, best: bool = False) -> Pass:
        predictor, miner = self.best if best else (self.predictor, self.miner)
        z = predictor(self.graph)
        added = predicted_edges(self.candidates, z, self.settings.tau, symmetric=True)
        adjacency = Normalised(self.graph.adjacency, added)
        return Pass(miner.hidden(self.graph.x, adjacency), adjacency, z)

    def classifier_pass(self, mining: Pass) -> Pass:
        adjacency, z, confident = mining.adjacency, mining.z, self.confident()
        if len(confident):
            adjacency = Normalised(*adjacency.edge_sets, self.links_to_confident(z, confident))
        return Pass(self.classifier.hidden(self.graph.x, adjacency), adjacency, z)

    def links_to_confident(self, z: Tensor, confident: Tensor) -> SparseMatrix:
        settings, search = self.settings, self.neighbor_search(self.settings)
        limit = settings.max_added_edges // len(confident)
        if search.is_exact(len(self.unlabelled)) or limit > _MOST_LINKS_BY_INDEX:
            links, capped = strongest_links(z, self.unlabelled, confident, settings.tau, limit)
            added = SparseMatrix(links, links.sddmm(z, z))
        else:
            arrays = (each.detach().cpu().numpy() for each in (z, confident, self.unlabelled))
            rows, targets, sources = arrays
            heaviest = heaviest_pairs(rows, targets, sources, limit, search)
            added = predicted_edges(link_pattern(self.graph, heaviest[:, ::-1]), z, settings.tau)
            capped = bool(added.pattern.offsets.diff().max() >= limit - 1)
        if capped:
            self.notes["added_edges_capped_at"] = settings.max_added_edges
        return added

    def encode(self) -> Pass:
        return self.classifier_pass(self.miner_pass())

    def forward(self, encoded: Pass) -> Prediction:
        logits = self.classifier.output(encoded.hidden, encoded.adjacency).logits
        return Prediction(logits, encoded.z)

    def joint_loss(self, mining: Pass, classifying: Pass) -> Tensor:
        settings, confident = self.settings, self.confident()
        mined = self.miner.output(mining.hidden, mining.adjacency).logits
        logits = self(classifying).logits
        agreement = self.pseudo_labels[confident] * log_softmax(logits.index_select(0, confident))
        return (
            self.supervised_loss(logits)
            + self.supervised_loss(mined)
            + settings.alpha * self.predictor.loss(self.graph, mining.z)
            - settings.beta * mean(agreement.sum(1))
        )

    @torch.no_grad()
    def mine(self, mining: Pass, validate: Validator | None, best: float) -> float:
        """Renew π if the miner beats its `best` score, and return the best score."""
        logits = self.miner.eval().output(mining.hidden, mining.adjacency).logits
        score = validate(Prediction(logits, mining.z)).value if validate else best
        if validate is None or score > best:
            self.pseudo_labels = softmax(logits).contiguous()
            self.best.load_state_dict(nn.ModuleList([self.predictor, self.miner]).state_dict())
        return max(score, best)

    @torch.no_grad()
    def adapt(self) -> None:
        mining, miner = self.miner_pass(best=True), self.best[1]
        logits = miner.output(mining.hidden, mining.adjacency).logits
        self.pseudo_labels = softmax(logits).contiguous()

    def learn(self, validate: Validator | None) -> None:
        trainer, optimizers, best = Trainer(self, validate), self.optimizers(), -math.inf
        mining = self.miner_pass()
        classifying = self.classifier_pass(mining)
        for _ in trainer:
            trainer.step(self.joint_loss(mining, classifying), *optimizers)
            del mining, classifying  # Two epochs' added edges need not be held at once.
            mining = self.miner_pass()
            best = self.mine(mining, trainer.validate, best)
            classifying = self.classifier_pass(mining)
            trainer.check(partial(self, classifying))

    def node_scores(self) -> dict[str, Tensor]:
        return {"miner_confidence": self.pseudo_labels.amax(1)}

    def edge_scores(self) -> EdgeScores:
        return learned_edges(self.graph, *self.encode().adjacency.edge_sets)
