import itertools
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from noisygraph.snapshots.arrays import Floats, Rows, as_rows, l2_normalise, scale_rows
from noisygraph.zoo.devices import require_memory
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.blocks import row_blocks
from noisygraph.zoo.nn.clustering import k_means
from noisygraph.zoo.nn.robust_max import class_probabilities, expected_log_likelihood
from noisygraph.zoo.prediction import Prediction, Score, Validator
from noisygraph.zoo.settings import (
    Count,
    Epochs,
    LearningRate,
    Preset,
    Selection,
    Training,
    WeightDecay,
)
from noisygraph.zoo.sparse import Matrix, SparseMatrix
from noisygraph.zoo.trainer import Trainer

_CHECK_EVERY = 200
_K_MEANS_ITERATIONS = 10
# As a share of the kernel matrix's trace, which is what rounding errors grow with.
_JITTER = 1e-7
_PREDICTED_AT_ONCE = 1024


def inverse_frequencies(counts: Rows) -> Floats:
    """(F,) Each column's smoothed inverse document frequency."""
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((1 + counts.shape[0]) / (1 + documents)) + 1


def tf_idf(counts: Rows, idf: Floats) -> Rows:
    """Counts times their inverse document frequencies, in rows of length 1."""
    return l2_normalise(as_rows(counts.multiply(idf)))


def neighbourhood_moments(features: Floats, averaging: Rows) -> Floats:
    """(N, 4) The mean of (x_j · x_l)ⁿ over each closed neighbourhood's pairs, for n = 0, …, 3."""
    moments = np.ones((len(features), 4))
    for node, (start, stop) in enumerate(itertools.pairwise(averaging.indptr)):
        rows, shares = features[averaging.indices[start:stop]], averaging.data[start:stop]
        dots = rows @ rows.T
        squares = dots * dots
        moments[node, 1:] = [shares @ power @ shares for power in (dots, squares, squares * dots)]
    return moments


