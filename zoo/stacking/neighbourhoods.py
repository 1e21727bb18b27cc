"""What the corrector sees of each node: its features, degrees, neighbours and their classes."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from noisygraph.zoo.functional import softmax
from noisygraph.zoo.stacking.folds import Folds, propagate
from noisygraph.zoo.stacking.trusted_graph import TrustedGraph
from noisygraph.zoo.stacking.views import log_lift
from noisygraph.zoo.stacking.vote import Views
from noisygraph.zoo.trust.kernels import heaviest_neighbours

_NEIGHBOURS = 8
_WORD_AXES, _WORD_GAIN = 32, 1.5
_FEW_NUMBERS, _BINS = 32, 12
_MOST_FITTED = 20_000
_STATISTICS = "degrees", "means", "far_means", "known", "bins", "own", "near", "far", "votes"


class Batch(NamedTuple):
    own: Tensor
    """(B, ·)"""
    neighbours: Tensor
    """(B, 8, ·) The same for each of the heaviest neighbours."""
    present: Tensor
    """(B, 8) 0 where a node has fewer."""
    views: Tensor
    """(B, C, views)"""


class Scales(nn.Module):
    """Statistics of the inputs on the training graph, so that another graph's are scaled alike."""

    def __init__(self) -> None:
        super().__init__()
        for name in _STATISTICS:
            self.register_buffer(name, torch.zeros(0))

    def get(self, name: str, measure: Callable[[], Tensor]) -> Tensor:
        """The stored statistic, which is measured the first time."""
        if len(self.get_buffer(name)) == 0:
            setattr(self, name, measure().detach())
        return self.get_buffer(name)


class Neighbourhoods:
    """The inputs for all nodes and copies. `gather` puts those of a batch together."""

    def __init__(
        self, graph: TrustedGraph, folds: Folds, views: Views, logits: Tensor, scales: Scales
    ) -> None:
        self.folds, self.logits, self.scales = folds, logits, scales
        edges, degrees = graph.edges, graph.degrees
        self.mean = edges.with_values(edges.values / edges.pattern.at_rows(degrees + 1e-6))
        self.heaviest = heaviest_neighbours(edges, _NEIGHBOURS, graph.content.graph.ranks)
        self.own, self.shown = self._describe(graph)

        labels, votes = folds.labels(folds.known), softmax(logits).contiguous()
        known = labels.sum(2, keepdim=True)
        classes = votes.lerp(labels, known)
        near = propagate(self.mean, classes)
        far = propagate(self.mean, near)
        known_near = self._standardised("known", propagate(self.mean, known))
        self.views = [*views.values(), logits - logits.logsumexp(2, keepdim=True)]
        self.views += [log_lift(each, folds.shares, 0.02) for each in (near, far)]
        near, far = self._class_scores("near", near), self._class_scores("far", far)
        self.own_classes = [self._class_scores("votes", votes), near, far, known_near]
        self.shown_classes = [self._class_scores("own", classes), near, known, known_near]

    def gather(self, nodes: Tensor, copies: Tensor) -> Batch:
        """The inputs of each node, in the copy of the labels that is given for it."""
        others, copies = self.heaviest[nodes].long(), copies % self.folds.copies
        own_places = nodes * self.folds.copies + copies
        their_places = others.clamp_min(0) * self.folds.copies + copies[:, None]

        def at(places: Tensor, tables: list[Tensor]) -> list[Tensor]:
            return [embedding(places, table.flatten(0, 1)) for table in tables]

        own = [self.own[nodes], *at(own_places, self.own_classes)]
        shown = [self.shown[others], *at(their_places, self.shown_classes)]
        views = torch.stack(at(own_places, self.views), 2)
        present = (others >= 0) / _NEIGHBOURS**0.5
        return Batch(torch.cat(own, 1), torch.cat(shown, 2), present, views)

    def _describe(self, graph: TrustedGraph) -> tuple[Tensor, Tensor]:
        """What does not depend on the labels: a node's own inputs, and those shown to others."""
        mean, encoded = self.mean, graph.content.encoded
        logs, inverses = graph.degrees.log1p()[:, None], 1 / (1 + graph.degrees[:, None])
        near = mean @ torch.cat([logs, logs.square(), inverses], 1)
        spread = ((near[:, 1:2] - near[:, :1].square()).clamp_min(0) + 1e-3).sqrt()
        degrees = [logs, near[:, :1], mean @ near[:, :1], spread, (near[:, 2:] + 0.01).log()]
        degrees.append((graph.edges @ inverses).log1p())
        structure = self._standardised("degrees", torch.cat(degrees, 1))
        own, binned, shown = [structure], [structure], [structure[:, :2]]
        if encoded.sparse.shape[1]:
            words = graph.own[:, -_WORD_AXES:] * _WORD_GAIN
            own += [words, mean @ words]
        if count := encoded.dense.shape[1]:
            numbers = torch.as_tensor(encoded.dense, device=logs.device) * graph.row_trust[:, None]
            if count > _FEW_NUMBERS:  # An embedding.
                numbers = numbers * count**0.25
                own += [numbers, mean @ numbers]
            else:
                numbers = numbers * count**0.5
                means = self._standardised("means", mean @ numbers)
                own += [numbers, means, self._standardised("far_means", mean @ means)]
                binned += [numbers, means]
                shown.append(numbers)
        return torch.cat([*own, self._binned(torch.cat(binned, 1))], 1), torch.cat(shown, 1)

    def _sample(self, values: Tensor) -> Tensor:
        nodes = self.folds.nodes
        return values[nodes[:: len(nodes) // _MOST_FITTED + 1]].flatten(0, -2)

    def _standardised(self, name: str, values: Tensor) -> Tensor:
        spread, centre = self.scales.get(
            name, lambda: torch.stack(torch.std_mean(self._sample(values), 0))
        )
        return torch.clamp((values - centre) / (spread + 1e-3), -5, 5)

    def _class_scores(self, name: str, probabilities: Tensor) -> Tensor:
        """Less the shares, on a scale that does not depend on the number of classes."""
        centred = probabilities - self.folds.shares
        length = self.scales.get(name, lambda: self._sample(centred).square().sum(1).mean()[None])
        return centred * ((length + 1e-6) / min(centred.shape[2], 4)).rsqrt()

    def _binned(self, values: Tensor) -> Tensor:
        """How far each value is through each quantile bin, so that thresholds are easy to learn."""
        steps = torch.linspace(0, 1, _BINS + 1, device=values.device)
        bounds = self.scales.get("bins", lambda: self._sample(values).quantile(steps, dim=0))
        # A floor on the width keeps rounding from deciding the bin of a common value.
        through = (values[:, None] - bounds[:-1]) / bounds.diff(dim=0).clamp_min(0.01)
        return (through.clamp(0, 1) - (1 - steps[1:, None] + 0.5 / _BINS)).flatten(1)
