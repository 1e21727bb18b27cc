"""Which columns the features come from, where the user has not named them all."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from noisygraph.builders.tables import headings
from noisygraph.builders.tables.contents import (
    holds_text,
    is_mostly_filled,
    is_small,
    may_name_the_class,
)
from noisygraph.builders.tables.headings import suggests, words_of
from noisygraph.builders.tables.numbers import holds_lists, holds_numbers
from noisygraph.builders.tabular import Table
from noisygraph.snapshots.support.errors import InputError

_MANY_MEASURES = 10
_SHORTEST_SERIES = 3
_MOST_LEFT_OUT = 2
_WORDS_OF_PROSE = 4
_WORDS_BEYOND_A_PERSON = 3


@dataclass(frozen=True)
class Inputs:
    """The columns that give features, and why some others do not."""

    numbers: Sequence[str]
    texts: Sequence[str]
    reasons: dict[str, str] = field(default_factory=dict)


def choose_inputs(
    table: Table, candidates: Sequence[str], texts: Sequence[str] | None, label: str | None
) -> Inputs:
    """Choose numbers among `candidates`, and texts too if `texts` is None."""
    listed = table.find("features")
    if listed and listed in candidates and not holds_text(table, listed, _WORDS_OF_PROSE):
        return Inputs([listed], texts or ())
    numbers = [
        name for name in candidates if holds_numbers(table, name) or holds_lists(table, name)
    ]
    are_guessed = texts is None
    if texts is None:
        others = sorted(set(candidates) - set(numbers), key=candidates.index)
        texts = _find_texts(table, others, label, has_numbers=bool(numbers))
    if _are_prepared(table, numbers, texts):
        if are_guessed:
            return Inputs(
                numbers,
                (),
                dict.fromkeys(texts, "the numbers are the features, and --text-column adds text"),
            )
        return Inputs(numbers, texts)
    if texts:
        return _beside_words(table, numbers, texts)
    if are_guessed:
        _refuse_unnamed_text(table, numbers, others)
    return Inputs(numbers, ())


def _find_texts(
    table: Table, names: Sequence[str], label: str | None, has_numbers: bool
) -> list[str]:
    texts = [
        name
        for name in names
        if suggests(name, headings.NAME, headings.TITLE, headings.DESCRIPTION)
        and holds_text(table, name)
        and not may_name_the_class(table, name, label)
    ]
    if not _is_catalogue(table):
        # A product's name says what it is. A person's or a town's does not.
        texts = [
            name
            for name in texts
            if not suggests(name, headings.NAME)
            or (not has_numbers and holds_text(table, name, _WORDS_BEYOND_A_PERSON))
        ]
    return texts if any(is_mostly_filled(table, name) for name in texts) else []


def _are_prepared(table: Table, numbers: Sequence[str], texts: Sequence[str]) -> bool:
    """Whether the numbers were made to be features: lists, a series such as f1, f2, f3, or many."""
    measures = _measures(table, numbers)
    numbered = (re.fullmatch(r"(.*?) ?\d+", words_of(name)) for name in measures)
    series = Counter(match[1] for match in numbered if match)
    if max(series.values(), default=0) >= _SHORTEST_SERIES:
        return True
    # A shop's full export has dozens of flags and counts beside its descriptions.
    is_export = _is_catalogue(table) and any(suggests(name, headings.DESCRIPTION) for name in texts)
    if len(measures) >= _MANY_MEASURES and not is_export:
        return True
    return any(holds_lists(table, name) for name in numbers)


def _beside_words(table: Table, numbers: Sequence[str], texts: Sequence[str]) -> Inputs:
    """Most models take features unscaled, so a price or a year would outweigh all the words."""
    large = [name for name in numbers if not is_small(table, name)]
    if len(measures := _measures(table, large)) > _MOST_LEFT_OUT:
        raise _either(table, measures, texts, "and numbers this large would drown the words")
    if _is_catalogue(table) and list(texts) != [table.find("text")]:
        reason = "a product's text says more"
        return Inputs((), texts, dict.fromkeys(numbers, reason))
    reasons = dict.fromkeys(large, "so large that they would drown the words")
    return Inputs([name for name in numbers if name not in reasons], texts, reasons)


def _refuse_unnamed_text(table: Table, numbers: Sequence[str], others: Sequence[str]) -> None:
    """Prose under an unknown name may describe the node, or be a remark or the class itself."""
    prose = [
        name
        for name in others
        if holds_text(table, name, _WORDS_OF_PROSE) and is_mostly_filled(table, name)
    ]
    if prose and not (numbers and all(is_small(table, name) for name in numbers)):
        raise _either(table, numbers, prose, "and the columns' names do not say which")


def _either(table: Table, numbers: Sequence[str], texts: Sequence[str], cause: str) -> InputError:
    words, plain = (shlex.quote(",".join(names)) for names in (texts, numbers))
    other = f"the numbers in {plain:.200}" if numbers else "no column"
    return InputError(
        f"{table.file}: the features could come from the text in {words} or from {other}, {cause}. "
        f"Pass --text-column {words} --feature-columns '' for the text, or --text-column '' to "
        "go without it."
    )


def _measures(table: Table, numbers: Sequence[str]) -> list[str]:
    """The numbers, less a catalogue's prices, stock, sizes and the like."""
    is_catalogue = _is_catalogue(table)
    return [name for name in numbers if not (is_catalogue and suggests(name, headings.TRADE))]


def _is_catalogue(table: Table) -> bool:
    return any(suggests(name, headings.CATALOGUE) for name in table.columns)
