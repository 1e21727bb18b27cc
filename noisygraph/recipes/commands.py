"""A recipe as shell commands."""

import shlex
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer.main
from pydantic import JsonValue

from noisygraph.cli.main import app
from noisygraph.noisegen.registry import NOISES
from noisygraph.recipes.replay import Call, call_of
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.support.errors import InputError

_RAW = Path("raw")


def shell_commands(calls: Sequence[Call], folder: str) -> list[str]:
    """A command for each step, each writing under `folder`, and one that prints the hash."""
    commands: list[list[str]] = []
    previous: list[str] = []
    for number, call in enumerate(calls, start=1):
        out = f"{folder}/{number}-{call.step.command}"
        form = _command_line if _fits_command_line(call) else _python
        commands.append(form(call, previous, out))
        previous = [out]
    commands.append(["noisygraph", "verify", *previous])
    return [shlex.join(command) for command in commands]


def split_first(split: Step, later: Sequence[Step]) -> str:
    """One shell line that splits the folder CLEAN, and then takes the later steps again."""
    *stages, _ = ["SPLIT", *(f"STAGE{number}" for number in range(1, len(later) + 1))]
    last = "CLEANED" if later and later[-1].command == "clean" else "NOISY"
    folders = ["CLEAN", *stages, last if later else "SPLIT"]
    return " && ".join(
        shlex.join(_command_line(_call_by_hand(step), [source], out))
        for step, (source, out) in zip([split, *later], pairwise(folders), strict=True)
    )


def _call_by_hand(step: Step) -> Call:
    """A recipe does not name the file of a user's own noise, so the user must fill it in."""
    if step.command == "corrupt" and step.name not in NOISES:
        return Call(step, "corrupt", {"noise": f"{step.name.upper()}.py"})
    return call_of(step)


def _python(call: Call, previous: list[str], out: str) -> list[str]:
    keywords = (f"{name}={value!r}" for name, value in call.arguments(_RAW).items())
    arguments = ", ".join([*map(repr, previous), *keywords])
    program = f"import noisygraph as ng; ng.save(ng.{call.function}({arguments}), {out!r})"
    # Without single quotes, the shell's quoting leaves the line readable.
    is_plain = '"' not in program and "\\" not in program
    return ["python", "-c", program.replace("'", '"') if is_plain else program]


def _command_line(call: Call, previous: list[str], out: str) -> list[str]:
    command = _command_of(call)
    words = (word for item in _typed_arguments(call).items() for word in _option(command, *item))
    outs = ["--out", f"{out}-audit", "--clean"] if call.function == "audit" else ["--out"]
    return ["noisygraph", *command, *previous, *words, *outs, out]


def _command_of(call: Call) -> tuple[str, ...]:
    return ("build", call.step.name) if call.step.command == "build" else (call.function,)


def _typed_arguments(call: Call) -> dict[str, JsonValue]:
    """The arguments that the command's own name does not imply, less those that are unset."""
    implied = (
        {"name": call.step.name, "largest_component": True} if call.function == "build" else {}
    )
    arguments = call.arguments(_RAW).items()
    return {name: value for name, value in arguments if value not in (None, implied.get(name))}


def _option(command: tuple[str, ...], name: str, value: JsonValue) -> list[str]:
    """A setting's own flag where the command has one, and --set where it has none."""
    option = _options_of(command).get(_flag(name))
    if option is None:
        return ["--set", f"{name}={_as_text(value)}"]
    if option.is_flag:
        return [_flag(name)] if value else list(option.secondary_opts)
    return [_flag(name), _as_text(value)]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@cache
def _options_of(command: tuple[str, ...]) -> dict[str, Any]:
    """The flags are read from the command line itself, so the two cannot drift apart."""
    found: Any = typer.main.get_command(app)
    for word in command:
        found = found.commands[word]
    return {flag: option for option in found.params for flag in option.opts}


def _as_text(value: JsonValue) -> str:
    if isinstance(value, list):
        separator = "," if all(isinstance(item, str) for item in value) else ":"
        return separator.join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _fits_command_line(call: Call) -> bool:
    """Whether the step has a command that takes its settings, unharmed by being written as text."""
    if call.function == "planted":
        return False
    settings = _typed_arguments(call)
    flags = _options_of(_command_of(call))
    if "--set" not in flags and not all(_flag(name) in flags for name in settings):
        return False
    if call.function == "corrupt":
        return _noise_reads_back(call.step)
    listed = [str(item) for value in settings.values() if isinstance(value, list) for item in value]
    return all(item and item == item.strip() and "," not in item for item in listed)


def _noise_reads_back(step: Step) -> bool:
    given = {name: value for name, value in step.options.items() if value is not None}
    try:
        parsed = NOISES[step.name].parse({name: _as_text(given[name]).strip() for name in given})
    except InputError:
        return False
    found = parsed.model_dump(mode="json")
    return all(found.get(name) == value for name, value in step.options.items())
