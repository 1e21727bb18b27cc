"""Fetch a named source's files. A file gets its name only once it is whole and checked."""

import gzip
import logging
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pooch
import requests
import urllib3

from noisygraph.builders.sources import source_named
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import checksum
from noisygraph.snapshots.support.progress import progress_bar

_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 1 << 16
_TRANSIENT_STATUSES = (408, 429)


class _TransientError(ValueError):
    """A failure that another attempt may avoid. Pooch retries after a `ValueError`."""


class _FinalError(Exception):
    """A failure that every attempt would meet."""


def download_source(name: str, raw: Path, mirror: str | None, retries: int) -> list[Path]:
    """Fetch the files that `raw` lacks. One that is already there is checked, never replaced."""
    source = source_named(name)
    if retries < 0:
        raise InputError(f"`retries={retries}` is negative. Give 0 or more.")
    if mirror is not None and not mirror.lower().startswith(("http://", "https://")):
        raise InputError(f"The mirror {mirror!r} is no web address. Start it with https://.")
    registry = {file: source.checksums.get(file) for file in source.files}
    address = (mirror or source.address).rstrip("/") + "/"
    fetcher = pooch.Pooch(raw, address, registry, retry_if_failed=retries)
    for file, sha256 in registry.items():
        path = raw / file
        if not path.is_file():
            _fetch(fetcher, path)
        elif checksum(path) != sha256 if sha256 else not _is_valid_archive(path, file):
            raise InputError(
                f"{path} is there, but it is not the published file. "
                "Move it away, and download again."
            )
    return [raw / file for file in source.files]


def _fetch(fetcher: pooch.Pooch, path: Path) -> None:
    def receive(address: str, scratch: str, _: object) -> None:
        _receive(address, Path(scratch), path.name)
        if not _is_valid_archive(Path(scratch), path.name):
            raise _FinalError(
                f"the server sent a web page or something else that is no whole {path.suffix} file"
            )
        Path(scratch).chmod(path.parent.stat().st_mode & 0o666)  # Temporary files are private.

    try:
        with _quiet_pooch():
            fetcher.fetch(path.name, downloader=receive)
    except (_FinalError, ValueError) as error:
        is_ours = isinstance(error, _FinalError | _TransientError)
        cause = error if is_ours else "its checksum is not that of the published file"
        raise InputError(
            f"Could not download {_without_password(fetcher.get_url(path.name))}: {cause}. Try "
            f"again, pass another address as `mirror`, or put the file in {path.parent}."
        ) from None


def _receive(address: str, scratch: Path, name: str) -> None:
    headers = {"Accept-Encoding": "identity"}
    with (
        _plain_failures(),
        requests.get(address, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response,
    ):
        response.raise_for_status()
        size = response.headers.get("Content-Length", "")
        # Some servers call a .gz file an encoding. Unpacking it would change its checksum.
        chunks = response.raw.stream(_CHUNK_BYTES, decode_content=not name.endswith(".gz"))
        with (
            scratch.open("wb") as stream,
            progress_bar(name, int(size) if size.isdecimal() else None) as advance,
        ):
            for chunk in chunks:
                advance(stream.write(chunk))


def _is_valid_archive(file: Path, name: str) -> bool:
    """Whether a file is a whole archive of the kind in `name`. Other kinds have checksums."""
    try:
        if name.endswith(".npz"):
            with zipfile.ZipFile(file) as archive:
                has_arrays = any(member.endswith(".npy") for member in archive.namelist())
                return has_arrays and archive.testzip() is None
        if name.endswith(".json.gz"):
            with gzip.open(file) as stream:
                start = stream.read(_CHUNK_BYTES)
                while stream.read(_CHUNK_BYTES):  # Only its end shows that a stream is whole.
                    pass
            return start.lstrip().startswith((b"{", b"["))
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError):
        return False
    return True


@contextmanager
def _plain_failures() -> Iterator[None]:
    """Say why a request failed, without the address and the password that it may hold."""
    try:
        yield
    except requests.HTTPError as error:
        status = error.response.status_code
        is_final = status < 500 and status not in _TRANSIENT_STATUSES
        kind = _FinalError if is_final else _TransientError
        raise kind(f"the server answered {status}") from None
    except requests.exceptions.SSLError:
        raise _FinalError("the secure connection could not be verified") from None
    except requests.Timeout:
        raise _TransientError(f"no answer came in {_TIMEOUT_SECONDS} seconds") from None
    except requests.ConnectionError:
        raise _TransientError("the server cannot be reached") from None
    except (requests.RequestException, urllib3.exceptions.LocationValueError):
        raise _FinalError("the address is not valid, or redirects forever") from None
    except urllib3.exceptions.HTTPError:
        raise _TransientError("the transfer broke off") from None


@contextmanager
def _quiet_pooch() -> Iterator[None]:
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _without_password(address: str) -> str:
    scheme, _, rest = address.partition("://")
    host, slash, file = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{file}"
