"""The audit's self-contained web page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from noisygraph.auditing.judging import FOLDS
from noisygraph.auditing.scoring import Figures
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.text import cell, percent

_SHOWN = 15
_BINS = 20


def render_page(
    snapshot: Snapshot,
    seed: int,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Figures],
) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    templates.filters |= {"cell": _cell, "percent": percent}
    sections = {kind: _section(table) for kind, table in tables.items() if len(table)}
    return templates.get_template("page.html.jinja").render(
        snapshot=snapshot, seed=seed, folds=FOLDS, figures=figures, sections=sections
    )


def _section(table: pd.DataFrame) -> dict[str, object]:
    counts = np.histogram(table["score"].clip(0, 1), _BINS, (0, 1))[0]
    numbers = table.select_dtypes("number")
    return {
        "columns": list(table.columns),
        "top": table.head(_SHOWN).to_dict("records"),
        "means": {
            "Mean of the flagged": numbers[table["flagged"]].mean().to_dict(),
            "Mean of the rest": numbers[~table["flagged"]].mean().to_dict(),
        },
        "bars": list(zip(counts.tolist(), np.sqrt(counts / counts.max()), strict=True)),
    }


def _cell(value: Any) -> str:
    return cell(None if pd.isna(value) else value)
