"""Fetch a named source's files. A file gets its name only once it is whole and checked."""

import logging
import os
import time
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
_MAX_PAUSE_SECONDS = 10
_TRANSIENT_STATUSES = (408, 429)


class _Failure(Exception):
    """One attempt's fault, and whether another attempt could end differently."""

    def __init__(self, cause: str, *, is_final: bool = False) -> None:
        super().__init__(cause)
        self.is_final = is_final


def download_source(name: str, raw: Path, mirror: str | None, retries: int) -> list[Path]:
    """Fetch the files that `raw` lacks. One that is already there is checked, never replaced."""
    source = source_named(name)
    if retries < 0:
        raise InputError(f"--retries {retries} is negative. Give 0 or more.")
    if mirror is not None and not mirror.lower().startswith(("http://", "https://")):
        raise InputError(f"The mirror {mirror!r} is no web address. Start it with https://.")
    folder = (mirror or source.address).rstrip("/")
    for file in source.files:
        path, sha256 = raw / file, source.checksums.get(file)
        if not path.is_file():
            _fetch(f"{folder}/{file}", path, sha256, retries)
        elif sha256 and checksum(path) != sha256:
            raise InputError(
                f"{path} is there, but its checksum is not that of the published file. "
                "Move it away, and download again."
            )
    return [raw / file for file in source.files]


def _fetch(address: str, path: Path, sha256: str | None, retries: int) -> None:
    for attempt in range(retries + 1):
        time.sleep(min(2**attempt - 1, _MAX_PAUSE_SECONDS))
        try:
            _attempt(address, path, sha256)
            return
        except _Failure as failure:
            if failure.is_final or attempt == retries:
                raise InputError(
                    f"Could not download {_without_password(address)}: {failure}. Try again, "
                    f"pass another address with --mirror, or put the file in {path.parent}."
                ) from None


def _attempt(address: str, path: Path, sha256: str | None) -> None:
    def receive(url: str, scratch: str, _: object) -> None:
        _receive(url, Path(scratch), path.name)
        Path(scratch).chmod(path.parent.stat().st_mode & 0o666)  # Temporary files are private.

    try:
        with _quiet_pooch():
            pooch.retrieve(address, sha256, path.name, os.fspath(path.parent), downloader=receive)
    except requests.HTTPError as error:
        status = error.response.status_code
        is_final = status < 500 and status not in _TRANSIENT_STATUSES
        raise _Failure(f"the server answered {status}", is_final=is_final) from None
    except requests.exceptions.SSLError:
        raise _Failure("the secure connection could not be verified", is_final=True) from None
    except requests.Timeout:
        raise _Failure(f"no answer came in {_TIMEOUT_SECONDS} seconds") from None
    except requests.ConnectionError:
        raise _Failure("the server cannot be reached") from None
    except (requests.RequestException, urllib3.exceptions.LocationValueError):
        raise _Failure("the address is not valid, or redirects forever", is_final=True) from None
    except urllib3.exceptions.HTTPError:
        raise _Failure("the transfer broke off") from None
    except ValueError:
        raise _Failure("its checksum is not that of the published file") from None


def _receive(address: str, scratch: Path, name: str) -> None:
    headers = {"Accept-Encoding": "identity"}
    with requests.get(address, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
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
    with scratch.open("rb") as stream:
        start = stream.read(100).lstrip().lower()
    if not start or start.startswith((b"<!doctype", b"<html", b"<?xml")):
        raise _Failure("the server sent a web page or nothing, not the file", is_final=True)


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
