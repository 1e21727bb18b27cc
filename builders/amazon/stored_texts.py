"""The reviews' texts, which wait in a temporary file while the filters choose among them."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa

from noisygraph.builders.tabular import to_flags
from noisygraph.snapshots.arrays import Flags

_SCHEMA = pa.schema({"text": pa.large_string()})


@dataclass(frozen=True)
class StoredTexts:
    """Some rows of a stored column. It stands in for a `pa.ChunkedArray` that is read in order."""

    file: IO[bytes]
    is_null: Flags
    is_chosen: Flags

    @classmethod
    def write(cls, file: IO[bytes], batches: Iterable[pa.Array | pa.ChunkedArray]) -> "StoredTexts":
        """Store the batches in an empty file, and choose every row."""
        nulls = [np.zeros(0, dtype=bool)]
        with pa.ipc.new_stream(file, _SCHEMA) as stream:
            for texts in batches:
                stream.write_table(pa.table([texts], _SCHEMA))
                nulls.append(to_flags(texts.is_null()))
        is_null = np.concatenate(nulls)
        return cls(file, is_null, np.ones_like(is_null))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.is_chosen))

    @property
    def null_count(self) -> int:
        return int(np.count_nonzero(self.is_null & self.is_chosen))

    def filter(self, flags: Flags) -> "StoredTexts":
        """The flagged ones of the chosen rows. Nothing is read."""
        is_chosen = self.is_chosen.copy()
        is_chosen[self.is_chosen] = flags
        return dataclasses.replace(self, is_chosen=is_chosen)

    def load(self) -> pa.ChunkedArray:
        """The chosen texts, in memory."""
        return pa.chunked_array(self.iterchunks(), pa.large_string())

    def iterchunks(self) -> Iterator[pa.Array]:
        """The chosen texts. The file has one position, so finish one pass before the next."""
        self.file.seek(0)
        start = 0
        for batch in pa.ipc.open_stream(self.file) if len(self) else ():
            yield batch["text"].filter(self.is_chosen[start : start + len(batch)])
            start += len(batch)
