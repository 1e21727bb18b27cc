from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.functional import log_softmax, mean, softmax, unit_rows
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import Linear, TwoLayerMLP
from noisygraph.zoo.nn.propagation import personalised_pagerank
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.prediction import EdgeScores, Prediction, Validator
from noisygraph.zoo.settings import (
    Count,
    Dropout,
    Epochs,
    LearningRate,
    PositiveCount,
    Range,
    Search,
    SearchSettings,
    Selection,
    Training,
    Weight,
    WeightDecay,
    Width,
)
from noisygraph.zoo.sparse import Normalised, Operator, SparseMatrix
from noisygraph.zoo.trainer import Trainer
from noisygraph.zoo.trust.edges import EdgeJudge
from noisygraph.zoo.trust.groundwork import Groundwork
from noisygraph.zoo.trust.labels import label_trust, own_targets, row_opinions

_HOPS, _SMOOTHING_HOPS = 12, 6
_INPUT_LENGTH = 4.0
_LEADING_AXES = 32
_SELF_LOOP = 0.5
_REFERENCE_LABELS = 250
_LINEAR = Training(epochs=80, lr=0.05)
_LINEAR_REFRESHES = range(20, 80, 10)
_NETWORK_REFRESHES = 10
_LARGEST_BATCH = 4096


