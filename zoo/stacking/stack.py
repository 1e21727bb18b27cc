"""From the trusted graph to calibrated classes: the views, their vote, and its correction."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from noisygraph.snapshots.support.memory import require_memory
from noisygraph.zoo.functional import softmax, unit_rows
from noisygraph.zoo.prediction import Prediction, Validator
from noisygraph.zoo.settings import Training
from noisygraph.zoo.stacking.corrector import Corrector
from noisygraph.zoo.stacking.folds import Folds, normalised
from noisygraph.zoo.stacking.neighbourhoods import Neighbourhoods, Scales
from noisygraph.zoo.stacking.ridge import Ridge
from noisygraph.zoo.stacking.self_training import BLOCK_ROWS, Classifier, SelfTraining
from noisygraph.zoo.stacking.settings import SieveSettings
from noisygraph.zoo.stacking.trusted_graph import TrustedGraph
from noisygraph.zoo.stacking.views import RIDGE_GAIN, SimpleViews, ridge_accuracy
from noisygraph.zoo.stacking.vote import Likelihood, Views, Vote, calibrated, graph_shares
from noisygraph.zoo.trainer import Trainable, Trainer

_MOST_ENTRIES = 10**8  # Of one view. Above it, a single fold is hidden.
_TENSORS_AT_ONCE = 22
_LINEAR = Training(epochs=80)
_LABELS_FOR_CORRECTOR = 100
_INPUT_LENGTH = 4.0
_USUAL_EDGE_NOISE, _LABELS_PER_WRONG_NODE = 0.05, 0.75
_MAIN_WITHOUT_EDGES = {"features": 0.5, "network": 0.5}
_MAIN_SIMPLE = {"features": 0.5, "neighbours' features": 0.25, "propagated labels": 0.25}
_NARROW_FEATURES = 16
_MAIN_NARROW = {"smoothed": 0.7, "links": 0.15, "propagated labels": 0.3}
_MAIN_WITHOUT_FEATURES = {"links": 0.5, "propagated labels": 0.5}


class Stack(nn.Module):
    """It is fitted on all copies of the labels, and predicts from the last."""

    label_shares: Tensor
    """(C,) The classes' shares of the training labels."""
    shares: Tensor
    """(C,) Their estimated shares of the graph."""
    had_edges: Tensor
    linear_share: Tensor
    correction: Tensor
    """How much of the corrector's change is taken, from 0 to 1."""
    temperatures: Tensor
    """That of the nodes with edges, and that of those without."""

    def __init__(self, settings: SieveSettings) -> None:
        super().__init__()
        self.settings, self.views = settings, SimpleViews()
        self.linear, self.network = Classifier(), Classifier()
        self.vote, self.vote_without_edges = Vote(), Vote()
        self.scales, self.corrector = Scales(), Corrector()
        self.label_shares, self.shares = nn.Buffer(torch.zeros(0)), nn.Buffer(torch.zeros(0))
        self.linear_share, self.correction = nn.Buffer(torch.zeros(())), nn.Buffer(torch.zeros(()))
        self.temperatures = nn.Buffer(torch.zeros(2, 2))
        self.had_edges = nn.Buffer(torch.tensor(True))
        self.notes: dict[str, str | float] = {}

    @property
    def is_fitted(self) -> bool:
        return len(self.shares) > 0

    def deal(self, labels: Tensor, classes: int) -> Folds:
        """The folds for a fit. One that would not fit in memory is refused."""
        count, entries = self.settings.folds, len(labels) * classes
        hidden = count if entries * (count + 1) <= _MOST_ENTRIES else 1
        if labels.is_cpu:
            job = f"Sieve on {len(labels):,} nodes in {classes:,} classes"
            fix = "Use fewer classes, such as a higher level of the categories."
            require_memory(4 * _TENSORS_AT_ONCE * entries * (hidden + 1), job, fix)
        return Folds.deal(labels, classes, count, hidden)

    def fit(
        self,
        model: Trainable,
        graph: TrustedGraph,
        diffused: Tensor,
        folds: Folds,
        prior: Tensor,
        validate: Validator | None,
    ) -> Tensor:
        """Gives the (n, C) logits of the labelled nodes, each from the copy that hid its label.

        `prior` weighs the labels. `model` keeps the training curve.
        """
        settings, weights = self.settings, folds.known * prior[:, None]
        self.label_shares, context = folds.shares, _context(graph, folds)
        self.had_edges.fill_(len(graph.edges.pattern) > 0)
        # Wrong labels tend to follow wrong edges. A few labels cannot tell a view that is right
        # from one that repeats their errors, so those that read only the edges are left out.
        # They stay beside few or useless features, whose diffusion cannot stand in for the graph.
        is_wary = folds.are_few and graph.is_homophilous and graph.features_tell
        is_narrow = graph.content.encoded.shape[1] <= _NARROW_FEATURES
        self.views.follows_edges.fill_(is_narrow or not is_wary)
        self.views.fit_features(graph, folds, weights, settings.penalty)
        self.views.fit_links(graph, folds, weights, settings.penalty)
        views = self.views(graph, folds.labels(weights), folds.shares)
        likelihood, calibration = self._likelihoods(graph, folds, prior)
        if graph.content.is_empty:
            self.vote.fit(views, context, likelihood, _MAIN_WITHOUT_FEATURES)
            votes = self.vote(views, context)
            self.shares = graph_shares(votes, folds)
            lonely = folds.shares.log().expand_as(folds.given)
        else:
            self.notes["features_alone_accuracy"] = ridge_accuracy(views["features"], folds)
            training = self.self_training(graph, diffused, folds, prior)
            if folds.are_few:
                self._start_from_linear(model, training, calibration)
            else:
                self.vote.fit(views, context, likelihood, _MAIN_SIMPLE)
                self._start_from_vote(training, self.vote(views, context))
            self._fit_network(model, training, validate)
            self.shares = training.shares
            views |= self._self_trained_views(training)
            del training
            main = _MAIN_NARROW if is_wary and is_narrow else {"smoothed": 1.0}
            self.vote.fit(views, context, likelihood, main)
            votes = self.vote(views, context)
            alone = self._views_without_edges(graph, views), context[:, 2:]
            self.vote_without_edges.fit(*alone, likelihood, _MAIN_WITHOUT_EDGES)
            lonely = folds.held_out(self.vote_without_edges(*alone))
        held_out = folds.held_out(votes)
        # From few labels or a noisy graph it would learn the noise, but heterophily needs it.
        worth_it = not (graph.is_homophilous and (folds.are_few or graph.is_noisy))
        if settings.correct and worth_it and len(folds.hidden) >= _LABELS_FOR_CORRECTOR:
            around = Neighbourhoods(graph, folds, views, votes, self.scales)
            held_out[folds.hidden] += self._fit_corrector(around, likelihood)
        for kind, logits in enumerate((held_out, lonely)):
            self.temperatures[kind] = calibration.temperature(logits)
        self.views.features.keep_last_copy()
        self.views.links.keep_last_copy()
        self.notes["views"] = _describe(views, self.vote.log_weights.exp())
        self.notes["correction"] = float(self.correction)
        return self._calibrated(held_out, lonely, self._is_isolated(graph)[folds.nodes])

    def adapt(self, graph: TrustedGraph, labels: Tensor, prior: Tensor) -> None:
        """Refit the one view that has a weight for each node."""
        if self.is_fitted:
            folds = self._all_labels(labels)
            self.views.fit_links(graph, folds, prior[:, None], self.settings.penalty)

    def predict(
        self, graph: TrustedGraph, diffused: Tensor, labels: Tensor, prior: Tensor
    ) -> Prediction:
        """`labels` is -1 where unknown, and `prior` weighs the known ones."""
        if not self.is_fitted:
            logits = diffused.new_zeros(len(labels), graph.content.graph.num_classes)
            return Prediction(logits, self.inputs(graph, diffused))
        folds = self._all_labels(labels)
        views = self.views(graph, folds.labels(prior[:, None]), self.label_shares)
        context, isolated = _context(graph, folds), self._is_isolated(graph)
        lonely, embedding = self.label_shares.log(), None
        if not graph.content.is_empty:
            training = self.self_training(graph, diffused, folds, prior)
            views |= self._self_trained_views(training)
            embedding = training.inputs
            if isolated.any():
                alone = self._views_without_edges(graph, views)
                lonely = self.vote_without_edges(alone, context[:, 2:])[:, -1]
        votes = self.vote(views, context)
        logits = votes[:, -1]
        if self.correction > 0:
            around = Neighbourhoods(graph, folds, views, votes, self.scales)
            logits = logits + self.correction * self.corrector.eval().for_all_nodes(around)
        shift = (self.shares / self.label_shares).log()
        return Prediction(self._calibrated(logits, lonely, isolated) + shift, embedding)

    def inputs(self, graph: TrustedGraph, diffused: Tensor) -> Tensor:
        """(N, 3d) The self-trained classifiers' input."""
        own = graph.own
        return self._joined(diffused, graph.with_knn_edges @ own, own)

    def self_training(
        self, graph: TrustedGraph, diffused: Tensor, folds: Folds, prior: Tensor
    ) -> SelfTraining:
        shares = self.shares if self.is_fitted else folds.shares
        inputs, weights = self.inputs(graph, diffused), folds.known * prior[:, None]
        return SelfTraining(inputs, graph.adjacency, folds, weights, shares, self.settings)

    def fit_linear(self, model: Trainable, training: SelfTraining, stage: str) -> Classifier:
        return training.fit_linear(Trainer(model, None, _LINEAR, stage))

    def classify(self, inputs: Tensor, copies: int = 1) -> Tensor:
        """(N, copies, C) The self-trained classifiers' probabilities, in the last copies."""
        probabilities = self.network.probabilities(inputs, copies)
        if self.linear_share > 0:
            return probabilities.lerp(self.linear.probabilities(inputs, copies), self.linear_share)
        return probabilities

    def _likelihoods(
        self, graph: TrustedGraph, folds: Folds, prior: Tensor
    ) -> tuple[Likelihood, Likelihood]:
        """A wary one for weighing the views, and one for calibrating them.

        Wrong edges come with wrong labels, and a few labels cannot show how many are wrong.
        """
        doubt, weights = self.settings.label_doubt, prior.square()
        implied = max(graph.edge_noise - _USUAL_EDGE_NOISE, 0) if doubt else 0
        feared = min(implied + doubt * folds.scarcity**2, 0.9)
        wrong_nodes = float((graph.row_trust < 0.5).float().mean())
        expected = _LABELS_PER_WRONG_NODE * min(implied, wrong_nodes)
        return Likelihood(folds, weights, feared), Likelihood(folds, weights, expected)

    def _start_from_linear(
        self, model: Trainable, training: SelfTraining, calibration: Likelihood
    ) -> None:
        """Few labels: the network's first pseudo-labels are a self-trained linear classifier's."""
        folds, x, ridge = training.folds, training.inputs / _INPUT_LENGTH, Ridge()
        ridge.fit(x[folds.nodes], folds, training.prior, self.settings.penalty)
        scores = RIDGE_GAIN * ridge(x) + folds.shares.log()
        scores = calibrated(scores, calibration.temperature(folds.held_out(scores)))
        training.shares = graph_shares(scores, folds)
        self.linear = self.fit_linear(model, training, "linear")
        self.linear_share.fill_(self.settings.linear_share * folds.scarcity**2)
        training.refresh(self.linear)

    def _start_from_vote(self, training: SelfTraining, votes: Tensor) -> None:
        """Many labels: the first pseudo-labels come from a vote among the simple views."""
        folds = training.folds
        training.shares = graph_shares(votes, folds)
        taught = softmax(votes + (training.shares / folds.shares).log())
        training.teach(normalised(taught.add_(folds.labels(2 * training.prior))))

    def _fit_network(
        self, model: Trainable, training: SelfTraining, validate: Validator | None
    ) -> None:
        self.network, trainer = training.new_network(), Trainer(model, validate)

        def predict() -> Prediction:
            return Prediction(self.classify(training.inputs)[:, -1].clamp_min(1e-30).log())

        training.fit_network(self.network, trainer, lambda: trainer.check(predict))

    def _self_trained_views(self, training: SelfTraining) -> Views:
        probabilities = self.classify(training.inputs, training.folds.copies)
        smoothed = training.smoothed(probabilities)
        return {"network": self._lift(probabilities), "smoothed": self._lift(smoothed)}

    def _views_without_edges(self, graph: TrustedGraph, views: Views) -> Views:
        """As if no node had an edge. A new product has none, though all training nodes may."""
        copies, blocks = views["features"].shape[1], graph.own.split(BLOCK_ROWS)
        parts = [self._lift(self.classify(self._joined(own, own, own), copies)) for own in blocks]
        network = torch.cat(parts)
        return {name: views[name] for name in ("features", "similar nodes")} | {"network": network}

    def _fit_corrector(self, around: Neighbourhoods, likelihood: Likelihood) -> Tensor | float:
        """Gives the change to the hidden labels' logits. A gain within its error counts less."""
        folds = around.folds
        own, neighbours, _, views = around.gather(folds.nodes[:1], folds.fold[:1])
        sizes = own.shape[1], neighbours.shape[2], views.shape[2], views.shape[1]
        self.corrector = Corrector(*sizes).to(own.device)
        gain = self.corrector.fit(around, likelihood)
        self.correction.fill_(min(max(gain.mean / gain.error - 0.5, 0), 1))
        return self.correction * self.corrector.held_out(around, folds.hidden)

    def _is_isolated(self, graph: TrustedGraph) -> Tensor:
        """If the training graph had no edge, the main vote was made for such nodes."""
        return (graph.degrees == 0) & self.had_edges

    def _calibrated(self, logits: Tensor, lonely: Tensor, isolated: Tensor) -> Tensor:
        with_edges, without = map(calibrated, (logits, lonely), self.temperatures)
        return without.where(isolated[:, None], with_edges)

    def _joined(self, diffused: Tensor, near: Tensor, own: Tensor) -> Tensor:
        """Made in blocks, since the steps on whole matrices would double the peak memory."""
        settings, joined = self.settings, own.new_empty(len(own), 3 * own.shape[1])
        for start in range(0, len(own), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            parts = [unit_rows(diffused[rows]), unit_rows(near[rows]) * settings.near_weight]
            joined[rows] = torch.cat([*parts, own[rows] * settings.own_weight], 1) * _INPUT_LENGTH
        return joined

    def _lift(self, probabilities: Tensor) -> Tensor:
        return (probabilities + 1e-4).log() - self.shares.log()

    def _all_labels(self, labels: Tensor) -> Folds:
        folds = Folds.deal(labels, len(self.shares), self.settings.folds, hidden=0)
        return replace(folds, shares=self.label_shares)


def _context(graph: TrustedGraph, folds: Folds) -> Tensor:
    """(N, 3) What the views' weights may depend on: the degree, the labelled part of it, trust."""
    known = graph.row_trust.new_zeros(folds.num_nodes, 1).index_fill_(0, folds.nodes, 1)
    sizes = torch.stack([graph.degrees, (graph.edges @ known)[:, 0]], 1).log1p()
    return torch.cat([sizes, graph.row_trust[:, None]], 1)


def _describe(views: Views, weights: Tensor) -> str:
    ranked = sorted(zip(weights.tolist(), views, strict=True), reverse=True)
    return ", ".join(f"{name} {weight:.2f}" for weight, name in ranked)
