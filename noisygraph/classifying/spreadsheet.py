"""CSV files that are safe to open in a spreadsheet."""

import re

import pandas as pd

FORMULA = re.compile(r"^(?![-+]?\d+(?:\.\d+)?$)(?='*(?:\s*[-+=@]|[\t\r]))")
"""The start of a cell that a spreadsheet would run. A plain number, such as -1, is harmless.

It also matches after apostrophes, so that no two texts have the same escaped form. The audit's
page uses the pattern too, so it must mean the same in JavaScript.
"""


def escape_formula(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would run it."""
    return FORMULA.sub("'", text)


def to_csv(table: pd.DataFrame) -> bytes:
    """The table as CSV, with its formulas escaped."""
    table = table.copy()
    for name in table.select_dtypes(["string", "object"]):
        table[name] = table[name].map(escape_formula, na_action="ignore")
    # Without the byte-order mark, Excel does not read the file as UTF-8.
    return table.to_csv(index=False, float_format="%.6f", lineterminator="\r\n").encode("utf-8-sig")
