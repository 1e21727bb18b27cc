"""Sieve's settings."""

from typing import Annotated

from pydantic import Field

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.settings import (
    Count,
    Dropout,
    Epochs,
    LearningRate,
    PositiveCount,
    Search,
    SearchSettings,
    Selection,
    Training,
    Weight,
    WeightDecay,
    Width,
)


class SieveSettings(SearchSettings, Training):
    epochs: Epochs = 120
    """The network's updates, each on a sample of the nodes."""
    select: Selection = "last"
    lr: LearningRate = 0.02
    weight_decay: WeightDecay = 0.08
    """The self-trained classifiers' decay with 250 training labels. It falls with more."""
    search: Search = "auto"
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """The folds of the training labels, on which the views are weighed."""
    penalty: Annotated[float, Field(gt=0)] = 0.7
    """The L2 penalty of the ridge regressions."""
    rounds: PositiveCount = 2
    """How often trust is estimated, on a noisy graph or with few labels."""
    width: Width = 128
    """The dimensions that the features are reduced to for diffusion."""
    hidden: Width = 48
    input_dropout: Dropout = 0.6
    """The dropout rate of the network's input."""
    linear_share: Share = 0.5
    """The linear classifier's share beside the network, with 250 labels. It falls with more."""
    restart: Share = 0.08
    """The restart probability of the diffusion."""
    near_weight: Weight = 0.5
    """The weight of the features after one hop, beside the diffused ones."""
    own_weight: Weight = 0.3
    """The weight of a node's own features, beside the diffused ones."""
    k: Count = 5
    """The most similar trusted nodes that each trusted node is joined to."""
    similar_weight: Weight = 0.06
    """The weight of those added edges."""
    self_training: Weight = 2.0
    """The weight of the loss on pseudo-labels."""
    label_doubt: Share = 0.25
    """The prior chance that a training label says nothing about its node."""
    label_weight: Weight = 2.0
    """How strongly trusted labels pull the smoothed predictions."""
    judge_rows: bool = True
    """Off trusts every node's features."""
    judge_edges: bool = True
    """Off trusts every edge."""
    correct: bool = True
    """Off leaves out the network that corrects the vote."""
