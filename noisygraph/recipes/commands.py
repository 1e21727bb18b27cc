"""A recipe as shell commands.

Each setting of a build has a flag of its name. Splits and noises take theirs with `--set`.
"""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

from pydantic import JsonValue

from noisygraph.builders.registry import settings_of
from noisygraph.builders.sources import SOURCES
from noisygraph.noisegen.registry import NOISES
from noisygraph.recipes.replay import ReplayError, named_files, plan
from noisygraph.recipes.steps import PLANTED
from noisygraph.snapshots.provenance import Provenance, Step
from noisygraph.snapshots.schemes import parse_scheme
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Settings

_Values = Mapping[str, JsonValue]

_SUBJECTS = {"split": "scheme", "corrupt": "noise"}
_NOISE_FLAGS = ("rate", "device")


def shell_commands(history: Provenance, folder: str) -> list[str]:
    """A command for each step, each writing under `folder`, and one that prints the hash.

    They read their files from raw/. A recipe that has no commands raises `ReplayError`.
    """
    steps = plan(history)
    commands: list[list[str]] = []
    previous: list[str] = []
    for number, (step, sources) in enumerate(steps, start=1):
        is_last = number == len(steps)
        # A new build has its private files, so it withholds the same only if the publisher's had.
        if step.command == "publish" and not (is_last and step.options.get("origins_recorded")):
            raise ReplayError("no command withholds its words in the same way")
        paths = {role: f"raw/{file}" for role, file in named_files(step, sources).items()}
        whole = step.model_copy(update={"options": step.options | paths})
        form = _command_line if _survives_as_text(step) else _python
        out = f"{folder}/{number}-{step.command}"
        commands.append(form(whole, previous, out))
        previous = [out]
    commands.append(["noisygraph", "verify", *previous])
    return [shlex.join(command) for command in commands]


def split_first(split: Step, later: Sequence[Step]) -> str:
    """One shell line that splits the folder CLEAN, and then takes the later steps again."""
    *stages, _ = ["SPLIT", *(f"STAGE{number}" for number in range(1, len(later) + 1))]
    last = "CLEANED" if later and later[-1].command == "clean" else "NOISY"
    folders = ["CLEAN", *stages, last if later else "SPLIT"]
    return " && ".join(
        shlex.join(_command_line(_with_placeholder(step), [source], out))
        for step, (source, out) in zip([split, *later], pairwise(folders), strict=True)
    )


def _with_placeholder(step: Step) -> Step:
    """A recipe does not name the file of a user's own noise, so the user must fill it in."""
    if step.command == "corrupt" and step.name not in NOISES:
        return step.model_copy(update={"name": f"{step.name.upper()}.py"})
    return step


def _command_line(step: Step, previous: list[str], out: str) -> list[str]:
    flags, assigned = {"seed": step.seed, **step.options}, {}
    command = [step.command, *previous]
    if step.command == "build":
        command.append(step.name)
    elif step.command == "clean":
        settings = flags.pop("settings", None)
        command[0], assigned = "audit", settings if isinstance(settings, dict) else {}
        flags["clean"], out = out, f"{out}-audit"
    elif step.command == "publish":
        flags = {"min_word_users": flags.get("min_word_users")}
    else:
        assigned = {name: flags.pop(name) for name in step.options if name not in _NOISE_FLAGS}
        flags = {_SUBJECTS[step.command]: step.name} | flags
    return ["noisygraph", *command, *_words(flags, assigned), "--out", out]


def _words(flags: _Values, assigned: _Values) -> Iterator[str]:
    for name, value in flags.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value is not None:
            yield from (f"--{flag}", _as_text(value))
    for name, value in assigned.items():
        if value is not None:
            yield from ("--set", f"{name}={_as_text(value)}")


def _as_text(value: JsonValue) -> str:
    if isinstance(value, list):
        separator = "," if all(isinstance(item, str) for item in value) else ":"
        return separator.join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _survives_as_text(step: Step) -> bool:
    """Whether the step has a command, which reads its settings back unchanged from their text."""
    parse: Callable[[Mapping[str, object]], Settings]
    match step.command:
        case "build" if step.name == PLANTED:
            return False
        case "build":
            parse = settings_of(step.name).parse
        case "split":
            parse = partial(parse_scheme, step.name)
        case "corrupt":
            parse = NOISES[step.name].parse
        case _:
            return True
    typed = {name: _as_text(v).strip() for name, v in step.options.items() if v is not None}
    try:
        return dict(parse(typed)) == dict(parse(step.options))
    except InputError:
        return False


def _python(step: Step, previous: list[str], out: str) -> list[str]:
    function: str = step.command
    subject = {_SUBJECTS.get(step.command, "name"): step.name}
    if step.command == "build" and step.name not in SOURCES:
        function, subject = PLANTED if step.name == PLANTED else f"build_{step.name}", {}
    keywords = {**subject, "seed": step.seed or 0, **step.options}
    arguments = [*map(repr, previous), *(f"{name}={value!r}" for name, value in keywords.items())]
    program = f"import noisygraph as ng; ng.save(ng.{function}({', '.join(arguments)}), {out!r})"
    # Without single quotes, the shell's quoting leaves the line readable.
    is_plain = '"' not in program and "\\" not in program
    return ["python", "-c", program.replace("'", '"') if is_plain else program]
