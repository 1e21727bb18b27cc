"""A worker process. It reads jobs from standard input and answers on standard output."""

import os
import queue
import sys
import threading
from typing import BinaryIO

STARTED = b"started\n"


def serve(slot: int) -> None:
    """Work until the parent closes the pipe or dies."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A model's own reading and printing must not reach the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, lines), daemon=True).start()

    from noisygraph.experiments.records import Job
    from noisygraph.experiments.workers.jobs import perform

    def send(line: bytes) -> None:
        answers.write(line)
        answers.flush()

    while True:
        outcome = perform(Job.model_validate_json(lines.get()), slot, lambda: send(STARTED))
        send(outcome.to_json() + b"\n")


def _listen(requests: BinaryIO, lines: "queue.SimpleQueue[bytes]") -> None:
    for line in requests:
        lines.put(line)
    os._exit(0)  # Even in the middle of a fit: nobody is left to take its result.


if __name__ == "__main__":
    try:
        serve(int(sys.argv[1]))
    except BaseException:
        # An orderly shutdown would wait for the pipe that the listener holds.
        sys.excepthook(*sys.exc_info())
        os._exit(1)
