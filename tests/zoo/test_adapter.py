from functools import partial

import numpy as np
import pytest
import torch
from pandas.testing import assert_frame_equal
from torch import nn
from torch_geometric.nn import GAT, GCN, MLP, GCNConv

import noisygraph as ng

SNAPSHOT = ng.planted()
MY_NET = """
import torch
from torch_geometric.nn import SAGEConv

class Block(torch.nn.Module):
    pass

class MyNet(torch.nn.Module):
    def __init__(self, in_channels, out_channels, width=16, act=torch.relu):
        super().__init__()
        self.first, self.second = SAGEConv(in_channels, width), SAGEConv(width, out_channels)
        self.act = act

    def forward(self, x, edge_index):
        return self.second(self.act(self.first(x, edge_index)), edge_index)
"""


class TakesData(nn.Module):
    def __init__(self, num_features, num_classes):
        super().__init__()
        self.conv = GCNConv(num_features, num_classes)

    def forward(self, data):
        return self.conv(data.x, data.edge_index).log_softmax(1)


def test_pygs_gcn_trains_on_pyg_data_and_reloads_by_itself(tmp_path):
    settings = {"hidden_channels": 64, "num_layers": 2, "epochs": 20}
    run = ng.train(SNAPSHOT.to_pyg(), GCN, **settings, out=tmp_path / "run")
    assert run.record.model == "pyg-gcn"
    assert run.metrics["test_accuracy"] > 0.85
    other = ng.planted(nodes=80)
    assert_frame_equal(ng.load_run(tmp_path / "run").predict(other), run.predict(other))


@pytest.mark.parametrize(
    "source",
    [
        GCNConv,
        TakesData,
        nn.Linear,
        partial(MLP, hidden_channels=16, num_layers=2),
        lambda in_channels, out_channels: GAT(in_channels, 16, 2, out_channels, act=nn.ELU()),
    ],
)
def test_classes_and_factories_of_every_shape_learn(source):
    assert ng.train(SNAPSHOT, source, epochs=20, lr=0.03).metrics["test_accuracy"] > 0.6


def test_the_command_line_passes_typed_arguments(cli):
    settings = [f"--set={each}" for each in ("heads=4", "v2=True", "act=elu", "epochs=2")]
    ng.save(SNAPSHOT, "graph")
    summary = cli(
        "train", "graph", "--model", "torch_geometric.nn:GAT", *settings, "--out", "run", "--json"
    ).json
    assert summary["settings"].items() >= {"heads": 4, "v2": True, "act": "elu"}.items()
    assert ng.load_run("run").restore("graph").module.convs[0].heads == 4


def test_a_pure_node_classifier_keeps_the_contract(tmp_path):
    (tmp_path / "mynet.py").write_text(MY_NET)
    assert not any(ng.check_model(f"{tmp_path}/mynet.py:MyNet", epochs=20).values())
    assert not any(ng.check_model(GCN, epochs=20).values())
    with pytest.raises(ng.InputError, match="Did you mean 'width'"):
        ng.train(SNAPSHOT, f"{tmp_path}/mynet.py:MyNet", widht=3)


def test_modules_beside_a_model_are_its_layers(tmp_path):
    model = "from noisygraph.zoo.models.gcn import GCN\nclass Mine(GCN):\n    pass\n"
    (tmp_path / "mine.py").write_text(MY_NET + model)
    assert ng.models(tmp_path / "mine.py")[0]["name"] == "mine"


@pytest.mark.parametrize(("source", "used"), [(GCN, True), (GAT, False), (TakesData, False)])
def test_a_run_says_whether_the_module_took_the_weights(source, used):
    graph = SNAPSHOT.graph.replace(edge_weights=np.arange(1, 1201, dtype=np.float32))
    run = ng.train(ng.Snapshot(graph, SNAPSHOT.provenance), source, epochs=1)
    assert ("edge_weights" not in run.record.notes) == used
    assert ng.models(source)[0]["differentiable_in_edges"] == used


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (nn.Linear(2, 2), {}, "Linear object"),
        (nn.Identity, {}, "shape"),
        (GCN, {"hiden": 3}, "hiden"),
        (GCN, {"act": torch.relu}, "cannot store"),
        (GCN, {"in_channels": 3}, "filled in"),
        (lambda: 3, {}, "must return a torch.nn.Module"),
    ],
)
def test_mistakes_are_named(source, settings, message):
    with pytest.raises(ng.InputError, match=message):
        ng.train(SNAPSHOT, source, epochs=1, **settings)
