"""Real worker processes, and a real Dask cluster on this machine's loopback address."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest

import noisygraph as ng

INTERRUPTED = """
    datasets = "simulated-graph"
    splits = "1:1:8"
    noises = { name = "edges", rate = 0.2 }
    models = [
        { name = "probe.py", label = "quick", lr = 0.1, tag = [1, 2, 3] },
        { name = "probe.py", label = "slow", lr = 0.2, act = "wait", tag = [8, 9] },
        { name = "gcn", epochs = 5 },
    ]
    seeds = 1
"""
TIMES = ["fit_seconds"]


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def both_slow_fits_started(lab):
    return {8, 9} <= {tag for *_, tag in lab.fits()}


def assert_same_as_unbroken(lab, plan, request):
    request.getfixturevalue("inline")
    ng.sweep(plan, out=lab.home / "unbroken")
    resumed, unbroken = (ng.report(lab.home / name) for name in ("out", "unbroken"))
    assert resumed.statuses == {"done": 6}
    assert resumed.sections[0] == unbroken.sections[0]
    assert resumed.trials.drop(columns=TIMES).equals(unbroken.trials.drop(columns=TIMES))


@pytest.fixture
def spawn():
    started = []

    def start(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_killed_sweep_resumes_to_the_table_of_an_unbroken_one(lab, spawn, request, monkeypatch):
    plan, script = lab.plan(INTERRUPTED), lab.home / "no_main_guard.py"
    script.write_text("import noisygraph\nnoisygraph.sweep('plan.toml', out='out', workers=2)\n")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    sweep = spawn(script, cwd=lab.home)
    wait_for(lambda: both_slow_fits_started(lab))
    assert ng.report(lab.out).statuses == {"done": 3, "not run": 3}
    with pytest.raises(ng.InputError, match="Another sweep"):
        ng.sweep(plan, out=lab.out)

    sweep.kill()
    workers = {pid for pid, *_ in lab.fits()}
    wait_for(lambda: all(map(is_gone, workers)))
    assert len(workers) == 2 and {threads for _, threads, _ in lab.fits()} == {1}
    lab.fix()
    assert ng.sweep(plan, out=lab.out, workers=1)["ran"] == 3
    assert sorted(tag for *_, tag in lab.fits()) == [1, 2, 3, 8, 8, 9, 9]
    assert_same_as_unbroken(lab, plan, request)


def test_a_crash_a_time_out_and_greed_each_mark_one_cell(lab, request):
    plan = """
        datasets = "simulated-graph"
        models = { name = "probe.py", act = ["exit", "kill", "wait", "print"] }
        seeds = 1
        time_limit = 3
    """
    lines = []
    ng.sweep(lab.plan(plan), out=lab.out, workers=2, log=lines.append)
    trials = ng.report(lab.out).trials
    assert list(trials.status) == ["crashed", "crashed", "timed out", "done"]
    assert "code 3" in trials.error[0] and "signal 9" in trials.error[1]
    assert lines[-1].startswith("[4/4, 0:00:00 left] probe act=")
    assert all(is_gone(pid) for pid, *_ in lab.fits())

    greedy = (
        'datasets = "simulated-graph"\nmodels = { name = "probe.py", act = "hoard" }\nseeds = 1'
    )
    greedy = lab.plan(greedy + "\nmemory_limit = 1.5\ntime_limit = 100", "greedy")
    assert ng.sweep(greedy, out=lab.out)["statuses"] == {"out of memory": 1}

    request.getfixturevalue("inline")
    lab.fix()
    assert ng.sweep(lab.plan(plan), out=lab.out)["ran"] == 0
    longer = lab.plan(plan.replace("time_limit = 3", "time_limit = 4"))
    assert ng.sweep(longer, out=lab.out)["statuses"] == {"crashed": 2, "done": 2}


@pytest.fixture
def cluster(lab, spawn):
    """A scheduler's process and address, and a function that starts a worker."""
    pytest.importorskip("distributed")
    file, quiet = lab.home / "scheduler.json", {"stderr": subprocess.DEVNULL, "cwd": lab.home}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = ["-m", "distributed.cli.dask_scheduler", "--port", 0, "--scheduler-file", file]
    scheduler = spawn(*command, *local, **quiet)
    wait_for(lambda: file.exists() and file.read_text().endswith("}"))
    address = json.loads(file.read_text())["address"]

    def worker(*options):
        command = ["-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        return spawn(*command, *local, *options, **quiet)

    return scheduler, address, worker


def test_a_cluster_loses_no_trial_with_a_worker(lab, cluster, request):
    scheduler, address, start_worker = cluster
    workers = [start_worker("--nthreads", 1) for _ in range(2)]
    plan = lab.plan(INTERRUPTED)
    with ThreadPoolExecutor() as background:
        try:
            sweep = background.submit(ng.sweep, plan, out=lab.out, cluster=address)
            wait_for(lambda: sweep.done() or both_slow_fits_started(lab))
            (orphan,) = psutil.Process(workers[0].pid).children()
            workers[0].kill()
            wait_for(lambda: is_gone(orphan.pid))
        finally:
            lab.fix()
        assert sweep.result()["statuses"] == {"done": 6}
        assert len(lab.fits()) == 6  # Five trials of the probe, one of them twice.

        with pytest.raises(ng.InputError, match="No worker declares a GPU"):
            ng.sweep(plan, out=lab.home / "gpu", cluster=address, device="cuda")

        (lab.home / "fixed").unlink()
        lost = {"out": lab.home / "lost", "only": {"model": "slow"}}
        sweep = background.submit(ng.sweep, plan, cluster=address, **lost)
        try:
            wait_for(lambda: sweep.done() or len(lab.fits()) > 6)
        finally:
            scheduler.kill()
        with pytest.raises(ng.InputError, match="is gone"):
            sweep.result()
    assert ng.report(lab.home / "lost").statuses == {"not run": 6}
    lab.fix()
    assert_same_as_unbroken(lab, plan, request)


def test_a_cluster_with_gpus_gets_one_job_for_each(cluster):
    from noisygraph.experiments.workers.cluster import ClusterRunner

    _, address, start_worker = cluster
    start_worker("--nthreads", 5, "--resources", "GPU=2")
    for device, slots in (("auto", 2), ("cpu", 5)):
        runner = ClusterRunner(address, 1, device)
        assert runner.slots == slots
        runner.close()
    with (
        closing(ClusterRunner(address, 1, "cpu")) as runner,
        pytest.raises(ng.InputError, match="cannot see absent"),
    ):
        runner.start(1, ["absent"])
