"""Croissant 1.0 metadata: https://docs.mlcommons.org/croissant/docs/croissant-spec.html."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import pyarrow as pa

from noisygraph.publishing.columns import column_meaning
from noisygraph.publishing.dataset import Dataset
from noisygraph.publishing.entry import Entry

_TERMS = (
    "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format "
    "includes isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated "
    "replace samplingRate separator source subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_TYPES = {
    pa.int32(): "sc:Integer",
    pa.int64(): "sc:Integer",
    pa.float32(): "sc:Float",
    pa.bool_(): "sc:Boolean",
    pa.string(): "sc:Text",
}


def croissant(dataset: Dataset, checksums: Mapping[str, str]) -> dict[str, Any]:
    """The JSON-LD document: a file and a record set for each table."""
    tables = [(entry, table) for entry in dataset.entries for table in entry.tables]
    credits = "; ".join(dataset.credits)
    stated = {"license": dataset.license and dataset.license.for_croissant(), "citeAs": credits}
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": dataset.title,
        "description": dataset.summary,
        # JSON-LD resolves a relative address against the place where this file is served.
        "url": dataset.url or "README.md",
        "creator": {"@type": "sc:Organization", "name": dataset.creator or credits or "Not stated"},
        "datePublished": date.today().isoformat(),
        **{name: value for name, value in stated.items() if value},
        "distribution": [_file(entry.file(table), checksums) for entry, table in tables],
        "recordSet": [_record_set(entry, table) for entry, table in tables],
    }


def _file(name: str, checksums: Mapping[str, str]) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "contentUrl": name,
        "encodingFormat": "application/x-parquet",
        "sha256": checksums[name],
    }


def _record_set(entry: Entry, table: str) -> dict[str, Any]:
    return {
        "@type": "cr:RecordSet",
        "@id": entry.config(table),
        "name": entry.config(table),
        "description": entry.describe(table),
        "field": [_field(entry, table, column) for column in entry.tables[table]],
    }


def _field(entry: Entry, table: str, column: pa.Field) -> dict[str, Any]:
    repeated = pa.types.is_list(column.type)
    return {
        "@type": "cr:Field",
        "@id": f"{entry.config(table)}/{column.name}",
        "name": column.name,
        "description": column_meaning(column.name),
        "dataType": _TYPES[column.type.value_type if repeated else column.type],
        "repeated": repeated,
        "source": {"fileObject": {"@id": entry.file(table)}, "extract": {"column": column.name}},
    }
