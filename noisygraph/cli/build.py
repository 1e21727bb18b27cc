"""The commands that lead to a clean snapshot: `download` and `build`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import noisygraph
from noisygraph.builders.registry import settings_of
from noisygraph.builders.sources import SOURCES
from noisygraph.cli import build_amazon, build_tables
from noisygraph.cli.options import Force, Json, Raw, Seed, SnapshotOut, with_flags
from noisygraph.cli.output import deliver_snapshot, print_json

app = typer.Typer()
build = typer.Typer(help="Build a clean snapshot from raw files.", no_args_is_help=True)
build.add_typer(build_amazon.app)
build.add_typer(build_tables.app)
app.add_typer(build, name="build")


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@app.command()
def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A source that `build` names.")],
    raw: Raw = Path("raw"),
    mirror: Annotated[str | None, _option("URL", "Another folder that holds the files.")] = None,
    retries: Annotated[int, _option("N", "Further attempts after a failure.")] = 3,
    as_json: Json = False,
) -> None:
    """Fetch the raw files of a named source."""
    files = noisygraph.download(name, raw=raw, mirror=mirror, retries=retries)
    if as_json:
        print_json({"name": name, "raw": str(raw), "files": [file.name for file in files]})
    else:
        print(f"{raw} holds {', '.join(file.name for file in files)}")


def _add_named_source(name: str) -> None:
    @build.command(name, help=SOURCES[name].summary)
    @with_flags(settings_of(name))
    def named_source(
        raw: Raw = Path("raw"),
        out: SnapshotOut = None,
        seed: Seed = 0,
        force: Force = False,
        as_json: Json = False,
        **settings: Any,
    ) -> None:
        snapshot = noisygraph.build(name, raw=raw, seed=seed, out=out, force=force, **settings)
        deliver_snapshot(snapshot, out, force, as_json)


for _name in SOURCES:
    _add_named_source(_name)


@build.command()
@with_flags(settings_of("npz"))
def npz(
    file: Annotated[Path, _option("FILE", "Arrays as in cora.npz or tolokers.npz, or as in PyG.")],
    out: SnapshotOut = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Build a graph from an .npz file."""
    snapshot = noisygraph.build_npz(file=file, seed=seed, out=out, force=force, **settings)
    deliver_snapshot(snapshot, out, force, as_json)
