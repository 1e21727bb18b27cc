import pytest
import torch

from noisygraph.zoo.trust.mixture import unmix
from tests.zoo import dense


@pytest.mark.parametrize("share", [0, 0.3, 0.6])
def test_the_mixture_recovers_the_share_of_noise(share):
    observed, negatives = dense.seeded(torch.randn, 2, 5000, 2)
    noisy = int(5000 * share)
    observed[noisy:] += 2.5
    trust, estimate, _ = unmix(observed, negatives)
    assert estimate == pytest.approx(share, abs=0.03)
    assert trust[noisy:].mean() > 0.85
    assert trust[:noisy].sum() <= 0.4 * noisy
