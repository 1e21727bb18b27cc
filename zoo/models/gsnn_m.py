from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from noisygraph.zoo import kernels
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.nn.gsnn import GSNN, GSNNSettings, inverse_lengths
from noisygraph.zoo.nn.layers import GraphConv, Linear
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Preset, Width, authors_program

_WITHOUT_VALIDATION = {
    "normalise": False,
    "dropout": 0.0,
    "epochs": 200,
    "patience": 0,
    "select": "last",
}


class GSNNMean(GSNN):
    """A family of GCN classifiers, indexed by a latent vector z that variational inference learns.

        q₁: H = Â·drop(ReLU(ÂXW₁ + b₁)), with logits HW₂ + b₂
        p:  e_v = unit([ReLU(Lin(drop(x_v))) ‖ z]), with logits Lin(Â·ReLU(Lin(Âe)))

    Departures: this is the authors' program, which differs from their paper. Its widths are 32,
    not 16. p projects heavily dropped-out features, and scales e to unit length. q₂ reads H, and
    keeps σ within (0.1, 1). The cross-entropies are means, the one on unlabelled nodes is against
    a second, detached sample of q₁, and q₁'s entropy is left out. Predictions average logits, and
    training stops by patience (here within 1,000 epochs). One thing differs from the program:
    it feeds the true labels of nodes outside all three splits to q₂, and we treat them as unknown.
    Two defaults follow the graph, and the preset `authors` has the program's. Dense feature rows
    are not normalised. On other rows all epochs run, since validation accuracy then rises so
    slowly and unevenly that a patience of 100 often stops a fit on noisy labels half-way.
    """

    name = "gsnn-m"
    presets = {
        "authors": authors_program({"normalise": True, "patience": 100}),
        "scarce": Preset(_WITHOUT_VALIDATION),
        "attack": Preset(_WITHOUT_VALIDATION),
    }

    class Settings(GSNNSettings):
        hidden: Width = 32
        """The width of q₁. p's graph layer is twice as wide."""

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return {**super().auto_settings(), "patience": 100 if self.graph.has_dense_rows else 0}

    def build(self) -> None:
        graph, hidden = self.graph, self.settings.hidden
        self.build_latent(hidden)
        self.q_first = GraphConv(graph.num_features, hidden, glorot=False)
        self.q_second = Linear(hidden, graph.num_classes)
        self.p_first = Linear(2 * self.settings.latent, 2 * hidden)
        self.p_second = GraphConv(2 * hidden, graph.num_classes, glorot=False)

    def encode(self) -> Tensor:
        return self.q_first(self.x, self.graph.gcn_adjacency).relu()

    def infer(self, first: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.graph.gcn_adjacency @ dropout(first, self.settings.dropout, self.training)
        return hidden, self.q_second(hidden)

    def classify(self, projected: Tensor, z: Tensor) -> Prediction:
        scales, shifts = inverse_lengths(projected, z), z @ self.p_first.weight.chunk(2)[1]
        at_once = len(z) > 1 and not torch.is_grad_enabled() and bool(scales.isfinite().all())
        at_once = (
            at_once and kernels.suits(scales) and len(self.graph.edges) >= kernels.FEWEST_EDGES
        )
        total = (self.sum_at_once if at_once else self.sum_by_draw)(projected, scales, shifts)
        hidden = total / len(z)  # The rest of p is linear, so it runs once for all draws.
        return Prediction(self.p_second(hidden, self.graph.gcn_adjacency), hidden)

    def sum_by_draw(self, projected: Tensor, scales: Tensor, shifts: Tensor) -> Tensor:
        """p's hidden layer, summed over the draws. `shifts` is z's part of the first linear map."""
        adjacency, for_features = self.graph.gcn_adjacency, self.p_first.weight.chunk(2)[0]
        total = projected.new_zeros(())
        for scale, shift in zip(scales, shifts, strict=True):
            hidden = self.p_first.add_bias((adjacency @ (projected * scale)) @ for_features)
            total = total + hidden.addmm_(adjacency @ scale, shift[None]).relu_()
        return total

    def sum_at_once(self, projected: Tensor, scales: Tensor, shifts: Tensor) -> Tensor:
        """The same sum without gradients, by about six propagations for any number of draws.

        A draw sets the nodes' scales only through |z|, so all draws mix a few patterns of scales.
        """
        from noisygraph.zoo.kernels.mixing import LANES, sum_over_draws

        adjacency, width = self.graph.gcn_adjacency, shifts.shape[1]
        layer = self.p_first.weight.chunk(2)[0], shifts, cast(Tensor, self.p_first.bias)
        for_features, shifts, bias = (pad(each, (0, -width % LANES)) for each in layer)
        mixes, patterns = low_rank(scales.squeeze(2))
        parts = projected.new_empty(len(patterns), len(projected), len(bias))
        for part, pattern in zip(parts, patterns, strict=True):
            torch.mm(adjacency @ (projected * pattern[:, None]), for_features, out=part)
        reaches, sums = (adjacency @ patterns.T) @ mixes.T, torch.empty_like(parts[0])
        arrays = [each.contiguous().numpy() for each in (parts, mixes, reaches, shifts, bias, sums)]
        kernels.over_rows(
            lambda _, *rows: sum_over_draws(*rows, *arrays), len(sums), torch.get_num_threads()
        )
        return sums[:, :width]


def low_rank(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Factors with the fewest inner columns whose product is `rows`, but for rounding."""
    precise = rows.double()
    squares, directions = torch.linalg.eigh(precise @ precise.T)
    mixes = directions[:, squares > squares[-1] * torch.finfo(rows.dtype).eps ** 2].to(rows.dtype)
    return mixes, mixes.T @ rows
