"""The flagged labels as a CSV file, for whoever corrects them."""

import re
from pathlib import Path

import pandas as pd

# A spreadsheet runs a cell that starts so. A plain number, such as the label -1, is harmless.
_FORMULA = re.compile(r"^(?![-+]?\d+(?:\.\d+)?\Z)(?=\s*[-+=@]|[\t\r])")


def write_flagged(labels: pd.DataFrame, file: Path) -> None:
    """Text that would be read as a formula gets an apostrophe in front."""
    flagged = labels[labels["flagged"]].drop(columns=["flagged", "split"])
    texts = {
        name: [_FORMULA.sub("'", text) for text in flagged[name]]
        for name in ("key", "label", "suggested")
    }
    # Without the byte-order mark, Excel does not read the file as UTF-8.
    flagged.assign(**texts).to_csv(
        file, index=False, float_format="%.3f", encoding="utf-8-sig", lineterminator="\r\n"
    )
