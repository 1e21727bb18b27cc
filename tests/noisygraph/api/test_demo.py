import noisygraph as ng


def test_the_demo_runs_the_whole_job(cli, monkeypatch):
    def briefly(*arguments, **options):
        return ng.train(*arguments, epochs=10, **options)

    monkeypatch.setattr("noisygraph.api.demo.train", briefly)
    shown = cli("demo", "--out", "demo")
    assert shown.code == 0, shown.err
    assert "simulated" in shown.out
    noisy = ng.load("demo/noisy")
    assert noisy.provenance.simulated
    assert noisy.provenance.parent_hash == ng.load("demo/clean").content_hash
    for model in ("gcn", "pringle", "gsnn-m", "sieve"):
        accuracy = ng.load_run(f"demo/runs/{model}-noisy").metrics["test_accuracy"]
        row = next(line for line in shown.out.splitlines() if line.split()[:1] == [model])
        assert row.split()[-1] == f"{accuracy:.1%}"
    assert "--force" in cli("demo", "--out", "demo").err
