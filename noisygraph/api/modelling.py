"""The parts that users write their own models with."""

from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import GraphConv, Linear
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Range, Training
from noisygraph.zoo.trainer import Trainer

__all__ = ["GraphConv", "Linear", "Model", "Prediction", "Range", "Trainer", "Training", "dropout"]
