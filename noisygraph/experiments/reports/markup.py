"""Markdown and LaTeX. Every string is escaped on the way in, so that text stays text."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence

from noisygraph.experiments.reports.document import Section, Table, Text
from noisygraph.text import escape_markdown, one_line

_COLUMN_CHARACTERS = 60
"""About what one column of a two-column paper holds. A wider table spans both."""
_HEADING_CHARACTERS = 16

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
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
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
    parts = [(table, section) for section in sections for table in section.tables]
    tables = [_latex_table(*part, f"tab:{_stem(title)}-{n}") for n, part in enumerate(parts, 1)]
    return "\n\n".join([r"% These tables need \usepackage{booktabs,graphicx}.", *tables]) + "\n"


def latex_figure(title: str, name: str, caption: str) -> str:
    """A chart's PDF with its caption, labelled fig:TITLE-NAME."""
    lines = [
        r"% This needs \usepackage{graphicx}, and its own folder in \graphicspath.",
        r"\begin{figure}[htbp]",
        r"\centering",
        _within_the_line(rf"\includegraphics{{{name}.pdf}}"),
        rf"\caption{{{_latex(caption)}}}",
        rf"\label{{fig:{_stem(title)}-{name}}}",
        r"\end{figure}",
    ]
    return "\n".join(lines) + "\n"


def _stem(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower())) or "report"


def _within_the_line(content: str) -> str:
    return rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{{content}}}"


def _markdown_table(table: Table) -> str:
    def line(values: Iterable[str]) -> str:
        return f"| {' | '.join(values)} |"

    def styled(text: Text) -> str:
        mark = {"best": "**", "own": "**", "paper": "*"}.get(text.style, "") if text.value else ""
        return f"{mark}{escape_markdown(text.value)}{mark}"

    rule = ["---"] * table.labels + ["---:"] * (len(table.header) - table.labels)
    rows = (line(map(styled, row)) for row in [*table.rows, *table.footer])
    return "\n".join([line(map(escape_markdown, table.header)), line(rule), *rows])


def _latex(text: str) -> str:
    return re.sub(r"^-(?=\d)", "−", one_line(text).strip()).translate(_LATEX)


def _stacked(lines: Sequence[str]) -> str:
    """A long heading takes several lines, so that the table need not shrink to fit."""
    joined = r"\\".join(map(_latex, lines))
    return rf"\shortstack{{{joined}}}" if len(lines) > 1 else joined


def _latex_table(table: Table, section: Section, label: str) -> str:
    def line(values: Iterable[str]) -> str:
        return " & ".join(values) + r" \\"

    def styled(text: Text) -> str:
        if text.style == "own":
            return f"\\bfseries\n{_latex(text.value)}"
        command = {"best": r"\textbf", "paper": r"\textit"}.get(text.style)
        return f"{command}{{{_latex(text.value)}}}" if command else _latex(text.value)

    *groups, header = table.heading_rows
    names = [
        textwrap.wrap(name, _HEADING_CHARACTERS, break_long_words=False) or [""]
        for name, _ in header
    ]
    columns = "l" * table.labels + "c" * (len(names) - table.labels)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    for row in groups:
        lines.append(line(rf"\multicolumn{{{span}}}{{c}}{{{_latex(name)}}}" for name, span in row))
        spans = zip(row, itertools.accumulate(span for _, span in row), strict=True)
        lines += [
            rf"\cmidrule(lr){{{end - span + 1}-{end}}}" for (name, span), end in spans if name
        ]
    lines.append(line(map(_stacked, names)))
    for rows in filter(None, [table.rows, table.footer]):
        lines += [r"\midrule", *(line(map(styled, row)) for row in rows)]
    title = ": ".join(filter(None, [section.title, table.title]))
    widths = table.widths([max(name, key=len) for name in names])
    wide = sum(width + 2 for width in widths) > _COLUMN_CHARACTERS
    return "\n".join(
        [
            r"\begin{table*}[tp]" if wide else r"\begin{table}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_latex(' '.join([f'{title}.', *section.notes]))}}}",
            rf"\label{{{label}}}",
            r"\smallskip",
            _within_the_line("\n".join(["%", *lines, r"\bottomrule", r"\end{tabular}"])),
            r"\end{table*}" if wide else r"\end{table}",
        ]
    )
