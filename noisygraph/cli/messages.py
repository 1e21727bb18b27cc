"""Messages name Python's arguments in backticks. The command line shows its own names for them."""

import re
from collections.abc import Sequence
from typing import Any

import typer

_ARGUMENT = re.compile(r"`([a-z][a-z0-9_]*)(?:=([^`]+))?`")


def with_flag_names(message: str, app: typer.Typer, words: Sequence[str]) -> str:
    """Rewrite a message for the command that `words` call: "`force=True`" becomes "--force"."""
    command: Any = typer.main.get_command(app)
    for word in words:
        command = getattr(command, "commands", {}).get(word, command)
    options = {flag: parameter for parameter in command.params for flag in parameter.opts}

    def rewrite(match: re.Match[str]) -> str:
        name, value = match.groups()
        flag = "--" + name.replace("_", "-")
        if name in options:  # A positional argument.
            return str(options[name].metavar or name.upper())
        if flag not in options:
            return f"--set {name}={value}" if value and "--set" in options else match[0]
        if value is None or (value == "True" and options[flag].is_flag):
            return flag
        if value == "False" and options[flag].secondary_opts:
            return str(options[flag].secondary_opts[0])
        return f"{flag} {value}"

    return _ARGUMENT.sub(rewrite, message)
