import pytest
import torch
from torch.nn import functional as F

from noisygraph.zoo.models.coteaching_plus import CoteachingPlus
from noisygraph.zoo.nn.peers import PeerPrediction
from tests.zoo import dense

# All four labels are class 0. The networks disagree on nodes 1 to 3.
FIRST = [[9.0, 0], [2, 0], [0, 1], [0, 3]]
SECOND = [[8.0, 0], [0, 5], [1, 0], [4, 0]]


@pytest.mark.parametrize(
    ("second", "epoch", "for_first", "for_second"),
    [
        pytest.param(SECOND, 0, [0, 1, 2, 3], [0, 1, 2, 3], id="start"),
        pytest.param(SECOND, 5, [0, 3, 2], [0, 1, 2], id="warm-up keeps 3/4 of all"),
        pytest.param(SECOND, 6, [3, 2], [1, 2], id="then 7/10 of the disagreements"),
        pytest.param(SECOND, 50, [3], [1], id="and at last half"),
        pytest.param([*FIRST[:3], [1, 0]], 50, [3], [3], id="a lone disagreement is used"),
        pytest.param(FIRST, 50, [0, 1, 2, 3], [0, 1, 2, 3], id="early agreement"),
        pytest.param(FIRST, 5000, [], [], id="late agreement"),
    ],
)
def test_each_network_learns_from_its_peers_picks(second, epoch, for_first, for_second):
    model = dense.fitted(CoteachingPlus, dense.REALS, epochs=1, noise_rate=0.5, warmup=6, ramp=10)
    model.labelled, model.targets = torch.arange(4), torch.zeros(4, dtype=torch.long)
    views = [torch.tensor(rows, requires_grad=True) for rows in (FIRST, second)]
    loss = model.loss(PeerPrediction(views[0], views=views), epoch)
    if not for_first:
        assert loss == 0
        return
    picks = zip(views, (for_first, for_second), strict=True)
    dense.assert_same(
        loss, sum(F.cross_entropy(v[rows], model.targets[rows]) for v, rows in picks), views
    )


def test_the_rate_falls_linearly_with_less_momentum():
    (adam,) = dense.fitted(
        CoteachingPlus, dense.REALS, epochs=6, decay_from=1 / 3, lr=0.4
    ).optimizers()
    (group,) = adam.param_groups
    steps = [adam.step() or (group["lr"], group["betas"][0]) for _ in range(6)]
    rates, momenta = zip(*steps, strict=True)
    assert rates == pytest.approx([0.4, 0.4, 0.4, 0.3, 0.2, 0.1])
    assert momenta == (0.9, 0.9, 0.1, 0.1, 0.1, 0.1)
