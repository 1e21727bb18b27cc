import base64
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import noisygraph as ng
from noisygraph.experiments.records import Cell, Choice, Histogram, Outcome, ResolvedPlan
from noisygraph.experiments.reports.charts import galleries
from noisygraph.experiments.reports.measures import named_measure
from noisygraph.experiments.reports.report import Report
from noisygraph.experiments.reports.results import trial_row
from noisygraph.experiments.reports.sections import pooled_histograms

AWKWARD = r"<b>a|b</b> $\alpha$ 50% & *c*_d_ [e](f) `g` ~h~ #1 {i}"


def named(label):
    return Choice(name=label, label=label, family=label)


def done(test, validation=0.5, **more):
    metrics = {"test_accuracy": test, "val_accuracy": validation}
    return Outcome(status="done", metrics=metrics, fit_seconds=2.0, **more)


def result(model, outcomes, rate=0.0, dataset="cora", when="train", **more):
    family = {"train": "fdgn", "test": "test-time edges", "attack": "prbcd"}[when]
    label = f"{family} {rate:.0%}"
    noise = Choice(name=family, label=label, family=family, setting="rate", value=rate, when=when)
    cell = Cell(
        dataset=named(dataset),
        split=named("1:1:8"),
        noise=noise if rate else named("clean"),
        model=named(model),
        snapshots={},
        method=model,
        settings={},
        **more,
    )
    return [trial_row(cell, seed, outcome) for seed, outcome in enumerate(outcomes)]


def report(*results, title="Title", measure="test", **more):
    limits = {"tune": 0, "time_limit": None, "memory_limit": None} | more
    plan = ResolvedPlan(title=title, about=title, cells=(), published_in="P", measure="", **limits)
    trials = pd.DataFrame([row for rows in results for row in rows])
    return Report(plan, trials, named_measure(measure))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


FAILED = Outcome(status="timed out", error="Too slow.")
NOT_RUN = Outcome(status="not run")
RESULTS = [
    result("a", [done(0.80), done(0.82), done(0.87)], published={"score": "81.5 ± 0.1"}),
    result("b", [done(0.70, 0.9), FAILED, done(0.74, 0.9)]),
    result("c", [NOT_RUN] * 3),
    result("a", [done(0.6), NOT_RUN, NOT_RUN], rate=0.3),
    result("b", [FAILED] * 3, rate=0.3),
]


def test_the_table_by_hand():
    markdown = report(*RESULTS).to_markdown()
    assert (
        "| Model | clean | paper | fdgn 30% |\n"
        "| --- | ---: | ---: | ---: |\n"
        "| a | **83.0 ± 3.6** | *81.5 ± 0.1* | 60.0 (1/3) |\n"
        "| b | 72.0 ± 2.8 (2/3, 1 timed out) |  | timed out |\n"
        "| c | not run |  |  |\n"
    ) in markdown
    assert "paper's own noise" in markdown
    assert "| cora, fdgn 30% | b | 0, 1, 2 | timed out | Too slow. |" in markdown


def test_the_ranking_is_by_validation_over_shared_conditions():
    assert "| b | 90.0 | 72.0 | 2.0 |\n| a | 50.0 | 83.0 | 2.0 |" in report(*RESULTS).to_markdown()
    by_validation = report(*RESULTS, measure="validation").to_markdown()
    assert "**90.0 ± 0.0" in by_validation and "81.5" not in by_validation


def test_seeds_are_paired_and_each_condition_is_corrected_apart():
    rival = result("d", [done(0.79), done(0.80), done(0.83)])
    against_b, against_d = report(*RESULTS, rival).summary()["tests"]
    assert (against_b["best"], against_b["pairs"]) == ("a", 2)
    assert against_b["difference"] == pytest.approx(-0.115)
    assert against_b["p"] == pytest.approx(stats.ttest_rel([70, 74], [80, 87]).pvalue)
    assert against_b["p_holm"] == pytest.approx(2 * against_b["p"])
    assert against_d["p"] == pytest.approx(stats.ttest_rel([79, 80, 83], [80, 82, 87]).pvalue)


def test_a_noise_curve_starts_from_the_clean_graph():
    made = report(*RESULTS)
    _, noise, time = galleries(made.plan, made._trials, made.measure)
    ((series,),) = [chart.series for chart in noise.charts]
    assert (series.x, series.y) == ([0, 30], pytest.approx([83, 60]))
    assert len(time.charts) == 1


def test_histograms_are_pooled_over_seeds():
    def trial(high, counts, mean):
        found = Histogram(score="p", cause="clean", low=0, high=high, counts=counts, mean=mean)
        return done(0.5, edge_scores=[found])

    (pooled,) = pooled_histograms([trial(1, [1, 2], 0.5), trial(2, [0, 1], 1.5)])
    assert (pooled.high, pooled.counts, pooled.mean) == (2, [3, 1], 0.75)


