from itertools import product

import pytest
import torch
from torch.nn import functional as F

from noisygraph.zoo.models.combination import Combination
from noisygraph.zoo.nn.adaptive_residual import propagate
from noisygraph.zoo.nn.noise_governance import governed_loss
from noisygraph.zoo.nn.structure_learner import Roughness
from tests.zoo import dense


@pytest.mark.parametrize(("fnr", "snr", "lnr"), list(product([False, True], repeat=3)))
def test_each_switch_brings_in_its_part(fnr, snr, lnr):
    model = dense.fitted(
        Combination,
        fnr=fnr,
        snr=snr,
        lnr=lnr,
        hops=3,
        n_p=5,
        negatives=5,
        lambda_=0.2,
        structure_epochs=2,
    )
    x, labels = model.graph.x, model.labels
    z, edges = model.learner(model.graph) if snr else (None, model.graph.adjacency)
    a = dense.gcn_norm(edges.to_dense(), loop=not snr)
    views = [
        propagate(dense.mlp(network.mlp, x), a, 0.2, 3) if fnr else dense.gcn(network, x, a)
        for network in model.peers.networks
    ]
    if lnr:
        expected = governed_loss(views, [edges], labels, 1 / 3, model.settings)
    else:
        (logits,) = views
        expected = F.cross_entropy(logits, labels, ignore_index=-1)
    if snr:
        smoothing = sum(map(Roughness(edges, labels, 0.8), views))
        expected = expected + 3 * dense.edge_loss(model.graph, z, 5, sigma=100) + 0.3 * smoothing

    output = model(model.encode())
    dense.assert_same(torch.stack(output.views), torch.stack(views), model.parameters())
    dense.assert_same(dense.seeded(model.loss, output, 1), expected, model.parameters())
    assert (model.edge_scores() is not None) == snr
    assert [row.stage for row in model.curve] == ["structure"] * 2 * snr + ["train"] * 3