class Sieve(Model):
    """Estimate how far to trust each feature row, edge and label, and learn from the graph as that
    trust weighs it. It is this project's own method, and is told neither the kind nor the rate of
    the noise.

    Each round judges the rows and edges against random decoys, diffuses the trusted rows along the
    trusted edges, and fits a linear classifier by class-balanced self-training. Its beliefs are
    more evidence for the next round, and after the last they start a small network's
    self-training. docs/sieve.md has the steps and where they fail.
    """

    addresses = ("features", "edges", "labels")
    cost = "O(E), and two searches for similar nodes"
    reconstructs_edges = True
    tied_to_graph = True
    search_space = {
        "weight_decay": Range(0.01, 0.3, log=True),
        "restart": Range(0.05, 0.3),
        "self_training": (0.0, 1.0, 2.0),
        "own_weight": (0.0, 0.3, 1.0),
    }
    check_settings = {"epochs": 30, "rounds": 1}

    class Settings(SearchSettings, Training):
        epochs: Epochs = 300
        """The network's updates, each on a sample of the nodes."""
        select: Selection = "last"
        lr: LearningRate = 0.02
        weight_decay: WeightDecay = 0.08
        """The classifiers' decay with 250 training labels. It falls with more."""
        search: Search = "auto"
        rounds: PositiveCount = 2
        """How often trust is estimated and the linear classifier fitted."""
        width: Width = 128
        """The dimensions that the features are reduced to."""
        hidden: Width = 128
        input_dropout: Dropout = 0.6
        """The dropout rate of the network's input."""
        linear_share: Share = 0.5
        """The linear classifier's share of the belief with 250 labels. It falls with more."""
        restart: Share = 0.08
        """The restart probability of the diffusion."""
        near_weight: Weight = 0.5
        """The weight of the rows after one hop, beside the diffused ones."""
        own_weight: Weight = 0.3
        """The weight of a node's own row, beside the diffused one."""
        k: Count = 5
        """The most similar trusted rows that each trusted row is joined to."""
        similar_weight: Weight = 0.06
        """The weight of those added edges."""
        self_training: Weight = 2.0
        """The weight of the loss on a classifier's own sharpened beliefs."""
        label_doubt: Share = 0.25
        """The prior chance that a training label says nothing about its node."""
        label_weight: Weight = 2.0
        """How strongly trusted labels pull the smoothed beliefs."""
        judge_rows: bool = True
        """Off trusts every feature row."""
        judge_edges: bool = True
        """Off trusts every edge."""

    settings: Settings
    inputs: Tensor
    row_trust: Tensor
    edge_trust: Tensor
    label_trust: Tensor

    def build(self) -> None:
        graph, settings, classes = self.graph, self.settings, self.graph.num_classes
        self.width = min(settings.width, graph.num_features)
        self.linear = Linear(3 * self.width, classes)
        self.network = TwoLayerMLP(
            3 * self.width, settings.hidden, classes, 0, settings.input_dropout
        )
        self.given = nn.functional.one_hot(self.targets, classes).float()
        self.shares = (self.given.sum(0) + 1) / (len(self.given) + classes)
        self.scarcity = min(_REFERENCE_LABELS / max(len(self.labelled), 1), 1)
        self.inputs = nn.Buffer(torch.zeros(0, 3 * self.width))
        self.row_trust = nn.Buffer(torch.ones(graph.num_nodes))
        self.edge_trust = nn.Buffer(torch.ones(len(graph.edges)))
        self.label_trust = nn.Buffer(torch.ones(len(self.labelled)))

    def groundwork(self) -> Groundwork:
        settings, search = self.settings, self.neighbor_search(self.settings)
        return Groundwork(self.graph, search, self.width, settings.k, settings.judge_rows)

    def learn(self, validate: Validator | None) -> None:
        self.sift(self.groundwork())
        self.fit_network(validate)

    def sift(self, ground: Groundwork) -> None:
        """The rounds, which leave the trust, the inputs and the linear classifier."""
        settings, lookalikes, rows = self.settings, ground.lookalikes, ground.rows
        self.row_trust, views, judge, beliefs = ground.prior, [rows], None, None
        for number in range(1, settings.rounds + 1):
            if beliefs is not None:
                views = [rows, row_opinions(rows, self.row_trust, beliefs, self.shares)]
            if settings.judge_rows:
                self.row_trust = lookalikes.row_trust(views, ground.prior, self.row_trust)
            if settings.judge_edges:
                discount = lookalikes.edge_discount(self.row_trust)
                judge = judge or EdgeJudge(self.graph, ground.scaled, self.row_trust, discount)
                self.judge_edges(judge, views, discount, beliefs)
            self.diffuse(rows * self.row_trust[:, None], ground.similar)
            self.fit_linear(f"round {number}")
            beliefs = self.linear_beliefs()

    def judge_edges(
        self, judge: EdgeJudge, views: list[Tensor], discount: Tensor, beliefs: Tensor | None
    ) -> None:
        trusted = [view * self.row_trust[:, None] for view in views]
        if beliefs is None:  # A first look, so that the neighbourhoods are already cleaner.
            judge.add_diffusion(trusted[0][:, -_LEADING_AXES:], discount)
            self.edge_trust = judge(trusted, discount).trust * discount
        else:
            labels = (self.given - self.shares) * self.label_pull()
            judge.add_diffusion(trusted[1].index_add(0, self.labelled, labels), self.edge_trust)
        trust, self.notes["edge_noise_share"] = judge(trusted, self.edge_trust)
        if beliefs is not None:
            agreement = self.graph.edge_pattern.sddmm(beliefs, beliefs / self.shares).sqrt()
            trust = trust * agreement / (trust * agreement + 1 - trust + 1e-6)
        self.edge_trust = trust * discount * judge.second_opinion(trusted, discount)

    def propagation(self, *added: SparseMatrix) -> Operator:
        """Squaring the trust keeps the many doubtful edges from outweighing the few sure ones."""
        edges = self.graph.weighted_edges(self.edge_trust.square())
        return Normalised(edges, *added, loop=_SELF_LOOP)

    def diffuse(self, own: Tensor, similar: SparseMatrix) -> None:
        settings = self.settings
        faint = SparseMatrix(similar.pattern, settings.similar_weight * similar.values, True)
        adjacency = self.propagation(faint)
        self.inputs = self.inputs[:0].clone()  # Frees the last round's.
        spread = unit_rows(personalised_pagerank(adjacency, own, _HOPS, settings.restart))
        near = unit_rows(adjacency @ own).mul_(settings.near_weight)
        self.inputs = torch.cat([spread, near, own.mul_(settings.own_weight)], 1).mul_(
            _INPUT_LENGTH
        )

    def fit_linear(self, stage: str) -> None:
        for parameter in self.linear.parameters():
            nn.init.zeros_(parameter)
        trainer, adam = (
            Trainer(self, None, _LINEAR, stage),
            Adam(self.linear.parameters(), _LINEAR.lr),
        )
        adjacency, own = self.propagation(), None
        for epoch in trainer:
            if epoch in _LINEAR_REFRESHES:
                beliefs = self.linear_beliefs()
                believed, by_chance = (
                    beliefs[self.labelled, self.targets],
                    self.shares[self.targets],
                )
                self.label_trust = label_trust(believed, by_chance, self.settings.label_doubt)
                own = own_targets(self.smoothed(beliefs, adjacency), self.shares)
            decay = self.scarcity**2 * self.decay(self.linear)
            trainer.step(self.sampled_loss(self.linear, own, _LARGEST_BATCH) + decay, adam)

    def fit_network(self, validate: Validator | None) -> None:
        settings, network, adjacency = self.settings, self.network, self.propagation()
        trainer, adam = Trainer(self, validate), Adam(network.parameters(), settings.lr)
        batch = min(max(self.graph.num_nodes // 12, 200), _LARGEST_BATCH)
        for epoch in trainer:
            if epoch % max(settings.epochs // _NETWORK_REFRESHES, 20) == 0:
                beliefs = self.network_beliefs() if epoch else self.linear_beliefs()
                own = own_targets(self.smoothed(beliefs, adjacency), self.shares)
            adam.param_groups[0]["lr"] = settings.lr * min(1, 2 * (1 - epoch / settings.epochs))
            loss = self.sampled_loss(lambda inputs: network.train()(inputs).logits, own, batch)
            trainer.step(loss + self.scarcity**3 * self.decay(network.first, network.second), adam)
            trainer.check(self.predict)

    def sampled_loss(
        self, classify: Callable[[Tensor], Tensor], own: Tensor | None, batch: int
    ) -> Tensor:
        """Cross-entropy against trusted labels and `own` targets, each on up to `batch` nodes."""
        chosen = _sample(len(self.labelled), batch, self.graph.device)
        weights = self.label_trust[chosen] / (len(chosen) * mean(self.label_trust).clamp_min(1e-9))
        nodes, targets = self.labelled[chosen], self.given[chosen] * weights[:, None]
        if own is not None:
            others = _sample(len(own), batch, own.device)
            nodes = torch.cat([nodes, others])
            targets = torch.cat(
                [targets, own[others] * (self.settings.self_training / len(others))]
            )
        return -(targets * log_softmax(classify(self.inputs.index_select(0, nodes)))).sum()

    def decay(self, *layers: Linear) -> Tensor:
        squares = torch.stack([layer.weight.square().sum() for layer in layers])
        return self.settings.weight_decay / 2 * squares.sum()

    @torch.no_grad()
    def linear_beliefs(self) -> Tensor:
        return softmax(self.linear(self.inputs))

    @torch.no_grad()
    def network_beliefs(self) -> Tensor:
        return softmax(self.network.eval()(self.inputs).logits)

    def label_pull(self) -> Tensor:
        return self.settings.label_weight * self.label_trust[:, None]

    def smoothed(self, beliefs: Tensor, adjacency: Operator) -> Tensor:
        """(N, C) Probabilities: the beliefs and the trusted labels, spread along trusted edges."""
        start = beliefs.contiguous().index_add(0, self.labelled, self.given * self.label_pull())
        spread = personalised_pagerank(adjacency, start, _SMOOTHING_HOPS, alpha=0.5)
        return spread / spread.sum(1, keepdim=True)

    @torch.no_grad()
    def predict(self) -> Prediction:
        share = self.settings.linear_share * self.scarcity**2
        beliefs = self.network_beliefs().lerp(self.linear_beliefs(), share)
        smoothed = self.smoothed(beliefs, self.propagation())
        return Prediction(smoothed.clamp_min(1e-30).log(), self.inputs)

    def node_scores(self) -> Mapping[str, Tensor]:
        unknown = torch.full_like(self.row_trust, torch.nan)
        labels = unknown.index_copy(0, self.labelled, self.label_trust)
        return {"row_trust": self.row_trust, "label_trust": labels}

    def edge_scores(self) -> EdgeScores:
        edges = self.graph.edge_pattern
        return EdgeScores(edges.rows, edges.columns, {"trust": self.edge_trust})


def _sample(size: int, count: int, device: torch.device) -> Tensor:
    """`count` random numbers below `size`, or all of them if there are no more."""
    if size <= count:
        return torch.arange(size, device=device)
    return torch.randint(size, (count,), device=device)
