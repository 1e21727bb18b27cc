"""Users' labels as class numbers, by one rule for every kind of source."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from noisygraph.builders.values import MISSING, Column, distinct_names, factorize
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import UNKNOWN
from noisygraph.snapshots.support.errors import InputError

_DECIMAL = re.compile(r"[-+]?\d+(\.\d+)?")
# Letter case may carry meaning in a name this short, as in the genotypes AA and Aa.
_SHORT_NAME = 2


@dataclass(frozen=True, eq=False)
class Labels:
    """Each node's class, and what was done to the spellings on the way."""

    numbers: Ints
    """(N,) Positions in `class_names`, or -1 if unknown."""
    class_names: tuple[str, ...]
    origin: str
    """The column, field or attribute that held them."""
    is_declared: bool = False
    """Whether the source listed its classes, so that they are classes however many they are."""
    unknown: dict[str, int] = field(default_factory=dict)
    """How often each value that is not blank was read as unknown."""
    merged: dict[str, str] = field(default_factory=dict)
    """The class of each spelling that differs from the class's name."""

    def take(self, nodes: Ints) -> Self:
        """The labels of some nodes. Classes that none of them has go, unless they are declared."""
        numbers = self.numbers[nodes]
        if self.is_declared:
            return replace(self, numbers=numbers)
        known = numbers != UNKNOWN
        kept, numbers[known] = np.unique(numbers[known], return_inverse=True)
        names = tuple(self.class_names[number] for number in kept)
        merged = {spelling: name for spelling, name in self.merged.items() if name in names}
        return replace(self, numbers=numbers, class_names=names, merged=merged)


def read_labels(
    column: Column,
    origin: str,
    *,
    class_names: Column | None = None,
    unknown: Collection[object] | None = None,
) -> Labels:
    """Number the classes in sorted order, numerically if all are numbers.

    Spellings that differ only in Unicode form, letter case, spacing or a final full stop are one
    class, under the commonest spelling.

    Args:
        column: Each node's label: text, a whole number, or a blank.
        origin: The name of the column, field or attribute, for notes and errors.
        class_names: The classes in their order. Each label is then a name or a position.
        unknown: The values that mean unknown. By default `NA` and the like, and -1.
    """
    values, codes = factorize(column, f"the labels {origin!r}")
    counts = np.bincount(codes, minlength=len(values)).tolist()
    spellings = [_spelling(value, origin) for value in values]
    declared = () if class_names is None else tuple(distinct_names(class_names, "classes"))
    if unknown is None:
        blanks = _usual_unknowns(values, spellings, origin, declared)
    else:
        blanks = {_spelling(value, origin).casefold() for value in unknown}
    found: dict[str, int] = {}
    unread: dict[str, int] = {}
    for value, spelling, count in zip(values, spellings, counts, strict=True):
        if spelling and spelling.casefold() not in blanks:
            found[spelling] = found.get(spelling, 0) + count
        elif spelling and value != UNKNOWN:  # In an array, -1 is how a blank is written.
            unread[spelling] = unread.get(spelling, 0) + count

    if class_names is None:
        class_of = _merge_spellings(found, origin)
        names = sorted(set(class_of.values()))
        if all(map(_DECIMAL.fullmatch, names)):
            names.sort(key=float)
        position = {name: number for number, name in enumerate(names)}
        numbers = [position.get(class_of.get(spelling, ""), UNKNOWN) for spelling in spellings]
        merged = {spelling: name for spelling, name in class_of.items() if spelling != name}
    else:
        names, merged = list(declared), {}
        known = [value if s in found else None for value, s in zip(values, spellings, strict=True)]
        numbers = _declared_numbers(known, declared, origin)
    labels = np.array(numbers, dtype=np.int64)[codes]
    return Labels(labels, tuple(names), origin, class_names is not None, unread, merged)


def _spelling(value: Any, origin: str) -> str:
    """A label as text in composed form, with 7.0 written as 7. A blank is empty."""
    if _is_number(value):
        if not float(value).is_integer():
            raise InputError(
                f"The label {value} in {origin!r} is not a class. Give whole numbers or names."
            )
        return str(int(value))
    text = "" if value is None else unicodedata.normalize("NFC", str(value))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _usual_unknowns(
    values: Sequence[Any], spellings: Sequence[str], origin: str, declared: Collection[str]
) -> set[str]:
    """The words for a blank, and -1 unless it belongs to a signed scale such as -1 and 1."""
    blanks = set(MISSING) - {name.casefold() for name in declared}
    names = {name.removeprefix("+") for name in spellings if name and name.casefold() not in blanks}
    if names == {"-1", "1"} and not declared:
        return blanks
    # In an array, as in PyG, every negative number is unknown. Text has no such convention.
    if negatives := {str(int(value)) for value in values if _is_number(value) and value < 0}:
        return blanks | negatives
    if names == {"-1", "0", "1"} and not declared:
        raise InputError(
            f"The labels in {origin!r} are -1, 0 and 1, so -1 may be a class or mean unknown. Set "
            "`unknown_labels` to -1, or to '' to keep it as a class."
        )
    is_signed = "-1" in declared or any(re.match(r"-\d", name) for name in names - {"-1"})
    return blanks if is_signed else blanks | {"-1"}


def _merge_spellings(counts: dict[str, int], origin: str) -> dict[str, str]:
    """The name of each spelling's class."""
    commonest: dict[str, str] = {}
    class_of = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        plain = " ".join(unicodedata.normalize("NFKC", spelling).split()).rstrip(".") or spelling
        name = class_of[spelling] = commonest.setdefault(plain.casefold(), spelling)
        if name != spelling and len(name) <= _SHORT_NAME and name.lower() == spelling.lower():
            raise InputError(
                f"The labels {name!r} and {spelling!r} in {origin!r} differ only in letter case. "
                "Spell them alike if they are one class, or else rename one."
            )
    return class_of


def _declared_numbers(values: Sequence[Any], names: Sequence[str], origin: str) -> list[int]:
    """A number is a position among `names`, and text is one of them or a position."""
    positions = {str(number): number for number in range(len(names))}
    by_name = positions | {_spelling(name, origin): number for number, name in enumerate(names)}
    numbers = []
    for value in values:
        number = (positions if _is_number(value) else by_name).get(_spelling(value, origin))
        if number is None and value is not None:
            raise InputError(
                f"The label {value!r:.60} in {origin!r} is not among the {len(names)} class "
                "names. Give a name for every class."
            )
        numbers.append(UNKNOWN if number is None else number)
    return numbers
