from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from noisygraph.zoo.devices import require_memory
from noisygraph.zoo.functional import dropout, softmax
from noisygraph.zoo.model import Model, with_link_loss
from noisygraph.zoo.nn.block_model import BlockModel
from noisygraph.zoo.nn.layers import GraphConv
from noisygraph.zoo.observed import numpy_generator
from noisygraph.zoo.optimizer import Adam, Optimizer
from noisygraph.zoo.prediction import Prediction, Validator
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    AutoNormalise,
    Count,
    Dropout,
    Epochs,
    PositiveCount,
    Selection,
    Training,
    Weight,
    Width,
    authors_program,
)
from noisygraph.zoo.sparse import SparseMatrix
from noisygraph.zoo.trainer import Trainer

_BYTES_PER_DRAWN_EDGE = 150


class BGCN(Model):
    """A GCN averaged over graphs that are drawn from a block model of the observed one.

    The GCN is first trained on the observed graph. Then, every 20 epochs, its softmax restarts the
    memberships of a mixed-membership stochastic block model, which is fitted to the observed edges.
    Each epoch trains on a fresh graph from that model alone, and the prediction is the mean softmax
    of the last epochs, each on its own graph. Validation labels are not used.

    Departures: as in the authors' program, and unlike the paper, memberships are hardened before a
    graph is drawn, and predictions are made without dropout. The block model's gradients have the
    authors' expectation, but one batch of nodes and one shared batch of partners give both, so that
    an iteration's cost does not grow with N², and any size and degree work.
    Feature rows with over 100 non-zeros on average underfit when normalised, so they are left as
    they are. Above a mean degree of 16, where refitting lowers accuracy, the block model is fitted
    only every 100 epochs. The preset `authors` does neither.
    """

    version = 2
    citation = "Zhang et al., Bayesian Graph Convolutional Neural Networks, AAAI 2019"
    addresses = ("edges", "scarce labels")
    cost = "O(E + δN²), for the edges of a drawn graph"
    graph_state = ("probabilities", "embedding")
    presets = {"authors": authors_program({"normalise": True, "refit_every": 20})}
    search_space = {**Model.search_space, "hidden": (16, 64), "normalise": (False, True)}
    check_settings = {"epochs": 10, "warm_up": 30, "burn_in": 10, "iterations": 5, "lr": 0.05}

    class Settings(Training):
        epochs: Epochs = 100
        """The epochs on drawn graphs."""
        select: Selection = "last"
        weight_decay: Weight = 5e-4
        """Coupled L2 decay of the first layer."""
        hidden: Width = 16
        dropout: Dropout = 0.5
        normalise: AutoNormalise = AUTO
        warm_up: Epochs = 200
        """The epochs on the observed graph, which come first."""
        averaged: PositiveCount = 60
        """The number of last epochs whose predictions are averaged."""
        refit_every: Auto[PositiveCount] = AUTO
        """The epochs between two fits of the block model."""
        burn_in: Count = 1000
        """The block model's iterations from a random start, which set the scale of its steps."""
        iterations: Count = 200
        """The iterations of each later fit."""
        batch: Annotated[int, Field(ge=1, le=5000)] = 500
        """The nodes, and the partners, of an iteration."""
        delta: Annotated[float, Field(gt=0, lt=1)] = 1e-4
        """δ, the chance of a link between blocks."""

    settings: Settings
    probabilities: Tensor
    embedding: Tensor

    def auto_settings(self) -> Mapping[str, object]:
        graph = self.graph
        return {
            "normalise": not graph.has_dense_rows,
            "refit_every": 100 if graph.has_high_degree else 20,
        }

    def build(self) -> None:
        graph, hidden = self.graph, self.settings.hidden
        background = self.settings.delta * graph.num_nodes**2 / 2
        job = f"BGCN, drawing {background:,.0f} edges between blocks,"
        require_memory(_BYTES_PER_DRAWN_EDGE * background, graph.device, job, "Lower delta.")
        self.x = graph.x_normalised if self.settings.normalise else graph.x
        self.first = GraphConv(graph.num_features, hidden, bias=False)
        self.second = GraphConv(hidden, graph.num_classes, bias=False)
        self.register_buffer("probabilities", torch.zeros(graph.num_nodes, graph.num_classes))
        self.register_buffer("embedding", torch.zeros(graph.num_nodes, hidden))

    def optimizers(self) -> Sequence[Optimizer]:
        return [
            Adam(self.first.parameters(), self.settings.lr, self.settings.weight_decay),
            Adam(self.second.parameters(), self.settings.lr),
        ]

    def convolve(self, adjacency: SparseMatrix, rate: float = 0) -> tuple[Tensor, Tensor]:
        """The logits and the hidden layer, at a dropout rate."""
        hidden = self.first(dropout(self.x, rate), adjacency).relu()
        return self.second(dropout(hidden, rate), adjacency), hidden

    def objective(self, adjacency: SparseMatrix) -> Tensor:
        prediction = Prediction(*self.convolve(adjacency, self.settings.dropout))
        return with_link_loss(self, prediction, self.supervised_loss(prediction.logits))

    def learn(self, validate: Validator | None) -> None:
        graph, settings, optimizers = self.graph, self.settings, self.optimizers()
        trainer = Trainer(self, None, Training(epochs=settings.warm_up), stage="warm-up")
        for _ in trainer:
            trainer.step(self.objective(graph.gcn_adjacency), *optimizers)

        blocks = self.burnt_in()
        trainer = Trainer(self, validate)
        for epoch in trainer:
            if epoch % settings.refit_every == 0:
                self.refit(blocks)
            drawn = self.draw(blocks)
            trainer.step(self.objective(drawn), *optimizers)
            self.average(drawn, earlier=max(0, epoch - max(0, settings.epochs - settings.averaged)))
            trainer.check(self.predict)

    def adapt(self) -> None:
        """Fit a block model to the new graph, and average the final weights over its draws."""
        settings, blocks = self.settings, self.burnt_in()
        for number in range(min(settings.averaged, settings.epochs)):
            if number % settings.refit_every == 0:
                self.refit(blocks)
            self.average(self.draw(blocks), earlier=number)

    def burnt_in(self) -> BlockModel:
        graph, settings, rng = self.graph, self.settings, numpy_generator()
        blocks = BlockModel(
            graph.scipy_adjacency, graph.num_classes, settings.delta, settings.batch, rng
        )
        blocks.infer(10 / np.sqrt(1024 + np.arange(settings.burn_in)))
        return blocks

    def draw(self, blocks: BlockModel) -> SparseMatrix:
        return replace(self.graph, edges=blocks.sample_edges(), edge_weights=None).gcn_adjacency

    @torch.no_grad()
    def refit(self, blocks: BlockModel) -> None:
        logits, _ = self.convolve(self.graph.gcn_adjacency)
        blocks.restart(softmax(logits.double().nan_to_num()).contiguous().cpu().numpy())
        blocks.infer(1 / np.sqrt(11024 + np.arange(self.settings.iterations)))

    @torch.no_grad()
    def average(self, adjacency: SparseMatrix, earlier: int) -> None:
        """Add the output on one graph to the mean of so many earlier ones."""
        logits, hidden = self.convolve(adjacency)
        self.probabilities.lerp_(softmax(logits), 1 / (earlier + 1))
        self.embedding.lerp_(hidden, 1 / (earlier + 1))

    def predict(self) -> Prediction:
        return Prediction(self.probabilities.clamp_min(1e-30).log(), self.embedding)
