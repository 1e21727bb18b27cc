"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from noisygraph.snapshots.support.errors import InputError

SnapshotArgument = Annotated[Path, typer.Argument(metavar="SNAPSHOT", help="A snapshot's folder.")]
SnapshotOut = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Where to write. By default, under processed/."),
]
Raw = Annotated[Path, typer.Option("--raw", metavar="DIR", help="The folder of raw files.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The random seed.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an --out that noisygraph wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Device = Annotated[str, typer.Option("--device", metavar="D", help="auto, cpu, cuda or cuda:N.")]
ModelOption = Annotated[
    str,
    typer.Option("--model", metavar="NAME", help="A name from `models`, or FILE.py[:CLASS]."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]

Flags = dict[str, tuple[type, str | None, str]]
"""Each setting's type, metavariable and help. The defaults live with the settings themselves."""
WORD_FLAGS: Flags = {
    "words": (int, "N", "The size of the vocabulary. Default: 300."),
    "stop_words": (bool, None, "Leave out English stop words."),
    "stem": (bool, None, "Reduce words to their stems."),
}

_Command = Callable[..., None]

# The public functions' own keywords, which a setting must not stand in for.
_OPTIONS = {"device", "force", "model", "noise", "out", "raw", "scheme", "seed", "snapshot"}


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """`--set` values by key. The settings themselves convert the strings."""
    values = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write --set KEY=VALUE.")
        if key.strip() in _OPTIONS:
            raise InputError(f"{key} is not a setting. See --help for its own option.")
        values[key.strip()] = value.strip()
    return values


def with_flags(flags: Flags) -> Callable[[_Command], _Command]:
    """Show Typer `flags` in place of a command's `**settings`, which gets those that are given."""

    def declare(command: _Command) -> _Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            unset = {name for name in flags if values[name] is None}
            command(**{name: value for name, value in values.items() if name not in unset})

        *parameters, _ = inspect.signature(command).parameters.values()
        for name, (kind, metavar, text) in flags.items():
            flag = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
            parameters.append(
                inspect.Parameter(
                    name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None,
                    annotation=Annotated[kind | None, flag],
                )
            )
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {part.name: part.annotation for part in parameters}
        return run

    return declare
