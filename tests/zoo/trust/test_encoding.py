import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.trust.content import Content
from noisygraph.zoo.trust.encoding import FeatureEncoder

RNG = np.random.default_rng(0)
WORDS = RNG.random((200, 50)) < 0.2


def content_of(*columns):
    graph = Observed(as_rows(np.hstack(columns)), np.empty((0, 2), dtype=np.int64), 1)
    content = Content(graph, FeatureEncoder())
    content.fit_encoder(width=8, judge_rows=False)
    return content


def test_words_become_tf_idf_and_a_price_a_standard_score():
    prices = RNG.uniform(100, 900, (200, 1))
    encoded = content_of(prices, WORDS).encoded
    expected = TfidfTransformer().fit_transform(WORDS).toarray()
    np.testing.assert_allclose(encoded.sparse.toarray(), expected, atol=1e-5)
    np.testing.assert_allclose(encoded.dense, scale(prices) / 4, atol=1e-5)


def test_ids_and_constants_are_not_features():
    assert content_of(np.eye(200)).is_empty
    assert content_of(np.ones((200, 40)), np.full((200, 1), 2.5)).is_empty
    assert content_of(np.eye(200), WORDS).encoded.shape == WORDS.shape


def test_the_reduced_rows_lie_on_the_top_singular_vectors():
    signal = RNG.normal(size=(200, 8)) @ RNG.normal(size=(8, 40))
    content = content_of(signal + 0.01 * RNG.normal(size=signal.shape))
    top = torch.linalg.svd(torch.as_tensor(content.encoded.dense)).Vh[:8]
    axes = content.encoder.axes
    torch.testing.assert_close(top.T @ (top @ axes), axes, atol=1e-3, rtol=0)
