"""ogbn-arxiv as the Open Graph Benchmark publishes it: gzipped CSV files, in a zip or unpacked."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from noisygraph.builders.assembly import Origins, RawGraph
from noisygraph.builders.labels import read_labels
from noisygraph.builders.published.errors import reading
from noisygraph.builders.sources import find_files
from noisygraph.builders.splits import read_split_members
from noisygraph.builders.values import numbered
from noisygraph.snapshots.arrays import Strings
from noisygraph.snapshots.provenance import Source
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike, checksum
from noisygraph.snapshots.support.progress import track

_Folder = Path | zipfile.Path

# The zip's own folder, and the name that the `ogb` package gives it.
_FOLDER_NAMES = ("arxiv", "ogbn_arxiv")
_SPLITS = {
    "train": "split/time/train.csv.gz",
    "valid": "split/time/valid.csv.gz",
    "test": "split/time/test.csv.gz",
}
_EDGES, _FEATURES, _LABELS = "raw/edge.csv.gz", "raw/node-feat.csv.gz", "raw/node-label.csv.gz"
_NUMBERS = (_FEATURES, _EDGES, _LABELS, *_SPLITS.values())
_PAPERS = "mapping/nodeidx2paperid.csv.gz"
_CATEGORIES = "mapping/labelidx2arxivcategeory.csv.gz"  # So spelt upstream.


def read_arxiv(raw: PathLike) -> RawGraph:
    """The undirected citation graph with its split by year. Keys are the papers' MAG ids."""
    with _open_folder(Path(raw)) as (folder, sources):
        numbers = {name: _read_numbers(folder / name) for name in track(_NUMBERS, "Reading arxiv")}
        with reading(folder, "OGB"):
            size = len(numbers[_FEATURES])
            for name in _NUMBERS[1:]:
                values = numbers[name]
                if values.dtype.kind != "i" or values.min() < 0:
                    raise ValueError(f"{name} must hold whole numbers from 0")
                if name != _LABELS and values.max() >= size:
                    raise ValueError(f"{name} names a node that has no features")
            features = numbers.pop(_FEATURES).astype(np.float32)
            labels = numbers[_LABELS].reshape(size)
            ends = numbers[_EDGES].reshape(len(numbers[_EDGES]), 2)
            keys = _read_names(folder / _PAPERS, size)
            class_names = _read_names(folder / _CATEGORIES, labels.max() + 1)
    return RawGraph(
        keys=keys,
        ends=ends,
        features=features,
        labels=read_labels(labels, _LABELS, class_names=class_names),
        public_splits=read_split_members({p: numbers[name] for p, name in _SPLITS.items()}, size),
        origins=Origins(numbers=[_FEATURES], unread={"raw/node_year.csv.gz": None}),
        sources=sources,
    )


@contextmanager
def _open_folder(raw: Path) -> Iterator[tuple[_Folder, list[Source]]]:
    unpacked = next((name for name in _FOLDER_NAMES if (raw / name).is_dir()), None)
    if unpacked and not (raw / "arxiv.zip").is_file():
        names = [f"{unpacked}/{name}" for name in (*_NUMBERS, _PAPERS, _CATEGORIES)]
        present = [name for name in names if (raw / name).is_file()]
        sources = [Source(role="raw", file=name, sha256=checksum(raw / name)) for name in present]
        yield raw / unpacked, sources
    else:
        (file,) = find_files("arxiv", raw)
        with reading(file, "OGB"), zipfile.ZipFile(file) as archive:
            yield zipfile.Path(archive, "arxiv/"), [Source.of("raw", file)]


def _read_csv(file: _Folder, has_header: bool) -> pa.Table:
    if not file.is_file():
        raise InputError(f"{file} is missing. Get arxiv.zip again: `noisygraph download arxiv`.")
    options = csv.ReadOptions(skip_rows=int(has_header), autogenerate_column_names=True)
    with reading(file, "OGB"):
        return csv.read_csv(pa.input_stream(pa.py_buffer(file.read_bytes()), "gzip"), options)


def _read_numbers(file: _Folder) -> NDArray[Any]:
    return np.stack([column.to_numpy() for column in _read_csv(file, False).columns], axis=1)


def _read_names(file: _Folder, at_least: int) -> Strings:
    """A mapping from numbers to names. Without the file, the numbers are the names."""
    if not file.is_file():
        return numbered(at_least)
    numbers, names = _read_csv(file, True).sort_by("f0").columns
    if len(numbers) < at_least or numbers.to_pylist() != list(range(len(numbers))):
        raise ValueError(f"{file.name} does not name each number once")
    return np.array(names.cast(pa.string()).to_pylist(), dtype=object)
