import hashlib
import json
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from filelock import FileLock

import noisygraph as ng
from noisygraph.experiments.records import digest
from noisygraph.experiments.sharing import named_snapshots

PLAN = """
    datasets = "simulated-graph"
    splits = "1:1:8"
    noises = ["clean", { name = "fdgn", rate = [0.2, 0.4] }]
    models = [{ name = "gcn", epochs = 5 }, "probe.py"]
    seeds = 2
"""
SMALL = 'datasets = "simulated-graph"\nseeds = 1\n'


def actions(jobs):
    counts = Counter(job.step.command if job.action == "snapshot" else job.action for job in jobs)
    jobs.clear()
    return counts


def test_a_trial_scores_as_the_same_commands_by_hand(lab, inline):
    ng.sweep(lab.plan(PLAN), out=lab.out)
    noisy = ng.corrupt(
        ng.split(ng.planted(), scheme="1:1:8", seed=1), noise="fdgn", rate=0.4, seed=1
    )
    run = ng.train(noisy, "gcn", seed=1, epochs=5)
    trials = ng.report(lab.out).trials
    (row,) = trials.query("model == 'gcn' and rate == 0.4 and seed == 1").itertuples()
    assert (row.content_hash, row.epochs) == (noisy.content_hash, 5)
    assert (row.test_accuracy, row.val_accuracy) == (
        run.metrics["test_accuracy"],
        run.metrics["val_accuracy"],
    )
    assert actions(inline) == {"build": 1, "split": 2, "corrupt": 4, "fit": 12}


def test_an_edited_plan_runs_only_what_is_new_and_reports_only_its_cells(lab, inline):
    ng.sweep(lab.plan(PLAN), out=lab.out)
    inline.clear()
    assert ng.sweep(lab.plan(PLAN), out=lab.out)["reused"] == 12
    respelled = PLAN.replace("epochs = 5", 'epochs = 5, hidden = 64, label = "Ours"')
    ng.sweep(lab.plan(respelled.replace("[0.2, 0.4]", "[0.2, 0.3]")), out=lab.out)
    assert actions(inline) == {"corrupt": 2, "fit": 4}
    trials = ng.report(lab.out).trials
    assert (set(trials.rate), set(trials.model)) == ({0, 0.2, 0.3}, {"Ours", "probe"})
    assert set(trials.status) == {"done"}


def test_a_users_files_count_by_their_content(lab, inline):
    noise = lab.home / "noise.py"
    noise.write_text(
        "import noisygraph as ng\n"
        "def cut(noisy, rng, settings):\n"
        "    return noisy.change('cut', remove_edges=noisy.graph.edges[:5])\n"
        "CUT = ng.Noise('cut', cut, ng.Settings)\n"
    )
    plan = lab.plan(SMALL + 'noises = "noise.py"\nmodels = "probe.py:Probe"')
    ng.sweep(plan, out=lab.out)
    moved = shutil.copytree(lab.home, lab.home.with_name("moved"))
    assert ng.sweep(moved / plan.name, out=moved / "out")["ran"] == 0
    inline.clear()
    lab.model.write_text(lab.model.read_text() + "# Edited.\n")
    ng.sweep(plan, out=lab.out)
    assert actions(inline) == {"fit": 1}
    noise.write_text(noise.read_text() + "# The same edges.\n")
    ng.sweep(plan, out=lab.out)
    assert actions(inline) == {"corrupt": 1}
    noise.write_text(noise.read_text().replace(":5", ":6"))
    ng.sweep(plan, out=lab.out)
    assert actions(inline) == {"corrupt": 1, "fit": 1}


def test_a_replaced_snapshot_folder_is_new_data(lab, inline):
    plan = lab.plan('datasets = "data/mine"\nmodels = "probe.py"\nseeds = 1')
    for seed in (0, 1):
        snapshot = ng.planted(seed=seed)
        ng.save(snapshot, lab.home / "data" / "mine", force=True)
        assert ng.sweep(plan, out=lab.out)["ran"] == 1
        (row,) = ng.report(lab.out).trials.itertuples()
        assert (row.dataset, row.content_hash) == ("mine (simulated)", snapshot.content_hash)


