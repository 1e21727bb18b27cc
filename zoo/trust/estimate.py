"""Trust in a graph's feature rows and edges: first without labels, then with predicted classes."""

import torch
from torch import Tensor

from noisygraph.zoo.functional import unit_rows
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import Pattern
from noisygraph.zoo.trust.content import Content
from noisygraph.zoo.trust.edges import EdgeJudge
from noisygraph.zoo.trust.mixture import chance_of_real
from noisygraph.zoo.trust.rows import Lookalikes
from noisygraph.zoo.trust.words import share_words_beyond_chance

_LEADING_AXES = 32
_LEAST_HOMOPHILY = 0.15
_MOST_NOISE_BY_STRUCTURE = 0.3
_RIDGE = 5
_ATTACK_SHARE = 0.05


class TrustEstimate:
    """The chance that each row and each edge is real."""

    def __init__(
        self, content: Content, most_similar: Tensor, judge_rows: bool, judge_edges: bool
    ) -> None:
        graph = self.graph = content.graph
        self.content, self.lookalikes = content, Lookalikes(graph, most_similar)
        self.judge_rows = judge_rows and not content.is_empty
        self.rows = torch.ones(graph.num_nodes, device=graph.device)
        self.edges = torch.ones(len(graph.edges), device=graph.device)
        self.noise_share = 0.0
        """The estimated share of the edges that look like random pairs."""
        self.features_tell = True
        self.judge: EdgeJudge | None = None
        views = [_node_vectors(content)]
        if self.judge_rows:
            cleared = share_words_beyond_chance(content.words, most_similar[:, 0].cpu().numpy())
            self.prior = content.word_trust.maximum(torch.as_tensor(cleared).to(self.rows))
            self.rows = self.lookalikes.row_trust(views, self.prior, self.prior)
        if judge_edges:
            discount, trusted = self.lookalikes.edge_discount(self.rows), self._trusted(views)
            judge = self.judge = EdgeJudge(graph, content.encoded, self.rows, discount)
            # A first look, so that the neighbourhoods are already cleaner for the second.
            judge.add_diffusion(trusted[0][:, -_LEADING_AXES:], discount)
            trust, self.noise_share, _ = judge(trusted, judge(trusted, discount).trust * discount)
            self.features_tell = judge.features_tell()
            # The real edges of a sparse graph close few triangles, so they may look random too.
            if self.noise_share > _MOST_NOISE_BY_STRUCTURE and not self.features_tell:
                self.judge, self.noise_share = None, 0.0
            else:
                self.edges = trust * discount * judge.second_opinion(trusted, discount)

    def refine(self, probabilities: Tensor, shares: Tensor) -> None:
        """Judge again, with (N, C) predicted classes and their (C,) shares as more evidence."""
        rows = self.content.reduced
        views = [rows, _own_predictions(rows, self.rows, probabilities, shares)]
        if self.judge_rows:
            self.rows = self.lookalikes.row_trust(views, self.prior, self.rows)
        if judge := self.judge:
            discount, trusted = self.lookalikes.edge_discount(self.rows), self._trusted(views)
            judge.add_diffusion(trusted[1], self.edges)
            trust, self.noise_share, _ = judge(trusted, self.edges)
            agreement = self.graph.edge_pattern.sddmm(probabilities, probabilities / shares).sqrt()
            trust = trust * agreement / (trust * agreement + 1 - trust + 1e-6)
            self.edges = trust * discount * judge.second_opinion(trusted, discount)

    def _trusted(self, views: list[Tensor]) -> list[Tensor]:
        return [view * self.rows[:, None] for view in views]


def trust_if_added(content: Content, rows: Tensor, edges: Tensor, pairs: Pattern) -> Tensor:
    """About how far each unlinked pair would be trusted as an edge, given today's trust.

    An attacker needs this, or it would choose edges that are then ignored.
    """
    judge = EdgeJudge(content.graph, content.encoded, rows, torch.ones_like(edges), pairs)
    _, share, scores = judge([_node_vectors(content) * rows[:, None]], edges)
    return chance_of_real(scores, max(share, _ATTACK_SHARE))


def may_be_homophilous(graph: Observed, labels: Tensor, weights: Tensor) -> bool:
    """False if the edges between labelled nodes clearly do not prefer to stay within a class.

    The measure is adjusted homophily (Platonov et al., 2023), which is 0 for random edges.
    """
    first, second = graph.edge_pattern.at_rows(labels), graph.edge_pattern.at_columns(labels)
    known = (first >= 0) & (second >= 0) & (weights > 0)
    first, second, weights = first[known], second[known], weights[known] / weights[known].sum()
    if len(weights) == 0:
        return True
    ends = weights.new_zeros(graph.num_classes).index_add(0, first, weights)
    by_chance = (ends.index_add(0, second, weights) / 2).square().sum()
    excess = weights[first == second].sum() - by_chance
    two_errors = weights.square().sum().sqrt()
    return bool(excess + two_errors > _LEAST_HOMOPHILY * (1 - by_chance))


def _node_vectors(content: Content) -> Tensor:
    """Without features, random vectors still show which neighbours two nodes share."""
    if not content.is_empty:
        return content.reduced
    graph = content.graph
    return unit_rows(torch.randn(graph.num_nodes, _LEADING_AXES, device=graph.device))


def _own_predictions(rows: Tensor, trust: Tensor, probabilities: Tensor, shares: Tensor) -> Tensor:
    """(N, C) What each row alone says of its class, by ridge regression, less the shares."""
    trusted, ridge = rows * trust[:, None], _RIDGE * torch.eye(rows.shape[1]).to(rows)
    fitted = torch.linalg.solve(trusted.T @ rows + ridge, trusted.T @ (probabilities - shares))
    sharpened = (rows @ fitted + shares).clamp_min(0.01).square()
    centred: Tensor = sharpened / sharpened.sum(1, keepdim=True) - shares
    return 1.5 * centred
