"""The `noisygraph` command."""

import io
import sys
from typing import Annotated, NoReturn

import typer

from noisygraph.cli import (
    audit,
    build,
    classify,
    demo,
    experiments,
    inspect,
    noise,
    predict,
    split,
    train,
)
from noisygraph.cli.messages import with_flag_names
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import is_out_of_memory
from noisygraph.snapshots.support.progress import show_progress

app = typer.Typer(
    help="Build graphs, add realistic noise, and train and compare robust models.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (demo, build, split, noise, inspect, train, classify, predict, audit, experiments):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"noisygraph {version('noisygraph')}")
        raise typer.Exit


@app.callback()
def _with_progress(
    context: typer.Context,
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Print the version and exit."),
    ] = False,
) -> None:
    if sys.stderr.isatty():
        context.with_resource(show_progress())


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends it with one line and no traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A Windows code page has no Greek.
    words = sys.argv[1:] if arguments is None else arguments
    try:
        app(arguments, prog_name="noisygraph")
    except InputError as error:
        _fail(with_flag_names(str(error), app, words))
    except Exception as error:
        if is_out_of_memory(error):
            cause = str(error).partition("\n")[0] or "no detail"
            _fail(f"Out of memory ({cause}). Use a smaller graph or model, or allow more memory.")
        if not isinstance(error, OSError):
            raise
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        _fail(f"{cause}. Check the path, its permissions and the free space.")


def _fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(1)