def test_failures_are_marked_kept_and_retried(lab, inline):
    (lab.home / "bad.py").write_text(
        "import noisygraph as ng\nBAD = ng.Noise('bad', lambda *_: 1 / 0, ng.Settings)\n"
    )
    plan = lab.plan(
        SMALL + 'noises = ["clean", "bad.py"]\n'
        'models = { name = "probe.py", act = ["none", "raise", "memory"] }'
    )
    assert ng.sweep(plan, out=lab.out)["statuses"] == {"done": 1, "failed": 4, "out of memory": 1}
    errors = ng.report(lab.out).trials.error
    assert errors[1].startswith("KeyError: 'nothing in secret.txt' (probe.py, line")
    assert errors[3].startswith("No snapshot: ZeroDivisionError")
    lab.fix()
    assert ng.sweep(plan, out=lab.out)["ran"] == 0
    assert ng.sweep(plan, out=lab.out, retry=True)["statuses"] == {"done": 3, "failed": 3}
    assert len(lab.fits()) == 5
    ng.report(lab.out, out=lab.out / "report")
    stored = [file for file in lab.out.rglob("*") if file.is_file()]
    assert not [file for file in stored if lab.home.parent.name.encode() in file.read_bytes()]


def test_a_model_that_changes_its_input_spoils_no_other(lab, inline):
    models = 'models = [{ name = "probe.py", act = "vandal" }, { name = "gcn", epochs = 30 }]'
    ng.sweep(lab.plan(SMALL + models), out=lab.out)
    expected = ng.train(ng.planted(), "gcn", epochs=30).metrics["test_accuracy"]
    assert ng.report(lab.out).trials.test_accuracy[1] == expected


def test_part_of_a_plan_runs_without_the_other_datasets(lab, inline):
    plan = lab.plan(PLAN.replace('"simulated-graph"', '["simulated-graph", "auto"]'))
    with pytest.raises(ng.InputError, match=r"noisygraph download auto.*`only`"):
        ng.sweep(plan, out=lab.out, raw=lab.home)
    assert not lab.out.exists()
    only = {"dataset": "Simulated-Graph", "noises": ["clean", "fdgn40"], "model": "gcn"}
    summary = ng.sweep(plan, out=lab.out, raw=lab.home, only=only, seeds=1)
    assert (summary["planned"], summary["ran"]) == (24, 2)
    assert ng.report(lab.out).statuses == {"done": 2, "not run": 22}
    assert ng.report(lab.out, only={"rate": "0.40", "seed": 0}).statuses == {
        "done": 1,
        "not run": 3,
    }
    with pytest.raises(ng.InputError, match="Did you mean 'gcn'"):
        ng.sweep(plan, out=lab.out, only={"model": "gcnn"})


def test_a_named_source_is_known_by_its_raw_files(lab, inline, real_data):
    plan = lab.plan('datasets = "cora"\nmodels = "probe.py"\nseeds = 1')
    assert ng.sweep(plan, out=lab.out, raw=real_data / "graphs")["ran"] == 1
    assert ng.sweep(plan, out=lab.out, raw=lab.home)["reused"] == 1
    shutil.copy(real_data / "graphs" / "citeseer.npz", lab.home / "cora.npz")
    assert ng.sweep(plan, out=lab.out, raw=lab.home)["ran"] == 1


def test_both_tasks_run_on_the_simulated_marketplace(lab, inline):
    plan = lab.plan("""
        datasets = { name = "simulated-marketplace", reviews = 6000, products = 500, words = 40 }
        splits = ["1:1:8", "links"]
        noises = { name = "fraud", fraudsters = 5, epochs = 5 }
        models = "probe.py"
        seeds = 1
    """)
    assert ng.sweep(plan, out=lab.out)["statuses"] == {"done": 2}
    trials = ng.report(lab.out).trials
    assert trials[["test_accuracy", "test_auc"]].notna().values.tolist() == [[1, 0], [0, 1]]


def test_plans_share_a_folder_and_its_results(lab, inline):
    ng.sweep(lab.plan(SMALL + 'models = "probe.py"', "first"), out=lab.out)
    second = lab.plan(SMALL + 'models = { name = "probe.py", tag = [0, 1] }', "second")
    assert ng.sweep(second, out=lab.out)["ran"] == 1
    assert [len(ng.report(lab.out, plan=name).trials) for name in ("first", None)] == [1, 2]


def test_a_half_written_result_runs_again(lab, inline):
    plan = lab.plan(SMALL + 'models = "probe.py"')
    ng.sweep(plan, out=lab.out)
    next(lab.out.glob("results/*.json")).write_text("")
    assert ng.sweep(plan, out=lab.out)["ran"] == 1


