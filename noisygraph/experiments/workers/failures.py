"""From an exception to a marked outcome."""

import re
import traceback
from collections.abc import Iterable
from pathlib import Path

from noisygraph.experiments.records import Outcome
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import is_out_of_memory

_FOLDERS = re.compile(r"""(?<![^\s'"(\[=])(?:[A-Za-z]:)?[\\/](?:[^\s\\/'"]+[\\/])+""")
_LONGEST = 400


def failure(error: BaseException, local: Iterable[str] = ()) -> Outcome:
    """One line on what went wrong, and where. It is stored, so it keeps no folder names.

    `local` lists the paths in use, whose folders a pattern could not find if they hold spaces.
    """
    message = str(error)
    for path in filter(None, local):
        message = message.replace(str(Path(path).parent / "_")[:-1], "")
    message = _FOLDERS.sub("", " ".join(message[: 4 * _LONGEST].split()))[:_LONGEST]
    if not isinstance(error, InputError):
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        message = f"{type(error).__name__}: {message}{place}"
    return Outcome(status="out of memory" if is_out_of_memory(error) else "failed", error=message)