class GGP(Model):
    """A Gaussian process on the features, averaged over each node's neighbourhood.

    Each class has f_c ~ GP(0, (x·x′ + c)³) and latent values h_c = D⁻¹Ã f_c, under a robust-max
    likelihood. The posterior is variational, on M learned inducing points Z: with K_zz = RRᵀ and
    a_i = R⁻¹K_zi, h_ic has mean a_i·m_c and variance κ_i − ‖a_i‖² + ‖S_cᵀa_i‖². Training maximises
    Σ_L E[log p(y_i | h_i)] − Σ_c KL(N(m_c, S_c S_cᵀ) ‖ N(0, I)). Validation labels are not used.

    Departures: only the Cholesky factor and its solves are in double precision, so the jitter is
    10⁻⁷ of the trace of K_zz. The authors' fork of GPflow was not read, so the likelihood's
    constants, and the start at m = 0 and S = I, are not confirmed. Signed features are centred,
    since the kernel cannot tell apart embeddings that all point much the same way.
    """

    version = 2
    citation = "Ng, Colombo and Silva, Bayesian SSL with Graph Gaussian Processes, NeurIPS 2018"
    addresses = ("scarce labels",)
    cost = "O(C·M²·L) time and O(C·M² + N·M) memory, for L labels and M inducing points"
    learns_embeddings = False
    presets = {"pubmed": Preset({"tf_idf": False})}
    search_space = {"lr": (5e-4, 1e-3, 5e-3), "tf_idf": (False, True)}
    check_settings = {"epochs": 60, "lr": 0.02}

    class Settings(Training):
        epochs: Epochs = 10_000
        select: Selection = "loss"
        """Unless "last", keep the best training objective among every 200th epoch."""
        lr: LearningRate = 5e-4
        weight_decay: WeightDecay = 0.0
        inducing: Count = 0
        """M, the number of inducing points; 0 gives one for each training label."""
        tf_idf: bool = True
        """Turn the features into TF-IDF rows of length 1."""

    settings: Settings
    idf: Tensor

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        count = min(settings.inducing or len(self.labelled), graph.num_nodes)
        self.check_memory(count)
        looped = graph.looped_adjacency.to_scipy()
        self.averaging = scale_rows(looped, 1 / looped.sum(axis=1))
        self.idf = nn.Buffer(torch.ones(graph.num_features, dtype=torch.float64))

        self.raw_offset = nn.Parameter((5 + torch.randn(())).abs().expm1().log())
        self.points = nn.Parameter(torch.zeros(graph.num_features, count))
        self.means = nn.Parameter(torch.zeros(count, graph.num_classes))
        self.roots = nn.Parameter(torch.eye(count).repeat(graph.num_classes, 1, 1))
        """(C, M, M) The S_cᵀ, in the upper triangles."""

    @cached_property
    def features(self) -> Rows:
        """The kernel's inputs. They are first read once `idf` is known."""
        graph = self.graph
        rows = as_rows(graph.x.to_dense().cpu().numpy()) if graph.is_signed else graph.features
        return tf_idf(rows, self.idf.cpu().numpy()) if self.settings.tf_idf else rows

    @cached_property
    def moments(self) -> Tensor:
        moments = neighbourhood_moments(self.features.toarray(), self.averaging)
        return torch.as_tensor(moments, device=self.graph.device)

    def check_memory(self, count: int) -> None:
        graph = self.graph
        size, width, classes = graph.num_nodes, graph.num_features, graph.num_classes
        posterior = count * ((10 * classes + 30) * count + 4 * classes * len(self.labelled))
        largest = int(np.diff(graph.scipy_looped.indptr).max())
        entries = posterior + count * (6 * size + 8 * width) + 2 * size * width + 3 * largest**2
        job = f"GGP with {count:,} inducing points on {size:,} nodes"
        fix = "Set inducing to a smaller number, or build the graph with fewer features."
        require_memory(4 * entries, graph.device, job, fix)

    def learn(self, validate: Validator | None) -> None:
        graph, epochs = self.graph, self.settings.epochs
        self.idf.copy_(torch.as_tensor(inverse_frequencies(graph.features)))
        count = self.points.shape[1]
        centres, _ = k_means(self.features.toarray(), count, "points", _K_MEANS_ITERATIONS)
        self.points.data.copy_(torch.as_tensor(centres.T))
        # The objective needs the kernel only on the training nodes and their neighbours.
        averaging = self.averaging[self.labelled.cpu().numpy()]
        near = np.unique(averaging.indices)
        x = graph.matrix(self.features[near])
        to_labelled = SparseMatrix.from_scipy(averaging[:, near], graph.device)

        # Patience must last from one check to the next.
        patience = self.settings.patience and max(self.settings.patience, _CHECK_EVERY)
        schedule = self.settings.model_copy(update={"patience": patience})
        trainer, optimizers = Trainer(self, None, schedule), self.optimizers()
        for epoch in trainer:
            loss = self.negative_bound(x, to_labelled)
            if (epoch + 1) % _CHECK_EVERY == 0 or epoch + 1 == epochs:
                trainer.report(Score(-loss.item(), loss.item()))
                self.curve[-1].val_score = self.curve[-1].val_loss = None  # It was no validation.
            trainer.step(loss, *optimizers)

    def negative_bound(self, x: Matrix, averaging: SparseMatrix) -> Tensor:
        roots, cross = self.roots.triu(), averaging @ self.kernel(x)
        marginals = self.marginals(self.cholesky(), roots, cross, self.moments[self.labelled])
        log_determinant = self.roots.diagonal(dim1=1, dim2=2).square().log().sum()
        squares = roots.square().sum() + self.means.square().sum()
        divergence = (squares - self.means.numel() - log_determinant) / 2
        return divergence - expected_log_likelihood(*marginals, self.targets).sum()

    def kernel(self, x: Matrix) -> Tensor:
        """k(x, Z)."""
        return (x @ self.points + softplus(self.raw_offset)) ** 3

    def cholesky(self) -> Tensor:
        """R. A failure, which only divergence brings, shows in the prediction."""
        # The gradient that comes back is symmetric, so one factor's share, doubled, is all of it.
        dots = self.points.T @ self.points.detach()
        gram = ((2 * dots - dots.detach()).double() + softplus(self.raw_offset)) ** 3
        jitter = (_JITTER * gram.detach().trace()).expand(len(gram)).diag()
        factor: Tensor = torch.linalg.cholesky_ex(gram + jitter).L
        return factor

    def marginals(
        self, cholesky: Tensor, roots: Tensor, cross: Tensor, moments: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(n, C) The means and variances of some nodes' h, given their rows of K_hz."""
        a = torch.linalg.solve_triangular(cholesky, cross.double().T, upper=False)
        c = softplus(self.raw_offset).double()
        prior = moments @ torch.stack([c**3, 3 * c**2, 3 * c, torch.ones_like(c)])
        unexplained = (prior - a.square().sum(0)).clamp_min(1e-10).float()
        a = a.float()
        spread = (roots.flatten(0, 1) @ a).view(len(roots), *a.shape).square().sum(1)
        return a.T @ self.means, (unexplained + spread).T

    @torch.no_grad()
    def predict(self) -> Prediction:
        graph, cholesky, roots = self.graph, self.cholesky(), self.roots.triu()
        averaging = SparseMatrix.from_scipy(self.averaging, graph.device)
        cross = averaging @ self.kernel(graph.matrix(self.features))
        probabilities = [
            class_probabilities(*self.marginals(cholesky, roots, cross[block], self.moments[block]))
            for block in row_blocks(graph.num_nodes, _PREDICTED_AT_ONCE)
        ]
        return Prediction(torch.cat(probabilities).log())
