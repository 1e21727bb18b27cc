import shlex
from pathlib import Path

import noisygraph as ng

PLAN = """
datasets = "simulated-graph"
noises = ["clean", "edges"]
models = [{ name = "gcn", epochs = 3, label = "[bold]ours" }, { name = "mlp", epochs = 3 }]
"""


def test_from_a_plan_to_a_table(cli):
    Path("plan.toml").write_text(PLAN)
    assert "12 trials" in cli("sweep", "plan.toml", "--out", "out", "--check").out
    assert not Path("out").exists()
    part = ["--only", "model=gcn,mlp", "--only", "noise=clean", "--seeds", 2]
    swept = cli("sweep", "plan.toml", "--out", "out", "--workers", 1, *part)
    assert "[bold]ours" in swept.out and "[4/4, " in swept.err
    assert cli("sweep", "plan.toml", "--out", "out", *part, "--json").json["reused"] == 4
    assert cli("report", "out", "--json").json["statuses"] == {"done": 4, "not run": 8}
    assert "Validation accuracy" in cli("report", "out", "--measure", "validation").out
    assert "not run" in Path("out/report/report.tex").read_text()
    assert "overlaps" in cli("report", "out", "--out", ".", "--force").err
    Path("out/report/scores.tex").write_text("% mine")
    assert "scores.tex, which was edited" in cli("report", "out", "--force").err
    assert Path("out/report/scores.tex").read_text() == "% mine"


def test_a_sweep_with_a_failed_trial_exits_non_zero(cli):
    Path("bad.py").write_text("import noisygraph as ng\nclass Bad(ng.Model): pass")
    Path("plan.toml").write_text('datasets = "simulated-graph"\nmodels = "bad.py"\nseeds = 1')
    for form in ([], ["--json"]):
        outcome = cli("sweep", "plan.toml", "--out", "out", *form)
        assert outcome.code == 1 and "1 of 1 trials failed" in outcome.err
        assert "failed" in outcome.out


def test_bad_options_get_one_line(cli):
    Path("plan.toml").write_text(PLAN)
    for options, cause in (
        (["--only", "gcn"], "has no key"),
        (["--only", "modle=gcn"], "Did you mean 'model'"),
        (["--workers", 0], "at least 1"),
        (["--seeds", 0], "leaves no trial"),
        (["--workers", 2, "--cluster", "127.0.0.1"], "not both"),
        (["--workers", 999, "--threads", 2], "would crowd"),
    ):
        outcome = cli("sweep", "plan.toml", "--out", "out", *options)
        assert outcome.code == 1 and cause in outcome.err and outcome.err.count("\n") == 1


def test_tune_resumes_and_prints_a_command_that_gives_its_best_score(cli):
    ng.save(ng.planted(), "graph")
    command = ["tune", "graph", "--model", "gcn", "--trials", 4, "--set", "epochs=3"]
    command += ["--space", "hidden=8,16", "--space", "lr=0.01:0.1:log"]
    printed = shlex.split(cli(*command).out.splitlines()[-1])
    tuning = cli(*command, "--json").json
    assert (tuning["reused"], tuning["searched"]) == (4, ["hidden", "lr"])
    assert cli(*printed[1:], "--json").json["val_accuracy"] == tuning["best_score"]


def test_every_table_and_figure_has_a_plan_that_can_be_copied(cli):
    names = {plan["name"] for plan in cli("plans", "--json").json}
    assert names >= {f"pringle-table{number}" for number in (1, 2, 3, 4, 7, 8, 9)}
    assert names >= {f"pringle-figure{number}" for number in (3, *range(6, 13))}
    assert names >= {f"gsnn-table{number}" for number in (1, 2, 3)}
    Path("mine.toml").write_text(cli("plans", "pringle-figure12").out)
    assert "download cora" in cli("sweep", "mine.toml", "--out", "out").err
    assert "Did you mean 'gsnn-table1'" in cli("sweep", "gsnn-tabel1", "--out", "out").err
