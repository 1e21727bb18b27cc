"""A report, in each of its formats."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from noisygraph.experiments.records import Outline
from noisygraph.experiments.reports import markup, rows, sections
from noisygraph.experiments.reports.document import Section
from noisygraph.experiments.reports.paired import Comparison, compare
from noisygraph.experiments.reports.results import SECONDS, TEST, Measure, Result
from noisygraph.experiments.reports.scores import score_section
from noisygraph.snapshots.support.folders import PathLike, write_folder, write_manifest

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class Report:
    """The tables and tests of one plan. A notebook shows it as Markdown."""

    outline: Outline
    results: list[Result]
    measure: Measure
    comparisons: list[Comparison]
    sections: list[Section]

    @classmethod
    def of(cls, outline: Outline, results: list[Result], measure_name: str) -> Self:
        measure = Measure.named(measure_name, results)
        comparisons = compare(results, measure)
        beside = [Measure("seconds_per_epoch"), TEST] if measure == SECONDS else []
        every = [
            score_section(outline, results, measure, brief=True),
            *(score_section(outline, results, each) for each in beside),
            sections.ranking_section(results),
            sections.failure_section(results),
            sections.paired_section(results, comparisons, measure),
            sections.edge_score_section(results),
        ]
        return cls(outline, results, measure, comparisons, [each for each in every if each.tables])

    def __repr__(self) -> str:
        return f"Report({self.outline.title!r}, {self.statuses})"

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    @property
    def statuses(self) -> dict[str, int]:
        """How many trials have each status."""
        outcomes = (outcome for result in self.results for outcome in result.outcomes.values())
        return dict(Counter(outcome.status for outcome in outcomes))

    @property
    def trials(self) -> "pd.DataFrame":
        """A row for each planned trial: its place, status, scores, time and settings."""
        import pandas as pd

        return pd.DataFrame(rows.trial_rows(self.results))

    def summary(self) -> dict[str, Any]:
        """Each cell's means and each paired test, as JSON values."""
        scale = 1 if self.measure.is_time else 100
        return {
            "title": self.outline.title,
            "measure": self.measure.name,
            "statuses": self.statuses,
            "cells": list(rows.cell_rows(self.results)),
            "tests": list(rows.comparison_rows(self.comparisons, scale)),
        }

    def to_markdown(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in self.statuses.items())
        introduction = list(filter(None, [self.outline.about, f"Trials: {counts}."]))
        return markup.to_markdown(self.outline.title, introduction, self.sections)

    def to_latex(self, *, scores_only: bool = False) -> str:
        """The tables, or only the main ones, to `\\input` into a paper. Failures are left out."""
        shown = [each for each in self.sections if each.title != "Failures"]
        return markup.to_latex(self.outline.title, shown[:1] if scores_only else shown)

    def to_html(self) -> str:
        """One page with tables and charts, which loads nothing and runs no script."""
        from noisygraph.experiments.reports.page import render_page

        return render_page(self.outline, self.results, self.measure, self.sections, self.statuses)

    def save(self, out: PathLike, *, force: bool = False) -> Path:
        """Write every format into the folder `out`, atomically."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        tables = {
            "results": rows.trial_rows,
            "curves": rows.curve_rows,
            "edge_scores": rows.edge_score_rows,
        }
        texts = {
            "report.md": self.to_markdown(),
            "report.tex": self.to_latex(),
            "scores.tex": self.to_latex(scores_only=True),
            "report.html": self.to_html(),
        }
        with write_folder(out, force) as folder:
            for name, text in texts.items():
                (folder / name).write_text(text, encoding="utf-8")
            for name, read in tables.items():
                if found := list(read(self.results)):
                    pq.write_table(pa.Table.from_pylist(found), folder / f"{name}.parquet")
            write_manifest(folder, "report", FORMAT_VERSION, {"title": self.outline.title})
        return Path(out)
