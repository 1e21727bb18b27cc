import pytest

import noisygraph as ng
from noisygraph.experiments.folder import Folder
from noisygraph.experiments.planning.check import check_plan
from noisygraph.experiments.planning.plan import PlanSource, find_plan, shipped_names

BASE = {"datasets": '"simulated-graph"', "models": '"gcn"'}


def cells(lab, plan):
    return check_plan(PlanSource.of(plan), lab.home, Folder(lab.out, "sweep"))[0].cells


def write(lab, **keys):
    return lab.plan("\n".join(f"{key} = {value}" for key, value in (BASE | keys).items()))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"modles": '"gcn"'}, "Did you mean 'models'"),
        ({"models": '"gnc"'}, "models, gnc: Unknown model"),
        ({"models": "[]"}, "at least 1 item"),
        ({"models": "[3]"}, 'name = "NAME"'),
        ({"models": "{ hidden = 3 }"}, 'name = "NAME"'),
        ({"models": '"absent.py"'}, "absent.py does not exist"),
        ({"models": '["gcn", "GCN"]'}, "planned twice"),
        ({"models": '{ name = "gcn", hiden = 3 }'}, "Did you mean 'hidden'"),
        ({"models": '{ name = "gcn", lr = [0.1, -1] }'}, "lr=-1"),
        ({"models": '{ name = "gcn", lr = [] }'}, "grid of gcn"),
        ({"models": '{ name = "gcn", seed = 1 }'}, "only = "),
        ({"models": '{ name = "gcn", label = "{width}" }'}, "Cannot fill in"),
        ({"models": '{ name = "gcn", only = { dataset = "cora" } }'}, "dataset of this plan"),
        ({"models": '{ name = "pringle", preset = "{dataset}-{noise}" }'}, "simulated-graph-clean"),
        ({"datasets": '"corra"'}, "Did you mean 'cora'"),
        ({"datasets": '"data/absent"'}, "does not exist"),
        ({"datasets": '{ name = "cora", words = 3 }'}, "Unknown setting 'words'"),
        ({"splits": '"public"'}, "no public split"),
        ({"splits": '"scarce"', "tune": 3}, "needs a validation set"),
        ({"splits": '"1:0:9"', "tune": 3}, "needs a validation set"),
        ({"noises": '{ name = "fdgn", rate = 30 }'}, "rate=30"),
        ({"noises": '{ name = "fdgn", rates = [0.1] }'}, "Did you mean 'rate'"),
        ({"noises": '{ name = "clean", rate = 0.1 }'}, "Unknown setting 'rate'"),
        ({"noises": '{ name = "edges", when = "tets" }'}, "Did you mean 'test'"),
        ({"noises": '{ name = "prbcd", then = "edges" }'}, "must end its chain"),
        (
            {"noises": '{ name="edges", when="test", then={ name="fdgn", when="train" } }'},
            "cannot follow",
        ),
        (
            {"noises": '{ name = "edges", when = "test" }', "models": '"prognn"'},
            "tied to the graph",
        ),
        ({"datasets": '{ name = "shop", reviews = "o.csv" }'}, 'products = "FILE"'),
        ({"models": '{ name = "gcn", space = { hidden = [8] } }'}, "needs a budget"),
        ({"models": '{ name = "gcn", space = { hiden = [8] } }', "tune": 2}, "mean 'hidden'"),
        ({"models": '{ name = "gcn", space = { lr = [-1] } }', "tune": 2}, "lr=-1"),
        ({"models": '{ name = "gcn", space = { lr = 1 } }', "tune": 2}, "list of values"),
        ({"models": '{ name = "gcn", lr = 1, space = { lr = [1] } }', "tune": 2}, "both fixed"),
        ({"splits": '"inductive"', "models": '"prognn"'}, "an inductive split tests"),
        ({"prune": "true"}, "needs tune"),
        ({"measure": '"os:getcwd"'}, "Unknown measure"),
        ({"seeds": 0}, "give a count"),
        ({"seeds": '"2"'}, "give a count"),
        ({"seeds": "[-1]"}, "out of range"),
        ({"seeds": 150_000, "models": '["gcn", "mlp"]'}, "over 200,000 trials"),
        ({"time_limit": 0}, "time_limit=0"),
        ({"title": "unquoted"}, "not valid TOML.*line 3"),
        ({"published": '{ source = "x", score = "mlp\\n80" }'}, "fits 0 cells"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_is_written(lab, keys, message):
    with pytest.raises(ng.InputError, match=message):
        ng.sweep(write(lab, **keys), out=lab.out)
    assert not lab.out.exists()


def test_a_noisy_snapshot_cannot_be_split(lab):
    ng.corrupt(ng.planted(), noise="edges", out=lab.home / "noisy")
    with pytest.raises(ng.InputError, match="is noisy"):
        cells(lab, write(lab, datasets='"noisy"', splits='"1:1:8"'))


def test_a_plan_saved_on_windows_is_the_same_plan(lab):
    plan = write(lab, title='"Bruit à 30 %"')
    expected = cells(lab, plan)
    plan.write_bytes(plan.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    assert cells(lab, plan) == expected


def test_grids_and_repeated_names_get_labels_that_tell_them_apart(lab):
    models = """[
        { name = "gcn", hidden = [8, 16], normalise = [true, false], epochs = 9 },
        { name = "mlp", lr = 0.1 }, { name = "mlp", lr = 0.2 },
        { name = "gat", label = "GAT-{heads}", heads = [1, 2] },
    ]"""
    assert [cell.model.label for cell in cells(lab, write(lab, models=models))] == [
        "gcn normalise=true hidden=8",
        "gcn normalise=false hidden=8",
        "gcn normalise=true hidden=16",
        "gcn normalise=false hidden=16",
        "mlp lr=0.1",
        "mlp lr=0.2",
        "GAT-1",
        "GAT-2",
    ]


def test_seeds_draw_their_own_data_unless_an_entry_fixes_it(lab):
    noises = '["edges", { name = "features", seed = 7 }]'
    models = '["gcn", { name = "mlp", only = { seed = 0, noise = "edges" } }]'
    plan = write(lab, splits='{ name = "1:1:8", seed = 0 }', noises=noises, models=models)
    drawn, limited, fixed = (cell.snapshots for cell in cells(lab, plan))
    assert (len(set(drawn.values())), len(set(fixed.values()))) == (3, 1)
    assert limited == {0: drawn[0]}


@pytest.mark.parametrize("name", shipped_names())
def test_every_shipped_plan_is_sound(lab, name):
    planned = cells(lab, find_plan(name))
    assert planned
    assert any(cell.published for cell in planned) == ("table" in name or "dagnn" in name)


def test_table_1_has_the_settings_of_table_6_and_the_published_figures(lab):
    found = {str(cell): cell for cell in cells(lab, find_plan("pringle-table1"))}
    cell = found["pringle on citeseer, 1:1:8, fdgn 10%"]
    assert (cell.settings["k"], cell.settings["edge_weight"]) == (10, 0.3)
    assert cell.published == {"score": "74.3 ± 0.9"}
    assert sum(bool(cell.published) for cell in found.values()) == 16 * 9


def test_chains_and_test_time_noise_get_labels_that_tell_them_apart(lab):
    noises = """[
        "edges", { name = "edges", when = "test" }, { name = "prbcd", when = "train" }, "prbcd",
        { name = "labels-pair", then = { name = "edges", rate = [0.1, 0.2], when = "test" } },
        { name = "edges", label = "Both", then = ["features", "labels-pair"] },
    ]"""
    assert [cell.noise.label for cell in cells(lab, write(lab, noises=noises))] == [
        "edges 30%",
        "test-time edges 30%",
        "poisoning prbcd 5%",
        "prbcd 5%",
        "labels-pair 30% + test-time edges 10%",
        "labels-pair 30% + test-time edges 20%",
        "Both",
    ]
