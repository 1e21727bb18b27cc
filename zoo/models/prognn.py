from dataclasses import dataclass
from functools import cached_property, partial

import torch
from torch import Tensor, nn
from torch.linalg import vector_norm
from torch.nn.functional import normalize

from noisygraph.zoo.devices import require_memory
from noisygraph.zoo.model import Model, with_link_loss
from noisygraph.zoo.nn.pygcn import pygcn
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.prediction import EdgeScores, Prediction, Validator
from noisygraph.zoo.settings import (
    Dropout,
    Epochs,
    LearningRate,
    PositiveCount,
    Preset,
    Range,
    Selection,
    Training,
    Weight,
    Width,
)
from noisygraph.zoo.trainer import Trainer

_MOMENTUM = 0.9
_BYTES_PER_PAIR = 80
_SMALLEST_REPORTED = 0.01
# In float32, SᵀS resolves singular values down to about the largest one divided by this.
_SINGLE_PRECISION_RANGE = 1500


def shrink_singular_values(matrix: Tensor, amount: float) -> Tensor:
    """U [Σ − amount]₊ Vᵀ. V comes from the eigenvectors of SᵀS, and UΣ is then SV."""
    single_suffices = _spectral_norm(matrix) < _SINGLE_PRECISION_RANGE * amount
    precise = matrix if single_suffices else matrix.double()
    right = torch.linalg.eigh(precise.T @ precise).eigenvectors.to(matrix.dtype)
    left = matrix @ right
    lost = amount / left.square().sum(0).sqrt_().clamp_min_(amount)
    return torch.addmm(matrix, left.mul_(lost), right.T, alpha=-1)


def _spectral_norm(matrix: Tensor) -> float:
    """An estimate by power iteration, which is quick for a matrix that is all but non-negative."""
    vector = matrix.new_ones(len(matrix))
    for _ in range(4):
        vector = normalize(matrix @ vector @ matrix, dim=0)
    return float(vector_norm(matrix @ vector))


def feature_roughness(structure: Tensor, gram: Tensor) -> Tensor:
    """½ Σ_ij S̄_ij ‖x_i/√δ_i − x_j/√δ_j‖² for the symmetrised S̄, given `gram` = XXᵀ."""
    degrees = (structure.sum(0) + structure.sum(1)) / 2
    scale = (degrees + 1e-3).rsqrt()
    return (degrees * scale.square()) @ gram.diagonal() - scale @ (structure * gram) @ scale


class DenseNormalised:
    """D^-½ (S + I) D^-½, applied by scaling the operand and the result."""

    def __init__(self, structure: Tensor) -> None:
        self.structure = structure
        self.scale = (structure.sum(1, keepdim=True) + 1).rsqrt()

    def __matmul__(self, dense: Tensor) -> Tensor:
        scaled = self.scale * dense
        return self.scale * torch.addmm(scaled, self.structure, scaled)


@dataclass
class ProximalDescent:
    """A step with momentum, then the proximal maps of β‖S‖_* and α‖S‖₁, then a clip to [0, 1]."""

    structure: Tensor
    lr: float
    alpha: float
    beta: float

    def __post_init__(self) -> None:
        self.velocity = torch.zeros_like(self.structure)

    def zero_grad(self) -> None:
        self.structure.grad = None

    @torch.no_grad()
    def step(self) -> None:
        structure = self.structure
        if structure.grad is not None:
            self.velocity.mul_(_MOMENTUM).add_(structure.grad)
        self.zero_grad()  # Frees N² numbers before the decomposition.
        structure.sub_(self.velocity, alpha=self.lr)
        if self.beta and structure.isfinite().all():
            structure.copy_(shrink_singular_values(structure, self.lr * self.beta))
        # Negative entries are clipped anyway, so the soft threshold is a subtraction.
        structure.sub_(self.lr * self.alpha).clamp_(0, 1)


