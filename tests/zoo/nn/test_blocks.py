import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from noisygraph.zoo.nn.blocks import contrastive_loss
from tests.zoo import dense


@given(st.integers(20, 300), st.sampled_from([0.02, 0.1, 0.5, 2.0]))
def test_blockwise_contrast_is_the_dense_one(size, temperature):
    a, b = (each.requires_grad_() for each in dense.seeded(torch.randn, (2, size, 6)))
    scores = normalize(a) @ normalize(b).T / temperature
    expected = -(scores.log_softmax(0) + scores.log_softmax(1)).diagonal().mean() / 2
    dense.assert_same(contrastive_loss(a, b, temperature), expected, [a, b])
