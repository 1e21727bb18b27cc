"""Sentence embeddings, from a sentence-transformers model."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.tabular import to_numbers
from noisygraph.builders.text import strip_markup
from noisygraph.snapshots.features import Dense
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.support.progress import progress_bar

_TEXTS_PER_STEP = 256
_BATCH = 64
_PROBE = "A steel rake for the garden"


def locate_encoder(encoder: str) -> str:
    """A folder as an absolute path, and a model's name as it is."""
    folder = Path(encoder).expanduser()
    return str(folder.resolve()) if folder.is_dir() else encoder


def embed(texts: pa.ChunkedArray, encoder: str) -> Dense:
    """(N, D) Each text's embedding, of length 1. A missing text gives zeros."""
    distinct = texts.unique().drop_null()
    plain = strip_markup(distinct)[0].to_pylist()
    width = len(fingerprint(encoder))
    require_memory(8 * width * len(texts), f"Embedding {len(texts):,} texts", "Use fewer nodes.")
    embeddings = np.zeros((len(plain) + 1, width), dtype=np.float32)
    # Texts of like length share a batch, so little of it is padding.
    order = sorted(range(len(plain)), key=lambda number: (len(plain[number]), plain[number]))
    with progress_bar("Embedding texts", len(plain)) as advance:
        for start in range(0, len(order), _TEXTS_PER_STEP):
            step = order[start : start + _TEXTS_PER_STEP]
            embeddings[step] = _encode(encoder, [plain[number] for number in step])
            advance(len(step))
    return embeddings[to_numbers(pc.index_in(texts, distinct))]


def fingerprint(encoder: str) -> tuple[float, ...]:
    """The embedding of a fixed sentence, by which the same model is known again."""
    return tuple(round(value, 4) for value in _encode(encoder, [_PROBE])[0].tolist())


def _encode(encoder: str, texts: list[str]) -> Dense:
    embeddings = _load(encoder).encode(
        texts, batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False
    )
    return np.asarray(embeddings, dtype=np.float32)


@lru_cache(1)
def _load(encoder: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError(
            "`encoder` needs sentence-transformers. Run: pip install 'noisygraph[encoders]'"
        ) from None
    try:
        return SentenceTransformer(encoder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The `encoder` {encoder!r} cannot be loaded ({cause:.200}). Give a folder that holds "
            "a sentence-transformers model, or the name of one on the Hugging Face Hub."
        ) from None
