"""Which columns give features: those that the user names, or else the text and the numbers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.tables.guards import Guard, words_of
from noisygraph.builders.tables.numbers import Block, NumberReader, holds_lists, holds_numbers
from noisygraph.builders.tabular import Table, is_list, is_string, plain_text

FILL_IT_IN = "Fill it in, or give the value of blanks with `fill_missing`."

# Best first, as a node's display text.
_MAIN_TEXTS = [
    re.compile(rf"((product|item|paper|page) ?)?({names})( \w+)?")
    for names in ("title|headline", "name", "text", "description|abstract|summary|body")
]


@dataclass
class Inputs:
    """The columns that give features, and why the others that were considered do not."""

    texts: list[str] = field(default_factory=list)
    numbers: dict[str, Block] = field(default_factory=dict)
    unread: dict[str, str | None] = field(default_factory=dict)


def holds_numeric_features(table: Table, column: str) -> bool:
    return holds_numbers(table, column) or holds_lists(table, column)


def choose_texts(table: Table, candidates: Sequence[str], guard: Guard) -> Inputs:
    """Every candidate that holds words and that the guard lets pass.

    The title comes first and the others by name, so the order of the file's columns is immaterial.
    """
    inputs, main = Inputs(), main_text(sorted(candidates, key=words_of))
    for name in sorted(candidates, key=lambda name: (name != main, words_of(name))):
        kind = table.columns[name].type
        reason = guard.against_name(name)
        if not reason and not is_string(kind.value_type if is_list(kind) else kind):
            reason = "neither text nor numbers"
        if not reason:
            texts = joined_text(table, [name])
            if not pc.any(pc.match_substring_regex(texts, r"\pL")).as_py():
                reason = "no words"
            elif name == main or words_of(name) == "brand":  # These may well settle the class.
                reason = guard.against_class_names(name, texts)
            else:
                reason = guard.against_text(name, texts)
        if reason:
            inputs.unread[name] = reason
        else:
            inputs.texts.append(name)
    return inputs


def add_numbers(
    inputs: Inputs,
    candidates: Sequence[str],
    reader: NumberReader,
    guard: Guard,
    fill: float | None,
) -> None:
    """Add every candidate that the guard lets pass.

    Beside text, a column with blanks or with cells such as "$5" is left unread and not refused.
    """
    for name in candidates:
        if not (reason := guard.against_name(name)):
            numbers = reader.read(name)
            reason = guard.against_numbers(name, numbers.values)
            if not reason and inputs.texts and numbers.unreadable_row is not None:
                reason = "not plain numbers"
            elif not reason and inputs.texts and fill is None and numbers.has_blanks:
                reason = "has blanks, which `fill_missing` would fill"
        if reason:
            inputs.unread[name] = reason
        else:
            inputs.numbers[name] = numbers.complete(fill, FILL_IT_IN)


def main_text(columns: Iterable[str]) -> str | None:
    """The column that is named most like a title, if any is."""
    names = list(columns)
    matches = (name for kind in _MAIN_TEXTS for name in names if kind.fullmatch(words_of(name)))
    return next(matches, None)


def joined_text(table: Table, columns: Sequence[str]) -> pa.ChunkedArray:
    """The text of several columns, each of strings or of lists of them, as one. A blank is null."""
    parts = []
    for name in columns:
        cells = table.columns[name]
        if is_list(cells.type):
            cells = pc.binary_join(cells.cast(pa.list_(pa.string())), " ")
        # All texts together may pass the 2 GB that Arrow's plain strings can hold.
        parts.append(plain_text(table.file, name, cells).cast(pa.large_string()))
    if len(parts) <= 1:
        return parts[0] if parts else pa.chunked_array([pa.nulls(len(table), pa.large_string())])
    space = pa.scalar(" ", pa.large_string())
    joined = pc.binary_join_element_wise(*parts, space, null_handling="replace")
    joined = pc.ascii_trim(joined, " ")
    return pc.if_else(pc.equal(joined, ""), None, joined)
