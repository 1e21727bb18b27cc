"""What kind of file a user gave, told by its content and never by its name."""

import re
from enum import Enum, auto
from pathlib import Path

from noisygraph.builders.stream import read_start
from noisygraph.snapshots.support.errors import InputError

_START_BYTES = 1 << 16
_WORKBOOK_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Format(Enum):
    DELIMITED = auto()
    PARQUET = auto()
    WORKBOOK = auto()
    JSON_LINES = auto()
    JSON_ARRAY = auto()


def sniff(file: Path) -> Format:
    """The format of a file of rows or records, which may be gzipped."""
    if not file.is_file():
        raise InputError(f"{file} is not a file. Check the path.")
    head = read_start(file, _START_BYTES)
    start = head.lstrip()
    if (not start and len(head) < _START_BYTES) or re.fullmatch(rb"\[\s*\]\s*", start):
        raise InputError(f"{file} is empty. Download or export it again.")
    if start.lower().startswith((b"<!doctype", b"<html")):
        raise InputError(f"{file} is a web page, not the data. Download it again.")
    if head.startswith(b"PAR1"):
        return Format.PARQUET
    if head.startswith(_WORKBOOK_MAGIC):
        return Format.WORKBOOK
    if re.match(rb"\[\s*\{", start):
        return Format.JSON_ARRAY
    if re.search(rb"""(?m)\A\{|^\{["']\w+["']:""", start):
        return Format.JSON_LINES
    return Format.DELIMITED
