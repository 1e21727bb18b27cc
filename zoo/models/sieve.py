from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.propagation import positions
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.prediction import EdgeScores, Prediction, Validator
from noisygraph.zoo.settings import Range
from noisygraph.zoo.stacking.folds import FEW_LABELS, Folds
from noisygraph.zoo.stacking.self_training import label_trust
from noisygraph.zoo.stacking.settings import SieveSettings
from noisygraph.zoo.stacking.stack import Stack
from noisygraph.zoo.stacking.trusted_graph import TrustedGraph
from noisygraph.zoo.trust.content import Content
from noisygraph.zoo.trust.encoding import FeatureEncoder
from noisygraph.zoo.trust.estimate import TrustEstimate, may_be_homophilous, trust_if_added
from noisygraph.zoo.trust.rows import lookalike_count

_MOST_SIMILAR = 24
_GRAPH_BUFFERS = "most_similar", "row_trust", "edge_trust", "label_trust", "diffused", "held_out"


class Sieve(Model):
    """Estimate how far to trust each node's features, each edge and each label, and let several
    cheap classifiers of the trusted graph vote. It is this project's own method. It has one
    configuration, and is told neither the kind of graph nor the kind or rate of the noise.

    Features and edges are trusted as far as they differ from random ones. Each view then predicts
    every training label without having seen it, and those predictions set the views' weights, the
    class shares and the calibration. A small network corrects the vote where they show a gain, as
    on heterophilous graphs. docs/sieve.md has the steps and where they fail.
    """

    version = 2
    addresses = ("features", "edges", "labels", "scarce labels")
    cost = "O(E), and one search for similar nodes"
    reconstructs_edges = True
    needs_features = needs_labels = False
    reads_edge_weights = differentiable_in_edges = True
    graph_state = (*_GRAPH_BUFFERS, "stack.views.links")
    search_space = {
        "lr": Range(0.005, 0.05, log=True),
        "weight_decay": Range(0.01, 0.3, log=True),
        "penalty": Range(0.2, 3, log=True),
        "restart": Range(0.05, 0.3),
        "self_training": (0.0, 1.0, 2.0),
    }
    check_settings = {"epochs": 30}

    class Settings(SieveSettings):
        pass

    settings: Settings
    is_homophilous: Tensor
    weight_unit: Tensor
    """A typical edge weight of the training graph."""
    most_similar: Tensor
    row_trust: Tensor
    edge_trust: Tensor
    label_trust: Tensor
    diffused: Tensor
    held_out: Tensor

    def build(self) -> None:
        self.encoder, self.stack = FeatureEncoder(), Stack(self.settings)
        self.content = Content(self.graph, self.encoder)
        self.is_homophilous = nn.Buffer(torch.tensor(True))
        self.weight_unit = nn.Buffer(torch.tensor(1.0))
        for name in _GRAPH_BUFFERS:
            self.register_buffer(name, torch.zeros(0))

    @torch.no_grad()
    def learn(self, validate: Validator | None) -> None:
        settings, graph, stack = self.settings, self.graph, self.stack
        folds = stack.deal(self.labels, graph.num_classes)
        self.content.fit_encoder(settings.width, settings.judge_rows)
        if graph.edge_weights is not None and len(graph.edges):
            sums, counts = graph.weighted_edges(self.weights()), graph.unweighted_adjacency
            self.weight_unit = (sums.row_sums() / counts.row_sums()).nanmedian()
        trust = self.estimate_trust()
        weights = self.weights() * trust.edges.square()
        self.is_homophilous.fill_(may_be_homophilous(graph, self.labels, weights))
        trusted = self.apply_trust(trust)
        for number in self.further_rounds(trusted) if len(folds.nodes) else ():
            trust.refine(self.predict_linearly(trusted, folds, f"round {number}"), folds.shares)
            trusted = self.apply_trust(trust)
        del trust
        self.notes["homophilous"] = bool(self.is_homophilous)
        self.notes["edge_noise_share"] = trusted.edge_noise
        self.label_trust = prior = self.label_prior()
        if len(folds.nodes) == 0:
            return
        held_out = stack.fit(self, trusted, self.diffused, folds, prior, validate)
        predicted = (held_out.softmax(1) * folds.given).sum(1)
        by_chance = folds.shares[folds.targets]
        self.label_trust = prior * label_trust(predicted, by_chance, settings.label_doubt)
        self.notes |= stack.notes
        if len(folds.hidden) == len(folds.nodes):
            self.held_out = held_out

    @torch.no_grad()
    def adapt(self) -> None:
        trust, stack = self.estimate_trust(), self.stack
        trusted = self.apply_trust(trust)
        for _ in self.further_rounds(trusted) if stack.is_fitted else ():
            trust.refine(stack.classify(stack.inputs(trusted, self.diffused))[:, -1], stack.shares)
            trusted = self.apply_trust(trust)
        self.label_trust = self.label_prior()
        stack.adapt(trusted, self.labels, self.label_trust)

    @torch.no_grad()
    def extend(self, trained: Observed) -> None:
        """The new nodes and their edges are trusted, and take one step of the diffusion."""
        graph, old = self.graph, trained.num_nodes
        added, search = graph.num_nodes - old, self.neighbor_search(self.settings)
        similar = self.content.most_similar(self.most_similar.shape[1], search, first=old)
        self.most_similar = torch.cat([self.most_similar, similar])
        self.row_trust = pad(self.row_trust, (0, added), value=1)
        is_old = torch.as_tensor(graph.edges[:, 1] < old, device=graph.device)
        self.edge_trust = torch.ones_like(is_old).float().masked_scatter(is_old, self.edge_trust)
        self.held_out = self.held_out[:0]
        self.diffused = self.trusted().extend_diffusion(self.diffused)
        self.stack.views.links.add_inputs(added)

    @torch.no_grad()
    def predict(self) -> Prediction:
        graph, trusted = self.graph, self.trusted()
        prediction = self.stack.predict(trusted, self.diffused, self.labels, self.label_prior())
        if graph.task == "links" and self.content.is_empty:
            return Prediction(prediction.logits, positions(graph, self.settings.width))
        return prediction

    def logits_on(self, edges: Ints, weights: Tensor) -> Tensor:
        """A new edge counts as far as it would be trusted. Trust itself has no gradient."""
        graph = self.graph
        is_new = ~pairs.contains(graph.edges, edges)
        is_old = torch.as_tensor(~is_new, device=graph.device)
        is_kept = torch.as_tensor(pairs.contains(edges, graph.edges), device=graph.device)
        trust = torch.ones_like(is_old).float().masked_scatter(is_old, self.edge_trust[is_kept])
        if is_new.any() and self.is_homophilous and self.settings.judge_edges:
            added = graph.pattern(edges[is_new])
            trust[~is_old] = trust_if_added(self.content, self.row_trust, self.edge_trust, added)
        weighted = graph.with_edges(edges, weights).weighted_edges
        trusted = replace(self.trusted(), edges=weighted(weights / self.weight_unit * trust**2))
        prediction = self.stack.predict(trusted, trusted.diffuse(), self.labels, self.label_prior())
        return prediction.logits

    def estimate_trust(self) -> TrustEstimate:
        settings, kept = self.settings, max(_MOST_SIMILAR, self.settings.k)
        count = max(kept, lookalike_count(self.graph))
        similar = self.content.most_similar(count, self.neighbor_search(settings))
        self.most_similar = similar[:, :kept].contiguous()
        if not self.is_homophilous:
            return TrustEstimate(self.content, similar, judge_rows=False, judge_edges=False)
        return TrustEstimate(self.content, similar, settings.judge_rows, settings.judge_edges)

    def apply_trust(self, trust: TrustEstimate) -> TrustedGraph:
        """Keep the trust, and diffuse the features by it.

        Without homophily, an edge that looks random may be real, so everything is trusted.
        """
        if self.is_homophilous:
            self.row_trust, self.edge_trust = trust.rows, trust.edges
            trusted = replace(
                self.trusted(), edge_noise=trust.noise_share, features_tell=trust.features_tell
            )
        else:
            self.row_trust, self.edge_trust = map(torch.ones_like, (trust.rows, trust.edges))
            trusted = self.trusted()
        self.diffused = trusted.diffuse()
        return trusted

    def predict_linearly(self, trusted: TrustedGraph, folds: Folds, stage: str) -> Tensor:
        """(N, C) A self-trained linear classifier's probabilities, blind to a node's own label."""
        training = self.stack.self_training(trusted, self.diffused, folds, self.label_prior())
        linear = self.stack.fit_linear(self, training, stage)
        return folds.unseen(linear.probabilities(training.inputs))

    def further_rounds(self, trusted: TrustedGraph) -> range:
        """The rounds of trust after the first. With many labels, a clean graph needs none."""
        wanted = trusted.is_noisy or len(self.labelled) < FEW_LABELS
        possible = self.is_homophilous and not self.content.is_empty
        return range(1, self.settings.rounds if wanted and possible else 1)

    def weights(self) -> Tensor:
        """(E,) The edges' weights, of which a typical one is 1."""
        graph = self.graph
        if graph.edge_weights is None:
            return torch.ones(len(graph.edges), device=graph.device)
        return torch.tensor(graph.edge_weights, device=graph.device) / self.weight_unit

    def trusted(self) -> TrustedGraph:
        edges = self.graph.weighted_edges(self.weights() * self.edge_trust.square())
        parts = self.content, self.row_trust, edges, self.most_similar, self.settings
        return TrustedGraph(*parts, bool(self.is_homophilous))

    def label_prior(self) -> Tensor:
        """(n,) A label among wrong edges is more often wrong itself."""
        doubts = self.graph.weighted_edges(1 - self.edge_trust).row_sums()
        share = doubts / (self.graph.unweighted_adjacency.row_sums() + 1)
        return 1 - share[self.labelled] * (self.settings.label_doubt > 0)

    def held_out_logits(self) -> Tensor | None:
        return self.held_out if len(self.held_out) else None

    def node_scores(self) -> Mapping[str, Tensor]:
        unknown = torch.full_like(self.row_trust, torch.nan)
        labels = unknown.index_copy(0, self.labelled, self.label_trust)
        return {"row_trust": self.row_trust, "label_trust": labels}

    def edge_scores(self) -> EdgeScores:
        edges = self.graph.edge_pattern
        return EdgeScores(edges.rows, edges.columns, {"trust": self.edge_trust})
