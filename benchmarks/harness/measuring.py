"""The time and memory of a job in a process of its own, and a file that keeps the figures.

A process's peak memory starts from its parent's. So a script that measures must import nothing
heavy, and leave even the making of its inputs to `in_child`.
"""

import argparse
import json
import math
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any, NoReturn

from noisygraph.snapshots.support.errors import InputError

Figures = dict[str, Any]
Job = Callable[[], Figures | None]


@dataclass(frozen=True)
class Cost:
    """How a job ended, and what its whole process took."""

    status: str
    """done, refused, timed out or failed."""
    seconds: float
    cpu_seconds: float
    gigabytes: float
    message: str = ""
    figures: Figures = field(default_factory=dict)
    """What the job returned."""

    def __str__(self) -> str:
        taken = f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} CPU s, {self.gigabytes:.2f} GB"
        return taken if self.status == "done" else f"{self.status} after {taken}. {self.message}"


def measure(job: Job, limit: float = 0) -> Cost:
    """Run `job` in a fork of this process, for at most `limit` seconds if that is above 0."""
    sys.stdout.flush()
    with tempfile.TemporaryFile("w+") as answer, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        if (child := os.fork()) == 0:
            _be_child(job, limit, answer, errors)
        try:
            _, ending, usage = os.wait4(child, 0)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child, signal.SIGKILL)  # Workers that it left behind.
        seconds = time.perf_counter() - start
        answer.seek(0)
        errors.seek(0)
        return Cost(
            seconds=seconds,
            cpu_seconds=usage.ru_utime + usage.ru_stime,
            gigabytes=peak_gigabytes(usage),
            figures=json.loads(answer.read() or "{}"),
            **_outcome(os.waitstatus_to_exitcode(ending), errors.read()),
        )


def in_child(job: Job) -> Cost:
    """As `measure`, for a job that the benchmark cannot do without."""
    cost = measure(job)
    if cost.status != "done":
        sys.exit(f"The benchmark cannot go on: {cost}")
    return cost


def python(*arguments: object) -> Job:
    """The job of running a new interpreter."""
    return lambda: os.execv(sys.executable, [sys.executable, *map(str, arguments)])


def command(*arguments: object) -> Job:
    """The job of running `noisygraph`."""
    return python("-m", "noisygraph", *arguments)


def listing(name: str) -> list[Figures]:
    """What `noisygraph models` or `noisygraph noises` lists, with no import of torch here."""
    printed = subprocess.check_output([sys.executable, "-m", "noisygraph", name, "--json"])
    listed: list[Figures] = json.loads(printed)
    return listed


def timed(job: Callable[[], object]) -> tuple[float, float]:
    """The wall and CPU seconds of a call in this process, with any workers that it waits for."""

    def clocks() -> tuple[float, float]:
        workers = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), time.process_time() + workers.ru_utime + workers.ru_stime

    before = clocks()
    job()
    after = clocks()
    return after[0] - before[0], after[1] - before[1]


def peak_gigabytes(usage: resource.struct_rusage | None = None) -> float:
    """The most memory that a process has held; by default, this one."""
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9


class Results:
    """Costs by name in a JSON-lines file, so that a stopped benchmark goes on where it was."""

    def __init__(self, file: Path, again: bool) -> None:
        self._file, self._again = file, again
        lines = file.read_text().splitlines() if file.exists() else []
        self._costs = {row.pop("name"): Cost(**row) for row in map(json.loads, lines)}

    def cost(self, name: str, take: Callable[[], Cost]) -> Cost:
        """The kept cost. One that is missing, or was a failure, is taken now."""
        if self._again or name not in self._costs or self._costs[name].status == "failed":
            self._costs[name] = cost = take()
            print(f"{name}: {cost}", file=sys.stderr)
            with self._file.open("a") as lines:
                print(json.dumps({"name": name, **asdict(cost)}), file=lines)
        return self._costs[name]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """A parser whose help is a script's docstring."""
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def resumable_parser(description: str | None, limit: float) -> argparse.ArgumentParser:
    """The options of a benchmark that keeps its inputs and `Results` in a folder."""
    parser = parser_for(description)
    parser.add_argument("folder", type=Path, help="where inputs and results are kept")
    parser.add_argument("--again", action="store_true", help="measure anew what has a result")
    parser.add_argument("--limit", type=float, default=limit, help="seconds for one process")
    return parser


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, with all columns but the first aligned as numbers."""
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def rounded(number: float) -> str:
    """Three significant digits, down to a thousandth and without an exponent."""
    return f"{number:,.{min(3, max(0, 2 - math.floor(math.log10(abs(number) or 1))))}f}"


def _be_child(job: Job, limit: float, answer: IO[str], errors: IO[str]) -> NoReturn:
    code = 1
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(errors.fileno(), 2)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, limit)  # It outlasts an exec.
        print(json.dumps(job() or {}), file=answer, flush=True)
        code = 0
    except InputError as error:
        print(f"Error: {error}", file=errors, flush=True)
    except BaseException:
        print(traceback.format_exc(), file=errors, flush=True)
    finally:
        os._exit(code)


def _outcome(code: int, errors: str) -> dict[str, str]:
    last = errors.strip().rpartition("\n")[2]
    if code == 0:
        return {"status": "done"}
    if code == -signal.SIGALRM:
        return {"status": "timed out"}
    if code == 1 and last.startswith("Error: "):
        return {"status": "refused", "message": last.removeprefix("Error: ")}
    return {"status": "failed", "message": signal.Signals(-code).name if code < 0 else last}
