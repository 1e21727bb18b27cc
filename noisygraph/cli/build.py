"""The commands that lead to a clean snapshot: `download` and `build`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import noisygraph
from noisygraph.cli import build_amazon, build_tables
from noisygraph.cli.options import (
    Force,
    Json,
    Raw,
    Seed,
    SnapshotOut,
)
from noisygraph.cli.output import deliver_snapshot, print_json

app = typer.Typer()
build = typer.Typer(help="Build a clean snapshot from raw files.", no_args_is_help=True)
build.add_typer(build_amazon.app)
build.add_typer(build_tables.app)
app.add_typer(build, name="build")

_NAMED_SOURCES = {
    "cora": "Cora's largest component, split 1:1:8.",
    "citeseer": "Citeseer's largest component, split 1:1:8.",
    "photo": "Amazon Photo's largest component, split 1:1:8.",
    "computers": "Amazon Computers' largest component, split 1:1:8.",
    "planetoid-cora": "All of Cora, with its public split.",
    "planetoid-citeseer": "All of Citeseer, with its public split.",
    "pubmed": "All of Pubmed, with its public split.",
    "arxiv": "All of ogbn-arxiv, with its split by year.",
}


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


def _add_named_source(name: str, summary: str) -> None:
    @build.command(name, help=summary)
    def named_source(
        raw: Raw = Path("raw"),
        out: SnapshotOut = None,
        seed: Seed = 0,
        force: Force = False,
        as_json: Json = False,
    ) -> None:
        snapshot = noisygraph.build(name, raw=raw, seed=seed, out=out, force=force)
        deliver_snapshot(snapshot, out, force, as_json)


for _name, _summary in _NAMED_SOURCES.items():
    _add_named_source(_name, _summary)


@build.command()
def npz(
    file: Annotated[Path, _option("FILE", "A graph in the layout of cora.npz.")],
    largest_component: Annotated[bool, typer.Option(help="Drop the other components.")] = True,
    out: SnapshotOut = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Build a graph from an .npz file."""
    snapshot = noisygraph.build_npz(
        file=file, largest_component=largest_component, seed=seed, out=out, force=force
    )
    deliver_snapshot(snapshot, out, force, as_json)
