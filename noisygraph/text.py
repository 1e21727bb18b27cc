"""Values as text, for terminals, cards and reports. Users' text stays text."""

import json
import re
from collections.abc import Mapping

_MOST_ITEMS = 20
_MARKUP = re.compile(
    r"[\\`*\[\]<>|~$&#@{}]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # Inside a word, an underscore starts nothing.
    r"|:(?=//)|(?<=www)\."  # A bare link.
    r"|^[-+=](?![\d.]|$)|(?<=^\d)[.)](?= )"  # A list or a heading's rule.
)


def one_line(text: str) -> str:
    """Spaces in place of line breaks, and of the codes that would steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def escape_markdown(text: str) -> str:
    """One line that can start no markup, HTML, formula or link."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text).strip())


def cell(value: object) -> str:
    """A table's value: a dash for None, separators in integers, three decimals in other numbers."""
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}"
    return one_line(str(value))


def in_words(value: object) -> str:
    """A note for people: as `cell`, with a list or a mapping written out and cut if it is long."""
    if isinstance(value, Mapping):
        value = [f"{name}: {in_words(item)}" for name, item in value.items()]
    if not isinstance(value, list):
        return cell(value)
    more = f" and {len(value) - _MOST_ITEMS:,} more" * (len(value) > _MOST_ITEMS)
    return (", ".join(map(in_words, value[:_MOST_ITEMS])) or "none") + more


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def assignments(values: Mapping[str, object]) -> str:
    """A step's settings or notes."""
    pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
    return ", ".join(pairs) or "-"


def repeats_on(portable: bool) -> str:
    """Where a step gives the same result again."""
    return "any machine" if portable else "one machine, at one thread count"
