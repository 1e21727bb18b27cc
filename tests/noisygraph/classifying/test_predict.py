import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noisygraph as ng

TITLES = {"Tools": "steel rake hoe spade", "Seeds": "tomato basil organic packet"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A shop's run. The tables and the snapshot that it came from are gone."""
    folder, rng = tmp_path_factory.mktemp("shop"), np.random.default_rng(0)
    classes = list(TITLES) * 40
    titles = [" ".join(rng.choice(TITLES[name].split(), 2)) for name in classes]
    titles[::5] = ["gift"] * 16  # Only their buyers tell what these are.
    products = pd.DataFrame({"sku": range(100, 180), "title": titles, "category": classes})
    baskets = [(f"c{c}", 100 + 2 * p + c % 2) for c in range(60) for p in rng.choice(40, 5)]
    files = {"products": folder / "products.csv", "reviews": folder / "orders.csv"}
    products.to_csv(files["products"], index=False)
    pd.DataFrame(baskets, columns=["customer", "sku"]).to_csv(files["reviews"], index=False)
    out = tmp_path_factory.mktemp("classified") / "run"
    ng.classify(ng.build_shop(**files), out=out)
    shutil.rmtree(folder)
    return out


def test_new_products_are_scored_from_their_titles_and_orders(cli, run):
    Path("new.csv").write_text("sku;title\n007;Steel rake\n=b;organic basil\nc;gift\nd;gift\n")
    orders = [f"c{customer},{'cd'[customer % 2]}" for customer in range(8)]
    Path("orders.csv").write_text("\n".join(["customer,sku", *orders]))
    outcome = cli("predict", run, "--nodes", "new.csv", "--reviews", "orders.csv", "--out", "o.csv")
    assert "Wrote o.csv: 4 predictions" in outcome.out
    table = pd.read_csv("o.csv", dtype={"key": str})
    assert list(table.key) == ["007", "'=b", "c", "d"] and table.text[0] == "Steel rake"
    assert list(table.predicted) == ["Tools", "Seeds", "Tools", "Seeds"]
    alone = ng.predict(run, nodes="new.csv").predictions
    assert list(alone.predicted[:2]) == ["Tools", "Seeds"]
    assert alone.confidence[2] == pytest.approx(alone.confidence[3])
    assert (
        "overlaps" in cli("predict", run, "--nodes", "new.csv", "--out", "new.csv", "--force").err
    )


def test_a_run_works_after_its_csv_was_saved_from_a_spreadsheet(cli, run):
    shutil.copytree(run, "run")
    Path("run/predictions.csv").write_text("mine")
    Path("new.csv").write_text("sku,title\nn,hoe\n")
    assert cli("predict", "run", "--nodes", "new.csv", "--json").json["nodes"] == 1


def test_predict_on_a_snapshot_gives_the_scores_of_train(cli, clean, noisy):
    ng.save(clean, "clean"), ng.save(noisy, "noisy")
    trained = cli("train", "clean", "--model", "gcn", "--out", "run", "--json").json
    again = cli("predict", "run", "clean", "--json").json
    scores = [name for name in trained if name.startswith(("test_", "val_"))]
    assert [again[name] for name in scores] == pytest.approx([trained[name] for name in scores])

    other = cli("predict", "run", "noisy", "--out", "p.parquet", "--json").json
    tested = pd.read_parquet("p.parquet")[noisy.graph.split == ng.Split.TEST]
    assert other["test_accuracy"] == (tested.predicted == tested.label).mean()
    assert "does not hold its graph" in cli("predict", "run", "--nodes", "new.csv").err
    assert "--nodes" in cli("predict", "run").err


def test_classify_prints_its_estimates(cli, clean):
    ng.save(clean, "clean")
    arguments = "classify", "clean", "--model", "label-propagation", "--out", "run"
    accuracy = cli(*arguments, "--json").json["cross_validated_accuracy"]
    printed = cli(*arguments, "--force").out
    assert f"{accuracy:.1%}" in printed and "features alone" in printed and "private" in printed


def test_predict_says_when_its_scores_mean_little(cli, clean, monkeypatch):
    run = ng.train(ng.save(clean, "clean"), "mlp", epochs=2, out="run")
    assert "too high" not in cli("predict", "run", "clean").out
    ng.split(clean, scheme="2:2:6", seed=1, out="resplit")
    assert "too high" in cli("predict", "run", "resplit").out
    blank = clean.graph.replace(labels=np.full(clean.graph.num_nodes, -1))
    ng.save(ng.Snapshot(blank, clean.provenance), "blank")
    assert "no test or validation label" in cli("predict", "run", "blank").out
    monkeypatch.setattr(run.model, "version", 99)
    assert "its stored predictions" in cli("predict", "run", "clean").out


def test_predictions_are_not_written_under_the_name_of_another_format(cli, run):
    assert ".csv or .parquet" in cli("predict", run, run / "snapshot", "--out", "p.xlsx").err
    assert not Path("p.xlsx").exists()
