"""A file, gzipped or plain whatever its name, as blocks of whole lines."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from typing import IO

from isal import igzip, isal_zlib

from noisygraph.snapshots.support.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"
BLOCK_BYTES = 1 << 21
MAX_LINE_BYTES = 1 << 26


@contextmanager
def unpacked(file: Path) -> Iterator[tuple[IO[bytes], Callable[[], int]]]:
    """Yield the file's content, and a function that tells how much of the file has been read."""
    fix = "Download it again."
    with file.open("rb") as raw:
        try:
            packed = raw.peek(2).startswith(_GZIP_MAGIC)
            yield (igzip.open(raw) if packed else raw), raw.tell  # type: ignore[no-untyped-call]
        except EOFError:
            raise InputError(f"{file} is a truncated archive: it ends early. {fix}") from None
        except (BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
            raise InputError(f"{file} is a damaged archive ({error}). {fix}") from None


def read_start(file: Path, size: int) -> bytes:
    """The first `size` bytes of the content."""
    with unpacked(file) as (stream, _):
        start = stream.read(size).removeprefix(codecs.BOM_UTF8)
    if start.startswith(_GZIP_MAGIC):
        raise InputError(f"{file} was gzipped twice. Unpack it once with gunzip.")
    return start


def blocks(file: Path, advance: Callable[[float], None]) -> Iterator[bytes]:
    """The content in blocks that each end a line. `advance` is called with the bytes read."""
    with unpacked(file) as (stream, position):
        done = 0
        while block := stream.read(BLOCK_BYTES):
            rest = stream.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                raise InputError(
                    f"{file} has a line of over {MAX_LINE_BYTES >> 20} MB. "
                    "Save it with one record on each line."
                )
            block = (block if done else block.removeprefix(codecs.BOM_UTF8)) + rest
            advance(position() - done)
            done = position()
            yield block if block.endswith(b"\n") else block + b"\n"
