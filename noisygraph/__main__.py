"""The command as a process of its own."""

import atexit
import gc

from noisygraph.cli.main import main


def run() -> None:
    # Full garbage collections, while libraries load and at exit, would take half a second.
    gc.set_threshold(2000, 10, 1000)
    atexit.register(gc.freeze)
    main()


if __name__ == "__main__":
    run()
