"""The one error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the fix, with Python's arguments in backticks.

    Example:
        >>> try:
        ...     ng.load("absent")
        ... except ng.InputError as error:
        ...     print(error)
        absent does not exist. Check the path.
    """


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not one of `known`, with the likeliest one suggested."""
    choices = sorted(known)
    close = get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listing = f"Choose from: {', '.join(choices)}." if choices else "There is none to choose."
    return InputError(f"Unknown {kind} {name!r}.{hint} {listing}")
