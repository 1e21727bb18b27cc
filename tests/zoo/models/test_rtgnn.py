import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from noisygraph.zoo.models.rtgnn import RTGNN
from noisygraph.zoo.nn.noise_governance import governed_loss
from noisygraph.zoo.nn.peers import PeerPrediction, on_average
from noisygraph.zoo.prediction import Score
from tests.zoo import dense


@pytest.mark.parametrize("k", [3, 80])
def test_both_networks_run_on_the_directed_candidates(k):
    model = dense.fitted(
        RTGNN, dense.REALS, k=k, tau=0.4, hidden=8, alpha=0.3, negatives=5, epochs=4
    )
    x, a, known = model.graph.x, model.graph.adjacency.to_dense(), model.labels >= 0
    z = F.normalize(dense.gcn(model.predictor.network, x, dense.gcn_norm(a)))
    chosen = dense.top_similar(x, known[:, None] != known, k)
    w = a + dense.thresholded(z, 0.4) * chosen.T * (1 - a)
    views = [dense.gcn(network, x, dense.gcn_norm(w)) for network in model.peers.networks]

    output = model(model.encode())
    dense.assert_same(torch.stack(output.views), torch.stack(views), model.parameters())
    assert_close(dense.reported_weights(model), w)
    governed = governed_loss(views, output.edge_sets, model.labels, 0.5, model.settings)
    expected = governed + 0.3 * dense.edge_loss(model.graph, z, 5)
    dense.assert_same(dense.seeded(model.loss, output, 2), expected, model.parameters())


def test_selection_is_on_the_mean_of_the_two_scores():
    views = [torch.tensor([0.25, 1.0]), torch.tensor([0.75, 3.0])]
    validate = on_average(lambda prediction: Score(*prediction.logits.tolist()))
    assert validate(PeerPrediction(views[0], views=views)) == (0.5, 2)
