import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from noisygraph import InputError

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


def test_each_ending_is_told_apart():
    from harness.measuring import command, measure, python

    def refuse():
        raise InputError("Too large.")

    def ending(job, limit=0):
        cost = measure(job, limit)
        return cost.status, cost.message

    assert measure(lambda: {"answer": 3}).figures == {"answer": 3}
    assert ending(refuse) == ("refused", "Too large.")
    assert ending(command("plans", "no-such-plan"))[0] == "refused"
    assert ending(lambda: 1 / 0) == ("failed", "ZeroDivisionError: division by zero")
    assert ending(lambda: os.kill(os.getpid(), signal.SIGKILL)) == ("failed", "SIGKILL")
    assert ending(lambda: time.sleep(60), 0.05) == ("timed out", "")
    assert ending(python("-c", "import time; time.sleep(60)"), 0.2) == ("timed out", "")


def test_results_are_kept_and_failures_retried(tmp_path):
    from harness.measuring import Cost, Results

    done, failed, later = Cost("done", 1, 1, 1), Cost("failed", 1, 1, 1), Cost("done", 2, 2, 2)
    file = tmp_path / "results.jsonl"
    first = Results(file, again=False)
    first.cost("a", lambda: done)
    first.cost("b", lambda: failed)
    assert [Results(file, False).cost(name, lambda: later) for name in "ab"] == [done, later]
    assert Results(file, True).cost("a", lambda: later) == later


def test_every_command_has_a_case(monkeypatch):
    from harness import cases

    import noisygraph

    monkeypatch.setattr(cases, "listing", lambda name: getattr(noisygraph, name)())
    names = [case.name for case in cases.all_cases()]
    assert len(set(names)) == len(names)
    assert {"train sieve", "corrupt minmax", "build arxiv"} < set(names)
    monkeypatch.setattr(cases, "_using", list)
    with pytest.raises(SystemExit, match="No case times: audit, check-model"):
        cases.all_cases()


@pytest.mark.parametrize(
    ("growth", "seconds", "ratio"),
    [("linear", 26, "13.0"), ("linear", 28, "**14.0!**"), ("quadratic", 28, "14.0")],
)
def test_only_undocumented_growth_is_flagged(growth, seconds, ratio):
    from everything import cells
    from harness.cases import Case
    from harness.measuring import Cost

    costs = {
        ("cli", "x", 1): Cost("done", 2, 0, 0.1),
        ("cli", "x", 10): Cost("done", seconds, 0, 1),
    }
    row = cells(Case("x", growth=growth), "cli", costs, "seconds")
    assert row == ["2.00", f"{seconds}.0", ratio, "0.10, 1.00"]


def test_a_small_run_of_the_large_benchmark(tmp_path):
    options = "--nodes 200 --edges 600 --classes 3 --noise edges --models gcn --set hidden=8"
    script = [sys.executable, BENCHMARKS / "large.py", tmp_path, *options.split()]
    printed = subprocess.check_output(script, text=True)
    assert "`corrupt --noise edges`" in printed
    fit = json.loads((tmp_path / "large.jsonl").read_text().splitlines()[-1])["figures"]
    assert fit["epochs"] == 5
    assert fit["preparation"] + 5 * fit["epoch"] == pytest.approx(fit["fit"])
