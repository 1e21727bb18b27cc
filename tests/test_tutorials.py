"""Each tutorial is followed as its page gives it: its files are saved, and its commands run."""

import random
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import noisygraph as ng

TUTORIALS = Path(__file__).parents[1] / "docs" / "tutorials"


@pytest.fixture
def follow(cli, monkeypatch):
    """Follow a page. It gives the page's Python variables, and what each command last printed."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # A sweep then starts one worker.
    state = random.getstate()

    def run(name):
        page = (TUTORIALS / f"{name}.md").read_text(encoding="utf-8")
        variables, printed = {}, {}
        for language, code in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page):
            if file := re.match(r"[#%] (\w+\.\w+)\n", code):
                Path(file[1]).write_text(code, encoding="utf-8")
            elif language == "python":
                exec(code, variables)
            else:
                assert language == "sh"
                for line in code.replace("\\\n", " ").splitlines():
                    program, *arguments = shlex.split(line)
                    if program == "noisygraph":
                        outcome = cli(*arguments)
                        assert outcome.code == 0, outcome
                        printed[arguments[0]] = outcome.out
                    else:
                        assert program == "pdflatex"
                        if shutil.which(program):
                            subprocess.run([program, *arguments], check=True, timeout=120)
        return variables, printed

    yield run
    random.setstate(state)


def test_publishing_a_dataset(follow):
    variables, printed = follow("publish-a-dataset")
    assert printed["verify"].count("its recipe rebuilds it") == 3
    assert "fraud-edges" in printed["corrupt"]
    fraud = ng.load("dataset/simulated-marketplace-fraud")
    assert fraud.content_hash == ng.load("processed/fraud").content_hash
    assert len(variables["changed"]) == (fraud.graph.labels != fraud.clean_graph.labels).sum() > 0
    card = Path("dataset/README.md").read_text(encoding="utf-8")
    assert "All of the data is simulated" in card and "license: cc0-1.0" in card
    assert Path("fraud.png").exists() and not list(Path("dataset").rglob("purchases.parquet"))


def test_comparing_a_model(follow):
    follow("compare-your-model")
    assert len(Path("plan.toml").read_text().splitlines()) <= 20
    assert "noisygraph" not in Path("skipnet.py").read_text()
    trials = ng.report("runs/skipnet").trials
    assert list(trials.status) == ["done"] * 84
    attacks = trials.dropna(subset="attack").groupby("model").attack.first()
    assert (attacks["SkipNet (ours)"], attacks["GraphSAGE"]) == ("direct", "transfer")
    table = Path("runs/skipnet/report/scores.tex").read_text(encoding="utf-8")
    assert table.count(r"\begin{tabular}") == 1 and r"\label{tab:skipnet-1}" in table
    rows = dict(re.findall(r"(?m)^(.+?) & (?:\\textbf\{)?([\d.]+) \$\\pm", table))
    clean = trials[trials.noise == "clean"].groupby("model").test_accuracy.mean()
    assert {model: float(mean) for model, mean in rows.items()} == pytest.approx(
        (100 * clean).to_dict(), abs=0.051
    )
    assert len(rows) == 4 and clean["SkipNet (ours)"] > clean["MLP"]
    assert Path("paper.pdf").exists() or not shutil.which("pdflatex")


def test_keeping_a_catalogue_in_order(follow):
    variables, printed = follow("find-wrong-labels")
    suspects, filled, truth = (variables[name] for name in ("suspects", "filled", "truth"))
    assert len(filled) > 80 and (filled.predicted == filled.key.map(truth)).mean() > 0.9
    new = pd.read_csv("new_categories.csv", dtype=str)
    assert list(new.key) == variables["new_skus"]
    assert (new.predicted == new.key.map(truth)).mean() > 0.8
    found = suspects[suspects.key.isin(variables["misfiled"])]
    top = pd.read_parquet("audits/first/labels.parquet").head(25)
    assert top.key.isin(variables["misfiled"]).sum() >= 20
    # The number of flags is estimated from half of 500 labels, so it varies by about 5.
    assert len(found) >= max(13, 0.7 * len(suspects))
    corrected = pd.read_csv("audits/second/corrected_labels.csv", dtype=str).dropna()
    assert (corrected.label != corrected.key.map(truth)).sum() == 25 - len(found)
    assert f"{len(found)} corrected" in printed["audit"] and "So high" not in printed["audit"]
