"""Markdown and LaTeX. Every string is escaped on the way in, so that text stays text."""

import re
from collections.abc import Iterable, Sequence

from noisygraph.experiments.reports.document import Section, Table, Text
from noisygraph.text import escape_markdown, one_line

# pdfLaTeX stops at these, and labels often hold them. It has no command for the other capitals.
_COMMANDS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega "
    "leq geq approx neq infty"
)
_SYMBOLS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≈≠∞", _COMMANDS.split(), strict=True))
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "−": "$-$",
        "[": "{[}",  # After a row's end, these two would be read as its options.
        "*": "{*}",
    }
)


def to_markdown(title: str, introduction: Sequence[str], sections: Sequence[Section]) -> str:
    blocks = [f"# {escape_markdown(title)}", *map(escape_markdown, introduction)]
    for section in sections:
        blocks.append(f"## {escape_markdown(section.title)}")
        for table in section.tables:
            blocks += [f"### {escape_markdown(table.title)}"] if table.title else []
            blocks.append(_markdown_table(table))
        blocks += [escape_markdown(" ".join(section.notes))] if section.notes else []
    return "\n\n".join(blocks) + "\n"


def to_latex(title: str, sections: Sequence[Section]) -> str:
    """The tables are labelled tab:TITLE-1, tab:TITLE-2 and so on."""
    stem = "-".join(re.findall(r"[a-z0-9]+", title.lower())) or "report"
    parts = [(table, section) for section in sections for table in section.tables]
    tables = [_latex_table(*part, f"tab:{stem}-{number}") for number, part in enumerate(parts, 1)]
    return "\n\n".join([r"% These tables need \usepackage{booktabs,graphicx}.", *tables]) + "\n"


def _markdown_table(table: Table) -> str:
    def line(values: Iterable[str]) -> str:
        return f"| {' | '.join(values)} |"

    def styled(text: Text) -> str:
        mark = {"best": "**", "paper": "*"}.get(text.style, "") if text.value else ""
        return f"{mark}{escape_markdown(text.value)}{mark}"

    rule = ["---"] * table.labels + ["---:"] * (len(table.header) - table.labels)
    rows = (line(map(styled, row)) for row in table.rows)
    return "\n".join([line(map(escape_markdown, table.header)), line(rule), *rows])


def _latex(text: str) -> str:
    return one_line(text).strip().translate(_LATEX)


def _latex_table(table: Table, section: Section, label: str) -> str:
    def line(values: Iterable[str]) -> str:
        return " & ".join(values) + r" \\"

    def styled(text: Text) -> str:
        command = {"best": r"\textbf", "paper": r"\textit"}.get(text.style)
        return f"{command}{{{_latex(text.value)}}}" if command else _latex(text.value)

    caption = " ".join(
        [": ".join(filter(None, [section.title, table.title])) + ".", *section.notes]
    )
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{_latex(caption)}}}",
        rf"\label{{{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line(map(_latex, table.header)),
        r"\midrule",
        *(line(map(styled, row)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines)
