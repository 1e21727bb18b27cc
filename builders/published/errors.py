"""One message for a published file that is cut short or not in its layout."""

import pickle
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import MemoryLimitError

_DAMAGE = (
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
    pickle.UnpicklingError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def reading(what: object, layout: str) -> Iterator[None]:
    """Turn the faults of a damaged file into an `InputError` that names it."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except MemoryError as error:
        raise MemoryLimitError(
            f"{what} does not fit in memory. Allow more or, if the graph is a small one, get the "
            "file again: it is damaged."
        ) from error
    except _DAMAGE as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(
            f"{what} is damaged or not in the {layout} layout ({cause:.150}). Get it again."
        ) from error
