"""`inspect`, `verify` and `publish`."""

from pathlib import Path
from typing import Annotated

import typer

import noisygraph
from noisygraph.cli.options import Force, Json, Raw, SnapshotArgument
from noisygraph.cli.output import print_json, print_table
from noisygraph.cli.summary import print_summary, print_verdict
from noisygraph.snapshots.support.errors import InputError

app = typer.Typer()


@app.command()
def inspect(
    snapshot: SnapshotArgument,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw clean against noisy, as .png, .svg or .pdf."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier --plot.")] = False,
    as_json: Json = False,
) -> None:
    """Show a snapshot's structure, classes, noise and recipe."""
    figures = noisygraph.inspect(snapshot, plot=plot, force=force)
    if as_json:
        print_json(figures)
        return
    print_summary(figures)
    if plot is not None:
        print(f"\nWrote {plot}")


@app.command()
def verify(
    snapshot: Annotated[
        Path, typer.Argument(metavar="SNAPSHOT", help="A snapshot, or a published folder.")
    ],
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Also replay the recipe, and compare hashes.")
    ] = False,
    raw: Raw = Path("raw"),
    as_json: Json = False,
) -> None:
    """Check a snapshot's files, content hash and ground truth."""
    try:
        report = noisygraph.verify(snapshot, rebuild=rebuild, raw=raw)
    except (InputError, OSError) as error:
        if as_json:
            print_json({"ok": False, "error": str(error)})
        raise
    if as_json:
        print_json(report)
        return
    for verdict in report.get("snapshots", [report]):
        print_verdict(verdict)


@app.command()
def publish(
    snapshots: Annotated[
        list[Path], typer.Argument(metavar="SNAPSHOT...", help="Snapshots' folders, or a sweep's.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The card's title.")] = None,
    license: Annotated[
        str | None,
        typer.Option("--license", metavar="ID", help="The licence you grant, such as cc-by-4.0."),
    ] = None,
    credit: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Who made the source data.")
    ] = None,
    creator: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who publishes the folder.")
    ] = None,
    url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The address that the dataset will have.")
    ] = None,
    min_word_users: Annotated[
        int,
        typer.Option(
            metavar="N",
            help="Withhold words that fewer reviewers (or nodes) used, character n-grams, "
            "embeddings, and edges that rest on one buyer. 1 withholds nothing.",
        ),
    ] = 5,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a folder for the Hugging Face Hub or Zenodo. Nothing is uploaded."""
    published = noisygraph.publish(
        snapshots,
        out=out,
        title=title,
        license=license,
        credit=credit,
        creator=creator,
        url=url,
        min_word_users=min_word_users,
        force=force,
    )
    if as_json:
        print_json(published)
        return
    print(f"Wrote {out}")
    rows = [(entry["folder"], entry["content_hash"]) for entry in published["snapshots"]]
    print_table(["Folder", "Content hash"], rows)
    for entry in published["snapshots"]:
        if counts := entry.get("withheld"):
            listed = ", ".join(f"{kind.replace('_', ' ')} ({n:,})" for kind, n in counts.items())
            print(f"Withheld from {entry['folder']}: {listed}. See --min-word-users.")
        if entry.get("shows_baskets"):
            print(
                f"The edges of {entry['folder']} can show all that one unnamed buyer bought. "
                "To withhold them, leave out --min-word-users."
            )
    if not license:
        print("The card states no licence. Pass --license to state one.")
    if not (creator and url):
        print("Pass --creator and --url to complete the Croissant metadata.")
