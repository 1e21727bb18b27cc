from noisygraph.zoo.features import Features
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import TwoLayerMLP
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Dropout, Training, Width


class MLP(Model):
    """Two linear layers on the features alone: the control that shows what the edges add."""

    cost = "O(N)"
    search_space = {**Model.search_space, "hidden": (16, 64, 128), "dropout": (0.2, 0.5, 0.8)}

    class Settings(Training):
        hidden: Width = 64
        dropout: Dropout = 0.5

    settings: Settings

    def build(self) -> None:
        graph, rate = self.graph, self.settings.dropout
        self.network = TwoLayerMLP(
            graph.num_features, self.settings.hidden, graph.num_classes, rate, input_dropout=rate
        )

    def forward(self, x: Features) -> Prediction:
        return self.network(x)