def test_foreign_busy_and_newer_folders_are_refused(lab, inline):
    plan = lab.plan(SMALL + 'models = "probe.py"')
    with pytest.raises(ng.InputError, match="did not write it"):
        ng.sweep(plan, out=lab.home)
    with pytest.raises(ng.InputError, match="holds a snapshot"):
        ng.sweep(plan, out=ng.save(ng.planted(), lab.home / "snapshot"))
    ng.sweep(plan, out=lab.out)
    with FileLock(lab.out / ".lock"), pytest.raises(ng.InputError, match="Another sweep"):
        ng.sweep(plan, out=lab.out)
    manifest = lab.out / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(ng.InputError, match="Upgrade"):
        ng.report(lab.out)


def test_keys_stay_as_stored_folders_have_them():
    expected = hashlib.sha256(b'["fit", {"a": 3, "b": 0.5}]').hexdigest()[:32]
    assert digest("fit", {"b": 0.5, "a": 3.0}) == expected


def test_seed_i_takes_public_split_i(lab, inline):
    data = ng.planted().to_pyg()
    part = (torch.arange(300)[:, None] + torch.arange(3)) % 3
    data.train_mask, data.val_mask, data.test_mask = part == 0, part == 1, part == 2
    ng.sweep({"datasets": [data], "models": [lab.model], "seeds": 3}, out=lab.out)
    for seed, folder in enumerate(named_snapshots(lab.out).values()):
        assert torch.equal(ng.load(folder).to_pyg().train_mask, part[:, seed] == 0)
    assert seed == 2


def test_a_caption_does_not_call_a_changed_preset_the_papers(lab, inline):
    model = {"name": "pringle", "preset": "cora-clean", "epochs": 1}
    ng.sweep({"datasets": "simulated-graph", "models": model, "seeds": 1}, out=lab.out)
    assert "a paper's preset, changed by the plan (pringle)" in ng.report(lab.out).to_markdown()


def test_a_plan_builds_from_a_users_own_files(lab, inline):
    products = "".join(f"P{i},{('steel rake', 'tomato seeds')[i % 2]},{i % 2}\n" for i in range(30))
    orders = "".join(f"c{c},P{i}\n" for c in range(6) for i in range(c % 2, 30, 2))
    (lab.home / "p.csv").write_text("sku,title,category\n" + products)
    (lab.home / "o.csv").write_text("customer,sku\n" + orders)
    shop = '{ name = "shop", reviews = "o.csv", products = "p.csv" }'
    plan = lab.plan(f'datasets = {shop}\nmodels = "probe.py"\nseeds = 1')
    assert [ng.sweep(plan, out=lab.out)["ran"] for _ in range(2)] == [1, 0]
    built = ng.build_shop(reviews=lab.home / "o.csv", products=lab.home / "p.csv")
    assert ng.report(lab.out).trials.content_hash[0] == built.content_hash
    (lab.home / "o.csv").write_text("customer,sku\n" + orders + "c0,P1\nc2,P1\n")
    assert ng.sweep(plan, out=lab.out)["ran"] == 1


def test_a_dict_takes_what_a_notebook_defines_and_never_reuses_its_results(lab, inline):
    class Net(torch.nn.Module):
        def __init__(self, in_channels, out_channels):
            super().__init__()
            self.linear = torch.nn.Linear(in_channels, out_channels)

        def forward(self, x, edge_index):
            return self.linear(x)

    cut = ng.Noise(
        "cut",
        lambda noisy, *_: noisy.change("cut", remove_edges=noisy.graph.edges[:5]),
        ng.Settings,
    )
    models = [{"name": Net, "epochs": np.array([2, 3])}, {"name": "mlp", "epochs": 2}]
    plan = {"datasets": ng.planted(), "noises": ["clean", cut], "models": models, "seeds": 1}
    assert ng.sweep(plan, out=lab.out)["statuses"] == {"done": 6}
    assert ng.sweep(plan, out=lab.out, only={"noise": "clean"})["reused"] == 1


def test_a_sweeps_snapshots_have_readable_names(lab, inline):
    ng.sweep(lab.plan(PLAN), out=lab.out, only={"model": "probe", "rate": [0, 0.2]})
    assert list(named_snapshots(lab.out)) == [
        f"simulated-graph-1-1-8-{noise}-seed{seed}"
        for noise in ("clean", "fdgn-20")
        for seed in "01"
    ]
