import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from noisygraph.zoo.models.stable import STABLE
from tests.zoo import dense


def fitted(**settings):
    return dense.fitted(STABLE, dense.WORDS, contrast_epochs=5, contrast_hidden=16, **settings)


def embed(contrast, x, a):
    return F.prelu(a @ x @ contrast.linear.weight + contrast.linear.bias, contrast.slope)


def test_the_base_graph_is_pruned_by_jaccard_and_views_restore_a_fifth():
    model = fitted(t1=0.15)
    x, a = model.graph.x.to_dense(), model.graph.adjacency.to_dense()
    pruned = a * (x @ x.T / torch.maximum(x[:, None], x).sum(2) >= 0.15)
    assert_close(model.base.to_dense(), dense.gcn_norm(pruned, loop=2))
    view = dense.seeded(model.view).to_dense()
    links = (view > 0).float().fill_diagonal_(0)
    assert_close(view, dense.gcn_norm(links, loop=3))
    assert ((pruned <= links) & (links <= a)).all()
    assert (links - pruned).sum() / 2 == (a - pruned).sum() / 2 // 5 > 0


def test_the_contrastive_loss_against_a_bilinear_layer():
    model = fitted(t1=0.15)
    contrast, x, base = model.contrast, model.graph.x.to_dense(), model.base.to_dense()
    views = dense.seeded(lambda: [model.view(), model.view()])
    h = torch.cat(
        [embed(contrast, rows, base) for rows in (x, x[dense.seeded(torch.randperm, 80)])]
    )
    summaries = [embed(contrast, x, view.to_dense()).mean(0).sigmoid() for view in views]
    form, offset = contrast.form[None], contrast.offset[None]
    logits = sum(F.bilinear(h, summary.expand_as(h), form, offset) for summary in summaries)
    expected = F.binary_cross_entropy_with_logits(logits[:, 0], (torch.arange(160) < 80).float())
    loss = dense.seeded(contrast.loss, model.graph.x, model.base, views)
    dense.assert_same(loss, expected, contrast.parameters())


@pytest.mark.parametrize("alpha", [-0.5, 0.3])
def test_the_classifier_takes_the_embeddings_on_the_refined_graph(alpha):
    model = fitted(t2=0.6, k=4, alpha=alpha)
    h = embed(model.contrast, model.graph.x.to_dense(), model.base.to_dense()).detach()
    a = model.graph.adjacency.to_dense()
    kept = a * (F.normalize(h) @ F.normalize(h).T > 0.6)
    assert 0 < kept.sum() < a.sum()
    b = (kept + dense.top_similar(h, kept.sum(1) > 1, 4) + torch.eye(80)).clamp_max(1)
    w = b * torch.outer(b.sum(1), b.sum(1)) ** alpha
    w = w if alpha == -0.5 else w / w.sum(1, keepdim=True)
    dense.assert_same(
        model(model.encode()).logits, dense.gcn(model.network, h, w), model.parameters()
    )
    assert_close(dense.reported_weights(model), w.fill_diagonal_(0))
