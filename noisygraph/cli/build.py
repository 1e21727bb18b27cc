"""The commands that lead to a clean snapshot: `download` and `build`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import noisygraph
from noisygraph.cli import build_amazon
from noisygraph.cli.options import (
    WORD_FLAGS,
    Flags,
    Force,
    Json,
    Raw,
    Seed,
    SnapshotOut,
    with_flags,
)
from noisygraph.cli.output import deliver_snapshot, print_json

app = typer.Typer()
build = typer.Typer(help="Build a clean snapshot from raw files.", no_args_is_help=True)
build.add_typer(build_amazon.app)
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
_TABLES: Flags = {
    "id_column": (str, "NAME", "The node's id. Default: id."),
    "label_column": (str, "NAME", "The class; '' for none."),
    "split_column": (str, "NAME", "The split; '' for a random one."),
    "feature_columns": (list[str], "A,B", "Columns of numbers or lists; '' for none."),
    "text_column": (list[str], "A,B", "Columns to take words from; '' for none."),
    "source_column": (str, "NAME", "One end of an edge. Default: source."),
    "target_column": (str, "NAME", "The other end. Default: target."),
    "unknown_labels": (str, "A,B", "Labels that mean unknown."),
    "fill_missing": (float, "X", "The value of a blank feature."),
    **WORD_FLAGS,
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


@build.command()
@with_flags(_TABLES)
def tables(
    nodes: Annotated[Path, _option("FILE", "Columns: id, label, split and features.")],
    edges: Annotated[Path, _option("FILE", "Columns: source and target.")],
    out: SnapshotOut = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Build a graph from your own CSV, TSV or Parquet tables."""
    for name in settings.keys() & {"feature_columns", "text_column"}:
        settings[name] = ",".join(settings[name])  # These flags may be repeated.
    snapshot = noisygraph.build_tables(
        nodes=nodes, edges=edges, seed=seed, out=out, force=force, **settings
    )
    deliver_snapshot(snapshot, out, force, as_json)
