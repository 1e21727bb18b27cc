"""The dataset card: a README.md whose YAML head tells the Hugging Face Hub what to load."""

import re
from collections.abc import Sequence
from typing import Any

import jinja2
import yaml

from noisygraph import text
from noisygraph.builders.sources import SOURCES
from noisygraph.publishing.columns import TABLES, column_meaning
from noisygraph.publishing.dataset import Dataset
from noisygraph.publishing.entry import Entry
from noisygraph.recipes.commands import shell_commands
from noisygraph.recipes.replay import ReplayError


class _Markdown(str):
    """Text that is already Markdown, and is written as it is."""


def card(dataset: Dataset) -> str:
    """The whole README.md."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("noisygraph.publishing"),
        finalize=_as_markdown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "assignments": text.assignments,
        "percent": text.percent,
        "repeats_on": text.repeats_on,
        "shell": _shell,
    }
    tables: dict[str, dict[str, None]] = {}  # Snapshots differ in columns, such as weight.
    for entry in dataset.entries:
        for table, schema in entry.tables.items():
            tables.setdefault(table, {}).update(dict.fromkeys(schema.names))
    body = environment.get_template("card.md.jinja").render(
        dataset=dataset,
        rebuilding=_rebuilding,
        tables={table: (TABLES[table], tables[table]) for table in TABLES if table in tables},
        columns={name: column_meaning(name) for names in tables.values() for name in names},
    )
    head = yaml.safe_dump(_metadata(dataset), sort_keys=False, width=float("inf"))
    return f"---\n{head}---\n\n{body}"


def _metadata(dataset: Dataset) -> dict[str, Any]:
    configs: list[dict[str, Any]] = [
        {
            "config_name": entry.config(table),
            "description": entry.describe(table),
            "data_files": [{"split": "train", "path": entry.file(table)}],
        }
        for entry in dataset.entries
        for table in entry.tables
    ]
    configs[0]["default"] = True
    simulated = any(entry.provenance.simulated for entry in dataset.entries)
    metadata = {
        "pretty_name": text.one_line(dataset.title),
        "task_categories": ["graph-ml"],
        "tags": ["noisygraph", "node-classification", *(["synthetic"] if simulated else [])],
    }
    return metadata | (dataset.license.for_hub() if dataset.license else {}) | {"configs": configs}


def _rebuilding(entry: Entry) -> dict[str, Any]:
    """The commands that rebuild a snapshot, or the reason that there are none."""
    try:
        commands = shell_commands(entry.provenance, f"rebuilt/{entry.folder}")
    except ReplayError as reason:
        return {"obstacle": str(reason)}
    source = entry.provenance.recipe[0].name
    return {"commands": commands, "download": source if source in SOURCES else None}


def _as_markdown(value: object) -> str:
    """Every value in the template passes through here, so text is escaped unless it opts out."""
    return value if isinstance(value, _Markdown) else text.escape_markdown(text.cell(value))


def _shell(commands: Sequence[str]) -> _Markdown:
    script = "\n".join(commands)
    fence = max(["``", *re.findall(r"`+", script)], key=len) + "`"  # Longer than any run inside.
    return _Markdown(f"{fence}sh\n{script}\n{fence}")