def test_users_text_stays_text():
    scores = [Histogram(score=AWKWARD, cause=AWKWARD, low=0, high=1, counts=[1, 2], mean=0.6)]
    outcomes = [done(0.5, edge_scores=scores), Outcome(status="failed", error=f"{AWKWARD}\n\x1b")]
    made = report(result(AWKWARD, outcomes, dataset=AWKWARD), title=AWKWARD)

    rendered = Page(MarkdownIt().enable(["table", "strikethrough"]).render(made.to_markdown()))
    assert rendered.texts.count(AWKWARD) == 9
    assert rendered.tags <= {"h1", "h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td"}

    page = Page(made.to_html())
    assert AWKWARD in page.texts and "a|b" not in page.texts and "script" not in page.tags
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    picture = base64.b64decode(page.addresses[-1].partition(",")[2])
    assert AWKWARD in ElementTree.fromstring(picture).itertext()

    assert (
        r"\textless{}b\textgreater{}a\textbar{}b\textless{}/b\textgreater{} "
        r"\$\textbackslash{}alpha\$ 50\% \& {*}c{*}\_d\_ {[}e](f) `g` "
        r"\textasciitilde{}h\textasciitilde{} \#1 \{i\} & 50.0 (1/2, 1 failed) \\"
    ) in made.to_latex()


def test_a_sweep_with_no_result_yet_has_a_report(tmp_path):
    report(result("a", [NOT_RUN])).save(tmp_path / "report")
    assert "not run" in (tmp_path / "report" / "report.html").read_text()


def test_every_format_is_written_without_torch(lab, inline):
    plan = """
        datasets = "simulated-graph"
        noises = "fdgn"
        models = { name = "pringle", epochs = 3, k = 2 }
        seeds = 1
    """
    ng.sweep(lab.plan(plan), out=lab.out)
    code = (
        "import sys, noisygraph; noisygraph.report('out', out='report');"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=lab.home, check=True)
    folder = lab.home / "report"
    trials = pd.read_parquet(folder / "results.parquet")
    assert trials.test_accuracy.tolist() == ng.report(lab.out).trials.test_accuracy.tolist()
    assert pd.read_parquet(folder / "curves.parquet").epoch.tolist() == [0, 1, 2]
    assert set(pd.read_parquet(folder / "edge_scores.parquet").score) == {"p", "early"}
    assert len(re.findall("<img ", (folder / "report.html").read_text())) == 3
    assert (folder / "figures" / "time-1.pdf").read_bytes().count(b"/MediaBox [ 0 0 237.6 ") == 1
    assert (folder / "figures" / "time-1.png").exists()


def test_a_wide_table_is_cut_for_a_terminal():
    (table,) = report(*RESULTS).sections[0].tables
    assert table.cut(80) == [table]
    narrow = [part.header for part in table.cut(30)]
    assert narrow == [["Model", "clean", "paper"], ["Model", "fdgn 30%"]]


def test_greek_labels_are_set_in_a_form_that_pdflatex_takes():
    latex = report(result("Ours (λ≥2, Ω)", [done(0.5)]), title="α & {b}").to_latex()
    assert r"Ours ($\lambda$$\geq$2, $\Omega$)" in latex and r"\label{tab:b-1}" in latex
    assert latex.isascii()


def test_a_long_heading_takes_two_lines():
    latex = report(result("a", [done(0.5)]), result("b", [done(0.6)])).to_latex()
    assert r"\shortstack{Validation\\accuracy (\%)}" in latex


def test_every_caption_says_which_models_had_presets_tuning_or_defaults():
    seeds = [done(0.5), done(0.6)]
    made = report(
        result("a", seeds, space={"lr": [1, 2]}),
        result("b", seeds, space={}, origin="defaults"),
        result("c", seeds, space={}, origin="preset"),
        tune=20,
        prune=True,
    )
    expected = (
        "Settings: 20 tuning trials, with early pruning, on each snapshot's validation set (a); "
        "defaults, with nothing to tune (b); a paper's preset, with nothing to tune (c)."
    )
    captions = re.findall(r"\\caption.*", made.to_latex())
    assert len(captions) == 3 and all(expected in caption for caption in captions)
    assert all(expected in each.note for each in galleries(made.plan, made._trials, made.measure))


def test_seven_conditions_make_one_table_that_fits_a_two_column_article(tmp_path):
    conditions = [(0, "train"), *((r, w) for w in ("attack", "train", "test") for r in (0.1, 0.3))]
    made = report(
        *(
            result(
                model,
                [done(0.8 - rate - gap, realised={"train_labels": rate / 2}) for gap in (0, 0.02)],
                rate,
                when=when,
                highlight=model == "ours",
            )
            for rate, when in conditions
            for model in ("gcn", "ours")
        )
    )
    (table,) = made.sections[0].tables
    assert table.heading_rows[:2] == [
        [("", 2), ("Poisoning", 2), ("Test time", 2), ("Adaptive attack", 2)],
        [("", 2), ("fdgn", 2), ("edges", 2), ("prbcd", 2)],
    ]
    assert [row[0].style for row in table.rows] == ["", "own"]
    assert [text.value for text in table.footer[0][:4]] == [
        "Train labels changed",
        "",
        "5.0%",
        "15%",
    ]
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    made.save(tmp_path / "report")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        r"\graphicspath{{report/figures/}}\begin{document}Text.\input{report/report}"
        r"\input{report/figures/conditions-1}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout
    assert b"Overfull" not in log
