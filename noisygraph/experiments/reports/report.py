"""A report, in each of its formats."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from noisygraph.experiments.records import Outcome, ResolvedPlan
from noisygraph.experiments.reports import markup, results, sections
from noisygraph.experiments.reports.charts import Gallery, galleries
from noisygraph.experiments.reports.document import Section
from noisygraph.experiments.reports.measures import (
    SECONDS,
    SECONDS_PER_EPOCH,
    TEST,
    VALIDATION,
    Measure,
)
from noisygraph.experiments.reports.paired import compare
from noisygraph.experiments.reports.results import CONDITION, PLACE, place_of
from noisygraph.experiments.reports.scores import score_section
from noisygraph.snapshots.support.folders import PathLike, as_path, write_manifest
from noisygraph.snapshots.support.outputs import write_folder
from noisygraph.snapshots.support.progress import track

if TYPE_CHECKING:
    from noisygraph.experiments.reports.drawing import Picture

FORMAT_VERSION = 1

_Drawn = list[tuple[Gallery, list["Picture"]]]


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """The tables, charts and tests of one plan. A notebook shows it as Markdown.

    Example:
        >>> plan = {"datasets": "simulated-graph", "models": "label-propagation", "seeds": 2}
        >>> _ = ng.sweep(plan, out="runs/first", workers=1)
        >>> ng.report("runs/first").trials.status.tolist()
        ['done', 'done']
    """

    plan: ResolvedPlan
    _trials: pd.DataFrame
    measure: Measure

    def __repr__(self) -> str:
        return f"Report({self.plan.title!r}, {self.statuses})"

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    @property
    def statuses(self) -> dict[str, int]:
        """How many trials have each status."""
        return dict(Counter(self._trials.status))

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each planned trial: its condition, model, status, scores, time and settings."""
        return results.public_trials(self._trials, self.measure)

    @cached_property
    def sections(self) -> list[Section]:
        """The tables, with the main ones first."""
        plan, trials, measure = self.plan, self._trials, self.measure
        beside = [SECONDS_PER_EPOCH, TEST] if measure == SECONDS else []
        every = [
            score_section(plan, trials, measure, brief=True),
            *(score_section(plan, trials, each) for each in beside),
            sections.ranking_section(plan, trials, measure),
            sections.failure_section(trials),
            sections.paired_section(plan, trials, self._tests, measure),
            sections.edge_score_section(plan, trials),
        ]
        return [section for section in every if section.tables]

    def summary(self) -> dict[str, Any]:
        """Each cell's means and each paired test, as JSON values."""
        trials = self._trials
        means = results.summarise(trials, self.measure)
        places = pd.DataFrame(map(place_of, means.cell))
        cells = places.assign(
            metric=["auc" if cell.links else "accuracy" for cell in means.cell],
            statuses=pd.Series(
                [
                    dict(zip(own.seed.astype(str), own.status, strict=True))
                    for _, own in results.groups(trials, PLACE)
                ]
            ),
            mean=means["mean"],
            std=means["std"],
            outdated=means.outdated,
            published=[cell.published for cell in means.cell],
        )
        for measure in (TEST, VALIDATION, SECONDS):
            own = results.summarise(trials, measure)
            cells[[f"{measure.name}_mean", f"{measure.name}_std"]] = own[["mean", "std"]]
        tests = means[PLACE].reset_index().merge(self._tests, on=PLACE).set_index("index")
        return {
            "title": self.plan.title,
            "measure": self.measure.name,
            "statuses": self.statuses,
            "cells": _records(cells),
            "tests": _records(places.join(tests.drop(columns=PLACE), how="inner")),
        }

    def to_markdown(self) -> str:
        """All of the tables, as Markdown."""
        counts = ", ".join(f"{count:,} {status}" for status, count in self.statuses.items())
        introduction = list(filter(None, [self.plan.about, f"Trials: {counts}."]))
        return markup.to_markdown(self.plan.title, introduction, self.sections)

    def to_latex(self, *, scores_only: bool = False) -> str:
        """The tables as LaTeX, to `\\input` into a paper. Failures are left out.

        Args:
            scores_only: Leave out the ranking, the paired tests and the edge scores.

        Returns:
            Tables that need the packages booktabs and graphicx.
        """
        shown = [each for each in self.sections if each.title != sections.FAILURES]
        return markup.to_latex(self.plan.title, shown[:1] if scores_only else shown)

    def to_html(self) -> str:
        """One page with tables and charts, which loads nothing and runs no script."""
        return self._page(self._draw(["svg"]))

    def save(self, out: PathLike, *, force: bool = False) -> Path:
        """Write the tables and charts in every format.

        Args:
            out: The folder to write.
            force: Whether to replace an earlier report. An edited one is never replaced.

        Returns:
            The folder.
        """
        tables = {
            "results": self.trials,
            "curves": results.trial_parts(self._trials, _epochs),
            "edge_scores": results.trial_parts(
                self._trials, lambda outcome: map(dict, outcome.edge_scores)
            ),
        }
        with write_folder(out, "report", force=force) as folder:
            drawn = self._draw(["svg", "pdf", "png"])
            figures = [(gallery, picture) for gallery, own in drawn for picture in own]
            texts = {
                "report.md": self.to_markdown(),
                "report.tex": self.to_latex(),
                "scores.tex": self.to_latex(scores_only=True),
                "report.html": self._page(drawn),
            }
            for gallery, picture in figures:
                (folder / "figures").mkdir(exist_ok=True)
                caption = f"{gallery.title}: {picture.chart.title}. {gallery.note}"
                latex = markup.latex_figure(self.plan.title, picture.name, caption)
                texts[f"figures/{picture.name}.tex"] = latex
                for kind in ("pdf", "png"):
                    (folder / "figures" / f"{picture.name}.{kind}").write_bytes(picture.files[kind])
            for name, text in texts.items():
                (folder / name).write_text(text, encoding="utf-8")
            for name, table in tables.items():
                if len(table):
                    table.to_parquet(folder / f"{name}.parquet", index=False)
            write_manifest(folder, "report", FORMAT_VERSION, {"title": self.plan.title})
        return as_path(out)

    @cached_property
    def _tests(self) -> pd.DataFrame:
        return compare(self._trials, self.measure)

    def _draw(self, formats: Sequence[str]) -> _Drawn:
        from noisygraph.experiments.reports.drawing import draw_gallery

        models = list(self._trials.model.unique())
        every = track(galleries(self.plan, self._trials, self.measure), "Drawing charts")
        return [(gallery, list(draw_gallery(gallery, models, formats))) for gallery in every]

    def _page(self, drawn: _Drawn) -> str:
        from noisygraph.experiments.reports.page import render_page

        return render_page(
            drawn,
            plan=self.plan,
            statuses=self.statuses,
            models=self._trials.model.nunique(),
            conditions=self._trials.groupby(CONDITION).ngroups,
            sections=self.sections,
        )


def _epochs(outcome: Outcome) -> Iterator[dict[str, Any]]:
    for stage in outcome.curve:
        facts = {"stage": stage.name, "kept_epoch": stage.kept_epoch}
        for epoch, loss, score in stage.points:
            yield facts | {"epoch": epoch, "loss": loss, "val_score": score}


def _records(table: pd.DataFrame) -> Any:
    """Rows as JSON values, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
