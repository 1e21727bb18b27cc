"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Container
from pathlib import Path
from string import ascii_uppercase
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Settings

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

_Command = Callable[..., None]
_Decorator = Callable[[_Command], _Command]
_NAMES = "A,B"  # Such a flag may also be repeated.


def parse_assignments(
    assignments: list[str] | None, function: Callable[..., Any], also: Container[str] = ()
) -> dict[str, Any]:
    """`--set` values by key, as text. Of `function`'s own arguments, only `also` may be set."""
    values, parameters = {}, inspect.signature(function).parameters.values()
    own = {each.name for each in parameters if each.kind is not each.VAR_KEYWORD}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write --set KEY=VALUE.")
        if key.strip() in own and key.strip() not in also:
            raise InputError(f"{key} is not a setting. See --help for its own option.")
        values[key.strip()] = value.strip()
    return values


def with_flags(settings: type[Settings], *, skip: Container[str] = ()) -> _Decorator:
    """Give a command a flag for each setting, in place of its `**settings`.

    The command receives only the flags that were given, as text for `Settings.parse`.

    Args:
        settings: Its fields' names, types, docstrings and defaults make the flags and their help.
        skip: Fields that get no flag.
    """
    flags = {
        name: _flag(name, field)
        for name, field in settings.model_fields.items()
        if name not in skip
    }

    def declare(command: _Command) -> _Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            for name in flags:
                if values[name] is None:
                    del values[name]
                elif isinstance(values[name], list):
                    values[name] = ",".join(values[name])
            command(**values)

        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*own, *flags.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {part.name: part.annotation for part in parameters}
        return run

    return declare


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    flag = name.replace("_", "-")
    metavar = _metavar(field.annotation)
    text = " ".join((field.description or "").partition("\n\n")[0].split())
    if metavar is None:
        declared = f"--{flag}/--no-{flag}"
        text += " On by default." * (field.default is True)
    else:
        declared = f"--{flag}"
        if not field.is_required() and field.default not in (None, ()):
            text += f" Default: {_as_typed(field.default)}."
    kind = {None: bool, _NAMES: list[str]}.get(metavar, str)
    option = typer.Option(declared, metavar=metavar, help=text, show_default=False)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _metavar(kind: Any) -> str | None:
    """How the help shows a value of that type. A switch has none."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Annotated, Union, UnionType):
        return _metavar(parts[0])
    if origin is Literal:
        return "|".join(map(str, parts))
    if origin is tuple:
        return _NAMES if parts[-1] is Ellipsis else ":".join(ascii_uppercase[: len(parts)])
    return {bool: None, int: "N", float: "X"}.get(kind, "NAME")


def _as_typed(value: object) -> str:
    if isinstance(value, tuple):
        return ("," if isinstance(value[0], str) else ":").join(map(_as_typed, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