class ProGNN(Model):
    """A GCN on a dense matrix S that is learned to be sparse, of low rank and close to A.

    S starts at A and stays in [0, 1]. Each epoch takes one proximal step on S for

        ‖S − A‖_F + α‖S‖₁ + β‖S‖_* + γ·CE + λ·T(S) + φ‖S − Sᵀ‖_F,

    where T is the roughness of the features along S, and then two steps on the GCN.

    Departures: as in the authors' program, the Frobenius norms are not squared and S is not kept
    symmetric unless φ > 0; the paper may do both, but it was not available to check. The singular
    vectors come from an eigendecomposition of SᵀS, in double precision where single would not agree
    with a full SVD. Dropout is off in every step on S; the program leaves it on in the first.
    """

    citation = "Jin et al., Graph Structure Learning for Robust Graph Neural Networks, KDD 2020"
    addresses = ("edges",)
    cost = "O(N³) time, O(N²) memory"
    tied_to_graph = True
    presets = {
        "cora-metattack": Preset({"lambda_": 1e-3, "lr": 5e-4, "epochs": 1000}),
        "citeseer-metattack": Preset({"lambda_": 1e-4, "lr": 5e-4, "epochs": 1000}),
        "cora-random": Preset(
            {"alpha": 0.01, "beta": 1, "gamma": 1.5, "lambda_": 1e-3, "lr": 1e-3}
        ),
        "citeseer-random": Preset(
            {"beta": 1, "gamma": 2, "lambda_": 5e-4, "lr": 5e-4, "epochs": 1000}
        ),
    }
    search_space = {
        **Model.search_space,
        "lr": Range(5e-4, 1e-2, log=True),
        "alpha": (5e-4, 0.01),
        "beta": (1, 1.5),
        "gamma": (1, 1.5, 2),
        "lambda_": (0, 1e-4, 5e-4, 1e-3),
    }
    check_settings = {"epochs": 30}

    class Settings(Training):
        epochs: Epochs = 400
        select: Selection = "either"
        hidden: Width = 16
        dropout: Dropout = 0.5
        alpha: Weight = 5e-4
        """The weight of the L1 norm, which makes S sparse."""
        beta: Weight = 1.5
        """The weight of the nuclear norm, which lowers the rank of S."""
        gamma: Weight = 1.0
        """The weight of the classification loss in the step on S."""
        lambda_: Weight = 0.0
        """The weight of the features' roughness along S."""
        phi: Weight = 0.0
        """The weight of the asymmetry of S."""
        structure_lr: LearningRate = 0.01
        """The learning rate of S."""
        inner_steps: PositiveCount = 2
        """The steps on the GCN in each epoch."""

    settings: Settings

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        require_memory(
            _BYTES_PER_PAIR * graph.num_nodes**2,
            graph.device,
            f"ProGNN on {graph.num_nodes:,} nodes",
            "Choose a model that keeps the graph sparse, such as rsgnn or stable.",
        )
        self.observed = graph.unweighted_adjacency.to_dense()
        self.structure = nn.Parameter(self.observed.clone())
        self.network = pygcn(
            graph.num_features, settings.hidden, graph.num_classes, settings.dropout
        )

    def encode(self) -> tuple[Tensor, DenseNormalised]:
        adjacency = DenseNormalised(self.structure.detach())
        return self.network.hidden(self.graph.x, adjacency), adjacency

    def forward(self, encoded: tuple[Tensor, DenseNormalised]) -> Prediction:
        return self.network.output(*encoded)

    def learn(self, validate: Validator | None) -> None:
        settings, trainer = self.settings, Trainer(self, validate)
        descent = ProximalDescent(
            self.structure, settings.structure_lr, settings.alpha, settings.beta
        )
        adam = Adam(self.network.parameters(), settings.lr, settings.weight_decay)
        for epoch in trainer:
            trainer.step(self.structure_loss(), descent)
            encoded = self.encode()
            trainer.check(partial(self, encoded))
            for _ in range(settings.inner_steps):
                prediction = self.train()(encoded)
                trainer.step(with_link_loss(self, prediction, self.loss(prediction, epoch)), adam)
                encoded = self.encode()
                trainer.check(partial(self, encoded))

    def structure_loss(self) -> Tensor:
        """The differentiable part of the objective."""
        settings, structure = self.settings, self.structure
        logits = self.network.eval()(self.graph.x, DenseNormalised(structure)).logits
        loss: Tensor = vector_norm(structure - self.observed)
        loss = loss + settings.gamma * self.supervised_loss(logits)
        if settings.lambda_:
            loss = loss + settings.lambda_ * feature_roughness(structure, self.gram)
        if settings.phi:
            loss = loss + settings.phi * vector_norm(structure - structure.T)
        return loss

    @cached_property
    def gram(self) -> Tensor:
        """XXᵀ."""
        return self.graph.x_raw @ self.graph.x_raw.to_dense().T

    def edge_scores(self) -> EdgeScores:
        shown = (self.observed > 0) | (self.structure >= _SMALLEST_REPORTED)
        target, source = shown.nonzero().T
        weight, observed = self.structure[target, source], self.observed[target, source] > 0
        return EdgeScores(source, target, {"weight": weight, "observed": observed})
